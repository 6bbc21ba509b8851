"""The end of a turn: look at the files, have them judged, and record the decision in one transaction."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress

from ralph_hooks.core import claims, interruptions, lifecycle, limits, metric_text, review_turn, rules, signals
from ralph_hooks.core.errors import RalphError, StoreError
from ralph_hooks.core.evidence import Proof
from ralph_hooks.core.model import RUNNER, Change, Iteration, Loop, Turn
from ralph_hooks.core.review_state import HeldTurn
from ralph_hooks.core.rules import JudgedTurn
from ralph_hooks.core.step import Step
from ralph_hooks.core.text import listed, plural, shorten
from ralph_hooks.engine import before_turn, check_outputs, housekeeping, resting, reviewing, test_record
from ralph_hooks.engine.checkout import Checkout, payer_of
from ralph_hooks.engine.control import note_losses, settle, update
from ralph_hooks.engine.plan_review import PlanReview
from ralph_hooks.engine.prove import prove
from ralph_hooks.engine.recovery import recover
from ralph_hooks.store import Store
from ralph_hooks.store.notes import Note
from ralph_hooks.system.crashes import describe
from ralph_hooks.system.digest import sha1
from ralph_hooks.system.process import never_stop
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.checks import Interrupted
from ralph_hooks.workspace.guard import rerun
from ralph_hooks.workspace.restore import forget_bytecode

_MOST_CHANGES_STORED = 200
_LONGEST_REPLY_STORED = 4000
# What the agent said before it was last sent back, by iteration.
_REPLIES: Note[dict[str, str]] = Note("replies", lambda stored: stored or {})


def end_iteration(store: Store, loop: Loop, turn: Turn, should_stop: Callable[[], bool] = never_stop) -> Step:
    """Judge a turn, and store what follows. `loop` is as the driver read it for this turn."""
    checkout = Checkout(store, loop, should_stop)
    resting.end(checkout)
    if loop.turn_role == "review":
        return _end_review(checkout, turn, should_stop)
    if interruptions.interrupts(loop, turn):
        return _end_interrupted_turn(checkout, turn)
    return _judge(checkout, turn)


def judge_held_turn(store: Store, loop: Loop, should_stop: Callable[[], bool] = never_stop) -> Step:
    """Judge again the turn that was held back for a review."""
    held = loop.reviewing.held_turn
    assert held
    checkout = Checkout(store, loop, should_stop)
    resting.end(checkout)
    return _judge(checkout, review_turn.turn_of(held), held)


def _end_review(checkout: Checkout, turn: Turn, should_stop: Callable[[], bool]) -> Step:
    """Store the verdict before anything else is done with it, so that no crash has it asked for again."""
    store = checkout.store
    loop = checkout.loop
    try:
        changed = reviewing.put_back(checkout)
    except Exception as error:
        return _after_error(store, loop, turn, error)
    store.log(loop, checkout.events)
    if interruptions.interrupts(loop, turn):
        return _end_interrupted_turn(checkout, turn).preceded_by(checkout.events)
    step = _record(store, loop, turn, lambda now: review_turn.take_answer(now, turn, changed, time.time()))
    if step.loop.active and not step.is_stale:
        step = judge_held_turn(store, step.loop, should_stop).preceded_by(step.events)
    return step.preceded_by(checkout.events)


def _end_interrupted_turn(checkout: Checkout, turn: Turn) -> Step:
    _begin_rest(checkout)
    before_turn.begin_wait(checkout.store, checkout.loop)
    return _record(checkout.store, checkout.loop, turn, lambda now: interruptions.after_fault(now, turn, time.time()))


def _judge(checkout: Checkout, turn: Turn, held: HeldTurn | None = None) -> Step:
    store = checkout.store
    loop = checkout.loop
    try:
        review = _TurnReview(checkout, turn, held)
        judged = review.judge()
    except Exception as error:
        return _after_error(store, loop, turn, error)
    _begin_rest(checkout, "" if judged.verdict.send_back else review.tree)
    return _record(store, loop, turn, lambda now: review.conclude(now, judged))


def _after_error(store: Store, loop: Loop, turn: Turn, error: Exception) -> Step:
    if isinstance(error, StoreError):
        raise error
    if isinstance(error, Interrupted):
        return _record(store, loop, turn, lambda now: _interrupted(store, now, turn))
    return _fail(store, loop, turn, describe(error))


def _begin_rest(checkout: Checkout, tree: str = "") -> None:
    """Record how the agent left the folder, before a wait can begin. In a host, the agent goes on at once."""
    if checkout.loop.driver != RUNNER or checkout.loop.role != "plain":
        return
    with suppress(RalphError, OSError):  # without a rest, every change counts as the agent's
        resting.begin(checkout, tree or checkout.take())


def _interrupted(store: Store, loop: Loop, turn: Turn) -> Step:
    now = time.time()
    loop = lifecycle.add_spending(loop, turn, now)
    return Step(limits.cut_short(loop, payer_of(store, loop), now, "Interrupted during a check"))


def _fail(store: Store, loop: Loop, turn: Turn, cause: str) -> Step:
    def stop(now: Loop) -> Step:
        return Step(lifecycle.stop(lifecycle.add_spending(now, turn, time.time()), "failed", cause))

    return _record(store, loop, turn, stop)


def _record(store: Store, loop: Loop, turn: Turn, decide: Callable[[Loop], Step]) -> Step:
    """Decide on the loop as it is now. If it has moved on without this turn, only the spending counts."""

    def decide_unless_stale(now: Loop) -> Step:
        if now.active and _position(now) == _position(loop):
            return decide(now)
        return Step(lifecycle.add_spending(now, turn, time.time()), is_stale=True)

    step = update(store, loop.id, decide_unless_stale)
    if step.loop.active:
        return step
    if step.result:
        with suppress(RalphError, OSError):
            resting.begin(Checkout(store, step.loop), step.loop.tree)
        return step._replace(loop=note_losses(store, step.loop))
    return step._replace(loop=settle(store, step.loop))  # it ended in the middle of an iteration


def _position(loop: Loop) -> tuple[object, ...]:
    return (loop.epoch, loop.finished, loop.repairs, len(loop.sent_back), loop.turn_role)


def fingerprint(checkout: Checkout, loop: Loop, tree: str, has_notes: bool = False) -> str:
    """Give a text that is equal for two snapshots which differ only in notes, the plan and what the checks write.

    That takes a call to git, which a loop with none of these is spared.
    """
    if not loop.base or not (loop.artefacts or loop.settings.plan or has_notes):
        return tree
    fields = checkout.snapshots.reader("diff-tree", "-r", "-z", "--raw", loop.base, tree).split(b"\0")
    noise = {*loop.artefacts, loop.settings.plan}
    entries = []
    for entry, raw_path in zip(fields[::2], fields[1::2]):
        path = raw_path.decode(errors="surrogateescape")
        if path not in noise and not layout.is_notes(path):
            entries.append((entry, raw_path))
    return sha1(repr(entries).encode()).hexdigest()


def _iteration_key(loop: Loop) -> str:
    return f"{loop.epoch} {loop.finished}"


def _replies_so_far(checkout: Checkout, turn: Turn) -> str:
    """Join an iteration's replies. The first describes the work, while the last may only answer a question."""
    loop = checkout.loop
    if not (loop.repairs or loop.sent_back):
        return turn.reply
    earlier = _REPLIES.read(checkout.store, loop.id).get(_iteration_key(loop), "")
    return "\n\n".join(filter(None, [shorten(earlier, _LONGEST_REPLY_STORED), turn.reply]))


