"""Matching a title and year to a catalogue film, preferring no match to a wrong match.

A candidate's `score` is `log_popularity - penalty`. Both are in natural-log units, so a penalty of
2.3 cancels a factor of ten in the rating count.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.catalogue.identity import MAX_RELEASE_DELAY
from core.titles.index import ARTICLE, FOREIGN_ARTICLE, PART, TITLE, build_search_key
from core.titles.parsing import (
    MAX_TITLE_LENGTH,
    move_article_to_front,
    normalize_title,
    split_camel_case,
    split_year,
)
from core.titles.tokenization import (
    ARTICLES,
    ENGLISH_ARTICLES,
    normalize_words,
    strip_article,
    tokenize_text,
)
from core.titles.variants import are_word_variants, extract_title_words, list_identifying_parts

DECISIVE_POPULARITY_MARGIN = math.log(10)
TOP_LOG_POPULARITY = -math.log(10)
_HIGH_LOG_POPULARITY = -math.log(50)
_LOW_LOG_POPULARITY = -math.log(5000)

# Penalties for an inexact title.
_SPELLING_PENALTY = 1.0
_OTHER_TITLE_PENALTY = 0.5
_ARTICLE_PENALTY = 1.0
_PARTIAL_TITLE_PENALTY = 3.0
_MAX_NEAR_EXACT_PENALTY = _SPELLING_PENALTY + _OTHER_TITLE_PENALTY

# Penalties for an inexact year.
_MISSING_YEAR_PENALTY = 2.0
_ADJACENT_YEAR_PENALTY = 4.5

_MIN_PREFIX_LENGTH = 15
_MIN_OMITTED_WORDS = 2
_MAX_PREFIX_WORDS = 8
_COMMON_TITLE_FILM_COUNT = 5
# A film with the same title from further back is often the original of a remake.
_MAX_SAME_ERA_YEARS = 10


class Match(NamedTuple):
    film: Film | None
    """The matched film, or None if the match is ambiguous or there is none."""
    candidates: list[Film]
    """The possible films of an ambiguous match, best first."""


class MatchCandidate(NamedTuple):
    film: Film
    log_popularity: float
    penalty: float
    is_full_title: bool
    """True if the whole title matches, and False for a partial or approximate match."""

    @property
    def score(self) -> float:
        return self.log_popularity - self.penalty


def match_title(
    catalogue: Catalogue, title: str, year: int | None, other_titles: Sequence[str] = ()
) -> Match:
    """Match the `title` and `year` of an imported row to a catalogue film.

    `other_titles` are alternative titles of the row. An uncertain match has only `candidates`.
    """
    titles = list(dict.fromkeys([title, *other_titles]))
    title_candidates = [
        candidate for name in titles for candidate in find_title_candidates(catalogue, name)
    ]
    if not year:
        return select_match_without_year(title_candidates)
    year_candidates = list(_filter_by_year(title_candidates, year))
    if any(
        candidate.film.year == year and candidate.is_full_title for candidate in year_candidates
    ):
        return _select_match_by_spelling(
            [candidate for candidate in year_candidates if candidate.is_full_title]
        )
    variant_candidates = [
        candidate for name in titles for candidate in _find_title_variants(catalogue, name, year)
    ]
    if year_candidates or variant_candidates:
        # The series Chernobyl is not the obscure Chernobyl: Zone of Exclusion of the same year.
        is_weak_match = not variant_candidates and all(
            not candidate.is_full_title and candidate.log_popularity < _LOW_LOG_POPULARITY
            for candidate in year_candidates
        )
        if is_weak_match:
            return _build_ambiguous_match(year_candidates)
        match = select_match(year_candidates + variant_candidates)
        return (
            _build_ambiguous_match(year_candidates + variant_candidates)
            if _is_title_ambiguous(match.film, title_candidates, year)
            else match
        )
    return _build_ambiguous_match(
        [
            *_find_delayed_releases(title_candidates, year),
            *_find_prefix_titles(catalogue, title, year),
        ]
    )


def _find_delayed_releases(
    title_candidates: list[MatchCandidate], year: int
) -> Iterator[MatchCandidate]:
    """Yield the near-exact title matches within `MAX_RELEASE_DELAY` years of `year`."""
    for candidate in title_candidates:
        gap = abs((candidate.film.year or 0) - year)
        if candidate.penalty <= _MAX_NEAR_EXACT_PENALTY and gap <= MAX_RELEASE_DELAY:
            yield candidate


def _find_prefix_titles(catalogue: Catalogue, title: str, year: int) -> Iterator[MatchCandidate]:
    """Yield the films within a year of `year` whose whole title is the first words of `title`."""
    words = tokenize_text(title[:MAX_TITLE_LENGTH])
    # A number in the remainder marks a sequel.
    for length in range(min(len(words) - _MIN_OMITTED_WORDS, _MAX_PREFIX_WORDS), 1, -1):
        prefix = " ".join(words[:length])
        if len(prefix) < _MIN_PREFIX_LENGTH or any(
            map(str.isdigit, normalize_words(words[length:]))
        ):
            return
        for candidate in find_title_candidates(catalogue, prefix):
            if (
                candidate.penalty <= _MAX_NEAR_EXACT_PENALTY
                and abs((candidate.film.year or 0) - year) <= 1
            ):
                yield candidate


def is_known_title(catalogue: Catalogue, title: str) -> bool:
    """Return True if `title`, without any trailing year, is the full title of a catalogue film."""
    return any(
        candidate.is_full_title
        for candidate in find_title_candidates(catalogue, split_year(title)[0])
    )


def _is_title_ambiguous(
    film: Film | None, title_candidates: list[MatchCandidate], year: int
) -> bool:
    """Return True if `film` is not from `year` and its title is too common to rely on.

    Such a title may belong to a film of exactly `year` that the catalogue lacks. A film with at
    least `TOP_LOG_POPULARITY` is exempt.
    """
    popularity_by_film = {
        candidate.film: candidate.log_popularity
        for candidate in title_candidates
        if candidate.is_full_title
    }
    if (
        film not in popularity_by_film
        or film.year in (year, None)
        or popularity_by_film[film] >= TOP_LOG_POPULARITY
    ):
        return False
    return len(popularity_by_film) >= _COMMON_TITLE_FILM_COUNT or any(
        log_popularity > popularity_by_film[film]
        and abs((other.year or 0) - year) <= _MAX_SAME_ERA_YEARS
        for other, log_popularity in popularity_by_film.items()
    )


def select_match(
    candidates: Iterable[MatchCandidate], min_margin: float = DECISIVE_POPULARITY_MARGIN
) -> Match:
    """Select the only candidate, or the one whose score leads by at least `min_margin`.

    Otherwise return an ambiguous match that lists all `candidates`.
    """
    ranked_candidates = _rank_candidates(candidates)
    if len(ranked_candidates) == 1 or (
        ranked_candidates and ranked_candidates[0].score - ranked_candidates[1].score >= min_margin
    ):
        return Match(ranked_candidates[0].film, [])
    return _build_ambiguous_match(ranked_candidates)


def _build_ambiguous_match(candidates: list[MatchCandidate]) -> Match:
    return Match(None, [candidate.film for candidate in _rank_candidates(candidates)])


def _select_match_by_spelling(candidates: list[MatchCandidate]) -> Match:
    """Select the best candidate without a margin if only it has the exact spelling.

    For example, `+1` matches *+1* and not *1*. Otherwise apply `select_match`.
    """
    best, *other_candidates = _rank_candidates(candidates)
    spelling = best.film.title.casefold()
    if not best.penalty and all(
        candidate.film.title.casefold() != spelling for candidate in other_candidates
    ):
        return Match(best.film, [])
    return select_match(candidates)


def select_match_without_year(candidates: list[MatchCandidate]) -> Match:
    """Apply `select_match`, but accept a partial title only if its film is popular."""
    match = select_match(candidates)
    selected_candidates = [candidate for candidate in candidates if candidate.film == match.film]
    if match.film and not any(
        candidate.is_full_title or candidate.log_popularity >= _HIGH_LOG_POPULARITY
        for candidate in selected_candidates
    ):
        return _build_ambiguous_match(candidates)
    return match


def find_title_candidates(catalogue: Catalogue, title: str) -> Iterator[MatchCandidate]:
    """Yield the films of any year whose full title, main title or subtitle matches `title`."""
    title = move_article_to_front(" ".join(title[:MAX_TITLE_LENGTH].split()))
    words = tokenize_text(split_camel_case(title))
    index = catalogue.index
    for key, dropped_article in _build_lookup_keys(words).items():
        span = index.find_prefix_range(key)
        if span.start == span.stop:
            continue
        end_boundaries = index.end_boundaries.take(index.start_offsets[span] + len(key))
        for offset in np.flatnonzero(
            (index.start_boundaries[span] >= PART) & (end_boundaries >= PART)
        ).tolist():
            entry = span.start + offset
            start_boundary, row = index.start_boundaries.item(entry), index.rows.item(entry)
            starts_mid_title = start_boundary in (PART, FOREIGN_ARTICLE)
            is_full_title = end_boundaries.item(offset) == TITLE and not starts_mid_title
            # A one-word subtitle does not identify a film: Legacy is not Tron: Legacy.
            if (starts_mid_title and len(words) == 1) or (dropped_article and not is_full_title):
                continue
            # A foreign article may be an English word: Die Hard is not Hard.
            is_full_title &= not dropped_article or dropped_article in ENGLISH_ARTICLES
            film = catalogue.get_film_at(row)
            penalty = (
                (_SPELLING_PENALTY if is_full_title else _PARTIAL_TITLE_PENALTY)
                + _ARTICLE_PENALTY * (bool(dropped_article) + (start_boundary == ARTICLE))
                + _OTHER_TITLE_PENALTY * index.is_other_title.item(entry)
            )
            is_exact = film.title.casefold() == title.casefold()
            yield MatchCandidate(
                film,
                catalogue.log_popularity.item(row),
                0.0 if is_exact else penalty,
                is_full_title,
            )


def _build_lookup_keys(words: list[str]) -> dict[bytes, str]:
    """Map each search key for `words` to the leading article that it omits, or to ""."""
    keys: dict[bytes, str] = {}
    canonical_words = normalize_words(words)
    for spelling in filter(None, [words] if canonical_words == words else [words, canonical_words]):
        keys[build_search_key(spelling)] = ""
        keys.setdefault(build_search_key(strip_article(spelling, ARTICLES)), words[0])
    return keys


def _filter_by_year(candidates: list[MatchCandidate], year: int) -> Iterator[MatchCandidate]:
    """Yield the candidates from `year`, and near-exact titles with an adjacent or missing year.

    The latter get an additional penalty.
    """
    for candidate in candidates:
        if candidate.film.year == year:
            yield candidate
        elif candidate.penalty <= _MAX_NEAR_EXACT_PENALTY and candidate.film.year is None:
            yield candidate._replace(penalty=candidate.penalty + _MISSING_YEAR_PENALTY)
        elif candidate.penalty <= _MAX_NEAR_EXACT_PENALTY and candidate.film.year in (
            year - 1,
            year + 1,
        ):
            yield candidate._replace(penalty=candidate.penalty + _ADJACENT_YEAR_PENALTY)


def _find_title_variants(catalogue: Catalogue, title: str, year: int) -> Iterator[MatchCandidate]:
    """Yield the films of exactly `year` that are listed under a shorter or similar title."""
    for part in list_identifying_parts(title):
        for candidate in find_title_candidates(catalogue, part):
            if candidate.film.year == year and candidate.penalty <= _MAX_NEAR_EXACT_PENALTY:
                yield candidate._replace(penalty=_PARTIAL_TITLE_PENALTY, is_full_title=False)
    words = extract_title_words(title)
    variants = catalogue.get_variant_index(year)
    reworded_rows = [
        row
        for row in variants.find_rows_sharing_words(words)
        if are_word_variants(words, extract_title_words(catalogue.get_film_at(row).title))
    ]
    for row in [*variants.find_spelling_variants(normalize_title(title).encode()), *reworded_rows]:
        yield MatchCandidate(
            catalogue.get_film_at(row),
            catalogue.log_popularity.item(row),
            _PARTIAL_TITLE_PENALTY,
            is_full_title=False,
        )


def _rank_candidates(candidates: Iterable[MatchCandidate]) -> list[MatchCandidate]:
    """Return the highest-scoring candidate of each film, in descending order of score."""
    best_by_film: dict[int, MatchCandidate] = {}
    for candidate in sorted(
        candidates, key=lambda candidate: (-candidate.score, candidate.film.id)
    ):
        best_by_film.setdefault(candidate.film.id, candidate)
    return list(best_by_film.values())
