"""Splitting Markdown into lines, and seeing what each one is by itself."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

MARGIN = " \t\u3000\u200b\ufeff>"  # what may stand before a line's text
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_BULLETS = re.compile(r"(?:(?:[-*+•◦▪‣·–—]|\d{1,9}[.)])(?:\s+|$|(?=\[.?\]))){1,9}")
_FENCE = re.compile(r"(`{3,})[^`]*$|(~{3,})")
_FRONT_MATTER = r"---[ \t]*(?:\r\n?|\n)(?=[^\s#])(?s:.*?)[\r\n](?:---|\.\.\.)[ \t]*(?=[\r\n]|\Z)"
_TASK_LINE = r"[\r\n][ \t]*(?:[-*+]|\d{1,9}[.)]) \[[ xX]\] "
_COLOUR = r"(?m)^(?:\x1b\[[0-9;]*m){1,9}"
COMMENT_END = "-->"


class RawLine(NamedTuple):
    number: int
    start: int
    end: int  # after its line break
    whole: str
    margin: str  # its indentation and quote marks, with tabs as spaces
    bullet: str  # with the space after it
    text: str  # after the margin and the bullet
    text_start: int

    @property
    def is_blank(self) -> bool:
        return not self.bullet and not self.text

    @property
    def indent(self) -> int:
        return len(self.margin)

    @property
    def quotes(self) -> int:
        """How many block quotes it is in."""
        return self.margin.count(">")

    @property
    def is_rule(self) -> bool:
        return _is_rule(self.text) and not self.bullet

    @property
    def heading_level(self) -> int:
        """From 1 to 6, or 0 if it does not begin like a heading."""
        level = len(self.text) - len(self.text.lstrip("#"))
        if self.bullet or level > 6 or self.text[level : level + 1].strip():
            return 0
        return level

    @property
    def fence(self) -> str:
        """The backticks or tildes with which it opens a code fence, if it does."""
        found = _FENCE.match(self.text)
        if not found:
            return ""
        return found[1] or found[2]


def tidy(text: str) -> str:
    """Replace what pasting leaves behind by as many harmless characters, so that positions hold."""
    if "\x1b" in text:
        text = re.sub(_COLOUR, lambda found: "\u200b" * len(found[0]), text)
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text.replace("\xa0", " "))


def split(text: str) -> Iterator[RawLine]:
    """Yield the lines that follow the front matter."""
    start = len(text) - len(text.lstrip("\ufeff"))
    front_matter = re.compile(_FRONT_MATTER).match(text, start)
    if front_matter and _is_tasks_between_rules(front_matter[0]):
        front_matter = None
    for number, found in enumerate(_LINE.finditer(text, start), 1):
        if front_matter and found.start() < front_matter.end():
            continue
        whole = found[1]
        rest = whole.lstrip(MARGIN)
        margin_size = len(whole) - len(rest)
        margin = whole[:margin_size].replace("\u200b", "").expandtabs(4)
        rest = rest.rstrip()
        bullets = _BULLETS.match(rest)
        bullet = bullets[0] if bullets and not _is_rule(rest) else ""
        text_start = found.start() + margin_size + len(bullet)
        yield RawLine(number, found.start(), found.end(), whole, margin, bullet, rest[len(bullet) :], text_start)


def _is_tasks_between_rules(block: str) -> bool:
    """Say whether what looks like front matter holds tasks, and does not begin with a key as YAML would."""
    return bool(re.search(_TASK_LINE, block)) and not re.match(r"---\s+[\w-]+:", block)


def _is_rule(text: str) -> bool:
    return text.startswith(("-", "=", "*", "_")) and not text.strip(text[0] + " \t")
