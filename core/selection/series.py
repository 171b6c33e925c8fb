"""Sequel detection: a film's series and earlier parts, inferred from its facts and title."""

import re
from typing import NamedTuple

import numpy as np

from core.catalogue.catalogue import Catalogue
from core.catalogue.memoization import cache_per_catalogue
from core.catalogue.title_matching import DECISIVE_POPULARITY_MARGIN
from core.genres import encode_genre_mask
from core.recommend.fact_columns import LabelKind
from core.titles.index import INSIDE, PART, TITLE, build_search_key
from core.titles.tokenization import normalize_words, strip_article, tokenize_text

_MAX_SERIES_LENGTH = 12
"""The labels and positions of a longer series, such as James Bond, impose no viewing order."""

_PARTS_BEFORE_FINALE = 2
"""A third part is taken to continue the second, whatever its title."""

_MAX_CONTINUATION_YEARS = 2
"""A part released within this many years of the previous one is taken to continue it."""

_MAX_INSTALMENT_NUMBER = 13
_MAX_UNAMBIGUOUS_INSTALMENT = 3  # A higher number may be part of a name, as in Super 8.

_SEQUEL_WORDS = "Returns?|Reloaded|Revolutions|Rises|Resurrections?|Forever|(?:Strikes|Rides) Again"
_SERIES_NAME_END = re.compile(rf": | - |(?<!^The) (?:{_SEQUEL_WORDS})$")
_CHARACTER_NAME_PREFIX = re.compile(r"((?!The )\S+ \S+) and the ")  # Harry Potter and the…
_NUMBER = re.compile(rb"[0-9]+")
_CREDIT_KINDS = (LabelKind.DIRECTOR, LabelKind.CAST, LabelKind.COMPANY, LabelKind.SERIES)
_MIN_CAST_SIZE = 5
_MIN_SHARED_ACTORS = 2
_ANIMATION = encode_genre_mask(["Animation"])


class _Instalment(NamedTuple):
    """The series information parsed from a title: `Rocky II` is number 2 of the series `rocky`."""

    series: bytes
    may_be_sequel: bool
    number: int = 0


class EarlierParts(NamedTuple):
    film_ids: list[int]
    """The ids of all earlier parts, in order of release."""
    required_ids: set[int]
    """The films to see first: the first part and, in a continuing story, the previous one."""


def get_series_key(title: str) -> bytes:
    """Return a key, derived from `title` alone, that is equal for the films of one series."""
    return _parse_instalment(title).series


@cache_per_catalogue(max_size=2_000)
def find_earlier_parts(catalogue: Catalogue, row: int) -> EarlierParts:
    """Find the films that precede the one at the catalogue row `row` in its series.

    The stored series positions are used if they are complete. Otherwise the first of these that
    finds a part is used: the title, the series labels, and the shared cast.
    """
    title, position = catalogue.get_film_at(row).title, catalogue.facts.series_positions.item(row)
    years = catalogue.columns.years
    ids_by_position = _find_parts_by_position(catalogue, row) if position > 1 else []
    if position and len(ids_by_position) == position - 1:
        is_continuation = len(ids_by_position) == _PARTS_BEFORE_FINALE or _is_continuation_title(
            title
        )
        if ids_by_position and not is_continuation:
            gap_years = years[row] - years[catalogue.find_row(ids_by_position[-1])]
            is_continuation = bool(0 <= gap_years <= _MAX_CONTINUATION_YEARS)
        return _build_earlier_parts(ids_by_position, is_continuation=is_continuation)
    instalment = _parse_instalment(title)
    if _is_standalone(catalogue, row) and not instalment.number:
        return EarlierParts([], set())
    ids_by_title = (
        _find_parts_by_title(catalogue, row, instalment) if instalment.may_be_sequel else []
    )
    film_ids = (
        ids_by_title or _find_parts_by_facts(catalogue, row) or _find_parts_by_cast(catalogue, row)
    )
    # The order of two parts of one year is unknown.
    is_third = len(film_ids) == _PARTS_BEFORE_FINALE and bool(
        years[catalogue.find_row(film_ids[-1])] < years[row]
    )
    is_continuation = is_third or bool(ids_by_title and _is_continuation_title(title))
    return _build_earlier_parts(film_ids, is_continuation=is_continuation)


