"""Parses a table of ratings without a header row, by inferring its columns from their values."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import Enum, auto

from core.errors import ErrorCode, MatineeError
from core.formats.exports import fields, plain_sheet
from core.formats.exports.entries import Export
from core.formats.exports.table import MAX_COLUMNS, Table
from core.formats.tabular.cells import MAX_SCALE, is_date, is_unrated, parse_score
from core.formats.tabular.headers import ColumnRole, get_heading_key
from core.formats.tabular.rows import HEADER_SEARCH_ROWS, Row

_LABEL_HEADINGS = frozenset({"", *ColumnRole.MEMBER.value, *ColumnRole.FILM.value})
_MIN_DISTINCT_SHARE = 0.9
"""The minimum share of distinct values in a title column. One with fewer may name people."""


class _CellType(Enum):
    SCORE = auto()
    YEAR = auto()
    DATE = auto()
    NUMBER = auto()
    TEXT = auto()


def read_headerless_table(
    name: str, rows: Sequence[Row], is_title: Callable[[str], bool]
) -> Export | None:
    """Parse `rows`, or return None if they have a header or no column of scores.

    Raise `MatineeError` if the columns are ambiguous.
    """
    sample = [row for row in rows[:HEADER_SEARCH_ROWS] if sum(map(bool, row.cells)) > 1]
    types = _infer_column_types(sample)
    if _CellType.SCORE not in types.values() or _has_header(sample, types):
        return None
    columns = {
        column_type: [i for i in types if types[i] is column_type] for column_type in _CellType
    }
    title_columns = _find_title_columns(sample, columns, is_title)
    if len(columns[_CellType.SCORE]) != 1 or not title_columns:
        raise MatineeError(
            f"{name} has no header row, and its columns are ambiguous. Add a first row that names "
            "them, such as Title, Year, Rating, or Film and each member's name.",
            ErrorCode.AMBIGUOUS_LAYOUT,
        )
    headings = dict(zip(title_columns, ("title", "original title"), strict=False))
    headings[columns[_CellType.SCORE][0]] = "rating"
    for cell_type, heading in ((_CellType.YEAR, "year"), (_CellType.DATE, "date")):
        if len(indexes := [i for i in columns[cell_type] if i not in headings]) == 1:
            headings[indexes[0]] = heading
    header = [headings.get(index, "ignored") for index in range(max(types) + 1)]
    export = plain_sheet.read_table(Table(name, header, rows))
    remark = f"{name} has no header row. Its columns are read as: {', '.join(header)}."
    return export and replace(export, remarks=[remark, *export.remarks])


def _classify_cell(text: str) -> _CellType:
    if is_date(text):
        return _CellType.DATE
    if (score := parse_score(text)) is None:
        return _CellType.TEXT
    if fields.parse_year(text):
        return _CellType.YEAR
    return _CellType.SCORE if score.value <= MAX_SCALE else _CellType.NUMBER


def _infer_column_types(rows: Sequence[Row]) -> dict[int, _CellType]:
    """Return each column's most common cell type, for columns that at least half the rows have."""
    types = {}
    for index in range(MAX_COLUMNS):
        cells = [row.cells[index] for row in rows if index < len(row.cells)]
        counts = Counter(_classify_cell(cell) for cell in cells if not is_unrated(cell))
        if counts and 2 * len(cells) >= len(rows):
            [(types[index], _)] = counts.most_common(1)
    return types


def _has_header(rows: Sequence[Row], types: dict[int, _CellType]) -> bool:
    """Return whether the first row's types differ from `types`, or a later row is all text."""
    non_text_types = {
        i: cell_type for i, cell_type in types.items() if cell_type is not _CellType.TEXT
    }
    first, *others = (
        {
            i: _classify_cell(row.get_cell(i))
            for i in non_text_types
            if not is_unrated(row.get_cell(i))
        }
        for row in rows
    )
    if any(len(row) > 1 and set(row.values()) == {_CellType.TEXT} for row in others):
        return True
    # `Film,1,2` is a header of member ids.
    has_several_scores = [*non_text_types.values()].count(_CellType.SCORE) > 1
    if has_several_scores and get_heading_key(rows[0].get_cell(0)) in _LABEL_HEADINGS:
        return True
    match_count = sum(cell_type is non_text_types[index] for index, cell_type in first.items())
    return match_count == 0 or 2 * match_count < len(first)


def _find_title_columns(
    rows: Sequence[Row], columns: dict[_CellType, list[int]], is_title: Callable[[str], bool]
) -> list[int]:
    """Return the title columns' indexes, most known titles first, or none if they are ambiguous."""
    candidates = columns[_CellType.TEXT] or columns[_CellType.YEAR][:1]  # `1917` is a title too.
    if len(candidates) < 2:
        return candidates
    values = {i: [row.get_cell(i) for row in rows if row.get_cell(i)] for i in candidates}
    known_counts = {index: sum(map(is_title, cells)) for index, cells in values.items()}
    are_distinct = all(len(set(v)) >= _MIN_DISTINCT_SHARE * len(v) for v in values.values())
    # Matching also compares the year, so a column of directors or notes cannot match a film.
    if not (columns[_CellType.YEAR] and are_distinct and any(known_counts.values())):
        return []
    return sorted(candidates, key=lambda index: -known_counts[index])
