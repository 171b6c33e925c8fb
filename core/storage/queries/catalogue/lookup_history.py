"""Queries on the keys of previously installed catalogues and on stored look-up results."""

import json
from collections.abc import Mapping, Sequence

from core.catalogue.film import Film
from core.storage.engine.database import Reader, Transaction


async def get_known_film_keys(db: Reader) -> bytes:
    """Return the packed keys of all the catalogue entries that reconciliation has processed."""
    rows = await db.fetch_all("SELECT films FROM met_films")
    return bytes(rows[0][0]) if rows else b""


async def set_known_film_keys(tx: Transaction, film_keys: bytes) -> None:
    await tx.execute("INSERT OR REPLACE INTO met_films (id, films) VALUES (1, ?)", film_keys)


async def has_common_rater(db: Reader, film_id: int, other_film_ids: Sequence[int]) -> bool:
    """Return True if someone has rated both `film_id` and one of `other_film_ids`."""
    rows = await db.fetch_all(
        """
        SELECT 1 FROM ratings AS one CROSS JOIN ratings AS other USING (person_id)
        WHERE one.film_id = ? AND other.film_id IN (SELECT value FROM json_each(?)) LIMIT 1
        """,
        film_id,
        json.dumps(other_film_ids),
    )
    return bool(rows)


async def list_release_titles(db: Reader) -> dict[str, str]:
    """Return the stored release titles by IMDb id."""
    return dict(await db.fetch_all("SELECT imdb_id, title FROM release_titles"))


async def upsert_release_title(tx: Transaction, imdb_id: str, title: str) -> None:
    await tx.execute(
        "INSERT OR REPLACE INTO release_titles (imdb_id, title) VALUES (?, ?)", imdb_id, title
    )


async def insert_lookup_results(
    tx: Transaction, draft_id: int, films_by_position: Mapping[int, Film]
) -> None:
    """Store the films that a look-up found for `draft_id`, by their index among its choices."""
    await tx.execute_many(
        "INSERT INTO found_films (draft_id, position, title, year, genres, imdb_id, tmdb_id) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        [
            (draft_id, position, film.title, film.year, film.genres, film.imdb_id, film.tmdb_id)
            for position, film in films_by_position.items()
        ],
    )


async def find_lookup_result(
    db: Reader, draft_id: int, position: int, person_id: int
) -> Film | None:
    rows = await db.fetch_all(
        """
        SELECT 0, title, year, genres, imdb_id, tmdb_id
        FROM found_films JOIN drafts ON drafts.id = draft_id
        WHERE draft_id = ? AND position = ? AND person_id = ?
        """,
        draft_id,
        position,
        person_id,
    )
    return Film(*rows[0]) if rows else None
