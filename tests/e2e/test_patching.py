"""--calls on code that was not built for it."""
import collections
import platform
import re
import shutil

import random_programs
from harness import (MILLISECOND, PROGRAMS, SOURCE, Case, build, build_traced, each_sampler,
                     is_built_in, need, need_tool, samplers)
from mpi_harness import SETTINGS
from test_applications import thermodynamics
from test_control_flow import EXPECTED, FOLDER, checked_tree
from test_mpi import MELT

QUERY = """create table t(a, b); with recursive c(x) as (select 1 union all select x + 1 from c
    where x < 500) insert into t select x, hex(x * x) from c; create index i on t(b);
    select count(*), sum(a), max(b) from t group by a % 7"""


def bench_program(*flags):
    return build(SOURCE / "bench" / "calls.c", *flags)


class PatchingCase(Case):
    def setUp(self):
        super().setUp()
        need(platform.machine() == "x86_64" and is_built_in("Patching"), "x86-64 and Zydis")

    def counts(self):
        return {row["name"]: row["count"] for row in self.report("flat", "-m", "time")["rows"]
                if row["kind"] == "function"}

    def lacks(self):
        return {row["name"]: row["state"] for row in self.report("patches")["rows"]}


class KnownPrograms(PatchingCase):
    def assert_traced_right(self, name, sampler, *flags, compiler="gcc", calls="--calls"):
        [source] = FOLDER.glob(f"{name}.c*")
        driver = compiler.replace("cc", "") + "++" if source.suffix == ".cpp" else compiler
        program = build(source, *flags, *["-lboost_context"] * ("boost" in name), compiler=driver)
        for plugin in ("alpha", "omega") * (name == "dlopen_plugin"):
            shutil.copy(build(FOLDER / "plugin.c", "-fPIC", "-shared", f"-DP={plugin}"),
                        self.folder / f"plugin_{plugin}.so")
            calls = "--calls-in=plugin"
        tree = checked_tree(self, name, program, sampler, calls)
        self.assertEqual([row for row in tree["rows"] if row["bounded"] and not flags and
                          row["name"] in EXPECTED[name]["calls"]], [])

    def test_all_twelve(self):
        for turn, name in enumerate(EXPECTED):
            with self.subTest(name=name):
                self.assert_traced_right(name, (samplers() * 12)[turn])

    def test_with_every_library_too(self):
        for name in ("fibers_migrate", "exceptions", "signal_altstack", "thread_exit", "fork"):
            with self.subTest(name=name):
                self.assert_traced_right(name, "auto", calls="--calls=.*")

    def test_other_builds(self):
        for compiler, *flags in (("clang", "-Os"), ("gcc", "-no-pie", "-fno-pie", "-O0"),
                                 ("gcc", "-fcf-protection", "-fpatchable-function-entry=5")):
            for name in ("longjmp", "exceptions", "tail_calls"):
                with self.subTest(name=name, flags=flags):
                    self.assert_traced_right(name, "auto", *flags, compiler=compiler)

    def test_random_programs(self):
        runtime = build("random/runtime.c", "-c", name="runtime.o")
        for seed in (0, 1, 2, 5):
            with self.subTest(seed=seed):
                (self.folder / "random.c").write_text(random_programs.generate(seed))
                self.command("clang" if seed % 2 else "gcc", "-O2", "-w", "-pthread",
                             f"-I{PROGRAMS}/random", "random.c", runtime, "-o", "random")
                said = self.record("./random", sampler=(samplers() * 6)[seed],
                                   flags=[r"--calls=^(f[0-9]|traced_\w+|in_handler)$"]).stdout
                tree = self.regions()
                self.assertEqual(tree.visits(), {path: int(count) for path, count
                                                 in map(str.split, said.splitlines())})
                self.assertEqual(tree.errors(), {})
                self.assertNotIn("guessed_call", tree.problems())


