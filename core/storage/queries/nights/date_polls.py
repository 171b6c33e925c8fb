"""Queries on date polls: the times proposed for a night, and the votes for each."""

from collections.abc import Iterable

from core.models.date_polls import DatePoll
from core.models.nights import ParsedTime
from core.storage.engine import documents
from core.storage.engine.database import Reader, Transaction
from core.storage.queries.nights import nights


async def insert_date_poll(tx: Transaction, night_id: int, times: list[ParsedTime]) -> None:
    sql = "INSERT INTO date_polls (night_id, times) VALUES (?, ?)"
    await tx.execute(sql, night_id, documents.serialize_document(times))


async def set_date_poll_close_time(tx: Transaction, night_id: int, closes_at: int) -> None:
    await tx.execute("UPDATE date_polls SET closes_at = ? WHERE night_id = ?", closes_at, night_id)


async def delete_date_poll(tx: Transaction, night_id: int) -> None:
    await tx.execute("DELETE FROM date_polls WHERE night_id = ?", night_id)


async def insert_date_votes(
    tx: Transaction, night_id: int, person_id: int, start_times: Iterable[int]
) -> None:
    await tx.execute_many(
        "INSERT OR IGNORE INTO date_ticks (night_id, person_id, starts_at) VALUES (?, ?, ?)",
        [(night_id, person_id, starts_at) for starts_at in start_times],
    )


async def delete_date_vote(tx: Transaction, night_id: int, person_id: int, starts_at: int) -> None:
    sql = "DELETE FROM date_ticks WHERE night_id = ? AND person_id = ? AND starts_at = ?"
    await tx.execute(sql, night_id, person_id, starts_at)


async def find_date_poll(db: Reader, night_id: int) -> DatePoll | None:
    rows = await db.fetch_all(
        "SELECT times, closes_at FROM date_polls WHERE night_id = ?", night_id
    )
    if not rows or not (night := await nights.find_night(db, night_id)):
        return None
    [(times_json, closes_at)] = rows
    sql = "SELECT starts_at, person_id FROM date_ticks WHERE night_id = ? ORDER BY person_id"
    vote_rows = await db.fetch_all(sql, night_id)
    voter_ids_by_time = {
        time: [person_id for starts_at, person_id in vote_rows if starts_at == time.start]
        for time in documents.deserialize_document(list[ParsedTime], times_json)
    }
    return DatePoll(night, voter_ids_by_time, closes_at)


async def list_open_date_polls(db: Reader, club_id: int) -> list[DatePoll]:
    rows = await db.fetch_all(
        "SELECT id FROM nights JOIN date_polls ON night_id = id "
        "WHERE club_id = ? AND state = 'draft' AND closes_at NOT NULL ORDER BY closes_at",
        club_id,
    )
    return [poll for (night_id,) in rows if (poll := await find_date_poll(db, night_id))]
