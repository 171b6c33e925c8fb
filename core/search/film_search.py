"""Film search for autocomplete, and resolution of text submitted without picking a suggestion."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.catalogue.links import convert_slug_to_title, parse_letterboxd_slug, parse_link
from core.catalogue.memoization import cache_per_catalogue
from core.catalogue.title_matching import (
    TOP_LOG_POPULARITY,
    Match,
    MatchCandidate,
    find_title_candidates,
    select_match,
    select_match_without_year,
)
from core.search.query_parser import parse_query
from core.search.scoring import find_top_rows
from core.titles.parsing import MAX_TITLE_LENGTH, move_article_to_front, normalize_title, split_year
from core.titles.tokenization import ARTICLES, normalize_words, strip_article, tokenize_text

_MAX_CANDIDATES = 10
# A confirmation costs one click, so a film with the same title is ignored only if it is obscure.
_SAME_TITLE_MARGIN = math.log(500)

_LOW_LOG_POPULARITY = -3.0
_EXACT_TITLE_MARGIN = math.log(12)
_LETTERS_PER_EDIT = 6

# The log popularity from which a title alone is unambiguous: 1/90 of the top film's rating count
# for a new film, rising to 1/12 at an age of 100 years (but capped at `TOP_LOG_POPULARITY`).
_UNAMBIGUOUS_LOG_POPULARITY, _LOG_POPULARITY_PER_YEAR = -4.5, 0.02
_MAX_NEW_FILM_AGE_YEARS = 3
_MIN_REMAKE_AGE_YEARS = 50
_MAX_COMMON_TITLE_WORDS = 2

_MAX_YEAR_DIFFERENCE = 2
_MIN_TITLE_SIMILARITY = 70

_MAX_CACHED_PREFIX_LENGTH = 6
"""Only queries up to this length are cached: short prefixes recur, and longer texts rarely do."""


class _Hit(NamedTuple):
    score: float
    log_popularity: float
    film: Film


class _SearchRequest(NamedTuple):
    text: str
    limit: int


def _find_hits(catalogue: Catalogue, request: _SearchRequest) -> list[_Hit]:
    return [
        _Hit(score, catalogue.log_popularity.item(row), catalogue.get_film_at(row))
        for row, score in find_top_rows(catalogue, parse_query(request.text), request.limit).items()
    ]


_find_prefix_hits = cache_per_catalogue(max_size=2_000)(_find_hits)


def search_films(catalogues: Sequence[Catalogue], text: str, limit: int) -> list[Film]:
    """Return up to `limit` films that match `text`, best first.

    A URL returns the film that it links to. Blank text returns the most popular films.
    """
    if link := parse_link(text):
        return [
            film for link_catalogue in catalogues if (film := link_catalogue.find_by_link(link))
        ][: min(limit, 1)]
    if film := find_by_letterboxd_link(catalogues, text):
        return [film][:limit]
    text = convert_slug_to_title(text)
    find_hits = _find_prefix_hits if len(text) <= _MAX_CACHED_PREFIX_LENGTH else _find_hits
    request = _SearchRequest(text, max(limit, _MAX_CANDIDATES))
    hits = [hit for catalogue in catalogues for hit in find_hits(catalogue, request)]
    hits.sort(key=lambda hit: -hit.score)
    films = [hit.film for hit in hits]
    if hits and hits[0].log_popularity < _LOW_LOG_POPULARITY and split_year(text)[1] is None:
        films[:0] = [
            hit.film for hit in hits[1:_MAX_CANDIDATES] if _should_outrank(hit, hits[0], text)
        ]
    if text.endswith(")"):
        # An exact match of `Film.label` ranks first, regardless of popularity.
        films.sort(key=lambda film: film.label != text)
    return list({film.id: film for film in films}.values())[:limit]


def find_by_letterboxd_link(catalogues: Sequence[Catalogue], text: str) -> Film | None:
    """Return the film with the slug of the Letterboxd URL `text`, or None."""
    if slug := parse_letterboxd_slug(text):
        for catalogue in catalogues:
            if (row := catalogue.facts.letterboxd.find_index(slug)) is not None:
                return catalogue.get_film_at(row)
    return None


def _should_outrank(hit: _Hit, top_hit: _Hit, text: str) -> bool:
    """Return True if the popular `hit` is likelier than the obscure `top_hit` that fits `text`."""
    if (
        hit.log_popularity < TOP_LOG_POPULARITY
        or hit.log_popularity - top_hit.log_popularity < _EXACT_TITLE_MARGIN
    ):
        return False
    text = move_article_to_front(" ".join(text[:MAX_TITLE_LENGTH].split()))
    query_words, top_hit_words, hit_words = map(
        _normalize_title_words, (text, top_hit.film.title, hit.film.title)
    )
    if query_words != top_hit_words:
        # `inglorious` is an exact prefix of one title, and a prefix with a typo of the other.
        word_count = len(query_words)
        is_prefix_of_both = query_words == top_hit_words[:word_count] and word_count < len(
            hit_words
        )
        return is_prefix_of_both and _is_typo_of(text, " ".join(hit_words[:word_count]))
    query_tokens = tokenize_text(text)
    # `toy` is an exact prefix of Toy Story, but not an exact match of The Toy.
    is_prefix = tokenize_text(hit.film.title)[: len(query_tokens)] == query_tokens
    is_exact = tokenize_text(top_hit.film.title) == query_tokens
    return (is_prefix and not is_exact) or _is_typo_of(text, hit.film.title)


def _is_typo_of(text: str, title: str) -> bool:
    """Return True if `text` is within one edit per `_LETTERS_PER_EDIT` letters of `title`.

    The numbers must be equal, because they distinguish the films of a series.
    """
    query_words, target_words = _normalize_title_words(text), _normalize_title_words(title)
    if [*filter(str.isdigit, query_words)] != [*filter(str.isdigit, target_words)]:
        return False
    letters = "".join(query_words)
    return OSA.distance(letters, "".join(target_words)) <= len(letters) // _LETTERS_PER_EDIT


def _normalize_title_words(title: str) -> list[str]:
    return strip_article(normalize_words(tokenize_text(title)), ARTICLES)


def resolve_query(catalogues: Sequence[Catalogue], text: str) -> Match:
    """Return the film that `text` identifies unambiguously, or else "did you mean" candidates."""
    if parse_link(text):
        return Match(next(iter(search_films(catalogues, text, 1)), None), [])
    if film := find_by_letterboxd_link(catalogues, text):
        return Match(film, [])
    is_slug, text = parse_letterboxd_slug(text), " ".join(convert_slug_to_title(text).split())
    if not text or len(text) > MAX_TITLE_LENGTH:
        return Match(None, [])
    if is_slug:
        # A slug is a full title with its article. The slug of a later same-title film has a year.
        same_title_films = {candidate.film for candidate in list_title_candidates(catalogues, text)}
        exact_matches = [film for film in same_title_films if _has_same_words(film.title, text)]
        if len(exact_matches) == 1:
            return Match(exact_matches[0], [])
    if film := _find_unambiguous_film(catalogues, text):
        return Match(film, [])
    return Match(None, search_films(catalogues, text, _MAX_CANDIDATES))


def _has_same_words(title: str, text: str) -> bool:
    return tokenize_text(title) == tokenize_text(text)


def find_possible_duplicates(catalogues: Sequence[Catalogue], film: Film) -> list[Film]:
    """Return the films that may be `film`, allowing for a small year difference or a typo."""
    same_title_films = [
        candidate.film
        for candidate in list_title_candidates(catalogues, film.title)
        if candidate.is_full_title
    ]
    search_results = search_films(catalogues, film.title, _MAX_CANDIDATES)
    similar_films = [
        candidate for candidate in search_results if _is_typo_of(film.title, candidate.title)
    ]
    return [
        candidate
        for candidate in dict.fromkeys(similar_films + same_title_films)
        if not (candidate.year and film.year)
        or abs(candidate.year - film.year) <= _MAX_YEAR_DIFFERENCE
    ]


def are_titles_similar(query_text: str, title: str) -> bool:
    """Return True if most words of one title are in the other. This is stricter than a search."""
    return (
        fuzz.token_set_ratio(normalize_title(query_text), normalize_title(title))
        >= _MIN_TITLE_SIMILARITY
    )


def is_title_unambiguous(candidate: MatchCandidate) -> bool:
    """Return True if the title is unlikely to also name a newer film that the catalogue lacks."""
    film = candidate.film
    age = datetime.now(UTC).year - (film.year or 0)
    if film.id < 0 or age <= _MAX_NEW_FILM_AGE_YEARS:
        return True
    is_common = len(strip_article(tokenize_text(film.title), ARTICLES)) <= _MAX_COMMON_TITLE_WORDS
    if not is_common and age < _MIN_REMAKE_AGE_YEARS:
        return True
    return candidate.log_popularity >= min(
        _UNAMBIGUOUS_LOG_POPULARITY + _LOG_POPULARITY_PER_YEAR * age, TOP_LOG_POPULARITY
    )


def _find_unambiguous_film(catalogues: Sequence[Catalogue], text: str) -> Film | None:
    candidates = list_title_candidates(catalogues, text)
    title, year = split_year(text)
    if title != text:
        year_candidates = [
            candidate
            for candidate in list_title_candidates(catalogues, title)
            if candidate.film.year == year
        ]
        label_matches = [
            candidate for candidate in year_candidates if candidate.film.label == text
        ] or [
            candidate
            for candidate in year_candidates
            if candidate.film.label.casefold() == text.casefold()
        ]
        if label_matches:
            return select_match(label_matches).film
        candidates += year_candidates
    film = select_match_without_year(candidates).film
    full_title_matches = [candidate for candidate in candidates if candidate.is_full_title]
    if film is None or (
        full_title_matches and select_match(full_title_matches, _SAME_TITLE_MARGIN).film != film
    ):
        return None
    if title != text:
        return film
    is_unambiguous = is_title_unambiguous(
        next(candidate for candidate in candidates if candidate.film == film)
    )
    return film if is_unambiguous and not _is_typo_of_popular_film(catalogues, film, text) else None


def _is_typo_of_popular_film(catalogues: Sequence[Catalogue], film: Film, text: str) -> bool:
    return any(
        top_film != film and _is_typo_of(text, top_film.title)
        for top_film in search_films(catalogues, text, 1)
    )


def list_title_candidates(catalogues: Sequence[Catalogue], title: str) -> list[MatchCandidate]:
    return [
        candidate
        for catalogue in catalogues
        for candidate in find_title_candidates(catalogue, title)
    ]
