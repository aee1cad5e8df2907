"""`heddle record --calls` and `heddle flags`."""
import os
import pathlib
import platform
import signal

from harness import (LIBRARIES, LINK_HEDDLE, MILLISECOND, PROGRAMS, SOURCE, Case, build,
                     build_traced, children_of, each_hook, each_sampler, hook_flags, need, samplers,
                     wait_until)

NESTED = {"main": 1, "main;nested": 1, "main;nested;branch": 1000, "main;nested;branch;leaf": 1000,
          "main;nested;branch;twig": 1000, "main;nested;branch;twig;leaf": 3000}


def calls_program(hooks="fentry"):
    return build_traced("calls/calls.c", *LINK_HEDDLE, hooks=hooks)


class Hooks(Case):
    def trace(self, *command, flags=("--calls",), **options):
        self.record(*command, flags=flags, **options)
        return self.region_counts()

    def wait_for_an_epoch(self):
        first = self.regions()["run"]["duration"]
        wait_until(lambda: self.regions()["run"]["duration"] > first + 900 * MILLISECOND)

    @each_hook
    def test_counts_are_exact_over_many_ring_fulls(self, hooks):
        counts = self.trace(calls_program(hooks), "nested", 1_000_000)
        self.assertEqual(counts, {path: count * (1000 if count > 1 else 1)
                                  for path, count in NESTED.items()})
        self.assertEqual(self.regions().errors(), {})

    @each_hook
    def test_paths_that_explode_are_folded_with_exact_counts(self, hooks):
        said = self.record(calls_program(hooks), "explosion", 21, flags=["--calls"]).stdout
        self.assertEqual(int(said), 2**22 - 1)
        for flags in ((), ("--start", "1ns")):  # From the totals, and from the timeline.
            flat = self.report("flat", "-m", "time", *flags)
            self.assertEqual([flat.row(name)["count"] for name in ("left", "right")],
                             [2**21, 2**21 - 1])
        self.assertIn("folded", flat.problems("note"))
        counts = self.region_counts("--ignore", "left")
        self.assertEqual(counts["main;explosion;branch;twig;leaf"], 3)

    @each_hook
    def test_a_pause_hides_calls_and_keeps_their_stack(self, hooks):
        counts = self.trace(calls_program(hooks), "with_pauses", 10_000)
        # Of each four phases, the second lies wholly in a pause, and two others half.
        self.assertEqual([counts[f"main;with_pauses;phase{path}"]
                          for path in ("", ";switch_recording", ";nested", ";nested;branch;leaf")],
                         [6, 6, 8, 80_000])

    def test_without_samples_or_the_cpus_clock(self):
        self.env["HEDDLE_CLOCK"] = "kernel"
        for sampler in samplers():
            self.assertEqual(self.trace(calls_program(), "nested", 1000, sampler=sampler,
                                        flags=["--calls", "--hz", 0]), NESTED)

    def test_nothing_is_traced_unless_asked(self):
        self.command(calls_program(), "nested", 1000)
        self.assertEqual(self.trace(calls_program(), "nested", 1000, flags=()), {})
        self.assertEqual([path.name for path in self.folder.iterdir()], ["run.heddle"])

    @each_sampler
    def test_every_register_is_kept(self, sampler):
        need(" avx " in pathlib.Path("/proc/cpuinfo").read_text(), "x86-64 with AVX")
        program = build("calls/registers.c", *LINK_HEDDLE)
        self.env["HEDDLE_RING_SIZE"] = "384K"
        for clock in ("cpu", "kernel"):
            self.env["HEDDLE_CLOCK"] = clock
            self.assertEqual(self.trace(program, sampler=sampler), {"hooked": 2_000_000})

    def test_pg_and_static_links(self):
        need(platform.machine() == "x86_64", "x86-64")
        fentry = ("-pg", "-mfentry", "-minstrument-return=call")
        archive = (f"-I{SOURCE}/include", LIBRARIES / "libheddle.a")
        for flags in ((*fentry, *LINK_HEDDLE), ("-fprofile", *fentry[1:], *archive),
                      ("-static", "-fprofile", *fentry[1:], *archive),
                      ("-finstrument-functions", *archive),
                      ("-static", "-finstrument-functions", *archive)):
            for sampler in samplers():
                with self.subTest(flags=flags, sampler=sampler):
                    program = build("calls/calls.c", *flags, compiler="gcc")
                    self.assertEqual(self.trace(program, "nested", 1000, sampler=sampler), NESTED)

    def test_hooks_of_the_programs_own_are_still_called(self):
        library = build("calls/own_hooks.c", "-shared", "-fPIC", name="libown.so")
        program = build_traced("calls/calls.c", library, *LINK_HEDDLE, hooks="instrument")
        said = f"{sum(NESTED.values())} entries\n"
        self.assertEqual(self.record(program, "nested", 1000).stdout, said)
        self.assertEqual(self.record(program, "nested", 1000, flags=["--calls"]).stdout, said)
        self.assertEqual(self.region_counts(), NESTED)

    @each_hook
    def test_signals_at_any_instruction(self, hooks):
        alarms = self.record(calls_program(hooks), "with_alarms", 500_000, flags=["--calls"]).stdout
        handled, others = 0, {}
        for path, count in self.region_counts().items():
            outer, handler, inner = path.partition(";on_alarm")
            self.assertIn(outer.replace(";with_alarms", ""), NESTED)
            self.assertIn(inner, ("", ";twig", ";twig;leaf"))
            handled += count if handler else 0
            others[outer] = others.get(outer, 0) + (0 if handler else count)
        self.assertGreater(int(alarms), 10)
        self.assertEqual(handled, 3 * int(alarms))
        self.assertEqual(others["main;with_alarms;nested;branch;twig;leaf"], 1_500_000)

    @each_hook
    def test_a_handler_that_jumps_out_of_a_hook(self, hooks):
        counts = self.trace(calls_program(hooks), "with_timeouts", 1000)
        handlers = {path: count for path, count in counts.items() if path.endswith("on_timeout")}
        self.assertEqual(sum(handlers.values()), 1000)
        self.assertLessEqual({path.removesuffix(";on_timeout") for path in handlers},
                             {"main;with_timeouts", "main;with_timeouts;leaf"})
        self.assertEqual(self.regions().errors(), {})

    @each_hook
    def test_any_event_ends_the_calls_that_an_exception_has_left(self, hooks):
        self.assertEqual(self.trace(build_traced("calls/unwinding.cpp", *LINK_HEDDLE, hooks=hooks)),
                         {"main": 1, "main;fails": 2, "main;recover": 1, "main;attempt": 1,
                          "main;attempt;fails": 1})
        self.assertGreater(self.regions().paths("self")["main"], 349 * MILLISECOND)

    def test_nested_procedures(self):
        program = build("calls/contained.f90", *hook_flags("fentry")[2], "-O0", compiler="gfortran")
        self.assertEqual(self.trace(program)["main;contained;outer;add;host_of_inner;inner"], 5)
        self.assertEqual(self.report("fibers")["rows"], [])

    def test_resolvers_run_before_anything_is_ready(self):
        for hooks, more in (("fentry", "-Wl,--gc-sections"), ("instrument", "-fno-plt")):
            library = build_traced("calls/resolved.c", "-DLIBRARY", "-shared", "-fPIC", more,
                                   hooks=hooks, name="libresolved.so")
            program = build("calls/resolved_user.c", library)
            self.command(program)
            self.record(program)
            self.assertEqual(self.trace(program), {"plain": 1})
        flags = self.heddle("flags", "--static", "gcc").stdout.split()
        for kind in ("-static", "-static-pie"):
            self.command("gcc", kind, *flags, PROGRAMS / "calls" / "resolved.c", "-o", "static")
            self.command("./static")
            self.assertEqual(self.trace("./static"), {"main": 1, "main;plain": 1})

    @each_hook
    def test_a_fiber_next_to_a_small_thread_stack(self, hooks):
        self.assertEqual(self.trace(calls_program(hooks), "on_small_stack")["busy_fiber;busy_step"],
                         10)

    @each_hook
    def test_patterns(self, hooks):
        for flags, wanted in (
                (["--calls=^(twig|nested)$"], {"nested": 1, "nested;twig": 1000}),
                (["--calls=twig", "--calls=leaf"], {"twig": 1000, "twig;leaf": 3000, "leaf": 1000}),
                (["--skip-calls", "twig|nested"],
                 {"main": 1, "main;branch": 1000, "main;branch;leaf": 4000}),
                (["--calls=a", "--skip-calls", "leaf"], {"main": 1, "main;branch": 1000})):
            self.assertEqual(self.trace(calls_program(hooks), "nested", 1000, flags=flags), wanted)

    def test_a_function_that_is_left_out_writes_nothing(self):
        """With the collector stopped, the ring would overflow."""
        process = self.start_recording(calls_program(), "on_demand", 1_000_000,
                                       flags=["--skip-calls", "leaf", "--hz", 0])
        rounds = Rounds(process)
        rounds.run()
        with rounds.collector_stopped():
            rounds.run()
        rounds.end()
        self.assertEqual(self.region_counts()["busy_fiber;busy_step;twig"], 4)
        self.assertEqual(self.regions().errors(), {})

    def test_patterns_match_demangled_names(self):
        program = build_traced("names/shapes.cpp", *LINK_HEDDLE)
        self.record(program, flags=[r"--calls=Grid<.*>::sweep\(int\)"])
        [traced] = [row for row in self.regions()["rows"] if row["kind"] == "function"]
        self.assertRegex(traced["name"], r"^shapes::Grid<\w+>::sweep\(int\) const$")

    @each_hook
    def test_regions_and_calls_need_not_nest(self, hooks):
        counts = self.trace(calls_program(hooks), "with_regions")
        inner = {path.removeprefix("main;with_regions;all;"): count
                 for path, count in counts.items() if ";all;" in path}
        self.assertEqual(inner, {"begin_solving": 3, "begin_solving;solve": 3, "solve": 0,
                                 "solve;nap": 3, "solve;end_solving": 3, "end_solving": 0})
        self.assertGreater(self.report("flat", "-m", "time").row("solve")["total"],
                           59 * MILLISECOND)
        self.assertEqual(self.regions().region_problems(), {})

    @each_hook
    def test_a_suspended_fiber_is_not_charged(self, hooks):
        counts = self.trace(calls_program(hooks), "suspension")
        self.assertEqual(counts["fiber_main;fiber_step;step;nap"], 3)
        flat = self.report("flat", "-m", "time")
        self.assertGreater(flat.row("nap")["total"], 29 * MILLISECOND)
        self.assertLess(flat.row("fiber_main")["total"] - flat.row("nap")["total"],
                        50 * MILLISECOND)
        runs = self.report("fibers")["rows"]
        self.assertEqual([(row["fiber"], row["runs"]) for row in runs], [(1, 1)] * 3)
        self.assertEqual(len({row["tid"] for row in runs}), 3)

    @each_hook
    def test_stacks_are_right_after_a_gap(self, hooks):
        for rounds_before in (0, 1):  # Without one, no call on the fibers has ever been seen.
            rounds = Rounds(self.start_recording(calls_program(hooks), "on_demand", 100_000,
                                                 flags=["--calls", "--hz", 0]))
            for _ in range(rounds_before):
                rounds.run()
            with rounds.collector_stopped():
                rounds.run()
            # Until the collector has run again, a whole round more could be lost.
            wait_until(lambda: "lost_events" in self.regions().errors())
            rounds.run()  # The gap ends at the next event.
            self.wait_for_an_epoch()
            before = self.region_counts()
            rounds.run()
            rounds.end()
            after, tree = self.region_counts(), self.regions()
            news = {path: count - before.get(path, 0) for path, count in after.items()}
            self.assertEqual({path: count for path, count in news.items() if count}, {
                "busy_fiber;busy_step": 2, "busy_fiber;busy_step;twig": 2,
                "busy_fiber;busy_step;twig;leaf": 200_000,
                **{f"main;on_demand;round_of_fibers{path}": count for path, count in {
                    "": 1, ";branch": 1, ";branch;leaf": 1, ";branch;twig": 1,
                    ";branch;twig;leaf": 3}.items()}})
            unseen = 200_000 * (rounds_before + 3) - after["busy_fiber;busy_step;twig;leaf"]
            self.assertAlmostEqual(tree.errors()["lost_events"], 2 * unseen, delta=40)
            self.assertFalse(any(row["guessed"] for row in tree["rows"]))


