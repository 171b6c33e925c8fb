"""Parses numbers, ratings and dates in spreadsheet cells, and escapes formulas."""

import re
import unicodedata
from typing import NamedTuple

MAX_SCALE = 100

_UNRATED_TEXTS = frozenset(
    {"", "na", "n/a", "#n/a", "n.a.", "nan", "null", "none", "unrated", "unseen", "not seen"}
    | {"absent", "away", "missed", "skipped"}
)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]\d\d)?")
_HALF = re.compile(r"(?<![.,\d])(\d*) ?½|(?<![.,\d])(\d+) 1/2")
_STAR_SYMBOLS = re.compile(r"([★⭐*]*)(½?)☆*")
_WITH_SCALE = re.compile(r"(.+?)(?: ?(?:/|out of|of) ?([3-7]|10|20|100))?(?: ?(?:stars?|[★⭐*]))?")
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b.*|\d\d?[-. ]+[^\W\d]{3}\.?|[^\W\d]{3}-\d\d")
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


class Score(NamedTuple):
    value: float
    out_of: int | None
    """The maximum of the scale if the cell states it, as in `8/10`, or else None."""


def is_unrated(text: str) -> bool:
    """Return whether `text` is empty or a placeholder for no rating, such as `NA`, `?` or `-`."""
    return text.strip(" ?-–—").casefold() in _UNRATED_TEXTS


def is_date(text: str) -> bool:
    """Return whether `text` looks like a date.

    That includes `04. Mai` and `Apr-05`, to which spreadsheets convert a typed `4.5`.
    """
    return bool(_DATE.fullmatch(text))


def parse_number(text: str) -> float | None:
    """Parse `4.5`, `4,5` or `4½`, or return None. A comma is always a decimal separator."""
    text = _HALF.sub(lambda half: f"{half[1] or half[2] or ''}.5", text.strip())
    text = unicodedata.normalize("NFKC", text).replace(",", ".").replace("−", "-")
    return float(text) if len(text) < 40 and _NUMBER.fullmatch(text) else None


def parse_score(text: str) -> Score | None:
    """Parse a number or a rating such as `4 stars`, `8/10`, `85%` or `★★★½`, or return None."""
    # Emoji keyboards follow each star with a variation selector.
    text = " ".join(text.replace("\ufe0f", "").casefold().split())
    if len(text) > 40:
        return None
    if (symbol_match := _STAR_SYMBOLS.fullmatch(text)) and symbol_match[1]:
        return Score(len(symbol_match[1]) + len(symbol_match[2]) / 2, out_of=5)
    scale_match = _WITH_SCALE.fullmatch(text.replace("%", "/100"))
    if scale_match and (value := parse_number(scale_match[1])) is not None:
        return Score(value, int(scale_match[2]) if scale_match[2] else None)
    return None


def escape_formula(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `text` as a formula (CSV injection)."""
    return f"'{text}" if text.lstrip("'").startswith(_FORMULA_PREFIXES) else text


def unescape_formula(text: str) -> str:
    """Reverse `escape_formula`. The apostrophe of a title such as `'71` is kept."""
    return text.removeprefix("'") if text.lstrip("'").startswith(_FORMULA_PREFIXES) else text
