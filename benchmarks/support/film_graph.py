"""A generator of synthetic film data in Wikidata's RDF schema."""

import random
from collections.abc import Iterator
from typing import NamedTuple

from tests.support.servers.sparql_service import ANIMATED_FILM, FILM, MINUTE, THIS_YEAR, TV_SERIES

FIRST_FILM_ITEM = 200_000_000
FIRST_RELATED_ITEM = 300_000_000
FIRST_TV_ITEM = 400_000_000
RELATED_ITEM_COUNT = 60_000
TV_SERIES_COUNT = 2_000
RECENT_SHARE = 0.2

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_NORMAL_RANK = "wikibase:rank wikibase:NormalRank"


class GeneratedFilm(NamedTuple):
    item: int
    year: int
    sitelinks: int
    minutes: int
    director: int

    @property
    def is_recent(self) -> bool:
        return self.year > THIS_YEAR - 3


def generate_films(film_count: int, rng: random.Random) -> list[GeneratedFilm]:
    """Return films that all have enough sitelinks to be fetched, skewed towards recent years."""
    films = []
    for item in range(FIRST_FILM_ITEM, FIRST_FILM_ITEM + film_count):
        if rng.random() < RECENT_SHARE:
            year, min_sitelinks = THIS_YEAR - rng.randrange(3), 2
        else:
            year, min_sitelinks = max(1895, THIS_YEAR - 3 - int(rng.expovariate(1 / 30))), 6
        sitelinks = min(150, int(min_sitelinks * rng.paretovariate(1.3)))
        director = FIRST_RELATED_ITEM + rng.randrange(RELATED_ITEM_COUNT)
        films.append(GeneratedFilm(item, year, sitelinks, rng.randrange(70, 180), director))
    return films


def get_name(item: int) -> str:
    """Return two pronounceable words that are unique to `item`."""
    syllables = []
    while item:
        item, index = divmod(item, len(_SYLLABLES))
        syllables.append(_SYLLABLES[index])
    return f"{''.join(syllables[:3])} {''.join(syllables[3:])}".title()


def generate_turtle(films: list[GeneratedFilm], rng: random.Random) -> Iterator[str]:
    """Yield Turtle statements, without prefix declarations."""
    for item in range(FIRST_RELATED_ITEM, FIRST_RELATED_ITEM + RELATED_ITEM_COUNT):
        yield f'wd:Q{item} rdfs:label "{get_name(item)}"@en ; wikibase:sitelinks {item % 40} .'
    for item in range(FIRST_TV_ITEM, FIRST_TV_ITEM + TV_SERIES_COUNT):
        yield f"""wd:Q{item} wdt:P31 wd:{TV_SERIES} ; rdfs:label "{get_name(item)}"@en ;
            wdt:P345 "tt{item}" ; wikibase:sitelinks 8 ;
            {_format_date("P580", THIS_YEAR - rng.randrange(40), rng)} ."""
    for film in films:
        yield from _generate_film_turtle(film, rng)


def _generate_film_turtle(film: GeneratedFilm, rng: random.Random) -> Iterator[str]:
    def sample_items(count: int, population: int) -> str:
        offsets = rng.sample(range(population), count)
        return ", ".join(f"wd:Q{FIRST_RELATED_ITEM + offset}" for offset in offsets)

    subject, title = f"wd:Q{film.item}", get_name(film.item)
    languages = ("en", "de", "fr", "es", "it", "pt")[: 1 + film.sitelinks // 3]
    labels = ", ".join(f'"{title}"@{language}' for language in languages)
    yield f"""{subject} wdt:P31 wd:{ANIMATED_FILM if film.item % 12 == 0 else FILM} ;
        rdfs:label {labels} ; wikibase:sitelinks {film.sitelinks} ;
        wdt:P345 "tt{film.item}" ; wdt:P4947 "{film.item}" ; wdt:P57 wd:Q{film.director} ;
        wdt:P161 {sample_items(min(2 + film.sitelinks // 2, 25), RELATED_ITEM_COUNT)} ;
        wdt:P136 {sample_items(2, 200)} ; wdt:P495 {sample_items(1, 80)} ;
        wdt:P364 {sample_items(1, 60)} ; {_format_date("P577", film.year, rng)} ;
        p:P2047 [ a wikibase:BestRank ; psv:P2047 [
            wikibase:quantityAmount {film.minutes}.0 ; wikibase:quantityUnit wd:{MINUTE} ] ] .
        [] schema:about {subject} ; schema:isPartOf <https://en.wikipedia.org/> ;
        schema:name "{title} (film)"@en ."""
    if film.sitelinks >= 20:
        series = sample_items(1, 3000)
        yield f"""{subject} wdt:P272 {sample_items(1, 500)} ; wdt:P921 {sample_items(1, 900)} ;
            p:P444 [ ps:P444 "{rng.randrange(101)}%" ; pq:P447 wd:Q105584 ; {_NORMAL_RANK} ] ;
            wdt:P179 {series} ;
            p:P179 [ ps:P179 {series} ; pq:P1545 "{rng.randint(1, 4)}" ; {_NORMAL_RANK} ] ."""


def _format_date(property_id: str, year: int, rng: random.Random) -> str:
    time = f'"{year}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T00:00:00Z"^^xsd:dateTime'
    return f"""wdt:{property_id} {time} ; p:{property_id} [ {_NORMAL_RANK} ;
        psv:{property_id} [ wikibase:timeValue {time} ; wikibase:timePrecision 11 ] ]"""
