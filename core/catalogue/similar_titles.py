"""Finding the catalogue entries that an unmatched title may refer to.

The result only excludes films from recommendations. A false positive costs one suggestion and
moves no rating, so this search is more tolerant than `core.catalogue.title_matching`.
"""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from weakref import WeakKeyDictionary, proxy

import numpy as np
from rapidfuzz import fuzz, process

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.catalogue.identity import MAX_RELEASE_DELAY, are_different, are_years_compatible
from core.catalogue.title_matching import find_title_candidates, match_title
from core.titles.index import build_search_key
from core.titles.parsing import MAX_TITLE_LENGTH
from core.titles.tokenization import tokenize_text
from core.titles.variants import extract_title_words

_CACHE_SIZE = 16_384
# Similarities are percentages. A long title of the same year can differ by a whole word.
_MIN_SIMILARITY, _MIN_LONG_TITLE_SIMILARITY, _MIN_ADJACENT_YEAR_SIMILARITY = 85, 78, 90
_LONG_TITLE_LENGTH = 24
_MIN_AFFIX_LENGTH = 8
_SEQUEL_NUMBERS = frozenset(map(str, range(2, 20)))


class _SimilarTitleFinder:
    def __init__(self, catalogue: Catalogue) -> None:
        # A strong reference would keep the key of `_finders` alive.
        self._catalogue: Catalogue = proxy(catalogue)
        self.find_ids = lru_cache(_CACHE_SIZE)(self._find_ids)
        self._get_keys = cache(self._build_keys)

    def _find_ids(self, film: Film) -> tuple[int, ...]:
        matched_film, candidates = match_title(self._catalogue, film.title, film.year)
        same_title_films = [
            candidate.film
            for candidate in find_title_candidates(self._catalogue, film.title)
            if candidate.is_full_title
            and are_years_compatible(film, candidate.film, MAX_RELEASE_DELAY)
        ]
        similar_title_films = [
            entry
            for entry in map(self._catalogue.get_film_at, self._find_similar_rows(film))
            if not _are_different_instalments(film, entry)
        ]
        entries = filter(None, (matched_film, *candidates, *same_title_films, *similar_title_films))
        return tuple({entry.id for entry in entries if not are_different(film, entry)})

    def _find_similar_rows(self, film: Film) -> Iterator[int]:
        """Yield the rows with a similar title, and those of `film.year` with a prefix or suffix."""
        if film.year is None:
            return
        key = build_search_key(tokenize_text(film.title[:MAX_TITLE_LENGTH]))
        is_long = len(key) >= _LONG_TITLE_LENGTH
        same_year_cutoff = _MIN_LONG_TITLE_SIMILARITY if is_long else _MIN_SIMILARITY
        for offset in (-1, 0, 1):
            cutoff = _MIN_ADJACENT_YEAR_SIMILARITY if offset else same_year_cutoff
            keys, rows = self._get_keys(film.year + offset)
            matches = process.extract(key, keys, scorer=fuzz.ratio, score_cutoff=cutoff)
            yield from (rows[index] for _, _, index in matches)
        for other, row in zip(*self._get_keys(film.year), strict=True):
            if (key in other and _is_affix(key, other)) or (other in key and _is_affix(other, key)):
                yield row

    def _build_keys(self, year: int) -> tuple[list[bytes], list[int]]:
        """Return the keys of all titles of `year`, and the catalogue row of each."""
        index = self._catalogue.index
        titles = index.get_full_titles(np.flatnonzero(self._catalogue.columns.years == year))
        return titles.keys, index.rows[titles.entries].tolist()


_finders = WeakKeyDictionary[Catalogue, _SimilarTitleFinder]()


def find_similar_ids(catalogue: Catalogue, films: Iterable[Film]) -> set[int]:
    """Return the ids of the entries of `catalogue` that may be the same film as any of `films`.

    This call is CPU-bound, so run it off the event loop.
    """
    if catalogue not in _finders:
        _finders[catalogue] = _SimilarTitleFinder(catalogue)
    find_ids = _finders[catalogue].find_ids
    return {film_id for film in films for film_id in find_ids(film)}


def _is_affix(part: bytes, key: bytes) -> bool:
    return len(part) >= _MIN_AFFIX_LENGTH and (key.startswith(part) or key.endswith(part))


def _are_different_instalments(first: Film, second: Film) -> bool:
    """Return True if the titles have different sequel numbers.

    A number in only one title counts only if the years differ, because the other title may spell
    it as a word.
    """
    numbers = [
        _SEQUEL_NUMBERS.intersection(extract_title_words(film.title)) for film in (first, second)
    ]
    return numbers[0] != numbers[1] and (all(numbers) or first.year != second.year)
