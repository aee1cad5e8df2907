"""The MPI probe: calls and messages of real programs, under both MPIs."""
import collections
import re
import shutil

from harness import PROGRAMS, SOURCE, build, need, need_tool, samplers
from mpi_harness import EXPECTED, MpiCase, each_mpi, expected_matrix, program

MELT = "/usr/share/lammps/examples/melt/in.melt"


class Mpi(MpiCase):
    def assert_as_expected(self, name, done):
        self.assertEqual(done.stdout.strip(), EXPECTED[name]["stdout"])
        self.assertEqual(self.assert_messages(expected_matrix(name)).errors(), {})
        for call, counts in EXPECTED[name]["calls"].items():
            self.assertEqual(self.calls(call), counts, call)

    @each_mpi
    def test_workloads(self, mpi):
        for name in ("ring", "nonblocking_split", "collectives", "pingpong", "hybrid"):
            with self.subTest(name=name):
                self.assert_as_expected(
                    name, self.record_job(mpi, EXPECTED[name]["ranks"], program(name, mpi)))
        tasks = self.report("tasks", "--by", "rank")["rows"]
        self.assertEqual(sorted((row["by"]["rank"], row["count"]) for row in tasks),
                         [(0, 2), (1, 4)])

    @each_mpi
    def test_all_fortran_bindings(self, mpi):
        for flag in EXPECTED["exchange.F90"]["builds"]:
            with self.subTest(flag=flag):
                exchange = program("exchange.F90", mpi, *filter(None, [flag]))
                self.assert_as_expected("exchange.F90", self.record_job(mpi, 2, exchange))
                places = {row["name"] for row in self.report("critical-path")["rows"]}
                self.assertIn("MPI_Send at exchange.F90:28", places)

    def test_python_loads_it_late(self):
        has_module = self.command("/usr/bin/python3", "-c", "import mpi4py", status=None)
        need(has_module.returncode == 0 or "CI" in self.env, "python3-mpi4py")
        self.assert_as_expected("exchange.py", self.record_job(
            "openmpi", 2, "/usr/bin/python3", PROGRAMS / "mpi" / "exchange.py"))

    @each_mpi
    def test_every_form_of_message(self, mpi):
        done = self.record_job(mpi, 3, program("forms", mpi))
        lines = re.findall(r"sent (\d+) (\d+) (\d+) (\d+)", done.stdout)
        self.assertEqual(len(lines), 9)
        report = self.assert_messages({(int(source), int(target)): (int(count), int(size))
                                       for source, target, count, size in lines})
        self.assertNotIn("unknown_peer", report.problems())
        self.assertEqual(self.calls("MPI_File_write_at_all"), [1, 1, 1])
        self.assertEqual(self.calls("MPI_Allreduce"), [0, 0, 0])  # I/O calls it.

    @each_mpi
    def test_bytes_of_collectives(self, mpi):
        self.record_job(mpi, 2, program("cases", mpi), "collectives")
        for flags in ((), ("--start", "1ns")):  # From the totals, and from the timeline.
            report = self.report("messages", *flags)
            self.assertEqual((report["collective_calls"], report["collective_bytes"]),
                             (2 * 17, 2 * (10 * 8 + 5 * 16)))
        self.assertGreater(self.waited(rank=1, name="MPI_Wait", kind="barrier", cause_rank=0), 50)

    def test_polls_keep_their_count_and_spare_the_timeline(self):
        self.env["OMPI_MCA_mpi_yield_when_idle"] = "0"
        turns = int(self.record_job("openmpi", 2, program("cases"), "polls").stdout)
        self.assertGreater(turns, 100_000)
        self.assertEqual((self.calls("MPI_Test"), self.calls("MPI_Iprobe")), ([0, turns],) * 2)
        replayed = self.report("flat", "--metric", "time", "--start", "1ns")
        self.assertEqual(replayed.row("MPI_Test")["count"], turns)
        spans = self.heddle("query", "--format", "csv", "select count(*) from spans").stdout
        self.assertLess(int(spans.split()[-1]), 300)
        self.assertGreater(self.waited(rank=1, kind="late_sender", cause_rank=0), 100)

    def test_a_pause_keeps_messages_in_order(self):
        self.record_job("openmpi", 2, program("cases"), "pauses")
        self.assert_messages({(0, 1): (1, 4)})
        self.assertGreater(self.waited(rank=1, kind="late_sender"), 50)

    @each_mpi
    def test_without_a_launcher(self, mpi):
        for sampler, flags in [(each, ()) for each in samplers()] + [("timer", ("--hz", "0"))]:
            self.record(program("pingpong", mpi), 10, sampler=sampler, flags=flags)
            self.assert_messages({(0, 0): (10, 80)})
            self.assertIn("MPI_Send at pingpong.c:24", self.report("critical-path").column("total"))
        self.record(program("pingpong", mpi), 10, flags=["--no-mpi"])
        self.assertEqual(self.regions()["rows"], [])

    def test_a_program_finds_no_mpi_that_it_lacks(self):
        self.assertEqual(self.record(build("mpi/looks_for_mpi.c", "-ldl")).stdout, "0 0\n")

    def test_it_is_found_under_any_file_name_and_through_dlsym(self):
        listed = self.command("ldd", program("ring", "mpich")).stdout
        shutil.copy(re.search(r"libmpich\S* => (\S+)", listed)[1], self.folder / "libcray.so")
        self.record(build("mpi/looks_for_mpi.c", "-ldl"), "./libcray.so")
        self.assertEqual(self.region_counts(), {"MPI_Init": 1, "MPI_Finalize": 1})
        self.assertNotIn("unknown_mpi", self.regions().problems())
        self.assertRegex(self.regions()["run"]["metadata"]["mpi"], r"^MPICH Version: \d")

    def test_an_unknown_mpi_is_only_timed(self):
        for flags, name in ((("-DPROFILED",), "HPE MPT 2.25"), ((), "libmock.so")):
            library = build("mpi/mock.c", "-shared", "-fPIC", *flags, name="libmock.so")
            for binding in ("-Wl,-z,now", "-Wl,-z,lazy", "-fno-plt"):
                mock = build("mpi/mock.c", "-DPROGRAM", library, binding)
                done = self.heddle("record", "--force", "-o", self.run_folder, mock)
                self.assertEqual(done.stdout, "0 138\n")
                self.assertRegex(done.stderr, rf"note: .*\({name}\).* timing only")
                self.assertEqual(self.region_counts(), {"MPI_Init": 1, "MPI_Comm_rank": 1,
                                                        "MPI_Sendrecv": 3, "MPI_Finalize": 1})
        self.assertEqual(self.report("messages")["rows"], [])

    @each_mpi
    def test_a_profiling_layer_of_the_program_still_works(self, mpi):
        self.env["LD_PRELOAD"] = str(program("own_tool", mpi, "-shared", "-fPIC"))
        self.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
        self.assertEqual(self.record_job(mpi, 2, program("ring", mpi)).stdout.count("sends=10"), 2)
        self.assertEqual(self.calls("MPI_Send"), [10, 10])

    @each_mpi
    def test_the_table_has_every_function_with_its_arguments(self, mpi):
        need_tool(f"mpicc.{mpi}")
        header = self.command(f"mpicc.{mpi}", "-E", "-xc", "-include", "mpi.h", "/dev/null").stdout
        theirs = {name: 0 if arguments == "void" else arguments.count(",") + 1
                  for name, arguments in re.findall(r"\bint\s+MPI_(\w+)\s*\(([^()]*)\)", header)
                  if not re.search("2c$|2f$|2f08$|toint$|^Abi_|Pcontrol|DUP_FN|"
                                   "Session_set_info", name)}  # Only Open MPI 5 has that.
        table, ours = (SOURCE / "src" / "wire" / "mpi_functions.def").read_text(), {}
        for twins, name, count in re.findall(r"^HD_\w*?(TWINS)?\((\w+), (\d+)", table, re.M):
            ours.update({name + ending: int(count) for ending in ("", "_c" if twins else "")})
        self.assertGreater(len(theirs), 300)
        self.assertEqual({name: ours.get(name) for name in theirs}, theirs)

    def test_lammps_has_the_matrix_of_the_monitor_of_open_mpi(self):
        need_tool("lmp")
        self.env.update(OMPI_MCA_pml="ob1,monitoring", OMPI_MCA_pml_monitoring_enable="2",
                        OMPI_MCA_pml_monitoring_enable_output="3",
                        OMPI_MCA_pml_monitoring_filename="monitor")
        self.record_job("openmpi", 4, "lmp", "-log", "none", "-in", MELT)
        theirs = collections.defaultdict(tuple)
        for path in self.folder.glob("monitor.*.prof"):
            for source, target, size, count in re.findall(
                    r"^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs", path.read_text(), re.M):
                theirs[int(source), int(target)] = (int(count), int(size))
        self.assertGreaterEqual(len(theirs), 8)
        self.assert_messages(theirs)
        self.assertEqual(self.findings("serial"), "")  # It links OpenMP, and uses one thread.

    def test_hpcc_passes_its_own_checks(self):
        need_tool("hpcc")
        shutil.copy(PROGRAMS / "mpi" / "hpccinf.txt", self.folder)
        self.record_job("openmpi", 2, "hpcc")
        self.assertIn("Success=1", (self.folder / "hpccoutf.txt").read_text())
        report = self.report("messages")
        self.assertEqual((report["unmatched"], report.errors()), (0, {}))
        self.assertGreater(report["total"], 10**6)
