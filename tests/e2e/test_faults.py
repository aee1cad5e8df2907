"""A run survives the death of the program, the launcher or the collector, and a full disk."""
import fcntl
import json
import os
import re
import select
import signal
import subprocess
import time

from harness import (HEDDLE, MILLISECOND, Case, Report, build, children_of, each_sampler, has_perf,
                     need, regions_program, wait_until)


class Faults(Case):
    def start_steady(self, visits_at_once, *flags):
        self.process = self.start_recording(regions_program(), "steady", visits_at_once,
                                            flags=flags)
        self.progress = []
        self.run_until(0)
        self.collector = children_of(self.process.pid)["heddle-collect"]

    def run_until(self, milliseconds):
        """Follows the program's own account of its visits. Returns its clock."""
        while not self.progress or self.progress[-1][1] < milliseconds:
            self.progress.append(tuple(map(int, self.process.stdout.readline().split())))
        return self.progress[-1][1]

    def let_it_end(self):
        """Returns how many visits the program made in all."""
        self.process.stdin.close()
        self.progress += [tuple(map(int, line.split())) for line in self.process.stdout]
        return self.progress[-1][0]

    def finish(self):
        """The same, and what `record` said on stderr."""
        visits, said = self.let_it_end(), self.process.stderr.read()
        self.assertEqual(self.process.wait(), 0, said)
        return visits, said

    def visits_by(self, milliseconds):
        return max(visits for visits, clock in self.progress if clock <= milliseconds)

    def check(self, status):
        return Report(json.loads(self.heddle("check", "-f", "json", status=status).stdout))

    @each_sampler
    def test_every_event_survives_sigkill(self, sampler):
        self.record(regions_program(), "flood_and_die", 1_000_003, sampler=sampler, status=137)
        self.assertEqual(self.region_counts(), {"flood": 1, "flood;step": 1_000_003})
        self.assertEqual(self.regions().errors(), {})

    @each_sampler
    def test_the_collector_is_killed(self, sampler):
        start = time.monotonic()
        self.start_steady(20_000, "--sampler", sampler)
        killed_at = self.run_until(1700)
        os.kill(self.collector, signal.SIGKILL)
        latest = time.monotonic() - start
        self.run_until(killed_at + 2000)  # Its ring fills, and it must get past that.
        _, said = self.finish()
        self.assertIn("the collector died", said)
        self.assertGreaterEqual(self.region_counts()["step"], self.visits_by(killed_at - 1000))
        self.assertIn("steady", self.report("flat").column("total"))
        [problem] = [each for each in self.check(1)["problems"] if each["kind"] == "truncated"]
        [ended_at] = re.findall(r"recording ended at ([\d.]+) s", problem["message"])
        self.assertTrue(1 <= float(ended_at) <= latest, (ended_at, latest))

    def test_the_collector_is_terminated(self):
        self.start_steady(1000)
        ended_at = self.run_until(300)
        os.kill(self.collector, signal.SIGTERM)
        wait_until(lambda: "interrupted" in self.check(None).problems())
        self.run_until(ended_at + 800)
        self.assertIn("recording ended at", self.finish()[1])
        self.assertGreaterEqual(self.region_counts()["step"], self.visits_by(ended_at))

    def test_the_collector_stands_still(self):
        self.start_steady(20_000, "--hz", 0)
        os.kill(self.collector, signal.SIGSTOP)
        self.addCleanup(lambda: self.process.poll() is None and
                        os.kill(self.collector, signal.SIGCONT))
        woken_at = self.run_until(2000)
        os.kill(self.collector, signal.SIGCONT)
        self.run_until(woken_at + 500)
        visits, _ = self.finish()
        regions = self.regions()
        stored, lost = regions.row("step")["count"], regions.errors()["lost_events"]
        self.assertAlmostEqual(2 * stored + lost, 2 * visits, delta=1)
        self.assertEqual(set(regions.paths("count")) - {"[heddle]"}, {"step"})
        self.assertLess(regions.row("step")["total"], 900 * MILLISECOND, "the wait was charged")

    def test_only_one_process_waits_for_a_collector_that_stands_still(self):
        script = "echo; read line; for i in $(seq 200); do /bin/true; done; echo; read line"
        process = self.start_recording("sh", "-c", script, flags=("--sampler", "timer"))
        process.stdout.readline()
        collector = children_of(process.pid)["heddle-collect"]
        os.kill(collector, signal.SIGSTOP)
        print(file=process.stdin, flush=True)
        finished = select.select([process.stdout], [], [], 60)[0]
        os.kill(collector, signal.SIGCONT)
        self.assertTrue(finished, "each of 200 processes waited its second")

    def test_samples_lost_at_the_very_end_are_reported(self):
        need(has_perf(), "perf_event")
        script = f"echo; read line; exec {build('sampling/split.c')} 1 300"
        process = self.start_recording("sh", "-c", script)
        process.stdout.readline()
        collector = children_of(process.pid)["heddle-collect"]
        os.kill(collector, signal.SIGSTOP)
        print(file=process.stdin, flush=True)
        process.stdout.readline()
        os.kill(collector, signal.SIGCONT)
        process.communicate()
        self.assertIn("lost_samples", self.check(1).problems("error"))

    def test_a_short_wait_is_heddles_own(self):
        self.start_steady(200_000, "--hz", 0)
        os.kill(self.collector, signal.SIGSTOP)
        self.command("sleep", "0.6")  # So that an epoch ends meanwhile.
        os.kill(self.collector, signal.SIGCONT)
        visits, _ = self.finish()
        regions = self.regions()
        self.assertEqual((regions.row("step")["count"], regions.errors()), (visits, {}))
        self.assertGreater(regions.row("[heddle]")["total"], 400 * MILLISECOND)
        self.assertIsNone(regions.row("[heddle]")["parent"])

    @each_sampler
    def test_the_launcher_is_killed(self, sampler):
        self.start_steady(1000, "--sampler", sampler)
        self.process.kill()
        self.run_until(400)
        visits = self.let_it_end()
        wait_until(lambda: not self.check(None).errors())
        self.assertEqual(self.region_counts(), {"step": visits})

    def test_the_launcher_is_killed_before_the_run_has_its_name(self):
        dying = ("env", f"LD_PRELOAD={build('faults/die_at_link.c', '-shared', '-fPIC')}")
        self.record(regions_program(), "flood", 10, under=dying, status=-signal.SIGKILL)
        wait_until(lambda: self.run_file.exists() and not self.check(None).errors())
        counts = self.region_counts()
        self.record(regions_program(), "flood", 10)
        self.assertEqual(counts, self.region_counts())

    def test_a_run_opens_while_it_grows(self):
        self.start_steady(1000)
        wait_until(self.region_counts)
        self.assertEqual(self.check(1).errors(), {"recording": 1})
        visits, _ = self.finish()
        self.assertEqual(self.region_counts(), {"step": visits})

    def test_a_file_that_is_ended_while_it_is_awaited_is_whole(self):
        self.record(regions_program(), "phases")
        whole = self.run_file.read_bytes()
        with open(self.run_file, "wb", buffering=0) as file:
            file.write(whole[:-10])
            fcntl.lockf(file, fcntl.LOCK_EX, 1, 1)  # As a collector that is ending its file.
            reader = subprocess.Popen([HEDDLE, "check", self.run_file], env=self.env,
                                      stdout=subprocess.DEVNULL)
            time.sleep(0.5)
            file.write(whole[-10:])
        self.assertEqual(reader.wait(), 0)

    def assert_ended_by_disk(self, done, cause):
        self.assertIn(cause, done.stderr)
        self.assertGreater(int(done.stdout.split()[-1]), 2500, "the program did not run on")
        regions = self.regions()
        self.assertGreater(regions.row("step")["count"], 0)
        errors = [problem for problem in regions["problems"] if problem["severity"] == "error"]
        self.assertRegex(errors[-1]["message"], r"recording ended at [\d.]+ m?s")

    def steady_for_a_while(self):
        """Six epochs of about 55 kB each. A limit must lie well between one and all."""
        return ("sh", "-c", f"sleep 3 | {regions_program()} steady 5000")

    def test_the_file_size_limit_is_reached(self):
        done = self.record(*self.steady_for_a_while(), under=("prlimit", "--fsize=150000"))
        self.assert_ended_by_disk(done, "File too large")

    def test_the_disk_fills(self):
        private = ("unshare", "--mount", "--map-root-user")
        need(self.command(*private, "true", status=None).returncode == 0, "mount namespaces")
        script = ('mkdir disk && mount -t tmpfs -o size=150k none disk && "$@" && '
                  "cp -r disk/run.heddle .")
        done = self.command(*private, "sh", "-c", script, "sh", HEDDLE, "record", "-o",
                            "disk/run.heddle", *self.steady_for_a_while())
        self.assert_ended_by_disk(done, "No space left")


class TimelineBudget(Case):
    def test_totals_stay_exact(self):
        for size, limit in (("0", 0), ("300K", 300 << 10)):
            with self.subTest(size):
                self.record(regions_program(), "flood", 1_000_000,
                            flags=("--timeline-size", size, "--hz", 0))
                self.assertEqual(self.region_counts(), {"flood": 3, "flood;step": 3_000_000})
                self.assertLess(self.run_file.stat().st_size, limit + 10_000)
                self.assertEqual("timeline_full" in self.regions().problems("note"), limit > 0)
                self.heddle("check")

    def test_a_range_without_a_timeline_says_what_it_covers(self):
        self.record(regions_program(), "late_start", 1200, flags=("--timeline-size", 0))
        # Late in the second epoch, since the first ends late if the collector stalls.
        regions = self.regions("--start", "900ms", "--end", "950ms")
        covered = regions["covered"]
        self.assertTrue(covered["start"] <= 900 * MILLISECOND < 950 * MILLISECOND < covered["end"])
        self.assertIn("range_widened", regions.problems("note"))
        self.assertEqual(regions["total"], covered["end"] - covered["start"])
