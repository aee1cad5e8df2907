"""OpenMP beside the rest of heddle, and programs that gcc has built."""
import os
import subprocess

from harness import LINK_HEDDLE, MILLISECOND, PROGRAMS, build, build_traced, each_sampler
from tasks_harness import COMPILERS, TaskCase, constructs, line_of, workload

TASK = f"task constructs.c:{line_of('tasks/constructs.c', 'regions')}"
COUNTED = line_of("tasks/constructs.c", "counted")


class Constructs(TaskCase):
    @each_sampler
    def test_regions_and_samples_belong_to_their_tasks(self, sampler):
        for compiler in COMPILERS:
            self.record(constructs(compiler), "regions", sampler=sampler)
            self.assertEqual(self.region_counts(), {"outer": 1, "outer;share": 2,
                                                    f"outer;{TASK}": 4, f"outer;{TASK};inner": 4})
            self.assertGreaterEqual(self.report("tasks").row(TASK)["total"], 120 * MILLISECOND)
            spinning = self.report("flat", "--focus", "^in_task", "--by", "task")
            self.assertEqual({row["by"]["task"] for row in spinning["rows"]}, {TASK})
            self.assertEqual(self.report("tasks", "--metric", "cpu")["total"],
                             self.report("flat", "--where", f"task={TASK}")["total"])

    def test_traced_calls_nest_in_tasks(self):
        program = build_traced("tasks/constructs.c", "-fopenmp", *LINK_HEDDLE, hooks="instrument")
        self.record(program, "regions", flags=["--calls=in_task"])
        self.assertEqual(self.region_counts()[f"outer;{TASK};in_task;inner"], 4)
        self.assertEqual(self.report("tasks").column("count"), {TASK: 4})

    def test_variables_are_named_where_they_can_be(self):
        for compiler in COMPILERS:
            # Optimising, clang does not say where a variable of a parallel region lies.
            program = build("tasks/constructs.c", "-fopenmp", *LINK_HEDDLE,
                            "-O0" if compiler == "clang" else "-O2", compiler=compiler)
            self.assertEqual(self.record(program, "variables").stdout, "1111")
            self.assertEqual(self.sql("select variable from edges where kind = 'depends'"),
                             [("outside",), ("inside",), (None,), ("pairs[1].second",)])

    def test_a_pause(self):
        self.record(constructs(), "paused")
        self.assertEqual(self.counts_by_line(), {COUNTED: 7})
        graph = self.report("task-graph")
        self.assertEqual(len(graph["rows"]), 7)
        self.assertTrue(graph["incomplete"])

    def test_a_forked_child(self):
        self.record(constructs(), "forked")
        self.assertEqual(self.counts_by_line(), {COUNTED: 12})
        self.assertEqual(self.sql("select count(*) from tasks join tracks on tracks.id = track "
                                  "group by pid order by 1"), [(5,), (7,)])

    def test_the_task_that_crashed_has_not_ended(self):
        self.record(constructs(), "crash", status=134)
        self.assertEqual(self.sql("select id, ended from tasks"), [(1, 1), (2, 0)])

    def test_cancelled_tasks_end(self):
        self.env["OMP_CANCELLATION"] = "true"
        self.record(constructs(), "cancelled")
        self.assert_whole_graph()
        [(made, ended)] = self.sql("select count(*), sum(ended) from tasks")
        self.assertEqual((made, ended), (50, 50))

    def test_discarded_tasks_have_not_run(self):
        self.env.update(OMP_CANCELLATION="true", OMP_THREAD_LIMIT="1")
        self.record(constructs(), "cancelled")
        self.assertEqual(list(self.counts_by_line().values()), [1])

    def test_serial_code_goes_on_after_a_lone_team(self):
        self.record(constructs(), "lone_team")
        self.assertGreaterEqual(self.assert_whole_graph()["span"], 70 * MILLISECOND)

    def test_what_the_runtime_does_not_tell_is_marked(self):
        for case, compiler in (("doacross", "clang"), ("restarted", "clang"), ("restarted", "gcc")):
            with self.subTest(case=case, compiler=compiler):
                self.record(constructs(compiler), case)
                path = self.report("critical-path")
                self.assertEqual(path.problems()["partial_graph"], 1)
                self.assertTrue(path["incomplete"])

    def test_the_tasks_of_a_taskloop_with_if_0_form_a_chain(self):
        for compiler in COMPILERS:
            self.record(constructs(compiler), "undeferred_loop")
            self.assertEqual(self.sql("select count(*) from tasks where critical"), [(4,)])

    def test_a_detached_task_with_if_0_holds_up_its_creator(self):
        self.record(constructs(), "undeferred_and_detached")
        self.assertGreaterEqual(self.assert_whole_graph()["span"], 40 * MILLISECOND)

    def test_the_runtimes_idle_helpers_do_no_work(self):
        self.record(constructs(), "on_helpers")
        path = self.report("critical-path")
        self.assertLess(path["work"], 1.5 * path["span"])

    def test_a_null_pointer_is_no_dependence(self):
        self.record(constructs(), "null_dependence")
        self.assertEqual([row["kind"] for row in self.report("task-graph")["rows"]],
                         ["creates"] * 2)

    def test_a_parallel_region_counts_toward_its_task_without_its_waits(self):
        for compiler in COMPILERS:
            self.record(constructs(compiler), "region_in_task")
            [(in_graph, waited)] = self.sql("select total, (select sum(duration) from waits "
                                            "where task = 1) from tasks")
            self.assertGreaterEqual(in_graph, 50 * MILLISECOND)
            # What is left is the time in which the runtime starts a thread.
            self.assertLess(self.report("tasks")["total"], in_graph + waited / 2)

    def test_odd_clauses_do_no_harm(self):
        opened = build("tasks/odd_clauses.c", "-fopenmp", "-shared", "-fPIC", compiler="clang")
        commands = [[build("tasks/odd_clauses.c", "-fopenmp", compiler=each)] for each in COMPILERS]
        self.env["OMP_THREAD_LIMIT"] = "1"  # On more, libomp 14 may die in such waits by itself.
        for command in (*commands, [build("tasks/opener.c"), opened]):
            self.assertEqual(self.record(*command).stdout, "300 100\n")
            self.assertEqual(sum(self.counts_by_line().values()), 400)

    def test_too_few_cpus_are_pointed_out(self):
        self.record(workload("nested"), under=["taskset", "-c", min(os.sched_getaffinity(0))])
        self.assertIn("4 threads shared 1 CPU", self.findings()["shared_cpus"])
        self.assertIn("4 threads shared 1 CPU", self.heddle("report", "-v", "critical-path").stdout)

    def test_a_line_that_a_tail_call_hides_is_not_made_up(self):
        self.record(workload("nested"))
        self.assertEqual(self.report("tasks", "--runtime").column("count"),
                         {"task nested.c:15": 4, "parallel nested.c:11": 2,
                          "parallel within nested.c:11": 4, "serial code": 1})


