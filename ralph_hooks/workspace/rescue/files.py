"""Kept files: which have been lost, putting them back, and recognising one that was moved."""

from __future__ import annotations

import os
import posixpath
import stat
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.system.files import write_atomic
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.git import split
from ralph_hooks.workspace.rescue import history, listing
from ralph_hooks.workspace.rescue.inventory import Identity, Inventory, KeptFile, user_git
from ralph_hooks.workspace.snapshots import Snapshots
from ralph_hooks.workspace.snapshots.archive import blob_id


class LostFile(NamedTuple):
    file: KeptFile
    is_missing: bool  # or else something different is in its place
    is_expected: bool = False  # builds and checks do this, so it is no cause for a warning


def prefix_of(project: Path, top: Path) -> str:
    """Return what comes before a project's paths when they are named from the top."""
    return "".join(f"{part}/" for part in project.relative_to(top).parts)


def content_of(file: Path) -> bytes:
    """Read a file, or a link's target."""
    if file.is_symlink():
        return os.fsencode(os.readlink(file))
    return file.read_bytes()


def beside(file: KeptFile) -> str:
    """Return where a file's copy goes if its own place is taken."""
    return f"{file.path}.{file.blob[:7]}{layout.RESCUED}"


def find_lost(inventory: Inventory) -> list[LostFile]:
    top = Path(inventory.top)
    lost = []
    for file in inventory.files:
        if file.kind == "git" or _is_intact(top / file.path, file) or _is_intact(top / beside(file), file):
            continue
        is_built = file.kind == "ignored" and listing.is_built(file.path)
        is_log = file.kind == "ignored" and listing.is_log(file.path)
        if not os.path.lexists(top / file.path):
            # A build replaces the files in its folder with ones of other names.
            lost.append(LostFile(file, True, is_expected=is_built and os.path.isdir((top / file.path).parent)))
        elif file.blob and not is_built and not is_log:
            is_program = bool(file.mode & stat.S_IXUSR) and not posixpath.splitext(file.path)[1]
            is_expected = file.kind == "ignored" and (is_program or file.path in inventory.written_by_checks)
            lost.append(LostFile(file, False, is_expected))
    return lost


def _is_intact(place: Path, file: KeptFile) -> bool:
    try:
        info = place.lstat()
        if info.st_size != file.size or stat.S_IFMT(info.st_mode) != stat.S_IFMT(file.mode):
            return False
        return info.st_mtime_ns == file.modified or blob_id(content_of(place)) == file.blob
    except OSError:
        return False


def put_back(snapshots: Snapshots, top: Path, file: KeptFile, reset: Collection[str] = ()) -> str:
    """Write a kept file, and return where. It replaces only a file that is in `reset`. Raises OSError."""
    content = snapshots.read_blob(file.blob)
    path = file.path
    if os.path.lexists(top / path) and path not in reset:
        path = beside(file)
        if os.path.lexists(top / path):
            raise FileExistsError(0, f"{path} is in the way")
    place = top / path
    is_link = stat.S_ISLNK(file.mode)
    if is_link or place.is_symlink():
        place.unlink(missing_ok=True)
    if is_link:
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(os.fsdecode(content))
    else:
        write_atomic(place, content, stat.S_IMODE(file.mode))
    return path


def _differing_from_start(inventory: Inventory) -> set[str] | None:
    """Return the paths that may differ from the commit at the start, or None if git cannot tell any more."""
    git = user_git(Path(inventory.top))
    if not inventory.history or not history.is_repository(git):
        return None
    status = listing.status(git)
    paths = {*status.changed, *status.untracked}
    if inventory.history.head:
        committed = git.run("diff-tree", "-r", "-z", "--name-only", inventory.history.head, "HEAD")
        if committed.code:
            return None
        paths.update(split(committed.output))
    return paths


def reset_to_commit(inventory: Inventory) -> set[str]:
    """Return the files that had uncommitted work and are now as the commit at the start has them.

    Replacing one of these loses nothing.
    """
    differing = _differing_from_start(inventory)
    if differing is None or not inventory.history or not inventory.history.head:
        return set()
    git = user_git(Path(inventory.top))
    committed = split(git("ls-tree", "-r", "-z", "--name-only", inventory.history.head))
    return set(inventory.dirty).intersection(committed) - differing


def changed_outside(inventory: Inventory, project: Path) -> list[str]:
    """List the files in the rest of the repository that have changed since the inventory."""
    top = Path(inventory.top)
    prefix = prefix_of(project, top)
    if not prefix:
        return []
    changed = (_differing_from_start(inventory) or set()).difference(inventory.dirty)
    for file in inventory.files:
        if file.kind == "uncommitted" and not _is_intact(top / file.path, file):
            changed.add(file.path)
    return sorted(path for path in changed if not path.startswith(prefix))


def identify(project: Path, path: str) -> Identity | None:
    """Describe a file or a folder as it is now. Returns None if it is not there."""
    try:
        info = os.lstat(project / path)
    except OSError:
        return None
    if not stat.S_ISDIR(info.st_mode):
        return Identity(path, info.st_ino, info.st_size)
    return Identity(path, info.st_ino, 0, is_folder=True, entry=min(listing.names_in(project / path), default=""))


class IgnoredAtStart:
    """Recognises the files that were ignored when a loop started, even after a move has brought them into view."""

    def __init__(self, project: Path, identities: Sequence[Identity]) -> None:
        self.project = project
        self.paths = {identity.path for identity in identities}
        self.file_marks: set[tuple[object, ...]] = set()
        self.folders: list[Identity] = []
        for identity in identities:
            if self._inode(identity.path) == identity.inode:
                continue  # it has not been moved
            if identity.is_folder:
                self.folders.append(identity)
            else:
                self.file_marks |= _marks(identity)

    def includes(self, path: str) -> bool:
        """Say whether a file was ignored, or is in a folder that was."""
        if self._is_known_file(path):
            return True
        while path := posixpath.dirname(path):
            if path in self.paths or self._is_moved_folder(path):
                return True
        return False

    def is_private(self, path: str) -> bool:
        """Say whether a file is itself one of those that were ignored, and is no build output."""
        return self._is_known_file(path) and not listing.is_built(path)

    def _is_known_file(self, path: str) -> bool:
        if path in self.paths:
            return True
        now = identify(self.project, path) if self.file_marks else None
        return now is not None and bool(self.file_marks & _marks(now))

    def _is_moved_folder(self, path: str) -> bool:
        """Look for any two of a folder's inode, name and first entry. Nearly all folders have the same size."""
        inode = self._inode(path)
        for folder in self.folders:
            has_inode = folder.inode == inode
            has_name = posixpath.basename(folder.path) == posixpath.basename(path)
            if has_inode and has_name:
                return True
            if (has_inode or has_name) and folder.entry and os.path.lexists(self.project / path / folder.entry):
                return True
        return False

    def _inode(self, path: str) -> int | None:
        try:
            return os.lstat(self.project / path).st_ino
        except OSError:
            return None


def _marks(identity: Identity) -> set[tuple[object, ...]]:
    """Return each pair among a file's inode, name and size. One alone is not enough, since inodes are reused."""
    name = posixpath.basename(identity.path)
    return {
        (identity.inode, name, None),  # moved, and perhaps written to
        (identity.inode, None, identity.size),  # renamed
        (None, name, identity.size),  # copied, and the original deleted
    }
