"""Parsing of a day and a time of day, such as `friday 8pm`, to a local datetime."""

import re
from datetime import date, datetime, time, timedelta
from itertools import count
from zoneinfo import ZoneInfo

import dateparser
from dateutil.parser import parserinfo

from core.errors import ErrorCode, MatineeError
from core.models.nights import LAST_OCCURRENCE, MonthlyRecurrence, Recurrence
from core.time_parser.normalization import MONTH_PATTERN, ORDINAL_PATTERN, WEEKDAY_PATTERN, WEEKDAYS
from core.time_parser.recurrence import DAY_ROLLOVER_HOUR, ONE_DAY, find_first_occurrence
from core.time_parser.zones import find_zones, is_month_first

_ISO_PATTERN = re.compile(r"\d{4}-\d\d-\d\d[t ]\d\d:\d\d[-+:.\dz]*|\d{4}-?\d\d-?\d\dt[-+:.\dz]+")
_MINUTE_OFFSET_PATTERN = re.compile(
    r"\b(?:(?:a )?(?P<part>half|quarter|twenty|\d\d?)(?: min\w*)? (?:past|after)"
    r"|(?P<half>half)|(?:a )?(?P<before>quarter|twenty|\d\d?(?= min))(?: min\w*)? (?:to|till?))"
    r"(?= \d| night)"
)
_MINUTES_BY_WORD = {"half": 30, "quarter": 15, "twenty": 20}
_WEEK_OFFSET_PATTERN = re.compile(
    rf"(a|\d\d?) weeks? (?={WEEKDAY_PATTERN}$|today$|tonight$|tomorrow$)"
)
_NTH_WEEKDAY_PATTERN = re.compile(
    rf"(?:([1-5])\w\w|last) {WEEKDAY_PATTERN} (?:of|in) ({MONTH_PATTERN})"
)
_TIME_RANGE_PATTERN = re.compile(
    r"\d(?: ?[ap]m)?(?:[-\u2013]| to | until | till )\d\d?(?::\d\d| ?[ap]m)"
)
_TIME_OF_DAY_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"\b(?P<hour>\d\d?)(?:[:.]?(?P<minute>\d\d))?? ?(?P<half>[ap])\.?m?\b\.?",
        r"\b(?P<hour>\d\d?):(?P<minute>\d\d)(?::00)?\b",
        # Without other text, `2h` may be a duration, so it does not match.
        r"(?!^\dh\d*$)\b(?P<hour>\d\d?)h(?P<minute>\d\d)?\b",
        # A bare number is an hour only where it cannot be part of a date.
        rf"(?:^|@ ?|(?:\bat|\bto\w+|night|ning|{WEEKDAY_PATTERN}),? )"
        r"(?P<hour>\d\d?)(?:\.?(?P<minute>\d\d))?$",
        r"\d\S*(?: [a-z]+)?,? (?P<hour>\d\d?)(?:\.(?P<minute>\d\d))?$",
        rf"(?:^|\bat )(?P<hour>\d\d?)(?:\.(?P<minute>\d\d))?"
        rf"(?= (?:on|this|next|in the|at night|to\w+|{WEEKDAY_PATTERN})\b)",
    )
]
_STOP_WORD_PATTERN = re.compile(
    r"\b(?:at|on|this|next|coming|in the|the|night|morning|evening|afternoon)\b|[,@]| - "
)
_NON_ZONE_PATTERN = re.compile(
    rf"{_STOP_WORD_PATTERN.pattern}|{WEEKDAY_PATTERN}|\b(?:{MONTH_PATTERN}|[ap]\.?m|today|tonight|tomorrow|in|time)\b\.?"
    r"|(?<!\S)\d\S*|[()]"
)


class DateParseError(Exception):
    """The date is unparsable. The caller builds the message, because it has the original input."""


def preload_dateparser() -> None:
    """Load dateparser's data now. Loading it on first use blocks all other threads for 0.1 s."""
    reference_time = datetime.fromisoformat("2000-01-01")
    for phrase in ("tomorrow 8pm", "24 oct 8pm"):
        parse_time_phrase(phrase, reference_time, "UTC")


def has_time_of_day(text: str) -> bool:
    return bool(
        re.search(r"\bat \d|\d:\d|\d ?[ap]m\b", text) or _MINUTE_OFFSET_PATTERN.search(text)
    )