class Swap(TaskCase):
    def assert_stays(self, reason, *command, flags=()):
        alone = self.command(*command).stdout
        self.assertEqual(self.record(*command, flags=flags).stdout, alone)
        tasks = self.report("tasks")
        self.assertEqual(tasks["rows"], [])
        self.assertNotIn("runtime_swapped", tasks.problems())
        if reason:
            self.assertIn(reason, self.heddle("report", "--view", "tasks").stdout)

    def test_libgomps_defaults_are_kept_and_nothing_happens_twice(self):
        program = build("tasks/defaults.c", "-fopenmp", compiler="gcc")
        del self.env["OMP_NUM_THREADS"]
        for settings in ({}, {"OMP_SCHEDULE": "guided,3", "OMP_STACKSIZE": "32M"},
                         {"OMP_PROC_BIND": "true"}, {"KMP_LIBRARY": "serial", "OMP_SCHEDULE": ""},
                         {"OMP_NUM_THREADS": "", "OMP_DYNAMIC": "1"}):
            with self.subTest(settings=settings):
                options = {"env": {**self.env, **settings}, "stdin": None, "input": "a line\n"}
                alone = self.command(program, "two words", "", **options)
                recorded = self.record(program, "two words", "", **options)
                self.assertEqual((recorded.stdout, recorded.stderr), (alone.stdout, ""))
                self.assertEqual(sum(self.counts_by_line().values()), 1)

    def test_it_is_said_and_happens_under_a_script_too(self):
        done = self.heddle("record", "-o", self.run_folder, "--", "sh", "-c",
                           f"{workload('fib', 'gcc')}; {workload('fib', 'clang')} 5")
        self.assertIn("fib ran on LLVM's libomp in place of gcc's libgomp", done.stderr)
        self.assertEqual(self.counts_by_line(), {12: 95, 14: 95})

    def test_fortran(self):
        program = build("tasks/chain.f90", "-fopenmp", compiler="gfortran")
        self.assertEqual(self.record(program).stdout, "22\n")
        self.assertEqual(self.sql("select line from tasks"),
                         [(line_of("tasks/chain.f90", tag),)
                          for tag in ("first", "second", "third")])
        self.assertEqual(self.sql("select source, target, variable from edges where source"),
                         [(1, 2, "cells(1)"), (2, 3, "cells(2)")])

    def test_copies_for_undeferred_tasks_are_made(self):
        program = build("tasks/copied.cpp", "-fopenmp", compiler="g++")
        self.assertEqual(self.record(program, "x").stdout, "404 100\n")
        self.assertEqual(sum(self.counts_by_line().values()), 4)

    def test_where_libomp_differs_the_results_stay(self):
        program = build("tasks/differences.c", "-fopenmp", "-lm", compiler="gcc")
        alone = self.command(program).stdout
        for prepare in (lambda: None, self.use_current_libomp):
            prepare()
            self.assertEqual(self.record(program).stdout, alone)
            self.assertIn("runtime_swapped", self.assert_whole_graph().problems())

    def test_threads_that_may_end_keep_a_program_on_libgomp(self):
        program = build("tasks/short_threads.c", "-fopenmp", compiler="gcc")
        self.assert_stays("HEDDLE_SWAP_WITH_THREADS=1", program, "threads")
        self.env["HEDDLE_SWAP_WITH_THREADS"] = "1"
        self.record(program)
        self.assertEqual(sum(self.counts_by_line().values()), 10)

    def test_a_parallel_region_while_a_library_is_opened(self):
        library = build("tasks/in_constructor.c", "-fopenmp", "-shared", "-fPIC", compiler="gcc")
        done = self.record(build("tasks/opener.c", "-fopenmp", compiler="gcc"), library)
        self.assertEqual(done.stdout, "1\n")
        self.assertIn("runtime_swapped", self.report("tasks").problems())

    def test_vague_lines_are_marked(self):
        self.record(workload("fib", "gcc"))
        self.assertEqual({row["name"].partition(" fib.c")[0] for row in self.report("waits")["rows"]
                          if row["kind"] == "taskwait"}, {"taskwait near"})

    def test_bodies_that_may_be_merged_are_pointed_out(self):
        for keeps_all in (0, 1):
            self.record(build("tasks/lost_body.c", "-fopenmp", f"-DKEEPS_ALL={keeps_all}",
                              compiler="gcc"))
            self.assertEqual(self.report("tasks").problems().get("merged_directives", 0),
                             1 - keeps_all)
        self.record(workload("cholesky", "gcc"))  # Two of its four directives have the same code.
        self.assertEqual("merged_directives" in self.report("tasks").problems(),
                         len(self.counts_by_line()) < 4)

    def test_waits_for_dependences_are_safe(self):
        program = build("tasks/awaiting.c", "-fopenmp", compiler="gcc")
        self.assertEqual(self.record(program).stdout, "5000050000 200000\n")
        self.assertEqual(sum(self.counts_by_line().values()), 300000)

    def test_what_libomp_lacks_keeps_a_program_on_libgomp(self):
        self.assert_stays("omp_fulfill_event", build("tasks/detach.c", "-fopenmp", compiler="gcc"))

    def test_without_libomp_the_package_is_named(self):
        self.env["HEDDLE_LIBOMP"] = ""
        self.assert_stays("libomp-dev", workload("diamond", "gcc"))
        self.assertIn("spin_ms", self.report("flat").column("total"))

    def test_the_user_may_say_no(self):
        for compiler in COMPILERS:
            self.assert_stays(None, workload("fib", compiler), flags=["--no-openmp"])
        self.env["OMP_TOOL"] = "disabled"
        for compiler in COMPILERS:
            self.assert_stays("OMP_TOOL is disabled", workload("fib", compiler))

    def test_only_libgomp_is_swapped(self):
        sources = (PROGRAMS / "tasks" / "mute_runtime.c", PROGRAMS / "openmp" / "imbalance.c")
        self.command("gcc", "-shared", "-fPIC", sources[0], "-o", "libnvomp.so")
        self.command("gcc", "-O2", "-fopenmp", "-c", sources[1])
        self.command("gcc", "imbalance.o", "-L.", "-lnvomp", f"-Wl,-rpath,{self.folder}")
        self.assert_stays("-mp=ompt", "./a.out")

    def test_sanitizers_keep_their_runtime(self):
        self.assert_stays("libasan",
                          build("openmp/fib.c", "-fopenmp", "-fsanitize=address", compiler="gcc"))
        program = build("openmp/fib.c", "-fopenmp", "-fsanitize=thread", compiler="gcc")
        self.env["OMP_NUM_THREADS"] = "1"
        if subprocess.run([program], env=self.env, capture_output=True, check=False).returncode:
            self.skipTest("ThreadSanitizer does not run on this kernel")
        self.assert_stays("libtsan", program)
