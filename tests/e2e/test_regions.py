"""heddle.h under `heddle record`."""
from harness import (LIBRARIES, MILLISECOND, SOURCE, Case, build, each_sampler, regions_program)

PHASES = {"main": 1, "main;assemble": 3, "main;solve": 3, "main;output": 1}


class Regions(Case):
    def run_regions(self, *arguments, **options):
        return self.record(regions_program(), *arguments, **options)

    def test_times_lie_within_the_programs_own_readings(self):
        for clock in ("cpu", "kernel"):
            with self.subTest(clock):
                self.env["HEDDLE_CLOCK"] = clock
                least, most = map(float, self.run_regions("phases").stdout.split())
                regions = self.regions()
                self.assertEqual(regions.paths("count"), PHASES)
                self.assertEqual(regions.region_problems(), {})
                solve = regions.row("solve")["total"] / MILLISECOND
                self.assertTrue(least - 0.05 <= solve <= most + 0.05, (least, solve, most))

    @each_sampler
    def test_samples_join_regions_and_labels(self, sampler):
        self.run_regions("phases", sampler=sampler)
        flat = self.report("flat", "--by", "region", "--by", "label:step")
        for function, cpu_ms in (("assemble", 30), ("solve", 90)):
            found = {tuple(row["by"].values()): row["total"] / MILLISECOND
                     for row in flat["rows"] if row["name"] == function}
            expected = {(function, step) for step in "012"}
            if "lost_samples" in flat.problems():  # Without a whole step, the sum is too low.
                expected &= set(found)
            self.assertEqual(set(found), expected)
            self.assertAlmostEqual(sum(found.values()), 3 * cpu_ms, delta=0.5 * cpu_ms + 10)
        by_path = self.report("flat", "--by", "region-path", "--focus", "^solve$")["rows"]
        self.assertEqual({row["by"]["region-path"] for row in by_path}, {"main/solve"})

    def test_marks_counters_labels_and_metadata(self):
        self.run_regions("phases")
        counters = self.report("counters")
        self.assertEqual(counters.row("residual"),
                         {"name": "residual", "kind": "counter", "count": 3, "min": 0.25,
                          "mean": 1.75 / 3, "max": 1, "last": 0.25, "sum": 1.75})
        self.assertEqual(counters.row("converged")["count"], 3)
        self.assertEqual(counters.problems()["bad_counter"], 1)
        metadata = counters["run"]["metadata"]
        self.assertEqual((metadata["mesh"], metadata["program_sampler"]), ("fine", "gibbs"))
        self.assertEqual(self.report("tree", "--metric", "marks").paths("count"),
                         {"main": 0, "main;solve": 0, "main;solve;converged": 3})
        self.assertEqual(self.region_counts("--where", "step=1"),
                         {"main": 0, "main;assemble": 1, "main;solve": 1})

    def test_mistakes_are_problems_and_recording_goes_on(self):
        self.run_regions("mistakes")
        regions = self.regions()
        self.assertEqual(regions.paths("count"), {"a": 1, "a;b": 1, "step": 5, "after": 1,
                                                  "step;forgotten": 5, "left open": 1})
        self.assertEqual(regions.region_problems(),
                         {"crossed_end": 6, "surplus_end": 1, "missing_end": 1})
        self.assertGreaterEqual(regions.row("left open")["total"], 49 * MILLISECOND)
        self.assertIn('"never begun"', self.heddle("report").stderr)
        self.assertEqual(regions.errors(), {})

    def test_names_of_any_length_place_and_script(self):
        self.run_regions("names")
        expected = {"x" * length: 300 for length in range(1, 131)}
        expected.update(dict.fromkeys(["y" * 4096, "", "(null)", "größe 温度", "=1+1", "bad\ufffd",
                                       '"quoted", with;all\n', "\033[31mred"], 1))
        self.assertEqual(self.region_counts(), expected)
        self.assertEqual(self.regions().region_problems(), {})
        self.assertIn("long_name", self.regions().problems())

    @each_sampler
    def test_a_pause_holds_for_all_threads(self, sampler):
        self.run_regions("pausing", sampler=sampler)
        self.assertEqual(self.region_counts(),
                         {"main": 1, "main;begun in the pause": 1, "seen": 200})
        totals = self.report("flat").column("total")
        self.assertNotIn("while_paused", totals)
        self.assertGreater(totals.get("assemble", 0), 15 * MILLISECOND)
        self.assertLess(totals.get("[unsampled]", 0), 30 * MILLISECOND)
        self.assertEqual(self.report("counters")["rows"], [])

    @each_sampler
    def test_start_at(self, sampler):
        self.run_regions("late_start", sampler=sampler, flags=("--start-at", "solve"))
        regions = self.regions()
        self.assertEqual(regions.paths("count"), {"main": 1, "main;solve": 1})
        self.assertLess(regions.row("main")["self"], 50 * MILLISECOND)
        totals = self.report("flat").column("total")
        self.assertNotIn("start_up", totals)
        self.assertGreater(totals.get("solve", 0), 45 * MILLISECOND)

    def test_delay(self):
        self.run_regions("late_start", 1500, flags=("--delay", "1.2s"))
        self.assertEqual(self.region_counts(), {"main": 1, "main;solve": 1})
        self.assertNotIn("start_up", self.report("flat").column("total"))

    def test_a_start_that_never_comes_is_said(self):
        done = self.heddle("record", "--start-at", "slove", regions_program(), "late_start")
        self.assertIn('"slove" of --start-at never began', done.stderr)

    @each_sampler
    def test_full_rings_lose_nothing(self, sampler):
        self.run_regions("flood", 2_000_000, sampler=sampler, under=("taskset", "-c", "0"))
        self.assertEqual(self.region_counts(), {"flood": 3, "flood;step": 6_000_000})
        self.assertEqual(self.regions().errors(), {})

    @each_sampler
    def test_regions_in_signal_handlers(self, sampler):
        done = self.run_regions("in_handlers", 3_000_000, sampler=sampler)
        handled, least_ms = map(float, done.stdout.split())
        flat = self.report("flat", "--metric", "time")
        counts = flat.column("count")
        self.assertEqual(counts["step"], 3_000_000)
        self.assertEqual(sum(count for name, count in counts.items() if "handler" in name), handled)
        self.assertGreater(flat.row("timed")["total"], 0.95 * least_ms * MILLISECOND)
        self.assertEqual((flat.region_problems(), flat.errors()), ({}, {}))

    def test_deep_recursion_is_folded_with_its_counts(self):
        self.run_regions("recursion", 100_000)
        flat = self.report("flat", "--metric", "time")
        self.assertEqual([flat.row(name)["count"] for name in ("descend", "bottom", "after")],
                         [100_000, 1, 1])
        self.assertIn("folded", flat.problems("note"))
        self.assertEqual(self.region_counts()["after"], 1)

    def test_label_values_fold_past_their_limit(self):
        self.run_regions("many_labels", 10_050)
        rows = self.report("flat", "--metric", "time", "--by", "label:item")["rows"]
        counts = {row["by"]["label:item"]: row["count"] for row in rows if row["name"] == "step"}
        self.assertEqual((len(counts), counts["9999"], counts["[other]"]), (10_001, 1, 50))

    @each_sampler
    def test_children_inherit_regions_and_never_the_ring(self, sampler):
        self.run_regions("forks", sampler=sampler)
        self.assertEqual(self.region_counts(), {"main": 1, "main;parent": 200_000,
                                                "main;child": 100_000, "bare child": 100_000})
        self.assertEqual(self.region_counts("--where", "role=inherited")["main;child"], 100_000)
        self.assertEqual(self.regions().region_problems(), {})

    @each_sampler
    def test_regions_follow_a_fiber_to_another_thread(self, sampler):
        self.run_regions("migration", sampler=sampler)
        regions = self.regions()
        self.assertEqual(regions.paths("count"),
                         {"host": 2, "host;suspended": 2, "fiber": 1, "fiber;resumed": 1})
        self.assertEqual(regions.region_problems(), {})
        self.assertLess(regions.row("fiber")["total"], 90 * MILLISECOND)

    @each_sampler
    def test_a_sample_within_a_switch_does_not_undo_it(self, sampler):
        self.run_regions("switching", sampler=sampler)
        [fiber] = self.report("fibers")["rows"]
        self.assertAlmostEqual(fiber["runs"], 200000, delta=3)  # The machine may stall in one.

    def test_samples_after_a_fiber_has_returned(self):
        self.run_regions("short_fibers")
        computing = self.report("flat", "--where", "region=compute")
        self.assertGreater(computing["total"], 0.7 * computing["unfiltered_total"])

    def test_a_fiber_on_a_local_array_leaves_no_trace(self):
        self.run_regions("after_local_fiber")
        self.assertEqual(self.region_counts(), {"outer": 1, "outer;inner": 1})

    @each_sampler
    def test_exec_from_a_second_thread(self, sampler):
        self.run_regions("exec_in_thread", sampler=sampler)
        regions, flat = self.regions(), self.report("flat")
        self.assertEqual(regions.row("solve")["count"], 1)
        self.assertLess(regions.row("before exec")["total"] + regions.row("main")["total"],
                        regions["run"]["duration"])
        self.assertAlmostEqual(flat["total"] / MILLISECOND, 390, delta=80)

    @each_sampler
    def test_a_program_without_the_probe_is_named(self, sampler):
        self.record("env", "-i", regions_program(), "phases", sampler=sampler)
        self.assertEqual(self.region_counts(), {})
        self.assertIn("no_probe", self.regions().problems())
        self.record("env", regions_program(), "phases", sampler=sampler)
        self.assertNotIn("no_probe", self.regions().problems())

    def test_a_pause_hides_no_other_process(self):
        script = f"{regions_program()} pausing; {build('sampling/split.c', '-static')} 1 200"
        self.record("sh", "-c", script, sampler="timer")
        self.assertGreater(self.report("flat").row("[unsampled]")["self"], 190 * MILLISECOND)


