"""Writing diary entries to ratings and marks with an undo log, and undoing those writes."""

from typing import NamedTuple

from core.models.diaries import RatingCounts
from core.models.people import NO_CLUB
from core.models.ratings import Mark
from core.storage.engine.change_capture import suspend_capture
from core.storage.engine.database import Reader, Transaction
from core.storage.queries.catalogue import merge_log
from core.storage.queries.imports.merged_undo import UndoScope, prepare_undo
from core.storage.queries.ratings import marks, ratings

# A person's own ratings and their clubs' copies, keyed as in `diary_ratings`. ?1 is the person.
_CURRENT_RATINGS = f"""(
    SELECT person_id, film_id, {NO_CLUB} AS club_id, stars, rated_at, place
    FROM ratings WHERE person_id = ?1
    UNION ALL SELECT person_id, film_id, club_id, stars, rated_at, club_id
    FROM club_ratings WHERE person_id = ?1
)"""
# The writes of account ?2 that nothing has overwritten since.
_UNCHANGED_WRITES = f"""(
    SELECT d.* FROM diary_ratings AS d
    JOIN {_CURRENT_RATINGS} USING (person_id, film_id, club_id, stars, rated_at)
    WHERE d.person_id = ?1 AND account_id = ?2
)"""


class Account(NamedTuple):
    """One of the Letterboxd accounts that a person follows or has followed."""

    person_id: int
    account_id: int


class PriorRating(NamedTuple):
    stars: float
    rated_at: int | None


async def upsert_diary_rating(
    tx: Transaction, account: Account, film_id: int, stars: float, *, scope_id: int, rated_at: int
) -> None:
    person_id = account.person_id
    old_rows = await tx.fetch_all(
        f"SELECT club_id, stars, rated_at, place FROM {_CURRENT_RATINGS} WHERE film_id = ?2",
        person_id,
        film_id,
    )
    old_values = {club_id: values for club_id, *values in old_rows}
    # A restore loses the undo data, so it must bring back the overwritten rating itself.
    async with suspend_capture(tx):
        await ratings.upsert_rating(
            tx, person_id, film_id, stars, scope_id=scope_id, now=rated_at, predicted_stars=None
        )
    # Overwriting the account's own write keeps the value from before that write.
    await tx.execute_many(
        """
        INSERT INTO diary_ratings (
            person_id, account_id, film_id, club_id, stars, rated_at,
            old_stars, old_rated_at, old_place
        ) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
        ON CONFLICT DO UPDATE SET stars = ?5, rated_at = ?6,
            old_stars = iif((stars, rated_at) IS (?7, ?8), old_stars, ?7),
            old_rated_at = iif((stars, rated_at) IS (?7, ?8), old_rated_at, ?8),
            old_place = iif((stars, rated_at) IS (?7, ?8), old_place, ?9)
        """,
        [
            (*account, film_id, club_id, stars, rated_at, *old_values.get(club_id, [None] * 3))
            for club_id in {NO_CLUB, scope_id}
        ],
    )


async def upsert_seen_mark(tx: Transaction, account: Account, film_id: int, marked_at: int) -> None:
    await marks.upsert_mark(
        tx, account.person_id, film_id, Mark.SEEN, scope_id=NO_CLUB, now=marked_at
    )
    await _record_marks(tx, account, film_id, "kind = 'seen'", is_added=True)


async def delete_outdated_marks(
    tx: Transaction, account: Account, film_id: int, logged_at: int
) -> None:
    """Delete the film's marks that a viewing at `logged_at` supersedes, and record undo data.

    A watchlist mark from after `logged_at` is kept, since it is for a rewatch.
    """
    is_outdated = f"""(
        kind IN ('seen', 'unseen') OR kind = 'watchlist' AND ifnull(marked_at, 0) <= {logged_at:d}
    )"""
    await _record_marks(tx, account, film_id, is_outdated, is_added=False)
    async with suspend_capture(tx), merge_log.preserve_log(tx, account.person_id, [film_id]):
        sql = f"DELETE FROM marks WHERE person_id = ? AND film_id = ? AND {is_outdated}"
        await tx.execute(sql, account.person_id, film_id)


async def _record_marks(
    tx: Transaction, account: Account, film_id: int, condition: str, *, is_added: bool
) -> None:
    """Copy the person's marks of `film_id` that match the SQL `condition` to `diary_marks`.

    If `is_added` is False, skip the marks that `account` added, so undo does not restore them.
    """
    await tx.execute(
        f"""
        REPLACE INTO diary_marks
            (person_id, account_id, film_id, kind, is_added, place, marked_at, ordinal)
        SELECT ?1, ?2, ?3, kind, ?4, place, marked_at, ordinal FROM marks AS m
        WHERE person_id = ?1 AND film_id = ?3 AND {condition} AND (?4 OR NOT EXISTS (
            SELECT 1 FROM diary_marks AS d WHERE is_added AND account_id = ?2
                AND (d.person_id, d.film_id, d.kind, d.marked_at) = (?1, ?3, m.kind, m.marked_at)
        ))
        """,
        *account,
        film_id,
        is_added,
    )


