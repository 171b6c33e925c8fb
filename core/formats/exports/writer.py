"""Writes Matinee's CSV exports, escaping any cell that a spreadsheet would run as a formula."""

import csv
import io
import time
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from typing import NamedTuple

from core.catalogue.film import Film
from core.formats.exports import letterboxd
from core.formats.exports.entries import EntryKind
from core.formats.surveys.ratings_table import normalize_label
from core.formats.tabular.cells import escape_formula
from core.genres import decode_genre_mask

MAX_UNZIPPED_BYTES = 8_000_000
"""A larger export is zipped, because Discord's attachment limit is 10 MiB."""

_HISTORY_COLUMNS = (
    "kind", "title", "year", "stars", "date", "note", "genres",
    "movielens_id", "imdb_id", "tmdb_id",
)  # fmt: skip


class ExportFile(NamedTuple):
    name: str
    data: bytes


@dataclass(frozen=True, slots=True)
class HistoryRecord:
    """One of a person's ratings or marks."""

    kind: EntryKind
    film: Film
    timestamp: int | None
    stars: float | None = None
    note: str | None = None


def write_csv(name: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> ExportFile:
    """Return a UTF-8 CSV file, zipped if it exceeds `MAX_UNZIPPED_BYTES`."""
    # Excel needs the byte order mark to detect UTF-8.
    return _build_export_file(name, columns, rows, "utf-8-sig")


def write_history(records: Iterable[HistoryRecord]) -> ExportFile:
    """Return all `records` as `matinee.csv`, in the format that `sites.MATINEE` parses."""
    rows = (
        (
            record.kind,
            record.film.title,
            record.film.year,
            record.stars,
            _format_date(record.timestamp, "%Y-%m-%dT%H:%M:%SZ"),
            record.note,
            "|".join(decode_genre_mask(record.film.genres)),
            record.film.movielens_id,
            record.film.imdb_id,
            record.film.tmdb_id,
        )
        for record in records
    )
    return write_csv("matinee.csv", _HISTORY_COLUMNS, rows)


def write_letterboxd_csv(records: Iterable[HistoryRecord]) -> ExportFile:
    """Return the ratings and watched films in Letterboxd's import format.

    Notes are omitted, because Letterboxd would publish them as reviews.
    """
    rows = (
        (
            record.film.imdb_id,
            record.film.tmdb_id,
            record.film.title,
            record.film.year,
            record.stars,
            _format_date(record.timestamp, "%Y-%m-%d"),
        )
        for record in records
        if record.kind in (EntryKind.RATING, EntryKind.WATCHED)
    )
    return _build_export_file("letterboxd.csv", letterboxd.IMPORT_COLUMNS, rows, "utf-8")


def write_personal_data(
    name: str,
    records: Iterable[tuple[str, int | None, int | None, str | None, int | None, str | None]],
) -> ExportFile:
    """Return a CSV file of a person's data that cannot be imported, such as their votes."""
    rows = (
        (kind, club_id, _format_date(timestamp, "%Y-%m-%dT%H:%M:%SZ"), *other_cells)
        for kind, club_id, timestamp, *other_cells in records
    )
    columns = ("kind", "server_id", "date", "title", "year", "detail")
    return write_csv(name, columns, rows)


def write_club_table(
    names: Mapping[int, str], films: Iterable[Film], ratings: Iterable[tuple[int, int, float]]
) -> ExportFile:
    """Return a long table for `matinee predict`. A rating is (person id, film id, stars)."""
    members = make_labels_unique(names)
    # Catalogue films (positive ids) sort first, so that their labels get no suffix.
    labels = make_labels_unique(
        {film.id: film.label for film in sorted(films, key=lambda f: f.id < 0)}
    )
    rows = ((members[person_id], labels[film_id], stars) for person_id, film_id, stars in ratings)
    return write_csv("club-ratings.csv", ("member", "film", "rating"), rows)


def make_labels_unique(labels: Mapping[int, str]) -> dict[int, str]:
    """Add a suffix to labels that are equal after normalization: a second Ann is `Ann #2`."""
    used_keys, unique_labels = {""}, {}
    for key, label in labels.items():
        unique_label, suffix_number = label, 1
        while normalize_label(escape_formula(unique_label)) in used_keys:
            suffix_number += 1
            unique_label = f"{label} #{suffix_number}"
        used_keys.add(normalize_label(escape_formula(unique_label)))
        unique_labels[key] = unique_label
    return unique_labels


def _format_date(timestamp: int | None, pattern: str) -> str | None:
    return None if timestamp is None else datetime.fromtimestamp(timestamp, UTC).strftime(pattern)


def _build_export_file(
    name: str, columns: Sequence[str], rows: Iterable[Sequence[object]], encoding: str
) -> ExportFile:
    # Cells are stripped first, as parsers drop leading spaces and would expose a formula.
    escaped_rows = (
        [escape_formula(cell.strip()) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    )
    # Rows are compressed as they are written, so a large table is never in memory uncompressed.
    zip_buffer, entry = io.BytesIO(), zipfile.ZipInfo(name, time.localtime()[:6])
    entry.compress_type = zipfile.ZIP_DEFLATED
    with zipfile.ZipFile(zip_buffer, "w") as archive:
        with io.TextIOWrapper(archive.open(entry, "w"), encoding, newline="") as file:
            csv.writer(file).writerows(chain([columns], escaped_rows))
        if entry.file_size <= MAX_UNZIPPED_BYTES:
            return ExportFile(name, archive.read(entry))
    return ExportFile(f"{name.removesuffix('.csv')}.zip", zip_buffer.getvalue())
