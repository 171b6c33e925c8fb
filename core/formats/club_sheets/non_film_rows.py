"""Detects rows that are not films: totals, second tables and other types such as TV series."""

from collections.abc import Callable
from itertools import pairwise
from string import digits

from core.formats.club_sheets.column_statistics import parse_values
from core.formats.club_sheets.derived_values import MEAN, Values, find_aggregate
from core.formats.exports import fields, plain_sheet
from core.formats.surveys.layout import SurveyLayout
from core.formats.tabular import headers
from core.formats.tabular.cells import is_date, is_unrated, parse_score
from core.formats.tabular.rows import Row

_MAX_SUMMARY_ROWS = 20
_MAX_SUMMARIZED_ROWS = 2_000
_MAX_COMPARED_COLUMNS = 30
_MIN_FILM_TYPE_SHARE = 0.3
_MAX_INNER_SUMMARY_ROWS = 20
_MIN_FILMS_FOR_ORDER_STATISTICS = 6
_MAX_GRADE_LENGTH = 2
_RATING_STEP = 0.5
_SECOND_TABLE = "in a second table below the films"
_SUMMARY_REASON = "a summary of other rows"


def split_non_film_rows(
    layout: SurveyLayout, is_title: Callable[[str], bool]
) -> tuple[SurveyLayout, list[tuple[Row, str]]]:
    """Return `layout` without its non-film rows, and each removed row with the reason.

    `layout` must have its films in rows.
    """
    if (label_column := layout.label_column) is None:
        return layout, []
    reasons = _find_other_types(layout, label_column, is_title) | _find_summaries(
        layout, label_column, is_title
    )
    body = [row for row in layout.body if row.number not in reasons]
    removed_rows = [(row, reasons[row.number]) for row in layout.body if row.number in reasons]
    return layout._replace(body=body), removed_rows


def _find_summaries(
    layout: SurveyLayout, label_column: int, is_title: Callable[[str], bool]
) -> dict[int, str]:
    reasons = {
        row.number: _SUMMARY_REASON
        for row in layout.body
        if headers.is_total(row.get_cell(label_column).strip(digits))
    }
    if len(layout.body) > _MAX_SUMMARIZED_ROWS:
        return reasons
    columns = [*layout.rating_columns][:_MAX_COMPARED_COLUMNS]
    rows = [
        row for row in layout.body if row.number not in reasons and any(map(row.get_cell, columns))
    ]
    values = {row.number: parse_values([*map(row.get_cell, columns)]) for row in rows}
    # Summary rows are searched after the last row that is certainly a film.
    start = len(rows)
    while start > max(len(rows) - _MAX_SUMMARY_ROWS, 2) and not _is_film(
        rows[start - 1], label_column, is_title
    ):
        start -= 1
    reasons |= _find_second_table(rows[max(start - 1, 0) :], columns, layout.header)
    film_numbers = [row.number for row in rows[:start]]
    trailing_numbers = [row.number for row in rows[start:] if row.number not in reasons]
    # Earlier rows are candidates only if they have values that are not multiples of 0.5.
    inner_numbers = [
        row.number
        for row in rows[:start]
        if _has_odd_decimals(values[row.number]) and not _is_film(row, label_column, is_title)
    ][:_MAX_INNER_SUMMARY_ROWS]
    subtotals = _find_subtotals(inner_numbers, film_numbers, values)
    film_numbers = [number for number in film_numbers if number not in subtotals]
    totals = _find_totals(trailing_numbers, film_numbers, values)
    return reasons | dict.fromkeys([*subtotals, *totals], _SUMMARY_REASON)


