"""The monitor's header, its pane of output or events, and the texts that its keys open."""

from __future__ import annotations

import math
from pathlib import Path

from rich.console import Group
from rich.table import Table
from rich.text import Text

from ralph_hooks.core import messages
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import duration, listed, one_line, plural, visible
from ralph_hooks.reports import labels
from ralph_hooks.reports.history import Diff, Row
from ralph_hooks.reports.labels import Label
from ralph_hooks.views import styled
from ralph_hooks.views.monitor.feed import Feed
from ralph_hooks.views.styled import line

_REVIEW_LINES = 3  # the events have every finding


def header(loop: Loop, now: float) -> Group:
    top = Table.grid(expand=True, padding=(0, 1))
    top.add_column(no_wrap=True)
    top.add_column(justify="right", ratio=1)
    state = line(styled.badge(labels.state(loop)), " ", messages.position(loop))
    about = f"{loop.id} · {labels.where(loop)} · {one_line(Path(loop.user_folder).name, 40)}"
    top.add_row(state, line((about, "dim")))

    parts = [line((labels.headline(loop), "bold"))]
    if standing := messages.review(loop):
        parts += [line((text, "dim")) for text in standing[:_REVIEW_LINES]]
    if loop.expectations:
        tests = listed([expectation.test for expectation in loop.expectations], 3)
        parts.append(styled.marked(Label(f"{plural(len(loop.expectations), 'changed expectation')}: {tests}", "warn")))
    if loop.state == "waiting" and loop.wake_at:
        left = duration(max(0, math.ceil(loop.wake_at - now)))
        until = labels.clock(loop.wake_at)
        parts.append(Text.assemble((f"Goes on in {left}", "bold"), f", at {until}. ", visible(loop.reason)))
    elif loop.state != "running" or loop.pause_requested:
        parts.append(styled.sentence(labels.why(loop)))
    return Group(top, *parts)


def output(feed: Feed) -> Text:
    text = Text(visible(feed.output.rstrip("\n")))
    text.highlight_regex(r"(?m)^(\[[^]\n]*\] )?> .*", "dim")  # tool calls, so that the agent's words stand out
    return text


def events(feed: Feed) -> Text:
    lines = []
    for loop, event in feed.past.events[-100:]:
        label = labels.event(event)
        source = f"{labels.headline(loop, 30)}: " if loop.parent else ""
        when = Text(f"{labels.clock(event.at)} ", "dim")
        lines.append(Text.assemble(when, styled.marked(Label(source, label.tone)), styled.sentence(label.text)))
    if not lines:
        return Text("Nothing yet.", "dim")
    return Text("\n").join(lines)


def ending_and_events(feed: Feed) -> Text:
    """Show the ending in full, as the header has room for only its start, and then the events."""
    loop = feed.loop
    detail = styled.diff(loop.detail) if loop.ending.detail_kind == "diff" else Text(visible(loop.detail))
    parts = [styled.sentence(labels.reason(loop)), detail, events(feed)]
    return Text("\n\n").join(part for part in parts if part)


def iteration(row: Row, diff: Diff) -> Text:
    """Show one iteration in full: its checks, its changes and the agent's reply."""
    done = row.iteration
    outcome = Text.assemble(styled.marked(labels.outcome(done)))
    if row.number:
        outcome.append(f"  {messages.spent(done.tokens, done.cost_usd, round(done.seconds, 1))}", "dim")
    parts = [outcome, Text(row.task)]
    for check in done.checks:
        parts.append(styled.check(check))
        if not check.passed:
            parts.append(Text(visible(check.output.strip("\n")), "dim"))
    if row.number:
        parts.append(Text(f"\nChanges: {messages.changes(done)}", "bold"))
        parts += [styled.sentence(diff.missing), styled.diff(diff.text)]
    if done.reply:
        parts += [Text("\nThe agent's reply", "bold"), Text(visible(done.reply))]
    return Text("\n").join(part for part in parts if part)


def choice(loop: Loop) -> list[Text]:
    """Make a loop's row in the list of loops to switch to."""
    return [
        styled.marked(labels.state(loop)),
        Text(loop.id, "dim"),
        Text(plural(loop.finished, "iteration"), "dim"),
        Text(labels.headline(loop, 60)),
    ]
