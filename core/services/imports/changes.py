"""The diff between an import plan and a person's stored ratings and marks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from core.catalogue.film import Film
from core.durations import DAY
from core.formats.exports.entries import EntryKind
from core.models.ratings import Mark
from core.services.imports.plan import ImportLine
from core.storage.queries.imports.skipped_entries import SkippedImportEntry
from core.storage.queries.ratings.histories import MarkRow, RatingRow

MARK_BY_KIND = {
    EntryKind.WATCHED: Mark.SEEN,
    EntryKind.WATCHLIST: Mark.WATCHLIST,
    EntryKind.NOT_INTERESTED: Mark.DISMISSED,
    EntryKind.NOT_SEEN: Mark.UNSEEN,
}

# Most files give only a date, in an unknown time zone, so closer timestamps cannot be ordered.
_MIN_TIME_DIFFERENCE_SECONDS = DAY


class LineChange(StrEnum):
    """The effect of one import line. The values appear in the import report."""

    ADD = "added"
    REPLACE = "replaces an older rating"
    SAME = "already there"
    REDATE = "already there, and takes the later date"
    ADD_NOTE = "already there, and gains the note"
    MOVE = "moves here from the film that an earlier import took it for"
    KEEP = "what you have is not older, and stays"
    CONFLICT = "what you have is no newer, and stays unless you replace it"

    @property
    def is_written(self) -> bool:
        return self not in (LineChange.SAME, LineChange.KEEP, LineChange.CONFLICT)


class ImportWrites(NamedTuple):
    ratings: list[tuple[Film, float, int | None, str | None]]
    marks: list[tuple[Film, Mark, int | None]]
    displaced_marks: list[MarkRow]
    moves: list[tuple[Film, int]]
    """Pairs of the correct film and the id of the film that an earlier import matched instead."""
    skipped_entries: list[SkippedImportEntry]
    viewings: list[tuple[Film, int, bool]]
    """Tuples of the film, the viewing's timestamp, and whether the viewing is from a diary."""
    unanswered_titles: list[tuple[str, int | None]]
    """The title and year of each seen film whose ambiguous match is unresolved."""


@dataclass(frozen=True, slots=True)
class ImportChanges:
    by_line: list[LineChange | None]
    """The change per line. None if the line is skipped, is ambiguous or has no scale yet."""
    writes: ImportWrites
    stored_row_count: int
    """The number of ratings and marks that the person has before the import."""


def compute_import_changes(
    lines: Sequence[ImportLine],
    ratings: Iterable[RatingRow],
    marks: Sequence[MarkRow],
    now: int,
    *,
    earlier_matches: Mapping[int, int] | None = None,
    overwrite: bool = False,
) -> ImportChanges:
    """Classify each of `lines` against the stored `ratings` and `marks`, and collect the writes.

    `earlier_matches` maps a line's position to the id of a different film under which an earlier
    import stored that line. With `overwrite`, the file's rating replaces the stored one if their
    dates do not determine which is newer.
    """
    usable_lines = [(line.film, line) for line in lines if line.film and not line.skip_reason]
    history = _StoredHistory(ratings, marks, now)
    rated_films = {film for film, line in usable_lines if line.entry.kind is EntryKind.RATING}
    by_line = [history.classify_line(line, rated_films) for line in lines]
    if overwrite:
        by_line = [
            LineChange.REPLACE if line_change is LineChange.CONFLICT else line_change
            for line_change in by_line
        ]
    moves = []
    for position, old_id in (earlier_matches or {}).items():
        # A film that is not in the catalogue is no more reliable than the earlier match.
        film = lines[position].film
        by_line[position] = LineChange.MOVE if film and film.id > 0 else LineChange.SAME
        moves += [(film, old_id)] if film and film.id > 0 else []
    unanswered_titles = [
        (line.entry.title, line.entry.year)
        for line in lines
        if line.candidates
        and not line.film
        and line.entry.kind in (EntryKind.RATING, EntryKind.WATCHED)
    ]
    writes = ImportWrites([], [], [], moves, [], [*_iter_viewings(usable_lines)], unanswered_titles)
    viewings = {}
    for line, change in zip(lines, by_line, strict=True):
        if line.film is None or change is None:
            continue
        kind, timestamp, note = line.entry.kind, get_line_timestamp(line), line.entry.note
        if change is LineChange.MOVE or not change.is_written:
            writes.skipped_entries.append(
                SkippedImportEntry(line.film.id, kind, line.stars, timestamp, note)
            )
            continue
        if change is LineChange.ADD_NOTE:
            stored_rating = history.ratings[line.film.id]
            writes.ratings.append((line.film, stored_rating.stars, stored_rating.rated_at, note))
            continue
        if line.stars is None:
            writes.marks.append((line.film, MARK_BY_KIND[kind], timestamp))
        else:
            writes.ratings.append((line.film, line.stars, timestamp, note or None))
        if kind in (EntryKind.RATING, EntryKind.WATCHED):
            viewings[line.film.id] = line
    watchlist_ids = {
        film.id for film, line in usable_lines if line.entry.kind is EntryKind.WATCHLIST
    }
    writes.displaced_marks.extend(
        mark
        for mark in marks
        if mark.film_id in viewings
        and _should_remove_mark(
            viewings[mark.film_id], mark, is_on_watchlist=mark.film_id in watchlist_ids
        )
    )
    return ImportChanges(by_line, writes, len(history.ratings) + len(marks))