class Rounds:
    """Drives a program that works once for each byte that it is sent."""

    def __init__(self, process):
        self.process = process
        assert process.stdout.readline() == "ready\n"
        self.collector = children_of(process.pid)["heddle-collect"]

    def run(self):
        self.process.stdin.write("x")
        self.process.stdin.flush()
        assert self.process.stdout.readline() == "ready\n"

    def collector_stopped(self):
        os.kill(self.collector, signal.SIGSTOP)
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.kill(self.collector, signal.SIGCONT)

    def end(self):
        self.process.stdin.close()
        assert self.process.wait() == 0


class BadInput(Case):
    def refusal(self, program, *flags, status=125):
        said = self.record(program, "nested", flags=flags, status=status).stderr
        self.assertFalse(self.run_folder.exists())
        return " ".join(said.split())

    def test_a_program_without_hooks(self):
        said = self.refusal(build("calls/calls.c", *LINK_HEDDLE), "--calls", "--no-patch")
        self.assertIn("have no hooks", said)
        self.assertIn("heddle flags", said)

    def test_hooks_on_entries_alone(self):
        need(platform.machine() == "x86_64", "x86-64")
        program = build("calls/calls.c", "-fprofile", "-mfentry", *LINK_HEDDLE, compiler="gcc")
        self.assertIn("none on exits", self.refusal(program, "--calls"))
        self.record("sh", "-c", f"{program} nested 10", flags=["--calls", "--no-patch"])
        self.assertEqual(self.region_counts(), {})
        self.assertIn("none on exits", self.heddle("report").stderr)

    def test_a_pattern_that_matches_nothing(self):
        self.assertIn("Near names: branch", self.refusal(calls_program(), "--calls=brnach"))
        self.assertIn("leaves out every", self.refusal(calls_program(), "--skip-calls", "."))
        self.refusal(calls_program(), "--calls=(", status=2)
        self.assertIn("write --calls=leaf", self.refusal("leaf", "--calls", status=127))
        said = self.record(calls_program(), "nested", flags=["--skip-calls", "twgi"]).stderr
        self.assertIn("Near names: twig", " ".join(said.split()))

    def test_a_launcher_is_warned_of_and_run(self):
        done = self.heddle("record", "-o", self.run_folder, "--calls", "--no-patch",
                           "sh", "-c", "exit 3", status=3)
        self.assertIn("Recording all the same", " ".join(done.stderr.split()))
        self.assertIn("no call was traced", done.stderr)


class Flags(Case):
    def test_each_compiler_gets_its_best(self):
        self.assertEqual(hook_flags("clang")[2], ("-finstrument-functions-after-inlining",))
        need(platform.machine() == "x86_64", "x86-64")
        compiling, linking = (self.heddle("flags", half, "g++").stdout.split()
                              for half in ("--compile", "--link"))
        self.assertEqual(compiling, ["-fprofile", "-mfentry", "-minstrument-return=call"])
        self.assertEqual((*compiling, *linking), hook_flags("fentry")[2])

    def test_a_compiler_behind_a_wrapper(self):
        self.env["CC"] = "env clang"
        self.assertEqual(self.heddle("flags").stdout, "-finstrument-functions-after-inlining\n")

    def test_what_is_no_compiler(self):
        self.assertIn("cannot run", self.heddle("flags", "no-such-cc", status=1).stderr)
        self.assertIn("takes none", self.heddle("flags", "false", status=1).stderr)
