"""Queries on polls and their ballots."""

import json
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from core.models.jobs import StepKind
from core.models.polls import POLL_TRANSITIONS, BallotEntry, Poll, PollTransition, RemovalReason
from core.storage.engine import documents
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import films, jobs
from core.storage.queries.nights import nights


def build_transition_condition(transition: PollTransition) -> str:
    """Return an SQL condition that is true for polls whose state allows `transition`."""
    states = ", ".join(f"'{state}'" for state in POLL_TRANSITIONS[transition].source_states)
    return f"polls.state IN ({states})"


async def insert_poll(tx: Transaction, poll: Poll) -> Poll:
    """Insert `poll` as a draft, and return it with its new id."""
    owner_ids = (poll.club_id, poll.channel_id, poll.creator_id, poll.night_id)
    [(poll_id,)] = await tx.fetch_all(
        """
        INSERT INTO polls (club_id, channel_id, creator_id, night_id, rules, state, closes_at)
        VALUES (?, ?, ?, ?, ?, 'draft', 0) RETURNING id
        """,
        *owner_ids,
        documents.serialize_document(poll.rules),
    )
    return await save_ballot(tx, replace(poll, id=poll_id), poll.entries)


async def apply_poll_transition(
    tx: Transaction, poll: Poll, transition: PollTransition, **changes: Any
) -> Poll:
    """Validate and save `transition` with the field values in `changes`, and return the poll.

    `poll` must have been read in the same transaction.
    """
    poll.require_transition(transition)
    poll = replace(poll, state=POLL_TRANSITIONS[transition].target_state or poll.state, **changes)
    await tx.execute(
        "UPDATE polls SET rules = ?, state = ?, closes_at = ?, outcome = ?, swapped_out = ? "
        "WHERE id = ?",
        documents.serialize_document(poll.rules),
        poll.state,
        poll.closes_at,
        poll.outcome and documents.serialize_document(poll.outcome),
        json.dumps(poll.swapped_out),
        poll.id,
    )
    return poll


async def save_ballot(tx: Transaction, poll: Poll, entries: dict[int, BallotEntry]) -> Poll:
    """Replace the poll's ballot with `entries`, keyed by slot, and return the updated poll."""
    await films.insert_missing_films(tx, [entry.film for entry in entries.values()])
    await tx.execute("DELETE FROM ballot_entries WHERE poll_id = ?", poll.id)
    owner_ids = (poll.id, poll.club_id)
    await tx.execute_many(
        # A nominator may have been erased since the backlog was read.
        """
        INSERT INTO ballot_entries
            (poll_id, club_id, slot, film_id, nominator_id, suggested, from_backlog, struck, wanted)
        VALUES (?, ?, ?, ?, (SELECT id FROM people WHERE id = ?), ?, ?, ?, ?)
        """,
        [
            (
                *owner_ids,
                slot,
                entry.film.id,
                entry.nominator_id,
                entry.suggested,
                entry.from_backlog,
                entry.struck,
                entry.wanted,
            )
            for slot, entry in entries.items()
        ],
    )
    next_slot = max(poll.next_slot, max(entries, default=-1) + 1)
    await tx.execute("UPDATE polls SET next_slot = ? WHERE id = ?", next_slot, poll.id)
    return replace(poll, entries=entries, next_slot=next_slot)


_UNDECIDED_POLL_IDS = (
    "SELECT id FROM polls "
    f"WHERE club_id = ?1 AND {build_transition_condition(PollTransition.STRIKE)}"
)
_FILM_ENTRY_CONDITION = f"film_id = ?2 AND poll_id IN ({_UNDECIDED_POLL_IDS})"


async def withdraw_ballot_entries(tx: Transaction, club_id: int, film_ids: Collection[int]) -> None:
    """Strike the withdrawn nominations `film_ids` from the club's undecided ballots.

    An entry that the poll's creator added stays on the ballot, with its nominator cleared.
    """
    for film_id in film_ids:
        await _exclude_ballot_entries(tx, club_id, film_id, RemovalReason.WITHDRAWN, "from_backlog")
        sql = f"UPDATE ballot_entries SET nominator_id = NULL WHERE {_FILM_ENTRY_CONDITION}"
        await tx.execute(sql, club_id, film_id)


async def exclude_chosen_film(tx: Transaction, club_id: int, film_id: int) -> None:
    await _exclude_ballot_entries(tx, club_id, film_id, RemovalReason.CHOSEN, "true")


async def _exclude_ballot_entries(
    tx: Transaction, club_id: int, film_id: int, reason: RemovalReason, condition: str
) -> None:
    rows = await tx.fetch_all(
        f"""
        UPDATE ballot_entries SET struck = ?3
        WHERE {_FILM_ENTRY_CONDITION} AND struck IS NULL AND {condition}
        RETURNING (SELECT night_id FROM polls WHERE id = poll_id)
        """,
        club_id,
        film_id,
        reason,
    )
    for (night_id,) in rows:
        if night_id and (night := await nights.find_night(tx, night_id)):
            await jobs.schedule_job(tx, StepKind.REFILL_BALLOT, night, 0)


