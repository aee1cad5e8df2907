"""run.py BUILD [BENCHMARK...]: measures heddle beside its peers, and prints one table.

Nothing here passes or fails. docs/performance.md has the method, and the figures of one machine.
CALIPER_PREFIX may name an installed Caliper, to be measured on the regions too, and OTTER_LIBRARY
Otter's OMPT library, for the tasks.
"""
from __future__ import annotations

import json
import multiprocessing
import os
import pathlib
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Callable, Iterator, Sequence

import caliper_configs
import crowds
import legion_runs
import mpi_jobs
import patching
import profiles
import resources
import viewer
from measuring import (CALLS, HEDDLE, HERE, QUIETLY, RECORD, ROUNDS, Row, call_cost,
                       compile_program, cpu_times_on_one_core, lammps, loop_time, report, run,
                       seconds, spread, time_and_memory)

PERF = ["perf", "record", "-q", "-F", "1000", "--call-graph", "dwarf", "-o", "perf.data", "--"]
FIB = HERE.parent / "tests" / "programs" / "openmp" / "fib.c"
TASKS = 2_692_536  # In fib 30.


def slowdown() -> Iterator[Row]:
    """A shared machine's speed drifts by far more than 2%, so the copies take turns on one core."""
    unnamed = [HEDDLE, "record", "--quiet"]
    tools: list[Sequence[str]] = [
        [], QUIETLY, PERF, [*unnamed, "--sampler", "timer"], [], [*unnamed, "--hz", "250"],
        ["perf", "record", "-q", "-F", "1000", "-o", "bare.data", "--"], [*unnamed, "--no-openmp"]]
    command = lammps(400)
    rounds = [cpu_times_on_one_core(tools, command) for _ in range(ROUNDS)]
    _, ours, theirs, timer, again, slower, bare, unswapped = (
        spread([times[i] / times[0] - 1 for times in rounds], "+.1%") for i in range(len(tools)))
    yield "LAMMPS slowed by", ours, f"perf: {theirs}; perf without stacks: {bare}", "2%"
    yield "the same with `--no-openmp`", unswapped, "", "2%"
    yield "the same with `--hz 250`", slower, "", "2%"
    yield "the same under the timer", timer, f"no tool: {again}", "2%"
    rounds = [cpu_times_on_one_core(tools[:3], lammps(4000)) for _ in range(ROUNDS)]
    ours, theirs = (spread([times[i] / times[0] - 1 for times in rounds], "+.1%") for i in (1, 2))
    yield "a run of ten times as many steps", ours, f"perf: {theirs}", "2%"


def exit_to_report(tool: Sequence[str], reporter: Sequence[str], command: Sequence[str]) -> float:
    run([*tool, "sh", "-c", '"$@"; exec date +%s.%N >ended', "sh", *command])
    run(reporter)
    return time.time() - float(pathlib.Path("ended").read_text())


def turnaround() -> Iterator[Row]:
    command = lammps(round(300 * 2.7 / loop_time(run(lammps(300)))))
    ours = [exit_to_report([*RECORD, "--"], [HEDDLE, "report"], command) for _ in range(ROUNDS)]
    theirs = exit_to_report(PERF, ["perf", "report", "--stdio"], command)
    yield ("LAMMPS's exit to the printed report, s", spread(ours, ".3f"),
           f"perf: {theirs:.1f}", "0.15")
    flat = report("--view", "flat")
    yield (f"a run of {flat['run']['duration'] / 1e9:.1f} s, KB",
           f"{os.path.getsize('run.heddle/rank0.heddle') / 1e3:.0f}",
           f"perf: {os.path.getsize('perf.data') / 1e3:,.0f}", "200")
    totals = {row["name"]: row["total"] for row in flat["rows"]}
    whole = 1 - totals.get("[truncated]", 0) / (flat["total"] - totals.get("[unsampled]", 0))
    yield "its stacks that reach their root", f"{whole:.2%}", "", "99.5%"


