"""The git side of a parallel run: its branches and worktrees in the user's repository."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.model import Loop
from ralph_hooks.system.files import remove_tree, write_atomic
from ralph_hooks.workspace import commits, layout, worktrees
from ralph_hooks.workspace.git import Git, GitError, split, top_level
from ralph_hooks.workspace.snapshots import Snapshots
from ralph_hooks.workspace.worktrees import git_in

INTEGRATION = "integration"  # the run's branch that tasks land on


class Head(NamedTuple):
    """Where a checkout stands."""

    branch: str  # such as refs/heads/main; blank when detached
    commit: str


def uncommitted(project: Path) -> list[str]:
    """List the project's changed and new files."""
    return commits.pending(project).paths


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


@dataclass(frozen=True)
class Repository:
    """The user's repository, as one run sees it. A `name` is that of one of the run's worktrees and its branch."""

    project: Path
    home: Path
    run_id: str
    user_folder: Path  # the same as `project`, unless that is the worktree of --branch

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

    @classmethod
    def of(cls, home: Path, run: Loop) -> Repository:
        return cls(Path(run.project), home, run.id, Path(run.user_folder))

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
        return self.git.resolve(f"refs/heads/{self.branch(name)}")

    def head(self) -> Head:
        return Head(self.git.current_branch(), self.git.resolve("HEAD"))

    def contains(self, commit: str, earlier: str) -> bool:
        """Say if `earlier` is `commit` or one of its ancestors."""
        return bool(commit) and worktrees.contains(self.top, commit, earlier)

    def file_at(self, commit: str, path: str) -> bytes | None:
        """Read a file of the project as a checkout of `commit` would have it, line ends included."""
        result = self.git.run("cat-file", "--filters", f"{commit}:{self.from_top(path)}")
        return None if result.code else result.output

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
        Snapshots(self.home, self.user_folder).share_with(self.inside(worktree))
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

    def deliver(self, branch: str, start: str, tip: str, ours: Collection[str], replaceable: Collection[str]) -> str:
        """Fast-forward the user's branch from `start` to `tip`. Returns why not, if it must stay.

        `ours` are the project's uncommitted files that Ralph or a check wrote. Those that are also `replaceable`
        hold nothing else, and give way to the commit's version.
        """
        head = self.head()
        if head.branch != branch:
            return "you have switched branches"
        if self.contains(head.commit, tip):
            return ""
        if not (self.contains(head.commit, start) and self.contains(tip, head.commit)):
            return "your branch has changed"
        if any(not layout.is_own(path) and path not in ours for path in uncommitted(self.project)):
            return "you have uncommitted changes"
        incoming = split(self.git("diff", "--name-only", "--no-renames", "-z", "HEAD", tip, "--"))
        try:
            with self._journalled(delivering=tip):
                worktrees.discard(self.top, set(map(self.from_top, replaceable)).intersection(incoming))
                self.git("merge", "--ff-only", "--no-overwrite-ignore", "--quiet", tip)
        except GitError:
            return "git could not update your files"
        return ""

    def tidy(self) -> None:
        """Remove the run's folder if nothing in it is needed."""
        if not self.journal.exists() and not self.worktree_names():
            remove_tree(self.folder)
