"""The size limits of an import. A file of 10,000 ratings is about 2 MB."""

from functools import partial

from core.formats.tabular import spreadsheets
from core.formats.tabular.rows import build_count_limit_error, build_size_limit_error

MAX_FILE_BYTES = 10_000_000
MAX_UNPACKED_BYTES = 20_000_000
"""The maximum total decompressed size of the files that are read from one zip."""
MAX_FILES_IN_ZIP = 5_000
MAX_ROWS = 50_000
MAX_CELLS = 1_200_000

read_rows = partial(
    spreadsheets.read_rows, max_bytes=MAX_UNPACKED_BYTES, max_cells=MAX_CELLS, max_rows=MAX_ROWS
)
build_row_limit_error = partial(build_count_limit_error, limit=MAX_ROWS, unit="rows")


def check_file_size(size: int, name: str) -> None:
    """Raise `MatineeError` if `size`, in bytes, exceeds `MAX_FILE_BYTES`."""
    if size > MAX_FILE_BYTES:
        raise build_size_limit_error(name, MAX_FILE_BYTES)