def recorded_regions(program: str, pairs: int, *shape: int) -> tuple[float, float]:
    """The cost in pairs of clock reads, and the collector's CPU time for each region."""
    measured = json.loads(run([*QUIETLY, program, str(pairs), *map(str, shape)]))
    flat = report("--view", "flat", "--metric", "time")
    stored = sum(row["count"] for row in flat["rows"] if row["kind"] == "region")
    flaws = {problem["kind"] for problem in flat["problems"]} & {"lost_events", "timeline_full"}
    if stored != measured["pairs"] or flaws:
        sys.exit(f"{stored} of {measured['pairs']} regions were stored; problems: {flaws}")
    collector = int(flat["run"]["metadata"]["collector_cpu_time"]) / stored
    return measured["region_ns"] / measured["clock_ns"], collector


def caliper_regions(names: int) -> str:
    prefix = os.environ.get("CALIPER_PREFIX")
    if not prefix:
        return ""
    program = compile_program("regions", "-DWITH_CALIPER", f"-L{prefix}/lib",
                              f"-Wl,-rpath,{prefix}/lib", "-lcaliper")
    measured = json.loads(run([program, "400000", str(names)], CALI_CONFIG="runtime-report"))
    return f"Caliper: {measured['region_ns'] / measured['clock_ns']:.0f}"


def regions() -> Iterator[Row]:
    for names, length in ((8, 12), (20_000, 12), (1_000_000, 12), (8, 40), (8, 80)):
        peer = caliper_regions(names) if names < 100_000 and length == 12 else ""
        program = compile_program("regions")
        pairs = max(40_000_000, 200 * names)  # Each name comes at least fifty times.
        rounds = [recorded_regions(program, pairs, names, length)
                  for _ in range(ROUNDS if names < 100_000 else 2)]
        yield (f"a region in pairs of clock reads, {names:,} names of {length} bytes",
               spread([ratio for ratio, _ in rounds], ".2f"), peer, "1.6")
        yield "  the collector's CPU time, ns", spread([cpu for _, cpu in rounds], ".0f"), "", ""
    unrecorded = [json.loads(run([program, "100000000", "8"])) for _ in range(ROUNDS)]
    clock = statistics.median(each["clock_ns"] for each in unrecorded)
    yield ("a region when nobody records, ns",
           spread([each["region_ns"] for each in unrecorded], ".1f"),
           f"two clock reads: {clock:.0f}", "4")


def traced_calls(program: str, *flags: str,
                 under: Sequence[str] = ()) -> tuple[float, float, float]:
    """For each call: its cost in ns, the collector's CPU time, and its bytes on disk."""
    cost = call_cost([*under, *RECORD, "--quiet", "--calls", *flags, "--"], program)
    flat = report("--view", "flat", "--metric", "time")
    stored = sum(row["count"] for row in flat["rows"] if row["kind"] == "function")
    flaws = {problem["kind"] for problem in flat["problems"]} & {"lost_events", "timeline_full"}
    if flaws or (stored != CALLS + 2 and "--calls=^main$" not in flags):
        sys.exit(f"{stored} of {CALLS} calls were stored; problems: {flaws}")
    return (cost, int(flat["run"]["metadata"]["collector_cpu_time"]) / CALLS,
            os.path.getsize("run.heddle/rank0.heddle") / CALLS)


def replay_rate() -> float:
    """Millions of events a second, over a range that cuts the run's first epoch at both ends."""
    flags = ("--view", "flat", "--metric", "time", "--start", "1ns", "--end",
             f"{min(report()['run']['duration'], 490 * 10**6) - 10**6}ns")
    events = 2 * sum(row["count"] for row in report(*flags)["rows"])
    taken = seconds(["taskset", "-c", "0", HEDDLE, "report", *flags, "run.heddle"])
    return float(events / taken / 1e6)


