"""What the headings above a task say about it."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ralph_hooks.plans.document import PRIORITIES, add_context
from ralph_hooks.plans.markdown.parts import Heading, as_text

_RANK = r"\b(critical|high|medium|low) priority\b|^priority (critical|high|medium|low)\b"
_NUMBERING = r"(?i)^\W*(?:(?:phase|part|step|section|stage|milestone) )?\d[\d.]*[a-z]?[.):]?\s+"
# Not the punctuation of a name, as in "Optional[str] fields" and "Future::poll".
_REMARK_START = r"\s[(\[][^()\[\]]*[)\]](?=\W*$|\s*[(\[:–—-])|:[*_]*\s|—|\s[-–]+\s"
# What may follow a slash or a comma. Other words, as in "Future/Promise support", make the heading a subject.
_PUT_OFF = (
    r"(?:if|when|after|post|not|only|later|for later|backlog|stretch|deferred|ideas|someday|maybe|bonus|polish"
    r"|low priority|out of scope|v\d+)\b"
)
_LONGEST_HEADING = 300


class Section(NamedTuple):
    level: int = 0
    optional: bool = False
    priority: float | None = None
    phase: int = 0  # how many headings that begin with "Phase" have been passed
    context: tuple[str, ...] = ()
    outer: int | None = None  # the index of the section that it is part of


def sections(headings: Sequence[Heading], optional_names: Collection[str]) -> list[Section]:
    """Return a section for each heading."""
    found: list[Section] = []
    chain: list[int] = []  # the sections that we are in, outermost first
    phase = 0
    for heading in headings:
        while chain and found[chain[-1]].level >= heading.level:
            chain.pop()
        outer_index = chain[-1] if chain else None
        outer = Section() if outer_index is None else found[outer_index]
        if words_of(heading.text).startswith("phase "):
            phase += 1
        priority = priority_in(heading.text)
        text = f"{'#' * heading.level} {heading.text}\n{as_text(heading.intro)}".strip()
        chain.append(len(found))
        found.append(
            Section(
                level=heading.level,
                optional=outer.optional or is_optional(heading.text, optional_names),
                priority=outer.priority if priority is None else priority,
                phase=phase,
                context=add_context(outer.context, text),
                outer=outer_index,
            )
        )
    return found


def words_of(text: str) -> str:
    """Reduce a text to its words, in lower case."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def priority_in(heading: str) -> float | None:
    rank = re.search(_RANK, words_of(heading))
    if not rank:
        return None
    return PRIORITIES[rank[1] or rank[2]]


def is_optional(heading: str, names: Collection[str]) -> bool:
    """Say whether a heading is one of these names, perhaps with a number or a remark, or has one in brackets."""
    heading = heading[:_LONGEST_HEADING]
    unnumbered = re.sub(_NUMBERING, "", heading).lstrip("-–— ")
    without_remark = re.split(_REMARK_START, unnumbered)[0]
    readings = [heading, unnumbered, without_remark]
    readings += re.findall(r"\(([^()]*)\)(?:\W*$|:)", heading)
    wanted = {words_of(name) for name in names} - {""}
    if any(words_of(reading) in wanted for reading in readings):
        return True
    first, *others = [words_of(part) for part in re.split("[/,]", without_remark)]
    return first in wanted and all(_puts_off(other, wanted) for other in others)


def _puts_off(words: str, optional_names: Collection[str]) -> bool:
    return words in optional_names or bool(re.match(_PUT_OFF, words))
