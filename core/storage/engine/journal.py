"""The journal, `journal.db`: a separate file for the records that must survive a restore.

It records withdrawals (data that members deleted or overwrote) and the messages sent to Discord.
People and rows are identified by hashes, so it contains no person ids and no users' text.
"""

import asyncio
import hashlib
import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from json import dumps
from pathlib import Path
from typing import NamedTuple

from core.errors import StorageError
from core.storage.engine.connections import Row, translate_sqlite_errors

LAST_APPLIED_KEY = "last_withdrawal"
"""The key in the `state` table whose value is the number of the last withdrawal applied."""

RETAINED_JOB_COUNT = 200_000
"""The record of a sent message is deleted once this many later jobs have been created."""

_ERROR_PREFIX = "journal.db in the data directory cannot be used"
_CORRUPTION_MESSAGE = (
    f"{_ERROR_PREFIX}, because it is damaged. Delete it and start again. Restoring a backup from "
    "before now can then bring back what members erased or withdrew, and repeat announcements."
)

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS withdrawals (
        number INTEGER PRIMARY KEY,
        fingerprint BLOB NOT NULL,
        made_at REAL NOT NULL
    );
    CREATE TABLE IF NOT EXISTS row_changes (
        number INTEGER NOT NULL,  -- in withdrawals, where its fingerprint is empty
        position INTEGER NOT NULL,
        table_name TEXT NOT NULL,
        row_hash BLOB NOT NULL,
        owner_hash BLOB,
        operation TEXT NOT NULL,
        payload TEXT NOT NULL,
        PRIMARY KEY (number, position)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS sent (
        receipt INTEGER PRIMARY KEY,
        fingerprint BLOB NOT NULL,
        job_id INTEGER NOT NULL,
        subject_table TEXT NOT NULL,
        subject_id INTEGER NOT NULL,
        lost INTEGER NOT NULL DEFAULT 0  -- whether the database does not know of it
    );
    CREATE INDEX IF NOT EXISTS sent_by_job ON sent (job_id);
    CREATE INDEX IF NOT EXISTS sent_and_lost ON sent (fingerprint) WHERE lost;
"""


class Operation(StrEnum):
    DELETE = "delete"
    UPDATE = "update"
    INSERT = "insert"
    MOVE = "move"
    """The row's `film_id` changed. A replay only updates its index of row keys."""


class RowChange(NamedTuple):
    table_name: str
    row_hash: bytes
    owner_hash: bytes | None
    operation: str
    payload: str
    """Column values as JSON or, for a move, the new `row_hash` in hexadecimal."""


def compute_fingerprint(*parts: object) -> bytes:
    """Return the SHA-256 digest of `parts` encoded as JSON."""
    return hashlib.sha256(dumps(parts, default=bytes.hex).encode()).digest()


def get_journal_path(database_path: Path) -> Path:
    return database_path.with_name("journal.db")


class Journal:
    def __init__(self, database_path: Path) -> None:
        self._path = get_journal_path(database_path)

    async def add_withdrawal(self, fingerprint: bytes, after_number: int) -> int:
        """Insert a withdrawal and return its number, which is above `after_number` and the rest."""
        [(number,)] = await self._fetch_all(
            """
            INSERT INTO withdrawals (number, fingerprint, made_at)
            SELECT max(coalesce(max(number), 0), ?) + 1, ?, ? FROM withdrawals RETURNING number
            """,
            after_number,
            fingerprint,
            time.time(),
        )
        return int(number)

    async def delete_withdrawal(self, number: int) -> None:
        await self._fetch_all("DELETE FROM withdrawals WHERE number = ?", number)

    async def list_withdrawals(self, after_number: int) -> dict[bytes, int]:
        """Return the numbers of the withdrawals after `after_number`, by fingerprint."""
        sql = "SELECT fingerprint, number FROM withdrawals WHERE number > ? ORDER BY number"
        return dict(await self._fetch_all(sql, after_number))

    async def add_row_changes(self, outbox_rows: Sequence[Row]) -> None:
        """Insert rows of `(number, position, *RowChange)`, ignoring those already present."""

        def insert_rows() -> None:
            with self._connect() as connection:
                connection.execute("BEGIN IMMEDIATE")
                connection.executemany(
                    "INSERT OR IGNORE INTO withdrawals VALUES (?, x'', ?)",
                    [(number, time.time()) for number in {row[0] for row in outbox_rows}],
                )
                sql = "INSERT OR IGNORE INTO row_changes VALUES (?, ?, ?, ?, ?, ?, ?)"
                connection.executemany(sql, outbox_rows)
                connection.execute("COMMIT")

        await asyncio.to_thread(insert_rows)

    async def read_row_changes(self, after_number: int) -> list[RowChange]:
        sql = "SELECT * FROM row_changes WHERE number > ? ORDER BY number, position"
        return [RowChange(*row[2:]) for row in await self._fetch_all(sql, after_number)]

    async def delete_row_changes(self, owner_hash: bytes) -> None:
        await self._fetch_all("DELETE FROM row_changes WHERE owner_hash = ?", owner_hash)

    async def record_sent_message(
        self,
        discord_object_id: int,
        fingerprint: bytes,
        job_id: int,
        subject_table: str,
        subject_id: int,
    ) -> None:
        await self._fetch_all(
            "REPLACE INTO sent (receipt, fingerprint, job_id, subject_table, subject_id) "
            "VALUES (?, ?, ?, ?, ?)",
            *(discord_object_id, fingerprint, job_id, subject_table, subject_id),
        )

    async def mark_lost_messages(self, last_job_id: int, unsent_job_ids: Collection[int]) -> bool:
        """Flag sent messages that the database has no record of, and return True if any exist.

        A message is lost if its job id is above `last_job_id` or in `unsent_job_ids`. Records
        older than `RETAINED_JOB_COUNT` jobs are deleted.
        """
        await self._fetch_all("DELETE FROM sent WHERE job_id < ?", last_job_id - RETAINED_JOB_COUNT)
        await self._fetch_all(
            "UPDATE sent SET lost = 1 "
            "WHERE job_id > ? OR job_id IN (SELECT value FROM json_each(?))",
            last_job_id,
            dumps([*unsent_job_ids]),
        )
        return bool(await self._fetch_all("SELECT 1 FROM sent WHERE lost LIMIT 1"))

    async def find_lost_object_id(self, fingerprint: bytes) -> int | None:
        sql = "SELECT min(receipt) FROM sent WHERE lost AND fingerprint = ?"
        discord_object_id: int | None = (await self._fetch_all(sql, fingerprint))[0][0]
        return discord_object_id

    async def list_max_ids(self) -> list[tuple[str, int]]:
        """Return `(table, id)` with each table's highest id for which a message was sent."""
        return await self._fetch_all(
            """
            SELECT subject_table, max(subject_id) FROM sent GROUP BY subject_table
            UNION ALL SELECT 'jobs', coalesce(max(job_id), 0) FROM sent
            """
        )

    def find_first_withdrawal_time(self, after_number: int) -> datetime | None:
        """Return the time of the first withdrawal after `after_number`, if any. This blocks."""
        [(timestamp,)] = self._fetch_all_blocking(
            "SELECT min(made_at) FROM withdrawals WHERE number > ?", (after_number,)
        )
        return None if timestamp is None else datetime.fromtimestamp(timestamp, UTC)

    def verify_integrity(self) -> None:
        """Raise `StorageError` if the journal is corrupt. This blocks."""
        if self._fetch_all_blocking("PRAGMA quick_check(1)", ()) != [("ok",)]:
            raise StorageError(_CORRUPTION_MESSAGE)

    async def _fetch_all(self, sql: str, *parameters: object) -> list[Row]:
        return await asyncio.to_thread(self._fetch_all_blocking, sql, parameters)

    def _fetch_all_blocking(self, sql: str, parameters: tuple[object, ...]) -> list[Row]:
        with self._connect() as connection:
            return connection.execute(sql, parameters).fetchall()

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        """Open a connection for one operation. The journal is used too rarely to keep one open."""
        with (
            translate_sqlite_errors(_ERROR_PREFIX),
            closing(sqlite3.connect(self._path, isolation_level=None)) as connection,
        ):
            try:
                connection.executescript(f"PRAGMA secure_delete = ON; {_SCHEMA}")
                yield connection
            except sqlite3.DatabaseError as error:
                # Advise deleting the file only for corruption, not for a full disk or a lock.
                if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    raise StorageError(_CORRUPTION_MESSAGE) from error
                raise
