"""Splits a tab that stacks several tables, such as rounds with different members."""

from itertools import pairwise

from core.errors import MatineeError
from core.formats.exports.limits import MAX_CELLS
from core.formats.surveys.layout import SurveyLayout, find_layout
from core.formats.tabular.cells import parse_score
from core.formats.tabular.hints import ParseHints
from core.formats.tabular.rows import Row


def find_changed_header(layout: SurveyLayout) -> Row | None:
    """Return the first repeated header in `layout.body` whose headings differ, or None."""
    header = layout.header
    return next(
        (
            row
            for row in _list_repeated_headers(layout)
            if any(row.get_cell(index) != heading for index, heading in enumerate(header.cells))
        ),
        None,
    )


def split_sections(rows: list[Row], name: str, hints: ParseHints) -> list[list[Row]]:
    """Return `rows` as one section, or as one for each header if the headers differ."""
    try:
        layout = find_layout(rows, name, hints, MAX_CELLS)
    except MatineeError:
        return [rows]
    if not find_changed_header(layout):
        return [rows]
    starts = [0, *(row.number for row in _list_repeated_headers(layout)), rows[-1].number + 1]
    return [[row for row in rows if start <= row.number < end] for start, end in pairwise(starts)]


def _list_repeated_headers(layout: SurveyLayout) -> list[Row]:
    label_column = layout.label_column
    if label_column is None or not (label_heading := layout.header.get_cell(label_column)):
        return []
    return [
        row
        for row in layout.body
        if row.get_cell(label_column) == label_heading
        and any(
            row.get_cell(index) and not parse_score(row.get_cell(index))
            for index in layout.rating_columns
        )
    ]
