"""Paginated recommendations for one member."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from core.catalogue.film import Film
from core.errors import ErrorCode, MatineeError
from core.models.evidence import PredictionEvidence
from core.models.ratings import Mark
from core.models.requester import Requester
from core.recommend.arrays import FilmColumns, Ints
from core.recommend.baselines import BaselineModel
from core.recommend.methods import Method
from core.recommend.ranking.filters import Filters
from core.recommend.ranking.member_ranking import RankingMode
from core.runtime.contexts import PredictionContext, Profile
from core.selection.diversity import ViewingRecord
from core.selection.film_filter import FilmFilter
from core.selection.list_candidates import rank_candidates
from core.services.predictions.estimates import Estimate, estimate_ratings, fit_club_baseline
from core.services.predictions.evidence import find_unverified_ids
from core.services.predictions.pages import build_diverse_pages
from core.services.predictions.possibly_seen import find_possibly_seen_ids
from core.services.predictions.reasons import (
    RatingReason,
    SimilarityReason,
    is_comparable,
    select_reasons,
)
from core.services.service import Service

PAGE_SIZE = 5
MAX_PAGES = 40

PageFilmIds = list[list[int]]
"""The film ids on each page of a list that has been shown so far."""

_PageFiller = Callable[[list[int], int], list[int]]
"""A function of (page, size) that extends the page's film ids to `size` from a ranking."""


class RecommendationQuery(NamedTuple):
    method: Method = Method.TASTE
    mode: RankingMode = RankingMode.BEST_BETS
    filters: Filters = Filters()
    include_rewatches: bool = False


@dataclass(frozen=True, slots=True)
class Recommendation:
    film: Film
    estimate: Estimate
    reason: RatingReason | SimilarityReason | None
    evidence: PredictionEvidence
    requester_stars: float | None
    is_on_watchlist: bool


@dataclass(frozen=True, slots=True)
class RecommendationPage:
    profile: Profile
    seed_film: Film | None
    recommendations: list[Recommendation]
    has_more: bool
    pages: PageFilmIds
    topic_name: str | None
    is_seed_comparable: bool


class RecommendationService(Service):
    async def get_page(
        self,
        requester: Requester,
        query: RecommendationQuery,
        seed_film_id: int,
        page_index: int,
        previous_pages: Sequence[list[int]] = (),
    ) -> RecommendationPage:
        """Return the page at the zero-based `page_index` of the requester's recommendations.

        `seed_film_id` is the film of the `like` option, or 0 if there is none. Every rating changes
        the ranking, so the films in `previous_pages` stay on their pages while they match `query`,
        and the new ranking fills only the gaps.

        Raise `MatineeError` if a baseline method is combined with a mode or a seed film, or if the
        seed film has neither genres nor evidence.
        """
        context = await self._contexts.get_context(requester)
        marked_ids = await self._contexts.get_requester_marks(context)
        profile, seed_film = (
            context.requester_profile,
            context.get_film(seed_film_id) if seed_film_id else None,
        )
        seen_ids = np.concatenate([profile.member.history.films.ids, marked_ids[Mark.SEEN]])
        unverified_ids = np.setdiff1d(
            find_unverified_ids(context), np.append(seen_ids, marked_ids[Mark.WATCHLIST])
        )
        exclude = np.concatenate([marked_ids[Mark.DISMISSED], unverified_ids])
        if not query.include_rewatches:
            possibly_seen = np.setdiff1d(
                await find_possibly_seen_ids(self._db, context, [requester.person_id]),
                np.append(marked_ids[Mark.WATCHLIST], marked_ids[Mark.UNSEEN]),
            )
            exclude = np.concatenate([exclude, seen_ids, possibly_seen])
        if query.method is not Method.TASTE and (
            seed_film or query.mode is not RankingMode.BEST_BETS
        ):
            raise MatineeError(
                f"The options mode and like need the taste method, not {query.method}.",
                ErrorCode.UNSUPPORTED_BY_METHOD,
            )
        if seed_film and not seed_film.genres and context.get_evidence(seed_film).is_insufficient:
            raise MatineeError(
                "I know nothing of that film yet, so I can't tell what is like it.",
                ErrorCode.INSUFFICIENT_DATA,
            )
        baseline = await fit_club_baseline(context, query.method)
        catalogue, filters = context.dataset.catalogue, query.filters
        film_filter = FilmFilter(
            catalogue, self._clock(), filters, query.mode is RankingMode.NEW_RELEASES
        )
        allowed_films = (
            context.get_film_columns(marked_ids[Mark.WATCHLIST])
            if query.mode is RankingMode.WATCHLIST
            else None
        )

        previous_ids = np.fromiter(chain(*previous_pages), int)
        retained_ids = (
            _filter_eligible_ids(context, baseline, film_filter, previous_ids, exclude)
            if previous_pages
            else []
        )
        viewing_record = ViewingRecord.from_member(
            profile.member.history, seen_ids, seed_film_id or None
        )
        if allowed_films is not None:
            retained_ids = [film_id for film_id in retained_ids if film_id in allowed_films.ids]
        elif not baseline:
            retained_ids = [
                film_id
                for film_id in retained_ids
                if not viewing_record.should_reject_sequel(catalogue, film_id)
            ]
        exclude = np.append(exclude, np.array(retained_ids, int))
        pages = [[film_id for film_id in ids if film_id in retained_ids] for ids in previous_pages]
        pages += [[] for _ in range(len(pages), page_index + 1)]
        # Rank one extra film to determine `has_more`.
        limit = len(pages) * PAGE_SIZE + 1
        if baseline:
            fill_page = _build_baseline_filler(context, baseline, film_filter, exclude, limit)
        else:
            fill_page = _build_taste_filler(
                context,
                query.mode,
                film_filter,
                seed_film,
                viewing_record,
                exclude,
                limit,
                allowed_films,
            )
        for index, ids in enumerate(pages[: page_index + 1]):
            pages[index] = fill_page(ids, PAGE_SIZE if index == page_index or not ids else 0)
        has_more = page_index + 1 < MAX_PAGES and bool(
            any(pages[page_index + 1 :]) or fill_page([], 1)
        )

        films = [context.get_film(film_id) for film_id in pages[page_index]]
        predicted = estimate_ratings(context, profile, films, baseline)
        reasons = {} if baseline else select_reasons(context, films, seed_film)
        recommendations = [
            Recommendation(
                film,
                predicted[i],
                reasons.get(film.id),
                context.get_evidence(film),
                profile.find_stars(film.id),
                film.id in marked_ids[Mark.WATCHLIST],
            )
            for i, film in enumerate(films)
        ]
        is_seed_comparable = seed_film is None or is_comparable(context, seed_film)
        return RecommendationPage(
            profile,
            seed_film,
            recommendations,
            has_more,
            pages,
            film_filter.topic_name,
            is_seed_comparable,
        )


