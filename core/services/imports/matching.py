"""Matching the entries of an imported file to films, by external id or by title and year."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence

from core.catalogue.catalogue import Catalogue
from core.catalogue.entry_lookup import (
    compare_linked_entries,
    find_catalogue_entry,
    has_curated_id,
    select_entry,
)
from core.catalogue.film import Film
from core.catalogue.identity import (
    IdentityResult,
    are_different,
    are_years_compatible,
    compare_films,
    get_placeholder_title,
    has_common_external_id,
    has_common_word,
)
from core.catalogue.title_matching import Match, find_title_candidates, match_title
from core.formats.exports.entries import Entry
from core.search.film_search import find_by_letterboxd_link
from core.titles.parsing import normalize_title, split_year

UNSTORED_FILM_ID = 0
"""The id of a new film before the database assigns one."""

_NO_MATCH = Match(None, [])
_Label = tuple[str, int | None]
"""A normalized title and a year."""


def match_entries(
    entries: Sequence[Entry],
    catalogue: Catalogue,
    own_films: Collection[Film],
    rejected_positions: Container[int],
    *,
    exact: bool,
    yearless_is_unreleased: bool,
) -> list[Match]:
    """Return a `Match` for each of `entries`. An unmatched entry gets a new film built from it.

    Args:
        entries: The rows of the file.
        catalogue: The catalogue to search.
        own_films: The person's stored films that are not in `catalogue`.
        rejected_positions: The positions of entries whose candidates were all rejected.
        exact: If True, a title or year that is only similar does not match.
        yearless_is_unreleased: If True, an entry without a year is an unreleased film, so films
            with its title are only candidates.
    """
    uncatalogued_films, added_films = (
        _UncataloguedFilmIndex(own_films),
        Catalogue.from_films(own_films),
    )
    same_title_numbers = _assign_same_title_numbers(entries)
    matches = []
    for position, entry in enumerate(entries):
        # The person may have a film under a MovieLens id that the catalogue has since dropped.
        catalogue_film = _match_by_id(entry, catalogue) or _match_by_movielens_id(
            entry, added_films
        )
        own_film = uncatalogued_films.find(entry, same_title_numbers.get(position, 0))
        # An added film with the row's id was created from that row under an earlier catalogue.
        if (
            film := own_film
            if own_film and _is_linked(entry, own_film)
            else catalogue_film or own_film
        ):
            matches.append(Match(film, []))
        elif position in same_title_numbers or (yearless_is_unreleased and entry.year is None):
            matches.append(Match(None, _list_same_title_films(entry, catalogue)))
        elif exact:
            matches.append(Match(_find_exact_entry(entry, catalogue), []))
        elif (match := _match_by_title(entry, catalogue)) != _NO_MATCH or not own_films:
            matches.append(match)
        else:
            matches.append(_match_by_title(entry, added_films))
    for position in (weaker_positions := _find_weaker_matches(entries, matches)):
        matches[position] = _NO_MATCH
    for position, (film, candidates) in enumerate(matches):
        if film is None and (position in rejected_positions or not candidates):
            entry, number = entries[position], same_title_numbers.get(position, 0)
            # Number the new film, or the next startup would merge it with the catalogue entry.
            if (candidates or position in weaker_positions) and _find_exact_entry(entry, catalogue):
                number += 1
            film = uncatalogued_films.find_or_add(entry, number)
            matches[position] = Match(film, candidates)
    return matches


class _UncataloguedFilmIndex:
    """An index of films that are not in the catalogue, by IMDb id and by exact title and year.

    A film that is otherwise indistinguishable from another is numbered: `Dracula (namesake 1)`.
    """

    def __init__(self, films: Iterable[Film]) -> None:
        self._by_imdb_id: dict[str | None, Film] = {}
        self._by_label = defaultdict[_Label, list[Film]](list)
        for film in films:
            self._add(film, _get_label(film))

    def find(self, entry: Entry, number: int) -> Film | None:
        return self._find(entry, _get_label(_build_film(entry, number))) if self._by_label else None

    def find_or_add(self, entry: Entry, number: int) -> Film:
        film = _build_film(entry, number)
        label = _get_label(film)
        return self._find(entry, label) or self._add(film, label)

    def _find(self, entry: Entry, label: _Label) -> Film | None:
        same_label_films = (
            film for film in self._by_label.get(label, ()) if not _is_different(entry, film)
        )
        linked_film = self._by_imdb_id.get(entry.imdb_id)
        return (
            linked_film
            if linked_film and _is_linked(entry, linked_film)
            else next(same_label_films, None)
        )

    def _add(self, film: Film, label: _Label) -> Film:
        if film.imdb_id:
            self._by_imdb_id[film.imdb_id] = film
        self._by_label[label].append(film)
        return film


def _build_film(entry: Entry, number: int = 0) -> Film:
    title = entry.title
    if not title or "\N{REPLACEMENT CHARACTER}" in title:
        # Use a placeholder title until a catalogue that contains the external id is installed.
        title = get_placeholder_title(entry.imdb_id, entry.tmdb_id)
    elif number:
        title = f"{title} (namesake {number})"
    return Film(UNSTORED_FILM_ID, title, entry.year, entry.genres, entry.imdb_id, entry.tmdb_id)


def _assign_same_title_numbers(entries: Sequence[Entry]) -> dict[int, int]:
    """Return a number, by position, for entries that are different films with one title and year.

    The first such film gets 0, as does any film that has an IMDb id to distinguish it.
    """
    if not any(entry.imdb_id or entry.page for entry in entries):
        return {}
    labels = [_get_label(entry) for entry in entries]
    numbers = defaultdict[_Label, dict[str, int]](dict)
    for entry, label in zip(entries, labels, strict=True):
        if entry.title and (identity := entry.imdb_id or entry.page):
            numbers[label].setdefault(identity, len(numbers[label]))
    return {
        position: numbers[label].get(entry.page, 0)
        for position, (entry, label) in enumerate(zip(entries, labels, strict=True))
        if len(numbers[label]) > 1
    }


def _list_same_title_films(entry: Entry, catalogue: Catalogue) -> list[Film]:
    """Return the candidates for an entry that cannot be resolved by popularity.

    Such an entry is unreleased, or shares its title and year with another film in the file.
    """
    film, candidates = _match_by_title(entry, catalogue)
    if film is None:
        return candidates
    exact_title_films = (
        candidate.film
        for candidate in find_title_candidates(catalogue, entry.title)
        if candidate.is_full_title
    )
    same_year_films = (other for other in exact_title_films if other.year == film.year)
    return [
        candidate
        for candidate in dict.fromkeys([film, *same_year_films])
        if not _is_different(entry, candidate)
    ]


def _find_exact_entry(entry: Entry, catalogue: Catalogue) -> Film | None:
    return find_catalogue_entry(catalogue, _build_film(entry), is_new=lambda _: False)


def _match_by_id(entry: Entry, catalogue: Catalogue) -> Film | None:
    record = _build_film(entry)
    linked_entries = (
        compare_linked_entries(catalogue, record) if entry.imdb_id or entry.tmdb_id else {}
    )
    if film := select_entry(linked_entries, IdentityResult.SAME):
        return film
    if film := next((film for film in linked_entries if _is_linked(entry, film)), None):
        # Exports translate titles, so trust the id. Only an uncurated id loses to an exact title.
        return film if has_curated_id(film, record) else _find_exact_entry(entry, catalogue) or film
    film = _match_by_movielens_id(entry, catalogue) or find_by_letterboxd_link(
        [catalogue], entry.page
    )
    return film if film and not are_different(record, film) else None


def _match_by_movielens_id(entry: Entry, catalogue: Catalogue) -> Film | None:
    """Return the film with the entry's MovieLens id, unless the entry's title contradicts it.

    The id alone is insufficient, because the file and the catalogue may use different numbering.
    """
    film = catalogue.get(entry.movielens_id) if entry.movielens_id else None
    if film is None or not entry.title:
        return film
    is_similar = has_common_word(entry.title, film.title) and are_years_compatible(
        _build_film(entry), film
    )
    return film if is_similar or entry.title == film.title else None


def _match_by_title(entry: Entry, catalogue: Catalogue) -> Match:
    match = match_title(catalogue, entry.title, entry.year, entry.other_titles)
    if entry.year is None and match == _NO_MATCH:
        title, year = split_year(entry.title)
        match = match if title == entry.title else match_title(catalogue, title, year)
    if match.film:
        return Match(None if _is_different(entry, match.film) else match.film, [])
    return Match(None, [film for film in match.candidates if not _is_different(entry, film)])


def _is_different(entry: Entry, film: Film) -> bool:
    has_external_id = bool(entry.imdb_id or entry.tmdb_id)
    return (
        has_external_id
        and compare_films(film, _build_film(entry), entry.other_titles) is IdentityResult.DIFFERENT
    )


def _is_linked(entry: Entry, film: Film) -> bool:
    """Return True if `entry` and `film` share an external id that nothing contradicts."""
    return has_common_external_id(_build_film(entry), film) and not _is_different(entry, film)


def _get_label(item: Entry | Film) -> _Label:
    return normalize_title(item.title) or item.title, item.year


def _find_weaker_matches(entries: Sequence[Entry], matches: Sequence[Match]) -> set[int]:
    """Return the positions of entries that matched the same film as a closer, different entry."""
    positions_by_film = defaultdict(list)
    for position, match in enumerate(matches):
        if match.film:
            positions_by_film[match.film].append(position)
    weaker_positions: set[int] = set()
    for film, positions in positions_by_film.items():
        if len(positions) > 1:
            closest = max(
                (entries[index] for index in positions), key=lambda entry: _score_match(entry, film)
            )
            weaker_positions |= {
                index for index in positions if _are_different_films(entries[index], closest, film)
            }
    return weaker_positions


def _score_match(entry: Entry, film: Film) -> tuple[bool, ...]:
    has_matching_id = _is_linked(entry, film) or entry.movielens_id == film.id
    return has_matching_id, _get_label(entry) == _get_label(film), entry.year == film.year


def _are_different_films(entry: Entry, closest: Entry, film: Film) -> bool:
    closest_film = _build_film(closest)
    if _is_different(entry, closest_film):
        return True
    if _is_linked(entry, closest_film) or _is_linked(entry, film) or entry.movielens_id == film.id:
        return False
    if entry.movielens_id != closest.movielens_id:
        return True
    return bool(entry.year and closest.year) and _get_label(entry) != _get_label(closest)
