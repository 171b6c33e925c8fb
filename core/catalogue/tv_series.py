"""An index of Wikidata's TV series. It only distinguishes them from films, so titles are hashed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from core.catalogue.film import Film
from core.recommend.arrays import Ints
from core.titles.index import Arrays
from core.titles.parsing import normalize_title


@dataclass(frozen=True, slots=True, eq=False)
class TvSeriesIndex:
    """The IMDb numbers and (title, year) hashes of TV series. Both arrays are sorted."""

    imdb_numbers: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    title_hashes: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def from_series(cls, imdb_numbers: Iterable[int], titles: Iterable[tuple[str, int]]) -> Self:
        hashes = [
            _hash_title(title, year)
            for title, start_year in titles
            for year in (start_year, None)
            if normalize_title(title)
        ]
        return cls(*(np.unique(np.fromiter(values, np.int64)) for values in (imdb_numbers, hashes)))

    def __contains__(self, film: Film) -> bool:
        """Return True if `film`, which is not in the catalogue, is a TV series.

        The title is compared only if the film has neither an IMDb id nor a TMDB id.
        """
        if film.imdb_id:
            return _contains_sorted(self.imdb_numbers, int(film.imdb_id.removeprefix("tt")))
        return film.year is not None and not film.tmdb_id and self.has_title(film.title, film.year)

    def has_title(self, title: str, year: int | None) -> bool:
        """Return True if a series with `title` started in `year`, or in any year if it is None."""
        return _contains_sorted(self.title_hashes, _hash_title(title, year))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {"tv_imdb_numbers": self.imdb_numbers, "tv_title_hashes": self.title_hashes}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays["tv_imdb_numbers"], arrays["tv_title_hashes"])


def _hash_title(title: str, year: int | None) -> int:
    digest = blake2b(f"{normalize_title(title)} {year}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _contains_sorted(sorted_values: Ints, number: int) -> bool:
    return bool(sorted_values.searchsorted(number) != sorted_values.searchsorted(number, "right"))
