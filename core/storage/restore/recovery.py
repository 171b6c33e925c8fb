"""Queries for comparing a possibly restored database with the journal."""

from core.models.jobs import Job, PostKind, get_subject_table
from core.models.nights import ABORTED_STATES
from core.storage.engine.database import Reader, Row, Transaction
from core.storage.queries.nights.nights import build_state_condition


async def list_person_ids(db: Reader) -> list[int]:
    return [person_id for (person_id,) in await db.fetch_all("SELECT id FROM people")]


async def list_participants(db: Reader) -> list[tuple[int, int]]:
    """Return `(club_id, person_id)` for each member and each other participant of a club."""
    return await db.fetch_all(
        """
        SELECT club_id, person_id FROM memberships
        UNION SELECT club_id, person_id FROM diary_claims
        UNION SELECT club_id, person_id FROM nominations WHERE person_id NOT NULL
        UNION SELECT club_id, person_id FROM votes JOIN polls ON polls.id = poll_id
        UNION SELECT club_id, person_id FROM rsvps JOIN nights ON nights.id = night_id
        UNION SELECT club_id, person_id FROM date_ticks JOIN nights ON nights.id = night_id
        UNION SELECT club_id, person_id FROM sheet_columns JOIN sheets ON sheets.id = sheet_id
        WHERE person_id NOT NULL
        """
    )


async def get_last_id(db: Reader, table: str) -> int:
    """Return the last AUTOINCREMENT id allocated in `table`, or 0 if there is none."""
    rows = await db.fetch_all("SELECT seq FROM sqlite_sequence WHERE name = ?", table)
    return int(rows[0][0]) if rows else 0


async def advance_id_sequence(tx: Transaction, table: str, min_last_id: int) -> None:
    """Ensure that new rows of `table` get ids above `min_last_id`."""
    last_id = max(min_last_id, await get_last_id(tx, table))
    await tx.execute("DELETE FROM sqlite_sequence WHERE name = ?", table)
    await tx.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", table, last_id)


async def list_unsent_job_ids(db: Reader) -> list[int]:
    return [job_id for (job_id,) in await db.fetch_all("SELECT id FROM jobs WHERE receipt IS NULL")]


async def get_message_identity(db: Reader, job: Job) -> Row:
    """Return values that identify `job`'s message even if its rows are recreated with new ids."""
    if get_subject_table(job.kind) == "polls":
        sql = """
            SELECT coalesce(slot, polls.id) FROM polls LEFT JOIN nights ON nights.id = night_id
            WHERE polls.id = ?
        """
    elif job.kind is PostKind.DIARY:
        sql = """
            SELECT person_id, min(number) FROM diary_posts JOIN posted_entries ON post_id = id
            WHERE id = ?
        """
    elif get_subject_table(job.kind) == "announcements":
        sql = "SELECT occasion FROM announcements WHERE id = ?"
    elif job.kind is PostKind.SHEET_CARD:
        sql = "SELECT imported_at FROM sheets WHERE id = ?"
    elif job.kind in (PostKind.NIGHT_NEWS, PostKind.REMINDER):  # A night can have several of these.
        is_aborted = build_state_condition(ABORTED_STATES)
        sql = f"SELECT slot, starts_at, {is_aborted} FROM nights WHERE id = ?"
    else:
        sql = "SELECT slot FROM nights WHERE id = ?"
    return (job.kind, job.queue_key, await db.fetch_all(sql, job.subject_id))


async def clear_outbox(tx: Transaction) -> None:
    """Empty `journal_outbox` in a restored database. The journal already has those rows."""
    await tx.execute("DELETE FROM journal_outbox")
