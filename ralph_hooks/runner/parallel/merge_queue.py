"""The merge queue: put a task on top of the integration branch, and ask the judge if it may land."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ralph_hooks import plans
from ralph_hooks.core import check_text, parallel
from ralph_hooks.core.evidence import Finding, Proof, Verdict
from ralph_hooks.core.gates import old_tests
from ralph_hooks.core.model import Loop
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
from ralph_hooks.workspace import commits, layout, progress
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

    def measure(self, run: Loop) -> Verdict:
        """See where the checks stand at the tip."""
        tasks = self.ledger.plan.tasks
        if not _has_checks(run, self.ledger.plan):
            return Verdict()
        with self._trial(run, self.ledger.tip) as trial:
            _take_base(trial)
            _require_set_up(run, trial)
            tip = trial.loop.base
            verdict = prove(trial, Proof("landing", tip, tasks=tasks)).verdict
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
            return prove(trial, proof).verdict

    def try_landing(self, run: Loop, task: Task, outcome: Outcome, plan: plans.Plan) -> Landing | Setback:
        """Judge a finished task together with those that have landed. `plan` has the task ticked."""
        with self._trial(parallel.with_findings_of(run, outcome.worker), self.ledger.tip) as trial:
            _take_base(trial)
            if conflicts := merge(self.folder, outcome.commit, "--squash"):
                return Setback(f"It conflicts with other work in {listed(conflicts, 20)}.")
            if marked := [path for path in outcome.conflicts if _has_conflict_markers(self.folder / path)]:
                return Setback(f"Conflict markers are left in {listed(marked, 20)}.")
            commit = self._commit(trial, task, outcome, plan)

            proof = Proof("landing", trial.take(), tasks=plan.tasks, ticked=(task._replace(done=True),))
            if _has_checks(run, plan) and (failure := worktree.set_up(run, trial.shell, for_checks_only=True)):
                return Setback(f"There, the set-up {check_text.failure(failure)}")
            # The worker knew nothing of other tasks' checks, and its guard had to let it rewrite what conflicted.
            verdict = prove(trial, proof).verdict
            if verdict.failures:
                return _setback(verdict.failures[0])
            for tree in (trial.loop.base, proof.tree):
                trial.snapshots.keep(run.id, f"landing-{tree}", tree)
            test_record.update(trial.store, run.id, verdict, latest=proof.tree)
            return Landing(commit, verdict, trial.loop.base, proof.tree)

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

    def _commit(self, trial: Checkout, task: Task, outcome: Outcome, plan: plans.Plan) -> str:
        git = git_in(self.folder)
        written = [self.ledger.plan_name]
        write_atomic(trial.project / self.ledger.plan_name, plan.data)
        if outcome.notes:
            progress.append(trial.project, None, outcome.notes)
            written.append(layout.PROGRESS_FILE)
        tracked = [self.repository.from_top(name) for name in written if name not in self.ledger.loose]
        git("update-index", "--add", "--", *tracked)

        message = commits.message(task.label, outcome.reply, footer=f"Ralph-Loop: {trial.loop.id}")
        return commits.create(git, message, [self.ledger.tip])


def _has_checks(run: Loop, plan: plans.Plan) -> bool:
    return bool(run.settings.verify) or any(task.done and task.check for task in plan.tasks)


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
