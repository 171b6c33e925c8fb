"""Films that leave a ballot because they were withdrawn or chosen elsewhere."""

import pytest

from tests.support.steps import (
    ALIEN,
    BRAZIL,
    FARGO,
    HEAT,
    THREE_FILMS,
    cast_vote,
    close_poll,
    get_post,
    list_card_films,
    open_poll,
    plan_night,
)


async def withdraw_nomination(person, film):
    await person.choose(await person.slash("backlog"), film)


@pytest.mark.parametrize("nominated_first", [False, True])
async def test_a_film_that_the_creator_named_outlasts_its_nomination(
    club, ann, bob, cat, nominated_first
):
    if nominated_first:
        await cat.slash("nominate", film=ALIEN)
    await cast_vote(ann, await open_poll(club, bob, question="Sunday"), ALIEN)
    if not nominated_first:
        await cat.slash("nominate", film=ALIEN)

    await withdraw_nomination(cat, ALIEN)

    assert str(cat.id) not in get_post(club, "Sunday")
    await close_poll(bob)
    assert "1 of 1" in get_post(club, f"{ALIEN} wins")


async def test_a_cancelled_night_gives_its_film_back_with_its_votes(club, ann, bob):
    await cast_vote(bob, await open_poll(club, bob, question="Sunday"), ALIEN)
    before = get_post(club, "Sunday").text
    await plan_night(club, ann, film=ALIEN)
    assert list_card_films(get_post(club, "Sunday")) == [BRAZIL, FARGO]
    assert f"{ALIEN} was chosen elsewhere" in get_post(club, "Sunday")

    prompt = await ann.slash("night cancel")
    await ann.click(prompt, prompt.buttons[0])

    assert get_post(club, "Sunday").text == before


async def test_a_withdrawn_vote_does_not_return_with_its_film(club, ann, bob):
    await bob.slash("nominate", film=HEAT)
    poll = await open_poll(club, ann, films=ALIEN, question="Sunday")
    ballot = await cast_vote(ann, poll, HEAT, ALIEN)
    await withdraw_nomination(bob, HEAT)
    await ann.click(ballot, "Withdraw my vote")
    await bob.slash("nominate", film=HEAT)
    assert HEAT in list_card_films(get_post(club, "Sunday"))
    assert "No votes yet" in get_post(club, "Sunday")


@pytest.mark.parametrize("erases", [False, True])
async def test_others_votes_outlast_a_nominator_who_goes(club, ann, bob, manager, erases):
    await bob.slash("nominate", film=HEAT)
    await cast_vote(ann, await open_poll(club, ann, films=None, question="Sunday"), HEAT)
    if erases:
        prompt = await bob.click(await bob.slash("privacy"), "Erase everything")
        await bob.click(prompt, "Yes, erase everything")
    else:
        await manager.remove_member(bob)
    assert HEAT not in list_card_films(get_post(club, "Sunday"))

    await ann.slash("nominate", film=HEAT)

    tally, _, origin = get_post(club, "Sunday").text.partition(f"**{HEAT}**")[2].splitlines()[:3]
    assert (tally, f"From <@{ann.id}>" in origin) == (" · 1 vote", True)


async def test_a_poll_without_films_says_why(club, ann, cat):
    for film in (ALIEN, FARGO):
        await cat.slash("nominate", film=film)
    poll = await open_poll(club, ann, films=None, size=2, question="Sunday")
    await cast_vote(ann, poll, ALIEN)
    for film in (ALIEN, FARGO):
        await withdraw_nomination(cat, film)

    card = get_post(club, "Sunday")
    assert f"{ALIEN} was withdrawn. {FARGO} was withdrawn.\nNo film is left" in card
    assert [part["disabled"] for part in card.parts if part.get("label") == "Vote"] == [True]
    await close_poll(ann)
    result = get_post(club, "No winner")
    assert "No film was left" in result
    assert "backlog" not in result


async def test_a_nights_ballot_is_refilled_before_the_first_vote(club, ann, cat):
    await cat.slash("nominate", film=HEAT)
    await plan_night(club, ann)
    assert HEAT in list_card_films(get_post(club, "What shall we watch?"))
    await withdraw_nomination(cat, HEAT)
    ballot = list_card_films(get_post(club, "What shall we watch?"))
    assert (len(ballot), HEAT in ballot) == (5, False)


async def test_opening_a_draft_names_the_film_that_it_lost(club, ann, cat):
    draft = await cat.slash("poll create", films=THREE_FILMS)
    await plan_night(club, ann, film=ALIEN)
    assert f"{ALIEN} was chosen elsewhere" in await cat.click(draft, "Open the poll")
