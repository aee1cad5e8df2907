"""The programs that break profilers, linked with the stand-in for Caliper."""
import collections
import functools

from caliper_harness import LINK_CALIPER, CaliperCase, column, tables
from harness import build
from hazards import FOLDER, HAZARDS, build_hazard
from mpi_harness import MPIS

REPORT = "runtime-report,calc.inclusive"
CONFIGS = {
    "nothing": "",
    "a_report": REPORT,
    "everything": f"{REPORT},region.count,mem.highwatermark,io.bytes,profile.mpi,"
                  "sample-report(callpath,output=samples)",
}
# These are about `record`'s own timer, or its place beside a sanitizer.
OTHERS = ("reset_signals", "sigwait", "full_stack", "signal_stacks", "asan_", "tsan_")


class Hazards(CaliperCase):
    def assert_regions(self, done, config, expected):
        self.assertRegex(done.stdout, r"^ok \w+\n$")
        if not config:
            self.assertEqual(done.stderr, "")
            return
        found = tables(done.stderr)
        self.assertEqual({path for table in found for path in table} - {*expected}, set())
        certain = {path: count for path, count in expected.items() if count}
        self.assertEqual({*certain} - {path for table in found for path in table}, set())
        if "region.count" in config:
            counts = sum((collections.Counter(column(table)) for table in found),
                         collections.Counter())
            self.assertEqual({path: counts[path] for path in certain}, certain)

    def check(self, command, config):
        name, *arguments = command.split()
        (self.folder / "plugins").symlink_to(FOLDER / "plugins")
        done = self.configured(config, build_hazard(name, libraries=LINK_CALIPER), *arguments)
        self.assert_regions(done, config, HAZARDS[command])

    def check_one_rank(self, config):
        for mpi in MPIS:
            program = build("hazards/mpi_one_rank.c", "-Wl,--no-as-needed", *LINK_CALIPER,
                            compiler=f"mpicc.{mpi}")
            done = self.configured(config, *self.launcher(mpi, 2), program)
            self.assert_regions(done, config, {"write_output": 1, "MPI_Finalize": None})


for kind, text in CONFIGS.items():
    setattr(Hazards, f"test_mpi_one_rank_with_{kind}",
            functools.partialmethod(Hazards.check_one_rank, text))
    for hazard in HAZARDS:
        if not hazard.startswith(OTHERS):
            setattr(Hazards, f"test_{hazard.replace(' ', '_')}_with_{kind}",
                    functools.partialmethod(Hazards.check, hazard, text))
