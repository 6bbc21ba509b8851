"""Putting files back as a snapshot has them. The way back is always saved first."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.text import listed
from ralph_hooks.workspace import spelling
from ralph_hooks.workspace.bytecode import forget_bytecode
from ralph_hooks.workspace.git import join
from ralph_hooks.workspace.scan import usual_mode
from ralph_hooks.workspace.snapshots import Snapshots


class Restored(NamedTuple):
    changed: list[str]
    left: list[str]  # touching these would have lost something that no snapshot holds
    spared: list[str]  # the snapshot lacks these, but they are ignored files of the user's
    failed: dict[str, str]  # these could not be changed, each with the system's reason


class PartlyRestored(RalphError):
    """Some files could not be changed. All the others have been restored."""

    def __init__(self, result: Restored) -> None:
        self.result = result
        names = listed([f"{path} ({why})" for path, why in result.failed.items()], 10)
        super().__init__(f"Could not restore {names}. Check their owner, their permissions and the free disk space.")


def spare_nothing(path: str) -> bool:
    return False


def restore(
    snapshots: Snapshots,
    target: str,
    save: Callable[[str], object],
    only: Collection[str] | None = None,
    spare: Callable[[str], bool] = spare_nothing,
) -> Restored:
    """Make the project, or `only` some of its paths, as the `target` snapshot has it. May raise PartlyRestored.

    `save` is first given a snapshot of everything that is about to be replaced. A file for which `spare` is true is
    never removed.
    """
    with snapshots.exclusive():
        result = _Restoration(snapshots, target, only).run(save, spare)
    if result.failed:
        raise PartlyRestored(result)
    return result


class _Restoration:
    def __init__(self, snapshots: Snapshots, target: str, only: Collection[str] | None) -> None:
        self.snapshots = snapshots
        self.project = snapshots.project
        self.target = target
        self.notes = snapshots.notes(target)
        self.only = only
        self.left: list[str] = []
        self.failed: dict[str, str] = {}

    def run(self, save: Callable[[str], object], spare: Callable[[str], bool]) -> Restored:
        now = self.snapshots.take()
        steps = self._steps_from(now)
        if in_the_way := self._in_the_way(steps):
            now = self.snapshots.take(in_the_way)
            steps = self._steps_from(now)
        save(now)

        self.left = self._unprotected(steps)
        spared = [path for path, status in steps.items() if status == "D" and spare(path)]
        steps = _without(steps, [*self.left, *spared])
        if self.only is None:
            steps = self._apply_with_ignore_rules_first(steps)
        else:
            self._apply(steps)
        self._restore_modes(steps, self.snapshots.notes(now).modes, spared)
        changed = list(_without(steps, [*self.left, *self.failed]))
        return Restored(changed, self.left, spared, self.failed)

    def _is_wanted(self, path: str) -> bool:
        return self.only is None or path in self.only

    def _steps_from(self, now: str) -> dict[str, str]:
        """Return what must happen to each path: D to delete it, and any other status to write it."""
        differences = self.snapshots.differences(now, self.target)
        return {path: status for path, status in differences.items() if self._is_wanted(path)}

    def _in_the_way(self, steps: Mapping[str, str]) -> list[str]:
        """List the files, perhaps ignored ones, that lie where the target has a file or a folder."""
        places = {place for path, status in steps.items() if status == "A" for place in _with_parents(path)}
        taken = [place for place in places if os.path.lexists(self.project / place)]
        return [spelling.on_disk(self.project, place) for place in taken if not _is_folder(self.project / place)]

    def _unprotected(self, paths: Iterable[str]) -> list[str]:
        """List the paths that either snapshot could not hold."""
        unprotected = {path.rstrip("/") for path in (*self.notes.unprotected, *self.snapshots.unprotected)}
        return [path for path in paths if unprotected.intersection(_with_parents(path))]

    def _apply_with_ignore_rules_first(self, steps: dict[str, str]) -> dict[str, str]:
        """Apply the steps, but delete no file that the target's rules ignore: it may have been there all along.

        Returns the steps that it took.
        """
        rules = {path: status for path, status in steps.items() if PurePosixPath(path).name == ".gitignore"}
        self._apply(rules)
        removals = [path for path, status in steps.items() if status == "D" and path not in rules]
        steps = _without(steps, self.snapshots.rules.ignored_among(removals))
        self._apply(_without(steps, rules))
        return steps

    def _apply(self, steps: Mapping[str, str]) -> None:
        forget_bytecode(self.project, steps)
        removals = [path for path, status in steps.items() if status == "D"]
        writes = [path for path, status in steps.items() if status != "D"]
        twins = self._twins(removals)
        for path in removals:
            try:
                if path in twins:
                    spelling.rename_to(self.project, twins[path])
                else:
                    remove(self.project, [path])
            except OSError as error:
                self.failed[path] = error.strerror or str(error)
        writes += [path for path in twins.values() if path not in steps]
        blocked = [path for path in writes if _is_folder_with_files(self.project / path)]
        self.left += blocked
        self._write([path for path in writes if path not in blocked])

    def _twins(self, removals: list[str]) -> dict[str, str]:
        """Find the files that the disk takes for one of the target's, and so must be renamed and not removed."""
        suspects = [path for path in removals if spelling.has_other_spellings(self.project, path)]
        if not suspects:
            return {}
        held = {spelling.fold(path): path for path in self.snapshots.paths(self.target)}
        twins = {path: held[spelling.fold(path)] for path in suspects if spelling.fold(path) in held}
        return {path: twin for path, twin in twins.items() if spelling.is_one_file(self.project, path, twin)}

    def _write(self, paths: list[str]) -> None:
        if paths:
            self.snapshots.git("read-tree", self.target, GIT_INDEX_FILE=self.snapshots.scratch_index)
            self._check_out(paths)

    def _check_out(self, paths: list[str]) -> None:
        """Write files from the scratch index. Git stops at some errors, so a list that fails is tried in halves."""
        command = ("checkout-index", "--force", "-z", "--stdin")
        result = self.snapshots.git.run(*command, stdin=join(paths), GIT_INDEX_FILE=self.snapshots.scratch_index)
        if result.code == 0:
            return
        if len(paths) == 1:
            reason = os.fsdecode(result.errors).strip().rpartition(": ")[2]
            self.failed[paths[0]] = reason or "git could not write it"
            return
        middle = len(paths) // 2
        self._check_out(paths[:middle])
        self._check_out(paths[middle:])

    def _restore_modes(self, steps: Mapping[str, str], modes_now: Mapping[str, int], spared: list[str]) -> None:
        """Set the permissions that git does not record, on the files whose permissions differ."""
        paths = {*self.notes.modes, *modes_now, *steps}.difference(self.left, self.failed, spared)
        for path in sorted(paths):
            file = self.project / path
            if os.name == "nt" or not self._is_wanted(path) or steps.get(path) == "D" or not _is_plain_file(file):
                continue
            mode = stat.S_IMODE(file.stat().st_mode)
            wanted = self.notes.modes.get(path, usual_mode(mode))
            if mode == wanted or (path not in steps and not self._was_held(path)):
                continue
            try:
                file.chmod(wanted)
            except OSError as error:
                self.failed[path] = error.strerror or str(error)

    def _was_held(self, path: str) -> bool:
        """Say whether the target has a file. One that stays because it is ignored keeps its permissions."""
        return path in self.notes.modes or self.snapshots.read(self.target, path) is not None


def _without(steps: Mapping[str, str], paths: Iterable[str]) -> dict[str, str]:
    dropped = set(paths)
    return {path: status for path, status in steps.items() if path not in dropped}


def _with_parents(path: str) -> list[str]:
    return [path, *map(str, PurePosixPath(path).parents)]


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _is_folder_with_files(path: Path) -> bool:
    return _is_folder(path) and any(names for _, _, names in os.walk(path))


def _is_plain_file(path: Path) -> bool:
    """Say whether a path is a file, and leads through no link."""
    return os.path.isfile(path) and os.path.realpath(path) == str(path)


def remove(project: Path, paths: Iterable[str]) -> None:
    """Delete files, and the folders that this leaves empty."""
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError):
            (project / path).unlink()
        folders = list(PurePosixPath(path).parents)[:-1]  # the last is the project itself
        with suppress(OSError):
            for folder in folders:
                (project / folder).rmdir()