class Safety(PatchingCase):
    def test_awkward_code_is_traced_right_or_listed(self):
        program = build("calls/awkward.c", PROGRAMS / "calls" / "awkward.S")
        self.assertEqual(self.record(program, flags=["--calls"]).stdout,
                         self.command(program).stdout)
        once = ("answers_in_flags reads_flags leaves_in_red_zone finds_in_red_zone may_jump "
                "switches skips_lock tells_return_address calls_at_once has_two_entries").split()
        self.assertEqual(self.counts(), {"main": 1, "counts_down": 15, **dict.fromkeys(once, 10)})
        self.assertEqual(self.lacks(), {
            **dict.fromkeys(("is_tiny", "holds_data", "second_entry", "has_no_table",
                             "adds_to_label"), "unpatched"),
            "switches": "bounded"})
        flat = self.report("flat", "-m", "time")
        self.assertEqual(flat.problems()["unpatched"], 5)
        self.assertEqual([row["name"] for row in flat["rows"] if row["bounded"]], ["switches"])
        self.assertIn("switches (bounded)",
                      self.heddle("report", "-v", "flat", "-m", "time").stdout)

    def test_an_instruction_that_may_throw_stays_in_place(self):
        program = build("calls/faults.cpp", "-fnon-call-exceptions", compiler="g++")
        self.assertEqual(self.record(program, flags=["--calls"]).stdout, "11\n")
        self.assertEqual(self.lacks()["load"], "unpatched")

    def test_data_between_two_segments_of_code_stays_writable(self):
        program = build("calls/two_segments.c", "-Wl,--section-start=.far=0x10000")
        self.assertEqual(self.record(program, flags=["--calls"]).stdout, "6\n")
        self.assertEqual(self.counts(), {"main": 1, "far_away": 2})

    def test_a_stripped_program(self):
        program = bench_program()
        self.command("strip", "-o", "bare", program)
        symbols = self.command("nm", "--defined-only", program).stdout.splitlines()
        names = {f"bare+{int(address, 16):#x}": name for address, _, name
                 in map(str.split, symbols)}
        self.record("./bare", 10, flags=["--calls"])
        self.assertEqual({names[name]: count for name, count in self.counts().items()},
                         dict(main=1, worker=1, root=10, branch=30, twig=120, leaf=840))

    def test_no_patch_and_a_static_program_are_refused(self):
        for program, flags, cause in ((bench_program(), ["--no-patch"], "--no-patch is given"),
                                      (bench_program("-static"), [], "cannot be patched")):
            said = self.record(program, 1, flags=["--calls", *flags], status=None).stderr
            self.assertIn(cause, said)

    def test_hooks_are_a_choice_that_stands(self):
        library = build_traced(FOLDER / "plugin.c", "-fPIC", "-shared", "-DP=alpha",
                               name="libalpha.so")
        program = bench_program("-Wl,--no-as-needed,--allow-shlib-undefined", library)
        self.record(program, 1, flags=["--calls"])
        self.assertEqual(self.counts(), {})
        said = self.record(program, 1, flags=["--calls=^twig$"], status=None).stderr
        self.assertIn("only files that --calls-in names", " ".join(said.split()))
        self.record(program, 1, flags=["--calls=^twig$", "--calls-in=."])
        self.assertEqual(self.counts(), {"twig": 12})


