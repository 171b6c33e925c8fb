"""Crash test: kill the bot under load, restart it, and verify every acknowledged write."""

import argparse
import asyncio
import itertools
import json
import random
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from benchmarks.support.installs import MANY_CLUBS, enable_diary_channels, populate_data_directory
from benchmarks.support.instruments import (
    EARLY_ACKNOWLEDGEMENT,
    KILL_AT_STEP,
    LAST_STEP_VARIABLE,
    NO_COOLDOWNS,
    QUICK_DIARIES,
    SHORT_NIGHTS,
)
from benchmarks.support.ledger import Ledger, add_journal
from benchmarks.support.stories import POLL_SERVER_COUNT, FailedReplyError, Workflows
from benchmarks.support.traffic import Traffic
from bot.demo.letterboxd import FeedSite
from tests.support.loopback.exchange import ACK_DEADLINE_SECONDS, TIMEOUT_SECONDS
from tests.support.loopback.process import BotProcess
from tests.support.loopback.server import serve_discord
from tests.support.servers.feed_site import RecordingFeedSite

MAX_UPTIME_SECONDS = 1.2
KILL_TRIGGERS = (
    "any moment",
    "announcement",
    "import",
    "undo",
    "erasure",
    "night step",
    "reveal",
    "follow",
    "sheet",
    "accept",
)
"""The events that trigger the kills, in rotation. Random timing would seldom hit them."""

_DUE_NIGHT_STEPS = """
    SELECT 1 FROM jobs WHERE due <= ?
    AND task IN ('remind', 'reminder', 'start_night', 'end_night', 'rating_card', 'reveal',
        'settle_date')
"""
_UNFINISHED_NIGHTS = """
    SELECT id FROM nights WHERE state NOT IN ('draft', 'over') AND starts_at < unixepoch() + 60
    UNION SELECT night_id FROM date_polls WHERE closes_at NOT NULL
"""
_HALF_REVEALED = """
    SELECT id FROM nights WHERE state != 'draft' AND plan ->> 'name' LIKE 'Night %' AND (
        (state = 'over') = EXISTS (
            SELECT 1 FROM seals WHERE club_id = nights.club_id AND film_id = nights.film_id
        )
        OR state != 'over' AND id IN (SELECT night_id FROM reveals)
    )
"""
"""Selects nights with a partly applied reveal. A night must be either sealed or over."""


