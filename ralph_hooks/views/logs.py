"""A loop's story as plain text, from the store and, where there are any, the runner's logs."""

from __future__ import annotations

import time
from collections.abc import Iterator

from ralph_hooks.core import messages
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import one_line
from ralph_hooks.runner.pacing import checkout
from ralph_hooks.store import Store
from ralph_hooks.views import labels
from ralph_hooks.views.history import History, Row
from ralph_hooks.views.status import moment
from ralph_hooks.views.tail import Tail, live_log
from ralph_hooks.workspace import layout

POLL = 0.25


def story(store: Store, loop: Loop, follow: bool) -> Iterator[str]:
    """Events and iterations with their replies. While following, live output takes the place of new replies."""
    past = History(store, loop)
    path = live_log(store, loop) if follow and past.loop.active else None
    live = Tail(path) if path else None
    yield from _since(past, 0, 0, replies=True)
    yield (output := live.read(most=2000) if live else "")
    while follow and past.loop.active:
        rows, events = len(past.rows), len(past.events)
        time.sleep(POLL)
        past.read()
        while live and (piece := live.read()):
            yield (output := piece)
        for text in _since(past, rows, events, replies=not live):
            yield f"\n{text}" if output and not output.endswith("\n") else text
            output = ""


def _since(past: History, rows: int, events: int, replies: bool) -> Iterator[str]:
    told = [(row.iteration.ended, _row(row, replies)) for row in past.rows[rows:] if row.number]
    for loop, event in past.events[events:]:
        source = f"{labels.headline(loop, 40)}: " if loop.id != past.loop.id else ""
        told.append((event.at, f"{source}{labels.event(event).text}\n"))
    for at, text in sorted(told, key=lambda pair: pair[0]):
        yield f"{moment(at)}  {text}"


def _row(row: Row, reply: bool) -> str:
    done = row.iteration
    spent = messages.spent(done.tokens, done.cost_usd, round(done.seconds, 1))
    text = f"Iteration {row.number}{f' ({row.task})' if row.task else ''}: {messages.result(done)}; {spent}\n"
    return text + "".join(f"    {line}\n" for line in done.reply.strip().split("\n") if reply and done.reply)


def iteration(store: Store, loop: Loop, number: int, follow: bool) -> Iterator[str]:
    """The runner's log of one iteration, or else what the store has kept of it."""
    past = History(store, loop)
    row = next((row for row in past.rows if row.number == number), None)
    source, own_number = (row.loop, row.iteration.number) if row else (loop, number)
    tail = Tail(checkout(source) / layout.iteration_log(source.id, own_number))
    under_way = past.loop.active and not loop.settings.parallel and number == past.loop.finished + 1
    if not (row or number):
        raise UsageError(f"No check ran before loop {loop.id}. Its iterations count from 1.")
    if not (row or under_way or tail.path.is_file()):
        raise past.no_such(number)
    logged = False
    while True:
        while piece := tail.read():
            logged = True
            yield piece
        if row or not (follow and past.loop.active):
            break
        time.sleep(POLL)
        past.read()
        row = next((row for row in past.rows[::-1] if row.number == number), None)
    if row:
        yield from () if logged or not number else [_row(row, reply=True)]
        for check in row.iteration.checks:
            yield f"\n$ {one_line(check.command, 300)}  ({labels.check(check).text})\n"
            yield check.output.rstrip("\n") + "\n" if check.output else ""
    elif not logged:
        yield f"Iteration {number} has logged nothing yet.\n"