class Libraries(PatchingCase):
    @each_sampler
    def test_any_function_by_name(self, sampler):
        program = build("calls/library_calls.c", "-lm")
        said = self.record(program, sampler=sampler, flags=["--calls=^(sin|index|waitpid|usleep)$"])
        self.assertEqual(said.stdout, "647.943\n")
        flat = self.report("flat", "-m", "time")
        # The first is picked by a resolver, and the second is another name of strchr.
        self.assertEqual(self.counts(), dict(sin=100, index=100, waitpid=1, usleep=1))
        self.assertGreater(flat.row("waitpid")["total"], 25 * MILLISECOND)

    def test_our_own_calls_of_the_c_library_are_left_out(self):
        for sampler in samplers():
            self.record(bench_program(), 3000, sampler=sampler, flags=["--calls=.*"])
            self.assertEqual({path.split(";")[0] for path in self.region_counts()} - {"exit"},
                             {"main"})
            self.assertEqual(self.counts()["clock_gettime"], 2)

    def assert_unchanged(self, *command, flags=("--calls=.*",), essence=str):
        need_tool(command[0])
        plain = self.command(*command).stdout
        traced = self.record(*command, flags=[*flags, "--timeline-size=0"]).stdout
        self.assertEqual(essence(traced), essence(plain))
        flat = self.report("flat", "-m", "time")
        self.assertEqual(flat.errors(), {})
        self.assertGreater(len(flat["rows"]), 100)
        for key, value in flat["run"]["metadata"].items():
            if key.startswith("patched ") and int(value.split()[2]) > 1000:
                self.assertGreater(int(value.split()[0]) / int(value.split()[2]), 0.95, key)

    def test_xz_jq_and_python(self):
        self.assert_unchanged("xz", "-T2", "--block-size=20K", "-c", SOURCE / "package-lock.json")
        self.assert_unchanged("jq", "-n", "[range(300)|{a: ., b: tostring}]|sort_by(.b)|map(.a)")
        self.assert_unchanged("/usr/bin/python3", "-c",
                              "import decimal as d, re; print(re.split('1', str(d.Decimal(2))))")

    def test_lammps_and_neuron(self):
        self.env.update(SETTINGS)
        self.assert_unchanged("lmp", "-log", "none", "-in", MELT, essence=thermodynamics,
                              flags=["--calls-in=^(lmp|liblammps)"])
        self.assert_unchanged("nrniv", "-nobanner", "-nogui", "-c",
                              "{create s s{insert hh} finitialize(-40) for i=0,999 fadvance()}",
                              "-c", "print s.v", flags=["--calls-in=nrn"])

    def test_sqlite_agrees_with_callgrind(self):
        need_tool("valgrind")
        command = ("sqlite3", ":memory:", QUERY)
        self.assert_unchanged(*command)
        self.command("valgrind", "--tool=callgrind", "--compress-strings=no", "--separate-recs=1",
                     "--callgrind-out-file=calls", *command, env={**self.env, "LD_BIND_NOW": "1"})
        theirs = collections.Counter()
        for name, count in re.findall(r"^cfn=(sqlite3\w+)\ncalls=(\d+)",
                                      (self.folder / "calls").read_text(), re.M):
            theirs[name] += int(count)
        self.assertGreater(len(theirs), 300)
        ours = self.counts()
        self.assertEqual([(name, count, ours.get(name)) for name, count in theirs.items()
                          if count != ours.get(name)], [])


class Cost(PatchingCase):
    def test_hot_functions_are_muted_on_request_and_marked(self):
        command = (bench_program(), 300_000)
        checksum = self.command(*command).stdout.split()[-1]
        self.assertEqual(self.record(*command, flags=["--mute-hot"]).stdout.split()[-1], checksum)
        flat = self.report("flat", "-m", "time")
        self.assertEqual((flat.row("leaf")["muted"], flat.row("worker")["muted"]), (True, False))
        self.assertLess(flat.row("leaf")["count"], 84 * 300_000 / 2)
        self.assertLess(flat.row("leaf")["total"], flat.row("worker")["total"] / 2)
        self.assertEqual(self.lacks()["leaf"], "muted")
        self.assertNotIn("guessed_call", flat.problems())

    def test_the_summary_says_what_the_hooks_cost(self):
        for flags, words in (([], "take (\\d+)% of the CPU"), (["--hz=0"], "at least (\\d+)% of")):
            self.record(bench_program(), 50_000, flags=["--calls", *flags])
            self.assertEqual(self.counts()["leaf"], 84 * 50_000)
            [finding] = [row["finding"] for row in self.report("summary")["rows"]
                         if row["kind"] == "own_work"]
            self.assertGreater(int(re.search(words, finding)[1]), 20)

    @each_sampler
    def test_samples_in_stubs_have_whole_stacks(self, sampler):
        self.record(bench_program(), 100_000, sampler=sampler, flags=["--calls"])
        stacks = self.report("tree").stacks()
        self.assertTrue(any(path.endswith(";twig;leaf;[heddle]") for path in stacks))
        self.assertLess(sum(time for path, time in stacks.items() if "[truncated]" in path),
                        sum(stacks.values()) / 50)

    @each_sampler
    def test_a_trigger_fires_once_for_each_entry(self, sampler):
        self.record(bench_program(), 3, sampler=sampler, flags=["--calls", "--trigger", "root"])
        self.assertEqual([row["reason"] for row in self.report("snapshots")["rows"]],
                         ["root was entered"] * 3 + ["the program exited"])
