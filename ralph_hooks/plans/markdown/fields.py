"""The `- key: value` lines under a Markdown task, and how they are told from prose."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ralph_hooks.core.text import code_span, one_line
from ralph_hooks.plans.document import priority_of
from ralph_hooks.plans.markdown import checks
from ralph_hooks.plans.markdown.checks import unquote
from ralph_hooks.plans.markdown.parts import Item, Line, as_text

_KEY = re.compile(r"[*_]{0,2}([A-Za-z][A-Za-z _-]{1,20}?)[*_]{0,2} ?:(?:[*_]{1,2}(?=\s|$))?")
_FIELDS = {
    **{key: key for key in ("id", "priority", "optional", "check", "agent", "model", "instructions")},
    **dict.fromkeys(("depends", "dependson", "dependencies"), "depends"),
    **dict.fromkeys(("criteria", "acceptance", "acceptancecriteria"), "criteria"),
    "verify": "check",
}
_SWITCH = {"yes": True, "true": True, "no": False, "false": False}


class Keyed(NamedTuple):
    """A line that begins with the key of a field."""

    field: str
    key: str  # as it is written
    value: str
    line: Line


def keyed(line: Line) -> Keyed | None:
    found = _KEY.match(line.text)
    if not found or not _field_named(found[1]):
        return None
    return Keyed(_field_named(found[1]), found[1], line.text[found.end() :].strip(), line)


def begins_with_key(text: str) -> bool:
    found = _KEY.match(text)
    return bool(found and _field_named(found[1]))


def _field_named(key: str) -> str:
    return _FIELDS.get(re.sub("[ _-]", "", key.lower()), "")


class Fields:
    """What the lines that belong to an item say about its task."""

    def __init__(self, item: Item) -> None:
        self.names: dict[str, str] = {}  # id, agent and model
        self.priority: float | None = None
        self.optional = False
        self.checks: list[str] = []
        self.criteria: list[str] = []
        self.instructions: list[str] = []
        self.depends: list[Keyed] = []
        self.detail: list[Line] = []
        self.check_lines: set[int] = set()  # the numbers of the lines that gave a check
        self.mistakes: list[str] = []

        for column, text in item.box.cells:
            cell = item.line._replace(text=f"{column}: {text}" if column else text)
            self._read_group([cell], allowed=("check", "priority"))
        for group in _groups(item.body):
            is_bullet = group[0].kind == "bullet"
            self._read_group(group, allowed=tuple(_READERS) if is_bullet else ("check",))
        for group in _groups(item.below):
            self._read_group(group, allowed=("check",))

    @property
    def check(self) -> str:
        if len(self.checks) == 1:
            return self.checks[0]
        return " && ".join(f"({check})" for check in self.checks)

    @property
    def detail_text(self) -> str:
        return as_text(self.detail) if self.detail else ""

    def _read_group(self, group: Sequence[Line], allowed: Sequence[str]) -> None:
        first = group[0]
        head = keyed(first) if first.is_direct and first.kind in ("bullet", "text", "row") else None
        nested = [line for line in group[1:] if line.kind != "comment"]
        is_field = head and head.field in allowed and _READERS[head.field](self, head, nested)
        if not is_field:
            self.detail += group

    # Each reader returns False if the line only looks like its field, and is prose.

    def _read_name(self, head: Keyed, nested: Sequence[Line]) -> bool:
        """Read an id, agent or model. "- Model: `User`" and "- ID: a UUID" describe the work."""
        name = unquote(head.value)
        is_name = head.field == "id" or name != head.value or " " not in name
        if not (head.key.islower() and name and is_name):
            return False
        self.names.setdefault(head.field, name)
        return True

    def _read_priority(self, head: Keyed, nested: Sequence[Line]) -> bool:
        priority = priority_of(unquote(head.value.rstrip(".")))
        if priority is not None:
            self.priority = priority
        elif head.key.islower():
            self._mistake(head, "is not a priority. Write high, medium, low or a number.")
        return priority is not None

    def _read_optional(self, head: Keyed, nested: Sequence[Line]) -> bool:
        word = unquote(head.value.rstrip(".")).lower()
        if word in _SWITCH:
            self.optional = _SWITCH[word]
        elif head.key.islower() and word.isalnum():
            self._mistake(head, "does not say whether the task is optional. Write yes or no.")
        return word in _SWITCH

    def _read_criteria(self, head: Keyed, nested: Sequence[Line]) -> bool:
        self.criteria += _points(head.value, nested)
        return True

    def _read_instructions(self, head: Keyed, nested: Sequence[Line]) -> bool:
        self.instructions += _points(head.value, nested)
        return True

    def _read_depends(self, head: Keyed, nested: Sequence[Line]) -> bool:
        if head.value:
            self.depends.append(head)
        for line in nested:
            if line.kind != "bullet":
                self.detail.append(line)
            elif line.text:
                self.depends.append(head._replace(value=line.text, line=line))
        return True

    def _read_check(self, head: Keyed, nested: Sequence[Line]) -> bool:
        code = "\n".join(line.text for line in nested if line.kind == "code").strip()
        if code and not head.value:
            self._add_checks(head, [code])
        elif commands := _commands(head):
            self._add_checks(head, commands)
            self.detail += nested
        elif head.line.kind != "bullet" and head.key != "verify":
            return False
        elif head.value:
            self._add_prose(head, _points(head.value, nested))
        else:
            self._read_check_list(head, nested)
        return True

    def _read_check_list(self, head: Keyed, nested: Sequence[Line]) -> None:
        points = _points("", nested)
        if not points and head.key == "verify":
            self.mistakes.append(f"line {head.line.number}: verify has no command. Write one in backticks after it.")
        for point in points:
            if commands := checks.quoted_commands(point):
                self._add_checks(head, commands)
            else:
                self._add_prose(head._replace(value=point), [point])

    def _add_checks(self, head: Keyed, commands: Sequence[str]) -> None:
        self.checks += commands
        self.check_lines.add(head.line.number)

    def _add_prose(self, head: Keyed, points: Sequence[str]) -> None:
        """Take a check's value as criteria, unless it was plainly meant as a command."""
        if head.key == "verify" and re.match(r"(?i)(?:run\s+)?`", head.value):
            self._mistake(
                head,
                "is not a check that Ralph can run. Leave only the command, in backticks, and move the rest to a "
                "`- criteria:` line.",
            )
        self.criteria += points

    def _mistake(self, head: Keyed, problem: str) -> None:
        self.mistakes.append(f"line {head.line.number}: '{one_line(head.value, 60)}' {problem}")


