"""Finding the tasks in a JSON file: lists of objects with a title and a done mark, perhaps wrapped or grouped."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import listed
from ralph_hooks.plans import json_fields as fields
from ralph_hooks.plans.document import add_context
from ralph_hooks.plans.jsontext import Path

_DEEPEST_WRAPPING = 8
# Where an object holds several lists, only those of the first row that it has are tasks. Milestones and risks have
# titles and statuses too.
_PREFERRED_KEYS = (
    {"userStories"},
    {"tasks"},
    {"user_stories", "stories", "features", "todos", "items"},
    {"phases", "epics", "sprints", "milestones"},
)
TASK_KEYS = (fields.SUBTASKS.key, *fields.SUBTASKS.other_keys)
NOT_KEYED = 'Ralph reads no object of tasks that is keyed by id: write [{"id": "T1", ...}, ...].'
_FORMATS = {"userStories": "prd", "user_stories": "prd", "stories": "prd", "features": "feature-list"}


class TaskList(NamedTuple):
    path: Path
    items: Any  # a list, unless the file is wrong
    group: str = ""  # the id or name of the phase or other group that holds it
    context: tuple[str, ...] = ()


class Found(NamedTuple):
    format: str
    lists: list[TaskList]
    passed_over: list[TaskList]
    tag: str = ""  # Taskmaster keeps a list for each tag
    other_tags: tuple[str, ...] = ()


def find(root: Any, name: str, current_tag: str) -> Found | None:
    """Find a file's task lists, or return None if it has none."""
    tags = _tags(root)
    for tag in (current_tag, "master"):
        if tag in tags:
            tasks = TaskList((tag, "tasks"), root[tag]["tasks"])
            return Found("taskmaster", [tasks], [], tag, tuple(other for other in tags if other != tag))

    passed_over: list[TaskList] = []
    lists = _search(TaskList((), root), passed_over)
    if len(tags) > 1 and (not lists or any("metadata" in root[tag] for tag in tags)):
        raise UsageError(
            f"{name} has several Taskmaster tags ({listed(tags)}), and none is 'master' or the current one. "
            "Choose one with `task-master use-tag`."
        )
    if not lists and passed_over:
        raise UsageError(f"{name}: no task list found. {NOT_KEYED}")
    if not lists:
        return None
    if len(tags) == 1 and [found.path for found in lists] == [(tags[0], "tasks")]:
        return Found("taskmaster", lists, passed_over)
    return Found(_format(lists[0].path), lists, passed_over)


def is_task_list(key: str | int, value: Any) -> bool:
    """Say whether a value is a list of tasks. The more its key suggests that, the fewer done marks it needs."""
    if not isinstance(value, list):
        return False
    titled = [item for item in value if isinstance(item, dict) and fields.TITLE.key_in(item)]
    if key == fields.SUBTASKS.key:
        return bool(titled)
    if key in ("userStories", "tasks") and any(fields.ID.key_in(item) for item in titled):
        return True
    marked = sum(fields.has_mark(item) for item in titled)
    if not key or any(key in usual for usual in _PREFERRED_KEYS):
        return marked > 0
    return marked * 2 > len(titled)  # in a list of packages, say, one or two may happen to have a status


def is_sub_task_list(key: str, value: Any) -> bool:
    """Say whether a value inside a task is its sub-tasks. Under `tasks` or `todos`, they need no done marks."""
    if is_task_list(key, value):
        return True
    if key not in ("tasks", "todos"):
        return False
    return all(isinstance(item, dict) and fields.TITLE.key_in(item) for item in value)


def is_keyed_by_id(key: str | int, value: Any) -> bool:
    """Say whether a value is an object of tasks, as in {"T1": {...}, "T2": {...}}. Ralph does not read those."""
    if not isinstance(value, dict) or not all(isinstance(item, dict) for item in value.values()):
        return False
    members = list(value.values())
    if key in ("userStories", "tasks") and any(fields.TITLE.key_in(item) for item in members):
        return True
    if key in TASK_KEYS:
        return any(fields.has_mark(item) for item in members)
    return len(members) > 1 and all(fields.TITLE.key_in(item) and fields.has_mark(item) for item in members)


