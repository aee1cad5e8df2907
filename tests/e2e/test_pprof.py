"""profile.proto and gperftools' older forms: what is read, what is mended, and pprof's filters."""
import gzip
import math
import random
import struct

from harness import build
from profiles import ImportCase, Profile, field, numbers, real_pprof


def plain():
    return Profile().sample("main;work", 5).sample("main", 2)


PLAIN = {"main;work": 5, "main": 2}


class Reading(ImportCase):
    def test_sample_types(self):
        profile = Profile(("objects", "count"), ("space", "bytes"), ("delay", "milliseconds"))
        profile.sample("main;grow", 2, 4096, 3).sample("main;shrink", -1, -96, 0)
        self.assertEqual(
            self.assert_read(profile, {"main;grow": 3_000_000}, difference=1)["unit"], "ns")
        self.assert_read(profile, {
            "main;grow": 2,
            "main;shrink": -1
        }, "--metric=objects", difference=1)
        profile.others.append(field(14, profile.string("space")))
        self.assert_read(profile, {"main;grow": 4096, "main;shrink": -96}, difference=1)

    def test_inlining_and_granularity(self):
        profile = Profile().sample("main:3+help:8;work:20", 5).sample("main:4;wait:20", 2)
        report = self.assert_read(profile, {"main;help;work": 5, "main;wait": 2})
        self.assertEqual([row["name"] for row in report["rows"] if row["inlined"]], ["help"])
        self.assert_read(profile, {"main;work": 5, "main;wait": 2}, "--no-inlines")
        self.assert_read(profile, {"m.src;h.src;w.src": 5, "m.src;w.src": 2}, "-g", "file")
        self.assert_read(profile, {"main m.src:3;help h.src:8;work w.src:20": 5,
                                   "main m.src:4;wait w.src:20": 2}, "-g", "line")

    def test_labels(self):
        profile = Profile().sample("a", 1, tenant="süd", size=512).sample("b", 2, size=4096)
        self.assert_read(profile, {"a": 1}, "--where", "tenant=süd")
        self.assert_read(profile, {"b": 2}, "--tagfocus", "size=1kb:4kb")
        rows = self.read(profile, view="labels")["rows"]
        self.assertEqual({(row["key"], row["value"]): row["total"] for row in rows},
                         {("tenant", "süd"): 1, ("size", "512"): 1, ("size", "4096"): 2})

    def test_a_label_with_several_values(self):
        profile = Profile().sample("a", 1, tag=["y", "x"], size=[8, 2048]).sample("b", 2, tag="y,x")
        for flag in ("--tagfocus=tag=^x$", "--tagfocus=size=1kb:4kb", "--where=tag=y"):
            self.assert_read(profile, {"a": 1}, flag)
        self.assertEqual({row["by"]["label:size"] for row in self.read(
            profile, "--by=label:size")["rows"]}, {"8,2048", None})
        (self.folder / "given").write_bytes(bytes(profile))
        self.heddle("export", "--to=pprof", "-o", "again", "given")
        for name in ("given", "again"):
            rows = self.report("labels", inputs=[name])["rows"]
            self.assertEqual({row["value"]: row["total"] for row in rows if row["key"] == "tag"},
                             {"x": 1, "y": 1, "y,x": 2})
        self.assertIn("tag:[y x]", self.command(real_pprof(), "-raw", "again").stdout)

    def test_units_under_any_name(self):
        profile = Profile(("delay", "ms")).sample("a", 3, size=2).sample("b", 1, user="")
        profile.strings[profile.strings.index("bytes")] = "kilobytes"
        self.assert_read(profile, {"a": 3_000_000}, "--tagfocus", "size=1kb:4kb")
        labels = self.read(profile, view="labels")["rows"]
        self.assertEqual([row["key"] for row in labels], ["size"])

    def test_records_in_any_order_with_any_ids(self):
        big = 2**63 + 5
        records = [field(6, ""), field(6, "f"), field(4, numbers(big), field(4, numbers(7))),
                   field(2, field(1, big), field(1, big), field(2, 9)), field(5, numbers(7, 1)),
                   field(1, numbers(1))]
        self.assert_read(b"".join(records), {"f;f": 9})

    def test_drop_frames(self):
        profile = plain().sample("main;malloc;mmap", 3).sample("main;malloc_mine", 1)
        profile.others += [
            field(7, profile.string("malloc.*")),
            field(8, profile.string(".*_mine"))
        ]
        self.assert_read(profile, {"main;work": 5, "main": 5, "main;malloc_mine": 1})
        profile.others[-1] = field(8, profile.string("(_mine"))
        self.assertIn("main;malloc_mine", self.read(profile).stacks())

    def test_merging(self):
        other = self.write(Profile().sample("main;rest", 1).sample("main;work", 4), "other")
        self.assert_read(plain(), {"main;work": 9, "main": 2, "main;rest": 1}, other)


