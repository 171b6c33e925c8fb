"""Normalizes a tab to a header and one row per film, transposing it if necessary."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from core.errors import ErrorCode, MatineeError
from core.formats.club_sheets.person_names import is_given_name, strip_shared_affix
from core.formats.exports.limits import MAX_CELLS
from core.formats.surveys.layout import SurveyLayout, find_layout
from core.formats.tabular.cells import is_date, parse_score
from core.formats.tabular.headers import ColumnRole, get_heading_key
from core.formats.tabular.hints import FilmAxis, ParseHints
from core.formats.tabular.rows import Row, format_cell_reference

_SAMPLE_SIZE = 200


def find_film_layout(
    rows: Sequence[Row], name: str, hints: ParseHints
) -> tuple[SurveyLayout, SurveyLayout]:
    """Return the layout with its films in rows, and the layout in its original orientation."""
    if not any(any(row.cells[1:]) for row in rows):  # The tab is a single column of titles.
        has_header = get_heading_key(rows[0].get_cell(0)) in ColumnRole.FILM.value
        rows = [Row(0, ["Film", "Notes"]), *rows[has_header:]]
    layout = find_layout(rows, name, hints, MAX_CELLS)
    if (label_column := layout.label_column) is None:
        raise MatineeError(
            f"{name} has no column of titles or of names. Head one Film or Member.",
            ErrorCode.MISSING_COLUMN,
        )
    if layout.film_axis is FilmAxis.ROWS:
        # `Film` in the top left cell can label either the header row or the first column.
        column_labels = [layout.header.get_cell(index) for index in layout.rating_columns]
        row_labels = [row.get_cell(label_column) for row in layout.body[:_SAMPLE_SIZE]]
        title_share_margin = _measure_title_share(column_labels, hints) - _measure_title_share(
            row_labels, hints
        )
        if hints.film_axis or title_share_margin <= 0.5:
            layout = _fill_missing_headings(layout, rows, name, hints)
            return layout, layout
        layout = find_layout(rows, name, replace(hints, film_axis=FilmAxis.COLUMNS))
    above = [row for row in rows if row.number < layout.header.number]
    dates = [row for row in above if sum(map(is_date, row.cells)) > 1]
    pickers = filter(None, (_extract_names(row, layout) for row in above))
    body = [*dates, *pickers, *layout.body]
    names, film_rows = transpose_rows(body, label_column, layout.rating_columns)
    transposed = [Row(0, ["Film", *names]), *film_rows]
    return find_layout(transposed, name, replace(hints, film_axis=FilmAxis.ROWS)), layout


def transpose_rows(
    rows: Sequence[Row], label_column: int, titles_by_column: Mapping[int, str]
) -> tuple[list[str], list[Row]]:
    """Return the label of each of `rows`, and one row for each column of `titles_by_column`.

    A returned row has its column's number, and holds the title and then that column's cells.
    """
    labels = [row.get_cell(label_column) or f"Row {row.number}" for row in rows]
    return labels, [
        Row(column + 1, [title, *(row.get_cell(column) for row in rows)])
        for column, title in titles_by_column.items()
    ]


def _extract_names(row: Row, layout: SurveyLayout) -> Row | None:
    """Reduce `Pick of Ann` above a film to `Ann`. Return None unless `row` names several people."""
    cells = {index: row.get_cell(index) for index in layout.rating_columns if row.get_cell(index)}
    names = strip_shared_affix(cells)
    if sum(map(is_given_name, names.values())) < 2:
        return None
    return Row(row.number, [names.get(index, cell) for index, cell in enumerate(row.cells)])


def _measure_title_share(labels: list[str], hints: ParseHints) -> float:
    return sum(map(hints.is_title, labels)) / max(len(labels), 1)


def _fill_missing_headings(
    layout: SurveyLayout, rows: Sequence[Row], name: str, hints: ParseHints
) -> SurveyLayout:
    """Return `layout` with a generated heading for each unheaded column that is mostly scores."""
    columns = [cell.column for cell in layout.stray_cells if parse_score(cell.text)]
    headings = [*layout.header.cells]
    for index in {*columns}:
        if columns.count(index) > max(len(layout.body) / 2, 1):
            headings[index] = f"(column {format_cell_reference(1, index).removesuffix('1')})"
    if headings == layout.header.cells:
        return layout
    body = [row for row in rows if row.number > layout.header.number]
    header = Row(layout.header.number, headings)
    return find_layout([header, *body], name, replace(hints, film_axis=FilmAxis.ROWS), MAX_CELLS)
