"""End-to-end tests of `matinee demo`, as a subprocess driven by a real browser."""

import asyncio
import os
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from playwright.async_api import expect

from scripts.camera import open_page
from tests.support.waiting import HANG_TIMEOUT_SECONDS

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")

LAPTOP_VIEWPORT = {"width": 1280, "height": 800}
PHONE_VIEWPORT = {"width": 390, "height": 800}
IS_MAXIMALLY_VISIBLE_SCRIPT = """message => {
    const card = message.getBoundingClientRect();
    const room = message.closest("[role=log]").getBoundingClientRect();
    const shown = Math.min(card.bottom, room.bottom) - Math.max(card.top, room.top);
    return shown >= Math.min(card.height, room.height) - 2;
}"""


@pytest.fixture
async def page(data_dir, tmp_path):
    demo = await asyncio.create_subprocess_exec(
        Path(sys.executable).with_name("matinee"),
        *("demo", "--no-browser"),
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        url = (
            (await asyncio.wait_for(demo.stdout.readline(), HANG_TIMEOUT_SECONDS)).decode().strip()
        )
        assert url.startswith("http://127.0.0.1:")
        expect.set_options(timeout=HANG_TIMEOUT_SECONDS * 1000)
        async with open_page(url) as page:
            page.set_default_timeout(HANG_TIMEOUT_SECONDS * 1000)
            script_errors = []
            page.on("pageerror", lambda error: script_errors.append(error))
            await page.set_viewport_size(LAPTOP_VIEWPORT)
            yield page
            assert not script_errors
    finally:
        demo.terminate()
        _, errors = await demo.communicate()
    assert b"Traceback" not in errors
    assert not (data_dir / "matinee.db").exists()
    assert not [*tmp_path.glob("matinee-demo-*")]


@pytest.fixture
def stored(page, tmp_path):
    """Read the visitor's ratings from the demo's database."""

    def read_ratings():
        [path] = tmp_path.glob("matinee-demo-*/matinee.db")
        with closing(sqlite3.connect(path)) as db:
            return dict(
                db.execute(
                    "SELECT title, stars FROM ratings JOIN films ON films.id = film_id "
                    "JOIN memberships USING (person_id) WHERE name = 'Visitor'"
                )
            )

    return read_ratings


async def send_keys(page, text):
    """Type without delay. `{Name}` presses the named key, and a newline presses Enter."""
    for index, segment in enumerate(re.split("[{}]", text)):
        await (page.keyboard.press if index % 2 else page.keyboard.type)(segment)


async def press_previous_button(page, label):
    await page.wait_for_function("() => simcordPreview.ready")
    for _ in range(20):
        await send_keys(page, "{Shift+Tab}")
        if await page.evaluate("document.activeElement.textContent") == label:
            return await send_keys(page, "\n")
    raise AssertionError(f"Shift+Tab does not reach {label}")


async def expect_reply_in_viewport(page, heading):
    latest_message = page.get_by_role("article").last
    await expect(latest_message).to_contain_text(heading)
    await expect(latest_message.get_by_text(heading).first).to_be_in_viewport(ratio=1)
    await page.wait_for_function(
        IS_MAXIMALLY_VISIBLE_SCRIPT, arg=await latest_message.element_handle()
    )
    return latest_message


async def test_a_newcomer_rates_films_and_gets_recommendations_by_keyboard_alone(page, stored):
    await expect_reply_in_viewport(page, "type /rate and press Enter")

    await send_keys(page, "/rate\nmatrix\n2\n")
    await expect(page.get_by_label("film, required")).to_have_value("The Matrix (1999)")
    stars = page.get_by_label("stars, required")
    await expect(stars).to_have_value(re.compile("^2 "))
    assert await stars.evaluate("field => field.scrollWidth <= field.clientWidth")
    await send_keys(page, "\n")
    await expect_reply_in_viewport(page, "The Matrix (1999)")

    # Enter in the empty `stars` option selects nothing. The next command precedes the reply.
    await send_keys(page, "/rate fargo\n\n\n4.5\n\n")
    await send_keys(page, "/rate\ntitanic\n{ArrowDown}{ArrowDown}{ArrowDown}\n\n")
    await expect_reply_in_viewport(page, "Titanic (1997)")
    await send_keys(page, "/rate{Tab}toy story{Tab}5{Tab}{Tab}note:Still great\n")
    await expect_reply_in_viewport(page, "Still great")

    for viewport, film, stars_text in (
        (LAPTOP_VIEWPORT, "Alien (1979)", "0.5"),
        (PHONE_VIEWPORT, "Heat (1995)", "1"),
    ):
        await page.set_viewport_size(viewport)
        await send_keys(page, f"/rate\n{film}\n{stars_text}\n\n")
        await expect_reply_in_viewport(page, film)
        await send_keys(page, "/recommend\n")
        await expect(await expect_reply_in_viewport(page, "Best bets for you")).to_contain_text(
            "you gave"
        )
        await send_keys(page, "/bias\n")
        card = await expect_reply_in_viewport(page, "Your bias")
        await expect(card.get_by_role("img", name="Sample Critic")).to_be_visible()
        await expect_reply_in_viewport(page, "Your bias")

    assert stored() == {
        "The Matrix": 2,
        "Fargo": 4.5,
        "Titanic": 3,
        "Toy Story": 5,
        "Alien": 0.5,
        "Heat": 1,
    }

    await send_keys(page, "/compare\ncadet\n\n")
    await expect_reply_in_viewport(page, "Sample Space Cadet")
    await send_keys(page, "/recommend genre:western\n\n")
    await expect_reply_in_viewport(page, "Western")

    # Use a button, the form that it opens, and the form's select menu.
    await send_keys(page, "/rate jaws\n1\n\n")
    await expect_reply_in_viewport(page, "Jaws (1975)")
    await press_previous_button(page, "Rate it too")
    await expect(page.get_by_role("dialog").get_by_role("combobox")).to_be_focused()
    await send_keys(page, "3.5\n")
    await press_previous_button(page, "Submit")
    await expect_reply_in_viewport(page, "★★★½")
    assert stored()["Jaws"] == 3.5

    await send_keys(page, "/quickrate\n")
    await expect_reply_in_viewport(page, "Haven't seen")
    before = stored()
    await press_previous_button(page, "4★")
    await expect(page.get_by_role("button", name="Undo", disabled=False)).to_be_visible()
    await expect(page.locator(":focus")).to_have_text("4★")
    assert [stars for film, stars in stored().items() if film not in before] == [4]


async def click_and_expect_text(page, label, expected):
    await page.wait_for_function("() => simcordPreview.ready")
    button = page.get_by_role("button", name=re.compile(f"^{label}")).last
    # The page scrolls back to the newest message until it gets a wheel event.
    await button.dispatch_event("wheel")
    await button.click()
    await expect(page.get_by_role("log")).to_contain_text(expected)


async def test_a_visitor_with_a_mouse_rates_votes_and_skips_ahead_to_the_reveal(page, stored):
    await send_keys(page, "/ra")
    await page.get_by_role("option", name="/rate ").first.click()
    await send_keys(page, "matrix")
    for choice in ("The Matrix (1999)", "3.5"):
        await page.get_by_role("option", name=choice).first.click()
    await send_keys(page, "\n")
    await expect_reply_in_viewport(page, "Visitor rated it")
    assert stored() == {"The Matrix": 3.5}

    await click_and_expect_text(page, "Vote", "Your ballot")
    await click_and_expect_text(page, "Galaxy Quest", "5 people voted")
    for expected in ("Galaxy Quest (1999) wins", "How was Galaxy Quest", "Biggest surprise"):
        await click_and_expect_text(page, "Skip ahead", expected)
    enabled_skip_buttons = page.get_by_role("button", name="Skip ahead", disabled=False)
    await expect(enabled_skip_buttons).to_have_count(0)

    await send_keys(
        page, "/night plan monday 8pm or tuesday 7pm{Tab}theme:Shivers{Tab}genre:horror\n\n"
    )
    await click_and_expect_text(page, "Post the times", "Tick every time")
    await expect(enabled_skip_buttons.last).to_be_enabled()
    await click_and_expect_text(page, "Skip ahead", "The date is found")
    await expect(page.get_by_role("article").filter(has_text="Vote for as")).to_contain_text(
        "Shivers"
    )
    await send_keys(page, "/year\n")
    await expect_reply_in_viewport(page, "The club watched 12 films in 2025")
