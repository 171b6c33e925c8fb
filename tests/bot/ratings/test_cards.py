"""The content of film and rating cards."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.views.text import escape_note
from core.errors import ErrorCode
from tests.bot.predictions.test_recommending import SCI_FI, parse_recommendations
from tests.support.discord_rules import walk_components
from tests.support.steps import FARGO, MINUTE, get_post, plan_night

MATRIX = "The Matrix (1999)"


async def test_the_first_choice_that_holds_the_typed_stars_is_those_stars(env, ann):
    option = env.bot.tree.get_command("rate").get_parameter("stars")
    form = await ann.click(await ann.slash("film", film=MATRIX), "Rate")
    [menu] = [
        part for part in walk_components(form.result.modal["components"]) if "options" in part
    ]
    for choices in (
        {choice.name: choice.value for choice in option.choices},
        {choice["label"]: float(choice["value"]) for choice in menu["options"]},
    ):
        for stars in (halves / 2 for halves in range(1, 11)):
            assert next(choices[name] for name in choices if f"{stars:g}" in name) == stars


def strip_spoilers(text):
    """Return the text that Discord shows while spoilers are hidden."""
    return re.sub(r"\\.|(\|\|.+?\|\|)", lambda match: "" if match[1] else match[0], text)


@pytest.mark.parametrize("hidden", ["Neo wins", "Neo\nwins", "Neo *wins* " * 40])
async def test_a_spoiler_is_hidden_wherever_the_note_is_shown(ann, bob, hidden):
    rating_card = await ann.rate(MATRIX, 4, note=f"So ||{hidden}|| at last")
    for card in (rating_card, await bob.slash("film", film=MATRIX), await ann.slash("ratings")):
        assert "So ||Neo" in card
        assert "Neo" not in strip_spoilers(card.text)


@given(st.lists(st.text("a *\\", max_size=6), min_size=1, max_size=4), st.integers(2, 40))
def test_no_cut_bares_a_spoiler_or_spills_into_the_next_note(pieces, limit):
    formatted_note = escape_note("||X X||".join(pieces), limit)
    assert len(formatted_note) <= limit
    assert "X" not in strip_spoilers(f"{formatted_note} ||X||")


def test_a_mark_without_a_partner_stays_text():
    assert escape_note("this || that", 100) == r"this \|\| that"


@pytest.mark.parametrize("act", ["Rate", "Seen it", "Not interested"])
async def test_pages_of_recommendations_hold_still(ann, restart, act):
    await ann.rate_all(SCI_FI)
    card = await ann.slash("recommend")
    pages = [list(parse_recommendations(card))]
    for _ in range(2):
        await ann.click(card, "More")
        pages.append(list(parse_recommendations(card)))
    await restart()

    click_reply = await ann.click(card, act)
    if act == "Rate":
        await ann.submit(click_reply, stars=["0.5"])

    *retained_films, new_film = parse_recommendations(card)
    assert retained_films == pages[2][1:]
    listed_films = {film for page in pages for film in page}
    assert new_film not in listed_films
    await ann.click(card, "More")
    assert len(parse_recommendations(card).keys() - listed_films - {new_film}) == 5
    for page in ([*retained_films, new_film], pages[1], pages[0]):
        await ann.click(card, "Back")
        assert list(parse_recommendations(card)) == page


async def test_a_held_film_that_falls_below_the_least_stars_leaves_its_page(ann):
    card = await ann.slash("recommend", min_stars=4.1)
    second = list(parse_recommendations(card))[1]
    await ann.submit(await ann.click(card, "Rate"), stars=["0.5"])
    assert second not in parse_recommendations(card)


async def test_unrate_asks_only_about_rated_films(ann):
    assert (await ann.slash("unrate", film="oceans 11")).error_code is ErrorCode.NOT_RATED
    await ann.rate("Ocean's Eleven (1960)", 3)
    assert (await ann.slash("unrate", film="oceans 11")).buttons == ["Ocean's Eleven (1960)"]


async def test_seen_it_changes_nothing_for_a_rated_film(ann, stored):
    await ann.rate("Casablanca (1942)", 5)
    card = await ann.slash("recommend", years="1942", rewatches=True)
    reply = await ann.click(
        card, "Seen it", nth=list(parse_recommendations(card)).index("Casablanca (1942)")
    )
    assert reply.error_code is ErrorCode.ALREADY_RATED
    assert stored("SELECT * FROM marks") == []


@pytest.mark.parametrize("act", ["Rate", "Seen it"])
async def test_a_change_on_a_list_that_cannot_be_redrawn_is_reported_as_saved(
    ann, bob, manager, act
):
    await bob.add_and_rate("Our Film", 2024, 5)
    card = await ann.slash("recommend", like="Our Film (2024)")
    film = next(iter(parse_recommendations(card)))
    await manager.remove_film("Our Film (2024)")
    reply = await ann.click(card, act)
    if act == "Rate":
        reply = await ann.submit(reply, stars=["4.0"])
    assert film in card
    assert not parse_recommendations(card)
    assert not any("renamed or removed" in message for message in (reply, *reply.followups))


TEN_FILMS = [
    MATRIX, FARGO, "Alien (1979)", "Casablanca (1942)", "Twister (1996)", "Ghost (1990)",
    "Babe (1995)", "Top Gun (1986)", "Jaws (1975)", "Batman & Robin (1997)",
]  # fmt: skip


async def test_the_same_stars_for_every_film_show_no_leaning(ann):
    await ann.rate_all(dict.fromkeys(TEN_FILMS, 1))
    [gallery] = [part for part in (await ann.slash("bias")).parts if "items" in part]
    member_bias, *genre_biases = gallery["items"][0]["description"].split(", ")
    assert member_bias.startswith("Ann −")
    assert len(genre_biases) == 10
    assert all(genre_bias.endswith(" +0.00") for genre_bias in genre_biases)


async def test_a_chart_names_a_member_whom_its_font_cannot_and_a_tie_is_a_tie(club, ann):
    for member in (ann, club.join("田中太郎")):
        await member.rate(MATRIX, 4)
    card = await ann.slash("bias")
    assert "#1 田中太郎" in card
    assert "level with 1" in card
    assert "#1 田中太郎" in await ann.slash("bias", film=MATRIX)


async def test_compare_tells_the_same_ratings_from_opposite_ones(club, ann, bob):
    similar_member = club.join("Twin")
    for number, (film, stars) in enumerate(zip(TEN_FILMS, [4, 4.5] * 5, strict=True), 1):
        for member, member_stars in ((ann, stars), (similar_member, stars), (bob, 5.5 - stars)):
            await member.rate(film, member_stars)
        if number == 4:
            assert "too few to tell" in await ann.slash("compare", member=similar_member)
    assert re.search(
        r"\*8\d%\*\*: kindred", (await ann.slash("compare", member=similar_member)).text
    )
    assert re.search(
        r"\*[123]\d%\*\*: often at odds", (await ann.slash("compare", member=bob)).text
    )


async def test_a_baseline_says_why_its_figures_look_odd(club, ann, bob):
    await ann.rate_all({MATRIX: 5, "Alien (1979)": 5})
    await bob.rate_all({FARGO: 0.5, "Jaws (1975)": 0.5, "Ghost (1990)": 5})

    high_card = await ann.slash("predict", film="Ghost (1990)", method="mean-of-means")
    assert "**6.80★**" in high_card
    assert "without a cap" in high_card
    assert "without a cap" in await ann.slash("recommend", method="mean-of-means")
    low_card = await bob.slash("predict", film=FARGO, method="textbook")
    assert "capped at **0★**" in low_card
    assert "lets its sum go down to 0" in low_card
    assert "counts as 0" not in low_card
    for command in ("predict", "bias"):
        unrated_film_card = await ann.slash(command, film="Heat (1995)", method="textbook")
        assert "+0.00" in unrated_film_card
        assert "Nobody here has rated this film" in unrated_film_card
    newcomer_card = await club.join("Cat").slash("predict", film=MATRIX, method="textbook")
    assert "no ratings from you" in newcomer_card


async def test_a_kept_note_is_shown_and_its_author_can_drop_it(ann, bob, stored):
    assert "Drop the note" not in (await ann.rate(MATRIX, 5, note="Superb")).buttons
    card = await ann.rate(MATRIX, 1)
    assert "> Superb" in card
    assert "Predicted" not in card

    assert (await bob.click(card, "Drop the note")).error_code is ErrorCode.PERMISSION_DENIED
    assert stored("SELECT text FROM notes") == [("Superb",)]
    await ann.click(card, "Drop the note")

    assert "Superb" not in card
    assert "**Ann** re-rated it **★**" in card
    assert stored("SELECT text FROM notes") == []


async def test_an_old_card_does_not_drop_a_newer_note(ann, stored):
    await ann.rate(MATRIX, 5, note="Superb")
    card = await ann.rate(MATRIX, 1)
    await ann.rate(MATRIX, 1, note="Dated")
    assert (await ann.click(card, "Drop the note")).error_code is ErrorCode.UNDO_UNAVAILABLE
    assert stored("SELECT text FROM notes") == [("Dated",)]


def parse_listed_films(card):
    return re.findall(r"^\**(.+? \(\d{4}\))\** · ", card.text, re.MULTILINE)


async def test_lists_keep_the_order_given_and_sort_titles_without_their_article(ann, bob):
    mind, hard, story = "A Beautiful Mind (2001)", "Die Hard (1988)", "Toy Story (1995)"
    order = [hard, MATRIX, story, mind, FARGO]
    for film in [FARGO, *order]:
        await ann.rate(film, 4)
        await bob.slash("watchlist", add=film)
    assert parse_listed_films(await bob.slash("watchlist", sort="latest")) == order[::-1]
    for reader in (ann, bob):
        assert parse_listed_films(await reader.slash("ratings", member=ann)) == order[::-1]
    assert parse_listed_films(await ann.slash("ratings", sort="highest")) == order[::-1]
    assert parse_listed_films(await ann.slash("ratings", sort="title")) == [
        mind,
        hard,
        FARGO,
        MATRIX,
        story,
    ]


@pytest.mark.parametrize("earlier", ["here", "shared", "private"])
async def test_a_rating_that_the_club_knew_of_is_no_surprise(env, club, ann, bob, earlier):
    await bob.rate(MATRIX, 4)
    await (bob if earlier == "here" else bob.in_dm).rate(FARGO, 0.5)
    if earlier == "shared":
        await bob.enable_full_sharing()
    await plan_night(club, ann, "in 10 minutes", film=FARGO, length="1h")
    await env.advance_time(10 * MINUTE)
    await bob.rate(FARGO, 1)
    await bob.rate(FARGO, 0.5, note="||Carl dies||")
    await ann.rate(FARGO, 3)
    await env.advance_time(61 * MINUTE)

    verdict = get_post(club, "The club")
    assert f"**Biggest surprise:** {'Bob' if earlier == 'private' else 'Ann'}" in verdict
    assert ("Had rated it before" in verdict) == (earlier != "private")
    assert "||Carl dies||" in verdict
