"""Queries on announcements: unsolicited posts that are sent once per club and occasion."""

from typing import NamedTuple

from core.models.jobs import PostKind
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import jobs
from core.storage.queries.clubs import people


class _Announcement(NamedTuple):
    id: int
    club_id: int
    channel_id: int


async def schedule_announcement_once(
    tx: Transaction, post: PostKind, occasion: int, *, club_id: int, channel_id: int, now: int
) -> None:
    """Schedule `post`, unless it was already scheduled for this `club_id` and `occasion`."""
    await people.ensure_club(tx, club_id)
    sql = "INSERT OR IGNORE INTO announcements (club_id, task, occasion) VALUES (?, ?, ?)"
    for (announcement_id,) in await tx.fetch_all(f"{sql} RETURNING id", club_id, post, occasion):
        await jobs.schedule_job(tx, post, _Announcement(announcement_id, club_id, channel_id), now)


async def get_announcement_occasion(db: Reader, announcement_id: int) -> int:
    [(value,)] = await db.fetch_all(
        "SELECT occasion FROM announcements WHERE id = ?", announcement_id
    )
    return int(value)


async def list_notified_club_ids(db: Reader, post: PostKind, occasion: int) -> set[int]:
    sql = "SELECT club_id FROM announcements WHERE task = ? AND occasion = ?"
    return {club_id for (club_id,) in await db.fetch_all(sql, post, occasion)}
