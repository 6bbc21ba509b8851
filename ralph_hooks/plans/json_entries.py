"""Reading one JSON object as a task."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import single_spaced
from ralph_hooks.plans import json_fields as fields
from ralph_hooks.plans import json_lists
from ralph_hooks.plans.json_fields import as_text

_PLAIN_TEXT_KEYS = ("description", "details")  # shown without their names


class JsonTask:
    """A task's object, with the keys under which it has each field."""

    def __init__(self, value: Mapping[str, Any], prefers_status: bool, prefers_description: bool) -> None:
        self.value = value
        self.keys = {field.key: key for field in fields.possible_fields(tuple(value)) if (key := field.key_in(value))}
        if prefers_description and isinstance(value.get("description"), str) and value["description"].strip():
            self.keys[fields.TITLE.key] = "description"
        if not json_lists.is_sub_task_list(self.key(fields.SUBTASKS), self.get(fields.SUBTASKS)):
            self.keys.pop(fields.SUBTASKS.key, None)
        self.status = fields.status_word(self.text(fields.STATUS)) if self.key(fields.STATUS) else ""
        self.is_marked_by_status = bool(self.key(fields.STATUS)) and (prefers_status or not self.key(fields.DONE))
        self.mark_key = self.key(fields.STATUS if self.is_marked_by_status else fields.DONE)

    def key(self, field: fields.Field) -> str:
        return self.keys.get(field.key, "")

    def get(self, field: fields.Field) -> Any:
        return self.value[self.keys[field.key]] if field.key in self.keys else None

    def text(self, field: fields.Field) -> str:
        if field.key not in self.keys:
            return ""
        return as_text(self.get(field))

    @property
    def is_done(self) -> bool:
        if self.is_marked_by_status:
            return self.status in fields.DONE_WORDS
        return bool(self.get(fields.DONE))

    @property
    def mark_against_done(self) -> str:
        """The key of a second mark that calls a done task open, if there is one."""
        if not self.is_done:
            return ""
        if self.get(fields.DONE) is False:
            return self.key(fields.DONE)
        if self.status and self.status not in fields.DONE_WORDS:
            return self.key(fields.STATUS)
        return ""

    @cached_property
    def references(self) -> list[str]:
        return [as_text(name) for name in self.get(fields.DEPENDS) or ()]

    def as_task(self, line: int, context: tuple[str, ...]) -> Task:
        title = single_spaced(self.text(fields.TITLE))
        criteria = self.get(fields.CRITERIA)
        if not isinstance(criteria, list):
            criteria = [criteria]
        return Task(
            id=single_spaced(self.text(fields.ID)),
            title=title,
            done=self.is_done,
            optional=bool(self.get(fields.OPTIONAL)) or self.status in fields.DEFERRED_WORDS,
            cancelled=not self.is_done and self.status in fields.CANCELLED_WORDS,
            detail=self._detail(title),
            criteria=tuple(text for text in map(as_text, criteria) if text),
            check=self.text(fields.VERIFY),
            agent=self.text(fields.AGENT),
            model=self.text(fields.MODEL),
            instructions=self.text(fields.INSTRUCTIONS),
            line=line,
            context=context,
        )

    def _detail(self, title: str) -> str:
        """Return the description, and every key that is no field: the agent may need any of them."""
        used = set(self.keys.values())
        plain = []
        named = []
        for key, value in self.value.items():
            if key in used or (text := as_text(value)) in ("", title):
                continue
            if key in _PLAIN_TEXT_KEYS:
                plain.append(text)
            else:
                named.append(f"{as_text(key)}: {text}")
        return "\n".join(plain + named)
