"""Rating elicitation (active learning): selection of the films that `/quickrate` asks about."""

import numpy as np

from core.recommend.arrays import Floats, Ints
from core.recommend.community import CommunityModel, FilmParameters
from core.recommend.member import MemberModel, compute_rating_precisions
from core.recommend.ranking.candidates import NO_FILMS

_CANDIDATE_COUNT = 300
"""The number of films, by descending seen probability, whose variance reduction is computed."""

_FIRST_DECADE = 1960
"""Earlier decades are merged into this one."""

_RECENT_PERIOD_YEARS = 2
_POPULARITY_EQUALIZATION_EXPONENT = 0.75
"""At 1, the most popular film of every period would be scaled to the same exposure rate."""

_SEEN_ODDS_EXPONENT = 0.75
"""The exponent of a period's smoothed odds of "seen", as a multiplier of its films' weights."""

_UNEXPLORED_PERIOD_BOOST = 1_000


def select_elicitation_films(
    member: MemberModel, community: CommunityModel, exclude: Ints, limit: int, skip: Ints = NO_FILMS
) -> Ints:
    """Return the ids of the unrated pool films whose ratings would be most informative.

    A film's score is the probability that the member has seen it, times the reduction in
    prediction variance that its rating would give over the films that they have probably seen:

        score[j] = P(j) Σ_i P(i) (z_iᵀ C z_j)² / var(rating of j)

    z is a film's loadings and C is `member.covariance`.

    Args:
        member: The member to ask.
        community: The community model.
        exclude: The ids of films that the member has not seen. They also inform P.
        limit: The maximum number of ids, which are returned by descending score.
        skip: The ids of films to omit without informing P.
    """
    rated_indices = member.rated_pool.pool_indices
    unseen_indices, skipped_indices = (
        community.get_pool_indices(community.find_rows(ids)) for ids in (exclude, skip)
    )
    seen_probabilities = community.exposure_model.estimate_seen_probabilities(
        rated_indices, unseen_indices
    )
    seen_probabilities[np.concatenate([rated_indices, unseen_indices, skipped_indices])] = 0
    if not seen_probabilities.any():
        return NO_FILMS
    seen_probabilities = seen_probabilities * _compute_period_weights(
        community, rated_indices, unseen_indices, np.flatnonzero(seen_probabilities)
    )
    candidate_count = min(max(limit, _CANDIDATE_COUNT), int(np.count_nonzero(seen_probabilities)))
    indices = np.sort(np.argpartition(-seen_probabilities, candidate_count - 1)[:candidate_count])
    seen_probabilities, film_parameters = (
        seen_probabilities[indices],
        FilmParameters(*(parameter[indices] for parameter in community.pool_parameters)),
    )

    # A rating of film j lowers the variance for film i by cov(i, j)² / var(rating of j).
    cross_covariances = film_parameters.loadings @ member.covariance
    loading_moments = (film_parameters.loadings.T * seen_probabilities) @ film_parameters.loadings
    variance_reductions = np.einsum(
        "ij,ij->i", cross_covariances @ loading_moments, cross_covariances
    )
    variance_reductions /= member.compute_posterior_variance(
        film_parameters
    ) + 1 / compute_rating_precisions(community, film_parameters)
    top_indices = np.argsort(-seen_probabilities * variance_reductions, kind="stable")[:limit]
    film_ids: Ints = community.pool_films.ids[indices[top_indices]]
    return film_ids


def _compute_period_weights(
    community: CommunityModel, rated_indices: Ints, unseen_indices: Ints, eligible_indices: Ints
) -> Floats:
    """Return a multiplier of each pool film's seen probability, with shape (n_pool,).

    It depends on the film's period, which is a decade or the newest years. The community's raters
    are mostly of a different generation than the member, so a period without answers is boosted,
    and any other is weighted by the member's odds of having seen its films.
    """
    years, exposure_rates = community.pool_films.years, community.exposure_model.exposure_rates
    periods = (years.clip(_FIRST_DECADE) - _FIRST_DECADE) // 10
    periods[years > years[eligible_indices].max() - _RECENT_PERIOD_YEARS] = periods.max() + 1
    # The pool is sorted by popularity, so each period's first film is its most popular.
    _, top_film_indices, periods = np.unique(periods, return_index=True, return_inverse=True)
    seen_counts, unseen_counts = (
        np.bincount(periods[indices], minlength=len(top_film_indices))
        for indices in (rated_indices, unseen_indices)
    )
    weights = (
        exposure_rates[0] / exposure_rates[top_film_indices]
    ) ** _POPULARITY_EQUALIZATION_EXPONENT * (
        (seen_counts + 1) / (unseen_counts + 1)
    ) ** _SEEN_ODDS_EXPONENT
    film_weights: Floats = np.where(
        seen_counts + unseen_counts, weights, _UNEXPLORED_PERIOD_BOOST * weights
    )[periods]
    return film_weights
