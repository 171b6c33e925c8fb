"""Finds tables with their own headings beside the main one, such as statistics for each member."""

from collections.abc import Sequence
from itertools import groupby

from core.formats.surveys.ratings_table import normalize_label
from core.formats.tabular.cells import is_date, parse_score
from core.formats.tabular.headers import ColumnRole, get_heading_key
from core.formats.tabular.rows import Row

_MAX_LENGTH_SHARE = 0.75
"""The maximum row count, relative to the main table, of a side table detected by its length."""


def find_side_table_columns(header: Row, body: Sequence[Row]) -> list[int]:
    """Return the column indexes of the side tables. Columns without headings separate tables."""
    groups = groupby(range(len(header.cells)), key=lambda index: bool(header.get_cell(index)))
    blocks = [[*indexes] for is_headed, indexes in groups if is_headed]
    if len(blocks) < 2:
        return []
    main = max(blocks, key=lambda block: len(_list_filled_rows(body, block[:1])))
    if not any(parse_score(row.get_cell(index)) for row in body for index in main[1:]):
        return []
    return [
        index
        for block in blocks
        if block is not main and _is_side_table(block, main, header, body)
        for index in block
    ]


def _is_side_table(block: list[int], main: list[int], header: Row, body: Sequence[Row]) -> bool:
    """Return whether the columns in `block` form a separate table from those in `main`.

    A side table starts directly below `header`, has a distinct label in each row of its first
    column, and has numbers in the others.
    """
    rows = _list_filled_rows(body, block)
    cells = [row.get_cell(block[0]) for row in rows]
    labels = {
        normalize_label(cell) for cell in cells if not (parse_score(cell) or is_date(cell))
    } - {""}
    has_numbers = any(parse_score(row.get_cell(index)) for row in rows for index in block[1:])
    if not has_numbers or len(labels) < len(rows) or rows != body[: len(rows)]:
        return False
    if any(normalize_label(header.get_cell(index)) in labels for index in block):
        return False  # The labels are pickers, and the other columns are their ratings.
    corner = get_heading_key(header.get_cell(block[0]))
    if corner in ColumnRole.MEMBER.value and labels <= {
        normalize_label(header.get_cell(i)) for i in main
    }:
        return True
    # More films under a second `Film` heading continue the main table, so they are not ignored.
    is_continuation = corner in ColumnRole.FILM.value and not any(
        labels <= {normalize_label(row.get_cell(index)) for row in body} for index in main
    )
    is_short = len(rows) <= _MAX_LENGTH_SHARE * len(_list_filled_rows(body, main))
    return is_short and not is_continuation


def _list_filled_rows(body: Sequence[Row], columns: list[int]) -> list[Row]:
    return [row for row in body if any(map(row.get_cell, columns))]
