"""CPU samples: their shares, their stacks, and what is said of the time that they miss."""
import errno
import os
import shutil

from harness import (AS_NOBODY, MILLISECOND, Case, build, each_sampler, has_perf, need, need_tool)

INLINED_SPIN = ("spend", "spin_ms")
SPLIT_STACKS = {
    ("worker", "sixty", "sixty_inner", "shared_leaf", *INLINED_SPIN): 0.6,
    ("worker", "thirty", "inlined_outer", "inlined_inner", *INLINED_SPIN): 0.3,
    ("worker", "ten", "inlined_caller", "shared_leaf", *INLINED_SPIN): 0.1,
}


class Shares(Case):
    def assert_split(self, samples):
        tree = self.report("tree")
        for stack, share in SPLIT_STACKS.items():
            self.assert_share(tree.share_through(*stack), share, samples)
        self.assertLess(tree.share_through("[truncated]"), 0.005)
        return tree

    @each_sampler
    def test_split(self, sampler):
        done = self.record(build("sampling/split.c"), 2, 1000, sampler=sampler)
        tree = self.assert_split(2000)
        self.assertAlmostEqual(tree["total"] / MILLISECOND / float(done.stdout.split()[1]), 1,
                               delta=0.1)
        self.assertGreater(tree.share_through("spin_ms", "churn"), 0.9)
        inlined = {row["name"]: row["inlined"] for row in tree["rows"]}
        self.assertEqual([inlined[name] for name in ("thirty", "inlined_outer", "churn")],
                         [False, True, True])
        busy = self.report("threads").column("busy")
        self.assertEqual(set(busy), {"split", "split-0", "split-1"})
        self.assertAlmostEqual(busy["split-1"] / MILLISECOND, 1000, delta=150)

    def test_split_however_it_is_built(self):
        builds = [("clang", "-gdwarf-5"), ("cc", "-gdwarf-4", "-no-pie"), ("cc", "-gsplit-dwarf"),
                  ("cc", "-flto", "-gz"), ("cc", "-fno-asynchronous-unwind-tables")]
        builds += [("cc", "-static")] if has_perf() else []
        for compiler, *flags in builds:
            with self.subTest(flags=flags):
                self.record(build("sampling/split.c", *flags, compiler=compiler), 1, 400)
                self.assert_split(100)

    @each_sampler
    def test_brief(self, sampler):
        self.record(build("sampling/brief.c"), sampler=sampler)
        threads = self.report("threads")
        self.assertEqual((threads["run"]["processes"], threads["run"]["threads"]), (76, 1176))
        self.assertEqual(len({row["pid"] for row in threads["rows"]}), 76)
        self.assertEqual(len(threads["rows"]), 1176)
        totals = self.report("flat").column("total")
        if sampler == "perf":
            for name in ("in_thread", "in_fork", "in_exec"):
                self.assertAlmostEqual(totals[name] / MILLISECOND, 400, delta=40, msg=name)
        self.assertGreater(totals["[unsampled]"] + totals.get("in_tiny_thread", 0),
                           360 * MILLISECOND)
        # Even threads that no sample saw have their CPU time.
        brief_ones = [row for row in threads["rows"] if row["busy"] >= 0.4 * MILLISECOND]
        self.assertGreater(len(brief_ones), 1100)
        self.assertIn("unsampled", [row["kind"] for row in self.report("summary")["rows"]])

    def test_another_rate(self):
        self.record(build("sampling/split.c"), 1, 500, flags=("--hz", 100))
        flat = self.report("flat")
        self.assertAlmostEqual(flat.row("worker")["total"] / MILLISECOND, 500, delta=75)

    def test_no_sampling(self):
        self.record(build("sampling/split.c"), 1, 20, flags=("--hz", 0))
        self.assertEqual(self.report("flat", "--metric", "cpu")["rows"], [])


