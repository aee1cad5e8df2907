"""The benchmarks of the importers of profiles and traces. PPROF may name another pprof."""
from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
from typing import Iterator

from measuring import BUILD, HEDDLE, HERE, ROUNDS, Row, run, spread, time_and_memory


def real_pprof() -> str:
    if "PPROF" not in os.environ:
        run(["go", "build", "-o", "pprof", "github.com/google/pprof"], GO111MODULE="off",
            GOPATH="/usr/share/gocode")
    return os.environ.get("PPROF", "./pprof")


def big_pprof() -> Iterator[Row]:
    expected = json.loads(run([sys.executable, "-B", str(HERE / "make_big_pprof.py"), "big.pb.gz"]))
    flat = [HEDDLE, "report", "--view", "flat", "big.pb.gz"]
    rows = json.loads(run([*flat, "--metric=samples", "--format=json", "--limit=5"]))["rows"]
    if [[row["name"], row["self"]] for row in rows] != expected["top"]:
        sys.exit("the hottest functions are not the expected ones")
    peer_time, peer_peak = time_and_memory([real_pprof(), "-top", "-symbolize=none", "big.pb.gz"])
    times, peaks = zip(*(time_and_memory(flat) for _ in range(ROUNDS)))
    yield ("a flat report of a million stacks, times as fast as `pprof -top`",
           spread([peer_time / each for each in times], ".1f"),
           f"{statistics.median(times):.1f} s, and {peer_time:.1f} s", "20")
    yield ("  peak memory, as a part of pprof's", f"{max(peaks) / peer_peak:.2f}",
           f"{max(peaks):,.0f} MB, and {peer_peak:,.0f} MB", "0.5")


def write_trace(megabytes: int) -> int:
    """Returns how many slices it has."""
    with open("trace.json", "wb") as out:
        return int(subprocess.run([BUILD / "bench" / "make_trace", str(megabytes)], stdout=out,
                                  stderr=subprocess.PIPE, check=True).stderr)


def chrome_json() -> Iterator[Row]:
    flat = ["taskset", "-c", "0", HEDDLE, "report", "--view", "flat", "trace.json"]
    loading = [sys.executable, "-c", "import json; json.load(open('trace.json'))"]
    for megabytes in (500, 2000):
        slices = write_trace(megabytes)
        os.sync()
        if sum(row["count"] for row in json.loads(run([*flat, "--format=json"]))["rows"]) != slices:
            sys.exit("not all slices were read")
        times, peaks = zip(*(time_and_memory(flat) for _ in range(ROUNDS)))
        peer = time_and_memory(loading) if megabytes < 1000 else None
        yield (f"{megabytes:,} MB of Chrome JSON on one core, MB a second",
               spread([megabytes / each for each in times], ".0f"),
               f"Python's `json.load`: {megabytes / peer[0]:.0f}" if peer else "", "300")
        yield ("  peak memory, MB", f"{max(peaks):.0f}", f"{peer[1]:,.0f}" if peer else "",
               "" if peer else "500")
