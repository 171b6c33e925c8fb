"""Selection of a ballot's films: themes, watchlists, and rotation of the bot's picks."""

import re

from core.errors import ErrorCode
from tests.support.reference_catalogue import with_reference_catalogue
from tests.support.steps import (
    ALIEN,
    BRAZIL,
    DAY,
    FARGO,
    HEAT,
    cast_vote,
    close_poll,
    find_posts,
    get_post,
    list_card_films,
    open_poll,
    plan_night,
    record_past_night,
)

HORROR_THEME_OPTIONS = {"theme": "Spooky October", "genre": "Horror", "max_minutes": 110}
HORROR_FILM = "Evil Dead II (1987)"


def parse_runtimes_and_genres(card):
    return re.findall(r"^-# .*?(\d+) min · (.+)", card.text, re.MULTILINE)


async def test_a_theme_filters_the_picks_and_other_nominations_stay_in_the_backlog(
    club, ann, bob, stored
):
    await ann.slash("nominate", film=FARGO)
    await ann.slash("nominate", film=ALIEN)  # This exceeds the theme's maximum runtime.
    await bob.slash("nominate", film=HORROR_FILM)
    draft = await ann.slash("poll create", **HORROR_THEME_OPTIONS)
    draft = await ann.choose(draft, list_card_films(draft)[-1])
    await ann.click(draft, "Open the poll")

    poll = club.posts[-1]
    assert "Theme: **Spooky October** · Horror · up to 110 min" in poll
    assert list_card_films(poll)[0] == HORROR_FILM
    assert len(parse_runtimes_and_genres(poll)) == 5
    assert all(
        int(minutes) <= 110 and "Horror" in genres
        for minutes, genres in parse_runtimes_and_genres(poll)
    )
    await cast_vote(bob, poll, "Evil Dead")
    await close_poll(ann)
    assert stored("SELECT losses FROM backlog") == [(0,), (0,)]
    assert list_card_films(await ann.slash("poll create"))[:2] == [FARGO, ALIEN]


async def test_a_series_keeps_its_theme_for_so_many_nights(club, ann, downtime):
    card = await plan_night(club, ann, "every friday 8pm", theme_nights=2, **HORROR_THEME_OPTIONS)
    assert "this night and 1 more" in card
    for _ in range(2):
        await downtime(2 * DAY)
        await downtime(5 * DAY)
    polls = find_posts(club, "What shall we watch?")
    assert ["Spooky" in poll for poll in polls] == [True, True, False]


async def test_an_edit_amends_replaces_or_ends_a_theme(club, ann, bob):
    await ann.slash("nominate", film=FARGO)
    await plan_night(club, ann)
    await ann.slash("night edit", **HORROR_THEME_OPTIONS)
    assert FARGO not in get_post(club, "What shall we watch?")
    assert "Horror · 1980 to 1989 · up to 110" in await ann.slash("night edit", years="1980s")
    assert "Horror" not in await ann.slash("night edit", theme="Westerns", genre="Western")
    await ann.slash("night edit", theme="none")
    poll = get_post(club, "What shall we watch?")
    assert "Theme" not in poll
    assert (FARGO in poll, len(list_card_films(poll))) == (True, 5)


async def test_a_themes_name_is_erased_with_its_author(club, ann, manager, stored):
    await plan_night(club, ann)
    await manager.slash("night edit", **HORROR_THEME_OPTIONS)
    prompt = await manager.click(await manager.slash("privacy"), "Erase everything")
    await manager.click(prompt, prompt.buttons[0])
    stored_text = str(stored("SELECT plan FROM nights UNION SELECT rules FROM polls"))
    assert ("Spooky" in stored_text, str(manager.id) in stored_text) == (False, False)
    assert "Theme: Horror" in get_post(club, "What shall we watch?")


@with_reference_catalogue
async def test_a_pitch_is_on_the_ballot_as_text(club, ann, bob):
    await ann.slash("nominate", film="Alien", pitch="@everyone [go](https://x.org) ||it bursts||")
    poll = await open_poll(club, bob, None)
    assert "Ridley Scott · 117 min · Horror, Sci-Fi" in poll
    assert "[Letterboxd](https://letterboxd.com/imdb/tt0078748/)" in poll
    assert "||it bursts||" in poll
    assert "[go](" not in poll
    error_reply = await bob.slash("nominate", film=ALIEN, pitch="Mine")
    assert error_reply.error_code is ErrorCode.DUPLICATE_FILM
    await ann.slash("nominate", film=ALIEN, pitch="On second thoughts")
    assert "> On second thoughts" in get_post(club, "What shall we watch?")


