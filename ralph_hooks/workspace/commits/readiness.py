"""Checking that the repository can take Ralph's commits."""

from __future__ import annotations

import os
import time
from pathlib import Path

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import listed
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.commits.staging import pending
from ralph_hooks.workspace.git import Git, top_level

_LOCK_TIMEOUT = 1  # seconds, in which an editor's own git would be done


def require_ready(project: Path, option: str, clean: bool = True) -> None:
    """Raise UsageError unless `option` can commit here. `clean` also requires that nothing is uncommitted."""
    if not top_level(project):
        raise UsageError(f"{option} needs a git repository. Run `git init` and commit your files first.")
    if clean:
        require_unlocked(project, option)
        dirty = [path for path in pending(project).paths if not layout.is_own(path)]
        if dirty:
            raise UsageError(f"{option} needs a clean tree, but {listed(dirty)} changed. Commit or stash that first.")
    if Git(project).run("var", "GIT_COMMITTER_IDENT").code:
        raise UsageError(f"{option} needs your name for its commits. Set git's user.name and user.email.")


def refusal_off_branch(project: Path, branch: str) -> str:
    """Say why no commit is made if `branch` is no longer checked out. A blank one stands for a detached HEAD."""
    result = Git(project).run("symbolic-ref", "--quiet", "HEAD")
    if result.code > 1:
        return "The git repository has been deleted or damaged."
    if os.fsdecode(result.output).strip() == branch:
        return ""
    if not branch:
        return "This loop commits on a detached HEAD, but a branch is checked out. Run `git switch --detach`."
    name = branch.removeprefix("refs/heads/")
    return f"This loop commits on the branch {name}, which is no longer checked out. Run `git switch {name}`."


def require_unlocked(project: Path, option: str) -> None:
    """Raise UsageError if a lock file, such as a killed git leaves behind, would make every commit fail."""
    git = Git(project)
    for name in filter(None, ("index", "HEAD", git.current_branch())):
        lock = project / git.text("rev-parse", "--git-path", f"{name}.lock")
        if _stays(lock):
            raise UsageError(
                f"{option} cannot commit while {lock.resolve()} exists. "
                "If no git command is running, delete that file and try again."
            )


def _stays(lock: Path) -> bool:
    give_up = time.monotonic() + _LOCK_TIMEOUT
    while lock.exists():
        if time.monotonic() >= give_up:
            return True
        time.sleep(0.05)
    return False
