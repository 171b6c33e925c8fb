"""Queries on the `films` table, and on the films that clubs have added or hidden.

The table has only the films that users' data refers to. Ids outside any catalogue are negative.
"""

import json
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from dataclasses import replace

from core.catalogue.film import Film
from core.models.people import NO_CLUB
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import state
from core.titles.parsing import normalize_title

COLUMNS = "films.id, films.title, films.year, films.genres, films.imdb_id, films.tmdb_id"
"""The select list for `Film(*row)`."""
AS_JSON = """json_object(
    'id', films.id, 'title', films.title, 'year', films.year, 'genres', films.genres,
    'imdb_id', films.imdb_id, 'tmdb_id', films.tmdb_id
)"""


async def list_films_by_ids(db: Reader, film_ids: Sequence[int]) -> list[Film]:
    if not film_ids:
        return []
    rows = await db.fetch_all(
        f"SELECT {COLUMNS} FROM films WHERE id IN (SELECT value FROM json_each(?))",
        json.dumps(film_ids),
    )
    return [Film(*row) for row in rows]


async def iter_film_batches(db: Reader, batch_size: int) -> AsyncIterator[list[Film]]:
    """Yield all stored films in id order, in batches of at most `batch_size`."""
    sql, last_id = f"SELECT {COLUMNS} FROM films WHERE id > ? ORDER BY id LIMIT ?", -(2**63)
    while rows := await db.fetch_all(sql, last_id, batch_size):
        yield [Film(*row) for row in rows]
        last_id = rows[-1][0]


async def insert_missing_films(tx: Transaction, films: Iterable[Film]) -> None:
    """Insert those of `films` whose ids are not stored yet."""
    await tx.execute_many(
        "INSERT OR IGNORE INTO films (id, title, year, genres, imdb_id, tmdb_id, title_key) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        (
            (
                film.id,
                film.title,
                film.year,
                film.genres,
                film.imdb_id,
                film.tmdb_id,
                normalize_title(film.title) if film.id < 0 else None,
            )
            for film in films
        ),
    )


async def upsert_catalogue_entries(tx: Transaction, entries: Iterable[Film]) -> None:
    """Insert the catalogue `entries`, overwriting any stored films with the same ids.

    A stored external id that an entry lacks is kept, unless the entry is a Wikidata item: there a
    missing id may be an incorrect one that was removed.
    """
    await tx.execute_many(
        """
        INSERT INTO films (id, title, year, genres, imdb_id, tmdb_id)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6)
        ON CONFLICT DO UPDATE SET title = ?2, year = ?3, genres = ?4,
            imdb_id = iif(?7, ?5, ifnull(?5, imdb_id)), tmdb_id = iif(?7, ?6, ifnull(?6, tmdb_id))
        """,
        (
            (
                film.id,
                film.title,
                film.year,
                film.genres,
                film.imdb_id,
                film.tmdb_id,
                film.wikidata_id,
            )
            for film in entries
        ),
    )


async def mark_dropped_films(tx: Transaction, dropped_films: Sequence[Film]) -> None:
    """Mark `dropped_films`, and no other film with a positive id, as missing from the catalogue.

    Like added films they get a `title_key`, by which they are found if someone adds them again.
    """
    await tx.execute(
        """
        UPDATE films SET title_key = NULL
        WHERE id > 0 AND title_key IS NOT NULL AND id NOT IN (SELECT value FROM json_each(?))
        """,
        json.dumps([film.id for film in dropped_films]),
    )
    await tx.execute_many(
        "UPDATE films SET title_key = ?2 WHERE id = ?1 AND title_key IS NULL",
        ((film.id, normalize_title(film.title)) for film in dropped_films),
    )


async def fill_missing_metadata(tx: Transaction, film_id: int, metadata: Film) -> None:
    """Copy the genres and external ids that added film `film_id` lacks from `metadata`."""
    await tx.execute(
        """
        UPDATE films SET genres = iif(genres, genres, ?2),
            imdb_id = ifnull(imdb_id, ?3), tmdb_id = ifnull(tmdb_id, ?4)
        WHERE id = ?1 AND id < 0
        """,
        film_id,
        metadata.genres,
        metadata.imdb_id,
        metadata.tmdb_id,
    )


async def get_or_create_films(
    tx: Transaction,
    new_films: Sequence[Film],
    person_id: int,
    scope_id: int,
    excluded_ids: Collection[int] = (),
) -> dict[Film, int]:
    """Return a stored id for each of `new_films`, which are distinct and not in the catalogue.

    A stored film with the same title and year is reused, so that a club's ratings of it share one
    id. A different spelling with the same normalized title is reused too, unless it was added only
    by other people outside this person's clubs. The ids in `excluded_ids` are never reused.
    """
    rows = await tx.fetch_all(
        f"""
        SELECT requested.key, min(films.id) FROM json_each(?1) AS requested
        CROSS JOIN films ON title_key = json_extract(value, '$[0]')
        WHERE title_key != '' AND year IS json_extract(value, '$[1]')
            AND coalesce(imdb_id = json_extract(value, '$[2]'), true)
            AND (title = json_extract(value, '$[3]') OR (
                SELECT ifnull(max(
                    a.person_id = ?2 OR (a.place = ?3 AND ?3 != {NO_CLUB})
                    OR a.place IN (SELECT club_id FROM memberships WHERE person_id = ?2)
                ), true) FROM added_films AS a WHERE film_id = films.id
            ))
        GROUP BY requested.key
        """,
        json.dumps(
            [
                (normalize_title(film.title), film.year, film.imdb_id, film.title)
                for film in new_films
            ]
        ),
        person_id,
        scope_id,
    )
    matched_films = {
        film_id: new_films[position] for position, film_id in rows if film_id not in excluded_ids
    }
    ids_by_film = {film: film_id for film_id, film in matched_films.items()}
    unmatched_films = [film for film in new_films if film not in ids_by_film]
    ids_by_film.update(
        zip(unmatched_films, await allocate_film_ids(tx, len(unmatched_films)), strict=True)
    )
    await insert_missing_films(
        tx, (replace(film, id=ids_by_film[film]) for film in unmatched_films)
    )
    return ids_by_film


