"""One run of a check with each test's result, and the runs that a loop remembers between turns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ralph_hooks.core.model import Check, FailedTest
from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.results import TestResults
from ralph_hooks.core.text import shorten

_MOST_FAILURES_KEPT = 10
_LONGEST_MESSAGE = 600


class Run(NamedTuple):
    check: Check = Check()
    results: TestResults = TestResults()
    flaky: tuple[str, ...] = ()  # the tests that passed and failed when it was run twice; they count as passed
    ended_flaky: bool = False  # it was the second run in which one of those failed, so that explains the exit code
    skipped: bool = False  # it could not be run on these files, or had nothing to run there
    # With the old tests only:
    lacks_new_tests: bool = False  # it failed only because it asks for a test that is new
    lint_failure: Check | None = None  # its linter fails with the linter's old settings

    def tests(self, outcome: str) -> list[str]:
        return [test for test, its_outcome in self.results.outcomes.items() if its_outcome == outcome]

    @property
    def ran_no_test(self) -> bool:
        """Whether a test runner was seen, and nothing passed or failed in it."""
        results = self.results
        return bool(results.runners) and results.named and all(each == "skipped" for each in results.outcomes.values())

    @property
    def is_cut_short(self) -> bool:
        """Whether a failure may have kept later tests from running, as it does under `pytest -x` and cargo."""
        return not self.check.passed and bool(self.results.load_errors or self.tests("failed"))

    def fails(self, test: str, file: str) -> bool:
        """Whether a test fails, or is in a file, package or crate that cannot be loaded."""
        if test in self.results.outcomes:
            return self.results.outcomes[test] == "failed"
        return any(_is_part_of(test, file, broken) for broken in self.results.load_errors)


def _is_part_of(test: str, file: str, broken: str) -> bool:
    """`broken` is a file, a Go package or a Rust target, with which the ids of its tests begin, or else a crate."""
    if test.startswith(f"{broken}::") or file == broken:
        return True
    folder, _, name = broken.rpartition("/")
    if name == "conftest.py":
        return not folder or file.startswith(f"{folder}/")
    return not folder and "." not in name and ".rs::" in test


def from_results(check: Check, results: TestResults) -> Run:
    """Make a run, and note the first failures in its check, which is what is stored and shown."""
    run = Run(check, results)
    names = [*results.load_errors, *run.tests("failed")]
    failures = tuple(
        FailedTest(name, shorten(results.messages.get(name, ""), _LONGEST_MESSAGE))
        for name in names[:_MOST_FAILURES_KEPT]
    )
    return run._replace(check=check._replace(failed_tests=failures, failed_count=len(names)))


def merged(first: Run, second: Run) -> Run:
    """Combine two runs on the same files. A test that fails in one and passes in the other is flaky."""
    failed_first = set(first.tests("failed")) & set(second.tests("passed"))
    failed_second = set(second.tests("failed")) & set(first.tests("passed"))
    flaky = failed_first | failed_second
    outcomes = {**first.results.outcomes, **second.results.outcomes}
    for test in flaky:
        outcomes[test] = "passed"
    run = from_results(second.check, second.results._replace(outcomes=outcomes))
    return second._replace(
        check=run.check, results=run.results, flaky=tuple(sorted(flaky)), ended_flaky=bool(failed_second)
    )


class Baseline(NamedTuple):
    """How the checks ran on one snapshot."""

    tree: str = ""
    runs: Mapping[str, Run] = {}  # by command


class TestRecord(NamedTuple):
    """What a loop remembers of each test. It is stored apart from the loop, as there may be very many."""

    start: Baseline = Baseline()  # before the loop
    latest: Baseline = Baseline()  # before the present task
    green: Mapping[str, tuple[str, ...]] = {}  # by command: the tests that have passed at some time

    def find(self, tree: str, command: str) -> Run | None:
        for baseline in (self.start, self.latest):
            if baseline.tree == tree and command in baseline.runs:
                return baseline.runs[command]
        return None

    def with_green(self, runs: Iterable[Run]) -> TestRecord:
        green = dict(self.green)
        for run in runs:
            command = run.check.command
            if passed := run.tests("passed"):
                green[command] = tuple(dict.fromkeys([*green.get(command, ()), *passed]))
        return self._replace(green=green)
