"""Content features that need no ratings: a film's genres and release period."""

import numpy as np

from core.genres import GENRES
from core.recommend.arrays import FilmColumns, Floats, Ints

_PERIOD_COUNT = 8
"""The number of Gaussian basis functions over log age: narrow if recent, and wide if early."""

_UNKNOWN_OVERLAP = 0.1
"""The overlap if a film's genres are unknown: about that of two films with no shared genre."""

_MAX_AGE_YEARS = 100
_GENRE_BITS = 1 << np.arange(len(GENRES), dtype=np.uint32)

GENRE_COLUMNS = slice(1, 1 + len(GENRES))
"""The genre columns in the result of `build_content_features`."""


def encode_genres(genres: Ints) -> Floats:
    """Convert genre bit masks to a 0/1 indicator matrix of shape (n_films, n_genres)."""
    indicators: Floats = (genres[:, None] & _GENRE_BITS != 0).astype(np.float32)
    return indicators


def normalize_rows(matrix: Floats) -> Floats:
    """Scale each row to unit L2 norm, so that dot products are cosines. Zero rows stay zero."""
    norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    normalized_rows: Floats = matrix / np.maximum(norms, 1e-6)[:, None]
    return normalized_rows


def compute_category_weights(films: FilmColumns, latest_year: int) -> Floats:
    """Return the genre weights followed by the period weights, (n_films, n_genres + n_periods).

    Each of the two blocks sums to 1 for a film, or to 0 if its genres or year are unknown.
    """
    parts = encode_genres(films.genres), _encode_periods(films.years, latest_year)
    return np.hstack([part / np.maximum(part.sum(axis=1, keepdims=True), 1e-6) for part in parts])


def build_content_features(films: FilmColumns, latest_year: int) -> Floats:
    """Return an intercept, the L2-normalized genre indicators and the period basis values.

    Returns:
        A float32 matrix of shape (n_films, 1 + n_genres + n_periods).
    """
    periods = _encode_periods(films.years, latest_year)
    # The intercept column is large so that a ridge penalty barely shrinks its effect.
    columns = [np.full((len(films), 1), 10), normalize_rows(encode_genres(films.genres)), periods]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def _encode_periods(years: Ints, latest_year: int) -> Floats:
    """Return the basis values of each film's age, with shape (n_films, _PERIOD_COUNT).

    A year after `latest_year` is treated as `latest_year`. An unknown year (0) gives zeros.
    """
    age = np.clip(latest_year - years.astype(np.float32), 0, _MAX_AGE_YEARS)
    period_position = np.log1p(age / 5) / np.log1p(_MAX_AGE_YEARS / 5) * (_PERIOD_COUNT - 1)
    basis_values = np.exp(-((period_position[:, None] - np.arange(_PERIOD_COUNT)) ** 2))
    periods: Floats = basis_values * (years > 0)[:, None]
    return periods


def compute_genre_overlap(first: Ints, second: Ints) -> Floats:
    """Return the smoothed Jaccard index of genre masks: (intersection + 0.5) / (union + 0.5).

    `first` and `second` are broadcast together. An empty mask means unknown genres, which are no
    evidence of similarity, and gives `_UNKNOWN_OVERLAP`. The result is always positive.
    """
    intersection_size, union_size = (
        np.bitwise_count(first & second),
        np.bitwise_count(first | second),
    )
    overlap: Floats = np.where(
        (first == 0) | (second == 0),
        _UNKNOWN_OVERLAP,
        (intersection_size + 0.5) / (union_size + 0.5),
    )
    return overlap
