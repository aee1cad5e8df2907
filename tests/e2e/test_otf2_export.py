"""Our OTF2 archives, as otf2-print and OTF2's Python package read them, and as we do."""
import json
import os
import re

import mpi_harness
import tasks_harness
import test_legion
from harness import SOURCE, is_built_in, need, need_tool, regions_program

PYTHON = os.environ.get("HEDDLE_OTF2_PYTHON", "/usr/bin/python3")


class Export(mpi_harness.MpiCase, tasks_harness.TaskCase):
    def setUp(self):
        super().setUp()
        need(is_built_in("OTF2"), "a build with libotf2")
        need_tool("otf2-print")
        self.exports = 0

    def export(self, *arguments):
        """What Python's reader finds in it. It becomes `self.archive`."""
        self.exports += 1
        self.archive = self.folder / f"new folder {self.exports}"
        self.heddle("export", "--to", "otf2", "-o", self.archive, *arguments)
        for flags in ((), ("--show-all",)):
            printed = self.command("otf2-print", "--warnings-as-errors", *flags,
                                   self.archive / "traces.otf2")
            self.assertEqual(printed.stderr, "")
            self.assertNotIn("INVALID", printed.stdout)
        found = json.loads(self.command(PYTHON, SOURCE / "tests/tools/read_otf2.py",
                                        self.archive / "traces.otf2").stdout)
        if "--end" not in arguments:  # Or a task may be created before the end, and run after it.
            self.assertEqual(found["never_run"], 0)
        return found

    def counts(self, view, inputs=None):
        return self.report(view, "--metric", "time", inputs=inputs).column("count")

    def test_mpi_jobs(self):
        for name, ranks in (("ring", 4), ("nonblocking_split", 4), ("collectives", 4)):
            with self.subTest(program=name):
                self.record_job("openmpi", ranks, mpi_harness.program(name))
                found, own = self.export(self.run_folder), self.report("messages")
                self.assertEqual(found["messages"], {
                    f"{source}>{target}": size
                    for (source, target), (_, size) in mpi_harness.matrix(own).items()})
                self.assertGreaterEqual(found["kinds"].get("MpiCollectiveEnd", 0),
                                        own["collective_calls"])
                again = self.assert_messages(mpi_harness.matrix(own), inputs=[self.archive])
                self.assertEqual(again.problems(), {})
                waited = [self.report("waits", inputs=inputs)["total"]
                          for inputs in (None, [self.archive])]
                self.assertAlmostEqual(*waited, delta=waited[0] / 100)

    def test_persistent_collectives_keep_their_kind(self):
        self.record_job("mpich", 2, mpi_harness.program("corners", "mpich"),
                        "persistent_collectives")
        self.export(self.run_folder)
        printed = self.command("otf2-print", self.archive / "traces.otf2").stdout
        self.assertEqual(sorted(re.findall(r"COLLECTIVE_COMPLETE .* Operation: (\w+)", printed)),
                         ["ALLREDUCE"] * 2 + ["BCAST"] * 2)

    def test_openmp_programs(self):
        for name in ("fib", "cholesky", "taskgroup_taskloop", "untied_yield", "nested",
                     "imbalance"):
            with self.subTest(program=name):
                self.record(tasks_harness.workload(name))
                found, tasks = self.export(self.run_folder), self.counts("tasks")
                kinds, total = found["kinds"], sum(tasks.values())
                self.assertEqual((kinds.get("ThreadTaskCreate", 0),
                                  kinds.get("ThreadTaskComplete", 0)), (total, total))
                self.assertEqual({name: found["visits"][name] for name in tasks}, tasks)
                self.assertEqual(kinds["ThreadTeamBegin"], kinds["ThreadTeamEnd"])
                self.assertGreater(kinds["ThreadTeamBegin"], kinds["ThreadFork"])
                again = self.report("tasks", inputs=[self.archive])
                self.assertEqual(again.column("count"), tasks)
                self.assertEqual(again.column("total"), self.report("tasks").column("total"))
                self.assertLessEqual(again.problems().keys(), {"no_dependences"})
                self.assertEqual(*(
                    sum(row["kind"] == "creates" and row["source"] > 0
                        for row in self.report("task-graph", inputs=inputs)["rows"])
                    for inputs in (None, [self.archive])))

    def test_a_hybrid_job_and_a_part_of_it(self):
        self.record_job("mpich", 2, mpi_harness.program("hybrid", "mpich"))
        whole = self.export(self.run_folder)["kinds"]
        self.assertGreater(whole["ThreadFork"], 0)
        [(half,)] = self.sql("select min(start) from spans where name = 'MPI_Allreduce'")
        for flags in (("--rank", "1"), ("--end", f"{half}ns"), ("--focus", "MPI_Init")):
            self.assertLess(self.export(*flags, self.run_folder)["kinds"]["Enter"], whole["Enter"])

    def test_regions_marks_and_counters(self):
        self.record(regions_program(), "phases")
        found = self.export(self.run_folder)
        self.assertLessEqual(self.counts("flat").items(), found["visits"].items())
        self.assertEqual(found["kinds"]["Metric"], len(self.sql("select * from counters")))

    def test_legion_logs(self):
        inputs = test_legion.greeting_run()(self.folder / "logs")
        self.assertEqual(self.export(*inputs)["visits"]["top"], 2)
        self.assertEqual(*(self.report("tree", inputs=given).paths("self")
                           for given in (inputs, [self.archive])))

    def test_an_archive_is_not_written_over_and_a_failure_leaves_none(self):
        self.record(regions_program(), "phases")
        self.export(self.run_folder)
        for output, status, word in ((self.archive, 1, "already"), ("-", 2, "folder"),
                                     (self.run_file, 1, "Not a directory")):
            self.assertIn(word, self.heddle("export", "--to", "otf2", "-o", output, self.run_folder,
                                            status=status).stderr)
        self.record("true")
        self.assertIn("no samples", self.heddle("export", "--to", "otf2", "-o", "empty",
                                                self.run_folder, status=1).stderr)
        self.assertEqual(list((self.folder / "empty").iterdir()), [])
