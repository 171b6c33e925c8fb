"""Parses Trakt's JSON exports of ratings, watched films and watchlists, alone or in a zip."""

import json
import re
from collections.abc import Mapping
from typing import Any

from core.errors import ErrorCode, MatineeError
from core.formats.exports import fields
from core.formats.exports.archive import Archive
from core.formats.exports.dates import parse_dates
from core.formats.exports.entries import Entry, EntryKind, Export
from core.formats.exports.limits import MAX_ROWS, build_row_limit_error
from core.formats.tabular.cells import parse_number

SOURCE = "Trakt"

# The name of an item's date field determines its kind.
_KIND_BY_DATE_KEY = {
    "rated_at": EntryKind.RATING,
    "last_watched_at": EntryKind.WATCHED,
    "watched_at": EntryKind.WATCHED,
    "listed_at": EntryKind.WATCHLIST,
}
# The order matters, because an episode or season item also has a `show` key.
_ITEM_TYPES = ("movie", "episode", "show", "person")
_HISTORY_FILE = re.compile(r".*(ratings|watched.movies|watchlist).*\.json")
# These files have items in the same format as the history, and a custom list can have any name.
_OTHER_FILE = re.compile(r"^(lists[-_])?(list[-_]\d|(notes|comments|likes|hidden)-)|^lists-fav")
# Matches both UTF-8 and UTF-16, with or without a byte order mark.
_JSON_START = re.compile(rb"[\xef\xbb\xbf\xff\xfe\0\s]{0,200}(\[[\0\s]{0,200}[{\]]|\{)")
_MAX_VALUES = 30 * MAX_ROWS


def is_json(data: bytes) -> bool:
    return bool(_JSON_START.match(data))


def read_json(data: bytes, name: str) -> Export:
    if _OTHER_FILE.search(name.lower()):
        raise MatineeError(
            f"{name} is not Trakt's ratings, watched films or watchlist.",
            ErrorCode.UNKNOWN_FILE_FORMAT,
        )
    items = _parse_items(data, name)
    if items and not any(isinstance(item, dict) and item.keys() & _ITEM_TYPES for item in items):
        raise MatineeError(
            f"{name} is JSON, but not a list of films from Trakt.", ErrorCode.UNKNOWN_FILE_FORMAT
        )
    entries = [
        _parse_entry(_coerce_mapping(item), f"{name} item {n}")
        for n, item in enumerate(items, start=1)
    ]
    return Export(SOURCE, entries)


def read_archive(archive: Archive) -> Export | None:
    """Merge the history files in `archive`, or return None if it has none."""
    paths = sorted(
        path
        for path in archive.paths
        if _HISTORY_FILE.fullmatch(path.name) and not _OTHER_FILE.search(path.name)
    )
    entries: list[Entry] = []
    for path, data in zip(paths, archive.unpack(paths), strict=True):
        entries += read_json(data, path.name).entries
        if len(entries) > MAX_ROWS:
            raise build_row_limit_error(archive.name)
    return Export(SOURCE, entries) if paths else None


def _parse_items(data: bytes, name: str) -> list[Any]:
    # Parsing takes up to 30 times a file's size in memory, so its values are counted first.
    if sum(map(data.count, (b",", b"[", b"{"))) > _MAX_VALUES:
        raise build_row_limit_error(name)
    try:
        items = json.loads(data, strict=False)
    except json.JSONDecodeError as error:
        raise MatineeError(
            f"{name} is damaged JSON at line {error.lineno}: {error.msg}.",
            ErrorCode.FILE_UNREADABLE,
        ) from None
    except RecursionError, ValueError:
        raise MatineeError(
            f"{name} is damaged JSON. Download it again.", ErrorCode.FILE_UNREADABLE
        ) from None
    items = items if isinstance(items, list) else [items]
    if len(items) > MAX_ROWS:
        raise build_row_limit_error(name)
    return items


def _parse_entry(item: Mapping[str, Any], location: str) -> Entry:
    item_type = next((key for key in _ITEM_TYPES if item.get(key)), "")
    film = _coerce_mapping(item.get(item_type))
    ids = _coerce_mapping(film.get("ids")) if item_type == "movie" else {}
    date_key = next((key for key in _KIND_BY_DATE_KEY if key in item), "rated_at")
    date_text, rating = _coerce_text(item.get(date_key)), _coerce_text(item.get("rating"))
    kind = _KIND_BY_DATE_KEY[date_key]
    score = parse_number(rating) if kind is EntryKind.RATING else None
    problem = (
        "not a film" if item_type in {"", "person"} else fields.describe_non_film_type(item_type)
    )
    if kind is EntryKind.RATING and score is None:
        problem = problem or fields.describe_invalid_rating(rating)
    return Entry(
        place=location,
        kind=kind,
        title=fields.normalize_line(_coerce_text(film.get("title"))),
        year=fields.parse_year(_coerce_text(film.get("year"))),
        imdb_id=fields.parse_imdb_id(_coerce_text(ids.get("imdb"))),
        tmdb_id=fields.parse_id(_coerce_text(ids.get("tmdb"))),
        score=score,
        out_of=10,
        when=parse_dates([date_text]).get(date_text),
        problem=problem,
    )


def _coerce_mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _coerce_text(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""
