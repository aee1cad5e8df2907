"""Folded stacks, perf's text and data, speedscope and V8's profiles."""
import json
import os
import re
import shutil
import struct
import sys

from harness import build, has_perf, need, need_tool
from profile_samples import PERF_SCRIPT, SPEEDSCOPE, V8
from profiles import ImportCase


class Folded(ImportCase):
    def test_names_hold_anything_but_a_semicolon(self):
        self.assert_read("main;f(int, char) 3\n# remark\nmain;計算 2\nmain;f(int, char) 1\nmain 0\n",
                         {"main;f(int, char)": 4, "main;計算": 2})

    def test_an_unknown_line_is_counted_and_skipped(self):
        report = self.assert_read("a;b 1\nwarning: slow\na;c 2\nwhat\n", {"a;b": 1, "a;c": 2},
                                  bad_record=2)
        self.assertEqual(report["problems"][0]["offset"], 6)

    def test_fractions_are_rounded_and_told(self):
        self.assert_read("a;b 1.0\na;c 2.6\n", {"a;b": 1, "a;c": 3}, mended=1)

    def test_a_stack_past_the_limit_keeps_its_innermost_part(self):
        report = self.read("top;" + "f;" * 70000 + "leaf 1\n", view="flat")
        self.assertEqual(report.column("total"), {"[truncated]": 1, "f": 1, "leaf": 1})
        self.assertEqual(report.problems(), {"truncated_stack": 1})

    def test_a_name_past_the_limit(self):
        self.assert_read(f"a;{'x' * 70000} 1\n", {f"a;{'x' * 65536}": 1}, long_name=1)

    def test_a_line_past_the_limit(self):
        self.assert_read(b"a;b 1\n" + b"x" * (65 << 20) + b" 5\na;c 2\n", {"a;b": 1, "a;c": 2},
                         too_large=1)


class PerfText(ImportCase):
    STACKS = {"main;grow;std::fill(int)": 2000, "main;[libm.so.6]": 500}

    def test_frames_threads_and_events(self):
        report = self.assert_read(PERF_SCRIPT, self.STACKS)
        self.assertEqual((report["metric"], report["run"]["duration"]), ("cpu", 3_000_000))
        self.assertTrue(report.row("std::fill(int)")["inlined"])
        self.assert_read(PERF_SCRIPT, {"main": 7}, "--metric=page-faults")
        threads = self.read(PERF_SCRIPT, view="threads")["rows"]
        self.assertEqual({(row["pid"], row["tid"], row["name"]): row["busy"] for row in threads},
                         {(10, 10, "my app"): 2000, (10, 11, "рабочий 2"): 500})

    def test_the_field_misc(self):
        threads = self.read(PERF_SCRIPT.replace("] 5.", "] U 5."), view="threads")
        self.assertEqual(threads.column("tid"), {"my app": 10, "рабочий 2": 11})

    def test_a_range(self):
        self.assert_read(PERF_SCRIPT, {"main;[libm.so.6]": 500}, "--start=1.5ms")

    def test_a_sample_that_is_cut_is_left_out(self):
        cut = PERF_SCRIPT[:PERF_SCRIPT.index("libm") + 2]
        self.assert_read(cut, {"main;grow;std::fill(int)": 2000}, truncated=1)

    def test_frames_after_an_unknown_heading_join_no_other_sample(self):
        self.assert_read(PERF_SCRIPT + "nonsense\n\t  40 stray (/bin/app)\n\n", self.STACKS,
                         bad_record=1)


