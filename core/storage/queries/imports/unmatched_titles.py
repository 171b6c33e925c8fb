"""Queries on the titles that people have seen but that match no catalogue entry."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable

from core.catalogue.film import Film
from core.storage.engine.database import Reader, Transaction

_PERSON_IDS = "person_id IN (SELECT value FROM json_each(?1))"
# Added films, and entries of an earlier catalogue. Combining them with OR would bypass the index.
_OUTSIDE_CONDITIONS = (
    "film_id < 0",
    "film_id IN (SELECT id FROM films WHERE id > 0 AND title_key NOT NULL)",
)
_UNANSWERED_TITLES = f"""
    SELECT person_id, title, year, NULL, NULL FROM (
        SELECT person_id, title, nullif(year, 0) AS year FROM unanswered_titles WHERE {_PERSON_IDS}
        UNION SELECT person_id, json_extract(question, '$.entry.title'),
            json_extract(question, '$.entry.year')
        FROM diary_entries WHERE {_PERSON_IDS} AND question NOT NULL
    ) AS unanswered WHERE title NOT NULL
"""


async def add_unanswered(
    tx: Transaction, import_id: int, person_id: int, titles: Iterable[tuple[str, int | None]]
) -> None:
    """Store each title and year, unless an import that can no longer be undone stored it."""
    await tx.execute_many(
        """
        INSERT OR IGNORE INTO unanswered_titles (person_id, title, year, import_id)
        SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS (
            SELECT 1 FROM unanswered_titles
            WHERE (person_id, title, year) = (?1, ?2, ?3)
                AND import_id NOT IN (SELECT id FROM imports WHERE person_id = ?1)
        )
        """,
        [(person_id, title, year or 0, import_id) for title, year in titles],
    )


async def delete_unanswered(tx: Transaction, import_id: int, person_id: int) -> None:
    sql = "DELETE FROM unanswered_titles WHERE person_id = ? AND import_id = ?"
    await tx.execute(sql, person_id, import_id)


async def list_seen_films(
    db: Reader, person_ids: Collection[int], club_id: int | None
) -> list[list[Film]]:
    """Return one list of unmatched films, each with id 0, per person who has any.

    If `club_id` is given, only the films that the club may see are returned.
    """
    if club_id is None:
        outside = _build_outside_query("ratings", "marks", "true")
        rows = await db.fetch_all(
            f"{outside} UNION ALL {_UNANSWERED_TITLES}", json.dumps([*person_ids])
        )
    else:
        outside = _build_outside_query("visible_ratings", "visible_marks", "club_id = ?2")
        rows = await db.fetch_all(
            f"""
            {outside} UNION ALL {_UNANSWERED_TITLES} AND EXISTS (
                SELECT 1 FROM memberships
                WHERE (club_id, person_id, sharing) = (?2, unanswered.person_id, 'all')
            )
            """,
            json.dumps([*person_ids]),
            club_id,
        )
    by_person = defaultdict[int, list[Film]](list)
    for person_id, title, year, imdb_id, tmdb_id in rows:
        by_person[person_id].append(Film(0, title, year, imdb_id=imdb_id, tmdb_id=tmdb_id))
    return [*by_person.values()]


def _build_outside_query(ratings_table: str, marks_table: str, condition: str) -> str:
    """Return a query for the rated or seen films that the catalogue lacks."""
    seen_rows = " UNION ".join(
        f"SELECT person_id, film_id FROM {source} AND {_PERSON_IDS} AND {is_outside}"
        for source in (
            f"{ratings_table} WHERE {condition}",
            f"{marks_table} WHERE {condition} AND kind = 'seen'",
        )
        for is_outside in _OUTSIDE_CONDITIONS
    )
    return (
        f"SELECT person_id, title, year, imdb_id, tmdb_id FROM ({seen_rows}) "
        "CROSS JOIN films ON films.id = film_id"
    )
