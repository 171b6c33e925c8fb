"""Array type aliases, and column-oriented containers for films and ratings."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

MIN_STARS = 0.5
MAX_STARS = 5.0


def find_sorted_indices(ids: Ints, sorted_ids: Ints) -> Ints:
    """Return the index of each of `ids` in the ascending `sorted_ids`, or -1 if it is absent."""
    if not len(sorted_ids):
        return np.full(len(ids), -1)
    rows = sorted_ids.searchsorted(ids)
    rows[sorted_ids.take(rows, mode="clip") != ids] = -1
    return rows


@dataclass(frozen=True, slots=True)
class FilmColumns:
    """Parallel arrays of shape (n_films,).

    The year and genres are the only features of a film that the community model lacks.
    """

    ids: Ints
    years: Ints
    """The release year, or 0 if it is unknown."""
    genres: Ints
    """Genre bit masks; see `core.genres`."""

    def __len__(self) -> int:
        return len(self.ids)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            np.concatenate([self.ids, other.ids]),
            np.concatenate([self.years, other.years]),
            np.concatenate([self.genres, other.genres]),
        )

    def take(self, selector: Ints | Bools | slice) -> Self:
        return type(self)(self.ids[selector], self.years[selector], self.genres[selector])


@dataclass(frozen=True, slots=True)
class RatingHistory:
    """One person's ratings as parallel arrays, with at most one rating per film."""

    films: FilmColumns
    stars: Floats

    def __len__(self) -> int:
        return len(self.stars)


@dataclass(frozen=True, slots=True)
class RatingColumns:
    """Many raters' ratings as parallel arrays, with at most one rating per rater and film."""

    raters: Ints
    """Zero-based rater indices."""
    films: Ints
    """Indices into the accompanying `FilmColumns`."""
    stars: Floats

    def __len__(self) -> int:
        return len(self.stars)
