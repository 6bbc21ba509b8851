"""The circuit breaker: closed, half-open one iteration before the limit, then open. Progress closes it."""

from __future__ import annotations

import re
import zlib

from ralph_hooks.core.model import Breaker
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.text import one_line, plural

_VARYING = (
    r"[^\s'\"(]*[/\\][^\s'\":)]*"  # paths
    r"|\d{4}-\d\d-\d\d(?:T[\d:.]+Z?)?|\d\d?:\d\d:\d\d(?:[.,]\d+)?"  # dates and times
    r"|\d+(?:\.\d+)? ?(?:[mµun]?s|sec|secs|seconds|m|min)\b|\d+\.\d{3,}|\d{9,}"  # durations and timestamps
    r"|0x[0-9a-f]+|\b[0-9a-f-]{16,}\b|\breq_\w+|\bpid:? ?\d+"  # addresses and ids
)


def signature(failure: str) -> str:
    """Equal for failures that differ only in times, paths and ids."""
    words = " ".join(word[:300] for word in failure.lower().split())
    return f"{zlib.crc32(re.sub(_VARYING, '', words).encode(errors='replace')):x}"


def after_iteration(before: Breaker, settings: Settings, *, progress: bool, reply_size: int, now: float) -> Breaker:
    idle, limit = 0 if progress else before.idle + 1, settings.stall_after
    breaker = before._replace(idle=idle, reply_size=reply_size, state="closed", reason="")
    if progress or not limit:
        return breaker
    reason = f"No progress in {plural(idle, 'iteration')}"
    if idle >= limit:
        return breaker._replace(state="open", reason=reason, opened_at=now)
    dwindled = 0 < settings.decline_percent * before.reply_size <= 100 * (before.reply_size - reply_size)
    if idle == limit - 1 or dwindled or before.state == "half-open":
        return breaker._replace(state="half-open", reason=reason)
    return breaker


def after_failure(before: Breaker, settings: Settings, failure: str, summary: str, now: float) -> Breaker:
    """Count an agent's error or a refused claim. A blank failure ends the run of them."""
    mark = signature(failure) if failure else ""
    repeats = before.repeats + 1 if mark and mark == before.failure else int(bool(mark))
    breaker = before._replace(failure=mark, repeats=repeats)
    if 0 < settings.same_error_limit <= repeats:
        reason = f"The same failure came {plural(repeats, 'time')} running ({one_line(summary)})"
        return breaker._replace(state="open", reason=reason, opened_at=now)
    return breaker


def retried(before: Breaker, settings: Settings) -> Breaker:
    """After a resume or a cool-down, an open breaker allows one iteration in which to show progress."""
    if before.state != "open":
        return before
    return Breaker("half-open", "Trying again", idle=max(settings.stall_after - 1, 0))
