"""The user workflows of the crash test in `benchmarks.faults`. Each may be cancelled anywhere."""

import asyncio
import itertools
import re
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Awaitable
from dataclasses import replace

from discord import ButtonStyle

from benchmarks.support.ledger import Key
from benchmarks.support.traffic import Traffic
from bot.actions.nights import SetAvailability, SetRsvp
from bot.demo.letterboxd import FeedSite, build_feed, build_feed_item
from tests.support.loopback import payloads
from tests.support.loopback.exchange import Exchange, Message
from tests.support.loopback.person import Person

IMPORT_ROW_COUNT, SHEET_NIGHT_COUNT = 1_500, 100
POLL_SERVER_COUNT = 10
"""The number of servers with a permanent poll. Other workflows rotate through the remainder."""

_RATING_COUNT_PATTERN = re.compile(r"\*\*([\d,]+) ratings")
_NIGHT_COUNT_PATTERN = re.compile(r"\*\*(\d+) new night")


class FailedReplyError(Exception):
    """The bot's reply was an error or came too late, so the workflow cannot continue."""


class Workflows:
    def __init__(self, traffic: Traffic, site: FeedSite) -> None:
        self.traffic = traffic
        self.diary_entries: list[tuple[Person, str]] = []
        """The author and review text of each diary entry that the bot must post."""
        self._site = site
        self.pending_counts = Counter[str]()
        """The number of writes of each kind that await a reply."""
        self.sent_events = defaultdict[str, asyncio.Event](asyncio.Event)
        self.last_durations: dict[str, float] = {}
        """The latency of the last write of each kind, in seconds."""
        self._member_numbers = itertools.count(traffic.population.member_count + 1)
        self._server_ids = itertools.cycle(traffic.discord.servers[POLL_SERVER_COUNT:])
        self._rng = traffic.films.rng

    async def run_rating(self) -> None:
        """Rate one film twice, so that the second write replaces the first."""
        person, film = self.traffic.sample_person(), self.traffic.films.sample_film()
        for stars in self._rng.sample(range(1, 6), 2):
            await self._rate(person, film.id, float(stars))

    async def run_vote(self) -> None:
        await self._track_pending("vote", self.traffic.run_vote())

    async def run_poll(self) -> None:
        traffic = self.traffic
        poll = await traffic.open_poll(self._create_person(next(self._server_ids)))
        for ballot in await traffic.open_ballots(poll, [poll.creator]):
            await self._track_pending("vote", traffic.cast_vote(*ballot))
        await self._track_pending("closing", traffic.close_poll(poll))
        await traffic.discord.wait_for_post(poll.creator.server_id, poll.question, "wins")

    async def run_import_undo(self) -> None:
        person, card = await self._import_ratings()
        await self._track_write("undo", person.click(card, "Undo"), ("total", person.id), 0)

    async def run_erasure(self) -> None:
        person, _ = await self._import_ratings()
        card = await _await_reply(person.slash("privacy"))
        exchange = _click_confirm(
            person, await _await_reply(person.click(card, "Erase everything"))
        )
        await self._track_write("erasure", exchange, ("total", person.id), None)

    async def run_night(self) -> None:
        """Plan a night whose reminder, start, end and reveal are scheduled a second apart."""
        person, _, film_id, start = await self._plan_night(length="1 minute")
        await asyncio.sleep(start + 0.1 - time.time())
        await self._rate(person, film_id, 4.0)

    async def run_reveal(self) -> None:
        """Plan a night and reveal it early as its organiser."""
        person, night_id, film_id, start = await self._plan_night(length="20 minutes")
        await asyncio.sleep(start + 0.5 - time.time())
        await self._rate(person, film_id, 4.0)
        exchange = _click_confirm(
            person, await _await_reply(person.slash("night reveal", night=night_id))
        )
        await self._track_write("reveal", exchange, ("reveal", person.server_id, night_id), True)

    async def run_date_poll(self) -> None:
        """Run a date poll that closes after two seconds, and vote for its later time."""
        person, name = self._create_person(next(self._server_ids)), f"Dates {uuid.uuid4().hex}"
        when = " or ".join(f"<t:{int(time.time()) + wait}>" for wait in (5, 10**6))
        options = {"name": name, "film": self.traffic.films.sample_option_value()}
        options |= {"length": "1 minute", "reveal_after": "1 minute"}
        preview = await _await_reply(person.slash("night plan", when=when, **options))
        await self._track_pending("date poll", person.click(preview, "Post the times"))
        card = await person.discord.wait_for_post(person.server_id, name)
        if not (ticks := card.list_button_ids(SetAvailability.tag)):
            raise FailedReplyError  # The card came after the close.
        guest, night_id = (
            self._create_person(person.server_id),
            SetAvailability.decode(ticks[-1]).night_id,
        )
        await self._track_write(
            "tick", guest.press(card, ticks[-1]), ("answer", guest.id, night_id), "yes"
        )
        await person.discord.wait_for_post(person.server_id, f"## {name}\n")

    async def run_diary(self) -> None:
        """Follow a diary, enable posting, add a feed entry, and wait for its post."""
        person, film = self._create_person(next(self._server_ids)), self.traffic.films.sample_film()
        username = f"member{person.number}"
        self._site.feeds[username] = build_feed([])
        card = await _await_reply(person.slash("letterboxd follow", username=username))
        exchange = person.click(card, "Yes, follow it")
        await self._track_write("follow", exchange, ("diary", person.id, username), True)
        await self._track_pending("posting", person.click(card, "Post my entries"))
        if self.traffic.films.is_unambiguous(film):
            review = f"Entry {uuid.uuid4().hex}"
            self._site.feeds[username] = build_feed(
                [build_feed_item(1, film, 4.0, int(time.time()) + 1, review)]
            )
            self.diary_entries.append((person, review))
            await person.discord.wait_for_post(person.server_id, review)

    async def run_sheet_import(self) -> None:
        """Import a club sheet as a manager, and accept the manager's own column."""
        person, films = (
            replace(self._create_person(next(self._server_ids)), manager=True),
            self.traffic.films,
        )
        await self._rate(person, films.all[-1].id, 3.0)  # Only members are matched to columns.
        names, name = (
            [payloads.build_user(person.id)["username"], "Guest"],
            f"{uuid.uuid4().hex}.csv",
        )
        upload = films.generate_sheet(name, names, SHEET_NIGHT_COUNT, omit_years=False)
        card = await _await_reply(person.slash("manage import-sheet", file=upload))
        night_count, rating_count = (
            int(pattern.findall(card.text)[0])
            for pattern in (_NIGHT_COUNT_PATTERN, _RATING_COUNT_PATTERN)
        )
        await self._track_write("sheet", person.click(card, "Import"), ("total", name), night_count)
        offer = await person.discord.wait_for_post(person.server_id, "sheet is in", str(person.id))
        self.traffic.ledger.set_initial_value(("total", person.id), 1)
        exchange = person.click(await _await_reply(person.click(offer, "See my column")), "Accept")
        await self._track_write(
            "accept", exchange, ("total", person.id), 1 + rating_count // len(names)
        )

    async def _plan_night(self, length: str) -> tuple[Person, int, int, int]:
        """Plan a night, and return its organiser, id, film id and start timestamp.

        `scale_night_durations` makes each minute of `length` last one second.
        """
        person, film = (
            self._create_person(next(self._server_ids)),
            self._rng.choice(self.traffic.films.all),
        )
        name, start = f"Night {uuid.uuid4().hex}", int(time.time()) + 3
        times = {"when": f"<t:{start}>", "reminder": "1 minute", "reveal_after": "1 minute"}
        options = {"name": name, "film": f"film:{film.id}", "length": length, "early_reveal": False}
        preview = await _await_reply(person.slash("night plan", **times, **options))
        key = ("night", person.server_id, name)
        await self._track_write("plan", person.click(preview, "Plan it"), key, True)
        card = await person.discord.wait_for_post(person.server_id, f"## {name}\n")
        if not (rsvp_button_ids := card.list_button_ids(SetRsvp.tag)):
            raise FailedReplyError  # The card came after the start.
        night_id = SetRsvp.decode(rsvp_button_ids[0]).night_id
        await self._track_write(
            "answer", person.press(card, rsvp_button_ids[0]), ("answer", person.id, night_id), "yes"
        )
        return person, night_id, film.id, start

    async def _import_ratings(self) -> tuple[Person, Message]:
        person, films = self._create_person(self.traffic.discord.servers[0]), self.traffic.films
        exchange = person.slash(
            "import", file=films.generate_export(self._rng.sample(films.all, IMPORT_ROW_COUNT))
        )
        await self._track_write("preview", exchange, ("total", person.id), 0)
        card = exchange.reply
        rating_count = int(_RATING_COUNT_PATTERN.findall(card.text)[0].replace(",", ""))
        await self._track_write(
            "import", person.click(card, "Import"), ("total", person.id), rating_count
        )
        return person, card

    async def _rate(self, person: Person, film_id: int, stars: float) -> None:
        rating = person.slash("rate", film=f"film:{film_id}", stars=stars)
        await self._track_write("rating", rating, ("rating", person.id, film_id), stars)

    def _create_person(self, server_id: int) -> Person:
        return Person(self.traffic.discord, next(self._member_numbers), server_id)

    async def _track_write(self, kind: str, exchange: Exchange, key: Key, value: object) -> None:
        await self._track_pending(kind, self.traffic.ledger.track_write(exchange, key, value))

    async def _track_pending(self, kind: str, write: Awaitable[Exchange]) -> None:
        self.pending_counts[kind] += 1
        self.sent_events[kind].set()
        self.sent_events[kind].clear()
        try:
            exchange = await write
        finally:
            self.pending_counts[kind] -= 1
        self.last_durations[kind] = exchange.latency_ms / 1000
        await _await_reply(exchange)


async def _await_reply(exchange: Exchange) -> Message:
    if not (await exchange).succeeded:
        raise FailedReplyError
    return exchange.reply


def _click_confirm(person: Person, prompt: Message) -> Exchange:
    [confirm_button] = [
        part for part in prompt.parts if part.get("style") == ButtonStyle.danger.value
    ]
    return person.press(prompt, confirm_button["custom_id"])
