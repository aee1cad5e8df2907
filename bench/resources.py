"""The benchmarks of --heap and --blocked."""
from __future__ import annotations

import pathlib
import re
import statistics
from typing import Iterator, Sequence

from measuring import (HEDDLE, HERE, RECORD, ROUNDS, Row, cpu_times_on_one_core, lammps, report,
                       run, seconds, spread)

ALLOCATIONS = 5_000_000


def heaptrack_totals() -> tuple[int, int]:
    """Calls and bytes, from its table of sizes."""
    [data] = pathlib.Path().glob("theirs.*")
    run(["heaptrack_print", "--disable-builtin-suppressions", "-H", "sizes", "-f", str(data)])
    rows = [
        tuple(map(int, row)) for row in re.findall(r"(\d+)\t(\d+)",
                                                   pathlib.Path("sizes").read_text())
    ]
    return sum(count for _, count in rows), sum(size * count for size, count in rows)


def heap() -> Iterator[Row]:
    # heaptrack loads libstdc++, which allocates. So the program links it too.
    run([
        "cc", "-O2", "-g",
        str(HERE / "allocate.c"), "-o", "allocate", "-Wl,--no-as-needed", "-lstdc++"
    ])
    program = ["./allocate", str(ALLOCATIONS)]
    exact = [*RECORD, "--quiet", "--heap", "--", *program]
    rounds = [(seconds(program), seconds(["heaptrack", "-o", "theirs", *program]),
               seconds([*RECORD, "--quiet", "--heap=512K", "--", *program]),
               seconds(["taskset", "-c", "0", "heaptrack", "-o", "theirs", *program]) /
               seconds(["taskset", "-c", "0", *exact]), seconds(exact)) for _ in range(ROUNDS)]
    plain, theirs, sampled, pinned, ours = zip(*rounds)
    yield (
        "`--heap` on 5 million allocations, times as fast as heaptrack",
        spread([peer / own for peer, own in zip(theirs, ours)], ".1f"),
        f"{statistics.median(ours):.2f} s, and {statistics.median(theirs):.2f} s; "
        f"plain: {statistics.median(plain):.2f} s",
        "2")
    yield "  with all on one core", spread(pinned, ".1f"), "", ""
    yield "  with `--heap=512K`, s", spread(sampled, ".2f"), "", ""
    totals = tuple(
        report("--view", "flat", "--metric", name)["total"]
        for name in ("alloc_count", "alloc_bytes"))
    yield "  calls and bytes", "{:,} and {:,}".format(*totals), "heaptrack: {:,} and {:,}".format(
        *heaptrack_totals()), "the same"


def blocked() -> Iterator[Row]:
    record = [HEDDLE, "record", "--quiet"]
    tools: list[Sequence[str]] = [[], [*record, "--blocked"], record,
                                  [*record, "--blocked", "--hz=0"]]
    rounds = [cpu_times_on_one_core(tools, lammps(1500)) for _ in range(ROUNDS)]
    ours, without, alone = (spread([times[i] / times[0] - 1 for times in rounds], "+.1%")
                            for i in (1, 2, 3))
    yield "LAMMPS slowed by `--blocked`", ours, f"heddle without it: {without}", "3%"
    yield "  with `--hz 0`", alone, "", "3%"
    rounds = [cpu_times_on_one_core(tools[:2], lammps(6000)) for _ in range(ROUNDS)]
    yield ("  over four times as many steps",
           spread([times[1] / times[0] - 1 for times in rounds], "+.1%"), "", "3%")
