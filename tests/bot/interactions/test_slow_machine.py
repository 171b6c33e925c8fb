"""Work that outlasts simcord's `settle_timeout` delays a test, and does not fail it."""

from datetime import timedelta


async def test_commands_and_clock_advances_outlast_the_settle_timeout(env, ann):
    env.settle_timeout = 0.001
    assert "Jaws (1975)" in await ann.rate("Jaws (1975)", 4)

    start = env.now()
    await env.advance_time(7_200)
    assert env.now() - start == timedelta(hours=2)
