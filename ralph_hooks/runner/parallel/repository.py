"""The git side of a parallel run: its branches and worktrees in the user's repository."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.system.files import remove_tree, write_atomic
from ralph_hooks.workspace import commits, layout
from ralph_hooks.workspace.git import Git, GitError, split, top_level
from ralph_hooks.workspace.snapshots import Snapshots

INTEGRATION = "integration"  # the run's branch that tasks land on
# The user's hooks and merge settings are for their own work, not for our scratch copies.
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "merge.ff": "true",
    "merge.verifySignatures": "false",
    "merge.autoStash": "false",
    "rerere.enabled": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}


class Head(NamedTuple):
    """Where a checkout stands."""

    branch: str  # such as refs/heads/main; blank when detached
    commit: str


def git_in(folder: Path) -> Git:
    """Return a git that runs no hooks, and takes every path literally."""
    inherited = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(inherited + len(_SETTINGS)), "GIT_LITERAL_PATHSPECS": "1"}
    for index, (key, value) in enumerate(_SETTINGS.items(), inherited):
        variables[f"GIT_CONFIG_KEY_{index}"] = key
        variables[f"GIT_CONFIG_VALUE_{index}"] = value
    return Git(folder, variables)


def resolve(folder: Path, revision: str) -> str:
    """Return the id that a revision stands for, or blank if there is none."""
    return git_in(folder).text("rev-parse", "--quiet", "--verify", revision, ok=(0, 1))


def is_ignored(project: Path, path: str) -> bool:
    return bool(Git(project)("check-ignore", "--", path, ok=(0, 1)))


def uncommitted(project: Path) -> list[str]:
    """List the project's changed and new files."""
    paths, _secrets = commits.pending(project)
    return paths


def merge(worktree: Path, commit: str, *options: str) -> list[str]:
    """Merge a commit into a worktree, and return the files that conflict."""
    git = git_in(worktree)
    try:
        git("merge", *options, commit)
    except GitError:
        if conflicts := split(git("diff", "--name-only", "-z", "--diff-filter=U")):
            return conflicts
        raise
    return []


def require_commit(project: Path) -> None:
    """Refuse a project that no worktree can be made of."""
    top = top_level(project)
    if not top:
        return  # the engine says so
    if top != project and is_ignored(top, str(project)):
        raise UsageError(f"--parallel needs a project that git tracks, but {top} ignores it. Run `git init` in it.")
    if not resolve(top, "HEAD"):
        raise UsageError("--parallel needs a commit to start from. Commit your files first.")


