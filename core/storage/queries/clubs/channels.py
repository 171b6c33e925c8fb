"""Queries on the channels of open polls and unfinished nights, and on channel warnings."""

from core.models.channels import ChannelSubject
from core.models.jobs import PostKind
from core.models.nights import Night, NightState
from core.models.polls import Poll
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import jobs
from core.storage.queries.nights import nights
from core.storage.queries.polls import polls


async def list_posted_items(db: Reader, club_id: int) -> list[ChannelSubject]:
    """Return the club's unfinished nights and open polls."""
    return [
        *await nights.list_unfinished_nights(db, club_id),
        *await polls.list_open_polls(db, club_id),
    ]


async def set_item_channel(tx: Transaction, item: ChannelSubject, channel_id: int) -> None:
    table = "nights" if isinstance(item, Night) else "polls"
    await tx.execute(f"UPDATE {table} SET channel_id = ? WHERE id = ?", channel_id, item.id)


async def set_draft_channel(tx: Transaction, club_id: int, channel_id: int) -> None:
    for table in ("nights", "polls"):
        sql = f"UPDATE {table} SET channel_id = ? WHERE club_id = ? AND state = 'draft'"
        await tx.execute(sql, channel_id, club_id)


def list_active_cards(item: ChannelSubject) -> list[PostKind]:
    """Return the kinds of message of `item` whose buttons are still in use."""
    if isinstance(item, Poll):
        return [PostKind.POLL_CARD]
    if item.state is NightState.RATING:
        return [PostKind.RATING_CARD]
    is_awaiting_pick = item.picker_id and not item.film
    return [PostKind.NIGHT_CARD, PostKind.TURN] if is_awaiting_pick else [PostKind.NIGHT_CARD]


async def repost_cards(
    tx: Transaction, item: ChannelSubject, lost_channel_id: int, now: int
) -> None:
    """Repost the active cards of `item` that were in `lost_channel_id` to its current channel."""
    for card in list_active_cards(item):
        sql = "SELECT 1 FROM jobs WHERE task = ? AND subject_id = ? AND lane = ?"
        if await tx.fetch_all(sql, card, item.id, lost_channel_id):
            await jobs.schedule_new_post(tx, card, item, now)


async def insert_channel_warning(
    tx: Transaction, person_id: int, club_id: int, channel_id: int
) -> None:
    sql = "INSERT OR IGNORE INTO channel_warnings (person_id, club_id, channel_id) VALUES (?, ?, ?)"
    await tx.execute(sql, person_id, club_id, channel_id)


async def list_channel_warnings(db: Reader, person_id: int, club_id: int) -> list[int]:
    sql = "SELECT channel_id FROM channel_warnings WHERE person_id = ? AND club_id = ?"
    return [channel_id for (channel_id,) in await db.fetch_all(sql, person_id, club_id)]


async def delete_channel_warnings(tx: Transaction, person_id: int, club_id: int) -> None:
    sql = "DELETE FROM channel_warnings WHERE person_id = ? AND club_id = ?"
    await tx.execute(sql, person_id, club_id)
