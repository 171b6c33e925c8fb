"""Runs several statements, and the code between them, in one round trip to a connection's thread.

aiosqlite sends its thread one statement at a time. SQLite lets a user-defined function execute
statements on the calling connection, so a unit of work is sent as one call of such a function.
"""

import itertools
import sqlite3
from collections.abc import Callable, Coroutine, Iterable, Sequence
from concurrent.futures import Future
from contextvars import Context, copy_context
from typing import Any

import aiosqlite

from core.storage.engine.connections import Row, Transaction, fetch_rows

type UnitOfWork[T] = Callable[[Transaction], Coroutine[Any, Any, T]]
"""Runs on the connection's thread: it may await only queries on its argument, and must not
modify objects that the event loop uses."""

_unit_ids = itertools.count()
_pending_units: dict[int, tuple[UnitOfWork[Any], Context, Future[Any]]] = {}


class UnitOfWorkConnection(sqlite3.Connection):
    """The `factory` of every connection that is passed to `run_unit`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.create_function("run_unit_of_work", 1, self._run_pending_unit)

    def _run_pending_unit(self, unit_id: int) -> None:
        if (unit := _pending_units.pop(unit_id, None)) is None:  # The caller was cancelled.
            return
        work, context, outcome = unit
        try:
            outcome.set_result(context.run(_run_to_completion, work, _BlockingTransaction(self)))
        except BaseException as error:  # SQLite would replace it with a generic OperationalError.
            outcome.set_exception(error)


async def run_unit[T](connection: aiosqlite.Connection, work: UnitOfWork[T]) -> T:
    """Run `work` on the thread of `connection`, and return its result or raise its exception.

    As with `asyncio.to_thread`, it runs in a copy of the caller's `contextvars` context.
    """
    unit_id, outcome = next(_unit_ids), Future[T]()
    _pending_units[unit_id] = work, copy_context(), outcome
    try:
        await fetch_rows(connection, "SELECT run_unit_of_work(?)", (unit_id,))
    finally:
        _pending_units.pop(unit_id, None)
    return outcome.result()


class _BlockingTransaction(Transaction):
    """Executes statements on the calling thread, so its coroutines never suspend."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    async def fetch_all(self, sql: str, *parameters: object) -> list[Row]:
        return self._connection.execute(sql, parameters).fetchall()

    async def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(sql, rows)

    async def rollback(self) -> None:
        self._connection.rollback()


def _run_to_completion[T](work: UnitOfWork[T], tx: Transaction) -> T:
    coroutine = work(tx)
    try:
        coroutine.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    coroutine.close()
    raise RuntimeError("A unit of work may await only queries on its own transaction.")