@dataclass(frozen=True)
class Repository:
    """The user's repository, as one run sees it. A `name` is that of one of the run's worktrees and its branch."""

    project: Path
    home: Path
    run_id: str
    origin: Path | None = None  # the user's folder, where `project` is the worktree of --branch

    @property
    def top(self) -> Path:
        return top_level(self.project) or self.project

    @property
    def git(self) -> Git:
        return git_in(self.top)

    @property
    def folder(self) -> Path:
        """Where the run's worktrees are: outside the project, so that its own tools never walk into one."""
        return self.home.resolve() / "worktrees" / self.run_id

    @property
    def journal(self) -> Path:
        """A file that exists while a git of ours may hold the user's locks. It names any commit being delivered."""
        return self.folder / "journal"

    def branch(self, name: str) -> str:
        # Not under `ralph/`, which a branch named `ralph` would make impossible.
        return f"ralph-{self.run_id}/{name}"

    def branch_names(self) -> list[str]:
        refs = self.git.text("for-each-ref", "--format=%(refname)", f"refs/heads/{self.branch('')}")
        return [ref.rpartition("/")[2] for ref in refs.split()]

    def worktree_names(self) -> list[str]:
        return [path.name for path in self.folder.glob("*") if path.is_dir()]

    def inside(self, worktree: Path) -> Path:
        """Return where the project is in a worktree of its repository."""
        return worktree / self.project.relative_to(self.top)

    def from_top(self, path: str) -> str:
        """Turn a path in the project into a path in the repository."""
        return (self.project.relative_to(self.top) / path).as_posix()

    def tip_of(self, name: str) -> str:
        return resolve(self.top, f"refs/heads/{self.branch(name)}")

    def head(self) -> Head:
        branch = self.git.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1))
        return Head(branch, resolve(self.top, "HEAD"))

    def contains(self, commit: str, earlier: str) -> bool:
        """Say if `earlier` is `commit` or one of its ancestors."""
        if not commit:
            return False
        return not self.git("rev-list", "-1", earlier, f"^{commit}", "--")

    def file_at(self, commit: str, path: str) -> bytes | None:
        """Read a file of the project as a checkout of `commit` would have it, line ends included."""
        process = self.git.start("cat-file", "--filters", f"{commit}:{self.from_top(path)}")
        content, _errors = process.communicate()
        if process.returncode:
            return None
        return content

    def _lock(self) -> FileLock:
        # Git's list of worktrees cannot be read while it changes.
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "repository.lock")

    @contextmanager
    def _journalled(self, delivering: str = "") -> Iterator[None]:
        """Note that git is about to take the user's locks, so that `crash_recovery` can tell that they are ours."""
        with self._lock():
            write_atomic(self.journal, delivering.encode())
            try:
                yield
            finally:
                self.journal.unlink()

    def add_worktree(self, name: str, commit: str, on_branch: bool) -> Path:
        """Make a fresh worktree of a commit, in place of any that has the name."""
        self.remove_worktree(name)
        worktree = self.folder / name
        options = ["-B", self.branch(name)] if on_branch else ["--detach"]
        with self._lock():
            self.git("worktree", "add", "--quiet", "--no-checkout", *options, str(worktree), commit)
        git_in(worktree)("reset", "--hard", "--quiet")  # the slow part, which needs no lock
        self.inside(worktree).mkdir(parents=True, exist_ok=True)
        Snapshots(self.home, self.origin or self.project).share_with(self.inside(worktree))
        return worktree

    def remove_worktree(self, name: str) -> None:
        remove_tree(self.folder / name)
        Snapshots(self.home, self.inside(self.folder / name)).forget_worktree()
        with self._lock():
            # Not `worktree prune`, which would also forget a worktree of the user's on an unplugged disk.
            self.git("worktree", "remove", "--force", "--force", str(self.folder / name), ok=(0, 128))

    def delete_branch(self, name: str) -> None:
        """Delete one of the run's branches, unless the user has it checked out."""
        with self._journalled():
            self.git("branch", "--delete", "--force", self.branch(name), ok=(0, 1))

    def advance(self, commit: str) -> None:
        """Move the integration branch, but never from under the user or away from a commit of theirs."""
        branch = self.branch(INTEGRATION)
        current = self.tip_of(INTEGRATION)
        if current == commit:
            return
        if self.head().branch == f"refs/heads/{branch}":
            raise RalphError(f"Ralph cannot move {branch} while you have it checked out, so switch to another branch")
        if current and not self.contains(commit, current):
            raise RalphError(f"Somebody has committed to {branch}, so rename that branch")
        self.git("update-ref", f"refs/heads/{branch}", commit, current)

    def deliver(self, branch: str, start: str, tip: str, check_outputs: Collection[str]) -> str:
        """Fast-forward the user's branch from `start` to `tip`. Returns why not, if it must stay."""
        head = self.head()
        if head.branch != branch:
            return "you have switched branches"
        if self.contains(head.commit, tip):
            return ""
        if not (self.contains(head.commit, start) and self.contains(tip, head.commit)):
            return "your branch has changed"
        if any(not layout.is_own(path) and path not in check_outputs for path in uncommitted(self.project)):
            return "you have uncommitted changes"
        try:
            with self._journalled(delivering=tip):
                self.git("merge", "--ff-only", "--no-overwrite-ignore", "--quiet", tip)
        except GitError:
            return "git could not update your files"
        return ""

    def tidy(self) -> None:
        """Remove the run's folder if nothing in it is needed."""
        if not self.journal.exists() and not self.worktree_names():
            remove_tree(self.folder)
