"""The benchmarks of the Legion importer. LEGION_LOGS may name a folder with another real run."""
from __future__ import annotations

import os
import pathlib
import statistics
import sys
from typing import Iterator

from measuring import HEDDLE, HERE, ROUNDS, Row, cpu_and_memory, run, spread

REAL_RUN = pathlib.Path(os.environ.get(
    "LEGION_LOGS", HERE.parent.parent / "shared" / "corpus" / "legion" / "25.06-large-2n"))
WRITER = HERE.parent / "tests" / "e2e" / "legion_logs.py"


def real_run() -> Iterator[Row]:
    logs = sorted(map(str, REAL_RUN.glob("prof_*.gz")))
    if not logs:
        print(f"skipped: no logs in {REAL_RUN}", file=sys.stderr)
        return
    for view, targets in (("durations", ("1.5", "130")), ("tasks", ("1.5", "130")),
                          ("critical-path", ("", ""))):
        rounds = [(cpu_and_memory(["gzip", "-t", *logs])[0],
                   *cpu_and_memory([HEDDLE, "report", "--view", view, *logs]))
                  for _ in range(3 * ROUNDS)]
        unpacking, _, peaks = zip(*rounds)
        yield (f"`{view}` of a Legion run, in the CPU time of `gzip -t`",
               spread([ours / theirs for theirs, ours, _ in rounds], ".2f"),
               f"gzip: {statistics.median(unpacking):.2f} s", targets[0])
        yield "  peak memory, MB", f"{max(peaks):.0f}", "", targets[1]


def many_nodes() -> Iterator[Row]:
    counts, sizes = (32, 256), []
    for nodes in counts:
        run([sys.executable, "-B", str(WRITER), f"nodes-{nodes}", str(nodes)])
        sizes.append(sum(log.stat().st_size for log in pathlib.Path(f"nodes-{nodes}").iterdir()))
    for view in ("tasks", "critical-path"):
        rounds = [[cpu_and_memory([HEDDLE, "report", "--view", view, f"nodes-{nodes}"])
                   for nodes in counts] for _ in range(3 * ROUNDS)]
        cpu, peak = rounds[0][1]
        limit = f"{sizes[1] / sizes[0]:.1f}"
        yield (f"`{view}` of 256 nodes, in the CPU time of 32",
               spread([many[0] / few[0] for few, many in rounds], ".1f"), f"{cpu:.2f} s", limit)
        yield ("  the same for peak memory",
               spread([many[1] / few[1] for few, many in rounds], ".1f"), f"{peak:.0f} MB", limit)


def legion() -> Iterator[Row]:
    yield from real_run()
    yield from many_nodes()
