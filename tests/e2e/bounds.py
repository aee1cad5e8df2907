"""A second try for measured figures.

A shared machine may stall a process for a tenth of a second. So a test that misses only a bound
(more than, less than, about) says so and runs once more, and then has to meet it. An exact check
never gets a second try.
"""
import functools
import sys
import unittest


def bound(check):
    @functools.wraps(check)
    def noting_a_miss(self, *figures, **options):
        try:
            check(self, *figures, **options)
        except AssertionError as miss:
            if self.misses is None:
                raise
            self.misses.append(miss)
    return noting_a_miss


class CaseWithBounds(unittest.TestCase):
    misses = None  # A list during the first try.

    assertAlmostEqual = bound(unittest.TestCase.assertAlmostEqual)
    assertGreater = bound(unittest.TestCase.assertGreater)
    assertGreaterEqual = bound(unittest.TestCase.assertGreaterEqual)
    assertLess = bound(unittest.TestCase.assertLess)
    assertLessEqual = bound(unittest.TestCase.assertLessEqual)

    def __init__(self, name="runTest"):
        super().__init__(name)
        if test := getattr(self, name, None):
            # Not a lambda, which the loader would take for a static method.
            setattr(self, name, functools.wraps(test)(functools.partial(self.try_twice, test)))

    def try_twice(self, test):
        self.misses = []
        try:
            test()
        finally:
            misses, self.misses = self.misses, None
            for miss in misses:
                print(f"first try of {self.id()}: {miss}", file=sys.stderr)
        if misses:
            self.tearDown()
            self.doCleanups()
            self.setUp()
            test()
