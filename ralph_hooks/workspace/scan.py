"""Finding which files belong in a snapshot, and which of them have changed since the last."""

from __future__ import annotations

import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Mapping

from ralph_hooks.core.errors import RalphError
from ralph_hooks.workspace import ignoring, layout, spelling
from ralph_hooks.workspace.git import split
from ralph_hooks.workspace.ignoring import IgnoreRules

LARGEST_FILE = 50_000_000
MOST_FILES = 500_000
NESTED = "a nested repository"
_UNREADABLE = "unreadable"
_FRESH_SECONDS = 2


class TooManyFiles(RalphError):
    pass


def usual_mode(mode: int) -> int:
    """Return the permissions that git would record for a file with these."""
    return 0o755 if mode & stat.S_IXUSR else 0o644


class Scan:
    """One look at the project, compared with the private repository's index."""

    def __init__(self, rules: IgnoreRules, tick: Callable[[], object]) -> None:
        self.tick = tick
        self.rules = rules
        self.git = rules.git
        self.project = rules.git.folder
        self.started = time.time()
        self.changed: dict[str, int] = {}  # the new and changed files, with their sizes
        self.modes: dict[str, int] = {}  # the permissions of those of them that do not have the usual ones
        self.gone: list[str] = []  # the files that must leave the index
        self.unprotected: dict[str, str] = {}  # what no snapshot can hold, with why
        self.fresh: dict[str, int] = {}  # see Memory.fresh

    def run(self, forced: Iterable[str], held_count: int, fresh: Mapping[str, int]) -> None:
        """Fill in the fields. `forced` names files to hold even if ignored; the rest is from the last snapshot."""
        with self.git.start("diff-files", "-z", "--name-status") as comparing:  # runs beside the listing
            try:
                new, warnings = self.rules.list_new()
            finally:
                fields = split(self.git.finish(comparing))
        if held_count + len(new) > MOST_FILES:
            raise TooManyFiles(f"The folder has more than {MOST_FILES:,} files. List some in a .gitignore.")
        if warnings:
            folders = re.findall(r"could not open directory '(.*)': ", warnings)
            self.unprotected.update(dict.fromkeys(folders, _UNREADABLE))

        statuses = dict(zip(fields[1::2], fields[::2]))
        self.gone = [path for path, status in statuses.items() if status == "D"]
        if held_count:
            self.gone += self._old_spellings(new)
        reachable = [path for path in (*forced, *self._with_new_mode(fresh)) if self._is_reachable(path)]
        for path in {*statuses, *new, *reachable}.difference(self.gone):
            self._examine(path, is_held=path in statuses)

    def _old_spellings(self, new: list[str]) -> list[str]:
        """List the held files that were renamed only in case or accents, which git takes to be still there."""
        suspects = {spelling.fold(path) for path in new if spelling.has_other_spellings(self.project, path)}
        if not suspects:
            return []
        held = [path for path in split(self.git("ls-files", "-z")) if spelling.fold(path) in suspects]
        return [path for path in held if spelling.on_disk(self.project, path) != path]

    def _with_new_mode(self, fresh: Mapping[str, int]) -> list[str]:
        """List the files that were fresh at the last scan and have other permissions now."""
        found = []
        for path, mode in fresh.items():
            info = self._stat(path)
            if not info:
                continue
            if info.st_mode != mode:
                found.append(path)
            else:
                self._note_if_fresh(path, info)
        return found

    def _is_reachable(self, path: str) -> bool:
        """Say whether git would take a path, which it does not if the path leads through a link."""
        folder = (self.project / path).parent
        return os.path.realpath(folder) == str(folder)

    def _stat(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(f"{self.project}/{path}")  # much faster than pathlib, over a whole project
        except OSError:
            return None

    def _note_if_fresh(self, path: str, info: os.stat_result) -> None:
        if info.st_ctime > self.started - _FRESH_SECONDS:
            self.fresh[path] = info.st_mode

    def _examine(self, path: str, is_held: bool) -> None:
        self.tick()
        info = self._stat(path)
        if not info or layout.is_own(path):
            return
        if stat.S_ISLNK(info.st_mode):
            self.changed[path] = info.st_size
        elif stat.S_ISREG(info.st_mode):
            self._examine_file(path, info)
        elif os.path.lexists(self.project / path / ".git"):
            self._examine_nested(path.rstrip("/"))
        if is_held and path not in self.changed:
            self.gone.append(path)

    def _examine_file(self, path: str, info: os.stat_result) -> None:
        if info.st_size > LARGEST_FILE:
            self.unprotected[path] = "over 50 MB"
        elif not os.access(f"{self.project}/{path}", os.R_OK):
            self.unprotected[path] = _UNREADABLE
        else:
            self.changed[path] = info.st_size
            mode = stat.S_IMODE(info.st_mode)
            if os.name != "nt" and mode != usual_mode(mode):
                self.modes[path] = mode
            self._note_if_fresh(path, info)

    def _examine_nested(self, folder: str) -> None:
        """Hold a nested repository's files. Git will not look inside one until our index has a file from it."""
        names = ignoring.files_in_nested(self.project / folder)
        if names is None:
            self.unprotected[f"{folder}/"] = NESTED
            return
        self.unprotected[f"{folder}/.git"] = NESTED
        for name in names:
            self._examine(f"{folder}/{name}", is_held=False)
