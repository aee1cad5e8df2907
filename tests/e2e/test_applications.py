"""Real programs, with all of --blocked, --heap, --io and --counters."""
import re

from harness import EVERYTHING, PROGRAMS, need, need_tool
from mpi_harness import MPIS, MpiCase
from test_mpi import MELT


def thermodynamics(output):
    return re.search(r"^ *Step .*?(?=^Loop time)", output, re.M | re.S)[0]


class Applications(MpiCase):
    def test_neuron_with_python(self):
        need_tool("nrniv")
        command = ("/usr/bin/python3", PROGRAMS / "resources" / "cells.py")
        plain = self.command(*command).stdout
        self.assertRegex(plain, r"^400\d ")
        self.assertEqual(self.record(*command, flags=EVERYTHING).stdout, plain)
        self.assertEqual(self.report("flat").errors(), {})
        self.assertGreater(
            self.report("flat", "--metric=alloc_count", "--focus=libnrniv")["total"], 1000)
        self.assertTrue(any(row["file"].endswith("/stdrun.hoc") and row["read_bytes"]
                            for row in self.report("io")["rows"]))

    def test_lammps_under_mpirun(self):
        need_tool("lmp")
        need("openmpi" in MPIS, "Open MPI")
        command = ("lmp", "-log", "none", "-in", MELT)
        plain = self.launch("openmpi", 2, *command).stdout
        recorded = self.record_job("openmpi", 2, *command, flags=EVERYTHING).stdout
        self.assertEqual(thermodynamics(recorded), thermodynamics(plain))
        self.assertEqual(self.report("flat").errors(), {})
        peaks = self.report("flat", "--metric=peak_bytes", "--by=rank",
                            "--focus=LAMMPS_NS::Neighbor")
        self.assertEqual({row["by"]["rank"]
                          for row in peaks["rows"] if row["total"] > 400_000}, {0, 1})
