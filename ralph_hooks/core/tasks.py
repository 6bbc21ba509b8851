"""A plan's tasks, whatever format they came from, and the order in which they are taken."""

from collections.abc import Collection, Sequence
from typing import NamedTuple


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

    @property
    def label(self) -> str:
        return self.id if self.id == self.title or self.id.startswith(f"{self.title} (") else f"{self.id} {self.title}"


def required(tasks: Sequence[Task]) -> list[Task]:
    """The open tasks that stand between the plan and done."""
    return [task for task in tasks if not (task.done or task.optional or task.cancelled)]


def ready(tasks: Sequence[Task], parked: Collection[str] = ()) -> list[Task]:
    """The tasks that can be started, best first. An optional task is taken only when a required one needs it."""
    by_id = {task.id: task for task in tasks}
    pending = required(tasks)
    phase = min((task.phase for task in pending), default=0)
    # Following dependencies from the open phase also reaches a task that it needs from a later one.
    pending = [task for task in pending if task.phase == phase]
    needed = {task.id for task in pending}
    while pending:
        for name in pending.pop().depends:
            if name not in needed and name in by_id and not by_id[name].done:
                needed.add(name)
                pending.append(by_id[name])
    startable = (
        task
        for task in tasks
        if task.id in needed
        and task.id not in parked
        and not task.cancelled
        and all(name not in by_id or by_id[name].done for name in task.depends)
    )
    return sorted(startable, key=lambda task: task.priority)
