"""Queries on movie nights and the seals on their films."""

from collections.abc import Collection
from dataclasses import replace

from core.models.nights import (
    UNFINISHED_STATES,
    UPCOMING_STATES,
    Night,
    NightState,
    NightTransition,
)
from core.storage.engine import documents
from core.storage.engine.database import Reader, Row, Transaction
from core.storage.queries import films

_IN_HISTORY = """
    state = 'over' AND film_id NOT NULL AND NOT EXISTS (
        SELECT 1 FROM hidden_films AS h
        WHERE (h.film_id, h.club_id) = (nights.film_id, nights.club_id)
    )
"""
"""The SQL condition for a club's history: finished nights whose film is not hidden."""


def build_state_condition(states: Collection[NightState]) -> str:
    """Return an SQL condition that is true for nights in one of `states`."""
    return f"state IN ({', '.join(repr(state.value) for state in states)})"


async def insert_night(tx: Transaction, night: Night) -> Night:
    """Insert `night`, and return it with its new id."""
    [(night_id,)] = await tx.fetch_all(
        """
        INSERT INTO nights (
            club_id, channel_id, organiser_id,
            plan, slot, starts_at, ends_at, state, picker_id, reveal_at, film_id, previous_starts_at
        ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id
        """,
        night.club_id,
        night.channel_id,
        night.organiser_id,
        *await _prepare_mutable_columns(tx, night),
    )
    return replace(night, id=night_id)


async def apply_night_transition(
    tx: Transaction, night: Night, transition: NightTransition
) -> Night:
    """Validate and save `transition`. `night` must have been read in the same transaction."""
    return await update_night(tx, night.apply_transition(transition))


async def update_night(tx: Transaction, night: Night) -> Night:
    await tx.execute(
        """
        UPDATE nights SET (
            plan, slot, starts_at, ends_at, state, picker_id, reveal_at, film_id, previous_starts_at
        ) = (?, ?, ?, ?, ?, ?, ?, ?, ?)
        WHERE id = ?
        """,
        *await _prepare_mutable_columns(tx, night),
        night.id,
    )
    return night


async def _prepare_mutable_columns(tx: Transaction, night: Night) -> Row:
    await films.insert_missing_films(tx, [night.film] if night.film else [])
    return (
        documents.serialize_document(night.plan),
        night.slot.isoformat(),
        night.starts_at,
        night.ends_at,
        night.state,
        night.picker_id,
        night.reveal_at,
        night.film and night.film.id,
        night.previous_starts_at,
    )


async def delete_draft_night(tx: Transaction, club_id: int, night_id: int) -> None:
    sql = "DELETE FROM nights WHERE club_id = ? AND id = ? AND state = 'draft'"
    await tx.execute(sql, club_id, night_id)


async def detach_poll(tx: Transaction, night_id: int) -> None:
    """Unlink the night's poll, so that it can get another. The poll stays in the club's history."""
    await tx.execute("UPDATE polls SET night_id = NULL WHERE night_id = ?", night_id)


async def find_night(db: Reader, night_id: int) -> Night | None:
    return next(iter(await _query_nights(db, "nights.id = ?", night_id)), None)


async def list_unfinished_nights(db: Reader, club_id: int) -> list[Night]:
    """Return the club's unfinished nights, earliest first."""
    return await _query_nights(
        db,
        f"club_id = ? AND {build_state_condition(UNFINISHED_STATES)} ORDER BY starts_at",
        club_id,
    )


async def list_past_nights(db: Reader, club_id: int, offset: int, limit: int) -> list[Night]:
    """Return a page of the club's finished nights that had a film, latest first."""
    condition = f"club_id = ? AND {_IN_HISTORY} ORDER BY starts_at DESC LIMIT ? OFFSET ?"
    return await _query_nights(db, condition, club_id, limit, offset)


async def count_past_nights(db: Reader, club_id: int) -> int:
    sql = f"SELECT count(*) FROM nights WHERE club_id = ? AND {_IN_HISTORY}"
    [(night_count,)] = await db.fetch_all(sql, club_id)
    return int(night_count)


