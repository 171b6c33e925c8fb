"""Queries on diary posts: the clubs that receive them, and the entries in each post."""

from collections.abc import Sequence
from typing import NamedTuple

from core.catalogue.film import Film
from core.models.diaries import DiaryPost, PostedEntry
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import films

_UNSENT_POST_IDS = "SELECT subject_id FROM jobs WHERE task = 'diary' AND attempted_at IS NULL"
_ENTRY_KEY = "number = ?2 AND post_id IN (SELECT id FROM diary_posts WHERE person_id = ?1)"


class PostHeader(NamedTuple):
    person_id: int
    club_id: int
    member_name: str
    created_at: int
    is_sent: bool
    is_rescheduled: bool
    """True if the post's job was rescheduled, for example by a reveal."""


async def list_audience_club_ids(db: Reader, person_id: int) -> list[int]:
    sql = "SELECT club_id FROM diary_audiences WHERE person_id = ?"
    return [club_id for (club_id,) in await db.fetch_all(sql, person_id)]


async def insert_audience(tx: Transaction, club_id: int, person_id: int) -> None:
    sql = "INSERT OR IGNORE INTO diary_audiences (person_id, club_id) VALUES (?, ?)"
    await tx.execute(sql, person_id, club_id)


async def delete_audience(tx: Transaction, club_id: int, person_id: int) -> bool:
    sql = "DELETE FROM diary_audiences WHERE person_id = ? AND club_id = ? RETURNING 1"
    return bool(await tx.fetch_all(sql, person_id, club_id))


async def insert_diary_post(
    tx: Transaction,
    person_id: int,
    club_id: int,
    channel_id: int,
    entries: Sequence[PostedEntry],
    now: int,
) -> DiaryPost:
    [(post_id,)] = await tx.fetch_all(
        "INSERT INTO diary_posts (person_id, club_id, created_at) VALUES (?, ?, ?) RETURNING id",
        *(person_id, club_id, now),
    )
    await tx.execute_many(
        """
        INSERT INTO posted_entries
            (post_id, number, film_id, stars, predicted, is_rewatch, review, has_spoilers, path)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
        """,
        [(post_id, number, film.id, *fields) for number, film, *fields in entries],
    )
    return DiaryPost(post_id, club_id, channel_id)


async def update_stars(tx: Transaction, person_id: int, number: int, stars: float | None) -> None:
    sql = f"UPDATE posted_entries SET stars = ?3 WHERE {_ENTRY_KEY}"
    await tx.execute(sql, person_id, number, stars)


async def update_review(
    tx: Transaction,
    person_id: int,
    number: int,
    review: str,
    *,
    has_spoilers: bool,
    is_rewatch: bool,
) -> None:
    await tx.execute(
        "UPDATE posted_entries SET (review, has_spoilers, is_rewatch) = (?3, ?4, ?5) "
        f"WHERE {_ENTRY_KEY}",
        *(person_id, number, review, has_spoilers, is_rewatch),
    )


async def delete_entry(tx: Transaction, person_id: int, number: int, *, only_unsent: bool) -> None:
    sql = (
        "DELETE FROM posted_entries "
        f"WHERE {_ENTRY_KEY} AND (NOT ?3 OR post_id IN ({_UNSENT_POST_IDS}))"
    )
    await tx.execute(sql, person_id, number, only_unsent)


async def list_entry_times(db: Reader, person_id: int) -> list[tuple[int, int, int]]:
    """Return `(number, watched_at, logged_at)` of each entry in the person's posts."""
    sql = """
        SELECT DISTINCT number, watched_at, logged_at
        FROM diary_posts JOIN posted_entries ON post_id = id
        JOIN diary_entries USING (person_id, number) WHERE person_id = ?
    """
    return await db.fetch_all(sql, person_id)


async def redirect_unsent_posts(tx: Transaction, club_id: int, channel_id: int | None) -> None:
    """Redirect the club's unsent posts to `channel_id`, or delete them if it is None."""
    unsent_ids_sql = f"{_UNSENT_POST_IDS} AND club_id = ?1"
    if channel_id:
        sql = f"UPDATE jobs SET lane = ?2 WHERE task = 'diary' AND subject_id IN ({unsent_ids_sql})"
        await tx.execute(sql, club_id, channel_id)
    else:
        await tx.execute(f"DELETE FROM diary_posts WHERE id IN ({unsent_ids_sql})", club_id)


async def find_post_header(db: Reader, post_id: int) -> PostHeader | None:
    rows = await db.fetch_all(
        """
        SELECT person_id, p.club_id, name, created_at, attempted_at NOT NULL, changes > 0
        FROM diary_posts AS p JOIN memberships USING (club_id, person_id)
        JOIN jobs ON task = 'diary' AND subject_id = p.id WHERE p.id = ?
        """,
        post_id,
    )
    return PostHeader(*rows[0]) if rows else None


async def list_posted_entries(db: Reader, post_id: int) -> list[PostedEntry]:
    """Return the post's entries, latest first, except those whose film the club has hidden."""
    rows = await db.fetch_all(
        f"""
        SELECT number, {films.COLUMNS}, stars, predicted, is_rewatch, review, has_spoilers, path
        FROM posted_entries JOIN films ON films.id = film_id
        WHERE post_id = ?1 AND film_id NOT IN (
            SELECT film_id FROM hidden_films JOIN diary_posts USING (club_id) WHERE id = ?1
        )
        ORDER BY number DESC
        """,
        post_id,
    )
    return [PostedEntry(row[0], Film(*row[1:7]), *row[7:]) for row in rows]


async def delete_expired_posts(tx: Transaction, before: int) -> None:
    await tx.execute("DELETE FROM diary_posts WHERE created_at < ?", before)
