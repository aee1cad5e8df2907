"""Real profiles and traces of other tools, against those tools' own answers."""
import collections
import json

from harness import Report, corpus
from profiles import ImportCase, real_pprof


def by_name(report, modules=()):
    """Code of these modules counts as unnamed: this machine may happen to have the same build."""
    amounts = collections.defaultdict(lambda: (0, 0))
    for row in report["rows"]:
        name = f"[{row['module']}]" if row.get("module") in modules else row["name"]
        name = name.replace("./", "")  # pprof cleans the names of files.
        amounts[name] = (amounts[name][0] + row["self"], max(amounts[name][1], row["total"],
                                                             key=abs))
    return amounts


class Pprof(ImportCase):
    def setUp(self):
        super().setUp()
        folder, self.expected = corpus("profiles")
        self.files = folder / "pprof"

    def assert_top(self, report, top):
        found = by_name(report,
                        ["libc.so.6"] if {"name": "[heap]"}.items() <= top[0].items() else [])
        for row in top:
            name = row["name"].removesuffix(" (inline)")
            if name.startswith("std::"):  # pprof demangles it, and cuts its templates.
                continue
            self.assertEqual(found[name], (row["flat"], row["cum"]), name)

    def test_every_sample_type_of_every_file(self):
        for name, expected in self.expected["pprof"].items():
            if "sample_types" not in expected:
                continue
            inputs = [self.files / name]
            with self.subTest(name):
                report = self.report("flat", inputs=inputs)
                self.assertEqual(report["metric"], expected["default_sample_type"])
                self.assertEqual(report.errors(), {})
            for kind in expected["sample_types"]:
                with self.subTest(name, type=kind["type"]):
                    report = self.report("flat", "--metric", kind["type"], inputs=inputs)
                    self.assertEqual(report["total"], kind["signed_sum"])
                    if kind["top"]:
                        self.assert_top(report, kind["top"])

    def run_as_pprof(self, arguments, metric):
        spelt = {"-noinlines": "--no-inlines", "-lines": "--granularity=line",
                 "-files": "--granularity=file", "-cum": "--sort=total"}
        command, words = "report", []
        for word in arguments:
            if word.startswith(("-base=", "-diff_base=")):
                command, word = "diff", word.partition("=")[2]
            words.append(spelt.get(word, f"-{word}") if word[0] == "-" else
                         f"--binary={word}" if word.endswith(".elf") else word)
        done = self.heddle(command, "--view=flat", "--format=json", f"--metric={metric}", *words,
                           cwd=self.files)
        return Report(json.loads(done.stdout))

    def test_options(self):
        for case in self.expected["pprof_options"]:
            with self.subTest(case["arguments"]):
                report = self.run_as_pprof(case["arguments"], case["type"])
                if "-files" in case["arguments"]:  # pprof keeps a file's functions apart.
                    self.assertEqual(by_name(report)["shop.go"], (50 + 30 + 16 + 7, 168))
                    self.assert_top(report, case["top"][1:2])
                    continue
                self.assert_top(report, case["top"])
                order = "total" if "-cum" in case["arguments"] else "self"
                self.assertEqual([abs(row[order]) for row in report["rows"][:5]],
                                 [abs(row["cum" if order == "total" else "flat"])
                                  for row in case["top"]])
                if "base=" not in case["arguments"][0]:
                    self.assertEqual(report["unfiltered_total"], case["total"])

    def test_julia_location_with_id_0(self):
        broken, repaired = (self.files / f"julia-{name}.pb.gz"
                            for name in ("location-id-0", "repaired"))
        refusal = self.command(real_pprof(), "-top", broken, status=None).stderr
        self.assertIn("reserved id=0", refusal)
        for flags in ((), ("--granularity=line",), ("--by=label:taskid",)):
            self.assertEqual(self.report("tree", *flags, inputs=[broken])["rows"],
                             self.report("tree", *flags, inputs=[repaired])["rows"])
        self.assertEqual(self.report("flat", inputs=[broken]).problems(), {"zero_id": 3})
        self.heddle("export", "--to", "pprof", "-o", "out.pb.gz", broken)
        self.assertGreater(len(self.pprof_top(repaired)), 100)
        self.assertEqual(self.pprof_top("out.pb.gz"), self.pprof_top(repaired))


class Stacks(ImportCase):
    def setUp(self):
        super().setUp()
        self.corpus, expected = corpus("profiles")
        self.expected = expected["stacks"]

    def open(self, name, *flags, view="flat"):
        return self.report(view, "--binary", self.corpus / "binaries", *flags,
                           inputs=[self.corpus / "stacks" / name])

    def test_samples_and_leaves(self):
        for name, expected in self.expected.items():
            with self.subTest(name):
                report = self.open(name, *(["--metric=samples"] if "samples" in expected else []),
                                   *(["--no-inlines"] if name == "brief-fp.perf.data" else []))
                self.assertEqual(report["total"], expected.get("samples", expected.get("weight")))
                self.assertEqual(report.errors(), {})
                for leaf in self.expected[expected.get("same_samples_as", name)]["top_leaves"]:
                    self.assertEqual(by_name(report)[leaf["name"]][0], leaf["flat"], leaf["name"])

    def test_we_unwind_as_perf_does(self):
        for name, flags in (("brief-fp.perf.data", ("--show=/brief$", "--no-inlines")),
                            ("split-dwarf.perf.data", ("--show=/split$",))):
            with self.subTest(name):
                ours, perfs = (self.open(file, *flags, view="tree").stacks()
                               for file in (name, self.expected[name]["same_samples_as"]))
                self.assertGreater(len(ours), 2)
                self.assertEqual(ours, perfs)


class Traces(ImportCase):
    def setUp(self):
        super().setUp()
        self.corpus, self.expected = corpus("traces")

    def slices(self, name):
        """Their number by path, with the instants."""
        report = self.report("tree", "--metric=time", inputs=[self.corpus / name])
        self.assertEqual(report.errors(), {})
        return collections.Counter(report.paths("count")) + collections.Counter(
            self.marks(self.corpus / name))

    def test_slices_are_those_of_perfettos_own_reader(self):
        for name, expected in self.expected.items():
            if "trace_processor_v47" not in expected:
                continue
            with self.subTest(name):
                theirs, paths = expected["trace_processor_v47"], self.slices(name)
                names = collections.Counter()
                for path, count in paths.items():
                    names[path.rpartition(";")[2]] += count
                older = expected.get("phases", {}).get("S", 0)  # Which Perfetto leaves out.
                self.assertEqual(names.total(), theirs["slices"] + older)
                if not older:
                    self.assertEqual(len(names), theirs["names"])
                    self.assertEqual(max((path.count(";") + 1 for path in paths), default=0),
                                     theirs["max_depth"])
                for function, count in expected.get("most_frequent", {}).items():
                    self.assertEqual(names[function], count)

    def test_sampled_dumps(self):
        dumps = {name: expected for name, expected in self.expected.items()
                 if expected.get("callchain_lines")}
        self.assertEqual(len(dumps), 3)
        for name, expected in dumps.items():
            with self.subTest(name):
                report = self.report("flat", "--metric=samples", "--by=label:event",
                                     inputs=[self.corpus / name])
                events = collections.Counter()
                for row in report["rows"]:
                    events[row["by"]["label:event"]] += row["self"]
                self.assertEqual(events, expected["events"])
                self.assertEqual(report["run"]["duration"], expected["max_ns"] - expected["min_ns"])