async def set_series_head(tx: Transaction, previous: Night, head_id: int) -> None:
    """Link `previous`, and the unfinished nights that were linked to it, to its successor."""
    await tx.execute(
        f"""
        UPDATE nights SET series_head_id = ?1
        WHERE club_id = ?2 AND {build_state_condition(UNFINISHED_STATES)} AND series_head_id = ?3
            OR id = ?3
        """,
        head_id,
        previous.club_id,
        previous.id,
    )


async def list_nights_moved_after(db: Reader, head: Night) -> list[Night]:
    """Return the nights of `head`'s series that were moved to after it, earliest first."""
    if not head.is_series_head:
        return []
    condition = f"""
        club_id = ? AND {build_state_condition(UPCOMING_STATES)}
            AND series_head_id = ? AND starts_at > ?
        ORDER BY starts_at
    """
    moved_nights = await _query_nights(db, condition, head.club_id, head.id, head.starts_at)
    # A moved night that has its own recurrence is the head of a separate series.
    return [night for night in moved_nights if not night.is_series_head]


async def list_night_film_ids(
    db: Reader, club_id: int, states: Collection[NightState]
) -> list[int]:
    """Return the film ids of the club's nights that are in one of `states`."""
    sql = f"SELECT film_id FROM nights WHERE club_id = ? AND {build_state_condition(states)}"
    return [film_id for (film_id,) in await db.fetch_all(f"{sql} AND film_id NOT NULL", club_id)]


async def refresh_seal(tx: Transaction, club_id: int, film_id: int) -> None:
    """Seal the film from the start of its first unfinished night, or unseal it if it has none.

    The seal is written in advance, so it applies on time even if the scheduler is late.
    """
    await tx.execute("DELETE FROM seals WHERE club_id = ? AND film_id = ?", club_id, film_id)
    await tx.execute(
        f"""
        INSERT INTO seals (film_id, club_id, since)
        SELECT film_id, club_id, min(starts_at) FROM nights
        WHERE club_id = ? AND film_id = ? AND {build_state_condition(UNFINISHED_STATES)}
        GROUP BY film_id
        """,
        club_id,
        film_id,
    )


async def restore_seals(tx: Transaction) -> None:
    """Ensure that each unfinished night's film is sealed from the night's start, or earlier."""
    await tx.execute(
        f"""
        INSERT INTO seals (film_id, club_id, since)
        SELECT film_id, club_id, starts_at FROM nights
        WHERE film_id NOT NULL AND {build_state_condition(UNFINISHED_STATES)}
        ON CONFLICT DO UPDATE SET since = excluded.since WHERE excluded.since < since
        """
    )


async def delete_orphaned_seals(tx: Transaction, min_since: int, max_since: int) -> None:
    """Delete the seals that have no unfinished night, unless `since` is within the given range."""
    await tx.execute(
        f"""
        DELETE FROM seals WHERE since NOT BETWEEN ? AND ? AND NOT EXISTS (
            SELECT 1 FROM nights WHERE (film_id, club_id) = (seals.film_id, seals.club_id)
                AND {build_state_condition(UNFINISHED_STATES)}
        )
        """,
        min_since,
        max_since,
    )


async def _query_nights(db: Reader, condition: str, *parameters: object) -> list[Night]:
    rows = await db.fetch_all(
        f"""
        SELECT json_object(
            'id', nights.id, 'club_id', club_id, 'channel_id', channel_id,
            'organiser_id', organiser_id, 'plan', json(plan), 'slot', slot, 'starts_at', starts_at,
            'ends_at', ends_at, 'state', state, 'picker_id', picker_id, 'reveal_at', reveal_at,
            'previous_starts_at', previous_starts_at,
            'film', json((SELECT {films.AS_JSON} FROM films WHERE films.id = film_id))
        )
        FROM nights WHERE {condition}
        """,
        *parameters,
    )
    return [documents.deserialize_document(Night, night_json) for (night_json,) in rows]
