"""Infers the dates of a club sheet's nights, including rows with a partial date or none."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import groupby
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from core.formats.club_sheets.records import ClubSheet, SheetRow
from core.formats.exports.dates import parse_dates

_MONTH_ONLY = re.compile(r"[^\W\d]{3,9}\.?(,? \d{4})?")
_DAY_AND_MONTH = re.compile(r"\d\d?([-/.])\d\d?")
_NAMED_DAY = re.compile(r"\D*\d\d?\D*")
# Keyed by `day_first`. Adding one of these dates forces `parse_dates` to use that order.
_UNAMBIGUOUS_DATES = {True: "13/1/2000", False: "1/13/2000"}


class NightDate(NamedTuple):
    day: date | None = None
    is_exact: bool = False
    is_explicit: bool = False
    """Whether the date comes from the row itself, and not from an earlier row or its year."""


def is_date_order_ambiguous(rows: Sequence[SheetRow]) -> bool:
    """Return whether `rows` have dates such as 1/2/2024 whose day-month order is undetermined."""
    texts = [*map(_expand_date_text, rows)]
    return len(parse_dates([*texts, _UNAMBIGUOUS_DATES[True]])) > len(
        {*parse_dates(texts), _UNAMBIGUOUS_DATES[True]}
    )


def infer_night_dates(sheet: ClubSheet, *, day_first: bool | None) -> list[NightDate]:
    """Return a date for each row of `sheet`. If `day_first` is None, infer the day-month order.

    A row without a date gets the previous row's date or, failing that, 1 January of its year.
    """
    rows, texts = sheet.rows, [*map(_expand_date_text, sheet.rows)]
    dates = parse_dates(texts if day_first is None else [*texts, _UNAMBIGUOUS_DATES[day_first]])
    night_dates = []
    pairs = zip(rows, texts, strict=True)
    for (tab, year), row_group in groupby(pairs, key=lambda pair: (pair[0].tab, pair[0].year)):
        previous_date = date(year, 1, 1) if year else None
        for row, text in row_group:
            if text not in dates:
                night_dates.append(NightDate(previous_date))
                continue
            day = dates[text].date()
            lacks_year = str(day.year) not in row.date and text != row.date
            if sheet.tabs[tab].is_season and lacks_year and previous_date and day < previous_date:
                day += relativedelta(years=1)
            previous_date = day
            night_dates.append(
                NightDate(day, not _MONTH_ONLY.fullmatch(row.date), is_explicit=True)
            )
    return night_dates


def _expand_date_text(row: SheetRow) -> str:
    """Complete a partial date with the first day of the month and the row's year."""
    text, year = row.date, row.year
    if month_match := _MONTH_ONLY.fullmatch(text):
        return f"1 {text}" if month_match[1] else f"1 {text} {year or ''}"
    if year and (day_month_match := _DAY_AND_MONTH.fullmatch(text)):
        return f"{text}{day_month_match[1]}{year}"
    return f"{text} {year}" if year and _NAMED_DAY.fullmatch(text) else text
