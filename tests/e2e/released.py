"""released.py FOLDER: writes what this build answers for a release's runs, and what it offers."""
import gzip
import json
import pathlib
import subprocess
import sys

from harness import HEDDLE, LIBRARIES, SOURCE

RELEASES = sorted(path.parent for path in (SOURCE / "tests/released").glob("*/runs"))
# Findings may be added, and the other two read the program's own files.
UNKEPT_VIEWS = ("summary", "source", "disassembly")


def output_of(*words, **options):
    return subprocess.run(words, capture_output=True, text=True, check=False, **options).stdout


def offered(*words):
    return [line.split("\t")[0] for line in output_of(HEDDLE, "--complete", *words).splitlines()]


def interface():
    """Commands, options, views, formats and the symbols that programs link to, one on a line."""
    lines = [f"{command} {option}" for command in offered("") for option in offered(command, "-")]
    lines += [f"report --view {view}" for view in offered("report", "--view", "")]
    lines += [f"export --to {form}" for form in offered("export", "--to", "")]
    for library in (LIBRARIES / "libheddle.so.1", LIBRARIES / "heddle/caliper/libcaliper.so.2"):
        lines += [f"{library.name} {name}" for name in exported_by(library)
                  if "HEDDLE_PRIVATE" not in name]
    return sorted(lines)


def exported_by(library):
    listing = output_of("nm", "-D", "--defined-only", library)
    return [line.split()[-1] for line in listing.splitlines()]


def questions():
    for view in offered("report", "--view", ""):
        if view not in UNKEPT_VIEWS:
            yield f"report --view {view}"
    for metric in ("time", "blocked", "alloc_bytes", "io_bytes"):
        yield f"report --view tree --metric {metric} --by rank"
    for table in output_of(HEDDLE, "query", "-f", "csv", "select name from sqlite_master where "
                           "type = 'table'", RELEASES[0] / "runs/tasks.heddle").split()[1:]:
        yield f"query 'select * from {table} limit 20'"


def answers(release):
    found = {}
    for run in sorted((release / "runs").iterdir()):
        for question in questions():
            line = f"{question} --format json {run.name}"
            if said := output_of("sh", "-c", f'"$0" {line}', HEDDLE, cwd=run.parent):
                found[line] = json.loads(said)
    return found


if __name__ == "__main__":
    folder = pathlib.Path(sys.argv[1])
    (folder / "interface.txt").write_text("\n".join(interface()) + "\n")
    (folder / "answers.json.gz").write_bytes(
        gzip.compress(json.dumps(answers(folder), indent=0).encode(), mtime=0))
