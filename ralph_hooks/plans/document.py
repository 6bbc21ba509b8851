"""What every format provides: its tasks as they are written, and the edits that change one and nothing else."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Optional

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import cut, one_line
from ralph_hooks.plans.remarks import Remark

MOST_TASKS = 20_000
PRIORITIES = {"critical": 0, "high": 1, "medium": 2, "low": 3}
_MOST_CONTEXT_PARTS = 8
_LONGEST_CONTEXT_PART = 1500

# Given a reference to a task, returns the ids to write in its place, or None to leave it.
Redirect = Callable[[str], Optional[Sequence[str]]]


class Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


class Entry(NamedTuple):
    """A task before it is tied to the others."""

    task: Task  # with no id where the file gives none, no dependencies, and no context from its parent
    parent: int | None = None  # the index of an earlier entry
    priority: float | None = None
    group: str = ""  # the heading, plain bullet or JSON group that it stands under


class Document(ABC):
    """A plan's text. Tasks are addressed by their index in file order."""

    format: str
    family: str  # formats of one family can take text from each other
    tag = ""  # the Taskmaster tag that is read
    is_fixed = False  # the format allows no change to a task but its mark

    def __init__(self, text: str, name: str) -> None:
        self.text = text
        self.name = name
        self.entries: list[Entry] = []
        self.tasks: list[Task] = []
        self.ids: dict[str, int] = {}
        self.remarks: list[Remark] = []
        self.mistakes: list[str] = []  # each begins with its line

    @abstractmethod
    def where(self, index: int) -> str:
        """Return a task's line or JSON path, for messages."""

    @abstractmethod
    def references(self, index: int) -> list[str]:
        """Return a task's dependencies, as they are written."""

    @abstractmethod
    def find(self, index: int, reference: str) -> int | None:
        """Find the task that this one means by a reference."""

    def may_dangle(self, index: int) -> bool:
        """Say whether a task's references may name things other than tasks."""
        return False

    @abstractmethod
    def edit_to_mark(self, index: int, done: bool) -> Edit: ...

    @abstractmethod
    def edits_to_remove(self, indexes: Collection[int]) -> list[Edit]: ...

    @abstractmethod
    def edits_to_redirect(self, index: int, redirect: Redirect) -> list[Edit]:
        """Rewrite a task's references."""

    @abstractmethod
    def edits_to_restore(self, old: Document, lost: Sequence[int], new_index: Mapping[int, int]) -> list[Edit]:
        """Put tasks of an earlier version back. `new_index` says where its other tasks are in this one."""

    def edits_to_revert(self, old: Document, new_index: Mapping[int, int]) -> dict[int, Edit]:
        """Undo changes that the format forbids. The keys are the tasks' indexes in the earlier version."""
        return {}

    def error(self, where: str, problem: str) -> UsageError:
        return UsageError(f"{self.name}, {where}: {problem}")

    def refuse_mistakes(self, most: int = 50) -> None:
        if len(self.mistakes) == 1:
            raise UsageError(f"{self.name}, {self.mistakes[0]}")
        if self.mistakes:
            lines = [f"{self.name} has {len(self.mistakes):,} mistakes:", *self.mistakes[:most]]
            if len(self.mistakes) > most:
                lines.append("and more")
            raise UsageError("\n  ".join(lines))

    def refuse_too_many(self, count: int) -> None:
        if count > MOST_TASKS:
            raise UsageError(f"{self.name} has more than {MOST_TASKS:,} tasks. Split it into smaller plans.")

    def make_tasks(self) -> None:
        """Give every entry an id, and hand down what sub-tasks inherit."""
        names = self._assign_ids()
        is_ranked = any(entry.priority is not None for entry in self.entries)
        usual_priority = PRIORITIES["medium"] if is_ranked else 0
        contexts: dict[int, tuple[str, ...]] = {}  # by parent, so that its sub-tasks share one copy
        for name, entry in zip(names, self.entries):
            task = entry.task._replace(id=name, priority=usual_priority)
            if entry.parent is not None:
                parent = self.tasks[entry.parent]
                if entry.parent not in contexts:
                    contexts[entry.parent] = add_context(parent.context, _as_context(parent))
                task = _inherit(task, parent, contexts[entry.parent])
            if entry.priority is not None:
                task = task._replace(priority=entry.priority)
            self.tasks.append(task)

    def _assign_ids(self) -> list[str]:
        """Return each entry's id: its own, or else its title, numbered where that is repeated."""
        for index, entry in enumerate(self.entries):
            if entry.task.id and (first := self.ids.setdefault(entry.task.id, index)) != index:
                problem = f"the id '{one_line(entry.task.id, 60)}' is already used at {self.where(first)}."
                raise self.error(self.where(index), f"{problem} Give each task its own.")
        names = []
        repeats: Counter[str] = Counter()
        for index, entry in enumerate(self.entries):
            title = entry.task.title
            name = entry.task.id or title
            while self.ids.setdefault(name, index) != index:
                repeats[title] += 1
                name = f"{title} ({repeats[title] + 1})"
            names.append(name)
        return names


def _inherit(task: Task, parent: Task, context: tuple[str, ...]) -> Task:
    return task._replace(
        parent=parent.id,
        priority=parent.priority,
        optional=task.optional or parent.optional,
        cancelled=not task.done and (task.cancelled or parent.cancelled),
        context=(context + task.context)[-_MOST_CONTEXT_PARTS:],
    )


def _as_context(parent: Task) -> str:
    lines = [f"Part of: {parent.label}", parent.detail, *(f"- {criterion}" for criterion in parent.criteria)]
    return "\n".join(line for line in lines if line)


def add_context(context: tuple[str, ...], part: str) -> tuple[str, ...]:
    """Add an inner part to a context. Both the number of parts and their size are bounded."""
    return (*context, cut(part, _LONGEST_CONTEXT_PART))[-_MOST_CONTEXT_PARTS:]


def priority_of(value: str) -> float | None:
    """Read a priority such as "high", "P1" or "2"."""
    value = value.strip().lower()
    if value in PRIORITIES:
        return PRIORITIES[value]
    try:
        number = float(value.removeprefix("p"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def splice(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits to a text. Insertions at one place keep their order."""
    parts = []
    position = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        parts += [text[position : edit.start], edit.text]
        position = max(position, edit.end)
    parts.append(text[position:])
    return "".join(parts)