async def test_watchlists_count_as_far_as_they_are_shared(club, ann, bob, cat):
    for person, films in {ann: [HEAT, BRAZIL], bob: [BRAZIL], cat.in_dm: [HEAT, ALIEN]}.items():
        for film in films:
            await person.slash("watchlist", add=film)
    for person in (ann, bob, cat):
        await person.rate("Jaws (1975)", 4)
    await bob.slash("nominate", film=FARGO)

    draft = await ann.slash("poll create", watchlists=True)
    assert list_card_films(draft)[:3] == [BRAZIL, FARGO, HEAT]
    assert "On 2 watchlists" in draft
    assert list_card_films(await ann.slash("together", watchlists=True)) == [BRAZIL, HEAT]
    await cat.enable_full_sharing()
    group_card = await ann.slash("together", watchlists=True, members="Cat")
    assert (list_card_films(group_card)[0], {*list_card_films(group_card)}) == (
        HEAT,
        {HEAT, BRAZIL, ALIEN},
    )

    await cat.click(await plan_night(club, ann, watchlists=True), "I'm coming")
    assert list_card_films(get_post(club, "Vote for as many"))[0] == HEAT
    for person in (ann, cat):
        await person.slash("watchlist", add="Vertigo (1958)")
    assert "Vertigo (1958)" in list_card_films(get_post(club, "Vote for as many"))[:2]


async def test_a_theme_that_nothing_fits_is_pointed_out(ann):
    draft = await ann.slash("night plan", when="friday 8pm", genre="Western", years="1890-1895")
    assert "Fewer than two films fit" in draft


async def test_ones_own_watchlist_is_sorted_filtered_and_recommended_from(ann):
    low_rated_film = "Battlefield Earth (2000)"
    for film in (FARGO, ALIEN, low_rated_film):
        await ann.slash("watchlist", add=film)
    assert list_card_films(await ann.slash("watchlist"))[-1] == low_rated_film
    assert list_card_films(await ann.slash("watchlist", sort="latest")) == [
        low_rated_film,
        ALIEN,
        FARGO,
    ]
    good_sci_fi = await ann.slash("watchlist", genre="Sci-Fi", min_stars=3)
    assert list_card_films(good_sci_fi) == [ALIEN]
    assert "Nothing here fits" in await ann.choose(good_sci_fi, ALIEN)
    assert list_card_films(await ann.slash("recommend", mode="watchlist")) == [
        FARGO,
        low_rated_film,
    ]


async def test_a_pick_that_lost_rests_unless_nothing_else_fits(club, ann):
    async def run_poll_and_list_losers(**options):
        poll = await open_poll(club, ann, None, **options)
        films = list_card_films(poll)
        await cast_vote(ann, poll, films[0][:12])
        await close_poll(ann)
        return films[1:]

    losers = await run_poll_and_list_losers()
    assert not {*losers} & {*await run_poll_and_list_losers()}
    narrow_filters = {"about": "Quentin Tarantino", "years": "1990s", "size": 10}
    assert {*await run_poll_and_list_losers(**narrow_filters)} <= {
        *list_card_films(await ann.slash("poll create", **narrow_filters))
    }


async def test_picks_lean_to_whoever_the_nights_served_worst(club, other_club, ann, bob):
    """Two clubs see the same ratings, but only one gave them at its nights."""
    films_bob_disliked = dict.fromkeys((ALIEN, HEAT, "Aliens (1986)", "Die Hard (1988)"), (5, 1))
    films_ann_disliked = dict.fromkeys(
        ("Notting Hill (1999)", "Titanic (1997)", "Grease (1978)"), (1, 5)
    )
    other_club_members = other_club.join(ann), other_club.join(bob)
    for film, stars in (films_bob_disliked | films_ann_disliked).items():
        night_members, non_night_members = (
            ((ann, bob), other_club_members)
            if film in films_bob_disliked
            else (other_club_members, (ann, bob))
        )
        await record_past_night(
            night_members[0], film, "last friday", dict(zip(night_members, stars, strict=True))
        )
        for person, member_stars in zip(non_night_members, stars, strict=True):
            await person.rate(film, member_stars)

    async def compute_prediction_gap(organiser):
        gap = 0
        for film in list_card_films(await organiser.slash("poll create", size=10)):
            for sign, person in ((1, bob), (-1, ann)):
                card = await person.slash("predict", film=film)
                gap += sign * float(re.search(r"\*\*([\d.]+)★", card.text)[1])
        return gap

    assert await compute_prediction_gap(ann) > await compute_prediction_gap(other_club_members[0])
