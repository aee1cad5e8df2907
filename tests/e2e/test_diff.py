"""heddle diff."""
import collections
import json
import random

from harness import Report, build
from profile_samples import CHROME, FOLDED, PPROF, V8, chrome
from profiles import ImportCase


def sampled(seed, weights, count=4000):
    """As a sampler would see a program with these shares."""
    seen = collections.Counter(
        random.Random(seed).choices(list(weights), weights.values(), k=count))
    return "".join(f"{stack} {amount}\n" for stack, amount in seen.items())


class Diff(ImportCase):
    def diff(self, before, after, *flags, status=0):
        return self.heddle("diff", *flags, self.write(before, "before"), self.write(after, "after"),
                           status=status)

    def rows(self, before, after, *flags):
        return Report(json.loads(self.diff(before, after, "--format=json", *flags).stdout))

    def test_by_function_and_by_path(self):
        before = "main;a;leaf 500\nmain;b;leaf 500\nmain;gone 300\nmain;even 100\n"
        after = "main;a;leaf 900\nmain;b;leaf 490\nmain;new 200\nmain;even 100\n"
        flat = self.rows(before, after)
        self.assertEqual([(row["name"], row["self"], row["verdict"]) for row in flat["rows"][:3]],
                         [("leaf", 390, "slower"), ("gone", -300, "faster"),
                          ("new", 200, "slower")])
        self.assertEqual((flat["total"], flat.row("even")["verdict"]), (290, "same"))
        tree = self.rows(before, after, "--view=tree")
        self.assertEqual(tree.stacks(), {"main;a;leaf": 400, "main;b;leaf": -10, "main;gone": -300,
                                         "main;new": 200})
        self.assertEqual(tree.row("b")["verdict"], "noise")

    def test_chance_is_seldom_called_a_change_and_a_change_is_found(self):
        weights = {f"main;f{i}": 1 / (i + 1) for i in range(60)}
        alarms = 0
        for seed in range(20):
            verdicts = self.rows(sampled(seed, weights), sampled(-seed - 1, weights))
            alarms += not set(verdicts.column("verdict").values()) <= {"same", "noise"}
            changed = self.rows(sampled(seed, weights),
                                sampled(-seed - 1, {**weights, "main;f2": 2 / 3}, 4285))
            self.assertEqual(changed.row("f2")["verdict"], "slower")
        self.assertLessEqual(alarms, 2)

    def test_fail_above(self):
        before, after = "main;a 10000\nmain;b 10000\n", "main;a 12000\nmain;b 10000\n"
        self.assertIn("more than 5%", self.diff(before, after, "--fail-above=5", status=3).stderr)
        self.diff(before, after, "--fail-above=11")
        self.diff(before, after, "--fail-above=11%", "--focus=^a$", status=3)
        self.diff(after, before, "--fail-above=0")
        self.diff("m;a 10\nm;b 90\n", "m;a 13\nm;b 87\n", "--fail-above=5", "--focus=^a$")
        self.diff(before, after, "--fail-above=much", status=2)
        self.diff("no profile", after, "--fail-above=5", status=1)

    def test_measured_times_have_no_noise(self):
        row = self.rows(CHROME, chrome(("X", 0, "main", {"dur": 7}))).row("main")
        self.assertEqual((row["self"], row["total"], row["noise"]), (1000, -3000, None))

    def test_different_kinds_are_compared_by_shares(self):
        self.assertIn("--normalize", self.diff(FOLDED, PPROF, status=2).stderr)
        self.assertEqual(self.rows("main;grow 300\nmain;old 300\n", PPROF, "--normalize")
                         .column("self"), {"old": -3, "計算": 2, "grow": 1, "main": 0})

    def test_two_recordings(self):
        # The gate refuses a run that has lost samples, and the timer loses none.
        for name, milliseconds in (("short", 150), ("long", 450)):
            self.heddle("record", "--sampler=timer", "-o", name, "--", build("sampling/split.c"), 1,
                        milliseconds)
        text = self.heddle("diff", "--view=tree", "--fail-above=50", "short", "long",
                           status=3).stdout
        self.assertRegex(text, r"sixty\b.*slower|slower.*sixty\b")

    def test_a_gate_does_not_pass_on_what_it_has_not_seen(self):
        self.diff("main;a 10\n", "main;a 5\nmain;b", "--fail-above=5", status=1)
        self.diff("main;a 10\n", "main;b 50\n", "--fail-above=5", "--focus=^a$", status=1)
        self.assertIn("second input has no", self.diff(PPROF, FOLDED, "-m", "cpu", status=2).stderr)

    def test_periods_that_vary_are_not_taken_for_samples(self):
        def weighed(seed):
            chance = random.Random(seed)
            return "".join(
                f"main;f{int(1 / (chance.random() + 0.01))} {chance.randint(700000, 800000)}\n"
                for _ in range(3000))

        self.assertLessEqual(set(self.rows(weighed(1), weighed(2)).column("verdict").values()),
                             {"same", "noise"})

    def test_bare_numbers_of_samples_come_with_a_note(self):
        self.assertEqual(self.rows(FOLDED, V8).problems(), {"other_metric": 1})
