"""Tasks from a document's headings and lists, with no model.

The text may come from a PDF, with no Markdown in it, so headings and bullets are found by looser rules.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from markdown_it import MarkdownIt

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import single_spaced
from ralph_hooks.plans.document import MOST_TASKS, PRIORITIES
from ralph_hooks.plans.markdown.sections import is_optional

_ITEM = re.compile(
    r"(?P<indent> *)(?:(?:[-*+–]|\d{1,3}[.)]|\d{1,3}(?:\.\d{1,3})+\.?)\s+|[•◦▪●·\x7f\uf0b7]\s*)"
    r"(?:\[(?P<mark>[ xX])\]\s+)?(?P<text>\S.*)"
)
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
# A section of this kind holds no work itself, though its sub-sections may.
_BACKGROUND = re.compile(
    r"overview|introduction|background|(executive )?summary|context|purpose|problem( statement)?|motivation|glossary"
    r"|(table of )?contents|references|notes|(target )?audience|success metrics|risks|title|name|version|description"
)
# Nothing under a heading of this kind is work.
_EXCLUDED = re.compile(
    r"(non[- ]?goals?|(explicitly )?out[- ]of[- ]scope|not in scope|won.t have|open questions"
    r"|((technical|design|project|key|known) |assumptions (and|&) )?constraints( (and|&) [\w -]+)?)"
    r"( ?[(:/–—-].*| for .*)?"
)
_PRIORITY_WORDS = {
    "high": r"\b(high priority|must[- ]haves?|p0)\b",
    "medium": r"\b(medium priority|should[- ]haves?|p1)\b",
    "low": r"\b(low priority|could[- ]haves?|p2)\b",
}
_SAMPLE = 1_000_000  # characters that are enough to judge a document by
_MOST_LINES = 1_000_000
_PLAIN = 7  # the level of a heading with no mark, which lies under any that has one


class _Heading(NamedTuple):
    level: int
    title: str


@dataclass
class _Item:
    text: str
    indent: int
    done: bool
    nested: list[str] = field(default_factory=list)

    def continue_with(self, text: str) -> None:
        if self.nested:
            self.nested[-1] += f" {text}"
        else:
            self.text += f" {text}"


@dataclass
class _Section:
    trail: list[_Heading]  # its heading and those above it
    prose: list[str] = field(default_factory=list)
    items: list[_Item] = field(default_factory=list)

    def add_item(self, item: re.Match[str]) -> None:
        indent = len(item["indent"])
        if self.items and indent > self.items[-1].indent + 1:
            self.items[-1].nested.append(item["text"])
        else:
            self.items.append(_Item(item["text"], indent, item["mark"] in ("x", "X")))


def tasks(text: str, optional_sections: Sequence[str]) -> list[Task]:
    """Make a task of each outer list item, and of each section that has text but no list or sub-section."""
    found: list[Task] = []
    sections = _sections(text, optional_sections)
    for section, following in zip(sections, [*sections[1:], _Section([])], strict=True):
        if _holds_work(section):
            has_parts = len(following.trail) > len(section.trail)
            found += _tasks_of(section, has_parts, optional_sections)
    return [task._replace(id=f"T{number}") for number, task in enumerate(found, 1)]


def content_lines(text: str) -> list[str]:
    """Return the lines at a document's start that are not blank, code, or a heading without a box."""
    lines = []
    for line in _visible_lines(text[:_SAMPLE]):
        heading = _HEADING.match(line)
        if heading and heading[2].startswith(("[ ]", "[x]", "[X]")):
            lines.append(heading[2])
        elif line.strip() and not heading:
            lines.append(line)
    return lines


def from_json(value: Any, level: int = 1) -> str:
    """Write JSON as an outline: keys are headings, and arrays are lists."""
    if isinstance(value, list):
        return "".join(_json_item(item) for item in value)
    text = ""
    for key, inner in value.items():
        if isinstance(inner, (dict, list)):
            text += f"{'#' * min(level, 6)} {_flat(key).replace('_', ' ')}\n{from_json(inner, level + 1)}"
    return text


def _json_item(item: Any) -> str:
    for key in ("title", "name", "summary", "description", "text"):
        if isinstance(item, dict) and item.get(key):
            nested = [f"  - {_flat(name)}: {_flat(inner)}\n" for name, inner in item.items() if name != key]
            return f"- {_flat(item[key])}\n" + "".join(nested)
    return f"- {_flat(item)}\n"


