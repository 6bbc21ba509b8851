"""Clearing up after a git that was killed together with the run, as in a reboot."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ralph_hooks.system.files import read_if_present
from ralph_hooks.workspace import commits
from ralph_hooks.workspace.git import FROM_STDIN, join, split

if TYPE_CHECKING:
    from ralph_hooks.runner.parallel.repository import Repository

_SHARED = ("index.lock", "HEAD.lock", "ORIG_HEAD.lock", "config.lock", "packed-refs.lock", "packed-refs.new")


def clear(repository: Repository) -> None:
    _unlock_own(repository)
    journal = repository.journal
    if journal.exists():
        if not _git_is_running(repository.top):
            _unlock_shared(repository, journal.stat().st_mtime_ns)
        if tip := journal.read_text():
            _undo_half_a_delivery(repository, tip)
        journal.unlink()


def _git_path(repository: Repository, name: str) -> Path:
    return repository.top / repository.git.text("rev-parse", "--git-path", name)


def _unlock_own(repository: Repository) -> None:
    folders = [_git_path(repository, f"refs/heads/{repository.branch('')}")]
    for link in repository.folder.glob("*/.git"):
        if found := repository.git.text("rev-parse", "--resolve-git-dir", str(link), ok=(0, 128)):
            folders.append(repository.top / found)
    for lock in [lock for folder in folders for lock in folder.glob("*.lock")]:
        lock.unlink(missing_ok=True)


def _git_is_running(top: Path) -> bool:
    import psutil  # slow to import

    seen = (process.info for process in psutil.process_iter(["name", "cwd"]))
    folders = (Path(info["cwd"]) for info in seen if info["cwd"] and info["name"] in ("git", "git.exe"))
    return any(folder.is_relative_to(top.resolve()) for folder in folders)


def _unlock_shared(repository: Repository, since: int) -> None:
    """A lock that is older than our command is somebody else's."""
    branch = repository.head()[0]
    for name in (*_SHARED, *([f"{branch}.lock"] if branch else [])):
        with suppress(FileNotFoundError):
            if (lock := _git_path(repository, name)).stat().st_mtime_ns >= since:
                lock.unlink()


def _undo_half_a_delivery(repository: Repository, tip: str) -> None:
    """Only files that hold nothing but what `tip` has. Anything else is the user's edit."""
    git, written = repository.git, []
    coming = set(split(git("diff", "--name-only", "--no-renames", "-z", "HEAD", tip, "--")))
    for name in commits.pending(repository.project)[0]:
        if repository.from_top(name) not in coming:
            continue
        path = repository.project / name
        content = os.fsencode(os.readlink(path)) if path.is_symlink() else read_if_present(path)
        if (repository.file_at(tip, name) or b"").startswith(content or b""):
            written.append(repository.from_top(name))
    if written:
        git("reset", "--quiet", "HEAD", *FROM_STDIN, stdin=join(written))
        for path in (repository.top / name for name in written):
            if path.is_file() or path.is_symlink():
                path.unlink()
        git("checkout-index", "--quiet", "--index", "-z", "--stdin", stdin=join(written), ok=(0, 1, 128))
