"""Group commit: concurrent writes share one round trip, one commit and one fsync."""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from core.storage.engine.connections import Transaction
from core.storage.engine.unit_of_work import UnitOfWork

type UnitOfWorkFactory = Callable[[], UnitOfWork[None]]


@dataclass(slots=True)
class _Write:
    work: UnitOfWork[Any]
    future: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class GroupCommitter:
    """Batches the writes submitted while waiting for the write lock, each in its own savepoint."""

    def __init__(self, commit_unit: Callable[[UnitOfWorkFactory], Awaitable[None]]) -> None:
        """`commit_unit` takes the write lock, calls its argument, and commits that unit of work."""
        self._commit_unit = commit_unit
        self._open_batch: list[_Write] | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    async def submit[T](self, work: UnitOfWork[T]) -> T:
        """Add `work` to the open batch, and return its result or raise after the commit."""
        if self._open_batch is None:
            self._open_batch = []
            task = asyncio.create_task(self._commit_batch(self._open_batch))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._open_batch.append(_Write(work, future))
        return await future

    def _close_batch(self, batch: list[_Write]) -> UnitOfWork[None]:
        if self._open_batch is batch:
            self._open_batch = None
        writes = [write for write in batch if not write.future.cancelled()]
        return lambda tx: _run_batch(tx, writes)

    async def _commit_batch(self, batch: list[_Write]) -> None:
        commit_error = None
        try:
            await self._commit_unit(lambda: self._close_batch(batch))
        except Exception as error:
            commit_error = error
            self._close_batch(batch)
        # A write's own error is also raised after the commit, as an earlier write may be its cause.
        for write in batch:
            if write.future.cancelled():
                continue
            if failure := commit_error or write.error:
                write.future.set_exception(failure)
            else:
                write.future.set_result(write.result)


async def _run_batch(tx: Transaction, batch: Sequence[_Write]) -> None:
    for write in batch:
        # No RELEASE is needed: ROLLBACK TO finds the latest savepoint, and COMMIT releases all.
        await tx.execute("SAVEPOINT write")
        try:
            write.result = await write.work(tx)
        except Exception as error:
            write.error = error
            try:
                await tx.execute("ROLLBACK TO write")
            except sqlite3.Error:
                # After some errors, such as a full disk, SQLite rolls back the whole transaction.
                raise error from None
