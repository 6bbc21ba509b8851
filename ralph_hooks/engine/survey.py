"""The first look at a loop that starts or resumes: snapshot its folder, and see where its checks and plan stand."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from ralph_hooks.core import messages, review_turn, reviews, rules
from ralph_hooks.core.errors import StoreError, UsageError
from ralph_hooks.core.evidence import Proof, Verdict
from ralph_hooks.core.model import CANNOT_START, RUNNER, Check, Event, Iteration, Loop
from ralph_hooks.core.review_state import HeldTurn
from ralph_hooks.core.step import Step
from ralph_hooks.core.text import one_line
from ralph_hooks.engine import guard, housekeeping, measuring, resting, safekeeping, sharing, test_record
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.engine.control import cut_short, stop, update
from ralph_hooks.engine.inspection import fingerprint
from ralph_hooks.engine.long_snapshot import SnapshotInterrupted, StartWatcher
from ralph_hooks.engine.plan_review import PlanReview
from ralph_hooks.engine.prove import prove
from ralph_hooks.system.crashes import describe
from ralph_hooks.workspace import clean
from ralph_hooks.workspace.checks import Interrupted
from ralph_hooks.workspace.git import GitMissing
from ralph_hooks.workspace.scan import TooManyFiles

_MOST_ARTEFACTS = 2000
_IN_HOME_FOLDER = (
    "This loop runs in your home folder, so its rollback would reach every project there. "
    "To work on one project, cancel it and start it in that project's folder."
)


def survey(checkout: Checkout, show: Callable[[Event], None] | None = None) -> Step:
    """A user's mistake at a first start is raised. Any other trouble ends the loop, which can then be resumed."""
    store = checkout.store
    loop = checkout.loop
    try:
        return _Survey(checkout, StartWatcher(checkout, show)).run()
    except SnapshotInterrupted:
        return Step(cut_short(store, loop.id, "Interrupted during a snapshot"))
    except Interrupted:
        return Step(cut_short(store, loop.id, "Interrupted during a check"))
    except StoreError:
        raise
    except UsageError as error:
        if not loop.epoch:
            raise
        return Step(stop(store, loop.id, "failed", str(error)))
    except Exception as error:
        return Step(stop(store, loop.id, "failed", describe(error)))


