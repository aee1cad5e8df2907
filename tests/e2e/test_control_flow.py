"""Call stacks through fibers, jumps, exceptions and signals, against known answers."""
import errno
import json
import platform
import shutil
import sys

import random_programs
from harness import (HOOKS, PROGRAMS, Case, build, build_traced, each_hook, has_perf, hook_flags,
                     need, samplers)

FOLDER = PROGRAMS / "control_flow"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def lines_of(tree):
    """As check.py takes them, with recursion as f*N."""
    paths = {None: ()}
    for row in tree["rows"]:
        outer, name = paths[row["parent"]], row["name"].translate(str.maketrans("", "", " ;*"))
        repeats = outer[-1][1] if outer and outer[-1][0] == name else 0
        path = paths[row["id"]] = (*outer[:len(outer) - bool(repeats)], (name, repeats + 1))
        if row["count"]:
            yield f"{';'.join(f'{name}*{times}' for name, times in path)} {row['count']}\n"


def checked_tree(case, name, program, sampler, calls="--calls"):
    """Records one of the known programs, whose paths and counts must be right."""
    case.assertEqual(case.record(program, sampler=sampler, flags=[calls]).stdout, "ok\n")
    tree = case.regions()
    case.command(sys.executable, FOLDER / "check.py", name, input="".join(lines_of(tree)),
                 stdin=None)
    case.assertEqual([row for row in tree["rows"] if row["guessed"]], [])
    case.assertEqual(tree.errors(), {})
    return tree


class KnownPrograms(Case):
    def setUp(self):
        super().setUp()
        need(platform.machine() == "x86_64", "x86-64")

    def assert_traced_right(self, name, hooks, sampler, *flags):
        [source] = FOLDER.glob(f"{name}.c*")
        program = build_traced(source, *flags, *["-lboost_context"] * ("boost" in name),
                               hooks=hooks)
        for plugin in ("alpha", "omega") * (name == "dlopen_plugin"):
            built = build_traced(FOLDER / "plugin.c", *flags, "-fPIC", "-shared", f"-DP={plugin}",
                                 hooks=hooks)
            shutil.copy(built, self.folder / f"plugin_{plugin}.so")
        checked_tree(self, name, program, sampler)
        kinds = [row["kind"] for row in self.report("threads", "-m", "time")["rows"]]
        self.assertEqual(kinds.count("fiber"), EXPECTED[name]["fibers"])

    def test_all_twelve(self):
        self.assertEqual(len(EXPECTED), 12)
        for name in EXPECTED:
            for turn, hooks in enumerate(HOOKS):
                # Checking the deep one's tree takes seconds, so its samplers take turns.
                for sampler in ((samplers() * 3)[turn],) if "deep" in name else samplers():
                    with self.subTest(name=name, hooks=hooks, sampler=sampler):
                        self.assert_traced_right(name, hooks, sampler)

    @each_hook
    def test_where_the_kernel_will_not_copy_stacks(self, hooks):
        denied = (build("deny_perf.c", "-DDENIED=SYS_process_vm_readv"), errno.EPERM)
        program = build_traced(FOLDER / "longjmp.c", hooks=hooks)
        self.assertEqual(self.record(program, flags=["--calls"], under=denied).stdout, "ok\n")
        self.assertEqual(self.regions().visits()["main"], 1)

    @each_hook
    def test_with_frame_pointers(self, hooks):
        for name in ("fibers_asm", "fibers_migrate", "longjmp", "exceptions", "signal_altstack"):
            with self.subTest(name=name):
                self.assert_traced_right(name, hooks, "auto", "-fno-omit-frame-pointer")

    def test_formats_that_spell_out_paths_cut_deep_ones(self):
        self.record(build_traced(FOLDER / "deep_recursion.c"), flags=["--calls"])
        done = self.heddle("export", "--to", "folded", "-m", "time", "-o", "-")
        self.assertIn("paths of more than 2048 calls are cut", done.stderr)
        lines = [line.rsplit(" ", 1) for line in done.stdout.splitlines()]
        self.assertEqual(max(path.count(";") + 1 for path, _ in lines), 2048)
        self.assertEqual(sum(int(time) for _, time in lines), self.regions()["total"])


class RandomPrograms(Case):
    def trace(self, seed, hooks, *flags):
        """The true count of each path, and heddle's tree."""
        need(platform.machine() == "x86_64", "x86-64")
        runtime = build("random/runtime.c", "-c", name="runtime.o")
        (self.folder / "random.c").write_text(random_programs.generate(seed))
        compiler, _, hook = hook_flags(hooks)
        self.command(compiler, "-O0" if seed % 5 == 4 else "-O2", "-w", "-pthread", *hook,
                     f"-I{PROGRAMS}/random", "random.c", runtime, "-o", "random")
        said = self.record("./random", flags=["--calls", *flags]).stdout
        truth = {path: int(count) for path, count in map(str.split, said.splitlines())}
        self.assertGreater(len(truth), 100)
        return truth, self.regions()

    @each_hook
    def test_every_path_and_count(self, hooks):
        for seed in (*range(11), 21):
            with self.subTest(seed=seed):
                self.env["HEDDLE_RING_SIZE"] = "384K" if seed % 2 else "4M"
                by_timer = seed % 3 == 2 or not has_perf()
                truth, tree = self.trace(seed, hooks, *["--sampler=timer"] * by_timer)
                self.assertEqual(tree.visits(), truth)
                self.assertEqual(tree.errors(), {})
                if not random_programs.has_huge_frames(seed):
                    self.assertNotIn("guessed_call", tree.problems())

    def test_a_parent_beyond_the_copy_of_the_stack_is_marked_as_a_guess(self):
        _, tree = self.trace(7, "fentry")
        self.assertGreater(sum(row["guessed"] for row in tree["rows"]), 100)
        self.assertIn("guessed_call", tree.problems("note"))
        self.assertIn("(guessed)", self.heddle("report", "-v", "tree", "-m", "time",
                                               "-n", 0).stdout)

    @each_hook
    def test_small_windows_have_true_paths(self, hooks):
        for seed in (1, 6):
            truth, tree = self.trace(seed, hooks, "--keep-last", "4K")
            kept = tree.visits()
            self.assertEqual({path: count for path, count in kept.items()
                              if count > truth.get(path, -1)}, {})
            self.assertIn(sum(kept.values()), range(10, sum(truth.values()) // 4))

    @each_hook
    def test_functions_that_are_left_out(self, hooks):
        truth, tree = self.trace(2, hooks, "--skip-calls", "^f[01]$|yield")
        wanted = {}
        for path, count in truth.items():
            names = path.split(";")
            kept = [name for name in names if name not in ("f0", "f1", "traced_yield")]
            if kept[-1:] == names[-1:]:
                wanted[";".join(kept)] = wanted.get(";".join(kept), 0) + count
        self.assertEqual(tree.visits(), wanted)
