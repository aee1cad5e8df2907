"""What each release recorded, answered and offered, and programs built against it, still hold."""
import gzip
import json
import math
import platform
import shlex

from harness import LIBRARIES, SOURCE, Case, each_sampler, is_built_in, need
from released import RELEASES, exported_by, interface

PROSE = ("message", "meaning")  # May be reworded.


def first_loss(old, new, place=""):
    """Where `new` lacks or changes something of `old`. It may have further fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        parts = [(key, value, new.get(key, "missing")) for key, value in old.items()
                 if key not in PROSE]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        parts = zip(range(len(old)), old, new)
    else:
        is_near = isinstance(old, float) and isinstance(new, float) and math.isclose(old, new)
        return None if old == new or is_near else f"{place}: {old!r:.200} is now {new!r:.200}"
    return next(filter(None, (first_loss(was, now, f"{place}/{key}") for key, was, now in parts)),
                None)


class Released(Case):
    def test_runs_give_the_same_answers(self):
        self.assertTrue(RELEASES)
        for release in RELEASES:
            answers = json.loads(gzip.decompress((release / "answers.json.gz").read_bytes()))
            self.heddle("check", *(release / "runs").iterdir())

            def check(question, release=release, answers=answers):
                said = self.heddle(*shlex.split(question), cwd=release / "runs").stdout
                loss = first_loss(answers[question], json.loads(said))
                assert not loss, loss

            self.assert_all_pass(check, [question for question in answers if is_built_in("SQL") or
                                         not question.startswith("query")])

    def test_nothing_that_was_offered_is_gone(self):
        need(platform.machine() == "x86_64", "x86-64")
        for release in RELEASES:
            self.assertEqual(set((release / "interface.txt").read_text().splitlines()) -
                             set(interface()), set())

    def test_libraries_export_only_what_is_listed(self):
        """Whatever a preloaded library exports may take the place of a program's own symbol."""
        need(platform.machine() == "x86_64", "x86-64")
        found = {f"{library.name} {name.split('@')[0]}" for library in LIBRARIES.rglob("lib*.so*")
                 if not library.is_symlink() for name in exported_by(library)
                 if not name.startswith(("heddle_probe_", "HEDDLE_"))}
        listed = (SOURCE / "tests/released/exports.txt").read_text().splitlines()
        self.assertEqual(found, set(listed))


class OldPrograms(Case):
    def setUp(self):
        super().setUp()
        need(platform.machine() == "x86_64", "x86-64")
        self.env["LD_LIBRARY_PATH"] = f"{LIBRARIES}:{LIBRARIES}/heddle/caliper"

    @each_sampler
    def test_users_of_the_header(self, sampler):
        for program in (release / "x86_64" / name for release in RELEASES
                        for name in ("user", "user-with-copy")):
            self.assertEqual(self.command(program).stdout, "7.485\n")
            self.assertEqual(self.record(program, sampler=sampler).stdout, "7.485\n")
            visits = self.region_counts("--where", "step=later")
            self.assertEqual((visits["step"], visits["step;wait"]), (2, 2))
            self.assertEqual(self.report("flat", "--metric", "marks")["total"], 3)
            self.assertEqual(self.report("tasks").column("count"),
                             {"root": 1, "first": 1, "second": 1})

    def test_a_user_of_calipers_classes(self):
        for release in RELEASES:
            done = self.command(release / "x86_64/caliper-user",
                                "runtime-report,output=stdout,region.count")
            self.assertRegex(done.stdout, r"(?m)^ +recover .* 3(\.0+)? *$")