def split_time_zone(text: str, club_zone: str, now: int) -> tuple[str, str]:
    """Return the time zone that `text` names, or else `club_zone`, and `text` without that name.

    Raise `MatineeError` if the name matches several zones and `club_zone` is not among them.
    """
    year = datetime.fromtimestamp(now, ZoneInfo(club_zone)).year
    club_abbreviations = {
        f"{datetime(year, month, 1, tzinfo=ZoneInfo(club_zone)):%Z}".lower() for month in (1, 7)
    }
    if "utc" in club_abbreviations:  # For other clubs, GMT is an alias of Europe/London.
        club_abbreviations.add("gmt")
    for name in filter(None, map(str.strip, _NON_ZONE_PATTERN.sub("\n", text).splitlines())):
        zones = [club_zone] if name in club_abbreviations else find_zones(name)
        if len(zones) > 1 and club_zone not in zones:
            raise MatineeError(
                f"“{name}” names several time zones. Give the nearest large city.",
                ErrorCode.INVALID_TIME_ZONE,
            )
        if zones:
            remainder = re.sub(
                rf"(?:\bin )?\(?(?<!\w){re.escape(name)}(?!\w)(?: time)?\)?", "", text
            )
            return club_zone if club_zone in zones else zones[0], " ".join(remainder.split())
    return club_zone, text


def parse_time_phrase(
    text: str, now: datetime, club_zone: str, recurrence: Recurrence = 0
) -> datetime:
    """Parse `text`, the output of `normalize_time_phrase`, relative to the naive local time `now`.

    The result is naive unless `text` is an ISO 8601 time with a UTC offset. Raise `DateParseError`
    if the date is unparsable, and `MatineeError` for other invalid input.
    """
    if _ISO_PATTERN.fullmatch(text):
        try:
            return datetime.fromisoformat(text.upper())
        except ValueError:
            raise MatineeError(
                "There is no such date and time. Try 24 Oct 20:00.", ErrorCode.INVALID_TIME
            ) from None
    text, minute_offset = _split_minute_offset(text)
    if _TIME_RANGE_PATTERN.search(text):
        raise MatineeError(
            "Give only the start, like friday 8pm. The end follows from the length.",
            ErrorCode.INVALID_TIME,
        )
    match = next(filter(None, (pattern.search(text) for pattern in _TIME_OF_DAY_PATTERNS)), None)
    if not match and re.search(
        rf"{WEEKDAY_PATTERN}|\b(?:{MONTH_PATTERN}|today|tonight|tomorrow)\b", text
    ):
        raise MatineeError("Add a time of day, like 8pm or 20:00.", ErrorCode.MISSING_TIME_OF_DAY)
    if not match:
        raise MatineeError(
            "Give a day and a time of day, like friday 8pm or 24 Oct 20:00, or say in 2 hours.",
            ErrorCode.INCOMPLETE_TIME,
        )
    time_offset = _parse_time_of_day(match, text, club_zone) + minute_offset
    remainder = f"{text[: match.start('hour')]} {text[match.end() :]}"
    day_text = " ".join(_STOP_WORD_PATTERN.sub(" ", remainder).split())
    earliest_date = (now - time_offset).date() + ONE_DAY
    weeks = 0
    if week_offset_match := _WEEK_OFFSET_PATTERN.match(day_text):
        day_text, weeks, earliest_date = (
            day_text[week_offset_match.end() :],
            int(week_offset_match[1].replace("a", "1")),
            now.date(),
        )
    resolved_date = _parse_day(
        day_text, earliest_date, now, club_zone, has_next_keyword="next" in text
    )
    midnight = datetime.combine(resolved_date, time()) + timedelta(weeks=weeks)
    if isinstance(recurrence, MonthlyRecurrence) and recurrence.nth:
        midnight = find_first_occurrence(midnight, recurrence)
    return midnight + time_offset


def _split_minute_offset(text: str) -> tuple[str, timedelta]:
    """Extract a minute offset from `text`: `quarter to 8` gives `at 8` and -15 minutes."""
    if not (match := _MINUTE_OFFSET_PATTERN.search(text)):
        return text, timedelta()
    amount = match["part"] or match["half"] or match["before"]
    minutes = timedelta(minutes=_MINUTES_BY_WORD.get(amount) or int(amount))
    return text.replace(match[0], "at", 1), -minutes if match["before"] else minutes


