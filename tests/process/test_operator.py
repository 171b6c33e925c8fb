"""Operator commands that run concurrently with the bot process."""

import shutil
import signal
from pathlib import Path

import pytest
from aiohttp import web

from core.errors import ErrorCode
from tests.support.waiting import wait_until

MATRIX, FARGO = "The Matrix (1999)", "Fargo (1996)"


async def test_a_backup_of_a_running_bot_is_restored_after_a_kill(
    bot, new_process, matinee, data_dir, ann
):
    await ann.slash("rate", film=MATRIX, stars=4.0)
    assert matinee("backup", "copy.db").exit_code == 0
    await ann.slash("rate", film=FARGO, stars=2.0)

    second = new_process()
    await second.spawn()
    assert await second.wait_for_exit() == 1
    assert "A bot is running" in second.log
    assert matinee("restore", "copy.db").error_code is ErrorCode.ALREADY_RUNNING
    await wait_until(lambda: [*data_dir.glob("backups/*-daily.db")])
    assert matinee("health").exit_code == 0

    await bot.stop(signal.SIGKILL)
    assert matinee("restore", "copy.db").exit_code == 0
    await bot.start()
    ratings_card = (await ann.slash("ratings")).reply
    assert MATRIX in ratings_card
    assert FARGO not in ratings_card
    assert await bot.stop() == 0
    assert matinee("health").exit_code == 1

    [replaced] = data_dir.glob("backups/*-replaced.db")
    assert matinee("restore", replaced).exit_code == 0
    assert bot.query_database("SELECT count(*) FROM ratings") == [(2,)]


async def test_a_token_that_is_reset_while_running_gets_one_line(new_process, discord, monkeypatch):
    sockets, prepare = [], web.WebSocketResponse.prepare

    async def prepare_and_record(socket, request):
        sockets.append(socket)
        return await prepare(socket, request)

    monkeypatch.setattr(web.WebSocketResponse, "prepare", prepare_and_record)
    bot = await new_process().start()

    await sockets[0].close(code=4004)

    assert await bot.wait_for_exit() == 1
    assert "Discord rejected DISCORD_TOKEN" in bot.log.splitlines()[-1]
    assert "Traceback" not in bot.log


async def test_a_command_that_outlasts_a_stop_is_answered(new_process, ann, bob):
    bot = await new_process(patches=["tests.support.stuck_rating:apply_patch"]).start()
    stuck_exchange = ann.slash("rate", film=MATRIX, stars=4.0)
    await bob.slash("help")  # This was sent later, so the bot has received the rating.

    assert await bot.stop() == 0

    assert "I had to restart" in (await stuck_exchange).reply
    assert "Traceback" not in bot.log


@pytest.mark.parametrize("loss", [Path.unlink, lambda path: shutil.rmtree(path.parent)])
async def test_a_database_that_vanishes_is_rescued_and_the_bot_stops(
    bot, matinee, data_dir, ann, loss
):
    await ann.slash("rate", film=MATRIX, stars=4.0)
    await wait_until(lambda: [*data_dir.glob("backups/*-daily.db")])
    await ann.slash("rate", film=FARGO, stars=2.0)

    loss(data_dir / "matinee.db")

    assert await bot.wait_for_exit() == 1
    [rescued] = data_dir.glob("backups/*-rescued.db")
    assert f"matinee restore {rescued}" in bot.log.splitlines()[-1]
    assert "Traceback" not in bot.log
    assert matinee("restore", rescued).exit_code == 0
    assert bot.query_database("SELECT count(*) FROM ratings") == [(2,)]
