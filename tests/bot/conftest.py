"""Fixtures that run the real bot on a real SQLite file, in a simulated Discord (simcord)."""

import logging
import os
import shutil
import sqlite3
from contextlib import AsyncExitStack, closing
from pathlib import Path

import pytest

from bot.client import Matinee, get_unix_time
from bot.interactions import routing
from config.settings import load_settings
from core.services.startup import open_resources
from tests.support.actors import Server
from tests.support.discord_rules import check_against_openapi, check_limits
from tests.support.error_codes import capture_error_codes
from tests.support.settling import patch_settlement


@pytest.fixture(autouse=True)
def settlement_retries(monkeypatch):
    patch_settlement(monkeypatch)


@pytest.fixture
def settings(data_dir):
    return load_settings()


@pytest.fixture
async def new_bot(settings):
    """Yield a factory that closes the previous bot's resources and creates a new bot."""
    async with AsyncExitStack() as exit_stack:

        async def create_bot():
            await exit_stack.aclose()
            bot = Matinee(
                await exit_stack.enter_async_context(open_resources(settings, get_unix_time))
            )
            bot.shard_count = 1
            # simcord waits for short timers in real time, so disable the delay between card edits.
            bot.resources.job_queue.edit_interval_seconds = 0
            return bot

        yield create_bot


@pytest.fixture
async def simcord_bot(new_bot, settings, template_database):
    if not settings.database_path.exists():
        shutil.copy(template_database, settings.database_path)
    return await new_bot()


@pytest.fixture
def expected_errors():
    """Return a list of substrings; each allows and requires a matching ERROR log record."""
    return []


@pytest.fixture
def env(simcord_env, caplog, expected_errors, monkeypatch):
    """Yield the simcord environment. Fail on an ERROR log record or an invalid Discord request."""
    simcord_env.settle_timeout = 30
    # Use a long deferral timeout, so that replies do not depend on machine load.
    monkeypatch.setattr(routing, "DEFER_AFTER_SECONDS", 30)
    with capture_error_codes():
        yield simcord_env
    records = [*caplog.get_records("setup"), *caplog.get_records("call")]
    errors = [record.getMessage() for record in records if record.levelno >= logging.ERROR]
    assert [error for error in errors if not any(e in error for e in expected_errors)] == []
    assert all(any(expected in error for error in errors) for expected in expected_errors)
    reference = os.environ.get("MATINEE_REFERENCE_DIR")
    for request in simcord_env.http_requests:
        check_limits(request)
        if reference:
            check_against_openapi(request, Path(reference, "data/discord/openapi.json"))


@pytest.fixture
def restart(env, new_bot):
    async def restart_bot():
        await env.restart_bot(await new_bot())

    return restart_bot


@pytest.fixture
def club(env):
    return Server(env, "Club")


@pytest.fixture
def other_club(env):
    return Server(env, "Other club")


@pytest.fixture
def ann(club):
    return club.join("Ann")


@pytest.fixture
def bob(club):
    return club.join("Bob")


@pytest.fixture
def manager(club):
    return club.join("Manager", manager=True)


@pytest.fixture
def stored(settings):
    """Return a function that runs SQL directly on the database file and returns the rows."""

    def run_query(sql, *parameters):
        with closing(sqlite3.connect(settings.database_path)) as connection:
            return connection.execute(sql, parameters).fetchall()

    return run_query


@pytest.fixture
def cat(club):
    return club.join("Cat")


@pytest.fixture
def dan(club):
    return club.join("Dan")


@pytest.fixture
async def without_maintenance(env):
    """Unload the maintenance loops, which take most of the time of a simulated day."""
    assert await env.bot.remove_cog("MaintenanceCog")


@pytest.fixture
def downtime(env, new_bot):
    """Return a function that advances time by `seconds` with no jobs running, then restarts."""

    async def simulate_downtime(seconds):
        for cog_name in ("JobRunnerCog", "MaintenanceCog"):
            assert await env.bot.remove_cog(cog_name), f"No cog is named {cog_name}."
        await env.advance_time(seconds)
        await env.restart_bot(await new_bot())

    return simulate_downtime
