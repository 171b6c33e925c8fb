"""Candidate generation: the community's pool plus selected non-pool films, with their scores."""

from collections.abc import Callable, Sequence

import numpy as np

from core.recommend.arrays import Bools, FilmColumns, Floats, Ints, find_sorted_indices
from core.recommend.club import ClubModel, ClubRatingSums, compute_bias_update
from core.recommend.community import CommunityModel
from core.recommend.member import MemberModel, compute_taste_terms
from core.recommend.prediction import sum_prediction_terms
from core.recommend.ranking.filters import Filters

NO_FILMS: Ints = np.empty(0, np.int64)

FilmPredicate = Callable[[FilmColumns], Bools]
"""A function that returns a boolean mask of the films that may be listed."""

_MAX_NON_POOL_FILMS = 500
"""The limit on non-pool candidates, applied separately to club-rated and to popular films."""

_LIKE_THRESHOLD_OFFSET = 0.2
_LOGISTIC_SLOPE = 2.0
"""With this slope the logistic function approximates a Gaussian CDF with σ = 0.85 stars."""

_CLUB_EXPOSURE_WEIGHT = 0.25
_NON_POOL_CLUB_EXPOSURE_WEIGHT = 2
"""The minimum exposure of a film that the whole club has rated, in the pool and outside it."""

_NON_POOL_EXPOSURE_SCALE = 0.25
"""The discount on a non-pool film's popularity, since the exposure model does not cover it."""

_MEMBER_COUNT_DAMPING = 3
"""Added to the member count when computing the fraction of a club that rated a film."""


class CandidateSet:
    """The candidate films for one ranking.

    Each array has length n_candidates: all pool films in pool order, then the non-pool films.
    Those are the films that the club has rated and, if `filters` has film criteria, the most
    popular matches. `eligible_mask` marks the candidates that may be listed.

    Args:
        club: The club, with its community model.
        filters: The genre and year criteria. `min_stars` is left to the caller.
        exclude: The ids of films that must not be listed.
        predicate: An additional eligibility test.
        allowed_films: If given, only these films are eligible, in the pool or outside it.
    """

    def __init__(
        self,
        club: ClubModel,
        filters: Filters,
        exclude: Ints,
        predicate: FilmPredicate | None = None,
        allowed_films: FilmColumns | None = None,
    ) -> None:
        community = self._community = club.community

        def match_films(films: FilmColumns) -> Bools:
            return filters.match_films(films) & (predicate(films) if predicate else True)

        # The appended entry is for row -1, a film that the community model lacks.
        row_mask = np.append(match_films(community.films), False)
        row_mask[community.find_rows(exclude)] = False
        if allowed_films is not None:
            rows = community.find_rows(allowed_films.ids)
            row_mask &= np.isin(np.arange(len(row_mask)), rows)
            non_pool_films = allowed_films.take(community.pool_index_of_row[rows] < 0)
            non_pool_films = non_pool_films.take(
                match_films(non_pool_films) & ~np.isin(non_pool_films.ids, exclude)
            )
        else:
            non_pool_films = _select_club_non_pool_films(club, match_films, exclude)
            if filters.has_film_criteria:
                non_pool_films += _select_popular_non_pool_films(
                    community, row_mask, non_pool_films
                )
        pool, rows = community.pool_films, community.find_rows(non_pool_films.ids)
        self._non_pool_films, self.films = non_pool_films, pool + non_pool_films
        self.eligible_mask = np.append(
            row_mask[community.exposure_model.pool_rows], np.ones(len(non_pool_films), bool)
        )
        exposure_model = community.exposure_model
        self.rows = np.append(exposure_model.pool_rows, rows)
        self._non_pool_exposure = (
            (rows >= 0) * community.expected_counts[rows] * _NON_POOL_EXPOSURE_SCALE
        )
        self._non_pool_exposure *= (
            exposure_model.exposure_rates[0]
            / community.expected_counts[exposure_model.pool_rows[0]]
        )
        self.film_parameters = (
            community.pool_parameters,
            community.get_film_parameters(non_pool_films, rows),
        )
        parts = zip(
            club.get_pool_rating_sums(), club.get_rating_sums(non_pool_films.ids), strict=True
        )
        self.rating_sums = ClubRatingSums(
            *(np.concatenate(part, dtype=np.float32) for part in parts)
        )
        variances = np.concatenate(
            [film_parameters.bias_variance for film_parameters in self.film_parameters]
        )
        biases = np.concatenate([film_parameters.bias for film_parameters in self.film_parameters])
        self.film_bias = biases + compute_bias_update(variances, self.rating_sums)[0]
        # Squared, so that films rated by few members do not displace personalized results.
        self._club_exposure = (
            self.rating_sums.counts / (len(club.members) + _MEMBER_COUNT_DAMPING)
        ) ** 2
        self._club_exposure[: len(pool)] *= _CLUB_EXPOSURE_WEIGHT
        self._club_exposure[len(pool) :] *= _NON_POOL_CLUB_EXPOSURE_WEIGHT

    def predict_stars(self, members: Sequence[MemberModel]) -> Floats:
        """Return the same stars as `predict_ratings`, with shape (n_members, n_candidates)."""
        taste = np.concatenate(
            [
                compute_taste_terms(members, film_parameters)
                for film_parameters in self.film_parameters
            ],
            axis=1,
        )
        return sum_prediction_terms(members, self._community.mean, self.film_bias, taste)

    def compute_like_probability(self, stars: Floats) -> Floats:
        """Approximate the probability of a rating well above the mean, for each of `stars`.

        The formula is `sigmoid(_LOGISTIC_SLOPE * (stars - mean - _LIKE_THRESHOLD_OFFSET))`.
        """
        probabilities: Floats = 1 / (
            1 + np.exp(_LOGISTIC_SLOPE * (self._community.mean + _LIKE_THRESHOLD_OFFSET - stars))
        )
        return probabilities

    def predict_exposure(self, members: Sequence[MemberModel]) -> Floats:
        """Return the mean exposure of `members` to each candidate, with shape (n_candidates,).

        The fraction of the club that rated a film sets a lower bound, which matters for films
        with few or no community ratings.
        """
        rated_pools = [member.rated_pool for member in members]
        pool_exposure = self._community.predict_exposure(rated_pools).mean(axis=0)
        exposure: Floats = np.concatenate([pool_exposure, self._non_pool_exposure])
        return np.maximum(exposure, self._club_exposure)

    def count_raters(self, members: Sequence[MemberModel]) -> Ints:
        """Return how many of `members` have rated each candidate, with shape (n_candidates,)."""
        indices = np.concatenate([member.rated_pool.pool_indices for member in members])
        pool_counts = np.bincount(indices, minlength=len(self._community.pool_films))
        return np.concatenate([pool_counts, count_film_raters(members, self._non_pool_films)])

    def pad_pool_values(self, pool_values: Floats, fill_value: float) -> Floats:
        """Extend `pool_values` to n_candidates entries, with `fill_value` for non-pool films."""
        return np.concatenate(
            [pool_values, np.full(len(self._non_pool_films), fill_value, np.float32)]
        )

    def select_top(self, scores: Floats, mask: Bools, limit: int) -> Ints:
        """Return the indices of the top `limit` eligible candidates in `mask`, by `scores`.

        A tie goes to the lower index, which in the pool is the more popular film.
        """
        indices = np.flatnonzero(self.eligible_mask & mask)
        scores = scores[indices]
        if 0 < limit < len(indices):
            is_top = scores >= np.partition(scores, -limit)[-limit]
            indices, scores = indices[is_top], scores[is_top]
        top_indices: Ints = indices[np.argsort(-scores, kind="stable")[:limit]]
        return top_indices


