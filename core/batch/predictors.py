"""The `Predictor` protocol and its baseline implementation. Members and films are table indices."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from core.catalogue.film import Film
from core.recommend.arrays import FilmColumns, Ints, RatingColumns
from core.recommend.baselines import fit_baseline
from core.recommend.methods import Method
from core.selection.film_filter import FilmFilter


class ListOptions(NamedTuple):
    """The resolved options for a list of recommendations."""

    limit: int
    include_rated: bool
    film_filter: FilmFilter
    excluded_films: frozenset[int]
    """The indices of the table's films that fail `film_filter`."""
    allowed_films: FilmColumns | None
    seed_film: Film | None
    unverified_ids: Ints
    """The ids of the table's titles that are not in the catalogue and may not be films."""


class Predictor(Protocol):
    def predict(self, members: Ints, films: Ints) -> pd.DataFrame:
        """Return a row per pair `(members[i], films[i])`, with this method's output columns."""

    def recommend_films(self, member: int, options: ListOptions) -> list[int]:
        """Return film indices, best first. The caller must still apply the `min_stars` filter."""


class MemberRowIndex:
    """An index from each member to the rows in which the `members` array has that member.

    Iteration yields the members that have at least one row.
    """

    def __init__(self, members: Ints) -> None:
        self._order = members.argsort(kind="stable")
        self._starts = np.append(0, np.bincount(members).cumsum())

    def __getitem__(self, member: int) -> Ints:
        if member + 1 >= len(self._starts):
            return self._order[:0]
        return self._order[self._starts[member] : self._starts[member + 1]]

    def __iter__(self) -> Iterator[int]:
        return iter(np.flatnonzero(np.diff(self._starts)).tolist())


class BaselinePredictor:
    def __init__(self, method: Method, ratings: RatingColumns) -> None:
        columns = {"member": ratings.raters, "film": ratings.films, "stars": ratings.stars}
        self._baseline = fit_baseline(method, pd.DataFrame(columns))
        self._ratings = ratings

    def predict(self, members: Ints, films: Ints) -> pd.DataFrame:
        return self._baseline.predict(pd.DataFrame({"member": members, "film": films}))

    def recommend_films(self, member: int, options: ListOptions) -> list[int]:
        rated_films = self._ratings.films[self._row_index[member]]
        excluded_films = options.excluded_films.union(
            [] if options.include_rated else rated_films.tolist()
        )
        ranked_films = self._baseline.rank_films(member, options.limit + len(excluded_films))
        return [film for film in ranked_films if film not in excluded_films][: options.limit]

    @cached_property
    def _row_index(self) -> MemberRowIndex:
        return MemberRowIndex(self._ratings.raters)
