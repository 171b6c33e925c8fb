"""Parsing of future times and durations, and conversion between Unix time and local time."""

import asyncio
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from core.durations import DAY, HOUR, MINUTE, WEEK
from core.errors import ErrorCode, MatineeError
from core.models.nights import ParsedTime, Recurrence
from core.time_parser.normalization import normalize_time_phrase
from core.time_parser.phrases import (
    DateParseError,
    has_time_of_day,
    parse_time_phrase,
    split_time_zone,
)
from core.time_parser.recurrence import align_recurrence, iter_slots_after
from core.time_parser.recurrence_phrases import parse_recurrences

MAX_DURATION_SECONDS = 8 * WEEK
MAX_FUTURE_SECONDS = 366 * DAY

_SECONDS_BY_UNIT = {
    "minutes": MINUTE,
    "mins": MINUTE,
    "hours": HOUR,
    "hrs": HOUR,
    "days": DAY,
    "weeks": WEEK,
}
_AMOUNT_PATTERN = re.compile(r"(\d{1,6}(?:[.,]\d{1,3})?|an?(?= )) ?([a-z]*)(?:,? and |,? )?")
_DISCORD_TIMESTAMP_PATTERN = re.compile(r"<t:(\d{1,10})(?::[a-z])?>")


def parse_duration(text: str) -> int:
    """Return the seconds in a duration such as `90m`, `2.5 hours`, `1h30` or `1 week 2 days`.

    Raise `MatineeError` if `text` is invalid or not from 1 minute to `MAX_DURATION_SECONDS`.
    """
    text, seconds, unit, end = " ".join(text.casefold().split()), 0.0, 0, 0
    text = text.replace("half an hour", "30 minutes")
    while amount_match := _AMOUNT_PATTERN.match(text, end):
        number, word = amount_match.groups()
        matching_units = (
            size for name, size in _SECONDS_BY_UNIT.items() if word and name.startswith(word)
        )
        if not (unit := next(matching_units, MINUTE if unit == HOUR and not word else 0)):
            break
        seconds += unit * (float(number.replace(",", ".")) if number[0].isdigit() else 1)
        end = amount_match.end()
    if not end or end < len(text):
        raise MatineeError(
            f"“{text}” is not a length of time like 30 minutes, 2h or 3 days.",
            ErrorCode.INVALID_DURATION,
        )
    if not MINUTE <= seconds <= MAX_DURATION_SECONDS:
        raise MatineeError(
            f"“{text}” is not between 1 minute and {MAX_DURATION_SECONDS // WEEK} weeks.",
            ErrorCode.INVALID_DURATION,
        )
    return round(seconds)


async def parse_time(
    text: str, now: int, time_zone: str, recurrence: Recurrence = 0
) -> list[ParsedTime]:
    """Parse `text` as the next matching time after the Unix time `now`, with its recurrence.

    Return one result per interpretation: `every 2nd friday` has two, monthly and fortnightly.
    `time_zone` applies unless `text` names another, and `recurrence` is the `repeat` option.
    Raise `MatineeError` if the time is invalid, past or more than `MAX_FUTURE_SECONDS` ahead.
    """
    input_text = " ".join(text.split())
    try:
        return [
            await asyncio.to_thread(
                _parse_single_time, " ".join(remainder.split()), now, time_zone, parsed_recurrence
            )
            for parsed_recurrence, remainder in parse_recurrences(
                normalize_time_phrase(input_text.casefold()), recurrence
            )
        ]
    except DateParseError:
        raise MatineeError(
            f"I cannot read the day or the time zone in “{input_text}”. "
            "Try friday 8pm, tomorrow 20:00 or 24 Oct 8pm.",
            ErrorCode.INVALID_TIME,
        ) from None
    except MatineeError as error:
        # The parsers see only normalized text, so the original input is quoted here.
        raise MatineeError(f"I cannot use “{input_text}”. {error}", error.code) from None


def _parse_single_time(text: str, now: int, club_zone: str, recurrence: Recurrence) -> ParsedTime:
    time_zone = club_zone
    if timestamp_match := _DISCORD_TIMESTAMP_PATTERN.fullmatch(text):
        timestamp = int(timestamp_match[1])
    elif text.startswith("in ") and not has_time_of_day(text):
        delay_seconds = parse_duration(text.removeprefix("in "))
        # Days and weeks are added in local time, because daylight saving time may change.
        local_datetime = to_local_datetime(now, time_zone) + timedelta(seconds=delay_seconds)
        timestamp = (
            to_timestamp(local_datetime, time_zone)
            if re.search("day|week", text)
            else now + delay_seconds
        )
    else:
        time_zone, text = split_time_zone(text, club_zone, now)
        local_datetime = parse_time_phrase(
            text, to_local_datetime(now, time_zone), club_zone, recurrence
        )
        timestamp = (
            int(local_datetime.timestamp())
            if local_datetime.tzinfo
            else to_timestamp(local_datetime, time_zone)
        )
    if timestamp <= now:
        raise MatineeError(
            f"That time has passed in {time_zone}. Give one in the future.", ErrorCode.TIME_IN_PAST
        )
    if timestamp > now + MAX_FUTURE_SECONDS:
        raise MatineeError(
            "That is more than a year from now. Give an earlier time.", ErrorCode.TIME_OUT_OF_RANGE
        )
    return ParsedTime(
        timestamp, time_zone, align_recurrence(recurrence, to_local_datetime(timestamp, time_zone))
    )


def to_local_datetime(timestamp: int, time_zone: str) -> datetime:
    """Convert the Unix time `timestamp` to a naive datetime in `time_zone`."""
    return datetime.fromtimestamp(timestamp, ZoneInfo(time_zone)).replace(tzinfo=None)


def to_timestamp(local_datetime: datetime, time_zone: str) -> int:
    """Convert the naive `local_datetime` in `time_zone` to Unix time."""
    return int(local_datetime.replace(tzinfo=ZoneInfo(time_zone)).timestamp())


def iter_future_slots(
    slot: datetime, recurrence: Recurrence, time_zone: str, after: int
) -> Iterator[datetime]:
    """Yield a series' local start times that follow both `slot` and the Unix time `after`."""
    return (
        next_slot
        for next_slot in iter_slots_after(slot, recurrence)
        if to_timestamp(next_slot, time_zone) > after
    )
