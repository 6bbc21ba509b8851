"""`.ralphrc`: shell-style assignments, parsed and never run."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

_ASSIGNMENT = re.compile(r"[ \t\xa0]*(?:export[ \t]+)?([A-Za-z_]\w*)(?:[ \t]+=[ \t]*|=)")
_VARIABLE = re.compile(
    r"\$(?:(?P<bare>[A-Za-z_]\w*)|\{(?P<braced>[A-Za-z_]\w*)(?:(?P<if_empty>:?)[-=](?P<default>[^{}`$\n]*))?\})"
)
_LINE_END = re.compile(r"[ \t]*(?:;[ \t]*)?(?:#[^\n]*)?(?:\n|\Z)")
_CLOSING_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’"}
_BLOCK_STARTS = ("if", "case", "for", "while", "until")
_BLOCK_ENDS = ("fi", "esac", "done", "}")
# In characters. Variables can make values far longer than the file.
_LONGEST_VALUE = 10_000
_LONGEST_IN_ALL = 2_000_000


class Entry(NamedTuple):
    value: str
    line: int


class IgnoredLine(NamedTuple):
    """A line that only a shell could read."""

    line: int
    text: str


class Contents(NamedTuple):
    entries: dict[str, Entry]  # by key
    ignored: list[IgnoredLine]


def parse(text: str, environment: Mapping[str, str]) -> Contents:
    """Read the assignments, and note each line that is passed over."""
    return _FileReader(text, environment).read()


def variables_used(text: str) -> set[str]:
    """Return the names that the file refers to with a `$`."""
    return {found["bare"] or found["braced"] for found in _VARIABLE.finditer(text)}


class _NeedsShell(Exception):
    def __init__(self, position: int = 0) -> None:
        self.position = position  # how far the text had been read


class _FileReader:
    def __init__(self, text: str, environment: Mapping[str, str]) -> None:
        self.text = text
        self.variables = dict(environment)
        self.contents = Contents({}, [])
        self.line = 1
        self.open_blocks = 0
        self.failed_up_to = 0  # how far a value that could not be read ran on
        self.room = _LONGEST_IN_ALL

    def read(self) -> Contents:
        start = 0
        while start < len(self.text):
            end = self._read_statement(start)
            self.line += self.text.count("\n", start, end)
            start = end
        return self.contents

    def _read_statement(self, start: int) -> int:
        """Read what begins on this line, and return where it ends."""
        end = self.text.find("\n", start) + 1 or len(self.text)
        words = self.text[start:end].split()
        if not words or words[0].startswith("#"):
            return end
        if words[0] in _BLOCK_STARTS or words[-1] == "{":
            self.open_blocks += 1
        try:
            end = self._read_assignment(start, end)
        except _NeedsShell as failure:
            self.failed_up_to = max(self.failed_up_to, failure.position)
            self.contents.ignored.append(IgnoredLine(self.line, self.text[start:end]))
        if self.open_blocks and words[-1].rstrip(";") in _BLOCK_ENDS:
            self.open_blocks -= 1
        return end

    def _read_assignment(self, start: int, line_end: int) -> int:
        assignment = _ASSIGNMENT.match(self.text, start)
        # Whether an assignment inside `if` or a function applies is for a shell to say.
        if not assignment or self.open_blocks or self.room < 0:
            raise _NeedsShell
        limit = len(self.text)
        if start < self.failed_up_to:
            # Where an earlier value has run on and failed, each keeps to its line, or reading would be quadratic.
            limit = line_end - 1 if self.text[line_end - 1] == "\n" else line_end
        reader = _ValueReader(self.text, assignment.end(), self.variables)
        value = reader.read(limit)
        key = assignment[1]
        self.room -= len(value)
        self.variables[key] = value
        self.contents.entries[key] = Entry(value, self.line)
        return reader.position


class _ValueReader:
    """Reads one shell word, with its quotes, escapes and variables."""

    def __init__(self, text: str, start: int, variables: Mapping[str, str]) -> None:
        self.text = text
        self.start = start
        self.variables = variables
        self.position = start
        self.closing_quote = ""  # while inside quotes

    def read(self, limit: int) -> str:
        """Return the value, which must end by `limit`, and move on to the next line."""
        value = ""
        while self.closing_quote or not self._is_at_word_end():
            if self.position >= limit or len(value) > _LONGEST_VALUE:
                raise _NeedsShell(self.position)
            value += self._next_piece()
        line_end = _LINE_END.match(self.text, self.position)
        if not line_end or self.position > limit or len(value) > _LONGEST_VALUE:
            raise _NeedsShell(self.position)
        self.position = line_end.end()
        return value

    def _is_at_word_end(self) -> bool:
        return self.position == len(self.text) or self.text[self.position] in " \t\n;"

    def _next_piece(self) -> str:
        """Read a character, an escape or a variable, and return what it stands for."""
        at = self.position
        char = self.text[at]
        self.position += 1
        if char == self.closing_quote:
            self.closing_quote = ""
            return ""
        if self.closing_quote in ("'", "’"):
            return char
        # An editor's curly quote counts only at the start: further on it is an apostrophe.
        if not self.closing_quote and char in _CLOSING_QUOTES and (char.isascii() or at == self.start):
            self.closing_quote = _CLOSING_QUOTES[char]
            return ""
        following = self.text[at + 1 : at + 2]
        if char == "\\" and (not self.closing_quote or following in '"\\$`\n'):
            self.position += len(following)
            return following.strip("\n")
        if variable := _VARIABLE.match(self.text, at):
            self.position = variable.end()
            return self._expand(variable)
        is_operator = not self.closing_quote and char in "|&<>()"
        if is_operator or self.text.startswith(("`", "$(", "${"), at):
            raise _NeedsShell(at)
        return char

    def _expand(self, variable: re.Match[str]) -> str:
        value = self.variables.get(variable["bare"] or variable["braced"])
        if value is None or (variable["if_empty"] and not value):
            return (variable["default"] or "").strip("\"'")
        return value
