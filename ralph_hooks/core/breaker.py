"""The circuit breaker, which stops a loop that gets nowhere.

It is closed while there is progress, half-open one iteration before the limit, and then open. Progress closes it.
"""

from __future__ import annotations

import re
import zlib

from ralph_hooks.core.errors import BreakerOpen
from ralph_hooks.core.model import Breaker, Event, Loop
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.text import duration, one_line, plural

_VARYING = (
    r"[^\s'\"(]*[/\\][^\s'\":)]*"  # paths
    r"|\d{4}-\d\d-\d\d(?:T[\d:.]+Z?)?|\d\d?:\d\d:\d\d(?:[.,]\d+)?"  # dates and times
    r"|\d+(?:\.\d+)? ?(?:[mµun]?s|sec|secs|seconds|m|min)\b|\d+\.\d{3,}|\d{9,}"  # durations and timestamps
    r"|0x[0-9a-f]+|\b[0-9a-f-]{16,}\b|\breq_\w+|\bpid:? ?\d+"  # addresses and ids
)
_LONGEST_WORD = 300  # keeps the pattern's work linear


def signature(failure: str) -> str:
    """Give a short text that is equal for failures which differ only in times, paths and ids."""
    words = " ".join(word[:_LONGEST_WORD] for word in failure.lower().split())
    substance = re.sub(_VARYING, "", words)
    return f"{zlib.crc32(substance.encode(errors='replace')):x}"


def trip(breaker: Breaker, reason: str, now: float) -> Breaker:
    return breaker._replace(state="open", reason=reason, opened_at=now)


def count_iteration(before: Breaker, settings: Settings, *, progress: bool, reply_size: int, now: float) -> Breaker:
    idle = 0 if progress else before.idle + 1
    breaker = before._replace(idle=idle, reply_size=reply_size, state="closed", reason="")
    if progress or not settings.stall_after:
        return breaker
    reason = f"No progress in {plural(idle, 'iteration')}"
    if idle >= settings.stall_after:
        return trip(breaker, reason, now)
    is_last_chance = idle == settings.stall_after - 1
    if is_last_chance or before.state == "half-open" or _has_dwindled(before.reply_size, reply_size, settings):
        return breaker._replace(state="half-open", reason=reason)
    return breaker


def _has_dwindled(size_before: int, size: int, settings: Settings) -> bool:
    if not (size_before and settings.decline_percent):
        return False
    return 100 * (size_before - size) >= settings.decline_percent * size_before


def count_failure(before: Breaker, settings: Settings, failure: str, summary: str, now: float) -> Breaker:
    """Count an agent's error or a refused claim. A blank failure ends the series."""
    if not failure:
        return before._replace(failure="", repeats=0)
    mark = signature(failure)
    repeats = before.repeats + 1 if mark == before.failure else 1
    breaker = before._replace(failure=mark, repeats=repeats)
    if settings.same_error_limit and repeats >= settings.same_error_limit:
        return trip(breaker, f"The same failure came {plural(repeats, 'time')} in a row ({one_line(summary)})", now)
    return breaker


def retry(before: Breaker, settings: Settings) -> Breaker:
    """After a resume or a cool-down, let an open breaker allow one iteration in which to show progress."""
    if before.state != "open":
        return before
    return Breaker("half-open", "Trying again", idle=max(settings.stall_after - 1, 0))


def for_new_run(last_run: Loop, settings: Settings, now: float) -> Breaker:
    """Give the breaker that a new run starts with, or refuse the run while the last one's is cooling down."""
    last = last_run.breaker
    has_other_checks = settings.verify != last_run.settings.verify  # so the last run's failure says nothing about it
    if last.state != "open" or settings.auto_reset_circuit or has_other_checks:
        return Breaker()
    cools_at = last.opened_at + settings.cooldown
    if last.opened_at <= now < cools_at:
        raise BreakerOpen(
            f"The circuit breaker is open. {last.reason}. Fix the cause, then run `ralph resume` or "
            f"`ralph --reset-circuit`, or wait {duration(cools_at - now)} for the cool-down."
        )
    return retry(last, settings)


def events(before: Breaker, after: Breaker) -> tuple[Event, ...]:
    """Tell of a change of state."""
    if before.state == after.state:
        return ()
    return (Event("breaker", f"{after.reason or 'The count starts afresh'}; the circuit breaker is {after.state}."),)
