"""Editing JSON in place. Writing it out again would change its spacing, escapes and numbers."""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Union

from ralph_hooks.plans.document import Edit

Path = tuple[Union[str, int], ...]
STRING_OR_COMMENT = r'(?s)"(?:\\.|[^"\\])*"|(//[^\r\n]*|/\*.*?\*/)'


class Number(str):
    """A number as it was written: the id 1.10 is not 1.1."""


class Span(NamedTuple):
    start: int
    end: int


def path_text(path: Sequence[str | int]) -> str:
    return "$" + "".join(f"[{step}]" if isinstance(step, int) else f".{step[:60]}" for step in path)


def without_comments(text: str) -> str:
    """Turn comments into spaces, so that a position means the same in both texts."""

    def blank_comment(found: re.Match[str]) -> str:
        return re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0]

    return re.sub(STRING_OR_COMMENT, blank_comment, text)


class JsonText:
    """A JSON text that knows where each value lies. Raises ValueError or RecursionError unless the text is JSON."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._decoder = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=Number)
        self._gap = re.compile(r"[\s,:]*")
        start = len(text) - len(text.lstrip("\ufeff \t\r\n"))
        self.value: Any = self._decoder.decode(text.replace("\ufeff", " ", text.count("\ufeff", 0, start)))
        self._root = Span(start, len(text.rstrip()))
        self._members: dict[Path, dict[str | int, Span]] = {}

    def span(self, path: Path) -> Span:
        return self.members(path[:-1])[path[-1]] if path else self._root

    def source(self, path: Path) -> str:
        return self.text[slice(*self.span(path))]

    def line(self, path: Path) -> int:
        return bisect_left(self._line_breaks, self.span(path).start) + 1

    @cached_property
    def _line_breaks(self) -> list[int]:
        return [found.start() for found in re.finditer(r"\r\n?|\n", self.text)]

    def has_object_at(self, path: Path) -> bool:
        """Say whether a path leads to an object that is not empty."""
        value = self.value
        try:
            for step in path:
                value = value[step]
        except (LookupError, TypeError):
            return False
        return isinstance(value, dict) and bool(value)

    def members(self, path: Path) -> dict[str | int, Span]:
        """Return where the values of an object or array lie."""
        if path not in self._members:
            start, end = self.span(path)
            found: dict[str | int, Span] = {}
            position = self._skip(start + 1)
            while position < end - 1:
                key: str | int = len(found)
                if self.text[start] == "{":
                    key, position = self._decoder.raw_decode(self.text, position)
                    position = self._skip(position)
                found[key] = Span(position, self._decoder.raw_decode(self.text, position)[1])
                position = self._skip(found[key].end)
            self._members[path] = found
        return self._members[path]

    def _skip(self, position: int) -> int:
        gap = self._gap.match(self.text, position)
        return gap.end() if gap else position

    def margin(self, path: Path) -> str:
        """Return the white space before the first member of an object or array."""
        start = self.span(path).start + 1
        return self.text[start : self._skip(start)][-200:]

    def edit_to_set(self, path: Path, key: str, source: str) -> Edit:
        """Set a member of an object that is not empty."""
        members = self.members(path)
        if key in members:
            return Edit(*members[key], source)
        end = max(span.end for span in members.values())
        return Edit(end, end, f",{self.margin(path) or ' '}{json.dumps(key)}: {source}")

    def edits_to_remove(self, path: Path, indexes: Collection[int]) -> list[Edit]:
        """Remove members of an array, each with one comma."""
        spans = list(self.members(path).values())
        first = next((index for index in range(len(spans)) if index not in indexes), None)
        if first is None:
            return [Edit(*self.span(path), "[]")]
        later = [Edit(spans[index - 1].end, spans[index].end) for index in indexes if index > first]
        return [Edit(spans[0].start, spans[first].start), *later]

    def edits_to_insert(self, path: Path, sources: Mapping[int, Sequence[str]]) -> list[Edit]:
        """Add to an array that is not empty, after the members with these indexes; -1 is the start."""
        spans = self.members(path)
        comma = "," + (self.margin(path) or " ")
        edits = []
        for index, added in sources.items():
            if index < 0:
                edits.append(Edit(spans[0].start, spans[0].start, comma.join(added) + comma))
            else:
                edits.append(Edit(spans[index].end, spans[index].end, comma + comma.join(added)))
        return edits