class PerfData(ImportCase):
    """What Debian's perf is too old to write, or writes only on a busy machine."""
    IDS = 7 | 7 << 32

    @staticmethod
    def pack(kind, *words, misc=2):
        return struct.pack(f"<IHH{len(words)}Q", kind, misc, 8 + 8 * len(words),
                           *(word % 2**64 for word in words))

    def piped(self, *records, read_format=0):
        """Of a clock with a period of 1,000. All records but samples end in ids and a time."""
        event = self.pack(64, 1 | 128 << 32, 0, 1000, 0x27, read_format, 1 << 18, *[0] * 10)
        mappings = [self.pack(1, self.IDS, start, 0x1000, 0, int.from_bytes(name, "little"),
                              self.IDS, 0)
                    for start, name in ((0x1000, b"/outer"), (0x2000, b"/inner"))]
        return b"".join([b"PERFILE2", struct.pack("<Q", 16), event, *mappings, *records])

    def sample(self, time, *chain, **options):
        return self.pack(9, 0x2010, self.IDS, time, len(chain), *chain, **options)

    def test_deferred_call_chains(self):
        kernel, deferred = -128, -640
        report = self.read(self.piped(
            self.sample(1, deferred, 51), self.sample(2, kernel, -0x10000, deferred, 52, misc=1),
            self.sample(3, deferred, 52), self.pack(22, 52, 2, 0x2010, 0x1010, self.IDS, 4)))
        self.assertEqual(report.stacks(), {"[outer];[inner]": 1000, "[truncated];[inner]": 1000,
                                           "[outer];[inner];[kernel]": 1000})
        self.assertEqual(report.errors(), {})

    def test_a_group_whose_samples_get_their_frames_out_of_order(self):
        def sample(time, counted, *chain):  # The leader has id 1, and its member id 2.
            return self.pack(9, 0x2010, self.IDS, time, 2, time, 1, counted, 2, len(chain), *chain)
        events = [self.pack(64, 1 | 128 << 32, number - 1, 1000, 0x37, 12, 1 << 18, *[0] * 10,
                            number) for number in (1, 2)]
        report = self.read(b"".join([b"PERFILE2", struct.pack("<Q", 16), *events,
                                     sample(1, 10, -640, 51), sample(2, 30, 0x2010),
                                     self.pack(22, 51, 1, 0x2010, self.IDS, 3)]))
        self.assertEqual(report.problems()["mended"], 1)

    def test_a_loss_that_is_told_twice_counts_once(self):
        records = self.sample(1, 0x2010), self.pack(2, 0, 5, 0, 2), self.pack(13, 5, 0, 3)
        for read_format, lost in ((16, 5), (0, 10)):  # Only with that flag is one the total.
            report = self.read(self.piped(*records, read_format=read_format))
            self.assertEqual(report.problems()["lost_samples"], lost)


