import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest

from core.errors import ErrorCode, MatineeError, StorageError
from core.storage.engine import database
from core.storage.engine.database import open_database
from core.storage.queries import state

SLOW_QUERY = """
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
    SELECT count(*) FROM numbers
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "matinee.db"


@pytest.fixture
async def db(path, monkeypatch):
    monkeypatch.setattr(database, "BUSY_TIMEOUT_MS", 20)
    async with open_database(path) as connection:
        yield connection


@pytest.fixture
def outsider(db, path):
    """Provide a separate connection, which sees only committed data."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        yield connection


def read_keys(connection):
    return {key for (key,) in connection.execute("SELECT key FROM state")}


async def put_value(db, key, value=1, after_write=None):
    async def save_value(tx):
        await state.set_state_value(tx, key, value)
        if after_write:
            await after_write()

    await db.write(save_value)


async def raise_error():
    raise MatineeError("No.", ErrorCode.INVALID_OPTION)


async def test_concurrent_writes_share_a_commit_and_end_only_after_it(db, outsider):
    async def put_and_read_keys(key):
        await put_value(db, key)
        return read_keys(outsider)

    all_keys = {str(n) for n in range(50)}
    assert await asyncio.gather(*map(put_and_read_keys, all_keys)) == [all_keys] * 50


async def test_one_that_fails_leaves_nothing_and_harms_no_other(db, outsider):
    results = await asyncio.gather(
        put_value(db, "before"),
        put_value(db, "refused", after_write=raise_error),
        put_value(db, "after"),
        return_exceptions=True,
    )
    assert [type(result) for result in results] == [type(None), MatineeError, type(None)]
    assert read_keys(outsider) == {"before", "after"}


@pytest.mark.parametrize("kinds", ["w", "t", "wwt"])
async def test_writes_and_transactions_do_not_overlap(db, kinds):
    async def increment_count(tx):
        await state.set_state_value(
            tx, "count", (await state.get_state_value(tx, "count") or 0) + 1
        )

    async def run_transaction():
        async with db.begin_transaction() as tx:
            await increment_count(tx)

    await asyncio.gather(
        *(db.write(increment_count) if kind == "w" else run_transaction() for kind in kinds * 10)
    )
    assert await state.get_state_value(db, "count") == 10 * len(kinds)


async def test_a_write_that_is_cancelled_in_the_queue_is_not_run(db, outsider):
    async with db.begin_transaction():
        cancelled, surviving_task = (
            asyncio.create_task(put_value(db, key)) for key in ("cancelled", "kept")
        )
        await asyncio.sleep(0)
        cancelled.cancel()
    await surviving_task
    assert read_keys(outsider) == {"kept"}


async def test_a_unit_of_work_that_suspends_is_rolled_back(db, outsider):
    with pytest.raises(RuntimeError, match="may await only queries"):
        await put_value(db, "suspended", after_write=lambda: asyncio.sleep(0))
    await put_value(db, "later")
    assert read_keys(outsider) == {"later"}


@pytest.mark.parametrize("method", ["read", "write"])
async def test_a_unit_of_work_runs_off_the_event_loop(db, method):
    async def get_thread(tx):
        await tx.fetch_all("SELECT * FROM state")
        return threading.current_thread()

    assert await getattr(db, method)(get_thread) is not threading.current_thread()


async def test_a_reader_sees_commits_after_a_unit_of_work(db):
    for value in range(3):
        await put_value(db, "key", value)
        assert await db.read(lambda reader: state.get_state_value(reader, "key")) == value


async def test_when_the_file_is_full_each_is_told_what_became_of_it(db, outsider):
    async with db.begin_transaction() as tx:
        await tx.execute("PRAGMA max_page_count = 1")  # SQLite raises it to the present size.

    values = {"before": 1, "huge": "x" * 100_000, "after": 1}
    puts = (put_value(db, key, value) for key, value in values.items())
    results = dict(zip(values, await asyncio.gather(*puts, return_exceptions=True), strict=True))

    assert "Nothing was saved" in str(results["huge"])
    assert all("full" in str(result) for result in results.values() if result)
    assert read_keys(outsider) == {key for key, result in results.items() if result is None}
    await put_value(db, "later")
    assert "later" in read_keys(outsider)


async def test_a_locked_file_fails_the_whole_group_and_not_the_next(db, outsider):
    outsider.execute("BEGIN IMMEDIATE")
    results = await asyncio.gather(put_value(db, "a"), put_value(db, "b"), return_exceptions=True)
    outsider.execute("ROLLBACK")
    await put_value(db, "c")

    assert all(isinstance(result, StorageError) and "locked" in str(result) for result in results)
    assert read_keys(outsider) == {"c"}


async def test_a_slow_read_lets_others_go_first(db):
    slow_task = asyncio.create_task(db.fetch_all(SLOW_QUERY, 500_000))
    await asyncio.sleep(0)

    assert await db.fetch_all(SLOW_QUERY, 3) == [(3,)]
    assert not slow_task.done()
    assert await slow_task == [(500_000,)]


async def test_a_scrub_that_a_reader_outlasts_says_so(db, outsider, monkeypatch):
    monkeypatch.setattr(database, "MAX_CHECKPOINT_ATTEMPTS", 1)
    await put_value(db, "secret")
    outsider.execute("BEGIN")
    read_keys(outsider)
    with pytest.raises(StorageError, match="traces"):
        await db.truncate_wal()


async def test_erased_text_is_scrubbed_once_a_long_read_is_over(db, outsider, path):
    await put_value(db, "secret", "a-secret-text")
    outsider.execute("BEGIN")
    read_keys(outsider)
    async with db.begin_transaction() as tx:
        await tx.execute("DELETE FROM state")

    scrub_task = asyncio.create_task(db.truncate_wal())
    await put_value(db, "meanwhile")
    assert not scrub_task.done()
    outsider.execute("COMMIT")
    await scrub_task

    assert not any(b"a-secret-text" in file.read_bytes() for file in path.parent.iterdir())