def _flat(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{_flat(key)}: {_flat(inner)}" for key, inner in value.items())
    if isinstance(value, list):
        return "; ".join(_flat(item) for item in value)
    return single_spaced(str(value))


def _holds_work(section: _Section) -> bool:
    names = [_name(heading.title) for heading in section.trail]
    if any(_EXCLUDED.fullmatch(name) for name in names):
        return False
    return not (names and _BACKGROUND.fullmatch(names[-1]))


def _tasks_of(section: _Section, has_parts: bool, optional_sections: Sequence[str]) -> list[Task]:
    optional = any(is_optional(heading.title, optional_sections) for heading in section.trail)
    base = Task("", "", optional=optional, priority=_priority(section))
    title = section.trail[-1].title if section.trail else ""
    if section.items:
        base = base._replace(detail=f"From the section: {title}" if title else "")
        return [base._replace(title=item.text, done=item.done, criteria=tuple(item.nested)) for item in section.items]
    if title and section.prose and not has_parts:
        return [base._replace(title=title, detail="\n".join(section.prose))]
    return []


def _priority(section: _Section) -> int:
    """Return the priority that the nearest heading gives."""
    for heading in reversed(section.trail):
        for rank, words in reversed(_PRIORITY_WORDS.items()):
            if re.search(words, _name(heading.title)):
                return PRIORITIES[rank]
    return PRIORITIES["medium"]


def _name(heading: str) -> str:
    """Reduce a heading to its words, without the number or symbol before them."""
    return single_spaced(re.sub(r"^[\W\d]+", "", heading).casefold())


def _visible_lines(text: str) -> list[str]:
    """Return the lines outside front matter, comments and code fences."""
    text = re.sub(r"\A---\n(?:.*\n){0,100}?---\n", "", text).replace("\xa0", " ").expandtabs(4)
    hidden: set[int] = set()
    if any(opener in text for opener in ("```", "~~~", "<!--")):  # parsing is slow, and most documents have none
        for token in MarkdownIt().disable(["code", "inline"]).parse(text):
            is_comment = token.type == "html_block" and token.content.lstrip().startswith("<!--")
            if token.map and (token.type == "fence" or is_comment):
                hidden.update(range(*token.map))
    return [line.rstrip() for number, line in enumerate(text.split("\n")) if number not in hidden]


def _heading(line: str, following: str, optional_sections: Sequence[str]) -> _Heading | None:
    if marked := _HEADING.match(line):
        return _Heading(len(marked[1]), marked[2].strip("#*_: "))
    title = line.strip("*_: ")
    if not title or len(title) > 80 or line.startswith(" "):
        return None
    is_item = bool(_ITEM.match(line))
    if not is_item and re.fullmatch("={3,}|-{3,}", following):
        return _Heading(1 if following.startswith("=") else 2, title)
    # Plain text and PDF mark no headings. Those that change the meaning of a list still have to be seen.
    leads_list = not is_item and _ITEM.match(following) and title[0].isupper() and not title.endswith(".")
    is_bullet = is_item and not line[0].isdigit()  # "2. Requirements" may be a heading; "- Notes" is not
    if leads_list or (not is_bullet and _is_known_title(title, optional_sections)):
        return _Heading(_PLAIN, title)
    return None


def _is_known_title(title: str, optional_sections: Sequence[str]) -> bool:
    name = _name(title)
    excluded = _EXCLUDED.fullmatch(name)
    return bool(
        name in {section.casefold() for section in optional_sections}
        or _BACKGROUND.fullmatch(name)
        or (excluded and not re.search(r": \w| for ", name))  # or it is a sentence
        or re.fullmatch(r"(\w+ ){0,2}(requirements|features)", name)
    )


def _sections(text: str, optional_sections: Sequence[str]) -> list[_Section]:
    if text.count("\n") > _MOST_LINES:
        raise UsageError(f"The document has more than {_MOST_LINES:,} lines. Split it up.")
    sections = [_Section([])]
    lines = [*_visible_lines(text), "", ""]
    in_item = False
    for number, line in enumerate(lines[:-2]):
        section = sections[-1]
        if max(len(sections), len(section.items)) > MOST_TASKS:
            raise UsageError(f"The document has more than {MOST_TASKS:,} sections or items. Split it up.")
        following = lines[number + 1] or lines[number + 2].strip("-=")
        if not line.strip("-=*_ "):
            in_item = False
        elif heading := _heading(line, following, optional_sections):
            above = [outer for outer in section.trail if outer.level < heading.level]
            sections.append(_Section([*above, heading]))
            in_item = False
        elif item := _ITEM.match(line):
            section.add_item(item)
            in_item = True
        elif in_item and (line[0] == " " or line[0].islower()):
            section.items[-1].continue_with(line.strip())
        else:
            section.prose.append(line.strip())
            in_item = False
    return sections
