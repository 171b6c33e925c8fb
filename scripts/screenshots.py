"""Save a screenshot of each card in the demo: `python -m scripts.screenshots DIRECTORY`."""

import asyncio
import sys
from pathlib import Path

from bot.actions.polls import Vote
from bot.demo.server import Demo, open_demo
from config.settings import load_settings
from scripts.camera import ScreenshotRecorder, open_page

RATINGS = {
    "The Matrix (1999)": 5,
    "Blade Runner (1982)": 4.5,
    "Alien (1979)": 4.5,
    "Pretty Woman (1990)": 2,
    "Titanic (1997)": 2.5,
    "Spirited Away (2001)": 5,
}


async def capture_night(demo: Demo, recorder: ScreenshotRecorder) -> None:
    """Capture the cards of the sample club's night, from its poll to its verdict."""
    night_card, poll, _ = demo.channel.history()
    await demo.visitor.click(night_card, label="I'm coming")
    ballot = await demo.visitor.click(poll, label="Vote")
    assert ballot.response
    await demo.visitor.click(ballot.response.message, custom_id=Vote(1, 0).encode())
    for name, nth in (("night", 0), ("poll", 1), ("welcome", 2), ("ballot", -1)):
        await recorder.capture_message(name, nth)
    for cards in (["year-offer", "result"], ["reminder", "rating"], ["verdict"]):
        await demo.week.skip_ahead()
        for nth, name in enumerate(cards, -1 - len(cards)):
            await recorder.capture_message(name, nth)


async def capture_themed_night(demo: Demo, recorder: ScreenshotRecorder) -> None:
    """Plan a themed night as the visitor, and capture its cards from date poll to film poll."""
    theme = {"theme": "Winter chills", "genre": "Horror", "max_minutes": 110}
    draft = await demo.visitor.slash(
        demo.channel, "night plan", when="monday or tuesday 8pm", **theme
    )
    await recorder.capture_message("dates-preview")
    assert draft.response
    await demo.visitor.click(draft.response.message, label="Post the times")
    await demo.week.simulate_members()
    await recorder.capture_message("dates")
    await demo.week.skip_ahead()
    await recorder.capture_message("themed-night", -3)
    await recorder.capture_message("themed-poll", -2)


async def capture_all_cards(directory: Path) -> None:
    async with open_demo(load_settings()) as demo, open_page(demo.url) as page:
        recorder = ScreenshotRecorder(demo, page, directory)

        async def capture_command(name: str, command: str, **options: object) -> None:
            await demo.visitor.slash(demo.channel, command, **options)
            await recorder.capture_message(name)

        await capture_night(demo, recorder)
        await capture_themed_night(demo, recorder)
        await capture_command("year", "year")
        await capture_command("member-year", "year", member=demo.samples[0])
        await capture_command("stats", "stats")
        await capture_command("together", "together")
        await capture_command("nominate", "nominate", film="Brazil")
        await capture_command("backlog", "backlog")
        await capture_command("poll-create", "poll create")
        await capture_command("poll-list", "poll list")
        await capture_command("night-plan", "night plan", when="saturday 8pm", repeat=1)
        await capture_command("night-history", "night history")
        await capture_command("settings", "settings", time_zone="London")
        await capture_command("help", "help")
        await capture_command("newcomer", "recommend")
        await capture_command("quickrate", "quickrate")
        for film, stars in RATINGS.items():
            await demo.visitor.slash(demo.channel, "rate", film=film, stars=stars)
        await capture_command("rate", "rate", film="Fargo", stars=4.5, note="The wood chipper.")
        await capture_command("did-you-mean", "rate", film="oceans 11", stars=4)
        await capture_command("recommend", "recommend")
        await capture_command("predict", "predict", film="Aliens (1986)")
        await capture_command("bias", "bias")
        await capture_command("film-bias", "bias", film="The Matrix")
        await capture_command("compare", "compare", member=demo.samples[2])
        await capture_command("film", "film", film="Fargo")
        await capture_command("top", "top")
        await capture_command("ratings", "ratings")
        await capture_command("watchlist", "watchlist", add="Brazil")
        await capture_command("privacy", "privacy")


if __name__ == "__main__":
    asyncio.run(capture_all_cards(Path(sys.argv[1])))