def count_film_raters(members: Sequence[MemberModel], films: FilmColumns) -> Ints:
    """Return how many of `members` have rated each of `films`, with shape (n_films,)."""
    counts = np.zeros(len(films), np.int64)
    for member in members:
        ids = member.history.films.ids
        counts += ids.searchsorted(films.ids, side="right") - ids.searchsorted(films.ids)
    return counts


def _select_club_non_pool_films(
    club: ClubModel, predicate: FilmPredicate, exclude: Ints
) -> FilmColumns:
    """Select club-rated non-pool films by sum of stars, which reflects both count and mean."""
    films, star_sums = club.list_non_pool_films()
    eligible_indices = np.flatnonzero(
        predicate(films) & (find_sorted_indices(films.ids, np.sort(exclude)) < 0)
    )
    return films.take(
        eligible_indices[
            _select_top_indices(star_sums[eligible_indices], films.ids[eligible_indices])
        ]
    )


def _select_popular_non_pool_films(
    community: CommunityModel, row_mask: Bools, selected_films: FilmColumns
) -> FilmColumns:
    mask = row_mask & (community.pool_index_of_row < 0)
    mask[community.find_rows(selected_films.ids)] = False
    rows = np.flatnonzero(mask)
    return community.films.take(rows[_select_top_indices(community.expected_counts[rows], rows)])


def _select_top_indices(values: Floats, ids: Ints) -> Ints:
    """Return the indices of the `_MAX_NON_POOL_FILMS` largest `values`, in descending order.

    Ties are broken by `ids`, so that the result is independent of the order that members joined in.
    """
    threshold = (
        np.sort(values)[-_MAX_NON_POOL_FILMS] if len(values) > _MAX_NON_POOL_FILMS else -np.inf
    )
    top_indices = np.flatnonzero(values >= threshold)
    return top_indices[np.lexsort((ids[top_indices], -values[top_indices]))[:_MAX_NON_POOL_FILMS]]
