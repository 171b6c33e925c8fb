"""The year in review of a club or of one person."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from core.catalogue.film import Film
from core.models.requester import Requester
from core.runtime.contexts import PredictionContext, Profile
from core.services.predictions.biases import NamedBias
from core.services.service import Service
from core.services.stats import highlights
from core.services.stats.boards import MIN_NIGHT_COUNT, LeaderboardRow, rank_pickers
from core.services.stats.highlights import (
    MIN_DISAGREEMENT_STARS,
    Accuracy,
    DirectorSummary,
    DivisiveFilm,
    MemberPair,
    OutlierRating,
    RatedFilm,
)
from core.services.stats.night_table import NightTable, load_night_table
from core.storage.queries.clubs import club_settings
from core.storage.queries.ratings import viewings
from core.storage.queries.ratings.viewings import Viewing
from core.time_parser.parser import to_local_datetime, to_timestamp

FIRST_YEAR, LAST_YEAR = 1971, 2999
MIN_FILM_COUNT = 5
"""The minimum number of rated films for a person's best, worst, outlier and bias highlights."""
_MIN_COMMUNITY_RATING_COUNT = 50
_DEFAULT_MEAN_STARS = 3.5
_MIN_BIAS_DIFFERENCE = 0.1


@dataclass(frozen=True, slots=True)
class YearReview:
    """The statistics of one year. A highlight is None if there is too little data for it."""

    year: int
    profile: Profile | None
    """The reviewed person's profile, or None for a club's review."""
    monthly_counts: list[int]
    """The number of films in each month, starting with January."""
    hours: float
    rating_count: int
    best_and_worst: tuple[RatedFilm, RatedFilm] | None
    outlier_rating: OutlierRating | None
    picker: LeaderboardRow | None
    closest_pair: MemberPair | None
    directors: list[DirectorSummary]
    accuracy: Accuracy | None
    divisive_film: DivisiveFilm | None = None
    bias_extremes: tuple[NamedBias, NamedBias] | None = None
    bias: float | None = None
    is_over: bool = True
    omitted_count: int = 0
    """The number of films omitted because their date is that of a bulk entry, not of a viewing."""

    @property
    def film_count(self) -> int:
        return sum(self.monthly_counts)


class YearReviewService(Service):
    async def get_review(
        self, requester: Requester, person_id: int | None, year: int
    ) -> YearReview:
        """Return the review of `person_id`, or of the club if it is None.

        `year` 0 selects the current year or, in January, the previous year if that had any films.
        """
        time_zone = (await club_settings.get_club_settings(self._db, requester.scope_id)).time_zone
        today = to_local_datetime(self._clock(), time_zone)
        if (
            not year
            and today.month == 1
            and (
                previous_review := await self.get_review(requester, person_id, today.year - 1)
            ).film_count
        ):
            return previous_review
        year = year or today.year
        if person_id is None:
            review = await self._load_club_review(requester, year, time_zone)
        else:
            review = await self._load_person_review(requester, person_id, year, time_zone)
        return replace(review, is_over=year < today.year)

    async def _load_club_review(
        self, requester: Requester, year: int, time_zone: str
    ) -> YearReview:
        context = await self._contexts.get_context(requester.as_public())
        table = await load_night_table(self._db, context, *get_year_range(year, time_zone))
        bias_extremes = _find_bias_extremes(context, table)
        return await asyncio.to_thread(
            _build_club_review, context, table, year, time_zone, bias_extremes
        )

    async def _load_person_review(
        self, requester: Requester, person_id: int, year: int, time_zone: str
    ) -> YearReview:
        context = await self._contexts.get_context(requester)
        profile = context.get_profile(person_id)
        time_range, viewer_club_id = (
            get_year_range(year, time_zone),
            None if profile.is_reader else requester.club_id,
        )
        year_viewings = await viewings.list_viewings_between(
            self._db, person_id, *time_range, viewer_club_id=viewer_club_id, time_zone=time_zone
        )
        table = (
            await load_night_table(self._db, context, *time_range) if requester.is_in_club else None
        )
        return await asyncio.to_thread(
            _build_person_review, context, profile, year_viewings, table, year, time_zone
        )


def get_year_range(year: int, time_zone: str) -> tuple[int, int]:
    """Return the Unix timestamps of the start of `year` and of the next year in `time_zone`."""
    start, end = (
        datetime.fromisoformat(f"{boundary_year}-01-01") for boundary_year in (year, year + 1)
    )
    return to_timestamp(start, time_zone), to_timestamp(end, time_zone)


