import re

import pytest

from core.errors import ErrorCode
from tests.support.reference_catalogue import with_reference_catalogue

MATRIX = "The Matrix (1999)"
WIND, WARS, MUSIC, ET = (
    "Gone with the Wind (1939)",
    "Star Wars: Episode IV - A New Hope (1977)",
    "The Sound of Music (1965)",
    "E.T. the Extra-Terrestrial (1982)",
)
FOUR_CRITICS = {
    "Vivien": {MUSIC: 5, ET: 4},
    "Carrie": {WIND: 4, WARS: 5, MUSIC: 4, ET: 3},
    "Julie": {WIND: 2, WARS: 5, MUSIC: 2},
    "Drew": {WIND: 5, WARS: 4},
}
SCI_FI = {MATRIX: 5, "Alien (1979)": 5, "Blade Runner (1982)": 5}
ROMANCE = {"Pretty Woman (1990)": 5, "Ghost (1990)": 5, "Sleepless in Seattle (1993)": 5}


def build_low_ratings(films):
    return dict.fromkeys(films, 1)


def parse_signed_numbers(text):
    return [float(p.replace("−", "-")) for p in re.findall(r"`([+−]\d\.\d\d)`", text)]


def parse_terms_and_total(reply):
    terms = parse_signed_numbers(reply.text.partition("`=")[0])
    return terms, float(re.search(r"`=(-?\d\.\d\d)`", reply.text)[1])


def parse_prediction(reply):
    return float(re.search(r"Predicted for .*: \*\*(-?[\d.]+)★", reply.text)[1])


@pytest.fixture
async def critics(club):
    people = {name: club.join(name) for name in FOUR_CRITICS}
    for name, ratings in FOUR_CRITICS.items():
        await people[name].rate_all(ratings)
    return people


async def test_the_baselines_give_their_worked_values_in_chat(critics):
    vivien, julie = critics["Vivien"], critics["Julie"]

    wind = await vivien.slash("predict", film=WIND, method="textbook")
    assert parse_terms_and_total(wind) == ([3.91, 0.59, -0.24], 4.26)

    music = await vivien.slash("predict", film=MUSIC, member=julie, method="textbook")
    assert parse_prediction(music) == 2.76
    assert "Julie's actual rating: **★★**" in music

    wars = await vivien.slash("predict", film=WARS, method="textbook")
    assert (parse_prediction(wars), parse_terms_and_total(wars)[1]) == (5, 5.26)
    assert "capped" in wars

    uncapped = await vivien.slash("predict", film=WARS, method="mean-of-means")
    assert parse_prediction(uncapped) == 5.29
    assert "capped" not in uncapped

    recommendations = await vivien.slash("recommend", method="textbook", min_stars=4)
    assert re.findall(r"\*\*(.+)\*\* · ([\d.]+)★", recommendations.text) == [
        (WARS, "5.00"),
        (WIND, "4.26"),
    ]
    assert "bias: −0.91★, harsh" in await julie.slash("bias", method="textbook")
    assert "bias: +0.76★" in await julie.slash("bias", film=WARS, method="textbook")


async def test_a_prediction_is_four_parts_with_a_range_and_reasons(ann, bob):
    await ann.rate_all(SCI_FI | build_low_ratings(ROMANCE))
    await bob.rate_all(ROMANCE | build_low_ratings(SCI_FI))

    ann_reply, bob_reply = [
        await person.slash("predict", film="Aliens (1986)") for person in (ann, bob)
    ]

    terms, total = parse_terms_and_total(ann_reply)
    assert len(terms) == 4
    assert sum(terms) == pytest.approx(total) == parse_prediction(ann_reply)
    low, high = map(float, re.search(r"likely ([\d.]+) to ([\d.]+)", ann_reply.text).groups())
    assert low < total < high
    assert any(film in ann_reply.text.partition("moved it most")[2] for film in SCI_FI)
    assert not any(film in ann_reply for film in ROMANCE)
    assert "other ratings" in ann_reply
    effects = parse_signed_numbers(ann_reply.text.partition("moved it most")[2])
    assert sum(effects) == pytest.approx(terms[-1], abs=0.03)
    assert parse_prediction(ann_reply) > parse_prediction(bob_reply) + 0.5


