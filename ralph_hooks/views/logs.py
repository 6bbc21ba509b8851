"""A loop's past as plain text, from the store and, where there are any, the runner's logs."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core import messages
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import one_line
from ralph_hooks.reports import labels
from ralph_hooks.reports.history import History, Row
from ralph_hooks.store import Store
from ralph_hooks.views.tail import Tail, live_log
from ralph_hooks.workspace import layout

POLL = 0.25


class _Entry(NamedTuple):
    at: float
    text: str


def whole_loop(store: Store, loop: Loop, follow: bool) -> Iterator[str]:
    """Yield events and iterations with their replies. While following, live output takes the place of new replies."""
    past = History(store, loop)
    tail = None
    if follow and past.loop.active and (path := live_log(store, loop)):
        tail = Tail(path)
    yield from _entries_since(past, rows=0, events=0, with_replies=True)

    last_output = tail.read(most=2000) if tail else ""
    yield last_output
    while follow and past.loop.active:
        rows = len(past.rows)
        events = len(past.events)
        time.sleep(POLL)
        past.read()
        while tail and (last_piece := tail.read()):
            last_output = last_piece
            yield last_piece
        for text in _entries_since(past, rows, events, with_replies=not tail):
            if last_output and not last_output.endswith("\n"):
                yield "\n"
            last_output = ""
            yield text


def _entries_since(past: History, rows: int, events: int, with_replies: bool) -> Iterator[str]:
    """Yield what comes after the first so many rows and events, in the order of time."""
    entries = [_Entry(row.iteration.ended, _describe(row, with_replies)) for row in past.rows[rows:] if row.number]
    for loop, event in past.events[events:]:
        source = f"{labels.headline(loop, 40)}: " if loop.id != past.loop.id else ""
        entries.append(_Entry(event.at, f"{source}{labels.event(event).text}\n"))
    for entry in sorted(entries, key=lambda entry: entry.at):
        yield f"{labels.moment(entry.at)}  {entry.text}"


def _describe(row: Row, with_reply: bool) -> str:
    iteration = row.iteration
    spent = messages.spent(iteration.tokens, iteration.cost_usd, round(iteration.seconds, 1))
    task = f" ({row.task})" if row.task else ""
    text = f"Iteration {row.number}{task}: {messages.result(iteration)}; {spent}\n"
    if with_reply and iteration.reply:
        text += "".join(f"    {line}\n" for line in iteration.reply.strip().split("\n"))
    return text


def one_iteration(store: Store, loop: Loop, number: int, follow: bool) -> Iterator[str]:
    """Yield the runner's log of one iteration, or else what the store has kept of it, and then its checks."""
    past = History(store, loop)
    tail = Tail(_log_of(past, number))
    row = past.find_row(number)
    has_log = False
    while True:
        while piece := tail.read():
            has_log = True
            yield piece
        if row or not (follow and past.loop.active):
            break
        time.sleep(POLL)
        past.read()
        row = past.find_row(number)

    if row:
        if number and not has_log:
            yield _describe(row, with_reply=True)
        yield from _checks(row)
    elif not has_log:
        yield f"Iteration {number} has logged nothing yet.\n"


def _log_of(past: History, number: int) -> Path:
    """Find where an iteration's log is or will be, and refuse a number that names no iteration."""
    if row := past.find_row(number):
        return _log_path(past, row.loop, row.iteration.number)
    loop = past.loop
    if not number:
        raise UsageError(f"No check ran before loop {loop.id}. Its iterations count from 1.")
    path = _log_path(past, loop, number)
    under_way = loop.active and not loop.settings.parallel and number == loop.finished + 1
    if not (under_way or path.is_file()):
        raise past.no_such_iteration(number)
    return path


def _log_path(past: History, loop: Loop, number: int) -> Path:
    """A worker's logs are with those of its run."""
    run = past.store.find(loop.parent) or loop
    return layout.output_root(past.store.home, run) / layout.iteration_log(loop.id, number)


def _checks(row: Row) -> Iterator[str]:
    for check in row.iteration.checks:
        yield f"\n$ {one_line(check.command, 300)}  ({labels.check(check).text})\n"
        if check.output:
            yield check.output.rstrip("\n") + "\n"
