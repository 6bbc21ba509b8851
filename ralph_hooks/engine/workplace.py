"""Changing a stopped loop's work, wherever that is: in the user's folder, or on a branch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ralph_hooks.core.model import Check, Loop
from ralph_hooks.engine.branch import Branch, shell_of_stopped
from ralph_hooks.engine.branch_commits import catch_up
from ralph_hooks.store import Store
from ralph_hooks.store.notes import Note
from ralph_hooks.workspace import commits, worktrees
from ralph_hooks.workspace.git import Git, top_level

# The names of the snapshots that a revert or a rollback took of a loop's branch.
_OF_THE_BRANCH: Note[list[str]] = Note("of the branch", lambda stored: stored or [])


def is_on_branch(loop: Loop) -> bool:
    """Say if a loop's work is on its branch, and not in the user's folder."""
    if loop.settings.branch:
        return True
    # A parallel run that has not been delivered. The user may have merged its branch since.
    project = Path(loop.project)
    if not loop.branch or not top_level(project):
        return False
    tip = Git(project).resolve(f"refs/heads/{loop.branch}")
    return bool(tip) and not worktrees.contains(project, "HEAD", tip)


def describe(loop: Loop) -> str:
    """Name the place that has a loop's work, for a question to the user."""
    if is_on_branch(loop):
        return f"branch {loop.branch}"
    return f"the files in {loop.project}"


def rolls_back_branch(store: Store, loop: Loop, snapshot: str) -> bool:
    """Say if a rollback acts on a loop's branch. A parallel run also keeps snapshots of the user's folder."""
    if not is_on_branch(loop):
        return False
    return bool(loop.settings.branch) or snapshot == "0" or snapshot in _OF_THE_BRANCH.read(store, loop.id)


class Workplace:
    """The folder that has a loop's work. `loop.project` is that folder."""

    def __init__(self, loop: Loop, branch: Branch | None = None) -> None:
        self.loop = loop
        self.branch = branch

    def note_snapshot(self, store: Store, name: str) -> None:
        """Remember that a snapshot is of the branch, so that a rollback to it goes there too."""
        if self.branch:
            _OF_THE_BRANCH.write(store, self.loop.id, [*_OF_THE_BRANCH.read(store, self.loop.id), name])

    def commit(self, subject: str) -> None:
        """Commit the changes, if the work is on a branch. In the user's folder, that is for the user to do."""
        if self.branch:
            self.branch.commit(
                self.loop._replace(artefacts=()), commits.message(subject, footer=f"Ralph-Loop: {self.loop.id}")
            )

    def run_checks(self, commands: Sequence[str]) -> tuple[Check, ...]:
        if not self.branch:
            return shell_of_stopped(self.loop).run_all(commands)
        if commands:
            self.branch.set_up(self.loop)
        with self.branch.noting_outputs():
            return shell_of_stopped(self.loop).run_all(commands)


@contextmanager
def opened(store: Store, loop: Loop, on_branch: bool) -> Iterator[Workplace]:
    """Open the loop's branch in a worktree, or else its own folder."""
    if not on_branch:
        yield Workplace(loop)
        return
    catch_up(store, loop)
    branch = Branch(store, loop)
    moved = loop._replace(project=str(branch.worktree.project), origin=str(branch.worktree.origin))
    with branch.lock():
        try:
            with branch.in_use(loop):
                branch.commit_hand_edits(moved)
                yield Workplace(moved, branch)
        finally:
            if not loop.settings.branch:  # a parallel run needs its branch's worktree for nothing else
                branch.worktree.remove()


def commit_edits(store: Store, loop: Loop, subject: str) -> None:
    """Commit what a command has changed in the worktree of a stopped loop's branch."""
    branch = Branch(store, loop)
    with branch.lock(), branch.in_use(loop):
        Workplace(loop, branch).commit(subject)
