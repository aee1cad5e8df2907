"""The tasks, parents and edges of OpenMP programs, which no number of threads may change."""
import collections
import itertools

from random_graphs import Graphs
from tasks_harness import COMPILERS, EXPECTED, TaskCase, workload

THREADS = ("1", "2", "4")
SEEDS = 6


class Workloads(TaskCase):
    def names_by_number(self, expected):
        """The tasks of one site are listed in their order of creation."""
        waiting = collections.defaultdict(list)
        for task in reversed(expected["tasks"]):
            waiting[expected["sites"][task["site"]]["line"]].append(task["name"])
        return {number: waiting[line].pop()
                for number, line in self.sql("select id, line from tasks order by id")}

    def check(self, name, compiler):
        expected = EXPECTED[name]
        done = self.record(workload(name, compiler), *expected["args"],
                           status=expected["exit_status"])
        self.assertEqual(done.stdout.strip(), expected["stdout"])
        path = self.assert_whole_graph()
        self.assertEqual("runtime_swapped" in path.problems(), compiler == "gcc")
        self.assertEqual(self.counts_by_line(), {site["line"]: site["tasks"]
                                                 for site in expected.get("sites", {}).values()})
        if "tasks" in expected:
            parents, edges = self.edges(self.names_by_number(expected))
            self.assertEqual(parents, {task["name"]: task["parent"] for task in expected["tasks"]})
            self.assertEqual(edges, sorted(expected["dependence_edges"]))
            return
        sources = [row["source"] for row in self.report("task-graph")["rows"]]
        self.assertEqual(len(sources), expected["explicit_tasks"])
        self.assertEqual(sum(map(bool, sources)),
                         expected.get("parent_child_edges", {}).get("from_explicit", 0))

    def check_all(self, thread_counts):
        for name, compiler, threads in itertools.product(EXPECTED, COMPILERS, thread_counts):
            with self.subTest(name=name, compiler=compiler, threads=threads):
                self.env["OMP_NUM_THREADS"] = threads
                self.check(name, compiler)

    def check_random(self):
        graphs = Graphs(SEEDS)
        (self.folder / "random.c").write_text("\n".join(graphs.lines))
        for compiler in COMPILERS:
            self.command(compiler, "-O2", "-g", "-fopenmp", "random.c", "-o", "random")
            for seed, threads in itertools.product(range(SEEDS), THREADS):
                with self.subTest(compiler=compiler, seed=seed, threads=threads):
                    self.env["OMP_NUM_THREADS"] = threads
                    done = self.record("./random", seed, flags=["--hz", "0"],
                                       status=0 if compiler == "gcc" else None)
                    if done.returncode:  # Once in 1,500 runs, libomp 14 dies without us too.
                        self.record("./random", seed, flags=["--hz", "0"])
                    self.assert_whole_graph()
                    parents, edges = self.edges(dict(self.sql("select id, line from tasks")))
                    self.assertEqual(parents, graphs.parents[seed])
                    self.assertEqual(edges, sorted(map(list, graphs.edges[seed])))

    def test_known_graphs(self):
        self.check_all(THREADS)

    def test_random_graphs(self):
        self.check_random()

    def test_a_current_libomp(self):
        self.use_current_libomp()
        self.check_all(THREADS[:2])
        self.check_random()

    def test_every_sampler_gives_lines(self):
        samplers = (["--sampler", "timer"], ["--hz", "0"])
        for flags, compiler in itertools.product(samplers, COMPILERS):
            with self.subTest(flags=flags, compiler=compiler):
                self.record(workload("fib", compiler), flags=flags)
                self.assertEqual(self.counts_by_line(), {12: 88, 14: 88})
                self.assertNotIn("no_probe", self.assert_whole_graph().problems())

    def test_a_graph_larger_than_the_rings(self):
        for threads in THREADS:
            with self.subTest(threads=threads):
                self.env["OMP_NUM_THREADS"] = threads
                self.record(workload("fib"), 24)
                self.assertEqual(self.counts_by_line(), {12: 75024, 14: 75024})
                self.assert_whole_graph()
                self.assertEqual(self.sql("select count(*), count(parent), sum(ended) from tasks"),
                                 [(150048, 150046, 150048)])
                [(from_graph,)] = self.sql("select sum(total) from tasks")
                self.assertAlmostEqual(self.report("tasks")["total"] / from_graph, 1, delta=0.001)
                self.assertIn("150,048 tasks are too small", self.findings()["small_tasks"])
        self.record(workload("wavefront"), 100, 0)
        self.assertEqual(self.sql("select count(*) from edges where kind = 'depends'"), [(19800,)])

    def test_an_abort_in_a_parallel_region_keeps_the_tasks(self):
        for compiler in COMPILERS:
            self.record(workload("early_exit", compiler), "abort", status=134)
            self.assertEqual(self.counts_by_line(), {15: 5})
            self.assertEqual(len(self.report("task-graph")["rows"]), 5)

    def test_dependences_have_their_kinds_and_variables(self):
        for compiler in COMPILERS:
            self.record(workload("depend_rules", compiler))
            self.assertEqual(
                self.sql("select source, target, dependence, variable from edges "
                         "where kind = 'depends' and target in (2, 4, 5)"),
                [(1, 2, "read after write", "x"), (2, 4, "write after read", "x"),
                 (3, 4, "write after read", "x"), (4, 5, "write after write", "x")])
            self.record(workload("cholesky", compiler))
            self.assertIn(("tile[3][2]",), self.sql("select variable from edges where target = 19"))

    def test_the_runtimes_own_tasks_come_on_request(self):
        self.record(workload("imbalance"))
        self.assertEqual(self.report("tasks")["rows"], [])
        self.assertEqual(self.report("tasks", "--runtime").column("count"),
                         {"parallel imbalance.c:10": 6, "serial code": 1})

    def test_without_a_timeline_the_counts_stay(self):
        self.record(workload("fib"), flags=["--timeline-size", "0"])
        self.assertEqual(self.counts_by_line(), {12: 88, 14: 88})
        graph = self.report("task-graph")
        self.assertEqual(graph["rows"], [])
        self.assertTrue(graph["incomplete"])

    def test_a_part_of_a_graph_is_marked(self):
        self.record(workload("fib"), 24, flags=["--timeline-size", "300K"])
        self.assertEqual(self.counts_by_line(), {12: 75024, 14: 75024})
        self.assertTrue(self.report("critical-path")["incomplete"])
        self.record(workload("fib"), 24, flags=["--keep-last", "256K"])
        self.assertTrue(self.report("critical-path")["incomplete"])
        self.assertTrue(0 < len(self.report("task-graph")["rows"]) < 150048)
        self.record(workload("diamond"))
        [(start,)] = self.sql("select start + duration / 2 from tasks where id = 3")
        part = self.report("critical-path", "--start", f"{start}ns")
        self.assertTrue(part["incomplete"])
        self.assertEqual(part["covered"]["start"], start)
        self.assertNotIn("task diamond.c:17", part.column("total"))
        self.assertIn("task diamond.c:21", part.column("total"))

    def test_a_cut_file_keeps_what_it_has(self):
        self.record(workload("fib"), 24)
        whole = self.run_file.read_bytes()
        self.run_file.write_bytes(whole[:len(whole) // 2])
        path = self.report("critical-path")
        self.assertTrue(path["incomplete"])
        self.assertIn("truncated", path.errors())
        self.assertGreater(path["work"], 0)
