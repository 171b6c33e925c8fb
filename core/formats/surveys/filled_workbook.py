"""Writes a `FilledSheet` as an Excel workbook, with shaded predictions and marginal biases."""

from pathlib import Path

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell, WriteOnlyCell
from openpyxl.styles import Alignment, Font, NamedStyle, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from core.atomic_write import replace_atomically
from core.errors import ErrorCode, MatineeError
from core.formats.surveys.filled_sheet import FilledSheet

MAX_WORKBOOK_CELLS = 200_000
_MAX_COLUMNS = 16_382
"""Excel's limit of 16,384 columns, minus the label column and the bias column."""

_LABEL_WIDTH, _NUMBER_WIDTH = 40, 14
_LEGEND_LINES = (
    "Shaded cells are predictions, and the others are real ratings.",
    "A bias is how far above or below the average a member rates, or a film is rated.",
    "The average is in the corner where the biases meet.",
)


def write_workbook(sheet: FilledSheet, path: Path) -> None:
    """Write `sheet` atomically. Raise `MatineeError` if it is too wide or the write fails."""
    if len(sheet.columns.labels) > _MAX_COLUMNS:
        raise MatineeError(
            f"A workbook holds {_MAX_COLUMNS:,} columns. Use --grid for CSV.",
            ErrorCode.FILE_TOO_LARGE,
        )
    workbook = Workbook()
    for style in _build_styles():
        workbook.add_named_style(style)
    worksheet = workbook.worksheets[0]
    worksheet.title = "Predictions"
    _fill_worksheet(worksheet, sheet)
    max_label_length = max(map(len, sheet.rows.labels))
    worksheet.column_dimensions["A"].width = (
        min(max(max_label_length, _NUMBER_WIDTH), _LABEL_WIDTH) + 2
    )
    for column in range(2, worksheet.max_column + 1):
        worksheet.column_dimensions[get_column_letter(column)].width = _NUMBER_WIDTH
    worksheet.freeze_panes = "B2"
    try:
        with replace_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            workbook.save(file)
    except OSError as error:
        raise MatineeError(
            f"{path} cannot be written: {error.strerror}.", ErrorCode.FILE_ACCESS_FAILED
        ) from None


def _build_styles() -> list[NamedStyle]:
    centred, wrapped = Alignment("center"), Alignment("center", wrap_text=True)
    plain, bold = Font("Calibri", 11), Font("Calibri", 11, bold=True)
    blue, grey = PatternFill("solid", "FFDDEBF7"), PatternFill("solid", "FFEDEDED")
    italic = Font("Calibri", 11, italic=True)
    return [
        NamedStyle("Row label", bold, number_format="@"),
        NamedStyle("Column label", bold, alignment=wrapped, number_format="@"),
        NamedStyle("Rating", plain, alignment=centred),
        NamedStyle("Prediction", italic, blue, alignment=centred, number_format="0.00"),
        NamedStyle("Bias", plain, grey, alignment=centred, number_format="+0.00;-0.00;0.00"),
        NamedStyle("Average", bold, grey, alignment=centred, number_format="0.00"),
    ]


def _fill_worksheet(worksheet: Worksheet, sheet: FilledSheet) -> None:
    def build_cell(value: str | float, style: str) -> Cell:
        new_cell = WriteOnlyCell(worksheet)
        if isinstance(value, str):
            new_cell.value = ILLEGAL_CHARACTERS_RE.sub(" ", value)
            new_cell.data_type = "s"  # Otherwise `=1+1` would become a formula.
        else:
            new_cell.value = value
        new_cell.style = style
        return new_cell

    rows, columns = sheet.rows, sheet.columns
    headings = [*columns.labels, f"{rows.heading}'s bias"]
    worksheet.append(
        [build_cell(rows.heading, "Row label"), *(build_cell(h, "Column label") for h in headings)]
    )
    for label, values, prediction_flags, bias in zip(
        rows.labels, sheet.values, sheet.is_predicted, rows.biases, strict=True
    ):
        styles = ("Prediction" if is_predicted else "Rating" for is_predicted in prediction_flags)
        worksheet.append(
            [
                build_cell(label, "Row label"),
                *map(build_cell, values, styles, strict=True),
                build_cell(bias, "Bias"),
            ]
        )
    worksheet.append(
        [
            build_cell(f"{columns.heading}'s bias", "Row label"),
            *(build_cell(bias, "Bias") for bias in columns.biases),
            build_cell(sheet.mean, "Average"),
        ]
    )
    for line in ("", *_LEGEND_LINES):
        worksheet.append([line or None])
