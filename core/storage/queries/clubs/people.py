"""Queries on people, clubs, memberships, sharing levels and cache versions."""

from typing import NamedTuple

from core.models.people import NO_CLUB, SharingLevel, StoredCounts
from core.storage.engine.database import Reader, Transaction


class ClubCacheVersion(NamedTuple):
    cache_version: int | None = None
    """Changes when a member leaves, or a film is hidden."""
    revision: int | None = None
    """Increases when a member joins or a member's data changes."""


async def ensure_person(tx: Transaction, person_id: int) -> None:
    await tx.execute("INSERT OR IGNORE INTO people (id) VALUES (?)", person_id)


async def ensure_club(tx: Transaction, club_id: int) -> None:
    await tx.execute("INSERT OR IGNORE INTO clubs (id) VALUES (?)", club_id)


async def enrol_person(tx: Transaction, person_id: int, scope_id: int, name: str, now: int) -> None:
    """Insert the person if missing, and their membership if `scope_id` is a club."""
    if scope_id == NO_CLUB:
        await ensure_person(tx, person_id)
    elif not await confirm_member(tx, scope_id, person_id, name, now):
        await ensure_person(tx, person_id)
        await ensure_club(tx, scope_id)
        await tx.execute(
            "INSERT INTO memberships (club_id, person_id, name, checked_at) VALUES (?, ?, ?, ?)",
            scope_id,
            person_id,
            name,
            now,
        )


async def confirm_member(
    tx: Transaction, club_id: int, person_id: int, name: str | None, now: int
) -> bool:
    """Set a membership's `checked_at`, and its name if given. Return False if there is none."""
    return bool(
        await tx.fetch_all(
            """
            UPDATE memberships SET name = coalesce(?, name), checked_at = ?
            WHERE club_id = ? AND person_id = ? RETURNING 1
            """,
            name,
            now,
            club_id,
            person_id,
        )
    )


async def list_unchecked_members(
    db: Reader, since: int, now: int, limit: int
) -> list[tuple[int, int]]:
    """Return `(club_id, person_id)` of memberships not checked after `since`, oldest check first.

    A check asks Discord whether the person is still in the club's server.
    A check time after `now` came from an incorrect clock, so it is included too.
    """
    return await db.fetch_all(
        "SELECT club_id, person_id FROM memberships WHERE checked_at <= ? OR checked_at > ? "
        "ORDER BY checked_at LIMIT ?",
        since,
        now,
        limit,
    )


async def delete_membership(tx: Transaction, club_id: int, person_id: int) -> bool:
    """Delete the membership and diary claim, and return False if neither existed.

    The person keeps the data that they entered in the club, which becomes private.
    """
    await tx.execute(
        f"UPDATE marks SET place = {NO_CLUB} WHERE place = ? AND person_id = ?", club_id, person_id
    )
    # The person is no longer in this club's reveals, so its seals must not affect other clubs.
    await tx.execute(
        f"""
        UPDATE ratings SET place = {NO_CLUB} WHERE place = ?1 AND person_id = ?2
            AND film_id IN (SELECT film_id FROM seals WHERE club_id = ?1)
        """,
        club_id,
        person_id,
    )
    await tx.execute(
        f"UPDATE OR REPLACE added_films SET place = {NO_CLUB} WHERE place = ? AND person_id = ?",
        club_id,
        person_id,
    )
    deleted_claims = await tx.fetch_all(
        "DELETE FROM diary_claims WHERE club_id = ? AND person_id = ? RETURNING 1",
        club_id,
        person_id,
    )
    return bool(
        deleted_claims
        + await tx.fetch_all(
            "DELETE FROM memberships WHERE club_id = ? AND person_id = ? RETURNING 1",
            club_id,
            person_id,
        )
    )


async def delete_person(tx: Transaction, person_id: int) -> None:
    """Delete the person and, by cascade, their rows in every other table."""
    await tx.execute("DELETE FROM people WHERE id = ?", person_id)


