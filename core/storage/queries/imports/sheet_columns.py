"""Queries on the member columns of a club's sheet, and on their ratings pending acceptance."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from core.catalogue.film import Film
from core.models.sheets import ColumnReply, SheetColumn
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import films

_CLUB_CONDITION = "sheet_id IN (SELECT id FROM sheets WHERE club_id = ?1 AND imported_at NOT NULL)"
_PERSON_CONDITION = "sheet_id = ?1 AND person_id = ?2"


class PendingSheetRating(NamedTuple):
    night_id: int
    film: Film
    stars: float
    starts_at: int
    is_dated: bool
    is_rated_in_club: bool
    """Whether the person has rated the film in this club."""


async def insert_sheet_columns(
    tx: Transaction, sheet_id: int, names: Iterable[tuple[str, int | None]]
) -> None:
    await tx.execute_many(
        "INSERT INTO sheet_columns (sheet_id, position, name, person_id) VALUES (?, ?, ?, ?)",
        [(sheet_id, position, *name) for position, name in enumerate(names)],
    )


async def list_sheet_columns(db: Reader, sheet_id: int) -> list[SheetColumn]:
    rows = await db.fetch_all(
        """
        SELECT position, name, person_id, reply, count(night_id)
        FROM sheet_columns LEFT JOIN sheet_ratings USING (sheet_id, position)
        WHERE sheet_id = ? GROUP BY position ORDER BY position
        """,
        sheet_id,
    )
    return [SheetColumn(*row) for row in rows]


async def list_previous_matches(db: Reader, club_id: int) -> list[tuple[str, int, str | None]]:
    """Return `(name, person_id, reply)` of matched columns in imported sheets, oldest first."""
    return await db.fetch_all(
        f"SELECT name, person_id, reply FROM sheet_columns WHERE {_CLUB_CONDITION} "
        "AND person_id NOT NULL ORDER BY sheet_id",
        club_id,
    )


async def set_column_person(
    tx: Transaction, sheet_id: int, position: int, person_id: int | None
) -> bool:
    """Match the column to `person_id`. Return False if it is missing or already has a reply."""
    sql = "UPDATE sheet_columns SET person_id = ? WHERE sheet_id = ? AND position = ?"
    return bool(
        await tx.fetch_all(f"{sql} AND reply IS NULL RETURNING 1", person_id, sheet_id, position)
    )


async def assign_pickers(tx: Transaction, sheet_id: int) -> None:
    """Set the picker of each of the sheet's nights to the person matched to its picker column."""
    await tx.execute(
        """
        UPDATE nights SET picker_id = c.person_id
        FROM sheet_nights AS n JOIN sheet_columns AS c
            ON (c.sheet_id, c.position) = (n.sheet_id, n.picker)
        WHERE n.sheet_id = ? AND nights.id = night_id AND picker_id IS NOT c.person_id
        """,
        sheet_id,
    )


async def insert_sheet_ratings(
    tx: Transaction, sheet_id: int, rows: Sequence[tuple[int, int, float]]
) -> None:
    """Insert `(position, night_id, stars)` rows, skipping those whose column or night is gone."""
    await tx.execute(
        """
        INSERT INTO sheet_ratings (sheet_id, position, night_id, stars)
        SELECT sheet_id, position, nights.id, json_extract(value, '$[2]') FROM json_each(?2)
        CROSS JOIN sheet_columns ON sheet_id = ?1 AND position = json_extract(value, '$[0]')
        CROSS JOIN nights ON nights.id = json_extract(value, '$[1]')
        """,
        sheet_id,
        json.dumps(rows),
    )


async def list_club_pending_ratings(db: Reader, club_id: int) -> list[tuple[str, int]]:
    """Return `(column name, night_id)` of each of the club's ratings pending acceptance."""
    return await db.fetch_all(
        "SELECT name, night_id FROM sheet_columns JOIN sheet_ratings USING (sheet_id, position) "
        f"WHERE {_CLUB_CONDITION}",
        club_id,
    )


async def list_night_raters(db: Reader, club_id: int) -> list[tuple[int, int]]:
    """Return `(person_id, night_id)` for each rating in the verdicts of the club's nights."""
    sql = "SELECT person_id, id FROM nights JOIN reveals ON night_id = id WHERE club_id = ?"
    return await db.fetch_all(sql, club_id)


