"""Each format that heddle both reads and writes, through import, export and import again."""
import collections

from harness import build, build_traced, corpus, is_built_in, regions_program
from profile_samples import ALL
from profiles import ImportCase

PROFILES = ("pprof", "folded")
TIMELINES = ("chrome", "fxt", "perfetto", *(["otf2"] if is_built_in("OTF2") else []))


class RoundTrips(ImportCase):
    def contents(self, source, form):
        """The amount of each path; and for a timeline, its visits."""
        report = self.report("tree", *(["--metric=time"] if form in TIMELINES else []),
                             inputs=[source])
        self.assertEqual(report.errors(), {})
        self.assertTrue(report["rows"])
        visits = collections.Counter(report.visits() if form in TIMELINES else {})
        if form == "otf2":  # There a mark is a visit of no length.
            visits.update(self.marks(source))
        return report.stacks(), +visits

    def assert_trips(self, source, forms, keeps_times=True):
        for form in forms:
            with self.subTest(source=source.name, form=form):
                first, second = (self.folder / f"{source.name}-{trip}.{form}" for trip in (1, 2))
                self.heddle("export", "--to", form, "-o", first, source)
                self.heddle("export", "--to", form, "-o", second, first)
                given, once, twice = (self.contents(each, form) for each in (source, first, second))
                self.assertEqual(once[1], given[1])
                self.assertEqual(twice, once)
                if keeps_times:
                    self.assertEqual(once[0], given[0])

    def test_a_file_of_each_format(self):
        for name, content in ALL.items():
            self.assert_trips(self.write(content, name),
                              PROFILES + (TIMELINES if name in TIMELINES else ()))

    def test_samples_that_were_recorded(self):
        self.record(build("sampling/split.c"), 2, 100)
        self.assert_trips(self.run_folder, PROFILES)

    def test_regions_that_were_recorded(self):
        self.record(regions_program(), "phases")
        self.assert_trips(self.run_folder, TIMELINES)

    def test_calls_that_were_recorded(self):
        self.record(build_traced("sampling/split.c"), 2, 20, flags=["--calls"])
        # What heddle took is within the slices, and on a track beside them.
        self.assert_trips(self.run_folder, TIMELINES, keeps_times=False)

    def test_real_profiles(self):
        folder, expected = corpus("profiles")
        for name, answer in expected["pprof"].items():
            if answer.get("sample_types"):
                self.assert_trips(folder / "pprof" / name, PROFILES)

    def test_real_traces(self):
        folder, expected = corpus("traces")
        for name, answer in expected.items():
            if answer.get("trace_processor_v47", {}).get("slices"):
                self.assert_trips(folder / name, TIMELINES[1:])
                # It gives a nanosecond to slices of no length, which magic-trace has many of.
                self.assert_trips(folder / name, ["chrome"], keeps_times=".fxt" not in name)
