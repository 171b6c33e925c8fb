"""Benchmark scenarios of commands, buttons and autocomplete. They need not cover every command."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from benchmarks.support.installs import FilmSampler
from tests.support.loopback.exchange import Exchange, Message
from tests.support.loopback.person import Person, Upload

IMPORT_ROW_COUNT, SHEET_NIGHT_COUNT = 1_000, 500
_WITHOUT_YEARS = Upload("films.csv", b"Title,Rating\nHamlet,4\nFargo,3\n")


@dataclass
class Session:
    manager: Person
    other_member: Person
    films: FilmSampler
    record: Callable[[str, Exchange], None]

    async def record_step(self, name: str, exchange: Exchange) -> Exchange:
        await exchange
        if not exchange.succeeded:
            raise RuntimeError(f"{name} failed: {exchange.reply}")
        self.record(name, exchange)
        return exchange

    async def run_command(self, command: str, variant: str = "", /, **options: object) -> Message:
        name = f"/{command} {variant}".strip()
        return (await self.record_step(name, self.manager.slash(command, **options))).reply

    async def click(self, name: str, card: Message, label: str) -> Exchange:
        return await self.record_step(f"{name}: {label}", self.manager.click(card, label))

    async def click_each(self, name: str, card: Message, *labels: str) -> None:
        """Click each of `labels` in order, skipping buttons that are absent or disabled."""
        for label in labels:
            if any(p.get("label") == label and not p.get("disabled") for p in card.parts):
                await self.click(name, card, label)


async def run_autocomplete(session: Session) -> None:
    for _ in range(5):
        await session.record_step(
            "autocomplete", session.manager.autocomplete(session.films.sample_partial_query())
        )
    await session.record_step(
        "autocomplete of /unrate",
        session.manager.autocomplete(session.films.sample_partial_query(), "unrate"),
    )


async def run_rate(session: Session) -> None:
    film = session.films.sample_option_value()
    card = await session.run_command(
        "rate", film=film, stars=session.films.sample_stars(), note="Quite something"
    )
    form = await session.click("/rate", card, "Rate it too")
    await session.record_step("/rate: the form", session.manager.submit(form, stars="3.5"))
    await session.run_command("unrate", film=film)


async def run_missing_film(session: Session) -> None:
    title = f"{session.films.sample_film().title[:60]} Returns {session.films.rng.randrange(10**6)}"
    card = await session.run_command("rate", "an unknown title", film=title, stars=4.0)
    form = await session.click("/rate", card, "Add a missing film")
    await session.record_step(
        "/rate: the added film", session.manager.submit(form, title=title, year="2025")
    )
    await session.run_command("manage rename-film", film=f"{title} (2025)", title=f"{title} Again")
    card = await session.run_command("manage remove-film", film=f"{title} Again (2025)")
    await session.click("/manage remove-film", card, "Yes, remove it")
    await session.run_command("manage restore-film")


async def run_recommend(session: Session) -> None:
    card = await session.run_command("recommend")
    await session.click_each("/recommend", card, "More", "Watchlist", "Seen it", "Not interested")
    form = await session.click("/recommend", card, "Rate")
    await session.record_step("/recommend: the form", session.manager.submit(form, stars="4.0"))
    await session.click("/recommend", card, "Share")
    await session.run_command(
        "recommend", "with filters", genre="Drama", avoid="War", years="1980-"
    )
    await session.run_command("recommend", "like", like=session.films.sample_option_value())
    await session.run_command(
        "recommend", "mode", mode=session.films.rng.choice(["gems", "club", "new"])
    )


async def run_filters(session: Session) -> None:
    films = session.films
    for _ in range(5):
        name = films.sample_label()
        query_text = films.rng.choice([name, name.split()[-1], f"{name}x"])
        query_text = query_text[: films.rng.randint(1, len(query_text) + 3)]
        await session.record_step(
            "autocomplete of about", session.manager.autocomplete(query_text, "recommend", "about")
        )
    all_filters = {
        "genre": "Drama",
        "avoid": "War",
        "years": "1980-",
        "max_minutes": 130,
        "min_stars": 3.0,
    }
    await session.run_command("recommend", "about", about=films.sample_label())
    await session.run_command("recommend", "max_minutes", max_minutes=films.rng.randint(60, 180))
    await session.run_command("recommend", "new releases", mode="new")
    await session.run_command(
        "recommend",
        "every filter",
        about=films.sample_label(),
        like=films.sample_option_value(),
        **all_filters,
    )
    await session.run_command("together", "every filter", about=films.sample_label(), **all_filters)


async def run_predict(session: Session) -> None:
    await session.click(
        "/predict",
        await session.run_command("predict", film=session.films.sample_option_value()),
        "Share",
    )
    await session.run_command("film", film=session.films.sample_option_value())
    await session.run_command("compare", member=session.other_member)


async def run_baselines(session: Session) -> None:
    await session.run_command(
        "predict", "textbook", film=session.films.sample_option_value(), method="textbook"
    )
    await session.run_command("recommend", "mean-of-means", method="mean-of-means")


async def run_bias(session: Session) -> None:
    await session.run_command("bias", "(chart)")
    await session.run_command("bias", "film (chart)", film=session.films.sample_option_value())


async def run_lists(session: Session) -> None:
    card = await session.run_command("ratings")
    await session.click_each("/ratings", card, "Next")
    await session.record_step(
        "/ratings: Sort", session.manager.choose(card, session.films.rng.randrange(5))
    )
    await session.click_each("/top", await session.run_command("top"), "Next")
    await session.run_command("watchlist", "add", add=session.films.sample_option_value())
    await session.record_step(
        "/watchlist: Remove", session.manager.choose(await session.run_command("watchlist"), 0)
    )


async def run_quickrate(session: Session) -> None:
    card = await session.run_command("quickrate")
    await session.click_each("/quickrate", card, "4★", "Undo", "Haven't seen")


async def run_privacy(session: Session) -> None:
    await session.run_command("help")
    card = await session.run_command("privacy")
    for _ in range(2):
        sharing = next(part for part in card.parts if "custom_id" in part)
        await session.record_step(
            "/privacy: sharing", session.manager.press(card, sharing["custom_id"])
        )


async def run_backlog(session: Session) -> None:
    await session.run_command("together")
    await session.run_command(
        "nominate", film=f"film:{session.films.rng.choice(session.films.all).id}"
    )
    await session.record_step(
        "/backlog: Withdraw", session.manager.choose(await session.run_command("backlog"), 0)
    )
    await session.run_command("settings", size=5)
    await session.record_step(
        "autocomplete of zones", session.manager.autocomplete("lond", "settings", "time_zone")
    )


async def run_poll(session: Session) -> None:
    manager, question = session.manager, f"Poll {session.films.rng.random()}"
    draft = await session.run_command("poll create", question=question)
    await session.record_step("/poll create: Swap", manager.choose(draft, 0))
    await session.run_command(
        "poll add", film=f"film:{session.films.rng.choice(session.films.all).id}"
    )
    await session.click("/poll create", draft, "Open the poll")
    card = await manager.discord.wait_for_post(manager.server_id, question)
    ballot = (await session.click("poll", card, "Vote")).reply
    for tag in ("vote", "vote", "unvote"):
        await session.record_step(
            f"ballot: {tag}", manager.press(ballot, ballot.list_button_ids(tag)[0])
        )
    await session.click("poll", card, "Manage")
    await session.record_step(
        "autocomplete of polls", manager.autocomplete("", "poll close", "poll")
    )
    await session.run_command("poll list")
    await session.run_command("poll extend", by="2 hours")
    await session.click("/poll close", await session.run_command("poll close"), "Yes, close it")
    await manager.discord.wait_for_post(manager.server_id, question, "wins")
    await session.run_command("poll result", "(chart)")


async def run_cancelled_poll(session: Session) -> None:
    draft = await session.run_command("poll create")
    await session.record_step("/poll create: Remove", session.manager.choose(draft, 0, nth=1))
    form = await session.click("/poll create", draft, "Add a film")
    await session.record_step(
        "/poll create: the form",
        session.manager.submit(form, film=session.films.sample_option_value()),
    )
    await session.click("/poll create", draft, "Open the poll")
    await session.click("/poll cancel", await session.run_command("poll cancel"), "Yes, cancel it")


async def run_night(session: Session) -> None:
    manager, rng = session.manager, session.films.rng
    name = f"Night {rng.randrange(10**9)}"
    when = f"{rng.choice(['friday', 'saturday', 'tomorrow'])} {rng.randint(5, 11)}pm"
    preview = await session.run_command("night plan", when=when, name=name)
    await session.click("/night plan", preview, "Plan it")
    card = await manager.discord.wait_for_post(manager.server_id, f"## {name}")
    await session.click("night", card, "I'm coming")
    await session.click("night", card, "Manage")
    await session.run_command("night list")
    await session.click(
        "/night move", await session.run_command("night move", when="in 3 days"), "Move it"
    )
    await session.run_command("night pick", film=session.films.sample_option_value())
    await session.click("/night cancel", await session.run_command("night cancel"), "Cancel it")
    await session.run_command("night history")


async def run_choosing(session: Session) -> None:
    manager, name = session.manager, f"Night {session.films.rng.randrange(10**9)}"
    theme = {"theme": "Short and sharp", "genre": "Thriller", "max_minutes": 110}
    await session.run_command("watchlist", "add", add=session.films.sample_option_value())
    await session.run_command("watchlist", "with filters", genre="Drama")
    await session.run_command("recommend", "watchlist", mode="watchlist")
    await session.run_command("together", "watchlists", watchlists=True)
    await session.run_command("poll create", "theme", **theme, watchlists=True)
    preview = await session.run_command(
        "night plan", "dates", when="friday or sunday 8pm", name=name
    )
    await session.click("/night plan", preview, "Post the times")
    card = await manager.discord.wait_for_post(manager.server_id, f"## {name}")
    await session.click("date poll", card, "I can")
    controls = (await session.click("date poll", card, "Manage")).reply
    await session.click_each("date poll", controls, "Cancel the poll", "Yes, cancel it")


async def run_looking_back(session: Session) -> None:
    await session.run_command("stats")
    await session.run_command("top", "together", together=True, years="1980-")


async def run_year(session: Session) -> None:
    last_year = time.gmtime().tm_year - 1
    await session.run_command("year", "(chart)", year=last_year)
    await session.run_command("year", "member (chart)", year=last_year, member=session.manager)


async def run_sheet(session: Session) -> None:
    members = [f"Member {letter}{other}" for letter in "ABC" for other in "abcdefghij"]
    upload = session.films.generate_sheet("club.csv", members, SHEET_NIGHT_COUNT, omit_years=True)
    card = await session.run_command("manage import-sheet", "(file)", file=upload)
    await session.record_step(
        "/manage import-sheet: Import (file)", session.manager.click(card, "Import")
    )
    await session.click("/manage import-sheet", card, "Undo")
    await session.record_step(
        "/manage import-sheet: undone (file)", session.manager.click(card, "Yes, undo it")
    )


async def run_regular_night(session: Session) -> None:
    preview = await session.run_command("night plan", "repeat", when="in 3 days", repeat=1)
    await session.click("/night plan", preview, "Plan it")
    await session.record_step(
        "autocomplete of nights", session.manager.autocomplete("", "night skip", "night")
    )
    await session.run_command("night edit", reminder="30 minutes")
    await session.click("/night skip", await session.run_command("night skip"), "Skip it")
    await session.click(
        "/night cancel", await session.run_command("night cancel"), "Cancel all from here on"
    )


async def run_screening(session: Session) -> None:
    film, start = session.films.sample_option_value(), int(time.time()) + 2
    preview = await session.run_command("night plan", "a timestamp", when=f"<t:{start}>")
    await session.click("/night plan", preview, "Plan it")
    await session.run_command("night pick", film=film)
    await asyncio.sleep(start + 1.1 - time.time())
    await session.run_command("rate", "under a seal", film=film, stars=session.films.sample_stars())
    await session.click("/night reveal", await session.run_command("night reveal"), "Yes, reveal")
    history = await session.run_command("night history")
    await session.record_step("/night history: a verdict", session.manager.choose(history, 0))


async def run_import_questions(session: Session) -> None:
    card = await session.run_command("import", "with a question (file)", file=_WITHOUT_YEARS)
    await session.record_step("/import: the scale (file)", session.manager.choose(card, 0))
    await session.click("/import", card, "Settle 1 title")
    await session.record_step("/import: the answer (file)", session.manager.choose(card, 0))
    await session.click("/import", card, "Cancel")


async def run_departure(session: Session) -> None:
    """Remove and erase members. This deletes their data, so it must be the last scenario."""
    manager, other_member = session.manager, session.other_member
    await other_member.slash("rate", film=session.films.sample_option_value(), stars=3.0)
    await manager.slash("rate", film=session.films.sample_option_value(), stars=3.0)
    card = await session.run_command("manage remove-member", member=other_member)
    await session.click("/manage remove-member", card, "Yes, remove them")
    for label, confirm_label in (
        ("Leave this club", "Yes, leave"),
        ("Erase everything", "Yes, erase everything"),
    ):
        card = await session.run_command("privacy")
        await session.click_each("/privacy", card, label, confirm_label)


async def run_files(session: Session) -> None:
    films = session.films
    upload = films.generate_export(films.rng.sample(films.all, IMPORT_ROW_COUNT))
    card = await session.run_command("import", f"of {IMPORT_ROW_COUNT} (file)", file=upload)
    await session.record_step("/import: Import (file)", session.manager.click(card, "Import"))
    await session.record_step("/import: Undo (file)", session.manager.click(card, "Undo"))
    await session.run_command("export", "(file)")
    await session.run_command("export", "club (file)", what="club")


Scenario = Callable[[Session], Awaitable[None]]

LIGHT_SCENARIOS: list[Scenario] = [
    run_autocomplete,
    run_rate,
    run_missing_film,
    run_recommend,
    run_filters,
    run_predict,
    run_lists,
    run_quickrate,
    run_privacy,
    run_backlog,
    run_cancelled_poll,
    run_night,
    run_regular_night,
    run_choosing,
    run_looking_back,
]
HEAVY_SCENARIOS: list[Scenario] = [
    run_baselines,
    run_bias,
    run_year,
    run_poll,
    run_screening,
    run_import_questions,
    run_files,
    run_sheet,
    run_departure,
]
"""Scenarios with fewer rounds, because they sleep, delete members or are rate-limited."""
