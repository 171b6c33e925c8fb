"""Output for `matinee predict --grid`: a survey with predictions in its empty cells."""

import sys
import textwrap
from collections.abc import Iterator

from rich.cells import cell_len

from bot.cli.frames import MAX_TERMINAL_ROWS
from bot.cli.output import get_terminal_width, print_csv, print_notice, print_table
from core.formats.surveys.filled_sheet import FilledSheet
from core.formats.tabular.cells import escape_formula
from core.recommend.rounding import round_half_up

_LABEL_WIDTH, _COLUMN_WIDTH = 30, 12


def print_sheet(sheet: FilledSheet) -> None:
    """Print `sheet` as CSV, or as tables if standard output is a terminal.

    On a terminal, predictions are prefixed with `~` and columns are split to fit the width.
    """
    if sys.stdout.isatty():
        _draw_sheet(sheet)
        return
    print_csv(
        [sheet.rows.heading, *map(escape_formula, sheet.columns.labels)],
        (
            [escape_formula(label), *(f"{value:g}" for value in values.tolist())]
            for label, values in zip(sheet.rows.labels, sheet.values, strict=True)
        ),
    )


def _draw_sheet(sheet: FilledSheet) -> None:
    labels = [textwrap.fill(label, _LABEL_WIDTH) for label in sheet.rows.labels[:MAX_TERMINAL_ROWS]]
    headings = [textwrap.fill(label, _COLUMN_WIDTH) for label in sheet.columns.labels]
    available_width = get_terminal_width() - max(map(_measure_width, [sheet.rows.heading, *labels]))
    groups = [*_group_columns_by_width(headings, available_width)]
    visible_groups = groups[: MAX_TERMINAL_ROWS // len(labels)]
    for columns in visible_groups:
        print_table(
            [sheet.rows.heading, *(headings[column] for column in columns)],
            (
                [label, *(_format_cell(sheet, row, column) for column in columns)]
                for row, label in enumerate(labels)
            ),
        )
        sys.stdout.write("\n")
    print_notice("~ marks a prediction.")
    if len(visible_groups) < len(groups) or len(labels) < len(sheet.rows.labels):
        print_notice("This is only the start. A pipe or a file gets it all.")


def _group_columns_by_width(headings: list[str], available_width: int) -> Iterator[list[int]]:
    group: list[int] = []
    used_width = 0
    for column, heading in enumerate(headings):
        width = max(_measure_width(heading), len("~100.00")) + 1
        if group and used_width + width > available_width:
            yield group
            group, used_width = [], 0
        group.append(column)
        used_width += width
    yield group


def _measure_width(text: str) -> int:
    return max(map(cell_len, text.split("\n")))


def _format_cell(sheet: FilledSheet, row: int, column: int) -> str:
    value = sheet.values[row, column]
    return f"~{round_half_up(value, 2):.2f}" if sheet.is_predicted[row, column] else f"{value:g}"
