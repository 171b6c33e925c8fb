"""Queries on votes for ballot slots.

The `tap` column is a vote's `sequence_number`, whose order gives a voter's ranking.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterable

from core.models.polls import Poll
from core.storage.engine.database import Reader, Transaction
from core.voting.tally import Votes


async def insert_vote(
    tx: Transaction, poll_id: int, person_id: int, slot: int, sequence_number: int
) -> None:
    sql = "INSERT OR IGNORE INTO votes (poll_id, person_id, slot, tap) VALUES (?, ?, ?, ?)"
    await tx.execute(sql, poll_id, person_id, slot, sequence_number)


async def set_single_vote(
    tx: Transaction, poll_id: int, person_id: int, slot: int, sequence_number: int
) -> None:
    """Make `slot` the person's only vote, unless they have one with a later `sequence_number`."""
    later_votes = await tx.fetch_all(
        "SELECT 1 FROM votes WHERE poll_id = ? AND person_id = ? AND tap > ?",
        poll_id,
        person_id,
        sequence_number,
    )
    if not later_votes:
        await tx.execute(
            "DELETE FROM votes WHERE poll_id = ? AND person_id = ?", poll_id, person_id
        )
        await insert_vote(tx, poll_id, person_id, slot, sequence_number)


async def delete_votes(
    tx: Transaction, poll_id: int, person_id: int, slots: Collection[int], sequence_number: int
) -> None:
    """Delete the person's votes for `slots` that were cast before `sequence_number`."""
    await tx.execute(
        """
        DELETE FROM votes WHERE poll_id = ? AND person_id = ? AND tap < ?
            AND slot IN (SELECT value FROM json_each(?))
        """,
        poll_id,
        person_id,
        sequence_number,
        json.dumps([*slots]),
    )


async def has_votes(db: Reader, poll_id: int) -> bool:
    return bool(await db.fetch_all("SELECT 1 FROM votes WHERE poll_id = ? LIMIT 1", poll_id))


async def list_voted_slots(db: Reader, poll: Poll, person_id: int) -> tuple[int, ...]:
    sql = "SELECT slot FROM votes WHERE poll_id = ? AND person_id = ? ORDER BY tap"
    rows = await db.fetch_all(sql, poll.id, person_id)
    return _normalize_slots(poll.canonical_slots, (slot for (slot,) in rows))


async def tally_votes(db: Reader, poll: Poll) -> Votes:
    """Return the number of voters for each ordered tuple of slots.

    If `poll.rules.only_coming` is set, only voters whose RSVP is currently yes are counted.
    """
    # Used as a window function, `group_concat` preserves the order of its input.
    rows = await db.fetch_all(
        """
        SELECT slots, count(*) FROM (
            SELECT DISTINCT person_id, group_concat(slot) OVER (
                PARTITION BY person_id ORDER BY tap, slot
                ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
            ) AS slots
            FROM votes WHERE poll_id = ?1 AND (?2 IS NULL OR person_id IN (
                SELECT person_id FROM rsvps WHERE night_id = ?2 AND answer = 'yes'
            ))
        ) GROUP BY slots
        """,
        poll.id,
        poll.night_id if poll.rules.only_coming else None,
    )
    first_slots, votes = poll.canonical_slots, Counter[tuple[int, ...]]()
    for slots, voter_count in rows:
        votes[_normalize_slots(first_slots, map(int, slots.split(",")))] += voter_count
    return votes


def _normalize_slots(first_slots: dict[int, int], slots: Iterable[int]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(first_slots[slot] for slot in slots if slot in first_slots))
