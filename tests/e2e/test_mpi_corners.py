"""What the standard, or one MPI, allows and few programs do."""
from harness import need
from mpi_harness import MPIS, MpiCase, each_mpi, matrix, program


def corners(mpi):
    return program("corners", mpi, "-fPIC", "-no-pie")


class Corners(MpiCase):
    def run_cases(self, mpi, *names, ranks=2):
        need(mpi in MPIS, mpi)
        return self.record_job(mpi, ranks, corners(mpi), *names)

    def assert_as_unrecorded(self, mpi, name, pattern):
        said = self.run_cases(mpi, name).stdout
        self.assertRegex(said, pattern)
        self.assertEqual(said, self.launch(mpi, 2, corners(mpi), name).stdout)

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

    def test_the_stale_status_of_an_exchange_is_not_believed(self):
        self.run_cases("mpich", "failed_test", "wildcard_exchange")
        report = self.report("messages")
        self.assertEqual((report["unmatched"], report.problems()["unknown_peer"]), (2, 2))

    def test_errors_that_are_reported_as_success(self):
        self.run_cases("mpich", "forgiven_errors")
        self.assert_messages({(0, 1): (1, 5), (1, 0): (1, 5)})

    @each_mpi
    def test_a_handler_that_changes_the_code(self, mpi):
        self.run_cases(mpi, "forgiven_null_pointer", "groups_at_once", "renamed_error")
        self.assert_messages({(0, 1): (20, 80), (1, 0): (20, 80)})

    @each_mpi
    def test_an_error_handler_in_fortran(self, mpi):
        for binding in ("-DUSE_MPIFH", "-DUSE_F08"):
            done = self.record_job(mpi, 2, program("forgiving.F90", mpi, binding))
            self.assertEqual(done.stdout, "errors=2\n")
            self.assert_messages({(0, 1): (1, 4), (1, 0): (1, 4)})

    @each_mpi
    def test_an_error_code_that_mpi_does_not_know(self, mpi):
        self.assert_as_unrecorded(mpi, "made_up_error", "errors=1")

    @each_mpi
    def test_a_list_without_statuses_fails_as_it_would_have(self, mpi):
        self.assert_as_unrecorded(mpi, "truncated_in_list", "failed=")
        report = self.report("messages")
        self.assertEqual(matrix(report), {(0, 1): (5, 24)})
        self.assertLessEqual(report["unmatched"], 1)  # The one that failed.

    @each_mpi
    def test_lists_with_wildcards_get_statuses(self, mpi):
        self.run_cases(mpi, "many_wildcards")
        self.assert_messages({(0, 1): (3000, 12_000)})

    def test_a_cancellation_during_a_wait_without_statuses_is_marked(self):
        self.run_cases("openmpi", "cancelled_during_wait")
        self.assertIn("unknown_peer", self.report("messages").problems())

    def test_a_list_that_is_started_in_part_is_marked(self):
        self.run_cases("mpich", "failed_start")
        self.assertEqual(self.report("messages").problems()["unknown_peer"], 1)

    def test_with_too_many_handlers_calls_are_only_timed(self):
        self.run_cases("mpich", "many_handlers", "forgiven_errors", "forgiven_null_pointer")
        self.assertEqual(self.assert_messages({}).problems()["unseen_handler"], 2)
        self.assertEqual(self.calls("MPI_Sendrecv_replace"), [1, 1])
        self.assertEqual(self.report("unfinished")["rows"], [])

    @each_mpi
    def test_waits_in_matched_probes_and_in_asking_for_a_status(self, mpi):
        self.run_cases(mpi, "asked_and_freed", "matched_late")
        report = self.assert_messages({(0, 1): (2, 200_000), (1, 0): (2, 8)})
        self.assertNotIn("unknown_peer", report.problems())
        for name, kind in (("Request_get_status", "late_sender"), ("Mprobe", "late_sender"),
                           ("Ssend", "late_receiver"), ("Send", "late_receiver")):
            self.assertGreater(self.waited(name=f"MPI_{name}", kind=kind), 20)

    def test_a_collective_that_ends_before_its_last_member_comes(self):
        self.run_cases("mpich", "sparse_exchange", ranks=3)
        self.assertGreater(self.waited(rank=0, name="MPI_Alltoallv", cause_rank=1), 100)
        self.assertGreater(self.report("critical-path")["span"], 200e6)

    def test_communicators_that_threads_make_at_once(self):
        self.run_cases("openmpi", "groups_at_once")
        self.assert_messages({(0, 1): (20, 80), (1, 0): (20, 80)})

    def test_what_cannot_be_followed_is_marked(self):
        for case in ("cancelled_and_freed", "without_a_world"):
            self.run_cases("mpich", case)
            self.assertEqual(self.report("waits").problems()["unknown_peer"], 2)