class Repairs(ImportCase):
    """pprof refuses each of these."""

    def assert_mended(self, profile, stacks, **problems):
        self.assertNotEqual(self.command(real_pprof(), "-top", "-symbolize=none",
                                         self.write(profile), status=None).returncode, 0)
        report = self.assert_read(profile, stacks, **problems)
        self.heddle("export", "--to", "pprof", "-o", "out.pb.gz", "input")
        flat = self.report("flat", inputs=["input"])
        self.assertEqual(self.pprof_top(f"-sample_index={report['metric']}", "out.pb.gz"),
                         {row["name"]: (row["self"], row["total"]) for row in flat["rows"]})
        return report["problems"][0]

    def test_empty_location_with_id_0(self):
        profile = plain().sample([0, "work"], 1)
        profile.locations.append(b"")
        self.assert_mended(profile, {**PLAIN, "work": 1}, zero_id=1)

    def test_location_function_and_mapping_with_id_0(self):
        profile = plain().sample(["main", 0], 1)
        profile.functions.append(numbers(0, profile.string("zero")))
        profile.locations.append(field(4, numbers(0, 3)))
        profile.others.append(field(3, numbers(0, 4096, 8192)))
        self.assert_mended(profile, {**PLAIN, "main;zero": 1}, zero_id=3)

    def test_id_twice(self):
        profile = plain()
        profile.functions.append(numbers(1, profile.string("later")))
        profile.locations.append(numbers(2) + field(4, numbers(1)))
        self.assert_mended(profile, PLAIN, repeated_id=2)

    def test_missing_location(self):
        self.assert_mended(plain().sample(["main", 77], 1), {**PLAIN, "main;[unknown]": 1},
                           undefined=1)

    def test_missing_function(self):
        for function in (0, 77):
            profile = plain().sample(["main", 9], 1)
            profile.locations.append(numbers(9) + field(4, numbers(function, 1)))
            self.assert_mended(profile, {**PLAIN, "main;[unknown]": 1}, undefined=1)

    def test_too_few_and_too_many_values(self):
        profile = Profile(("a", "count"), ("b", "count"))
        profile.sample("few", 1).sample("right", 2, 3).sample("many", 4, 5, 6)
        self.assert_mended(profile, {"right": 3, "many": 5}, bad_record=2)

    def test_no_sample_type(self):
        profile = plain()
        profile.types.clear()
        self.assert_mended(profile, PLAIN, mended=1)

    def test_one_type_twice(self):
        profile = Profile(("cpu", "count"), ("cpu", "count")).sample("main", 1, 2)
        self.assertEqual(self.assert_read(profile, {"main": 2}, mended=1)["metric"], "cpu_2")
        self.assert_read(profile, {"main": 1}, "--metric=cpu", mended=1)

    def test_first_string_is_not_empty(self):
        profile = plain()
        profile.strings[0] = "surprise"
        self.assert_mended(profile, PLAIN, mended=1)

    def test_string_out_of_range(self):
        profile = plain()
        profile.functions[1] = numbers(2, 99)
        self.assert_mended(profile, {"main;[string 99]": 5, "main": 2}, undefined=1)

    def test_no_strings(self):
        profile = plain()
        profile.strings.clear()
        report = self.read(profile)
        self.assertEqual(sorted(report.stacks().values()), [2, 5])
        self.assertIn("undefined", report.errors())

    def test_joined_profiles(self):
        first, second = plain(), Profile().sample("other;work", 4)
        for profile in (first, second):
            profile.others.append(field(9, 10**18))
        for pack in (bytes, lambda profile: gzip.compress(bytes(profile))):
            self.assert_mended(pack(first) + pack(second), {**PLAIN, "other;work": 4}, mended=1)

    def test_damaged_framing(self):
        whole = bytes(plain())
        for kind, tail in (("corrupt", b"\x50" + b"\xff" * 11), ("truncated", b"\x12\x7fabc"),
                           ("corrupt", b"\x53\x00"), ("corrupt", field(2, 5))):
            with self.subTest(tail):
                problem = self.assert_mended(whole + tail, PLAIN, **{kind: 1})
                self.assertEqual(problem["offset"], len(whole))

    def test_cut_gzip(self):
        self.assert_mended(gzip.compress(bytes(plain()))[:-6], PLAIN, truncated=1)

    def test_no_bytes(self):
        self.assertIn("empty", self.heddle("report", self.write(b""), status=1).stderr)


