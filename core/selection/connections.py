"""Connections between two films (a shared series, director, genre...), cited as reasons."""

from dataclasses import dataclass

import numpy as np

from core.catalogue.catalogue import Catalogue
from core.catalogue.credits import get_film_labels
from core.catalogue.film import Film
from core.catalogue.memoization import cache_per_catalogue
from core.genres import decode_genre_mask, encode_genre_mask
from core.recommend.arrays import FilmColumns, Floats, Ints
from core.recommend.fact_columns import LabelKind
from core.recommend.features import compute_genre_overlap

_STRENGTH_BY_KIND = {
    LabelKind.SERIES: 16,
    LabelKind.DIRECTOR: 12,
    LabelKind.COMPANY: 6,
    LabelKind.CAST: 3,
    LabelKind.THEME: 2.5,
    LabelKind.COUNTRY: 2,
}
"""The strength of a shared label of each kind, relative to 1 for shared genres."""

_IS_CONNECTION_KIND = np.isin(range(max(LabelKind) + 1), [*_STRENGTH_BY_KIND])

_STRONG_GENRE_OVERLAP = 0.65
_WEAK_GENRE_OVERLAP = 0.4
_NO_SHARED_LABEL = -1

_ANIMATION = encode_genre_mask(["Animation"])
_FORMAT_GENRES = encode_genre_mask(["Animation", "Children", "Documentary"])
_BROAD_GENRES = encode_genre_mask(["Comedy", "Drama"])


@dataclass(frozen=True, slots=True)
class Connection:
    kind: LabelKind | None
    """The kind of the shared label, or None if `names` are shared genres."""
    names: tuple[str, ...]


class ConnectionMatrix:
    """The strongest connection between each of `films` (rows) and `other_films` (columns)."""

    def __init__(self, catalogue: Catalogue, films: list[Film], other_films: FilmColumns) -> None:
        self._catalogue, self._films, self._other_films = catalogue, films, other_films
        self._kinds = catalogue.facts.columns.label_kinds
        self._positions, self._labels = get_film_labels(catalogue, other_films.ids)
        self._distinct_labels = set(self._labels.tolist())
        is_country = self._kinds[self._labels] == LabelKind.COUNTRY
        self._country_counts = np.bincount(self._positions[is_country], minlength=len(other_films))
        self.strengths: Floats = np.zeros((len(films), len(other_films)))
        """Shape (len(films), len(other_films)), with 0 for a pair without a connection."""
        self._shared_labels = np.full(self.strengths.shape, _NO_SHARED_LABEL)
        for film, strengths, shared_labels in zip(
            films, self.strengths, self._shared_labels, strict=True
        ):
            self._compute_row(film, strengths, shared_labels)

    def get_connection(self, row: int, column: int) -> Connection:
        """Return the connection of a pair. `strengths[row, column]` must be positive."""
        label = self._shared_labels.item(row, column)
        if label == _NO_SHARED_LABEL:
            genres = self._films[row].genres & self._other_films.genres.item(column)
            return Connection(None, tuple(decode_genre_mask(genres)))
        name = self._catalogue.facts.label_names[label]
        return Connection(LabelKind(self._kinds[label]), (name,))

    def _compute_row(self, film: Film, strengths: Floats, shared_labels: Ints) -> None:
        """Write the row for `film` into `strengths` and `shared_labels` in place."""
        genres, film_genres = self._other_films.genres, np.array(film.genres, np.uint32)
        overlaps, is_same_format = (
            compute_genre_overlap(genres, film_genres),
            (genres ^ film_genres) & _FORMAT_GENRES == 0,
        )
        shares_specific_genre = genres & film_genres & ~np.uint32(_BROAD_GENRES) != 0
        strengths[:] = is_same_format & shares_specific_genre & (overlaps >= _STRONG_GENRE_OVERLAP)
        # A shared series or director always counts. Other labels also require similar genres.
        is_similar = is_same_format & (overlaps >= _WEAK_GENRE_OVERLAP)
        for label, kind in _list_informative_labels(self._catalogue, film):
            if label not in self._distinct_labels:
                continue
            positions = self._positions[self._labels == label]
            if kind not in (LabelKind.SERIES, LabelKind.DIRECTOR):
                positions = positions[is_similar[positions]]
            if kind is LabelKind.COUNTRY:
                positions = positions[self._country_counts[positions] == 1]
            positions = positions[strengths[positions] < _STRENGTH_BY_KIND[kind]]
            strengths[positions], shared_labels[positions] = _STRENGTH_BY_KIND[kind], label
        strengths *= (1 + overlaps) * (self._other_films.ids != film.id)


@cache_per_catalogue(max_size=2_000)
def _list_informative_labels(catalogue: Catalogue, film: Film) -> list[tuple[int, LabelKind]]:
    """Return the labels of `film` that can connect it to another, most informative first."""
    _, labels = get_film_labels(catalogue, np.array([film.id]))
    popularity, kinds = catalogue.label_popularity, catalogue.facts.columns.label_kinds[labels]
    is_informative = _IS_CONNECTION_KIND[kinds] & popularity.is_notable[labels]
    # A studio counts only for animation, where viewers recognize its style.
    is_informative &= (kinds != LabelKind.COMPANY) | bool(film.genres & _ANIMATION)
    # A country counts only if it is the film's only one, which excludes co-productions.
    is_country = kinds == LabelKind.COUNTRY
    is_informative &= ~is_country | (is_country.sum() == 1)
    # Sort people by descending popularity, and other labels by ascending film count.
    is_person = (kinds == LabelKind.DIRECTOR) | (kinds == LabelKind.CAST)
    rank = np.where(
        is_person, -popularity.weighted_popularity[labels], popularity.film_counts[labels]
    )
    order = np.flatnonzero(is_informative)[np.argsort(rank[is_informative], kind="stable")]
    return [(labels.item(index), LabelKind(kinds.item(index))) for index in order.tolist()]
