"""Making an ended loop active again."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, get_args

from ralph_hooks.core import attempts, breaker, lifecycle, limits
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Ending, Loop, State


def require_resumable(loop: Loop) -> None:
    if loop.state == "done":
        raise UsageError(f"Loop {loop.id} is done, so there is nothing to resume. Start a new loop instead.")
    if loop.state not in get_args(State):
        raise UsageError(f"Loop {loop.id} is {loop.state}, which only a newer Ralph knows. Update Ralph to resume it.")


def resume(loop: Loop, changes: Mapping[str, Any], now: float) -> Loop:
    """Counters and budgets carry on. Whatever a person has had the chance to fix starts afresh."""
    require_resumable(loop)
    loop = lifecycle.add_time(loop, now)._replace(
        state="running",
        reason="",
        ending=Ending(),
        detail="",
        wake_at=0,
        pause_requested=False,
        epoch=loop.epoch + 1,
        settings=loop.settings.updated(**changes),
        turn_role="work",
        repairs=0,
        sent_back=(),
        claim_stands=False,
        pending=None,
        extra_turns=0,
        long_waits=0,
        guard_refusals=0,
        missing_tools=(),
        plan=loop.plan._replace(parked={}, refusals={}),
    )
    attempts.require_usable(loop.settings)
    if "until" in changes:
        loop = loop._replace(deadline=limits.deadline(changes["until"], now))
    if limit := limits.reached(loop, now):
        raise UsageError(f"{limit.cause}. Raise it to resume: `{lifecycle.resume_command(loop, limit.raised)}`.")
    if "allow_test_changes" in changes:
        loop = loop._replace(feedback=())  # which told the agent to put its tests back
    return loop._replace(breaker=breaker.retry(loop.breaker, loop.settings))
