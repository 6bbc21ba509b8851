"""The fields of a task in JSON. This table is the one definition of what is valid; the schemas are made from it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ralph_hooks.plans.jsontext import Number

LONGEST_ID = 200  # each sub-task's id repeats its parent's
_UNUSABLE = re.compile("[\0\ud800-\udfff]")  # JSON can spell these, but no command line or UTF-8 text can hold them
_TYPE_NAMES = {str: "string", Number: "number", bool: "boolean", list: "array", dict: "object", type(None): "null"}


class Kind(NamedTuple):
    wanted: str  # for messages
    types: tuple[str, ...]  # as JSON Schema names them
    item_types: tuple[str, ...] = ()  # of a list; by default any

    def fits(self, value: Any) -> bool:
        if _TYPE_NAMES[type(value)] not in self.types:
            return False
        if isinstance(value, list) and self.item_types:
            return all(_TYPE_NAMES[type(item)] in self.item_types for item in value)
        return True


class Field(NamedTuple):
    """`key` must hold the right kind of value, or null. One of the `other_keys` counts only if it does."""

    key: str
    other_keys: tuple[str, ...]
    kind: Kind
    meaning: str

    def key_in(self, task: Mapping[str, Any]) -> str:
        """Return the key under which a task has this field, or "" if it has none."""
        for key in (self.key, *self.other_keys):
            if key in task and task[key] not in ("", []) and self.kind.fits(task[key]):
                return key
        return ""

    def value_in(self, task: Mapping[str, Any]) -> Any:
        key = self.key_in(task)
        return task[key] if key else None


_TEXT = Kind("text", ("string",))
_NAME = Kind("text or a number", ("string", "number"))
_SWITCH = Kind("true or false", ("boolean",))
_ANYTHING = Kind("anything", ("string", "number", "boolean", "array", "object"))

ID = Field("id", ("task_id", "taskId", "story_id", "storyId"), _NAME, "A name. With none, the title is the id.")
TITLE = Field(
    "title",
    ("name", "summary", "subject", "task", "story", "feature", "description", "text", "content"),
    _TEXT,
    "What is to be done.",
)
DONE = Field(
    "passes",
    ("done", "completed", "complete", "passed", "passing", "finished", "implemented", "checked", "isDone", "is_done",
     "isComplete", "is_complete", "isCompleted", "is_completed"),
    _SWITCH,
    "The task is done.",
)  # fmt: skip
STATUS = Field("status", ("state",), _TEXT, "A word such as done, pending, deferred or cancelled.")
PRIORITY = Field(
    "priority",
    (),
    Kind("a number, or high, medium or low", ("number", "string")),
    "Low first: a number, or critical, high, medium or low.",
)
DEPENDS = Field(
    "dependsOn",
    ("dependencies", "depends_on", "depends", "deps", "blockedBy", "blocked_by"),
    Kind("a list of ids", ("array",), ("string", "number")),
    "The ids of the tasks that must be done first. In a sub-task, a bare number is a sibling.",
)
CRITERIA = Field(
    "acceptanceCriteria",
    ("acceptance_criteria", "acceptance", "criteria", "steps", "testStrategy"),
    _ANYTHING,
    "What must hold when the task is done. It is never run.",
)
SUBTASKS = Field(
    "subtasks",
    ("subTasks", "sub_tasks", "children", "tasks", "userStories", "user_stories", "stories", "features", "items",
     "todos"),
    Kind("a list", ("array",)),
    "Tasks that are part of this one, to any depth.",
)  # fmt: skip
VERIFY = Field("verify", (), _TEXT, "The task's own check, run by the shell in the project root.")
OPTIONAL = Field("optional", (), _SWITCH, "The loop can be done without this task.")
AGENT = Field("agent", (), _TEXT, "The agent for this task in a parallel run.")
MODEL = Field("model", (), _TEXT, "The model for this task in a parallel run.")
INSTRUCTIONS = Field("instructions", (), _TEXT, "More text for this task's prompt.")
FIELDS = (
    ID, TITLE, DONE, STATUS, PRIORITY, DEPENDS, CRITERIA, SUBTASKS, VERIFY, OPTIONAL, AGENT, MODEL, INSTRUCTIONS,
)  # fmt: skip

# Statuses, as `status_word` gives them. Ralph writes the first of each list unless the file uses another.
DONE_WORDS = (
    "done", "completed", "complete", "passing", "passed", "pass", "closed", "finished", "implemented", "verified",
    "resolved", "shipped", "merged",
)  # fmt: skip
NOT_STARTED_WORDS = ("pending", "todo", "to do", "not started", "open", "failing", "planned", "backlog", "new", "ready")
UNDER_WAY_WORDS = ("in progress", "doing", "active", "started", "wip", "review", "in review", "blocked", "failed")
CANCELLED_WORDS = ("cancelled", "canceled", "wontfix", "won t fix", "dropped", "obsolete", "superseded")
DEFERRED_WORDS = ("deferred", "postponed")
STATUS_WORDS = frozenset((*DONE_WORDS, *NOT_STARTED_WORDS, *UNDER_WAY_WORDS, *CANCELLED_WORDS, *DEFERRED_WORDS))


def status_word(status: str) -> str:
    """Reduce a status such as "In_Progress" or "✅ Done" to plain words."""
    return " ".join(re.findall(r"[^\W_]+", status.lower()))


@lru_cache(maxsize=64)  # most tasks of a file have the same keys
def possible_fields(keys: tuple[str, ...]) -> list[Field]:
    """Return the fields that a task with these keys may have."""
    return [field for field in FIELDS if any(key in keys for key in (field.key, *field.other_keys))]


def has_mark(task: Mapping[str, Any]) -> bool:
    return DONE.key in task or bool(DONE.key_in(task) or STATUS.key_in(task))


def mistakes(task: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the key and the problem for each way in which a task is not valid. The key may be blank."""
    for field in possible_fields(tuple(task)):
        if task.get(field.key) is not None and not field.kind.fits(task[field.key]):
            yield field.key, f"this must be {field.kind.wanted}."
    if not as_text(TITLE.value_in(task)):
        yield "", "this has no title. Every task needs one."
    if len(ID.value_in(task) or "") > LONGEST_ID:
        yield ID.key_in(task), f"this must be at most {LONGEST_ID} characters."


def as_text(value: Any) -> str:
    """Show any JSON value as text for a prompt."""
    if isinstance(value, str):
        return _UNUSABLE.sub("\ufffd", value.strip())
    if isinstance(value, list):
        return "; ".join(as_text(item) for item in value)
    if isinstance(value, dict):
        return "; ".join(f"{as_text(key)}: {as_text(inner)}" for key, inner in value.items())
    if value is None:
        return ""
    return json.dumps(value)
