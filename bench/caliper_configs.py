"""The stand-in for Caliper, beside the Caliper that CALIPER_PREFIX names."""
from __future__ import annotations

import contextlib
import ctypes
import os
import pathlib
import re
import statistics
import subprocess
import sys
import time
from typing import Iterator, Sequence

from measuring import HERE, LIBRARIES, ROUNDS, Row, run, spread

STAND_IN = LIBRARIES / "heddle" / "caliper"
PR_SET_CHILD_SUBREAPER = 36
TRACED_REGIONS = 4_000_000


def build(name: str, folder: str) -> str:
    run(["cc", "-O2", "-pthread", str(HERE / "regions_bench.c"), "-o", name, f"-L{folder}",
         f"-Wl,-rpath,{folder}", "-lcaliper"])
    return f"./{name}"


def region_cost(program: str, pairs: int, names: int) -> float:
    """In ns. A round counts only if its table holds every region."""
    said = run([program, str(pairs), "1", "4", str(names)],
               CALI_CONFIG="runtime-report,region.count,output=stdout")
    counted = sum(float(line.split()[-1]) for line in said.splitlines()
                  if line.lstrip().startswith(("level_", "kernel_")))
    if counted != pairs:
        sys.exit(f"{program} counted {counted} of {pairs} regions")
    return float(said.partition(" ns_per_pair=")[2].split()[0])


def descendants(pid: int) -> Iterator[int]:
    for children in pathlib.Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, children.read_text().split()):
            yield child
            yield from descendants(child)


def megabytes(pid: int, file: str, field: str) -> float:
    text = pathlib.Path(f"/proc/{pid}/{file}").read_text()
    return sum(map(int, re.findall(rf"^{field}:\s*(\d+)", text, re.MULTILINE))) * 1024 / 1e6


def traced_memory(command: Sequence[str]) -> tuple[float, float]:
    """Of the program and all that it starts: with a shared page counted once, and in each."""
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1)  # heddle's processes are nobody's children otherwise.
    peaks: dict[int, float] = {}
    together = 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL,
                          env={**os.environ, "CALI_CONFIG": "event-trace,output=trace.cali"}
                          ) as program:
        while program.poll() is None:
            with contextlib.suppress(OSError):
                now = 0.0
                for pid in descendants(os.getpid()):
                    if peak := megabytes(pid, "status", "VmHWM"):  # One that has ended has none.
                        peaks[pid] = peak
                        now += megabytes(pid, "smaps_rollup", "Pss")
                together = max(together, now)
            time.sleep(0.005)
    prctl(PR_SET_CHILD_SUBREAPER, 0)
    with open("trace.cali", "rb") as trace:
        records = sum(line.startswith(b"__rec=ctx") for line in trace)
    os.remove("trace.cali")
    if records < 2 * TRACED_REGIONS:
        sys.exit(f"{command[0]} wrote {records} of {2 * TRACED_REGIONS} events")
    return together, sum(peaks.values())


def caliper() -> Iterator[Row]:
    prefix = os.environ.get("CALIPER_PREFIX")
    ours, theirs = build("ours", str(STAND_IN)), prefix and build("theirs", f"{prefix}/lib")
    for names, their_pairs in ((8, 4_000_000), (20_000, 400_000)):
        rounds = [(region_cost(ours, 40_000_000, names),
                   region_cost(theirs, their_pairs, names) if theirs else 0) for _ in range(ROUNDS)]
        costs, peer_costs = zip(*rounds)
        yield (f"a region under `runtime-report`, {names:,} names, ns", spread(costs, ".1f"),
               f"Caliper: {statistics.median(peer_costs):,.0f}" if theirs else "", "")
        if theirs:
            yield ("  times as cheap as Caliper's",
                   spread([peer / own for own, peer in rounds], ".1f"), "", "7")
    total, resident = traced_memory([ours, str(TRACED_REGIONS)])
    peer = traced_memory([theirs, str(TRACED_REGIONS)]) if theirs else (0, 0)
    yield ("`event-trace` of 4 million regions, peak memory, MB", f"{total:.0f}",
           f"Caliper: {peer[0]:.0f}" if theirs else "", "")
    if theirs:
        yield "  as a part of Caliper's", f"{total / peer[0]:.2f}", "", "0.1"
    yield ("  with shared pages counted in each process, MB", f"{resident:.0f}",
           f"Caliper: {peer[1]:.0f}" if theirs else "", "")
