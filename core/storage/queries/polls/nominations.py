"""Queries on a club's backlog of nominations, and on nominators' waiting times for a win."""

import json
from collections.abc import Collection

from core.catalogue.film import Film
from core.models.polls import Nomination, RemovalReason
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import films
from core.storage.queries.polls import polls
from core.voting.outcome import NominatorWait


async def list_backlog(
    db: Reader, club_id: int, offset: int = 0, limit: int = -1
) -> list[Nomination]:
    """Return the backlog in ballot order: round-robin by nominator, fewest losses first."""
    clauses = """
        ORDER BY row_number() OVER (PARTITION BY person_id ORDER BY losses, backlog.id),
            losses, backlog.id
        LIMIT ? OFFSET ?
    """
    return await _query_nominations(db, club_id, clauses, limit, offset)


async def list_matching_nominations(
    db: Reader, club_id: int, *, person_id: int | None = None, film_id: int | None = None
) -> list[Nomination]:
    """Return the backlog's nominations by `person_id` or of `film_id`, oldest first."""
    clauses = "AND (person_id = ? OR film_id = ?) ORDER BY backlog.id"
    return await _query_nominations(db, club_id, clauses, person_id, film_id)


async def _query_nominations(
    db: Reader, club_id: int, clauses: str, *parameters: object
) -> list[Nomination]:
    rows = await db.fetch_all(
        f"""
        SELECT person_id, losses, pitch, {films.COLUMNS}
        FROM backlog JOIN films ON films.id = film_id WHERE club_id = ? {clauses}
        """,
        club_id,
        *parameters,
    )
    return [
        Nomination(Film(*film_fields), person_id, loss_count, pitch)
        for person_id, loss_count, pitch, *film_fields in rows
    ]


async def count_nominations(db: Reader, club_id: int) -> int:
    [(nomination_count,)] = await db.fetch_all(
        "SELECT count(*) FROM backlog WHERE club_id = ?", club_id
    )
    return int(nomination_count)


async def list_losing_film_ids(db: Reader, club_id: int, min_loss_count: int) -> list[int]:
    """Return the ids of the backlog's films that have lost at least `min_loss_count` polls."""
    sql = "SELECT film_id FROM backlog WHERE club_id = ? AND losses >= ?"
    return [film_id for (film_id,) in await db.fetch_all(sql, club_id, min_loss_count)]


async def insert_nomination(
    tx: Transaction,
    club_id: int,
    film_id: int,
    person_id: int | None,
    now: int,
    pitch: str | None = None,
) -> None:
    await tx.execute(
        """
        INSERT OR IGNORE INTO nominations
            (club_id, film_id, person_id, nominated_at, checked_at, pitch)
        VALUES (?1, ?2, ?3, ?4, ?4, ?5)
        """,
        club_id,
        film_id,
        person_id,
        now,
        pitch,
    )


async def set_pitch(tx: Transaction, club_id: int, film_id: int, pitch: str) -> None:
    sql = "UPDATE nominations SET pitch = ? WHERE club_id = ? AND film_id = ? AND won_at IS NULL"
    await tx.execute(sql, pitch, club_id, film_id)


async def delete_nominations(tx: Transaction, club_id: int, film_ids: Collection[int]) -> None:
    await tx.execute_many(
        "DELETE FROM nominations WHERE club_id = ? AND film_id = ? AND won_at IS NULL",
        [(club_id, film_id) for film_id in film_ids],
    )
    await polls.withdraw_ballot_entries(tx, club_id, film_ids)


async def record_losses(tx: Transaction, club_id: int, film_ids: Collection[int]) -> None:
    await tx.execute_many(
        "UPDATE nominations SET losses = losses + 1 "
        "WHERE club_id = ? AND film_id = ? AND won_at IS NULL",
        [(club_id, film_id) for film_id in film_ids],
    )


async def record_win(tx: Transaction, club_id: int, film_id: int, now: int) -> None:
    """Remove the film from the backlog and all undecided ballots, so that it cannot win twice."""
    await polls.exclude_chosen_film(tx, club_id, film_id)
    await tx.execute(
        "UPDATE nominations SET won_at = ? WHERE club_id = ? AND film_id = ? AND won_at IS NULL",
        now,
        club_id,
        film_id,
    )


async def restore_nomination(tx: Transaction, club_id: int, film_id: int, now: int) -> None:
    """Put the film back in the backlog and on its ballots, cancelling a win without a night."""
    await polls.restore_ballot_entries(tx, club_id, film_id, RemovalReason.CHOSEN)
    await tx.execute(
        """
        UPDATE OR REPLACE nominations SET won_at = NULL WHERE id = (
            SELECT max(id) FROM nominations WHERE club_id = ?1 AND film_id = ?2 AND won_at > (
                SELECT coalesce(max(starts_at), 0) FROM nights
                WHERE club_id = ?1 AND film_id = ?2 AND state = 'over'
            )
        )
        """,
        club_id,
        film_id,
    )
    await insert_nomination(tx, club_id, film_id, None, now)


async def delete_unowned_nomination(tx: Transaction, club_id: int, film_id: int) -> None:
    """Remove a film from the backlog if no member nominated it."""
    await tx.execute(
        "DELETE FROM nominations "
        "WHERE club_id = ? AND film_id = ? AND person_id IS NULL AND won_at IS NULL",
        club_id,
        film_id,
    )


async def list_nominator_waits(
    db: Reader, club_id: int, person_ids: Collection[int]
) -> dict[int, NominatorWait]:
    rows = await db.fetch_all(
        """
        SELECT person_id, max(won_at), min(nominated_at) FROM nominations
        WHERE club_id = ? AND person_id IN (SELECT value FROM json_each(?)) GROUP BY person_id
        """,
        club_id,
        json.dumps([*person_ids]),
    )
    return {
        person_id: NominatorWait(last_won_at is not None, last_won_at or first_nominated_at)
        for person_id, last_won_at, first_nominated_at in rows
    }
