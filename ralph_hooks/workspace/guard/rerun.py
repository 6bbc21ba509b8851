"""Running a check once more, with some files as an earlier snapshot has them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from ralph_hooks.core.model import Check
from ralph_hooks.core.runs import Run
from ralph_hooks.workspace.guard import linters, test_files
from ralph_hooks.workspace.guard.suspects import Suspects
from ralph_hooks.workspace.guard.swap import swapped
from ralph_hooks.workspace.restore import restore
from ralph_hooks.workspace.snapshots import Snapshots

# Coverage tools and shells give no results for each test, so their words are all that there is.
_COVERAGE_GATE = r"(?i)coverage failure|required test coverage|coverage threshold|does not meet .*threshold"
_MISSING = (
    r"(?i)no such file|not found|cannot find|could not find|can't open|cannot open|no module named|does not exist"
)
_PYTEST_USAGE_ERROR = 4  # its exit code for a file or a test that it cannot find


class Rerun(NamedTuple):
    snapshots: Snapshots
    loop_id: str
    mark: str  # of the loop's commands
    base: str  # the earlier snapshot
    run: Callable[[str], Run]  # runs a command on the files as they are
    rescue: Callable[[str, list[str]], None]  # is given a snapshot and paths, if somebody edits the swapped files
    # A check that formats or generates files would leave these as the old files make them, swapped or not.
    work: Collection[str] = ()  # what the agent has changed
    outputs: Collection[str] = ()  # what the checks are known to write

    def with_old_tests(self, command: str, found: Suspects) -> Run:
        """Run a check without the agent's changes to the tests and to the linters' settings."""
        if found.protected:
            return self._tests(command, found)
        # A linter may rightly fail on a test that has since been tidied, so it is asked about the new ones.
        tests = linters.without_linters(command)
        run = self._tests(tests, found) if tests else Run(skipped=True)
        lint = linters.only_linters(command)
        settings = found.for_linters()
        if lint and settings.names:
            check = self.with_files(lint, settings.altered, settings.spliced).check
            if not check.passed:
                return run._replace(lint_failure=check)
        return run

    def _tests(self, command: str, found: Suspects) -> Run:
        # New tests go too, since they may lean on new fixtures, or tamper with the old tests.
        run = self.with_files(command, [*found.altered, *found.added], found.spliced)
        if run.check.passed:
            return run
        if _needs_only_new_tests(run, found):
            return run._replace(lacks_new_tests=True)
        if run.tests("failed") or not _names_a_new_test(run.check, found.added):
            return run
        if not found.names:
            return run._replace(lacks_new_tests=True)
        run = self.with_files(command, found.altered, found.spliced)
        return run._replace(lacks_new_tests=not run.check.passed and _needs_only_new_tests(run, found))

    def with_files(self, command: str, put_back: Sequence[str], contents: Mapping[str, bytes]) -> Run:
        """Run a command with some files as they were, and others with the content given."""
        snapshots = self.snapshots
        with swapped(snapshots, self.loop_id, self.mark, self.base, put_back, contents) as before:
            try:
                return self.run(command)
            finally:
                self._undo_writes(before, {*put_back, *contents})

    def _undo_writes(self, before: str, swapped_files: set[str]) -> None:
        """Take back what was written over the work during a run. It may be a person's, so it is kept."""
        after = self.snapshots.take()
        written = set(self.snapshots.differences(before, after))
        if edited := written & {*swapped_files, *self.work}:
            self.rescue(after, sorted(edited))
        if others := (written & {*self.work, *self.outputs}) - swapped_files:
            restore(self.snapshots, before, lambda tree: None, others)


def _needs_only_new_tests(failure: Run, found: Suspects) -> bool:
    """Whether a check fails only for want of the new tests, so that nothing in it was weakened."""
    check = failure.check
    if found.protected:
        return False
    if failure.results.runners and not failure.is_cut_short and re.search(_COVERAGE_GATE, check.output):
        return not found.spliced and all(test_files.is_test(path) for path in found.altered)
    if _has_several_steps(check.command):
        return False  # a later step did not get to run
    if names_only_new_tests(check.command, found.added):
        return True
    if check.code == _PYTEST_USAGE_ERROR:  # it ran nothing, so a second test that it names may be an old one
        named = _tests_named_in(check.command)
        if len(named) != 1 or "::" not in named[0]:
            return False
    return failure.ran_no_test and not failure.is_cut_short


def names_only_new_tests(command: str, added: Collection[str]) -> bool:
    """Whether a check is one step, which names new test files and no other test."""
    named = _tests_named_in(command)
    return bool(named) and set(named) <= set(added) and not _has_several_steps(command)


def _tests_named_in(command: str) -> list[str]:
    return [word for word in test_files.words(command) if test_files.is_test(word.partition("::")[0])]


def _has_several_steps(command: str) -> bool:
    without_cd = re.sub(r"^cd \S+ && ", "", command)
    return bool(re.search(r"&&|;|\|", without_cd))


def _names_a_new_test(failure: Check, added: Sequence[str]) -> bool:
    """Whether a check failed because it asked for a new test file and could not find it."""
    complaints = " ".join(line for line in failure.output.split("\n") if re.search(_MISSING, line))
    missing = {part for word in test_files.words(complaints) for part in re.split(r"[/.:]", word) if part}
    new = {posixpath.basename(path).partition(".")[0] for path in added}
    if failure.code == _PYTEST_USAGE_ERROR:
        new.update(folder for path in added for folder in path.split("/")[:-1])
    return bool(missing & new)
