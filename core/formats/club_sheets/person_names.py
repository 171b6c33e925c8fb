"""Heuristics that test whether a column heading or a tab title is a person's name."""

import re
import unicodedata
from collections import Counter
from functools import cache
from pathlib import Path

from core.formats.tabular.headers import is_metadata_heading, is_total, split_words

GIVEN_NAMES_PATH = Path(__file__).with_name("given_names.txt")

_NAME_WITH_INITIAL = re.compile(r"(\w+)(?: [^\W\d]\.?)?")
_NAME_CHARACTERS = re.compile(r"@?[^\W\d][\w .'’-]{0,39}")
_MAX_NICKNAME_WORDS = 2


def normalize_name(name: str) -> str:
    """Return `name` without case and diacritics."""
    characters = unicodedata.normalize("NFKD", name.casefold())
    return "".join(character for character in characters if not unicodedata.combining(character))


def is_given_name(heading: str) -> bool:
    """Return True for `Ann` and `Ann K.`, but not for `Oscar Wins`."""
    match = _NAME_WITH_INITIAL.fullmatch(normalize_name(_strip_emoji(heading)))
    return match is not None and match[1] in _load_given_names()


def has_name_shape(heading: str) -> bool:
    """Return whether `heading` could be a nickname, a username or a full name."""
    if not _NAME_CHARACTERS.fullmatch(_strip_emoji(heading)):
        return False
    words = split_words(heading)
    if any(map(is_given_name, words)):
        return True
    is_statistic = any(is_metadata_heading(word) or is_total(word) for word in words)
    return not is_statistic and (len(words) <= _MAX_NICKNAME_WORDS or "_" in heading)


def strip_shared_affix(headings: dict[int, str]) -> dict[int, str]:
    """Reduce `Nota de Ana` and `Nota de Luis` to `Ana` and `Luis`, in any language.

    An affix is stripped if it accompanies two given names and no other affix does. With several,
    as in `Ann rank` beside `Ann points`, the headings do not say which columns are ratings.
    """
    splits = {index: _split_affixes(heading) for index, heading in headings.items()}
    counts = Counter(
        affix
        for names_by_affix in splits.values()
        for affix, name in names_by_affix.items()
        if is_given_name(name) and not is_given_name(affix)
    )
    affixes = [affix for affix, count in counts.items() if count > 1]
    if len(affixes) != 1:
        return headings
    names = {index: splits[index].get(affixes[0], text) for index, text in headings.items()}
    return names if len({*names.values()}) == len({*headings.values()}) else headings


def _strip_emoji(heading: str) -> str:
    characters = (char for char in heading if unicodedata.category(char) not in ("So", "Mn"))
    return "".join(characters).strip()


def _split_affixes(heading: str) -> dict[str, str]:
    """Return the last and the first word of `heading`, each keyed by the remaining words."""
    words = re.findall(r"[^\W_]+", heading)
    if len(words) < 2:
        return {}
    return {" ".join(words[:-1]): words[-1], " ".join(words[1:]): words[0]}


@cache
def _load_given_names() -> frozenset[str]:
    return frozenset(GIVEN_NAMES_PATH.read_text(encoding="utf-8").split())