_READERS = {
    "id": Fields._read_name,
    "agent": Fields._read_name,
    "model": Fields._read_name,
    "priority": Fields._read_priority,
    "optional": Fields._read_optional,
    "criteria": Fields._read_criteria,
    "instructions": Fields._read_instructions,
    "depends": Fields._read_depends,
    "check": Fields._read_check,
}


def _commands(head: Keyed) -> list[str]:
    """Return the commands on a check's own line. Only a bullet with a lower-case key may leave out the backticks."""
    if commands := checks.quoted_commands(head.value):
        return commands
    if head.line.kind == "bullet" and head.key.islower() and checks.is_bare_command(head.value):
        return [head.value]
    return []


def _groups(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """Yield each line that stands directly under the task, with those that are nested in it."""
    group: list[Line] = []
    for line in lines:
        if line.is_direct and group:
            yield group
            group = []
        group.append(line)
    if group:
        yield group


def _points(first: str, nested: Sequence[Line]) -> list[str]:
    """Return a value and its nested bullets, each joined with the lines that continue it."""
    points = [[first]]
    for line in nested:
        if line.kind == "bullet":
            points.append([])
        points[-1].append(line.text)
    joined = (" ".join(point).strip() for point in points)
    return [point for point in joined if point]


def as_name(value: str) -> str:
    """Write an id as the value of a field."""
    if re.fullmatch(r"[\w.#/ -]+", value):
        return value
    return code_span(value)
