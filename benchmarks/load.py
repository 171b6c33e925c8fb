"""Load test: maximum throughput relative to an empty bot, and latency at half that throughput.

It also measures a burst of 1,000 votes, and one member flooding the bot with imports and charts.
"""

import argparse
import asyncio
import gc
import json
import random
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchmarks.support.installs import (
    LARGE,
    MANY_CLUBS,
    add_install_options,
    populate_data_directory,
)
from benchmarks.support.instruments import EMPTY_BOT, LOOP_MONITOR, parse_max_block_ms
from benchmarks.support.ledger import Ledger
from benchmarks.support.traffic import Traffic
from bot.actions.polls import Unvote
from tests.support.loopback.exchange import Exchange
from tests.support.loopback.person import Person
from tests.support.loopback.process import BotProcess
from tests.support.loopback.server import serve_discord

CONCURRENCY = 64
"""The number of concurrent interactions, high enough that the bot is never idle."""

TARGET_SHARE = 0.15
"""The minimum throughput as a fraction of the empty bot's, with no timeouts or lost writes."""

SERVERS_WITH_A_POLL = 200
BURST_VOTER_COUNT, BURST_SECONDS = 1_000, 1.0
FLOOD_IMPORT_ROW_COUNT, FLOOD_CONCURRENCY = 5_000, 3


@dataclass
class LatencyStats:
    latencies_ms: list[float] = field(default_factory=list)
    timeout_count: int = 0
    errors: list[str] = field(default_factory=list)
    """The text of each error reply."""

    async def record_exchange(
        self, pending_exchange: Awaitable[Exchange], scheduled_at: float | None = None
    ) -> None:
        """Record the latency from `scheduled_at`, if given, to avoid coordinated omission."""
        try:
            exchange = await pending_exchange
        except TimeoutError:
            self.timeout_count += 1
            return
        if not exchange.succeeded:
            self.errors.append(exchange.reply.text)
        lag = exchange.sent_at - (scheduled_at or exchange.sent_at)
        self.latencies_ms.append(exchange.latency_ms + 1000 * lag)

    def compute_percentile(self, percent: float) -> float:
        return round(float(np.percentile(self.latencies_ms, percent)), 1)


class LoadTest:
    def __init__(self, traffic: Traffic, seconds: float) -> None:
        self.traffic = traffic
        self.seconds = seconds
        self.phase_stats: list[LatencyStats] = []

    def _begin_phase(self) -> LatencyStats:
        # Collect garbage only between phases, or this process's pauses would count as bot latency.
        gc.disable()
        gc.collect()
        self.phase_stats.append(LatencyStats())
        return self.phase_stats[-1]

    async def measure_max_throughput(self, bot: BotProcess) -> tuple[float, float]:
        """Return successful interactions per second, and the bot's CPU milliseconds for each."""
        stats, started, cpu = self._begin_phase(), time.monotonic(), bot.cpu_seconds

        async def send_continuously() -> None:
            while time.monotonic() < started + self.seconds:
                await stats.record_exchange(self.traffic.send_random_interaction())

        await asyncio.gather(*(send_continuously() for _ in range(CONCURRENCY)))
        success_count = len(stats.latencies_ms) - len(stats.errors)
        return success_count / (time.monotonic() - started), 1000 * (
            bot.cpu_seconds - cpu
        ) / success_count

    async def run_at_rate(self, per_second: float) -> LatencyStats:
        """Send interactions as an open-loop Poisson process with rate `per_second`."""
        stats, scheduled_at = self._begin_phase(), time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            for _ in range(round(per_second * self.seconds)):
                scheduled_at += self.traffic.films.rng.expovariate(per_second)
                if (pause := scheduled_at - time.monotonic()) > 0:
                    await asyncio.sleep(pause)
                tasks.create_task(
                    stats.record_exchange(self.traffic.send_random_interaction(), scheduled_at)
                )
        return stats

    async def measure_vote_burst(self, bot: BotProcess) -> dict[str, object]:
        """Cast `BURST_VOTER_COUNT` new users' votes in one poll, and verify the tally."""
        traffic, stats = self.traffic, self._begin_phase()
        discord, first = traffic.discord, traffic.population.member_count + 1
        voters = [Person(discord, first + n, discord.servers[0]) for n in range(BURST_VOTER_COUNT)]
        poll = await traffic.open_poll(voters[0])
        ballots = await traffic.open_ballots(poll, voters)
        started = time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            for number, ballot in enumerate(ballots):
                await asyncio.sleep(
                    started + BURST_SECONDS * number / BURST_VOTER_COUNT - time.monotonic()
                )
                tasks.create_task(stats.record_exchange(traffic.cast_vote(*ballot)))
        seconds = time.monotonic() - started
        await traffic.close_poll(poll)
        result = await discord.wait_for_post(poll.creator.server_id, poll.question, "wins")
        [(scores,)] = bot.query_database(
            "SELECT json_extract(outcome, '$.scores') FROM polls ORDER BY id DESC LIMIT 1"
        )
        unvote_button_ids = (
            custom_id for _, ballot in ballots for custom_id in ballot.list_button_ids(Unvote.tag)
        )
        expected_votes = Counter(Unvote.decode(custom_id).slot for custom_id in unvote_button_ids)
        del expected_votes[None]  # Slot None is the button that withdraws the whole vote.
        actual_votes = Counter({int(slot): votes for slot, votes in json.loads(scores).items()})
        return {
            "seconds": round(seconds, 2),
            "counted": actual_votes.total(),
            "exact": actual_votes == expected_votes
            and f"of {BURST_VOTER_COUNT:,} people" in result,
            "card_edits": poll.card.edit_count,
        }

    async def measure_flood(self, per_second: float) -> dict[str, object]:
        """Measure latency at rate `per_second` while one member sends /bias and /import nonstop."""
        films, flooder = self.traffic.films, self.traffic.sample_person()
        upload = films.generate_export(films.rng.sample(films.all, FLOOD_IMPORT_ROW_COUNT))
        answered_at: list[float] = []

        async def send_continuously() -> None:
            while True:
                await flooder.slash("bias")
                answered_at.append(time.monotonic())
                await flooder.slash("import", file=upload)
                answered_at.append(time.monotonic())

        started = time.monotonic()
        flood_tasks = [asyncio.create_task(send_continuously()) for _ in range(FLOOD_CONCURRENCY)]
        other_stats = await self.run_at_rate(per_second)
        for task in flood_tasks:
            task.cancel()
        quarters, _ = np.histogram(answered_at, 4, (started, time.monotonic()))
        return {
            "flooder_answers_by_quarter": quarters.tolist(),
            "others_p50_ms": other_stats.compute_percentile(50),
            "others_p99_ms": other_stats.compute_percentile(99),
        }


