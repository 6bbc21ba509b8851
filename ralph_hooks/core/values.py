"""The kinds of value that a setting can take. Each parser raises ValueError with what it expected."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ralph_hooks.core import numbers
from ralph_hooks.core.text import duration, single_spaced

T = TypeVar("T")
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,12})?"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_MULTIPLES = {"k": 1000, "m": 1_000_000}
_SWITCH_WORDS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


class Kind(Generic[T]):
    """How a value is named in the help, read from text and shown again."""

    def __init__(self, metavar: str, parse: Callable[[str], T], show: Callable[[Any], str] = str) -> None:
        self.metavar = metavar
        self.parse = parse
        self.show = show


def _count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}|[0-9]{1,3}([,_][0-9]{3}){1,4}", text):
        raise ValueError("is not a whole number; write one such as 10")
    return int(re.sub("[,_]", "", text))


def _tokens(text: str) -> int:
    if short := re.fullmatch(f"({_NUMBER})([km])", text.lower()):
        return round(float(short[1]) * _MULTIPLES[short[2]])
    return _count(text)


def _duration(bare_unit: str = "") -> Callable[[str], float]:
    """Make a parser of durations. A number with no unit is taken in `bare_unit`; zero needs none."""

    def parse(text: str) -> float:
        if re.fullmatch(_NUMBER, text):
            text += "s" if float(text) == 0 else bare_unit
        if not re.fullmatch(f"({_NUMBER}[smhd]){{1,4}}", text.lower()):
            raise ValueError("is not a duration; write one such as 90s, 15m or 8h")
        return sum(float(n) * _SECONDS[unit] for n, unit in re.findall(f"({_NUMBER})(.)", text.lower()))

    return parse


def _clock(text: str) -> str:
    found = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", text)
    if not found:
        raise ValueError("is not a time of day; write one such as 06:30 or 23:00")
    return f"{int(found[1]):02}:{found[2]}"


def _money(text: str) -> float:
    if not re.fullmatch(rf"\$?({_NUMBER}|\.[0-9]{{1,12}})", text):
        raise ValueError("is not an amount of dollars; write one such as 5 or 0.50")
    return float(text.lstrip("$"))


def _number(text: str) -> float | None:
    return numbers.parse(text)


def _switch(text: str) -> bool:
    if text.lower() not in _SWITCH_WORDS:
        raise ValueError("is neither true nor false")
    return _SWITCH_WORDS[text.lower()]


def _text(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("is empty or not text; give a value, or leave the option out")
    return text


def _promise(text: str) -> str:
    inner = single_spaced(text.strip().removeprefix("<promise>").removesuffix("</promise>"))
    if not inner or len(inner) > 200 or re.search("</?(promise|blocked)>", inner):
        raise ValueError("is not a promise; write a short phrase such as DONE")
    return inner


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def text(metavar: str) -> Kind[str]:
    return Kind(metavar, _text)


def several(metavar: str) -> Kind[list[str]]:
    """Make the kind of an option that can be repeated."""
    return Kind(metavar, lambda value: [_text(value)], ", ".join)


def choice(*names: str) -> Kind[str]:
    def parse(value: str) -> str:
        if value.lower() not in names:
            raise ValueError(f"is not one of {', '.join(names)}")
        return value.lower()

    return Kind("|".join(names), parse)


COUNT = Kind("N", _count)
TOKENS = Kind("N", _tokens)
DURATION = Kind("D", _duration(), duration)
MINUTES = Kind("MIN", _duration("m"), duration)
HOURS = Kind("H", _duration("h"), duration)
CLOCK = Kind("HH:MM", _clock)
MONEY = Kind("USD", _money, "{:g}".format)
NUMBER = Kind("N", _number, "{:.12g}".format)
SWITCH = Kind("", _switch, lambda on: "on" if on else "off")
PROMISE = Kind("TEXT", _promise)
NAMES: Kind[list[str]] = Kind("LIST", _names, ", ".join)
