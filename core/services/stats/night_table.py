"""Member-by-night matrices of a club's past nights, limited to data that the club may see."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from core.recommend.arrays import Bools, Floats, Ints, find_sorted_indices
from core.recommend.member import MemberModel
from core.runtime.contexts import PredictionContext
from core.storage.engine.database import Reader
from core.storage.queries.nights import past_nights
from core.storage.queries.nights.past_nights import PastNight

ALL_TIME = (0, 2**62)


@dataclass(frozen=True, slots=True)
class NightTable:
    nights: list[PastNight]
    person_ids: list[int]
    """The ids of the members who attended or picked, in ascending order."""
    names: list[str]
    stars: Floats
    """The ratings, shape (members, nights). NaN marks a missing value, here and in `predicted`."""
    predicted: Floats
    attended_mask: Bools
    """True where the member rated by the reveal or had an RSVP of yes, shape (members, nights)."""
    picker_mask: Bools
    counts: Ints
    """The rating count of each verdict, shape (nights,). A sheet's lone average counts as 1."""
    sums: Floats

    @property
    def rated_mask(self) -> Bools:
        return ~np.isnan(self.stars)

    @property
    def averages(self) -> Floats:
        """The mean rating of each night, shape (nights,), or 0 for a night without a verdict."""
        averages: Floats = self.sums / self.counts.clip(1)
        return averages


async def load_night_table(
    db: Reader, context: PredictionContext, since: int, until: int
) -> NightTable:
    nights = await past_nights.list_past_nights_between(db, context.requester.club_id, since, until)
    participant_ids = np.unique(
        np.concatenate([np.empty(0, np.int64), *map(_list_participant_ids, nights)])
    )
    names = {
        person_id: context.names[person_id]
        for person_id in participant_ids.tolist()
        if person_id in context.names
    }
    # The event loop mutates `context.club.members`, so pass a snapshot to the thread.
    members = {
        person_id: context.club.members[person_id]
        for person_id in names
        if person_id in context.club.members
    }
    return await asyncio.to_thread(_build_night_table, nights, names, members)


def build_revealed_stars(
    members: Mapping[int, MemberModel], person_ids: Sequence[int], nights: Sequence[PastNight]
) -> Floats:
    """Return the revealed rating of each person for each night.

    The values come from the club's member models, which contain no hidden or sealed ratings. If a
    film was shown again, the model has the later rating, so the earlier night uses its
    `stars_at_reveal`.

    Args:
        members: The club's member models, by person id.
        person_ids: The person of each row.
        nights: The night of each column.

    Returns:
        The stars, shape (len(person_ids), len(nights)), with NaN for a missing rating.
    """
    film_ids, columns = np.unique([night.film.id for night in nights], return_inverse=True)
    stars = _build_stars_matrix(film_ids.astype(np.int64), members, person_ids)[:, columns]
    stars[~_build_membership_mask(person_ids, [night.rater_ids for night in nights])] = np.nan
    rows = {person_id: row for row, person_id in enumerate(person_ids)}
    for column, night in enumerate(nights):
        for person_id, original_stars in zip(
            night.rater_ids.tolist(), night.stars_at_reveal or [], strict=False
        ):
            if (
                original_stars
                and person_id in rows
                and not np.isnan(stars[rows[person_id], column])
            ):
                stars[rows[person_id], column] = original_stars
    return stars


def _build_stars_matrix(
    film_ids: Ints, members: Mapping[int, MemberModel], person_ids: Sequence[int]
) -> Floats:
    """Return the stars, shape (len(person_ids), len(film_ids)), with NaN for a missing rating.

    `film_ids` must be sorted in ascending order.
    """
    stars = np.full((len(person_ids), len(film_ids)), np.nan)
    histories = {
        row: members[person_id].history
        for row, person_id in enumerate(person_ids)
        if person_id in members
    }
    if histories:
        rated_ids = [history.films.ids for history in histories.values()]
        rows = np.repeat([*histories], [*map(len, rated_ids)])
        ids = np.concatenate(rated_ids)
        all_stars = np.concatenate([history.stars for history in histories.values()])
        mask = np.isin(ids, film_ids)
        stars[rows[mask], film_ids.searchsorted(ids[mask])] = all_stars[mask]
    return stars


def _list_participant_ids(night: PastNight) -> Ints:
    return np.concatenate([night.rater_ids, night.attendee_ids, _get_picker_ids(night)])


def _get_picker_ids(night: PastNight) -> Ints:
    return np.array([night.picker_id or 0], np.int64)


def _build_membership_mask(person_ids: Sequence[int], groups: Sequence[Ints]) -> Bools:
    ids, mask = np.array(person_ids, np.int64), np.zeros((len(person_ids), len(groups)), bool)
    for column, group in enumerate(groups):
        mask[:, column] = np.isin(ids, group)
    return mask


def _build_night_table(
    nights: list[PastNight], names: dict[int, str], members: Mapping[int, MemberModel]
) -> NightTable:
    person_ids = [*names]
    stars = build_revealed_stars(members, person_ids, nights)
    rated_mask, predicted = ~np.isnan(stars), np.full(stars.shape, np.nan)
    counts, sums = rated_mask.sum(axis=0), np.nansum(stars, axis=0)
    ids = np.array(person_ids, np.int64)
    for column, night in enumerate(nights):
        rows = find_sorted_indices(night.rater_ids, ids)
        predicted[rows[rows >= 0], column] = np.array(night.predicted_stars, float)[rows >= 0]
        if night.sheet_average:
            counts[column] = max(night.sheet_rating_count, 1)
            sums[column] = night.sheet_average * counts[column]
    attended_mask = rated_mask | _build_membership_mask(
        person_ids, [night.attendee_ids for night in nights]
    )
    picker_mask = _build_membership_mask(person_ids, [*map(_get_picker_ids, nights)])
    return NightTable(
        nights,
        person_ids,
        [*names.values()],
        stars,
        predicted,
        attended_mask,
        picker_mask,
        counts,
        sums,
    )