class _TurnReview:
    """Finds out what one turn did. `judge` holds no transaction, since checks take their time."""

    def __init__(self, checkout: Checkout, turn: Turn, held: HeldTurn | None) -> None:
        """`held` is given for a turn that has been judged before, up to its review."""
        self.held = held
        self.checkout = checkout
        self.loop = checkout.loop
        self.turn = turn
        self.replies = _replies_so_far(checkout, turn)
        self.plan: PlanReview | None = None
        self.tree = ""
        self.changes: list[Change] = []  # since the iteration began
        self.ran_checks = False
        self.fingerprint = ""
        self.artefacts = checkout.loop.artefacts

    def judge(self) -> JudgedTurn:
        checkout = self.checkout
        self._prepare()
        did_work = self._changed_more_than(self.loop.settings.plan, *self._changed_notes())

        proof = self._held_proof(self.held) if self.held else self._proof()
        if self.loop.settings.plan:
            self.plan = PlanReview(checkout)
            proof = self.plan.add_to(proof)
        proved = prove(checkout, proof, self.plan, housekeeping.Work(self.replies, self.changes))
        judged = JudgedTurn(self.turn, proved.verdict, time.time())
        if proved.verdict.send_back:
            _REPLIES.write(checkout.store, self.loop.id, {_iteration_key(self.loop): self.replies})
            if not proved.verdict.breakages:
                test_record.keep_runs(checkout.store, self.loop.id, proved.proof)
            return judged
        if proved.verdict.review_request:
            return self._before_review(judged, proved.proof)

        self.ran_checks = proved.ran_checks and bool(self.loop.settings.verify)
        if proved.proof.answers:  # something has run, or has been written
            housekeeping.remove_litter(checkout)
            self._take_snapshot()
        if proved.ran_checks:
            self.artefacts = check_outputs.still_outputs(checkout, proof.tree, self.tree)
        self._finish_iteration()
        novel = not self.loop.base or (did_work and not checkout.store.has_seen(self.loop.id, self.fingerprint))
        novel = novel or self._has_planned()
        return judged._replace(
            tree=self.tree,
            changed=tuple(change.path for change in self.changes),
            novel=novel,
            notes=tuple(self.plan.notes) if self.plan else (),
        )

    def _proof(self) -> Proof:
        loop = self.loop
        store = self.checkout.store
        said = claims.carried_over(loop, self.turn, signals.read(self.turn.reply, loop.settings.completion_promise))
        proof = Proof("turn", self.tree, said, files_changed=self._changed_more_than())
        if not loop.settings.verify and not loop.settings.plan:
            return proof
        # What has been spent is read afresh, since a driver records it as the turn goes.
        has_budget = limits.allows_another_turn(store.find(loop.id) or loop, self.turn, time.time())
        proof = proof._replace(may_send_back=has_budget)
        if loop.turn_role == "send-back":
            return proof._replace(answers=test_record.take_runs(store, loop.id, self.tree))
        return proof

    def _before_review(self, judged: JudgedTurn, proof: Proof) -> JudgedTurn:
        """Keep the runs, and the files as the checks have left them."""
        checkout = self.checkout
        test_record.keep_runs(checkout.store, self.loop.id, proof)
        housekeeping.remove_litter(checkout)
        self._take_snapshot()
        checkout.snapshots.keep(self.loop.id, "before-review", self.tree)
        return judged._replace(tree=self.tree)

    def _held_proof(self, held: HeldTurn) -> Proof:
        """Take up the proof where it was left. The checks run again only if the files have changed since."""
        proof = Proof("turn", self.tree, held.signals, started_over=held.started_over)
        if not held.judged_tree or self.checkout.snapshots.differences(held.left_tree, self.tree):
            return proof
        runs = test_record.take_runs(self.checkout.store, self.loop.id, held.judged_tree)
        return proof._replace(tree=held.judged_tree, answers=runs)

    def _prepare(self) -> None:
        """Get the folder ready to be judged, and snapshot it."""
        checkout = self.checkout
        if not checkout.project.is_dir():
            raise RalphError(f"The folder {checkout.project} has been moved or deleted, so put it back")
        recover(checkout.store, checkout.project, timeout=60)
        housekeeping.remove_litter(checkout)
        self._take_snapshot()
        if housekeeping.restore_steering_files(checkout, self.changes):
            self._take_snapshot()
        checkout.warn_of_unprotected()
        forget_bytecode(checkout.project, [change.path for change in self.changes])

    def _take_snapshot(self) -> None:
        tree = self.checkout.take()
        if tree != self.tree:
            self.tree = tree
            self.changes = self.checkout.snapshots.changes(self.loop.tree, tree)

    def _changed_more_than(self, *paths: str) -> bool:
        """Whether anything has changed but these and what the checks write. Without snapshots, anything may have."""
        unimportant = {*self.loop.artefacts, *paths}
        return not self.loop.base or any(change.path not in unimportant for change in self.changes)

    def _changed_notes(self) -> list[str]:
        return [change.path for change in self.changes if layout.is_notes(change.path)]

    def _has_planned(self) -> bool:
        """Whether the plan has gained tasks. That is progress, where prose or a new wording in it is not."""
        return self.plan is not None and self.plan.has_gained_tasks

    def _finish_iteration(self) -> None:
        checkout = self.checkout
        loop = self.loop
        if loop.base and (lost := rerun.withdrawn(checkout.snapshots, loop.base, loop.tree, self.tree, self.changes)):
            checkout.tell("tests", f"Tests that were written during the loop are gone again: {listed(lost)}.")
        if self.plan:
            for note in self.plan.notes:
                checkout.tell("task", note)
        housekeeping.note_existing_litter(checkout)
        checkout.keep(loop.finished + 1, self.tree)
        self.fingerprint = fingerprint(checkout, loop, self.tree, has_notes=bool(self._changed_notes()))

    def conclude(self, before: Loop, judged: JudgedTurn) -> Step:
        """Decide, and store the iteration. This runs inside the transaction, on the loop as it is now."""
        if self.plan and judged.verdict.ends_iteration:
            before = self.plan.with_new_ids(before)
        elif judged.verdict.review_request:  # a resume would take the agent's wording of a task for a person's
            wordings = self.checkout.loop.reviewing.first_wordings
            before = before._replace(reviewing=before.reviewing._replace(first_wordings=wordings))
        step = rules.decide(before, judged._replace(now=time.time()))
        step = step._replace(events=(*self.checkout.events, *step.events))
        if not step.result:
            return step
        self.checkout.store.add_iteration(before.id, self._iteration(before, step, judged), self.fingerprint)
        if self.ran_checks:
            latest = self.tree if step.loop.task_base == self.tree else ""
            test_record.update(self.checkout.store, before.id, judged.verdict, latest=latest)
        if self.plan:
            self.plan.record()
        return step._replace(
            loop=step.loop._replace(tree=self.tree, artefacts=self.artefacts, settled=not step.loop.active)
        )

    def _iteration(self, before: Loop, step: Step, judged: JudgedTurn) -> Iteration:
        loop = step.loop
        seconds_before, tokens_before, cost_before = before.booked
        stood = judged.verdict.ticks.stood if judged.verdict.ticks else ()
        reply = self.replies
        if self.turn.fault and not reply:
            reply = self.turn.fault.text
        attempt = loop.metric.attempts[-1] if loop.metric else None
        outcome = f"{plural(len(stood), 'task')} done" if step.result == "tasks done" else step.result
        if loop.metric and attempt and attempt.value is not None:
            outcome = metric_text.outcome(loop.metric, attempt)
        return Iteration(
            number=loop.finished,
            ended=loop.updated,
            seconds=loop.seconds - seconds_before,
            tokens=loop.tokens - tokens_before,
            cost_usd=None if loop.cost_usd is None else loop.cost_usd - cost_before,
            before=before.tree,
            after=self.tree,
            changes=tuple(self.changes[:_MOST_CHANGES_STORED]),
            files=len(self.changes),
            added=sum(change.added for change in self.changes),
            removed=sum(change.removed for change in self.changes),
            checks=tuple(check._replace(output="") if check.passed else check for check in judged.verdict.checks),
            checked=self.ran_checks,
            reply=shorten(reply, _LONGEST_REPLY_STORED),
            result=step.result,
            outcome=outcome,
            attempt=attempt,
            task=before.plan.current.label if before.plan.current else "",
            ticked=tuple(task.label for task in stood[:_MOST_CHANGES_STORED]),
        )