def calls() -> Iterator[Row]:
    clock = compile_program("regions")
    builds: dict[str, list[str]] = {
        "best": shlex.split(run([HEDDLE, "flags", "cc"])), "pg": ["-pg"], "plain": [],
        "instrumented": ["-finstrument-functions"]}
    for name, flags in builds.items():
        run(["cc", "-O2", "-pthread", str(HERE / "calls.c"), "-o", name, *flags])
    uftrace = ["uftrace", "record", "--no-libcall", "--no-event"]
    rounds: list[dict[str, float]] = []
    for _ in range(3 * ROUNDS):
        peer = min(call_cost(uftrace, "./pg"), call_cost(uftrace, "./instrumented"))
        os.sync()  # Or the kernel would write that during our turn.
        reads = json.loads(run([clock, "40", "1"]))["clock_ns"]
        now = {"instrumented": traced_calls("./instrumented")[0] / reads,
               "asking": traced_calls("./best", "--sampler", "timer")[0] / reads,
               "pinned": traced_calls("./best", under=["taskset", "-c", "0"])[0] / reads,
               "skipped": traced_calls("./best", "--calls=^main$")[0],
               "idle": call_cost([], "./best"), "plain": call_cost([], "./plain")}
        now["ns"], now["collector"], now["bytes"] = traced_calls("./best")
        now.update(reads=reads, cost=now["ns"] / reads, peer=peer / reads, share=now["ns"] / peer,
                   report=seconds([HEDDLE, "report", "--metric", "time", "run.heddle"]),
                   peer_report=seconds(["uftrace", "report"]), replay=replay_rate())
        rounds.append({**now, "faster": now["peer_report"] / now["report"]})

    def figure(key: str, form: str) -> str:
        return spread([each[key] for each in rounds], form)

    def median(key: str) -> float:
        return statistics.median(each[key] for each in rounds)

    peer_bytes = sum(path.stat().st_size for path in pathlib.Path("uftrace.data").glob("*.dat"))
    yield ("a call in pairs of clock reads", figure("cost", ".2f"),
           f"uftrace: {median('peer'):.1f}", "1.3")
    yield "  in the best round", f"{min(each['cost'] for each in rounds):.2f}", "", ""
    yield "  in ns", figure("ns", ".1f"), f"two clock reads: {median('reads'):.0f}", ""
    yield "  as a part of uftrace's cost", figure("share", ".2f"), "", "0.33"
    yield "  the collector's CPU time, ns", figure("collector", ".0f"), "", ""
    yield "  bytes on disk", figure("bytes", ".2f"), f"uftrace: {peer_bytes / CALLS:.0f}", "3"
    yield "the same with `-finstrument-functions`", figure("instrumented", ".2f"), "", "1.3"
    yield "the same without `perf_event`", figure("asking", ".2f"), "", "1.3"
    yield "the same with the collector on the program's core", figure("pinned", ".2f"), "", ""
    yield "a call that is left out, ns", figure("skipped", ".1f"), "", ""
    yield ("a call when nobody records, ns", figure("idle", ".1f"),
           f"no hooks: {median('plain'):.1f}", "")
    yield ("`report` on 10 million calls, times as fast as uftrace's", figure("faster", ".0f"),
           f"{median('report'):.3f} s, and {median('peer_report'):.1f} s", "20")
    yield "`report` over a range, million events a second", figure("replay", ".0f"), "", "50"


def task_cost(command: Sequence[str], threads: int, **variables: str) -> float:
    said = subprocess.run(command, check=True, capture_output=True, text=True,
                          env={**os.environ, "OMP_NUM_THREADS": str(threads), **variables}).stderr
    return float(said.partition("ns_per_task=")[2].split()[0])


def recorded_tasks(program: str, threads: int) -> tuple[float, float, float]:
    """For each task of fib 30: its plain cost in ns, that cost recorded, and its bytes on disk."""
    before = task_cost([program, "30"], threads)
    cost = task_cost([*QUIETLY, program, "30"], threads)
    plain = (before + task_cost([program, "30"], threads)) / 2
    sites = report("--view", "tasks")
    stored = sum(row["count"] for row in sites["rows"])
    flaws = {problem["kind"] for problem in sites["problems"]} & {"lost_events", "timeline_full"}
    if stored != TASKS or flaws:
        sys.exit(f"{stored} of {TASKS} tasks were stored; problems: {flaws}")
    return plain, cost, os.path.getsize("run.heddle/rank0.heddle") / TASKS