class CrashTest:
    def __init__(self, bot: BotProcess, traffic: Traffic, site: FeedSite) -> None:
        self.bot = bot
        self.discord = traffic.discord
        self.workflows = Workflows(traffic, site)
        self.interrupted = Counter[str]()
        """The number of kills that interrupted each kind of operation."""
        self.failed_replies = Counter(error=0, late=0, cut_off=0)
        self.errors = Counter[str]()
        self._rng = traffic.films.rng

    async def run_and_kill(self, trigger: str) -> None:
        """Run the workflows concurrently, and send the bot SIGKILL when `trigger` occurs."""
        workflows = self.workflows
        workload = [workflows.run_rating, workflows.run_vote, workflows.run_poll] * 3 + [
            workflows.run_night,
            workflows.run_reveal,
        ]
        workload += [workflows.run_date_poll, workflows.run_diary]
        if trigger in ("sheet", "accept"):
            workload.append(workflows.run_sheet_import)
        # Consecutive imports would starve other writers, so only some runs include them.
        if trigger in ("import", "undo", "erasure"):
            workload.append(
                workflows.run_erasure if trigger == "erasure" else workflows.run_import_undo
            )
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(_run_repeatedly(workflow)) for workflow in workload]
            await asyncio.sleep(self._rng.uniform(0.05, MAX_UPTIME_SECONDS))
            await asyncio.wait_for(self._wait_for_trigger(trigger), TIMEOUT_SECONDS)
            killed_at, now = time.monotonic(), time.time()
            await self.bot.stop(signal.SIGKILL)
            await asyncio.sleep(0.05)  # Let responses that are in flight arrive.
            self.interrupted.update(kind for kind in +workflows.pending_counts)
            self.interrupted["night step"] += bool(self.bot.query_database(_DUE_NIGHT_STEPS, now))
            for task in tasks:
                task.cancel()
        self._count_failed_replies(killed_at)

    async def _wait_for_trigger(self, trigger: str) -> None:
        if trigger == "announcement":
            await self.discord.rest.wait_for_post()
            self.interrupted[trigger] += 1
        elif trigger == "night step":
            while not self.bot.query_database(_DUE_NIGHT_STEPS, time.time()):  # noqa: ASYNC110
                await asyncio.sleep(0.002)
            await asyncio.sleep(self._rng.uniform(0, 0.02))
        elif trigger != "any moment":
            await self.workflows.sent_events[trigger].wait()
            # The first write of each kind only measures the duration.
            while trigger not in self.workflows.last_durations:
                await self.workflows.sent_events[trigger].wait()
            await asyncio.sleep(self._rng.uniform(0, self.workflows.last_durations[trigger]))

    def _count_failed_replies(self, killed_at: float) -> None:
        exchanges = self.discord.rest.exchanges
        for exchange in exchanges.values():
            if exchange.answers and not exchange.succeeded:
                self.failed_replies["error"] += 1
                self.errors[exchange.reply.text] += 1
            elif not exchange.succeeded:
                is_late = (
                    not exchange.acknowledged_at
                    and killed_at - exchange.sent_at > ACK_DEADLINE_SECONDS
                )
                self.failed_replies["late" if is_late else "cut_off"] += 1
        exchanges.clear()

    async def kill_restores(self, ledger: Ledger) -> None:
        """Kill `matinee restore` before each of its file operations in turn, until it completes.

        The backup is identical to the database, so no write may be missing after any kill.
        """
        with tempfile.TemporaryDirectory() as directory:
            backup = str(Path(directory, "backup.db"))
            await self._run_command("backup", backup)
            for step in itertools.count(1):
                finished = await self._run_command("restore", backup, last_step=step)
                self.interrupted["restore"] += not finished
                # If the database is missing, the bot must refuse to start, not create an empty one.
                if (self.bot.data_dir / "matinee.db").exists() or await self._can_start():
                    ledger.verify_database(self.bot)
                if finished:
                    return

    async def _run_command(self, *arguments: str, last_step: int = 0) -> bool:
        """Run `matinee *arguments`. Return False if it was killed at operation `last_step`."""
        settings = {LAST_STEP_VARIABLE: str(last_step)}
        async with BotProcess(
            self.discord,
            self.bot.data_dir,
            arguments=arguments,
            settings=settings,
            patches=[KILL_AT_STEP],
        ) as command:
            await command.spawn()
            if (status := await command.wait_for_exit()) > 0:
                raise RuntimeError(f"matinee {arguments[0]} failed:\n{command.log}")
            return status == 0

    async def _can_start(self) -> bool:
        async with BotProcess(self.discord, self.bot.data_dir) as bot:
            with suppress(RuntimeError):
                return bool(await bot.start())
        return False

    async def count_stuck_nights(self) -> int:
        """Return the number of due nights that are still unfinished after `TIMEOUT_SECONDS`."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while (  # noqa: ASYNC110
            stuck := self.bot.query_database(_UNFINISHED_NIGHTS)
        ) and time.monotonic() < deadline:
            await asyncio.sleep(0.5)
        return len(stuck)

    async def count_announcements(self) -> Counter[str]:
        """Count the posts that are due, missing and duplicated (key "twice")."""
        counts = Counter[str]()
        for server_id, text, is_due in self._list_expected_posts():
            if is_due:
                with suppress(TimeoutError):
                    await asyncio.wait_for(
                        self.discord.wait_for_post(server_id, text), ACK_DEADLINE_SECONDS
                    )
            post_count = sum(text in post for post in self.discord.list_posts(server_id))
            counts.update(due=is_due, missing=is_due and post_count == 0, twice=post_count > 1)
        return counts

    def _list_expected_posts(self) -> list[tuple[int, str, bool]]:
        """Return the server id, a unique substring and whether it is required, for each post."""
        posts = []
        polls = "SELECT club_id, rules ->> 'question', state FROM polls WHERE state != 'draft'"
        for server_id, question, state in self.bot.query_database(polls):
            posts.append((server_id, f"## {question}", True))
            posts.append((server_id, f"-# {question}", state == "closed"))
        nights = "SELECT club_id, plan ->> 'name' AS name, state FROM nights WHERE name NOT NULL"
        for server_id, name, state in self.bot.query_database(nights):
            # A night that passed while the bot was down gets no card and no reminder.
            posts.append((server_id, f"## {name}\n", False))
            posts.append(
                (server_id, f"found: {name}", name.startswith("Dates") and state != "draft")
            )
            posts.append((server_id, f"### {name} start", False))
            posts.append((server_id, f"-# {name}", state == "over"))
        posts += [
            (person.server_id, review, True) for person, review in self.workflows.diary_entries
        ]
        offers = "SELECT club_id, occasion FROM announcements WHERE task = 'year_offer'"
        posts += [
            (club, f"{year} is ready", True) for club, year in self.bot.query_database(offers)
        ]
        return posts

    def count_sheet_cards(self) -> Counter[str]:
        """Count sheet import cards per server, because a card does not identify its sheet."""
        counts = Counter[str]()
        sheets = "SELECT club_id, count(imported_at) FROM sheets GROUP BY club_id"
        for server_id, expected_count in self.bot.query_database(sheets):
            post_count = sum("sheet is in" in post for post in self.discord.list_posts(server_id))
            counts.update(
                due=expected_count,
                missing=max(expected_count - post_count, 0),
                twice=max(post_count - expected_count, 0),
            )
        return counts

    def count_lost_entries(self) -> int:
        """Return the number of diary entries whose author has no stored rating."""
        sql = "SELECT 1 FROM ratings WHERE person_id = ?"
        return sum(
            not self.bot.query_database(sql, person.id)
            for person, _ in self.workflows.diary_entries
        )


async def _run_repeatedly(workflow: Callable[[], Awaitable[None]]) -> None:
    while True:
        with suppress(FailedReplyError):
            await workflow()


async def run_benchmark(options: argparse.Namespace, directory: Path) -> dict[str, object]:
    films = await populate_data_directory(directory, MANY_CLUBS, random.Random(options.seed))
    add_journal(directory / "matinee.db")
    enable_diary_channels(directory / "matinee.db")
    site = RecordingFeedSite()
    patches = [
        SHORT_NIGHTS,
        QUICK_DIARIES,
        NO_COOLDOWNS,
        *([EARLY_ACKNOWLEDGEMENT] if options.acknowledge_early else []),
    ]
    async with (
        serve_discord(MANY_CLUBS.server_count) as discord,
        site.serve(),
        BotProcess(discord, directory, settings=site.settings, patches=patches) as bot,
    ):
        # Disable deduplication by nonce, which on Discord has expired after a long outage.
        discord.rest.nonce_seconds = 0
        traffic = Traffic(discord, MANY_CLUBS, films)
        crash_test, ledger = CrashTest(bot, traffic, site), traffic.ledger
        half_revealed = set()
        await bot.start()
        await traffic.open_polls(server_count=POLL_SERVER_COUNT)
        for kill, trigger in zip(range(1, options.kills + 1), itertools.cycle(KILL_TRIGGERS)):
            await crash_test.run_and_kill(trigger)
            half_revealed.update(bot.query_database(_HALF_REVEALED))
            if kill == (options.kills + 1) // 2:
                await crash_test.kill_restores(ledger)
            await bot.start()
            ledger.verify_database(bot)
            print(
                f"Kill {kill} ({trigger}): {ledger.acknowledged_count} acknowledged, "
                f"{len(ledger.lost)} lost"
            )
        stuck_count = await crash_test.count_stuck_nights()
        await asyncio.sleep(2)  # Allow time for duplicate posts after the last restart.
        announcements = await crash_test.count_announcements()
        announcements.update(crash_test.count_sheet_cards())
        await bot.stop()
        permanently_lost_count = len(ledger.lost)
        ledger.verify_journal(bot)
        is_intact = bot.query_database("PRAGMA integrity_check") == [("ok",)]
        return {
            "kills": options.kills,
            "acknowledged": ledger.acknowledged_count,
            "lost": len(ledger.lost),
            "lost_then_replaced": len(ledger.lost) - permanently_lost_count,
            "diary_entries": len(crash_test.workflows.diary_entries),
            "diary_entries_lost": crash_test.count_lost_entries(),
            "failed_replies": crash_test.failed_replies,
            "error_replies": crash_test.errors,
            "half_applied": len(ledger.half_applied) + len(half_revealed),
            "nights": len(
                bot.query_database("SELECT id FROM nights WHERE state != 'draft' AND organiser_id")
            ),
            "nights_stuck": stuck_count,
            "announcements": announcements["due"],
            "not_announced": announcements["missing"],
            "announced_twice": announcements["twice"],
            "kills_during": crash_test.interrupted,
            "database_sound": is_intact and not bot.query_database("PRAGMA foreign_key_check"),
            "errors_logged": bot.log.count(" ERROR "),
            "seed": options.seed,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument(
        "--acknowledge-early",
        action="store_true",
        help="make the bot answer before it commits, to show that the check can fail",
    )
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    with tempfile.TemporaryDirectory() as directory:
        print(json.dumps(asyncio.run(run_benchmark(parser.parse_args(), Path(directory)))))


if __name__ == "__main__":
    main()
