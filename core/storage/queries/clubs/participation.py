"""Queries on a person's nominations, votes and RSVPs, none of which require a membership."""

from typing import NamedTuple

from core.models.nights import UNFINISHED_STATES
from core.models.people import ParticipationCounts
from core.models.polls import PollTransition
from core.storage.engine.database import Reader, Transaction
from core.storage.queries.nights.nights import build_state_condition
from core.storage.queries.polls import nominations, polls

_UNDECIDED_NIGHTS = (
    f"SELECT id FROM nights WHERE club_id = ?1 AND {build_state_condition(UNFINISHED_STATES)}"
)
_UNDECIDED_POLLS = (
    "SELECT id FROM polls "
    f"WHERE club_id = ?1 AND {polls.build_transition_condition(PollTransition.STRIKE)}"
)
_VOTES = f"votes WHERE person_id = ?2 AND poll_id IN ({_UNDECIDED_POLLS})"
_RSVPS = f"rsvps WHERE person_id = ?2 AND night_id IN ({_UNDECIDED_NIGHTS})"
_DATE_VOTES = """
    date_ticks WHERE person_id = ?2 AND night_id IN (SELECT id FROM nights WHERE club_id = ?1)
"""
_SHEET_COLUMNS = """
    sheet_columns WHERE person_id = ?2 AND sheet_id IN (SELECT id FROM sheets WHERE club_id = ?1)
"""


async def count_participation(db: Reader, club_id: int, person_id: int) -> ParticipationCounts:
    [counts] = await db.fetch_all(
        f"""
        SELECT (SELECT count(*) FROM backlog WHERE person_id = ?2 AND club_id = ?1),
            (SELECT count(DISTINCT poll_id) FROM {_VOTES}),
            (SELECT count(*) FROM {_RSVPS}) + (SELECT count(DISTINCT night_id) FROM {_DATE_VOTES}),
            (SELECT count(*) FROM sheet_ratings NATURAL JOIN {_SHEET_COLUMNS})
        """,
        club_id,
        person_id,
    )
    return ParticipationCounts(*counts)


async def withdraw_participation(tx: Transaction, club_id: int, person_id: int) -> bool:
    """Delete the person's nominations, pending votes and RSVPs, and sheet columns in the club.

    Return False if there was nothing to change.
    """
    own_nominations = await nominations.list_matching_nominations(tx, club_id, person_id=person_id)
    await polls.withdraw_ballot_entries(
        tx, club_id, [nomination.film.id for nomination in own_nominations]
    )
    statements = (
        "DELETE FROM nominations WHERE person_id = ?2 AND club_id = ?1",
        f"DELETE FROM {_VOTES}",
        f"DELETE FROM {_RSVPS}",
        f"DELETE FROM {_DATE_VOTES}",
        f"DELETE FROM {_SHEET_COLUMNS}",
        "UPDATE ballot_entries SET nominator_id = NULL "
        f"WHERE nominator_id = ?2 AND poll_id IN ({_UNDECIDED_POLLS})",
    )
    changed_rows = [
        await tx.fetch_all(f"{sql} RETURNING 1", club_id, person_id) for sql in statements
    ]
    return any(changed_rows)


async def list_nomination_club_ids(db: Reader, person_id: int) -> list[int]:
    """Return the ids of the clubs whose backlog has a nomination by `person_id`."""
    rows = await db.fetch_all("SELECT DISTINCT club_id FROM backlog WHERE person_id = ?", person_id)
    return [club_id for (club_id,) in rows]


async def list_unchecked_nominators(db: Reader, since: int, limit: int) -> list[tuple[int, int]]:
    """Return `(club_id, person_id)` of nominators not checked after `since`, oldest check first.

    Members are excluded, because the membership check covers them.
    """
    return await db.fetch_all(
        """
        SELECT club_id, person_id FROM backlog AS b
        WHERE checked_at <= ? AND person_id NOT NULL AND NOT EXISTS (
            SELECT 1 FROM memberships AS m WHERE m.club_id = b.club_id AND m.person_id = b.person_id
        )
        GROUP BY club_id, person_id ORDER BY min(checked_at) LIMIT ?
        """,
        since,
        limit,
    )


async def confirm_nominator(tx: Transaction, club_id: int, person_id: int, now: int) -> None:
    sql = "UPDATE nominations SET checked_at = ? WHERE club_id = ? AND person_id = ?"
    await tx.execute(sql, now, club_id, person_id)


class ParticipationRecord(NamedTuple):
    """A nomination, a vote for one film, or an RSVP."""

    kind: str
    club_id: int
    timestamp: int
    """The time of the nomination, the poll's close or the night's start, in Unix seconds."""
    title: str | None
    year: int | None
    detail: str


async def list_participation_records(db: Reader, person_id: int) -> list[ParticipationRecord]:
    rows = await db.fetch_all(
        """
        SELECT kind, club_id, at, title, year, detail FROM (
            SELECT 'nomination' AS kind, club_id, nominated_at AS at, film_id,
                iif(won_at IS NULL, 'waiting', 'won') AS detail
            FROM nominations WHERE person_id = ?1
            UNION ALL
            SELECT 'vote', polls.club_id, closes_at, film_id,
                'poll ' || poll_id || ', choice ' || rank() OVER (PARTITION BY poll_id ORDER BY tap)
            FROM votes JOIN ballot_entries USING (poll_id, slot) JOIN polls ON polls.id = poll_id
            WHERE person_id = ?1
            UNION ALL
            SELECT 'rsvp', club_id, starts_at, film_id, answer
            FROM rsvps JOIN nights ON nights.id = night_id WHERE person_id = ?1
        ) LEFT JOIN films ON films.id = film_id
        ORDER BY at, kind, detail
        """,
        person_id,
    )
    return [ParticipationRecord(*row) for row in rows]
