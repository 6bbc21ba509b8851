"""All that a report says about a loop, cut to a size."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from ralph_hooks import engine
from ralph_hooks.core import grades, messages, metric_text, titles
from ralph_hooks.core.commands import TERMINAL
from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.lifecycle import add_time
from ralph_hooks.core.model import Change, Check, Loop
from ralph_hooks.core.tasks import Task, required
from ralph_hooks.core.text import duration, one_line, plural, shorten
from ralph_hooks.engine import work
from ralph_hooks.reports import changes, history, labels, next_steps, report_notes
from ralph_hooks.reports.history import History, Row
from ralph_hooks.reports.next_steps import NextStep
from ralph_hooks.reports.report_notes import Note
from ralph_hooks.store import Store

T = TypeVar("T")
PROOF_HEADING = "What fails on the old code and passes now"


class Size(NamedTuple):
    """How much one format of the report has room for."""

    rows: int  # iterations and workers listed
    items: int  # entries of any other list
    opened: int  # iterations with their diff, check output and reply
    diff: int  # bytes of one diff
    output: int  # characters of one check's output, or one reply
    total: int  # characters of all of those


class Entry(NamedTuple):
    """A listed iteration. Only one that is opened has the other fields."""

    row: Row
    opened: bool = False
    checks: tuple[Check, ...] = ()
    reply: str = ""
    diff: str = ""
    missing: str = ""  # what is said in place of the diff, or of its end


class Pair(NamedTuple):
    name: str
    value: str


class Digest(NamedTuple):
    loop: Loop
    place: str  # where it is shown: the terminal or a host
    about: str
    summary: str  # in the agent's words
    files: list[Change]
    files_total: str
    totals: list[Pair]
    proof: list[str]  # the tests or checks that fail on the old code and pass on the new
    needs: list[Note]
    checks: tuple[Check, ...]
    done: list[Task]
    to_do: list[Task]
    workers: list[Loop]
    test_notes: list[Note]  # what the test guard saw; whatever of that needs a person is in `needs` too
    refused: list[Note]
    rows: list[Row]  # every one
    entries: list[Entry]  # the latest
    commands: list[NextStep]
    left_out: list[str]


class _Trimmer:
    """Cuts lists to a length, and keeps a phrase for each cut."""

    def __init__(self) -> None:
        self.left_out: list[str] = []

    def first(self, items: Sequence[T], limit: int, noun: str) -> list[T]:
        if len(items) > limit:
            self.left_out.append(plural(len(items) - limit, f"more {noun}"))
        return list(items[:limit])

    def last(self, items: Sequence[T], limit: int, noun: str) -> list[T]:
        if len(items) > limit:
            self.left_out.append(plural(len(items) - limit, f"earlier {noun}"))
        return list(items[-limit:])


def gather(
    store: Store, loop: Loop, size: Size, place: str = TERMINAL, is_listed: Callable[[Change], bool] = lambda _: True
) -> Digest:
    past = History(store, loop)
    loop = add_time(past.loop, time.time())
    tasks = engine.known_tasks(store, loop)
    files = [change for change in _files(store, loop) if is_listed(change)]
    needs = report_notes.needs(past, tasks, longest_detail=max(size.diff, size.output))
    trim = _Trimmer()

    rows = past.rows  # the first may be the checks before the loop
    iterations = [row for row in rows if row.number]
    if len(iterations) > size.rows:
        rows = trim.last(iterations, size.rows, "iteration")
    entries = _entries(store.home, rows, size)
    closed = sum(not entry.opened for entry in entries)
    if size.opened and closed:
        trim.left_out.append(f"the diffs and output of {plural(closed, 'listed iteration')}")
    if len(loop.proved_by) == grades.MOST_PROOFS_KEPT:
        trim.left_out.append(f"any proof after the first {grades.MOST_PROOFS_KEPT} tests")

    return Digest(
        loop=loop,
        place=place,
        about=_about(loop),
        summary=shorten(_summary(past, tasks, size.output), size.output),
        files=trim.first(files, size.items, "changed file"),
        files_total=changes.total(files),
        totals=_totals(loop),
        proof=[one_line(name.strip("`"), 300) for name in loop.proved_by],
        needs=trim.first(needs, size.items, "note"),
        checks=_cut(loop.checks, size),
        done=trim.first([task for task in tasks if task.done], size.items, "finished task"),
        to_do=trim.first(required(tasks), size.items, "open task"),
        workers=trim.last(past.workers, size.rows, "worker"),
        test_notes=trim.last(report_notes.about_tests(past), size.items, "test note"),
        refused=trim.last(report_notes.refusals(past), size.items, "refusal"),
        rows=past.rows,
        entries=entries,
        commands=next_steps.offer(loop, place),
        left_out=trim.left_out,
    )


def _about(loop: Loop) -> str:
    folder = one_line(Path(loop.user_folder).name, 60)
    if loop.branch:
        folder += f", on branch {one_line(loop.branch, 60)}"
    started = time.strftime("%d %b %Y, %H:%M", time.localtime(loop.created))
    return f"Loop {loop.id} in {folder} · {labels.where(loop)} · started {started}"


def _summary(past: History, tasks: Sequence[Task], room: int) -> str:
    """Return what the agent last said about its work. In a plan, each task has had its own last word."""
    done = [task for task in tasks if task.done]
    by_task: dict[str, str] = {}
    for row in past.rows:
        if row.iteration.attempt and not row.iteration.attempt.kept:
            continue
        if _was_taken_out(row, done):
            by_task.pop(row.task, None)
        elif said := titles.summary(row.iteration.reply):
            by_task[row.task] = said
    if len(by_task) <= 1:
        return "".join(by_task.values())
    share = max(room // len(by_task), 200)
    return "\n".join(f"{task or 'At the end'}: {one_line(said, share)}" for task, said in by_task.items())


def _was_taken_out(row: Row, done: Sequence[Task]) -> bool:
    """Say if what a row finished is open or dropped now, as after a revert. Its words are then not about the result."""
    if row.loop.role == "worker":
        return row.loop.state == "done" and not any(task.id == row.loop.plan.focus for task in done)
    return bool(row.iteration.ticked) and not any(task.label in row.iteration.ticked for task in done)


def _files(store: Store, loop: Loop) -> list[Change]:
    span = work.of_loop(store, loop)
    if not (span.before and span.after):
        return []
    try:
        return changes.files(store.home, [span])
    except RalphError:  # its snapshots have been pruned
        return []


def _cut(checks: Sequence[Check], size: Size) -> tuple[Check, ...]:
    return tuple(check._replace(output=shorten(check.output.strip("\n"), size.output)) for check in checks)


def _entries(home: Path, rows: Sequence[Row], size: Size) -> list[Entry]:
    """Open as many iterations as there is room for, the latest first, as those say most about the result."""
    entries: list[Entry] = []
    room = size.total
    for row in reversed(rows):
        if len(entries) >= size.opened or room <= 0:
            entries.append(Entry(row))
            continue
        diff = history.diff(home, row, size.diff)
        checks = () if row.iteration.was_set_aside else _cut(row.iteration.checks, size)
        reply = shorten(row.iteration.reply, size.output)
        entries.append(Entry(row, opened=True, checks=checks, reply=reply, diff=diff.text, missing=diff.missing))
        room -= len(diff.text) + len(reply) + sum(len(check.output) for check in checks)
    return entries[::-1]


def _totals(loop: Loop) -> list[Pair]:
    totals = [Pair("Iterations", f"{loop.finished:,}")]
    if metric := loop.metric:
        totals.append(Pair("Kept", f"{metric.gains:,}"))
        totals.append(Pair("Baseline", metric_text.value(metric, metric.baseline)))
        totals.append(Pair("Best", metric_text.value(metric, metric.best)))
        if loop.settings.target is not None:
            totals.append(Pair("Target", metric_text.value(metric, loop.settings.target)))
    if loop.plan.total:
        totals.append(Pair("Tasks done", f"{loop.plan.done:,} of {loop.plan.total:,}"))
    totals.append(Pair("Time", duration(loop.seconds)))
    if loop.waited:
        totals.append(Pair("Waiting", duration(loop.waited)))
    if loop.tokens:
        totals.append(Pair("Tokens", labels.tokens(loop.tokens)))
    if loop.cost_usd is not None:
        totals.append(Pair("Cost", labels.money(loop.cost_usd)))
    return totals


def attempts(digest: Digest) -> list[Pair]:
    """Give what each listed attempt at a number tried, and why it was kept or not."""
    found = []
    for entry in digest.entries:
        if attempt := entry.row.iteration.attempt:
            tried = f'"{attempt.idea}" ' if attempt.idea else ""
            found.append(Pair(str(entry.row.number), one_line(tried + metric_text.event(attempt), 500)))
    return found


def tasks_heading(loop: Loop) -> str:
    counts = grades.of_tasks_counted(loop)
    return f"Tasks: {counts}" if counts else "Tasks"


def omissions(digest: Digest) -> str:
    """Say what was left out, if anything."""
    if not digest.left_out:
        return ""
    text = f"Left out to keep this short: {'; '.join(digest.left_out)}."
    if digest.place == TERMINAL:
        text += f" `ralph logs --loop {digest.loop.id}` has more."
    return text


def effort(worker: Loop) -> str:
    return f"{plural(worker.finished, 'iteration')}, {messages.spent(worker.tokens, worker.cost_usd, worker.seconds)}"
