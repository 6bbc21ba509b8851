"""When a usage limit ends, read from an agent's error message."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone, tzinfo

SOON = 60  # the wait after a reset that has passed already
JUST_PAST = 1800  # a clock time further back than this is tomorrow's
FURTHEST = 40 * 86400  # limits last a month at most, so a later time is a misreading

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_ZONES = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4, "CET": 1, "CEST": 2, "JST": 9}

_LEAD = r"\b(?:resets?|retry|try again)\b"
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) ?(ms|milliseconds?|d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)(?![a-z])"
_EPOCH = r"limit reached\|(\d{10})(?:\d{3})?\b"
_RELATIVE = rf"{_LEAD} (?:in|after):? (?:about |~)?((?:{_AMOUNT},? ?(?:and )?)+)"
_ISO = rf"(?:{_LEAD}|\bregain access)(?: at| on|:)? (\d{{4}}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d(?::\d\d)?)(?:\.\d+)? ?"
_CLOCK = (
    rf"{_LEAD}(?: at| on|:)? (?:(?P<weekday>{'|'.join(_DAYS)})[a-z]*,? (?:at )?)?"
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]*\.? (?P<day>\d\d?)(?:st|nd|rd|th)?(?:,? (?P<year>\d{{4}}))?,? (?:at )?)?"
    r"(?P<hour>\d\d?)(?=:\d\d| ?[ap]\.?m\b)(?::(?P<minute>\d\d))?(?::\d\d)? ?(?:(?P<half>[ap])\.?m\b\.?)?"
)


def reset_time(text: str, now: float) -> float:
    """The moment to try again, which is never in the past, or 0 when the text gives none."""
    with suppress(ValueError, OverflowError, OSError):  # no such date, hour or zone
        return coming(_stated(" ".join(text.split()), now), now)
    return 0


def coming(moment: float, now: float) -> float:
    """A stated reset as a moment to wait for."""
    if not 0 < moment <= now + FURTHEST:
        return 0
    return moment if moment > now else now + SOON


def _stated(text: str, now: float) -> float:
    if found := re.search(_EPOCH, text, re.I):
        return float(found[1])
    if found := re.search(_RELATIVE, text, re.I):
        amounts = re.findall(_AMOUNT, found[1].lower())
        return now + sum(float(n) * (0.001 if unit[:3] in ("ms", "mil") else _UNITS[unit[0]]) for n, unit in amounts)
    if found := re.search(_ISO, text, re.I):
        return datetime.fromisoformat(f"{found[1]}T{found[2]}").replace(tzinfo=_zone(text[found.end() :])).timestamp()
    if found := re.search(_CLOCK, text, re.I):
        return _next(found, _zone(text[found.end() :]), now)
    return 0


def _next(found: re.Match[str], zone: tzinfo | None, now: float) -> float:
    hour, minute = int(found["hour"]), int(found["minute"] or 0)
    if found["half"]:
        if not 1 <= hour <= 12:
            return 0
        hour = hour % 12 + 12 * (found["half"].lower() == "p")
    moments = sorted(
        # When the clocks go back, an hour happens twice.
        datetime(day.year, day.month, day.day, hour, minute, tzinfo=zone, fold=fold).timestamp()
        for day in _days(found, datetime.fromtimestamp(now, zone).date())
        for fold in (0, 1)
    )
    if found["month"]:
        return min(moments, key=lambda moment: abs(moment - now), default=0)
    return next(moment for moment in moments if moment >= now - JUST_PAST)


def _days(found: re.Match[str], today: date) -> Iterator[date]:
    if found["month"]:
        for year in [int(found["year"])] if found["year"] else range(today.year - 1, today.year + 2):
            with suppress(ValueError):
                yield date(year, _MONTHS.index(found["month"].lower()) + 1, int(found["day"]))
        return
    for ahead in range(-1, 9):
        day = today + timedelta(ahead)
        if not found["weekday"] or _DAYS[day.weekday()] == found["weekday"].lower():
            yield day


def _zone(text: str) -> tzinfo | None:
    """The zone named at the start of the text. None is this machine's, which is the one that an agent prints in."""
    text = text.lstrip(" (")
    if found := re.match(r"(?:GMT|UTC)?([-+−])(\d\d?)(?::?(\d\d))?\b", text):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(offset if found[1] == "+" else -offset)
    if re.match(r"(?:GMT|UTC|Z)\b", text):
        return timezone.utc
    if found := re.match(r"[A-Za-z]+(?:/[\w+-]{1,30}){1,2}", text):
        from zoneinfo import ZoneInfo

        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(found[0])
    if (found := re.match(r"[A-Z]{3,4}\b", text)) and found[0] in _ZONES:
        return timezone(timedelta(hours=_ZONES[found[0]]))
    return None
