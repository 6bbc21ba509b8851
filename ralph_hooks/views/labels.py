"""What the monitor, the report and the logs all say about a loop, and in which tone."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple

from ralph_hooks.core import messages
from ralph_hooks.core.lifecycle import limit_reached, resume_command
from ralph_hooks.core.model import RUNNER, Check, Event, Iteration, Loop
from ralph_hooks.core.text import duration, one_line, plural, visible

Tone = Literal["good", "warn", "bad", "busy", "plain"]
# A mark goes with every colour, for those who cannot see it.
MARKS: dict[Tone, str] = {"good": "✓", "warn": "!", "bad": "✗", "busy": "▶", "plain": "·"}
COLOURS: dict[Tone, str] = {"good": "green", "warn": "yellow", "bad": "red", "busy": "blue", "plain": "dim"}
NOTHING = "–"
_ALERTS = ("parked", "tests", "warning", "breaker", "wait", "rollback")  # kinds of event


class Said(NamedTuple):
    text: str
    tone: Tone = "plain"

    @property
    def mark(self) -> str:
        return MARKS[self.tone]


def verdict(loop: Loop) -> Said:
    if loop.state == "done":
        return Said("Verified", "good") if loop.verified else Said("Only claimed", "warn")
    return Said("Unfinished", "busy" if loop.active else "bad")


def reason(loop: Loop) -> str:
    if loop.state == "running":
        return "It pauses when this iteration ends." if loop.pause_requested else "The loop is still running."
    until = f"; waiting until {clock(loop.wake_at)}." if loop.state == "waiting" else ""
    return visible(loop.reason.rstrip(".") + until if until else loop.reason)


def why(loop: Loop) -> str:
    """The reason as it reads after the verdict, which it would otherwise repeat."""
    text = reason(loop).removeprefix("Verified: ")
    return text[:1].upper() + text[1:]


def state(loop: Loop) -> Said:
    if loop.state == "done":
        return Said(f"done, {verdict(loop).text.lower()}", verdict(loop).tone)
    mild = loop.state in ("waiting", "paused", "cancelled", "superseded")
    return Said(loop.state, "busy" if loop.state == "running" else "warn" if mild else "bad")


def outcome(iteration: Iteration) -> Said:
    text = one_line(iteration.outcome, 40)
    if not iteration.number:
        return Said("before the loop")
    if text.endswith("done"):
        return Said(text, "good")
    if text in ("progress", "no progress"):
        return Said(text, "plain" if text == "progress" else "warn")
    return Said(text, "bad")


def event(happened: Event) -> Said:
    kind, text = happened.kind, one_line(happened.text, 1000)
    if kind == "task" and text.startswith(("Done", "Landed")):
        return Said(text, "good")
    tone: Tone = "bad" if kind == "refused" else "warn" if kind in _ALERTS else "plain"
    return Said(f"Steered: {text}" if kind == "steer" else text[:1].upper() + text[1:], tone)


def checks(results: Sequence[Check]) -> Said:
    failed = sum(not check.passed for check in results)
    if not results:
        return Said("no check")
    if not failed:
        return Said("pass", "good")
    return Said("fail" if len(results) == 1 else f"{failed} of {len(results)} fail", "bad")


def check(result: Check) -> Said:
    how = "passed" if result.passed else "timed out" if result.code is None else f"failed with exit code {result.code}"
    return Said(f"{how} in {duration(round(result.seconds, 1))}", "good" if result.passed else "bad")


def changes(iteration: Iteration) -> str:
    return messages.changes(iteration) if iteration.number else NOTHING


def amount(count: float) -> str:
    """A number in few columns: 950, 12.4k, 3.1M."""
    for size, unit in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{unit}" if count < size * 999.5 else f"{count / size:,.0f}{unit}"
    return f"{count:.0f}"


def tokens(count: int) -> str:
    """An agent that reports none has not used none."""
    return amount(count) if count else NOTHING


def money(cost: float | None) -> str:
    return NOTHING if cost is None else "<$0.01" if 0 < cost < 0.005 else f"${cost:,.2f}"


def clock(moment: float) -> str:
    today = time.localtime(moment)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M" if today else "%d %b %H:%M", time.localtime(moment))


def headline(loop: Loop, limit: int = 200) -> str:
    """The task in a line, which for a worker or a loop with only a plan is not its task text."""
    if loop.parent:
        return one_line(loop.plan.current.label if loop.plan.current else loop.plan.focus, limit)
    return one_line(loop.task.lstrip("# \n") or f"Work through {Path(loop.settings.plan).name}", limit)


def where(loop: Loop) -> str:
    settings = loop.settings
    if loop.driver != RUNNER:
        return one_line({"claude": "Claude Code", "gemini": "Gemini CLI"}.get(loop.driver, loop.driver))
    return f"ralph run, {plural(settings.parallel, 'worker')}" if settings.parallel else "ralph run"


def resume(loop: Loop) -> str:
    """With the option that raises a spent limit, since the command is refused without it."""
    reached = limit_reached(loop, time.time())
    parts = (resume_command(loop), loop.id if loop.driver == RUNNER else "", reached[1] if reached else "")
    return " ".join(filter(None, parts))


def spans(sentence: str) -> list[tuple[str, bool]]:
    """One of Ralph's sentences in pieces, each with whether it is a `command`."""
    return [(piece, bool(n % 2)) for n, piece in enumerate(re.split("`([^`\n]+)`", sentence)) if piece]


def diff_runs(diff: str) -> list[tuple[str, str]]:
    """Neighbouring lines of a diff that are of one kind: file, hunk, added, removed or same."""
    kinds, in_header = [], False
    for line in visible(diff).removesuffix("\n").split("\n"):
        in_header = line.startswith("diff ") or (in_header and not line.startswith("@@"))
        if in_header and line.startswith(("index ", "--- ", "+++ ")):
            continue  # hashes, and the file's name again
        kind = "file" if in_header else {"@": "hunk", "[": "hunk", "+": "added", "-": "removed"}.get(line[:1], "same")
        kinds.append((kind, re.sub(r"^diff --git a/(.*) b/\1$", r"\1", line)))
    return [(kind, "\n".join(line for _, line in run)) for kind, run in groupby(kinds, lambda pair: pair[0])]
