"""What the monitor, the report and the logs all say about a loop, and in which tone."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from ralph_hooks.core import agents, denials, grades, limits, messages, titles
from ralph_hooks.core.lifecycle import resume_command
from ralph_hooks.core.model import RUNNER, Change, Check, Event, Grade, Iteration, Loop
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import duration, one_line, plural, visible

Tone = Literal["good", "fair", "warn", "bad", "busy", "plain"]
# A mark goes with every colour, for those who cannot see it.
MARKS: dict[Tone, str] = {"good": "✓", "fair": "=", "warn": "!", "bad": "✗", "busy": "▶", "plain": "·"}
COLOURS: dict[Tone, str] = {
    "good": "green",
    "fair": "cyan",
    "warn": "yellow",
    "bad": "red",
    "busy": "blue",
    "plain": "dim",
}
NOTHING = "–"
_ALERTS = ("parked", "tests", "warning", "breaker", "wait", "rollback")  # kinds of event
_STATE_TONES: dict[str, Tone] = {
    "running": "busy",
    "waiting": "warn",
    "paused": "warn",
    "cancelled": "warn",
    "superseded": "warn",
}
_GRADE_TONES: dict[str, Tone] = {"proved": "good", "unbroken": "fair", "claimed": "warn"}
_RESULT_TONES: dict[str, Tone] = {
    "done": "good",
    "tasks done": "good",
    "kept": "good",
    "progress": "plain",
    "no progress": "warn",
}
_LINE_KINDS = {"@": "hunk", "[": "hunk", "+": "added", "-": "removed"}  # by the first character of a diff's line


class Label(NamedTuple):
    """A few words, and the tone in which to show them."""

    text: str
    tone: Tone = "plain"

    @property
    def mark(self) -> str:
        return MARKS[self.tone]


class Span(NamedTuple):
    """A piece of a sentence."""

    text: str
    is_command: bool


class DiffRun(NamedTuple):
    """Neighbouring lines of a diff that are of one kind."""

    kind: str  # file, hunk, added, removed or same
    text: str


def verdict(loop: Loop) -> Label:
    """Say how far the loop's result can be trusted."""
    if loop.active:
        return Label("Unfinished", "busy")
    if loop.state == "done":
        return grade(loop.proof or "claimed")
    if loop.work_is_finished:
        return Label("Awaiting approval", "warn")
    return Label("Unfinished", "bad")


def grade(proof: Grade) -> Label:
    """Show a grade. One that only a newer release knows is shown by its name."""
    return Label(grades.LABELS.get(proof, one_line(proof)), _GRADE_TONES.get(proof, "warn"))


def task(loop: Loop, task: Task) -> Label:
    """Show a task of a loop's plan, with its grade if it was finished in this loop."""
    name = one_line(task.label)
    if not task.done:
        return Label(name)
    if task.id not in loop.plan.grades:
        return Label(name, "good")
    graded = grade(loop.plan.grades[task.id])
    return Label(f"{name} ({graded.text.lower()})", graded.tone)


def reason(loop: Loop) -> str:
    """Say in a sentence why the loop is in its state."""
    if loop.state == "running" and loop.pause_requested:
        return "It pauses when this iteration ends."
    if loop.state == "running":
        return "The loop is still running."
    if loop.state == "waiting" and loop.wake_at:
        return visible(f"{loop.reason.rstrip('.')}; waiting until {clock(loop.wake_at)}.")
    return visible(loop.ending.sentence if loop.ending.label else loop.reason)


def why(loop: Loop) -> str:
    """Give the reason as it reads after the verdict, which it would otherwise repeat."""
    if loop.ending.label:
        text = visible(loop.ending._replace(label="").sentence)
        return text if loop.proof == "proved" else _capitalized(text)  # that one starts with a test's name
    return reason(loop)


def state(loop: Loop) -> Label:
    """Give a loop's state in a word or two. That of finished work is its verdict."""
    result = verdict(loop)
    if loop.work_is_finished:
        return Label(result.text.lower(), result.tone)
    return Label(loop.state, _STATE_TONES.get(loop.state, "bad"))


def outcome(iteration: Iteration) -> Label:
    if not iteration.number:
        return Label("before the loop")
    return Label(one_line(iteration.outcome, 40), _RESULT_TONES.get(iteration.result, "bad"))


def event(happened: Event) -> Label:
    text = one_line(happened.text, 1000)
    if happened.kind == "steer":
        return Label(f"Steered: {text}")
    if happened.kind == "refused":
        return Label(_capitalized(text), "bad")
    if happened.kind in _ALERTS:
        return Label(_capitalized(text), "warn")
    return Label(_capitalized(text))


