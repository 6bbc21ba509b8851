"""Changing a loop in the store: the one write path, and what a person can do to a loop from outside."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress

from ralph_hooks.core import lifecycle, limits, reviews
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.model import Event, Loop, State, Turn
from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.step import Step
from ralph_hooks.engine import measuring, resting
from ralph_hooks.engine.checkout import Checkout, OutOfTime, payer_of
from ralph_hooks.engine.recovery import end_survivors, recover
from ralph_hooks.store import Store
from ralph_hooks.system.processes import never_stop

LONGEST_STEERING = 4000  # characters in one prompt
_NO_LAST_SNAPSHOT = "(the latest changes are in the folder, but there was no time to snapshot them)"


class Owner(NamedTuple):
    """The conversation or the runner process that drives a loop."""

    driver: str
    name: str
    process: str
    reports_cost: bool
    should_stop: Callable[[], bool] = never_stop
    reports_tokens: bool = True
    show: Callable[[Event], None] | None = None  # tells the user at once, while the loop is still starting
    clears_context: bool = True
    switches_model: bool = True  # for one turn


def update(store: Store, loop_id: str, change: Callable[[Loop], Step | Loop]) -> Step:
    """Read, change and write a loop in one transaction, so that a cancel is never overwritten."""
    with store.transaction():
        before = store.find(loop_id)
        if not before:
            raise RalphError(f"Loop {loop_id} is no longer in Ralph's store. Start a new loop.")
        changed = change(before)
        step = changed if isinstance(changed, Step) else Step(changed)
        if step.loop.role == "worker" and step.loop.state == "waiting":  # the deadlines are its run's
            hold = limits.Hold(step.loop.wake_at, step.loop.reason)
            step = step._replace(loop=limits.refuse_late_wait(step.loop, payer_of(store, step.loop), hold))
        loop = step.loop
        if loop.state != before.state and loop.state != "running":
            step = step._replace(events=(*step.events, _state_event(loop)))
        if loop != before or step.events:
            store.save(loop, step.events)
        if loop.role == "worker" and _spending(loop) != _spending(before):
            update(store, loop.parent, lambda run: _with_spending(run, before, loop))
    return step


def _state_event(loop: Loop) -> Event:
    if loop.active:
        return Event("wait", loop.reason)
    return Event("end", f"{loop.state}: {loop.reason}")


def _spending(loop: Loop) -> tuple[float | None, ...]:
    return (loop.finished, loop.tokens, loop.cost_usd, loop.reviewing.seconds, loop.reviewing.verdicts)


def _with_spending(run: Loop, before: Loop, worker: Loop) -> Loop:
    """Add what a worker has just spent to its run, and any verdict that it has got."""
    cost = None if worker.cost_usd is None else worker.cost_usd - (before.cost_usd or 0)
    run = lifecycle.add_spending(run, Turn(tokens=worker.tokens - before.tokens, cost_usd=cost), time.time())
    run = reviews.with_reviews_of(run, before.reviewing, worker.reviewing)
    return run._replace(finished=run.finished + worker.finished - before.finished)


def stop(store: Store, loop_id: str, state: State, cause: str, turn: Turn = Turn()) -> Loop:  # noqa: B008
    """End a loop unless it has ended already, and count what its unfinished turn spent."""

    def stopped(loop: Loop) -> Loop:
        return lifecycle.stop(lifecycle.add_spending(loop, turn, time.time()), state, cause)

    return update(store, loop_id, stopped).loop


def cut_short(store: Store, loop_id: str, cause: str, turn: Turn = Turn()) -> Loop:  # noqa: B008
    """End a loop whose agent, check or snapshot was stopped, by a budget or else by a person."""

    def end(loop: Loop) -> Loop:
        return limits.cut_short(loop, payer_of(store, loop), time.time(), cause)

    with store.transaction():
        # In two steps, so that a worker's spending has reached its run when the budgets are looked at.
        update(store, loop_id, lambda loop: lifecycle.add_spending(loop, turn, time.time()))
        return update(store, loop_id, end).loop


def settle(store: Store, loop: Loop) -> Loop:
    """Snapshot the work of an iteration that was cut short, and look for losses. The ending stands if this fails.

    In a loop with a number to improve, that work is also reverted.
    """
    with suppress(RalphError, OSError):
        checkout = Checkout(store, loop)
        recover(store, checkout.project)
        with checkout.snapshots.exclusive(2):
            set_aside = measuring.revert_unfinished(checkout) if loop.metric else ""
            try:
                tree = checkout.take_in_time()
            except OutOfTime:
                return note_losses(store, update(store, loop.id, _without_last_snapshot).loop)
        if tree != loop.tree and loop.role == "lead":
            checkout.save(tree, "when the parallel run stopped")
        elif tree != loop.tree:
            checkout.save(tree, f"unfinished work of iteration {loop.finished + 1}")
        resting.note_cut_short(checkout, tree)
        if not resting.take_in_edits(checkout, tree):
            resting.begin(checkout, tree)
        loop = update(store, loop.id, lambda now: now if now.active else now._replace(tree=tree, settled=True)).loop
        if loop.metric:
            has_best_files = not checkout.snapshots.differences(loop.metric.tree, tree)
            loop = update(store, loop.id, lambda now: measuring.after_settling(now, set_aside, has_best_files)).loop
    return note_losses(store, loop)


def _without_last_snapshot(loop: Loop) -> Loop:
    if loop.active or _NO_LAST_SNAPSHOT in loop.ending.cause:
        return loop
    return lifecycle.with_ending(loop, loop.ending._replace(cause=f"{loop.ending.cause} {_NO_LAST_SNAPSHOT}"))


def note_losses(store: Store, loop: Loop) -> Loop:
    """Add to an ended loop what has been lost that no rollback brings back."""
    with suppress(RalphError, OSError):
        losses = resting.review(Checkout(store, loop))
        if losses != loop.losses:
            return update(store, loop.id, lambda now: now if now.active else now._replace(losses=losses)).loop
    return loop


def _require_active(loop: Loop, verb: str) -> None:
    if not loop.active:
        raise UsageError(f"Loop {loop.id} is {loop.state}, so there is nothing to {verb}.")


def cancel(store: Store, loop_id: str) -> Loop:
    def cancelled(loop: Loop) -> Loop:
        loop = lifecycle.add_time(loop, time.time())
        if loop.state == "paused":
            loop = loop._replace(state="running")
        _require_active(loop, "cancel")
        return lifecycle.stop(loop, "cancelled", "Cancelled as asked")

    before = store.find(loop_id)
    loop = update(store, loop_id, cancelled).loop
    if before and not before.active:  # its owner has gone, so nobody else will
        end_survivors(store, loop)
        if loop.metric and not loop.settled:
            return settle(store, loop)  # which reverts the attempt that it left
        return note_losses(store, loop)
    return loop


def pause(store: Store, loop_id: str) -> Loop:
    def asked(loop: Loop) -> Loop:
        _require_active(loop, "pause")
        return loop._replace(pause_requested=True)

    return update(store, loop_id, asked).loop


def steer(store: Store, loop_id: str, note: str) -> Loop:
    """Queue a note for the next prompt. A stopped loop keeps it for its resume, and a run's workers each get it."""

    def noted(loop: Loop) -> Step:
        if loop.state == "done":
            _require_active(loop, "steer")
        if not note.strip():
            raise UsageError('The note is empty. Write one, as in `ralph steer "use the existing parser"`.')
        if sum(map(len, (*loop.queued_steering, note))) > LONGEST_STEERING:
            raise UsageError(
                f"The notes for the next iteration would be over {LONGEST_STEERING:,} characters. "
                "Put the text in a file, and name the file in a short note."
            )
        return Step(loop._replace(queued_steering=(*loop.queued_steering, note)), (Event("steer", note),))

    with store.transaction():
        workers = [worker for worker in store.workers(loop_id) if worker.active]
        for worker in workers:
            update(store, worker.id, noted)
        return update(store, loop_id, noted).loop
