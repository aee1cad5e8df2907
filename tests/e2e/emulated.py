"""The AArch64 build under qemu-user, which has no perf_event and shows no program's mappings."""
import gzip
import json
import shlex

import profile_samples
from harness import LINK_HEDDLE, build, some_of
from profiles import ImportCase
from released import RELEASES
from test_released import first_loss

QEMU = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")


class Emulated(ImportCase):
    def heddle(self, *words, **options):
        return super().heddle(*words, under=QEMU, **options)

    def record_regions(self, *words, **options):
        program = build("regions.c", *LINK_HEDDLE, compiler="aarch64-linux-gnu-gcc")
        self.record(*QEMU, program, *words, **options)

    def test_runs_of_x86_64_give_the_same_answers(self):
        for release in RELEASES:
            answers = json.loads(gzip.decompress((release / "answers.json.gz").read_bytes()))
            for question in some_of(answers, 20):
                said = self.heddle(*shlex.split(question), cwd=release / "runs").stdout
                self.assertIsNone(first_loss(answers[question], json.loads(said)), question)

    def test_each_format_is_read(self):
        for name, content in profile_samples.ALL.items():
            report = self.read(content)
            self.assertEqual(report.problems(), {}, name)
            self.assertGreater(len(report.stacks()), 1, name)

    def test_regions_beside_the_timer(self):
        self.record_regions("phases")
        self.assertEqual(self.region_counts(),
                         {"main": 1, "main;solve": 3, "main;assemble": 3, "main;output": 1})
        self.assertGreater(self.report("flat", "--metric=cpu", "--where=region=solve")["total"], 0)

    def test_more_regions_than_a_ring_holds(self):
        self.record_regions("flood", 200_000, flags=("--hz", 0))
        self.assertEqual(self.region_counts(), {"flood": 3, "flood;step": 600_000})
