"""The film catalogue, stored as flat arrays that load quickly, are compact and need no pickle."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from core.catalogue.facts import Facts, FactTable, PackedStrings
from core.catalogue.film import Film, build_film_columns
from core.catalogue.label_popularity import LabelPopularity
from core.catalogue.links import Link, format_imdb_id
from core.catalogue.memoization import cache_per_catalogue
from core.catalogue.starter import KNOWN_TV_SERIES
from core.catalogue.topics import TopicIndex, TopicLookup
from core.catalogue.tv_series import TvSeriesIndex
from core.recommend.arrays import FilmColumns, Floats, Ints, find_sorted_indices
from core.titles.index import Arrays, FullTitles, TitleIndex
from core.titles.parsing import split_year
from core.titles.variants import VariantIndex

FORMAT = 7
"""The version of the stored arrays. Increment it to rebuild them, as when tokenization changes."""

# A catalogue without ratings holds a club's own films, which should outrank most other films.
_DEFAULT_LOG_POPULARITY = -3.0
_POPULAR_TITLE_COUNT = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Catalogue:
    """An immutable set of films, sorted by id. A film's index in the arrays is called its row."""

    columns: FilmColumns
    counts: Ints
    """The number of community ratings of each film."""
    means: Floats
    """The mean community rating of each film, in stars."""
    effective_counts: Floats
    """The rating count or, for a film too new to be rated, the count estimated from its facts."""
    facts: FactTable
    index: TitleIndex
    _titles: bytes
    _title_bounds: Ints
    _imdb_numbers: Ints
    _tmdb_ids: Ints
    tv_series: TvSeriesIndex = field(default_factory=TvSeriesIndex, kw_only=True)
    _topic_index: TopicIndex | None = field(default=None, kw_only=True)

    @classmethod
    def from_films(
        cls,
        films: Iterable[Film],
        other_titles: Mapping[int, Sequence[str]] | None = None,
        facts: FactTable | None = None,
    ) -> Self:
        """Build a catalogue of `films` in which all rating counts are zero.

        `other_titles` maps a film id to its alternative titles. `facts` is indexed by row.
        """
        films_by_id = {film.id: film for film in films}
        sorted_films = [films_by_id[film_id] for film_id in sorted(films_by_id)]
        titles_by_id = other_titles or {}
        titles = [film.title.encode() for film in sorted_films]
        return cls(
            build_film_columns(sorted_films),
            np.zeros(len(sorted_films), np.int32),
            np.zeros(len(sorted_films), np.float32),
            np.zeros(len(sorted_films), np.float32),
            facts or FactTable.create_empty(len(sorted_films)),
            TitleIndex.build((film.title, *titles_by_id.get(film.id, ())) for film in sorted_films),
            b"".join(titles),
            np.cumsum([0, *map(len, titles)], dtype=np.int32),
            np.array([_parse_imdb_number(film.imdb_id) for film in sorted_films], np.int64),
            np.array([film.tmdb_id or 0 for film in sorted_films], np.int64),
        )

    def __getstate__(self) -> dict[str, Any]:
        """Omit the cached properties when pickling, because the other process can rebuild them."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(self.columns)

    @cache_per_catalogue(max_size=10_000)
    def get_film_at(self, row: int) -> Film:
        imdb_number = self._imdb_numbers.item(row)
        start, end = self._title_bounds.item(row), self._title_bounds.item(row + 1)
        return Film(
            self.columns.ids.item(row),
            self._titles[start:end].decode(),
            self.columns.years.item(row) or None,
            self.columns.genres.item(row),
            format_imdb_id(imdb_number) if imdb_number else None,
            self._tmdb_ids.item(row) or None,
        )

    def get(self, film_id: int) -> Film | None:
        row = self.find_row(film_id)
        return None if row is None else self.get_film_at(row)

    def find_rows(self, ids: Ints) -> Ints:
        """Return the row of each of `ids`, or -1 for an id that is not in the catalogue."""
        return find_sorted_indices(ids, self.columns.ids)

    def find_by_link(self, link: Link) -> Film | None:
        """Return the most rated film with `link.imdb_id`, else with `link.tmdb_id`, else None."""
        return next(self.find_all_by_link(link), None)

    def find_all_by_link(self, link: Link) -> Iterator[Film]:
        """Yield the films with `link.imdb_id`, then those with `link.tmdb_id`, most rated first."""
        for kind, number in enumerate((_parse_imdb_number(link.imdb_id), link.tmdb_id)):
            if number:
                numbers, rows = self._rows_by_link[kind]
                start, stop = bisect_left(numbers.data, number), bisect_right(numbers.data, number)
                yield from map(self.get_film_at, rows[start:stop].tolist())

    @cached_property
    def _rows_by_link(self) -> list[tuple[Ints, Ints]]:
        """Sorted (ids, rows) arrays for IMDb and for TMDB. Equal ids have the most rated first."""
        links = (self._imdb_numbers, self._tmdb_ids)
        orders = (np.lexsort((-self.counts, numbers)) for numbers in links)
        return [(numbers[rows], rows) for numbers, rows in zip(links, orders, strict=True)]

    def get_rating_summary(self, film_id: int) -> tuple[int, float]:
        """Return a film's community rating count and mean stars, or zeros if it has no ratings."""
        row = self.find_row(film_id)
        return (0, 0.0) if row is None else (self.counts.item(row), self.means.item(row))

    def replace_popularity(
        self, counts: Ints, means: Floats, expected_counts: Floats | int = 0
    ) -> Self:
        """Return a copy with new rating statistics. All arrays have shape (films,).

        The copy's `effective_counts` is `max(counts, expected_counts)`.
        """
        effective_counts = np.maximum(counts, expected_counts).astype(np.float32)
        return replace(
            self,
            counts=counts.astype(np.int32),
            means=means.astype(np.float32),
            effective_counts=effective_counts,
            _topic_index=TopicIndex.build(self.facts, effective_counts),
        )

    def is_tv_series(self, film: Film) -> bool:
        row = self.find_row(film.id)
        return film in self.tv_series if row is None else bool(self.tv_series_mask[row])

    @cached_property
    def tv_series_mask(self) -> NDArray[np.bool_]:
        """A mask, by row, of the TV series that MovieLens lists among its films."""
        is_series = np.isin(self._imdb_numbers, self.tv_series.imdb_numbers)
        titles, lengths = (
            PackedStrings(self._titles, self._title_bounds),
            np.diff(self._title_bounds),
        )
        for title, year in map(split_year, KNOWN_TV_SERIES.read_text("utf-8").splitlines()):
            rows = np.flatnonzero((self.columns.years == year) & (lengths == len(title.encode())))
            is_series[[row for row in rows.tolist() if titles[row] == title]] = True
        return is_series

    @cache_per_catalogue(max_size=2_000)
    def get_facts(self, film_id: int) -> Facts:
        row = self.find_row(film_id)
        return Facts() if row is None else self.facts.get_facts_at(row)

    @cached_property
    def log_popularity(self) -> Floats:
        """`log(1 + effective_counts)` minus its maximum, by row. The most rated film has 0."""
        if not self.counts.any():
            return np.full(len(self), _DEFAULT_LOG_POPULARITY, np.float32)
        log_counts = np.log1p(self.effective_counts, dtype=np.float32)
        log_popularity: Floats = log_counts - log_counts.max()
        return log_popularity

    @cached_property
    def label_popularity(self) -> LabelPopularity:
        return LabelPopularity.from_facts(self.facts.columns, self.effective_counts)

    @cached_property
    def popular_titles(self) -> FullTitles:
        """The titles of the most rated films, limited in number so that a linear scan is fast."""
        return self.index.get_full_titles(
            np.argsort(-self.effective_counts, kind="stable")[:_POPULAR_TITLE_COUNT]
        )

    @cached_property
    def topics(self) -> TopicLookup:
        return TopicLookup(
            self.facts, self._topic_index or TopicIndex.build(self.facts, self.effective_counts)
        )

    def compute_topic_similarity(self, film_id: int) -> Floats | None:
        """Return each row's topic similarity to `film_id`, or None if that film is not listed."""
        row = self.find_row(film_id)
        return None if row is None else self.topics.compute_similarity(row)

    def get_variant_index(self, year: int) -> VariantIndex:
        """Return the cached index of the titles of the films released in `year`."""
        if year not in self._variants_by_year:
            rows = np.flatnonzero(self.columns.years == year)
            self._variants_by_year[year] = VariantIndex(self.index.select_rows(rows))
        return self._variants_by_year[year]

    @cached_property
    def _variants_by_year(self) -> dict[int, VariantIndex]:
        return {}

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return (
            self.index.to_arrays()
            | self.facts.to_arrays()
            | self.tv_series.to_arrays()
            | self.topics.index.to_arrays()
            | {
                "prominence": self.effective_counts,
                "ids": self.columns.ids,
                "years": self.columns.years,
                "genres": self.columns.genres,
                "counts": self.counts,
                "means": self.means,
                "titles": np.frombuffer(self._titles, np.uint8),
                "title_bounds": self._title_bounds,
                "imdb_numbers": self._imdb_numbers,
                "tmdb_ids": self._tmdb_ids,
            }
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            FilmColumns(arrays["ids"], arrays["years"], arrays["genres"]),
            arrays["counts"],
            arrays["means"],
            arrays["prominence"],
            FactTable.from_arrays(arrays),
            TitleIndex.from_arrays(arrays),
            arrays["titles"].tobytes(),
            arrays["title_bounds"],
            arrays["imdb_numbers"],
            arrays["tmdb_ids"],
            tv_series=TvSeriesIndex.from_arrays(arrays),
            _topic_index=TopicIndex.from_arrays(arrays),
        )

    def find_row(self, film_id: int) -> int | None:
        ids = self.columns.ids.data
        row = bisect_left(ids, film_id)
        return row if row < len(ids) and ids[row] == film_id else None


def _parse_imdb_number(imdb_id: str | None) -> int:
    return int(imdb_id.removeprefix("tt")) if imdb_id else 0
