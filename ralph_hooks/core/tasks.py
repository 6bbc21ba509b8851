"""A plan's tasks, whatever format they came from, and the order in which they are taken."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from ralph_hooks.core.named_tuple import NamedTuple


class Task(NamedTuple):
    id: str  # the title, where the format gives no id
    title: str
    done: bool = False
    optional: bool = False
    cancelled: bool = False  # never taken and never required, but it meets no dependency
    priority: float = 0  # low first; ties go by file order
    phase: int = 0  # waits for the required tasks of every earlier phase
    depends: tuple[str, ...] = ()  # a parent depends on its required sub-tasks, which inherit its dependencies
    parent: str = ""
    detail: str = ""
    criteria: tuple[str, ...] = ()
    check: str = ""
    agent: str = ""
    model: str = ""
    instructions: str = ""
    line: int = 0  # in the plan's file, where that is known
    context: tuple[str, ...] = ()  # the headings and parents that it stands under, with their text; outermost first

    @property
    def label(self) -> str:
        """The id and the title, or only the id where it was made from the title."""
        if self.id == self.title or self.id.startswith(f"{self.title} ("):
            return self.id
        return f"{self.id} {self.title}"


def required(tasks: Sequence[Task]) -> list[Task]:
    """Return the open tasks that stand between the plan and done."""
    return [task for task in tasks if not (task.done or task.optional or task.cancelled)]


def ready(tasks: Sequence[Task], parked: Collection[str] = ()) -> list[Task]:
    """Return the tasks that can be started, best first. An optional task is taken only when a required one needs it."""
    unfinished = {task.id: task for task in tasks if not task.done}
    needed = _needed_now(required(tasks), unfinished)
    startable = []
    for task in tasks:
        is_waiting = any(name in unfinished for name in task.depends)
        if task.id in needed and task.id not in parked and not task.cancelled and not is_waiting:
            startable.append(task)
    return sorted(startable, key=lambda task: task.priority)


def _needed_now(required_tasks: Sequence[Task], unfinished: Mapping[str, Task]) -> set[str]:
    """Return the ids of the required tasks of the earliest open phase, and of all that they wait for in any phase."""
    phase = min((task.phase for task in required_tasks), default=0)
    pending = [task for task in required_tasks if task.phase == phase]
    needed = {task.id for task in pending}
    while pending:
        for name in pending.pop().depends:
            if name in unfinished and name not in needed:
                needed.add(name)
                pending.append(unfinished[name])
    return needed
