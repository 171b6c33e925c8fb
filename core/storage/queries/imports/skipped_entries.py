"""Entries that an import skipped because of another import, to apply if that one is undone."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from core.storage.engine.database import Reader, Transaction
from core.storage.queries.ratings.histories import build_json_subquery


class SkippedImportEntry(NamedTuple):
    """An entry that an import did not write, because the person had a rating or mark already."""

    film_id: int
    kind: str
    stars: float | None
    timestamp: int | None
    note: str


async def insert_skipped_entries(
    tx: Transaction, import_id: int, person_id: int, rows: Sequence[SkippedImportEntry]
) -> None:
    """Store those `rows` whose `film_id` another import of the person also wrote.

    Undoing that other import can then apply them.
    """
    await tx.execute(
        f"""
        INSERT INTO passed_over_entries (import_id, film_id, kind, stars, at, note)
        SELECT ?1, * FROM {build_json_subquery(3, *SkippedImportEntry._fields)} WHERE film_id IN (
            SELECT film_id FROM imported_ratings WHERE person_id = ?2 AND import_id != ?1
            UNION SELECT film_id FROM imported_marks WHERE person_id = ?2 AND import_id != ?1
        )
        ON CONFLICT DO NOTHING
        """,
        import_id,
        person_id,
        json.dumps(rows),
    )


async def list_skipped_entries(
    db: Reader, person_id: int, film_ids: Sequence[int]
) -> list[tuple[int, SkippedImportEntry]]:
    """Return `(import_id, entry)` for the skipped entries of `film_ids`, oldest import first.

    A skipped rating is excluded if the same or a later import wrote a rating of that film.
    """
    rows = await db.fetch_all(
        """
        SELECT import_id, film_id, kind, stars, at, note
        FROM passed_over_entries AS p JOIN imports ON id = import_id
        WHERE person_id = ?1 AND film_id IN (SELECT value FROM json_each(?2)) AND NOT EXISTS (
            SELECT 1 FROM imported_ratings AS i
            WHERE (i.person_id, i.film_id) = (?1, p.film_id) AND i.import_id >= p.import_id
                AND p.stars NOT NULL
        )
        ORDER BY import_id
        """,
        person_id,
        json.dumps(film_ids),
    )
    return [(import_id, SkippedImportEntry(*row)) for import_id, *row in rows]


async def list_later_undated_film_ids(db: Reader, import_id: int, person_id: int) -> set[int]:
    """Return the films first rated by an import after `import_id`, without a rating date."""
    rows = await db.fetch_all(
        """
        SELECT film_id FROM imported_ratings AS i JOIN ratings AS r USING (person_id, film_id)
        WHERE person_id = ? AND import_id > ? AND old_stars IS NULL AND r.rated_at IS NULL
        """,
        person_id,
        import_id,
    )
    return {film_id for (film_id,) in rows}
