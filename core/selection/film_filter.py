"""Eligibility of films for a list, by a member's `Filters` and the catalogue's facts."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from itertools import compress

import numpy as np

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film, build_film_columns
from core.recommend.arrays import Bools, FilmColumns
from core.recommend.ranking.filters import NO_FILTERS, Filters

_NEW_RELEASE_WINDOW = timedelta(days=365)


def is_verified_film(film: Film) -> bool:
    """Return whether a title outside the catalogue is known to be a film, not a TV series.

    TMDB's movie ids, IMDb's exports and Wikidata distinguish the two. Typed titles and Letterboxd
    or Criticker exports do not, and their entries have no genres.
    """
    return bool(film.tmdb_id or (film.imdb_id and film.genres))


@dataclass(frozen=True)
class FilmFilter:
    """Accepts the released films that match `filters`, and rejects TV series.

    `filters.min_stars` is not applied, because it depends on a member's predictions.
    """

    catalogue: Catalogue
    now: float
    """The current Unix time, in seconds."""
    filters: Filters = NO_FILTERS
    only_new: bool = False
    """Whether to accept only new releases."""

    def filter_films(self, films: list[Film]) -> list[Film]:
        """Return the accepted `films` in order, also rejecting titles that look like TV series."""
        matching_films = compress(films, self.compute_mask(build_film_columns(films)))
        return [film for film in matching_films if not self.catalogue.is_tv_series(film)]

    def compute_user_filter_mask(self, films: FilmColumns) -> Bools:
        """Return a mask for films that members chose themselves.

        Without film criteria, every film is accepted, even an unreleased one.
        """
        return (
            self.compute_mask(films)
            if self.filters.has_film_criteria
            else np.ones(len(films), bool)
        )

    def compute_mask(self, films: FilmColumns) -> Bools:
        """Return a boolean mask of the accepted `films`.

        A film outside the catalogue is tested on its genres and year, and fails any topic or
        runtime criterion.
        """
        if np.array_equal(films.ids, self.catalogue.columns.ids):
            return self._catalogue_mask.copy()
        mask = self.filters.match_films(films) & self._compute_year_mask(films)
        mask &= not (self.filters.about or self.filters.max_minutes)
        rows = self.catalogue.find_rows(films.ids)
        mask[rows >= 0] = self._catalogue_mask[rows[rows >= 0]]
        return mask

    @property
    def topic_name(self) -> str | None:
        topic = self.catalogue.topics.get(self.filters.about) if self.filters.about else None
        return topic.name if topic else None

    @cached_property
    def today(self) -> date:
        return datetime.fromtimestamp(self.now, UTC).date()

    @cached_property
    def _catalogue_mask(self) -> Bools:
        catalogue, filters = self.catalogue, self.filters
        released, minutes = catalogue.facts.released, catalogue.facts.columns.minutes
        is_in_date_range = released <= np.datetime64(self.today)
        if self.only_new:
            is_in_date_range &= released >= np.datetime64(self._new_release_cutoff)
        mask: Bools = np.where(
            np.isnat(released), self._compute_year_mask(catalogue.columns), is_in_date_range
        )
        mask &= filters.match_films(catalogue.columns) & ~catalogue.tv_series_mask
        if filters.max_minutes:
            mask &= (minutes > 0) & (minutes <= filters.max_minutes)
        if filters.about:
            has_topic = np.zeros(len(catalogue), bool)
            has_topic[catalogue.topics.find_rows(filters.about)] = True
            mask &= has_topic
        return mask

    def _compute_year_mask(self, films: FilmColumns) -> Bools:
        first_year = self._new_release_cutoff.year if self.only_new else 0
        return (films.years >= first_year) & (films.years <= self.today.year)

    @cached_property
    def _new_release_cutoff(self) -> date:
        """The earliest release date of a new release.

        It is at most 1 January of the catalogue's last year, so a stale catalogue has some too.
        """
        last_year = int(self.catalogue.columns.years.max(initial=0)) or self.today.year
        return min(self.today - _NEW_RELEASE_WINDOW, date(last_year, 1, 1))
