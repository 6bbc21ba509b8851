"""Reading the number that a command prints, and showing it again."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from ralph_hooks.core.text import one_line

_CHARACTERS_READ = 6000  # from the end of the output
_LARGEST = 1e308  # JSON has no infinity
_ESCAPES = r"\x1b\[[0-9;?]*[A-Za-z]"
_MINUS = "\N{MINUS SIGN}"
# What starts like a number, up to the end of its word. Digits inside a name, as in p95 or v1.2, start none.
# A hyphen after a word is no sign, as in 10-20.
_NUMERIC_WORD = (
    r"(?<!\w)(?<!\w\.)[-+]?(?:(?<!\.)\.)?\d(?:[eE][-+]\d|[.,:]\d|\w)*"
    r"|(?<![\w./-])[-+]?(?i:nan|inf|infinity)(?![\w/-]|\.\w)"
)
_NUMBER = r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"

# Many tools pick a unit to suit the value, so that 980 ms is followed by 1.2 s.
_SECONDS = {
    **dict.fromkeys(("ns", "nsec"), 1e-9),
    **dict.fromkeys(("us", "usec", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s"), 1e-6),
    **dict.fromkeys(("ms", "msec"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    "min": 60.0,
}
_BYTES = {
    **dict.fromkeys(("B", "bytes"), 1.0),
    **dict.fromkeys(("k", "K", "kB", "KB", "kb"), 1e3),
    **dict.fromkeys(("M", "MB", "mb"), 1e6),
    **dict.fromkeys(("G", "GB", "gb"), 1e9),
    "KiB": 2.0**10,
    "MiB": 2.0**20,
    "GiB": 2.0**30,
}


class Reading(NamedTuple):
    value: float
    unit: str  # of time or size; blank if it has no such unit
    line: str  # the one that it stands in


class NoNumber(Exception):
    """The output gives no value. The message is a clause that follows the command's name."""


def read(output: str) -> Reading:
    """Find the last number in some output. One that could be read in two ways raises NoNumber."""
    lines = re.sub(_ESCAPES, "", output[-_CHARACTERS_READ:]).replace(_MINUS, "-").splitlines()
    if len(output) > _CHARACTERS_READ and len(lines) > 1:
        del lines[0]  # it may begin in the middle of a number
    for line in reversed(lines):
        if words := list(re.finditer(_NUMERIC_WORD, line, re.ASCII)):
            return _reading(words[-1], line)
    raise NoNumber("printed no number")


def _reading(word: re.Match[str], line: str) -> Reading:
    number = re.fullmatch(f"({_NUMBER})[A-Za-z]*", word[0], re.ASCII)
    if not number or not math.isfinite(_value(number[1])):
        raise NoNumber(f"ended with '{one_line(word[0], 40)}', which is not a plain number")
    following = re.match(r" *([^\W\d_]+)", line[word.start() + number.end(1) :])
    unit = ""
    if following and (following[1] in _SECONDS or following[1] in _BYTES):
        unit = following[1]
    return Reading(_value(number[1]), unit, one_line(line[max(0, word.start() - 100) :], 160))


def _value(text: str) -> float:
    return float(text.replace(",", "")) + 0.0  # which turns -0 into 0


def in_unit(reading: Reading, unit: str) -> float:
    """Give a reading's value in another unit of the same kind, or else as it is."""
    for sizes in (_SECONDS, _BYTES):
        if reading.unit != unit and reading.unit in sizes and unit in sizes:
            converted = float(f"{reading.value * sizes[reading.unit] / sizes[unit]:.12g}")
            return max(-_LARGEST, min(converted, _LARGEST))
    return reading.value


def parse(text: str) -> float:
    """Read a number that a person typed, such as a target."""
    number = text.strip().replace(_MINUS, "-").removesuffix("%")
    if not re.fullmatch(_NUMBER, number, re.ASCII) or not math.isfinite(_value(number)):
        raise ValueError("is not a number; write one such as 0, 1.5 or 90")
    return _value(number)


def show(value: float) -> str:
    return f"{value:,.12g}"
