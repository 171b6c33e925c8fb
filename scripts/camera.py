"""Playwright helpers that take screenshots of the demo's messages."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from playwright.async_api import Page, async_playwright

from bot.demo.server import Demo

WIDTHS = {"desktop": 1100, "phone": 390}
HEIGHT = 1500
"""The viewport height in pixels. It must fit the tallest card below the page's header."""
CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@asynccontextmanager
async def open_page(url: str) -> AsyncIterator[Page]:
    """Open `url` in the Chromium on PATH, and wait for the first message to render."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS
        )
        page = await browser.new_page(viewport={"width": WIDTHS["desktop"], "height": HEIGHT})
        await page.goto(url)
        await page.get_by_role("article").first.wait_for()
        yield page


class ScreenshotRecorder:
    def __init__(self, demo: Demo, page: Page, directory: Path) -> None:
        self._demo, self._page, self._directory = demo, page, directory

    async def capture_message(self, name: str, nth: int = -1) -> None:
        """Save the visitor's `nth` message as `<name>-<device>.png` for each of `WIDTHS`."""
        await self._demo.preview.refresh()
        await self._page.wait_for_timeout(900)  # Wait for the page to poll for changes.
        for device, width in WIDTHS.items():
            await self._page.set_viewport_size({"width": width, "height": HEIGHT})
            await self._page.wait_for_timeout(300)
            message = self._page.get_by_role("article").nth(nth)
            # A wheel event stops the page from auto-scrolling to the newest message.
            await message.dispatch_event("wheel")
            await message.screenshot(path=self._directory / f"{name}-{device}.png")
