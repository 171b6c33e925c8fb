"""Parses the diary entries in a Letterboxd member's RSS feed, and ignores its lists."""

import io
import re
from calendar import timegm
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

lazy import feedparser
lazy from bs4 import BeautifulSoup

from core.errors import ErrorCode, MatineeError
from core.formats.exports.dates import parse_dates
from core.formats.exports.entries import Entry, EntryKind, Export
from core.formats.exports.fields import (
    describe_invalid_rating,
    normalize_line,
    parse_id,
    parse_year,
)
from core.formats.tabular.cells import parse_number
from core.formats.tabular.csv_reader import decode_text
from core.formats.tabular.rows import build_size_limit_error

SOURCE = "a Letterboxd feed"
MAX_FEED_ENTRIES = 50
"""The maximum number of diary entries that Letterboxd puts in a feed."""
MAX_FEED_BYTES = 2_000_000
MAX_EXCERPT_LENGTH = 400

_FEED_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?<rss\b")
# Adding a review changes an entry's GUID from `watch` to `review`, but not its number.
_GUID = re.compile(r"letterboxd-(?:watch|review)-([0-9]{1,18})")
_LINK = re.compile(r"https://letterboxd\.com(/\w{1,40}/film/[\w-]{1,200}/(?:\d{1,4}/)?)", re.ASCII)
_SPOILER_WARNING = "This review may contain spoilers."
_NO_REVIEW = re.compile(r"(Rew|W)atched on \w+ \w+ \d+, \d{4}\.")


@dataclass(frozen=True, slots=True)
class DiaryEntry:
    number: int
    entry: Entry
    """The film and rating. Its `when` is the day on which the film was watched."""
    logged_at: int
    is_rewatch: bool
    review: str
    """The first `MAX_EXCERPT_LENGTH` characters of the review, as plain text."""
    has_spoilers: bool
    path: str
    """The URL path of the entry's Letterboxd page, or empty if the feed links elsewhere."""

    @property
    def watched_at(self) -> int:
        return int(self.entry.when.timestamp()) if self.entry.when else self.logged_at


def is_feed(data: bytes) -> bool:
    # Removing NUL bytes handles UTF-16, and ignoring non-ASCII bytes removes a byte order mark.
    return bool(_FEED_START.match(data[:400].replace(b"\0", b"").decode("ascii", "ignore")))


def read_feed(data: bytes, name: str) -> Export:
    remark = (
        f"A feed has only the last {MAX_FEED_ENTRIES} diary entries. An export has all ratings."
    )
    entries = [diary_entry.entry for diary_entry in read_diary(data, name)]
    return Export(SOURCE, entries, [remark], yearless_is_unreleased=True)


def read_diary(data: bytes, name: str) -> list[DiaryEntry]:
    """Return the feed's diary entries in the order in which the films were watched.

    Raise `MatineeError` if `data` is too large, truncated or not an RSS feed.
    """
    if len(data) > MAX_FEED_BYTES:
        raise build_size_limit_error(name, MAX_FEED_BYTES)
    if not is_feed(data):
        raise MatineeError(f"{name} is no feed.", ErrorCode.UNKNOWN_FILE_FORMAT)
    text = decode_text(data, name).strip()
    if not text.endswith("</rss>"):
        raise MatineeError(f"{name} is cut off before its end.", ErrorCode.FILE_UNREADABLE)
    # feedparser may treat an argument that is not a stream as a URL or a file name.
    feed = feedparser.parse(
        io.BytesIO(text.encode()),
        response_headers={"content-type": "application/xml; charset=utf-8"},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    diary_entries = filter(
        None, (_parse_item(item, position) for position, item in enumerate(feed.entries, 1))
    )
    entries_by_number = {diary_entry.number: diary_entry for diary_entry in diary_entries}
    return sorted(entries_by_number.values(), key=lambda e: (e.watched_at, e.logged_at, e.number))


def _parse_item(item: Any, position: int) -> DiaryEntry | None:
    guid = _GUID.fullmatch(item.get("id", ""))
    if not guid or not (published := item.get("published_parsed")):
        return None
    logged_at = timegm(published)
    date_text, rating = (
        item.get("letterboxd_watcheddate", ""),
        item.get("letterboxd_memberrating", ""),
    )
    score = parse_number(rating) if rating else None
    problem = describe_invalid_rating(rating) if rating and score is None else ""
    entry = Entry(
        f"entry {position}",
        EntryKind.RATING if score or problem else EntryKind.WATCHED,
        normalize_line(item.get("letterboxd_filmtitle", "")),
        parse_year(item.get("letterboxd_filmyear", "")),
        tmdb_id=parse_id(item.get("tmdb_movieid", "")),
        score=score or None,
        out_of=5,
        # A review may have no watched date, so the publication time is the fallback.
        when=parse_dates([date_text]).get(date_text) or datetime.fromtimestamp(logged_at, UTC),
        problem="a TV series" if item.get("tmdb_tvid") else problem,
    )
    text = _strip_html(item.get("summary", ""))
    link = _LINK.fullmatch(item.get("link", ""))
    return DiaryEntry(
        int(guid[1]),
        entry,
        logged_at,
        is_rewatch=item.get("letterboxd_rewatch") == "Yes",
        review="" if _NO_REVIEW.fullmatch(text) else _truncate_review(text),
        has_spoilers=_SPOILER_WARNING in text or "(contains spoilers)" in item.get("title", ""),
        path=link[1] if link else "",
    )


def _strip_html(html: str) -> str:
    soup = BeautifulSoup(f"<div>{html[: 20 * MAX_EXCERPT_LENGTH]}</div>", "html.parser")
    for block in soup.select("p, br, blockquote"):
        block.insert_after(" ")
    return " ".join(soup.get_text().split())


def _truncate_review(review: str) -> str:
    return review.removeprefix(_SPOILER_WARNING).lstrip()[:MAX_EXCERPT_LENGTH]
