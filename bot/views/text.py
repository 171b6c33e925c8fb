"""Text utilities: Markdown escaping, truncation, and formatting of films, stars and numbers."""

import re
from collections.abc import Sequence
from functools import lru_cache

from core.catalogue.facts import Facts
from core.catalogue.film import Film
from core.genres import decode_genre_mask
from core.recommend.fact_columns import LabelKind
from core.recommend.rounding import round_half_up
from core.runtime.contexts import Profile

STAR_VALUES = [1.0, 2.0, 3.0, 4.0, 5.0, 0.5, 1.5, 2.5, 3.5, 4.5]
"""Whole stars come first: Enter selects the first matching choice, and "2" also matches 2.5."""

TOO_NEW_TEXT = "too new to tell"

_QUARTER_STAR_PHRASES = (
    "a shade",
    "about a quarter of a star",
    "about half a star",
    "about three quarters of a star",
)

# Control characters, and Unicode bidirectional controls that would reorder surrounding text.
_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKUP_PATTERN = re.compile(
    r"""[\\*_~`|<\[\]]        # formatting, mentions, timestamps and masked links
      | :(?=/|[\w+-]+:)       # addresses and emoji codes
      | \.(?=[a-z]{2,})       # bare domains and invites
      | ^[#>+-]               # headings, quotes and lists
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LIST_NUMBER_PATTERN = re.compile(r"^(\d+)\. ")
# Matches a spoiler in escaped text: from `||` to the next `||` or to the truncation ellipsis.
_SPOILER_PATTERN = re.compile(r"\\\|\\\|(.+?)(?:\\\|\\\||(?<=…)$)")


def truncate_text(text: str, limit: int) -> str:
    """Return `text` as one line of at most `limit` UTF-16 code units, without escaping Markdown.

    Control characters become spaces, and truncated text ends with an ellipsis.
    """
    text = " ".join(_CONTROL_CHARACTER_PATTERN.sub(" ", text).split())
    encoded = _encode_utf16(text)
    if len(encoded) <= 2 * limit:
        return encoded.decode("utf-16-le")
    return encoded[: 2 * (limit - 1)].decode("utf-16-le", "ignore").rstrip() + "…"


def escape_markdown(text: str, limit: int = 100) -> str:
    """Escape Markdown and mentions in `text`, truncating the result to `limit` UTF-16 units."""
    unescaped_limit = limit
    while (
        excess := count_utf16_units(escaped := _escape_markup(truncate_text(text, unescaped_limit)))
        - limit
    ) > 0:
        unescaped_limit -= max(excess // 2, 1)
    return escaped


def escape_note(note: str, limit: int) -> str:
    """Escape `note` as `escape_markdown` does, but keep `||spoilers||` hidden even if truncated."""
    return _SPOILER_PATTERN.sub(r"||\1||", escape_markdown(note, limit))


def count_utf16_units(text: str) -> int:
    """Return the length of `text` in UTF-16 code units, in which Discord measures some limits."""
    return len(_encode_utf16(text)) // 2


def _encode_utf16(text: str) -> bytes:
    """Encode `text` as UTF-16, dropping lone surrogates. An emoji can take two code units."""
    return text.encode("utf-16-le", "ignore")


def _escape_markup(text: str) -> str:
    text = _LIST_NUMBER_PATTERN.sub(r"\1\\. ", _MARKUP_PATTERN.sub(r"\\\g<0>", text))
    return text.replace("@", "@\N{ZERO WIDTH SPACE}")


def format_film_label(film: Film, limit: int = 100) -> str:
    """Return the unescaped title and year for a menu or button, truncating only the title."""
    year = film.label.removeprefix(film.title)
    return truncate_text(film.title, limit - len(year)) + year


@lru_cache(maxsize=2_000)
def format_film_title(film: Film, limit: int = 100) -> str:
    """Return the title, escaped for Markdown and truncated to `limit`, followed by the year."""
    return escape_markdown(film.title, limit) + film.label.removeprefix(film.title)


def format_genres(film: Film) -> str:
    return ", ".join(decode_genre_mask(film.genres)[:4])


def format_film_facts(film: Film, facts: Facts) -> str:
    """Return a Markdown-escaped line such as `Denis Villeneuve · 116 min · Drama, Sci-Fi`."""
    directors = [escape_markdown(name, 40) for name in facts.get_label_names(LabelKind.DIRECTOR)]
    if len(directors) > 2:
        directors[1:] = ["others"]
    runtime = f"{facts.minutes} min" if facts.minutes else None
    return join_with_dots(
        join_with_and(directors) if directors else None, runtime, format_genres(film)
    )


def format_stars(value: float) -> str:
    """Return a member's rating as star symbols, such as `★★★½` for 3.5."""
    return "★" * int(value) + "½" * bool(value % 1)


def format_star_label(value: float) -> str:
    return f"{value:g}  {format_stars(value)}"


def format_decimal(value: float, decimals: int) -> str:
    """Format `value` to `decimals` places. Cards use this so that halves always round up."""
    return f"{round_half_up(value, decimals):z.{decimals}f}"


def format_percent(fraction: float) -> str:
    return f"{format_decimal(100 * fraction, 0)}%"


def format_score(value: float) -> str:
    """Return a prediction or average to one decimal place, such as `4.2★`."""
    return f"{format_decimal(value, 1)}★"


def describe_star_difference(difference: float) -> str:
    """Describe the magnitude of `difference` in words, such as `about half a star`.

    It is rounded to the nearest quarter below one star, and to the nearest half above that.
    """
    quarters = int(round_half_up(abs(difference) * 4))
    if quarters < len(_QUARTER_STAR_PHRASES):
        return _QUARTER_STAR_PHRASES[quarters]
    return (
        f"about {round_half_up(abs(difference) * 2) / 2:g} stars"
        if abs(difference) >= 1.25
        else "about a star"
    )


def format_prediction(value: float | None) -> str:
    """Format a predicted rating, or return `TOO_NEW_TEXT` if `value` is None."""
    return TOO_NEW_TEXT if value is None else format_score(value)


def describe_past_prediction(value: float | None) -> str:
    return f"No prediction: {TOO_NEW_TEXT}" if value is None else f"Predicted {format_score(value)}"


def format_signed(value: float, decimals: int = 2) -> str:
    return f"{round_half_up(value, decimals):+z.{decimals}f}".replace("-", "−")


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def join_with_dots(*parts: str | None) -> str:
    return " · ".join(part for part in parts if part)


def join_with_and(names: Sequence[str]) -> str:
    """Join the non-empty sequence `names` as `A, B and C`."""
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def join_lines(*parts: str | None) -> str:
    return "\n".join(part for part in parts if part)


def format_subtext(text: str | None) -> str:
    """Return `text` as Discord subtext (small grey print), or "" if it is None or empty."""
    return f"-# {text}" if text else ""


def format_profile_name(profile: Profile) -> str:
    return "you" if profile.is_reader else escape_markdown(profile.name)


def format_possessive(profile: Profile) -> str:
    """Return `Your` for the reader's profile or else `Name's`, to start a sentence."""
    return "Your" if profile.is_reader else f"{escape_markdown(profile.name)}'s"
