"""Resolution of a table's film labels (titles, ids or links) to films in the catalogue."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from core.batch.local_catalogue import LocalCatalogue, MoviesCsvRow, extend_dataset
from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.catalogue.links import Link, parse_link
from core.catalogue.title_matching import Match, match_title
from core.datasets.store import Dataset
from core.formats.surveys.ratings_table import RatingsTable, normalize_label
from core.formats.tabular.cells import unescape_formula
from core.recommend.arrays import Ints
from core.recommend.fact_columns import FactColumns
from core.titles.parsing import parse_movielens_title, split_year

_MAX_ID_DIGITS = 18
_NO_MATCH = Match(None, [])


class IndexedFilm(NamedTuple):
    label: str
    """The label as it is spelled in the input."""
    title: str
    """The display title. It is empty for an id without a known title."""
    film: Film
    """The film, with the id that the model uses."""
    other_titles: Sequence[str] = ()
    unmatched_reason: str | None = None
    """Why the film failed to match the catalogue (possibly empty), or None if it did not fail."""
    candidates: Sequence[Film] = ()
    """The catalogue films that an unmatched label may refer to."""


class FilmIndex:
    """The films of one batch run, by index: the table's, the rest of `movies.csv`, then any added.

    A film that matches the community's catalogue has its catalogue id, and any other has a negative
    id. If `dataset` is None, a film's id is its index.
    """

    def __init__(
        self, table: RatingsTable, local_catalogue: LocalCatalogue | None, dataset: Dataset | None
    ) -> None:
        self._table = table
        self._local_catalogue = local_catalogue
        self._local_films = local_catalogue.films if local_catalogue else {}
        self._dataset = dataset
        self._catalogue = dataset.catalogue if dataset else None
        self.entries: list[IndexedFilm] = []
        self._index_by_id: dict[int, int] = {}
        parsed_entries = [
            self._parse_entry(*indexed_label) for indexed_label in enumerate(table.films.spellings)
        ]
        matches = list(map(self._match_entry, parsed_entries))
        best_entry_indices = _select_best_entries(parsed_entries, matches)
        for index, (entry, match) in enumerate(zip(parsed_entries, matches, strict=True)):
            if match.film and best_entry_indices[match.film.id] != index:
                best_entry = parsed_entries[best_entry_indices[match.film.id]]
                unmatched_reason = f"{best_entry.label} is already {match.film.label}"
                self._add_entry(_mark_unmatched(entry, unmatched_reason, [match.film]))
            else:
                self._add_entry(self._apply_match(entry, match))
        self._index_by_local_id = {
            local_id: self._resolve_local_id(local_id) for local_id in self._local_films
        }

    def resolve_label(self, label: str) -> int:
        """Return the index of the film that `label` refers to, adding an entry if it is new.

        A label that is not in the table can still match the same film as one that is.
        """
        if (index := self._table.films.find(label)) is not None:
            return index
        if (index := self._index_by_local_id.get(_parse_film_id(label))) is not None:
            return index
        return self._add_entry(self._build_matched_entry(label))

    def resolve_film_id(self, film_id: int) -> int:
        """Return the index of `film_id`, adding an entry for a catalogue film that is new."""
        if film_id not in self._index_by_id and (film := self.catalogue.get(film_id)):
            self._add_entry(IndexedFilm(self._format_label(film), film.label, film))
        return self._index_by_id[film_id]

    @property
    def rateable_count(self) -> int:
        """The number of leading entries that the members could have rated.

        In a table of ids this is all of them, because a film without ratings is evidence of low
        popularity. In a survey it is only the table's films, because no others were asked about.
        """
        return len(self.entries if self._table.films_are_ids else self._table.films)

    @cached_property
    def dataset(self) -> Dataset | None:
        """The community dataset, extended with the films and facts that only the input has."""
        if self._dataset is None or self._local_catalogue is None:
            return self._dataset
        ids_with_facts = set(self._local_catalogue.fact_rows.index)
        # Skip a rated film without facts: its club ratings already make it a candidate for lists.
        missing_films = [
            self.entries[index].film
            for local_id, index in self._index_by_local_id.items()
            if self.entries[index].film.id < 0
            and (local_id in ids_with_facts or index >= len(self._table.films))
        ]
        if not missing_films and not ids_with_facts:
            return self._dataset
        return extend_dataset(
            self._dataset, missing_films, self._local_id_by_model_id, self._local_catalogue
        )

    @cached_property
    def catalogue(self) -> Catalogue:
        """The films that the model's ids refer to, with their facts."""
        if self.dataset:
            return self.dataset.catalogue
        films = [entry.film for entry in self.entries if entry.film.title]
        facts = (
            self._local_catalogue.build_fact_table(
                [self._local_id_by_model_id[film.id] for film in films]
            )
            if self._local_catalogue
            else None
        )
        return Catalogue.from_films(films, facts=facts)

    def build_local_facts(self, film_ids: Ints) -> FactColumns | None:
        """Return the input's own facts in the order of `film_ids`, or None if it has none."""
        if self._local_catalogue is None or self._local_catalogue.fact_rows.empty:
            return None
        local_ids = [self._local_id_by_model_id.get(film_id, -1) for film_id in film_ids.tolist()]
        return self._local_catalogue.build_fact_table(local_ids).columns

    @cached_property
    def _local_id_by_model_id(self) -> dict[int, int]:
        """A map from the model's film id to the id in `movies.csv`."""
        return {
            self.entries[index].film.id: local_id
            for local_id, index in self._index_by_local_id.items()
        }

    def _resolve_local_id(self, local_id: int) -> int:
        if (index := self._table.films.find(str(local_id))) is not None:
            return index
        # The film has no ratings, so a failure to match it is not reported.
        return self._add_entry(
            self._build_matched_entry(str(local_id))._replace(unmatched_reason=None)
        )

    def _build_matched_entry(self, label: str) -> IndexedFilm:
        entry = self._parse_entry(len(self.entries), label)
        return self._apply_match(entry, self._match_entry(entry))

    def _add_entry(self, entry: IndexedFilm) -> int:
        index = self._index_by_id.setdefault(entry.film.id, len(self.entries))
        if index == len(self.entries):
            self.entries.append(entry)
        return index

    def _parse_entry(self, index: int, label: str) -> IndexedFilm:
        """Build an entry from the input alone, without the community's catalogue."""
        if not self._table.films_are_ids:
            title, year, other_titles = parse_movielens_title(unescape_formula(label))
            film = Film(index, title, year or self._table.years.get(index))
            return IndexedFilm(label, label, film, other_titles)
        if local_row := self._local_films.get(_parse_film_id(label)):
            film = replace(local_row.film, id=index)
            return IndexedFilm(label, film.label, film, local_row.other_titles)
        return IndexedFilm(label, "", Film(index, "", None))

    def _match_entry(self, entry: IndexedFilm) -> Match:
        if self._catalogue is None:
            return _NO_MATCH
        if self._local_films:
            local_row = self._local_films.get(_parse_film_id(entry.label))
            return _match_local_film(local_row, self._catalogue) if local_row else _NO_MATCH
        if link := parse_link(entry.label):
            return Match(self._catalogue.find_by_link(link), [])
        if self._table.films_are_ids:
            return Match(self._catalogue.get(_parse_film_id(entry.label)), [])
        return _match_label(entry, self._catalogue)

    def _apply_match(self, entry: IndexedFilm, match: Match) -> IndexedFilm:
        if self._catalogue is None:
            return entry
        if match.film is None:
            labels = " or ".join(film.label for film in match.candidates[:3])
            return _mark_unmatched(entry, f"could be {labels}" if labels else "", match.candidates)
        return IndexedFilm(
            entry.label, entry.title if self._local_films else match.film.label, match.film
        )

    def _format_label(self, film: Film) -> str:
        """Return a label for `film` in the input's format, which is an id or a title.

        If the input uses the same id for another film, return the title to avoid ambiguity.
        """
        if not self._table.films_are_ids:
            return film.label
        is_id_in_use = (
            film.id in self._local_films or self._table.films.find(str(film.id)) is not None
        )
        return film.label if is_id_in_use else str(film.id)


