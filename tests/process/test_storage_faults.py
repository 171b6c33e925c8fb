"""Storage faults: a full disk, a locked or corrupt database, and process termination."""

import asyncio
import signal
import sqlite3
from contextlib import closing, contextmanager

import psutil
import pytest

from tests.support.waiting import wait_until

MATRIX, FARGO = "The Matrix (1999)", "Fargo (1996)"


@contextmanager
def lock_database(data_dir):
    with closing(sqlite3.connect(data_dir / "matinee.db")) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


def list_stored_stars(bot):
    return sorted(stars for (stars,) in bot.query_database("SELECT stars FROM ratings"))


@pytest.mark.skipif(not psutil.LINUX, reason="sets another process's limit on file size")
async def test_on_a_full_disk_each_member_is_told_the_truth(bot, data_dir, ann, bob):
    await ann.slash("rate", film=MATRIX, stars=4.0)
    process = psutil.Process(bot.process.pid)
    _, unlimited = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, ((data_dir / "matinee.db-wal").stat().st_size, unlimited))

    for failed_exchange in await asyncio.gather(
        *(person.slash("rate", film=FARGO, stars=1.0) for person in (ann, bob))
    ):
        assert "Nothing was saved" in failed_exchange.reply
        assert failed_exchange.reply.private
    ratings_card = (await ann.slash("ratings")).reply
    assert MATRIX in ratings_card
    assert FARGO not in ratings_card

    process.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
    assert "rated it" in (await bob.slash("rate", film=FARGO, stars=2.0)).reply
    await bot.stop(signal.SIGKILL)
    assert list_stored_stars(bot) == [2.0, 4.0]


async def test_a_locked_database_refuses_writes_in_time_and_still_answers(bot, data_dir, ann, bob):
    with lock_database(data_dir):
        rating = ann.slash("rate", film=MATRIX, stars=4.0)
        assert (await bob.slash("predict", film=FARGO)).succeeded
        assert "Nothing was saved" in (await rating).reply
        assert "locked" in rating.reply

    assert "rated it" in (await ann.slash("rate", film=FARGO, stars=2.0)).reply
    assert list_stored_stars(bot) == [2.0]


async def test_a_damaged_table_is_reported_and_a_damaged_file_is_left_alone(bot, data_dir, ann):
    await ann.slash("rate", film=MATRIX, stars=4.0)
    await bot.stop()
    [(page, size)] = bot.query_database(
        "SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = 'ratings'"
    )
    path = data_dir / "matinee.db"
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)

    await bot.start()
    assert "cannot be read" in (await ann.slash("rate", film=FARGO, stars=2.0)).reply
    await bot.stop()

    path.write_bytes(damaged := b"\xff" * size + path.read_bytes()[size:])
    await bot.spawn()
    assert await bot.wait_for_exit() == 1
    assert "matinee.db cannot be opened" in bot.log.splitlines()[-1]
    assert "Traceback" not in bot.log
    assert path.read_bytes() == damaged


async def test_a_kill_during_a_migration_leaves_the_old_format_whole(
    bot, new_process, data_dir, ann
):
    await ann.slash("rate", film=MATRIX, stars=4.0)
    await bot.stop()
    version = bot.query_database("PRAGMA user_version")

    newer = new_process(patches=["tests.support.stuck_migration:apply_patch"])
    await newer.spawn()
    log = data_dir / "matinee.db-wal"
    await wait_until(lambda: log.exists() and log.stat().st_size > 2**20)
    await newer.stop(signal.SIGKILL)

    await bot.start()
    assert MATRIX in (await ann.slash("ratings")).reply
    assert bot.query_database("PRAGMA user_version") == version
    assert bot.query_database("SELECT name FROM sqlite_schema WHERE name = 'filler'") == []


async def test_sigterm_finishes_what_is_running_and_takes_on_nothing_new(bot, data_dir, ann, bob):
    with lock_database(data_dir):
        pending_exchange = ann.slash("rate", film=MATRIX, stars=4.0)
        await bob.slash("help")  # This was sent later, so the bot has received the rating.
        bot.process.terminate()
        await wait_until(lambda: "Stopping" in bot.log)
        assert "I am restarting" in (await bob.slash("rate", film=FARGO, stars=1.0)).reply

    assert "rated it" in (await pending_exchange).reply
    assert await bot.wait_for_exit() == 0
    assert list_stored_stars(bot) == [4.0]
    assert "ERROR" not in bot.log
