"""Parsing a comma- or semicolon-separated list of film titles."""

import re
from collections.abc import Sequence
from itertools import pairwise

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.errors import ErrorCode, MatineeError
from core.search.film_search import (
    is_title_unambiguous,
    list_title_candidates,
    resolve_query,
    search_films,
)
from core.selection.series import get_series_key
from core.titles.parsing import split_year
from core.titles.tokenization import tokenize_text

MAX_COMMAS_PER_TITLE = 3
"""The maximum number of commas that one title is assumed to contain."""
MIN_COMMON_WORD_TITLE_COUNT = 5
"""A word in this many titles is common, so it may be part of a title not in the catalogue."""
_MAX_SHORT_WORD_LENGTH = 2
"""Words up to this length count as common, since a search for one finds mostly longer words."""

_CONJUNCTION = re.compile(r"(?:^|\s)(?:and|or|&)\s", re.IGNORECASE)
_COMMA = re.compile(r"(?<!\d),|,(?!\d{3}\b)")  # Excludes a thousands separator, as in 20,000.


def parse_film_list(
    catalogues: Sequence[Catalogue], text: str, limit: int
) -> dict[str, Film | None]:
    """Map each name in `text` to its film, or to None if it is ambiguous or unknown.

    Semicolons separate the names. If there are none, commas do, except those that may be part of a
    title. Raise `MatineeError` if there are more than `limit` distinct names.
    """
    if ";" in text:
        names = _strip_segments(text.split(";"))
    else:
        names = _group_into_names(catalogues, split_on_commas(text), limit)
    if len(set(names)) > limit:
        raise MatineeError(f"A ballot holds {limit} films. Name fewer.", ErrorCode.LIMIT_EXCEEDED)
    return {name: resolve_query(catalogues, name).film for name in names}


def split_on_commas(text: str) -> list[str]:
    return _strip_segments(_COMMA.split(text))


def _strip_segments(segments: list[str]) -> list[str]:
    return [segment.strip() for segment in segments if segment.strip()]


def _group_into_names(
    catalogues: Sequence[Catalogue], segments: list[str], limit: int
) -> list[str]:
    names: list[str] = []
    while segments:
        if len(set(names)) > limit + MAX_COMMAS_PER_TITLE:  # The caller will reject this list.
            return names
        segment_count = _count_title_segments(catalogues, segments) or 1
        names.append(", ".join(segments[:segment_count]))
        segments = segments[segment_count:]
    return _join_fragments(catalogues, names)


def _join_fragments(catalogues: Sequence[Catalogue], names: list[str]) -> list[str]:
    joined_names = names[:1]
    for left, right in pairwise(names):
        if _can_form_one_title(catalogues, left, right):
            joined_names[-1] += f", {right}"
        else:
            joined_names.append(right)
    return joined_names


def _can_form_one_title(catalogues: Sequence[Catalogue], left: str, right: str) -> bool:
    """Return True if `left` and `right` are probably parts of one title not in the catalogue.

    Two unresolved names are joined if one is a common word (`I, Tonya`) or a conjunction links
    them. A known title is joined only if it is a common word and so is the adjacent unknown name,
    or the first item of that name's enumeration (`Red, White & Royal Blue`).
    """
    unknown_names = [name for name in (left, right) if _is_unknown(catalogues, name)]
    if not unknown_names or split_year(left)[1]:
        return False
    first_item = _CONJUNCTION.split(right, maxsplit=1)[0]
    if not first_item:
        return right in unknown_names
    if not any(_count_title_segments(catalogues, [name]) for name in (left, right)):
        return any(_is_common_word(catalogues, name) for name in (left, right))
    words = (left, first_item if right in unknown_names else right)
    return all(_is_common_word(catalogues, word) for word in words)


def _is_unknown(catalogues: Sequence[Catalogue], name: str) -> bool:
    return not resolve_query(catalogues, name).film and not any(
        candidate.is_full_title
        for candidate in list_title_candidates(catalogues, split_year(name)[0])
    )


def _is_common_word(catalogues: Sequence[Catalogue], name: str) -> bool:
    words = tokenize_text(name)
    if len(words) != 1:
        return False
    if len(words[0]) <= _MAX_SHORT_WORD_LENGTH:
        return True
    search_results = search_films(catalogues, name, 4 * MIN_COMMON_WORD_TITLE_COUNT)
    # The parts of one series count once: five Shrek films do not make its name a common word.
    series = {
        get_series_key(film.title)
        for film in search_results
        if words[0] in tokenize_text(film.title)
    }
    return len(series) >= MIN_COMMON_WORD_TITLE_COUNT


def _count_title_segments(catalogues: Sequence[Catalogue], segments: list[str]) -> int:
    """Return the largest number of leading `segments` that form a known full title, or 0."""
    for segment_count in range(min(len(segments), MAX_COMMAS_PER_TITLE + 1), 0, -1):
        name = ", ".join(segments[:segment_count])
        films = [
            candidate.film
            for candidate in list_title_candidates(catalogues, name)
            if candidate.is_full_title and (segment_count > 1 or is_title_unambiguous(candidate))
        ]
        if any(
            film and film.title.count(", ") >= segment_count - 1
            for film in (*films, resolve_query(catalogues, name).film)
        ):
            return segment_count
    return 0
