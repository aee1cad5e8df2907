"""The benchmarks of MPI. Every job stays on this machine, on loopback and shared memory."""
from __future__ import annotations

import json
import os
import pathlib
import shutil
import statistics
import subprocess
import sys
from typing import Iterator, Sequence

from measuring import (BUILD, HEDDLE, HERE, QUIETLY, ROUNDS, Row, lammps, loop_time, report, run,
                       seconds, spread, time_and_memory)

PINGPONG = HERE.parent / "tests" / "programs" / "mpi" / "pingpong.c"
ROUND_TRIPS = 3_000_000  # Of three calls each.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader", "OMPI_MCA_plm": "isolated", "OMPI_MCA_oob_tcp_if_include": "lo",
    "UCX_TLS": "self,sm",
}
FEW_DESCRIPTORS = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]


def call_cost(tool: Sequence[str], program: str) -> float:
    said = subprocess.run([*tool, program, str(ROUND_TRIPS)], check=True, capture_output=True,
                          text=True, env={**os.environ, **SETTINGS}).stderr
    return float(said.partition("ns_per_call=")[2].split()[0])


def bytes_for_each_call(folder: str) -> float:
    files = (path for path in pathlib.Path(folder).rglob("*") if path.is_file())
    return sum(path.stat().st_size for path in files) / (3 * ROUND_TRIPS)


def round_of_messages(mpi: str) -> dict[str, float]:
    program, trace = f"./{mpi}", f"{mpi}_trace"
    shutil.rmtree(trace, ignore_errors=True)
    peer = call_cost(["eztrace", "-t", mpi], program)
    os.sync()  # Or the kernel would write that during our turn.
    plain = call_cost([], program)
    pinned = call_cost(["taskset", "-c", "0", *QUIETLY], program) - plain
    added = call_cost(QUIETLY, program) - plain
    pairs = report("--view", "messages")
    flaws = {problem["kind"] for problem in pairs["problems"]} & {"lost_events", "timeline_full"}
    if [row["count"] for row in pairs["rows"]] != [ROUND_TRIPS] or flaws:
        sys.exit(f"not all messages were stored; problems: {flaws}")
    return {"plain": plain, "added": added, "peer": peer - plain, "share": added / (peer - plain),
            "pinned": pinned / (peer - plain), "bytes": bytes_for_each_call("run.heddle"),
            "peer_bytes": bytes_for_each_call(trace)}


def messages() -> Iterator[Row]:
    for mpi, name in (("openmpi", "Open MPI"), ("mpich", "MPICH")):
        run([f"mpicc.{mpi}", "-O2", "-g", "-w", str(PINGPONG), "-o", mpi])
        rounds = [round_of_messages(mpi) for _ in range(3 * ROUNDS)]
        all_of = {key: [each[key] for each in rounds] for key in rounds[0]}
        middle = {key: statistics.median(values) for key, values in all_of.items()}
        yield (f"added to a call of {name}, as a part of what EZTrace adds",
               spread(all_of["share"], ".2f"), "", "0.25")
        yield ("  in ns", spread(all_of["added"], ".0f"),
               f"EZTrace: {middle['peer']:.0f}; the plain call: {middle['plain']:.0f}", "")
        yield "  with the collector on the rank's core", spread(all_of["pinned"], ".2f"), "", ""
        yield ("  bytes on disk", spread(all_of["bytes"], ".1f"),
               f"EZTrace: {middle['peer_bytes']:.0f}", "8")


def collector_memory() -> float:
    """The most that a rank's collector took, in MB."""
    view = [HEDDLE, "report", "--format", "json", "--view", "metadata"]
    about = (json.loads(run([*view, str(path)])) for path in pathlib.Path("run.heddle").iterdir())
    return max(int(each["run"]["metadata"]["collector_peak_memory"]) / 1e6 for each in about)


def bound_ranks() -> Iterator[Row]:
    launcher = ["mpirun.openmpi", "--map-by", "core", "--bind-to", "core"]
    command = lammps(5000)
    tools: list[Sequence[str]] = [
        [], ["env", "LD_PRELOAD=libomp.so.5"], [*QUIETLY[:-1], "--no-openmp", "--"],
        ["perf", "record", "-q", "-F", "1000", "-o", "/dev/null", "--"], QUIETLY]
    rounds = [[loop_time(run([*launcher, *tool, *command], **SETTINGS)) for tool in tools]
              for _ in range(2 * ROUNDS)]
    _, swapped, unswapped, bare, ours = (
        spread([times[i] / times[0] - 1 for times in rounds], "+.1%") for i in range(len(tools)))
    yield ("LAMMPS with a bound rank on every core, slowed by", ours,
           f"libomp with no tool: {swapped}", "3%")
    yield "  with `--no-openmp`", unswapped, f"perf without stacks: {bare}", "3%"
    yield "  a collector's peak memory, MB", f"{collector_memory():.1f}", "", "25"


def many_ranks() -> Iterator[Row]:
    tree = [HEDDLE, "report", "--view", "tree"]
    medians = []
    for ranks, targets in ((1000, ("", "")), (10_000, ("10", "1,000"))):
        job = f"job-{ranks}"
        run([str(BUILD / "bench" / "make_job"), job, str(ranks)])
        os.sync()
        command = [*FEW_DESCRIPTORS, *tree, job]
        times, peaks = zip(*(time_and_memory(command) for _ in range(ROUNDS)))
        medians.append(statistics.median(times))
        yield f"the tree of {ranks:,} ranks, s", spread(times, ".2f"), "", targets[0]
        yield "  peak memory, MB", f"{max(peaks):,.0f}", "", targets[1]
    yield "  time, in that of 1,000 ranks", f"{medians[1] / medians[0]:.1f}", "", "10"
    os.environ.update(SETTINGS)
    one, two = zip(*([seconds([*FEW_DESCRIPTORS, "mpirun.openmpi", "-np", count, *tree, job])
                      for count in "12"] for _ in range(ROUNDS)))
    gains = [alone / together for alone, together in zip(one, two)]
    yield ("  two processes, times as fast as one", spread(gains, ".2f"),
           f"one: {statistics.median(one):.1f} s", "1.7")
