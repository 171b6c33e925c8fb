"""Queries on ratings and their notes: a person's own, and those that a club may see."""

import json
from collections.abc import Sequence

from core.catalogue.film import Film
from core.models.people import NO_CLUB
from core.models.ratings import ClubRating, Rating, RatingSort
from core.recommend.arrays import Floats, Ints
from core.storage.engine.database import Reader, Transaction
from core.storage.engine.integer_lists import parse_integer_list
from core.storage.queries import drafts, films
from core.titles.tokenization import ENGLISH_ARTICLES

_CONCATENATED_COLUMNS = "group_concat(film_id), group_concat(CAST(2 * stars AS INTEGER))"

_NEWEST_FIRST = "listed.rated_at DESC, own.ordinal DESC"
_ARTICLE_OFFSET_CASES = " ".join(
    f"WHEN title LIKE '{article} %' THEN {len(article) + 2}" for article in sorted(ENGLISH_ARTICLES)
)
_TITLE_SORT_KEY = f"substr(title, CASE {_ARTICLE_OFFSET_CASES} ELSE 1 END) COLLATE NOCASE"

_ORDER_BY = {
    RatingSort.NEWEST: _NEWEST_FIRST,
    RatingSort.HIGHEST: f"listed.stars DESC, {_NEWEST_FIRST}",
    RatingSort.LOWEST: f"listed.stars, {_NEWEST_FIRST}",
    RatingSort.TITLE: f"{_TITLE_SORT_KEY}, year",
    RatingSort.YEAR: f"year DESC, {_TITLE_SORT_KEY}",
}


async def upsert_rating(
    tx: Transaction,
    person_id: int,
    film_id: int,
    stars: float,
    *,
    scope_id: int,
    now: int,
    predicted_stars: float | None,
) -> None:
    first_rated_at = await _find_first_visible_rating_time(tx, scope_id, person_id, film_id)
    # Only the first prediction is stored, since later ones are fitted on this very rating.
    await tx.execute(
        """
        INSERT INTO ratings (person_id, film_id, stars, rated_at, place, predicted, ordinal)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, (
            SELECT ifnull(max(ordinal), 0) + 1 FROM ratings WHERE person_id = ?1
        ))
        ON CONFLICT DO UPDATE SET stars = ?3, rated_at = ?4, place = ?5, ordinal = excluded.ordinal
        """,
        person_id,
        film_id,
        stars,
        now,
        scope_id,
        predicted_stars,
    )
    if scope_id != NO_CLUB:
        await tx.execute(
            """
            INSERT OR REPLACE INTO club_ratings
                (person_id, film_id, club_id, stars, rated_at, first_rated_at)
            VALUES (?, ?, ?, ?, ?, ?)
            """,
            person_id,
            film_id,
            scope_id,
            stars,
            now,
            first_rated_at,
        )


async def _find_first_visible_rating_time(
    db: Reader, club_id: int, person_id: int, film_id: int
) -> int | None:
    """Return the time of the person's earliest rating of the film that the club sees, if any."""
    key_condition = "(club_id, person_id, film_id) = (?1, ?2, ?3)"
    rows = await db.fetch_all(
        f"""
        SELECT ifnull(first_rated_at, rated_at) FROM club_ratings WHERE {key_condition}
        UNION ALL SELECT ifnull(rated_at, 0) FROM visible_ratings WHERE {key_condition}
        """,
        club_id,
        person_id,
        film_id,
    )
    return min((rated_at for (rated_at,) in rows), default=None)


async def delete_rating(tx: Transaction, person_id: int, film_id: int) -> float | None:
    """Delete the rating and its notes in all scopes. Return its stars, or None if it is absent."""
    await drafts.delete_drafts_containing_notes(tx, person_id, film_id, None)
    rows = await tx.fetch_all(
        "DELETE FROM ratings WHERE person_id = ? AND film_id = ? RETURNING stars",
        person_id,
        film_id,
    )
    return rows[0][0] if rows else None


async def set_note(tx: Transaction, person_id: int, film_id: int, scope_id: int, text: str) -> None:
    """Set the person's note on the film in `scope_id`, or delete it if `text` is empty."""
    key = (person_id, film_id, scope_id)
    if text:
        sql = "INSERT OR REPLACE INTO notes (person_id, film_id, place, text) VALUES (?, ?, ?, ?)"
        await tx.execute(sql, *key, text)
    else:
        await drafts.delete_drafts_containing_notes(tx, *key)
        await tx.execute("DELETE FROM notes WHERE (person_id, film_id, place) = (?, ?, ?)", *key)