def _iter_viewings(usable_lines: list[tuple[Film, ImportLine]]) -> Iterator[tuple[Film, int, bool]]:
    for film, line in usable_lines:
        entry = line.entry
        entry_dates = [entry.when] if entry.when and entry.kind is EntryKind.WATCHED else []
        for watched_at in entry.viewings or entry_dates:
            yield film, int(watched_at.timestamp()), bool(entry.viewings)


def get_line_timestamp(line: ImportLine) -> int | None:
    return int(line.entry.when.timestamp()) if line.entry.when else None


class _StoredHistory:
    def __init__(self, ratings: Iterable[RatingRow], marks: Iterable[MarkRow], now: int) -> None:
        self.ratings = {rating.film_id: rating for rating in ratings}
        self._marks = {(mark.film_id, mark.kind): mark.marked_at for mark in marks}
        self._now = now

    def classify_line(self, line: ImportLine, rated_films: set[Film]) -> LineChange | None:
        if line.film is None or line.skip_reason:
            return None
        film_id, kind = line.film.id, line.entry.kind
        rating = self.ratings.get(film_id)
        if kind is EntryKind.RATING:
            return None if line.stars is None else self._classify_rating(line, rating)
        if (film_id, MARK_BY_KIND[kind]) in self._marks:
            return LineChange.SAME
        if kind is EntryKind.WATCHED:
            return LineChange.SAME if rating or line.film in rated_films else LineChange.ADD
        if kind is EntryKind.NOT_SEEN:
            is_seen = rating or (film_id, Mark.SEEN) in self._marks
            return LineChange.KEEP if is_seen else LineChange.ADD
        # An old watchlist must not re-add a film that was watched or dismissed later.
        preference_marks = (Mark.SEEN, Mark.WATCHLIST, Mark.DISMISSED)
        timestamps = [
            self._marks[key] for mark in preference_marks if (key := (film_id, mark)) in self._marks
        ]
        timestamps += [rating.rated_at] if rating else []
        return (
            LineChange.ADD
            if all(self._is_later(line, timestamp) for timestamp in timestamps)
            else LineChange.KEEP
        )

    def _classify_rating(self, line: ImportLine, stored_rating: RatingRow | None) -> LineChange:
        if stored_rating is None:
            return LineChange.ADD
        timestamp, is_later = get_line_timestamp(line), self._is_later(line, stored_rating.rated_at)
        if stored_rating.stars == line.stars:
            # Update the date, or a rating dated between the two would later replace this one.
            if timestamp and is_later:
                return LineChange.REDATE
            return (
                LineChange.ADD_NOTE
                if line.entry.note and not stored_rating.note
                else LineChange.SAME
            )
        if is_later:
            return LineChange.REPLACE
        is_tie = stored_rating.rated_at is None or (
            timestamp is not None
            and abs(timestamp - stored_rating.rated_at) < _MIN_TIME_DIFFERENCE_SECONDS
        )
        return LineChange.CONFLICT if is_tie else LineChange.KEEP

    def _is_later(self, line: ImportLine, other_timestamp: int | None) -> bool:
        """Return True if `line` is at least a day later than `other_timestamp`.

        A line dated over a day in the future is never later. If both are undated, `line` counts as
        later, so the most recently imported file wins.
        """
        timestamp = get_line_timestamp(line)
        if timestamp is None or other_timestamp is None:
            return timestamp == other_timestamp
        return (
            other_timestamp + _MIN_TIME_DIFFERENCE_SECONDS
            <= timestamp
            <= self._now + _MIN_TIME_DIFFERENCE_SECONDS
        )


def _should_remove_mark(viewing: ImportLine, mark: MarkRow, *, is_on_watchlist: bool) -> bool:
    if mark.kind is not Mark.WATCHLIST:
        return mark.kind is not Mark.DISMISSED
    # A film that was put on the watchlist after that viewing is meant for a rewatch.
    timestamp = get_line_timestamp(viewing)
    return not is_on_watchlist and timestamp is not None and (mark.marked_at or 0) <= timestamp
