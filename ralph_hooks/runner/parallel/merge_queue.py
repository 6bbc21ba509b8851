"""The merge queue: put a task on top of the integration branch, and ask the judge if it may land."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ralph_hooks import plans
from ralph_hooks.core import check_text, parallel
from ralph_hooks.core.evidence import Finding, Need, Proof, Verdict
from ralph_hooks.core.gates import old_tests
from ralph_hooks.core.model import Loop
from ralph_hooks.core.runs import Run
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import listed
from ralph_hooks.engine import test_record
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.engine.prove import prove
from ralph_hooks.runner.parallel import worktree
from ralph_hooks.runner.parallel.job import Outcome
from ralph_hooks.runner.parallel.ledger import Ledger
from ralph_hooks.runner.parallel.repository import merge
from ralph_hooks.system.files import remove_tree, write_atomic
from ralph_hooks.workspace import commits, layout, progress, worktrees
from ralph_hooks.workspace.redaction import Redactor
from ralph_hooks.workspace.worktrees import git_in

_TRIAL = "trial"


@dataclass(frozen=True)
class Landing:
    """A task that may land."""

    commit: str
    verdict: Verdict
    before: str  # snapshots of the tip, and of the commit
    after: str


@dataclass(frozen=True)
class Setback:
    """Why a task may not land."""

    why: str
    check: str = ""  # the one that failed


class MergeQueue:
    def __init__(self, ledger: Ledger, should_stop: Callable[[], bool]) -> None:
        self.ledger = ledger
        self.repository = ledger.repository
        self.should_stop = should_stop
        self.folder = self.repository.folder / _TRIAL
        self._runs: dict[str, list[Run]] = {}  # of the loop's checks, for the last commit that was found sound

    def runs_at(self, commit: str) -> list[Run]:
        """Return how the loop's checks ran on a commit, if that is known and they wrote no file that git sees.

        A worker has to run checks that do write one, to have that file and to learn that it is not the agent's.
        """
        return self._runs.get(commit, [])

    def _judge(self, trial: Checkout, proof: Proof, commit: str) -> Verdict:
        before = worktrees.differing(self.folder, commit)
        verdict = prove(trial, proof).verdict
        is_sound = not proof.ticked or not verdict.failures
        if is_sound and worktrees.differing(self.folder, commit) == before:
            self._runs = {commit: [run for run in verdict.runs() if run.check.command in trial.loop.settings.verify]}
        return verdict

    def measure(self, run: Loop) -> Verdict:
        """See where the checks stand at the tip."""
        tasks = self.ledger.plan.tasks
        if not _has_checks(run, self.ledger.plan):
            return Verdict()
        with self._trial(run, self.ledger.tip) as trial:
            _take_base(trial)
            _require_set_up(run, trial)
            tip = trial.loop.base
            verdict = self._judge(trial, Proof("landing", tip, tasks=tasks), self.ledger.tip)
            start = tip if self.ledger.tip == self.ledger.start else ""
            test_record.update(trial.store, run.id, verdict, start, latest=tip)
            return verdict

    def audit(self, run: Loop) -> Verdict:
        """Judge the whole run. A landing's guard sees nothing in a check that is still red then."""
        with self._trial(run, self.ledger.start) as trial:
            _take_base(trial)
            git_in(self.folder)("reset", "--hard", "--quiet", self.ledger.tip)
            proof = Proof("audit", trial.take(), tasks=self.ledger.plan.tasks)
            if _has_checks(run, self.ledger.plan):
                _require_set_up(run, trial)
            if _has_one_check(run, self.ledger.plan):  # a second might need what the first builds in this worktree
                known = {Need("run", each.check.command): each for each in self.runs_at(self.ledger.tip)}
                proof = proof._replace(answers=known)
            return prove(trial, proof).verdict

    def try_landing(self, run: Loop, task: Task, outcome: Outcome, plan: plans.Plan) -> Landing | Setback:
        """Judge a finished task together with those that have landed. `plan` has the task ticked."""
        with self._trial(parallel.with_findings_of(run, outcome.worker), self.ledger.tip) as trial:
            if self.ledger.plan_name in self.ledger.loose:  # or the task would seem to have added the file
                write_atomic(trial.project / self.ledger.plan_name, self.ledger.plan.data)
            _take_base(trial)
            if conflicts := merge(self.folder, outcome.commit, "--squash"):
                return Setback(f"It conflicts with other work in {listed(conflicts, 20)}.")
            if marked := [path for path in outcome.conflicts if _has_conflict_markers(self.folder / path)]:
                return Setback(f"Conflict markers are left in {listed(marked, 20)}.")
            message = _message([run, outcome.worker], task.label, outcome.reply)
            commit = self._commit(trial, plan, message, outcome.notes)

            tasks = parallel.checked_at_landing(plan.tasks, task, self.ledger.landed())
            proof = Proof("landing", trial.take(), tasks=tasks, ticked=(task._replace(done=True),))
            if _has_checks(run, plan) and (failure := worktree.set_up(run, trial.shell, for_checks_only=True)):
                return Setback(f"There, the set-up {check_text.failure(failure)}")
            # The worker knew nothing of other tasks' checks, and its guard had to let it rewrite what conflicted.
            verdict = self._judge(trial, proof, commit)
            if verdict.failures:
                return _setback(verdict.failures[0])
            for tree in (trial.loop.base, proof.tree):
                trial.snapshots.keep(run.id, f"landing-{tree}", tree)
            test_record.update(trial.store, run.id, verdict, latest=proof.tree)
            return Landing(commit, verdict, trial.loop.base, proof.tree)

    def commit_plan(self, run: Loop, plan: plans.Plan, subject: str) -> str:
        """Return a commit on top of the tip that changes only the plan, or the tip itself if the plan is loose."""
        if self.ledger.plan_name in self.ledger.loose:
            return self.ledger.tip
        with self._trial(run, self.ledger.tip) as trial:
            return self._commit(trial, plan, _message([run], subject))

    @contextmanager
    def _trial(self, run: Loop, commit: str) -> Iterator[Checkout]:
        """Make a fresh worktree, so that nothing left by one trial can sway the next."""
        try:
            self.repository.add_worktree(_TRIAL, commit, on_branch=False)
            yield self._checkout(run._replace(base="", guard_base=""))
        finally:
            self.clear(run)

    def _checkout(self, run: Loop) -> Checkout:
        return Checkout.of_worktree(self.ledger.store, run, self.repository.inside(self.folder), self.should_stop)

    def clear(self, run: Loop) -> None:
        self.repository.remove_worktree(_TRIAL)
        remove_tree(self._checkout(run).snapshots.folder)

    def _commit(self, trial: Checkout, plan: plans.Plan, message: str, notes: str = "") -> str:
        """Commit what is staged, with the plan and with any notes for the progress file."""
        git = git_in(self.folder)
        written = [self.ledger.plan_name]
        write_atomic(trial.project / self.ledger.plan_name, plan.data)
        if notes:
            progress.append(trial.project, None, notes)
            written.append(layout.PROGRESS_FILE)
        tracked = [self.repository.from_top(name) for name in written if name not in self.ledger.loose]
        git("update-index", "--add", "--", *tracked)
        return commits.create(git, message, [self.ledger.tip])


