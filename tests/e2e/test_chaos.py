"""Kills, stops, full disks and rubbish in the rings, at seeded random moments."""
import json
import os
import random
import signal
import struct
import subprocess
import time

from harness import (HEDDLE, LINK_HEDDLE, SOURCE, TIME_LIMIT, Case, Report, build,
                     children_of, need, samplers, some_of)

THREADS = 2
ACCOUNT = struct.Struct("QQ48x")
FATES = [(program, collector) for program in (None, "kill", "stop")
         for collector in (None, "kill", "stop")][1:]


def send(pid, number):
    try:
        os.kill(pid, number)
    except ProcessLookupError:
        pass


class Chaos(Case):
    def setUp(self):
        super().setUp()
        self.env["TMPDIR"] = str(self.folder)  # A killed collector leaves a folder behind.
        self.program = build("faults/ledger.c", *LINK_HEDDLE)
        plain = self.command(self.program, self.new_ledger("plain"), "marks")
        self.result = plain.stdout.split()[1:]

    def new_ledger(self, name):
        path = self.folder / f"{name}.ledger"
        path.write_bytes(bytes(THREADS * ACCOUNT.size))
        return path

    def start(self, seed, choose, under=(), run=None):
        kind = choose.choice(("marks", "regions"))
        flags = choose.choice(((), (), ("--blocked", "--heap"), ("--timeline-size", "0")))
        words = [*under, HEDDLE, "record", "-q", "-o", run or f"{seed}.heddle", "--sampler",
                 choose.choice(samplers()), *flags, self.program, self.new_ledger(seed), kind]
        return kind, subprocess.Popen(words, cwd=self.folder, env=self.env, text=True,
                                      stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                      stderr=subprocess.PIPE)

    def counted(self, seed, kind):
        """Events stored, events said to be lost, and the report."""
        metric = "marks" if kind == "marks" else "time"
        done = self.heddle("report", "-f", "json", "-v", "flat", "-m", metric, f"{seed}.heddle",
                           status=None)
        if done.returncode:  # Cut before its first event; it has to open all the same.
            done = self.heddle("report", "-f", "json", "-v", "metadata", f"{seed}.heddle")
            return 0, 0, Report(json.loads(done.stdout))
        report = Report(json.loads(done.stdout))
        steps = report.column("self" if kind == "marks" else "count").get("step", 0)
        return steps * (1 if kind == "marks" else 2), report.errors().get("lost_events", 0), report

    def written(self, seed):
        """At least, and at most."""
        accounts = list(ACCOUNT.iter_unpack((self.folder / f"{seed}.ledger").read_bytes()))
        return sum(each[1] for each in accounts), sum(each[0] for each in accounts)

    def strike(self, seed):
        choose = random.Random(seed)
        fates = dict(zip(("program", "collector"), FATES[seed % len(FATES)]))
        kind, process = self.start(seed, choose)
        with process:
            pids = {"program": int(process.stdout.readline()),
                    "collector": children_of(process.pid)["heddle-collect"]}
            for who in choose.sample(sorted(pids), 2):
                time.sleep(choose.random() ** 2 * 0.6)
                if fates[who]:
                    send(pids[who], signal.SIGKILL if fates[who] == "kill" else signal.SIGSTOP)
            time.sleep(choose.choice((0.01, 0.1, 1.4)))  # After a second, threads drop events.
            for who in choose.sample(sorted(pids), 2):
                if fates[who] == "stop":
                    send(pids[who], signal.SIGCONT)
                    time.sleep(choose.random() * 0.1)
            output, said = process.communicate(timeout=TIME_LIMIT)
        if fates["program"] == "kill":
            assert process.returncode == 128 + signal.SIGKILL, said
        else:
            assert (process.returncode, output.split()) == (0, self.result), output + said
        stored, lost, report = self.counted(seed, kind)
        least, most = self.written(seed)
        # A region counts as two events, though a kill or a gap may have taken one of them.
        half_regions = (kind == "regions") * THREADS * (1 + 2 * bool(lost))
        facts = f"{fates} {kind}: {stored} + {lost} of {least} to {most}; {report.problems()}"
        is_cut = fates["collector"] == "kill" and "truncated" in report.errors()
        assert is_cut or stored + lost >= least - half_regions, facts
        assert stored + lost <= most + half_regions, facts

    def test_kills_and_stops(self):
        self.assert_all_pass(self.strike, some_of(range(1000), 16), at_once=6)

    def fill_disk(self, seed):
        choose = random.Random(seed)
        script = (f"mkdir {seed} && mount -t tmpfs -o size={choose.randrange(4, 200)}k none {seed}"
                  f' && "$@" && cp -r {seed}/{seed}.heddle .')
        under = ("unshare", "--mount", "--map-root-user", "sh", "-c", script, "sh")
        kind, process = self.start(seed, choose, under, f"{seed}/{seed}.heddle")
        with process:
            process.stdout.readline()
            time.sleep(choose.random())
            output, said = process.communicate(timeout=TIME_LIMIT)
        assert (process.returncode, output.split()) == (0, self.result), output + said
        stored, lost, report = self.counted(seed, kind)
        written, _ = self.written(seed)
        assert stored + lost == written or (stored < written + THREADS and report.errors() and
                                            "No space left" in said), f"{stored} of {written}"

    def test_disks_that_fill(self):
        done = self.command("unshare", "--mount", "--map-root-user", "true", status=None)
        need(done.returncode == 0, "mount namespaces")
        self.assert_all_pass(self.fill_disk, some_of(range(100), 6), at_once=6)


class Scribbles(Case):
    def scribble(self, seed):
        flags = ((), ("--heap",), ("--calls",), ("--keep-last", "1M"))[seed % 4]
        done = self.heddle("record", "-q", "-o", f"{seed}.heddle", "--sampler",
                           random.Random(seed).choice(samplers()), *flags, self.program, seed,
                           status=None)
        assert done.stdout == "scribbling\n" and "collector died" not in done.stderr, done.stderr
        for view in ("summary", "tree", "critical-path"):
            report = self.report(view, inputs=[f"{seed}.heddle"])
            assert not {"truncated", "corrupt"} & set(report.problems()), report["problems"]

    def test_the_collector_outlives_them(self):
        self.program = build("faults/scribble.c", f"-I{SOURCE}/src", *LINK_HEDDLE)
        self.assert_all_pass(self.scribble, some_of(range(600), 16), at_once=6)
