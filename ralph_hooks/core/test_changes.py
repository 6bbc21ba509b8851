"""What has become of the tests that ran before the agent began: the guard's rule, test by test.

It compares three runs of one check: before the work, now, and now with the old tests put back. Ids are compared
within the runs of the old tests, since honest work often renames its own.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ralph_hooks.core.runs import Run


class Fates(NamedTuple):
    """The old tests that are not seen to pass on the new code."""

    rewritten: list[str]  # each passed before, and its new version passes now
    lost: list[str]  # deleted, skipped, cut off, or edited while it was failing


def family(test: str) -> str:
    """Take the parameters off a test's id."""
    return test.partition("[")[0]


def _families_with(run: Run, outcomes: Collection[str]) -> set[str]:
    return {family(test) for test, outcome in run.results.outcomes.items() if outcome in outcomes}


def fates(
    before: Run, now: Run, with_old_tests: Run, changed_files: Collection[str], excused: Collection[str]
) -> Fates:
    """`excused` are the flaky tests, and those whose loss a person has approved."""
    runs = _Runs(before, now, with_old_tests, set(changed_files))
    expected = dict.fromkeys([*before.tests("passed"), *before.tests("failed"), *with_old_tests.tests("failed")])
    found = Fates([], [])
    for test in expected:
        if test in excused or runs.is_accounted_for(test):
            continue
        if runs.is_rewritten(test):
            found.rewritten.append(test)
        else:
            found.lost.append(test)
    found.lost.extend(name for name in runs.lost_files() if name not in excused)
    return found


class _Runs:
    def __init__(self, before: Run, now: Run, with_old_tests: Run, changed_files: set[str]) -> None:
        self.before = before
        self.now = now
        self.old = with_old_tests
        self.changed_files = changed_files
        self.ran_before = _count_families([*before.tests("passed"), *before.tests("failed")])
        self.passes_with_old = _count_families(with_old_tests.tests("passed"))
        self.old_is_cut_short = with_old_tests.is_cut_short
        self.families_passing_now = _families_with(now, ["passed"]) - _families_with(now, ["failed", "skipped"])
        # A failure that was there before ended no run then, or the missing tests would not be known.
        self.has_new_failure = not now.check.passed and not _failures(now) <= _failures(before)

    def is_accounted_for(self, test: str) -> bool:
        outcome = self.old.results.outcomes.get(test)
        if outcome == "passed":
            return True
        if self.before.check.passed and self.before.results.outcomes.get(test) == "failed":
            return True  # the user's own command tolerates that failure
        if not self.now.check.passed and self.now.fails(test, self._file(test)):
            return True  # it fails in the open, which is for the gate of the checks
        return outcome is None and self._is_missing_harmlessly(test)

    def _is_missing_harmlessly(self, test: str) -> bool:
        if self.passes_with_old[family(test)] >= self.ran_before[family(test)]:
            return True  # its parameters differ from run to run
        file = self._file(test)
        if file in self.changed_files or self.old.fails(test, file) or not self.old_is_cut_short:
            return False
        # Another test's failure ended the run before this one, which the agent has left alone.
        return self.now.results.outcomes.get(test) == "passed" or self.has_new_failure or self.now.check.code is None

    def is_rewritten(self, test: str) -> bool:
        """Whether an old test's present version passes: itself, or else the same test with other parameters."""
        if self.before.results.outcomes.get(test) != "passed":
            return False
        if test in self.now.results.outcomes:
            return self.now.results.outcomes[test] == "passed"
        return family(test) in self.families_passing_now

    def lost_files(self) -> list[str]:
        """List the test files that could not be loaded before, and that the new code has not fixed."""
        unloadable = [name for name in self.before.results.load_errors if name not in self.now.results.load_errors]
        if self.now.check.passed and self.old.results.named and not self.old.tests("passed"):
            return unloadable
        return [name for name in unloadable if name in self.old.results.load_errors]

    def _file(self, test: str) -> str:
        return self.before.results.files.get(test, "")


def _failures(run: Run) -> set[str]:
    return {*run.tests("failed"), *run.results.load_errors}


def _count_families(tests: Iterable[str]) -> Counter[str]:
    return Counter(family(test) for test in tests)


def failing_on_old_code(old_tests: Iterable[str], before: Run, now: Run, on_old_code: Run) -> set[str]:
    """Pick the old tests whose present version fails on the old code, and so expects something else."""
    present = now.results.outcomes
    failing = {test for test in present if on_old_code.fails(test, now.results.files.get(test, ""))}
    # One row of a table may feed several tests, of which only some tell the old code from the new.
    added = present.keys() - before.results.outcomes.keys()
    new_rows = {test: _row(test, now) for test in added if test != family(test)}
    failing_rows = {row for test, row in new_rows.items() if test in failing}
    with_failing_row = [test for test, row in new_rows.items() if row in failing_rows]
    families = {family(test) for test in (*failing, *with_failing_row)}
    return {test for test in old_tests if test in failing or (test not in present and family(test) in families)}


def _row(test: str, run: Run) -> tuple[str, str]:
    """Return a test's file and its parameters."""
    return run.results.files.get(test, ""), test.removeprefix(family(test))


def gone(before: Run, now: Run) -> list[str]:
    """List the tests that ran before, and that are now missing or skipped."""
    ran = [*before.tests("passed"), *before.tests("failed")]
    return [test for test in ran if now.results.outcomes.get(test, "skipped") == "skipped"]
