"""What the tests of tasks share."""
import collections
import json
import os
import pathlib

from harness import LINK_HEDDLE, PROGRAMS, SOURCE, Case, build, need

EXPECTED = json.loads((PROGRAMS / "openmp" / "expected.json").read_text())
COMPILERS = ("clang", "gcc")
CURRENT_LIBOMP = pathlib.Path(os.environ.get("HEDDLE_CURRENT_LIBOMP",
                                             SOURCE / "build-libomp" / "libomp.so.5"))


def workload(name, compiler="clang"):
    return build(f"openmp/{name}.c", "-fopenmp", compiler=compiler)


def constructs(compiler="clang"):
    return build("tasks/constructs.c", "-fopenmp", *LINK_HEDDLE, compiler=compiler)


def api_program():
    return build("tasks/api.c", *LINK_HEDDLE)


def line_of(source, tag):
    """The line of a file of tests/programs that ends in `// @tag`."""
    lines = (PROGRAMS / source).read_text().splitlines()
    [number] = [at + 1 for at, line in enumerate(lines) if line.endswith(f" @{tag}")]
    return number


class TaskCase(Case):
    def setUp(self):
        super().setUp()
        self.env = {key: value for key, value in self.env.items()
                    if not key.startswith(("OMP_", "GOMP_", "KMP_"))}
        self.env["OMP_NUM_THREADS"] = "2"

    def use_current_libomp(self):
        need(CURRENT_LIBOMP.exists(), "a current libomp (scripts/install-libomp)")
        (self.folder / "libomp.so.5").symlink_to(CURRENT_LIBOMP)
        self.env["LD_LIBRARY_PATH"] = str(self.folder)

    def sql(self, statement, *flags):
        """Rows as tuples."""
        done = self.heddle("query", "--format", "json", *flags, statement, self.run_folder)
        return [tuple(row.values()) for row in json.loads(done.stdout)["rows"]]

    def edges(self, names):
        """Parents by child, and dependences, with tasks named as `names` says by number."""
        rows = self.report("task-graph")["rows"]
        names = {0: "implicit", **names}
        parents = {names[row["target"]]: names[row["source"]]
                   for row in rows if row["kind"] == "creates"}
        return parents, sorted([names[row["source"]], names[row["target"]]]
                               for row in rows if row["kind"] == "depends")

    def counts_by_line(self):
        counts = collections.Counter()
        for row in self.report("tasks")["rows"]:
            counts[row["line"]] += row["count"]
        return counts

    def longest_chain_of_diamond(self):
        """Task numbers. It is the first of these, unless the machine has stalled a thread."""
        took = dict(self.sql("select id, total from tasks"))
        return max([1, 2, 3, 5, 6], [1, 2, 4, 5, 6], [7],
                   key=lambda chain: sum(took[task] for task in chain))

    def findings(self):
        return {row["kind"]: row["finding"] for row in self.report("summary")["rows"]}

    def assert_whole_graph(self):
        path = self.report("critical-path")
        self.assertEqual(path.errors(), {})
        self.assertFalse(path["incomplete"])
        self.assertFalse({"cycle", "unknown_task", "no_tasks"} & set(path.problems()))
        self.assertEqual(sum(row["total"] for row in path["rows"]), path["span"])
        self.assertEqual(sum(row["work"] for row in path["rows"]), path["work"])
        return path
