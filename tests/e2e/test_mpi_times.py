"""Who waited for whom, and for how long. These need a free core for each of two ranks."""
import re

from mpi_harness import EXPECTED, MpiCase, each_mpi, program
from tasks_harness import line_of


class Times(MpiCase):
    def assert_near(self, found, expected):
        self.assertAlmostEqual(found, expected, delta=expected / 10)

    def retry(self, attempt):
        """A shared machine may take a core away at any time."""
        for _ in range(3):
            try:
                return attempt()
            except AssertionError:
                continue
        return attempt()

    @each_mpi
    def test_late_sender(self, mpi):
        def attempt():
            expected = EXPECTED["late_sender"]
            self.record_job(mpi, 2, program("late_sender", mpi))
            self.assert_near(self.waited(kind="late_sender", rank=1, cause_rank=0), 200)
            self.assert_near(self.waited(kind="late_receiver", rank=0, cause_rank=1), 90)
            path = self.report("critical-path")
            self.assert_near(path["span"] / 1e6, expected["run_ms"])
            for rank, time in enumerate(expected["critical_path_ms"]):
                self.assert_near(sum(row["total"] for row in path["rows"]
                                     if row["rank"] == rank) / 1e6, time)
            self.assert_near(path["rows"][0]["span_if_halved"] / 1e6, 190)
            values = self.report("efficiency").column("value")
            for name, value in (("parallel", 0.5), ("load_balance", 0.725),
                                ("communication", 0.69), ("serialisation", 0.69), ("transfer", 1)):
                self.assert_near(values[name], value)
            self.assertRegex(self.findings("slow_rank"),
                             r"^Rank 0 .*MPI_Send at late_sender.c:\d+.* spin_ms")
        self.retry(attempt)
        for call, counts in EXPECTED["late_sender"]["calls"].items():
            self.assertEqual(self.calls(call), counts)

    @each_mpi
    def test_collectives(self, mpi):
        def attempt():
            self.record_job(mpi, 2, program("collectives", mpi))
            for name in ("MPI_Bcast", "MPI_Allreduce", "MPI_Reduce", "MPI_Barrier"):
                self.assert_near(self.waited(kind="barrier" if "Barrier" in name else "collective",
                                             name=name, rank=0, cause_rank=1), 150)
            self.assertLess(self.waited(rank=1), 15)
            self.assert_near(self.report("efficiency").column("value")["load_balance"], 0.5)
        self.retry(attempt)

    def test_threads_within_ranks(self):
        self.env["OMP_WAIT_POLICY"] = "passive"  # There may be only two cores for four threads.

        def attempt():
            self.record_job("mpich", 2, program("hybrid", "mpich"))
            self.assertAlmostEqual(self.waited(name="MPI_Allreduce", rank=0, cause_rank=1), 20,
                                   delta=8)
            values = self.report("efficiency").column("value")
            self.assertAlmostEqual(values["load_balance"], 0.75, delta=0.1)
            self.assertAlmostEqual(values["mpi_load_balance"], 0.75, delta=0.1)
            self.assertAlmostEqual(values["parallel"],
                                   values["mpi_parallel"] * values["openmp_parallel"])
            # The constructors of some libraries spin for longer than the tasks take.
            rows = [row for row in self.report("critical-path")["rows"]
                    if row["name"] != "serial code"]
            self.assertAlmostEqual(sum(row["work"] for row in rows) / 1e6, 120, delta=15)
            self.assertTrue(rows[0]["name"].startswith("task"))
        self.retry(attempt)

    def test_waits_have_their_call_paths(self):
        def attempt():
            self.record_job("openmpi", 2, program("cases"), "paths")
            rows = {re.search("left|right", row["path"])[0]: row
                    for row in self.report("waits")["rows"] if row["name"] == "MPI_Recv"}
            self.assertEqual({side: row["count"] for side, row in rows.items()},
                             {"left": 2, "right": 4})
            self.assert_near(rows["left"]["total"] / 1e6, 80)
            self.assertEqual(rows["left"]["path"], "main > paths > left > receive_from > MPI_Recv")
            self.assertEqual(rows["left"]["line"], line_of("mpi/cases.c", "receive"))
            self.assertEqual(rows["left"]["cause_path"], "main > paths > send_to > MPI_Send")
        self.retry(attempt)
        self.assertEqual(self.region_counts()["step;MPI_Recv"], 6)