def _message(loops: Sequence[Loop], subject: str, body: str = "") -> str:
    """Write the message of a commit that `ralph pr` may push. The first loop is the run."""
    redactor = Redactor(loops, os.environ)
    return commits.message(redactor.clean(subject), redactor.clean(body), footer=f"Ralph-Loop: {loops[0].id}")


def _has_checks(run: Loop, plan: plans.Plan) -> bool:
    return bool(run.settings.verify) or any(task.done and task.check for task in plan.tasks)


def _has_one_check(run: Loop, plan: plans.Plan) -> bool:
    return len({*run.settings.verify, *(task.check for task in plan.tasks if task.check)}) == 1


def _take_base(trial: Checkout) -> None:
    """Snapshot the files that the judge will compare with."""
    trial.loop = trial.loop._replace(base=trial.snapshots.take(afresh=True))


def _require_set_up(run: Loop, trial: Checkout) -> None:
    if failure := worktree.set_up(run, trial.shell, for_checks_only=True):
        raise worktree.Unprepared("the set-up", failure)


def _has_conflict_markers(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return any(line.startswith((b"<<<<<<< ", b">>>>>>> ")) for line in file)


def _setback(failure: Finding) -> Setback:
    if not failure.check:
        return Setback(f"Together, {failure.summary}.")
    if failure.gate == old_tests.NAME:
        return Setback(
            f"Without its changes to {listed(failure.files)}, which only a person can approve, "
            f"{check_text.failure(failure.check)}"
        )
    return Setback(f"Together, {check_text.failure(failure.check)}", failure.check.command)
