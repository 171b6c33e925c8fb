"""Ranks the candidates from which `DiversePaginator` fills a list."""

import numpy as np

from core.catalogue.film import Film, build_film_columns
from core.recommend.arrays import FilmColumns, Ints
from core.recommend.club import ClubModel
from core.recommend.member import MemberModel
from core.recommend.ranking.member_ranking import RankingMode, rank_films
from core.selection.diversity import EXTRA_CANDIDATE_COUNT
from core.selection.film_filter import FilmFilter


def count_candidates(film_count: int) -> int:
    """Return how many films to rank so that `DiversePaginator` can list `film_count` of them."""
    return 2 * film_count + EXTRA_CANDIDATE_COUNT


def rank_candidates(
    member: MemberModel,
    club: ClubModel,
    film_filter: FilmFilter,
    film_count: int,
    *,
    exclude: Ints,
    allowed_films: FilmColumns | None,
    seed_film: Film | None,
    mode: RankingMode = RankingMode.BEST_BETS,
) -> FilmColumns:
    """Rank enough films that pass `film_filter` for `DiversePaginator` to list `film_count`.

    See `rank_films` for the keyword arguments.
    """
    catalogue = film_filter.catalogue
    similarities = catalogue.compute_topic_similarity(seed_film.id) if seed_film else None
    if similarities is not None:
        # Reindex from catalogue rows to community rows. A film outside the catalogue has row -1.
        similarities = np.pad(similarities, (0, 1))[catalogue.find_rows(club.community.films.ids)]
    return rank_films(
        member,
        club,
        limit=count_candidates(film_count),
        mode=mode,
        filters=film_filter.filters,
        exclude=exclude,
        predicate=film_filter.compute_mask,
        allowed_films=allowed_films,
        seed_films=build_film_columns([seed_film]) if seed_film else None,
        topic_similarity=similarities,
    )
