"""The club model: per-film sums of a club's ratings, which update the community's film biases."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from core.recommend.arrays import FilmColumns, Floats, Ints
from core.recommend.community import CommunityModel
from core.recommend.member import MemberModel

_CLUB_VARIANCE = 0.015
"""The variance (stars²) of a club's film bias around the community's, added to every prior."""

_FILM_DTYPE = np.dtype(
    [("id", np.int64), ("genres", np.uint32), ("year", np.int16), ("pool_index", np.int16)]
)


class ClubRatingSums(NamedTuple):
    """Sufficient statistics of a club's ratings. Each array has shape (n_films,)."""

    counts: Floats
    star_sums: Floats
    precision_sums: Floats
    weighted_residual_sums: Floats
    """The sum of each rating's leave-one-out residual times its precision."""


def compute_bias_update(
    bias_variance: Floats, rating_sums: ClubRatingSums
) -> tuple[Floats, Floats]:
    """Compute the Gaussian posterior of each film's bias given the club's ratings.

        variance = 1 / (1 / (bias_variance + _CLUB_VARIANCE) + precision_sums)
        shift = variance * weighted_residual_sums

    Args:
        bias_variance: The community's posterior variance of each bias, shape (n_films,).
        rating_sums: The club's sums for the same films.

    Returns:
        The shift of each bias in stars, and its posterior variance, each of shape (n_films,).
    """
    variance = 1 / (1 / (bias_variance + _CLUB_VARIANCE) + rating_sums.precision_sums)
    return variance * rating_sums.weighted_residual_sums, variance


class ClubModel:
    """A club's member models, and running `ClubRatingSums` for each film that they rated.

    Adding or removing a member changes only the sums of that member's films. Do not add a person
    whose ratings the community model was fitted on, because those ratings would count twice.
    """

    def __init__(self, community: CommunityModel) -> None:
        self.community = community
        self._members: dict[int, MemberModel] = {}
        # A film's slot is its index in both arrays. Slot 0 holds zeros, for all unrated films.
        self._index = _SlotIndex(np.empty(0, np.int64))
        self._films = np.zeros(1, _FILM_DTYPE)
        self._sums = np.zeros((len(ClubRatingSums._fields), 1))

    @property
    def members(self) -> Mapping[int, MemberModel]:
        return self._members

    @property
    def film_count(self) -> int:
        """The number of allocated slots, including those whose ratings have been removed."""
        return len(self._index)

    def put_member(self, person_id: int, member: MemberModel) -> None:
        """Add `member` to the club, replacing any previous model for `person_id`."""
        films = member.history.films
        slots = self._index.allocate_slots(films.ids)
        if (used_slot_count := len(self._index)) >= len(self._films):
            extra_capacity = used_slot_count + used_slot_count // 8 + 1 - len(self._films)
            self._films = np.concatenate([self._films, np.zeros(extra_capacity, _FILM_DTYPE)])
            self._sums = np.hstack([self._sums, np.zeros((len(self._sums), extra_capacity))])
        self._films["id"][slots] = films.ids
        self._films["genres"][slots] = films.genres
        self._films["year"][slots] = films.years
        self._films["pool_index"][slots] = self.community.pool_index_of_row[member.rows]
        self._sums[:, slots] += _compute_member_sums(member)
        self.remove_member(person_id)
        self._members[person_id] = member

    def remove_member(self, person_id: int) -> None:
        """Subtract the ratings of `person_id` from the sums. Do nothing for a non-member."""
        member = self._members.pop(person_id, None)
        if member is None:
            return
        slots = self._index.find_slots(member.history.films.ids)
        remaining_sums = self._sums[:, slots] - _compute_member_sums(member)
        # Reset a film without ratings to exact zeros, to discard floating-point error.
        self._sums[:, slots] = remaining_sums * (remaining_sums[0] > 0)
        if np.count_nonzero(self._sums[0]) < len(self._index) // 2:
            retained_slots = np.append(0, np.flatnonzero(self._sums[0]))
            self._films, self._sums = self._films[retained_slots], self._sums[:, retained_slots]
            self._index = _SlotIndex(self._films["id"][1:])

    def get_rating_sums(self, film_ids: Ints) -> ClubRatingSums:
        """Return the sums for `film_ids`, with zeros for a film that no member has rated."""
        return ClubRatingSums(*self._sums.take(self._index.find_slots(film_ids), axis=1))

    def get_pool_rating_sums(self) -> ClubRatingSums:
        """Return the club's rating statistics for the pool (the community's most-rated films).

        The arrays are in the order of `exposure_model.pool_rows`, with zeros for unrated films.
        Unlike `get_rating_sums`, this needs no index lookup per film.
        """
        slots = np.zeros(len(self.community.exposure_model.pool_rows) + 1, np.intp)
        used_slot_count = len(self._index) + 1
        # Films outside the pool have the index -1, so they go to the last entry, which is dropped.
        slots[self._films["pool_index"][1:used_slot_count]] = np.arange(1, used_slot_count)
        return ClubRatingSums(*self._sums.take(slots[:-1], axis=1))

    def list_non_pool_films(self) -> tuple[FilmColumns, Floats]:
        """Return the rated films outside the community's pool, and each one's sum of stars."""
        slots = np.flatnonzero((self._films["pool_index"] < 0) & (self._sums[0] > 0))
        return self._get_film_columns(slots), self._sums[1, slots]

    def get_rating_totals(self) -> tuple[FilmColumns, Ints, Floats]:
        """Return the rated films by ascending id, with their rating counts and sums of stars."""
        slots = np.flatnonzero(self._sums[0])
        slots = slots[self._films["id"][slots].argsort()]
        return (
            self._get_film_columns(slots),
            self._sums[0, slots].astype(np.int64),
            self._sums[1, slots],
        )

    def _get_film_columns(self, slots: Ints) -> FilmColumns:
        return FilmColumns(*(self._films[column][slots] for column in ("id", "year", "genres")))


class _SlotIndex:
    """A map from film id to slot, from 1. It uses sorted arrays, far smaller than a dict."""

    def __init__(self, ids: Ints) -> None:
        order = ids.argsort()
        # A sentinel above every id keeps the results of `searchsorted` in bounds.
        self._ids = np.append(ids[order], np.int64(np.iinfo(np.int64).max))
        self._slots = np.append(order + 1, 0).astype(np.int32)

    def __len__(self) -> int:
        return len(self._ids) - 1

    def find_slots(self, ids: Ints) -> Ints:
        """Return the slot of each of `ids`, or 0 for a film without a slot."""
        indices = self._ids.searchsorted(ids)
        slots: Ints = self._slots[indices] * (self._ids[indices] == ids)
        return slots

    def allocate_slots(self, ids: Ints) -> Ints:
        """Return the slot of each of the ascending `ids`, allocating those that are missing."""
        slots = self.find_slots(ids)
        if len(new_indices := np.flatnonzero(slots == 0)):
            slots[new_indices] = len(self) + 1 + np.arange(len(new_indices))
            indices = self._ids.searchsorted(ids[new_indices])
            self._ids = np.insert(self._ids, indices, ids[new_indices])
            self._slots = np.insert(self._slots, indices, slots[new_indices])
        return slots


def _compute_member_sums(member: MemberModel) -> Floats:
    """Return the member's contribution to `ClubRatingSums`, with shape (4, n_ratings)."""
    stars, weights = member.history.stars, member.residual_precisions
    return np.array([np.ones(len(stars)), stars, weights, weights * member.leave_one_out_residuals])
