"""The tasks of heddle.h, heddle.hpp and the Fortran module."""
from harness import LIBRARIES, LINK_HEDDLE, MILLISECOND, PROGRAMS, SOURCE, build, need_tool
from tasks_harness import TaskCase, api_program, line_of

INCLUDE = f"-I{SOURCE}/include"


class Api(TaskCase):
    def labels(self):
        return dict(self.sql("select id, name from tasks"))

    def test_parents_edges_and_phases(self):
        static = build("tasks/api.c", INCLUDE, LIBRARIES / "libheddle.a")
        for program in (api_program(), static):
            self.command(program, "serial")
            self.record(program, "serial")
            self.assert_whole_graph()
            parents, edges = self.edges(self.labels())
            self.assertEqual(parents.pop("grandchild"), "child")
            self.assertEqual(set(parents.values()), {"implicit"})
            self.assertEqual(edges, [["before", "last"]])
            self.assertEqual(self.region_counts(),
                             {"first": 1, "first;part": 3, "first;child": 1, "first;grandchild": 1,
                              "second": 1, "second;before": 1, "second;last": 1})
            self.assertEqual(self.report("tasks").row("part")["line"],
                             line_of("tasks/api.c", "part"))

    def test_a_task_takes_its_regions_to_another_thread(self):
        self.record(api_program(), "moved")
        tasks = self.report("tasks")
        self.assertEqual(tasks.region_problems(), {})
        self.assertEqual(self.region_counts(), {"mover": 1, "mover;across": 1})
        running, suspended = tasks.row("mover")["total"], 200 * MILLISECOND
        self.assertGreaterEqual(running, 10 * MILLISECOND)
        self.assertLess(running, tasks["run"]["duration"] - suspended)
        self.assertEqual(self.sql("select count(distinct track) from pieces where task"), [(2,)])

    def test_cycles_and_edges_to_nothing_are_problems(self):
        self.record(api_program(), "mistakes")
        path = self.report("critical-path")
        self.assertLessEqual({"cycle", "unknown_task"}, set(path.problems()))
        self.assertTrue(path["incomplete"])
        self.assertGreaterEqual(path["span"], 4 * MILLISECOND)
        self.assertIn("in a cycle", self.heddle("check").stdout)
        self.assertGreater(self.report("efficiency").row("speedup_2")["value"], 0)
        self.assertIn("(cycle)", self.heddle("export", "--to", "dot", "-o", "-").stdout)

    def test_too_many_labels_are_folded(self):
        self.record(api_program(), "numbered")
        tasks = self.report("tasks")
        self.assertEqual(tasks.row("[other]")["count"], 2000)
        self.assertEqual(sum(tasks.column("count").values()), 12000)

    def assert_uses_all(self, program, source):
        self.record(program)
        self.assertEqual(self.edges(self.labels()),
                         ({"parent": "implicit", "first": "parent", "second": "parent"},
                          [["first", "second"]]))
        self.assertEqual(self.report("tasks").row("parent")["line"], line_of(source, "parent"))
        self.assertEqual(self.region_counts(),
                         {"phase": 1, "phase;parent": 1, "phase;first": 1, "phase;second": 1,
                          "phase;second;region": 1, "phase;parent;[taskwait]": 1,
                          "phase;parent;[taskgroup]": 1})
        self.assertEqual(self.sql("select name, labels from marks"), [("mark", '{"key":"value"}')])
        self.assertEqual(self.sql("select name, value from counters"), [("counter", 2.5)])
        self.assertEqual(self.report("tasks")["run"]["metadata"]["language"], "any")

    def test_cpp(self):
        strict = ("-std=c++11", "-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror")
        for compiler in ("g++", "clang++"):
            program = build("tasks/api.cpp", *strict, *LINK_HEDDLE, compiler=compiler)
            self.assert_uses_all(program, "tasks/api.cpp")
            self.command(build("tasks/api.cpp", INCLUDE, "-DHEDDLE_DISABLE", *strict,
                               compiler=compiler))

    def test_fortran(self):
        need_tool("gfortran")
        self.command("gfortran", "-std=f2008", "-Wall", "-Werror", "-c",
                     SOURCE / "include" / "heddle.f90")
        self.command("gfortran", "-cpp", "-ffree-line-length-none", PROGRAMS / "tasks" / "api.f90",
                     "heddle.o", *LINK_HEDDLE)
        self.assert_uses_all("./a.out", "tasks/api.f90")

    def test_disabled_it_needs_no_library(self):
        self.command(build("tasks/api.c", INCLUDE, "-DHEDDLE_DISABLE", "-Wall", "-Werror"), "moved")
