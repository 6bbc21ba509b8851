"""The test guard: run the checks once more, with the tests as they were at the start."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ralph_hooks.core.evidence import Guard
from ralph_hooks.core.model import Change, Check
from ralph_hooks.workspace import guarded
from ralph_hooks.workspace.checks import Shell
from ralph_hooks.workspace.snapshots import Snapshots
from ralph_hooks.workspace.swap import swapped

_NO_TESTS_RAN = 5  # pytest's exit code, and unittest's
_DIFF_SHOWN = 3000


class Suspects(NamedTuple):
    """The guarded files that differ from the start."""

    altered: list[str]  # changed or deleted, or new configuration
    added: list[str]  # new tests
    spliced: dict[str, bytes]  # files of which only some keys are guarded, with those keys as they were

    @property
    def names(self) -> list[str]:
        return sorted([*self.altered, *self.spliced])


def suspects(
    snapshots: Snapshots, base: str, now: str, commands: Sequence[str], protect: Sequence[str], exempt: Collection[str]
) -> Suspects:
    found = Suspects([], [], {})
    differences = {path: status for path, status in snapshots.differences(base, now).items() if path not in exempt}
    if not differences:
        return found
    files = set(snapshots.paths(base))
    had_tests = any(map(guarded.is_test, files))
    launchers, reached = guarded.launchers(commands, files, lambda path: snapshots.read(base, path))
    for path, status in differences.items():
        name = posixpath.basename(path)
        if guarded.matches(path, protect):
            found.altered.append(path)
        elif status == "A" and not had_tests:
            continue  # there was nothing to weaken
        elif guarded.is_mixed(path) and status != "D":
            if had_tests or name == "package.json":
                old, new = (snapshots.read(tree, path) or b"" for tree in (base, now))
                if (content := guarded.with_old_test_keys(path, old, new, reached)) != new:
                    found.spliced[path] = content
        elif name in guarded.MAKEFILES and "make" in reached:
            # A new GNUmakefile would outrank the Makefile. One with no such target yet launched nothing.
            targets = [f"\n{word}:".encode() for word in guarded.words(" ".join(commands))]
            if had_tests or any(target in b"\n" + (snapshots.read(base, path) or b"") for target in targets):
                found.altered.append(path)
        elif path in launchers or guarded.is_config(path) or guarded.is_mixed(path):
            found.altered.append(path)
        elif guarded.is_test(path):
            (found.added if status == "A" else found.altered).append(path)
    return found


def second_run(
    snapshots: Snapshots, loop_id: str, base: str, found: Suspects, shell: Shell, commands: Sequence[str]
) -> Check | None:
    """The first check that fails without the agent's changes to the tests."""

    def first_failure(put_back: list[str]) -> Check | None:
        with swapped(snapshots, loop_id, shell.mark, base, put_back, found.spliced):
            return next((check for check in map(shell.run, commands) if not check.passed), None)

    # New tests go too, since they may lean on new fixtures, or tamper with the old tests.
    failure = first_failure([*found.altered, *found.added])
    if failure and found.added and _misses(failure, found.added):
        return first_failure(found.altered) if found.names else None
    return failure


def _misses(failure: Check, added: list[str]) -> bool:
    """Whether a check failed for want of a new test, as when it names one."""
    said = guarded.words(f"{failure.command} {failure.output}".replace("::", " "))
    said |= {part for word in said for part in word.rstrip(":.").replace(".", "/").split("/")}
    names = {name for path in added for name in (path, posixpath.basename(path).partition(".")[0])}
    folders = {posixpath.dirname(path) for path in added} & {
        word.rstrip("/") for word in guarded.words(failure.command)
    }
    return (
        failure.code == _NO_TESTS_RAN
        or bool(said & (names - {"", "test", "tests"}))
        or bool(folders and failure.code == 4)
    )


def verdict(snapshots: Snapshots, base: str, now: str, found: Suspects, failure: Check | None, obstacle: str) -> Guard:
    files = found.names or found.added
    return Guard(tuple(files), failure, snapshots.diff(base, now, _DIFF_SHOWN, files[:50]), obstacle)


def withdrawn(snapshots: Snapshots, base: str, before: str, after: str, changes: Sequence[Change]) -> list[str]:
    """The tests that were written during the loop and that this iteration removed."""
    lost = []
    for change in [change for change in changes if change.removed and guarded.is_test(change.path)][:10]:
        at_start, then, now = (snapshots.read(tree, change.path) for tree in (base, before, after))
        if at_start is None and now is None:
            lost.append(change.path)
        else:
            names = guarded.test_names(then) - guarded.test_names(now) - guarded.test_names(at_start)
            lost += [f"{name} in {change.path}" for name in sorted(names)]
    return lost
