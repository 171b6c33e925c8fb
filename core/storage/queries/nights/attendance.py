"""Queries on a night's RSVPs, the picker rotation, and revealed ratings."""

from collections.abc import Mapping

from core.models.nights import ABORTED_STATES, OPENED_STATES, Night, RevealedRating, Rsvp
from core.storage.engine.database import Reader, Transaction
from core.storage.queries.nights.nights import build_state_condition

RECENT_NIGHT_COUNT = 4
"""A yes RSVP to one of this many recent nights makes a person a regular in the picker rotation."""


async def upsert_rsvp(tx: Transaction, night_id: int, person_id: int, rsvp: Rsvp, now: int) -> None:
    sql = "REPLACE INTO rsvps (night_id, person_id, answer, answered_at) VALUES (?, ?, ?, ?)"
    await tx.execute(sql, night_id, person_id, rsvp, now)


async def list_rsvps(db: Reader, night_id: int) -> dict[Rsvp, list[int]]:
    sql = "SELECT answer, person_id FROM rsvps WHERE night_id = ? ORDER BY answered_at, person_id"
    rows = await db.fetch_all(sql, night_id)
    return {kind: [person_id for rsvp, person_id in rows if rsvp == kind] for kind in Rsvp}


async def list_attendee_ids(db: Reader, night_id: int) -> list[int]:
    return (await list_rsvps(db, night_id))[Rsvp.YES]


async def is_attending(db: Reader, night_id: int, person_id: int) -> bool:
    sql = "SELECT 1 FROM rsvps WHERE night_id = ? AND person_id = ? AND answer = 'yes'"
    return bool(await db.fetch_all(sql, night_id, person_id))


async def record_turn_pass(tx: Transaction, night_id: int, person_id: int) -> None:
    sql = "INSERT OR IGNORE INTO passes (night_id, person_id) VALUES (?, ?)"
    await tx.execute(sql, night_id, person_id)


async def find_next_picker_id(db: Reader, night: Night) -> int | None:
    """Return the regular who picked least recently, or None if nobody is eligible.

    With fewer than two regulars, all members are candidates. People who passed or declined this
    night are excluded.
    """
    rows = await db.fetch_all(
        f"""
        WITH regulars AS (
            SELECT person_id, min(answered_at) AS since FROM rsvps
            WHERE answer = 'yes' AND (night_id = ?1 OR night_id IN (
                SELECT id FROM nights
                WHERE club_id = ?2 AND {build_state_condition(OPENED_STATES)} AND id != ?1
                    AND id IN (SELECT night_id FROM rsvps)
                ORDER BY starts_at DESC LIMIT ?3
            ))
            GROUP BY person_id
        ), rota AS (
            SELECT * FROM regulars UNION ALL
            SELECT person_id, NULL FROM memberships
            WHERE club_id = ?2 AND (SELECT count(*) FROM regulars) < 2
        )
        SELECT person_id FROM rota
        WHERE person_id NOT IN (SELECT person_id FROM passes WHERE night_id = ?1)
            AND person_id NOT IN (SELECT person_id FROM rsvps WHERE night_id = ?1 AND answer = 'no')
        ORDER BY (
            SELECT max(starts_at) FROM nights
            WHERE picker_id = person_id AND club_id = ?2
                AND NOT {build_state_condition(ABORTED_STATES)}
        ) NULLS FIRST, since NULLS LAST, person_id
        LIMIT 1
        """,
        night.id,
        night.club_id,
        RECENT_NIGHT_COUNT,
    )
    return rows[0][0] if rows else None


async def list_night_rater_ids(db: Reader, night: Night) -> list[int]:
    """Return the members who rated the night's film in its club since the night started."""
    rows = await db.fetch_all(
        """
        SELECT person_id FROM memberships CROSS JOIN club_ratings USING (club_id, person_id)
        WHERE club_id = ? AND film_id = ? AND rated_at >= ?
        """,
        night.club_id,
        night.film and night.film.id,
        night.starts_at,
    )
    return [person_id for (person_id,) in rows]


async def insert_reveal_predictions(
    tx: Transaction, night_id: int, predicted_stars: Mapping[int, float | None]
) -> None:
    await tx.execute_many(
        """
        INSERT INTO reveals (night_id, person_id, predicted, stars)
        SELECT id, person_id, ?3, stars FROM nights JOIN club_ratings USING (club_id, film_id)
        WHERE id = ?1 AND person_id = ?2
        """,
        [(night_id, *prediction) for prediction in predicted_stars.items()],
    )


async def list_revealed_ratings(db: Reader, night: Night) -> list[RevealedRating]:
    """Return the night's revealed ratings that the club may still see, highest first."""
    rows = await db.fetch_all(
        """
        SELECT name, ifnull(
            (SELECT reveals.stars FROM repeated_nights WHERE id = ?1), visible_ratings.stars
        ) AS revealed_stars, reveals.predicted, text, EXISTS (
            SELECT 1 FROM club_ratings AS c
            WHERE (c.person_id, c.film_id, c.club_id) = (reveals.person_id, ?3, ?2)
                AND c.first_rated_at < ?4
        )
        FROM reveals
        CROSS JOIN visible_ratings USING (person_id)
        JOIN memberships USING (club_id, person_id)
        LEFT JOIN notes ON (notes.person_id, notes.film_id, place) = (reveals.person_id, ?3, ?2)
        WHERE night_id = ?1 AND club_id = ?2 AND visible_ratings.film_id = ?3
        ORDER BY revealed_stars DESC, name
        """,
        night.id,
        night.club_id,
        night.film and night.film.id,
        night.starts_at,
    )
    return [
        RevealedRating(name, stars, predicted, note, bool(was_rated_before))
        for name, stars, predicted, note, was_rated_before in rows
    ]
