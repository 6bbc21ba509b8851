"""Ids and dependencies inside titles: spec-kit's "T005 Title (depends on T004)" and Kiro's "1.2 Title"."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

_SPEC_KIT_ID = r"T\d{3,9}[a-z]?(?:\.\d{1,9})?"
_NUMBER = r"\d{1,9}(?:\.\d{1,9}){0,9}"
LEADING_ID = re.compile(
    rf"(\*\*|)(?:(?P<spec_kit>{_SPEC_KIT_ID}):?|(?=\d+\.)(?P<number>{_NUMBER})(?P<dot>\.?))\1:?\s+(?=\S)"
)
DEPENDS = r"\((?i:depends on):? ([^()]{1,2000})\)"
DEPENDS_IN_TITLE = re.compile(rf"(?<!\\){DEPENDS}")  # after a backslash it is text


class Name(NamedTuple):
    id: str
    title: str
    is_in_title: bool = False  # the id stood at the start of the title


def read(titles: Sequence[str], given_ids: Sequence[str]) -> tuple[str, list[Name]]:
    """Return the list's format, and each task's id and title. `given_ids` come from `id:` fields, and may be blank."""
    leads = [None if given else LEADING_ID.match(title) for title, given in zip(titles, given_ids)]
    numbered = [lead for lead in leads if lead and lead["number"]]
    # In a list that is not numbered, "2.0 release notes" is a title.
    is_numbered = any(lead["dot"] for lead in numbered) or len(numbered) * 2 > len(leads)
    names = []
    for title, given, lead in zip(titles, given_ids, leads):
        if lead and (lead["spec_kit"] or is_numbered):
            names.append(Name(lead["spec_kit"] or lead["number"], title[lead.end() :], is_in_title=True))
        else:
            names.append(Name(given, title))
    if any(re.fullmatch(_SPEC_KIT_ID, name.id) for name in names if name.id):
        return "spec-kit", names
    if is_numbered:
        return "kiro", names
    return "markdown", names


def ids_in(text: str, format: str) -> list[str]:
    """Return the ids in what follows "depends on" in a title. With none, it is prose."""
    if format == "kiro" and re.fullmatch(r"(?:[\d.,& ]|and|tasks?)+", text):
        return re.findall(_NUMBER, text)
    if format == "spec-kit":
        return re.findall(rf"\b{_SPEC_KIT_ID}\b", text)
    return []


def without_dependencies(title: str, format: str) -> str:
    if "(" not in title:
        return title
    rest = DEPENDS_IN_TITLE.sub(lambda found: "" if ids_in(found[1], format) else found[0], title)
    return re.sub(rf"\\(?={DEPENDS})", "", rest or title)
