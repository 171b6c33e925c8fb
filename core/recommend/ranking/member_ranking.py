"""Top-N recommendation for one member, in each `RankingMode`."""

from enum import StrEnum

import numpy as np

from core.recommend.arrays import Bools, FilmColumns, Floats, Ints
from core.recommend.club import ClubModel
from core.recommend.community import CommunityModel
from core.recommend.features import compute_genre_overlap
from core.recommend.member import MemberModel
from core.recommend.ranking.candidates import NO_FILMS, CandidateSet, FilmPredicate
from core.recommend.ranking.filters import NO_FILTERS, Filters
from core.recommend.ranking.recency_quota import merge_recent_films

__all__ = ["Filters", "RankingMode", "rank_films"]

_MAX_GEM_POPULARITY_QUANTILE = 0.45
"""A hidden gem is a pool film whose `pool_popularity_quantiles` value is below this."""

_MIN_FAVOURITE_STARS = 3.5
"""The minimum mean club rating of a club favourite."""

_CLUB_MEAN_DAMPING = 2
"""Pseudo-ratings at the community mean, so that one high rating does not outrank five."""

_HALF_WEIGHT_BIAS_VARIANCE = 0.05
"""The bias variance at which similarity is halved: that of a film with about one rating."""

_HALF_SIMILARITY_YEARS = 8
"""The difference in release years at which similarity to an unrated seed film is halved."""

_TOPIC_SIMILARITY_EXPONENT = 1.5


class RankingMode(StrEnum):
    BEST_BETS = "best"
    HIDDEN_GEMS = "gems"
    CLUB_FAVOURITES = "club"
    NEW_RELEASES = "new"
    """The score of `BEST_BETS`. The caller's `predicate` restricts the films to new ones."""
    WATCHLIST = "watchlist"
    """Ranked by prediction alone. The caller passes the watchlist as `allowed_films`."""


def rank_films(
    member: MemberModel,
    club: ClubModel,
    *,
    limit: int,
    mode: RankingMode = RankingMode.BEST_BETS,
    filters: Filters = NO_FILTERS,
    exclude: Ints = NO_FILMS,
    predicate: FilmPredicate | None = None,
    allowed_films: FilmColumns | None = None,
    seed_films: FilmColumns | None = None,
    topic_similarity: Floats | None = None,
) -> FilmColumns:
    """Return up to `limit` films for `member`, best first.

    The default score is exposure times like probability. docs/developers/lists.md has the formula
    of each mode.

    Args:
        member: The member to rank for.
        club: The club, with its community model.
        limit: The maximum number of films.
        mode: The scoring formula.
        filters: The genre, year and `min_stars` criteria.
        exclude: The ids of films to omit. Rated films are omitted only if they are included here.
        predicate: An additional eligibility test.
        allowed_films: If given, only these films are ranked.
        seed_films: If given, similarity to these films is scored too, and they are omitted.
        topic_similarity: Each film's topic similarity to `seed_films`, indexed by community row.
    """
    community = club.community
    if seed_films is not None:
        exclude = np.concatenate([exclude, seed_films.ids])
    candidates = CandidateSet(club, filters, exclude, predicate, allowed_films)
    [stars] = candidates.predict_stars([member])
    mask = candidates.eligible_mask & (stars >= filters.min_stars)
    match mode:
        case RankingMode.BEST_BETS | RankingMode.NEW_RELEASES:
            scores = candidates.predict_exposure([member]) * candidates.compute_like_probability(
                stars
            )
        case RankingMode.WATCHLIST:
            scores = candidates.compute_like_probability(stars)
        case RankingMode.HIDDEN_GEMS:
            mask &= (
                candidates.pad_pool_values(community.pool_popularity_quantiles, 1)
                < _MAX_GEM_POPULARITY_QUANTILE
            )
            scores = (
                np.sqrt(candidates.predict_exposure([member]))
                * candidates.compute_like_probability(stars) ** 3
            )
        case RankingMode.CLUB_FAVOURITES:
            counts, sums = candidates.rating_sums.counts, candidates.rating_sums.star_sums
            mask &= (counts > 0) & (sums >= _MIN_FAVOURITE_STARS * counts)
            damped_club_means = (sums + _CLUB_MEAN_DAMPING * community.mean) / (
                counts + _CLUB_MEAN_DAMPING
            )
            scores = candidates.compute_like_probability(
                damped_club_means
            ) ** 3 * candidates.compute_like_probability(stars)
    if seed_films is not None:
        # Multiply by the like probability again, or a poor sequel would lead on similarity alone.
        scores = np.cbrt(scores) * candidates.compute_like_probability(stars)
        scores *= _compute_similarity(community, candidates, seed_films)
        if topic_similarity is not None:
            scores *= (
                1 + np.pad(topic_similarity, (0, 1))[candidates.rows]
            ) ** _TOPIC_SIMILARITY_EXPONENT

    def select_top(mask: Bools) -> Ints:
        return candidates.select_top(scores, mask, limit)

    films = candidates.films
    if mode is RankingMode.BEST_BETS and seed_films is None:
        return films.take(
            merge_recent_films(select_top, mask, films.years, [member], community.latest_year)
        )
    return films.take(select_top(mask))


def _compute_similarity(
    community: CommunityModel, candidates: CandidateSet, seed_films: FilmColumns
) -> Floats:
    """Return each candidate's similarity to `seed_films` in exposure and genres."""
    rows = community.find_rows(seed_films.ids)
    query_embedding = community.get_film_parameters(seed_films, rows).similarity_embedding.mean(
        axis=0
    )
    embedding_similarity = np.concatenate(
        [
            film_parameters.similarity_embedding @ query_embedding
            for film_parameters in candidates.film_parameters
        ]
    )
    overlap = compute_genre_overlap(
        candidates.films.genres, np.bitwise_or.reduce(seed_films.genres)
    )
    if np.any((rows >= 0) & (community.rating_counts[rows] > 0)):
        # The embedding of a film with few ratings is mostly noise, so shrink its similarity.
        variances = np.concatenate(
            [film_parameters.bias_variance for film_parameters in candidates.film_parameters]
        )
        weights = (
            np.maximum(embedding_similarity / (1 + variances / _HALF_WEIGHT_BIAS_VARIANCE), 0.01)
            ** 4
        )
    else:
        # An unrated seed's embedding is an estimate that is similar for all new films, so genres
        # and year get more weight.
        year_differences = (
            np.abs(candidates.films.years - seed_films.years.max()) * seed_films.years.any()
        )
        weights = (
            np.maximum(embedding_similarity, 0.01)
            * overlap**2
            / (1 + year_differences / _HALF_SIMILARITY_YEARS)
        )
    similarity: Floats = weights * overlap
    return similarity
