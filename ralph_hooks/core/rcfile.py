"""`.ralphrc`: shell-style assignments, parsed and never run."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

_ASSIGNMENT = re.compile(r"[ \t\xa0]*(?:export[ \t]+)?([A-Za-z_]\w*)(?:[ \t]+=[ \t]*|=)")
_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?:(:?)[-=]([^{}`$\n]*))?\})")
_LINE_END = re.compile(r"[ \t]*(?:;[ \t]*)?(?:#[^\n]*)?(?:\n|\Z)")
_CLOSERS = {'"': '"', "'": "'", "“": "”", "‘": "’"}
_LONGEST, _LONGEST_IN_ALL = 10_000, 2_000_000  # characters; variables can make values far longer than the file


class Entry(NamedTuple):
    value: str
    line: int


class _NeedsShell(Exception):
    def __init__(self, at: int = 0) -> None:
        self.at = at  # how far the text had been read


def parse(text: str, environment: Mapping[str, str]) -> tuple[dict[str, Entry], list[str]]:
    """The assignments, and a warning for each line that was passed over."""
    entries: dict[str, Entry] = {}
    variables, warnings = dict(environment), []
    at, line, nesting, doubtful, room = 0, 1, 0, 0, _LONGEST_IN_ALL
    while at < len(text):
        end = text.find("\n", at) + 1 or len(text)
        words = text[at:end].split()
        if words and not words[0].startswith("#"):
            # Whether an assignment inside `if` or a function applies is for a shell to say.
            nesting += words[0] in ("if", "case", "for", "while", "until") or words[-1] == "{"
            try:
                assignment = _ASSIGNMENT.match(text, at)
                if not assignment or nesting or room < 0:
                    raise _NeedsShell
                # Where an earlier value has run on and failed, each keeps to its line, or reading would be quadratic.
                last = end - (text[end - 1] == "\n") if at < doubtful else len(text)
                value, end = _value(text, assignment.end(), last, variables)
                room -= len(value)
                entries[assignment[1]], variables[assignment[1]] = Entry(value, line), value
            except _NeedsShell as failure:
                doubtful = max(doubtful, failure.at)
                warnings.append(f".ralphrc line {line} needs a shell, so it is ignored. Write KEY='value' instead.")
            nesting -= bool(nesting) and words[-1].rstrip(";") in ("fi", "esac", "done", "}")
        at, line = end, line + text.count("\n", at, end)
    return entries, warnings


def _value(text: str, at: int, last: int, variables: Mapping[str, str]) -> tuple[str, int]:
    value, closer, start = "", "", at
    while closer or not (at == len(text) or text[at] in " \t\n;"):
        if at >= last or len(value) > _LONGEST:
            raise _NeedsShell(at)
        char, step = text[at], 1
        if char == closer:
            closer = ""
        elif closer in ("'", "’"):
            value += char
        elif not closer and char in _CLOSERS and (char.isascii() or at == start):
            closer = _CLOSERS[char]
        elif char == "\\" and (not closer or text[at + 1 : at + 2] in '"\\$`\n'):
            value, step = value + text[at + 1 : at + 2].strip("\n"), min(2, len(text) - at)
        elif variable := _VARIABLE.match(text, at):
            known = variables.get(variable[1] or variable[2])
            use_default = known is None or (variable[3] and not known)
            value, step = value + ((variable[4] or "").strip("\"'") if use_default else known or ""), len(variable[0])
        elif char == "`" or text.startswith(("$(", "${"), at) or (not closer and char in "|&<>()"):
            raise _NeedsShell(at)
        else:
            value += char
        at += step
    end = _LINE_END.match(text, at)
    if not end or at > last or len(value) > _LONGEST:
        raise _NeedsShell(at)
    return value, end.end()
