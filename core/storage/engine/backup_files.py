"""Creating, naming and verifying backup files of the database. All functions block."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from core.atomic_write import replace_atomically
from core.errors import ErrorCode, MatineeError, StorageError
from core.storage.engine.journal import LAST_APPLIED_KEY, Journal

MIN_SQLITE_VERSION = (3, 37)
"""The first version that supports STRICT tables."""

REQUIRE_TABLES_SQL = "SELECT 1 FROM people, ratings, films LIMIT 0"
"""Fails on another program's database, and on an empty file, which passes SQLite's own check."""

BACKUP_PERMISSIONS = 0o600

_TIMESTAMP_FORMAT = "%Y-%m-%d-%H%M%S%f"


def require_sqlite_version() -> None:
    if sqlite3.sqlite_version_info < MIN_SQLITE_VERSION:
        raise MatineeError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Matinee needs "
            f"{'.'.join(map(str, MIN_SQLITE_VERSION))} or newer. "
            "Use a Python that brings its own, such as uv's, or use Docker.",
            ErrorCode.INCOMPATIBLE_VERSION,
        )


def get_backup_directory(database_path: Path) -> Path:
    return database_path.parent / "backups"


def create_backup_path(database_path: Path, reason: str) -> Path:
    get_backup_directory(database_path).mkdir(parents=True, exist_ok=True)
    return (
        get_backup_directory(database_path) / f"{datetime.now(UTC):{_TIMESTAMP_FORMAT}}-{reason}.db"
    )


def list_backup_ages(database_path: Path, pattern: str = "*") -> dict[Path, timedelta]:
    """Return the age of each timestamped backup file that matches `pattern`, oldest first.

    The age comes from the file name, since opening or copying a file can change its mtime.
    """
    ages = {}
    for file in sorted(get_backup_directory(database_path).glob(pattern)):
        with suppress(ValueError):
            created_at = datetime.strptime(_get_timestamp_prefix(file), _TIMESTAMP_FORMAT).replace(
                tzinfo=UTC
            )
            ages[file] = datetime.now(UTC) - created_at
    return ages


def set_backup_ages(backups: list[Path], age: timedelta) -> None:
    """Rename `backups` to have `age`, preserving their order and each database's WAL file."""
    base_time = datetime.now(UTC) - age
    timestamp_prefixes = sorted({_get_timestamp_prefix(file) for file in backups})
    for file in backups:
        timestamp = base_time + timedelta(
            microseconds=timestamp_prefixes.index(_get_timestamp_prefix(file))
        )
        _rename_backup(file, timestamp)


def adjust_backup_timestamp(database_path: Path, backup: Path) -> Path:
    """Backdate `backup` to the first withdrawal that it lacks, if any, and return its path.

    A restored database can contain data that was erased later. A backup of it must not restart the
    one-week retention period of that data.
    """
    # `immutable` prevents SQLite from creating a WAL file next to the backup.
    uri = f"{backup.resolve().as_uri()}?immutable=1"
    with suppress(sqlite3.DatabaseError, StorageError):  # A corrupt file keeps its timestamp.
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            sql = "SELECT ifnull(max(value), 0) FROM state WHERE key = ?"
            (last_applied,) = connection.execute(sql, [LAST_APPLIED_KEY]).fetchone()
        if withdrawal_time := Journal(database_path).find_first_withdrawal_time(
            after_number=last_applied
        ):
            return _rename_backup(backup, withdrawal_time)
    return backup


def _rename_backup(backup: Path, timestamp: datetime) -> Path:
    """Rename `backup` to `timestamp`, or to the next microsecond whose name is unused."""
    target = backup.with_name(
        backup.name.replace(_get_timestamp_prefix(backup), f"{timestamp:{_TIMESTAMP_FORMAT}}")
    )
    if target != backup and target.exists():
        return _rename_backup(backup, timestamp + timedelta(microseconds=1))
    return backup.rename(target)


def _get_timestamp_prefix(backup: Path) -> str:
    return "-".join(backup.name.split("-")[:4])


def create_backup(database_path: Path, reason: str) -> Path:
    target = create_backup_path(database_path, reason)
    copy_database(database_path, target)
    return target


def copy_database(source: Path, target: Path) -> None:
    """Copy `source` to `target` atomically. This is safe while `source` is being written."""
    with _open_read_only(source, f"{source} cannot be copied") as connection:
        connection.execute(REQUIRE_TABLES_SQL)
        with replace_atomically(target, BACKUP_PERMISSIONS) as temporary_path:
            connection.execute("VACUUM INTO ?", [str(temporary_path)])


def verify_database(path: Path) -> int:
    """Return the format version of `path`. Raise `MatineeError` if it is corrupt or foreign."""
    with _open_read_only(path, f"{path} is not a sound Matinee database") as connection:
        _check_pages(connection)
        connection.execute(REQUIRE_TABLES_SQL)
        return int(connection.execute("PRAGMA user_version").fetchone()[0])


def require_complete_database(path: Path) -> None:
    """Raise `MatineeError` if `path` is missing or truncated. Faster than `verify_database`."""
    with _open_read_only(path, f"{path} cannot be opened") as connection:
        # Check before any query, because SQLite would delete the WAL file of an empty database.
        if not (size := path.stat().st_size):
            raise sqlite3.DatabaseError("it is empty")
        connection.execute("SELECT 1 FROM sqlite_schema")
        (page_size,) = connection.execute("PRAGMA page_size").fetchone()
        if size % page_size:
            raise sqlite3.DatabaseError("it is truncated")
        # SQLite detects truncation from the size in the header, but after a crash the latest
        # header is in the WAL file, so the pages must be checked.
        if (wal_path := Path(f"{path}-wal")).exists() and wal_path.stat().st_size:
            _check_pages(connection)


def _check_pages(connection: sqlite3.Connection) -> None:
    (result,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if result != "ok":
        raise sqlite3.DatabaseError(" ".join(result.split()))


@contextmanager
def _open_read_only(path: Path, error_prefix: str) -> Iterator[sqlite3.Connection]:
    require_sqlite_version()
    if not path.is_file():
        raise MatineeError(f"There is no database at {path}.", ErrorCode.FILE_ACCESS_FAILED)
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            yield connection
    except sqlite3.DatabaseError as error:
        raise MatineeError(f"{error_prefix} ({error}).", ErrorCode.STORAGE_FAILED) from error
