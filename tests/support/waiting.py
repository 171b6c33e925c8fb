"""Polling for conditions that have no event to await, such as another process's file changes."""

import asyncio

HANG_TIMEOUT_SECONDS = 300
"""Long enough that only a hang exceeds it, not a busy machine."""


async def wait_until(condition):
    """Poll until `condition()` is true. Raise `TimeoutError` after `HANG_TIMEOUT_SECONDS`."""
    async with asyncio.timeout(HANG_TIMEOUT_SECONDS):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