def _find_second_table(rows: list[Row], columns: list[int], header: Row) -> dict[int, str]:
    """Return a reason, by row number, for each row of a second table below the films.

    Such a table follows an empty row, and starts with new headings in the rating `columns`.
    """
    for previous, row in pairwise(rows):
        cells = [cell for cell in map(row.get_cell, columns) if not is_unrated(cell)]
        headings = {
            cell for cell in cells if len(cell) > _MAX_GRADE_LENGTH and not parse_score(cell)
        }
        is_header = 0 < len(headings) == len(cells) and headings.isdisjoint(header.cells)
        if is_header and row.number > previous.number + 1:
            return {other.number: _SECOND_TABLE for other in rows if other.number >= row.number}
    return {}


def _find_subtotals(
    candidate_numbers: list[int], row_numbers: list[int], values: dict[int, Values]
) -> list[int]:
    """Return the candidates that average the rows since the previous subtotal, or all others."""
    subtotals: list[int] = []
    for number in candidate_numbers:
        source_numbers = [
            other for other in row_numbers if other != number and other not in subtotals
        ]
        section = [other for other in source_numbers if max(subtotals, default=0) < other < number]
        derivation = find_aggregate(values[number], values, [section, source_numbers])
        if derivation and derivation.statistic == MEAN:
            subtotals.append(number)
    return subtotals


def _find_totals(
    candidate_numbers: list[int], film_numbers: list[int], values: dict[int, Values]
) -> list[int]:
    """Return the candidates that are statistics of the films above them."""
    sources, totals, is_conclusive = [*film_numbers], [], False
    for number in candidate_numbers:
        derivation = find_aggregate(values[number], values, [sources])
        if derivation:
            totals.append(number)
            is_copy = any(values[number] == values[source] for source in sources)
            is_conclusive |= not (derivation.is_order_statistic or is_copy)
        elif not totals:
            sources.append(number)
        elif is_conclusive and _has_odd_decimals(values[number]):
            totals.append(number)
    # An unknown film's ratings may equal the column maxima by chance, but rarely the means.
    distinct_count = len({tuple(values[number]) for number in totals})
    is_series = distinct_count > 1 and len(film_numbers) >= _MIN_FILMS_FOR_ORDER_STATISTICS
    return totals if is_conclusive or is_series else []


def _has_odd_decimals(values: Values) -> bool:
    return any(value and value % _RATING_STEP > 0 for value in values)


def _is_film(row: Row, label_column: int, is_title: Callable[[str], bool]) -> bool:
    title = row.get_cell(label_column)
    return bool(any(map(is_date, row.cells)) or fields.parse_year(title) or is_title(title))


def _find_other_types(
    layout: SurveyLayout, label_column: int, is_title: Callable[[str], bool]
) -> dict[int, str]:
    """Return a reason, by row number, for each row whose title type is not a film.

    The type column has many cells such as `Movie`, or else a heading such as `Type`.
    """
    for index, heading in layout.other_columns.items():
        rows = [row for row in layout.body if not is_unrated(row.get_cell(index))]
        keys = [headers.normalize_heading(row.get_cell(index)) for row in rows]
        if sum(key in headers.TITLE_HEADINGS for key in keys) > _MIN_FILM_TYPE_SHARE * len(rows):
            non_film_rows = [row for row in rows if not _is_film_type(row.get_cell(index))]
        elif headers.normalize_heading(heading) in plain_sheet.COLUMN_NAMES.title_type.split("|"):
            # If the type names are unknown, a type means film if one of its rows has a known title.
            film_types = {
                row.get_cell(index) for row in rows if is_title(row.get_cell(label_column))
            }
            non_film_rows = [
                row for row in rows if film_types and row.get_cell(index) not in film_types
            ]
            non_film_rows = [row for row in non_film_rows if not _is_film_type(row.get_cell(index))]
        else:
            continue
        return {
            row.number: f"of type “{fields.truncate_cell(row.get_cell(index))}”, not a film"
            for row in non_film_rows
        }
    return {}


def _is_film_type(text: str) -> bool:
    words = headers.split_words(text)
    is_film = not {*words}.isdisjoint(("short", *headers.TITLE_HEADINGS))
    return (is_film or bool(fields.parse_genres(text))) and not fields.describe_non_film_type(text)
