"""Real archives from Score-P, EZTrace and Otter, against what otf2-print makes of them."""
import json

from harness import Case, corpus, is_built_in, need, need_tool


class RealArchives(Case):
    def setUp(self):
        super().setUp()
        need(is_built_in("OTF2"), "a build with libotf2")
        self.root, self.expected = corpus("otf2")

    def archives(self, having):
        return [([self.root / name], entry) for name, entry in self.expected.items()
                if having in entry]

    def test_visits_and_times(self):
        for inputs, entry in self.archives("top_regions"):
            report = self.report("flat", "--metric", "time", inputs=inputs)
            self.assertEqual(report.errors(), {})
            for region in entry["top_regions"]:
                row = report.row(region["name"])
                self.assertEqual(row["count"], region["visits"], region["name"])
                self.assertAlmostEqual(
                    row["total"], region["inclusive_ticks"] * 1e9 / entry["ticks_per_second"],
                    delta=region["visits"] * (entry["ticks_per_second"] != 10**9),
                    msg=region["name"])
            problems = report.problems()
            if not entry["regions_left_open"]:
                self.assertEqual(problems.get("crossed_end", 0), entry["leaves_out_of_order"])
            self.assertEqual(problems.get("missing_end", 0), entry["regions_left_open"])

    def test_the_anchor_gives_what_the_folder_gives(self):
        for inputs, entry in self.archives("top_regions"):
            self.assertEqual(self.report("tree", inputs=[self.root / entry["anchor"]])["rows"],
                             self.report("tree", inputs=inputs)["rows"])

    def test_messages(self):
        for inputs, entry in self.archives("messages"):
            wanted, report = entry["messages"], self.report("messages", inputs=inputs)
            self.assertEqual((sum(row["count"] for row in report["rows"]), report["total"]),
                             (wanted["sent"], wanted["sent_bytes"]))
            if "pairs" in wanted:
                self.assertCountEqual(
                    [(row["source"], row["target"], row["count"], row["bytes"])
                     for row in report["rows"]], [tuple(pair.values()) for pair in wanted["pairs"]])
            self.assertEqual(report["received_before_sent"], 0)
            if wanted["sent"] == wanted["received"]:
                self.assertEqual(report["unmatched"], 0)
                raw = self.report("messages", "--raw-clocks", inputs=inputs)
                self.assertEqual(raw["received_before_sent"], wanted["received_before_sent"])

    def test_collectives_and_metrics(self):
        for inputs, entry in self.archives("events_by_kind"):
            kinds = entry["events_by_kind"]
            self.assertEqual(self.report("messages", inputs=inputs).get("collective_calls", 0),
                             kinds.get("MPI_COLLECTIVE_END", 0))
            readings = sum(row["count"] for row in self.report("counters", inputs=inputs)["rows"])
            self.assertEqual(readings,
                             kinds.get("METRIC", 0) * (3 if "papi" in entry["anchor"] else 1))

    def test_the_late_sender_is_found(self):
        [row, *_] = [row for row in self.report("waits", inputs=[
            self.root / "eztrace-late-sender"])["rows"] if row["kind"] == "late_sender"]
        self.assertEqual((row["rank"], row["cause_rank"]), (1, 0))
        self.assertAlmostEqual(row["total"], 236e6, delta=20e6)

    def test_tasks_and_their_parents(self):
        for inputs, entry in self.archives("tasks"):
            wanted = entry["tasks"]
            edges = self.report("task-graph", inputs=inputs)["rows"]
            sites = self.report("tasks", inputs=inputs)["rows"]
            self.assertEqual(sum(row["count"] for row in sites), wanted["created"])
            self.assertEqual(len(edges), wanted["created"])
            if "created_by_a_created_task" in wanted:
                self.assertEqual(sum(edge["source"] > 0 for edge in edges),
                                 wanted["created_by_a_created_task"])
            if "parent_child" in wanted:
                numbers = {child: i + 1 for i, child in enumerate(sorted(
                    {child for _, child in wanted["parent_child"]} |
                    ({0} if "annotated" in entry["anchor"] else set())))}
                self.assertLessEqual({(numbers.get(parent, 0), numbers[child])
                                      for parent, child in wanted["parent_child"]},
                                     {(edge["source"], edge["target"]) for edge in edges})
            self.assertNotIn("cycle", {problem["kind"] for problem in self.report(
                "critical-path", inputs=inputs)["problems"] if not problem["file"]})

    def test_the_archive_that_names_itself_gives_tasks_a_picture_and_a_database(self):
        need_tool("dot")
        archive = self.root / "otter-self-creator"
        self.heddle("export", "--to", "svg", "-o", "tasks.svg", archive)
        picture = (self.folder / "tasks.svg").read_text()
        self.assertIn("Otter recorded no dependences", picture)
        for number in range(1, 8):
            self.assertIn(f"#{number}", picture)
        self.assertEqual(self.sql_over([archive], "select count(*), sum(ended) from tasks"),
                         [(7, 7)])

    def test_clock_offsets(self):
        ticks = self.expected["made-clock-drift"]["ticks"]
        self.assertEqual(
            self.sql_over([self.root / "made-clock-drift"],
                          "select start, start + duration from spans"),
            [(start - ticks[0], end - ticks[0]) for start, end in zip(ticks[::2], ticks[1::2])])

    def test_damage_is_named_and_the_rest_is_shown(self):
        wanted = {"damaged-cut-definitions": ("truncated", ".26432.def"),
                  "damaged-cut-events": ("truncated", "/1.evt"),
                  "damaged-missing-location": ("missing", "/1.evt"),
                  "damaged-second-chunk": ("truncated", "/0.evt"),
                  "damaged-no-anchor": ("missing", "/eztrace_log.otf2")}
        for [archive], entry in self.archives("damage"):
            done = self.heddle("check", "--format", "json", archive, status=1)
            [error] = [problem for problem in json.loads(done.stdout)["problems"]
                       if problem["severity"] == "error"]
            kind, ending = wanted[archive.name]
            self.assertEqual((error["kind"], error["file"][-len(ending):]), (kind, ending))
            if entry["anchor"]:
                self.assertGreater(self.report("flat", inputs=[archive])["total"], 0)
            else:
                self.assertEqual(self.heddle("report", archive, status=1).stderr.count("\n"), 1)
