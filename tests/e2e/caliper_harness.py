"""What the tests of the stand-in for Caliper share."""
import re

from harness import LIBRARIES, SOURCE, build
from mpi_harness import MpiCase

STAND_IN = LIBRARIES / "heddle" / "caliper"
LINK_CALIPER = (f"-I{SOURCE}/include", f"-L{STAND_IN}", f"-Wl,-rpath,{STAND_IN}", "-lcaliper")
COUNTED = "runtime-report,region.count"
SOLVER = {"main": 1, "main;setup": 1, "main;setup;café, a=b": 1, "main;steps": 5,
          "main;steps;matvec": 4, "main;steps;dot": 4}
HEADING = re.compile(
    rb"(?:(?:Min|Max|Avg) time/rank|Time %(?: \(\w\))?|Time \(\w+\)|Total \w+|Avg \w+|Mem HWM MB|"
    rb"Bytes \w+|(?:Calls|Count|Nsec)\S* \(\w+\)|\S+) +")


def annotated():
    return build("caliper/annotated.c", *LINK_CALIPER)


def tables(text):
    """Each tree, as cells by path and heading. It cuts by bytes, as a script would."""
    found = []
    for line in text.encode().splitlines():
        if re.match(rb"(Path|Function) ", line):
            columns, names = [*HEADING.finditer(line)], []
            found.append({})
        elif found and not line.startswith((b"heddle", b"==")) and line.endswith(b" "):
            name = line[:columns[0].end()].decode().rstrip()
            names[(len(name) - len(name.lstrip())) // 2:] = [name.lstrip()]
            found[-1][";".join(names)] = {
                column[0].decode().strip(): line[column.start():column.end()].decode().strip()
                for column in columns[1:]}
    return found


def column(table, heading="Calls (total)"):
    return {path: float(cells[heading]) for path, cells in table.items() if cells[heading]}


class CaliperCase(MpiCase):
    def setUp(self):
        super().setUp()
        self.temporary = self.folder / "temporary"
        self.temporary.mkdir()
        self.env["TMPDIR"] = str(self.temporary)

    def configured(self, config, *command, **options):
        """The command is over once nobody holds its output, and so is any report."""
        done = self.command(*command, env={**self.env, "CALI_CONFIG": config}, **options)
        self.assertEqual([*self.temporary.glob("heddle*"), *self.folder.glob(".heddle*")], [])
        return done

    def table(self, config, *command, **options):
        done = self.configured(config, *command, **options)
        found = tables(done.stdout + done.stderr)
        self.assertEqual(len(found), 1, done.stdout + done.stderr)
        return found[0]
