"""The git side of a parallel run: its branches and worktrees. The integration branch is the record of what landed."""

from __future__ import annotations

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from ralph_hooks.workspace import commits, layout
from ralph_hooks.workspace.git import Git, GitError, split, top_level

_TRAILER = "Ralph-Task: "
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
    variables = {"GIT_CONFIG_COUNT": str(len(_SETTINGS)), "GIT_LITERAL_PATHSPECS": "1"}
    for index, (key, value) in enumerate(_SETTINGS.items()):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return Git(folder, variables)


def unmerged(worktree: Path) -> list[str]:
    return split(git_in(worktree)("diff", "--name-only", "-z", "--diff-filter=U"))


def merge(worktree: Path, commit: str, *how: str) -> list[str]:
    """Start a merge, and return the files that conflict."""
    try:
        git_in(worktree)("merge", *how, commit)
    except GitError:
        if not unmerged(worktree):
            raise
    return unmerged(worktree)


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
        return f"ralph/{self.run_id}/{name}"

    def inside(self, worktree: Path) -> Path:
        """Where the project is in a worktree of its repository."""
        return worktree / self.project.relative_to(self.top)

    def from_top(self, path: str) -> str:
        return (self.project.relative_to(self.top) / path).as_posix()

    def resolve(self, revision: str) -> str:
        return self.git.text("rev-parse", "--quiet", "--verify", revision, ok=(0, 1))

    def head(self) -> tuple[str, str]:
        """The user's branch (blank when detached) and commit."""
        return self.git.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)), self.resolve("HEAD")

    def file_at(self, commit: str, path: str) -> bytes | None:
        """As a checkout would have it, line ends included."""
        process = self.git.start("cat-file", "--filters", f"{commit}:{self.from_top(path)}")
        content = process.communicate()[0]
        return None if process.returncode else content

    def is_ignored(self, path: str) -> bool:
        return bool(Git(self.project)("check-ignore", "--", path, ok=(0, 1)))

    def _lock(self) -> FileLock:
        """Git's list of worktrees does not bear two changes at once."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "repository.lock")

    def add_worktree(self, name: str, commit: str, on_branch: bool) -> Path:
        self.remove_worktree(name)
        worktree, how = self.folder / name, ("-B", self.branch(name)) if on_branch else ("--detach",)
        with self._lock():
            self.git("worktree", "add", "--quiet", "--no-checkout", *how, str(worktree), commit)
        git_in(worktree)("reset", "--hard", "--quiet")
        return worktree

    def remove_worktree(self, name: str) -> None:
        with self._lock():
            (self.folder / f"{name}.ready").unlink(missing_ok=True)
            shutil.rmtree(self.folder / name, ignore_errors=True)
            # Not `worktree prune`, which would also forget a worktree of the user's on an unplugged disk.
            self.git("worktree", "remove", "--force", "--force", str(self.folder / name), ok=(0, 128))

    def set_branch(self, name: str, commit: str, *expected: str) -> None:
        self.git("update-ref", f"refs/heads/{self.branch(name)}", commit, *expected)

    def delete_branch(self, name: str) -> None:
        with self._lock():
            self.git("update-ref", "-d", f"refs/heads/{self.branch(name)}")

    def message(self, subject: str, body: str, task_id: str) -> str:
        return f"{subject}\n\n{body}\n\n{_TRAILER}{json.dumps([self.run_id, task_id])}\n"

    def landed(self, start: str, tip: str) -> dict[str, str]:
        """The task that each commit since the start landed."""
        found = {}
        for entry in split(self.git("log", "-z", "--no-show-signature", "--format=%H%n%B", f"{start}..{tip}")):
            commit, *_, last = entry.strip().split("\n")
            if last.startswith(f'{_TRAILER}["{self.run_id}", '):
                found[commit] = json.loads(last.removeprefix(_TRAILER))[1]
        return found

    def deliver(self, branch: str, allowed: set[str], tip: str) -> str:
        """Fast-forward the user's branch. Returns why not, if it must stay."""
        now_on, head = self.head()
        if head == tip and now_on == branch:
            return ""
        if now_on != branch or head not in allowed:
            return "your branch has changed meanwhile"
        if [path for path in commits.pending(self.project)[0] if not layout.is_own(path)]:
            return "your files have changed meanwhile"
        try:
            self.git("merge", "--ff-only", "--no-overwrite-ignore", "--quiet", tip)
        except GitError:
            return "git could not fast-forward without overwriting a file of yours"
        return ""
