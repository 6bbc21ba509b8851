"""A loop's past as the views need it, with the workers of a parallel run folded in."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ralph_hooks import engine
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.model import Event, Iteration, Loop
from ralph_hooks.core.text import one_line
from ralph_hooks.store import Store
from ralph_hooks.views import labels
from ralph_hooks.workspace.snapshots import Snapshots

_ROUTINE = ("start", "resume", "task", "steer", "end")  # of a worker's events, those that its run tells better


class Row(NamedTuple):
    number: int  # in a parallel run, its place among all the workers' iterations
    loop: Loop
    iteration: Iteration

    @property
    def task(self) -> str:
        return labels.headline(self.loop) if self.loop.parent else one_line(self.iteration.task)


class History:
    """Each `read` fetches only what is new, and only appends to `rows` and `events`."""

    def __init__(self, store: Store, loop: Loop) -> None:
        self.store, self.loop = store, loop
        self.workers: list[Loop] = []
        self.rows: list[Row] = []
        self.events: list[tuple[Loop, Event]] = []
        self._next_iteration: dict[str, int] = {}
        self._last_event: dict[str, int] = {}
        self._read_as: dict[str, Loop] = {}
        self._tasks = {task.id: task for task in engine.known_tasks(store, loop)} if loop.settings.parallel else {}
        self.read()

    def read(self) -> None:
        # The loop comes first, so that one that reads as ended has all of its rows.
        self.loop = self.store.find(self.loop.id) or self.loop
        self.workers = [self._with_task(worker) for worker in self.store.workers(self.loop.id)]
        iterations: list[tuple[Loop, Iteration]] = []
        events: dict[int, tuple[Loop, Event]] = {}
        for loop in (self.loop, *self.workers):
            own = loop is self.loop
            if not own and not loop.active and self._read_as.get(loop.id) == loop:
                continue
            self._read_as[loop.id] = loop
            for iteration in self.store.iterations(loop.id, self._next_iteration.get(loop.id, 0 if own else 1)):
                if iteration.number or iteration.checks:
                    iterations.append((loop, iteration))
                self._next_iteration[loop.id] = iteration.number + 1
            for number, event in self.store.events(loop.id, self._last_event.get(loop.id, 0)).items():
                if own or event.kind not in _ROUTINE:
                    events[number] = (loop, event)
                self._last_event[loop.id] = number
        if self.workers:
            iterations.sort(key=lambda pair: (pair[0] is not self.loop, pair[1].ended))
        for loop, iteration in iterations:
            place = self.rows[-1].number + 1 if self.rows else 1
            self.rows.append(Row(iteration.number if loop is self.loop else place, loop, iteration))
        self.events += [events[number] for number in sorted(events)]

    def row(self, number: int) -> Row:
        if found := next((row for row in self.rows if row.number == number), None):
            return found
        raise self.no_such(number)

    def no_such(self, number: int) -> UsageError:
        last = self.rows[-1].number if self.rows else 0
        return UsageError(f"Loop {self.loop.id} has no iteration {number}; its latest is {last}.")

    def _with_task(self, worker: Loop) -> Loop:
        """One that has finished keeps only its task's id."""
        task = worker.plan.current or self._tasks.get(worker.plan.focus)
        return worker._replace(plan=worker.plan._replace(current=task))

    def source(self, loop: Loop, event: Event) -> str:
        """Where an event happened."""
        if loop.id != self.loop.id:
            return labels.headline(loop, 60)
        return f"Iteration {event.iteration}" if event.iteration and not loop.settings.parallel else ""


def diff(home: Path, row: Row, limit: int) -> tuple[str, str]:
    """What an iteration changed, and a sentence for whatever of that is missing."""
    loop, before, after = row.loop, row.iteration.before, row.iteration.after
    if not row.number:
        return "", ""
    if not (before and after):
        return "", "No snapshot was taken, so there is no diff."
    if before == after:
        return "", ""
    try:
        text = Snapshots(home, Path(loop.project)).diff(before, after, limit)
    except RalphError as error:
        return "", one_line(str(error), 300)
    cut = text.rstrip().rpartition("\n")[2] == "[diff cut]"
    command = f"ralph diff {row.iteration.number} --loop {loop.id}"
    return text, f"The diff is too long to show whole; `{command}` has the rest." if cut else ""