async def _sample_memory(bot: BotProcess, interval_seconds: float, resident_mib: list[int]) -> None:
    while True:
        await asyncio.sleep(interval_seconds)
        resident_mib.append(round(bot.resident_mib))


async def run_benchmark(options: argparse.Namespace, directory: Path) -> dict[str, object]:
    population = LARGE if options.large else MANY_CLUBS
    films = await populate_data_directory(
        directory, population, random.Random(options.seed), options.large
    )
    async with (
        serve_discord(population.server_count) as discord,
        BotProcess(discord, directory, patches=[LOOP_MONITOR]) as bot,
        BotProcess(discord, directory, program=EMPTY_BOT) as empty_bot,
    ):
        traffic = Traffic(discord, population, films)
        load_test = LoadTest(traffic, options.seconds)
        await bot.start()
        await traffic.open_polls(SERVERS_WITH_A_POLL)
        await bot.wait_until_idle()
        started, resident_mib = time.monotonic(), list[int]()
        memory_task = asyncio.create_task(_sample_memory(bot, options.seconds / 2, resident_mib))
        per_second, cpu_ms = await load_test.measure_max_throughput(bot)
        print(f"Maximum throughput: {per_second:.0f} per second", flush=True)
        half_rate_stats = await load_test.run_at_rate(per_second / 2)
        print(f"At half of that: p99 {half_rate_stats.compute_percentile(99)} ms", flush=True)
        max_block_ms = parse_max_block_ms(bot.log, started)
        vote_burst = await load_test.measure_vote_burst(bot)
        flood = await load_test.measure_flood(per_second / 2)
        memory_task.cancel()
        await bot.stop(signal.SIGKILL)
        traffic.ledger.verify_database(bot)

        await empty_bot.start()
        empty_load_test = LoadTest(replace(traffic, ledger=Ledger()), min(options.seconds, 20))
        empty_per_second, empty_cpu_ms = await empty_load_test.measure_max_throughput(empty_bot)
    timeout_count, lost_count = (
        sum(stats.timeout_count for stats in load_test.phase_stats),
        len(traffic.ledger.lost),
    )
    share = per_second / empty_per_second
    return {
        "target_met": share >= TARGET_SHARE and not timeout_count and not lost_count,
        "share_of_empty_bot": round(share, 3),
        "per_second": round(per_second),
        "empty_bot_per_second": round(empty_per_second),
        "p99_ms": half_rate_stats.compute_percentile(99),
        "late": timeout_count,
        "late_by_phase": [stats.timeout_count for stats in load_test.phase_stats],
        "lost": lost_count,
        "errors": Counter(text for stats in load_test.phase_stats for text in stats.errors),
        "acknowledged": traffic.ledger.acknowledged_count,
        "p50_ms": half_rate_stats.compute_percentile(50),
        "cpu_ms": round(cpu_ms, 2),
        "empty_bot_cpu_ms": round(empty_cpu_ms, 2),
        "longest_hold_ms": max_block_ms,
        "resident_mib": resident_mib,
        "crowd": vote_burst,
        "flood": flood,
        "seed": options.seed,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="the length of each phase")
    add_install_options(parser)
    with tempfile.TemporaryDirectory() as directory:
        print(json.dumps(asyncio.run(run_benchmark(parser.parse_args(), Path(directory)))))


if __name__ == "__main__":
    main()
