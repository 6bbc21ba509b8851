"""The end of a turn: have it inspected and judged, and store the decision in one transaction."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress

from ralph_hooks.core import interruptions, lifecycle, limits, review_turn
from ralph_hooks.core.errors import RalphError, StoreError
from ralph_hooks.core.model import RUNNER, Loop, Turn
from ralph_hooks.core.review_state import HeldTurn
from ralph_hooks.core.step import Step
from ralph_hooks.engine import before_turn, resting, reviewing
from ralph_hooks.engine.checkout import Checkout, payer_of
from ralph_hooks.engine.control import note_losses, settle, update
from ralph_hooks.engine.inspection import TurnInspection
from ralph_hooks.store import Store
from ralph_hooks.system.crashes import describe
from ralph_hooks.system.processes import never_stop
from ralph_hooks.workspace.checks import Interrupted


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
        inspection = TurnInspection(checkout, turn, held)
        judged = inspection.judge()
    except Exception as error:
        return _after_error(store, loop, turn, error)
    _begin_rest(checkout, "" if judged.verdict.send_back else inspection.tree)
    return _record(store, loop, turn, lambda now: inspection.conclude(now, judged))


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
    with suppress(RalphError, OSError, Interrupted):  # without a rest, every change counts as the agent's
        resting.begin(checkout, tree or checkout.take_in_time())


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