def otter_tasks() -> tuple[str, str]:
    """On fib 24, since Otter keeps every task in memory."""
    library = os.environ.get("OTTER_LIBRARY")
    if not library:
        return "", ""
    ratio = (task_cost(["./clang", "24"], 1, OMP_TOOL_LIBRARIES=library) /
             task_cost(["./clang", "24"], 1))
    size = sum(path.stat().st_size for path in pathlib.Path("trace").rglob("*") if path.is_file())
    if not size:  # The runtime passes over a tool that it cannot load, without a word.
        sys.exit(f"OTTER_LIBRARY={library} has written no trace")
    return f"Otter: {ratio:.0f}", f"Otter: {size / 150_048:.0f}"


def tasks() -> Iterator[Row]:
    for compiler in ("clang", "gcc"):
        run([compiler, "-O2", "-g", "-fopenmp", str(FIB), "-o", compiler])
    peer_cost, peer_size = otter_tasks()
    for what, program, threads in (("a task of `fib 30`, in plain ones", "./clang", 1),
                                   ("the same on two threads", "./clang", 2),
                                   ("the same built by gcc, against libgomp", "./gcc", 1)):
        plain, cost, size = zip(*(recorded_tasks(program, threads) for _ in range(3 * ROUNDS)))
        if program == "./gcc":
            swapped = statistics.median(
                task_cost([program, "30"], 1, LD_PRELOAD="libomp.so.5") /
                task_cost([program, "30"], 1) for _ in range(ROUNDS))
            peer_cost = f"libomp with no tool: {swapped:.2f}"
        ratios = [ours / bare for bare, ours in zip(plain, cost)]
        yield what, spread(ratios, ".2f"), peer_cost, "2.5"
        yield "  in ns", spread(cost, ".0f"), f"plain: {statistics.median(plain):.0f}", ""
        yield "  bytes on disk", spread(size, ".1f"), peer_size, "12"
        peer_cost = peer_size = ""
    path = [HEDDLE, "report", "--view", "critical-path", "run.heddle"]
    for size_argument, count, targets in (("28", 1_028_456, ("2", "300")),
                                          ("33", 11_405_772, ("22", "3,300"))):
        task_cost([*QUIETLY, "./clang", size_argument], 1)
        times, peaks = zip(*(time_and_memory(path) for _ in range(ROUNDS)))
        yield f"the critical path of {count:,} tasks, s", spread(times, ".2f"), "", targets[0]
        yield "  peak memory, MB", f"{max(peaks):,.0f}", "", targets[1]


def peak_memory(command: Sequence[str]) -> str:
    run([*QUIETLY, *command])
    about = report("--view", "metadata")["run"]
    megabytes = int(about["metadata"]["collector_peak_memory"]) / 1e6
    return f"{megabytes:.0f} in {about['duration'] / 1e9:.0f} s"


def memory() -> Iterator[Row]:
    yield ("the collector's peak memory on LAMMPS, MB",
           ", ".join(peak_memory(lammps(steps)) for steps in (500, 5000)), "", "100, flat")
    program = compile_program("regions")
    peaks = [peak_memory([program, str(pairs), "20000"]) for pairs in (4 * 10**7, 4 * 10**8)]
    yield "the same on regions with 20,000 names", ", ".join(peaks), "", "100, flat"


BENCHMARKS: dict[str, Callable[[], Iterator[Row]]] = {
    each.__name__: each
    for each in (slowdown, turnaround, regions, calls, patching.patching, tasks, memory,
                 mpi_jobs.messages, mpi_jobs.bound_ranks, mpi_jobs.many_ranks, legion_runs.legion,
                 profiles.big_pprof, profiles.chrome_json, resources.heap, resources.blocked,
                 caliper_configs.caliper, viewer.viewer, viewer.billion, crowds.crowds,
                 crowds.ten_minutes)}


def print_rows(name: str) -> None:
    for row in BENCHMARKS[name]():
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    chosen = sys.argv[2:] or list(BENCHMARKS)
    if not set(chosen) <= set(BENCHMARKS):
        sys.exit(f"choose from {', '.join(BENCHMARKS)}")
    print("| Measure | heddle | Beside it | Target |\n|---|---|---|---|", flush=True)
    for name in chosen:
        # Each has a process of its own, since a child's peak memory starts at its parent's size.
        process = multiprocessing.get_context("fork").Process(target=print_rows, args=(name,))
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            process.start()
            process.join()
        if process.exitcode:
            sys.exit(f"{name} has failed")


if __name__ == "__main__":
    main()
