"""How memory grows with threads, processes, names and time."""
from __future__ import annotations

import sys
from typing import Iterator

from measuring import HEDDLE, QUIETLY, Row, compile_program, report, run, time_and_memory


def peaks(program: str, kind: str, count: int) -> tuple[float, float]:
    """In MB: the collector's, and that of a report."""
    run([*QUIETLY, program, kind, str(count)])
    about = report("--view", "metadata")
    if any(problem["kind"] == "lost_events" for problem in about["problems"]):
        sys.exit(f"events of {count} {kind} were lost")
    return (int(about["run"]["metadata"]["collector_peak_memory"]) / 1e6,
            time_and_memory([HEDDLE, "report", "--metric", "time", "run.heddle"])[1])


def growth(kind: str, count: int) -> Iterator[Row]:
    program = compile_program("crowd")
    many, few = (peaks(program, kind, each) for each in (count, count // 10))
    for what, large, small in zip((f"the collector's peak memory with {count:,} {kind}, MB",
                                   "  that of `report`"), many, few):
        yield what, f"{large:,.0f}", f"with a tenth: {small:,.0f}", "at most 10 times that"


def crowds() -> Iterator[Row]:
    yield from growth("threads", 10_000)
    yield from growth("children", 1000)
    yield from growth("names", 1_000_000)


def ten_minutes() -> Iterator[Row]:
    yield from growth("seconds", 600)
