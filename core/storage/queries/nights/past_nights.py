"""Bulk queries on a club's finished nights, for statistics."""

import json
from typing import NamedTuple

from core.catalogue.film import Film
from core.recommend.arrays import Ints
from core.storage.engine.database import Reader
from core.storage.engine.integer_lists import parse_integer_list
from core.storage.queries import films

_IN_HISTORY = """
    state = 'over' AND film_id NOT NULL AND NOT EXISTS (
        SELECT 1 FROM hidden_films AS h WHERE (h.film_id, h.club_id) = (n.film_id, n.club_id)
    )
"""


class PastNight(NamedTuple):
    film: Film
    starts_at: int
    picker_id: int | None
    """The person whose turn it was to pick, or else the film's nominator."""
    sheet_average: float | None
    sheet_rating_count: int
    rater_ids: Ints
    """The people whose ratings were revealed. The club may no longer see all of those ratings."""
    predicted_stars: list[float | None]
    """One per rater; None if there was no prediction or the club had seen an earlier rating."""
    stars_at_reveal: list[float | None] | None
    """One per rater if the film had a later night; otherwise the field is None."""
    attendee_ids: Ints


async def list_past_nights_between(
    db: Reader,
    club_id: int,
    since: int,
    until: int,
    limit: int = -1,
    person_ids: list[int] | None = None,
) -> list[PastNight]:
    """Return the latest `limit` nights that started in `[since, until)`, oldest first.

    A `limit` of -1 means no limit. With `person_ids`, other raters and attendees are omitted.
    """
    person_condition = "IN (SELECT value FROM json_each(?5))" if person_ids else "NOT NULL"
    rows = await db.fetch_all(
        f"""
        SELECT starts_at, coalesce(picker_id, (
            SELECT person_id FROM nominations AS m
            WHERE (m.club_id, m.film_id) = (n.club_id, n.film_id) AND won_at <= reveal_at
                AND NOT EXISTS (
                    SELECT 1 FROM nights AS e
                    WHERE (e.club_id, e.film_id, e.state) = (n.club_id, n.film_id, 'over')
                        AND e.starts_at < n.starts_at AND e.reveal_at >= won_at
                )
        )), average, ifnull(count, 0), (
            SELECT json_array(
                group_concat(r.person_id),
                json_group_array(iif(first_rated_at < starts_at, NULL, predicted)),
                json(iif(
                    EXISTS (SELECT 1 FROM repeated_nights WHERE id = n.id),
                    json_group_array(r.stars),
                    NULL
                ))
            )
            FROM reveals AS r LEFT JOIN club_ratings AS c
                ON (c.person_id, c.film_id, c.club_id) = (r.person_id, n.film_id, n.club_id)
            WHERE r.night_id = n.id AND r.person_id {person_condition}
        ), (
            SELECT group_concat(person_id) FROM rsvps
            WHERE night_id = n.id AND answer = 'yes' AND person_id {person_condition}
        ), {films.COLUMNS}
        FROM nights AS n JOIN films ON films.id = film_id
        LEFT JOIN sheet_verdicts AS v ON v.night_id = n.id
        WHERE club_id = ?1 AND starts_at >= ?2 AND starts_at < ?3 AND {_IN_HISTORY}
        ORDER BY starts_at DESC LIMIT ?4
        """,
        club_id,
        since,
        until,
        limit,
        *([json.dumps(person_ids)] if person_ids else []),
    )
    past_nights = []
    for (
        starts_at,
        picker_id,
        average,
        rating_count,
        reveals_json,
        attendee_ids,
        *film_fields,
    ) in reversed(rows):
        rater_ids, predicted_stars, stars_at_reveal = json.loads(reveals_json)
        participant_fields = (
            parse_integer_list(rater_ids),
            predicted_stars,
            stars_at_reveal,
            parse_integer_list(attendee_ids),
        )
        past_nights.append(
            PastNight(
                Film(*film_fields), starts_at, picker_id, average, rating_count, *participant_fields
            )
        )
    return past_nights


async def list_active_club_ids(db: Reader, min_night_count: int, start: int, end: int) -> list[int]:
    rows = await db.fetch_all(
        f"""
        SELECT club_id FROM nights AS n JOIN clubs ON clubs.id = club_id
        WHERE starts_at >= ? AND starts_at < ? AND missing_since IS NULL AND {_IN_HISTORY}
        GROUP BY club_id HAVING count(*) >= ?
        """,
        start,
        end,
        min_night_count,
    )
    return [club_id for (club_id,) in rows]


async def get_last_channel_and_organiser(db: Reader, club_id: int) -> tuple[int, int | None]:
    """Return `(channel_id, organiser_id)` of the latest finished night, or `(0, None)`.

    Nights that have an organiser take precedence.
    """
    rows = await db.fetch_all(
        "SELECT channel_id, organiser_id FROM nights WHERE club_id = ? AND state = 'over' "
        "ORDER BY organiser_id IS NULL, starts_at DESC LIMIT 1",
        club_id,
    )
    return next(((channel_id, organiser_id) for channel_id, organiser_id in rows), (0, None))