class _Survey:
    def __init__(self, checkout: Checkout, watcher: StartWatcher) -> None:
        self.watcher = watcher
        self.checkout = checkout
        self.store = checkout.store
        # Not the same as a first start: that may have been killed before it got this far.
        self.is_first = not self.store.iterations(checkout.loop.id, 0, 1)
        self.plan: PlanReview | None = None
        self.held: HeldTurn | None = None

    def run(self) -> Step:
        checkout = self.checkout
        if checkout.loop.metric:
            measuring.before_resume(checkout)
        found = self._snapshot_as_found()
        if found and checkout.loop.role != "worker":
            self._keep_the_rest(found)
        housekeeping.prepare(checkout)
        checkout.loop = guard.rebased(checkout, found)
        if self.is_first and checkout.loop.role != "worker":
            guard.warn_at_start(checkout)

        verdict = self._judge(found)
        if checkout.loop.settings.measure:
            measuring.after_baseline(checkout, verdict, found)
        tree = checkout.take_in_time() if verdict.checks or verdict.measurement or self.plan else found
        if tree != found:
            checkout.snapshots.keep(checkout.loop.id, f"start-{checkout.loop.epoch}", tree)
        housekeeping.note_existing_litter(checkout)
        if self.is_first:
            self._note_what_the_checks_did(found, tree, verdict)
        if checkout.loop.driver == RUNNER:  # its first call may have to wait
            resting.begin(checkout, tree)
        else:
            resting.end(checkout)
        seen_as = fingerprint(checkout, checkout.loop, tree)
        return update(self.store, checkout.loop.id, lambda now: self._begin(now, verdict, tree, seen_as))

    def _snapshot_as_found(self) -> str:
        """Keep the files as they are, before any check can rewrite them."""
        checkout = self.checkout
        loop = checkout.loop
        found = _fresh_snapshot(checkout, self.watcher) if self.is_first or loop.base else ""
        checkout.warn_of_unprotected()
        if not loop.base:
            checkout.keep(0, found)
            checkout.loop = update(self.store, loop.id, lambda now: now._replace(base=found, tree=found)).loop
        elif found != loop.tree:
            checkout.save(found, f"when resumed after iteration {loop.finished}")
            resting.note_cut_short(checkout, found)
        return found

    def _keep_the_rest(self, found: str) -> None:
        """Keep what the snapshot does not hold, and warn if it holds too much."""
        checkout = self.checkout
        rest = resting.take_in_edits(checkout, found)
        resting.renew_inventory(checkout, found, rest, self.watcher)
        home = Path.home().resolve()
        if self.is_first and checkout.project in (home, *home.parents):
            checkout.tell("warning", _IN_HOME_FOLDER)

    def _judge(self, tree: str) -> Verdict:
        """Run the checks, and judge the ticks that an iteration which was cut short may have left."""
        checkout = self.checkout
        loop = checkout.loop
        proof = Proof("start", tree)
        if loop.role == "worker" and not loop.epoch:
            proof = proof._replace(answers=test_record.take_handed_down(self.store, loop.id))
        if loop.settings.plan and (self.is_first or loop.role != "lead"):  # a resumed lead has its own ledger
            self.plan = PlanReview(checkout)
            proof = self.plan.add_to(proof)
        held = review_turn.on_resume(loop, tree, has_new_ticks=bool(proof.ticked))
        self.held = held
        if held:  # the plan is left for `judge_held_turn`
            checkout.loop = loop
            self.plan = None
            proof = Proof("start", tree)
        verdict = prove(checkout, proof, self.plan).verdict
        if self.plan:
            checkout.events += [Event("task", note) for note in self.plan.notes]
        if loop.role != "worker":  # for a worker, that may be the very fault to fix
            tried_before = {check.command for check in loop.checks}
            for check in verdict.checks:
                if check.command not in tried_before:
                    _require_started(check)
        return verdict

    def _note_what_the_checks_did(self, before: str, after: str, verdict: Verdict) -> None:
        checkout = self.checkout
        if verdict.checks or verdict.measurement:
            safekeeping.excuse_checks(checkout.snapshots, checkout.loop.id)
        created = [path for path, status in checkout.snapshots.differences(before, after).items() if status == "A"]
        checkout.loop = checkout.loop._replace(
            artefacts=tuple(created[:_MOST_ARTEFACTS]),
            passed_before=bool(verdict.checks) and all(check.passed for check in verdict.checks),
        )

    def _begin(self, loop: Loop, verdict: Verdict, tree: str, seen_as: str) -> Step:
        """Store what was found. This runs inside the transaction, on the loop as it is now."""
        surveyed = self.checkout.loop
        loop = loop._replace(
            tree=tree,
            settled=False,
            guard_base=surveyed.guard_base,
            task_base=surveyed.task_base,
            artefacts=surveyed.artefacts,
            passed_before=surveyed.passed_before,
        )
        if self.plan:
            self.plan.record()
            loop = self.plan.with_new_ids(loop)
        loop = reviews.with_held_turn(loop, self.held)
        step = rules.begin(loop, verdict, time.time(), tree)
        start = loop.base if self.is_first else ""
        latest = tree if step.loop.task_base == tree else ""
        test_record.update(self.store, loop.id, verdict, start, latest)
        loop = step.loop
        if self.is_first:
            checks = verdict.checks
            record = Iteration(
                ended=loop.updated, before=loop.base, after=loop.base, checks=checks, checked=bool(checks)
            )
            self.store.add_iteration(loop.id, record, seen_as)
            loop = loop._replace(booked=(loop.seconds, 0, 0))
        begun = Event("resume" if loop.epoch else "start", messages.started(loop))
        return Step(loop, (begun, *self.checkout.events, *step.events))


def _fresh_snapshot(checkout: Checkout, watcher: StartWatcher) -> str:
    """Take a snapshot under today's ignore rules. Blank for a new loop that cannot have any."""
    loop = checkout.loop
    try:
        return checkout.snapshots.take(_protected_files(checkout), afresh=True, watcher=watcher)
    except (GitMissing, TooManyFiles) as error:
        if loop.base:
            raise
        if option := sharing.rewriting_option(loop):
            raise UsageError(f"{option} needs snapshots. {error}") from None
        checkout.tell("warning", f"Every file is unprotected: no snapshots, test guard or stall detection. {error}")
        return ""


def _protected_files(checkout: Checkout) -> list[str]:
    """List what --protect names. The guard can only see what snapshots hold, so these are held even if ignored."""
    globs = checkout.loop.settings.protect
    if not globs:
        return []
    return [path for path in clean.matching(checkout.project, globs) if not path.endswith("/")]


def _require_started(check: Check) -> None:
    if check.code in CANNOT_START:
        raise UsageError(
            f"The check `{one_line(check.command)}` cannot be started: {one_line(check.output[-300:], 300)} "
            f"(exit code {check.code}). Fix the command, or install what it needs."
        )
