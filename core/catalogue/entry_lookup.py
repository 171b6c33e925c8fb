"""Finding the catalogue entry of a film that was stored or looked up elsewhere.

Ratings are moved to the result without confirmation, so this is stricter than import matching:
*Kung Fu Panda: Secrets of the Furious Five* must not match *Kung Fu Panda*.
"""

from collections.abc import Callable, Iterable

import numpy as np

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import FIRST_HASHED_ID, Film
from core.catalogue.identity import (
    IdentityResult,
    are_different,
    are_years_compatible,
    compare_films,
)
from core.catalogue.links import Link
from core.catalogue.title_matching import MatchCandidate, find_title_candidates, select_match
from core.titles.tokenization import tokenize_text
from core.titles.variants import are_title_variants

_MIN_DISTINCTIVE_WORD_LENGTH = 4


def find_catalogue_entry(
    catalogue: Catalogue, film: Film, is_new: Callable[[Film], bool] = lambda _: True
) -> Film | None:
    """Return the entry that is the same film as `film`, or None. Its id may not be `film.id`.

    `is_new` returns True for entries that earlier catalogues lacked. The others were already
    compared with `film` and not merged, so an undecided comparison does not select them.
    """
    same_id_entry = catalogue.get(film.id)
    if same_id_entry and (
        same_id_entry == film
        or compare_with_entry(catalogue, film, same_id_entry) is IdentityResult.SAME
    ):
        return same_id_entry
    if entry := _find_by_wikidata_item(catalogue, film):
        return entry
    linked_entries = compare_linked_entries(catalogue, film)
    if entry := select_entry(linked_entries, IdentityResult.SAME):
        return entry
    # An undecided link is a translated or working title, unless `film` got the id from Wikidata.
    entry = None if film.wikidata_id else select_entry(linked_entries, IdentityResult.UNDECIDED)
    if entry and has_curated_id(entry, film):
        return entry
    title_match = _find_by_title(catalogue, film)
    if title_match and (
        same_id_entry or _should_accept_title_match(catalogue, film, title_match, is_new)
    ):
        return title_match
    if entry and (entry.movielens_id or is_new(entry)):
        return entry
    return same_id_entry if same_id_entry and _is_retitled(film, same_id_entry) else None


def compare_with_entry(catalogue: Catalogue, film: Film, entry: Film) -> IdentityResult:
    """Apply `compare_films` with the alternative titles that `catalogue` has for `entry`."""
    identity = compare_films(film, entry)
    if identity is not IdentityResult.SAME and is_listed_as(catalogue, entry, film.title):
        return compare_films(film, entry, [film.title])
    return identity


def compare_linked_entries(catalogue: Catalogue, film: Film) -> dict[Film, IdentityResult]:
    """Compare `film` with each entry that has its IMDb or TMDB id, in order of preference."""
    entries = catalogue.find_all_by_link(Link(film.imdb_id, film.tmdb_id))
    return {entry: compare_with_entry(catalogue, film, entry) for entry in entries}


def select_entry(identities: dict[Film, IdentityResult], expected: IdentityResult) -> Film | None:
    """Return the first entry whose comparison result is `expected`, or None."""
    return next((entry for entry, identity in identities.items() if identity is expected), None)


def has_curated_id(entry: Film, film: Film) -> bool:
    """Return True if MovieLens gives `entry` the IMDb id of `film`.

    Wikidata's ids can be edited by anyone, and some of MovieLens's TMDB ids are wrong.
    """
    return bool(entry.movielens_id and entry.imdb_id) and entry.imdb_id == film.imdb_id


def is_listed_as(catalogue: Catalogue, entry: Film, title: str) -> bool:
    """Return True if `title` is the main title or an alternative title of `entry`."""
    return any(
        candidate.is_full_title and candidate.film.id == entry.id
        for candidate in find_title_candidates(catalogue, title)
    )


def _find_by_wikidata_item(catalogue: Catalogue, film: Film) -> Film | None:
    """Return the MovieLens entry that the Wikidata item of `film` now describes, or None.

    A wrong IMDb id makes an item a duplicate entry until it is corrected, so the stored ids are
    ignored. The title and year must agree, because the item's new id can be the wrong one.
    """
    if not film.wikidata_id:
        return None
    for row in np.flatnonzero(catalogue.facts.wikidata_ids == film.wikidata_id).tolist():
        entry = catalogue.get_film_at(row)
        if (
            entry.movielens_id
            and are_years_compatible(film, entry)
            and are_title_variants(film.title, entry.title)
        ):
            return entry
    return None


def _should_accept_title_match(
    catalogue: Catalogue, film: Film, entry: Film, is_new: Callable[[Film], bool]
) -> bool:
    if compare_with_entry(catalogue, film, entry) is IdentityResult.SAME:
        return is_new(entry) or not film.wikidata_id
    if film.id >= FIRST_HASHED_ID:  # A row without ids, which the catalogue has since joined.
        return True
    is_source_record = film.movielens_id or film.wikidata_id
    return is_new(entry) and (film.year == entry.year or not is_source_record)


def _find_by_title(catalogue: Catalogue, film: Film) -> Film | None:
    """Return the one entry with the full title of `film` and a compatible year, or None."""
    if film.year is None:
        return None
    candidates = [
        candidate
        for candidate in find_title_candidates(catalogue, film.title)
        if candidate.is_full_title
        and are_years_compatible(film, candidate.film)
        and not are_different(film, candidate.film)
    ]
    words = tokenize_text(film.title)
    same_spelling = [
        candidate for candidate in candidates if tokenize_text(candidate.film.title) == words
    ]
    # Spelling outranks popularity: Quest is not The Quest if the catalogue has both.
    for group in (same_spelling, candidates):
        if same_year := _filter_by_year(group, film.year):
            return select_match(same_year).film
    adjacent_years = {candidate.film for candidate in same_spelling}
    return adjacent_years.pop() if len(adjacent_years) == 1 else None


def _filter_by_year(candidates: Iterable[MatchCandidate], year: int) -> list[MatchCandidate]:
    return [candidate for candidate in candidates if candidate.film.year == year]


def _is_retitled(film: Film, same_id_entry: Film) -> bool:
    """Return True for a change such as *Star Trek 3* to *Star Trek Beyond*."""
    common_words = set(tokenize_text(film.title)) & set(tokenize_text(same_id_entry.title))
    return (
        (film.year, film.genres) == (same_id_entry.year, same_id_entry.genres)
        and any(len(word) >= _MIN_DISTINCTIVE_WORD_LENGTH for word in common_words)
        and not are_different(film, same_id_entry)
    )
