"""Preparing a worktree, and committing what a task did in it."""

from __future__ import annotations

import shutil
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core import check_text
from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.model import Check, Loop
from ralph_hooks.core.settings import RC_FILE
from ralph_hooks.core.text import one_line
from ralph_hooks.runner.parallel.notes import Slot, WorktreeNote
from ralph_hooks.runner.parallel.repository import Repository
from ralph_hooks.workspace import commits, dependencies, layout, worktrees
from ralph_hooks.workspace.checks import Shell
from ralph_hooks.workspace.worktrees import git_in


class Unprepared(RalphError):
    """A fresh worktree cannot be worked in."""

    def __init__(self, what: str, check: Check) -> None:
        output = ""
        if check.output.strip():
            output = f" ({one_line(check.output[-300:], 300)})"
        super().__init__(
            f"In a fresh worktree, {what} {check_text.result(check)}{output}; commit what is missing and "
            "`ralph resume`, or start a new run with a WORKTREE_SETUP that prepares it."
        )


class Committed(NamedTuple):
    commit: str
    secrets: list[str]  # the new files that were left out, because they look like secrets


def set_up(run: Loop, shell: Shell, for_checks_only: bool = False) -> Check | None:
    """Give a fresh worktree what git does not, and run the set-up command. Returns that command's failure, if any."""
    for name in (RC_FILE, run.settings.prompt or layout.PROMPT, *layout.GUIDES):
        _copy_if_untracked(Path(run.project), shell.project, name)
    if run.settings.worktree_setup:
        result = shell.run(run.settings.worktree_setup)
        if not result.passed:
            return result
    dependencies.provide(Path(run.user_folder), shell.project, for_checks_only, shell.sandbox)
    return None


def _copy_if_untracked(origin: Path, project: Path, name: str) -> None:
    source = origin / name
    target = project / name
    if not source.exists() or target.exists() or worktrees.is_tracked(origin, name):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target)
    else:
        shutil.copy(source, target)


def is_merging(worktree: Path) -> bool:
    return bool(git_in(worktree).resolve("MERGE_HEAD"))


def left_out(repository: Repository, slot: Slot, note: WorktreeNote, plan_name: str) -> set[str]:
    """Return the files that a task's commit leaves as the base has them. So the plan never conflicts."""
    own_files = {repository.from_top(plan_name), repository.from_top(layout.PROGRESS_FILE)}
    return own_files | worktrees.untouched(repository.folder / slot.name, note.made)


def commit(repository: Repository, slot: Slot, leaving: Collection[str], subject: str) -> Committed:
    """Commit all of a task's work on its branch. That concludes any merge."""
    worktree = repository.folder / slot.name
    git = git_in(worktree)
    merging = git.resolve("MERGE_HEAD")
    fork = merging or git.text("merge-base", "HEAD", slot.base)
    secrets = worktrees.stage_work(worktree, fork, leaving)

    tip = git.resolve("HEAD")
    if merging or git.text("write-tree") != git.resolve("HEAD^{tree}"):
        tip = commits.create(git, commits.message(subject), [tip, merging])
    branch = f"refs/heads/{repository.branch(slot.name)}"
    git("update-ref", branch, tip)
    git("symbolic-ref", "HEAD", branch)  # the agent may have left it
    git("merge", "--quit")
    return Committed(tip, secrets)
