import asyncio

import pytest

from bot.interactions import tracking
from bot.interactions.tracking import InteractionTracker

ANN, BOB = 1, 2


@pytest.fixture
def call():
    """Return a function that runs `operation` as a tracked interaction, in a separate task."""
    tracker = InteractionTracker()

    async def run_tracked(person, operation):
        answered = asyncio.Event()
        try:
            await tracker.register_interaction(person, answered)
            return await operation()
        finally:
            answered.set()

    return lambda person, work: asyncio.create_task(run_tracked(person, work))


async def test_one_members_calls_run_in_order_and_hold_up_nobody_else(call, monkeypatch):
    monkeypatch.setattr(tracking, "ORDERING_TIMEOUT_SECONDS", 30)
    completion_order = []

    def make_operation(name, seconds):
        async def sleep_and_record():
            await asyncio.sleep(seconds)
            completion_order.append(name)

        return sleep_and_record

    await asyncio.gather(
        call(ANN, make_operation("slow", 0.05)),
        call(ANN, make_operation("quick", 0)),
        call(BOB, make_operation("other", 0)),
    )
    assert completion_order == ["other", "slow", "quick"]


async def test_a_long_job_holds_up_none_of_its_members_calls_however_many(call, monkeypatch):
    monkeypatch.setattr(tracking, "ORDERING_TIMEOUT_SECONDS", 0.01)
    long_job = call(ANN, asyncio.Event().wait)
    forms = [call(ANN, lambda: asyncio.sleep(0, "saved")) for _ in range(50)]

    assert await asyncio.wait_for(asyncio.gather(*forms), 30) == ["saved"] * 50
    assert not long_job.done()
    long_job.cancel()
