"""Benchmark polling 2,000 Letterboxd diaries: request rate, post delay and reply latency.

It samples the steady state in real time, with the checks spread evenly over the poll interval.
"""

import argparse
import asyncio
import json
import random
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from zlib import crc32

import numpy as np

from benchmarks.load import LoadTest
from benchmarks.support.installs import (
    MANY_CLUBS,
    FilmSampler,
    enable_diary_channels,
    populate_data_directory,
)
from benchmarks.support.traffic import Traffic
from bot.demo.letterboxd import build_feed, build_feed_item
from core.formats.exports.feed import MAX_FEED_ENTRIES
from core.services.diaries.checks import POLL_INTERVAL_SECONDS
from tests.support.loopback.person import FIRST_PERSON_ID
from tests.support.loopback.process import BotProcess
from tests.support.loopback.server import serve_discord
from tests.support.servers.feed_site import RecordingFeedSite

DIARY_COUNT, REPLIES_PER_SECOND, POLL_COUNT = 2_000, 50, 20
FEEDS_PER_NEW_ENTRY = 5
"""One feed in this many has a new entry, which equals about ten films per member per day."""


def follow_all(
    database: Path, site: RecordingFeedSite, films: FilmSampler, start: int
) -> dict[int, int]:
    """Insert `DIARY_COUNT` already-read diaries, and return each member's next check time."""
    due_times = {
        member: start + member * POLL_INTERVAL_SECONDS // DIARY_COUNT
        for member in range(1, DIARY_COUNT + 1)
    }
    with closing(sqlite3.connect(database)) as db, db:
        for member, due in due_times.items():
            person, name, last_read_at = (
                FIRST_PERSON_ID + member,
                f"member{member}",
                due - POLL_INTERVAL_SECONDS,
            )
            items = [
                build_feed_item(n, films.sample_film(), 3.5, last_read_at - n * 86400)
                for n in range(1, MAX_FEED_ENTRIES)
            ]
            etag = f'"{crc32(build_feed(items))}"'
            if member % FEEDS_PER_NEW_ENTRY == 0:
                film = next(filter(films.is_unambiguous, iter(films.sample_film, None)))
                items.append(
                    build_feed_item(MAX_FEED_ENTRIES, film, 4.0, start - 1, f"Entry of {name}")
                )
            site.feeds[name] = build_feed(items)
            db.execute(
                "INSERT INTO diaries (person_id, username, news_after, active_at, read_at, due, "
                "etag) VALUES (?1, ?2, ?3, ?3, ?3, ?4, ?5)",
                [person, name, min(last_read_at, start - 2), due, etag],
            )
            db.executemany(
                "INSERT INTO diary_entries (person_id, number, score, watched_at, logged_at) "
                "VALUES (?, ?, 3.5, 0, 0)",
                [(person, number) for number in range(1, MAX_FEED_ENTRIES)],
            )
            db.execute(
                "INSERT INTO diary_audiences (person_id, club_id) VALUES (?, ?)",
                [person, MANY_CLUBS.get_server_id(member)],
            )
    return due_times


async def run_benchmark(options: argparse.Namespace, directory: Path) -> dict[str, object]:
    films = await populate_data_directory(directory, MANY_CLUBS, random.Random(options.seed))
    enable_diary_channels(directory / "matinee.db")
    site, results = RecordingFeedSite(), dict[str, object]()
    async with serve_discord(MANY_CLUBS.server_count) as discord, site.serve():
        traffic = Traffic(discord, MANY_CLUBS, films)
        load_test = LoadTest(traffic, options.seconds)
        async with BotProcess(discord, directory) as bot:
            await bot.start()
            await traffic.open_polls(POLL_COUNT)
            await bot.stop()
            await bot.start()
            results["p99_ms_without"] = (
                await load_test.run_at_rate(REPLIES_PER_SECOND)
            ).compute_percentile(99)
        due_times = follow_all(directory / "matinee.db", site, films, int(time.time()) + 10)

        async def measure_post_delay(member: int) -> float:
            await asyncio.sleep(due_times[member] - time.time())
            await discord.wait_for_post(
                MANY_CLUBS.get_server_id(member), f"Entry of member{member}"
            )
            return time.time() - due_times[member]

        async with BotProcess(discord, directory, settings=site.settings) as bot:
            await bot.start()
            await asyncio.sleep(due_times[1] - time.time())
            end = time.time() + options.seconds
            members_with_new_entry = [
                member
                for member, due in due_times.items()
                if member % FEEDS_PER_NEW_ENTRY == 0 and due < end
            ]
            stats, *delays = await asyncio.gather(
                load_test.run_at_rate(REPLIES_PER_SECOND),
                *map(measure_post_delay, members_with_new_entry),
            )
    gaps = np.diff([request.timestamp for request in site.recorded_requests])
    return results | {
        "p99_ms_with": stats.compute_percentile(99),
        "requests_a_second": round(1 / gaps.mean(), 2),
        "shortest_gap_s": round(gaps.min(), 2),
        "not_modified": round(
            np.mean([request.status == 304 for request in site.recorded_requests]), 2
        ),
        "posts": len(delays),
        "due_to_post_s": np.percentile(delays, [50, 100]).round(2).tolist(),
        "interval_s": POLL_INTERVAL_SECONDS,
        "seed": options.seed,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=90, help="the length of each phase")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    with tempfile.TemporaryDirectory() as directory:
        print(json.dumps(asyncio.run(run_benchmark(parser.parse_args(), Path(directory)))))


if __name__ == "__main__":
    main()
