"""The options of `matinee recommend`, and their resolution to films and topics."""

import time
from typing import NamedTuple

import numpy as np

from core.batch.film_index import FilmIndex
from core.batch.predictors import ListOptions
from core.catalogue.film import Film, build_film_columns
from core.errors import ErrorCode, MatineeError
from core.formats.surveys.ratings_table import RatingsTable
from core.recommend.ranking.filters import Filters
from core.search.film_search import resolve_query
from core.search.topic_lookup import resolve_topic
from core.selection.film_filter import FilmFilter, is_verified_film


class ListRequest(NamedTuple):
    limit: int
    include_rated: bool
    only_listed: bool
    filters: Filters
    topic_text: str | None
    """The unresolved text of `--about`."""
    seed_title: str | None
    """The unresolved text of `--like`."""

    @property
    def is_filtered(self) -> bool:
        return bool(self.topic_text) or self.filters.has_film_criteria

    def build_options(self, table: RatingsTable, film_index: FilmIndex) -> ListOptions:
        """Resolve the topic and seed film. Raise `MatineeError` if either is not found."""
        catalogue, filters = film_index.catalogue, self.filters
        if self.topic_text:
            filters = filters._replace(about=resolve_topic(catalogue.topics, self.topic_text).key)
        film_filter = FilmFilter(catalogue, time.time(), filters)
        table_films = build_film_columns([entry.film for entry in film_index.entries])
        excluded_films = (
            np.flatnonzero(~film_filter.compute_mask(table_films)).tolist()
            if self.is_filtered
            else []
        )
        # A table of ids has its own film list, whose entries need no verification.
        added_entries = [] if self.only_listed or table.films_are_ids else film_index.entries
        unverified_ids = [
            film.id
            for film in (entry.film for entry in added_entries)
            if catalogue.find_row(film.id) is None and not is_verified_film(film)
        ]
        return ListOptions(
            self.limit,
            self.include_rated,
            film_filter,
            frozenset(excluded_films),
            allowed_films=table_films if self.only_listed else None,
            seed_film=_resolve_seed_film(self.seed_title, table, film_index)
            if self.seed_title
            else None,
            unverified_ids=np.array(unverified_ids, np.int64),
        )


def _resolve_seed_film(text: str, table: RatingsTable, film_index: FilmIndex) -> Film:
    if (index := table.films.find(text)) is not None:
        return film_index.entries[index].film
    match = resolve_query([film_index.catalogue], text)
    if match.film is None:
        labels = " or ".join(film.label for film in match.candidates[:3])
        hint = f"It could be {labels}." if labels else "Try `matinee search`."
        raise MatineeError(
            f"--like: I cannot tell which film {text!r} is. {hint}", ErrorCode.FILM_NOT_FOUND
        )
    return match.film
