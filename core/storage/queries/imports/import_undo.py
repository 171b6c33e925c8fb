"""Undoing an import, except for the ratings that were changed after it."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.models.people import NO_CLUB
from core.storage.engine.database import Transaction
from core.storage.queries.imports.merged_undo import UndoScope, prepare_undo

# The ratings of import ?1 that still have the values that it wrote.
_UNCHANGED_RATINGS = f"""
    SELECT i.* FROM imported_ratings AS i CROSS JOIN ratings AS r USING (person_id, film_id)
    WHERE i.import_id = ?1 AND r.place = {NO_CLUB}
        AND (r.stars, r.rated_at) IS (i.stars, i.rated_at)
"""


@dataclass(frozen=True, slots=True)
class ImportUndoResult:
    written_count: int
    """The number of ratings that the import wrote."""
    removed_film_ids: set[int]
    restored_film_ids: set[int]
    """The films whose previous rating was restored."""
    removed_marks: set[tuple[int, str]]
    reverted_move_count: int


async def apply_match_corrections(
    tx: Transaction, import_id: int, person_id: int, moves: Sequence[tuple[int, int]]
) -> None:
    """Move imported ratings and marks for each `(old_id, new_id)`, and record that for undo."""
    await tx.execute_many(
        "INSERT OR IGNORE INTO corrected_matches (import_id, old_id, new_id) VALUES (?, ?, ?)",
        [(import_id, *pair) for pair in moves],
    )
    await _move_imported_rows(tx, person_id, moves)


async def undo_import(tx: Transaction, import_id: int, person_id: int) -> ImportUndoResult:
    await prepare_undo(tx, UndoScope("imported_ratings", person_id, {"import_id": import_id}))
    await _undo_inherited_notes(tx, import_id)
    await _detach_later_imports(tx, import_id)
    removed_marks = await _undo_marks(tx, import_id, person_id)
    [(written_count,)] = await tx.fetch_all(
        "SELECT count(*) FROM imported_ratings WHERE import_id = ?", import_id
    )
    removed_film_ids, restored_film_ids = await _undo_ratings(tx, import_id)
    sql = "SELECT new_id, old_id FROM corrected_matches WHERE import_id = ?"
    moves = await tx.fetch_all(sql, import_id)
    await _move_imported_rows(tx, person_id, moves)
    await tx.execute("DELETE FROM imports WHERE id = ?", import_id)
    return ImportUndoResult(
        written_count, removed_film_ids, restored_film_ids, removed_marks, len(moves)
    )


async def _move_imported_rows(
    tx: Transaction, person_id: int, moves: Sequence[tuple[int, int]]
) -> None:
    for table in ("ratings", "marks"):
        await tx.execute_many(
            f"""
            UPDATE OR IGNORE {table} SET film_id = ?3
            WHERE person_id = ?1 AND film_id = ?2 AND place = {NO_CLUB}
            """,
            [(person_id, *pair) for pair in moves],
        )


async def _undo_inherited_notes(tx: Transaction, import_id: int) -> None:
    """Undo the import's notes that remain because later imports replaced only the stars."""
    inherited_notes_sql = """
        SELECT person_id, film_id, i.note, i.old_note
        FROM imported_ratings AS i JOIN imported_ratings AS later USING (person_id, film_id)
        WHERE i.import_id = ?1 AND later.import_id > ?1 AND i.note NOT NULL
        GROUP BY film_id HAVING count(later.note) = 0
    """
    await tx.execute(
        f"""
        UPDATE notes SET text = i.old_note FROM ({inherited_notes_sql}) AS i
        WHERE (notes.person_id, notes.film_id, place, text)
            = (i.person_id, i.film_id, {NO_CLUB}, i.note) AND i.old_note NOT NULL
        """,
        import_id,
    )
    await tx.execute(
        f"""
        DELETE FROM notes WHERE (person_id, film_id, place, text) IN (
            SELECT person_id, film_id, {NO_CLUB}, note FROM ({inherited_notes_sql})
            WHERE old_note IS NULL
        )
        """,
        import_id,
    )
    # Prevent the undo of a later import from restoring the note.
    await tx.execute(
        """
        UPDATE imported_ratings AS later SET old_note = i.old_note FROM imported_ratings AS i
        WHERE i.import_id = ?1 AND later.import_id > ?1
            AND (later.person_id, later.film_id, later.old_note) = (i.person_id, i.film_id, i.note)
            AND NOT EXISTS (
                SELECT 1 FROM imported_ratings
                WHERE (person_id, film_id) = (i.person_id, i.film_id) AND note NOT NULL
                    AND import_id > ?1 AND import_id < later.import_id
            )
        """,
        import_id,
    )


