"""Automatic download of the full catalogue by a real child process, from a loopback server."""

import asyncio
import logging
import os
import sys
from contextlib import suppress

import psutil
import pytest

from bot.client import Matinee, get_unix_time
from config.settings import load_settings
from core.services.catalogue import auto_update
from core.services.catalogue.auto_update import AutoUpdateService
from core.services.startup import open_resources
from tests.support.servers.movielens_sources import serve_mirror, write_source

FAILING_COMMAND = (sys.executable, "-c", "import sys; sys.exit('matinee: The server is down.')")
HANGING_COMMAND = (sys.executable, "-c", "import time; time.sleep(60)")


@pytest.fixture
def mirror(tmp_path):
    with serve_mirror(write_source(tmp_path / "ml-32m.zip")) as mirror:
        mirror.may_finish.clear()
        yield mirror


@pytest.fixture
def settings(data_dir, mirror, monkeypatch):
    monkeypatch.setenv("MATINEE_CATALOG_URL", mirror.url)
    return load_settings()


def list_updater_processes():
    """Return the updater processes that this test started, ignoring those of other tests."""
    data_directory = os.environ["MATINEE_DATA_DIR"]
    processes = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.environ().get("MATINEE_DATA_DIR") == data_directory:
                processes.append(child)
    return processes


async def wait_until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def test_a_setting_turns_it_off(env, stored):
    await env.advance_time(3600)
    assert stored("SELECT * FROM state WHERE key LIKE 'catalogue%'") == []


async def test_it_is_installed_once_after_login_while_the_starter_answers(
    env, ann, mirror, monkeypatch
):
    # By default, simcord waits for all of the bot's background tasks.
    original_run = AutoUpdateService._run_subprocess
    monkeypatch.setattr(
        AutoUpdateService,
        "_run_subprocess",
        lambda *a: env.external_wait(original_run(*a), reason="child"),
    )
    monkeypatch.delenv("MATINEE_AUTO_CATALOG")
    async with open_resources(load_settings(), get_unix_time) as resources:
        bot = Matinee(resources)
        bot.shard_count = 1
        await env.restart_bot(bot)
        await wait_until(mirror.half_sent.is_set)
        assert [child.nice() for child in list_updater_processes()] == [19]
        await ann.rate("Heat (1995)", 4)

        mirror.may_finish.set()
        await wait_until(lambda: not resources.active_dataset.current.is_starter)
        assert "Dune (2021)" in await ann.get_suggestions("dune")

        await env.advance_time(3600)
        assert (mirror.download_count, list_updater_processes()) == (1, [])


async def test_failures_are_told_and_backed_off_across_restarts(settings, caplog):
    caplog.set_level(logging.WARNING)
    attempt_minutes = []
    for minutes in (0, 9, 10, 29, 30, 69, 70):
        caplog.clear()
        async with open_resources(settings, lambda timestamp=minutes * 60: timestamp) as resources:
            await AutoUpdateService(resources).run_if_due(FAILING_COMMAND)
        if caplog.messages:
            assert caplog.messages[0].startswith("The server is down. The catalogue still works")
            attempt_minutes.append(minutes)
    assert attempt_minutes == [0, 10, 30, 70]


async def test_a_child_that_is_killed_or_hangs(settings, caplog, monkeypatch):
    timestamp = 0
    async with open_resources(settings, lambda: timestamp) as resources:
        update_task = asyncio.create_task(AutoUpdateService(resources).run_if_due(HANGING_COMMAND))
        await wait_until(list_updater_processes)
        list_updater_processes()[0].kill()
        await update_task
        assert "was killed" in caplog.text

        timestamp = 3600
        monkeypatch.setattr(
            auto_update, "_MOVIELENS_JOB", auto_update._MOVIELENS_JOB._replace(timeout_seconds=0.05)
        )
        await AutoUpdateService(resources).run_if_due(HANGING_COMMAND)
        assert "was stopped" in caplog.text
        assert list_updater_processes() == []


async def test_stopping_the_bot_stops_the_child_and_counts_as_a_try(settings, caplog):
    async with open_resources(settings, lambda: 0) as resources:
        update_task = asyncio.create_task(AutoUpdateService(resources).run_if_due(HANGING_COMMAND))
        await wait_until(list_updater_processes)
        update_task.cancel()
        await asyncio.wait([update_task])
        assert list_updater_processes() == []
        await AutoUpdateService(resources).run_if_due(FAILING_COMMAND)
    assert "server is down" not in caplog.text


async def test_managers_are_told_why_the_bot_is_still_on_the_starter(env, ann, manager):
    assert "my catalogue" not in await manager.slash("help")
    await AutoUpdateService(env.bot.resources).run_if_due(FAILING_COMMAND)
    assert "The server is down" in await manager.slash("help")
    assert "my catalogue" not in await ann.slash("help")


async def test_a_try_by_a_wrong_clock_does_not_put_off_the_next_for_years(settings, caplog):
    for timestamp in (10 * 365 * 86400, 0):
        async with open_resources(settings, lambda timestamp=timestamp: timestamp) as resources:
            await AutoUpdateService(resources).run_if_due(FAILING_COMMAND)
    assert caplog.text.count("The server is down") == 2


async def test_movielens_is_retried_while_wikidata_is_still_running(env, monkeypatch):
    started_sources = []

    async def run_child(_, command):
        started_sources.append(command[-1])
        if command[-1] == "wikidata":
            await env.external_wait(asyncio.Event().wait(), reason="child")
        return "The server is down."

    monkeypatch.setattr(AutoUpdateService, "_run_subprocess", run_child)
    monkeypatch.setenv("MATINEE_SPARQL_URL", "http://127.0.0.1:1/sparql")
    monkeypatch.delenv("MATINEE_AUTO_CATALOG")
    async with open_resources(load_settings(), env.bot.resources.clock) as resources:
        bot = Matinee(resources)
        bot.shard_count = 1
        await env.restart_bot(bot)
        await wait_until(lambda: len(started_sources) == 2)
        await env.advance_time(16 * 60)
        await wait_until(lambda: len(started_sources) == 3)
    assert sorted(started_sources) == ["movielens", "movielens", "wikidata"]
