"""Printing of data frames with up to millions of rows, formatting each distinct value once."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

import numpy as np
import pandas as pd

from bot.cli.output import escape_cell, print_csv, print_notice, print_table

MAX_TERMINAL_ROWS = 1_000


def print_frames(
    columns: Sequence[str], frames: Iterable[pd.DataFrame], decimals: Mapping[str, int]
) -> None:
    """Print the `columns` of `frames` as CSV, or as a table of `MAX_TERMINAL_ROWS` on a terminal.

    `decimals` gives the decimal places by column. Missing columns and NaN values are left empty.
    """
    is_terminal = sys.stdout.isatty()
    escape = str if is_terminal else escape_cell
    rows = chain.from_iterable(_format_rows(frame, columns, decimals, escape) for frame in frames)
    if not is_terminal:
        print_csv(columns, rows)
        return
    visible_rows = pd.DataFrame([*islice(rows, MAX_TERMINAL_ROWS)], columns=[*columns])
    if all(visible_rows["title"]) and not all(map(str.isdecimal, visible_rows["film"])):
        del visible_rows["film"]  # It duplicates the title, and a terminal is too narrow for both.
    print_table(
        [name.replace("_", "\n") for name in visible_rows.columns],
        visible_rows.itertuples(index=False),
    )
    if next(rows, None):
        print_notice(
            f"These are the first {MAX_TERMINAL_ROWS:,} rows. A pipe or a file gets them all."
        )


def _format_rows(
    frame: pd.DataFrame,
    columns: Sequence[str],
    decimals: Mapping[str, int],
    escape: Callable[[str], str],
) -> Iterator[tuple[str, ...]]:
    cells = []
    for column in columns:
        if column not in frame:
            cells.append([""] * len(frame))
            continue
        codes, values = frame[column].factorize()
        if pd.api.types.is_numeric_dtype(values):
            format_spec = f"z.{decimals[column]}f" if column in decimals else ".12g"
            texts = [format(value, format_spec) for value in values.astype(float).tolist()]
        else:
            texts = [escape(str(value)) for value in values.tolist()]
        # `factorize` gives NaN the code -1, which indexes the appended empty string.
        cells.append(np.array([*texts, ""], object)[codes].tolist())
    return zip(*cells, strict=True)
