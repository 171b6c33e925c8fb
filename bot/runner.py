"""The bot's process lifecycle: data directory lock, login, heartbeat, backups and shutdown."""

import asyncio
import logging
import signal
from contextlib import suppress

import aiohttp
import discord
from threadpoolctl import threadpool_limits

from bot.client import Matinee, get_unix_time
from config.settings import Settings
from core.durations import HOUR
from core.errors import ErrorCode, MatineeError
from core.runtime.container import Resources
from core.services.operations import backups, data_directory
from core.services.startup import open_resources
from core.time_parser import phrases

log = logging.getLogger(__name__)

BACKUP_CHECK_INTERVAL_SECONDS = HOUR
FILE_CHECK_INTERVAL_SECONDS = 1
AUTHENTICATION_FAILED = 4004

_TOKEN_REJECTED_MESSAGE = (
    "Discord rejected DISCORD_TOKEN. Reset the token on your application's Bot page at "
    "https://discord.com/developers/applications and put the new one in .env."
)


class _DatabaseFileLostError(Exception):
    """The database's file was deleted or replaced while the bot ran."""


async def run_bot(settings: Settings, token: str) -> None:
    """Lock the data directory and run the bot until a stop signal or a fatal `MatineeError`."""
    # The bot reads voice states without joining a channel, so it needs no voice libraries.
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    with data_directory.lock_data_directory(settings.data_dir):
        try:
            await _run_client(settings, token)
        except _DatabaseFileLostError:
            # A leftover write-ahead log would corrupt whichever database is put there next.
            database = settings.database_path
            backups.archive_database(database)
            raise MatineeError(
                f"{database} was deleted or replaced while the bot ran. "
                f"{backups.describe_recovery_options(database)}",
                ErrorCode.STORAGE_FAILED,
            ) from None


async def _run_client(settings: Settings, token: str) -> None:
    async with open_resources(settings, get_unix_time) as resources, Matinee(resources) as bot:
        try:
            await _log_in(bot, token)
            log.info("Logged in as %s. Add it to a server: %s", bot.user, bot.invite_link)
            phrases.preload_dateparser()
            # The matrices are small, so extra BLAS threads would only compete with the event loop.
            threadpool_limits(1)
            await _serve_until_stopped(bot, settings)
        finally:
            if resources.db.is_file_missing:
                await _recover_database(resources)
                raise _DatabaseFileLostError


async def _recover_database(resources: Resources) -> None:
    try:
        log.info("Rescued the database to %s.", await resources.db.save_recovery_backup())
    except (MatineeError, OSError) as error:
        log.error("%s", error)


async def _wait_until_database_lost(resources: Resources) -> None:
    while not resources.db.is_file_missing:  # noqa: ASYNC110 (there is no event to wait for)
        await asyncio.sleep(FILE_CHECK_INTERVAL_SECONDS)


async def _log_in(bot: Matinee, token: str) -> None:
    try:
        await bot.login(token)
    except discord.LoginFailure:
        raise MatineeError(_TOKEN_REJECTED_MESSAGE, ErrorCode.INVALID_TOKEN) from None
    except (aiohttp.ClientError, discord.DiscordServerError) as error:
        raise MatineeError(
            f"Discord cannot be reached ({error}). Check the network.",
            ErrorCode.SERVICE_UNAVAILABLE,
        ) from None


async def _connect_gateway(bot: Matinee) -> None:
    """Stay connected to the gateway, and raise `MatineeError` if it closes permanently.

    discord.py reconnects automatically except after a fatal close code, such as for a reset token.
    """
    try:
        await bot.connect()
    except discord.ConnectionClosed as error:
        if error.code == AUTHENTICATION_FAILED:
            raise MatineeError(_TOKEN_REJECTED_MESSAGE, ErrorCode.INVALID_TOKEN) from None
        raise MatineeError(
            f"Discord closed the connection for good, with code {error.code}.",
            ErrorCode.SERVICE_UNAVAILABLE,
        ) from None


async def _serve_until_stopped(bot: Matinee, settings: Settings) -> None:
    jobs = (
        _connect_gateway(bot),
        _wait_for_stop_signal(),
        _write_heartbeats(bot, settings),
        _run_daily_backups(bot, settings),
    )
    tasks = [asyncio.create_task(job) for job in (*jobs, _wait_until_database_lost(bot.resources))]
    preload_task = asyncio.create_task(_preload_large_clubs(bot))
    try:
        finished_tasks, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        await bot.tracker.close()
        finished_tasks.pop().result()
    finally:
        for task in (*tasks, preload_task):
            task.cancel()


async def _wait_for_stop_signal() -> None:
    stop_event = asyncio.Event()
    with suppress(NotImplementedError):  # On Windows, Ctrl+C cancels the main task instead.
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(signal_number, stop_event.set)
    await stop_event.wait()
    log.info("Stopping, once what is running has finished.")


async def _preload_large_clubs(bot: Matinee) -> None:
    try:
        await bot.resources.contexts.preload_large_clubs()
    except MatineeError as error:
        log.error("The large clubs could not be read ahead: %s", error)


async def _write_heartbeats(bot: Matinee, settings: Settings) -> None:
    """Write the heartbeat that `matinee health` checks.

    Heartbeats stop while the event loop is blocked or any shard is disconnected.
    """
    await bot.wait_until_ready()
    while True:
        if not any(shard.is_closed() for shard in bot.shards.values()):
            with suppress(OSError):  # A full disk fails the health check but does not stop the bot.
                data_directory.write_heartbeat(settings.data_dir)
        await asyncio.sleep(data_directory.HEARTBEAT_INTERVAL_SECONDS)


async def _run_daily_backups(bot: Matinee, settings: Settings) -> None:
    await bot.wait_until_ready()
    while True:
        try:
            if backup_path := await asyncio.to_thread(
                backups.back_up_if_due, settings.database_path
            ):
                log.info("Backed up to %s.", backup_path)
        except (MatineeError, OSError) as error:
            log.error("The daily backup failed, and will be tried again in an hour: %s", error)
        await asyncio.sleep(BACKUP_CHECK_INTERVAL_SECONDS)
