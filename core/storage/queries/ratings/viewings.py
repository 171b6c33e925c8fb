"""Queries on viewings: the dates on which a person watched films."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from core.durations import DAY
from core.models.ratings import MAX_VIEWINGS_PER_DAY
from core.storage.engine.database import Reader, Transaction
from core.storage.queries.ratings.histories import build_json_subquery

_MAX_DIARY_ENTRIES_PER_DAY = 12
"""More diary entries than this on one date are assumed to be a bulk import into Letterboxd."""

_OWNER_VIEW_CTE = """
    seen_films (film_id, stars, rated_at, predicted) AS (
        SELECT film_id, stars, rated_at, predicted FROM ratings WHERE person_id = ?1
        UNION ALL SELECT film_id, NULL, NULL, NULL FROM marks WHERE person_id = ?1 AND kind = 'seen'
    ), has_logs (is_visible) AS (SELECT ?2 IS NULL)
"""
_CLUB_VIEW_CTE = """
    seen_films (film_id, stars, rated_at, predicted) AS (
        SELECT film_id, stars, rated_at, NULL FROM visible_ratings
        WHERE person_id = ?1 AND club_id = ?2
        UNION ALL SELECT film_id, NULL, NULL, NULL FROM visible_marks
        WHERE person_id = ?1 AND club_id = ?2 AND kind = 'seen'
    ), has_logs (is_visible) AS (
        SELECT sharing = 'all' FROM memberships WHERE person_id = ?1 AND club_id = ?2
    )
"""


class Viewing(NamedTuple):
    film_id: int
    watched_at: int
    stars: float | None
    predicted: float | None
    is_date_reliable: bool
    """False if the date has too many films to be the actual viewing date."""


async def insert_viewings(
    tx: Transaction, import_id: int, person_id: int, rows: Sequence[tuple[int, int, bool]]
) -> None:
    """Insert rows of `(film_id, watched_at, in_diary)`, skipping films that are not stored."""
    await tx.execute(
        f"""
        INSERT OR IGNORE INTO viewings (import_id, person_id, film_id, watched_at, in_diary)
        SELECT ?1, ?2, * FROM {build_json_subquery(3, "film_id", "at", "in_diary")}
        WHERE film_id IN (SELECT id FROM films)
        """,
        import_id,
        person_id,
        json.dumps(rows),
    )


async def delete_imported_viewings(tx: Transaction, import_id: int) -> None:
    await tx.execute("DELETE FROM viewings WHERE import_id = ?", import_id)


async def list_viewings_between(
    db: Reader,
    person_id: int,
    since: int,
    until: int,
    *,
    viewer_club_id: int | None,
    time_zone: str,
) -> list[Viewing]:
    """Return the person's viewings in `[since, until)`, oldest first.

    If `viewer_club_id` is given, only the viewings that this club may see are returned. A film's
    dates are those of its nights and its diary entries, or else that of its rating.
    A calendar date, which is stored as noon in UTC, is returned as noon in `time_zone`.
    """
    rows = await db.fetch_all(
        f"""
        WITH {_CLUB_VIEW_CTE if viewer_club_id else _OWNER_VIEW_CTE},
        attended (film_id, at, predicted, stars_at_reveal) AS (
            SELECT film_id, starts_at, predicted,
                (SELECT stars FROM repeated_nights AS r WHERE r.id = night_id)
            FROM reveals JOIN nights ON nights.id = night_id
            WHERE person_id = ?1 AND club_id = ifnull(?2, club_id)
        ), logged (film_id, at, in_diary) AS (
            SELECT film_id, watched_at, in_diary FROM viewings, has_logs
            WHERE person_id = ?1 AND is_visible
            UNION SELECT film_id, watched_at, true FROM diary_entries, has_logs
            WHERE person_id = ?1 AND film_id NOT NULL AND is_visible
        ), dated (film_id, at, stars, predicted, in_diary, is_from_chat) AS (
            SELECT film_id, ifnull(at, rated_at) AS day, stars, predicted, in_diary IS true,
                at IS NULL AND (film_id, rated_at) IN (
                    SELECT film_id, rated_at FROM club_ratings WHERE person_id = ?1
                )
            FROM seen_films LEFT JOIN logged USING (film_id)
            WHERE day >= ?3 - {DAY} AND day < ?4 + {DAY}
                AND (at NOT NULL OR film_id NOT IN (SELECT film_id FROM attended))
        )
        SELECT film_id, at, stars, predicted,
            count(*) OVER (PARTITION BY in_diary, at / {DAY}) <= iif(in_diary, ?6, ?5),
            at % {DAY} = {DAY // 2} AND NOT is_from_chat
        FROM dated
        UNION ALL
        SELECT film_id, at, ifnull(stars_at_reveal, stars), attended.predicted, true, false
        FROM attended JOIN seen_films USING (film_id) WHERE at >= ?3 AND at < ?4
        """,
        person_id,
        viewer_club_id,
        since,
        until,
        MAX_VIEWINGS_PER_DAY,
        _MAX_DIARY_ENTRIES_PER_DAY,
    )
    viewings = [
        Viewing(film_id, _get_local_noon(watched_at, time_zone) if is_date else watched_at, *fields)
        for film_id, watched_at, *fields, is_date in rows
    ]
    in_range = (viewing for viewing in viewings if since <= viewing.watched_at < until)
    return sorted(in_range, key=lambda viewing: (viewing.watched_at, viewing.film_id))


def _get_local_noon(utc_noon: int, time_zone: str) -> int:
    noon = datetime.fromtimestamp(utc_noon, UTC).replace(tzinfo=ZoneInfo(time_zone))
    return int(noon.timestamp())
