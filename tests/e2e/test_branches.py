"""Branch traces of Intel PT, as `perf script` prints them; and `record --pt`, with a mock."""
import gzip
import json
import os
import re
import sys

from branch_traces import Machine, random_run
from harness import Case, corpus
from test_control_flow import FOLDER, lines_of

MOCK = """#!{python}
import json, pathlib, signal, subprocess, sys
words = sys.argv[1:]
with open("{folder}/calls", "a") as calls:
    print(json.dumps(words), file=calls)
if words[0] == "script":
    sys.stdout.write(pathlib.Path(words[words.index("-i") + 1]).read_text())
    sys.exit({script_status})
if "cyc=1" in words[words.index("-e") + 1]:
    sys.exit(255)
pathlib.Path(words[words.index("-o") + 1]).write_text(pathlib.Path("{folder}/dump").read_text())
if "--" in words:
    sys.exit(subprocess.call(words[words.index("--") + 1:]))
signal.signal(signal.SIGINT, signal.SIG_DFL)
signal.pause()
"""


class BranchCase(Case):
    def tree_of(self, text):
        (self.folder / "dump").write_text(text)
        return self.report("tree", inputs=["dump"])


class MadeUp(BranchCase):
    def test_random_runs_have_their_true_paths(self):
        for seed in range(12):
            with self.subTest(seed=seed):
                machine = random_run(seed)
                tree = self.tree_of(machine.text())
                self.assertEqual(tree.visits(), machine.truth)
                self.assertEqual((tree["metric"], tree["problems"]), ("time", []))
                self.assertEqual([row for row in tree["rows"] if row["guessed"]], [])
                self.assertEqual(tree["total"], 10 * (len(machine.lines) - 1))

    def test_callers_from_before_the_trace_are_found_as_they_are_returned_to(self):
        machine = Machine()
        for name in ("outer", "middle", "inner"):
            machine.call(name)
        machine.lines.clear()
        machine.call("leaf")
        for _ in range(3):
            machine.leave()
        machine.call("later", 2)
        self.assertEqual(self.tree_of(machine.text()).visits(), {
            "[truncated]": 0, "[truncated];outer": 0, "[truncated];outer;middle": 0,
            "[truncated];outer;middle;inner": 0, "[truncated];outer;middle;inner;leaf": 1,
            "[truncated];outer;later": 1})

    def test_a_gap_keeps_the_stack_and_marks_what_is_guessed(self):
        machine = Machine()
        for name in ("deep", "deep", "lost"):
            machine.call(name)
        machine.lose()
        before = len(machine.lines)
        machine.call("unseen")
        machine.call("found")
        del machine.lines[before:]
        machine.branch("tr strt jmp", 0, machine.here(50))
        for _ in range(4):
            machine.leave()
        machine.call("after", 2)
        tree = self.tree_of(machine.text())
        self.assertEqual(tree.visits()["main;deep;after"], 1)
        self.assertEqual([path for path, guessed in tree.paths("guessed").items() if guessed],
                         ["main;deep;deep;lost;found", "main;deep;deep;lost;unseen"])
        self.assertEqual(tree.stacks()["main;deep;deep;lost;[unknown]"], 40)
        [problem, note] = tree["problems"]
        self.assertEqual((note["kind"], note["count"]), ("guessed_call", 2))
        self.assertEqual((problem["kind"], problem["severity"], problem["offset"]),
                         ("decode_error", "error", len("".join(machine.lines[:before - 1]))))

    def test_later_returns_choose_among_stacks_and_a_tie_is_marked(self):
        for roots, uncertain in ((("ant", "bee"), 0), (("ant", "ant"), 1)):
            machine, stacks = Machine(), [[], []]
            host = machine.stack
            for root, stack in zip(roots, stacks):
                machine.switch("swapcontext", stack, root, 1)
                machine.call("wait")
                machine.switch("swapcontext", host, None, 1)
            machine.switch("swapcontext", stacks[1], None, 1)
            machine.leave()
            machine.call("go_on", 2)
            tree = self.tree_of(machine.text())
            self.assertEqual(tree.visits()[f"{roots[1]};go_on"], 1)
            self.assertEqual(tree.problems().get("uncertain_resume", 0), uncertain)
            self.assertEqual(sum(row["guessed"] for row in tree["rows"]), uncertain)

    def test_lines_that_are_not_understood_are_counted_and_skipped(self):
        machine = random_run(1, 200)
        machine.branch("frob", machine.here(), machine.here(1))
        machine.branch("jcc   (x)", machine.here(), machine.here(1))
        text = machine.text().replace("+0xfa0", "+0xfffffffffef9b000") + "Warning:\n   what?\n"
        tree = self.tree_of("\ufeff" + text.replace("\n", "\r\n"))
        self.assertEqual(tree.visits(), machine.truth)
        self.assertEqual(tree.problems(), {"bad_record": 3})
        machine.time -= 100
        machine.branch("jcc", machine.here(), machine.here(1))
        self.assertEqual(self.tree_of(machine.text()).problems()["bad_time"], 1)


