"""`heddle report` and `heddle check`: views, filters, formats and bad inputs."""
import csv
import fcntl
import io
import json
import os
import pty
import re
import select
import shutil
import signal
import struct
import subprocess
import termios
import time
import unicodedata

from harness import HEDDLE, MILLISECOND, Case, Report, build, regions_program


class Views(Case):
    def setUp(self):
        super().setUp()
        # Passes of 20 ms would keep in step with the timer, which might never see `ten`.
        self.record(build("sampling/split.c"), 2, 210)
        self.flat = self.report("flat")

    def test_views_agree(self):
        total, tree = self.flat["total"], self.report("tree")
        self.assertEqual(sum(row["self"] for row in self.flat["rows"]), total)
        self.assertEqual(sum(row["total"] for row in tree["rows"] if not row["parent"]), total)
        for row in tree["rows"]:
            children = sum(each["total"] for each in tree["rows"] if each["parent"] == row["id"])
            self.assertEqual(row["total"], row["self"] + children)
        callers = {row["caller"]: row["total"] for row in self.report("callers")["rows"]
                   if row["callee"] == "shared_leaf"}
        self.assertEqual(set(callers), {"sixty_inner", "inlined_caller"})
        self.assertEqual(sum(callers.values()), self.flat.row("shared_leaf")["total"])

    def test_the_shape_of_json(self):
        self.assertEqual([self.flat[key] for key in ("schema", "view", "metric", "unit")],
                         [1, "flat", "cpu", "ns"])
        self.assertEqual([self.flat["run"][key] for key in ("ranks", "processes", "threads")],
                         [1, 1, 3])
        self.assertEqual([self.flat.row("sixty")[key] for key in ("module", "count")],
                         ["split", None])
        summary = self.report("summary")["rows"]
        self.assertRegex(" ".join(row["finding"] for row in summary), r"churn takes \d+% of")
        totals = [row["total"] for row in summary]
        self.assertEqual(totals, sorted(totals, reverse=True))

    def test_filters(self):
        sixty, thirty = (self.flat.row(name)["total"] for name in ("sixty", "thirty"))
        self.assertEqual(self.report("flat", "--focus", "^sixty$")["total"], sixty)
        self.assertEqual(self.report("flat", "--ignore", r"(?i)^SIX\w{2}$|thirty")["total"],
                         self.flat["total"] - sixty - thirty)
        # By name and by file. The few samples beneath them, as in the clock's call, stay there.
        hidden = self.report("flat", "--focus", "thirty", "--hide", r"^inlined|^spend$|spin\.h")
        only_hidden = r";thirty(;inlined_outer|;inlined_inner|;spend|;spin_ms|;churn|;clock_ms)*$"
        moved = sum(amount for path, amount in self.report("tree").stacks().items()
                    if re.search(only_hidden, path))
        self.assertEqual([hidden.row("thirty")[key] for key in ("self", "total")], [moved, thirty])
        self.assertGreater(moved, thirty / 2)
        self.assertEqual(self.report("flat", "--rank", "0,2-3")["total"], self.flat["total"])
        self.assertEqual(self.report("flat", "--rank", "1")["rows"], [])

    def test_threads(self):
        thread = self.report("threads").row("split-1")
        for chosen in (thread["tid"], "split-1"):
            self.assertEqual(self.report("flat", "--thread", chosen)["total"], thread["busy"])
        rows = self.report("flat", "--by", "thread")["rows"]
        self.assertEqual(sum(row["self"] for row in rows if row["by"]["thread"] == thread["tid"]),
                         thread["busy"])

    def test_ranges_add_up(self):
        threads = self.report("threads")
        cut = threads.row("split-0")["start"] // MILLISECOND + 90
        before, after = (self.report("flat", side, f"{cut}ms") for side in ("--end", "--start"))
        self.assertEqual(before["total"] + after["total"], self.flat["total"])
        self.assertEqual(before["covered"], {"start": 0, "end": cut * MILLISECOND})
        self.assertTrue(0 < before["total"] <= 2 * 92 * MILLISECOND + threads.row("split")["busy"])

    def test_a_limit_leaves_a_tree(self):
        self.assertEqual(self.report("flat", "--limit", 2)["rows"], self.flat["rows"][:2])
        paths = self.report("tree", "--limit", 6).paths("total")
        self.assertEqual(len(paths), 6)
        self.assertLessEqual(paths.items(), self.report("tree").paths("total").items())

    def test_csv_has_the_same_figures(self):
        text = self.heddle("report", "--view", "flat", "--format", "csv").stdout
        self.assertEqual([(row["name"], int(row["self"]), row["count"])
                          for row in csv.DictReader(io.StringIO(text))],
                         [(row["name"], row["self"], "") for row in self.flat["rows"]])

    def test_runs_merge(self):
        shutil.copytree(self.run_folder, self.folder / "copy")
        merged = self.report("flat", inputs=[self.run_folder, "copy", self.run_file])
        self.assertEqual(merged.row("sixty")["total"], 2 * self.flat.row("sixty")["total"])
        self.assertEqual(merged.problems()["repeated"], 1)

    def test_nothing_to_show_is_no_failure(self):
        self.assertIn("no regions", self.heddle("report", "-v", "tree", "-m", "time").stdout)

    def test_wrong_calls(self):
        for words, *flags in (("choose from summary, flat", "--view", "flta"),
                              ("it has cpu", "--metric", "joules"),
                              ("not a regular expression", "--focus", "("),
                              ("label:NAME", "--by", "colour"),
                              ("later than", "--start", "2s", "--end", "1s"),
                              ("needs a value", "--limit")):
            self.assertIn(words, self.heddle("report", *flags, status=2).stderr)


