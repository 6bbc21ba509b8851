"""All that a report says about a loop, cut to a size."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from ralph_hooks import engine
from ralph_hooks.core import messages
from ralph_hooks.core.lifecycle import add_time
from ralph_hooks.core.model import Check, Loop
from ralph_hooks.core.tasks import Task, required
from ralph_hooks.core.text import duration, one_line, plural, shorten
from ralph_hooks.runner.pacing import checkout
from ralph_hooks.store import Store
from ralph_hooks.views import history, labels
from ralph_hooks.views.history import History, Row

T = TypeVar("T")


class Size(NamedTuple):
    rows: int  # iterations and workers listed
    items: int  # entries of any other list
    opened: int  # iterations with their diff, check output and reply
    diff: int  # bytes of one diff
    output: int  # characters of one check's output, or one reply
    total: int  # characters of all of those


class Note(NamedTuple):
    label: str
    text: str
    detail: str = ""


class Entry(NamedTuple):
    row: Row
    opened: bool = False
    checks: tuple[Check, ...] = ()
    reply: str = ""
    diff: str = ""
    missing: str = ""  # what is said in place of the diff, or of its end


class Digest(NamedTuple):
    loop: Loop
    about: str
    totals: list[tuple[str, str]]
    needs: list[Note]
    checks: tuple[Check, ...]
    done: list[Task]
    to_do: list[Task]
    workers: list[Loop]
    refused: list[Note]
    rows: list[Row]  # every one
    entries: list[Entry]  # the latest
    commands: list[tuple[str, str]]
    left_out: list[str]


def gather(store: Store, loop: Loop, size: Size) -> Digest:
    past = History(store, loop)
    loop, tasks = add_time(past.loop, time.time()), engine.known_tasks(store, past.loop)
    left_out: list[str] = []

    def first(items: Sequence[T], noun: str) -> list[T]:
        if len(items) > size.items:
            left_out.append(plural(len(items) - size.items, f"more {noun}"))
        return list(items[: size.items])

    def last(items: Sequence[T], noun: str, limit: int) -> list[T]:
        if len(items) > limit:
            left_out.append(plural(len(items) - limit, f"earlier {noun}"))
        return list(items[-limit:])

    shown = last([row for row in past.rows if row.number], "iteration", size.rows)
    shown = shown if left_out else past.rows  # with the checks before the loop
    entries = _entries(store.home, shown, size)
    if size.opened and (closed := sum(not entry.opened for entry in entries)):
        left_out.append(f"the diffs and output of {plural(closed, 'listed iteration')}")
    refused = [Note(past.source(x, e), one_line(e.text, 300)) for x, e in past.events if e.kind == "refused"]
    started = time.strftime("%d %b %Y, %H:%M", time.localtime(loop.created))
    return Digest(
        loop=loop,
        about=f"Loop {loop.id} in {one_line(checkout(loop).name, 60)} · {labels.where(loop)} · started {started}",
        totals=_totals(loop),
        needs=first(_needs(past, tasks, size), "note"),
        checks=_cut(loop.checks, size),
        done=first([task for task in tasks if task.done], "finished task"),
        to_do=first(required(tasks), "open task"),
        workers=last(past.workers, "worker", size.rows),
        refused=last(refused, "refusal", size.items),
        rows=past.rows,
        entries=entries,
        commands=_commands(loop),
        left_out=left_out,
    )


def _cut(checks: Sequence[Check], size: Size) -> tuple[Check, ...]:
    return tuple(check._replace(output=shorten(check.output.strip("\n"), size.output)) for check in checks)


def _entries(home: Path, rows: Sequence[Row], size: Size) -> list[Entry]:
    """The latest iterations say most about the result, so they get the room."""
    entries, room = [], size.total
    for count, row in enumerate(reversed(rows)):
        iteration = row.iteration
        if count >= size.opened or room <= 0:
            entries.append(Entry(row))
            continue
        diff, missing = history.diff(home, row, size.diff)
        entry = Entry(row, True, _cut(iteration.checks, size), shorten(iteration.reply, size.output), diff, missing)
        room -= len(diff) + len(entry.reply) + sum(len(check.output) for check in entry.checks)
        entries.append(entry)
    return entries[::-1]


def _needs(past: History, tasks: Sequence[Task], size: Size) -> list[Note]:
    loop, titles, notes = past.loop, {task.id: task.label for task in tasks}, []
    detail = shorten(loop.detail, max(size.diff, size.output))
    if detail.startswith("Parked "):
        detail = ""  # each parked task has its own note
    if loop.state == "blocked" and (detail or not loop.plan.parked):
        notes.append(Note("Blocked", labels.reason(loop), detail))
    elif detail:
        notes.append(Note("Ending", f"The loop ended as {loop.state}, with this note:", detail))
    for name, why in loop.plan.parked.items():
        notes.append(Note("Parked", f"{one_line(titles.get(name, name))} ({one_line(why, 600)})"))
    for kind, label in (("rollback", "Rollback"), ("tests", "Tests changed"), ("warning", "Warning")):
        texts = dict.fromkeys(one_line(event.text, 600) for _, event in past.events if event.kind == kind)
        notes += [Note(label, text) for text in texts]
    return notes


def _totals(loop: Loop) -> list[tuple[str, str]]:
    totals = {
        "Iterations": f"{loop.finished:,}",
        "Tasks done": f"{loop.plan.done:,} of {loop.plan.total:,}" if loop.plan.total else labels.NOTHING,
        "Time": duration(loop.seconds),
        "Waiting": duration(loop.waited) if loop.waited else labels.NOTHING,
        "Tokens": labels.tokens(loop.tokens),
        "Cost": labels.money(loop.cost_usd),
    }
    return [(name, value) for name, value in totals.items() if value != labels.NOTHING]


def _commands(loop: Loop) -> list[tuple[str, str]]:
    if loop.parent:
        return [("The whole run", f"ralph report {loop.parent}")]
    commands = (
        (loop.active, "Watch", f"ralph monitor {loop.id}"),
        (not loop.active and loop.state != "done", "Resume", labels.resume(loop)),
        (loop.base, "Review", f"ralph diff --loop {loop.id}"),
        (loop.base and not loop.active, "Undo", f"ralph rollback 0 --loop {loop.id}"),
    )
    return [(name, command) for applies, name, command in commands if applies]


def omissions(digest: Digest) -> str:
    if not digest.left_out:
        return ""
    return f"Left out to keep this short: {'; '.join(digest.left_out)}. `ralph logs --loop {digest.loop.id}` has more."


def effort(worker: Loop) -> str:
    return f"{plural(worker.finished, 'iteration')}, {messages.spent(worker.tokens, worker.cost_usd, worker.seconds)}"
