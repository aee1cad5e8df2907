"""Work, span and what follows from them, on programs whose times are known."""
import itertools
import os
import pathlib
import re

from harness import MILLISECOND, need, need_tool
from tasks_harness import COMPILERS, EXPECTED, TaskCase, api_program, constructs, line_of, workload

ATTEMPTS = 20  # A thread that loses its core makes a time too long, and never too short.
MELT = pathlib.Path("/usr/share/lammps/examples/melt/in.melt")


def stolen_part(since=(0, 0)):
    """How much of the machine's time its host has taken, and a mark to measure from."""
    ticks = [int(word) for word in pathlib.Path("/proc/stat").read_text().split()[1:9]]
    return (ticks[7] - since[0]) / max(sum(ticks) - since[1], 1), (ticks[7], sum(ticks))


class Times(TaskCase):
    def assert_near(self, measure, expected):
        """`measure` records, and returns a list of times. `expected` is in milliseconds."""
        best = [float("inf")] * len(expected)
        _, start = stolen_part()
        for _ in range(ATTEMPTS):
            best = [min(old, new / MILLISECOND) for old, new in zip(best, measure())]
            if all(found <= 1.1 * right for found, right in zip(best, expected)):
                break
        for found, right in zip(best, expected):
            self.assertGreaterEqual(found, 0.97 * right, (best, expected))
        if any(found > 1.1 * right for found, right in zip(best, expected)):
            need(stolen_part(start)[0] < 0.01, "an idle machine")
            self.fail((best, expected))

    def check(self, name, compiler):
        expected = EXPECTED[name]
        what_ifs = expected.get("span_ms_if_site_twice_as_fast", {})

        def measure():
            self.record(workload(name, compiler), *expected["args"])
            path = self.report("critical-path")
            by_line = {row["line"]: row["span_if_halved"] for row in path["rows"]}
            return [path["work"], path["span"],
                    *(by_line[expected["sites"][site]["line"]] for site in what_ifs)]
        self.assert_near(measure, [expected["work_ms"], expected["span_ms"], *what_ifs.values()])

    def test_work_span_and_what_if(self):
        names = ("cholesky", "wavefront", "diamond", "depend_omp5", "taskgroup_taskloop",
                 "untied_yield", "imbalance")
        # With a thread on every core, short tasks would feel all else that runs.
        cases = [*((name, "1") for name in names), ("diamond", "2"), ("taskgroup_taskloop", "2")]
        for (name, threads), compiler in itertools.product(cases, COMPILERS):
            with self.subTest(name=name, compiler=compiler, threads=threads):
                self.env["OMP_NUM_THREADS"] = threads
                self.check(name, compiler)

    def test_the_same_on_a_current_libomp(self):
        self.use_current_libomp()
        for name, compiler in itertools.product(("taskgroup_taskloop", "imbalance"), COMPILERS):
            with self.subTest(name=name, compiler=compiler):
                self.check(name, compiler)

    def test_the_critical_path_is_not_the_longest_task(self):
        self.record(workload("diamond"))
        self.assertEqual(self.sql("select id from tasks where critical order by id"),
                         [(task,) for task in self.longest_chain_of_diamond()])
        [(largest,)] = self.sql("select name from pieces where critical group by name "
                                "order by sum(duration) desc limit 1")
        self.assertIn(f"in {largest}; were that twice as fast", self.findings()["span"])

    def test_one_thread_foretells_more(self):
        self.env["OMP_NUM_THREADS"] = "1"

        def measure():
            self.record(workload("untied_yield"))
            replays = self.report("efficiency", *(f"--threads={n}" for n in (1, 2, 4, 64)))
            return [row["time"] for row in replays["rows"] if row["threads"]]
        self.assert_near(measure, [60, 30, 15, 15])

    def test_imbalance(self):
        need(len(os.sched_getaffinity(0)) > 1, "two cores")
        for compiler in COMPILERS:
            def measure():
                self.record(workload("imbalance", compiler))
                waited = self.report("waits").row("barrier imbalance.c:10")["total"]
                balance = self.report("efficiency").row("load_balance")["value"]
                return [(100 + abs(waited / (1.2 * MILLISECOND) - 100)) * MILLISECOND,
                        (100 + abs(balance * 150 - 100)) * MILLISECOND]
            self.assert_near(measure, [100, 100])
            [row] = self.report("waits")["rows"]
            [(worker,)] = self.sql("select tid from tracks where tid != pid")
            self.assertEqual((row["kind"], row["cause_tid"], row["cause_rank"]),
                             ("barrier", worker, 0))
            self.assertIn(f"thread {worker} mostly came last", self.findings()["imbalance"])

    def test_serial_time_is_no_wait_at_a_barrier(self):
        # A worker that spun on the same core would leave the timer too few samples for a name.
        self.env["OMP_WAIT_POLICY"] = "passive"

        def measure():
            self.record(constructs(), "serial")
            return [self.report("critical-path").row("serial code")["total"]]
        self.assert_near(measure, [100])
        self.assertLess(self.report("waits")["total"], 50 * MILLISECOND)
        self.assertRegex(self.findings()["serial"], "samples are in .*(spin|clock_gettime|vdso)")

    def test_locks(self):
        def measure():
            self.record(constructs(), "locks")
            return [self.report("critical-path")["work"]]
        self.assert_near(measure, [160])
        waits = {row["line"]: row for row in self.report("waits")["rows"] if row["kind"] == "lock"}
        for tag in ("critical", "lock"):
            self.assertGreater(waits[line_of("tasks/constructs.c", tag)]["total"], 20 * MILLISECOND)
        self.assertIn("locks", self.findings())

    def test_a_detached_task_ends_when_it_is_fulfilled(self):
        def measure():
            self.record(constructs(), "detached")
            return [self.report("critical-path")["span"]]
        self.assert_near(measure, [60])

    def test_what_a_serial_program_would_gain(self):
        def measure():
            self.record(api_program(), "serial")
            path = self.report("critical-path")
            return [path["work"], path["span"], path.row("part")["span_if_halved"]]
        self.assert_near(measure, [140, 80, 70])

    def test_lammps_computes_the_same(self):
        """Debian 12's links libgomp, but lacks the package OPENMP. LAMMPS may name another."""
        program = os.environ.get("LAMMPS", "lmp")
        need_tool(program)
        self.env.update(OMPI_MCA_btl="self", OMPI_MCA_ess_singleton_isolated="1")
        has_threads = re.search(r"(?s)\bOPENMP\b.*List of individual",
                                self.command(program, "-h").stdout)
        command = (program, "-log", "none", "-in", MELT,
                   *("-sf omp -pk omp 2".split() if has_threads else ()))

        def thermodynamics(done):
            return re.search(r"Step +Temp.*?(?=Loop time)", done.stdout, re.S)[0]
        self.assertEqual(thermodynamics(self.record(*command)),
                         thermodynamics(self.command(*command)))
        path = self.assert_whole_graph()
        self.assertIn("runtime_swapped", path.problems())
        names = [row["name"] for row in path["rows"]]
        if has_threads:  # A build may start slowly, and lack the names of its regions.
            names.remove("serial code")
        self.assertRegex(names[0], r"PairLJCutOMP|parallel liblammps\S*\+0x" if has_threads
                         else "serial code")