class Corpus(BranchCase):
    def test_every_dump_opens_with_all_its_calls(self):
        folder, expected = corpus("traces")
        for name, facts in expected.get("files", expected).items():
            if "most_called" not in facts:
                continue
            with self.subTest(name=name):
                flat = self.report("flat", "-m", "time", inputs=[folder / name])
                self.assertEqual(flat.errors(), {"decode_error": facts["decode_errors"]}
                                 if facts["decode_errors"] else {})
                text = (gzip.open if name.endswith("gz") else open)(folder / name, "rb")
                with text:
                    lines = text.read().decode().splitlines()
                for function, calls in facts["most_called"].items():
                    # A jump to its start from elsewhere is a call too.
                    jumps = sum(f" {function}+0x0" in line.partition("=>")[2] and
                                f" {function}+" not in line.partition("=>")[0] and
                                bool(re.search(" j(mp|cc) ", line)) for line in lines)
                    if function != "[unknown]":
                        self.assertEqual(sum(row["count"] for row in flat["rows"]
                                             if row["name"] == function), calls + jumps, function)

    def test_stepped_programs_have_their_paths(self):
        folder, _ = corpus("traces")
        dumps = sorted((folder / "stepped").glob("*.perf"))
        self.assertEqual(len(dumps), 6)
        for dump in dumps:
            with self.subTest(name=dump.stem):
                lines = [*lines_of(self.report("tree", inputs=[dump])),
                         *["main;main_work 1\n"] * (dump.stem == "fibers_boost")]  # It stops short.
                self.command(sys.executable, FOLDER / "check.py", dump.stem, input="".join(lines),
                             stdin=None)


class Recording(BranchCase):
    def mock_perf(self, text, script_status=0):
        (self.folder / "dump").write_text(text)
        perf = self.folder / "perf"
        perf.write_text(MOCK.format(python=sys.executable, folder=self.folder,
                                    script_status=script_status))
        perf.chmod(0o755)
        self.env["PATH"] = f"{self.folder}:{self.env['PATH']}"

    def perf_calls(self):
        return [json.loads(line) for line in (self.folder / "calls").read_text().splitlines()]

    def test_a_program_becomes_a_run_with_its_status_and_its_problems(self):
        machine = random_run(3, 200)
        machine.lose()
        self.mock_perf(machine.text())
        done = self.record("sh", "-c", "echo hello; exit 3", flags=["--pt", "--keep-last=1M"],
                           status=3)
        self.assertEqual(done.stdout, "hello\n")
        tree = self.report("tree")
        self.assertEqual({path: count for path, count in tree.visits().items() if count},
                         machine.truth)
        self.assertEqual(tree.errors(), {"decode_error": 1})
        self.assertEqual(tree["run"]["metadata"]["command"], "sh -c 'echo hello; exit 3'")
        self.assertLessEqual({"intel_pt//u", "--snapshot=e", "--mmap-pages=,256"},
                             set(self.perf_calls()[2]))
        self.assertEqual(list(self.folder.glob("*.perf.data")), [])

    def test_a_running_process(self):
        machine = random_run(4, 100)
        self.mock_perf(machine.text())
        self.heddle("record", "--pt=all", "--pid", os.getpid(), "--duration=1",
                    "-o", self.run_folder)
        self.assertEqual(self.report("tree").visits(), machine.truth)
        self.assertIn(f"--pid={os.getpid()}", self.perf_calls()[2])
        self.assertNotIn("--snapshot=e", self.perf_calls()[2])

    def test_a_trace_that_cannot_be_decoded_is_kept(self):
        self.mock_perf(random_run(5, 10).text(), script_status=1)
        said = self.record("true", flags=["--pt"], status=125).stderr
        [kept] = self.folder.glob("*.perf.data")
        self.assertIn(f"kept in {kept}", said)

    def test_without_it_the_way_is_shown(self):
        self.mock_perf("")
        (self.folder / "perf").write_text("#!/bin/sh\nexit 255\n")
        said = self.record("touch", "ran", flags=["--pt"], status=125).stderr
        self.assertRegex(said, "Intel PT.*--calls traces every call")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["dump", "perf"])
