"""record --blocked, and stacks that are deeper than a sample copies."""
import errno
import os
import shutil
import signal

from harness import AS_NOBODY, MILLISECOND, Case, build, children_of, each_sampler, has_perf, need
from mpi_harness import LAUNCHERS, SETTINGS, program
from test_resources import activity

ONE_CPU = ("taskset", "-c", min(os.sched_getaffinity(0)))
WAITS = {"wait_in_sleep": 4, "wait_in_mutex": 1, "wait_in_read": 1}


class Blocked(Case):
    def record(self, *command, **options):
        return super().record(*command, flags=["--blocked"], **options)

    def assert_waits(self, said):
        """Returns the times, and those WAITS that meet the bound: a stall may hide some."""
        blocked = self.report("flat", "--metric=blocked", "--focus=^_start$").column("total")
        times, seen = {}, {}
        for name, milliseconds in (line.split() for line in said.splitlines()[1:]):
            times[name] = blocked.get(name, 0)
            part = times[name] / MILLISECOND / float(milliseconds)
            self.assertAlmostEqual(part, 1, delta=0.1)
            if abs(part - 1) <= 0.1:
                seen[name] = WAITS[name]
        self.assertLess(blocked.get("compute", 0), 10 * MILLISECOND)
        return times, seen

    @each_sampler
    def test_each_wait(self, sampler):
        said = self.record(build("sampling/waits.c"), sampler=sampler).stdout
        times, seen = self.assert_waits(said)
        self.assertRegex(self.heddle("report").stdout,
                         f"was blocked for .* in {max(times, key=times.get)}")
        asleep = round(float(said.split()[1])) + 200  # It computes for longer on a busy CPU.
        part = self.report("flat", "--metric=blocked", f"--start={asleep}ms",
                           f"--end={asleep + 50}ms")
        self.assertAlmostEqual(part["total"] / MILLISECOND, 2 * 50, delta=3)
        [(slept,)] = self.sql_over([self.run_folder], """
            with recursive sleeps(id) as (
                select id from frames where name like '%nanosleep'
                union select f.id from frames f join sleeps on parent = sleeps.id)
            select sum(duration) from off_cpu where state = 'blocked' and frame in sleeps""")
        self.assertAlmostEqual(slept / MILLISECOND, 900, delta=60)
        if sampler == "perf":
            counts = self.report("flat", "--metric=blocked_count").column("total")
            self.assertEqual({name: counts[name] for name in seen}, seen)

    def test_for_an_ordinary_user_and_with_frame_pointers(self):
        need(os.geteuid() == 0, "root")
        prefix = self.install()
        waits = shutil.copy(build("sampling/waits.c", "-O0"), self.folder)
        _, seen = self.assert_waits(
            self.command(*AS_NOBODY, prefix / "bin/heddle", "record", "-o", self.run_folder,
                         "--blocked", "--heap", "--io", "--counters=cs", "--", waits).stdout)
        if has_perf() and "wait_in_sleep" in seen:
            self.assertEqual(self.report("flat", "--metric=cs").row("wait_in_sleep")["total"], 4)

    def test_where_stacks_cannot_be_read_the_setting_is_named(self):
        denied = (build("deny_perf.c", "-DDENIED=SYS_process_vm_readv"), errno.EPERM)
        self.record("sleep", 0.3, under=denied)
        report = self.report("flat", "--metric=blocked")
        self.assertAlmostEqual(report.row("[truncated]")["total"] / MILLISECOND, 300, delta=30)
        self.assertIn("ptrace_scope", str(report["problems"]))
        self.assertRegex(self.heddle("doctor", under=denied).stdout, "limited +live stacks")

    def test_a_kernel_that_does_not_tell_of_preemption(self):
        need(has_perf(), "perf_event")
        for under, is_told in (((), False), (("setarch", "--uname-2.6"), True)):
            self.record("true", under=under)
            self.assertEqual("before Linux 4.17" in str(self.report("flat")["problems"]), is_told)

    def test_a_wait_goes_on_after_lost_samples(self):
        need(has_perf(), "perf_event")
        script = "read go; $0 1 150; $0 1 400; true"
        record = self.start_recording(*ONE_CPU, "sh", "-c", f"echo $$; sh -c '{script}' $0; true",
                                      build("sampling/split.c"), flags=["--blocked"])
        waiter = int(record.stdout.readline())
        collector = children_of(record.pid)["heddle-collect"]
        os.kill(collector, signal.SIGSTOP)
        print(file=record.stdin, flush=True)
        while not record.stdout.readline().startswith("cpu_ms"):
            pass
        os.kill(collector, signal.SIGCONT)
        record.communicate()
        report = self.report("flat", "--metric=blocked", f"--thread={waiter}")
        self.assertIn("lost_samples", report.problems())
        self.assertGreater(report["total"], 200 * MILLISECOND)

    def test_a_frame_of_unknown_size(self):
        self.record(activity(), "unknown_frame")
        stacks = self.report("tree", "--metric=blocked", "--no-inlines").stacks()
        sleeps = {stack: time for stack, time in stacks.items() if "sleep" in stack}
        for stack in sleeps:
            self.assertRegex(stack, "^_start;.*;unknown_frame;with_alloca;usleep")
        self.assertGreater(sum(sleeps.values()), 90 * MILLISECOND)

    def test_short_waits_are_shared_out(self):
        need(has_perf(), "perf_event")
        brief, longer = map(int, self.record(activity(), "short_waits").stdout.split())
        report = self.report("flat", "--metric=blocked", "--where=region=naps")
        self.assertAlmostEqual(report["total"] / (brief + longer), 0.95, delta=0.06)
        self.assertAlmostEqual(report.row("longer")["total"] / report["total"],
                               longer / (brief + longer), delta=0.12)
        self.assertIn("short_waits", report.problems())

    @each_sampler
    def test_too_many_threads(self, sampler):
        self.record(build("sampling/split.c"), 3, 200, under=ONE_CPU, sampler=sampler)
        workers = ("--focus=^worker$",)
        preempted = self.report("flat", "--metric=preempted", *workers)["total"]
        self.assertGreater(preempted, 1000 * MILLISECOND)
        self.assertLess(
            self.report("flat", "--metric=blocked", *workers)["total"], 0.05 * preempted)
        self.assertIn("3 threads took turns on 1 CPU", self.heddle("report").stdout)

    def test_ranks_on_one_core(self):
        self.env.update(SETTINGS)
        self.record(*LAUNCHERS["openmpi"], "-np", 2, *ONE_CPU, program("ring"))
        self.assertIn(f"2 ranks, among them 0 and 1, are bound to the same CPU ({ONE_CPU[2]})",
                      self.heddle("report").stdout)


class Deep(Case):
    @each_sampler
    def test_stacks_are_whole(self, sampler):
        self.record(build("sampling/deep.c"), sampler=sampler)
        tree = self.report("tree", "--metric=cpu", "--no-inlines")
        self.assertGreater(tree.share_through("main", *["descend"] * 2000, "many_leaf"), 0.47)
        self.assertGreater(tree.share_through("main", *["big_frame"] * 3, "big_leaf"), 0.47)
        self.assertIn("inferred_stack", tree.problems())
        self.assertTrue(any(row["guessed"] for row in tree["rows"]))

    def test_a_stack_that_keeps_changing_is_not_guessed(self):
        self.record(activity(), "two_ways")
        flat = self.report("flat")
        self.assertGreater(flat.row("[truncated]")["total"], 0.5 * flat["total"])
        self.assertLess(flat.column("total").get("short_way", 0), 0.03 * flat["total"])