def _filter_eligible_ids(
    context: PredictionContext,
    baseline: BaselineModel | None,
    film_filter: FilmFilter,
    ids: Ints,
    exclude: Ints,
) -> list[int]:
    """Return the `ids` that exist, are not excluded, and pass `film_filter` and `min_stars`."""
    films = [*filter(None, map(context.find_film, ids[~np.isin(ids, exclude)].tolist()))]
    films = film_filter.filter_films(films)
    if films and (min_stars := film_filter.filters.min_stars):
        predicted = estimate_ratings(context, context.requester_profile, films, baseline)
        films = [
            film
            for film, estimate in zip(films, predicted, strict=True)
            if estimate.stars >= min_stars
        ]
    return [film.id for film in films]


def _build_taste_filler(
    context: PredictionContext,
    mode: RankingMode,
    film_filter: FilmFilter,
    seed_film: Film | None,
    viewing_record: ViewingRecord,
    exclude: Ints,
    limit: int,
    allowed_films: FilmColumns | None,
) -> _PageFiller:
    ranked_films = rank_candidates(
        context.requester_profile.member,
        context.club,
        film_filter,
        limit,
        exclude=exclude,
        allowed_films=allowed_films,
        seed_film=seed_film,
        mode=mode,
    )
    if allowed_films is not None:  # A watchlist is exempt from the diversity and sequel rules.
        return _build_sequential_filler(ranked_films.ids.tolist())
    return build_diverse_pages(context, film_filter, ranked_films, viewing_record).fill_page


def _build_baseline_filler(
    context: PredictionContext,
    baseline: BaselineModel,
    film_filter: FilmFilter,
    exclude: Ints,
    limit: int,
) -> _PageFiller:
    """Return a filler that follows the baseline's ranking, without the diversity rules."""
    profile = context.requester_profile
    rated_films = context.club.get_rating_totals()[0] + profile.member.history.films
    ranked_ids = np.array(baseline.rank_films(profile.person_id))
    eligible_ids = ranked_ids[
        np.isin(ranked_ids, rated_films.ids[film_filter.compute_mask(rated_films)])
        & ~np.isin(ranked_ids, exclude)
    ]
    return _build_sequential_filler(
        _filter_eligible_ids(context, baseline, film_filter, eligible_ids[:limit], exclude)
    )


def _build_sequential_filler(film_ids: list[int]) -> _PageFiller:
    remaining_ids = iter(film_ids)
    return lambda page, size: [*page, *islice(remaining_ids, max(size - len(page), 0))]
