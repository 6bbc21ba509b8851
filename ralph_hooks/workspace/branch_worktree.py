"""The worktree in which Ralph works on one of the user's branches.

It lasts from run to run, so that logs and installed packages do. It has the branch checked out only while Ralph is
at work there, because git lets nobody else switch to a branch, or delete it, while a worktree has it.
"""

from __future__ import annotations

import os
from pathlib import Path

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import one_line
from ralph_hooks.system.files import remove_tree
from ralph_hooks.workspace import commits
from ralph_hooks.workspace.git import Git, GitError, git_folder, top_level
from ralph_hooks.workspace.snapshots import Snapshots
from ralph_hooks.workspace.worktrees import contains, digest, git_in


def require_branch_name(project: Path, name: str) -> None:
    is_special = name.startswith(("-", "refs/")) or name in ("HEAD", "@")
    if is_special or Git(project).run("check-ref-format", f"refs/heads/{name}").code:
        raise UsageError(f"--branch: git does not allow '{one_line(name, 60)}' as a name. Try one like fix-login.")


class BranchWorktree:
    def __init__(self, home: Path, origin: Path, name: str) -> None:
        self.home = home
        self.origin = origin  # the project in the user's checkout
        self.name = name
        self.ref = f"refs/heads/{name}"
        self.checkout = top_level(origin) or origin
        self.folder = home.resolve() / "branches" / digest(os.fsencode(f"{self.checkout} {name}"))[:12]
        self.top = self.folder / "tree" / self.checkout.name  # some tools take a project's name from its folder
        self.project = self.top / origin.relative_to(self.checkout)
        self.git = git_in(self.top)
        self.users_git = git_in(self.checkout)
        self._finished_marker = self.folder / "ready"

    def from_top(self, path: str) -> str:
        """Turn a path in the project into a path in the repository."""
        return (self.origin.relative_to(self.checkout) / path).as_posix()

    def tip(self) -> str:
        """Return the branch's commit, or blank if there is no such branch."""
        return self.users_git.resolve(self.ref)

    def exists(self) -> bool:
        return self._finished_marker.exists() and (self.top / ".git").exists() and git_folder(self.top).is_dir()

    def is_attached(self) -> bool:
        return self.exists() and self.git.current_branch() == self.ref

    def require_free(self) -> None:
        """Refuse a branch that the user has checked out, whose files would no longer match it."""
        holder = self.users_git.text("for-each-ref", "--format=%(worktreepath)", self.ref)
        if holder and Path(holder).resolve() != self.top:
            raise UsageError(
                f"Branch {self.name} is checked out in {holder}, and Ralph changes no checkout of yours. "
                "Switch to another branch there first."
            )

    def create_branch(self) -> None:
        """Start the branch at the user's HEAD."""
        try:
            self.users_git("branch", "--no-track", self.name, "HEAD")
        except GitError as error:  # as when a branch `a` is in the way of `a/b`
            raise UsageError(f"Cannot make branch {self.name}: {error} Choose another name.") from None

    def remove_locks(self) -> None:
        """Remove the locks that a git of ours left when it was killed."""
        locks = [self.checkout / self.users_git.text("rev-parse", "--git-path", f"{self.ref}.lock")]
        if self.exists():
            locks += git_folder(self.top).glob("*.lock")
        for lock in locks:
            lock.unlink(missing_ok=True)

    def take_in_own_commits(self, left_at: str) -> None:
        """Put on the branch any commits that a person has made in the worktree since Ralph left it at a commit."""
        if not self.exists() or self.git.current_branch():
            return
        head = self.git.resolve("HEAD")
        if head == left_at or self.users_git("for-each-ref", "--count=1", "--contains", head):
            return
        if not contains(self.checkout, head, self.ref):
            raise UsageError(
                f"Ralph's worktree {self.top} has commits that no branch has, and {self.name} has moved too. "
                f"Keep them with `git branch NAME {head[:12]}`, and try again."
            )
        self.users_git("update-ref", "-m", "Ralph", self.ref, head)

    def attach(self) -> None:
        """Check the branch out, in a new worktree if need be. Uncommitted changes there are kept."""
        if not self.exists():
            self._create()
        try:
            self.git("checkout", "--quiet", self.name, "--")
        except GitError as error:
            raise UsageError(
                f"Ralph's worktree {self.top} has changes that do not fit branch {self.name} as it is now ({error}) "
                "Commit, stash or discard them there."
            ) from None
        self.project.mkdir(parents=True, exist_ok=True)
        Snapshots(self.home, self.origin).share_with(self.project)

    def _create(self) -> None:
        self.remove()
        self.users_git("worktree", "add", "--quiet", "--no-checkout", "--detach", str(self.top), self.tip())
        self.git("reset", "--hard", "--quiet")
        self._finished_marker.touch()

    def detach(self) -> None:
        """Leave the branch free for the user."""
        if self.exists():
            self.git("update-ref", "--no-deref", "HEAD", self.git.resolve("HEAD"))

    def commit_staged(self, text: str, parent: str) -> str:
        """Make the index the branch's next commit after `parent`, whatever the agent has committed since."""
        commit = commits.create(self.git, text, [parent])
        self.move_to(commit)
        return commit

    def move_to(self, commit: str) -> None:
        """Point the branch at a commit that the index matches."""
        self.git("update-ref", "-m", "Ralph", self.ref, commit)
        self.git("symbolic-ref", "HEAD", self.ref)  # the agent may have left it
        self.git("merge", "--quit")

    def fast_forward(self, commit: str) -> None:
        """Move the branch up to a commit, if that follows its tip."""
        tip = self.tip()
        if not tip or not contains(self.checkout, commit, tip):
            return
        self.require_free()
        if self.is_attached():
            self.git("merge", "--ff-only", "--no-overwrite-ignore", "--quiet", commit)
        else:
            self.users_git("update-ref", "-m", "Ralph", self.ref, commit, tip)

    def is_only_here(self, commit: str) -> bool:
        """Say if no other branch, tag or remote is known to have a commit, so that it may be rewritten."""
        holders = self.users_git.text("for-each-ref", "--format=%(refname)", "--contains", commit)
        return set(holders.splitlines()) <= {self.ref}

    def remove(self) -> None:
        """Remove the worktree. The branch stays."""
        self._finished_marker.unlink(missing_ok=True)
        remove_tree(self.top.parent)
        Snapshots(self.home, self.project).forget_worktree()
        if top_level(self.origin):
            # Not `worktree prune`, which would also forget a worktree of the user's on an unplugged disk.
            self.users_git("worktree", "remove", "--force", "--force", str(self.top), ok=(0, 128))
