"""When a usage limit ends, read from an agent's error message."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

SOON = 60  # the wait after a reset that has passed already
JUST_PAST = 1800  # a clock time further back than this is tomorrow's
FURTHEST = 40 * 86400  # limits last a month at most, so a later time is a misreading

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_SECONDS_BY_INITIAL = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_ZONES = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4, "CET": 1, "CEST": 2, "JST": 9}

_LEAD = r"\b(?:resets?|retry|try again)\b"
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) ?(ms|milliseconds?|d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)(?![a-z])"
_EPOCH = r"limit reached\|(\d{10})(?:\d{3})?\b"
_RELATIVE = rf"(?:{_LEAD} (?:in|after):?|\bplease wait) (?:about |~)?((?:{_AMOUNT},? ?(?:and )?)+)"
_ISO = rf"(?:{_LEAD}|\bregain access)(?: at| on|:)? (\d{{4}}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d(?::\d\d)?)(?:\.\d+)? ?"
_CLOCK = (
    rf"{_LEAD}(?: at| on|:)? (?:(?P<weekday>{'|'.join(_DAYS)})[a-z]*,? (?:at )?)?"
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]*\.? (?P<day>\d\d?)(?:st|nd|rd|th)?(?:,? (?P<year>\d{{4}}))?,? (?:at )?)?"
    r"(?P<hour>\d\d?)(?=:\d\d| ?[ap]\.?m\b)(?::(?P<minute>\d\d))?(?::\d\d)? ?(?:(?P<half>[ap])\.?m\b\.?)?"
)


def reset_time(text: str, now: float) -> float:
    """Return the moment to try again, which is never in the past, or 0 when the text gives none."""
    try:
        moment = _stated(" ".join(text.split()), now)
    except (ValueError, OverflowError, OSError):  # no such date, hour or zone
        return 0
    return coming(moment, now)


def coming(moment: float, now: float) -> float:
    """Turn a stated reset into a moment to wait for, or 0 if it cannot be right."""
    if moment <= 0 or moment > now + FURTHEST:
        return 0
    return moment if moment > now else now + SOON


def _stated(text: str, now: float) -> float:
    if found := re.search(_EPOCH, text, re.IGNORECASE):
        return float(found[1])
    if found := re.search(_RELATIVE, text, re.IGNORECASE):
        amounts = re.findall(_AMOUNT, found[1].lower())
        return now + sum(float(number) * _seconds_in(unit) for number, unit in amounts)
    if found := re.search(_ISO, text, re.IGNORECASE):
        moment = datetime.fromisoformat(f"{found[1]}T{found[2]}")
        return moment.replace(tzinfo=_zone(text[found.end() :])).timestamp()
    if found := re.search(_CLOCK, text, re.IGNORECASE):
        return _clock_time(found, _zone(text[found.end() :]), now)
    return 0


def _seconds_in(unit: str) -> float:
    if unit.startswith(("ms", "milli")):
        return 0.001
    return _SECONDS_BY_INITIAL[unit[0]]


def _clock_time(found: re.Match[str], zone: tzinfo | None, now: float) -> float:
    """Return the moment that a time such as "Mar 9 at 4:30am" most likely means."""
    hour = int(found["hour"])
    minute = int(found["minute"] or 0)
    if found["half"]:
        if not 1 <= hour <= 12:
            return 0
        hour %= 12
        if found["half"].lower() == "p":
            hour += 12
    today = datetime.fromtimestamp(now, zone).date()
    moments = sorted(
        datetime(day.year, day.month, day.day, hour, minute, tzinfo=zone, fold=fold).timestamp()
        for day in _possible_days(found, today)
        for fold in (0, 1)  # when the clocks go back, an hour happens twice
    )
    if found["month"]:
        return min(moments, key=lambda moment: abs(moment - now), default=0)
    return next(moment for moment in moments if moment >= now - JUST_PAST)


def _possible_days(found: re.Match[str], today: date) -> Iterator[date]:
    if found["month"]:
        month = _MONTHS.index(found["month"].lower()) + 1
        years = [int(found["year"])] if found["year"] else [today.year - 1, today.year, today.year + 1]
        for year in years:
            with suppress(ValueError):  # 29 February
                yield date(year, month, int(found["day"]))
        return
    for days_ahead in range(-1, 9):
        day = today + timedelta(days=days_ahead)
        if not found["weekday"] or _DAYS[day.weekday()] == found["weekday"].lower():
            yield day


def _zone(text: str) -> tzinfo | None:
    """Return the zone named at the start of the text. None is this machine's, in which an agent prints its times."""
    text = text.lstrip(" (")
    if found := re.match(r"(?:GMT|UTC)?(?P<sign>[-+−])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?\b", text):
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        return timezone(offset if found["sign"] == "+" else -offset)
    if re.match(r"(?:GMT|UTC|Z)\b", text):
        return timezone.utc
    if found := re.match(r"[A-Za-z]+(?:/[\w+-]{1,30}){1,2}", text):
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(found[0])
    found = re.match(r"[A-Z]{3,4}\b", text)
    if found and found[0] in _ZONES:
        return timezone(timedelta(hours=_ZONES[found[0]]))
    return None