async def list_pending_ratings(
    db: Reader, sheet_id: int, person_id: int
) -> list[PendingSheetRating]:
    """Return the pending ratings in the columns matched to `person_id`, oldest first."""
    rows = await db.fetch_all(
        f"""
        SELECT nights.id, stars, starts_at, ifnull(is_dated, true), EXISTS (
            SELECT 1 FROM club_ratings AS c
            WHERE (c.person_id, c.film_id, c.club_id) = (?2, films.id, nights.club_id)
        ), {films.COLUMNS}
        FROM (SELECT * FROM sheet_columns WHERE {_PERSON_CONDITION})
        JOIN sheet_ratings AS r USING (sheet_id, position)
        JOIN nights ON nights.id = r.night_id JOIN films ON films.id = film_id
        LEFT JOIN sheet_verdicts AS v ON v.night_id = nights.id
        ORDER BY starts_at, position
        """,
        sheet_id,
        person_id,
    )
    return [
        PendingSheetRating(
            night_id, Film(*film_fields), stars, starts_at, is_dated, is_rated_in_club
        )
        for night_id, stars, starts_at, is_dated, is_rated_in_club, *film_fields in rows
    ]


async def add_accepted_ratings_to_club(
    tx: Transaction,
    import_id: int,
    sheet_id: int,
    person_id: int,
    accepted_ratings: Sequence[PendingSheetRating],
) -> None:
    """Record `accepted_ratings` as given in the club on their nights, and add them to verdicts.

    The person must already have a row in `ratings` for each film.
    """
    await tx.execute_many(
        """
        INSERT OR IGNORE INTO club_ratings (person_id, film_id, club_id, stars, rated_at)
        SELECT ?, film_id, club_id, ?, starts_at FROM nights WHERE id = ?
        """,
        [(person_id, rating.stars, rating.night_id) for rating in reversed(accepted_ratings)],
    )
    await tx.execute_many(
        """
        INSERT OR IGNORE INTO accepted_ratings (import_id, night_id, sheet_id)
        SELECT ?1, ?2, ?3
        WHERE NOT EXISTS (SELECT 1 FROM reveals WHERE night_id = ?2 AND person_id = ?4)
        """,
        [(import_id, rating.night_id, sheet_id, person_id) for rating in accepted_ratings],
    )
    await tx.execute_many(
        "INSERT OR IGNORE INTO reveals (night_id, person_id, stars) VALUES (?, ?, ?)",
        [(rating.night_id, person_id, rating.stars) for rating in accepted_ratings],
    )


async def remove_accepted_ratings_from_club(
    tx: Transaction, import_id: int, person_id: int
) -> None:
    """Undo `add_accepted_ratings_to_club`, except for ratings given in the club since."""
    accepted_rows_sql = "accepted_ratings JOIN nights ON nights.id = night_id WHERE import_id = ?1"
    for rows_sql in (
        "club_ratings WHERE (film_id, club_id, rated_at) IN "
        f"(SELECT film_id, club_id, starts_at FROM {accepted_rows_sql})",
        f"reveals WHERE night_id IN (SELECT night_id FROM {accepted_rows_sql})",
    ):
        await tx.execute(f"DELETE FROM {rows_sql} AND person_id = ?2", import_id, person_id)


async def list_acceptances(db: Reader, sheet_id: int) -> list[tuple[int, int]]:
    """Return `(import_id, person_id)` of each acceptance that can be undone, latest first."""
    return await db.fetch_all(
        "SELECT DISTINCT id, person_id FROM accepted_ratings JOIN imports ON id = import_id "
        "WHERE sheet_id = ? ORDER BY id DESC",
        sheet_id,
    )


async def record_column_reply(
    tx: Transaction, sheet_id: int, person_id: int, reply: ColumnReply
) -> None:
    """Store the person's `reply` on their columns, and delete those columns' pending ratings."""
    await tx.execute(
        "DELETE FROM sheet_ratings WHERE (sheet_id, position) IN "
        f"(SELECT sheet_id, position FROM sheet_columns WHERE {_PERSON_CONDITION})",
        sheet_id,
        person_id,
    )
    await tx.execute(
        f"UPDATE sheet_columns SET reply = ?3 WHERE {_PERSON_CONDITION}", sheet_id, person_id, reply
    )


async def delete_unanswered_columns(tx: Transaction, sheet_id: int) -> None:
    await tx.execute("DELETE FROM sheet_columns WHERE sheet_id = ? AND reply IS NULL", sheet_id)
