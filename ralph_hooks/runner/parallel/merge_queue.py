"""The merge queue: put a task on top of the integration branch, check it there, and say if it may land."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ralph_hooks import plans
from ralph_hooks.core import feedback
from ralph_hooks.core.evidence import Guard, broken
from ralph_hooks.core.model import Check, Loop
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import listed, one_line, shorten, visible
from ralph_hooks.runner.parallel.job import Outcome
from ralph_hooks.runner.parallel.ledger import Ledger
from ralph_hooks.runner.parallel.repository import git_in, merge
from ralph_hooks.runner.parallel.worktree import Unprepared, set_up, shell_in
from ralph_hooks.system.files import remove_tree, write_atomic
from ralph_hooks.workspace import layout, progress
from ralph_hooks.workspace.checks import Shell
from ralph_hooks.workspace.guard import rerun
from ralph_hooks.workspace.guard.suspects import find_suspects
from ralph_hooks.workspace.snapshots import Snapshots

_TRIAL = "trial"


@dataclass(frozen=True)
class Verdict:
    commit: str = ""  # to land, or else why not:
    setback: str = ""
    culprit: str = ""  # the check that failed
    checks: tuple[Check, ...] = ()


def _commands(run: Loop, plan: plans.Plan) -> list[str]:
    """The loop's checks, and then those of the finished tasks."""
    return list(dict.fromkeys([*run.settings.verify, *(task.check for task in plan.tasks if task.done and task.check)]))


def _has_markers(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return any(line.startswith((b"<<<<<<< ", b">>>>>>> ")) for line in file)


@dataclass(frozen=True)
class _Trial:
    run: Loop
    folder: Path
    shell: Shell
    snapshots: Snapshots

    def look(self, commands: Sequence[str]) -> str:
        """A snapshot for the test guard, or blank where that is off."""
        return self.snapshots.take(afresh=True) if commands and not self.run.settings.allow_test_changes else ""

    def prepare(self) -> None:
        if failure := set_up(self.run, self.shell):
            raise Unprepared("the set-up", failure)

    def guard(self, before: str, after: str, commands: Sequence[str], prepare: Callable[[], object]) -> Guard | None:
        if not (before and commands):
            return None
        settings = self.run.settings
        found = find_suspects(self.snapshots, before, after, commands, settings.protect, [settings.plan])
        if not (found.names or found.added):
            return None
        prepare()
        failure = rerun.second_run(self.snapshots, self.run.id, before, found, self.shell, commands)
        return failure and rerun.verdict(self.snapshots, before, after, found, failure, "")


class Queue:
    def __init__(self, ledger: Ledger, should_stop: Callable[[], bool]) -> None:
        self.ledger, self.repository, self.should_stop = ledger, ledger.repository, should_stop

    @contextmanager
    def _trial(self, run: Loop, commit: str) -> Iterator[_Trial]:
        """A fresh worktree each time, so that nothing left by one trial can sway the next."""
        try:
            folder = self.repository.add_worktree(_TRIAL, commit, on_branch=False)
            shell = shell_in(self.ledger.store, run, self.repository.inside(folder), self.should_stop)
            yield _Trial(run, folder, shell, self._snapshots())
        finally:
            self.clear()

    def _snapshots(self) -> Snapshots:
        return Snapshots(self.repository.home, self.repository.inside(self.repository.folder / _TRIAL))

    def clear(self) -> None:
        self.repository.remove_worktree(_TRIAL)
        remove_tree(self._snapshots().folder)

    def measure(self, run: Loop) -> tuple[Check, ...]:
        """Where the checks stand at the tip."""
        if not (commands := _commands(run, self.ledger.plan)):
            return ()
        with self._trial(run, self.ledger.tip) as trial:
            trial.prepare()
            return trial.shell.run_all(commands)

    def audit(self, run: Loop) -> Guard | None:
        """The guard over the whole run. A task's own guard sees nothing in a check that is still red when it lands."""
        if not (commands := _commands(run, self.ledger.plan)):
            return None
        with self._trial(run, self.ledger.start) as trial:
            before = trial.look(commands)
            git_in(trial.folder)("reset", "--hard", "--quiet", self.ledger.tip)
            return trial.guard(before, trial.look(commands), commands, trial.prepare)

    def attempt(self, run: Loop, task: Task, outcome: Outcome, plan: plans.Plan) -> Verdict:
        """`plan` has the task ticked."""
        commands = _commands(run, plan)
        with self._trial(run, self.ledger.tip) as trial:
            before = trial.look(commands)
            if conflicts := merge(trial.folder, outcome.commit, "--squash"):
                return Verdict(setback=f"It conflicts with other work in {listed(conflicts, 20)}.")
            if marked := [path for path in outcome.conflicts if _has_markers(trial.folder / path)]:
                return Verdict(setback=f"Conflict markers are left in {listed(marked, 20)}.")
            commit, after = self._commit(trial, task, outcome.reply, plan, outcome.notes), trial.look(commands)
            if commands and (failure := set_up(run, trial.shell)):
                return Verdict(setback=f"There, the set-up {feedback.failure(failure)}")
            checks = trial.shell.run_all(commands)
            own = [check for check in checks if check.command == task.check and not check.passed]
            if failed := own or broken(run, checks):
                return Verdict(setback=f"Together, {feedback.failure(failed[0])}", culprit=failed[0].command)
            # The worker's guard knew nothing of other tasks' checks, and had to let it rewrite what conflicted.
            cheat = trial.guard(before, after, [check.command for check in checks if check.passed], bool)
            if cheat and cheat.failure:
                return Verdict(
                    setback=f"Without its changes to {listed(cheat.files)}, which only --allow-test-changes lets "
                    f"count, {feedback.failure(cheat.failure)}"
                )
            return Verdict(commit, checks=checks)

    def _commit(self, trial: _Trial, task: Task, reply: str, plan: plans.Plan, notes: str) -> str:
        git, project, ours = git_in(trial.folder), trial.shell.project, [self.ledger.plan_name]
        write_atomic(project / ours[0], plan.data)
        if notes:
            progress.append(project, None, notes)
            ours.append(layout.PROGRESS_FILE)
        git("update-index", "--add", "--", *(self.repository.from_top(x) for x in ours if x not in self.ledger.loose))
        parts = [one_line(task.label, 72), visible(shorten(reply.strip(), 1500)), f"Ralph-Loop: {trial.run.id}\n"]
        message = "\n\n".join(filter(None, parts)).encode()
        return git("commit-tree", "-p", self.ledger.tip, git.text("write-tree"), stdin=message).decode().strip()
