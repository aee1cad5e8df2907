"""What the benchmarks share. The build's folder is the first argument of the script."""
from __future__ import annotations

import json
import os
import pathlib
import re
import resource
import statistics
import subprocess
import sys
import time
from typing import Any, Sequence

HERE = pathlib.Path(__file__).resolve().parent
BUILD = pathlib.Path(sys.argv[1]).resolve()
HEDDLE = str(BUILD / "bin" / "heddle")
LIBRARIES = next(BUILD.glob("lib*/**/libheddle.so.1")).parent
RECORD = [HEDDLE, "record", "--force", "-o", "run.heddle"]
QUIETLY = [*RECORD, "--quiet", "--"]
MELT = pathlib.Path("/usr/share/lammps/examples/melt/in.melt")
CALLS = 10_000_000  # In one run of calls.c.
ROUNDS = int(os.environ.get("ROUNDS", 5))

Row = tuple[str, str, str, str]  # What, heddle, the peer, the target.


def run(command: Sequence[str], **variables: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True,
                          env={**os.environ, **variables}).stdout


def compile_program(name: str, *flags: str) -> str:
    run(["cc", "-O2", f"-I{HERE.parent}/include", str(HERE / f"{name}.c"), "-o", name,
         *(flags or (f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}", "-lheddle"))])
    return f"./{name}"


def call_cost(tool: Sequence[str], *command: str) -> float:
    return float(run([*tool, *command]).partition("ns_per_call=")[2].split()[0])


def report(*flags: str) -> Any:
    return json.loads(run([HEDDLE, "report", "--format", "json", *flags, "run.heddle"]))


def spread(values: Sequence[float], form: str) -> str:
    """The median, and the quartiles around it."""
    low, middle, high = statistics.quantiles(values, method="inclusive")
    return f"{middle:{form}} ({low:{form}} to {high:{form}})"


def lammps(steps: int) -> list[str]:
    script = pathlib.Path(f"in.melt-{steps}")
    lines = [line for line in MELT.read_text().splitlines() if not line.startswith("run")]
    script.write_text("\n".join([*lines, f"run {steps}\n"]))
    return ["lmp", "-log", "none", "-in", str(script)]


def loop_time(output: str) -> float:
    return float(output.partition("Loop time of")[2].split()[0])


def seconds(command: Sequence[str]) -> float:
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


def usage_of(command: Sequence[str]) -> resource.struct_rusage:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        usage: resource.struct_rusage
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return usage


def time_and_memory(command: Sequence[str]) -> tuple[float, float]:
    """Seconds, and the peak in MB."""
    start = time.perf_counter()
    usage = usage_of(command)
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def cpu_and_memory(command: Sequence[str]) -> tuple[float, float]:
    """The same with the CPU time of all threads."""
    usage = usage_of(command)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def cpu_times_on_one_core(tools: Sequence[Sequence[str]], command: Sequence[str]) -> list[float]:
    """Runs the command under each tool at the same time. The tools themselves may use any core."""
    timed = ["taskset", "-c", "0", "bash", "-c", '"$@" >/dev/null; times', "bash", *command]
    running = [subprocess.Popen([*tool, *timed], stdout=subprocess.PIPE, text=True)
               for tool in tools]
    outputs = [process.communicate()[0] for process in running]
    return [sum(map(float, re.findall(r"0m([\d.]+)s", output))) for output in outputs]