def _parse_day(
    day_text: str, earliest_date: date, now: datetime, time_zone: str, *, has_next_keyword: bool
) -> date:
    """Return the date that `day_text` names.

    `earliest_date` is the first date on which the requested time of day is still in the future.
    """
    today = now.date()
    if nth_weekday_match := _NTH_WEEKDAY_PATTERN.fullmatch(day_text):
        return _resolve_nth_weekday(nth_weekday_match, earliest_date)
    weekdays = {WEEKDAYS.index(name) for name in re.findall(WEEKDAY_PATTERN, day_text)}
    if len(weekdays) > 1:
        raise MatineeError(
            "Give one day of the week. To vote on several, put or between them.",
            ErrorCode.INVALID_TIME,
        )
    weekday_index = weekdays.pop() if weekdays else None
    may_be_nth = re.fullmatch(rf"[1-5]\w\w {WEEKDAY_PATTERN}", day_text)
    day_text = re.sub(WEEKDAY_PATTERN, "", day_text).strip()
    if weekday_index is not None and (not day_text or (day_text == "week" and has_next_keyword)):
        if has_next_keyword:  # "next friday" never means today or tomorrow.
            earliest_date = today + timedelta(days=7 - today.weekday() if day_text else 2)
        resolved_date = earliest_date + timedelta(
            days=(weekday_index - earliest_date.weekday()) % 7
        )
    elif not day_text or (day_text == "tonight" and earliest_date < today):
        resolved_date = earliest_date
    elif day_text in ("today", "tonight"):
        resolved_date = today
    elif ordinal_match := re.fullmatch(ORDINAL_PATTERN, day_text):
        days = (earliest_date + timedelta(days=day_offset) for day_offset in count())
        resolved_date = next(
            candidate for candidate in days if candidate.day == int(ordinal_match[1])
        )
    else:
        resolved_date = _parse_date(day_text, now, time_zone)
    if may_be_nth and weekday_index != resolved_date.weekday():
        raise MatineeError(
            "Say which month, like 2nd friday of april, or say every 2nd friday.",
            ErrorCode.INVALID_TIME,
        )
    if weekday_index not in (None, resolved_date.weekday()):
        raise MatineeError(
            f"{resolved_date.day} {resolved_date:%B %Y} is a {resolved_date:%A}. "
            "Which did you mean?",
            ErrorCode.INVALID_TIME,
        )
    return resolved_date


def _resolve_nth_weekday(match: re.Match[str], earliest_date: date) -> date:
    """Return the first date from `earliest_date` on that fits a phrase like `1st fri of april`."""
    recurrence = MonthlyRecurrence(int(match[1] or LAST_OCCURRENCE), WEEKDAYS.index(match[2]))
    month = parserinfo().month(match[3]) or 0
    for year in (earliest_date.year, earliest_date.year + 1):
        day = find_first_occurrence(
            datetime.combine(date(year, month, 1), time()), recurrence
        ).date()
        if day >= earliest_date and day.month == month:
            return day
    raise MatineeError(
        "That month has only four of that weekday. Try the last one.", ErrorCode.INVALID_TIME
    )


def _is_24_hour_format(text: str, club_zone: str) -> bool:
    """Return True if `text` has H:MM and a full numeric date, which implies the 24-hour clock.

    The American form `3/28/2026 7:30` does not imply it.
    """
    if ":" not in text or re.search("afternoon|evening|night", text):
        return False
    is_year_last = re.search(r"\d[-/.]\d\d?[-/.]\d\d", text) and not is_month_first(club_zone)
    return bool(is_year_last or re.search(r"\b\d{4}[-/.]\d", text))


def _parse_time_of_day(match: re.Match[str], text: str, club_zone: str) -> timedelta:
    """Return the offset from the start of the named day: `friday night 1am` gives 25 hours."""
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    meridiem, is_night = match.groupdict().get("half"), "night" in text
    if hour > 23 or minute > 59 or (meridiem == "a" and hour > 12):
        raise MatineeError(
            f"“{match[0].strip()}” is not a time of day. Try 8pm or 20:00.", ErrorCode.INVALID_TIME
        )
    is_unambiguous = (
        hour > 12 or match["hour"].startswith("0") or _is_24_hour_format(text, club_zone)
    )
    if not meridiem and not is_unambiguous:
        # An hour without am or pm defaults to pm, because film nights are in the evening.
        meridiem = "a" if "morning" in text or (is_night and hour % 12 < DAY_ROLLOVER_HOUR) else "p"
    if meridiem:
        hour = hour % 12 + 12 * (meridiem == "p")
    return timedelta(days=is_night and hour < DAY_ROLLOVER_HOUR, hours=hour, minutes=minute)


def _parse_date(text: str, now: datetime, time_zone: str) -> date:
    default_date_order = "MDY" if is_month_first(time_zone) else "DMY"
    # Parse an absolute date from the end of yesterday, or today's date would resolve to next year.
    relative_match = re.search(r"tomorrow|\bdays?\b|week|month|yesterday", text)
    base = now if relative_match else datetime.combine(now.date(), time()) - timedelta(seconds=1)
    parsed = dateparser.parse(
        text,
        languages=["en"],
        settings={
            "RELATIVE_BASE": base,
            "PREFER_DATES_FROM": "future",
            "DATE_ORDER": "YMD" if re.search(r"\b\d{4}[-/.]\d", text) else default_date_order,
            "REQUIRE_PARTS": ["day", "month"],
            "PARSERS": ["relative-time" if relative_match else "absolute-time"],
        },
    )
    if parsed is None or parsed.tzinfo:
        raise DateParseError
    return parsed.date()
