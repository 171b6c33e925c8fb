"""Writing an import to a person's history, and reverting it without affecting other imports."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from core.catalogue.film import Film
from core.formats.exports.entries import Entry, EntryKind
from core.models.people import NO_CLUB
from core.services.imports.changes import ImportWrites, compute_import_changes
from core.services.imports.matching import UNSTORED_FILM_ID
from core.services.imports.plan import ImportLine
from core.storage.engine.change_capture import suspend_capture
from core.storage.engine.database import Transaction
from core.storage.queries import films
from core.storage.queries.imports import (
    diaries,
    diary_undo,
    import_undo,
    sheet_columns,
    skipped_entries,
    unmatched_titles,
)
from core.storage.queries.imports.skipped_entries import SkippedImportEntry
from core.storage.queries.ratings import histories, viewings
from core.storage.queries.ratings.histories import MarkRow, RatingRow


@dataclass(frozen=True, slots=True)
class UndoSummary:
    removed_count: int
    restored_count: int
    retained_count: int
    """The number of ratings that are kept because they were given or imported again later."""
    removed_mark_count: int
    reverted_move_count: int


async def store_imported_films(
    tx: Transaction, person_id: int, imported_films: Sequence[Film]
) -> dict[Film, int]:
    """Store `imported_films`, and return the id assigned to each film that had none."""
    await films.insert_missing_films(tx, [film for film in imported_films if film.id > 0])
    if not (
        new_films := [
            *dict.fromkeys(film for film in imported_films if film.id == UNSTORED_FILM_ID)
        ]
    ):
        return {}
    referenced_ids = set(await films.list_referenced_film_ids(tx, person_id))
    return await films.get_or_create_films(
        tx, new_films, person_id, NO_CLUB, excluded_ids=referenced_ids
    )


async def write_import(
    tx: Transaction, import_id: int, person_id: int, writes: ImportWrites
) -> None:
    # Suspend change capture: a restore loses the import and its undo data, so the overwritten rows
    # must be restored with the backup.
    async with suspend_capture(tx):
        await _write_rows(tx, import_id, person_id, writes)


async def _write_rows(
    tx: Transaction, import_id: int, person_id: int, writes: ImportWrites
) -> None:
    imported_films = [
        row[0] for rows in (writes.ratings, writes.marks, writes.moves) for row in rows
    ]
    new_ids = await store_imported_films(tx, person_id, imported_films)
    ratings = [
        RatingRow(film.id or new_ids[film], stars, timestamp, note)
        for film, stars, timestamp, note in writes.ratings
    ]
    marks = [
        MarkRow(film.id or new_ids[film], mark, timestamp) for film, mark, timestamp in writes.marks
    ]
    moves = [(old_id, film.id) for film, old_id in writes.moves]
    await import_undo.apply_match_corrections(tx, import_id, person_id, moves)
    await histories.import_ratings(tx, import_id, person_id, ratings)
    await histories.import_marks(tx, import_id, person_id, marks, writes.displaced_marks)
    viewing_rows = [
        (film.id or new_ids.get(film, UNSTORED_FILM_ID), timestamp, in_diary)
        for film, timestamp, in_diary in writes.viewings
    ]
    await viewings.insert_viewings(tx, import_id, person_id, viewing_rows)
    await skipped_entries.insert_skipped_entries(tx, import_id, person_id, writes.skipped_entries)
    await unmatched_titles.add_unanswered(tx, import_id, person_id, writes.unanswered_titles)


async def revert_import(
    tx: Transaction, import_id: int, person_id: int, now: int, *, by_owner: bool = True
) -> UndoSummary:
    """Revert an import, then apply the entries of other imports and diaries that it had blocked.

    With `by_owner`, record the removed ratings as deliberately unrated.
    """
    referenced_ids = await films.list_referenced_film_ids(tx, person_id)
    await sheet_columns.remove_accepted_ratings_from_club(tx, import_id, person_id)
    await viewings.delete_imported_viewings(tx, import_id)
    await unmatched_titles.delete_unanswered(tx, import_id, person_id)
    result = await import_undo.undo_import(tx, import_id, person_id)
    removed_ids, restored_ids, removed_marks = (
        result.removed_film_ids,
        result.restored_film_ids,
        result.removed_marks,
    )
    affected_ids = [*removed_ids, *restored_ids, *(film_id for film_id, _ in removed_marks)]
    skipped_by_import = defaultdict[int, list[SkippedImportEntry]](list)
    for other_id, row in await skipped_entries.list_skipped_entries(tx, person_id, affected_ids):
        skipped_by_import[other_id].append(row)
    for other_id, rows in skipped_by_import.items():
        writes = await _replay_skipped_entries(tx, other_id, person_id, rows, now)
        rated_ids = {film.id for film, *_ in writes.ratings}
        removed_ids, restored_ids = removed_ids - rated_ids, restored_ids - rated_ids
        removed_marks = removed_marks - {(film.id, mark) for film, mark, _ in writes.marks}
    removed_ids -= await _restore_from_diary(tx, person_id, removed_ids)
    if by_owner:  # Otherwise an old diary entry would restore these ratings.
        await diaries.record_unratings(
            tx, person_id, await films.list_films_by_ids(tx, [*removed_ids]), now
        )
    await films.delete_unreferenced_films(tx, referenced_ids)
    retained_count = result.written_count - len(removed_ids) - len(restored_ids)
    return UndoSummary(
        len(removed_ids),
        len(restored_ids),
        retained_count,
        len(removed_marks),
        result.reverted_move_count,
    )


async def _restore_from_diary(tx: Transaction, person_id: int, film_ids: set[int]) -> set[int]:
    """Reapply the diary ratings of `film_ids` that the import superseded. Return their film ids."""
    entries, restored_ids = await diaries.list_latest_rated_entries(tx, person_id), set()
    for film in await films.list_films_by_ids(tx, [*film_ids & entries.keys()]):
        stars, watched_at, logged_at, account_id = entries[film.id]
        if not await diaries.was_unrated_since(tx, person_id, film, logged_at):
            rated_at = min(watched_at, logged_at)
            account = diary_undo.Account(person_id, account_id)
            await diary_undo.upsert_diary_rating(
                tx, account, film.id, stars, scope_id=NO_CLUB, rated_at=rated_at
            )
            restored_ids.add(film.id)
    return restored_ids


async def _replay_skipped_entries(
    tx: Transaction, import_id: int, person_id: int, rows: Sequence[SkippedImportEntry], now: int
) -> ImportWrites:
    stored_films = {
        film.id: film for film in await films.list_films_by_ids(tx, [row.film_id for row in rows])
    }
    # Ignore undated ratings imported after a watchlist entry: they would not have removed it.
    ignored_ids = await skipped_entries.list_later_undated_film_ids(tx, import_id, person_id)
    ignored_ids -= {row.film_id for row in rows if row.kind != EntryKind.WATCHLIST}
    ratings = [
        rating
        for rating in await histories.list_rating_rows(tx, person_id)
        if rating.film_id not in ignored_ids
    ]
    marks = await histories.list_mark_rows(tx, person_id)
    writes = await asyncio.to_thread(
        lambda: (
            compute_import_changes(
                [_build_line(row, stored_films) for row in rows], ratings, marks, now
            ).writes
        )
    )
    await _write_rows(tx, import_id, person_id, writes)
    return writes


def _build_line(row: SkippedImportEntry, stored_films: Mapping[int, Film]) -> ImportLine:
    entry_time = None if row.timestamp is None else datetime.fromtimestamp(row.timestamp, UTC)
    return ImportLine(
        Entry("", EntryKind(row.kind), when=entry_time, note=row.note),
        row.stars,
        stored_films[row.film_id],
    )
