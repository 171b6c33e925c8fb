"""Generators of realistic search queries from a film's title: variants, prefixes and typos."""

import random
import re
import string
import unicodedata
from collections.abc import Callable

from core.catalogue.film import Film

QueryGenerator = Callable[[Film, list[str], random.Random], str | None]
"""Maps a film and its alternative titles to a query, or to None if the kind does not apply."""

_NUMBER_WORDS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_DIGITS = {word: str(n) for n, word in enumerate([*_NUMBER_WORDS, "eleven", "twelve"], 1)}
_ROMAN = {"II": "2", "III": "3", "IV": "4", "VI": "6", "VII": "7"}


def _make_transform_generator(transform: Callable[[str], str]) -> QueryGenerator:
    def generate_query(film: Film, _others: list[str], _rng: random.Random) -> str | None:
        query_text = transform(film.title)
        return query_text.lower() if query_text != film.title else None

    return generate_query


def _strip_accents(title: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", title) if not unicodedata.combining(c))


def _add_typo(text: str, rng: random.Random, kinds: str = "swap drop add wrong") -> str:
    positions = [match.start() for match in re.finditer(r"([a-z])(?!\1)(?=[a-z])", text)]
    index = rng.choice(positions or [0])
    before, character, after = text[:index], text[index], text[index + 1 :]
    letter = rng.choice(string.ascii_lowercase.replace(character, ""))
    suffix_by_kind = {
        "swap": after[:1] + character + after[1:],
        "drop": after,
        "add": letter + character + after,
        "wrong": letter + after,
    }
    return before + suffix_by_kind[rng.choice(kinds.split())]


def _make_typo_generator(kinds: str) -> QueryGenerator:
    def generate_query(film: Film, _others: list[str], rng: random.Random) -> str | None:
        title = film.title.lower().removeprefix("the ")
        return _add_typo(title, rng, kinds) if len(title) >= 6 else None

    return generate_query


def _generate_two_typos(film: Film, _others: list[str], rng: random.Random) -> str | None:
    return _add_typo(_add_typo(film.title.lower(), rng), rng) if len(film.title) >= 12 else None


def _generate_prefix(film: Film, _others: list[str], _rng: random.Random) -> str | None:
    return film.title[: len(film.title) * 2 // 3].lower() if len(film.title) >= 12 else None


def _generate_prefix_with_typo(film: Film, others: list[str], rng: random.Random) -> str | None:
    prefix = _generate_prefix(film, others, rng)
    return prefix and _add_typo(prefix, rng)


def _generate_two_words(film: Film, _others: list[str], rng: random.Random) -> str | None:
    words = re.findall(r"[a-z']{4,}", film.title.lower())
    return " ".join(rng.sample(words, 2)) if len(words) >= 3 else None


def _generate_subtitle(film: Film, _others: list[str], _rng: random.Random) -> str | None:
    *main, subtitle = re.split(r": | - ", film.title.lower())
    is_name = main and len(subtitle) >= 10 and not subtitle.startswith(("part", "the movie"))
    return subtitle.removeprefix("the ") if is_name else None


QUERY_GENERATORS: dict[str, QueryGenerator] = {
    "label": lambda film, *_: film.label,
    "title": lambda film, *_: film.title.lower(),
    "year without brackets": lambda film, *_: film.year and f"{film.title} {film.year}".lower(),
    "year one off": lambda film, *_: film.year and f"{film.title} {film.year - 1}".lower(),
    "article left out": _make_transform_generator(lambda title: re.sub(r"^(The|An?) ", "", title)),
    "article last": _make_transform_generator(
        lambda title: re.sub(r"^(The|An?) (.*)", r"\2, \1", title)
    ),
    "accents left out": _make_transform_generator(_strip_accents),
    "punctuation left out": _make_transform_generator(lambda title: re.sub(r"[^\w ]", "", title)),
    "and for &": _make_transform_generator(lambda title: title.replace("&", "and")),
    "digits for a word": _make_transform_generator(
        lambda title: re.sub(r"\w+", lambda word: _DIGITS.get(word[0].lower(), word[0]), title)
    ),
    "digit for a numeral": _make_transform_generator(
        lambda title: re.sub(r"(?:Part )?\b(II|III|IV|VI|VII)\b", lambda n: _ROMAN[n[1]], title)
    ),
    "underscores": _make_transform_generator(lambda title: title.replace(" ", "_")),
    "no spaces": lambda film, *_: re.sub(r"\W", "", film.title) if " " in film.title else None,
    "other title": lambda _film, others, rng: rng.choice(others).lower() if others else None,
    "subtitle only": _generate_subtitle,
    "two of its words": _generate_two_words,
    "still typing": _generate_prefix,
    "swapped letters": _make_typo_generator("swap"),
    "letter missing": _make_typo_generator("drop"),
    "letter added or wrong": _make_typo_generator("add wrong"),
    "two slips": _generate_two_typos,
    "slip while typing": _generate_prefix_with_typo,
}