class Filters(ImportCase):
    def random_profile(self, seed, recurses):
        names = ["main", "mix", "alpha", "apply", "beta", "gamma", "grow"]
        chance, profile = random.Random(seed), Profile()
        for _ in range(60):
            frames = (chance.choices if recurses else chance.sample)(names, k=chance.randint(1, 7))
            stack = "".join(f"{chance.choice(';;+')}{name}:{chance.randint(1, 3)}"
                            for name in frames)
            profile.sample(stack[1:], chance.randint(1, 99), side=chance.choice(["north", "south"]),
                           size=chance.choice([100, 2048, 5000]))
        return self.write(profile)

    def assert_as_pprof(self, path, options):
        ours = options.replace("_", "-").replace("noinlines", "no-inlines").split()
        rows = self.report("flat", *(f"--{word}" for word in ours), inputs=[path])["rows"]
        self.assertEqual({row["name"]: (row["self"], row["total"]) for row in rows},
                         self.pprof_top(*(f"-{word}" for word in options.split()), path), options)

    def test_they_mean_what_pprofs_mean_on_random_profiles(self):
        for seed in range(3):
            path = self.random_profile(seed, recurses=True)
            for options in ("focus=beta", "ignore=^g", "hide=a.*a", "show=m", r"focus=a\.src",
                            "tagfocus=north", "noinlines", "tagignore=side=south",
                            "tagfocus=size=1kb:4kb", "tagignore=2kb:", "noinlines focus=mix",
                            "focus=grow ignore=beta hide=main", "tagfocus=side=north,west"):
                self.assert_as_pprof(path, options)
            path = self.random_profile(seed, recurses=False)
            for options in ("show_from=gamma", "prune_from=mix", "show_from=alpha prune_from=grow"):
                self.assert_as_pprof(path, options)

    def test_a_cut_leaves_recursion_whole(self):
        """pprof also cuts within later locations, and so shows `walk` calling itself."""
        profile = Profile().sample("main;walk;visit+walk;leaf", 1)
        self.assert_read(profile, {"walk;visit;walk;leaf": 1}, "--show-from=walk")


class Addresses(ImportCase):
    """A profile that has only addresses in a program, which has since moved."""

    def setUp(self):
        super().setUp()
        self.program = build("sampling/split.c", "-no-pie", "-Wl,--build-id=0xabcd1234")
        symbols = [line.split() for line in self.command("nm", self.program).stdout.splitlines()]
        self.at = {words[2]: int(words[0], 16) + 4 for words in symbols if len(words) == 3}
        self.map = "00400000-00500000 r-xp 00000000 00:00 0 /gone/split\n"

    def profile(self, build_id):
        profile = Profile().sample([1, 2], 3)
        profile.locations += [numbers(1, 1, self.at["worker"]), numbers(2, 1, self.at["thirty"])]
        profile.others.append(
            field(
                3,
                numbers(1, 0x400000, 0x500000, 0, profile.string("/gone/split"),
                        profile.string(build_id))))
        return profile

    def read(self, content, *flags, view="tree"):
        return super().read(content, "--no-inlines", *flags, view=view)

    def test_search_path(self):
        self.assert_read(self.profile("abcd1234"), {"[split];[split]": 3}, unreadable_binary=1)
        for place in (self.program, self.program.parent):
            self.assert_read(self.profile("abcd1234"), {"worker;thirty": 3}, "--binary", place)
        self.env["HEDDLE_BINARY_PATH"] = f"/nowhere:{self.program.parent}"
        self.assert_read(self.profile("abcd1234"), {"worker;thirty": 3})

    def test_another_build_names_nothing(self):
        report = self.assert_read(self.profile("99999999"), {"[split];[split]": 3}, "--binary",
                                  self.program, unreadable_binary=1)
        self.assertIn("build", report["problems"][0]["message"])

    def test_older_cpu_profile_in_each_kind_of_word(self):
        words = [0, 3, 0, 10000, 0, 7, 2, self.at["thirty"], self.at["worker"],
                 2, 1, self.at["main"], 0, 1, 0]
        for layout in ("<%dQ", ">%dQ", "<%dI", ">%dI"):
            self.assert_read(struct.pack(layout % len(words), *words) + self.map.encode(),
                             {"worker;thirty": 70_000_000, "main": 20_000_000},
                             "--binary", self.program, unchecked_binary=1)

    def test_older_heap_profile(self):
        text = ("heap profile: 1: 1000 [3: 3000] @ {}\n"
                f"1: 1000 [3: 3000] @ {self.at['thirty']:#x} {self.at['worker']:#x}\n"
                f"\nMAPPED_LIBRARIES:\n{self.map}")
        scale = 1 / (1 - math.exp(-1000 / 524288))
        for kind, metric, amount in (("heapprofile", "inuse_space", 1000),
                                     ("heapprofile", "alloc_objects", 3),
                                     ("heap_v2/524288", "alloc_space", int(3000 * scale))):
            self.assert_read(text.format(kind), {"worker;thirty": amount}, "--metric", metric,
                             "--binary", self.program, unchecked_binary=1)
