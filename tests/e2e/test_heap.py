"""record --heap."""
import shutil

from harness import LINK_HEDDLE, Case, build, each_sampler, need_tool

MIB = 1 << 20
METRICS = ("alloc_count", "alloc_bytes", "peak_bytes", "leaked_bytes")


def blocks(*flags):
    return build("resources/blocks.c", "-fno-builtin", "-w", *flags, *LINK_HEDDLE)


class Heap(Case):
    def record(self, *command, flags=("--heap",), **options):
        return super().record(*command, flags=flags, **options)

    def figures(self, *flags, field="self"):
        """For each function, its amounts of METRICS."""
        found = {}
        for place, metric in enumerate(METRICS):
            report = self.report("flat", "--metric", metric, "--no-inlines", *flags)
            self.assertEqual(report.errors(), {})
            for name, amount in report.column(field).items():
                if amount:
                    found.setdefault(name, [0] * len(METRICS))[place] = amount
        return found

    @each_sampler
    def test_to_the_byte(self, sampler):
        self.record(build("sampling/heap.c", "-fno-builtin"), sampler=sampler)
        self.assertEqual(self.figures(), {
            "leak": [100, 1024000, 1024000, 1024000], "temporaries": [100000, 6400000, 0, 0],
            "peak": [64, 64 * MIB, 64 * MIB, 0], "grow": [11, 2096128, 0, 0],
            "zeroed": [10, 80000, 0, 0], "aligned": [10, 81920, 0, 0]})
        self.assertEqual([self.report("flat", "--metric", name)["total"]
                          for name in ("peak_count", "leaked_count")], [164, 100])
        tree = self.report("tree", "--metric=leaked_bytes")
        self.assertRegex(*tree.stacks(), "^_start;.*;main;leak$")
        self.assertEqual(self.report("memory").row("heap")["peak"], 68132864)
        self.assertIn("peak: 65.0 MiB, 98% of it from peak", self.heddle("report").stdout)

    def test_regions_and_their_high_water_marks(self):
        self.record(blocks(), "regions")
        self.assertEqual(self.report("high-water").column("high_water"),
                         {"outer": 9 * MIB, "spike": 9 * MIB, "quiet": MIB, "team": 5 * MIB})
        rows = self.report("flat", "--metric=alloc_bytes", "--by=region")["rows"]
        self.assertEqual({row["by"]["region"]: row["self"] for row in rows if row["self"]},
                         {"outer": MIB, "spike": 8 * MIB, None: 4 * MIB})

    def test_blocks_that_another_thread_frees(self):
        self.record(blocks(), "handover")
        count, size, peak, leaked = self.figures()["take"]
        self.assertEqual((count, size, leaked), (100000, 2000 * 100000, 0))
        self.assertLessEqual(peak, 66 * 2000)

    def test_calls_that_fail(self):
        self.record(blocks(), "failures")
        self.assertEqual(self.figures(), {"take": [3, 107, 107, 100]})

    @each_sampler
    def test_fork_exec_and_a_kill(self, sampler):
        self.record(blocks(), "children", sampler=sampler, status=137)
        self.assertEqual(self.figures()["take"], [4, 1324, 1324, 1024])

    def test_fibers_handlers_and_recursion(self):
        for flags in ((), ("-O0",)):
            self.record(blocks(*flags), "odd_stacks")
            stacks = {size: stack for stack, size in
                      self.report("tree", "--metric=alloc_bytes", "--no-inlines").stacks().items()}
            self.assertEqual(stacks[11], "__start_context;in_fiber;take")
            self.assertRegex(stacks[12], "^_start;.*;odd_stacks;.*;in_handler;take$")
            self.assertRegex(stacks[13], "^_start;.*;odd_stacks(;descend){3001};take$")

    @each_sampler
    def test_a_library_in_the_place_of_another(self, sampler):
        for name, pad in (("one", 8), ("two", 72)):
            shutil.copy(build("resources/plugin.c", "-shared", "-fPIC", f"-DNAME={name}",
                              f"-DPAD={pad}"), self.folder / f"lib{name}.so")
        self.record(blocks(), "plugins", sampler=sampler)
        stacks = self.report("tree", "--metric=alloc_bytes",
                             "--show=^(plugins|one|two|_start)$").stacks()
        self.assertEqual((stacks["_start;plugins;one"], stacks["_start;plugins;two"]), (1000, 2000))

    def test_new_and_other_allocators(self):
        expected = [300, 100 * (8 + 80 + 512), 80 + 600, 80]
        for library in ("", "libjemalloc.so.2", "libtcmalloc_minimal.so.4"):
            program = build("resources/objects.cpp", *LINK_HEDDLE, compiler="g++")
            done = self.record("env", "sh", "-c", f'LD_PRELOAD={library}:$LD_PRELOAD exec "$0"',
                               program)
            self.assertNotIn("cannot be preloaded", done.stderr)
            found = self.figures()["objects()"]
            self.assertEqual(found[:2] + found[3:], expected[:2] + expected[3:], library)

    def test_a_program_with_malloc_in_it_is_told_of(self):
        self.record(build("hazards/own_malloc.c", "-fno-builtin"))
        report = self.report("flat", "--metric=alloc_bytes")
        self.assertEqual((report["total"], report.problems()["unwatched"]), (0, 1))

    def test_sampled(self):
        self.record(blocks(), "sampled", flags=["--heap=16K"])
        found = self.figures(field="total")
        for name, place, expected in (("many_small", 0, 400000), ("many_small", 1, 40e6),
                                      ("few_large", 1, 20e6), ("few_large", 3, 20e6)):
            self.assertAlmostEqual(found[name][place] / expected, 1, delta=0.15)
        self.assertEqual(found["many_small"][3], 0)
        self.assertIn("about", self.heddle("report").stdout)

    def test_totals_are_valgrinds(self):
        need_tool("valgrind")
        command = ("sort", "-o", "/dev/null", "--parallel=1", "-S", "1M", "/etc/passwd")
        self.env["LC_ALL"] = "C"
        theirs = self.command("valgrind", "--run-libc-freeres=no", *command).stderr.replace(",", "")
        self.record(*command)
        ours = [self.report("flat", "--metric", metric)["total"] for metric in METRICS]
        self.assertRegex(theirs,
                         rf"(?s)exit: {ours[3]} bytes.* {ours[0]} allocs \d+ frees {ours[1]} b")

    def test_wrong_calls(self):
        self.record("true", flags=["--heap=much"], status=2)
        self.record("true", flags=["--heap", "--keep-last=1M"], status=2)
        self.record("true", flags=[])
        self.assertIn("--heap", self.heddle("report", "-v", "flat", "-m", "peak_bytes").stdout)
