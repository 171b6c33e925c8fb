"""CLI output: tables and CSV on standard output, and notices on standard error."""

import csv
import re
import shutil
import sys
from collections.abc import Iterable, Sequence

lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from core.formats.tabular.cells import escape_formula, unescape_formula

MIN_TERMINAL_WIDTH = 80
"""The minimum width in characters. A narrower predictions table has no room for names."""

_NUMBER = re.compile(r"~?-?[\d.]*")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Draw a table on a terminal, and write CSV to a pipe. `None` is an empty cell."""
    if sys.stdout.isatty():
        _draw_table(columns, rows)
    else:
        print_csv(
            columns,
            ([escape_cell(c) if isinstance(c, str) else c for c in row] for row in rows),
        )


def print_csv(columns: Sequence[str], escaped_rows: Iterable[Sequence[object]]) -> None:
    """Write CSV to standard output. The caller must escape text cells with `escape_cell`."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(escaped_rows)


def escape_cell(text: str) -> str:
    """Prefix a formula with an apostrophe. Numbers and already escaped text are unchanged."""
    return text if _NUMBER.fullmatch(text) else escape_formula(unescape_formula(text))


def print_notice(text: str) -> None:
    """Write `text` to standard error, so that it stays out of piped results."""
    sys.stderr.write(f"{text}\n")


def get_terminal_width() -> int:
    return max(shutil.get_terminal_size().columns, MIN_TERMINAL_WIDTH)


def _draw_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    texts = [["" if cell is None else str(cell) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, padding=0, show_edge=False)
    for position, column in enumerate(columns):
        if all(_NUMBER.fullmatch(row[position]) for row in texts):
            # In a narrow terminal, text columns wrap and numeric columns do not.
            table.add_column(Text(column), justify="right", no_wrap=True)
        else:
            table.add_column(Text(column), overflow="fold")
    for row in texts:
        table.add_row(*map(Text, row))
    Console(width=get_terminal_width()).print(table, crop=False)
