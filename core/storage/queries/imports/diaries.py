"""Queries on followed Letterboxd diaries and the entries fetched from them."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from core.catalogue.film import Film
from core.models.diaries import CacheValidators, Diary, FeedErrorKind
from core.models.nights import Night
from core.storage.engine.database import Reader, Transaction
from core.storage.engine.journal import compute_fingerprint
from core.titles.parsing import normalize_title

_COLUMNS = """person_id, username, news_after, active_at, read_at, due,
    etag, modified, digest, failures, trouble, gap_at, account_id"""


class StoredDiaryEntry(NamedTuple):
    score: float | None
    film_id: int | None
    account_id: int


async def find_diary(db: Reader, person_id: int) -> Diary | None:
    return next(iter(await _query_diaries(db, "WHERE person_id = ?", person_id)), None)


async def find_next_due_diary(db: Reader) -> Diary | None:
    return next(iter(await _query_diaries(db, "ORDER BY due LIMIT 1")), None)


async def list_attendee_diaries(db: Reader, club_id: int, night_id: int) -> list[Diary]:
    """Return the diaries of attendees who share with the club, least recently fetched first."""
    clauses = """
        WHERE person_id IN (
            SELECT person_id FROM rsvps JOIN memberships USING (person_id)
            WHERE club_id = ? AND night_id = ? AND answer = 'yes' AND sharing = 'all'
        ) ORDER BY read_at
    """
    return await _query_diaries(db, clauses, club_id, night_id)


async def _query_diaries(db: Reader, clauses: str, *parameters: object) -> list[Diary]:
    diaries = []
    for row in await db.fetch_all(f"SELECT {_COLUMNS} FROM diaries {clauses}", *parameters):
        person_id, username, news_after, active_at, read_at, due = row[:6]
        failures, error_kind, gap_at, account_id = row[9:]
        status_fields = (failures, error_kind and FeedErrorKind(error_kind), gap_at, account_id)
        validators = CacheValidators(*row[6:9])
        diaries.append(
            Diary(
                person_id, username, news_after, active_at, read_at, due, validators, *status_fields
            )
        )
    return diaries


async def upsert_diary(tx: Transaction, diary: Diary) -> None:
    await tx.execute(
        f"REPLACE INTO diaries ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(diary.person_id, diary.username, diary.post_after, diary.active_at, diary.fetched_at),
        *(
            diary.due_at,
            *diary.cache_validators,
            diary.failure_count,
            diary.error_kind,
            diary.gap_at,
        ),
        diary.account_id,
    )


async def delete_diary(tx: Transaction, person_id: int) -> bool:
    """Stop following the person's diary, and return False if there was none.

    Applied entries are kept, so that following the diary again does not apply them twice.
    """
    await tx.execute(
        "DELETE FROM diary_entries WHERE person_id = ? AND question NOT NULL", person_id
    )
    await tx.execute("DELETE FROM diary_audiences WHERE person_id = ?", person_id)
    await tx.execute("DELETE FROM diary_claims WHERE person_id = ?", person_id)
    return bool(
        await tx.fetch_all("DELETE FROM diaries WHERE person_id = ? RETURNING 1", person_id)
    )


async def insert_diary_claim(tx: Transaction, club_id: int, person_id: int) -> None:
    sql = "INSERT OR IGNORE INTO diary_claims (person_id, club_id) VALUES (?, ?)"
    await tx.execute(sql, person_id, club_id)


async def is_username_disputed(db: Reader, club_id: int, diary: Diary) -> bool:
    """Return True if another member or claimant in the club follows `diary.username`."""
    sql = """
        SELECT 1 FROM diaries AS d WHERE username = ?1 AND person_id != ?2 AND EXISTS (
            SELECT 1 FROM memberships WHERE club_id = ?3 AND person_id = d.person_id
            UNION ALL SELECT 1 FROM diary_claims WHERE club_id = ?3 AND person_id = d.person_id
        )
    """
    return bool(await db.fetch_all(sql, diary.username, diary.person_id, club_id))


async def list_account_ids(db: Reader, person_id: int) -> list[int]:
    """Return the ids of the accounts from which the person has entries, latest first."""
    sql = "SELECT DISTINCT account_id FROM diary_entries WHERE person_id = ? ORDER BY 1 DESC"
    return [account_id for (account_id,) in await db.fetch_all(sql, person_id)]


async def list_stored_entries(db: Reader, person_id: int) -> dict[int, StoredDiaryEntry]:
    sql = "SELECT number, score, film_id, account_id FROM diary_entries WHERE person_id = ?"
    return {
        number: StoredDiaryEntry(*fields) for number, *fields in await db.fetch_all(sql, person_id)
    }


async def upsert_diary_entry(
    tx: Transaction,
    person_id: int,
    number: int,
    stored_entry: StoredDiaryEntry,
    *,
    watched_at: int,
    logged_at: int,
    question: str | None,
) -> None:
    await tx.execute(
        """
        REPLACE INTO diary_entries
            (person_id, number, score, film_id, account_id, watched_at, logged_at, question)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?)
        """,
        *(person_id, number, *stored_entry, watched_at, logged_at, question),
    )


async def list_ambiguous_entries(db: Reader, person_id: int) -> dict[int, str]:
    """Return the stored question of each entry with an ambiguous film, by number, oldest first."""
    sql = """
        SELECT number, question FROM diary_entries
        WHERE person_id = ? AND question NOT NULL ORDER BY number
    """
    return dict(await db.fetch_all(sql, person_id))


async def list_diary_ratings_for_night(
    db: Reader, night: Night
) -> list[tuple[int, int, float, int]]:
    """Return `(person_id, account_id, stars, logged_at)` of diary ratings of the night's film.

    Only ratings logged since the night's start count, and only from members who share with the
    club and have not rated the film there since the start.
    """
    return await db.fetch_all(
        """
        SELECT person_id, account_id, stars, max(logged_at)
        FROM diary_entries JOIN ratings USING (person_id, film_id)
            JOIN memberships USING (person_id)
        WHERE club_id = ?1 AND sharing = 'all' AND film_id = ?2 AND logged_at >= ?3
            AND stars = score AND person_id NOT IN (
                SELECT person_id FROM club_ratings AS c
                WHERE (c.person_id, c.film_id, c.club_id) = (ratings.person_id, ?2, ?1)
                    AND c.rated_at >= ?3
            )
        GROUP BY person_id
        """,
        *(night.club_id, night.film and night.film.id, night.starts_at),
    )


async def list_latest_rated_entries(
    db: Reader, person_id: int
) -> dict[int, tuple[float, int, int, int]]:
    """Return `(score, watched_at, logged_at, account_id)` of the last rated entry, by film id."""
    sql = """
        SELECT film_id, score, watched_at, logged_at, account_id FROM diary_entries
        WHERE person_id = ? AND film_id NOT NULL AND score NOT NULL
        ORDER BY account_id, watched_at, logged_at
    """
    return {
        film_id: (score, *fields) for film_id, score, *fields in await db.fetch_all(sql, person_id)
    }


async def has_later_rated_viewing(db: Reader, person_id: int, number: int) -> bool:
    sql = """
        SELECT 1 FROM diary_entries AS this
        JOIN diary_entries AS other USING (person_id, film_id, account_id)
        WHERE person_id = ? AND this.number = ? AND other.score NOT NULL
            AND (other.watched_at, other.logged_at) > (this.watched_at, this.logged_at)
    """
    return bool(await db.fetch_all(sql, person_id, number))


async def is_film_rated(db: Reader, person_id: int, film_id: int) -> bool:
    sql = "SELECT 1 FROM ratings WHERE person_id = ? AND film_id = ?"
    return bool(await db.fetch_all(sql, person_id, film_id))


async def record_unratings(
    tx: Transaction, person_id: int, films: Sequence[Film], now: int
) -> None:
    rows = await asyncio.to_thread(lambda: [(person_id, _hash_film(film), now) for film in films])
    sql = "REPLACE INTO unratings (person_id, film_hash, unrated_at) VALUES (?, ?, ?)"
    await tx.execute_many(sql, rows)


async def was_unrated_since(db: Reader, person_id: int, film: Film, since: int) -> bool:
    sql = "SELECT 1 FROM unratings WHERE person_id = ? AND film_hash = ? AND unrated_at >= ?"
    return bool(await db.fetch_all(sql, person_id, _hash_film(film), since))


def _hash_film(film: Film) -> bytes:
    """Hash the title and year, since an added film's id is deleted with its last rating."""
    return compute_fingerprint(normalize_title(film.title), film.year)


async def list_sealing_clubs(
    db: Reader, person_id: int, film_id: int, timestamp: int
) -> dict[int, bool]:
    """Return the person's clubs in which the film's seal began at or before `timestamp`.

    Each club id maps to True if the person shares all their ratings with that club.
    """
    sql = """
        SELECT club_id, sharing = 'all' FROM seals JOIN memberships USING (club_id)
        WHERE person_id = ? AND film_id = ? AND since <= ?
    """
    return dict(await db.fetch_all(sql, person_id, film_id, timestamp))
