import pytest

from core.errors import ErrorCode
from tests.support.discord_rules import walk_components

MATRIX = "The Matrix (1999)"


async def test_a_picked_film_is_rated_in_public_and_stored(ann, stored):
    suggestions = await ann.get_suggestions("matrix")
    assert next(iter(suggestions)) == MATRIX

    reply = await ann.slash("rate", film=suggestions[MATRIX], stars=4.5, note="Whoa")

    assert not reply.private
    for expected in (MATRIX, "**Ann** rated it **★★★★½**", "> Whoa", "4.5★ from 1 rating"):
        assert expected in reply
    assert stored("SELECT title, year, stars FROM ratings JOIN films ON id = film_id") == [
        ("The Matrix", 1999, 4.5)
    ]


async def test_the_reply_shows_what_had_been_predicted(ann):
    before = await ann.slash("film", film=MATRIX)
    predicted = before.text.partition("give it about ")[2][:4]
    assert f"Predicted {predicted}" in await ann.rate(MATRIX, 0.5)


async def test_rating_again_replaces_the_stars_and_keeps_the_note(ann, stored):
    await ann.rate(MATRIX, 2, note="Loud")
    reply = await ann.rate(MATRIX, 4)
    assert "Was 2★" in reply
    assert "4.0★ from 1 rating" in reply
    assert stored("SELECT stars, text FROM ratings NATURAL JOIN (SELECT text FROM notes)") == [
        (4, "Loud")
    ]


async def test_another_member_rates_with_the_button_after_a_restart(club, ann, bob, restart):
    await ann.rate(MATRIX, 5)
    await restart()
    form = await bob.click(club.posts[0], "Rate it too")
    await restart()
    reply = await bob.submit(form, stars=["3.0"], note="Fine")
    assert "**Bob** rated it **★★★**" in reply
    assert "Club average 4.0★ from 2 ratings" in reply


async def test_the_form_is_filled_in_and_an_emptied_note_is_deleted(ann, stored):
    form = await ann.click(await ann.rate(MATRIX, 2, note="Loud"), "Rate it too")
    assert "Loud" in [
        part.get("value") for part in walk_components(form.result.modal["components"])
    ]
    await ann.submit(form, stars=["2.0"], note="")
    assert stored("SELECT * FROM notes") == []


async def test_an_ambiguous_title_is_asked_about_and_the_note_survives(ann, stored, restart):
    prompt = await ann.slash("rate", film="oceans 11", stars=4, note="n" * 500)
    assert prompt.private
    assert {"Ocean's Eleven (2001)", "Ocean's Eleven (1960)"} <= set(prompt.buttons)
    assert stored("SELECT * FROM ratings") == []

    await restart()
    [rating_card] = (await ann.click(prompt, "Ocean's Eleven (1960)")).followups

    assert not rating_card.private
    assert "Ocean's Eleven (1960)" in rating_card
    assert "n" * 500 in rating_card


async def test_a_missing_film_is_added_and_then_offered_to_the_club(ann, bob):
    prompt = await ann.slash("rate", film="Pier Lights 2023", stars=5)
    form = await ann.click(prompt, "Add a missing film")
    default_values = [
        part["value"]
        for part in walk_components(form.result.modal["components"])
        if "value" in part
    ]
    assert default_values == ["Pier Lights", "2023"]
    await ann.submit(form, title="Pier Lights", year="2023")

    assert "Pier Lights (2023)" in await bob.get_suggestions("pier lig")
    assert "from 2 ratings" in await bob.rate("pier lights", 4)


async def test_adding_a_film_that_exists_rates_that_film(ann, stored):
    form = await ann.click(await ann.slash("rate", film="qqqzzz", stars=4), "Add a missing film")
    await ann.submit(form, title="the matrix", year="1999")
    assert stored("SELECT film_id FROM ratings") == [(2571,)]