class Linking(Case):
    def test_unrecorded_it_does_nothing(self):
        self.assertEqual(len(self.command(regions_program(), "phases").stdout.split()), 2)
        self.env["HEDDLE_SEGMENT"] = "123456:1"  # From a collector that is long gone.
        self.command(regions_program(), "names")
        self.assertEqual(list(self.folder.iterdir()), [])

    @each_sampler
    def test_the_static_library(self, sampler):
        for flags in ((), ("-rdynamic",), ("-static",)):
            program = build("regions.c", f"-I{SOURCE}/include", f"{LIBRARIES}/libheddle.a", *flags)
            self.record(program, "phases", sampler=sampler)
            self.assertEqual(self.region_counts(), PHASES)
            self.assertEqual(self.regions()["run"]["threads"], 1)

    def test_disabled_it_needs_no_library(self):
        self.record(build("regions.c", f"-I{SOURCE}/include", "-DHEDDLE_DISABLE", "-Wall",
                          "-Werror"), "mistakes")
        self.assertEqual(self.region_counts(), {})

    def test_the_probes_need_libc_alone(self):
        for probe, needs in (("libheddle.so.1", set()),
                             ("heddle/libheddle-timer.so", {"libheddle.so.1"})):
            listing = self.command("readelf", "-d", LIBRARIES / probe).stdout.splitlines()
            needed = {line.split("[")[1].rstrip("]") for line in listing if "NEEDED" in line}
            parts_of_libc = {"libc.so.6", "libdl.so.2", "libpthread.so.0"}
            self.assertEqual({name for name in needed - parts_of_libc if "ld-linux" not in name},
                             needs)
            imports = self.command("nm", "-D", "-u", LIBRARIES / probe).stdout
            self.assertNotRegex(imports, r"\b(malloc|calloc|free|mmap|munmap|\w*printf\w*)@")
