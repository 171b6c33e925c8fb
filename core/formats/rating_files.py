"""Reads the command line's files of ratings or member-film pairs, and detects their layout."""

from pathlib import Path

from core.errors import ErrorCode, MatineeError
from core.formats.club_sheets.workbook_ratings import read_multi_tab_sheet
from core.formats.survey_reader import convert_club_sheet, read_survey
from core.formats.surveys import long_tables
from core.formats.surveys.layout import AmbiguousOrientationError, has_column_per_member
from core.formats.surveys.long_tables import Header, LongTable
from core.formats.surveys.ratings_table import MemberFilmPairs, RatingsTable
from core.formats.tabular import spreadsheets
from core.formats.tabular.csv_reader import decode_text, find_separator, iter_leading_rows
from core.formats.tabular.headers import ColumnRole, get_heading_key
from core.formats.tabular.hints import NO_HINTS, ParseHints
from core.formats.tabular.rows import HEADER_SEARCH_ROWS, MAX_BYTES, Row, build_size_limit_error
from core.formats.tabular.workbook_reader import is_workbook


def read_ratings(path: Path, hints: ParseHints = NO_HINTS) -> RatingsTable:
    """Read a survey, a long table, or the `ratings.csv` of a directory in MovieLens's layout."""
    if path.is_dir():
        path /= "ratings.csv"
    data = _read_bytes(path)
    if sheet := read_multi_tab_sheet(data, path.name, hints):
        table = convert_club_sheet(sheet, path.name, hints)
    elif isinstance(content := _parse_file(data, path.name, hints), LongTable):
        table = content.read_ratings(hints.scale)
    else:
        table = _read_survey(content, path.name, hints)
    if not len(table.ratings):
        advice = " If they are out of N, add --scale N." if table.ignored_headings else ""
        raise MatineeError(f"{path.name} holds no ratings.{advice}", ErrorCode.FILE_EMPTY)
    return table


def read_pairs(path: Path) -> MemberFilmPairs:
    """Read a table of member-film pairs. Raise `MatineeError` if it lacks either column."""
    content = _parse_file(_read_bytes(path), path.name)
    if not isinstance(content, LongTable):
        raise MatineeError(
            f"{path.name} needs a header with the columns member and film.",
            ErrorCode.MISSING_COLUMN,
        )
    return content.read_pairs()


def _parse_file(data: bytes, name: str, hints: ParseHints | None = None) -> LongTable | list[Row]:
    """Return a `LongTable` if the file has the header of one, or else the file's rows.

    `hints` is None for a file of pairs, which cannot be a survey.
    """
    if not is_workbook(data):
        text = decode_text(data, name)
        separator = find_separator(text, name)
        header = _find_long_header([*iter_leading_rows(text, separator, name)], name, hints)
        if header and (grid := long_tables.parse_csv_grid(text, separator, header)) is not None:
            return LongTable(grid, header, name)
    rows = spreadsheets.read_rows(data, name)
    if not rows:
        raise MatineeError(f"{name} is empty.", ErrorCode.FILE_EMPTY)
    header = _find_long_header(rows[:HEADER_SEARCH_ROWS], name, hints)
    return (
        LongTable(long_tables.build_grid_from_rows(rows, header, name), header, name)
        if header
        else rows
    )


def _find_long_header(
    leading_rows: list[Row], name: str, hints: ParseHints | None
) -> Header | None:
    """Return the header of a long table, or None if the file has none or is a survey.

    A survey can also have both of its columns: `Film`, and the `Member` who picked the film.
    """
    header = long_tables.find_header(leading_rows, name)
    if (
        header
        and hints
        and ColumnRole.RATING not in header.positions
        and _is_survey(leading_rows, name, hints)
    ):
        return None
    return header


def _is_survey(rows: list[Row], name: str, hints: ParseHints) -> bool:
    """Return whether `rows` are certainly a survey, even if they have a long table's headings."""
    return hints.film_axis is not None or has_column_per_member(rows, name, hints)


def _read_survey(rows: list[Row], name: str, hints: ParseHints) -> RatingsTable:
    _reject_partial_long_header(rows, name, hints)
    try:
        return read_survey(rows, name, hints)
    except AmbiguousOrientationError as error:
        raise MatineeError(f"{error} Or add --films-in rows|columns.", error.code) from None


def _read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise build_size_limit_error(path.name, MAX_BYTES)
        return path.read_bytes()
    except OSError as error:
        raise MatineeError(
            f"{path} cannot be read: {error.strerror}.", ErrorCode.FILE_ACCESS_FAILED
        ) from None


def _reject_partial_long_header(rows: list[Row], name: str, hints: ParseHints) -> None:
    """Raise `MatineeError` if `rows` have a rating column but are not certainly a survey.

    Such a file is a long table without a member or film heading. Parsing it as a survey would
    drop its ratings.
    """
    for row in rows[:HEADER_SEARCH_ROWS]:
        rating_heading_count = sum(
            get_heading_key(cell) in ColumnRole.RATING.value for cell in row.cells[1:]
        )
        if rating_heading_count == 1 and not _is_survey(rows, name, hints):
            raise MatineeError(
                f"{name}, row {row.number}: beside a column of ratings there must be "
                "one headed member and one headed film.",
                ErrorCode.MISSING_COLUMN,
            )
