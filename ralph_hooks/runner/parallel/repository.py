"""The git side of a parallel run: its branches and worktrees in the user's repository."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.model import Loop
from ralph_hooks.runner.parallel import crash_recovery
from ralph_hooks.system.files import remove_tree, write_atomic
from ralph_hooks.workspace import commits, layout
from ralph_hooks.workspace.git import Git, GitError, split, top_level

INTEGRATION = "integration"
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


def git_in(folder: Path) -> Git:
    inherited = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(inherited + len(_SETTINGS)), "GIT_LITERAL_PATHSPECS": "1"}
    for index, (key, value) in enumerate(_SETTINGS.items(), inherited):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return Git(folder, variables)


def resolve(folder: Path, revision: str) -> str:
    return git_in(folder).text("rev-parse", "--quiet", "--verify", revision, ok=(0, 1))


def is_ignored(project: Path, path: str) -> bool:
    return bool(Git(project)("check-ignore", "--", path, ok=(0, 1)))


def merge(worktree: Path, commit: str, *how: str) -> list[str]:
    """Returns the files that conflict."""
    git = git_in(worktree)
    try:
        git("merge", *how, commit)
    except GitError:
        if conflicts := split(git("diff", "--name-only", "-z", "--diff-filter=U")):
            return conflicts
        raise
    return []


def require_commit(project: Path) -> None:
    if not (top := top_level(project)):
        return  # the engine says so
    if top != project and is_ignored(top, str(project)):
        raise UsageError(f"--parallel needs a project that git tracks, but {top} ignores it. Run `git init` in it.")
    if not resolve(top, "HEAD"):
        raise UsageError("--parallel needs a commit to start from. Commit your files first.")


@dataclass(frozen=True)
class Repository:
    project: Path
    home: Path
    run_id: str

    @property
    def top(self) -> Path:
        return top_level(self.project) or self.project

    @property
    def git(self) -> Git:
        return git_in(self.top)

    @property
    def folder(self) -> Path:
        """Outside the project, so that its own tools never walk into a worktree."""
        return self.home.resolve() / "worktrees" / self.run_id

    def branch(self, name: str) -> str:
        """Not under `ralph/`, which a branch named `ralph` would make impossible."""
        return f"ralph-{self.run_id}/{name}"

    def inside(self, worktree: Path) -> Path:
        """Where the project is in a worktree of its repository."""
        return worktree / self.project.relative_to(self.top)

    def from_top(self, path: str) -> str:
        return (self.project.relative_to(self.top) / path).as_posix()

    def tip_of(self, name: str) -> str:
        return resolve(self.top, f"refs/heads/{self.branch(name)}")

    def head(self) -> tuple[str, str]:
        """The user's branch (blank when detached) and commit."""
        return self.git.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)), resolve(self.top, "HEAD")

    def contains(self, commit: str, earlier: str) -> bool:
        return bool(commit) and not self.git("rev-list", "-1", earlier, f"^{commit}", "--")

    def file_at(self, commit: str, path: str) -> bytes | None:
        """As a checkout would have it, line ends included."""
        process = self.git.start("cat-file", "--filters", f"{commit}:{self.from_top(path)}")
        content = process.communicate()[0]
        return None if process.returncode else content

    def _lock(self) -> FileLock:
        """Git's list of worktrees cannot be read while it changes."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "repository.lock")

    @property
    def journal(self) -> Path:
        """There only while a git of ours may hold the user's locks. It names the commit being delivered, if any."""
        return self.folder / "journal"

    def _journalled(self, *args: str, delivering: str = "", ok: tuple[int, ...] = (0,)) -> None:
        with self._lock():
            write_atomic(self.journal, delivering.encode())
            try:
                self.git(*args, ok=ok)
            finally:
                self.journal.unlink()

    def add_worktree(self, name: str, commit: str, on_branch: bool) -> Path:
        self.remove_worktree(name)
        worktree, how = self.folder / name, ("-B", self.branch(name)) if on_branch else ("--detach",)
        with self._lock():
            self.git("worktree", "add", "--quiet", "--no-checkout", *how, str(worktree), commit)
        git_in(worktree)("reset", "--hard", "--quiet")
        self.inside(worktree).mkdir(parents=True, exist_ok=True)
        return worktree

    def remove_worktree(self, name: str) -> None:
        remove_tree(self.folder / name)
        with self._lock():
            # Not `worktree prune`, which would also forget a worktree of the user's on an unplugged disk.
            self.git("worktree", "remove", "--force", "--force", str(self.folder / name), ok=(0, 128))

    def delete_branch(self, name: str) -> None:
        """Unless the user has it checked out."""
        self._journalled("branch", "--delete", "--force", self.branch(name), ok=(0, 1))

    def advance(self, commit: str) -> None:
        """Move the integration branch, but never from under the user or away from a commit of theirs."""
        branch, now = self.branch(INTEGRATION), self.tip_of(INTEGRATION)
        if now == commit:
            return
        if self.head()[0] == f"refs/heads/{branch}":
            raise RalphError(f"Ralph cannot move {branch} while you have it checked out, so switch to another branch")
        if now and not self.contains(commit, now):
            raise RalphError(f"Somebody has committed to {branch}, so rename that branch")
        self.git("update-ref", f"refs/heads/{branch}", commit, now)

    def deliver(self, branch: str, start: str, tip: str, litter: Collection[str]) -> str:
        """Fast-forward the user's branch. Returns why not, if it must stay. `litter` is what the checks wrote."""
        now_on, head = self.head()
        if now_on == branch and self.contains(head, tip):
            return ""
        if now_on != branch:
            return "you have switched branches"
        if not (self.contains(head, start) and self.contains(tip, head)):
            return "your branch has changed"
        if any(not layout.is_own(path) and path not in litter for path in commits.pending(self.project)[0]):
            return "you have uncommitted changes"
        try:
            self._journalled("merge", "--ff-only", "--no-overwrite-ignore", "--quiet", tip, delivering=tip)
        except GitError:
            return "git could not update your files"
        return ""

    def tidy(self) -> None:
        if not (self.journal.exists() or any(path.is_dir() for path in self.folder.glob("*"))):
            remove_tree(self.folder)


def forget(home: Path, run: Loop) -> list[str]:
    """Remove a stopped run's worktrees and spent branches. Returns the branches kept, as HEAD lacks their work."""
    repository, kept = Repository(Path(run.project), home, run.id), []
    if run.active or not run.settings.parallel:
        return []
    if top_level(repository.project):
        crash_recovery.clear(repository)
        branches = repository.git.text("for-each-ref", "--format=%(refname)", f"refs/heads/{repository.branch('')}")
        names = [branch.rpartition("/")[2] for branch in branches.split()]
        for name in {*names, *(path.name for path in repository.folder.glob("*") if path.is_dir())}:
            repository.remove_worktree(name)
        for name in names:
            if repository.contains(repository.head()[1], repository.tip_of(name)):
                repository.delete_branch(name)
            else:
                kept.append(repository.branch(name))
    remove_tree(repository.folder)
    return kept
