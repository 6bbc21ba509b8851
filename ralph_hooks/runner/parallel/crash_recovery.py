"""Clearing up after a git that was killed together with the run, as in a reboot."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

import psutil

from ralph_hooks.runner.parallel.repository import Repository, uncommitted
from ralph_hooks.system.files import read_if_present
from ralph_hooks.workspace import worktrees
from ralph_hooks.workspace.git import split

# The locks that the user's own git takes too.
_SHARED_LOCKS = ("index.lock", "HEAD.lock", "ORIG_HEAD.lock", "config.lock", "packed-refs.lock", "packed-refs.new")


def clear(repository: Repository) -> None:
    """Remove the locks and the half-written files that the run's own git left."""
    _remove_own_locks(repository)
    journal = repository.journal
    if not journal.exists():
        return
    if not _git_is_running(repository.top):
        _remove_shared_locks(repository, since=journal.stat().st_mtime_ns)
    if delivering := journal.read_text():
        _undo_half_a_delivery(repository, delivering)
    journal.unlink()


def _git_path(repository: Repository, name: str) -> Path:
    return repository.top / repository.git.text("rev-parse", "--git-path", name)


def _remove_own_locks(repository: Repository) -> None:
    """Remove the locks on the run's branches and worktrees, which nobody else takes."""
    folders = [_git_path(repository, f"refs/heads/{repository.branch('')}")]
    for link in repository.folder.glob("*/.git"):
        if git_folder := repository.git.text("rev-parse", "--resolve-git-dir", str(link), ok=(0, 128)):
            folders.append(repository.top / git_folder)
    for folder in folders:
        for lock in list(folder.glob("*.lock")):
            lock.unlink(missing_ok=True)


def _git_is_running(top: Path) -> bool:
    for process in psutil.process_iter(["name", "cwd"]):
        folder = process.info["cwd"]
        if folder and process.info["name"] in ("git", "git.exe") and Path(folder).is_relative_to(top.resolve()):
            return True
    return False


def _remove_shared_locks(repository: Repository, since: int) -> None:
    """Remove the locks made since our command began. An older one is somebody else's."""
    names = list(_SHARED_LOCKS)
    if branch := repository.head().branch:
        names.append(f"{branch}.lock")
    for name in names:
        lock = _git_path(repository, name)
        with suppress(FileNotFoundError):
            if lock.stat().st_mtime_ns >= since:
                lock.unlink()


def _undo_half_a_delivery(repository: Repository, tip: str) -> None:
    """Put back the files that a fast-forward to `tip` had begun to write."""
    git = repository.git
    incoming = set(split(git("diff", "--name-only", "--no-renames", "-z", "HEAD", tip, "--")))
    written = [
        repository.from_top(name)
        for name in uncommitted(repository.project)
        if repository.from_top(name) in incoming and _was_written_by_git(repository, name, tip)
    ]
    worktrees.discard(repository.top, written)


def _was_written_by_git(repository: Repository, name: str, tip: str) -> bool:
    """Say if a file holds nothing but the start of what `tip` has. Anything else is the user's edit."""
    path = repository.project / name
    incoming = repository.file_at(tip, name) or b""
    if path.is_symlink():
        return incoming.startswith(os.fsencode(os.readlink(path)))
    return incoming.startswith(read_if_present(path) or b"")
