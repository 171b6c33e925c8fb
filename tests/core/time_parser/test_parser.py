from contextlib import suppress
from datetime import datetime
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import ErrorCode, MatineeError
from core.models.nights import LAST_OCCURRENCE, MonthlyRecurrence
from core.time_parser.parser import (
    iter_future_slots,
    parse_duration,
    parse_time,
    to_local_datetime,
    to_timestamp,
)
from core.time_parser.recurrence import align_recurrence

LONDON = "Europe/London"
NOW = to_timestamp(datetime.fromisoformat("2026-10-16 15:00"), LONDON)  # a Friday


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("friday 8pm", "10-16 20:00"),
        ("Fri 2pm", "10-23 14:00"),
        ("next Friday at 8 p.m.", "10-23 20:00"),
        ("this saturday 7.30pm", "10-17 19:30"),
        ("8:30 PM on Tues", "10-20 20:30"),
        ("sunday 20h", "10-18 20:00"),
        ("sunday 20h15", "10-18 20:15"),
        ("thursday 8", "10-22 20:00"),
        ("sat 8", "10-17 20:00"),
        ("wed 20.30", "10-21 20:30"),
        ("monday 2000", "10-19 20:00"),
        ("saturday night at 9", "10-17 21:00"),
        ("saturday morning at 10", "10-17 10:00"),
        ("saturday 09:00", "10-17 09:00"),
        ("saturday noon", "10-17 12:00"),
        ("saturday midnight", "10-18 00:00"),
        ("tonight 9", "10-16 21:00"),
        ("tonight at 12", "10-17 00:00"),
        ("saturday night at 12", "10-18 00:00"),
        ("saturday night 1am", "10-18 01:00"),
        ("friday night 00:30", "10-17 00:30"),
        ("saturday at 12", "10-17 12:00"),
        ("next saturday 8pm", "10-24 20:00"),
        ("monday next week 8pm", "10-19 20:00"),
        ("friday the 23rd at 8pm", "10-23 20:00"),
        ("Weds. 8ish!", "10-21 20:00"),
        ("tmrw around 8 o'clock", "10-17 20:00"),
        ("8 tonight", "10-16 20:00"),
        ("this evening 8", "10-16 20:00"),
        ("24 oct 20.00", "10-24 20:00"),
        ("oct 24 - 8 p.m.", "10-24 20:00"),
        ("friday 8pm BST", "10-16 20:00"),
        ("in 2 days at 8", "10-18 20:00"),
        ("in 2 weeks", "10-30 15:00"),
        ("in half an hour", "10-16 15:30"),
        ("830pm", "10-16 20:30"),
        ("12am", "10-17 00:00"),
        ("tomorrow 20:30", "10-17 20:30"),
        ("in 3 days at 8pm", "10-19 20:00"),
        ("in 90 minutes", "10-16 16:30"),
        ("in an hour", "10-16 16:00"),
        ("16 oct 8pm", "10-16 20:00"),
        ("24 Oct at 7", "10-24 19:00"),
        ("October 31st, 8pm", "10-31 20:00"),
        ("Saturday 31 October 20:00", "10-31 20:00"),
        ("the 24th at 8pm", "10-24 20:00"),
        ("3/11 8pm", "11-03 20:00"),
        ("2026-11-03 20:00", "11-03 20:00"),
        ("2026-11-03T20:00", "11-03 20:00"),
        ("2026-11-03T10:30", "11-03 10:30"),
        ("2026-11-03 10:30", "11-03 10:30"),
        ("2026-11-03 10:30pm", "11-03 22:30"),
        ("2026-11-03T11:00:00", "11-03 11:00"),
        ("2026-10-20T10:30:00.000Z", "10-20 11:30"),
        ("2026-11-03T10:30-05:00", "11-03 15:30"),
        ("2026-11-03T10:30 CET", "11-03 09:30"),
        ("2026-11-03 at 10:30", "11-03 10:30"),
        ("2026-11-03 9:30", "11-03 09:30"),
        ("2026-11-03T9:30", "11-03 09:30"),
        ("2026/11/03 10:30", "11-03 10:30"),
        ("03.11.2026 10:30", "11-03 10:30"),
        ("03.11.2026 at 8", "11-03 20:00"),
        ("03.11.2026 8:30 in the evening", "11-03 20:30"),
        ("ten to 8", "10-16 19:50"),
        ("saturday at five to eight", "10-17 19:55"),
        ("first friday of april 8pm", "04-02 20:00"),
        ("last friday in October at 8", "10-30 20:00"),
        ("monday in 2 weeks 8pm", "11-02 20:00"),
        ("a week on friday 8pm", "10-23 20:00"),
        ("a week on tuesday at 8", "10-27 20:00"),
        ("a week from saturday 8pm", "10-24 20:00"),
        ("8pm two weeks on monday", "11-02 20:00"),
        ("a fortnight on monday 8pm", "11-02 20:00"),
        ("saturday week 8pm", "10-24 20:00"),
        ("saturday after next 8pm", "10-24 20:00"),
        ("a week tomorrow at 8", "10-24 20:00"),
        ("in a fortnight", "10-30 15:00"),
        ("half past 7", "10-16 19:30"),
        ("saturday half seven", "10-17 19:30"),
        ("half past 7 on saturday", "10-17 19:30"),
        ("tomorrow at a quarter to eight", "10-17 19:45"),
        ("quarter past 9 in the morning", "10-17 09:15"),
        ("ten past 8 tonight", "10-16 20:10"),
        ("quarter to midnight", "10-16 23:45"),
        ("sunday seven thirty", "10-18 19:30"),
        ("in 2 days at half past 7", "10-18 19:30"),
        ("8pm CEST", "10-16 19:00"),
        ("8pm utc", "10-16 21:00"),
        ("friday 8pm EST", "10-17 01:00"),
        ("8pm (CET) on saturday", "10-17 19:00"),
        ("friday 8pm gmt+2", "10-16 19:00"),
        ("saturday 3pm New York time", "10-17 20:00"),
        ("3/11 3pm in New York", "11-03 20:00"),
        ("friday 8pm uk time", "10-16 20:00"),
        ("5 jan 8pm", "01-05 20:00"),
        (f"<t:{NOW + 3600}:F>", "10-16 16:00"),
    ],
)
async def test_times_are_read_as_people_mean_them(text, expected):
    [(start, _, repeat)] = await parse_time(text, NOW, LONDON)
    assert (f"{to_local_datetime(start, LONDON):%m-%d %H:%M}", repeat) == (expected, 0)


