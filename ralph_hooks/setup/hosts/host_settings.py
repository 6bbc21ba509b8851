"""A host's settings file: JSON with comments, edited in place so that the rest stays as the user wrote it."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import encoding_of
from ralph_hooks.plans import jsontext
from ralph_hooks.system.files import read_if_present, write_atomic


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


class SettingsFile:
    """A missing file reads as an empty object. Raises UsageError for one that is not a JSON object."""

    def __init__(self, path: Path) -> None:
        self.path, data = path, read_if_present(path) or b""
        self._encoding = encoding_of(data)
        self._saved = text = data.decode(self._encoding)
        try:
            self._parse(text if text.strip("\ufeff \t\r\n") else "{}\n")
            problem = "" if isinstance(self.value, dict) else "it is not an object"
        except (ValueError, RecursionError) as error:
            problem = str(error)
        if problem:
            raise UsageError(f"{path} is not valid JSON ({problem}). Mend it and try again.")

    def _parse(self, text: str) -> None:
        bare = jsontext.without_comments(text)
        self.text, self._json = text, jsontext.JsonText(bare)
        self.value: Any = json.loads(bare.replace("\ufeff", " ", 1) if bare.startswith("\ufeff") else bare)

    def add(self, path: jsontext.Path, value: object, key: str = "") -> None:
        """Add a member at the start of an object or array, where it parts no comment from its line."""
        at = self._json.span(path).start + 1
        unit = found[1] if (found := re.search(r'\n([ \t]+)"', self._json.text)) else "  "
        newline = ("\r\n" if "\r\n" in self.text else "\n") + unit * len(path)
        member = (f"{json.dumps(key)}: " if key else "") + json.dumps(value, indent=unit)
        end = "," if self._json.members(path) else "" if self.text[at].isspace() else newline
        self._parse(self.text[:at] + f"\n{member}".replace("\n", newline + unit) + end + self.text[at:])

    def remove(self, path: jsontext.Path) -> None:
        """Remove a member and its comma. Comments inside it stay."""
        bare, (start, end) = self._json.text, self._json.span(path)
        if isinstance(path[-1], str):
            start = bare.rindex('"', 0, bare.rindex('"', 0, start))  # our keys have no quote in them
        before, after = len(bare[:start].rstrip()), len(bare) - len(bare[end:].lstrip())
        comma = after if bare[after] == "," else before - 1 if bare[before - 1] == "," else None
        if not self.text[before:start].strip():
            start = before
        comments = filter(None, re.findall(jsontext.STRING_OR_COMMENT, self.text[start:end]))
        newline = "\r\n" if "\r\n" in self.text else "\n"
        characters = list(self.text)
        if comma is not None:
            characters[comma] = ""
        characters[start:end] = "".join(f" {comment}{newline}" for comment in comments)
        self._parse("".join(characters))

    def save(self) -> None:
        """A file that is left with nothing in it, not even a comment, is removed."""
        if re.fullmatch(r"\s*\{\s*\}\s*", self.text) and not self.path.is_symlink():
            self.path.unlink(missing_ok=True)
        elif self.text != self._saved:
            write_atomic(self.path, self.text.encode(self._encoding))
