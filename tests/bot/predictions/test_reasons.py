"""Explanations of predictions, and the evidence that each card reports."""

import re

import pytest

from core.durations import HOUR, MINUTE
from core.errors import ErrorCode
from tests.support.reference_catalogue import with_reference_catalogue
from tests.support.steps import get_post, plan_night

ARRIVAL, TOTORO = "Arrival (2016)", "My Neighbor Totoro (1988)"
UNKNOWN_FILM, TOO_NEW_TEXT = "Harbour Lights at Noon (2026)", "too new to tell"
STARS_PATTERN = re.compile(r"\d\.\d+★")
AVERAGE_RATINGS = dict.fromkeys(["Twister (1996)", "Ghost (1990)", "Top Gun (1986)"], 2.5)


@pytest.fixture
async def unknown(ann):
    """Provide a searchable film that has neither ratings nor facts."""
    await ann.add_and_rate(UNKNOWN_FILM[:-7], 2026, 4)
    await ann.slash("watchlist", add=UNKNOWN_FILM)
    await ann.slash("unrate", film=UNKNOWN_FILM)
    return UNKNOWN_FILM


async def test_only_a_related_film_is_cited(ann):
    await ann.rate_all(AVERAGE_RATINGS | {"Pulp Fiction (1994)": 5, "Spirited Away (2001)": 4.5})
    card = await ann.slash("predict", film=TOTORO)
    assert "Spirited Away (2001) ★★★★½ · Directed by Hayao Miyazaki" in card
    assert "Pulp Fiction" not in card


@with_reference_catalogue
async def test_a_list_names_what_a_favourite_has_in_common(ann):
    await ann.rate_all(AVERAGE_RATINGS | {"Pulp Fiction (1994)": 5})
    card = await ann.slash("recommend", genre="Crime", years="1992")
    assert "Directed by Quentin Tarantino, like Pulp Fiction (1994), which you gave ★★★★★" in card
    animation_card = await ann.slash("recommend", genre="Animation")
    assert "Pulp Fiction" not in animation_card
    assert re.search(r"Critics \d+% · MovieLens gives it", animation_card.text)


async def test_with_like_every_reason_is_about_that_film(ann):
    await ann.rate_all(AVERAGE_RATINGS | {"Toy Story (1995)": 5})
    card = await ann.slash("recommend", like=TOTORO)
    assert card.text.count(TOTORO) == 1 + 5
    assert f"Directed by Hayao Miyazaki, like {TOTORO}" in card
    assert "you gave" not in card


@with_reference_catalogue
async def test_a_prediction_says_what_it_rests_on(ann, bob):
    await bob.rate(ARRIVAL, 4)
    rated_film_card = await ann.slash("predict", film=ARRIVAL)
    assert re.search(
        r"Rests on \d+ MovieLens ratings, the site's published average", rated_film_card.text
    )
    assert "1 rating here, the critics' 94% and its credits" in rated_film_card
    published_average_card = await ann.slash("predict", film="Oppenheimer (2023)")
    assert "Rests on MovieLens's published average of" in published_average_card
    assert "No ratings yet, so it rests on" in await ann.slash("predict", film="Sinners (2025)")


@with_reference_catalogue
async def test_the_film_page_has_its_facts_with_no_key(ann):
    card = await ann.slash("film", film=ARRIVAL)
    assert "Denis Villeneuve · 116 min · Sci-Fi" in card
    assert "Amy Adams" in card
    assert "Frank Schorpion" not in card


async def test_a_night_lasts_as_long_as_its_film_with_no_key(env, club, ann, stored):
    await plan_night(club, ann, film=ARRIVAL)
    await env.advance_time(MINUTE)
    assert stored("SELECT ends_at - starts_at FROM nights") == [(116 * MINUTE,)]


async def test_no_card_gives_a_number_until_someone_has_rated(ann, bob, unknown, stored):
    cards = [await ann.slash(name, film=unknown) for name in ("predict", "film", "bias")]
    for card in (*cards, await ann.slash("watchlist"), await ann.rate(unknown, 3)):
        assert TOO_NEW_TEXT in card
        assert not STARS_PATTERN.search(card.text.partition("Club average")[0])
    assert stored("SELECT predicted FROM ratings") == [(None,)]
    assert "Rests on 1 rating here" in await bob.slash("predict", film=unknown)


async def test_nothing_is_said_to_be_like_a_film_of_which_nothing_is_known(ann, unknown):
    assert (await ann.slash("recommend", like=unknown)).error_code is ErrorCode.INSUFFICIENT_DATA
    await ann.rate(unknown, 4)
    assert "same audience" not in await ann.slash("recommend", like=unknown)


async def test_a_film_that_was_too_new_is_revealed_without_predictions(env, club, ann, unknown):
    await plan_night(club, ann, "1am", film=unknown)
    await env.advance_time(4 * HOUR)
    await ann.rate(unknown, 4)
    await env.advance_time(MINUTE)
    verdict = get_post(club, "The club liked it")
    assert f"It was {TOO_NEW_TEXT}" in verdict
    assert "redicted" not in verdict
    assert "urprise" not in verdict


async def test_bias_names_a_director_who_stands_out(ann):
    high_rated_films = ["Magnolia (1999)", "Boogie Nights (1997)", "There Will Be Blood (2007)"]
    other_films = [
        "Alien (1979)", "Fargo (1996)", "Heat (1995)", "Casablanca (1942)", "Psycho (1960)",
        "Amadeus (1984)", "Memento (2000)", "Chinatown (1974)",
    ]  # fmt: skip
    await ann.rate_all(dict.fromkeys(other_films, 3))
    assert "favourites" not in await ann.slash("bias")
    await ann.rate_all(dict.fromkeys(high_rated_films, 5))
    assert "Paul Thomas Anderson (director): 5.0★ over 3 films" in await ann.slash("bias")
