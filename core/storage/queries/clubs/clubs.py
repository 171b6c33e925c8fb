"""Tracking and deleting the clubs whose server the bot is no longer in."""

import json
from collections.abc import Sequence

from core.models.people import NO_CLUB
from core.storage.engine.database import Transaction


async def update_club_presence(tx: Transaction, present_club_ids: Sequence[int], now: int) -> None:
    """Clear `missing_since` for `present_club_ids`, and set it to `now` for newly absent clubs."""
    await tx.execute(
        """
        UPDATE clubs SET missing_since = iif(missing_since IS NULL, ?2, NULL)
        WHERE (id IN (SELECT value FROM json_each(?1))) = (missing_since IS NOT NULL)
        """,
        json.dumps(present_club_ids),
        now,
    )


async def list_missing_club_ids(tx: Transaction, before: int) -> list[int]:
    rows = await tx.fetch_all("SELECT id FROM clubs WHERE missing_since <= ?", before)
    return [club_id for (club_id,) in rows]


async def delete_club(tx: Transaction, club_id: int) -> None:
    """Delete the club and, by cascade, its data. Members' own data moves to scope `NO_CLUB`."""
    # If the person already has a private note on the film, the two notes are concatenated.
    await tx.execute(
        f"""
        INSERT INTO notes (person_id, film_id, place, text)
        SELECT person_id, film_id, {NO_CLUB}, text FROM notes WHERE place = ?
        ON CONFLICT DO UPDATE SET text = text || ' / ' || excluded.text
        """,
        club_id,
    )
    await tx.execute("DELETE FROM notes WHERE place = ?", club_id)
    for table in ("ratings", "marks", "added_films"):
        await tx.execute(
            f"UPDATE OR REPLACE {table} SET place = {NO_CLUB} WHERE place = ?", club_id
        )
    await tx.execute("DELETE FROM clubs WHERE id = ?", club_id)
