"""The tests' own second try must not hide a failure."""
import contextlib
import io
import unittest

from bounds import CaseWithBounds


class SecondTry(unittest.TestCase):
    def outcome(self, check, figures):
        """Whether it passed, and how many figures it used."""
        left = list(figures)

        class Measured(CaseWithBounds):
            def test(self):
                with self.subTest():
                    getattr(self, check)(left.pop(0), 1)

        with contextlib.redirect_stderr(io.StringIO()):
            return Measured("test").run().wasSuccessful(), len(figures) - len(left)

    def test_only_a_bound_is_tried_twice(self):
        self.assertEqual(self.outcome("assertLess", [0, 0]), (True, 1))
        self.assertEqual(self.outcome("assertLess", [2, 0]), (True, 2))
        self.assertEqual(self.outcome("assertLess", [2, 2, 0]), (False, 2))
        self.assertEqual(self.outcome("assertEqual", [2, 1]), (False, 1))