def objects_with_checks(root: Any, skipped: Container[Path]) -> Iterator[tuple[Path, str]]:
    """Yield the path and the command of each object that has a `verify`, in the order of the file."""
    waiting: list[tuple[Path, Any]] = [((), root)]
    while waiting:
        path, value = waiting.pop()
        if path in skipped:
            continue
        if isinstance(value, dict):
            if command := fields.as_text(fields.VERIFY.value_in(value)):
                yield path, command
            members = list(value.items())
        else:
            members = list(enumerate(value))
        waiting += [((*path, key), inner) for key, inner in reversed(members) if isinstance(inner, (dict, list))]


def _tags(root: Any) -> list[str]:
    if not isinstance(root, dict) or "userStories" in root or isinstance(root.get("tasks"), list):
        return []
    return [key for key, inner in root.items() if isinstance(inner, dict) and "tasks" in inner]


def _format(path: Path) -> str:
    if not path:
        return "feature-list"
    if path == ("tasks",):
        return "taskmaster"
    return _FORMATS.get(str(path[-1]), "json")


def _search(place: TaskList, passed_over: list[TaskList]) -> list[TaskList]:
    """Return the task lists at or inside a place in the file. Those that are not chosen go into `passed_over`."""
    value = place.items
    key = place.path[-1] if place.path else ""
    is_empty_plan = value == [] and place.path in ((), ("tasks",))
    if place.path == ("userStories",) or is_empty_plan or is_task_list(key, value):
        return [place]
    if len(place.path) >= _DEEPEST_WRAPPING:
        return []
    if isinstance(value, dict):
        found = _search_object(place, value, passed_over)
        groups = {task_list.path[len(place.path)] for task_list in found}
        if len(groups) < len(value) and is_keyed_by_id(key, value):
            if key in TASK_KEYS:
                return [place]  # to be refused, unless another list is preferred
            passed_over.append(place)
        return found
    found = []
    if isinstance(value, list):
        for number, item in enumerate(value):
            if isinstance(item, dict):
                found += _search(place._replace(path=(*place.path, number), items=item), passed_over)
        passed_over += _in_other_groups(place, found)
    return found


def _in_other_groups(groups: TaskList, found: list[TaskList]) -> list[TaskList]:
    """Return the lists that have no done marks, but stand where other groups have their tasks."""
    depth = len(groups.path) + 2  # of a group's own keys
    places = {task_list.path[:depth] for task_list in found}
    keys = {task_list.path[-1] for task_list in found if len(task_list.path) == depth}
    others = []
    for number, group in enumerate(groups.items):
        if not isinstance(group, dict):
            continue
        for key, value in group.items():
            path = (*groups.path, number, key)
            if key in keys and isinstance(value, list) and path not in places:
                others.append(TaskList(path, value))
    return others


def _search_object(place: TaskList, value: Mapping[str, Any], passed_over: list[TaskList]) -> list[TaskList]:
    holders = [key for key, inner in value.items() if key == "userStories" or isinstance(inner, (list, dict))]
    if holders and place.path:
        place = _as_group(place, value)
    by_key = {key: _search(place._replace(path=(*place.path, key), items=value[key]), passed_over) for key in holders}
    keys = {key for key, lists in by_key.items() if lists}
    chosen = next((keys & preferred for preferred in _PREFERRED_KEYS if keys & preferred), keys)
    found = []
    for key, lists in by_key.items():
        if key in chosen:
            found += lists
        else:
            passed_over += lists
    return found


def _as_group(place: TaskList, value: Mapping[str, Any]) -> TaskList:
    """Note the name and description of an object that may hold tasks."""
    title = fields.as_text(fields.TITLE.value_in(value))
    name = fields.as_text(fields.ID.value_in(value)) or title
    if not title:
        return place._replace(group=name or place.group)
    description = fields.as_text(value.get("description"))
    text = title if description in ("", title) else f"{title}\n{description}"
    return place._replace(group=name, context=add_context(place.context, f"Part of: {text}"))
