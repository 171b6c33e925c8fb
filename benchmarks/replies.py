"""Benchmark the cold and warm latency of commands, buttons, autocomplete and CLI subcommands.

Latency is measured at the fake Discord server, from sending an interaction to receiving its reply.
The bot is restarted for each scenario: the first round is cold, and the others are warm.
"""

import argparse
import asyncio
import gc
import json
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.support.installs import (
    LARGE,
    SMALL,
    FilmSampler,
    Population,
    add_install_options,
    populate_data_directory,
)
from benchmarks.support.instruments import LOOP_MONITOR, NO_COOLDOWNS, parse_max_block_ms
from benchmarks.support.scenarios import HEAVY_SCENARIOS, LIGHT_SCENARIOS, Scenario, Session
from benchmarks.verbs import time_subcommands
from tests.support.loopback.exchange import Exchange
from tests.support.loopback.process import BotProcess
from tests.support.loopback.server import serve_discord

HEAVY_ROUNDS = 10
LOG_TAIL_LENGTH = 5_000

MemberPicker = Callable[[], int]
"""Returns the number of the member who runs the next round."""


@dataclass
class Timings:
    cold: dict[str, float] = field(default_factory=dict)
    warm: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    max_block_ms: dict[str, float] = field(default_factory=dict)
    """The longest event loop block, by scenario name."""
    ready_seconds: list[float] = field(default_factory=list)
    resident_mib: list[float] = field(default_factory=list)

    def record_cold(self, name: str, exchange: Exchange) -> None:
        self.cold[name] = max(self.cold.get(name, 0), exchange.latency_ms)

    def record_warm(self, name: str, exchange: Exchange) -> None:
        self.warm[name].append(exchange.latency_ms)

    def print_table(self) -> None:
        print(f"{'ms':44}{'cold':>8}{'p50':>8}{'p99':>8}{'n':>6}")
        for name in {**self.cold, **self.warm}:
            cold, warm = self.cold.get(name, np.nan), self.warm[name] or [np.nan]
            p50, p99 = np.percentile(warm, [50, 99])
            print(f"{name:44}{cold:8.1f}{p50:8.1f}{p99:8.1f}{len(self.warm[name]):6}")
        print("Longest hold of the event loop, ms:", self.max_block_ms)

    def summarize(self) -> dict[str, float | None]:
        def compute_p99(predicate: Callable[[str], bool]) -> float | None:
            times = [ms for name, warm in self.warm.items() if predicate(name) for ms in warm]
            return round(float(np.percentile(times, 99)), 1) if times else None

        return {
            "text_p99_ms": compute_p99(lambda name: not name.endswith(("(chart)", "(file)"))),
            "chart_p99_ms": compute_p99(lambda name: name.endswith("(chart)")),
            "longest_hold_ms": max(self.max_block_ms.values()),
            "ready_s": round(float(np.median(self.ready_seconds)), 2),
            "resident_mib": round(max(self.resident_mib)),
        }


@dataclass
class ReplyTimer:
    bot: BotProcess
    population: Population
    films: FilmSampler
    rounds: int

    async def run_scenario(
        self, scenario: Scenario, pick_member: MemberPicker, timings: Timings
    ) -> None:
        gc.disable()  # This process's collection pauses would count as bot latency.
        gc.collect()
        await self.bot.start()
        timings.ready_seconds.append(self.bot.ready_seconds)
        started, population = time.monotonic(), self.population
        warm_rounds = min(self.rounds, HEAVY_ROUNDS) if scenario in HEAVY_SCENARIOS else self.rounds
        for number in range(1 + warm_rounds):
            if number == 1:
                await self.bot.wait_until_idle()
            member, record = pick_member(), timings.record_warm if number else timings.record_cold
            manager = population.create_person(self.bot.discord, member, manager=True)
            other_member = population.create_person(
                self.bot.discord, population.get_clubmate(member)
            )
            try:
                await scenario(Session(manager, other_member, self.films, record))
            except RuntimeError as error:
                error.add_note(self.bot.log[-LOG_TAIL_LENGTH:])
                raise
        timings.max_block_ms[scenario.__name__.removeprefix("run_")] = parse_max_block_ms(
            self.bot.log, started
        )
        timings.resident_mib.append(self.bot.resident_mib)
        await self.bot.stop()


def build_member_pickers(population: Population, rng: random.Random) -> dict[str, MemberPicker]:
    first_club = {
        f"club of {population.first_club_size}": lambda: rng.randint(1, population.first_club_size)
    }
    if population.server_count == 1:
        return first_club
    return {
        "any other club": lambda: rng.randint(
            population.first_club_size + 1, population.member_count - 1
        ),
        **first_club,
        f"member with {population.max_member_rating_count} ratings": lambda: (
            population.member_count
        ),
    }


async def run_benchmark(options: argparse.Namespace, directory: Path) -> dict[str, object]:
    rng = random.Random(options.seed)
    population = LARGE if options.large and not options.small_club else SMALL
    films = await populate_data_directory(directory, population, rng, options.large)
    scenarios = [
        s
        for s in (*LIGHT_SCENARIOS, *HEAVY_SCENARIOS)
        if not options.scenarios or s.__name__.removeprefix("run_") in options.scenarios
    ]
    results: dict[str, object] = {"seed": options.seed}
    async with (
        serve_discord(population.server_count) as discord,
        BotProcess(discord, directory, patches=[LOOP_MONITOR, NO_COOLDOWNS]) as bot,
    ):
        await bot.start()  # Not timed, because the first start also syncs the commands.
        await bot.stop()
        timer = ReplyTimer(bot, population, films, options.rounds)
        for name, pick_member in build_member_pickers(population, rng).items():
            timings = Timings()
            for scenario in scenarios:
                await timer.run_scenario(scenario, pick_member, timings)
            print(f"\n{name.capitalize()}")
            timings.print_table()
            results[name] = timings.summarize()
    if not options.scenarios:
        results["verbs_s"] = await time_subcommands(directory, films)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument(
        "--scenarios",
        nargs="+",
        choices=[s.__name__.removeprefix("run_") for s in (*LIGHT_SCENARIOS, *HEAVY_SCENARIOS)],
    )
    parser.add_argument("--small-club", action="store_true", help="use only --large's catalogue")
    add_install_options(parser)
    with tempfile.TemporaryDirectory() as directory:
        print(json.dumps(asyncio.run(run_benchmark(parser.parse_args(), Path(directory)))))


if __name__ == "__main__":
    main()