async def _detach_later_imports(tx: Transaction, import_id: int) -> None:
    """Rewrite the undo data of later imports and diaries to skip the writes of `import_id`."""
    await tx.execute(
        f"""
        UPDATE imported_ratings AS later
        SET (old_stars, old_rated_at, old_place, old_note)
            = (i.old_stars, i.old_rated_at, i.old_place, i.old_note)
        FROM imported_ratings AS i
        WHERE i.import_id = ?1 AND later.import_id > ?1
            AND (later.person_id, later.film_id) = (i.person_id, i.film_id)
            AND (later.old_stars, later.old_rated_at, later.old_place)
                IS (i.stars, i.rated_at, {NO_CLUB})
        """,
        import_id,
    )
    await tx.execute(
        f"""
        UPDATE diary_ratings AS later
        SET (old_stars, old_rated_at, old_place) = (i.old_stars, i.old_rated_at, i.old_place)
        FROM imported_ratings AS i
        WHERE i.import_id = ?1
            AND (later.person_id, later.film_id, later.old_stars, later.old_rated_at)
                IS (i.person_id, i.film_id, i.stars, i.rated_at)
            AND later.club_id = {NO_CLUB} AND later.old_place = {NO_CLUB}
        """,
        import_id,
    )
    await tx.execute("DELETE FROM displaced_marks WHERE added_by = ?", import_id)
    # Rows that a later import moved to the correct film now belong to that import.
    await tx.execute(
        """
        DELETE FROM corrected_matches
        WHERE (SELECT person_id FROM imports WHERE id = import_id)
                = (SELECT person_id FROM imports WHERE id = ?1)
            AND import_id > ?1 AND new_id IN (
                SELECT film_id FROM imported_ratings WHERE import_id = ?1
                UNION SELECT film_id FROM imported_marks WHERE import_id = ?1
            )
        """,
        import_id,
    )


async def _undo_marks(tx: Transaction, import_id: int, person_id: int) -> set[tuple[int, str]]:
    deleted_rows = await tx.fetch_all(
        """
        DELETE FROM marks WHERE (person_id, film_id, kind) IN (
            SELECT person_id, film_id, kind FROM imported_marks WHERE import_id = ?
        ) RETURNING film_id, kind
        """,
        import_id,
    )
    # Do not restore a mark that a rating given after the import would also have removed.
    await tx.execute(
        f"""
        DELETE FROM displaced_marks WHERE import_id = ?1 AND film_id IN (
            SELECT film_id FROM ratings WHERE person_id = ?2
            EXCEPT SELECT film_id FROM ({_UNCHANGED_RATINGS})
        )
        """,
        import_id,
        person_id,
    )
    await tx.execute(
        f"""
        INSERT OR IGNORE INTO marks (person_id, film_id, kind, place, marked_at, ordinal)
        SELECT ?2, film_id, kind, iif(
            place IN (SELECT club_id FROM memberships WHERE person_id = ?2), place, {NO_CLUB}
        ), marked_at, ordinal
        FROM displaced_marks WHERE import_id = ?1
        """,
        import_id,
        person_id,
    )
    await tx.execute(
        """
        INSERT OR IGNORE INTO imported_marks (person_id, film_id, kind, import_id)
        SELECT ?2, film_id, kind, added_by
        FROM displaced_marks WHERE import_id = ?1 AND added_by NOT NULL
        """,
        import_id,
        person_id,
    )
    return set(deleted_rows)


async def _undo_ratings(tx: Transaction, import_id: int) -> tuple[set[int], set[int]]:
    """Return the ids of the films whose rating was deleted, and of those where it was restored."""
    await tx.execute(
        f"""
        DELETE FROM notes WHERE place = {NO_CLUB}
            AND (person_id, film_id) IN (SELECT person_id, film_id FROM ({_UNCHANGED_RATINGS}))
        """,
        import_id,
    )
    await tx.execute(
        f"""
        INSERT INTO notes (person_id, film_id, place, text)
        SELECT person_id, film_id, {NO_CLUB}, old_note FROM ({_UNCHANGED_RATINGS})
        WHERE old_note NOT NULL
        """,
        import_id,
    )
    deleted_rows = await tx.fetch_all(
        f"""
        DELETE FROM ratings WHERE (person_id, film_id) IN (
            SELECT person_id, film_id FROM ({_UNCHANGED_RATINGS}) WHERE old_stars IS NULL
        ) RETURNING film_id
        """,
        import_id,
    )
    restored_rows = await tx.fetch_all(
        f"""
        UPDATE ratings SET (stars, rated_at, place) = (old_stars, old_rated_at, old_place)
        FROM ({_UNCHANGED_RATINGS}) AS i
        WHERE (ratings.person_id, ratings.film_id) = (i.person_id, i.film_id) RETURNING film_id
        """,
        import_id,
    )
    return {film_id for (film_id,) in deleted_rows}, {film_id for (film_id,) in restored_rows}
