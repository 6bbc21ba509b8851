"""Matching paths against the globs of options such as --clean and --protect, as .gitignore does."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cache

_CLASSES = {
    "[:alnum:]": "a-zA-Z0-9",
    "[:alpha:]": "a-zA-Z",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:space:]": r"\s",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9a-fA-F",
}
# The parts of one name: an escaped character, a set in brackets, a run of stars, or any other character.
_TOKEN = r"\\.|\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\*+|."
# The parts of a set: a class, or a character that may start a range.
_MEMBER = r"(\[:\w+:\])|\\?(.)(?:-\\?(.))?"
_NOTHING = "(?!)"


def matches(path: str, globs: Iterable[str]) -> bool:
    """Say whether the globs select a file, whose path is relative to the project.

    `*` stops at a slash, and `**` does not. A glob without a slash matches at any depth, and a folder takes all that
    is in it. A glob that starts with `!` takes back what earlier ones selected.
    """
    selected = False
    for glob in globs:
        if _compile(glob.removeprefix("!")).fullmatch(path):
            selected = not glob.startswith("!")
    return selected


def escape(path: str) -> str:
    """Return a glob that matches these very characters."""
    return re.sub(r"([*?\[\\ ])", r"\\\1", path)


@cache
def _compile(glob: str) -> re.Pattern[str]:
    if os.name == "nt":
        glob = glob.replace("\\", "/")
    is_anchored = "/" in glob.rstrip("/")
    *folders, last = glob.removeprefix("./").strip("/").split("/")

    pattern = "" if is_anchored else "(?:.*/)?"
    for folder in folders:
        if folder == "**":
            pattern += "(?:.*/)?"
        else:
            pattern += _name_pattern(folder) + "/"
    pattern += _name_pattern(last)
    if glob.endswith("/"):  # only a folder matches
        pattern += "/.+"
    else:
        pattern += "(?:/.+)?"
    return re.compile(pattern, re.DOTALL)


def _name_pattern(name: str) -> str:
    return "".join(_token_pattern(token) for token in re.findall(_TOKEN, name, re.DOTALL))


def _token_pattern(token: str) -> str:
    if token.startswith("*"):
        return "[^/]*"
    if token == "?":
        return "[^/]"
    if token.startswith("["):
        return _set_pattern(token[1:-1])
    return re.escape(token[-1])


def _set_pattern(inside: str) -> str:
    negation = ""
    if inside.startswith(("!", "^")):
        negation = "^"
        inside = inside[1:]
    members = ""
    for name, first, last in re.findall(_MEMBER, inside, re.DOTALL):
        if name:
            members += _CLASSES.get(name, "")
        elif last > first:
            members += f"{re.escape(first)}-{re.escape(last)}"
        else:
            members += re.escape(first)
    if not members:  # as for git, a bracket that is never closed matches nothing
        return _NOTHING
    return f"(?!/)[{negation}{members}]"
