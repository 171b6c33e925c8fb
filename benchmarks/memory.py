"""Benchmark the bot's resident memory over a long run, with full caches.

Each round is a minute of load at maximum throughput, then `HEAVIEST_SCENARIOS` in the first club.
"""

import argparse
import asyncio
import json
import random
import tempfile
from pathlib import Path

from benchmarks.load import SERVERS_WITH_A_POLL, LoadTest
from benchmarks.support import scenarios
from benchmarks.support.installs import (
    LARGE,
    MANY_CLUBS,
    add_install_options,
    populate_data_directory,
)
from benchmarks.support.traffic import Traffic
from tests.support.loopback.process import BotProcess
from tests.support.loopback.server import serve_discord

ROUND_SECONDS, SAMPLE_INTERVAL_SECONDS = 60, 0.05

HEAVIEST_SCENARIOS = (
    scenarios.run_baselines,
    scenarios.run_bias,
    scenarios.run_night,
    scenarios.run_files,
)
"""Scenarios that import modules the load test does not need, and start the worker process."""


async def _run_heaviest_scenarios(traffic: Traffic) -> None:
    population, discord = traffic.population, traffic.discord
    member = traffic.films.rng.randint(1, population.first_club_size)
    manager = population.create_person(discord, member, manager=True)
    other_member = population.create_person(discord, population.get_clubmate(member))
    for scenario in HEAVIEST_SCENARIOS:
        await scenario(scenarios.Session(manager, other_member, traffic.films, lambda *_: None))


async def _measure_peak_mib(bot: BotProcess, task: asyncio.Task[None]) -> int:
    peak = bot.resident_mib
    while not task.done():
        await asyncio.sleep(SAMPLE_INTERVAL_SECONDS)
        peak = max(peak, bot.resident_mib)
    task.result()
    return round(peak)


async def run_benchmark(options: argparse.Namespace, directory: Path) -> dict[str, object]:
    population = LARGE if options.large else MANY_CLUBS
    films = await populate_data_directory(
        directory, population, random.Random(options.seed), options.large
    )
    resident_mib, peaks = list[int](), list[int]()
    async with (
        serve_discord(population.server_count) as discord,
        BotProcess(discord, directory) as bot,
    ):
        traffic = Traffic(discord, population, films)
        load_test = LoadTest(traffic, ROUND_SECONDS)
        await bot.start()
        await traffic.open_polls(SERVERS_WITH_A_POLL)
        for lap in range(1, options.laps + 1):
            per_second, _ = await load_test.measure_max_throughput(bot)
            resident_mib.append(round(bot.resident_mib))
            peaks.append(
                await _measure_peak_mib(bot, asyncio.create_task(_run_heaviest_scenarios(traffic)))
            )
            memory_text = f"{resident_mib[-1]} MiB, then {peaks[-1]} at most"
            print(f"Lap {lap}: {per_second:.0f} a second, {memory_text}", flush=True)
    return {
        "answered": sum(len(stats.latencies_ms) for stats in load_test.phase_stats),
        "late": sum(stats.timeout_count for stats in load_test.phase_stats),
        "failed": sum(len(stats.errors) for stats in load_test.phase_stats),
        "resident_mib": resident_mib,
        "peak_mib": peaks,
        "seed": options.seed,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--laps", type=int, default=3)
    add_install_options(parser)
    with tempfile.TemporaryDirectory() as directory:
        print(json.dumps(asyncio.run(run_benchmark(parser.parse_args(), Path(directory)))))


if __name__ == "__main__":
    main()
