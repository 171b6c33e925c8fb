from discord.app_commands import CommandOnCooldown

from bot.interactions.cooldowns import MAX_WORKER_JOBS_PER_MINUTE
from core.errors import ErrorCode


async def test_long_jobs_share_a_cooldown_for_each_member(env, ann, bob):
    for _ in range(MAX_WORKER_JOBS_PER_MINUTE):
        assert "try again" not in await ann.slash("import")

    for command in ("import", "export"):
        error_reply = await ann.slash(command)
        assert error_reply.private
        assert error_reply.error_code is ErrorCode.RATE_LIMITED
    await ann.rate("Heat (1995)", 4)
    assert "try again" not in await bob.slash("import")

    await env.advance_time(61)
    assert "try again" not in await ann.slash("import")
    # The simulator records every error that reaches the tree, handled or not.
    assert [type(error) for error in env.errors] == [CommandOnCooldown] * 2