def width_of(line):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)


def read_to_the_end(terminal):
    shown = b""
    try:
        while piece := os.read(terminal, 65536):
            shown += piece
    except OSError:  # The other side has closed.
        os.close(terminal)
    return shown


class Text(Case):
    def on_terminal(self, columns, *words):
        """What stdout shows on a terminal of that width."""
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
        with subprocess.Popen([HEDDLE, *words], cwd=self.folder, env=self.env, stdout=theirs,
                              stderr=subprocess.DEVNULL) as process:
            os.close(theirs)
            shown = read_to_the_end(ours)
        self.assertEqual(process.returncode, 0)
        return shown.decode().replace("\r\n", "\n")

    def test_it_fits_the_terminal(self):
        self.record("sh", "-c", "$0 names; $0 recursion 100; $0 phases", regions_program())
        for columns in (40, 60, 80, 200):
            for view in ("summary", "flat", "tree", "callers", "threads", "counters"):
                shown = self.on_terminal(columns, "report", "-v", view, "-m", "time", "-n", "0")
                lines = re.sub(r"\x1b\[[\d;]*m", "", shown).splitlines()
                too_wide = [line for line in lines if width_of(line) > columns]
                # Only a single word of a sentence may run over.
                self.assertEqual([line for line in too_wide if " " in line.strip()], [])

    def test_the_summary_is_a_screenful(self):
        self.record(regions_program(), "phases")
        shown = self.on_terminal(100, "report")
        self.assertLessEqual(shown.count("\n"), 40)
        self.assertIn("Region solve takes", shown)
        self.assertIn("█", shown)

    def test_colour_only_where_it_is_wanted(self):
        self.record(regions_program(), "phases")
        self.assertIn("\x1b[", self.on_terminal(80, "report"))
        self.assertNotIn("\x1b", self.heddle("report").stdout)
        self.env.update(NO_COLOR="1", LANG="C")
        shown = self.on_terminal(80, "report")
        self.assertNotIn("\x1b", shown)
        self.assertTrue(shown.isascii())

    def test_long_work_shows_progress_on_a_terminal(self):
        self.record(regions_program(), "flood", 2000000)
        ours, theirs = pty.openpty()
        shown = b""
        with subprocess.Popen([HEDDLE, "check"], cwd=self.folder, env=self.env, stderr=theirs,
                              stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and b"%" not in shown:  # Any work is long at this pace.
                process.send_signal(signal.SIGSTOP)
                if select.select([ours], [], [], 0.1)[0]:
                    shown += os.read(ours, 65536)
                process.send_signal(signal.SIGCONT)
                time.sleep(0.001)
        os.close(theirs)
        shown += read_to_the_end(ours)
        self.assertRegex(shown.decode(), r"^(\r(Reading|Adding up) +\d+% \[.{20}\])+\r +\r$")

    def test_names_stay_text(self):
        self.record(regions_program(), "names")
        flags = ("report", "-v", "flat", "-m", "time", "-n", "0")
        text = self.heddle(*flags).stdout
        self.assertIn("größe 温度", text)
        self.assertIn(r"\x1b[31mred", text)
        table = self.heddle(*flags, "-f", "csv").stdout
        names = {row["name"] for row in csv.DictReader(io.StringIO(table))}
        self.assertLessEqual({"'=1+1", '"quoted", with;all\n'}, names)
        self.assertNotIn("\x1b", text + table + self.heddle(*flags, "-f", "json").stdout)

    def test_every_command_has_help_with_an_example(self):
        commands = re.findall(r"^  (\w+)   ", self.heddle("--help").stdout, re.MULTILINE)
        self.assertEqual(commands,
                         "record report view export query diff check flags doctor".split())
        for command in commands:
            self.assertIn(f"Examples:\n  heddle {command}", self.heddle(command, "--help").stdout)
        self.assertIn("did you mean 'report'?", self.heddle("reprot", status=2).stderr)

    def test_output_that_cannot_be_written_is_a_failure(self):
        self.record("true")
        done = self.command("sh", "-c", f"{HEDDLE} report >/dev/full", status=1)
        self.assertIn("No space left", done.stderr)


class BadInputs(Case):
    def setUp(self):
        super().setUp()
        self.record(regions_program(), "late_start", 1100, flags=("--hz", 0))
        self.whole = self.run_file.read_bytes()

    def test_each_is_named_and_the_rest_is_shown(self):
        (self.folder / "empty").write_bytes(b"")
        (self.folder / "cut").write_bytes(self.whole[:30])
        (self.folder / "notes").write_text("hello\r\n")
        os.mkfifo(self.folder / "pipe")
        inputs = ["empty", "cut", self.run_folder, "notes", "/bin/sh", "missing", "pipe"]
        flat = self.report("flat", inputs=inputs)
        self.assertEqual(flat["total"], self.report("flat")["total"])
        self.assertEqual({problem["file"]: problem["kind"] for problem in flat["problems"]},
                         {"empty": "empty", "cut": "truncated", "notes": "foreign",
                          "/bin/sh": "foreign", "missing": "unreadable", "pipe": "unreadable"})
        said = self.heddle("report", "--strict", *inputs, status=1).stderr
        self.assertIn("empty: byte 0: the file is empty", said)
        self.assertIn("it looks like a program", said)

    def test_nothing_readable_is_a_failure(self):
        (self.folder / "empty").write_bytes(b"")
        self.assertEqual(self.heddle("report", "empty", status=1).stdout, "")
        self.heddle("check", "empty", status=1)
        shutil.rmtree(self.run_folder)
        self.assertIn("no run in this folder", self.heddle("report", status=1).stderr)

    def test_a_cut_file_gives_its_start(self):
        self.assertIn("The run is whole", self.heddle("check").stdout)
        self.run_file.write_bytes(self.whole[:len(self.whole) * 2 // 3])
        self.assertEqual(self.region_counts()["main;start-up"], 1)
        check = Report(json.loads(self.heddle("check", "--format", "json", status=1).stdout))
        self.assertNotIn("rows", check)
        [problem] = check["problems"]
        self.assertEqual((problem["kind"], problem["severity"]), ("truncated", "error"))
        self.assertTrue(0 < problem["offset"] <= self.run_file.stat().st_size)

    def test_damaged_names_leave_the_amounts(self):
        total = self.report("flat")["total"]
        starts = [found.start() for found in re.finditer(b"\xf7hd\xc1\x01", self.whole)]
        spoilt = bytearray(self.whole)
        spoilt[starts[1] + 50] ^= 1  # Within the chunk that defines the first regions.
        self.run_file.write_bytes(spoilt)
        flat = self.report("flat")
        self.assertEqual((flat["total"], flat.errors()), (total, {"corrupt": 1, "undefined": 1}))
        self.assertIn("[unknown]", flat.column("self"))

    def test_it_reads_under_a_login_nodes_limit(self):
        if b"__asan_init" in HEDDLE.read_bytes():
            self.skipTest("AddressSanitizer needs far more address space")
        self.heddle("report", under=("prlimit", "--as=2048000000"))
