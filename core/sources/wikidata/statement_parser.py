"""Conversion of a Wikidata item's statements to a row of facts.csv, omitting invalid values."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from core.catalogue.fact_rows import is_well_formed
from core.genres import decode_genre_mask
from core.sources.wikidata.genres import map_wikidata_genres
from core.sources.wikidata.queries import OTHER_LANGUAGES, PRIMARY_LANGUAGES, get_text_variable
from core.sources.wikidata.results import Statements, Value, is_item

MAX_NAMES = 12
MAX_TEXT_LENGTH = 200

_FACTS_BY_LIST_COLUMN = {
    "directors": ["directors"],
    "cast": ["cast", "voices"],
    "countries": ["countries"],
    "languages": ["languages"],
    "companies": ["companies"],
    "themes": ["themes"],
}
_GENRE_FACTS = ["genres", "kind"]
_SCALAR_FACTS = ["imdb_id", "tmdb_id", "sitelinks", "letterboxd", "article"]
_MINUTES_IN_UNIT = {"Q11574": 1 / 60, "Q7727": 1, "Q25235": 60}
_YEAR_PRECISION, _DAY_PRECISION = 9, 11


class Name(NamedTuple):
    text: str
    sitelinks: int


def extract_name(statements: Statements) -> Name:
    texts = _list_localized_texts(statements, "label", PRIMARY_LANGUAGES)
    return Name(next(iter(texts), ""), int(_find_first_valid_value(statements, "sitelinks") or 0))


def iter_related_items(statements: Statements) -> Iterator[str]:
    """Yield the ids of the items whose names `build_fact_row` needs."""
    for facts in (_GENRE_FACTS, ["series"], *_FACTS_BY_LIST_COLUMN.values()):
        yield from _collect_item_ids(statements, facts)


def build_fact_row(item: str, statements: Statements, names: Mapping[str, Name]) -> dict[str, str]:
    title, *other_titles = _list_titles(statements) or [""]
    year, day = _find_first_release(statements["released"] + statements["started"])
    genres = _collect_item_ids(statements, _GENRE_FACTS)
    return {
        "wikidata_id": item,
        "title": title,
        "other_titles": "|".join(other_titles),
        "year": year,
        "released": day,
        "minutes": _extract_runtime_minutes(statements["runtime"]),
        "critics": _find_latest_percentage(statements["critics"]),
        "genres": "|".join(
            decode_genre_mask(
                map_wikidata_genres(genres, (names[genre_item].text for genre_item in genres))
            )
        ),
        **{fact: _find_first_valid_value(statements, fact) for fact in _SCALAR_FACTS},
        **_get_series_cells(statements, names),
        **{
            column: _join_popular_names(_collect_item_ids(statements, facts), names)
            for column, facts in _FACTS_BY_LIST_COLUMN.items()
        },
    }


def _collect_item_ids(statements: Statements, facts: Iterable[str]) -> set[str]:
    return {value.text for fact in facts for value in statements[fact] if is_item(value.text)}


def _join_popular_names(items: Iterable[str], names: Mapping[str, Name]) -> str:
    """Join the names of the `MAX_NAMES` items with the most sitelinks, with `|` between them.

    Wikidata's cast lists are unordered, so the sitelink count approximates the billing order.
    """
    ranked_names = sorted((-names[item].sitelinks, names[item].text) for item in items)
    return "|".join([text for _, text in ranked_names if text][:MAX_NAMES])


def _get_series_cells(statements: Statements, names: Mapping[str, Name]) -> dict[str, str]:
    """Return the `series` and `series_position` cells.

    The position refers to the first listed series, so a series with a position is listed first.
    """
    positions = {
        value.detail: value.text
        for value in sorted(statements["series_position"], reverse=True)
        if re.fullmatch(r"[1-9][0-9]{0,2}", value.text)
    }
    series = sorted(
        (item for item in _collect_item_ids(statements, ["series"]) if names[item].text),
        key=lambda item: (item not in positions, -names[item].sitelinks, names[item].text),
    )[:MAX_NAMES]
    return {
        "series": "|".join(names[item].text for item in series),
        "series_position": positions.get(series[0], "") if series else "",
    }


def _list_titles(statements: Statements) -> list[str]:
    """Return the item's distinct titles, with the display title first."""
    original_titles = sorted(_clean_text(value) for value in statements["original_title"])
    titles = [
        *_list_localized_texts(statements, "label", PRIMARY_LANGUAGES),
        *original_titles,
        *_list_localized_texts(statements, "alias", PRIMARY_LANGUAGES),
        *_list_localized_texts(statements, "label", OTHER_LANGUAGES),
    ]
    return [title for title in dict.fromkeys(titles) if title]


def _list_localized_texts(statements: Statements, fact: str, languages: Iterable[str]) -> list[str]:
    variables = (get_text_variable(fact, language) for language in languages)
    return [_clean_text(value) for variable in variables for value in sorted(statements[variable])]


def _clean_text(value: Value) -> str:
    if "/.well-known/genid/" in value.text:  # An unknown value.
        return ""
    return " ".join(value.text.replace("|", " ").split())[:MAX_TEXT_LENGTH]


def _find_first_valid_value(statements: Statements, fact: str) -> str:
    return min(
        (text for text in map(_clean_text, statements[fact]) if is_well_formed(fact, text)),
        default="",
    )


def _find_first_release(dates: list[Value]) -> tuple[str, str]:
    """Return the earliest release year and the earliest full date in it, each "" if unknown.

    Wikidata encodes a date with year precision as 1 January, so that is not used as a full date.
    """
    valid_dates = [
        (value.text[:10], int(value.detail))
        for value in dates
        if value.detail.isdecimal() and is_well_formed("released", value.text[:10])
    ]
    year = min(
        (day[:4] for day, precision in valid_dates if precision >= _YEAR_PRECISION), default=""
    )
    days = (
        day for day, precision in valid_dates if precision >= _DAY_PRECISION and day[:4] == year
    )
    return year, min(days, default="")


def _extract_runtime_minutes(runtimes: list[Value]) -> str:
    """Return the shortest runtime, or "". Longer ones are usually later, extended cuts."""
    minutes = [
        round(float(amount) * _MINUTES_IN_UNIT[unit])
        for amount, unit in runtimes
        if unit in _MINUTES_IN_UNIT and re.fullmatch(r"\+?\d{1,5}(\.\d+)?", amount)
    ]
    min_runtime = str(min(minutes, default=""))
    return min_runtime if is_well_formed("minutes", min_runtime) else ""


def _find_latest_percentage(scores: list[Value]) -> str:
    dated_scores = [
        (date if date[:4].isdecimal() else "", score)
        for score, date in scores
        if score.endswith("%") and is_well_formed("critics", score)
    ]
    return max(dated_scores)[1].strip(" %") if dated_scores else ""