def _build_earlier_parts(film_ids: list[int], *, is_continuation: bool) -> EarlierParts:
    return EarlierParts(film_ids, {*film_ids[:1], *(film_ids[-1:] if is_continuation else [])})


def _find_parts_by_position(catalogue: Catalogue, row: int) -> list[int]:
    """Return the ids of the well-known films with a lower position in the series of `row`."""
    facts, log_popularity = catalogue.facts, catalogue.log_popularity
    if (label := _get_series_label(catalogue, row)) is None:
        return []
    rows = np.unique(catalogue.topics.get_rows_by_label(label)).tolist()
    positions = {
        other: facts.series_positions.item(other)
        for other in rows
        if facts.series_positions[other] and _get_series_label(catalogue, other) == label
    }
    if max(positions.values()) > _MAX_SERIES_LENGTH:
        return []
    return [
        catalogue.columns.ids.item(other)
        for other in sorted(positions, key=positions.__getitem__)
        if positions[other] < positions[row]
        and log_popularity[other] > log_popularity[row] - DECISIVE_POPULARITY_MARGIN
    ]


def _is_standalone(catalogue: Catalogue, row: int) -> bool:
    """Return whether the film is known to belong to no series.

    Only the starter's film table has premises, and only it records every film's series. In other
    sources a missing series label proves nothing.
    """
    return bool(catalogue.facts.premises[row]) and _get_series_label(catalogue, row) is None


def _get_series_label(catalogue: Catalogue, row: int) -> int | None:
    """Return the first series label of `row`, which its series position refers to."""
    labels = catalogue.facts.get_labels_at(row)
    series_labels = labels[catalogue.facts.columns.label_kinds[labels] == LabelKind.SERIES]
    return series_labels.item(0) if len(series_labels) else None


def _find_parts_by_facts(catalogue: Catalogue, row: int) -> list[int]:
    """Return the ids of the earlier, comparably popular films with the same series label."""
    facts, years, log_popularity = (
        catalogue.facts,
        catalogue.columns.years,
        catalogue.log_popularity,
    )
    labels = facts.get_labels_at(row)
    for label in labels[facts.columns.label_kinds[labels] == LabelKind.SERIES].tolist():
        rows = catalogue.topics.get_rows_by_label(label)
        is_popular = log_popularity[rows] > log_popularity[row] - DECISIVE_POPULARITY_MARGIN
        earlier_rows = rows[(years[rows] > 0) & (years[rows] < years[row]) & is_popular]
        if (
            len(earlier_rows)
            and max(len(rows), int(facts.series_positions[rows].max())) <= _MAX_SERIES_LENGTH
        ):
            earlier_rows = np.unique(earlier_rows)
            return [
                *catalogue.columns.ids[
                    earlier_rows[years[earlier_rows].argsort(stable=True)]
                ].tolist()
            ]
    return []


def _find_parts_by_cast(catalogue: Catalogue, row: int) -> list[int]:
    """Return the ids of the earlier films that share actors and whose name starts this title."""
    facts, years, log_popularity = (
        catalogue.facts,
        catalogue.columns.years,
        catalogue.log_popularity,
    )
    labels = facts.get_labels_at(row)
    cast = labels[facts.columns.label_kinds[labels] == LabelKind.CAST].tolist()
    if not cast:
        return []
    credited_rows = np.concatenate(
        [np.unique(catalogue.topics.get_rows_by_label(label)) for label in cast]
    )
    rows, shared_counts = np.unique(credited_rows, return_counts=True)
    rows = rows[(shared_counts >= _MIN_SHARED_ACTORS) & (years[rows] > 0)]
    rows = rows[
        (years[rows] < years[row])
        & (log_popularity[rows] > log_popularity[row] - DECISIVE_POPULARITY_MARGIN)
    ]
    words = normalize_words(strip_article(tokenize_text(catalogue.get_film_at(row).title)))
    prefixes = {build_search_key(words[:length]) for length in range(1, len(words))}
    films = map(catalogue.get_film_at, rows[years[rows].argsort(stable=True)].tolist())
    return [film.id for film in films if get_series_key(film.title) in prefixes]


