"""Putting files back as a snapshot has them. The way back is always saved first."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ralph_hooks.workspace.git import join, split
from ralph_hooks.workspace.scan import usual_mode
from ralph_hooks.workspace.snapshots import Snapshots


class Restored(NamedTuple):
    changed: list[str]
    left: list[str]  # touching these would have lost something that no snapshot holds


def restore(
    snapshots: Snapshots, target: str, save: Callable[[str], object], only: Collection[str] | None = None
) -> Restored:
    """`save` is given a snapshot of everything that is about to be replaced."""
    with snapshots.exclusive():
        notes = snapshots.notes(target)
        now = snapshots.take()
        wanted = _wanted(snapshots, now, target, only)
        # Ignored files may lie where the target has a file or a folder.
        places = {str(p) for path in wanted if wanted[path] == "A" for p in (path, *PurePosixPath(path).parents)}
        if in_the_way := [
            path for path in places if os.path.lexists(file := snapshots.project / path) and not _is_folder(file)
        ]:
            now = snapshots.take(in_the_way)
            wanted = _wanted(snapshots, now, target, only)
        save(now)

        unprotected = {path.rstrip("/") for path in (*notes["unprotected"], *snapshots.unprotected)}
        left = [path for path in wanted if unprotected.intersection(map(str, (path, *PurePosixPath(path).parents)))]
        for path in left:
            del wanted[path]
        modes_now = snapshots.notes(now)["modes"]
        if only is None:
            # A file that the target's rules ignore may well have been there all along.
            rules = {path: status for path, status in wanted.items() if PurePosixPath(path).name == ".gitignore"}
            _apply(snapshots, target, rules)
            removals = join(f"./{path}" for path, status in wanted.items() if status == "D" and path not in rules)
            for path in split(snapshots.git("check-ignore", "--no-index", "-z", "--stdin", stdin=removals, ok=(0, 1))):
                del wanted[path[2:]]
        left += _apply(snapshots, target, wanted)
        for path in {*notes["modes"], *modes_now, *wanted}.difference(left):
            file = snapshots.project / path
            if (only is None or path in only) and wanted.get(path) != "D" and _is_plain_file(file):
                file.chmod(notes["modes"].get(path, usual_mode(bool(file.stat().st_mode & 0o100))))
        return Restored([path for path in wanted if path not in left], left)


def _wanted(snapshots: Snapshots, now: str, target: str, only: Collection[str] | None) -> dict[str, str]:
    return {path: status for path, status in snapshots.differences(now, target).items() if only is None or path in only}


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and os.path.realpath(path) == str(path)


def _apply(snapshots: Snapshots, target: str, wanted: dict[str, str]) -> list[str]:
    """Returns the paths at which a folder with other files stands in the way."""
    project = snapshots.project
    forget_bytecode(project, wanted)
    remove(project, [path for path, status in wanted.items() if status == "D"])
    writes = [path for path, status in wanted.items() if status != "D"]
    blocked = [
        path for path in writes if _is_folder(project / path) and any(names for _, _, names in os.walk(project / path))
    ]
    if writes := [path for path in writes if path not in blocked]:
        scratch = str(snapshots.repository / "scratch")
        snapshots.git("read-tree", target, GIT_INDEX_FILE=scratch)
        snapshots.git("checkout-index", "--force", "-z", "--stdin", stdin=join(writes), GIT_INDEX_FILE=scratch)
    return blocked


def remove(project: Path, paths: Iterable[str]) -> None:
    """Delete files, and the folders that this leaves empty."""
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError):
            (project / path).unlink()
        with suppress(OSError):
            for folder in list(PurePosixPath(path).parents)[:-1]:
                (project / folder).rmdir()


def forget_bytecode(project: Path, paths: Iterable[str]) -> None:
    """Python trusts a cached module whose source has the same size and the same time to the second."""
    prefix = os.environ.get("PYTHONPYCACHEPREFIX")
    stems: dict[Path, set[str]] = {}
    for source in (project / path for path in paths if path.endswith(".py")):
        cache = Path(prefix, *source.parent.parts[1:]) if prefix else source.parent / "__pycache__"
        stems.setdefault(cache, set()).add(source.name.partition(".")[0])
    for cache, names in stems.items():
        with suppress(OSError):
            for cached in cache.iterdir():
                if cached.suffix == ".pyc" and cached.name.partition(".")[0] in names:
                    cached.unlink()
            cache.rmdir()
