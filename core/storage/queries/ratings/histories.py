"""Bulk queries on a person's whole history: reading it, and writing an import into it.

Rows are passed as one JSON parameter per statement, so SQLite needs no Python call per row.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from core.models.people import NO_CLUB
from core.models.ratings import Mark
from core.storage.engine.database import Reader, Transaction
from core.storage.queries.catalogue import merge_log


class RatingRow(NamedTuple):
    film_id: int
    stars: float
    rated_at: int | None
    note: str | None = None


class MarkRow(NamedTuple):
    film_id: int
    kind: Mark
    marked_at: int | None


def build_json_subquery(parameter_index: int, *column_names: str) -> str:
    """Return a subquery with `column_names` over the JSON array of rows in that parameter."""
    columns = ", ".join(
        f"json_extract(value, '$[{index}]') AS {name}" for index, name in enumerate(column_names)
    )
    return f"(SELECT {columns} FROM json_each(?{parameter_index}))"


async def list_rating_rows(db: Reader, person_id: int) -> list[RatingRow]:
    """Return the person's ratings, latest first, each with its notes from all scopes joined."""
    rows = await db.fetch_all(
        """
        SELECT film_id, stars, rated_at, (
            SELECT group_concat(text, char(10)) FROM (
                SELECT DISTINCT text FROM notes WHERE person_id = ?1 AND film_id = ratings.film_id
            )
        )
        FROM ratings WHERE person_id = ?1 ORDER BY rated_at DESC, ordinal DESC, film_id
        """,
        person_id,
    )
    return [RatingRow(*row) for row in rows]


async def list_mark_rows(db: Reader, person_id: int) -> list[MarkRow]:
    rows = await db.fetch_all(
        "SELECT film_id, kind, marked_at FROM marks WHERE person_id = ? "
        "ORDER BY kind DESC, marked_at DESC, film_id",
        person_id,
    )
    return [MarkRow(film_id, Mark(kind), marked_at) for film_id, kind, marked_at in rows]


async def list_sharing_club_ids(db: Reader, person_id: int) -> list[int]:
    """Return the ids of the clubs with which the person shares their whole history."""
    sql = "SELECT club_id FROM memberships WHERE person_id = ? AND sharing = 'all'"
    return [club_id for (club_id,) in await db.fetch_all(sql, person_id)]


async def import_ratings(
    tx: Transaction, import_id: int, person_id: int, rows: Sequence[RatingRow]
) -> None:
    parameters = (person_id, json.dumps(rows))
    subquery = build_json_subquery(2, "film_id", "stars", "rated_at", "note")
    await tx.execute(
        f"""
        INSERT INTO imported_ratings (
            person_id, film_id, import_id, stars, rated_at, note,
            old_stars, old_rated_at, old_place, old_note
        )
        SELECT ?1, new.film_id, ?3, new.stars, new.rated_at, new.note,
            old.stars, old.rated_at, old.place, n.text
        FROM {subquery} AS new
        LEFT JOIN ratings AS old ON (old.person_id, old.film_id) = (?1, new.film_id)
        LEFT JOIN notes AS n ON (n.person_id, n.film_id, n.place) = (?1, new.film_id, {NO_CLUB})
        """,
        *parameters,
        import_id,
    )
    await tx.execute(
        f"""
        INSERT INTO ratings (person_id, film_id, stars, rated_at, place)
        SELECT ?1, film_id, stars, rated_at, {NO_CLUB} FROM {subquery} WHERE true
        ON CONFLICT DO UPDATE
        SET stars = excluded.stars, rated_at = excluded.rated_at, place = excluded.place
        """,
        *parameters,
    )
    await tx.execute(
        f"""
        INSERT OR REPLACE INTO notes (person_id, film_id, place, text)
        SELECT ?1, film_id, {NO_CLUB}, note FROM {subquery} WHERE note NOT NULL
        """,
        *parameters,
    )


async def import_marks(
    tx: Transaction,
    import_id: int,
    person_id: int,
    added_marks: Sequence[MarkRow],
    displaced_marks: Sequence[MarkRow],
) -> None:
    subquery = build_json_subquery(2, "film_id", "kind", "marked_at")
    match_condition = (
        f"person_id = ?1 AND (film_id, kind) IN (SELECT film_id, kind FROM {subquery})"
    )
    displaced_parameters, added_parameters = (
        (person_id, json.dumps(displaced_marks)),
        (person_id, json.dumps(added_marks)),
    )
    await tx.execute(
        f"""
        INSERT INTO displaced_marks (film_id, import_id, kind, place, marked_at, ordinal, added_by)
        SELECT film_id, ?3, kind, place, marked_at, ordinal, import_id
        FROM marks LEFT JOIN imported_marks USING (person_id, film_id, kind) WHERE {match_condition}
        """,
        *displaced_parameters,
        import_id,
    )
    async with merge_log.preserve_log(tx, person_id, [mark.film_id for mark in displaced_marks]):
        await tx.execute(f"DELETE FROM marks WHERE {match_condition}", *displaced_parameters)
    await tx.execute(
        f"""
        INSERT INTO marks (person_id, film_id, kind, place, marked_at)
        SELECT ?1, film_id, kind, {NO_CLUB}, marked_at FROM {subquery}
        """,
        *added_parameters,
    )
    await tx.execute(
        f"""
        INSERT INTO imported_marks (person_id, film_id, kind, import_id)
        SELECT ?1, film_id, kind, ?3 FROM {subquery}
        """,
        *added_parameters,
        import_id,
    )
