"""A loop's past as the views need it, with the workers of a parallel run folded in."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ralph_hooks import engine
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.model import Event, Iteration, Loop
from ralph_hooks.core.text import duration, one_line
from ralph_hooks.engine import secret_files
from ralph_hooks.reports import labels
from ralph_hooks.reports.labels import Label
from ralph_hooks.store import Store, notes
from ralph_hooks.workspace.snapshots import Snapshots
from ralph_hooks.workspace.snapshots.archive import DIFF_CUT

_TOLD_BY_THE_RUN = ("start", "resume", "task", "steer", "end")  # kinds of a worker's events that would be repeats

COLUMNS = ("#", "Outcome", "Changes", "Checks", "Tokens", "Time", "Task")  # of a table of iterations
NUMERIC = ("#", "Tokens", "Time")
MARKED = ("Outcome", "Checks")  # these cells are shown with their marks


class Row(NamedTuple):
    """An iteration, with the loop or worker that ran it."""

    number: int  # in a parallel run, its place among all the workers' iterations
    loop: Loop
    iteration: Iteration
    reverted_tree: str = ""  # the snapshot of an attempt at a number, if it was not kept

    @property
    def written_tree(self) -> str:
        """The snapshot with what the agent wrote, even if that was then reverted."""
        return self.reverted_tree or self.iteration.after

    @property
    def task(self) -> str:
        if self.loop.parent:
            return labels.headline(self.loop)
        return one_line(self.iteration.task)

    def cells(self) -> dict[str, Label]:
        """Return the cell of each of COLUMNS."""
        iteration = self.iteration
        took = duration(round(iteration.seconds, 1)) if self.number else labels.NOTHING
        return {
            "#": Label(str(self.number)),
            "Outcome": labels.outcome(iteration),
            "Changes": Label(labels.changes(iteration)),
            "Checks": labels.checks_of(iteration),
            "Tokens": Label(labels.tokens(iteration.tokens)),
            "Time": Label(took),
            "Task": Label(self.task),
        }


class LoopEvent(NamedTuple):
    """An event, with the loop or worker that it happened in."""

    loop: Loop
    event: Event


class Diff(NamedTuple):
    text: str = ""
    missing: str = ""  # a sentence about whatever is not in the text


class History:
    """A loop's iterations and events. Each `read` fetches only what is new, and appends it to `rows` and `events`."""

    def __init__(self, store: Store, loop: Loop) -> None:
        self.store = store
        self.loop = loop
        self.workers: list[Loop] = []
        self.rows: list[Row] = []
        self.events: list[LoopEvent] = []
        # These three are by loop id.
        self._next_iteration = {loop.id: 0}
        self._last_event: dict[str, int] = {}
        self._last_read: dict[str, Loop] = {}
        self._tasks = {}
        if loop.settings.parallel:
            self._tasks = {task.id: task for task in engine.known_tasks(store, loop)}
        self.read()

    def read(self) -> None:
        # The loop comes first, so that one that reads as ended has all of its rows.
        self.loop = self.store.find(self.loop.id) or self.loop
        self.workers = [self._with_task(worker) for worker in self.store.workers(self.loop.id)]
        self.rows += self._new_rows(self.loop)
        events = self._new_events(self.loop)

        worker_rows = []
        for worker in self.workers:
            if worker.active or self._last_read.get(worker.id) != worker:
                self._last_read[worker.id] = worker
                worker_rows += self._new_rows(worker)
                events.update(self._new_events(worker))
        for row in sorted(worker_rows, key=lambda row: row.iteration.ended):
            self.rows.append(row._replace(number=self._latest_number() + 1))
        self.events += [events[sequence] for sequence in sorted(events)]

    def find_row(self, number: int) -> Row | None:
        return next((row for row in self.rows if row.number == number), None)

    def row(self, number: int) -> Row:
        if found := self.find_row(number):
            return found
        raise self.no_such_iteration(number)

    def no_such_iteration(self, number: int) -> UsageError:
        return UsageError(f"Loop {self.loop.id} has no iteration {number}; its latest is {self._latest_number()}.")

    def source(self, loop: Loop, event: Event) -> str:
        """Say where an event happened: in which worker or iteration."""
        if loop.id != self.loop.id:
            return labels.headline(loop, 60)
        if event.iteration and not loop.settings.parallel:
            return f"Iteration {event.iteration}"
        return ""

    def _latest_number(self) -> int:
        return self.rows[-1].number if self.rows else 0

    def _new_rows(self, loop: Loop) -> list[Row]:
        """Iteration 0 holds the checks before the loop. A worker's is left out, and so is one with no checks."""
        rows = []
        iterations = self.store.iterations(loop.id, self._next_iteration.get(loop.id, 1))
        saved = {}
        if iterations and loop.metric:
            saved = {save.name: save.tree for save in notes.SAVES.read(self.store, loop.id)}
        for iteration in iterations:
            reverted_tree = saved.get(iteration.attempt.snapshot, "") if iteration.attempt else ""
            if iteration.number or iteration.checks:
                rows.append(Row(iteration.number, loop, iteration, reverted_tree))
            self._next_iteration[loop.id] = iteration.number + 1
        return rows

    def _new_events(self, loop: Loop) -> dict[int, LoopEvent]:
        """The keys give the order of events across all loops."""
        events = {}
        for sequence, event in self.store.events(loop.id, self._last_event.get(loop.id, 0)).items():
            if loop is self.loop or event.kind not in _TOLD_BY_THE_RUN:
                events[sequence] = LoopEvent(loop, event)
            self._last_event[loop.id] = sequence
        return events

    def _with_task(self, worker: Loop) -> Loop:
        """Give a worker its task back, since one that has finished keeps only the id."""
        task = worker.plan.current or self._tasks.get(worker.plan.focus)
        return worker._replace(plan=worker.plan._replace(current=task))


def diff(home: Path, row: Row, limit: int) -> Diff:
    """Read what an iteration changed, up to `limit` bytes."""
    iteration = row.iteration
    if not row.number:
        return Diff()
    if not (iteration.before and iteration.after):
        return Diff(missing="No snapshot was taken, so there is no diff.")
    if iteration.before == row.written_tree:
        return Diff()
    try:
        snapshots = Snapshots(home, Path(row.loop.project))
        is_secret = secret_files.recogniser(snapshots, row.loop.id)
        text = snapshots.diff(iteration.before, row.written_tree, limit, is_secret=is_secret)
    except RalphError as error:
        return Diff(missing=one_line(str(error), 300))
    if text.endswith(f"\n{DIFF_CUT}"):
        command = f"ralph diff {iteration.number} --loop {row.loop.id}"
        return Diff(text, f"The diff is too long to show whole; `{command}` has the rest.")
    return Diff(text)
