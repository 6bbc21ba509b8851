"""Finding the guarded files that differ from an earlier snapshot.

A file is guarded if it decides what "the checks pass" means: a test, the settings of a test runner or of a linter that
the checks run, a script or recipe that launches one, or a file that --protect names.
"""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ralph_hooks.workspace import globs
from ralph_hooks.workspace.guard import launchers, linters, test_files, test_sections
from ralph_hooks.workspace.snapshots import Snapshots


class Suspects(NamedTuple):
    """The guarded files that differ from the start."""

    altered: list[str]  # changed or deleted, or new configuration
    added: list[str]  # new tests
    spliced: dict[str, bytes]  # files of which only a part is guarded, with that part as it was
    protected: list[str]  # those of `altered` that --protect names

    @property
    def names(self) -> list[str]:
        return sorted([*self.altered, *self.spliced])

    def for_linters(self) -> Suspects:
        """Keep only the settings and launchers. A linter is asked about the new tests, which may have been tidied."""
        altered = [path for path in self.altered if not test_files.is_test(path) and not path.endswith("conftest.py")]
        spliced = {path: content for path, content in self.spliced.items() if not path.endswith(".rs")}
        return Suspects(altered, [], spliced, [])


def find_suspects(
    snapshots: Snapshots, base: str, now: str, commands: Sequence[str], protect: Sequence[str], exempt: Collection[str]
) -> Suspects:
    """Compare two snapshots. A glob of `protect` that starts with `!` takes files out of the guard."""
    lifted = [glob[1:] for glob in protect if glob.startswith("!")]
    differences = {
        path: status
        for path, status in snapshots.differences(base, now).items()
        if path not in exempt and not globs.matches(path, lifted)
    }
    if not differences:
        return Suspects([], [], {}, [])
    sorter = _Sorter(snapshots, base, now, commands)
    for path, status in differences.items():
        if globs.matches(path, protect):
            sorter.found.altered.append(path)
            sorter.found.protected.append(path)
        else:
            sorter.sort(path, status)
    return sorter.found


class _Sorter:
    """Puts each changed file into its list of `found`, if it is guarded."""

    def __init__(self, snapshots: Snapshots, base: str, now: str, commands: Sequence[str]) -> None:
        self.snapshots = snapshots
        self.base = base
        self.now = now
        self.commands = commands
        self.found = Suspects([], [], {}, [])
        files = set(snapshots.paths(base))
        self.had_tests = any(map(test_files.is_test, files))
        self.route = launchers.follow(commands, files, self._old)
        self.linters = linters.in_use(self.route.words, files)

    def sort(self, path: str, status: str) -> None:
        is_new = status == "A"
        if linters.is_settings_file(path, self.linters) and not (is_new and test_files.is_test(path)):
            self.found.altered.append(path)
        elif launchers.is_recipe_file(path, self.route.words):
            self._sort_recipe(path, status)
        elif test_files.is_test(path):
            self._sort_test(path, is_new)
        elif test_sections.is_mixed(path):
            self._sort_mixed(path, status)
        elif is_new and not self.had_tests:
            return  # there was nothing to weaken
        elif path in self.route.launchers or test_files.is_config(path) or self._configures_vitest(path):
            self.found.altered.append(path)

    def _sort_test(self, path: str, is_new: bool) -> None:
        if not is_new:
            self.found.altered.append(path)
        elif self.had_tests:
            self.found.added.append(path)

    def _sort_recipe(self, path: str, status: str) -> None:
        """A new recipe file counts too, since a GNUmakefile would outrank the Makefile."""
        old = self._old(path)
        targets = test_files.words(" ".join(self.commands))
        had_the_target = any(f"\n{target}:".encode() in b"\n" + old for target in targets)
        if not (self.had_tests or self.linters or had_the_target):
            return  # it launched nothing
        if status == "M" and test_sections.differs_only_in_what_is_built(old, self._new(path)):
            return
        self.found.altered.append(path)

    def _sort_mixed(self, path: str, status: str) -> None:
        had_something_to_weaken = self.had_tests or bool(self.linters)
        if status == "A" and not had_something_to_weaken:
            return
        new = self._new(path)
        content = test_sections.as_they_were(path, self._old(path), new, self.route.words, self.linters)
        if content == new:
            return
        # Rust's tests may all be inside its source files, and package.json's scripts are launchers.
        counts_without_test_files = path.endswith((".rs", "Cargo.toml", "package.json"))
        if status == "D":
            self.found.altered.append(path)
        elif had_something_to_weaken or counts_without_test_files:
            self.found.spliced[path] = content

    def _configures_vitest(self, path: str) -> bool:
        if not self.had_tests or not posixpath.basename(path).startswith("vite.config."):
            return False
        return b"test:" in self._old(path) + self._new(path)

    def _old(self, path: str) -> bytes:
        return self.snapshots.read(self.base, path) or b""

    def _new(self, path: str) -> bytes:
        return self.snapshots.read(self.now, path) or b""
