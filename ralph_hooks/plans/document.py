"""What every format provides: its tasks as they are written, and the edits that change one and nothing else."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import one_line

MOST_TASKS = 20_000
PRIORITIES = {"critical": 0, "high": 1, "medium": 2, "low": 3}


class Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


class Entry(NamedTuple):
    """A task before it is tied to the others."""

    task: Task  # with no id where the file gives none, and no dependencies
    parent: int = -1  # the index of an earlier entry
    priority: float | None = None
    context: str = ""  # the heading or plain bullet that it stands under


class Document(ABC):
    """A plan's text. Tasks are addressed by their index in file order."""

    format: str
    family: str  # formats of one family can take text from each other

    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text, name
        self.entries: list[Entry] = []
        self.tasks: list[Task] = []
        self.ids: dict[str, int] = {}

    @abstractmethod
    def where(self, index: int) -> str:
        """A line or JSON path, for messages."""

    @abstractmethod
    def references(self, index: int) -> list[str]:
        """The task's dependencies, as they are written."""

    @abstractmethod
    def find(self, index: int, reference: str) -> int | None:
        """The task that this one means by a reference."""

    @abstractmethod
    def marking(self, index: int, done: bool) -> Edit: ...

    @abstractmethod
    def cutting(self, indexes: Collection[int]) -> list[Edit]: ...

    @abstractmethod
    def mending(self, index: int, change: Callable[[str], Sequence[str] | None]) -> list[Edit]:
        """Replace each reference with the ids that `change` gives for it. None leaves it as it is."""

    @abstractmethod
    def restoring(self, old: Document, lost: Sequence[int], now: Mapping[int, int]) -> list[Edit]:
        """Put tasks of an earlier version back. `now` says where its other tasks are in this one."""

    def reverting(self, old: Document, now: Mapping[int, int]) -> dict[int, Edit]:
        """Undo changes that the format forbids, by the index of the task in the earlier version."""
        return {}

    def error(self, where: str, problem: str) -> UsageError:
        return UsageError(f"{self.name}, {where}: {problem}")

    def count(self, tasks: int) -> None:
        if tasks > MOST_TASKS:
            raise UsageError(f"{self.name} has more than {MOST_TASKS:,} tasks. Split it into smaller plans.")

    def settle(self) -> None:
        """Give every task an id, and hand down what sub-tasks inherit."""
        for index, entry in enumerate(self.entries):
            if entry.task.id and (first := self.ids.setdefault(entry.task.id, index)) != index:
                problem = f"the id '{one_line(entry.task.id, 60)}' is already used at {self.where(first)}."
                raise self.error(self.where(index), f"{problem} Give each task its own.")
        usual = PRIORITIES["medium"] if any(entry.priority is not None for entry in self.entries) else 0
        top, repeats = Task("", "", priority=usual), dict[str, int]()
        for index, (task, parent, priority, _) in enumerate(self.entries):
            name = task.id or task.title
            while self.ids.setdefault(name, index) != index:
                repeats[task.title] = repeats.get(task.title, 1) + 1
                name = f"{task.title} ({repeats[task.title]})"
            above = self.tasks[parent] if parent >= 0 else top
            self.tasks.append(
                task._replace(
                    id=name,
                    parent=above.id,
                    priority=above.priority if priority is None else priority,
                    optional=task.optional or above.optional,
                    cancelled=not task.done and (task.cancelled or above.cancelled),
                )
            )


def priority_of(value: str) -> float | None:
    value = value.strip().lower()
    if value in PRIORITIES:
        return PRIORITIES[value]
    try:
        number = float(value.removeprefix("p"))
    except ValueError:
        return None
    return number if abs(number) < float("inf") else None


def spliced(text: str, edits: Iterable[Edit]) -> str:
    """Insertions at one place keep their order."""
    parts, position = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        parts += [text[position:start], new]
        position = max(position, end)
    return "".join([*parts, text[position:]])
