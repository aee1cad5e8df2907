"""What the standard, or one MPI, allows and few programs do."""
from harness import need
from mpi_harness import MPIS, MpiCase, matrix, program


class Corners(MpiCase):
    def run_cases(self, mpi, *names):
        need(mpi in MPIS, mpi)
        self.record_job(mpi, 2, program("corners", mpi), *names)

    def test_a_request_that_changes_its_handle(self):
        self.run_cases("openmpi", "restarted_request")
        self.assert_messages({(0, 1): (11, 1_000_004)})

    def test_a_type_that_another_thread_frees(self):
        self.run_cases("mpich", "freed_type")
        report = self.assert_messages({(0, 1): (2, 4), (1, 0): (1, 4)})
        self.assertEqual(report.problems()["unknown_size"], 1)

    def test_errors_that_the_program_survives(self):
        self.run_cases("mpich", "in_place_off_root", "failed_test")
        self.assert_messages({(0, 1): (1, 4), (1, 0): (2, 12)})

    def test_receives_pair_as_they_were_posted_or_prepared(self):
        self.run_cases("mpich", "threads_and_order", "partitions")
        for rank in range(2):
            self.assertGreater(self.waited(rank=rank, name="MPI_Wait", kind="late_sender"), 100)

    def test_wildcards_whose_source_is_not_told(self):
        self.run_cases("mpich", "freed_wildcard", "wildcard_exchange")
        report = self.report("messages")
        self.assertEqual(matrix(report), {(0, 1): (1, 4), (1, 0): (2, 8)})
        self.assertEqual(report["unmatched"], report.problems()["unknown_peer"])