async def find_prior_rating(db: Reader, person_id: int, film_id: int) -> PriorRating | None:
    """Return the rating that the person would have without any diary's writes, if any."""
    key_condition = "person_id = ? AND film_id = ?"
    current_rows = await db.fetch_all(
        f"SELECT stars, rated_at FROM ratings WHERE {key_condition}", person_id, film_id
    )
    writes = await db.fetch_all(
        "SELECT stars, rated_at, old_stars, old_rated_at FROM diary_ratings "
        f"WHERE {key_condition} AND club_id = {NO_CLUB} ORDER BY account_id DESC",
        person_id,
        film_id,
    )
    value = current_rows[0] if current_rows else (None, None)
    for write in writes:
        if write[:2] == value:
            value = write[2:]
    return None if value[0] is None else PriorRating(*value)


async def count_ratings(db: Reader, account: Account) -> RatingCounts:
    [counts] = await db.fetch_all(
        f"""
        SELECT count(*) FILTER (WHERE old_stars IS NULL), count(*) FILTER (WHERE old_stars != stars)
        FROM {_UNCHANGED_WRITES} WHERE club_id = {NO_CLUB}
        """,
        *account,
    )
    return RatingCounts(*counts)


async def undo_account(tx: Transaction, account: Account) -> None:
    """Reverse the account's writes, except those overwritten since, and delete its entries."""
    scope_key = {"account_id": account.account_id, "club_id": NO_CLUB}
    await prepare_undo(tx, UndoScope("diary_ratings", account.person_id, scope_key))
    await _detach_later_writes(tx, account)
    await _undo_marks(tx, account)
    writes = await tx.fetch_all(
        "SELECT person_id, film_id, club_id, old_stars, old_rated_at, old_place "
        f"FROM {_UNCHANGED_WRITES}",
        *account,
    )
    for person_id, film_id, club_id, *old_values in writes:
        if club_id == NO_CLUB:
            table, key_condition, columns = "ratings", "true", ["stars", "rated_at", "place"]
        else:
            table, key_condition, columns = (
                "club_ratings",
                f"club_id = {club_id:d}",
                ["stars", "rated_at"],
            )
        where_clause = f"WHERE person_id = ? AND film_id = ? AND {key_condition}"
        if old_values[0] is None:
            await tx.execute(f"DELETE FROM {table} {where_clause}", person_id, film_id)
        else:
            assignments = ", ".join(f"{column} = ?" for column in columns)
            sql = f"UPDATE {table} SET {assignments} {where_clause}"
            await tx.execute(sql, *old_values[: len(columns)], person_id, film_id)
    for table in ("diary_ratings", "diary_marks", "diary_entries"):
        await tx.execute(f"DELETE FROM {table} WHERE person_id = ? AND account_id = ?", *account)


async def _detach_later_writes(tx: Transaction, account: Account) -> None:
    """Rewrite later undo data, so that undoing it cannot restore the writes of `account`."""
    for table, club_id in (("diary_ratings", "later.club_id"), ("imported_ratings", NO_CLUB)):
        await tx.execute(
            f"""
            UPDATE {table} AS later
            SET (old_stars, old_rated_at, old_place) = (d.old_stars, d.old_rated_at, d.old_place)
            FROM diary_ratings AS d
            WHERE (d.person_id, d.account_id, d.club_id) = (?1, ?2, {club_id})
                AND (later.person_id, later.film_id, later.old_stars, later.old_rated_at)
                    = (?1, d.film_id, d.stars, d.rated_at)
            """,
            *account,
        )
    await tx.execute(
        """
        DELETE FROM diary_marks
        WHERE person_id = ?1 AND account_id != ?2 AND NOT is_added
            AND (film_id, kind, marked_at) IN (
                SELECT film_id, kind, marked_at FROM diary_marks
                WHERE person_id = ?1 AND account_id = ?2 AND is_added
            )
        """,
        *account,
    )


async def _undo_marks(tx: Transaction, account: Account) -> None:
    await tx.execute(
        """
        DELETE FROM marks WHERE (person_id, film_id, kind, place, marked_at) IN (
            SELECT person_id, film_id, kind, place, marked_at FROM diary_marks
            WHERE person_id = ? AND account_id = ? AND is_added
        )
        """,
        *account,
    )
    # Do not restore a mark that a later rating from another source would also have removed.
    await tx.execute(
        f"""
        INSERT OR IGNORE INTO marks (person_id, film_id, kind, place, marked_at, ordinal)
        SELECT ?1, film_id, kind, iif(
            place IN (SELECT club_id FROM memberships WHERE person_id = ?1), place, {NO_CLUB}
        ), marked_at, ordinal
        FROM diary_marks AS d
        WHERE person_id = ?1 AND account_id = ?2 AND NOT is_added AND NOT EXISTS (
            SELECT 1 FROM ratings AS r
            WHERE (r.person_id, r.film_id) = (?1, d.film_id) AND rated_at > ifnull(marked_at, 0)
                AND r.film_id NOT IN (
                    SELECT film_id FROM {_UNCHANGED_WRITES} WHERE club_id = {NO_CLUB}
                )
        )
        """,
        *account,
    )
