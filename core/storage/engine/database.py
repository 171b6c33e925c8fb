"""The `Database` class: one serialized writer connection and a pool of read-only connections."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import aiosqlite

from core.atomic_write import replace_atomically
from core.errors import StorageError
from core.storage.engine import backup_files, schema, version_watches
from core.storage.engine.change_capture import ChangeCapture
from core.storage.engine.connections import (
    AsyncTransaction,
    Reader,
    Row,
    Transaction,
    fetch_rows,
    translate_sqlite_errors,
)
from core.storage.engine.group_commit import GroupCommitter, UnitOfWorkFactory
from core.storage.engine.journal import Journal
from core.storage.engine.journal_policy import read_journaled_tables
from core.storage.engine.unit_of_work import UnitOfWork, UnitOfWorkConnection, run_unit

__all__ = ["Database", "Reader", "Row", "Transaction", "open_database", "open_read_snapshot"]

READER_COUNT = 3
BUSY_TIMEOUT_MS = 2000
"""How long the writer waits for another process to release its lock on the database."""

MAX_CHECKPOINT_ATTEMPTS, CHECKPOINT_RETRY_SECONDS = 1200, 0.1

_READ_ERROR_PREFIX = "The database cannot be read"
_WRITE_ERROR_PREFIX = "Nothing was saved, because the database cannot be written"
_PURGE_ERROR_PREFIX = "That is erased, but traces of it are still on the disk"


@dataclass(slots=True)
class _CommitEffects:
    """The results of a transaction that the event loop must process after the commit."""

    changed_version_keys: list[Row] = field(default_factory=list)
    journal_entry_number: int | None = None
    """None if the transaction withdrew nothing."""


class Database:
    def __init__(
        self,
        path: Path,
        writer: aiosqlite.Connection,
        readers: list[aiosqlite.Connection],
        capture: ChangeCapture,
    ) -> None:
        self.path = path
        self.on_commit: Callable[[], None] = lambda: None
        """Called after every commit, since a trigger may have inserted or rescheduled a job."""
        self.before_commit: Callable[[Transaction], Awaitable[None]] | None = None
        """Runs as the last step of every transaction, under the rules of a `UnitOfWork`."""
        self.version_watches = version_watches.VersionWatches()
        self._connection = writer
        self._writer = AsyncTransaction(writer)
        self._capture = capture
        self._stat_at_open = path.stat()
        self._write_lock = asyncio.Lock()
        self._group_committer = GroupCommitter(self._commit_unit)
        self._pending_read_counts = dict.fromkeys(readers, 0)

    async def fetch_all(self, sql: str, *parameters: object) -> list[Row]:
        with self._use_reader() as reader:
            return await fetch_rows(reader, sql, parameters)

    async def read[T](self, work: UnitOfWork[T]) -> T:
        """Run `work` on a reader in one round trip. Its queries do not share a snapshot."""
        with self._use_reader() as reader:
            return await run_unit(reader, work)

    @contextmanager
    def _use_reader(self) -> Iterator[aiosqlite.Connection]:
        """Yield the reader with the fewest pending reads, for one round trip.

        Reads queue on the reader's own thread. If they waited for an idle reader instead, each
        handover would take an iteration of the event loop, which is long when the bot is busy.
        """
        pending_counts = self._pending_read_counts
        reader = min(pending_counts, key=pending_counts.__getitem__)
        pending_counts[reader] += 1
        try:
            with translate_sqlite_errors(_READ_ERROR_PREFIX):
                yield reader
        finally:
            pending_counts[reader] -= 1

    async def write[T](self, work: UnitOfWork[T]) -> T:
        """Run `work` atomically in one round trip, and return its result once it is on disk.

        Use it for frequent writes, such as ratings and votes. Concurrent calls share a commit and
        wait for each other, so `work` should change few rows.
        """
        with translate_sqlite_errors(_WRITE_ERROR_PREFIX):
            return await self._group_committer.submit(work)

    @asynccontextmanager
    async def begin_transaction(self) -> AsyncIterator[Transaction]:
        """Hold the write lock for a transaction, which is rolled back if the block raises.

        When the block exits, the commit is on disk and its withdrawals are journaled.
        """
        async with self._acquire_writer() as effects, self._run_atomically(self._writer, effects):
            yield self._writer

    async def _commit_unit(self, build_unit: UnitOfWorkFactory) -> None:
        async with self._acquire_writer() as effects:
            work = build_unit()

            async def run_and_commit(tx: Transaction) -> None:
                async with self._run_atomically(tx, effects):
                    await work(tx)

            await run_unit(self._connection, run_and_commit)

    @asynccontextmanager
    async def _acquire_writer(self) -> AsyncIterator[_CommitEffects]:
        """Hold the write lock for one transaction, then apply the effects of its commit."""
        effects = _CommitEffects()
        # The lock covers the whole transaction. The connection is shared, so another task's COMMIT
        # would otherwise commit this task's partial changes.
        async with self._write_lock:
            if self.is_file_missing:
                raise StorageError(f"{_WRITE_ERROR_PREFIX} (its file is gone).")
            try:
                with translate_sqlite_errors(_WRITE_ERROR_PREFIX):
                    yield effects
            finally:  # A COMMIT takes effect even if the task that awaits it is cancelled.
                self.version_watches.invalidate_watches(effects.changed_version_keys)
        self.on_commit()
        if effects.journal_entry_number is not None:
            await self._capture.publish_changes(self, effects.journal_entry_number)

    @asynccontextmanager
    async def _run_atomically(
        self, tx: Transaction, effects: _CommitEffects
    ) -> AsyncIterator[None]:
        """Commit the block or roll it back, and fill in `effects`. Usable in a unit of work."""
        try:
            await tx.execute("BEGIN IMMEDIATE")
            yield
            if self.before_commit:
                await self.before_commit(tx)
            effects.journal_entry_number = await self._capture.stage_changes(tx)
            effects.changed_version_keys = await version_watches.pop_changed_keys(tx)
            await tx.execute("COMMIT")
        except BaseException:
            await tx.rollback()
            raise

    @property
    def is_file_missing(self) -> bool:
        """True if the database file was deleted, replaced or emptied since it was opened.

        SQLite would continue to write to the old file, and the next start would not see that data.
        """
        try:
            current_stat = self.path.stat()
        except FileNotFoundError:
            return True
        return not current_stat.st_size or not os.path.samestat(current_stat, self._stat_at_open)

    async def save_recovery_backup(self) -> Path:
        """Back up a database whose file is missing through the open connection; return the path."""
        async with self._write_lock:
            target = backup_files.create_backup_path(self.path, "rescued")
            with (
                translate_sqlite_errors("What it held could not be rescued"),
                replace_atomically(target, backup_files.BACKUP_PERMISSIONS) as temporary_path,
            ):
                await self._writer.execute(backup_files.REQUIRE_TABLES_SQL)
                await self._writer.execute("VACUUM INTO ?", str(temporary_path))
        return target

    async def get_size_bytes(self) -> int:
        [(size_bytes,)] = await self.fetch_all(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        )
        return int(size_bytes)

    async def rebuild_file(self, after_vacuum: Callable[[Transaction], Awaitable[None]]) -> None:
        """Run VACUUM and then `after_vacuum`, with no other write between them."""
        async with self._write_lock:
            with translate_sqlite_errors(_PURGE_ERROR_PREFIX):
                await self._writer.execute("VACUUM")
                await after_vacuum(self._writer)

    async def truncate_wal(self) -> None:
        """Truncate the write-ahead log (WAL), which can contain copies of erased rows."""
        # A long read, such as a backup, blocks the checkpoint. Writes proceed between retries.
        for _ in range(MAX_CHECKPOINT_ATTEMPTS):
            async with self._write_lock:
                with translate_sqlite_errors(_PURGE_ERROR_PREFIX):
                    if await self._try_truncate_wal():
                        return
            await asyncio.sleep(CHECKPOINT_RETRY_SECONDS)
        raise StorageError(f"{_PURGE_ERROR_PREFIX} (another program is reading the database).")

    async def _try_truncate_wal(self) -> bool:
        await self._writer.execute("PRAGMA busy_timeout = 0")
        try:
            [(is_busy, _, _)] = await self._writer.fetch_all("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            await self._writer.execute(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_MS}")
        return not is_busy


@asynccontextmanager
async def open_database(path: Path) -> AsyncIterator[Database]:
    """Open the database at `path`, creating or migrating it as needed."""
    backup_files.require_sqlite_version()
    read_only_uri = _build_read_only_uri(_ensure_file_exists(path))
    async with AsyncExitStack() as exit_stack:
        with translate_sqlite_errors(f"{path} cannot be opened"):
            # Read the version read-only, so that a file of a newer format is not modified.
            async with aiosqlite.connect(read_only_uri, uri=True) as probe:
                version = await schema.read_supported_version(probe, path)
            writer = await exit_stack.enter_async_context(
                aiosqlite.connect(path, isolation_level=None, factory=UnitOfWorkConnection)
            )
            await writer.executescript(
                f"""
                PRAGMA busy_timeout = {BUSY_TIMEOUT_MS};
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = FULL;
                PRAGMA foreign_keys = ON;
                PRAGMA secure_delete = ON;
                """
            )
            await schema.migrate_database(writer, path, version)
            capture = ChangeCapture(
                Journal(path), await read_journaled_tables(AsyncTransaction(writer))
            )
            await writer.executescript(
                capture.build_install_script() + version_watches.INSTALL_SCRIPT
            )
            readers = [
                await exit_stack.enter_async_context(
                    aiosqlite.connect(read_only_uri, uri=True, factory=UnitOfWorkConnection)
                )
                for _ in range(READER_COUNT)
            ]
        database = Database(path, writer, readers, capture)
        await capture.publish_changes(database)
        yield database


@asynccontextmanager
async def open_read_snapshot(path: Path) -> AsyncIterator[Reader]:
    """Open a read-only snapshot, taken at the first query, for use in another process."""
    with translate_sqlite_errors(_READ_ERROR_PREFIX):
        async with aiosqlite.connect(
            _build_read_only_uri(path), isolation_level=None, uri=True
        ) as reader:
            snapshot = AsyncTransaction(reader)
            await snapshot.execute("BEGIN")
            yield snapshot


def _build_read_only_uri(path: Path) -> str:
    return f"{path.resolve().as_uri()}?mode=ro"


def _ensure_file_exists(path: Path) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
    return path
