"""The `- key: value` bullets under a Markdown task, and how they are told from prose."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ralph_hooks.core.text import code_span
from ralph_hooks.plans.document import priority_of
from ralph_hooks.plans.scanner import Line

_KEY = r"[*_]{0,2}([A-Za-z][A-Za-z _-]{1,20}?)[*_]{0,2} ?:(?:[*_]{1,2}(?=\s|$))?"
_KEYS = {
    **{key: key for key in ("id", "priority", "optional", "check", "agent", "model", "instructions")},
    **dict.fromkeys(("depends", "dependson", "dependencies"), "depends"),
    **dict.fromkeys(("criteria", "acceptance", "acceptancecriteria"), "criteria"),
    "verify": "check",
}
_SENTENCE = r"(?i)(the|an?|that|it|its|all|each|every|no|there|whether|make sure|ensure|manually|users?|we|you)\s"
SWITCH = {"yes": True, "true": True, "no": False, "false": False}


class Field(NamedTuple):
    key: str  # blank for the task's other lines
    value: str
    lines: Sequence[Line]  # the bullet, and those nested in it


def fields(body: Sequence[Line]) -> Iterator[Field]:
    groups: list[list[Line]] = []
    for line in body:
        if line.direct or not groups:
            groups.append([])
        groups[-1].append(line)
    keyed = re.compile(_KEY).match
    for lines in groups:
        found = keyed(lines[0].text) if lines[0].kind == "bullet" and lines[0].direct else None
        key = _KEYS.get(found[1].lower().replace(" ", "").replace("_", "").replace("-", ""), "") if found else ""
        if found and key:
            yield from _field(key, found[1].islower(), lines[0].text[found.end() :].strip(), lines)
        else:
            yield Field("", "", lines)


def _field(key: str, lower_case: bool, value: str, lines: Sequence[Line]) -> Iterator[Field]:
    plain = unquoted(value)
    nested = [line for line in lines[1:] if line.kind != "comment"] if len(lines) > 1 else []
    if key == "check":
        if not value and (code := [line.text for line in nested if line.kind == "code"]):
            yield Field(key, "\n".join(code).strip(), lines)
        elif plain != value or (lower_case and value and value[0] != "`" and not re.match(_SENTENCE, value)):
            yield Field(key, plain, lines)
        elif not value and nested and all(unquoted(line.text) != line.text for line in nested):
            yield from (Field(key, unquoted(line.text), lines) for line in nested)
        else:
            yield from _field("criteria", True, value, lines)
    elif key in ("criteria", "instructions", "depends") and value and not nested:
        yield Field(key, value, lines)
    elif key in ("criteria", "instructions"):
        points = [[value]]
        for line in nested:
            if line.kind == "bullet":
                points.append([])
            points[-1].append(line.text)
        yield from (Field(key, text, lines) for point in points if (text := " ".join(point).strip()))
    elif key == "depends":
        yield Field(key, value, lines[:1])
        yield from (Field(key if line.kind == "bullet" else "", line.text, [line]) for line in nested)
    elif key == "priority":
        yield Field(key if lower_case or priority_of(plain) is not None else "", plain, lines)
    elif key == "optional":
        yield Field(key if plain.lower() in SWITCH else "", plain.lower(), lines)
    else:
        # "- Model: `User`" and "- ID: a UUID" describe the work.
        named = lower_case and plain and (key == "id" or plain != value or " " not in value)
        yield Field(key if named else "", plain, lines)


def unquoted(value: str) -> str:
    """The inside of a value that is one code span."""
    if not value.startswith("`"):
        return value
    ticks = len(value) - len(value.lstrip("`"))
    inside = value[ticks:-ticks]
    closed = value.endswith("`" * ticks) and inside.strip() and not inside.endswith("`")
    return inside.strip() if closed and ("`" not in inside or "`" * ticks not in re.findall("`+", inside)) else value


def as_name(value: str) -> str:
    """An id as the value of a field."""
    return value if re.fullmatch(r"[\w.#/ -]+", value) else code_span(value)
