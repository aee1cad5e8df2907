"""Patching: what a call costs, how long the start takes, and how many functions it reaches."""
from __future__ import annotations

import os
import pathlib
import statistics
from typing import Iterator

from measuring import CALLS, HERE, RECORD, ROUNDS, Row, call_cost, report, run, seconds, spread

PROGRAMS = {"xz": ("xz|liblzma", ["xz", "--version"]),
            "sqlite3": ("sqlite3", ["sqlite3", "--version"]),
            "jq": ("jq", ["jq", "--version"]),
            "Python 3.11": ("python3", ["/usr/bin/python3", "--version"]),
            "LAMMPS": ("lmp|liblammps", ["lmp", "-h"]),
            "NEURON": ("nrniv", ["nrniv", "--version"])}


def call_costs() -> Iterator[Row]:
    run(["cc", "-O2", "-pthread", str(HERE / "calls.c"), "-o", "plain"])
    ours, theirs, muted, plain = [], [], [], []
    for _ in range(3 * ROUNDS):
        theirs.append(call_cost(["uftrace", "record", "-P", ".", "--no-libcall", "--no-event"],
                                "./plain"))
        os.sync()  # Or the kernel would write that during our turn.
        ours.append(call_cost([*RECORD, "--quiet", "--calls", "--"], "./plain"))
        rows = report("--view", "flat", "--metric", "time")["rows"]
        if sum(row["count"] for row in rows if row["kind"] == "function") != CALLS + 2:
            raise SystemExit("calls were lost")
        muted.append(call_cost([*RECORD, "--quiet", "--mute-hot", "--"], "./plain", "1000000"))
        plain.append(call_cost([], "./plain"))
    yield ("a patched call, ns", spread(ours, ".1f"),
           f"`uftrace -P .`: {statistics.median(theirs):.0f}", "")
    yield ("  as a part of uftrace's cost",
           spread([a / b for a, b in zip(ours, theirs)], ".2f"), "", "0.33")
    yield ("  with `--mute-hot`, over 100 million calls", spread(muted, ".1f"),
           f"unpatched: {statistics.median(plain):.1f}", "")


def start_up() -> Iterator[Row]:
    pathlib.Path("empty.in").write_text("")
    command = ["lmp", "-log", "none", "-in", "empty.in"]
    plain = statistics.median(seconds(command) for _ in range(ROUNDS))
    for what, flag, target in (("LAMMPS's library", "--calls-in=liblammps", "2"),
                               ("it and all that it loads", "--calls=.*", "")):
        times = [seconds([*RECORD, "--quiet", flag, "--", *command]) for _ in range(ROUNDS)]
        yield (f"an empty run with {what} patched, s", spread(times, ".2f"),
               f"unrecorded: {plain:.2f}", target)


def shares() -> Iterator[Row]:
    for name, (files, command) in PROGRAMS.items():
        run([*RECORD, "--quiet", f"--calls-in={files}", "--", *command])
        facts = [value.split()
                 for key, value in report("--view", "metadata")["run"]["metadata"].items()
                 if key.startswith("patched ")]
        patched, chosen, bounded = (sum(int(words[at]) for words in facts) for at in (0, 2, 4))
        yield (f"of the {chosen:,} functions of {name}: patched; with an unseen exit",
               f"{patched / chosen:.2%}; {bounded / chosen:.2%}", "", "")


def patching() -> Iterator[Row]:
    yield from call_costs()
    yield from start_up()
    yield from shares()
