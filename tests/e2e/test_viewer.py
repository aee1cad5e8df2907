"""The viewer in Chromium: its views on real runs, against `heddle report`."""
import collections

import legion_logs
from harness import PROGRAMS, build, build_traced, corpus, need_tool, wait_until
from mpi_harness import LAUNCHERS, MPIS, SETTINGS, matrix, program
from viewer_harness import Page, ViewerCase, drive

STACKS = "main;solve;step 50\nmain;solve 10\nmain;load;step 30\nmain;tidy 10\n"


def exact(duration):
    """From "12.0 ms (12,002,305 ns)", or from "15 ns"."""
    return int(duration.split("(")[-1].split()[0].replace(",", ""))


class Tasks(ViewerCase):
    def setUp(self):
        super().setUp()
        self.env["OMP_NUM_THREADS"] = "2"
        self.record(build("openmp/cholesky.c", "-fopenmp", compiler="clang"), 4)

    def test_every_view(self):
        page = self.open()
        findings = [row["finding"] for row in self.report("summary")["rows"]]
        self.assertEqual([text[:40] for text in page.texts(".findings span")],
                         [text[:40] for text in findings])
        self.assert_rows(page.rows(".cards .card:first-child"), self.report("flat"))

        page.click(".cards .card:last-child td a")
        self.assertEqual(page.text("[aria-current]"), "Functions")
        flat = self.report("flat", "--metric=time")
        self.assertEqual(len(page.rows(".split > :first-child")), len(flat["rows"]))
        self.assert_rows(page.rows(".split > :first-child"), flat)
        page.click("th button[data-key=count]")
        self.assertEqual([row["count"] for row in page.rows(".split > :first-child")],
                         sorted(flat.column("count").values(), reverse=True))

        page.go("durations")
        durations = self.report("durations")
        self.assert_rows(page.rows("main"), durations)
        self.assertEqual(page.value("[...document.querySelectorAll('.histogram a')]"
                                    ".reduce((sum, bar) => sum + Number(bar.dataset.count), 0)"),
                         durations.row(page.text(".named bdi"))["count"])
        longest = durations.row(page.text(".named bdi"))
        page.click(".histogram a:last-child")
        self.assertEqual((page.text(".details .named bdi"), exact(page.facts()["duration"])),
                         (longest["name"], longest["max"]))
        self.assertIn("#pragma omp task", page.text(".details pre"))

        page.click(".details >> text=Source")
        self.assertIn("#pragma omp task", page.text("td.code"))
        page.go("ranks")
        split = self.report("flat", "--metric=time", "--by=thread")["rows"]
        self.assertEqual({row["thread"]: row["total"] for row in page.rows(".cards > :last-child")},
                         {row["by"]["thread"]: row["total"] for row in split
                          if row["name"] == longest["name"]})
        need_tool("dot")
        page.go("graph")
        self.assertIn("cholesky.c:29", page.value("decodeURIComponent(document.images[0].src)"))
        self.assertGreater(page.value("document.images[0].naturalWidth"), 500)

    def test_every_report(self):
        page = self.open(view="reports", metric="time")
        for view in ("flat", "tree", "inverted", "threads", "tasks", "task-graph", "critical-path",
                     "critical-steps", "waits", "efficiency", "durations", "histogram", "metadata"):
            with self.subTest(view=view):
                page.click(f".choices [data-key={view}]")
                self.assert_rows(page.rows("main .card:first-of-type"),
                                 self.report(view, "--metric=time"))
        for view in page.texts(".choices a"):
            page.click(f".choices [data-key={view}]")
            self.assertTrue(page.texts("main .card, main .note"))

    def test_dependences_and_the_critical_path(self):
        page = self.open()
        page.click("[data-kind=span]")
        steps = self.report("critical-steps")["rows"]
        self.assertIn(f"in {len(steps)} steps", page.text(".details"))
        for step in steps[:4]:
            page.press("]")
            self.assertEqual(page.text(".details .named bdi"), step["name"])

        page = self.open(view="timeline", find="task cholesky.c:29")
        arrows = collections.Counter()
        for _ in range(4):
            page.press("n")
            arrows.update(text for text in page.texts(".arrows button") if "depends on" in text)
        self.assertEqual(page.texts(".tools output")[0], "4 found")
        sites = {row["target"]: row["target_name"] for row in self.report("task-graph")["rows"]}
        self.assertEqual(arrows, collections.Counter(
            f"depends on {sites[row['source']]}" for row in self.report("task-graph")["rows"]
            if row["kind"] == "depends" and row["target_name"] == "task cholesky.c:29"))
        page.click(".arrows >> text=depends on task cholesky.c:22 >> nth=0")
        self.assertEqual(page.text(".details .named bdi"), "task cholesky.c:22")

    def test_a_range_feeds_the_other_views(self):
        page = self.open(view="functions", metric="time")
        whole = page.place("#minimap")
        steps = self.report("critical-steps")
        middle = steps["rows"][len(steps["rows"]) // 2]["start"] / steps["run"]["duration"]
        page.drag((middle * 1430, whole["top"] + 30), (1430, whole["top"] + 30))
        start, end = page.state()["range"].split("-")
        flags = ("--metric=time", f"--start={start}ns", f"--end={end}ns")
        part = self.report("flat", *flags)
        self.assertLess(part["total"], self.report("flat", "--metric=time")["total"])
        self.assert_rows(page.rows(".split > :first-child"), part)
        page.go("durations")
        self.assert_rows(page.rows("main"), self.report("durations", *flags))
        self.assertEqual([(sum(row["count"] for row in page.rows("main")),)], self.sql_over(
            [self.run_folder], f"select count(*) from tasks where start between {start} and {end}"))
        page.click(".chip")
        self.assert_rows(page.rows("main"), self.report("durations"))
        page.act("goBack")
        self.assert_rows(page.rows("main"), self.report("durations", *flags))


class OtherRuns(ViewerCase):
    def test_an_mpi_job(self):
        self.env.update(SETTINGS)
        self.record(*LAUNCHERS[MPIS[0]], "-np", 4, program("ring", MPIS[0]), flags=["--hz=0"])
        page = self.open(view="messages")
        self.assertEqual(matrix({"rows": page.rows(".cards > :last-child > :first-child")}),
                         matrix(self.report("messages")))
        cells = page.place("main canvas")
        count, size = matrix(self.report("messages"))[0, 1]
        tip = page.tip((cells["left"] + 40 + 96 * 1.5, cells["top"] + 40 + 96 * 0.5))
        self.assertEqual((tip[0], tip[1].split(" in ")[1]),
                         ("From rank 0 to rank 1", f"{count:,} messages"))

        page = self.open(view="ranks", metric="time", name="MPI_Finalize")
        self.assertEqual({row["rank"]: row["total"] for row in page.rows(".cards > :last-child")},
                         {row["by"]["rank"]: row["total"]
                          for row in self.report("flat", "--metric=time", "--by=rank")["rows"]
                          if row["name"] == "MPI_Finalize"})
        page.go("timeline")
        drive("fill", "#find", "MPI_Send")
        page.press("Enter", "Escape")
        sender = int(page.facts()["on"].split()[-1])
        self.assertIn(f"rank {(sender + 1) % 4}, at", page.text(".arrows"))
        page.press(".")
        self.assertEqual(page.facts()["on"].split()[-1], str((sender + 1) % 4))

    def test_fibers_that_migrate(self):
        self.record(build_traced(PROGRAMS / "control_flow/fibers_migrate.c"), flags=["--calls"])
        page = self.open(view="timeline")
        drive("fill", "#find", "fiber 1")
        page.act("focus", ".lines")
        ran = collections.Counter()
        wanted = {row["tid"]: row["runs"] for row in self.report("fibers")["rows"]
                  if row["fiber"] == 1}
        for _ in range(sum(wanted.values())):
            page.press("n")
            ran[int(page.facts()["on"].split()[-1])] += 1
        self.assertEqual((ran, len(wanted)), (wanted, 2))

    def test_legion(self):
        folder = corpus("legion")[0] / "25.06-circuit-8n"
        page = self.open(folder, view="timeline", find="calc_new_currents")
        self.assertLessEqual({"rank 0", "CPU 1", "Utility 0", "System 0", "channels"},
                             set(page.texts(".name bdi")))
        page.press("n")
        [(ready, operation)] = self.sql_over(
            [folder], "select start - ready, operation from activities where "
            "name = 'calc_new_currents' order by start limit 1")
        facts = page.facts()
        self.assertEqual(facts["operation"], str(operation))
        number, unit = facts["ready to start"].split()
        self.assertAlmostEqual(float(number) * {"µs": 1e3, "ms": 1e6}[unit] / ready, 1, delta=0.01)
        self.assertIn("created by top_level", page.text(".arrows"))

    def test_an_empty_log_among_whole_ones_is_named_on_top(self):
        (self.folder / "prof_0").write_bytes(bytes(legion_logs.Log().content()))
        (self.folder / "prof_1").touch()
        page = self.open("prof_0", "prof_1")
        self.assertRegex(page.text("#problems .error summary"), "1 error.* prof_1: .*empty")

    def test_flame_graphs(self):
        (self.folder / "after").write_text(STACKS)
        (self.folder / "before").write_text(STACKS.replace("load;step 30", "load;step 3000"))
        page = self.open("--base", "before", "after", view="flame")
        self.assertNotIn("Timeline", page.texts("#tabs a"))

        def at(part, depth):
            graph = page.place(".flame")
            return graph["left"] + part * graph["width"], graph["top"] + 19 * depth + 9

        self.assertEqual([page.tip(at(part, 2))[0] for part in (0.01, 0.59, 0.61, 0.89, 0.91)],
                         ["solve", "solve", "load", "load", "tidy"])
        self.assertEqual(page.tip(at(0.1, 2))[1], "60 (60.0%) · 10 of its own")
        page.act("mouse.click", *at(0.7, 2))
        self.assertEqual(page.tip(at(0.01, 3)), ["step", "30 (30.0%) · 30 of its own"])
        page.press("Escape", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight")
        self.assertEqual(page.text(".details .named bdi"), "tidy")
        page.act("fill", "#find", "STE")
        self.assertEqual(page.text(".tools output"), "80.0% found")

        page.act("selectOption", ".tools select", "inverted")
        self.assertEqual([page.tip(at(0.79, 1)), page.tip(at(0.51, 2))],
                         [["step", "80 (80.0%)"], ["load", "30 (30.0%)"]])
        page.act("selectOption", ".tools select", "change, at the old sizes")
        self.assertEqual(page.tip(at(0.5, 2)), ["load", "3,000 before, 30 after: faster"])

        page = Page(self.serve("after").address, view="functions", name="step")
        self.assertEqual(page.rows(".side"), [{"caller": "solve", "total": 50},
                                              {"caller": "load", "total": 30}])
        drive("fill", "#focus", "load")
        page.press("Enter")
        wait_until(lambda: len(page.rows(".side")) == 1)
        self.assert_rows(page.rows(".split > :first-child"),
                         self.report("flat", "--focus=load", inputs=["after"]))

    def test_a_pprof_file(self):
        profile = corpus("profiles")[0] / "pprof/go-heap.pb.gz"
        page = self.open(profile, view="functions")
        for metric in page.texts("#filters option"):
            page.act("selectOption", "#filters select", metric)
            self.assert_rows(page.rows(".split > :first-child"),
                             self.report("flat", "--metric", metric, inputs=[profile]))
