"""The films of one person or club that the catalogue lacks, with a lazy search index."""

import asyncio
from collections.abc import Iterable
from typing import Self

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film


class AddedFilms:
    def __init__(self, films: Iterable[Film] = ()) -> None:
        self.films = {film.id: film for film in films}
        self._catalogue: Catalogue | None = None

    def replace_films(self, films: Iterable[Film]) -> Self:
        """Return an instance for `films`: `self` if they are unchanged, to reuse its index."""
        added_films = type(self)(films)
        return self if added_films.films == self.films else added_films

    async def get_catalogue(self) -> Catalogue:
        """Return the films as a searchable catalogue, which is built on first use."""
        if self._catalogue is None:
            self._catalogue = await asyncio.to_thread(Catalogue.from_films, self.films.values())
        return self._catalogue
