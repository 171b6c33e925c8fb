"""Parsing of a command's genre, year and runtime options into `Filters`."""

import re

from core.errors import ErrorCode, MatineeError
from core.genres import GENRES, decode_genre_mask, encode_genre_mask
from core.recommend.ranking.filters import Filters

MAX_RUNTIME_MINUTES = 999


_DECADE_PATTERN = re.compile(r"(?:the )?(\d\d)?(\d0)['’]?s")
_YEAR_RANGE_PATTERN = re.compile(r"(?:from |since )?(\d{4})? ?(-|–|—|\.\.|to|until|\+)? ?(\d{4})?")
_OPEN_RANGE_PATTERN = re.compile(r"(after|before) (\d{4})")


def parse_filters(
    genre: str | None, avoid: str | None, years: str | None, max_minutes: int, min_stars: float
) -> Filters:
    """Parse the options into `Filters`, except for `about`, which needs a catalogue.

    `genre` and `avoid` are comma-separated genre names. Raise `MatineeError` if a genre is unknown
    or is in both, or if `years` is invalid.
    """
    required_mask, excluded_mask = _parse_genre_mask(genre), _parse_genre_mask(avoid)
    if overlap := required_mask & excluded_mask:
        genre_names = ", ".join(decode_genre_mask(overlap))
        raise MatineeError(
            f"Both genre and avoid have {genre_names}. Drop one of the two.",
            ErrorCode.CONFLICTING_OPTIONS,
        )
    year_range = parse_year_range(years or "")
    return Filters(required_mask, excluded_mask, *year_range, min_stars, max_minutes=max_minutes)


def _parse_genre_mask(text: str | None) -> int:
    names = text.split(",") if text else []
    if unknown_names := [name.strip() for name in names if not encode_genre_mask([name])]:
        raise MatineeError(
            f"“{unknown_names[0]}” is not a genre. The genres are {', '.join(GENRES)}.",
            ErrorCode.UNKNOWN_FILTER_VALUE,
        )
    return encode_genre_mask(names)


def parse_year_range(text: str) -> tuple[int, int]:
    """Parse text such as `1994`, `1990s`, `1980-1999` or `2010-` into (first year, last year).

    Both bounds are inclusive, and 0 means unbounded. Raise `MatineeError` if `text` is invalid.
    """
    text = " ".join(text.casefold().split()).lstrip("'’")
    if decade_match := _DECADE_PATTERN.fullmatch(text):
        century = decade_match[1] or ("20" if decade_match[2] < "30" else "19")
        return int(century + decade_match[2]), int(century + decade_match[2]) + 9
    if bound_match := _OPEN_RANGE_PATTERN.fullmatch(text):
        return (
            (int(bound_match[2]) + 1, 0)
            if bound_match[1] == "after"
            else (0, max(int(bound_match[2]) - 1, 1))
        )
    if range_match := _YEAR_RANGE_PATTERN.fullmatch(text):
        first_year, last_year = int(range_match[1] or 0), int(range_match[3] or 0)
        if first_year and last_year:
            return min(first_year, last_year), max(first_year, last_year)
        return (
            (first_year, last_year)
            if range_match[2] or not text.isdigit()
            else (first_year, first_year)
        )
    raise MatineeError(
        f"I cannot read “{text}”. Give years like 1994, 1990s, 1980-1999, 2010- or before 1970.",
        ErrorCode.INVALID_YEAR,
    )
