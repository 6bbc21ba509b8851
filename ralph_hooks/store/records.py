"""The core's records as JSON. Readers ignore what they do not know, since releases share one store."""

from __future__ import annotations

import json
from typing import Any, NamedTuple, TypeVar, get_args

from ralph_hooks.core import grades, lifecycle
from ralph_hooks.core.metric_state import Attempt, Metric
from ralph_hooks.core.model import (
    Breaker,
    Change,
    Check,
    Ending,
    Expectation,
    FailedTest,
    Grade,
    Iteration,
    Loop,
    Pending,
    PlanState,
    Result,
    Scratch,
    TestChanges,
)
from ralph_hooks.core.review_state import HeldTurn, Review, Reviewing
from ralph_hooks.core.settings import SETTINGS, Settings
from ralph_hooks.core.signals import Signals
from ralph_hooks.core.tasks import Task

R = TypeVar("R", bound=NamedTuple)
# The fields that hold a record, or a list of records.
_NESTED: dict[str, Any] = {
    "approved": TestChanges,
    "attempt": Attempt,
    "attempts": Attempt,
    "breaker": Breaker,
    "changes": Change,
    "checks": Check,
    "current": Task,
    "ending": Ending,
    "expectations": Expectation,
    "failed_tests": FailedTest,
    "held_turn": HeldTurn,
    "metric": Metric,
    "pending": Pending,
    "plan": PlanState,
    "question": Review,
    "reviewing": Reviewing,
    "reviews": Review,
    "signals": Signals,
    "test_changes": TestChanges,
    "scratch": Scratch,
}
_UPDATED_IN_PLACE = ("breaker", "plan", "reviewing", "scratch")  # the others are replaced whole
_NEWER_SETTINGS = ("review", "require_proof", "minimize", "maximize", "branch")  # the first release ignores them


def pack(value: Any) -> Any:
    """Turn a record into plain JSON values."""
    if isinstance(value, Settings):
        return value.values
    if hasattr(value, "_asdict"):
        return {name: pack(field) for name, field in value._asdict().items()}
    if isinstance(value, tuple):
        return [pack(item) for item in value]
    return value


def unpack(record: type[R], data: dict[str, Any]) -> R:
    """Make a record from the fields that it knows."""
    fields: dict[str, Any] = {name: _field(name, data[name]) for name in record._fields if name in data}
    return record(**fields)  # type: ignore[call-overload, no-any-return]


def load(record: type[R], text: object, identity: str) -> R | None:
    """Read a row, or return None if it is damaged. `identity` is a field that every release writes."""
    try:
        data = json.loads(str(text))
        if identity not in data:
            return None
        loaded: Any = unpack(record, data)
        if isinstance(loaded, Loop):
            loaded = _upgrade_loop(loaded)
        elif isinstance(loaded, Iteration):
            loaded = _upgrade_iteration(loaded)
    except (ValueError, TypeError, AttributeError):
        return None
    return loaded  # type: ignore[no-any-return]


def _field(name: str, value: Any) -> Any:
    if name == "settings":
        return Settings(value)
    if isinstance(value, list):
        return tuple(_field(name, item) for item in value)
    if name in _NESTED and isinstance(value, dict):
        return unpack(_NESTED[name], value)
    return value


def _upgrade_loop(loop: Loop) -> Loop:
    """Fill in what the first release does not write. It may have changed the loop since we last did."""
    if loop.active:
        return loop._replace(ending=Ending())
    if loop.ending.sentence == loop.reason:
        return loop
    ending = Ending(loop.reason.removesuffix("."))
    if loop.detail.startswith("diff "):
        ending = ending._replace(detail_kind="diff")
    elif loop.detail.startswith("Parked "):
        ending = ending._replace(detail_kind="parked")
    loop = loop._replace(ending=ending, pending=None)
    if loop.state != "done":
        return loop
    if skipped := [SETTINGS[name].option for name in _NEWER_SETTINGS if getattr(loop.settings, name)]:
        cause = f"An older Ralph took this loop over and called it done, but knows no {' or '.join(skipped)}"
        ending = Ending(cause, "upgrade that host's copy, or carry on with `ralph resume`")
        return lifecycle.with_ending(loop._replace(state="paused", verified=False), ending)
    return _with_grade(loop)


def _with_grade(loop: Loop) -> Loop:
    """Grade a loop that the first release ended. It never tried the old code, so it proved nothing."""
    grade: Grade = "unbroken" if loop.verified else "claimed"
    cause = loop.ending.cause.removeprefix("Verified: ").replace("it is not verified, as ", "")
    ending = loop.ending._replace(cause=cause[:1].lower() + cause[1:], label=grades.LABELS[grade])
    return loop._replace(proof=grade, ending=ending)


def _upgrade_iteration(iteration: Iteration) -> Iteration:
    """The first release stored only the words. They are the result's name, except for "2 tasks done"."""
    if iteration.result or not iteration.outcome:
        return iteration
    result: Any = iteration.outcome
    if result not in get_args(Result):
        result = "tasks done"
    return iteration._replace(result=result)


def overlay(stored: dict[str, Any], packed: dict[str, Any]) -> dict[str, Any]:
    """Write our fields over the stored ones, and so keep those that a newer release added."""
    merged = {**stored, **packed}
    for name in _NESTED.keys() & stored.keys() & packed.keys():
        if name in _UPDATED_IN_PLACE:
            merged[name] = overlay(stored[name], packed[name])
        elif pack(_field(name, stored[name])) == packed[name]:  # still the same task, or the same run of the checks
            merged[name] = stored[name]
    return merged
