"""Reads Excel workbooks into rows, in a worker process with a timeout and a memory limit."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from core.errors import ErrorCode, MatineeError
from core.formats.tabular.rows import (
    MAX_CELL_LENGTH,
    Row,
    build_count_limit_error,
    build_rows,
    build_size_limit_error,
    contains_table,
)
from core.limited_process import call_within_limits

CORRUPT_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    OverflowError,
)
_ZIP_SIGNATURE = b"PK\x03\x04"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_MAX_SHEETS = 200
_WORKBOOK_MEMORY_BYTES = 280_000_000
# The memory limit grows with the file's size, so that a large valid workbook can be read.
_MEMORY_PER_BYTE = 100
_Tabs = Iterator[tuple[str, list[Row] | None]]


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP_SIGNATURE, _OLE_SIGNATURE))


def read_first_table(data: bytes, name: str, max_bytes: int, max_cells: int) -> list[Row]:
    """Return the rows of the first visible tab that has a table, or else of the first with text."""
    return _read_workbook(_find_first_table, data, name, max_bytes, max_cells)


def read_all_tabs(
    data: bytes, name: str, max_bytes: int, max_cells: int
) -> dict[str, list[Row] | None]:
    """Return the rows of each tab by its title, or None for a hidden tab."""
    return _read_workbook(_collect_tabs, data, name, max_bytes, max_cells)


def _read_workbook[T](
    consume_tabs: Callable[[_Tabs], T], data: bytes, name: str, max_bytes: int, max_cells: int
) -> T:
    read = partial(_open_workbook, consume_tabs, data, name, max_bytes, max_cells)
    return call_within_limits(read, name, max(_WORKBOOK_MEMORY_BYTES, _MEMORY_PER_BYTE * len(data)))


def _find_first_table(tabs: _Tabs) -> list[Row]:
    fallback_rows: list[Row] = []
    for _, rows in tabs:
        if rows and contains_table(rows):
            return rows
        fallback_rows = fallback_rows or rows or []
    return fallback_rows


def _collect_tabs(tabs: _Tabs) -> dict[str, list[Row] | None]:
    return dict(tabs)


def _open_workbook[T](
    consume_tabs: Callable[[_Tabs], T], data: bytes, name: str, max_bytes: int, max_cells: int
) -> T:
    try:
        if _compute_unpacked_size(data) > max_bytes:
            raise build_size_limit_error(name, max_bytes)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            return consume_tabs(_read_worksheets(workbook, name, max_cells))
    except (CalamineError, *CORRUPT_ZIP_ERRORS):
        raise MatineeError(
            f"{name} cannot be opened as a workbook. Save it as CSV, or as .xlsx with no password.",
            ErrorCode.FILE_UNREADABLE,
        ) from None


def _compute_unpacked_size(data: bytes) -> int:
    if not data.startswith(_ZIP_SIGNATURE):
        return len(data)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return sum(part.file_size for part in archive.infolist())


def _read_worksheets(workbook: CalamineWorkbook, name: str, max_cells: int) -> _Tabs:
    """Yield each tab's title and rows. `max_cells` limits the total of all tabs that are read."""
    worksheets = [
        sheet_metadata
        for sheet_metadata in workbook.sheets_metadata
        if sheet_metadata.typ == SheetTypeEnum.WorkSheet
    ]
    cell_count = 0
    for index, metadata in enumerate(worksheets):
        title = metadata.name
        if index == _MAX_SHEETS:
            raise build_count_limit_error(name, _MAX_SHEETS, "tabs")
        if metadata.visible != SheetVisibleEnum.Visible:
            yield title, None
            continue
        sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
        last_row, last_column = sheet.end or (0, 0)
        cell_count += (last_row + 1) * (last_column + 1)
        if cell_count > max_cells:
            raise build_count_limit_error(name, max_cells, "cells")
        yield title, list(build_rows(_iter_sheet_records(sheet)))


def _iter_sheet_records(sheet: CalamineSheet) -> Iterator[list[str]]:
    if sheet.start:
        margin = [""] * sheet.start[1]  # Calamine leaves out empty columns on the left.
        for row in sheet.iter_rows(preserve_errors=True):
            yield [*margin, *map(_format_cell_value, row)] if row.count("") < len(row) else []


def _format_cell_value(value: object) -> str:
    """Return a cell's value as text. Dates are formatted as ISO 8601."""
    if isinstance(value, float):
        return f"{value:.15g}"
    return value.value if isinstance(value, CellError) else str(value)[:MAX_CELL_LENGTH]
