"""Parsing of film URLs from IMDb, TMDB and Letterboxd."""

import re
from string import capwords
from typing import NamedTuple

# Discord users wrap a link in <> to hide its preview.
_URL_PREFIX = r"<?(?:https?://)?(?:[\w-]+\.)?"
_URL_SUFFIX = r"(?:[/?#]\S*)?>?"
_IMDB = re.compile(
    rf"(?:{_URL_PREFIX}(?:imdb\.com/(?:[a-z-]{{2,5}}/)?title|letterboxd\.com/imdb)/)?"
    rf"tt([0-9]{{7,10}}){_URL_SUFFIX}",
    re.IGNORECASE,
)
_TMDB = re.compile(
    rf"{_URL_PREFIX}(?:(?:themoviedb|tmdb)\.org/movie|letterboxd\.com/tmdb)/"
    rf"([0-9]{{1,9}})(?:-[^\s/?#]*)?{_URL_SUFFIX}",
    re.IGNORECASE,
)
# The URL of a review has the reviewer's username before `film`.
_LETTERBOXD = re.compile(
    rf"{_URL_PREFIX}letterboxd\.com/(?:\w+/)?film/([a-z0-9-]{{1,200}}){_URL_SUFFIX}", re.IGNORECASE
)
_DISAMBIGUATION_SUFFIX = re.compile(r"(?<=.-(?:19|20)[0-9]{2})-[0-9]$")


class Link(NamedTuple):
    """A film's external ids, either of which may be unknown."""

    imdb_id: str | None = None
    tmdb_id: int | None = None


def format_imdb_id(number: int) -> str:
    return f"tt{number:07d}"


def parse_link(text: str) -> Link | None:
    """Parse an IMDb or TMDB URL or a bare IMDb id. Return None if `text` is anything else."""
    text = text.strip()
    if match := _IMDB.fullmatch(text):
        return Link(imdb_id=format_imdb_id(int(match[1])))
    if match := _TMDB.fullmatch(text):
        return Link(tmdb_id=int(match[1]))
    return None


def parse_letterboxd_slug(text: str) -> str | None:
    """Return the slug (`the-matrix`) if all of `text` is a Letterboxd film URL, else None."""
    match = _LETTERBOXD.fullmatch(text.strip())
    return match[1].lower() if match else None


def convert_slug_to_title(text: str) -> str:
    """Convert a Letterboxd URL to a query such as `Nosferatu 2024`. Return other text unchanged."""
    slug = parse_letterboxd_slug(text)
    return capwords(_DISAMBIGUATION_SUFFIX.sub("", slug).replace("-", " ")) if slug else text
