"""Caliper's .cali and json-split, read and written."""
import json
import os
import random
import re

from harness import build, corpus, need, regions_program
from profile_samples import CALI, JSON_SPLIT
from profiles import ImportCase

OWN = {"main": 6000, "main;läuft, a=b": 4000}
NANOSECONDS = {"s": 1e9, "us": 1e3, "ns": 1, "samples": 1}


def random_tree(seed):
    """As json-split, and the nanoseconds of each path."""
    chance = random.Random(seed)
    nodes, paths, rows, times = [], [], [], {}
    for place in range(40):
        parent = chance.choice([None, *range(place)])
        name = f"{place}" + "".join(chance.choices('a ,=\\\n"/é計%', k=chance.randrange(6)))
        nodes.append({"label": name, **({} if parent is None else {"parent": parent})})
        paths.append(name if parent is None else f"{paths[parent]};{name}")
        for rank in chance.sample(range(4), 2):
            time = chance.randrange(1, 10**chance.randrange(1, 14))
            rows.append([rank, time / 1e9, place])
            times[paths[place]] = times.get(paths[place], 0) + time
    return json.dumps({**json.loads(JSON_SPLIT), "nodes": nodes, "data": rows}), times


class Files(ImportCase):
    def test_time_by_path_and_by_rank(self):
        for content in (CALI, JSON_SPLIT):
            self.assert_read(content, OWN)
            self.assert_read(content, {"main;läuft, a=b": 3000}, "--rank", "1")

    def test_damage_costs_what_it_hit(self):
        self.assert_read(CALI.replace("__rec=ctx,ref=30", "junk\n__rec=ctx,ref=30"), OWN,
                         bad_record=1)
        self.assert_read(CALI.replace("id=30,attr=21,data=main", "id=29,attr=21,data=main"),
                         {"[unknown]": 6000, "[unknown];läuft, a=b": 4000}, undefined=1)
        self.assert_read(CALI[:CALI.index("000=0\n__rec=ctx,ref=31")], {"main": 6000}, truncated=1)
        self.assert_read(JSON_SPLIT.replace('"parent": 0', '"parent": 1'),
                         {"main": 6000, "[unknown];läuft, a=b": 4000}, undefined=2)

    def test_spaces_after_numbers(self):
        self.assert_read(re.sub(r"(\d)\n", r"\1  \n", CALI), OWN)

    def test_a_value_that_is_no_number_is_named(self):
        table = json.loads(JSON_SPLIT)
        table["columns"][0] = "bytes"
        table["data"][1][0] = "n/a"
        self.assert_read(json.dumps(table), OWN, bad_record=1)

    def test_random_trees_come_back(self):
        for seed in range(6):
            content, times = random_tree(seed)
            for form in ("cali", "hatchet"):
                self.heddle("export", "--to", form, "-o", "again", self.write(content))
                self.assert_read((self.folder / "again").read_bytes(), times)

    def exported(self, form):
        self.heddle("export", "--to", form, "-o", form, self.run_folder)
        return self.report("tree", inputs=[form])

    def test_a_recorded_run_comes_back(self):
        self.record(regions_program(), "phases")
        for form in ("cali", "hatchet", "cali-trace"):
            tree = self.exported(form)
            self.assertEqual((tree.stacks(), tree.visits()),
                             (self.regions().stacks(), self.region_counts()))
        self.record(build("sampling/split.c"), 2, 50)
        for form in ("cali", "hatchet"):
            self.assertEqual(self.exported(form).stacks(), self.report("tree").stacks())

    def test_cali_query_reads_ours(self):
        need("CALIPER_PREFIX" in os.environ, "the real Caliper in CALIPER_PREFIX")
        self.record(regions_program(), "phases")
        for form, calls in (("cali", "sum#rc.count"), ("cali-trace", "region.count")):
            self.exported(form)
            rows = json.loads(self.command(
                f"{os.environ['CALIPER_PREFIX']}/bin/cali-query", "-q",
                f"select *,sum({calls}) as calls group by path format json", form).stdout)
            self.assertEqual({row["path"].replace("/", ";"): row["calls"] for row in rows
                              if "path" in row}, self.region_counts())

    def test_the_corpus(self):
        folder, expected = corpus("caliper")
        for name, answer in expected.items():
            with self.subTest(name):
                self.check_real_file(folder / name, answer)

    def check_real_file(self, path, answer):
        unit = answer["unit"].split(",")[0].split()[0]
        scale = NANOSECONDS[unit]
        if unit == "samples":
            self.check_real_samples(path, answer)
            return
        tree = self.report("tree", inputs=[path])
        self.assertEqual(tree.errors(), {})
        self.assertLessEqual(answer.get("globals", {}).items(), tree["run"]["metadata"].items())
        self.assertEqual(len(tree["rows"]), answer["region_count"])

        def by_path(report, field):
            return {key.replace(";", "/"): value for key, value in report.paths(field).items()}

        found = {"inclusive": by_path(tree, "total"), "exclusive": by_path(tree, "self")}
        if "mean" in answer["unit"]:
            for field, metric in (("inclusive", "avg#inclusive#sum#time.duration"),
                                  ("exclusive", "avg#scale#sum#time.duration.ns")):
                if field in answer["regions"][0]:
                    means = self.report("tree", "--metric", metric, inputs=[path])
                    found[field] = by_path(means, "total" if field == "inclusive" else "self")
        for region in answer["regions"]:
            for field in found.keys() & region.keys():
                self.assertAlmostEqual(found[field][region["path"]] / scale, region[field],
                                       delta=1e-6, msg=region)
            if "calls" in region:  # In a trace, the end of an iteration is a mark.
                ends = sum(count for mark, count in self.marks(path).items()
                           if mark.rpartition(";")[0].replace(";", "/") == region["path"]
                           and "iteration#" in mark)
                self.assertEqual(by_path(tree, "count")[region["path"]] + ends, region["calls"])

    def check_real_samples(self, path, answer):
        flat = self.report("flat", "--metric", "samples", inputs=[path])
        self.assertEqual({name: count for name, count in flat.column("self").items() if count},
                         {row["function"]: row["samples"] for row in answer["functions"]})
        rows = self.report("flat", "--metric", "samples", "--by", "region-path",
                           inputs=[path])["rows"]
        self.assertEqual(
            {row["by"]["region-path"].replace(" > ", "/"): row["total"] for row in rows
             if row["name"] == "main"},
            {row["path"]: row["exclusive"] for row in answer["regions"] if "exclusive" in row})
