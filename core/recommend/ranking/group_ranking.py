"""Group recommendation: aggregation of several members' predictions into one ranking."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from core.recommend.arrays import Bools, FilmColumns, Floats, Ints, RatingHistory
from core.recommend.club import ClubModel
from core.recommend.member import MemberModel, fit_member
from core.recommend.prediction import predict_stars_matrix
from core.recommend.ranking.candidates import (
    NO_FILMS,
    CandidateSet,
    FilmPredicate,
    count_film_raters,
)
from core.recommend.ranking.filters import NO_FILTERS, Filters
from core.recommend.ranking.recency_quota import merge_recent_films

_NEW_FILM_TIER_SIZE = 10
_TIER_SIZE = 100
"""Ranking by stars alone favours obscure films. Candidates are therefore retrieved by exposure and
like probability in tiers of this size, and the group score orders them only within a tier."""

_MEMBER_BATCH_SIZE = 32
"""The number of members whose predictions for all candidates are in memory at once."""

_MIN_PREDICTION_WEIGHT = 0.25
"""The weight of the lowest prediction (least misery) in the fair score. The mean has the rest."""

_ANY_SEEN_PENALTY, _ALL_SEEN_PENALTY = 0.25, 1.0
"""The fair score loses `_ANY_SEEN_PENALTY + _ALL_SEEN_PENALTY * seen_fraction` for a seen film."""


class GroupObjective(StrEnum):
    FAIR = "fair"
    AVERAGE = "average"


@dataclass(frozen=True, slots=True)
class GroupScores:
    """A group's aggregated predictions. Each array has shape (n_films,)."""

    average: Floats
    minimum: Floats
    seen_counts: Ints
    """The number of members who have rated the film."""
    score: Floats
    """The ranking score under the `GroupObjective`, in stars."""


def score_for_group(
    members: Sequence[MemberModel],
    club: ClubModel,
    films: FilmColumns,
    objective: GroupObjective = GroupObjective.FAIR,
    weights: Floats | None = None,
) -> GroupScores:
    """Aggregate the members' predictions for `films`.

    The `AVERAGE` score is the weighted mean prediction. The `FAIR` score is
    `0.75 * weighted mean + 0.25 * minimum`, minus a penalty if members have rated the film.

    Args:
        members: The group. If it is empty, one member without ratings is used.
        club: The club, with its community model.
        films: The films to score.
        objective: The formula of `GroupScores.score`.
        weights: Member weights, shape (n_members,), or None for equal weights. They affect
            `score` but not `average`.
    """
    members = members or [_build_cold_start_member(club)]
    stars = predict_stars_matrix(members, club, films)
    average, minimum, seen_counts = (
        stars.mean(axis=0),
        stars.min(axis=0),
        count_film_raters(members, films),
    )
    weighted_average = average if weights is None else weights @ stars / weights.sum()
    return GroupScores(
        average,
        minimum,
        seen_counts,
        _compute_group_score(objective, weighted_average, minimum, seen_counts / len(members)),
    )


def rank_for_group(
    members: Sequence[MemberModel],
    club: ClubModel,
    *,
    limit: int,
    objective: GroupObjective = GroupObjective.FAIR,
    filters: Filters = NO_FILTERS,
    exclude: Ints = NO_FILMS,
    predicate: FilmPredicate | None = None,
    weights: Floats | None = None,
) -> FilmColumns:
    """Return up to `limit` films for the group, best first.

    Films are ordered by the score of `score_for_group` within tiers (see `_TIER_SIZE`), and then
    `merge_recent_films` applies the recency quota. `filters.min_stars` is compared with the
    unweighted mean prediction. See `CandidateSet` for `exclude` and `predicate`.
    """
    members = members or [_build_cold_start_member(club)]
    candidates = CandidateSet(club, filters, exclude, predicate)
    member_weights = np.ones(len(members)) if weights is None else weights
    average, weighted_average, exposure = np.zeros((3, len(candidates.films)))
    minimum = np.full(len(candidates.films), np.inf)
    for start in range(0, len(members), _MEMBER_BATCH_SIZE):
        batch = members[start : start + _MEMBER_BATCH_SIZE]
        stars = candidates.predict_stars(batch)
        average += stars.sum(axis=0) / len(members)
        weighted_average += (
            member_weights[start : start + _MEMBER_BATCH_SIZE] / member_weights.sum()
        ).astype(stars.dtype) @ stars
        minimum = np.minimum(minimum, stars.min(axis=0))
        exposure += len(batch) * candidates.predict_exposure(batch)
    seen_fraction = candidates.count_raters(members) / len(members)
    scores = _compute_group_score(objective, weighted_average, minimum, seen_fraction)
    retrieval_scores = exposure * candidates.compute_like_probability(scores) ** 2

    def select_top(mask: Bools) -> Ints:
        indices = candidates.select_top(retrieval_scores, mask, limit + -limit % _TIER_SIZE)
        # Few new films have much exposure, so obscure ones would lead a large tier.
        are_all_new = (candidates.films.years[indices] > club.community.latest_year).all()
        tiers = np.arange(len(indices)) // (_NEW_FILM_TIER_SIZE if are_all_new else _TIER_SIZE)
        return indices[np.lexsort((-scores[indices], tiers))[:limit]]

    films, mask = candidates.films, candidates.eligible_mask & (average >= filters.min_stars)
    return films.take(
        merge_recent_films(select_top, mask, films.years, members, club.community.latest_year)
    )


def _compute_group_score(
    objective: GroupObjective, average: Floats, minimum: Floats, seen_fraction: Floats
) -> Floats:
    if objective is GroupObjective.AVERAGE:
        return average
    seen_penalty = _ANY_SEEN_PENALTY * (seen_fraction > 0) + _ALL_SEEN_PENALTY * seen_fraction
    score: Floats = (
        (1 - _MIN_PREDICTION_WEIGHT) * average + _MIN_PREDICTION_WEIGHT * minimum - seen_penalty
    )
    return score


def _build_cold_start_member(club: ClubModel) -> MemberModel:
    """Return the model of a member without ratings, as a substitute for an empty group."""
    community = club.community
    return fit_member(community, RatingHistory(community.films.take(NO_FILMS), np.empty(0)))
