"""--keep-last, its triggers and its snapshots."""
import errno
import shutil
import signal

from harness import (LINK_HEDDLE, MILLISECOND, SOURCE, Case, build, build_traced, each_hook,
                     each_sampler, has_perf, need, wait_until)
from test_calls import Rounds, calls_program

EXIT = "the program exited"
RARE = "rare was entered"


def plain_program():
    return build("calls/calls.c", *LINK_HEDDLE)


class FlightRecorder(Case):
    def reasons(self):
        return [row["reason"] for row in self.report("snapshots")["rows"]]

    def calls_in(self, snapshot):
        return self.report("flat", "-m", "time", "--snapshot", snapshot).column("count")


class Windows(FlightRecorder):
    @each_hook
    def test_only_the_latest_calls_are_kept(self, hooks):
        self.record(calls_program(hooks), "crash", 3_000_000, status=134,
                    flags=["--calls", "--keep-last", "64K"])
        self.assertEqual(self.reasons(), ["the program was ended by a signal (Aborted)"])
        tree = self.regions()
        counts = tree.visits()
        self.assertIn(counts.pop("main;crash;twig;leaf"), range(8000, 22000))
        self.assertEqual(counts, {"main": 0, "main;crash": 0, "main;crash;twig": 0,
                                  "main;crash;before": 1})
        earlier = {row["name"] for row in tree["rows"] if row["began_earlier"]} - {"leaf"}
        self.assertEqual(earlier, {"main", "crash", "twig"})
        self.assertLess(self.run_file.stat().st_size, 64_000)
        self.assert_check_passes()

    @each_sampler
    def test_samples_and_regions(self, sampler):
        # Fixed work: on a busy machine, a thread that reads its CPU clock evades the timer.
        self.record(build("sampling/split.c"), 2, 400, "work", sampler=sampler,
                    flags=["--keep-last", "4K"])
        flat = self.report("flat")
        self.assertLess(flat["total"], int(flat["run"]["metadata"]["cpu_time"]) / 2)
        self.assertGreater(len(flat["rows"]), 3)
        self.record(plain_program(), "requests", 100_000, sampler=sampler,
                    flags=["--keep-last", "16K"])
        self.assertEqual(self.reasons(), ["all were served", EXIT])
        self.assertIn(self.calls_in(1)["handling"], range(500, 3000))

    def test_a_window_that_drops_nothing_is_the_whole_run(self):
        self.record(calls_program(), "requests", 1000, flags=["--calls"])
        whole = self.region_counts()
        self.assertEqual(self.reasons(), [])
        self.record(calls_program(), "requests", 1000, flags=["--calls", "--trigger", "nap"])
        self.assertEqual(len(self.reasons()), 3)
        self.assertEqual(self.region_counts(), whole)
        self.assertFalse(any(row["began_earlier"] for row in self.regions()["rows"]))

    def test_threads_that_have_ended_are_dropped(self):
        self.record(calls_program(), "many_threads", 3000, flags=["--calls", "--keep-last", "16K"])
        counts = self.region_counts()
        self.assertIn(counts["work_briefly"], range(1, 1500))
        self.assertIn(counts["busy_fiber"], range(1, 1500))


