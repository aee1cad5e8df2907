"""Very many threads, processes and names: every one is in the run."""
from harness import IS_THOROUGH, LINK_HEDDLE, SOURCE, Case, build, each_sampler

PART = 1 if IS_THOROUGH else 10


class Crowds(Case):
    def record_crowd(self, kind, count, sampler="auto"):
        self.record(build(SOURCE / "bench/crowd.c", *LINK_HEDDLE), kind, count, sampler=sampler)

    def assert_each_has_a_visit(self, by, count):
        report = self.report("flat", "--metric", "time", "--by", by)
        self.assertEqual(report.errors(), {})
        self.assertEqual([row["count"] for row in report["rows"] if row["name"] == "member"],
                         [1] * count)

    @each_sampler
    def test_threads(self, sampler):
        self.record_crowd("threads", 10_000 // PART, sampler)
        self.assert_each_has_a_visit("thread", 10_000 // PART)

    @each_sampler
    def test_children(self, sampler):
        self.record_crowd("children", 1000 // PART, sampler)
        self.assert_each_has_a_visit("process", 1000 // PART)

    def test_names(self):
        self.record_crowd("names", 1_000_000 // PART)
        expected = {f"member {i}": 1 for i in range(1_000_000 // PART)}
        self.assertTrue(self.region_counts() == expected)  # A difference would take hours to show.
