"""The `Reader` and `Transaction` interfaces, and translation of SQLite errors."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, cast

import aiosqlite

from core.errors import StorageError

Row = tuple[Any, ...]


class Reader(Protocol):
    """Read access to the last committed state, or to a transaction with its pending changes."""

    async def fetch_all(self, sql: str, *parameters: object) -> list[Row]: ...


class Transaction(ABC):
    """Exclusive use of a connection by one task between BEGIN and COMMIT."""

    @abstractmethod
    async def fetch_all(self, sql: str, *parameters: object) -> list[Row]: ...

    async def execute(self, sql: str, *parameters: object) -> None:
        await self.fetch_all(sql, *parameters)

    @abstractmethod
    async def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    @abstractmethod
    async def rollback(self) -> None: ...


class AsyncTransaction(Transaction):
    """A transaction used from the event loop, with one thread round trip per statement."""

    def __init__(self, connection: aiosqlite.Connection) -> None:
        self._connection = connection

    async def fetch_all(self, sql: str, *parameters: object) -> list[Row]:
        return await fetch_rows(self._connection, sql, parameters)

    async def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        await self._connection.executemany(sql, rows)

    async def rollback(self) -> None:
        await self._connection.rollback()


async def fetch_rows(
    connection: aiosqlite.Connection, sql: str, parameters: Sequence[object]
) -> list[Row]:
    # This is one round trip to the thread, whereas `execute` and `fetchall` would be two.
    return cast(list[Row], await connection.execute_fetchall(sql, parameters))


@contextmanager
def translate_sqlite_errors(error_prefix: str) -> Iterator[None]:
    """Convert I/O, locking and corruption errors to a `StorageError` with `error_prefix`.

    Constraint violations and programming errors are bugs, and propagate unchanged.
    """
    try:
        yield
    except sqlite3.IntegrityError, sqlite3.ProgrammingError:
        raise
    except sqlite3.DatabaseError as error:
        raise StorageError(f"{error_prefix} ({error}).") from error
