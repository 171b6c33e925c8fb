"""Detects the format of a file uploaded to `/import`, and parses it into an `Export`."""

from collections.abc import Callable
from dataclasses import replace

from core.errors import ErrorCode, MatineeError
from core.formats.club_sheets import as_export
from core.formats.club_sheets.workbook_ratings import read_multi_tab_sheet
from core.formats.exports import feed, letterboxd, plain_sheet, sites, trakt
from core.formats.exports.archive import Archive, is_zip
from core.formats.exports.entries import Export
from core.formats.exports.fields import normalize_line
from core.formats.exports.headless import read_headerless_table
from core.formats.exports.limits import MAX_ROWS, build_row_limit_error, check_file_size, read_rows
from core.formats.exports.table import Table, iter_candidate_tables
from core.formats.surveys.layout import has_column_per_member
from core.formats.tabular.cells import MAX_SCALE
from core.formats.tabular.hints import ParseHints
from core.formats.tabular.rows import Row

_SITE_READERS = (
    sites.MATINEE.read,
    letterboxd.read_table,
    sites.IMDB.read,
    sites.CRITICKER.read,
    sites.MOVIELENS_ORG.read,
    sites.SIMKL.read,
    sites.NETFLIX.read,
    sites.FILMWEB.read,
)
_SUPPORTED_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".xlsx", ".xml")


def read_export(
    data: bytes, name: str, is_title: Callable[[str], bool] = lambda _: False
) -> Export:
    """Parse `data`. Raise `MatineeError` if it is too large, empty or in an unknown format.

    The content determines the format. The file's `name` only distinguishes lists that share one
    layout, such as watched.csv and watchlist.csv. `is_title` tests for a known film title, and
    is used to detect the orientation of a club's sheet.
    """
    name = normalize_line(name)
    check_file_size(len(data), name)
    # The user is asked for the scale later, so parsing accepts the largest one.
    hints = ParseHints(MAX_SCALE, is_title=is_title)
    export = (_read_zip if is_zip(data) else _read_file)(data, name, hints)
    if len(export.entries) > MAX_ROWS:
        raise build_row_limit_error(name)
    if not export.entries:
        raise MatineeError(f"{name} lists no films.", ErrorCode.FILE_EMPTY)
    return export


def _read_zip(data: bytes, name: str, hints: ParseHints) -> Export:
    archive = Archive(data, name)
    if any(path.match("xl/workbook.*") for path in archive.paths):
        return _read_file(data, name, hints)
    if export := letterboxd.read_archive(archive) or trakt.read_archive(archive):
        return export
    paths = [path for path in archive.paths if path.suffix in _SUPPORTED_SUFFIXES]
    if len(paths) != 1:
        raise MatineeError(
            f"{name} is no export from Letterboxd or Trakt. "
            "Send the file with your ratings by itself, as CSV or .xlsx.",
            ErrorCode.UNKNOWN_FILE_FORMAT,
        )
    return _read_file(archive.unpack(paths)[0], normalize_line(paths[0].name), hints)


def _read_file(data: bytes, name: str, hints: ParseHints) -> Export:
    if feed.is_feed(data):
        return feed.read_feed(data, name)
    if trakt.is_json(data):
        return trakt.read_json(data, name)
    if sheet := read_multi_tab_sheet(data, name, hints):
        return as_export.convert_club_sheet(sheet)
    return _read_table(data, name, hints)


def _read_table(data: bytes, name: str, hints: ParseHints) -> Export:
    rows = read_rows(data, name)
    if not rows:
        raise MatineeError(f"{name} is empty.", ErrorCode.FILE_EMPTY)
    for table in iter_candidate_tables(name, rows):
        for read_site_export in _SITE_READERS:
            if export := read_site_export(table):
                return export
        # The plain sheet reader is tried last, because it would also accept most sites' exports.
        if export := plain_sheet.read_table(_drop_side_notes(table)):
            return _add_member_columns(export, table, rows, hints)
    if export := read_headerless_table(name, rows, hints.is_title):
        return export
    if export := as_export.read_club_table(name, rows, hints):
        return export
    if missing_heading := next(
        filter(None, map(plain_sheet.find_missing_heading, iter_candidate_tables(name, rows))), None
    ):
        raise MatineeError(
            f"{name} has no column headed {missing_heading}.", ErrorCode.MISSING_COLUMN
        )
    raise MatineeError(
        f"{name} is no export from Letterboxd, IMDb, Trakt, Simkl, Netflix, Criticker, "
        "Filmweb, MovieLens.org or Matinee, and has no columns headed Title and Rating.",
        ErrorCode.UNKNOWN_FILE_FORMAT,
    )


def _drop_side_notes(table: Table) -> Table:
    """Drop cells without a heading, unless an unquoted separator may have shifted their row."""
    width = max((index + 1 for index, heading in enumerate(table.header) if heading), default=0)
    note_row_numbers = {
        row.number
        for row in table.rows
        if any(row.cells[width:]) and (len(table.header) > width or not row.get_cell(width))
    }
    if not note_row_numbers:
        return table
    rows = [
        Row(row.number, row.cells[:width]) if row.number in note_row_numbers else row
        for row in table.rows
    ]
    trimmed_table = Table(table.name, table.header, rows)
    trimmed_table.remarks.append(
        f"Rows whose cells without a heading are ignored: {len(note_row_numbers):,}."
    )
    return trimmed_table


def _add_member_columns(export: Export, table: Table, rows: list[Row], hints: ParseHints) -> Export:
    """Add the members' columns to `export`, if `table` may also be a club's sheet.

    `Film,Ann,Bob,Rating` cannot be distinguished from `Film,Plot,Acting,Rating`, so the user is
    asked which column is theirs.
    """
    headings = plain_sheet.find_unattributed_headings(table)
    has_people = not set(export.people) <= set(headings)
    if has_people or not headings or not has_column_per_member(rows, table.name, hints):
        return export
    if (sheet := as_export.read_club_table(table.name, rows, hints)) is None:
        return export
    # Layout detection may have classified the columns of `headings` as members' columns too.
    member_entries = [entry for entry in sheet.entries if entry.person not in headings]
    unattributed_entries = [
        replace(export_entry, person=export_entry.person if export.people else headings[0])
        for export_entry in export.entries
    ]
    return replace(sheet, entries=member_entries + unattributed_entries)
