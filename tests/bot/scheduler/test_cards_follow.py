"""Posted cards are updated when their films or ratings change."""

import pytest

from core.errors import ErrorCode
from tests.support.steps import (
    FARGO,
    advance_to,
    cast_vote,
    close_poll,
    get_post,
    make_timestamp,
    open_poll,
    plan_night,
)

MISSPELT_LABEL, CORRECT_LABEL = "Lsot Kites (2023)", "Lost Kites (2023)"


@pytest.fixture
async def typo(cat):
    await cat.add_and_rate("Lsot Kites", 2023, 5)


async def rename_film(manager):
    await manager.slash("manage rename-film", film=MISSPELT_LABEL, title="Lost Kites")


@pytest.mark.usefixtures("typo")
async def test_a_poll_follows_a_removal_a_return_and_a_renaming(club, ann, manager):
    poll = await open_poll(club, ann, f"{FARGO}, Alien, {MISSPELT_LABEL}")
    removal_reply = await manager.remove_film(MISSPELT_LABEL)
    assert MISSPELT_LABEL not in club.posts[-1]
    await manager.click(removal_reply, "Bring it back")
    assert MISSPELT_LABEL in club.posts[-1]

    await cast_vote(ann, poll, MISSPELT_LABEL)
    await close_poll(ann)
    await rename_film(manager)
    assert [(CORRECT_LABEL in card, MISSPELT_LABEL in card) for card in club.posts[-2:]] == [
        (True, False)
    ] * 2


@pytest.mark.usefixtures("typo")
async def test_a_night_follows_a_renaming_and_its_film_can_be_rated(env, club, ann, manager):
    await plan_night(club, ann, film=MISSPELT_LABEL)
    await advance_to(env, make_timestamp(2, 23))
    error_reply = await manager.slash("manage remove-film", film=MISSPELT_LABEL)
    assert error_reply.error_code is ErrorCode.FILM_NOT_EDITABLE
    await rename_film(manager)
    assert CORRECT_LABEL in get_post(club, "Coming (1)")
    await ann.submit(
        await ann.click(get_post(club, f"How was {CORRECT_LABEL}"), "Rate it"), stars=["4.0"]
    )
    assert CORRECT_LABEL in get_post(club, "The club liked it")


@pytest.mark.usefixtures("typo")
@pytest.mark.parametrize("by_vote", [False, True])
async def test_a_night_replaces_a_film_that_is_removed(env, club, ann, manager, stored, by_vote):
    if by_vote:
        await ann.slash("nominate", film=MISSPELT_LABEL)
        await plan_night(club, ann)
        await cast_vote(
            ann, next(card for card in club.posts if "Vote" in card.buttons), MISSPELT_LABEL
        )
        await close_poll(ann)
    else:
        await plan_night(club, ann, film=MISSPELT_LABEL)
    assert "will need another film" in await manager.slash(
        "manage remove-film", film=MISSPELT_LABEL
    )
    await manager.remove_film(MISSPELT_LABEL)
    assert MISSPELT_LABEL not in get_post(club, "Coming (1)")
    assert stored("SELECT * FROM seals") == []
    await advance_to(env, make_timestamp(2, 19))
    assert stored("SELECT film_id > 0 FROM nights") == [(1,)]


async def test_a_night_swaps_a_film_that_was_picked_by_mistake(club, ann, stored):
    await plan_night(club, ann)
    prompt = await ann.click(await ann.slash("night pick", film="Rocky"), "Wrong film?")
    await ann.click(prompt, "Rocky III (1982)")
    assert "Rocky III (1982)" in get_post(club, "Coming (1)")
    assert stored("SELECT * FROM backlog") == []


@pytest.mark.parametrize("how", ["unrate", "leave", "erase", "rate again"])
async def test_a_verdict_follows_its_ratings(env, club, ann, bob, how):
    await plan_night(club, ann, film=FARGO)
    await advance_to(env, make_timestamp(2, 23))
    await bob.rate(FARGO, 1, note="Too cold")
    await ann.rate(FARGO, 5)
    assert "Too cold" in get_post(club, "I had predicted")

    if how == "unrate":
        await bob.slash("unrate", film=FARGO)
    elif how == "rate again":
        await bob.rate(FARGO, 5, note="It grew on me")
    else:
        action_label, confirm_label = {
            "leave": ("Leave this club", "Yes, leave"),
            "erase": ("Erase everything", "Yes, erase everything"),
        }[how]
        await bob.click(await bob.click(await bob.slash("privacy"), action_label), confirm_label)

    verdict = get_post(club, "I had predicted")
    assert "loved it: 5.0★" in verdict
    assert "Too cold" not in verdict