async def test_a_rating_moves_the_very_next_answers(ann, bob):
    ann_reply, bob_reply = [
        await person.slash("predict", film="Fargo (1996)") for person in (ann, bob)
    ]
    await ann.rate("Fargo (1996)", 0.5)
    assert parse_prediction(await ann.slash("predict", film="Fargo (1996)")) < parse_prediction(
        ann_reply
    )
    assert parse_prediction(await bob.slash("predict", film="Fargo (1996)")) < parse_prediction(
        bob_reply
    )
    await ann.slash("unrate", film="Fargo (1996)")
    assert (await bob.slash("predict", film="Fargo (1996)")).text == bob_reply.text


async def test_bias_tells_harshness_from_choice_of_films(ann, bob):
    bad_films = ["Batman & Robin (1997)", "Battlefield Earth (2000)", "Wild Wild West (1999)"]
    good_films = ["The Godfather (1972)", "Casablanca (1942)", "Fargo (1996)"]
    await ann.rate_all(dict.fromkeys(bad_films, 2.5))
    await bob.rate_all(dict.fromkeys(good_films, 2.5))

    ann_reply, bob_reply = await ann.slash("bias"), await ann.slash("bias", member=bob)

    assert re.search(r"`−\d\.\d\d` \*\*choice of films", ann_reply.text)
    assert re.search(r"Bob's bias: −\d\.\d\d★, harsh", bob_reply.text)
    assert "harshest of 2 members" in bob_reply
    assert "give or take" in bob_reply
    assert "Over your 3 ratings in chat" in ann_reply
    assert "in chat" not in bob_reply
    [chart] = ann_reply.message.attachments
    assert (await chart.read()).startswith(b"\x89PNG")


@with_reference_catalogue
async def test_a_few_top_marks_for_middling_films_are_not_put_down_to_choice(ann, dataset):
    await ann.rate_all(dict.fromkeys(["Twister (1996)", "Con Air (1997)", "Jumanji (1995)"], 5))
    reply = await ann.slash("bias")
    bias, selection_effect, residual = parse_signed_numbers(reply.text)
    assert abs(selection_effect) < 0.4 < residual
    assert bias + selection_effect + residual == pytest.approx(5 - dataset.community.mean, abs=0.01)


async def test_bias_needs_ratings_and_one_subject(ann):
    assert (await ann.slash("bias")).error_code is ErrorCode.INSUFFICIENT_DATA
    error_reply = await ann.slash("bias", member=ann, film=MATRIX)
    assert error_reply.error_code is ErrorCode.CONFLICTING_OPTIONS
    error_reply = await ann.slash("predict", film=MATRIX, method="textbook")
    assert error_reply.error_code is ErrorCode.INSUFFICIENT_DATA
    assert "above what they give a typical film" in await ann.slash("bias", film=MATRIX)


async def test_compare_finds_disagreements_and_a_film_for_both(club, ann, bob):
    similar_member = club.join("Twin")
    for fan in (ann, similar_member):
        await fan.rate_all(SCI_FI | build_low_ratings(ROMANCE))
    await bob.rate_all(ROMANCE | build_low_ratings(SCI_FI))

    similar_reply, dissimilar_reply = [
        await ann.slash("compare", member=other) for other in (similar_member, bob)
    ]

    match_percentages = [
        int(re.search(r"\*\*(\d+)%", reply.text)[1]) for reply in (similar_reply, dissimilar_reply)
    ]
    assert match_percentages[0] > 60 > 40 > match_percentages[1]
    assert "6 films in common" in dissimilar_reply
    assert "Sharpest disagreements" in dissimilar_reply
    assert "Sharpest disagreements" not in similar_reply
    assert not any(
        film in dissimilar_reply.text.partition("A film for both")[2] for film in SCI_FI | ROMANCE
    )
    assert "for you and" in dissimilar_reply


async def test_the_film_for_both_is_no_sequel_to_one_that_only_one_has_seen(ann, bob):
    crime_ratings = dict.fromkeys(
        ["Goodfellas (1990)", "Taxi Driver (1976)", "Apocalypse Now (1979)"], 5
    )
    await bob.rate_all(crime_ratings | {"The Godfather (1972)": 5})
    await ann.rate_all(crime_ratings)
    for _ in range(8):
        film = re.search(r"both\n\*\*(.+)\*\*", (await ann.slash("compare", member=bob)).text)[1]
        assert "Godfather" not in film
        await bob.rate(film, 4)


async def test_a_rating_made_on_a_prediction_redraws_it(ann):
    card = await ann.slash("predict", film=MATRIX)
    await ann.submit(await ann.click(card, "Rate"), stars=["2.0"])
    assert "Your actual rating: **★★**" in card
