"""What the tests of MPI share. Every job stays on this machine, on loopback and shared memory."""
import functools
import json
import os
import tempfile

from harness import HEDDLE, LINK_HEDDLE, PROGRAMS, Case, build, need_tool

EXPECTED = json.loads((PROGRAMS / "mpi" / "expected.json").read_text())
MPIS = os.environ.get("HEDDLE_MPIS", "openmpi mpich").split()
LAUNCHERS = {
    "openmpi": ("mpirun.openmpi", "--oversubscribe", "--bind-to", "none"),
    "mpich": ("mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-localhost",
              "127.0.0.1"),
}
# Two of Open MPI's launchers that share this folder may remove it from under each other.
SESSIONS = tempfile.TemporaryDirectory(prefix="heddle-mpi-")
os.chmod(SESSIONS.name, 0o777)
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader", "OMPI_MCA_plm": "isolated", "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_orte_tmpdir_base": SESSIONS.name, "UCX_TLS": "self,sm",
}


def program(name, mpi="openmpi", *flags):
    if name.endswith(".F90"):
        return build(f"mpi/{name}", *flags, compiler=f"mpif90.{mpi}")
    more = {"hybrid": ("-fopenmp",), "cases": LINK_HEDDLE}.get(name, ())
    return build(f"mpi/{name}.c", "-w", *flags, *more, compiler=f"mpicc.{mpi}")


def matrix(report):
    return {(row["source"], row["target"]): (row["count"], row["bytes"]) for row in report["rows"]}


def expected_matrix(name):
    return {(pair["from"], pair["to"]): (pair["count"], pair["bytes"])
            for pair in EXPECTED[name]["pairs"]}


def each_mpi(test):
    """Runs a test once with each MPI."""
    @functools.wraps(test)
    def with_each(self):
        for mpi in MPIS:
            with self.subTest(mpi=mpi):
                test(self, mpi)
    return with_each


class MpiCase(Case):
    def setUp(self):
        super().setUp()
        self.env.update(SETTINGS)
        self.recorder = (HEDDLE, "record", "--quiet", "--force", "-o", self.run_folder)

    def launcher(self, mpi, ranks):
        need_tool(LAUNCHERS[mpi][0])
        return *LAUNCHERS[mpi], "-np", ranks

    def launch(self, mpi, ranks, *command, **options):
        return self.command(*self.launcher(mpi, ranks), *command, **options)

    def record_job(self, mpi, ranks, *command, flags=(), **options):
        return self.launch(mpi, ranks, *self.recorder, *flags, "--", *command, **options)

    def assert_messages(self, expected, unmatched=0, **options):
        report = self.report("messages", **options)
        self.assertEqual(matrix(report), expected)
        self.assertEqual((report["unmatched"], report["received_before_sent"]), (unmatched, 0))
        return report

    def calls(self, name):
        """Its count on each rank."""
        report = self.report("flat", "--metric", "time", "--by", "rank")
        counts = {row["by"]["rank"]: row["count"] for row in report["rows"] if row["name"] == name}
        return [counts.get(rank, 0) for rank in range(report["run"]["ranks"])]

    def waited(self, **fields):
        """Milliseconds, of the rows that have these values."""
        return sum(row["total"] for row in self.report("waits")["rows"]
                   if fields.items() <= row.items()) / 1e6

    def findings(self, kind):
        return " ".join(row["finding"] for row in self.report("summary")["rows"]
                        if row["kind"] == kind)