async def restore_ballot_entries(
    tx: Transaction,
    club_id: int,
    film_id: int,
    reason: RemovalReason,
    nominator_id: int | None = None,
) -> None:
    """Restore the film on the undecided ballots from which it was struck for `reason`."""
    await tx.execute(
        f"""
        UPDATE ballot_entries SET struck = NULL, nominator_id = coalesce(?4, nominator_id)
        WHERE {_FILM_ENTRY_CONDITION} AND struck = ?3
        """,
        club_id,
        film_id,
        reason,
        nominator_id,
    )


async def delete_draft_poll(tx: Transaction, club_id: int, poll_id: int) -> None:
    is_draft = build_transition_condition(PollTransition.DISCARD)
    sql = f"DELETE FROM polls WHERE club_id = ? AND id = ? AND {is_draft}"
    await tx.execute(sql, club_id, poll_id)


async def find_poll(db: Reader, poll_id: int) -> Poll | None:
    return next(iter(await _query_polls(db, "?", poll_id)), None)


async def find_night_poll(db: Reader, night_id: int) -> Poll | None:
    return next(
        iter(await _query_polls(db, "SELECT id FROM polls WHERE night_id = ?", night_id)), None
    )


async def list_open_polls(db: Reader, club_id: int) -> list[Poll]:
    is_open = build_transition_condition(PollTransition.VOTE)
    ids_sql = f"SELECT id FROM polls WHERE club_id = ? AND {is_open}"
    return await _query_polls(db, ids_sql, club_id)


async def find_latest_draft(db: Reader, club_id: int, person_id: int) -> Poll | None:
    ids_sql = f"""
        SELECT max(id) FROM polls
        WHERE club_id = ? AND creator_id = ? AND {build_transition_condition(PollTransition.EDIT)}
    """
    return next(iter(await _query_polls(db, ids_sql, club_id, person_id)), None)


async def find_last_closed_poll_id(db: Reader, club_id: int) -> int | None:
    rows = await db.fetch_all(
        "SELECT id FROM polls WHERE club_id = ? AND state = 'closed' "
        "ORDER BY closes_at DESC, id DESC LIMIT 1",
        club_id,
    )
    return rows[0][0] if rows else None


async def list_losing_suggestion_ids(db: Reader, club_id: int, recent_poll_count: int) -> list[int]:
    """Return the ids of films that the bot suggested and that lost in the most recent polls."""
    rows = await db.fetch_all(
        """
        SELECT DISTINCT film_id FROM ballot_entries JOIN (
            SELECT id, json_extract(outcome, '$.winner') AS winner FROM polls
            WHERE club_id = ? AND state = 'closed' ORDER BY closes_at DESC, id DESC LIMIT ?
        ) ON poll_id = id
        WHERE suggested AND NOT wanted AND slot IS NOT winner
        """,
        club_id,
        recent_poll_count,
    )
    return [film_id for (film_id,) in rows]


async def list_published_polls(db: Reader, club_id: int, offset: int, limit: int) -> list[Poll]:
    """Return a page of published polls: open ones first, then the others, each newest first."""
    ids_sql = """
        SELECT id FROM polls WHERE club_id = ? AND state != 'draft'
        ORDER BY state = 'open' DESC, id DESC LIMIT ? OFFSET ?
    """
    return await _query_polls(db, ids_sql, club_id, limit, offset)


async def count_published_polls(db: Reader, club_id: int) -> int:
    sql = "SELECT count(*) FROM polls WHERE club_id = ? AND state != 'draft'"
    [(poll_count,)] = await db.fetch_all(sql, club_id)
    return int(poll_count)


_ENTRIES_JSON = f"""
    SELECT json_group_object(slot, json_object(
        'film', {films.AS_JSON}, 'nominator_id', nominator_id, 'suggested', suggested,
        'from_backlog', from_backlog, 'struck', struck, 'wanted', wanted, 'pitch', (
            SELECT pitch FROM nominations AS n
            WHERE (n.club_id, n.film_id, n.person_id) = (p.club_id, e.film_id, nominator_id)
                AND won_at IS NULL
        )
    ))
    FROM ballot_entries AS e JOIN films ON films.id = e.film_id
    WHERE poll_id = p.id AND ((p.state = 'closed' AND struck IS NULL) OR NOT EXISTS (
        SELECT 1 FROM hidden_films AS h WHERE h.film_id = films.id AND h.club_id = p.club_id
    ))
"""
"""A poll's entries as JSON. A hidden film is omitted, unless the poll's result counted it."""


async def _query_polls(db: Reader, ids_sql: str, *parameters: object) -> list[Poll]:
    rows = await db.fetch_all(
        f"""
        SELECT json_object(
            'id', id, 'club_id', club_id, 'channel_id', channel_id, 'creator_id', creator_id,
            'night_id', night_id, 'rules', json(rules), 'state', state, 'closes_at', closes_at,
            'outcome', json(outcome), 'swapped_out', json(swapped_out), 'next_slot', next_slot,
            'entries', json(({_ENTRIES_JSON}))
        )
        FROM polls AS p WHERE id IN ({ids_sql}) ORDER BY state = 'open' DESC, id DESC
        """,
        *parameters,
    )
    return [documents.deserialize_document(Poll, poll_json) for (poll_json,) in rows]
