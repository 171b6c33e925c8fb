"""Queries on clubs' spreadsheets and the past nights imported from them."""

from collections.abc import Iterable
from typing import NamedTuple

from core.models.nights import IN_PROGRESS_STATES, NightState, SheetVerdict
from core.models.sheets import Sheet, SheetAnswers
from core.storage.engine import documents
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import films
from core.storage.queries.nights.nights import build_state_condition

_COLUMNS = "id, club_id, channel_id, file_name, imported_at"


class ExistingNight(NamedTuple):
    """A night of the club that is in progress or over."""

    id: int
    film_id: int
    starts_at: int
    is_over: bool
    source_title: str | None
    """The film's title in the sheet. Like `rating_count`, None if the night is not from a sheet."""
    rating_count: int | None
    is_dated: bool
    average: float | None


async def insert_sheet(
    tx: Transaction, club_id: int, channel_id: int, file_name: str, parsed_data: bytes
) -> Sheet:
    """Insert a pending sheet, replacing the club's previous pending sheet if there is one."""
    await tx.execute("DELETE FROM sheets WHERE club_id = ? AND imported_at IS NULL", club_id)
    [row] = await tx.fetch_all(
        "INSERT INTO sheets (club_id, channel_id, file_name) VALUES (?, ?, ?) "
        f"RETURNING {_COLUMNS}",
        club_id,
        channel_id,
        file_name,
    )
    await tx.execute(
        "INSERT INTO sheet_readings (sheet_id, reading) VALUES (?, ?)", row[0], parsed_data
    )
    return Sheet(*row)


async def find_sheet(db: Reader, club_id: int, sheet_id: int) -> Sheet | None:
    sql = f"SELECT {_COLUMNS} FROM sheets WHERE club_id = ? AND id = ?"
    return next((Sheet(*row) for row in await db.fetch_all(sql, club_id, sheet_id)), None)


async def list_imported_sheets(db: Reader, club_id: int, since: int) -> list[Sheet]:
    """Return the club's sheets imported after `since`, latest first."""
    sql = f"SELECT {_COLUMNS} FROM sheets WHERE club_id = ? AND imported_at > ? ORDER BY id DESC"
    return [Sheet(*row) for row in await db.fetch_all(sql, club_id, since)]


async def get_parsed_sheet_data(db: Reader, sheet_id: int) -> bytes:
    [(data,)] = await db.fetch_all(
        "SELECT reading FROM sheet_readings WHERE sheet_id = ?", sheet_id
    )
    return bytes(data)


async def get_sheet_answers(db: Reader, sheet_id: int) -> SheetAnswers:
    [(text,)] = await db.fetch_all("SELECT answers FROM sheets WHERE id = ?", sheet_id)
    return documents.deserialize_document(SheetAnswers, text)


async def set_sheet_answers(tx: Transaction, sheet_id: int, answers: SheetAnswers) -> None:
    await tx.execute(
        "UPDATE sheets SET answers = ? WHERE id = ?",
        documents.serialize_document(answers),
        sheet_id,
    )


async def mark_sheet_imported(tx: Transaction, sheet: Sheet) -> None:
    sql = "UPDATE sheets SET imported_at = ?, channel_id = ?, answers = '{}' WHERE id = ?"
    await tx.execute(sql, sheet.imported_at, sheet.channel_id, sheet.id)
    await tx.execute("DELETE FROM sheet_readings WHERE sheet_id = ?", sheet.id)


async def delete_sheet(tx: Transaction, sheet_id: int) -> int:
    """Delete the sheet and the nights that no other sheet refers to, and return their count."""
    deleted_rows = await tx.fetch_all(
        """
        DELETE FROM nights WHERE id IN (
            SELECT night_id FROM sheet_nights WHERE sheet_id = ?1
            EXCEPT SELECT night_id FROM sheet_nights WHERE sheet_id != ?1
        ) RETURNING film_id
        """,
        sheet_id,
    )
    await tx.execute("DELETE FROM sheets WHERE id = ?", sheet_id)
    await films.delete_unreferenced_films(tx, [film_id for (film_id,) in deleted_rows])
    return len(deleted_rows)


async def delete_sheet_columns(tx: Transaction, sheet_id: int, positions: Iterable[int]) -> None:
    sql = "DELETE FROM sheet_columns WHERE sheet_id = ? AND position = ?"
    await tx.execute_many(sql, [(sheet_id, position) for position in positions])


async def insert_sheet_nights(
    tx: Transaction, sheet_id: int, rows: Iterable[tuple[int, str, int | None, SheetVerdict]]
) -> None:
    """Insert rows of `(night_id, source_title, picker_position, verdict)` for the sheet."""
    await tx.execute_many(
        """
        INSERT INTO sheet_nights (night_id, sheet_id, written_as, picker, average, count, is_dated)
        SELECT id, ?2, ?3, ?4, ?5, ?6, ?7 FROM nights WHERE id = ?1
        """,
        [
            (night_id, sheet_id, source_title, picker_position, *verdict)
            for night_id, source_title, picker_position, verdict in rows
        ],
    )


async def count_sheet_nights(db: Reader, sheet_id: int) -> int:
    """Count the nights that the sheet added, without those whose verdict it only updated."""
    [(night_count,)] = await db.fetch_all(
        """
        SELECT count(*) FROM sheet_nights AS n WHERE sheet_id = ?1 AND NOT EXISTS (
            SELECT 1 FROM sheet_nights WHERE night_id = n.night_id AND sheet_id < ?1
        )
        """,
        sheet_id,
    )
    return int(night_count)


async def find_sheet_verdict(db: Reader, night_id: int) -> SheetVerdict | None:
    sql = "SELECT average, count, is_dated FROM sheet_verdicts WHERE night_id = ?"
    rows = await db.fetch_all(sql, night_id)
    return next(
        (SheetVerdict(mean, rating_count, bool(is_dated)) for mean, rating_count, is_dated in rows),
        None,
    )


async def list_existing_nights(db: Reader, club_id: int) -> list[ExistingNight]:
    rows = await db.fetch_all(
        f"""
        SELECT id, film_id, starts_at, state = 'over', written_as, count, ifnull(is_dated, true),
            average
        FROM nights LEFT JOIN sheet_verdicts ON night_id = id
        WHERE club_id = ? AND film_id NOT NULL
            AND {build_state_condition([*IN_PROGRESS_STATES, NightState.OVER])}
        ORDER BY starts_at
        """,
        club_id,
    )
    return [ExistingNight(*row) for row in rows]
