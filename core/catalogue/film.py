"""The `Film` record that all packages share, and the ranges of film ids."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from core.recommend.arrays import FilmColumns

WIKIDATA_ID_OFFSET = 10**9
"""The id of a catalogue film that MovieLens lacks is this offset plus its Wikidata number."""
FIRST_HASHED_ID = WIKIDATA_ID_OFFSET + 10**9
"""Ids from this value up are hashes, for films that neither MovieLens nor Wikidata lists."""


@dataclass(frozen=True, slots=True)
class Film:
    id: int
    """The catalogue id, or a negative id that the database assigned."""
    title: str
    """The display title, with its article first: `The Matrix`."""
    year: int | None
    genres: int = 0
    """A bit mask of genres, as defined in `core.genres`."""
    imdb_id: str | None = None
    """The IMDb id with its prefix, such as `tt0133093`."""
    tmdb_id: int | None = None

    @property
    def label(self) -> str:
        return f"{self.title} ({self.year or 'year unknown'})"

    @property
    def movielens_id(self) -> int | None:
        return self.id if 0 < self.id < WIKIDATA_ID_OFFSET else None

    @property
    def wikidata_id(self) -> int | None:
        """The Wikidata item number. It is None except for a catalogue film that MovieLens lacks."""
        return (
            self.id - WIKIDATA_ID_OFFSET if WIKIDATA_ID_OFFSET < self.id < FIRST_HASHED_ID else None
        )


def build_film_columns(films: Collection[Film]) -> FilmColumns:
    return FilmColumns(
        ids=np.array([film.id for film in films], np.int64),
        years=np.array([film.year or 0 for film in films], np.int16),
        genres=np.array([film.genres for film in films], np.uint32),
    )
