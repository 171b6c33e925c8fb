"""Discord faults: rejected requests, server errors, disconnects and duplicate events."""

import asyncio

from tests.support.waiting import wait_until

MATRIX, FARGO = "The Matrix (1999)", "Fargo (1996)"


async def test_a_rate_limit_or_a_server_error_is_waited_out(bot, discord, ann):
    discord.inject_failure("callback", 429, times=2)
    assert "rated it" in (await ann.slash("rate", film=MATRIX, stars=4.0)).reply
    discord.inject_failure("callback", 502)
    assert "rated it" in (await ann.slash("rate", film=FARGO, stars=3.0)).reply

    assert discord.error_status_counts == {429: 2, 502: 1}
    assert len(discord.list_posts(ann.server_id)) == 2
    assert "ERROR" not in bot.log


async def test_a_response_that_arrived_despite_its_error_counts(bot, discord, ann, bob):
    await bob.slash("rate", film=FARGO, stars=3.0)
    discord.inject_failure("callback", 500, times=2, applied=True)
    rate_exchange = ann.slash("rate", film=MATRIX, stars=4.0)
    export_exchange = bob.slash("export")  # This is deferred and answered later.

    assert (await export_exchange).succeeded
    await wait_until(lambda: bot.log.count("/rate took") == 2)
    assert ["rated it" in answer for answer in rate_exchange.answers] == [True]
    assert "ERROR" not in bot.log


async def test_an_answer_that_misses_the_deadline_leaves_the_rating_saved(bot, discord, ann):
    discord.inject_failure("callback", 503, times=2)
    rate_exchange = ann.slash("rate", film=MATRIX, stars=4.0)
    await wait_until(lambda: "/rate took" in bot.log)

    assert rate_exchange.is_late
    assert rate_exchange.answers == []
    assert MATRIX in (await ann.slash("ratings")).reply


async def test_what_is_sent_while_the_gateway_is_down_is_answered_on_resume(bot, discord, ann):
    discord.gateway.drop_connection()
    rate_exchange = await ann.slash("rate", film=MATRIX, stars=4.0)

    assert "rated it" in rate_exchange.reply
    assert (discord.gateway.identify_count, discord.gateway.resume_count) == (1, 1)


async def test_an_interaction_that_is_delivered_twice_is_acted_on_once(bot, discord, ann):
    first = ann.slash("rate", film=MATRIX, stars=1.0)
    discord.gateway.dispatch("INTERACTION_CREATE", first.payload)
    await asyncio.gather(first, ann.slash("rate", film=MATRIX, stars=5.0))
    discord.gateway.dispatch("INTERACTION_CREATE", first.payload)
    await ann.slash("ratings")

    assert bot.query_database("SELECT stars FROM ratings") == [(5.0,)]
    assert len(discord.list_posts(ann.server_id)) == 2
    assert not discord.error_status_counts


async def test_a_missing_permission_does_not_call_a_saved_rating_unsaved(bot, discord, ann):
    discord.inject_failure("callback", 403, code=50013)
    rate_exchange = await ann.slash("rate", film=MATRIX, stars=4.0)

    assert rate_exchange.reply.private
    assert "I lack a permission" in rate_exchange.reply
    assert "look whether it was saved" in rate_exchange.reply
    assert bot.query_database("SELECT stars FROM ratings") == [(4.0,)]


async def test_a_result_that_may_not_be_posted_is_kept_and_not_tried_for_ever(bot, discord, ann):
    draft = await ann.slash("poll create", films=f"{MATRIX}, {FARGO}", size=2, question="Which?")
    await ann.click(draft.reply, "Open the poll")
    ballot = (await ann.click(await discord.wait_for_post(ann.server_id, "Which?"), "Vote")).reply
    await ann.press(ballot, ballot.list_button_ids("vote")[0])

    discord.inject_failure("/channels/", 403, code=50013, times=1000)
    await ann.click((await ann.slash("poll close")).reply, "Yes, close it")
    await wait_until(lambda: not bot.query_database("SELECT 1 FROM jobs WHERE due NOT NULL"))

    assert f"{MATRIX} wins" in (await ann.slash("poll result")).reply
    assert 0 < discord.error_status_counts[403] < 10
