"""Parses Letterboxd's export (the zip or one of its CSV files) and its import format."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath

from core.errors import ErrorCode, MatineeError
from core.formats.exports.archive import Archive
from core.formats.exports.entries import Entry, EntryKind, Export
from core.formats.exports.limits import read_rows
from core.formats.exports.table import ColumnNames, Table, iter_candidate_tables

SOURCE = "Letterboxd"
IMPORT_COLUMNS = ("imdbID", "tmdbID", "Title", "Year", "Rating", "WatchedDate")

_COLUMN_NAMES = ColumnNames(
    title="name|title",
    date="watcheddate|date",
    note="review",
    imdb_id="imdbid",
    tmdb_id="tmdbid",
)
_HISTORY_FILES = ("ratings.csv", "diary.csv", "watched.csv", "watchlist.csv")
# These directories reuse the file names above for data that is not in the current history.
_IGNORED_DIRECTORIES = frozenset({"deleted", "orphaned", "likes", "lists"})


def read_table(table: Table) -> Export | None:
    """Parse `table`, or return None if its header is not one of Letterboxd's."""
    is_export = table.has_columns("letterboxduri", _COLUMN_NAMES.title)
    if table.has_columns("rating10") or not (
        is_export or table.has_columns(*map(str.lower, IMPORT_COLUMNS))
    ):
        return None
    # In a diary, `Letterboxd URI` identifies a viewing and not the film.
    column_names = (
        _COLUMN_NAMES
        if table.has_columns("watcheddate")
        else replace(_COLUMN_NAMES, page="letterboxduri")
    )
    entries = table.parse_entries(column_names, out_of=5, unrated_kind=_infer_unrated_kind(table))
    return Export(
        SOURCE,
        entries,
        table.remarks,
        yearless_is_unreleased=is_export and table.has_columns("year"),
    )


def read_archive(archive: Archive) -> Export | None:
    """Merge the history files in `archive`, or return None if none is in Letterboxd's format."""
    paths = _list_history_files(archive.paths)
    exports_by_name = {
        path.name: _read_file(data, path.name)
        for path, data in zip(paths, archive.unpack(paths), strict=True)
    }
    valid_exports = {name: export for name, export in exports_by_name.items() if export}
    if not valid_exports:
        return None
    remarks = [remark for export in valid_exports.values() for remark in export.remarks]
    remarks += [
        f"{name} has an unknown header and is left out."
        for name in exports_by_name
        if not exports_by_name[name]
    ]
    ratings, diary, watched, watchlist = (
        valid_exports[name].entries if name in valid_exports else [] for name in _HISTORY_FILES
    )
    viewings = _group_viewings_by_film(diary)
    if "ratings.csv" not in valid_exports:
        ratings = [entry for entry in diary if entry.kind is EntryKind.RATING]
        diary = [entry for entry in diary if entry.kind is EntryKind.WATCHED]
    watched_entries = _deduplicate_viewings([*diary, *watched], ratings)
    if duplicate_count := len(diary) + len(watched) - len(watched_entries):
        remarks.append(
            f"Diary and watched rows that only repeat a listed film: {duplicate_count:,}."
        )
    dated_entries = [
        _add_viewing_dates(entry, viewings.get(_get_film_key(entry), []))
        for entry in (*ratings, *watched_entries)
    ]
    return Export(SOURCE, [*dated_entries, *watchlist], remarks, yearless_is_unreleased=True)


def _infer_unrated_kind(table: Table) -> EntryKind:
    """Return the kind of an unrated row. Raise `MatineeError` if the file name is ambiguous."""
    if table.has_columns("watcheddate"):
        return EntryKind.WATCHED
    if table.has_columns("rating"):
        return EntryKind.RATING
    name = table.name.lower()
    if ("watchlist" in name) == ("watched" in name):
        raise MatineeError(
            f"{table.name} has no Rating column. If it lists watched films or a watchlist, "
            "name it watched.csv or watchlist.csv: only the name tells them apart.",
            ErrorCode.MISSING_COLUMN,
        )
    return EntryKind.WATCHLIST if "watchlist" in name else EntryKind.WATCHED


def _list_history_files(paths: Iterable[PurePosixPath]) -> list[PurePosixPath]:
    """Return the history files in the shallowest directory, as an export may be zipped again."""
    history_paths = [path for path in paths if path.name in _HISTORY_FILES]
    history_paths = [path for path in history_paths if _IGNORED_DIRECTORIES.isdisjoint(path.parts)]
    root_directory = min(
        (path.parent for path in history_paths),
        key=lambda directory: len(directory.parts),
        default=None,
    )
    return [path for path in history_paths if path.parent == root_directory]


def _read_file(data: bytes, name: str) -> Export | None:
    return next(
        filter(None, map(read_table, iter_candidate_tables(name, read_rows(data, name)))), None
    )


def _group_viewings_by_film(diary: list[Entry]) -> dict[tuple[str, int], list[datetime]]:
    viewings_by_film = defaultdict(list)
    for entry in diary:
        if entry.when:
            viewings_by_film[_get_film_key(entry)].append(entry.when)
    return viewings_by_film


def _add_viewing_dates(entry: Entry, viewings: list[datetime]) -> Entry:
    """Return `entry` with `viewings` attached. An undated entry gets the latest viewing's date."""
    if not viewings:
        return entry
    return replace(entry, when=entry.when or max(viewings), viewings=tuple(viewings))


def _deduplicate_viewings(viewings: list[Entry], ratings: list[Entry]) -> list[Entry]:
    """Return one `WATCHED` entry for each film in `viewings` that has no entry in `ratings`."""
    listed_keys = {_get_film_key(entry) for entry in ratings if entry.score and not entry.problem}
    watched_entries = []
    for entry in viewings:
        if _get_film_key(entry) not in listed_keys:
            watched_entries.append(replace(entry, kind=EntryKind.WATCHED, score=None))
        if not entry.problem:
            listed_keys.add(_get_film_key(entry))
    return watched_entries


def _get_film_key(entry: Entry) -> tuple[str, int]:
    return entry.title, entry.year or 0
