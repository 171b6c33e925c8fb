"""A sealed rating changes nothing that anyone else can see."""

import pytest

from tests.support.steps import ALIEN, FARGO, HEAT, MINUTE, plan_night


async def collect_visible_replies(film, reader, rater):
    replies = [
        await reader.slash("film", film=film),
        await reader.slash("bias", film=film),
        await reader.slash("predict", film=film),
        await reader.slash("predict", film=film, method="textbook"),
        await reader.slash("ratings", member=rater),
        await reader.slash("compare", member=rater),
        await reader.slash("top"),
        await reader.slash("together", rewatches=True),
        await rater.click(await rater.slash("film", film=film), "Share"),
    ]
    return [reply.text for reply in replies]


@pytest.mark.parametrize("shares", [False, True])
async def test_no_answer_here_or_in_another_club_shows_it(env, club, other_club, ann, bob, shares):
    pairs = [(ann, bob), (other_club.join("Eve"), other_club.join(bob))]
    for reader, rater in pairs:
        await reader.rate_all({FARGO: 4, ALIEN: 3})
        await rater.rate_all({ALIEN: 5, HEAT: 2})
        if shares:
            await rater.enable_full_sharing()
    await plan_night(club, ann, "in 10 minutes", film=FARGO)
    await env.advance_time(10 * MINUTE)
    before = [await collect_visible_replies(FARGO, *pair) for pair in pairs]

    await bob.rate(FARGO, 0.5, note="Too cold")

    assert [await collect_visible_replies(FARGO, *pair) for pair in pairs] == before
    prompt = await ann.slash("night cancel")
    assert "without a reveal" in prompt
    await ann.click(prompt, "Cancel it")
    assert "Too cold" in await ann.slash("film", film=FARGO)


async def test_whoever_rates_again_under_the_seal_is_told_of_the_earlier_one(env, club, ann, bob):
    await bob.rate(FARGO, 3)
    await plan_night(club, ann, "in 10 minutes", film=FARGO)
    await env.advance_time(10 * MINUTE)
    assert "★★★ Bob" in await ann.slash("film", film=FARGO)

    assert "does not see your earlier ★★★ either" in await bob.rate(FARGO, 5)

    assert "no ratings to show yet" in await ann.slash("film", film=FARGO)
    assert "earlier" not in await ann.rate(FARGO, 4)
