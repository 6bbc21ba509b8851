"""A host's settings file: JSON with comments, edited in place so that the rest stays as the user wrote it."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import decode_exactly, encode_like
from ralph_hooks.plans import jsontext
from ralph_hooks.system.files import read_if_present, write_atomic

_BYTE_ORDER_MARK = "\ufeff"


def dig(value: Any, *keys: str) -> Any:
    """Follow keys into nested objects. Return None if one is missing."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def items(value: Any) -> list[Any]:
    """Return the items of what should be a list."""
    if not isinstance(value, list):
        return []
    return value


class SettingsFile:
    """A missing file reads as an empty object. One that is not a JSON object raises UsageError."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved_bytes = read_if_present(path) or b""
        self._saved_text = decode_exactly(self._saved_bytes)
        text = self._saved_text
        if not text.strip(f"{_BYTE_ORDER_MARK} \t\r\n"):
            text = "{}\n"
        try:
            self._set_text(text)
        except (ValueError, RecursionError) as error:
            raise self._invalid(str(error)) from None
        if not isinstance(self.value, dict):
            raise self._invalid("it is not an object")

    def add(self, path: jsontext.Path, value: object, key: str = "") -> None:
        """Add a member at the start of an object or array, where it parts no comment from its line."""
        indent = self._indent_unit()
        parents_line = self._newline() + indent * len(path)
        member = json.dumps(value, indent=indent)
        if key:
            member = f"{json.dumps(key)}: {member}"
        addition = f"\n{member}".replace("\n", parents_line + indent)

        after_bracket = self._json.span(path).start + 1
        if self._json.members(path):
            addition += ","
        elif not self.text[after_bracket].isspace():
            addition += parents_line
        self._set_text(self.text[:after_bracket] + addition + self.text[after_bracket:])

    def remove(self, path: jsontext.Path) -> None:
        """Remove a member and its comma. Comments inside it stay."""
        bare = self._json.text  # with spaces in place of comments
        start, end = self._json.span(path)
        if isinstance(path[-1], str):
            end_of_key = bare.rindex('"', 0, start)
            start = bare.rindex('"', 0, end_of_key)  # our keys have no quote in them
        end_of_previous = len(bare[:start].rstrip())
        start_of_next = len(bare) - len(bare[end:].lstrip())

        characters = list(self.text)
        if bare[start_of_next] == ",":
            characters[start_of_next] = ""
        elif bare[end_of_previous - 1] == ",":
            characters[end_of_previous - 1] = ""
        if not self.text[end_of_previous:start].strip():
            start = end_of_previous
        comments = filter(None, re.findall(jsontext.STRING_OR_COMMENT, self.text[start:end]))
        characters[start:end] = "".join(f" {comment}{self._newline()}" for comment in comments)
        self._set_text("".join(characters))

    def save(self) -> None:
        """Write the changes. A file that is left with nothing in it, not even a comment, is removed."""
        if re.fullmatch(r"\s*\{\s*\}\s*", self.text) and not self.path.is_symlink():
            self.path.unlink(missing_ok=True)
        elif self.text != self._saved_text:
            write_atomic(self.path, encode_like(self.text, self._saved_bytes))

    def _set_text(self, text: str) -> None:
        bare = jsontext.without_comments(text)
        self.text = text
        self._json = jsontext.JsonText(bare)
        self.value: Any = json.loads(bare.removeprefix(_BYTE_ORDER_MARK))

    def _invalid(self, why: str) -> UsageError:
        return UsageError(f"{self.path} is not valid JSON ({why}). Fix it and try again.")

    def _newline(self) -> str:
        if "\r\n" in self.text:
            return "\r\n"
        return "\n"

    def _indent_unit(self) -> str:
        if first_key := re.search(r'\n([ \t]+)"', self._json.text):
            return first_key[1]
        return "  "
