"""Parsing of a search query, which can be ambiguous: `blade runner 2049` may end in a year."""

import re
from typing import NamedTuple

from core.titles.index import build_search_key
from core.titles.parsing import (
    MAX_TITLE_LENGTH,
    move_article_to_front,
    split_camel_case,
    split_year,
)
from core.titles.tokenization import (
    ARTICLES,
    normalize_words,
    remove_stop_words,
    strip_article,
    tokenize_text,
)

_MAX_QUERY_WORDS = 5
_PARTIAL_YEAR = re.compile(r"(.+?)(?: ?\((|[12]|(?:19|20)[0-9]?)| ((?:19|20)[0-9]?))")


class ParsedQuery(NamedTuple):
    """One interpretation of a query."""

    spellings: list[bytes]
    """The search key of the title as typed, then that of its normalized spelling if it differs."""
    shortened_spellings: list[bytes]
    """The keys without a word that the title may lack: `the` in `the jaws`, `1` in `rocky 1`."""
    words: list[bytes]
    """The most distinctive words, which are searched for individually."""
    years: range | None
    """The years that the query allows, or None if it has none. 0 stands for `(year unknown)`."""
    is_primary: bool
    """True for the one interpretation on which the slower searches are run."""


def parse_query(text: str) -> list[ParsedQuery]:
    """Return every interpretation of `text`, or an empty list if it is blank."""
    text = " ".join(text[:MAX_TITLE_LENGTH].split())
    if not tokenize_text(text):
        return []
    title, year = split_year(text)
    if title != text:
        years = range(year, year + 1) if year else range(1)
        return [
            _build_parsed_query(text, None, is_primary=False),
            _build_parsed_query(title, years, is_primary=True),
        ]
    parsed_queries = [_build_parsed_query(text, None, is_primary=True)]
    if partial_year_match := _PARTIAL_YEAR.fullmatch(text):
        digits = partial_year_match[2] or partial_year_match[3] or ""
        years = range(int(digits.ljust(4, "0")), int(digits.ljust(4, "9")) + 1)
        parsed_queries.append(_build_parsed_query(partial_year_match[1], years, is_primary=False))
    return parsed_queries


def _build_parsed_query(title: str, years: range | None, *, is_primary: bool) -> ParsedQuery:
    # Text with only control characters has no tokens. The placeholder matches no title.
    tokens = tokenize_text(split_camel_case(move_article_to_front(title))) or ["\x01"]
    canonical_words = normalize_words(tokens)
    spellings = list(dict.fromkeys([build_search_key(tokens), build_search_key(canonical_words)]))
    shortened_spellings = {
        build_search_key(strip_article(words, ARTICLES)) for words in (tokens, canonical_words)
    }
    if len(canonical_words) > 1 and canonical_words[-1] == "1":
        shortened_spellings.add(build_search_key(canonical_words[:-1]))
    significant_words = sorted(
        remove_stop_words(canonical_words), key=lambda word: (not word.isdigit(), -len(word))
    )
    words = significant_words[:_MAX_QUERY_WORDS] if is_primary and len(tokens) > 1 else []
    return ParsedQuery(
        spellings,
        sorted(shortened_spellings.difference(spellings)),
        [word.encode() for word in words],
        years,
        is_primary,
    )
