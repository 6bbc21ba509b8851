from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_hooks.runner.resets import FURTHEST, SOON, reset_time


def at(text):
    return datetime.fromisoformat(f"{text}+00:00").timestamp()


NOW = at("2030-03-05 12:00")  # a Tuesday


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Claude AI usage limit reached|1900000000", 1900000000),
        ("Your limit will reset at 4pm (Etc/GMT+5).", at("2030-03-05 21:00")),
        ("You've hit your 5-hour limit · resets 7:39am (UTC)", at("2030-03-06 07:39")),
        ("5-hour limit reached ∙ resets 4am", at("2030-03-06 04:00")),
        ("You've hit your weekly limit · resets Mar 9 at 4:30am (Asia/Calcutta)", at("2030-03-08 23:00")),
        ("resets Mar 9, 4am (UTC)", at("2030-03-09 04:00")),
        ("resets Mon 12am (UTC)", at("2030-03-11 00:00")),
        ("resets 12:30pm", at("2030-03-05 12:30")),
        ("resets 9am (America/Argentina/Buenos_Aires)", NOW + SOON),
        ("resets 3pm (No/Such_Zone)", at("2030-03-05 15:00")),
        ("Your quota will reset after 7h5m9s.", NOW + 7 * 3600 + 309),
        ("Please retry in 12.5s", NOW + 12.5),
        ("Please retry in 500ms.", NOW + 0.5),
        ("try again in 4 days 2 hours 1 minute.", NOW + 4 * 86400 + 7260),
        ("Access resets at 4:05 PM GMT-3.", at("2030-03-05 19:05")),
        ("Access resets at 9:05\u202fPM GMT+5:30.", at("2030-03-05 15:35")),
        ("Access resets at 4:05 PM PST.", at("2030-03-06 00:05")),
        ("or try again at Mar 26th, 2030 7:08 AM.", at("2030-03-26 07:08")),
        ("You will regain access on 2030-04-01 at 00:00 UTC.", at("2030-04-01 00:00")),
        ("resets 11:58am (UTC)", NOW + SOON),
        ("resets Mar 5, 11am (UTC)", NOW + SOON),
        ("usage limit reached|1700000000", NOW + SOON),
        ("You have exhausted your daily quota on this model.", 0),
        ("resets 25:00", 0),
        ("resets 13pm", 0),
        ("resets Feb 30, 4am", 0),
        ("resets 4pm GMT+99", 0),
        ("retry 3 of 5", 0),
        ("try again in 999999999 days", 0),
    ],
)
def test_every_form(text, expected):
    assert reset_time(text, NOW) == expected


@pytest.mark.parametrize(
    ("text", "now", "expected"),
    [
        ("resets Jan 2, 4am (UTC)", "2030-12-30 10:00", "2031-01-02 04:00"),
        ("resets 11:59pm (UTC)", "2031-01-01 00:02", "2031-01-01 00:03"),
        ("resets Dec 31, 11:59pm (UTC)", "2031-01-01 00:02", "2031-01-01 00:03"),
        ("resets 9am (America/New_York)", "2030-03-09 20:00", "2030-03-10 13:00"),
        ("resets 1:30am (America/New_York)", "2030-11-03 06:10", "2030-11-03 06:30"),
    ],
)
def test_across_midnight_new_year_and_clock_changes(text, now, expected):
    assert reset_time(text, at(now)) == at(expected)


moments = st.integers(1_700_000_000, 2_100_000_000)
zones = st.sampled_from(["UTC", "Asia/Calcutta", "America/Los_Angeles", "Europe/Berlin", "Pacific/Kiritimati"])


@given(moments, st.integers(2, 22 * 60), st.integers(0, 30), zones)
def test_a_printed_time_is_read_back(now, minutes, days, zone):
    reset = (now // 60 + minutes + days * 1440) * 60
    local = datetime.fromtimestamp(reset, ZoneInfo(zone))
    day = f"{local:%b} {local.day} at " if days else ""
    read = reset_time(f"resets {day}{local.hour % 12 or 12}:{local:%M%p} ({zone})".replace("M (", "m ("), now)
    assert read in (reset, local.replace(fold=1 - local.fold).timestamp())


WORDS = (
    "resets|retry|try again|in|after|at|Feb|Dec|Mon|29th,|0000|9999|12am|0pm|4:99|23:59|1e9s|7h|٣m|(|)|GMT-|+24|UTC"
    "|(../../x)|(Etc/GMT+5)|(America/Indiana)|2030-13-45T00:00|1900000000"
)


@given(st.lists(st.sampled_from(WORDS.split("|")) | st.text(max_size=5), max_size=8), moments)
def test_any_text_gives_no_time_or_one_worth_waiting_for(parts, now):
    read = reset_time(" ".join(["resets", *parts]), now)
    assert read == 0 or now < read <= now + FURTHEST