async def test_an_american_date_keeps_the_evening():
    [(start, zone, _)] = await parse_time("11/3/2026 7:30", NOW, "America/Chicago")
    assert f"{to_local_datetime(start, zone):%m-%d %H:%M}" == "11-03 19:30"


async def test_gmt_is_a_utc_clubs_own_zone():
    assert await parse_time("8pm GMT", NOW, "UTC") == await parse_time("8pm", NOW, "UTC")


def format_first_dates(parsed_time):
    start, zone, repeat = parsed_time
    slot = to_local_datetime(start, zone)
    slots = [slot, *islice(iter_future_slots(slot, repeat, zone, start), 2)]
    return " ".join(f"{occurrence:%m-%d}" for occurrence in slots)


@pytest.mark.parametrize(
    ("text", "dates"),
    [
        ("every friday 8pm", ["10-16 10-23 10-30"]),
        ("Fridays at 8", ["10-16 10-23 10-30"]),
        ("weekly friday 8pm", ["10-16 10-23 10-30"]),
        ("friday 8pm every week", ["10-16 10-23 10-30"]),
        ("each friday 8pm starting 23 oct", ["10-23 10-30 11-06"]),
        ("every friday from 2026-10-23T10:30", ["10-23 10-30 11-06"]),
        ("every other friday 8pm", ["10-16 10-30 11-13"]),
        ("8pm every other friday", ["10-16 10-30 11-13"]),
        ("every 2 weeks friday 8pm", ["10-16 10-30 11-13"]),
        ("fortnightly on fridays at half past 7", ["10-16 10-30 11-13"]),
        ("alternate fridays 8pm", ["10-16 10-30 11-13"]),
        ("every three weeks on sat 8pm", ["10-17 11-07 11-28"]),
        ("every 2nd friday 8pm", ["11-13 12-11 01-08", "10-16 10-30 11-13"]),
        ("every third saturday 8pm", ["10-17 11-21 12-19", "10-17 11-07 11-28"]),
        ("every 2nd friday of the month 8pm", ["11-13 12-11 01-08"]),
        ("every first friday 8pm", ["11-06 12-04 01-01"]),
        ("first Friday 8pm", ["11-06 12-04 01-01"]),
        ("last Sunday of every month at 8", ["10-25 11-29 12-27"]),
        ("first friday of every other month 8pm", ["11-06 01-01 03-05"]),
        ("monthly on saturday 8pm", ["10-17 11-21 12-19"]),
        ("every 15th 8pm", ["11-15 12-15 01-15"]),
        ("the 15th of each month at 8pm", ["11-15 12-15 01-15"]),
        ("every 31st 8pm", ["10-31 11-30 12-31"]),
        ("last day of the month 8pm", ["10-31 11-30 12-31"]),
        ("every first saturday midnight", ["11-08 12-06 01-03"]),
    ],
)
async def test_a_series_is_read_in_each_way_that_it_can_be_meant(text, dates):
    assert [*map(format_first_dates, await parse_time(text, NOW, LONDON))] == dates


@pytest.mark.parametrize(("zone", "month"), [("America/Chicago", 3), ("America/Sao_Paulo", 4)])
async def test_the_month_comes_first_only_where_people_put_it_first(zone, month):
    assert to_local_datetime((await parse_time("3/4 8pm", NOW, zone))[0].start, zone).month == month


