"""Pagination of a ranking for a member or a group."""

from core.catalogue.film import build_film_columns
from core.recommend.arrays import FilmColumns
from core.runtime.contexts import PredictionContext
from core.selection.diversity import DiversePaginator, ViewingRecord
from core.selection.film_filter import FilmFilter


def build_diverse_pages(
    context: PredictionContext,
    film_filter: FilmFilter,
    ranked_films: FilmColumns,
    viewing_record: ViewingRecord,
) -> DiversePaginator:
    """Return a paginator of the `ranked_films` that exist in `context` and pass `film_filter`."""
    films = film_filter.filter_films(
        [*filter(None, map(context.find_film, ranked_films.ids.tolist()))]
    )
    return DiversePaginator(
        film_filter,
        build_film_columns(films),
        viewing_record,
        context.dataset.community.latest_year,
    )