class Triggers(FlightRecorder):
    @each_hook
    def test_by_hooks_on_any_thread_and_in_children(self, hooks):
        for way, sampler in (("in_late_thread", "auto"), ("in_child", "timer")):
            self.record(calls_program(hooks), way, 500_000, sampler=sampler,
                        flags=["--calls=^(twig|leaf|before|after)$", "--keep-last", "16K",
                               "--trigger", "rare"])
            self.assertEqual(self.reasons(), [RARE, EXIT])
            first = self.calls_in(1)
            self.assertEqual([first.get(name) for name in ("before", "rare", "after")],
                             [1, 1, None])
            self.assertNotIn("after", self.calls_in(2))

    def test_without_a_special_build(self):
        need(has_perf(), "perf_event")
        static = build("calls/calls.c", "-static", f"-I{SOURCE}/include", "-DHEDDLE_DISABLE")
        for program in (plain_program(), static, ("sh", "-c", f"{plain_program()} $0 $1")):
            for way in ("in_late_thread", "in_child"):
                command = program if isinstance(program, tuple) else (program,)
                self.record(*command, way, 10, flags=["--trigger", "rare"])
                self.assertEqual(self.reasons(), [RARE, EXIT])
                first = self.report("snapshots")["rows"][0]
                latest = max(self.report("threads")["rows"], key=lambda row: row["start"])
                self.assertEqual(first["tid"], latest["tid"])

    def test_in_a_plugin(self):
        need(has_perf(), "perf_event")
        for name in ("alpha", "omega"):
            shutil.copy(build("control_flow/plugin.c", "-fPIC", "-shared", f"-DP={name}"),
                        self.folder / f"plugin_{name}.so")
        self.record(build("control_flow/dlopen_plugin.c"), flags=["--trigger", "alpha_inner"])
        self.assertEqual(self.reasons(), ["alpha_inner was entered"] * 3 + [EXIT])

    def test_after_many_loads_and_an_exec(self):
        need(has_perf(), "perf_event")
        plugin = build("control_flow/plugin.c", "-fPIC", "-shared", "-DP=alpha")
        for name in ("alpha_inner", "called_back"):
            self.record(build("calls/reloading.c", "-no-pie"), plugin, flags=["--trigger", name])
            self.assertEqual(self.reasons(), [f"{name} was entered"] * 2 + [EXIT])

    def test_a_slow_call_that_throws(self):
        self.record(build_traced("calls/unwinding.cpp", *LINK_HEDDLE),
                    flags=["--calls", "--trigger-slow", "fails=150ms"])
        self.assertEqual([reason[:10] for reason in self.reasons()], ["fails took", EXIT[:10]])

    def test_a_very_hot_trigger(self):
        ways = [(calls_program(), "--calls")] + [(plain_program(), "--quiet")] * has_perf()
        for program, flag in ways * 25:
            self.record(program, "nested", 100_000,
                        flags=[flag, "--trigger", "leaf", "--snapshots", 1])
            self.assertEqual(self.reasons(), ["leaf was entered", EXIT])
        self.assertIn("snapshots_spent", self.report("snapshots").problems("note"))

    def test_each_snapshot_opens_while_the_program_runs(self):
        process = self.start_recording(calls_program(), "incidents", 100_000,
                                       flags=["--calls", "--trigger", "rare", "--keep-last", "16K"])
        rounds = Rounds(process)
        for number in (1, 2, 3):
            rounds.run()
            wait_until(lambda: len(self.reasons()) == number)
            self.assertEqual(wait_until(lambda: self.calls_in(number).get("before")), 1)
        process.send_signal(signal.SIGUSR2)
        wait_until(lambda: len(self.reasons()) == 4)
        self.assertEqual(self.regions().errors(), {"recording": 1})
        rounds.end()
        self.assertEqual(self.reasons(), [RARE] * 3 + ["SIGUSR2", EXIT])

    def test_a_slow_function_or_region(self):
        for program, flag, name in ((calls_program(), "--calls", "request"),
                                    (calls_program(), "--calls", "handling"),
                                    (plain_program(), "--quiet", "handling"),
                                    (plain_program(), "--quiet",
                                     "handling a request with a long name")):
            self.record(program, "requests", 50_000,
                        flags=[flag, "--keep-last", "16K", "--trigger-slow", f"{name}=300ms"])
            slow, *others = self.reasons()
            self.assertRegex(slow, f"^{name} took")
            self.assertEqual(others, ["all were served", EXIT])
            flat = self.report("flat", "-m", "time", "--snapshot", 1)
            self.assertGreater(flat.row(name)["total"], 399 * MILLISECOND)


class BadInput(FlightRecorder):
    def said(self, *flags, status=125, **options):
        done = self.record(plain_program(), "nested", flags=flags, status=status, **options)
        return " ".join(done.stderr.split())

    def test_a_trigger_that_names_no_function(self):
        said = self.said("--trigger", "round_of_fiber")
        self.assertIn("names no function", said)
        self.assertIn("Near names: round_of_fibers", said)
        self.assertFalse(self.run_folder.exists())

    def test_a_trigger_that_never_turns_up(self):
        self.record("sh", "-c", f"{calls_program()} nested 1",
                    flags=["--calls", "--trigger", "absent", "--trigger-slow", "missing=1s"])
        self.assertEqual(self.regions().problems("note")["no_trigger"], 2)

    def test_without_perf_event_the_setting_is_named(self):
        denied = (build("deny_perf.c"), errno.EACCES)
        self.assertIn("perf_event_paranoid", self.said("--trigger", "rare", under=denied))
        self.assertFalse(self.run_folder.exists())
        self.record(calls_program(), "in_child", flags=["--calls", "--trigger", "rare"],
                    under=denied)
        self.assertEqual(self.reasons(), [RARE, EXIT])

    def test_wrong_options(self):
        for flags in (["--keep-last", "1"], ["--keep-last", "lots"], ["--trigger-slow", "solve"],
                      ["--trigger-slow", "=1s"], ["--snapshots", "0"],
                      ["--keep-last", "1M", "--timeline-size", "1M"]):
            self.said(*flags, status=2)
        self.said("--keep-last", "1M", status=0)
        self.assertIn("has 1 snapshot", self.heddle("report", "--snapshot", 2, status=2).stderr)