def _parse_instalment(title: str) -> _Instalment:
    name = _SERIES_NAME_END.split(title, maxsplit=1)[0]
    if character_match := _CHARACTER_NAME_PREFIX.match(name):
        name = character_match[1]
    words = normalize_words(strip_article(tokenize_text(name)))
    is_numbered = len(words) > 1 and words[-1].isdecimal() and "#" not in name
    if is_numbered and int(words[-1]) <= _MAX_INSTALMENT_NUMBER:
        number = int(words[-1])
        return _Instalment(build_search_key(words[:-1]), may_be_sequel=number > 1, number=number)
    return _Instalment(build_search_key(words), may_be_sequel=name != title)


def _find_parts_by_title(catalogue: Catalogue, row: int, instalment: _Instalment) -> list[int]:
    """Return the ids of the earlier films whose titles have the series name, oldest first."""
    numbers = _find_earlier_part_numbers(catalogue, row, instalment)
    has_earlier_number = any(0 < number < instalment.number for number in numbers.values())
    if instalment.number > _MAX_UNAMBIGUOUS_INSTALMENT and not has_earlier_number:
        return []
    # Drop much less popular films: they are unrelated same-title films or earlier adaptations.
    log_popularity = catalogue.log_popularity
    min_log_popularity = (
        max(log_popularity[other_row] for other_row in (row, *numbers)) - DECISIVE_POPULARITY_MARGIN
    )
    popular_rows = [
        other_row for other_row in numbers if log_popularity[other_row] > min_log_popularity
    ]
    is_continuation = _is_continuation_title(catalogue.get_film_at(row).title)
    # Without a number, require shared credits: Robin Hood: Men in Tights is not a sequel.
    is_numbered = instalment.number or is_continuation
    if not popular_rows or (
        not is_numbered and all(_are_unrelated(catalogue, row, r) for r in popular_rows)
    ):
        return []
    parts = sorted(map(catalogue.get_film_at, popular_rows), key=lambda film: (film.year, film.id))
    # If the first part was remade under the same title, start from the latest remake.
    first_part = [film for film in parts if film.title == parts[0].title][-1]
    return [film.id for film in parts[parts.index(first_part) :]]


def _are_unrelated(catalogue: Catalogue, first: int, second: int) -> bool:
    """Return whether both rows' casts are known and they share no person, company or series."""
    facts, names = catalogue.facts, []
    for labels in map(facts.get_labels_at, (first, second)):
        kinds = facts.columns.label_kinds[labels]
        if np.count_nonzero(kinds == LabelKind.CAST) < _MIN_CAST_SIZE:
            return False
        names.append({*labels[np.isin(kinds, _CREDIT_KINDS)].tolist()})
    return names[0].isdisjoint(names[1])


def _is_continuation_title(title: str) -> bool:
    """Return whether `title` suggests one continuing story, not a separate story in a series.

    That is a part number of 3 or more, or a title of the form "Harry Potter and the ...".
    """
    words = normalize_words(strip_article(tokenize_text(title)))
    # A number that opens a title is part of the name, as in Three Colors: White.
    numbers = [int(word) for word in words[1:] if word.isdecimal()]
    return any(2 < number <= _MAX_INSTALMENT_NUMBER for number in numbers) or bool(
        _CHARACTER_NAME_PREFIX.match(title)
    )


def _find_earlier_part_numbers(
    catalogue: Catalogue, row: int, instalment: _Instalment
) -> dict[int, int]:
    """Map the row of each earlier film with the series name to its part number, or to 0."""
    series = instalment.series
    index, years, genres = catalogue.index, catalogue.columns.years, catalogue.columns.genres
    span = index.find_prefix_range(series)
    rows, ends = index.rows[span], index.start_offsets[span] + len(series)
    has_series_name = (index.start_boundaries[span] >= TITLE) & (
        index.end_boundaries[ends] != INSIDE
    )
    is_earlier = (years[rows] < years[row]) | ((years[rows] == years[row]) & (rows < row))
    # A part number overrides a mismatch in Animation, since new films often have incomplete genres.
    is_same_medium = ((genres[rows] ^ genres[row]) & _ANIMATION == 0) | (instalment.number > 1)
    is_match = has_series_name & is_earlier & (years[rows] > 0) & is_same_medium
    numbers = {}
    for other_row, end in zip(rows[is_match].tolist(), ends[is_match].tolist(), strict=True):
        if number := _NUMBER.match(index.text, end):
            numbers[other_row] = int(number[0])
        elif index.end_boundaries[end] >= PART or index.text.startswith(b"andthe", end):
            numbers.setdefault(other_row, 0)
    return numbers
