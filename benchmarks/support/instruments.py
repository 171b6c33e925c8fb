"""Monkeypatches that the loopback launcher applies in the bot's process, and an empty bot."""

import asyncio
import itertools
import os
import re
import signal
import sys
import time

import discord

LOOP_MONITOR = f"{__name__}:install_loop_monitor"
EARLY_ACKNOWLEDGEMENT = f"{__name__}:acknowledge_early"
SHORT_NIGHTS = f"{__name__}:scale_night_durations"
QUICK_DIARIES = f"{__name__}:reduce_diary_intervals"
NO_COOLDOWNS = f"{__name__}:disable_cooldowns"
KILL_AT_STEP = f"{__name__}:kill_at_last_step"
EMPTY_BOT = f"{__name__}:run_empty_bot"

LAST_STEP_VARIABLE = "LOOPBACK_LAST_STEP"
"""The environment variable with the 1-based operation number for `kill_at_last_step`."""

MIN_LOGGED_BLOCK_SECONDS = 0.002
_BLOCK_LOG_PATTERN = re.compile(r"^held at (\S+) for (\S+) ms", re.MULTILINE)


def install_loop_monitor() -> None:
    """Log each callback that blocks the event loop, including time spent waiting for the GIL."""
    run = asyncio.Handle._run

    def run_timed(handle: asyncio.Handle) -> None:
        started = time.monotonic()
        run(handle)
        if (blocked_seconds := time.monotonic() - started) > MIN_LOGGED_BLOCK_SECONDS:
            print(f"held at {started} for {blocked_seconds * 1000:.1f} ms", file=sys.stderr)

    asyncio.Handle._run = run_timed  # type: ignore[method-assign, assignment]


def parse_max_block_ms(log: str, since: float) -> float:
    """Return the longest block that the loop monitor logged after monotonic time `since`."""
    return max(
        (
            float(ms)
            for timestamp, ms in _BLOCK_LOG_PATTERN.findall(log)
            if float(timestamp) >= since
        ),
        default=0,
    )


def acknowledge_early() -> None:
    """Inject a durability bug: `Database.write` returns 10 ms before its commit begins."""
    from core.storage.engine.database import Database
    from core.storage.engine.unit_of_work import UnitOfWork

    tasks: set[asyncio.Task[None]] = set()

    async def commit_late[T](db: Database, work: UnitOfWork[T], result: asyncio.Future[T]) -> None:
        try:
            async with db.begin_transaction() as tx:
                result.set_result(await work(tx))
                await asyncio.sleep(0.01)
        except Exception as error:
            if not result.done():
                result.set_exception(error)

    async def write_early[T](db: Database, work: UnitOfWork[T]) -> T:
        result = asyncio.Future[T]()
        task = asyncio.create_task(commit_late(db, work, result))
        tasks.add(task)
        task.add_done_callback(tasks.discard)
        return await result

    Database.write = write_early  # type: ignore[method-assign, assignment]


def scale_night_durations() -> None:
    """Divide the durations in night options by 60, so that a night fits between two kills."""
    from core.services.clubs import night_options
    from core.time_parser import parser

    night_options.parse_duration = lambda text: parser.parse_duration(text) // 60


def reduce_diary_intervals() -> None:
    """Poll each diary every second, or every hour once it has been inactive for 10 seconds."""
    from core.services.diaries import checks
    from core.sources import letterboxd

    letterboxd.REQUEST_INTERVAL_SECONDS = 0
    checks.POLL_INTERVAL_SECONDS = 1
    checks.INACTIVE_POLL_INTERVALS = {10: 3600}


def disable_cooldowns() -> None:
    """Disable command cooldowns, which the benchmarks' request rates would exceed."""
    discord.app_commands.Cooldown.update_rate_limit = lambda *_, **__: None


def kill_at_last_step() -> None:
    """Send this process SIGKILL before its nth rename, remove, link or SQLite connect."""
    steps, last = itertools.count(1), int(os.environ[LAST_STEP_VARIABLE])

    def handle_audit_event(event: str, _: object) -> None:
        if (
            event in ("os.rename", "os.remove", "os.link", "sqlite3.connect")
            and next(steps) == last
        ):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(handle_audit_event)


def run_empty_bot() -> None:
    """Run a discord.py client that sends a constant response, as a throughput baseline."""
    client = discord.AutoShardedClient(intents=discord.Intents(guilds=True), max_messages=None)

    @client.event
    async def on_interaction(interaction: discord.Interaction) -> None:
        if interaction.type is discord.InteractionType.autocomplete:
            await interaction.response.autocomplete([])
        else:
            await interaction.response.send_message("OK", ephemeral=True)

    client.run(os.environ["DISCORD_TOKEN"], log_handler=None)