async def find_sharing(db: Reader, club_id: int, person_id: int) -> SharingLevel | None:
    """Return the person's sharing level in the club, or None if they are not a member."""
    rows = await db.fetch_all(
        "SELECT sharing FROM memberships WHERE club_id = ? AND person_id = ?", club_id, person_id
    )
    return SharingLevel(rows[0][0]) if rows else None


async def set_sharing(tx: Transaction, club_id: int, person_id: int, choice: SharingLevel) -> None:
    await tx.execute(
        "UPDATE memberships SET sharing = ? WHERE club_id = ? AND person_id = ?",
        choice,
        club_id,
        person_id,
    )


async def record_sharing_prompt(tx: Transaction, club_id: int, person_id: int) -> None:
    await ensure_club(tx, club_id)
    await tx.execute(
        "INSERT OR IGNORE INTO sharing_questions (club_id, person_id) VALUES (?, ?)",
        club_id,
        person_id,
    )


async def count_unprompted_ratings(db: Reader, club_id: int, person_id: int) -> int:
    """Count the person's ratings from outside the club, or 0 if it has asked to share them."""
    [(rating_count,)] = await db.fetch_all(
        """
        SELECT CASE WHEN EXISTS (
            SELECT 1 FROM memberships WHERE club_id = ?1 AND person_id = ?2 AND sharing != 'unasked'
            UNION ALL SELECT 1 FROM sharing_questions WHERE club_id = ?1 AND person_id = ?2
        ) THEN 0 ELSE (
            (SELECT count(*) FROM ratings WHERE person_id = ?2)
            - (SELECT count(*) FROM club_ratings WHERE person_id = ?2 AND club_id = ?1)
        ) END
        """,
        club_id,
        person_id,
    )
    return int(rating_count)


async def get_cache_versions(
    db: Reader, club_id: int, person_id: int
) -> tuple[ClubCacheVersion, int | None]:
    """Return the cache versions of the club and the person. A missing row's values are None."""
    [(*club_fields, person_version)] = await db.fetch_all(
        """
        SELECT clubs.stamp, revision, (SELECT stamp FROM people WHERE id = ?2)
        FROM (SELECT 1) LEFT JOIN clubs ON id = ?1
        """,
        club_id,
        person_id,
    )
    return ClubCacheVersion(*club_fields), person_version


async def list_members(
    db: Reader, club_id: int, after_revision: int | None = None
) -> list[tuple[int, str, int]]:
    """Return `(id, name, cache_version)` of all members, or those changed after the revision."""
    return await db.fetch_all(
        """
        SELECT person_id, name, stamp FROM memberships JOIN people ON id = person_id
        WHERE club_id = ? AND revision > coalesce(?, -1)
        """,
        club_id,
        after_revision,
    )


async def list_largest_club_ids(
    db: Reader, min_member_count: int, max_total_members: int
) -> list[int]:
    """Return the ids of the largest clubs, in order, up to `max_total_members` members in all."""
    rows = await db.fetch_all(
        """
        SELECT club_id FROM (
            SELECT club_id, sum(count(*)) OVER (ORDER BY count(*) DESC, club_id) AS running_total
            FROM memberships GROUP BY club_id HAVING count(*) >= ?
        ) WHERE running_total <= ? ORDER BY running_total
        """,
        min_member_count,
        max_total_members,
    )
    return [club_id for (club_id,) in rows]


async def count_stored_data(db: Reader, person_id: int) -> StoredCounts:
    [row] = await db.fetch_all(
        """
        SELECT (SELECT count(*) FROM ratings WHERE person_id = ?1),
            (SELECT count(*) FROM notes WHERE person_id = ?1),
            (SELECT count(*) FROM marks WHERE person_id = ?1),
            (SELECT count(DISTINCT film_id) FROM added_films WHERE person_id = ?1),
            (SELECT count(*) FROM memberships WHERE person_id = ?1)
        """,
        person_id,
    )
    return StoredCounts(*row)