class Stacks(Case):
    def tree_of(self, sampler, *arguments):
        self.record(build("stacks.c"), *arguments, sampler=sampler)
        return self.report("tree")

    @each_sampler
    def test_through_a_signal_handler(self, sampler):
        tree = self.tree_of(sampler, "signal")
        self.assertGreater(tree.share_through("handler", "leaf"), 0.9)
        self.assertGreater(tree.share_through("main", "in_signal", "raise"), 0.9)

    @each_sampler
    def test_through_a_realigned_frame(self, sampler):
        tree = self.tree_of(sampler, "realigned")
        self.assertGreater(tree.share_through("main", "realigned", "leaf"), 0.9)

    @each_sampler
    def test_from_the_vdso(self, sampler):
        tree = self.tree_of(sampler, "vdso")
        self.assertGreater(tree.share_through("main", "in_vdso"), 0.9)
        self.assertIn("[vdso]", [row["module"] for row in tree["rows"]])

    @each_sampler
    def test_a_fiber_is_whole(self, sampler):
        tree = self.tree_of(sampler, "fiber")
        self.assertGreater(tree.share_through("fiber_entry", "leaf"), 0.9)
        self.assertLess(tree.share_through("[truncated]"), 0.05)
        self.assertLess(tree.share_through("main"), 0.1)

    @each_sampler
    def test_libraries_that_take_turns_at_one_address(self, sampler):
        plugins = [build("plugin.c", "-shared", "-fPIC", f"-DWORK={name}", name=f"{name}.so")
                   for name in ("first", "other")]
        tree = self.tree_of(sampler, "plugins", *plugins)
        for name in ("first", "other"):
            self.assertAlmostEqual(tree.share_through("in_plugins", "run", name), 0.5, delta=0.1)

    @each_sampler
    def test_too_deep_is_marked(self, sampler):
        self.record(build("sampling/deep.c"), "many", 200, sampler=sampler,
                    under=(build("deny_perf.c", "-DDENIED=SYS_process_vm_readv"), errno.EPERM))
        tree = self.report("tree")
        # Without that call the timer copies only to the end of a page, which may hold one frame.
        callers = ("descend", "descend") if sampler == "perf" else ()
        self.assertGreater(tree.share_through("[truncated]", *callers), 0.9)
        self.assertGreater(tree.share_through("many_leaf"), 0.9)
        self.assertIn("truncated_stack", tree.problems("note"))
        flat = self.report("flat")
        self.assertLessEqual(flat.column("total").get("descend", 0), flat["total"])

    @each_sampler
    def test_a_thread_that_a_library_starts_early(self, sampler):
        library = build("early_thread.c", "-shared", "-fPIC", name="libpool.so")
        self.record(build("sampling/split.c", "-Wl,--no-as-needed", library), 1, 1, sampler=sampler)
        self.assertGreater(self.report("flat").row("pool_worker")["total"], 120 * MILLISECOND)

    def test_a_blocked_timer_blames_nobody(self):
        tree = self.tree_of("timer", "blocked")
        self.assertGreater(tree.row("[unsampled]")["total"], 0.9 * tree["total"])

    def test_threads_being_made(self):
        need(has_perf(), "perf_event")
        self.record(build("stacks.c"), "threads", flags=["--hz", 20000])  # Each runs so briefly.
        self.assertLess(self.report("tree").share_through("[truncated]", "clone3"), 0.01)

    def test_frame_pointers_stand_in_for_tables(self):
        bare = ("-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
        self.record(build("sampling/split.c", *bare, "-fno-omit-frame-pointer"), 1, 300)
        tree = self.report("tree")
        self.assert_share(tree.share_through("worker", "sixty", "sixty_inner"), 0.6, 75)
        self.assertIn("guessed_stack", tree.problems("note"))

    def test_no_caller_is_invented_without_either(self):
        bare = ("-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
        self.record(build("sampling/split.c", *bare), 1, 300)
        callers = {(row["caller"], row["callee"]) for row in self.report("callers")["rows"]
                   if row["callee"] in ("shared_leaf", "thirty", "sixty_inner")}
        self.assertTrue(callers)
        self.assertLessEqual({pair for pair in callers if pair[0] != "[truncated]"},
                             {("sixty_inner", "shared_leaf"), ("ten", "shared_leaf"),
                              ("worker", "thirty"), ("sixty", "sixty_inner")})


class DebianPrograms(Case):
    """Stripped, and built without frame pointers."""

    def assert_whole_stacks(self, sampler, *command):
        need_tool(command[0])
        alone = self.command(*command)
        self.assertEqual(self.record(*command, sampler=sampler).stdout, alone.stdout)
        tree = self.report("tree")
        # The timer takes so few samples that a single one may be more than the limit.
        one_sample = 10 * MILLISECOND / tree["total"] if sampler == "timer" else 0
        self.assertLessEqual(tree.share_through("[truncated]"), 0.005 + one_sample)
        return tree

    @each_sampler
    def test_lammps(self, sampler):
        tree = self.assert_whole_stacks(sampler, "lmp", "-log", "none", "-screen", "none", "-in",
                                        "/usr/share/lammps/examples/melt/in.melt")
        self.assertGreater(tree.share_through("LAMMPS_NS::Verlet::run(int)",
                                              "LAMMPS_NS::PairLJCut::compute(int, int)"), 0.4)
        self.assertLess(self.run_file.stat().st_size, 200_000)

    @each_sampler
    def test_sqlite(self, sampler):
        query = ("with recursive n(i) as (select 1 union all select i + 1 from n where i < 700000)"
                 " select count(distinct hex(i * 7919 % 100003)) from n")
        tree = self.assert_whole_stacks(sampler, "sqlite3", ":memory:", query)
        self.assertGreater(tree.share_through("sqlite3_step"), 0.9)

    @each_sampler
    def test_a_pipeline_with_xz(self, sampler):
        need_tool("xz")
        self.assert_whole_stacks(sampler, "sh", "-c", "seq 250000 | xz -T2 | cksum")
        busy = self.report("threads")["rows"]
        self.assertEqual(busy[0]["name"], "xz")
        self.assertLessEqual({"sh", "seq", "cksum"}, {row["name"] for row in busy})


class Restrictions(Case):
    def test_denied_perf_falls_back_and_says_so_once(self):
        for cause, word in ((errno.EACCES, "perf_event_paranoid"), (errno.EPERM, "seccomp")):
            with self.subTest(word):
                denied = (build("deny_perf.c"), cause)
                done = self.record(build("sampling/split.c"), 2, 200, under=denied)
                self.assertEqual(done.stderr.count("sampling from a timer"), 1)
                self.assertIn(word, done.stderr)
                tree = self.report("tree")
                self.assertEqual(tree["run"]["metadata"]["sampler"], "timer")
                self.assertGreater(tree.share_through("worker"), 0.9)
                self.assertIn(word, self.heddle("doctor", under=denied).stdout)

    def test_perf_on_demand_is_not_replaced(self):
        done = self.record("touch", "ran", sampler="perf", status=125,
                           under=(build("deny_perf.c"), errno.EPERM))
        self.assertIn("--sampler timer", done.stderr)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_static_program_under_the_timer_is_all_unsampled(self):
        self.record(build("sampling/split.c", "-static"), 1, 100, sampler="timer")
        flat = self.report("flat")
        self.assertEqual(list(flat.column("self")), ["[unsampled]"])
        self.assertGreater(flat["total"], 95 * MILLISECOND)
        self.assertIn("no_probe", flat.problems())

    def test_an_ordinary_user_short_of_locked_memory(self):
        need(os.geteuid() == 0 and has_perf(), "root, to become another user")
        heddle = self.install() / "bin" / "heddle"
        program = shutil.copy(build("stacks.c"), self.folder)
        # On one core, where the kernel is apt to swap the launcher's events with the program's.
        self.command("taskset", "-c", "0", *AS_NOBODY, "prlimit", "--memlock=65536", heddle,
                     "record", "-o", self.run_folder, program, "kernel")
        flat = self.report("flat")
        metadata = flat["run"]["metadata"]
        need(metadata["sampler"] == "perf", "perf_event for ordinary users")
        self.assertIn("small_rings", flat.problems("note"))
        self.assertAlmostEqual(flat["total"] / int(metadata["cpu_time"]), 1, delta=0.15)
        unseen = "[kernel]" if metadata["samples_kernel"] == "yes" else "[unsampled]"
        self.assertGreater(flat.row(unseen)["self"], 0.2 * flat["total"])
        self.assertGreater(self.report("threads").row("stacks")["busy"], 0.9 * flat["total"])

    @each_sampler
    def test_a_gpu_runtime_is_noticed(self, sampler):
        mock = build("plugin.c", "-shared", "-fPIC", name="libcuda.so.1")
        self.record(build("stacks.c"), "plugins", mock, sampler=sampler)
        self.assertIn("device time was not recorded", self.heddle("report").stdout)
        self.record(build("stacks.c"), "vdso", sampler=sampler)
        self.assertNotIn("GPU", self.heddle("report").stdout)
