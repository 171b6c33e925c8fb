"""Parses the fields of an export: titles, years, ids, genres and title types."""

import re
import unicodedata

from core.catalogue.links import format_imdb_id
from core.formats.tabular.cells import is_unrated, parse_number
from core.genres import encode_genre_mask
from core.titles.parsing import MAX_TITLE_LENGTH

_YEAR = re.compile(r"(?<!\d)(18[7-9]\d|19\d\d|20\d\d)(?!\d)")
_IMDB_ID = re.compile(r"(?:.*\btt)?0*([1-9]\d{0,8})(?:\.0+|[/?].*)?", re.ASCII | re.IGNORECASE)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufeff]")
_GENRE_ALIASES = {"family": "children", "sci_fi": "sci-fi", "film_noir": "film-noir"}
# IMDb localizes the title types to the account's language. TV films and specials count as films.
_NON_FILM_PATTERNS = {
    "a podcast": re.compile(r"podcast|balado|पॉडकास्ट"),
    "a TV episode": re.compile(r"[eé]pis[oó]d|folge|एपिसोड"),
    "a TV series": re.compile(r"s[eé]rie|show|season|^tv$|सीरी"),
    "a game": re.compile(r"game|jeu|videospiel|gioco|juego|jogo|गेम"),
    "a music video": re.compile(r"m[uú]si[ck].*v[ií]d|v[ií]d.*m[uú]sic|clip"),
}


def normalize_line(text: str) -> str:
    """Truncate `text` to `MAX_TITLE_LENGTH`, collapse spaces and control characters, apply NFC."""
    text = _CONTROL_CHARACTER.sub(" ", text[:MAX_TITLE_LENGTH])
    return unicodedata.normalize("NFC", " ".join(text.split()))


def parse_year(text: str) -> int | None:
    """Return the first year in text such as `2019.0`, `2,019`, `2019–2021` or a date, or None."""
    text = re.sub(r"^(\d)[,. ](?=\d{3}$)", r"\1", unicodedata.normalize("NFKC", text[:40]))
    match = _YEAR.search(text)
    return int(match[1]) if match else None


def parse_imdb_id(text: str) -> str | None:
    """Return the canonical IMDb id for an id, a URL or bare digits, or None.

    The digits may lack their leading zeros, which spreadsheets drop.
    """
    match = _IMDB_ID.fullmatch(text[:200])
    return format_imdb_id(int(match[1])) if match else None


def parse_id(text: str) -> int | None:
    """Return `text` as a positive 32-bit integer, or None if it is not one."""
    number = parse_number(text) if text else None
    return int(number) if number and number.is_integer() and 0 < number < 2**31 else None


def parse_genres(text: str) -> int:
    """Return the genre bit mask of names that are separated by commas or `|`."""
    names = (name.strip() for name in re.split(r"[,|]", text[:300].lower()))
    return encode_genre_mask(_GENRE_ALIASES.get(name, name) for name in names)


def describe_non_film_type(title_type: str) -> str:
    """Return a skip reason such as `a TV series`, or an empty string if the type is a film."""
    title_type = unicodedata.normalize("NFKC", title_type[:60]).lower()
    return next(
        (
            description
            for description, pattern in _NON_FILM_PATTERNS.items()
            if pattern.search(title_type)
        ),
        "",
    )


def describe_invalid_rating(text: str) -> str:
    """Return the skip reason for an unparsable rating, or an empty string if it is unrated."""
    return "" if is_unrated(text) else f"“{truncate_cell(text)}” is not a rating"


def truncate_cell(text: str) -> str:
    """Shorten `text` to 30 characters, for quoting it in a message."""
    text = normalize_line(text)
    return text if len(text) <= 30 else f"{text[:29]}…"