@pytest.mark.parametrize(
    ("text", "code", "named_value"),
    [
        ("friday", ErrorCode.MISSING_TIME_OF_DAY, None),
        ("24 oct", ErrorCode.MISSING_TIME_OF_DAY, None),
        ("friday 25:00", ErrorCode.INVALID_TIME, "25:00"),
        ("friday 8pm XYZT", ErrorCode.INVALID_TIME, None),
        ("friday 8pm IST", ErrorCode.INVALID_TIME_ZONE, "ist"),
        ("2026-11-31T10:30", ErrorCode.INVALID_TIME, None),
        ("every day 8pm", ErrorCode.INVALID_RECURRENCE, None),
        ("every 3 days 8pm", ErrorCode.INVALID_RECURRENCE, None),
        ("every 24 oct 8pm", ErrorCode.INVALID_RECURRENCE, None),
        ("every 0 weeks friday 8pm", ErrorCode.INVALID_RECURRENCE, "1 to 12"),
        ("every friday, saturday 8pm", ErrorCode.INVALID_TIME, None),
        ("every 1st and 3rd friday 8pm", ErrorCode.INVALID_RECURRENCE, None),
        ("every other friday", ErrorCode.MISSING_TIME_OF_DAY, None),
        ("every second last friday 8pm", ErrorCode.INVALID_RECURRENCE, None),
        ("second to last friday 8pm", ErrorCode.INVALID_RECURRENCE, None),
        ("first and third friday 8pm", ErrorCode.INVALID_RECURRENCE, None),
        ("2nd friday 8pm", ErrorCode.INVALID_TIME, "month"),
        ("fifth friday of november 8pm", ErrorCode.INVALID_TIME, "four"),
        ("Second Blursday 8pm", ErrorCode.INVALID_TIME, None),
        ("blursday 8pm", ErrorCode.INVALID_TIME, None),
        ("november 8pm", ErrorCode.INVALID_TIME, None),
        ("31 feb 8pm", ErrorCode.INVALID_TIME, None),
        ("friday 31 oct 8pm", ErrorCode.INVALID_TIME, "Saturday"),
        ("friday 24th 8pm", ErrorCode.INVALID_TIME, "Saturday"),
        ("friday 8-10pm", ErrorCode.INVALID_TIME, None),
        ("24 oct 2026", ErrorCode.MISSING_TIME_OF_DAY, None),
        ("2h", ErrorCode.INCOMPLETE_TIME, None),
        ("tonight 2pm", ErrorCode.TIME_IN_PAST, "Europe/London"),
        ("today 2pm", ErrorCode.TIME_IN_PAST, "Europe/London"),
        ("yesterday 8pm", ErrorCode.TIME_IN_PAST, "Europe/London"),
        ("1 jan 2030 8pm", ErrorCode.TIME_OUT_OF_RANGE, None),
    ],
)
async def test_what_cannot_be_read_is_refused_with_its_cause(text, code, named_value):
    with pytest.raises(MatineeError, match=named_value) as raised:
        await parse_time(text, NOW, LONDON)
    assert raised.value.code is code
    assert f"“{text}”" in str(raised.value)


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("90m", 90),
        ("1h30", 90),
        ("1h 30min", 90),
        ("2,5 Hours", 150),
        ("an hour", 60),
        ("1 week and 2 days", 9 * 1440),
    ],
)
def test_lengths_are_read(text, minutes):
    assert parse_duration(text) == 60 * minutes


WORDS = (
    "in at next friday oct 8 31 0 9999 99999999999 pm am : / . - h days years weeks ago ٣ midnight"
    " every other last 2nd 31st month half past cet 2026-11-03T10:30"
)


@given(st.lists(st.sampled_from([*WORDS.split(), " ", " 8pm"]) | st.text(max_size=3), max_size=7))
async def test_any_text_gives_a_future_time_or_a_message(words):
    for text in ("".join(words), " ".join(words)):
        with suppress(MatineeError):
            assert all(
                parsed_time.start > NOW for parsed_time in await parse_time(text, NOW, LONDON)
            )
        with suppress(MatineeError):
            assert parse_duration(text) >= 60


@given(st.sampled_from([LONDON, "America/New_York", "Australia/Lord_Howe"]), st.integers(0, 400))
def test_a_series_keeps_its_weekday_and_hour(zone, days_later):
    after = NOW + days_later * 86400
    start = to_timestamp(
        next(iter_future_slots(to_local_datetime(NOW, LONDON), 1, zone, after)), zone
    )
    assert start > after
    assert f"{to_local_datetime(start, zone):%a %H:%M}" == "Fri 15:00"


@given(
    st.sampled_from(
        [MonthlyRecurrence(0), MonthlyRecurrence(0, 0), MonthlyRecurrence(LAST_OCCURRENCE, 4)]
    ),
    st.integers(0, 400),
)
def test_a_monthly_series_has_one_night_in_every_month(kind, days_later):
    slot = first = to_local_datetime(NOW + days_later * 86400, "UTC")
    repeat = align_recurrence(kind, slot)
    for _ in range(13):
        before, slot = slot, next(iter_future_slots(slot, repeat, "UTC", 0))
        assert (slot.month, slot.time()) == (before.month % 12 + 1, first.time())
        if kind.weekday is not None:
            assert slot.weekday() == first.weekday()
        elif slot.month in (1, 3, 5, 7, 8, 10, 12):
            assert slot.day == first.day