def _build_club_review(
    context: PredictionContext,
    table: NightTable,
    year: int,
    time_zone: str,
    bias_extremes: tuple[NamedBias, NamedBias] | None,
) -> YearReview:
    catalogue, picker_rows = context.dataset.catalogue, rank_pickers(table)
    verdicts = {
        night.film: RatedFilm(night.film, average)
        for night, average in zip(table.nights, table.averages, strict=True)
        if average
    }
    return YearReview(
        year,
        None,
        _count_by_month((night.starts_at for night in table.nights), time_zone),
        highlights.compute_total_hours(catalogue, [night.film for night in table.nights]),
        int(table.counts.sum()),
        highlights.find_best_and_worst(table),
        highlights.find_outlier_rating(table),
        picker_rows[0] if len(picker_rows) > 1 else None,
        highlights.find_closest_pair(table),
        highlights.find_favourite_directors(catalogue, [*verdicts.values()]),
        highlights.compute_accuracy(table.stars, table.predicted),
        divisive_film=highlights.find_divisive_film(table),
        bias_extremes=bias_extremes,
    )


def _find_bias_extremes(
    context: PredictionContext, table: NightTable
) -> tuple[NamedBias, NamedBias] | None:
    """Return the members with the lowest and highest bias, as /bias shows it.

    Only members who rated at least `MIN_NIGHT_COUNT` nights are considered. Return None if their
    biases span less than `_MIN_BIAS_DIFFERENCE`.
    """
    regulars = [
        NamedBias(
            table.person_ids[row],
            table.names[row],
            context.get_club_visible_member(table.person_ids[row]).bias,
        )
        for row in np.flatnonzero(table.rated_mask.sum(axis=1) >= MIN_NIGHT_COUNT).tolist()
    ]
    regulars.sort(key=lambda named_bias: named_bias.bias)
    if not regulars or regulars[-1].bias - regulars[0].bias < _MIN_BIAS_DIFFERENCE:
        return None
    return regulars[0], regulars[-1]


def _build_person_review(
    context: PredictionContext,
    profile: Profile,
    year_viewings: list[Viewing],
    table: NightTable | None,
    year: int,
    time_zone: str,
) -> YearReview:
    catalogue, person_id = context.dataset.catalogue, profile.person_id
    # A film counts once, in the month in which it was first watched that year.
    first_viewings: dict[Film, Viewing] = {}
    for item in year_viewings:
        if item.is_date_reliable and (film := context.find_film(item.film_id)):
            first_viewings.setdefault(film, item)
    rated_films = [
        RatedFilm(film, item.stars) for film, item in first_viewings.items() if item.stars
    ]
    community_stats = {item: catalogue.get_rating_summary(item.film.id) for item in rated_films}
    stars, predicted = (
        np.array([(item.stars, item.predicted) for item in first_viewings.values()], float)
        .reshape(-1, 2)
        .T
    )
    # Break ties between equal stars by the community's mean rating.
    ranked_films = sorted(
        rated_films, key=lambda item: (item.stars, community_stats[item][1] or _DEFAULT_MEAN_STARS)
    )
    has_enough_ratings = len(rated_films) >= MIN_FILM_COUNT
    picker_rows = (
        row for row in (rank_pickers(table) if table else []) if row.person_id == person_id
    )
    return YearReview(
        year,
        profile,
        _count_by_month((item.watched_at for item in first_viewings.values()), time_zone),
        highlights.compute_total_hours(catalogue, [*first_viewings]),
        len(rated_films),
        (ranked_films[-1], ranked_films[0])
        if has_enough_ratings and ranked_films[-1].stars > ranked_films[0].stars
        else None,
        _find_community_outlier(profile.name, community_stats) if has_enough_ratings else None,
        next(picker_rows, None),
        highlights.find_closest_pair(table, person_id) if table else None,
        highlights.find_favourite_directors(catalogue, rated_films),
        highlights.compute_accuracy(stars, predicted),
        bias=profile.member.bias if has_enough_ratings else None,
        omitted_count=len(
            {item.film_id for item in year_viewings} - {film.id for film in first_viewings}
        ),
    )


def _find_community_outlier(
    name: str, community_stats: dict[RatedFilm, tuple[int, float]]
) -> OutlierRating | None:
    outliers = [
        OutlierRating(name, item.film, item.stars, mean)
        for item, (count, mean) in community_stats.items()
        if count >= _MIN_COMMUNITY_RATING_COUNT and abs(item.stars - mean) >= MIN_DISAGREEMENT_STARS
    ]
    return max(outliers, key=lambda item: abs(item.stars - item.others_mean), default=None)


def _count_by_month(timestamps: Iterable[int], time_zone: str) -> list[int]:
    monthly_counts = Counter(
        to_local_datetime(timestamp, time_zone).month for timestamp in timestamps
    )
    return [monthly_counts[month] for month in range(1, 13)]
