"""Reads CSV files and Excel workbooks into rows of text, within size limits."""

from itertools import islice

from core.formats.tabular.csv_reader import SEPARATORS, decode_text, find_separator, parse_rows
from core.formats.tabular.rows import (
    HEADER_SEARCH_ROWS,
    MAX_BYTES,
    MAX_CELLS,
    Row,
    build_count_limit_error,
    build_size_limit_error,
)
from core.formats.tabular.workbook_reader import is_workbook, read_all_tabs, read_first_table


def read_rows(
    data: bytes,
    name: str,
    *,
    max_bytes: int = MAX_BYTES,
    max_cells: int = MAX_CELLS,
    max_rows: int = MAX_CELLS,
) -> list[Row]:
    """Return the non-empty rows of a CSV file, or of a workbook's first tab that has a table.

    The content determines the format, and `name` is used only in error messages. Raise
    `MatineeError` if the file is unreadable or exceeds a limit.
    """
    if len(data) > max_bytes:
        raise build_size_limit_error(name, max_bytes)
    row_limit = max_rows + HEADER_SEARCH_ROWS
    if is_workbook(data):
        rows = read_first_table(data, name, max_bytes, max_cells)
    else:
        line_count = max(data.count(b"\n"), data.count(b"\r"))
        # Empty lines and the lines of a long review do not count as rows, but take time to parse.
        if line_count > 10 * max_rows:
            raise build_count_limit_error(name, max_rows, "rows")
        if line_count + max(map(data.count, SEPARATORS.encode())) > max_cells:
            raise build_count_limit_error(name, max_cells, "cells")
        text = decode_text(data, name)
        rows = [*islice(parse_rows(text, find_separator(text, name), name), row_limit + 1)]
    if len(rows) > row_limit:
        raise build_count_limit_error(name, max_rows, "rows")
    return rows


def read_tabs(
    data: bytes, name: str, *, max_bytes: int, max_cells: int
) -> dict[str, list[Row] | None]:
    """Return the rows of each tab by its title, or None for a hidden tab.

    A CSV file is one tab whose title is empty.
    """
    if not is_workbook(data):
        rows = read_rows(data, name, max_bytes=max_bytes, max_cells=max_cells)
        return {"": rows} if rows else {}
    return read_all_tabs(data, name, max_bytes, max_cells)
