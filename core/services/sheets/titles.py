"""Matching a sheet's rows to films. Few rows give a release year, so the watch date is used too."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.catalogue.title_matching import Match, find_title_candidates, select_match_without_year
from core.formats.exports.entries import Entry
from core.search.film_search import are_titles_similar, find_possible_duplicates, search_films
from core.services.imports.matching import UNSTORED_FILM_ID, match_entries

MAX_CANDIDATES = 20
_MAX_SUGGESTIONS = 5
_MIN_RECENT_LOG_POPULARITY = -math.log(1000)
"""The minimum log popularity at which a recent release is a plausible match."""


class TitleMatch(NamedTuple):
    film: Film | None
    """The matched film, or None if the title is ambiguous."""
    candidates: list[Film]
    source_film: Film
    """The film to add if none of `candidates` is correct."""

    @property
    def is_unknown(self) -> bool:
        return self.film is not None and self.film.id == UNSTORED_FILM_ID and not self.film.imdb_id


def match_titles(
    entries: Sequence[Entry],
    years: Sequence[int | None],
    catalogue: Catalogue,
    club_films: Collection[Film],
) -> list[TitleMatch]:
    """Return a `TitleMatch` for each of `entries`. `years` are the years of viewing."""
    matches = match_entries(
        entries, catalogue, club_films, (), exact=False, yearless_is_unreleased=False
    )
    titles = []
    for entry, year, match in zip(entries, years, matches, strict=True):
        source_film = Film(UNSTORED_FILM_ID, entry.title, entry.year)
        is_title_only = not (entry.year or entry.imdb_id or entry.tmdb_id)
        if match.film and match.film.id == UNSTORED_FILM_ID:
            source_film = match.film
            film, candidates = (
                match if entry.imdb_id else _match_misspelled_title(source_film, year, catalogue)
            )
        elif is_title_only and year and not (match.film and match.film in club_films):
            film, candidates = _match_by_watch_year(year, entry.title, match, catalogue)
        else:
            film, candidates = match
        titles.append(TitleMatch(film, candidates[:MAX_CANDIDATES], source_film))
    return titles


def _match_by_watch_year(year: int, title: str, match: Match, catalogue: Catalogue) -> Match:
    """Refine `match` by excluding films released after `year` and considering recent remakes."""
    title_candidates = [*find_title_candidates(catalogue, title)]
    released_candidates = [
        candidate for candidate in title_candidates if (candidate.film.year or 0) <= year
    ]
    if len(released_candidates) < len(title_candidates):
        # If no candidate was released by then, either the date or the catalogue is wrong.
        ambiguous_match = Match(None, [match.film] if match.film else match.candidates)
        match = (
            select_match_without_year(released_candidates)
            if released_candidates
            else ambiguous_match
        )
    # A recent remake may be the intended film although it is still less popular.
    recent_films = [
        candidate.film
        for candidate in released_candidates
        if (candidate.film.year or 0) >= year - 1
        and candidate.is_full_title
        and candidate.log_popularity >= _MIN_RECENT_LOG_POPULARITY
    ]
    if match.film and recent_films and match.film not in recent_films:
        return Match(None, [*dict.fromkeys([*recent_films, match.film])])
    return match


def _match_misspelled_title(source_film: Film, year: int | None, catalogue: Catalogue) -> Match:
    """Return similar catalogue films as candidates, or `source_film` itself if there are none."""
    find_similar = find_possible_duplicates if source_film.year else _search_similar_titles
    exact_title_films = [
        candidate.film
        for candidate in find_title_candidates(catalogue, source_film.title)
        if candidate.is_full_title
    ]
    candidates = dict.fromkeys([*find_similar([catalogue], source_film), *exact_title_films])
    similar_films = [film for film in candidates if not year or (film.year or 0) <= year]
    return Match(None, similar_films) if similar_films else Match(source_film, [])


def _search_similar_titles(catalogues: Sequence[Catalogue], film: Film) -> list[Film]:
    search_results = search_films(catalogues, film.title, _MAX_SUGGESTIONS)
    return [
        candidate for candidate in search_results if are_titles_similar(film.title, candidate.title)
    ]
