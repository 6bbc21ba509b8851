"""The merge queue's one step: put a task on top of the integration branch, check it there, and say if it may land."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ralph_hooks import engine, plans
from ralph_hooks.core import feedback
from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.evidence import broken
from ralph_hooks.core.model import Check, Loop
from ralph_hooks.core.text import listed, one_line, shorten, visible
from ralph_hooks.runner.parallel.job import Job, set_up, shell_in
from ralph_hooks.runner.parallel.repository import Repository, git_in, merge
from ralph_hooks.store import Store
from ralph_hooks.system.files import write_atomic
from ralph_hooks.workspace import guard, layout, progress
from ralph_hooks.workspace.checks import Shell
from ralph_hooks.workspace.snapshots import Snapshots

_TRIAL = "trial"


@dataclass(frozen=True)
class Candidate:
    job: Job
    commit: str
    plan: plans.Plan  # with the task ticked
    notes: str
    reply: str
    conflicts: Sequence[str]  # the files that earlier attempts were given with markers


@dataclass(frozen=True)
class Verdict:
    commit: str = ""  # to land, or else why not:
    setback: str = ""
    checks: tuple[Check, ...] = ()


class Queue:
    def __init__(self, store: Store, repository: Repository, owner: engine.Owner) -> None:
        self.store, self.repository, self.owner = store, repository, owner

    @contextmanager
    def _trial(self, run: Loop, commit: str) -> Iterator[tuple[Path, Shell]]:
        """A fresh worktree each time, so that nothing left by one trial can sway the next."""
        try:
            worktree = self.repository.add_worktree(_TRIAL, commit, on_branch=False)
            yield worktree, shell_in(self.store, run, self.repository.inside(worktree), self.owner)
        finally:
            self.repository.remove_worktree(_TRIAL)

    def measure(self, run: Loop, commit: str, commands: Sequence[str]) -> tuple[Check, ...]:
        if not commands:
            return ()
        with self._trial(run, commit) as (_, shell):
            if failure := set_up(run, shell):
                raise RalphError(f"{one_line(failure.replace('````', ''), 600)} Mend WORKTREE_SETUP")
            return shell.run_all(commands)

    def attempt(self, run: Loop, tip: str, candidate: Candidate) -> Verdict:
        job = candidate.job
        with self._trial(run, tip) as (worktree, shell):
            # The worker's own guard had to let it rewrite the files that conflicted, so those are guarded here.
            snapshots = Snapshots(self.store.home, shell.project)
            before = snapshots.take(afresh=True) if candidate.conflicts and not run.settings.allow_test_changes else ""
            if conflicts := merge(worktree, candidate.commit, "--squash"):
                return Verdict(setback=f"It conflicts with them in {listed(conflicts, 20)}.")
            if marked := [path for path in candidate.conflicts if _has_markers(shell.project / path)]:
                return Verdict(setback=f"Conflict markers are left in {listed(marked, 20)}.")
            commit = self._commit(run, tip, worktree, candidate)

            # The checks of tasks that have landed passed before, too.
            own = dict.fromkeys(task.check for task in candidate.plan.tasks if task.done and task.check)
            own_wanted = [check for check in own if check == job.task.check or check in run.green]
            if (own_wanted or run.settings.verify) and (failure := set_up(run, shell)):
                return Verdict(setback=failure)
            checks = shell.run_all(list(dict.fromkeys([*run.settings.verify, *own_wanted])))
            failed = [check for check in checks if check.command == job.task.check and not check.passed]
            if failed := failed or broken(run, checks):
                return Verdict(setback=f"Together, {feedback.failure(failed[0])}")
            if before and (passed := [check.command for check in checks if check.passed]):
                found = guard.suspects(
                    snapshots, before, snapshots.take(), passed, run.settings.protect, [run.settings.plan]
                )
                if found.names and (cheat := guard.second_run(snapshots, run.id, before, found, shell, passed)):
                    return Verdict(setback=f"Without its changes to {listed(found.names)}, {feedback.failure(cheat)}")
            return Verdict(commit, checks=checks)

    def _commit(self, run: Loop, tip: str, worktree: Path, candidate: Candidate) -> str:
        repository, git, task = self.repository, git_in(worktree), candidate.job.task
        project = repository.inside(worktree)
        write_atomic(project / run.settings.plan, candidate.plan.data)
        if candidate.notes:
            progress.append(project, None, candidate.notes)
        ours = [run.settings.plan, *([layout.PROGRESS_FILE] if candidate.notes else [])]
        tracked = [repository.from_top(path) for path in ours if not repository.is_ignored(path)]
        git("update-index", "--add", "--", *tracked)
        message = repository.message(one_line(task.label, 72), visible(shorten(candidate.reply.strip(), 1500)), task.id)
        return git("commit-tree", "-p", tip, git.text("write-tree"), stdin=message.encode()).decode().strip()


def _has_markers(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return any(line.startswith((b"<<<<<<< ", b">>>>>>> ")) for line in file)
