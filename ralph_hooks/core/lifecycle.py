"""A loop's life apart from its iterations: counting what it spends, and ending it.

A loop is active (running or waiting) until it ends. Only `resuming.resume` makes an ended loop active again.
"""

from __future__ import annotations

from collections.abc import Iterable

from ralph_hooks.core import reviews
from ralph_hooks.core.commands import typed_in
from ralph_hooks.core.model import RUNNER, DetailKind, Ending, Loop, State, Turn

MOST_TESTS_KEPT = 200  # names in any one list of a loop's record
_MOST_STEERING_NOTES = 10


def add_time(loop: Loop, now: float) -> Loop:
    """Count the time up to now. A clock that was set back gives no time back."""
    if not loop.active:
        return loop._replace(updated=now)
    passed = max(0.0, now - loop.updated)
    if loop.state == "waiting":
        loop = loop._replace(waited=loop.waited + passed)
    elif loop.turn_role == "review":
        loop = reviews.with_spending(loop, seconds=passed)
    return loop._replace(updated=now, seconds=loop.seconds + passed)


def add_spending(loop: Loop, turn: Turn, now: float) -> Loop:
    """Count a turn's tokens and cost, and the time up to now."""
    loop = add_time(loop, now)._replace(tokens=loop.tokens + turn.tokens)
    if loop.turn_role == "review":
        loop = reviews.with_spending(loop, tokens=turn.tokens, cost_usd=turn.cost_usd)
    if turn.cost_usd is None:
        return loop
    return loop._replace(cost_usd=(loop.cost_usd or 0) + turn.cost_usd)


def take_steering(loop: Loop) -> Loop:
    """Put the notes that have come in since into the prompt that is about to be sent."""
    if loop.reviewing.held_turn:
        return loop  # the next prompt is not the agent's
    notes = (*loop.steering, *loop.queued_steering)
    return loop._replace(steering=notes[-_MOST_STEERING_NOTES:], queued_steering=())


def with_flaky(loop: Loop, tests: Iterable[str]) -> Loop:
    """Remember tests that have passed and failed on the same files."""
    return loop._replace(flaky=tuple(dict.fromkeys([*loop.flaky, *tests]))[:MOST_TESTS_KEPT])


def command(loop: Loop, name: str) -> str:
    """Spell one of Ralph's commands as it is typed where this loop runs."""
    return typed_in(loop.driver, name)


def resume_command(loop: Loop, options: str = "") -> str:
    return f"{command(loop, 'resume')} {options}".rstrip()


def end(loop: Loop, state: State, ending: Ending, detail: str = "") -> Loop:
    """End a loop. One that has ended already keeps its first ending."""
    if not loop.active:
        return loop
    return with_ending(loop, ending)._replace(state=state, detail=detail, wake_at=0, pause_requested=False)


def with_ending(loop: Loop, ending: Ending) -> Loop:
    return loop._replace(ending=ending, reason=ending.sentence)


def resumable(loop: Loop, cause: str, options: str = "", detail_kind: DetailKind = "") -> Ending:
    """Make an ending whose advice is to resume."""
    return Ending(cause.rstrip("."), f"carry on with `{resume_command(loop, options)}`", options, detail_kind)


def stop(loop: Loop, state: State, cause: str, detail: str = "", detail_kind: DetailKind = "") -> Loop:
    """End a loop that a plain resume can carry on."""
    return end(loop, state, resumable(loop, cause, detail_kind=detail_kind), detail)


def abandoned(loop: Loop) -> Loop:
    """Give an active loop whose owner has died the state that it really has."""
    owner = "runner" if loop.driver == RUNNER else "conversation"
    return stop(loop, "paused", f"The {owner} that ran this loop has gone")