class RealPerf(ImportCase):
    def setUp(self):
        super().setUp()
        need_tool("perf")
        need(has_perf(), "perf_event")
        self.env["HOME"] = str(self.folder)  # For its cache of binaries.

    def perf_record(self, *flags, output="perf.data"):
        # Without a build id, a file whose status has changed since is not trusted. Another test's
        # perf would change it, by linking it into its cache.
        program = shutil.copy(build("sampling/split.c", "-fno-omit-frame-pointer"), self.folder)
        self.command("sh", "-c", '"$@" >piped', "sh", "perf", "record", "-q", "-e", "cpu-clock:u",
                     "-F", 2000, "-o", output, *flags, "--", "sh", "-c",
                     f"{program} 2 40 work >/dev/null")

    def assert_as_perf(self, name):
        flags = ("--metric=samples", "--no-inlines", "--show=/split$", "--focus=^worker$")
        ours = self.report("tree", *flags, inputs=[name])
        script = self.command("perf", "script", "--no-inline", "-i", name).stdout
        theirs = self.read(script, *flags)
        self.assertEqual(ours["unfiltered_total"], script.count(" cpu-clock:u:"))
        self.assertEqual((ours.stacks(), ours.errors()), (theirs.stacks(), {}))
        self.assertGreater(ours.paths("total")["worker;sixty"], 20)

    def test_frame_pointers(self):
        self.perf_record("-g")
        self.assert_as_perf("perf.data")

    def test_copied_stacks_packed_with_zstd(self):
        self.perf_record("--call-graph", "dwarf,2048", "-z")
        self.assert_as_perf("perf.data")

    def test_its_form_for_pipes(self):
        self.perf_record("-g", output="-")
        self.assert_as_perf("piped")

    def test_the_members_of_a_group_and_a_second_clock(self):
        self.command("perf", "record", "-qN", "-e", "{cpu-clock,task-clock,page-faults}:Su", "-o",
                     "group", sys.executable, "-c", "[*range(10**6)]")
        script = self.command("perf", "script", "-F", "period,event", "-i", "group").stdout
        for event in ("page-faults", "task-clock"):
            self.assertEqual(self.report("flat", "-m", event, inputs=["group"])["total"],
                             sum(map(int, re.findall(rf"(\d+) +{event}", script))))

    def test_a_chain_that_the_kernel_has_cut_is_marked(self):
        self.perf_record("--call-graph", "fp,1")
        report = self.report("tree", inputs=["perf.data"])
        self.assertEqual(report.paths("total")["[truncated]"], report["total"])

    def test_tracing_data_of_twelve_bytes_in_a_pipe(self):
        self.perf_record(output="-")
        piped = (self.folder / "piped").read_bytes()
        tracing = struct.pack("<IHHI", 66, 0, 12, 8) + b"tracing!"
        self.assertEqual(self.read(piped[:16] + tracing + piped[16:])["rows"],
                         self.read(piped)["rows"])

    def test_what_is_not_read_is_told(self):
        self.perf_record("-g")
        report = self.read((self.folder / "perf.data").read_bytes()[:-5], view="flat")
        self.assertEqual(report.errors(), {"truncated": 1})
        self.perf_record("--threads", output="folder")
        self.assertIn("--threads", self.heddle("report", "folder", status=1).stderr)

    def test_a_recording_that_was_killed(self):
        # perf writes one CPU's records after another's, so the cut could take the mappings.
        allowed = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, allowed)
        os.sched_setaffinity(0, [min(allowed)])
        self.perf_record("-g")
        whole = self.report("flat", "--metric=samples", inputs=["perf.data"])["total"]
        data = (self.folder / "perf.data").read_bytes()
        start, size = (int.from_bytes(data[at:at + 8], "little") for at in (40, 48))
        report = self.read(data[:48] + bytes(8) + data[56:start + size * 3 // 4 + 1],
                           "--metric=samples", view="flat")
        self.assertIn("truncated", report.errors())
        self.assertTrue(whole / 2 < report["total"] < whole)
        self.assertIn("sixty", report.column("total"))


class Speedscope(ImportCase):
    def test_samples_and_events(self):
        self.assert_read(SPEEDSCOPE, {"main": 3_000_000, "main;läuft": 5_000_000})
        self.assert_read(SPEEDSCOPE, {"main;läuft": 4000, "main": 500}, "--metric=weight")

    def test_an_unknown_frame(self):
        self.assert_read(SPEEDSCOPE.replace("[0]]", "[9]]"), {"main;läuft": 4000, "[frame 9]": 500},
                         "--metric=weight", undefined=1)


class V8Profile(ImportCase):
    def test_a_sample_lasts_until_the_next(self):
        self.assert_read(V8, {"main": 200_000, "main;(anonymous app.js:8)": 700_000})
        self.assert_read(V8, {"main": 1, "main;(anonymous app.js:8)": 2}, "--metric=samples")

    def test_without_its_times_there_are_counts(self):
        self.assert_read(V8[:V8.index('"timeDeltas"') + 18],
                         {"main": 1, "main;(anonymous app.js:8)": 2}, truncated=1)

    def test_nodes_in_a_circle(self):
        profile = json.loads(V8)
        profile["nodes"][2]["children"] = [2]
        self.assertEqual(self.read(json.dumps(profile)).problems(), {"cycle": 1})

    def test_a_real_one(self):
        need_tool("node")
        self.command("node", "--cpu-prof", "--cpu-prof-name=p", "-e",
                     "(function spin() { for (const t = Date.now(); Date.now() < t + 200;); })()")
        report = self.report("flat", "--metric=samples", inputs=["p"])
        self.assertEqual(report["total"],
                         len(json.loads((self.folder / "p").read_text())["samples"]))
        self.assertGreater(report.row("spin")["total"], 20)
