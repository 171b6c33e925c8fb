"""Parses the dates in an export, including those that a spreadsheet has reformatted."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

# Noon in UTC falls on the same calendar day nearly everywhere.
_NOON = time(12, tzinfo=UTC)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = re.compile(rf"\b({'|'.join(_MONTHS)})")
_TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[+-]\d\d:?\d\d)?")
_YEAR_FIRST = re.compile(r"(\d{4})\D{1,2}(\d\d?)\D{1,2}(\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_SPREADSHEET_DAYS = re.compile(r"(\d{5})([.,]\d+)?")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_UNIX_TIME = re.compile(r"(\d{9,10})(\d{3})?")
_VALID_YEARS = range(1900, 2100)


def parse_dates(texts: Iterable[str]) -> dict[str, datetime]:
    """Return the UTC datetimes of one file's date `texts`, by text, omitting unparsable ones.

    An ambiguous date such as 1/2/2024 uses the day-month order of the other dates, and is omitted
    if they do not determine it. A date without a UTC time gets noon.
    """
    distinct_texts = {text for text in texts if 0 < len(text) < 60}
    day_first = _infer_day_first(distinct_texts)
    dates_by_text = {}
    for text in distinct_texts:
        with suppress(ValueError, OverflowError):
            if (parsed_datetime := _parse_datetime(text, day_first)).year in _VALID_YEARS:
                dates_by_text[text] = parsed_datetime
    return dates_by_text


def _infer_day_first(texts: Iterable[str]) -> bool | None:
    """Return whether the day precedes the month, or None if the evidence is absent or mixed."""
    orders = set()
    for date_match in filter(None, map(_YEAR_LAST.match, texts)):
        if int(date_match[1]) > 12 or date_match[2] == ".":
            orders.add(True)
        if int(date_match[3]) > 12:
            orders.add(False)
    return orders.pop() if len(orders) == 1 else None


def _parse_datetime(text: str, day_first: bool | None) -> datetime:
    if unix_match := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix_match[1]), UTC)
    with suppress(ValueError):
        parsed_datetime = datetime.fromisoformat(text)
        return (
            parsed_datetime
            if parsed_datetime.tzinfo == UTC
            else datetime.combine(parsed_datetime.date(), _NOON)
        )
    return datetime.combine(_parse_date(text, day_first), _NOON)


def _parse_date(text: str, day_first: bool | None) -> date:
    if date_match := _YEAR_FIRST.match(text):
        return date(*map(int, date_match.groups()))
    if date_match := _YEAR_LAST.match(text):
        first, second, year = int(date_match[1]), int(date_match[3]), _expand_year(date_match[4])
        if max(first, second) > 12 or first == second:
            return date(year, min(first, second), max(first, second))
        if day_first is None:
            raise ValueError(f"the day-month order of {text!r} is ambiguous")
        return date(year, second, first) if day_first else date(year, first, second)
    if serial_match := _SPREADSHEET_DAYS.fullmatch(text):
        return _SPREADSHEET_EPOCH + timedelta(int(serial_match[1]))
    if month_match := _MONTH_NAME.search(text.lower()):
        day, year_text = re.findall(r"\d+", _TIME_OF_DAY.sub("", text))
        return date(_expand_year(year_text), _MONTHS.index(month_match[1]) + 1, int(day))
    raise ValueError(f"{text!r} matches no known date format")


def _expand_year(digits: str) -> int:
    year = int(digits)
    return year if year > 99 else year + (2000 if year < 69 else 1900)
