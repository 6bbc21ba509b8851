"""The test guard: run the checks once more, with the tests as they were at the start."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Sequence

from ralph_hooks.core.evidence import Guard
from ralph_hooks.core.model import Change, Check
from ralph_hooks.workspace.checks import Shell
from ralph_hooks.workspace.guard import test_files
from ralph_hooks.workspace.guard.suspects import Suspects
from ralph_hooks.workspace.guard.swap import swapped
from ralph_hooks.workspace.snapshots import Snapshots

_DIFF_SHOWN = 3000
_NONE_SELECTED = r"no tests (ran|found|collected)|\d+ deselected in|no test files found"
_COVERAGE_GATE = r"coverage failure|required test coverage|coverage threshold|does not meet .*threshold"
_FAILED_TESTS = r"\b[1-9]\d* (failed|failing|errors?)\b|^failed\b|^# fail [1-9]"
_MISSING = (
    r"(?i)no such file|not found|cannot find|could not find|can't open|cannot open|no module named|does not exist"
)


def second_run(
    snapshots: Snapshots,
    loop_id: str,
    base: str,
    found: Suspects,
    shell: Shell,
    commands: Sequence[str],
    rescue: Callable[[str, list[str]], object] = lambda tree, paths: None,
) -> Check | None:
    """The first check that fails without the agent's changes to the tests.

    `rescue` is given a snapshot, and the paths, if somebody edits the old files while they are in place.
    """
    commands = commands if found.protected else list(filter(None, map(test_files.without_linters, commands)))

    def first_failure(put_back: list[str]) -> Check | None:
        with swapped(snapshots, loop_id, shell.mark, base, put_back, found.spliced):
            before = snapshots.take()
            try:
                results = (check for check in map(shell.run, commands) if not check.passed)
                return next((check for check in results if not _tests_only_new_work(check, found)), None)
            finally:
                after = snapshots.take()
                if edited := sorted(snapshots.differences(before, after).keys() & {*put_back, *found.spliced}):
                    rescue(after, edited)

    if not commands:
        return None
    # New tests go too, since they may lean on new fixtures, or tamper with the old tests.
    failure = first_failure([*found.altered, *found.added])
    if failure and _misses(failure, found.added):
        return first_failure(found.altered) if found.names else None
    return failure


def _tests_only_new_work(failure: Check, found: Suspects) -> bool:
    """Whether a check fails only for want of the new tests, so that nothing in it was weakened."""
    said = failure.output.lower()
    if re.search(_COVERAGE_GATE, said) and not re.search(_FAILED_TESTS, said, re.MULTILINE):
        return not (found.protected or found.spliced) and all(map(test_files.is_test, found.altered))
    if found.protected or re.search(r"&&|;|\|", re.sub(r"^cd \S+ && ", "", failure.command)):
        return False
    named = [word for word in test_files.words(failure.command) if test_files.is_test(word.partition("::")[0])]
    if named and set(named) <= set(found.added):
        return True
    if failure.code == 4:  # pytest's, for a name that it cannot find
        return len(named) == 1 and "::" in named[0] and "not found" in failure.output
    return bool(re.search(_NONE_SELECTED, said)) and not re.search(r"\b(failed|fail|errors?|passed)\b", said)


def _misses(failure: Check, added: list[str]) -> bool:
    """Whether a check failed because it asked for a new test file and could not find it."""
    complaints = " ".join(line for line in failure.output.split("\n") if re.search(_MISSING, line))
    said = {part for word in test_files.words(complaints) for part in re.split(r"[/.:]", word)}
    folders = {part for path in added for part in path.split("/")[:-1]} if failure.code == 4 else set()
    return bool(said & ({posixpath.basename(path).partition(".")[0] for path in added} | folders) - {""})


def verdict(snapshots: Snapshots, base: str, now: str, found: Suspects, failure: Check | None, obstacle: str) -> Guard:
    files = found.names or found.added
    return Guard(tuple(files), failure, snapshots.diff(base, now, _DIFF_SHOWN, files[:50]), obstacle)


def withdrawn(snapshots: Snapshots, base: str, before: str, after: str, changes: Sequence[Change]) -> list[str]:
    """The tests that were written during the loop and that this iteration removed."""
    lost = []
    for change in [change for change in changes if change.removed and test_files.is_test(change.path)][:10]:
        at_start, then, now = (snapshots.read(tree, change.path) for tree in (base, before, after))
        if at_start is None and now is None:
            lost.append(change.path)
        else:
            names = test_files.test_names(then) - test_files.test_names(now) - test_files.test_names(at_start)
            lost += [f"{name} in {change.path}" for name in sorted(names)]
    return lost
