"""The rows of text that CSV files and workbooks are read into, and their size limits."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from core.errors import ErrorCode, MatineeError

MAX_BYTES = 300_000_000
"""The maximum size of a file, and of a workbook after decompression."""
MAX_CELLS = 10_000_000
MAX_CELL_LENGTH = 4_000
"""A workbook stores repeated text once, so a small file can expand to many long cells."""
HEADER_SEARCH_ROWS = 50
"""The number of leading non-empty rows that are searched for a header."""


class Row(NamedTuple):
    number: int
    """The one-based row number, as a spreadsheet shows it."""
    cells: list[str]
    """The cell texts, stripped of surrounding spaces. Rows of a CSV file can differ in length."""

    def get_cell(self, column: int) -> str:
        """Return the text at index `column`, or an empty string past the end of the row."""
        return self.cells[column] if column < len(self.cells) else ""


def format_cell_reference(row_number: int, column: int) -> str:
    """Return a cell's A1 notation: `B3` for `row_number` 3 and the zero-based `column` 1."""
    letters = ""
    while column >= 0:
        letters = chr(ord("A") + column % 26) + letters
        column = column // 26 - 1
    return f"{letters}{row_number}"


def build_size_limit_error(name: str, max_bytes: int) -> MatineeError:
    return MatineeError(
        f"{name} holds more than {max_bytes / 1e6:.0f} MB, which is the limit.",
        ErrorCode.FILE_TOO_LARGE,
    )


def build_count_limit_error(name: str, limit: int, unit: str) -> MatineeError:
    return MatineeError(
        f"{name} has more than {limit:,} {unit}, which is the limit.", ErrorCode.FILE_TOO_LARGE
    )


def build_rows(records: Iterable[Iterable[str]]) -> Iterator[Row]:
    """Number `records` from 1, strip their cells, and skip the empty ones."""
    for number, record in enumerate(records, start=1):
        cells = list(map(str.strip, record))
        if any(cells):
            yield Row(number, cells)


def contains_table(rows: Sequence[Row]) -> bool:
    """Return whether at least two leading rows have two filled cells, unlike a cover sheet."""
    return sum(sum(map(bool, row.cells)) > 1 for row in rows[:HEADER_SEARCH_ROWS]) > 1
