"""Jobs of several ranks: how their files come together, what is wrong with them, and readers."""
import json
import os
import re
import shlex
import select
import shutil
import signal
import socket
import subprocess

from harness import HEDDLE, MILLISECOND, build, need, wait_until
from mpi_harness import EXPECTED, MpiCase, each_mpi, expected_matrix, matrix, program

RING = expected_matrix("ring")
TWO_RING = {(0, 1): (10, 10240), (1, 0): (10, 20480)}
VIEWS = ("summary", "flat", "tree", "threads", "messages", "waits", "critical-path", "efficiency")


def rank_files(ranks):
    return [f"rank{rank}.heddle" for rank in range(ranks)]


class Jobs(MpiCase):
    def files(self, folder="run.heddle"):
        return sorted(os.listdir(self.folder / folder))

    def missing(self):
        return [problem["message"] for problem in self.report("flat")["problems"]
                if problem["kind"] == "missing_rank"]

    def as_rank(self, rank, *words, job=7, **options):
        """Of three, as srun starts them."""
        slurm = {"SLURM_PROCID": str(rank), "SLURM_NTASKS": "3", "SLURM_JOB_ID": str(job),
                 "SLURM_STEP_ID": "0"}
        return self.heddle("record", "--quiet", *words, env={**self.env, **slurm}, **options)

    @each_mpi
    def test_default_names_are_shared_and_numbered(self, mpi):
        for name in ("ring.heddle", "ring-2.heddle"):
            said = self.launch(mpi, 2, HEDDLE, "record", program("ring", mpi)).stderr
            self.assertEqual(said.count(f"heddle report {name}"), 1)
            self.assertEqual(self.files(name), rank_files(2))
            self.assert_messages(TWO_RING, inputs=[])
        self.assertEqual(self.files("."), ["ring-2.heddle", "ring.heddle"])
        for name in self.files("."):
            shutil.rmtree(self.folder / name)

    @each_mpi
    def test_a_run_is_replaced_only_by_force_and_then_wholly(self, mpi):
        ring, refuses = program("ring", mpi), (HEDDLE, "record", "-o", self.run_folder)
        self.record_job(mpi, 3, ring)
        # The other rank is not recorded, and must not be left waiting.
        refused = self.launch(mpi, 1, *refuses, ring, ":", "-np", 1, ring, status=125)
        self.assertIn("exists already", refused.stderr)
        self.assertEqual(self.files(), rank_files(3))
        self.record_job(mpi, 2, ring)
        self.assertEqual(self.files(), rank_files(2))
        self.assert_messages(TWO_RING)

    def test_the_launcher_gets_a_refusal_before_it_is_told_to_end_the_job(self):
        launcher, rank = socket.socketpair()
        self.env.update(MPI_LOCALRANKID="0", PMI_RANK="0", PMI_SIZE="2", PMI_FD=str(rank.fileno()))
        with launcher, rank:
            process = self.start_recording("true", flags=["--wrong"], pass_fds=[rank.fileno()])
            select.select([process.stderr], [], [])
            self.assertEqual(select.select([launcher], [], [], 0.1)[0], [])
            self.assertIn("--wrong", process.stderr.read())
            self.assertEqual(launcher.recv(100), b"cmd=abort exitcode=2\n")

    @each_mpi
    def test_the_launcher_itself_is_recorded(self, mpi):
        self.record(*self.launcher(mpi, 4), program("nonblocking_split", mpi))
        report = self.assert_messages(expected_matrix("nonblocking_split"))
        self.assertEqual((report["run"]["ranks"], report.errors()), (4, {}))
        ranks = {row["name"][:6]: row["rank"] for row in self.report("threads")["rows"]}
        self.assertIsNone(ranks["prteru" if "prteru" in ranks else "mpirun"])

    def test_two_jobs_of_one_script_stay_apart(self):
        line = shlex.join(map(str, [*self.launcher("mpich", 2), program("ring", "mpich")]))
        self.record("sh", "-c", f"{line}; {line}")
        self.assert_messages({pair: (2 * count, 2 * size)
                              for pair, (count, size) in TWO_RING.items()})

    def test_ranks_that_the_launcher_does_not_name(self):
        ring = program("ring", "mpich")
        for flags in ([], ["--force", "-o", "env.heddle"]):
            record = shlex.join(map(str, [HEDDLE, "record", "--quiet", *flags, "--"]))
            self.launch("mpich", 4, "sh", "-c", f"r=$PMI_RANK; unset PMI_RANK; exec {record} "
                        f"env PMI_RANK=$r {ring}")
            self.assertEqual(self.files("."), ["env.heddle"])
            self.assertEqual(self.files("env.heddle"), rank_files(4))
            self.assertEqual(self.assert_messages(RING, inputs=[]).errors(), {})

    def test_srun_and_disks_of_nodes(self):
        for rank in range(3):
            self.as_rank(rank, "-o", f"node{rank // 2}", "true")
        self.assertEqual(self.report("flat", inputs=["node0", "node1"]).errors(), {})
        for node in ("node0", "node1"):
            shutil.copytree(self.folder / node, self.run_folder, dirs_exist_ok=True)
        report = self.report("flat")
        self.assertEqual((report["run"]["ranks"], report.errors()), (3, {}))
        self.assertEqual(report.problems()["no_mpi"], 3)
        self.as_rank(2, "-o", "node0", "true", job=8, status=125)

    def test_an_installed_copy_that_was_moved(self):
        prefix = self.install().rename(self.folder / "moved here")
        self.env["TMPDIR"] = str(self.folder)
        self.launch("mpich", EXPECTED["ring"]["ranks"], prefix / "bin" / "heddle", "record", "-o",
                    self.run_folder, program("ring", "mpich"))
        self.assert_messages(expected_matrix("ring"))

    def test_ranks_unpack_the_debug_files_of_the_system_only_if_asked(self):
        def lines_in_libc(ranks):
            self.record_job("mpich", ranks, program("pingpong", "mpich"))
            query = "select count(line) as n from frames where module like '%libc.so%' and line"
            said = self.command(HEDDLE, "query", "--format", "json", query, self.run_folder)
            return json.loads(said.stdout)["rows"][0]["n"]
        need(lines_in_libc(1), "libc has no debug file")
        self.assertEqual(lines_in_libc(2), 0)
        self.assertIn("__libc_start_call_main", self.report("flat").column("total"))
        self.env["HEDDLE_DEBUG_PATH"] = "/usr/lib/debug"
        self.assertGreater(lines_in_libc(2), 0)

    def test_a_batch_script_is_no_rank(self):
        self.env.update(SLURM_PROCID="0", SLURM_NTASKS="64", SLURM_JOB_ID="7")
        self.record("true")
        self.heddle("check")

    def test_a_rank_that_cannot_be_recorded_runs_on(self):
        done = self.as_rank(1, "-o", "/dev/null/run", "echo", "computed")
        self.assertEqual(done.stdout, "computed\n")
        self.assertIn("rank 1 runs on without being recorded", done.stderr)

    @each_mpi
    def test_only_some_ranks_are_recorded(self, mpi):
        split = program("nonblocking_split", mpi)
        self.launch(mpi, 1, *self.recorder, split, ":", "-np", 3, split)
        self.assert_messages({(0, 3): (3, 48)}, unmatched=3 + 4)
        self.assertEqual(self.missing(), ["1 of 4 ranks; ranks 1-3: file is missing"])

    @each_mpi
    def test_a_rank_dies(self, mpi):
        for mode, status in EXPECTED["rank_dies"]["exit_status"][mpi].items():
            with self.subTest(mode=mode):
                done = self.record_job(mpi, 2, program("rank_dies", mpi), mode, status=None)
                # MPICH may tell of the rank that it has killed instead.
                self.assertIn(done.returncode, (status, 9 if mpi == "mpich" else status))
                # The launcher does not wait for the collector of a rank that it kills.
                wait_until(lambda: "recording" not in self.report("messages").problems())
                self.assertEqual(self.assert_messages(expected_matrix("rank_dies")).errors(), {})
                said = self.findings("unfinished")
                if mode == "abort" and self.calls("MPI_Recv") == [6, 6]:
                    self.skipTest("this MPI's MPI_Abort returns, as that of MPICH 4.2 does")
                self.assertRegex(said, r"Rank 0 was in MPI_Recv at rank_dies.c:\d+ for [^,]*, "
                                       "waiting for a message from rank 1 with tag 99")
                self.assertIn("Rank 1 was " + ("in MPI_Abort" if mode == "abort" else "outside"),
                              said)

    def test_a_deadlock_is_named_without_a_timeline(self):
        words = [*self.launcher("openmpi", 4), *self.recorder, "--timeline-size", "0",
                 program("cases"), "deadlock"]
        with subprocess.Popen(list(map(str, words)), env=self.env, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
            try:
                self.assertEqual([job.stdout.readline() for _ in range(4)], [b"stuck\n"] * 4)
                wait_until(lambda: "Ranks 2-3" in (said := self.findings("unfinished"))
                           and "still running. It was in a deadlock" in said)
            finally:
                job.send_signal(signal.SIGTERM)
        said = self.findings("unfinished")
        self.assertIn("deadlock: ranks 0-1 waited for each other", said)
        self.assertRegex(said, r"Ranks 2-3 were in MPI_Barrier at .*waiting for ranks 0-1 to join")
        self.assertEqual([(row["name"], row["cause_rank"], row["tag"])
                          for row in self.report("unfinished")["rows"]],
                         [("MPI_Recv", 1, 5), ("MPI_Wait", 0, 6), *[("MPI_Barrier", 0, None)] * 2])

    def stop_when(self, ranks, case, is_time):
        """Returns the findings about a job that would never end."""
        words = [*self.launcher("openmpi", ranks), *self.recorder, program("cases"), case]
        shutil.rmtree(self.run_folder, ignore_errors=True)
        with subprocess.Popen(list(map(str, words)), env=self.env, stdin=subprocess.DEVNULL,
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
            try:
                view = [HEDDLE, "report", "--view", "unfinished", self.run_folder]
                wait_until(lambda: is_time(subprocess.run(view, capture_output=True, text=True)))
            finally:
                job.send_signal(signal.SIGTERM)
        return self.findings("unfinished")

    def test_only_needs_that_are_unmet_are_blamed(self):
        said = self.stop_when(3, "halo", lambda view: re.search(r" s +in MPI_Waitall", view.stdout))
        self.assertIn("deadlock: ranks 0, 2 waited for each other", said)
        row = self.report("unfinished")["rows"][0]
        self.assertEqual((row["cause_rank"], row["waits_for"]),
                         (2, "a message from rank 2 with tag 2"))
        self.assertTrue(self.report("waits")["incomplete"])

    def test_polls_between_work_are_no_deadlock(self):
        said = self.stop_when(2, "overlap", lambda view: re.search(r" s +after", view.stdout))
        self.assertNotIn("deadlock", said)
        rows = self.report("unfinished")["rows"]
        self.assertEqual([row["name"] for row in rows], ["MPI_Test"] * 2)
        self.assertFalse(all(row["inside"] for row in rows))  # Its end may find one in a poll.

    def test_collectives_that_do_not_match(self):
        said = self.stop_when(2, "mismatch", lambda view: "has met" in view.stdout)
        self.assertIn("MPI_Barrier has met MPI_Allreduce", said)

    @each_mpi
    def test_calls_go_on_after_a_jump_out_of_one(self, mpi):
        self.record_job(mpi, 2, program("cases", mpi), "jump")
        self.assert_messages({(0, 1): (100, 400)})
        self.assertEqual(self.calls("MPI_Barrier"), [2, 2])  # One is deeper than a path.

    def test_waits_that_are_not_known_are_marked(self):
        self.record_job("mpich", 2, program("cases", "mpich"), "fence")
        self.assertGreater(self.waited(name="MPI_Bcast", kind="late_receiver", cause_rank=1), 50)
        took = self.report("flat", "--metric", "time").column("total")
        self.assertGreater(took["MPI_Win_fence"], 50 * MILLISECOND)
        # Ranks that share a core may take longer to make the window.
        longest = max(("MPI_Win_create", "MPI_Win_fence", "MPI_Win_free"), key=took.get)
        self.assertIn(f"most of all {longest}.", self.findings("unknown_waits"))
        for view in ("waits", "critical-path", "efficiency"):
            self.assertTrue(self.report(view)["incomplete"])
        query = "select sum(duration) as total from waits"
        said = self.command(HEDDLE, "query", "--format", "json", query, self.run_folder).stdout
        self.assertEqual(json.loads(said)["rows"][0]["total"], self.report("waits")["total"])

    def test_a_timeline_that_fills_at_once_keeps_its_start(self):
        self.record_job("mpich", 1, program("pingpong", "mpich"), 1000000,
                        flags=("--timeline-size", "1M"))
        self.assertIn("timeline_full", self.report("flat").problems())
        query = "select count(*) as n from messages"
        said = self.command(HEDDLE, "query", "--format", "json", query, self.run_folder).stdout
        self.assertGreater(json.loads(said)["rows"][0]["n"], 20000)

    def test_messages_outlast_the_timeline(self):
        self.record_job("openmpi", 2, program("cases"), "volleys", flags=["--timeline-size", "8K"])
        self.assert_messages({(0, 1): (100_000, 400_000), (1, 0): (100_000, 400_000)})
        waits = self.report("waits")
        self.assertLess(waits["covered"]["end"], waits["run"]["duration"])

    def test_bad_rank_files(self):
        self.record_job("openmpi", 4, program("ring"))
        whole = [(self.run_folder / name).read_bytes() for name in rank_files(4)]
        self.run_file.write_bytes(b"")
        self.assertEqual(self.missing(), ["3 of 4 ranks; rank 0: file is empty"])
        self.assert_messages({pair: RING[pair] for pair in RING if pair[0]}, unmatched=20)
        self.heddle("check", status=1)
        (self.run_folder / "rank2.heddle").unlink()
        (self.run_folder / "rank3.heddle").write_bytes(whole[3][:-10])
        self.assertEqual(self.missing(), ["2 of 4 ranks; rank 0: file is empty; "
                                          "rank 2: file is missing; rank 3: file is cut short"])
        for view in VIEWS:
            self.assertIn("missing_rank", self.report(view).errors())

    def test_files_of_another_job_are_left_out(self):
        self.record_job("openmpi", 4, program("ring"))
        self.run_folder.rename(self.folder / "earlier")
        self.record_job("openmpi", 4, program("ring"))
        shutil.copy(self.run_file, self.run_folder / "a-copy.heddle")
        self.assertEqual(self.assert_messages(RING).errors(), {"other_job": 1})
        shutil.copy(self.folder / "earlier" / "rank1.heddle", self.run_folder)
        self.assertEqual(self.missing(), ["3 of 4 ranks; rank 1: file is of another job"])

    def test_ranks_in_time_namespaces(self):
        need(self.command("unshare", "--time", "true", status=None).returncode == 0,
             "time namespaces")
        for elsewhere in ("", "hostname node$r;"):  # With a name of its own, its clock is a guess.
            record = shlex.join(map(str, [*self.recorder, program("late_sender")]))
            self.launch("openmpi", 2, "sh", "-c", "r=$OMPI_COMM_WORLD_RANK; exec unshare --uts "
                        f'--time --monotonic $((r * 5000)) sh -c "{elsewhere} exec {record}"')
            report = self.assert_messages(expected_matrix("late_sender"))
            self.assertLess(report["run"]["duration"], 60 * 10**9)
            self.assertGreater(self.waited(rank=1, kind="late_sender"), 150)
            self.assertGreater(self.waited(rank=0, kind="late_receiver"), 60)
            spins = self.report("flat", "--by", "rank", "--focus", "spin_ms")
            self.assertEqual({row["by"]["rank"] for row in spins["rows"]}, {0, 1})

    def test_the_tree_spreads_over_ranks(self):
        self.record_job("openmpi", 3, program("cases"), "chain")
        by_rank = self.regions("--by", "rank")["rows"]
        for row in self.regions()["rows"]:
            totals = [sum(each["total"] for each in by_rank
                          if (each["name"], each["by"]["rank"]) == (row["name"], rank))
                      for rank in range(3)]
            self.assertEqual((row["min"], row["mean"], row["max"], row["max_rank"]),
                             (min(totals), sum(totals) // 3, max(totals),
                              totals.index(max(totals))))
        # A rank that the machine has stalled is slow too, and may rightly be named.
        waits = self.report("waits")["rows"]
        blames = [sum(row["total"] * ((row["cause_rank"] == rank) - (row["rank"] == rank))
                      for row in waits) for rank in range(3)]
        lead = blames[2] - max(*blames[:2], 100 * MILLISECOND)
        self.assertGreater(lead, 0)
        if lead > 0:
            self.assertRegex(self.findings("slow_rank"), "^Rank 2 .* prepare")

    @each_mpi
    def test_any_number_of_readers_gives_the_same_answer(self, mpi):
        self.record_job(mpi, 4, program("hybrid", mpi))
        (self.run_folder / "rank2.heddle").write_bytes(self.run_file.read_bytes()[:20])
        self.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # MPI leaks.
        for number, flags in enumerate([*(("--view", view) for view in VIEWS),
                                        ("--by", "rank", "--start", "30ms")]):
            words = ("report", "--format", "json", *flags)
            alone = self.heddle(*words, "--jobs", 1)
            self.assertTrue(json.loads(alone.stdout)["rows"] or "messages" in flags)
            for done in (self.heddle(*words, "--jobs", 3),
                         self.launch(mpi, (2, 3, 5)[number % 3], HEDDLE, *words)):
                self.assertEqual((done.stdout, done.stderr), (alone.stdout, alone.stderr))
        wrong = self.launch(mpi, 2, HEDDLE, "report", "absent", status=1)
        self.assertEqual(len(re.findall("^heddle: ", wrong.stderr, re.M)), 1)

    def test_under_a_launcher_notes_come_first(self):
        self.record_job("mpich", 2, program("ring", "mpich"))
        (self.run_folder / "rank1.heddle").unlink()
        self.env["ASAN_OPTIONS"] += ":detect_leaks=0"
        for words in (("report",), ("query", "select 1")):
            done = self.launch("mpich", 2, "sh", "-c", '"$@" 2>&1', "sh", HEDDLE, *words)
            self.assertRegex(done.stdout, r"(?s)\Aheddle: error: .*missing.*\n[^h]")
            self.assertEqual(done.stdout.count("heddle: error"), 1)

    def test_each_reader_lets_its_mpi_sign_off(self):
        self.record_job("mpich", 2, program("ring", "mpich"))
        self.env["ASAN_OPTIONS"] += ":detect_leaks=0:verify_asan_link_order=0"
        library = build("mpi/signs_off.c", "-shared", "-fPIC")
        done = self.launch("mpich", 3, "env", f"LD_PRELOAD={library}", HEDDLE, "report")
        self.assertEqual(done.stderr.count("signed off"), 3)

    def test_messages_are_rows_in_sql(self):
        self.record_job("openmpi", 4, program("ring"))
        done = self.heddle("query", "--format", "json", """select source, target, count(*) count,
            sum(bytes) bytes from messages where received >= sent and tag < 10 group by 1, 2""")
        self.assertEqual(matrix(json.loads(done.stdout)), RING)