async def get_or_create_film(tx: Transaction, film: Film, person_id: int, scope_id: int) -> Film:
    """Call `get_or_create_films` for one film, and return the stored film."""
    [stored_film] = await list_films_by_ids(
        tx, [*(await get_or_create_films(tx, [film], person_id, scope_id)).values()]
    )
    return stored_film


async def insert_film_with_new_id(tx: Transaction, film: Film) -> Film:
    """Insert `film` under a new id, even if its title is already stored, and return it."""
    film = replace(film, id=(await allocate_film_ids(tx, 1))[0])
    await insert_missing_films(tx, [film])
    return film


async def allocate_film_ids(tx: Transaction, count: int) -> range:
    """Return `count` new negative ids. None is reused, so old buttons never get another film."""
    last_id = int(await state.get_state_value(tx, "last_film_id") or 0)
    await state.set_state_value(tx, "last_film_id", last_id - count)
    return range(last_id - 1, last_id - count - 1, -1)


async def insert_added_film(tx: Transaction, film_id: int, person_id: int, scope_id: int) -> None:
    """Make a film outside the catalogue available to `person_id` and to club `scope_id`."""
    sql = "INSERT OR IGNORE INTO added_films (person_id, film_id, place) VALUES (?, ?, ?)"
    await tx.execute(sql, person_id, film_id, scope_id)


async def list_added_film_ids(db: Reader, person_id: int) -> list[int]:
    rows = await db.fetch_all("SELECT film_id FROM added_films WHERE person_id = ?", person_id)
    return [film_id for (film_id,) in rows]


async def list_club_added_films(db: Reader, club_id: int) -> list[Film]:
    """Return the uncatalogued films that a club added or uses, except those that it has hidden."""
    rows = await db.fetch_all(
        f"""
        SELECT {COLUMNS} FROM (
            SELECT film_id FROM added_films WHERE place = ?1
            UNION SELECT film_id FROM nominations WHERE club_id = ?1
            UNION SELECT film_id FROM nights WHERE club_id = ?1 AND state != 'draft'
            UNION SELECT film_id FROM polls CROSS JOIN ballot_entries ON poll_id = polls.id
            WHERE polls.club_id = ?1 AND state != 'draft'
        ) CROSS JOIN films ON films.id = film_id
        WHERE title_key IS NOT NULL AND NOT EXISTS (
            SELECT 1 FROM hidden_films AS h WHERE h.film_id = films.id AND h.club_id = ?1
        )
        """,
        club_id,
    )
    return [Film(*row) for row in rows]


async def is_film_hidden(db: Reader, club_id: int, film_id: int) -> bool:
    sql = "SELECT 1 FROM hidden_films WHERE club_id = ? AND film_id = ?"
    return bool(await db.fetch_all(sql, club_id, film_id))


async def list_hidden_films(db: Reader, club_id: int) -> list[Film]:
    rows = await db.fetch_all(
        f"SELECT {COLUMNS} FROM hidden_films JOIN films ON films.id = film_id "
        "WHERE club_id = ? ORDER BY title COLLATE NOCASE, year",
        club_id,
    )
    return [Film(*row) for row in rows]


async def hide_film(tx: Transaction, club_id: int, film_id: int) -> None:
    sql = "INSERT OR IGNORE INTO hidden_films (film_id, club_id) VALUES (?, ?)"
    await tx.execute(sql, film_id, club_id)


async def unhide_film(tx: Transaction, club_id: int, film_id: int) -> None:
    await tx.execute("DELETE FROM hidden_films WHERE club_id = ? AND film_id = ?", club_id, film_id)


async def list_film_references(db: Reader) -> list[tuple[str, str, bool]]:
    """Return `(table, column, prevents_deletion)` for each foreign key to `films`."""
    rows = await db.fetch_all(
        """
        SELECT tables.name, keys."from", keys.on_delete = 'NO ACTION'
        FROM sqlite_schema AS tables, pragma_foreign_key_list(tables.name) AS keys
        WHERE tables.type = 'table' AND keys."table" = 'films'
        """
    )
    return [(table, column, bool(prevents_deletion)) for table, column, prevents_deletion in rows]


async def delete_unreferenced_films(tx: Transaction, film_ids: Sequence[int]) -> None:
    """Delete those of `film_ids` that have no reference which prevents deletion."""
    unreferenced_condition = " AND ".join(
        f"NOT EXISTS (SELECT 1 FROM {table} WHERE {column} = films.id)"
        for table, column, prevents_deletion in await list_film_references(tx)
        if prevents_deletion
    )
    await tx.execute(
        "DELETE FROM films "
        f"WHERE id IN (SELECT value FROM json_each(?)) AND {unreferenced_condition}",
        json.dumps(film_ids),
    )


async def list_referenced_film_ids(db: Reader, person_id: int) -> list[int]:
    rows = await db.fetch_all(
        """
        SELECT film_id FROM ratings WHERE person_id = ?1
        UNION SELECT film_id FROM marks WHERE person_id = ?1
        UNION SELECT film_id FROM added_films WHERE person_id = ?1
        """,
        person_id,
    )
    return [film_id for (film_id,) in rows]
