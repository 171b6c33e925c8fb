"""Renaming a manually added film in one club, by moving the club's rows to another film."""

from core.storage.engine.database import Transaction
from core.storage.queries import films

# In each statement ?1 is the club, ?2 the old film and ?3 the new.
_RATING_VISIBILITY = """
    SELECT person_id, club_id FROM ratings AS r CROSS JOIN memberships AS m USING (person_id)
    WHERE film_id = ?2 AND sharing = 'all' AND NOT EXISTS (
        SELECT 1 FROM confined_ratings AS x
        WHERE x.person_id = r.person_id AND x.film_id = ?2 AND x.club_id != m.club_id
    )
    UNION SELECT person_id, club_id FROM ratings CROSS JOIN club_ratings USING (person_id, film_id)
    WHERE film_id = ?2
"""
_IS_VISIBLE_IN_CLUB = (
    f"person_id IN (SELECT person_id FROM ({_RATING_VISIBILITY}) WHERE club_id = ?1)"
)
_IS_VISIBLE_IN_OTHER_CLUB = (
    f"person_id IN (SELECT person_id FROM ({_RATING_VISIBILITY}) WHERE club_id != ?1)"
)

_MOVE = "UPDATE OR IGNORE {} SET film_id = ?3 WHERE film_id = ?2 AND {}"


async def move_film_within_club(tx: Transaction, club_id: int, old_id: int, new_id: int) -> None:
    """Move the club's rows from film `old_id` to `new_id`, without affecting other clubs.

    A rating that another club also sees is copied instead of moved. A person who has rated both
    films keeps both ratings.
    """
    ids = club_id, old_id, new_id
    await tx.execute(
        _MOVE.format("ratings", f"{_IS_VISIBLE_IN_CLUB} AND NOT {_IS_VISIBLE_IN_OTHER_CLUB}"), *ids
    )
    copied_rows = await tx.fetch_all(
        f"""
        INSERT OR IGNORE INTO ratings (person_id, film_id, stars, rated_at, place, predicted)
        SELECT person_id, ?3, stars, rated_at, place, NULL
        FROM ratings WHERE film_id = ?2 AND {_IS_VISIBLE_IN_CLUB} RETURNING person_id
        """,
        *ids,
    )
    await tx.execute_many(
        "INSERT INTO confined_ratings (person_id, film_id, club_id) VALUES (?, ?, ?)",
        [(person_id, new_id, club_id) for (person_id,) in copied_rows],
    )
    for table, condition in (
        ("notes", f"place = ?1 AND {_IS_VISIBLE_IN_CLUB}"),
        ("club_ratings", f"club_id = ?1 AND {_IS_VISIBLE_IN_CLUB}"),
        ("marks", "place = ?1"),
        ("added_films", "place = ?1"),
        *((table, "club_id = ?1") for table in await _list_club_film_tables(tx)),
    ):
        await tx.execute(_MOVE.format(table, condition), *ids)


async def _list_club_film_tables(tx: Transaction) -> list[str]:
    """Return the tables with a `club_id` that prevent a film's deletion, such as `nights`."""
    has_club_sql = "SELECT 1 FROM pragma_table_info(?) WHERE name = 'club_id'"
    return [
        table
        for table, _, prevents_deletion in await films.list_film_references(tx)
        if prevents_deletion and await tx.fetch_all(has_club_sql, table)
    ]