def is_title(label: str, catalogue: Catalogue) -> bool:
    """Return whether `label` has a year or a link, or matches any title in `catalogue`."""
    title, year, other_titles = parse_movielens_title(unescape_formula(label))
    if year or parse_link(label):
        return True
    # A bare number is more often an id than a title such as "9" or "21".
    if title.isdecimal():
        return False
    match = _match_label(IndexedFilm(label, label, Film(0, title, None), other_titles), catalogue)
    return bool(match.film or match.candidates)


def _parse_film_id(label: str) -> int:
    """Return `label` as an integer id, or -1, which no catalogue has, if it is not one."""
    key = normalize_label(label)
    return int(key) if key.isdecimal() and len(key) <= _MAX_ID_DIGITS else -1


def _mark_unmatched(
    entry: IndexedFilm, unmatched_reason: str, candidates: Sequence[Film]
) -> IndexedFilm:
    film = replace(entry.film, id=-1 - entry.film.id)
    return entry._replace(film=film, unmatched_reason=unmatched_reason, candidates=candidates)


def _match_local_film(local_row: MoviesCsvRow, catalogue: Catalogue) -> Match:
    """Match a `movies.csv` row by id with equal title and year, by IMDb id, or by title."""
    film = local_row.film
    same_id_film = catalogue.get(film.id)
    if same_id_film and (same_id_film.title, same_id_film.year) == (film.title, film.year):
        return Match(same_id_film, [])
    if film.imdb_id and (linked_film := catalogue.find_by_link(Link(film.imdb_id))):
        return Match(linked_film, [])
    match = match_title(catalogue, film.title, film.year, local_row.other_titles)
    # If both have IMDb ids, those differ, so this is another film with the same title.
    return _NO_MATCH if film.imdb_id and match.film and match.film.imdb_id else match


def _match_label(entry: IndexedFilm, catalogue: Catalogue) -> Match:
    """Match the title as written. If that fails, retry with a trailing number as the year."""
    match = match_title(catalogue, entry.film.title, entry.film.year, entry.other_titles)
    if match.film or entry.film.year:
        return match
    title, year = split_year(entry.film.title)
    match_with_year = match_title(catalogue, title, year) if year else _NO_MATCH
    return match_with_year if match_with_year.film else match


def _select_best_entries(
    entries: Sequence[IndexedFilm], matches: Sequence[Match]
) -> dict[int, int]:
    """Map each matched film id to the index of the entry that is assigned to it.

    That is the first entry with the film's year or, without one, the first entry that matches.
    """
    ranked_matches = [
        (film.year != entry.film.year, index, film.id)
        for index, (entry, (film, _)) in enumerate(zip(entries, matches, strict=True))
        if film
    ]
    return {film_id: index for _, index, film_id in sorted(ranked_matches, reverse=True)}