async def find_note(db: Reader, person_id: int, film_id: int, scope_id: int) -> str | None:
    rows = await db.fetch_all(
        "SELECT text FROM notes WHERE (person_id, film_id, place) = (?, ?, ?)",
        person_id,
        film_id,
        scope_id,
    )
    return rows[0][0] if rows else None


async def is_film_sealed(db: Reader, club_id: int, film_id: int, now: int) -> bool:
    sql = "SELECT 1 FROM seals WHERE club_id = ? AND film_id = ? AND since <= ?"
    return bool(await db.fetch_all(sql, club_id, film_id, now))


async def get_own_rating_arrays(db: Reader, person_id: int) -> tuple[Ints, Floats]:
    """Return parallel arrays of the film ids and stars of all the person's ratings."""
    [(ids, stars)] = await db.fetch_all(
        f"SELECT {_CONCATENATED_COLUMNS} FROM ratings WHERE person_id = ?", person_id
    )
    return _parse_rating_arrays(ids, stars)


async def get_visible_rating_arrays(
    db: Reader, club_id: int, person_ids: Sequence[int]
) -> dict[int, tuple[Ints, Floats]]:
    """Return the visible film ids and stars by person id, omitting people who have none."""
    rows = await db.fetch_all(
        f"""
        SELECT person_id, {_CONCATENATED_COLUMNS} FROM visible_ratings
        WHERE club_id = ? AND person_id IN (SELECT value FROM json_each(?)) GROUP BY person_id
        """,
        club_id,
        json.dumps(person_ids),
    )
    return {person_id: _parse_rating_arrays(ids, stars) for person_id, ids, stars in rows}


def _parse_rating_arrays(ids: str | None, half_stars: str | None) -> tuple[Ints, Floats]:
    return parse_integer_list(ids), parse_integer_list(half_stars) / 2


async def list_ratings_page(
    db: Reader,
    person_id: int,
    scope_id: int,
    order: RatingSort,
    offset: int,
    limit: int,
    *,
    is_own_list: bool,
) -> list[Rating]:
    """Return a page of the person's ratings, with the notes that they wrote in `scope_id`.

    If `is_own_list` is True, all ratings are included, and a note from a DM or an import is the
    fallback. Otherwise only the ratings that club `scope_id` may see are included.
    """
    source = "ratings" if is_own_list else "(SELECT * FROM visible_ratings WHERE club_id = ?2)"
    fallback_scope = NO_CLUB if is_own_list else "?2"
    rows = await db.fetch_all(
        f"""
        SELECT {films.COLUMNS}, listed.stars, listed.rated_at, (
            SELECT text FROM notes
            WHERE (person_id, film_id) = (?1, films.id) AND place IN (?2, {fallback_scope})
            ORDER BY place DESC LIMIT 1
        )
        FROM {source} AS listed
        CROSS JOIN ratings AS own USING (person_id, film_id) JOIN films ON films.id = film_id
        WHERE person_id = ?1 ORDER BY {_ORDER_BY[order]}, films.id LIMIT ?3 OFFSET ?4
        """,
        person_id,
        scope_id,
        limit,
        offset,
    )
    return [
        Rating(Film(*film_fields), stars, rated_at, text)
        for *film_fields, stars, rated_at, text in rows
    ]


async def list_film_ratings(db: Reader, club_id: int, film_id: int) -> list[ClubRating]:
    """Return the ratings of the film that the club may see, highest first."""
    rows = await db.fetch_all(
        """
        SELECT v.person_id, m.name, v.stars, n.text FROM visible_ratings AS v
        JOIN memberships AS m USING (club_id, person_id)
        LEFT JOIN notes AS n ON (n.person_id, n.film_id, n.place) = (v.person_id, ?2, ?1)
        WHERE v.club_id = ?1 AND v.film_id = ?2 ORDER BY v.stars DESC, v.rated_at DESC
        """,
        club_id,
        film_id,
    )
    return [ClubRating(*row) for row in rows]


async def list_prediction_errors(db: Reader, person_id: int) -> list[float]:
    """Return the absolute error, in stars, of each prediction stored with the person's ratings."""
    rows = await db.fetch_all(
        "SELECT abs(stars - predicted) FROM ratings WHERE person_id = ? AND predicted NOT NULL",
        person_id,
    )
    return [absolute_error for (absolute_error,) in rows]
