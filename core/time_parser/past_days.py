"""Parsing of a past date, such as `last friday` or `24 Oct`."""

import re
from datetime import datetime, time

import dateparser

from core.errors import ErrorCode, MatineeError
from core.time_parser.parser import to_local_datetime, to_timestamp
from core.time_parser.zones import is_month_first

_EARLIEST_YEAR = 1971


def parse_past_date(input_text: str, now: int, time_zone: str) -> int:
    """Return the Unix time of noon on that date in `time_zone`, or `now` if that is earlier.

    Raise `MatineeError` if `input_text` is not a date or is in the future.
    """
    today = to_local_datetime(now, time_zone)
    text = re.sub(r"\b(last night|tonight)\b", _replace_night_phrase, input_text.casefold())
    text = re.sub(r"^(on |last (?!week|month|year))", "", text.strip())
    text = re.sub(r"(?:\bat )?\b\d\d?(?:(?::\d\d)? ?[ap]m|:\d\d)\b", "", text).strip()
    default_date_order = "MDY" if is_month_first(time_zone) else "DMY"
    parsed = dateparser.parse(
        text,
        languages=["en"],
        settings={
            "RELATIVE_BASE": today,
            "PREFER_DATES_FROM": "past",
            "PREFER_DAY_OF_MONTH": "first",
            "DATE_ORDER": "YMD" if re.search(r"\b\d{4}[-/.]\d", text) else default_date_order,
            "PARSERS": ["relative-time", "absolute-time"],
        },
    )
    if parsed is None or parsed.year < _EARLIEST_YEAR:
        raise MatineeError(
            f"I cannot read “{input_text}” as a day. Try last friday or 24 Oct 2024.",
            ErrorCode.INVALID_TIME,
        )
    if parsed.date() > today.date():
        raise MatineeError(
            f"“{input_text}” is still to come. Use /night plan for it.", ErrorCode.TIME_OUT_OF_RANGE
        )
    return min(to_timestamp(datetime.combine(parsed.date(), time(12)), time_zone), now)


def _replace_night_phrase(phrase_match: re.Match[str]) -> str:
    return "today" if phrase_match[0] == "tonight" else "yesterday"
