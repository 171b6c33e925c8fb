"""Retries of simcord's settlement, so that a slow machine does not fail a test.

Raising `settle_timeout` does not help: simcord waits in real time for every timer that is due
within it. Its start-up also has a fixed timeout of 5 seconds, and its poll interval has no setting.
"""

import asyncio

from simcord import Env

from tests.support.waiting import HANG_TIMEOUT_SECONDS

POLL_INTERVAL_SECONDS = 0.002
"""Replaces simcord's 50 ms interval, which would cost 2 s for each simulated day."""


def patch_settlement(monkeypatch):
    settle, advance_to = Env._settle_internal, Env._advance_to

    async def retry_settle(env, *, idle=None, _deadline=None, **options):
        await _retry_on_timeout(lambda: settle(env, idle=POLL_INTERVAL_SECONDS, **options))

    async def retry_advance(env, target, deadline):
        loop = asyncio.get_running_loop()
        await _retry_on_timeout(lambda: advance_to(env, target, loop.time() + env.settle_timeout))

    monkeypatch.setattr(Env, "_settle_internal", retry_settle)
    monkeypatch.setattr(Env, "_advance_to", retry_advance)


async def _retry_on_timeout(operation):
    """Retry `operation` for `HANG_TIMEOUT_SECONDS`. Each retry resumes simcord's previous wait."""
    loop = asyncio.get_running_loop()
    deadline = loop.time() + HANG_TIMEOUT_SECONDS
    while True:
        try:
            return await operation()
        except TimeoutError:
            if loop.time() >= deadline:
                raise
