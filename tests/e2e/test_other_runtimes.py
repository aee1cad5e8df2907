"""What OpenMP's tool interface allows a runtime to tell, and libomp never does."""
from harness import MILLISECOND, build
from tasks_harness import TaskCase


class Scripted(TaskCase):
    def play(self, case):
        self.record(build("tasks/scripted_runtime.c", compiler="clang"), case)

    def assert_chain(self, case, tasks):
        self.play(case)
        self.assert_whole_graph()
        self.assertEqual(self.sql("select id from tasks where critical and ended"),
                         [(task,) for task in tasks])

    def test_a_taskwait_with_nowait_is_an_empty_task(self):
        self.play("nowait")
        self.assertEqual(self.edges({1: "writer", 2: "taskwait", 3: "reader"})[1],
                         [["taskwait", "reader"], ["writer", "taskwait"]])
        self.assertEqual(self.sql("select count(*) from tasks where ended"), [(3,)])
        self.assertGreaterEqual(self.assert_whole_graph()["span"], 40 * MILLISECOND)
        self.assertNotIn("depend", [row["kind"] for row in self.report("waits")["rows"]])

    def test_a_free_agent_leaves_its_tasks(self):
        self.play("free_agent")
        self.assert_whole_graph()
        self.assertEqual(self.sql("select count(*) from tasks where ended"), [(3,)])
        [(in_graph,)] = self.sql("select sum(total) from tasks")
        for total in (in_graph, self.report("tasks")["total"]):
            self.assertGreaterEqual(total, 40 * MILLISECOND)
            self.assertLess(total, 300 * MILLISECOND)  # For which the thread idles.

    def test_waits_order_tasks_in_any_number_of_intervals(self):
        for case, tasks in (("no_intervals", (1, 2, 3)), ("many_intervals", (1,)),
                            ("uneven_barrier", (1, 2))):
            with self.subTest(case=case):
                self.assert_chain(case, tasks)

    def test_undeferred_tasks_form_a_chain(self):
        self.assert_chain("undeferred", (1, 2, 3))

    def test_merged_tasks_are_marked_as_missing(self):
        self.play("merged")
        self.assertEqual(self.sql("select id, ended from tasks"), [(1, 1)])
        path = self.report("critical-path")
        self.assertEqual(path.problems()["partial_graph"], 1)
        self.assertTrue(path["incomplete"])