@pytest.mark.parametrize(
    ("title", "year", "code", "named_value"),
    [
        ("Fine", "19xx", ErrorCode.INVALID_YEAR, "19xx"),
        ("Fine", "1066", ErrorCode.INVALID_YEAR, "1066"),
        ("  ", "2020", ErrorCode.INVALID_TEXT, "title"),
    ],
)
async def test_a_bad_new_film_is_refused(ann, stored, title, year, code, named_value):
    form = await ann.click(await ann.slash("rate", film="qqqzzz", stars=4), "Add a missing film")
    reply = await ann.submit(form, title=title, year=year)
    assert reply.error_code is code
    assert named_value in reply
    assert stored("SELECT * FROM films") == []


async def test_unrate_offers_only_rated_films_and_removes_the_note(ann, stored):
    await ann.rate(MATRIX, 4, note="Gone soon")
    assert list(await ann.get_suggestions("", "unrate")) == [MATRIX]
    assert list(await ann.get_suggestions("matr", "unrate")) == [MATRIX]

    assert "Took back your ★★★★" in await ann.slash("unrate", film=MATRIX)

    assert stored("SELECT 1 FROM ratings UNION SELECT 1 FROM notes") == []
    second_reply = await ann.slash("unrate", film=MATRIX)
    assert second_reply.private
    assert "You have not rated The Matrix (1999)" in second_reply


async def test_ratings_are_paged_and_sorted(ann, bob):
    films = list(await ann.get_suggestions(""))[:11]
    await ann.rate_all(dict.fromkeys(films[:-1], 3) | {films[-1]: 0.5})

    page = await bob.slash("ratings", member=ann, sort="highest")
    assert "Ann's ratings" in page
    assert "page 1 of 2" in page
    assert films[-1] not in page
    assert films[-1] in await bob.click(page, "Next")
    ascending_page = await bob.choose(page, "Lowest first")
    assert ascending_page.text.splitlines()[1] == f"{films[-1]} · **½**"


async def test_top_prefers_many_good_ratings_to_one_perfect(club, ann):
    await ann.rate_all({"Clerks (1994)": 5, "Twister (1996)": 1, "Speed (1994)": 1})
    for name in "ABC":
        await club.join(name).rate(MATRIX, 4.5)
    ranking = (await ann.slash("top")).text.splitlines()
    assert ranking[1:3] == [
        f"1. **{MATRIX}** · 4.5★ from 3 ratings",
        "2. **Clerks (1994)** · 5.0★ from 1 rating",
    ]
    assert MATRIX not in await ann.slash("top", genre="Comedy")


async def test_a_film_page_lists_raters_averages_and_links(ann, bob):
    await ann.rate(MATRIX, 5, note="Whoa")
    page = await bob.slash("film", film=MATRIX)
    for expected in ("★★★★★ Ann: “Whoa”", "**Club** 5.0★", "**MovieLens** 4.2★", "would give"):
        assert expected in page
    assert {"IMDb", "Letterboxd"} <= set(page.buttons)
    assert "would give" not in await bob.click(page, "Share")


@pytest.mark.parametrize("in_dm", [False, True])
async def test_a_private_film_page_shows_the_rating_made_on_it(ann, in_dm):
    ann = ann.in_dm if in_dm else ann
    form = await ann.click(await ann.slash("film", film=MATRIX), "Rate")
    page = await ann.submit(form, stars=["3.0"], note="")
    assert page.private
    assert "**You** gave it ★★★" in page
    assert "**Ann** rated it" in page.followups[0]


async def test_a_shared_film_page_stays_as_it_is(club, ann, bob):
    shared_card = await ann.click(await ann.slash("film", film=MATRIX), "Share")
    before = shared_card.text
    await bob.submit(await bob.click(shared_card, "Rate"), stars=["3.0"], note="")
    page, rating = club.posts
    assert page.text == before
    assert "**Bob** rated it" in rating


async def test_unrating_an_unknown_film_does_not_offer_to_add_it(ann):
    reply = await ann.slash("unrate", film="qqqzzz")
    assert "I don't know" in reply
    assert reply.buttons == []


async def test_a_title_of_another_year_than_its_look_alikes_is_taken_to_be_missing(ann):
    missing_film_prompt = await ann.slash("rate", film="Agira (2024)", stars=4)
    assert "I don't know “Agira (2024)”" in missing_film_prompt
    assert "Agora (2009)" in missing_film_prompt.buttons
    assert "Which film do you mean" in await ann.slash("rate", film="oceans 11", stars=4)
