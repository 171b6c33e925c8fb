"""Detects which columns or rows of a survey hold people's ratings."""

from collections.abc import Iterable

from core.formats.club_sheets.column_statistics import Series
from core.formats.club_sheets.evidence import classify_series
from core.formats.club_sheets.night_columns import is_average_heading, is_picker_heading
from core.formats.club_sheets.person_names import is_given_name, strip_shared_affix
from core.formats.club_sheets.records import Assessment, ColumnKind
from core.formats.surveys.layout import SurveyLayout
from core.formats.surveys.ratings_table import normalize_label
from core.formats.tabular import headers
from core.formats.tabular.cells import is_unrated, parse_number, parse_score


def classify_columns(layout: SurveyLayout) -> dict[int, Assessment]:
    """Assess each column that may be a person's, by index. `layout` has its films in rows."""
    headings = dict(sorted((layout.other_columns | layout.rating_columns).items()))
    cells = {index: [row.get_cell(index) for row in layout.body] for index in headings}
    numeric_headings = {
        index: heading
        for index, heading in headings.items()
        if index in layout.rating_columns or any(map(parse_score, {*cells[index]}))
    }
    names = headings | strip_shared_affix(numeric_headings)
    # A name in a picker column identifies a person, even if it is not a known given name.
    mentioned_names = {
        normalize_label(cell)
        for index, heading in layout.other_columns.items()
        if is_picker_heading(heading) or _is_name_column(cells[index], names.values())
        for cell in {*cells[index]}
        if not parse_score(cell)
    }
    has_initials = sum(map(_is_initial, names.values())) > 1
    series = {}
    for index, heading in headings.items():
        raw_heading = layout.header.get_cell(index)
        name = (
            headers.extract_rater_name(raw_heading)
            if headers.is_possessive_rating_heading(raw_heading)
            else names[index]
        )
        is_known = names[index] == heading and (
            is_given_name(name)
            or normalize_label(name) in mentioned_names
            or (has_initials and _is_initial(name))
        )
        is_candidate = (
            index in layout.rating_columns
            or names[index] != heading
            or headers.is_possessive_rating_heading(raw_heading)
            or (is_given_name(name) and index not in numeric_headings)
        ) and not (is_picker_heading(raw_heading) or _is_time_column(raw_heading, cells[index]))
        is_known |= (
            headers.is_possessive_rating_heading(raw_heading) and index not in numeric_headings
        )
        series[index] = Series(
            name, cells[index], is_candidate, is_known, is_average_heading(raw_heading)
        )
    return classify_series(series)


def find_non_person_rows(layout: SurveyLayout) -> dict[int, Assessment]:
    """Return the rows that are not people, by row number. `layout` has its films in columns.

    Such a survey has a row for each respondent, so only conclusive evidence excludes a row.
    """
    if (label_column := layout.label_column) is None:
        return {}
    series, excluded_rows = {}, {}
    for row in layout.body:
        name, cells = row.get_cell(label_column), [*map(row.get_cell, layout.rating_columns)]
        is_metadata = headers.is_metadata_heading(name) and not headers.is_row_number_heading(name)
        if (is_metadata or headers.is_total(name)) and not all(map(is_unrated, cells)):
            excluded_rows[row.number] = Assessment(name, ColumnKind.NOT_PERSON)
        elif name and not name.isdecimal():
            series[row.number] = Series(name, cells, True, is_given_name(name))
    return excluded_rows | {
        number: assessment
        for number, assessment in classify_series(series).items()
        if assessment.kind is ColumnKind.NOT_PERSON and assessment.statistic
    }


def _is_name_column(cells: list[str], headings: Iterable[str]) -> bool:
    """Return whether most filled `cells` are among `headings`, and one is a given name."""
    keys = {*map(normalize_label, headings)}
    filled = [*filter(None, cells)]
    matches = [cell for cell in filled if normalize_label(cell) in keys]
    return len(matches) > len(filled) / 2 and any(map(is_given_name, matches))


def _is_time_column(heading: str, cells: list[str]) -> bool:
    """Return whether the column holds dates or sequence numbers, and not ratings.

    `Night` may number the nights, but `Night Owl` with only numeric cells may be a person.
    """
    is_time_word = [*map(headers.is_time_heading, headers.split_words(heading))]
    numbers = [parse_number(cell) for cell in cells if not is_unrated(cell)]
    return any(is_time_word) and (all(is_time_word) or not numbers or None in numbers)


def _is_initial(name: str) -> bool:
    return len(name) == 1 and name.isalpha()
