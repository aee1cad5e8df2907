"""The inverted tree and the histogram, against plain sums of random input."""
import collections
import json
import random

from harness import Case


class Shapes(Case):
    def test_the_inverted_tree_has_each_stack_backwards(self):
        for seed in range(5):
            chance, stacks, expected = random.Random(seed), [], collections.Counter()
            for _ in range(200):
                names, amount = chance.choices("abcd", k=chance.randint(1, 7)), chance.randint(1, 9)
                stacks.append(f"{';'.join(names)} {amount}\n")
                for depth in range(len(names)):
                    expected[";".join(names[::-1][:depth + 1])] += amount
            (self.folder / "stacks").write_text("".join(stacks))
            self.assertEqual(self.report("inverted", inputs=["stacks"]).paths("total"), expected)

    def test_tiny_callers_are_left_out_and_that_is_said(self):
        (self.folder / "stacks").write_text("big;leaf 1000000\ntiny;leaf 1\nbig;rare 1\n")
        self.assertEqual(self.report("inverted", inputs=["stacks"]).paths("total"),
                         {"leaf": 1000001, "leaf;big": 1000000, "rare": 1})
        self.assertIn("are left out", self.heddle("report", "-v", "inverted", "stacks").stdout)

    def test_each_span_is_in_one_bin_that_knows_its_longest(self):
        chance = random.Random(1)
        spans = [(chance.choice("ab"), step << 20, chance.getrandbits(chance.randint(1, 20)))
                 for step in range(2000)]
        (self.folder / "trace").write_text(json.dumps(
            [{"name": name, "ph": "X", "ts": start / 1000, "dur": length / 1000, "pid": 1, "tid": 1}
             for name, start, length in spans]))
        rows = self.report("histogram", inputs=["trace"])["rows"]
        self.assertEqual(sum(row["count"] for row in rows), len(spans))
        for row in rows:
            within = {start: length for name, start, length in spans
                      if name == row["name"] and row["from"] <= length < row["to"]}
            self.assertEqual(
                (row["count"], row["total"], row["min"], row["max"], within[row["start"]]),
                (len(within), sum(within.values()), min(within.values()),
                 *[max(within.values())] * 2))
            self.assertIn(row["to"] - row["from"], range(1, max(row["from"] // 16, 1) + 1))
