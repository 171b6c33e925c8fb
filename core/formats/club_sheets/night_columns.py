"""Detects the columns that describe a night: its date, its picker and the club's average."""

import re
from collections.abc import Collection

from core.formats.exports.entries import Entry
from core.formats.surveys.layout import SurveyLayout
from core.formats.tabular import headers
from core.formats.tabular.cells import is_date, is_unrated, parse_score
from core.formats.tabular.headers import get_heading_key, split_words

_PICKER = re.compile(
    r"(who|whose)?(pick|picks|picked|picker|chose|chosen|chooser|choice|selected|selector"
    r"|nominated|nominator|suggested|presenter|curator)(by|it)?"
)
_HOST = re.compile(r"host|hosted(by)?|member|who|name|person")
"""The fallback headings of the picker column, used if none matches `_PICKER`."""
_CLUB_SCORE = re.compile(r"(club|group|overall|final)?(rating|score|stars)")
_OTHER_DATE = re.compile(r"release|added|premiere")
_YEAR = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)")
_SEASON = re.compile(r"(?<!\d)((?:19|20)\d\d) ?[-–/_] ?(?:19|20)?(\d\d)(?!\d)")
_MAX_CLUB_AGE_YEARS = 15
"""A column whose years span more than this holds release years, not viewing years."""


def is_picker_heading(heading: str) -> bool:
    key = get_heading_key(heading)
    return bool(_PICKER.fullmatch(key) or _HOST.fullmatch(key))


def is_average_heading(heading: str) -> bool:
    key = get_heading_key(heading)
    is_mean = headers.is_total(heading) and re.search("average|avg|mean", key)
    return bool(is_mean or _CLUB_SCORE.fullmatch(key))


def find_picker_column(
    layout: SurveyLayout, headings: dict[int, str], names: Collection[str]
) -> int | None:
    """Return the index of the picker column among `headings`, or None.

    A picker heading takes precedence. Otherwise use the only column that mostly holds `names`.
    """
    headings = {
        index: heading
        for index, heading in headings.items()
        if sum(bool(parse_score(row.get_cell(index))) for row in layout.body)
        <= len(layout.body) / 2
    }
    for pattern in (_PICKER, _HOST):
        for index, heading in headings.items():
            if pattern.fullmatch(get_heading_key(heading)):
                return index
    name_words = [split_words(name) for name in names]
    matches = []
    for index in headings:
        cells = [row.get_cell(index) for row in layout.body if not is_unrated(row.get_cell(index))]
        if sum(split_words(cell) in name_words for cell in cells) > len(layout.body) / 2:
            matches.append(index)
    return matches[0] if len(matches) == 1 else None


def find_date_column(layout: SurveyLayout, headings: dict[int, str]) -> int | None:
    """Return the column with the most dates, else the first with a date heading, else None."""

    def measure_evidence(index: int) -> tuple[int, bool]:
        heading = headings[index]
        is_headed = headers.is_time_heading(heading) or get_heading_key(heading) == "month"
        return sum(is_date(row.get_cell(index)) for row in layout.body), is_headed

    indexes = [
        index
        for index, heading in headings.items()
        if not _OTHER_DATE.search(heading.casefold()) and any(measure_evidence(index))
    ]
    return max(indexes, key=measure_evidence, default=None)


def find_average_column(layout: SurveyLayout, headings: dict[int, str]) -> int | None:
    """Return the index of the column with the club's average, or None.

    `Average` is preferred to a bare `Rating`, which may be a site's rating or an age rating.
    """
    indexes = [
        index
        for index, heading in headings.items()
        if is_average_heading(heading)
        and any(parse_score(row.get_cell(index)) for row in layout.body)
    ]
    return max(indexes, key=lambda index: headers.is_total(headings[index]), default=None)


def parse_tab_year(title: str) -> tuple[int | None, bool]:
    """Return the year in `title`, and whether it starts a season that ends in the next year."""
    if (season := _SEASON.search(title)) and int(season[2]) == (int(season[1]) + 1) % 100:
        return int(season[1]), True
    years = {match[0] for match in _YEAR.finditer(title)}
    return int(years.pop()) if len(years) == 1 else None, False


def has_viewing_years(films: list[Entry], dates: list[str]) -> bool:
    """Return whether the year column holds viewing years and not release years.

    Each film's year must agree with its date, unless that date has no year.
    """
    pairs = [(film.year, day) for film, day in zip(films, dates, strict=True) if film.year and day]
    years = [year for year, _ in pairs]
    match_count = sum(
        str(year) in day or day.endswith(f"/{year % 100:02}") or len(re.findall(r"\d", day)) <= 2
        for year, day in pairs
    )
    return len(pairs) == match_count > 1 and max(years) - min(years) <= _MAX_CLUB_AGE_YEARS
