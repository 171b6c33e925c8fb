"""Parsing and normalization of film titles, both in MovieLens's format and as typed by users."""

import re
from functools import lru_cache

from core.titles.tokenization import ARTICLES, normalize_words, strip_article, tokenize_text

MAX_TITLE_LENGTH = 300
"""The number of characters that are searched and compared. MovieLens's titles have under 200."""

_YEAR = r"(18[7-9][0-9]|19[0-9]{2}|20[0-9]{2})"
_STORED_YEAR = re.compile(r" ?\(([0-9]{4})(?: ?[-–] ?(?:[0-9]{4})?)?\)+$")
_QUERY_YEAR = re.compile(
    rf"(.*?\S)(?: ?[(\[]{_YEAR}[)\]]?|(?:,? |_| [-–] ){_YEAR}| \(year unknown\))", re.IGNORECASE
)
_LAST_BRACKETS = re.compile(r"(.+?) \(((?:[^()]|\([^()]*\))+)\)")
_ALSO_KNOWN_AS = re.compile(r"^(?:a\.?k\.?a\b\.?:?|original title:?) ?", re.IGNORECASE)
_TRAILING_ARTICLE = re.compile(r"(.+?), ([A-Z][a-z]{0,3}|L'|(?i:the|an?))((?:: | - ).+)?")
_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_TRAILING_CONNECTOR = re.compile(r"(?:[,:]|\bor)$", re.IGNORECASE)
_PART_SEPARATOR = re.compile(
    r"""
    :[ ] | [ ][-–—]+[ ] | [–—] | [ ]\(
    | ,[ ](?=or\b) | [ ](?=or(?:[:,]|[ ]\())     # Dr. Strangelove or: How I Learned…
    | [ ](?=(?:in[ ])?3-?D$ | [Tt]he[ ]Movie$)
    """,
    re.VERBOSE,
)
# Matches a prefix with no colon after it, such as `Monty Python's` or the `E.T.` of `E.T. the…`.
_TITLE_PREFIX = re.compile(
    r"((?!(?:The|An?|My|Our|Your) )[A-Z][\w.]+ [A-Z]\w+(?:['’]s|s['’])|(?:[A-Z]\.){2,}(?= the ))"
    r" (.+)"
)

# MovieLens lists some films before their release and may never rename them.
_RELEASE_TITLES: dict[tuple[str, int | None], str] = {
    ("Avengers: Infinity War - Part I", 2018): "Avengers: Infinity War",
    ("Avengers: Infinity War - Part II", 2019): "Avengers: Endgame",
    ("Fantastic Beasts and Where to Find Them 2", 2018): (
        "Fantastic Beasts: The Crimes of Grindelwald"
    ),
    ("Guardians of the Galaxy 2", 2017): "Guardians of the Galaxy Vol. 2",
    ("Star Trek 3", 2016): "Star Trek Beyond",
    ("Untitled Spider-Man Reboot", 2017): "Spider-Man: Homecoming",
}


def parse_movielens_title(raw_title: str) -> tuple[str, int | None, list[str]]:
    """Return the display title, year and alternative titles in a MovieLens title.

    `Postman, The (Postino, Il) (1994)` gives `("The Postman", 1994, ["Il Postino"])`.
    """
    title, year = " ".join(raw_title.split()), None
    if (year_match := _STORED_YEAR.search(title)) and year_match.start():
        title, year = title[: year_match.start()], int(year_match[1])
    other_titles: list[str] = []
    while title.endswith(")") and (bracket_match := _LAST_BRACKETS.fullmatch(title)):
        # These brackets are part of the title: Birdman: Or (The Unexpected Virtue of Ignorance).
        if _TRAILING_CONNECTOR.search(bracket_match[1]):
            break
        title = bracket_match[1]
        other_titles.insert(
            0, move_article_to_front(_ALSO_KNOWN_AS.sub("", bracket_match[2].strip()))
        )
    title, other_titles = move_article_to_front(title), [other for other in other_titles if other]
    if release_title := _RELEASE_TITLES.get((title, year)):
        return release_title, year, [*other_titles, title]
    if title.startswith("Untitled ") and other_titles:
        return other_titles[0], year, [*other_titles[1:], title]
    return title, year, other_titles


def move_article_to_front(title: str) -> str:
    """Move a trailing article to the front of `title`: `Matrix, The` gives `The Matrix`."""
    if ", " not in title or not (match := _TRAILING_ARTICLE.fullmatch(title)):
        return title
    name, article, subtitle = match.groups("")
    is_repeated_word = name.startswith(f"{article},")  # Die, Mommie, Die
    if is_repeated_word or article.lower().rstrip("'") not in ARTICLES:
        return title
    space = "" if article.endswith("'") else " "
    return f"{article}{space}{name}{subtitle}"


@lru_cache(maxsize=2**14)  # The metadata join normalizes each title in several passes.
def normalize_title(title: str) -> str:
    """Return a comparison key that is equal for all spellings of `title`.

    For example, `The Godfather: Part II` and `godfather 2` both give `godfather2`.
    """
    words = tokenize_text(move_article_to_front(title.strip()[:MAX_TITLE_LENGTH]))
    return "".join(normalize_words(strip_article(words)))


def split_year(text: str) -> tuple[str, int | None]:
    """Split `text` such as `Dune (2021)` or `dune 2021` into the title and the year, or None.

    A year without brackets may be part of the title (`Blade Runner 2049`). The caller must check
    that against a catalogue.
    """
    text = " ".join(text.split())
    if len(text) > MAX_TITLE_LENGTH or not (match := _QUERY_YEAR.fullmatch(text)):
        return text, None
    year = match[2] or match[3]
    return match[1], int(year) if year else None


def split_title_parts(title: str) -> list[str]:
    """Split `title` into its main title and subtitles.

    For example, the parts may be `Star Wars`, `Episode V` and `The Empire Strikes Back`.
    """
    title = title[:MAX_TITLE_LENGTH]
    parts = _PART_SEPARATOR.split(title)
    if prefix_match := _TITLE_PREFIX.fullmatch(parts[0]):
        parts[:1] = prefix_match.groups()
    return [part for part in parts if any(map(str.isalnum, part))] or [title]


def split_camel_case(title: str) -> str:
    """Convert `PitchPerfect` to `Pitch Perfect`. Return a title that has spaces unchanged."""
    return title if " " in title else _CASE_CHANGE.sub(" ", title)
