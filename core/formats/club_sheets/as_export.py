"""Converts a club's sheet to an `Export` with several people's ratings, for `/import`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from core.errors import ErrorCode, MatineeError
from core.formats.club_sheets.non_film_rows import split_non_film_rows
from core.formats.club_sheets.orientation import transpose_rows
from core.formats.club_sheets.people import classify_columns, find_non_person_rows
from core.formats.club_sheets.records import Assessment, ClubSheet, ColumnKind
from core.formats.club_sheets.sections import find_changed_header
from core.formats.club_sheets.workbook_ratings import describe_ignored_parts
from core.formats.exports import fields, plain_sheet
from core.formats.exports.entries import Entry, Export
from core.formats.exports.limits import MAX_CELLS, MAX_ROWS
from core.formats.exports.table import Table
from core.formats.exports.writer import make_labels_unique
from core.formats.surveys.layout import NotASurveyError, SurveyLayout, find_layout
from core.formats.tabular.cells import is_unrated, parse_score
from core.formats.tabular.headers import get_heading_key
from core.formats.tabular.hints import FilmAxis, ParseHints
from core.formats.tabular.rows import Row

# The sheet's notes cannot be attributed to one person, so they are not read.
_COLUMN_NAMES = replace(plain_sheet.COLUMN_NAMES, note="", person="")


def read_club_table(name: str, rows: Sequence[Row], hints: ParseHints) -> Export | None:
    """Parse `rows` as a club's sheet, or return None if they lack two people's rating columns.

    Raise `MatineeError` if the orientation is ambiguous or there is a second, different header.
    """
    try:
        layout = find_layout(rows, name, hints, MAX_CELLS)
    except NotASurveyError:
        return None
    if (label_column := layout.label_column) is None or len(layout.rating_columns) < 2:
        return None
    if changed_header := find_changed_header(layout):
        raise MatineeError(
            f"{name} has a second header in row {changed_header.number}. "
            "Put each table on its own tab of a workbook.",
            ErrorCode.AMBIGUOUS_LAYOUT,
        )
    reasons = {}
    if layout.film_axis is FilmAxis.COLUMNS:
        table, members = _transpose_layout(name, layout, label_column)
    else:
        film_layout, non_films = split_non_film_rows(layout, hints.is_title)
        reasons = {row.number: reason for row, reason in non_films}
        assessments = classify_columns(film_layout)
        members = {
            index: assessment.name
            for index, assessment in assessments.items()
            if _is_offered(assessment)
        }
        table = Table(name, layout.header.cells, layout.body)
        if not table.has_columns(plain_sheet.TITLE):
            header = [*layout.header.cells]
            if get_heading_key(header[label_column]).endswith("id"):
                return None
            header[label_column] = "title"
            table = Table(name, header, layout.body)
    members = make_labels_unique(
        {column: fields.normalize_line(text) for column, text in members.items()}
    )
    # One entry beyond `MAX_ROWS` is enough for the caller to reject the file.
    entries = list(islice(_iter_entries(table, members, reasons), MAX_ROWS + 1))
    if all(entry.score is None for entry in entries):
        return None
    remarks = [*table.remarks, *layout.assumptions]
    return Export("a club's sheet", entries, remarks, members=[*members.values()])


def convert_club_sheet(sheet: ClubSheet) -> Export:
    """Return the ratings of all tabs of `sheet`."""
    excluded_indexes = {
        index for index, assessment in sheet.assessments.items() if not _is_offered(assessment)
    }
    entries = [
        replace(row.film, person=sheet.names[index], score=value, out_of=out_of)
        for row in sheet.rows
        for index, (value, out_of) in row.scores.items()
        if index not in excluded_indexes
    ]
    return Export("a club's sheet", entries, [*sheet.remarks, *describe_ignored_parts(sheet)])


def _is_offered(assessment: Assessment) -> bool:
    """Return whether the user may choose the column as theirs. Ambiguous columns are included."""
    return assessment.kind is ColumnKind.PERSON or assessment.kind.is_unclear


def _transpose_layout(
    name: str, layout: SurveyLayout, label_column: int
) -> tuple[Table, dict[int, str]]:
    """Return a table with a row for each film, and the members' names by its column indexes."""
    names, rows = transpose_rows(layout.body, label_column, layout.rating_columns)
    excluded_rows = find_non_person_rows(layout)
    members = {
        index + 1: names[index]
        for index, row in enumerate(layout.body)
        if row.number not in excluded_rows
    }
    return Table(name, ["title", *names], rows, axis_name="column"), members


def _iter_entries(
    table: Table, members: dict[int, str], reasons: dict[int, str]
) -> Iterator[Entry]:
    """Yield an entry for each rated cell. `reasons` maps row numbers to reasons to skip them."""
    films = plain_sheet.read_entries(table, _COLUMN_NAMES, out_of=None)
    for film, row in zip(films, table.rows, strict=True):
        for column, cell in enumerate(row.cells):
            if column in members and not is_unrated(cell):
                score = parse_score(cell)
                yield replace(
                    film,
                    person=members[column],
                    score=score.value if score else None,
                    out_of=score.out_of if score else None,
                    problem=film.problem
                    or reasons.get(row.number)
                    or ("" if score else fields.describe_invalid_rating(cell)),
                )
