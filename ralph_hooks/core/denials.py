"""What an agent was denied, and the resume that would allow it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable

from ralph_hooks.core import lifecycle, limits
from ralph_hooks.core.model import Loop, Turn

HELD_UP = ("blocked", "stalled", "exhausted")  # the endings that a denial can lead to
_MOST_ENTRIES = 10


def after_iteration(loop: Loop, turn: Turn, gave_up: bool) -> Loop:
    """Remember the denials that held the agent up. They are forgotten when it gets on without, and no task waits."""
    if loop.breaker.denials or (gave_up and turn.denied):
        return with_missing(loop, turn.missing_tools)
    if loop.breaker.idle or loop.plan.parked:
        return loop
    return loop._replace(missing_tools=())


def with_missing(loop: Loop, entries: Iterable[str]) -> Loop:
    return loop._replace(missing_tools=tuple(dict.fromkeys([*loop.missing_tools, *entries]))[-_MOST_ENTRIES:])


def option(loop: Loop) -> str:
    """Give the option that allows what was denied. A resume replaces the list, so the present one is repeated."""
    if not loop.missing_tools:
        return ""
    listing = ",".join(filter(None, [loop.settings.allowed_tools, *loop.missing_tools]))
    if re.search(r'["$`\\!]', listing):
        return f"--allowed-tools {shlex.quote(listing)}"
    return f'--allowed-tools "{listing}"'  # cmd.exe knows only these quotes


def with_way_out(loop: Loop, now: float) -> Loop:
    """Where denials have held up a loop that has ended, advise the whole command that allows them and carries on."""
    if loop.state not in HELD_UP or not loop.missing_tools:
        return loop
    if loop.role == "worker":  # it is the run that is resumed
        return loop
    ending = loop.ending
    limit = limits.reached(loop, now)
    options = " ".join(filter(None, [ending.options or (limit and limit.raised), option(loop)]))
    advice = (
        f"to allow what the agent was denied, carry on with `{lifecycle.resume_command(loop, options)}` "
        "(for later runs, set ALLOWED_TOOLS in .ralphrc)"
    )
    if loop.pending:  # its advice is to approve changed tests, which is still needed
        advice = f"{ending.advice}; {advice}"
    return lifecycle.with_ending(loop, ending._replace(advice=advice, options=options))
