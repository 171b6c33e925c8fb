"""The demo, run in-process so that a test can delay or fail the simulator's operations."""

import asyncio
import shutil

import pytest
from playwright.async_api import expect

from bot.demo.server import open_demo
from bot.interactions.cooldowns import MAX_WORKER_JOBS_PER_MINUTE
from scripts.camera import open_page
from tests.support.waiting import HANG_TIMEOUT_SECONDS

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")


async def test_background_work_never_blocks_the_visitor(settings, monkeypatch):
    """Run both checks on one start-up, as simcord must be entered and exited in one context."""
    expect.set_options(timeout=HANG_TIMEOUT_SECONDS * 1000)
    async with open_demo(settings) as demo, open_page(demo.url) as page:
        page.set_default_timeout(HANG_TIMEOUT_SECONDS * 1000)
        await check_skip_timeouts_and_queued_click(demo, page, monkeypatch)
        await check_cooldown_and_organiser_role(demo, page)


async def click_button(page, label):
    await page.wait_for_function("() => simcordPreview.ready")
    async with page.expect_request("**/api/action"):
        await page.get_by_role("button", name=label).last.click()


async def expect_text(page, text):
    await expect(page.get_by_role("log")).to_contain_text(text)


async def check_skip_timeouts_and_queued_click(demo, page, monkeypatch):
    advance_time = demo.env.advance_time
    started, resumed = asyncio.Event(), asyncio.Event()

    async def raise_timeout(seconds):
        raise TimeoutError

    async def time_out_halfway_once(seconds):
        if started.is_set():
            return await advance_time(seconds)
        await advance_time(seconds / 2)
        started.set()
        await resumed.wait()
        raise TimeoutError

    monkeypatch.setattr(demo.env, "advance_time", raise_timeout)
    await click_button(page, "Skip ahead")
    await expect_text(page, "The skip did not finish")

    monkeypatch.setattr(demo.env, "advance_time", time_out_halfway_once)
    await click_button(page, "Skip ahead")
    await started.wait()
    await click_button(page, "Quick rate")
    resumed.set()
    await expect_text(page, " wins")
    await expect(page.get_by_role("article").last).to_contain_text("Haven't seen")
    assert await page.get_by_text("How was").count() == 0
    await page.wait_for_function(
        "() => [...document.images].some(image => image.naturalWidth > 200)"
    )


async def check_cooldown_and_organiser_role(demo, page):
    async def run_command(member, name, **options):
        return str((await member.slash(demo.channel, name, **options)).response.message.components)

    async with demo.week.simulator_lock:
        for _ in range(MAX_WORKER_JOBS_PER_MINUTE):
            await run_command(demo.visitor, "import")
        assert "try again" in await run_command(demo.visitor, "import")
    await expect_text(page, "moved past that cooldown")

    await page.wait_for_function("() => simcordPreview.ready")
    await page.keyboard.type("/settings organiser_role:organ\n\n")
    await expect(page.get_by_role("article").last).to_contain_text("@Organisers")
    organiser, member, *_ = demo.samples
    async with demo.week.simulator_lock:
        assert "try again" not in await run_command(demo.visitor, "import")
        assert "organiser role" in await run_command(member, "poll create")
        assert "organiser role" not in await run_command(organiser, "poll create")
