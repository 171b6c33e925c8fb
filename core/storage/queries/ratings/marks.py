"""Queries on marks: a person's watchlist, and their seen, not seen and dismissed films."""

import json
from collections.abc import Collection

from core.models.ratings import Mark
from core.recommend.arrays import Ints
from core.storage.engine.database import Reader, Row, Transaction
from core.storage.engine.integer_lists import parse_integer_list
from core.storage.queries.catalogue import merge_log

FilmIdsByMark = dict[Mark, Ints]


async def upsert_mark(
    tx: Transaction, person_id: int, film_id: int, mark: Mark, *, scope_id: int, now: int
) -> None:
    await tx.execute(
        """
        INSERT OR REPLACE INTO marks (person_id, film_id, kind, place, marked_at, ordinal)
        SELECT ?1, ?2, ?3, ?4, ?5, ifnull(max(ordinal), 0) + 1 FROM marks WHERE person_id = ?1
        """,
        person_id,
        film_id,
        mark,
        scope_id,
        now,
    )


async def delete_marks(tx: Transaction, person_id: int, film_id: int, *kinds: Mark) -> None:
    await tx.execute_many(
        "DELETE FROM marks WHERE person_id = ? AND film_id = ? AND kind = ?",
        [(person_id, film_id, kind) for kind in kinds],
    )


async def delete_superseded_marks(
    tx: Transaction, person_id: int, film_id: int, *kinds: Mark
) -> None:
    """Delete marks that a rating or another mark replaces, keeping those of merged films logged."""
    async with merge_log.preserve_log(tx, person_id, [film_id]):
        await delete_marks(tx, person_id, film_id, *kinds)


async def list_own_marks(db: Reader, person_id: int) -> FilmIdsByMark:
    sql = "SELECT kind, group_concat(film_id) FROM marks WHERE person_id = ? GROUP BY kind"
    return _group_by_kind(await db.fetch_all(sql, person_id))


async def list_visible_marks(db: Reader, club_id: int, person_id: int) -> FilmIdsByMark:
    rows = await db.fetch_all(
        "SELECT kind, group_concat(film_id) FROM visible_marks "
        "WHERE club_id = ? AND person_id = ? GROUP BY kind",
        club_id,
        person_id,
    )
    return _group_by_kind(rows)


async def list_group_marks(db: Reader, club_id: int, person_ids: Collection[int]) -> FilmIdsByMark:
    """Return the marks of `person_ids` that the club sees. A film id repeats once per person."""
    rows = await db.fetch_all(
        "SELECT kind, group_concat(film_id) FROM visible_marks "
        "WHERE club_id = ? AND person_id IN (SELECT value FROM json_each(?)) GROUP BY kind",
        club_id,
        json.dumps([*person_ids]),
    )
    return _group_by_kind(rows)


async def list_watchlist_film_ids(db: Reader, club_id: int, person_ids: Collection[int]) -> Ints:
    """Return only the watchlist part of `list_group_marks`, which is cheaper for large groups."""
    [(comma_separated_ids,)] = await db.fetch_all(
        "SELECT group_concat(film_id) FROM visible_marks WHERE club_id = ? "
        "AND kind = 'watchlist' AND person_id IN (SELECT value FROM json_each(?))",
        club_id,
        json.dumps([*person_ids]),
    )
    return parse_integer_list(comma_separated_ids)


def _group_by_kind(rows: list[Row]) -> FilmIdsByMark:
    ids_by_kind: dict[str, str] = dict(rows)
    return {mark: parse_integer_list(ids_by_kind.get(mark)) for mark in Mark}


async def list_marked_film_ids(db: Reader, person_id: int, mark: Mark) -> Ints:
    [(comma_separated_ids,)] = await db.fetch_all(
        """
        SELECT group_concat(film_id) FROM (
            SELECT film_id FROM marks WHERE person_id = ? AND kind = ?
            ORDER BY marked_at DESC, ordinal DESC, film_id
        )
        """,
        person_id,
        mark,
    )
    return parse_integer_list(comma_separated_ids)
