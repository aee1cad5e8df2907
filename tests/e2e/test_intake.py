"""What holds for every format of profiles and traces: packing, pipes, cuts and foreign files."""
import gzip
import json
import random

from harness import HEDDLE, Report, need_tool
from profile_samples import ALL, TEXTS
from profiles import ImportCase


class Intake(ImportCase):
    def stacks_of(self, content):
        report = self.read(content)
        self.assertEqual(report.problems(), {})
        self.assertGreater(len(report.stacks()), 1)
        return report.stacks()

    def test_packed_and_through_a_pipe(self):
        need_tool("zstd")
        for name, content in ALL.items():
            expected = self.stacks_of(content)
            for packer in ("cat", "gzip", "zstd --long=28"):
                with self.subTest(name, packer=packer):
                    piped = self.command("sh", "-c", f'{packer} <input | tee packed | "$0" report '
                                         "--view tree --format json -", HEDDLE).stdout
                    self.assertEqual(Report(json.loads(piped)).stacks(), expected)
                    self.assertEqual(self.report("tree", inputs=["packed"]).stacks(), expected)

    def test_zstd_may_begin_with_any_skippable_frame(self):
        need_tool("zstd")
        expected = self.stacks_of(ALL["pprof"])
        self.command("zstd", "input")
        packed = (self.folder / "input.zst").read_bytes()
        self.assertEqual(self.stacks_of(b"\x5e\x2a\x4d\x18\1\0\0\0x" + packed), expected)

    def test_ordinary_texts_read_like_clean_ones(self):
        for name, text in TEXTS.items():
            gap = "\n\n" if name == "perf" else "\n"  # There a blank line ends a sample.
            spaced = text.replace(gap, gap + "\n")
            with self.subTest(name):
                self.assert_read("\ufeff" + f"\n{spaced}\n".replace("\n", "\r\n"),
                                 self.stacks_of(text))

    def test_no_cut_gives_more_than_the_whole(self):
        for name, content in ALL.items():
            whole, is_told = self.read(content), False
            for size in random.Random(1).sample(range(1, len(content)), 12):
                with self.subTest(name, size=size):
                    done = self.heddle("report", "--format=json", "--view=flat", "--metric",
                                       whole["metric"], self.write(content[:size]), status=None)
                    self.assertIn(done.returncode, (0, 1, 2))
                    is_told |= "cut short" in done.stderr
                    if done.returncode == 0:
                        self.assertLessEqual(json.loads(done.stdout)["total"], whole["total"])
            self.assertTrue(is_told, name)

    def test_a_cut_within_gzip(self):
        packed = gzip.compress("".join(f"main;f{i} 1\n" for i in range(5000)).encode())
        report = self.read(packed[:len(packed) // 2], view="flat")
        self.assertTrue(1000 < report["total"] < 4000)
        self.assertEqual([(each["kind"], each["offset"]) for each in report["problems"]],
                         [("truncated", len(packed) // 2)])

    def test_what_unpacks_without_end_is_refused(self):
        need_tool("zstd")
        self.command("sh", "-c",
                     "(echo 'a;b 1'; head -c 1200M /dev/zero | tr '\\0' x) | zstd -1 >bomb")
        report = self.report("tree", inputs=["bomb"])
        self.assertEqual(report.stacks(), {"a;b": 1})
        self.assertIn("unpack", report["problems"][-1]["message"])

    def test_a_file_that_is_no_profile_gets_one_line(self):
        guesses = {HEDDLE.read_bytes()[:5000]: "program", b"\x89PNG\r\n\x1a\n": "picture",
                   b"<!DOCTYPE html><p>404": "HTML", b'{"error": 1}': "JSON",
                   b"Dear reader,\nhello.\n": "text", gzip.compress(b"hi\n"): "text"}
        for content, guess in guesses.items():
            said = self.heddle("report", self.write(content), status=1).stderr
            self.assertEqual(said.count("\n"), 1, said)
            self.assertIn(guess, said)

    def test_one_bad_file_does_not_hide_the_others(self):
        report = self.read(ALL["folded"], self.write(b"\0\1\2", "junk"))
        self.assertEqual((report["total"], report.problems()), (7, {"foreign": 1}))
