import signal

import pytest

from tests.support.loopback.process import BotProcess
from tests.support.loopback.server import TOKEN


@pytest.fixture
def process_class():
    return BotProcess


async def test_a_rating_is_read_back_after_a_kill(bot, ann):
    [first, *_] = (await ann.autocomplete("the matrix")).choices
    rate_exchange = await ann.slash("rate", film=first["value"], stars=4.5)
    assert "rated it" in rate_exchange.reply
    assert not rate_exchange.reply.private

    await bot.stop(signal.SIGKILL)
    await bot.start()

    assert "The Matrix (1999) · **★★★★½**" in (await ann.slash("ratings")).reply
    form = await ann.click(rate_exchange.reply, "Rate it too")
    assert "re-rated it" in (await ann.submit(form, stars="3.0", note="A secret")).reply
    assert bot.query_database("SELECT person_id, stars FROM ratings") == [(ann.id, 3.0)]
    assert "/ratings took" in bot.log
    assert TOKEN not in bot.log
    assert "secret" not in bot.log


async def test_a_rejected_token_gets_one_line_that_does_not_hold_it(new_process):
    bot = new_process(settings={"DISCORD_TOKEN": "a-wrong-token"})
    await bot.spawn()

    assert await bot.wait_for_exit() == 1
    [line] = [line for line in bot.log.splitlines() if " INFO " not in line]
    assert "Discord rejected DISCORD_TOKEN" in line
    assert "a-wrong-token" not in bot.log
