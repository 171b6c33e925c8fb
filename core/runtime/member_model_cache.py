"""Fitting member models from stored ratings, with a weak cache that deduplicates them."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b
from weakref import WeakValueDictionary

import numpy as np

from core.catalogue.film import Film, build_film_columns
from core.datasets.store import Dataset
from core.recommend.arrays import FilmColumns, Floats, Ints, RatingHistory
from core.recommend.member import MemberModel, fit_member

MIN_THREADED_RATING_COUNT = 1500
"""A history of at least this many ratings is fitted in a thread, off the event loop."""


@dataclass(frozen=True, slots=True, weakref_slot=True)
class CachedMemberModel:
    member: MemberModel
    uncatalogued_films: list[Film]
    """The rated films that the catalogue lacks."""


class MemberModelCache:
    """Caches models by a hash of their ratings, for as long as another cache refers to them.

    A person's own cache entry and those of their clubs usually have the same ratings, and then
    share one model.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._models = WeakValueDictionary[tuple[bytes, tuple[Film, ...]], CachedMemberModel]()

    async def get_or_fit_model(
        self, film_ids: Ints, stars: Floats, stored_films: Mapping[int, Film]
    ) -> CachedMemberModel:
        """Return the model for the parallel arrays `film_ids` and `stars`, fitting it on a miss.

        `stored_films` maps the ids that the catalogue lacks to their films.
        """
        catalogue = self.dataset.catalogue
        rows = catalogue.find_rows(film_ids)
        missing_indexes = np.flatnonzero(rows < 0)
        # A film can be deleted between two queries. The placeholder is temporary, because the
        # deletion also changes the cache version, which forces a reload.
        uncatalogued_films = [
            stored_films.get(film_id) or Film(film_id, "", None)
            for film_id in film_ids[missing_indexes].tolist()
        ]
        key = blake2b(film_ids.tobytes() + stars.tobytes()).digest(), tuple(uncatalogued_films)
        if cached_model := self._models.get(key):
            return cached_model
        columns = catalogue.columns.take(rows)
        if uncatalogued_films:
            uncatalogued_columns = build_film_columns(uncatalogued_films)
            columns.years[missing_indexes], columns.genres[missing_indexes] = (
                uncatalogued_columns.years,
                uncatalogued_columns.genres,
            )
        history = RatingHistory(FilmColumns(film_ids, columns.years, columns.genres), stars)
        cached_model = self._models[key] = CachedMemberModel(
            await self._fit_member(history), uncatalogued_films
        )
        return cached_model

    async def _fit_member(self, history: RatingHistory) -> MemberModel:
        if len(history) < MIN_THREADED_RATING_COUNT:
            return fit_member(self.dataset.community, history)
        return await asyncio.to_thread(fit_member, self.dataset.community, history)
