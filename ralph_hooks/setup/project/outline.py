"""Tasks from a document's headings and lists, with no model."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task
from ralph_hooks.plans.document import MOST_TASKS

_ITEM = re.compile(
    r"( *)(?:(?:[-*+–]|\d{1,3}[.)]|\d{1,3}(?:\.\d{1,3})+\.?)\s+|[•◦▪●·\x7f\uf0b7]\s*)(?:\[([ xX])\]\s+)?(\S.*)"
)
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_BACKGROUND = re.compile(
    r"overview|introduction|background|(executive )?summary|context|purpose|problem( statement)?|motivation|glossary"
    r"|(table of )?contents|references|notes|(target )?audience|success metrics|risks|title|name|version|description"
)
_EXCLUDED = re.compile(r"non[- ]?goals?( \(.*\))?|out[- ]of[- ]scope|not in scope|won.t have|open questions")
_PRIORITIES = (
    r"high priority|must[- ]haves?|p0",
    r"medium priority|should[- ]haves?|p1",
    r"low priority|could[- ]haves?|p2",
)
_SAMPLE = 1_000_000  # characters that are enough to judge a document by
_MOST_LINES = 1_000_000
_PLAIN = 7  # the level of a heading with no mark, which lies under any that has one


@dataclass
class _Item:
    text: str
    indent: int
    done: bool
    under: list[str] = field(default_factory=list)


@dataclass
class _Section:
    trail: list[tuple[int, str]]  # its heading and those above it, with their levels
    prose: list[str] = field(default_factory=list)
    items: list[_Item] = field(default_factory=list)


def tasks(text: str, optional_sections: Sequence[str]) -> list[Task]:
    """Each outer list item is a task, and so is a section that has text but no list."""
    optional, found = {name.casefold() for name in optional_sections}, list[Task]()
    sections = _sections(text, optional)
    for section, following in zip(sections, [*sections[1:], _Section([])], strict=True):
        names = [_name(title) for _, title in section.trail]
        if any(map(_EXCLUDED.fullmatch, names)) or (names and _BACKGROUND.fullmatch(names[-1])):
            continue
        ranks = [
            rank for name in names for rank, words in enumerate(_PRIORITIES, 1) if re.search(rf"\b({words})\b", name)
        ]
        base = Task("", "", optional=not optional.isdisjoint(names), priority=ranks[-1] if ranks else 2)
        heading = section.trail[-1][1] if names else ""
        detail = f"From the section: {heading}" if heading else ""
        found += [
            base._replace(title=item.text, done=item.done, detail=detail, criteria=tuple(item.under))
            for item in section.items
        ]
        if heading and section.prose and not section.items and len(following.trail) <= len(section.trail):
            found.append(base._replace(title=heading, detail="\n".join(section.prose)))
    return [task._replace(id=f"T{number}") for number, task in enumerate(found, 1)]


def is_checklist(text: str) -> bool:
    """A document that merely has a few boxes to tick is not one."""
    lines = [line for line in _lines(text[:_SAMPLE]) if line.strip() and not _HEADING.match(line)]
    boxes = sum(bool(re.match(r" *(?:\S{1,5} +)?\[[ xX~-]?\](?!\()", line)) for line in lines)
    return boxes * 3 >= max(1, sum(line[0] != " " for line in lines))


def from_json(value: Any, level: int = 1) -> str:
    """JSON as an outline: keys are headings, and arrays are lists."""
    if isinstance(value, dict):
        return "".join(
            f"{'#' * min(level, 6)} {_flat(key).replace('_', ' ')}\n{from_json(inner, level + 1)}"
            for key, inner in value.items()
            if isinstance(inner, (dict, list))
        )
    lines = []
    for item in value:
        fields = dict(item) if isinstance(item, dict) else {"title": item}
        key = next((key for key in ("title", "name", "summary", "description", "text") if fields.get(key)), "")
        lines.append(f"- {_flat(fields.pop(key) if key else item)}\n")
        lines += [f"  - {_flat(name)}: {_flat(inner)}\n" for name, inner in fields.items() if key]
    return "".join(lines)


def _flat(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{_flat(key)}: {_flat(inner)}" for key, inner in value.items())
    return "; ".join(map(_flat, value)) if isinstance(value, list) else " ".join(str(value).split())


def _name(heading: str) -> str:
    return " ".join(heading.lstrip("0123456789.) ").casefold().split())


def _lines(text: str) -> Iterator[str]:
    """The lines outside front matter, comments and code."""
    closer = ""
    for line in re.sub(r"\A---\n(?:.*\n){0,100}?---\n", "", text).replace("\xa0", " ").expandtabs(4).split("\n"):
        if closer:
            closer = "" if (closer in line if closer == "-->" else line.strip().startswith(closer)) else closer
        elif fence := re.match(r"\s*(`{3,}(?!.*`)|~{3,})", line):
            closer = fence[1]
        elif line.lstrip().startswith("<!--"):
            closer = "" if "-->" in line else "-->"
        else:
            yield line.rstrip()


def _heading(line: str, following: str, optional: set[str]) -> tuple[int, str] | None:
    if marked := _HEADING.match(line):
        return len(marked[1]), marked[2].strip("#*_: ")
    title = line.strip("*_: ")
    if not title or len(title) > 80 or line[0] == " ":
        return None
    name = _name(title)
    if re.fullmatch("={3,}|-{3,}", following) and not _ITEM.match(line):
        return 1 if following[0] == "=" else 2, title
    # Plain text and PDF mark no headings. Those that change the meaning of a list still have to be seen.
    known = name in optional or _BACKGROUND.fullmatch(name) or _EXCLUDED.fullmatch(name)
    leads_list = _ITEM.match(following) and title[0].isupper() and title[-1] != "." and not _ITEM.match(line)
    return (_PLAIN, title) if known or leads_list or re.fullmatch(r"(\w+ ){0,2}(requirements|features)", name) else None


def _sections(text: str, optional: set[str]) -> list[_Section]:
    if text.count("\n") > _MOST_LINES:
        raise UsageError(f"The document has more than {_MOST_LINES:,} lines. Split it up.")
    sections, lines = [_Section([])], [*_lines(text), "", ""]
    in_item = False
    for number, line in enumerate(lines[:-2]):
        section, item = sections[-1], _ITEM.match(line)
        if max(len(sections), len(section.items)) > MOST_TASKS:
            raise UsageError(f"The document has more than {MOST_TASKS:,} sections or items. Split it up.")
        if not line.strip("-=*_ "):
            in_item = False
        elif heading := _heading(line, lines[number + 1] or lines[number + 2].strip("-="), optional):
            sections.append(_Section([*(above for above in section.trail if above[0] < heading[0]), heading]))
            in_item = False
        elif item:
            if section.items and len(item[1]) > section.items[-1].indent + 1:
                section.items[-1].under.append(item[3])
            else:
                section.items.append(_Item(item[3], len(item[1]), item[2] in ("x", "X")))
            in_item = True
        elif in_item and (line[0] == " " or line[0].islower()):
            last = section.items[-1]
            if last.under:
                last.under[-1] += f" {line.strip()}"
            else:
                last.text += f" {line.strip()}"
        else:
            section.prose.append(line.strip())
            in_item = False
    return sections
