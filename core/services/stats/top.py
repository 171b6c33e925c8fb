"""The ranking of a club's top films by damped mean rating."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.catalogue.film import Film
from core.errors import ErrorCode, MatineeError
from core.models.paging import Page, locate_page
from core.models.requester import Requester
from core.recommend.arrays import FilmColumns, Floats, Ints
from core.recommend.damping import compute_damped_means
from core.recommend.ranking.filters import Filters
from core.runtime.contexts import PredictionContext
from core.selection.film_filter import FilmFilter
from core.services.service import Service
from core.services.stats.night_table import ALL_TIME, load_night_table

PAGE_SIZE = 10


@dataclass(frozen=True, slots=True)
class RankedFilm:
    film: Film
    average: float
    count: int


class TopFilmsPage(NamedTuple):
    page: Page[RankedFilm]
    topic_name: str | None


class TopFilmsService(Service):
    async def list_top_films(
        self, requester: Requester, filters: Filters, page_index: int, *, nights_only: bool
    ) -> TopFilmsPage:
        """Return a page of films ranked by the damped mean of the ratings visible to the club.

        With `nights_only`, rank by the verdicts of the club's nights instead.
        """
        if not requester.is_in_club:
            raise MatineeError(
                "/top ranks a club's films. Here, try /ratings sort:highest.", ErrorCode.SERVER_ONLY
            )
        context = await self._contexts.get_context(requester.as_public())
        films, counts, sums = (
            await self._load_verdict_totals(context)
            if nights_only
            else context.club.get_rating_totals()
        )
        order = np.lexsort((films.ids, -counts, -compute_damped_means(sums, counts).round(6)))
        film_filter = FilmFilter(context.dataset.catalogue, self._clock(), filters)
        order = order[
            (film_filter.compute_user_filter_mask(films) & (sums >= filters.min_stars * counts))[
                order
            ]
        ]
        position = locate_page(page_index, len(order), PAGE_SIZE)
        ranked_films = [
            RankedFilm(context.get_film(films.ids.item(i)), sums[i] / counts[i], counts.item(i))
            for i in order[position.offset :][:PAGE_SIZE]
        ]
        return TopFilmsPage(Page(ranked_films, position), film_filter.topic_name)

    async def _load_verdict_totals(
        self, context: PredictionContext
    ) -> tuple[FilmColumns, Ints, Floats]:
        """Return the films with a verdict, and the count and sum of each one's ratings.

        A film that was shown more than once uses its latest verdict.
        """
        table = await load_night_table(self._db, context, *ALL_TIME)
        latest_columns = {
            night.film.id: column
            for column, night in enumerate(table.nights)
            if table.counts[column]
        }
        films = context.get_film_columns(np.array([*latest_columns], np.int64))
        night_columns = np.array(
            [latest_columns[film_id] for film_id in films.ids.tolist()], np.int64
        )
        return films, table.counts[night_columns], table.sums[night_columns]