def checks(results: Sequence[Check]) -> Label:
    """Sum up an iteration's checks."""
    failed = sum(not check.passed for check in results)
    if not results:
        return Label("no --verify")
    if not failed:
        return Label("pass", "good")
    if len(results) == 1:
        return Label("fail", "bad")
    return Label(f"{failed} of {len(results)} fail", "bad")


def checks_of(iteration: Iteration) -> Label:
    if iteration.was_set_aside:
        return Label(NOTHING)
    return checks(iteration.checks)


def check(result: Check) -> Label:
    took = duration(round(result.seconds, 1))
    if result.passed:
        return Label(f"passed in {took}", "good")
    if result.code is None:
        return Label(f"timed out in {took}", "bad")
    return Label(f"failed with exit code {result.code} in {took}", "bad")


def changes(iteration: Iteration) -> str:
    if iteration.attempt and iteration.was_set_aside:
        return f"in snapshot {iteration.attempt.snapshot}"
    return messages.changes(iteration) if iteration.number else NOTHING


def change(file: Change) -> str:
    """Say how one file changed."""
    if file.status == "D":
        return "deleted"
    if file.status == "A":
        return f"new, +{file.added}"
    return f"+{file.added} -{file.removed}"


def amount(count: float) -> str:
    """Write a number in few columns: 950, 12.4k, 3.1M."""
    for size, unit in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        # The limits are where rounding to three digits reaches 1000 and 1.
        if count >= size * 999.5:
            return f"{count / size:,.0f}{unit}"
        if count >= size * 0.9995:
            return f"{count / size:.3g}{unit}"
    return f"{count:.0f}"


def tokens(count: int) -> str:
    """Write a count of tokens. Zero means that the agent reports none, not that it used none."""
    return amount(count) if count else NOTHING


def money(cost: float | None) -> str:
    if cost is None:
        return NOTHING
    if 0 < cost < 0.005:
        return "<$0.01"
    return f"${cost:,.2f}"


def clock(at: float) -> str:
    """Write a time of day, with the date if it is not today."""
    local = time.localtime(at)
    is_today = local[:3] == time.localtime()[:3]
    return time.strftime("%H:%M" if is_today else "%d %b %H:%M", local)


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


def headline(loop: Loop, limit: int = titles.LENGTH) -> str:
    """Give the loop's title, in `limit` characters at most."""
    return one_line(titles.of_loop(loop), limit)


def where(loop: Loop) -> str:
    """Name the program that drives the loop."""
    if loop.driver != RUNNER:
        return one_line(agents.title_of(loop.driver))
    if loop.settings.parallel:
        return f"ralph run, {plural(loop.settings.parallel, 'worker')}"
    return "ralph run"


def resume(loop: Loop) -> str:
    """Give the command that resumes the loop, with the option that raises a spent limit."""
    words = [resume_command(loop)]
    if loop.driver == RUNNER:
        words.append(loop.id)
    if limit := limits.reached(loop, time.time()):
        words.append(limit.raised)
    elif loop.ending.options and loop.state == "exhausted":  # a wait would have passed the limit
        words.append(loop.ending.options)
    if loop.missing_tools and denials.option(loop) not in words[-1] and loop.state in denials.HELD_UP:
        words.append(denials.option(loop))
    return " ".join(words)


def spans(sentence: str) -> list[Span]:
    """Split a sentence at the backticks round its commands."""
    pieces = re.split("`([^`\n]+)`", sentence)  # every second piece was between backticks
    return [Span(piece, is_command=index % 2 == 1) for index, piece in enumerate(pieces) if piece]


def diff_runs(diff: str) -> list[DiffRun]:
    """Split a diff into runs for colouring, and cut each file's header down to its name."""
    lines = []
    in_header = False
    for line in visible(diff).removesuffix("\n").split("\n"):
        if line.startswith("diff "):
            in_header = True
        elif line.startswith("@@"):
            in_header = False

        if not in_header:
            lines.append(DiffRun(_LINE_KINDS.get(line[:1], "same"), line))
        elif not line.startswith(("index ", "--- ", "+++ ")):  # hashes, and the file's name again
            lines.append(DiffRun("file", re.sub(r"^diff --git a/(.*) b/\1$", r"\1", line)))
    runs = groupby(lines, key=lambda line: line.kind)
    return [DiffRun(kind, "\n".join(line.text for line in run)) for kind, run in runs]


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]
