"""Deciding whether two records describe the same film.

`compare_films` is the only such decision. The facts join, reconciliation and import matching find
candidates in their own ways, and differ only in how they handle `IdentityResult.UNDECIDED`.
"""

from collections.abc import Collection
from enum import Enum, auto

from core.catalogue.film import Film
from core.titles.parsing import normalize_title
from core.titles.variants import extract_title_words

MAX_RELEASE_DELAY = 3
"""The maximum years between the premiere, announced and general release dates of one film."""

_EXTERNAL_IDS = ("imdb_id", "tmdb_id")
_ALL_IDS = (*_EXTERNAL_IDS, "movielens_id", "wikidata_id")


class IdentityResult(Enum):
    SAME = auto()
    DIFFERENT = auto()
    UNDECIDED = auto()


def compare_films(first: Film, second: Film, other_titles: Collection[str] = ()) -> IdentityResult:
    """Compare the ids, titles and years of two records.

    `other_titles` are alternative titles of `second`. Any single id can be wrong, so `SAME` needs
    corroboration. A different title can be a translation, so `DIFFERENT` needs ids on both sides.
    """
    shared_ids, conflicting_ids = _compare_ids(first, second)
    if "wikidata_id" in shared_ids or {"movielens_id", "imdb_id"} <= shared_ids:
        return IdentityResult.SAME
    if not shared_ids:
        if not conflicting_ids.isdisjoint(_EXTERNAL_IDS):
            return IdentityResult.DIFFERENT
        if conflicting_ids or first.year is None or first.year != second.year:
            return IdentityResult.UNDECIDED
        return (
            IdentityResult.SAME
            if _has_same_title(first, second, other_titles)
            else IdentityResult.UNDECIDED
        )
    if not (_has_title(first) and _has_title(second)):
        return IdentityResult.DIFFERENT if "imdb_id" in conflicting_ids else IdentityResult.SAME
    years_agree = are_years_compatible(first, second)
    if years_agree and _has_same_title(first, second, other_titles):
        return IdentityResult.SAME
    if "imdb_id" in conflicting_ids:
        return IdentityResult.DIFFERENT
    titles_overlap = any(has_common_word(first.title, t) for t in (second.title, *other_titles))
    corroboration = years_agree + titles_overlap + (len(shared_ids) > 1)
    return (
        IdentityResult.UNDECIDED
        if corroboration > len(conflicting_ids)
        else IdentityResult.DIFFERENT
    )


def are_different(first: Film, second: Film) -> bool:
    return compare_films(first, second) is IdentityResult.DIFFERENT


def has_common_external_id(first: Film, second: Film) -> bool:
    shared_ids, _ = _compare_ids(first, second)
    return not shared_ids.isdisjoint(_EXTERNAL_IDS)


def are_years_compatible(first: Film, second: Film, max_gap: int = 1) -> bool:
    """Return True if either `year` is None or the years differ by at most `max_gap`."""
    return not (first.year and second.year) or abs(first.year - second.year) <= max_gap


def has_common_word(first_title: str, second_title: str) -> bool:
    return not set(extract_title_words(first_title)).isdisjoint(extract_title_words(second_title))


def get_placeholder_title(imdb_id: str | None, tmdb_id: int | None) -> str:
    """Return the title of a film that is known only by an id, or "" without one."""
    return imdb_id or (f"TMDB {tmdb_id}" if tmdb_id else "")


def _compare_ids(first: Film, second: Film) -> tuple[set[str], set[str]]:
    """Return the names of the ids that are equal, and of those that are both set and unequal."""
    shared_ids, conflicting_ids = set[str](), set[str]()
    for name in _ALL_IDS:
        if (first_id := getattr(first, name)) and (second_id := getattr(second, name)):
            (shared_ids if first_id == second_id else conflicting_ids).add(name)
    return shared_ids, conflicting_ids


def _has_title(film: Film) -> bool:
    return film.title not in ("", get_placeholder_title(film.imdb_id, film.tmdb_id))


def _has_same_title(first: Film, second: Film, other_titles: Collection[str]) -> bool:
    return first.title == second.title or normalize_title(first.title) in map(
        normalize_title, (second.title, *other_titles)
    )
