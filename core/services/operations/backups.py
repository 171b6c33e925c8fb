"""Daily and manual database backups, their retention, and restore. All functions are blocking."""

import asyncio
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from core.errors import ErrorCode, MatineeError
from core.services.clubs.withdrawals import replay_journal
from core.services.operations.data_directory import lock_data_directory
from core.storage.engine import backup_files, schema
from core.storage.engine.database import open_database
from core.storage.engine.journal import get_journal_path
from core.storage.restore.backport import apply_changes_to_older_schema

DAY = timedelta(days=1)
RETENTION_PERIOD = 7 * DAY
MAX_RETENTION_PERIOD = 8 * DAY
"""The limit that docs/privacy.md promises for erased members' data in backups."""

_DAILY_PATTERN = "*-daily.db"
_REPLACED_REASON = "replaced"
_STAGING_SUFFIX = ".restoring"


def back_up_if_due(database_path: Path) -> Path | None:
    """Prune old backups, and create a daily backup if none is less than a day old.

    Return the new backup's path, or None. The caller must hold the data directory's lock.
    """
    _prune_backups(database_path)  # Prune first, since the disk may be full.
    if any(age < DAY for age in _list_daily_backup_ages(database_path).values()):
        return None
    backup_path = backup_files.create_backup(database_path, "daily")
    _prune_backups(database_path)
    return backup_path


def _list_daily_backup_ages(database_path: Path) -> dict[Path, timedelta]:
    """Return the age of each daily backup, oldest first, excluding those dated in the future."""
    ages = backup_files.list_backup_ages(database_path, _DAILY_PATTERN)
    return {file: age for file, age in ages.items() if age >= timedelta()}


def _prune_backups(database_path: Path) -> None:
    """Delete expired backups and orphaned temporary files.

    A running bot deletes each backup when its age is between `RETENTION_PERIOD` and
    `MAX_RETENTION_PERIOD`. A greater or negative age indicates downtime or a wrong system clock, so
    such a backup is deleted or redated only once two daily backups confirm the clock. The newest
    daily backup is always kept, so that a corrupt database cannot cause every valid backup to be
    rotated out.
    """
    daily_ages = _list_daily_backup_ages(database_path)
    newest_daily = [*daily_ages][-1:]
    second_newest_age = sorted(daily_ages.values())[1] if len(daily_ages) > 1 else None
    future_dated = []
    for file, age in backup_files.list_backup_ages(database_path).items():
        is_superseded = second_newest_age is not None and age - second_newest_age > RETENTION_PERIOD
        if (
            RETENTION_PERIOD < age <= MAX_RETENTION_PERIOD or is_superseded
        ) and file not in newest_daily:
            file.unlink()
        elif age < timedelta() and second_newest_age is not None:
            future_dated.append(file)
    # Future-dated backups are valid and less than a day old, so correct their timestamps.
    backup_files.set_backup_ages(future_dated, DAY / 2)
    orphaned_files = [
        *backup_files.list_backup_ages(database_path, "*.partial*"),
        *database_path.parent.glob(f"*{_STAGING_SUFFIX}*"),
    ]
    for file in orphaned_files:
        if file.is_dir():
            shutil.rmtree(file)
        else:
            file.unlink(missing_ok=True)


def require_intact_database(database_path: Path) -> None:
    """Raise `MatineeError` if a previously used database is missing or incomplete.

    Otherwise the bot would start empty and appear healthy while its valid backups expired.
    """
    backup_files.require_sqlite_version()
    was_used = get_journal_path(database_path).exists() or backup_files.list_backup_ages(
        database_path, "*.db"
    )
    if not was_used and not (database_path.exists() and database_path.stat().st_size):
        return
    try:
        backup_files.require_complete_database(database_path)
    except MatineeError as error:
        raise MatineeError(
            f"{error} {describe_recovery_options(database_path)}", error.code
        ) from error


def describe_recovery_options(database_path: Path) -> str:
    """Return instructions for recovering from a missing or corrupt database."""
    reset_advice = (
        f"To start afresh, move {database_path.parent} away or set another MATINEE_DATA_DIR."
    )
    if (backup := _find_newest_valid_backup(database_path)) is None:
        return (
            f"No sound backup is here; `matinee restore FILE` takes one of your own. {reset_advice}"
        )
    command = shlex.join(["matinee", "restore", str(backup)])
    return f"To bring back the newest backup: `{command}`. {reset_advice}"


def _find_newest_valid_backup(database_path: Path) -> Path | None:
    """Return the newest backup that passes verification, or None.

    Databases that a restore replaced, and future-dated backups, have the lowest priority.
    """
    ages = backup_files.list_backup_ages(database_path, "*.db")
    for file in sorted(
        ages, key=lambda path: (_REPLACED_REASON in path.name, ages[path] < timedelta(), ages[path])
    ):
        with suppress(MatineeError):
            backup_files.verify_database(file)
            return file
    return None


def back_up_to(database_path: Path, target: Path) -> None:
    if target.exists():
        raise MatineeError(
            f"{target} exists already. Name a new file.", ErrorCode.FILE_ACCESS_FAILED
        )
    if not target.parent.is_dir():
        raise MatineeError(f"There is no folder {target.parent}.", ErrorCode.FILE_ACCESS_FAILED)
    backup_files.copy_database(database_path, target)


def restore_backup(database_path: Path, backup: Path) -> Path | None:
    """Replace the database with `backup`. Return the path of the archived old one, if any."""
    version = backup_files.verify_database(backup)
    schema.require_supported_version(version, backup)
    with lock_data_directory(database_path.parent):
        # Once the journal exists, a missing database is detected as data loss.
        get_journal_path(database_path).touch()
        staging_path = database_path.with_suffix(_STAGING_SUFFIX)
        backup_files.copy_database(backup, staging_path)
        if version < max(schema.load_migrations()):
            _replay_without_migrating(staging_path)
        archived_path = archive_database(database_path)
        staging_path.replace(database_path)
    return archived_path


def _replay_without_migrating(staging_path: Path) -> None:
    """Apply the journal's withdrawals to `staging_path` without changing its schema version.

    An older release may open this file next, and would ignore some or all of the journal.
    """
    with TemporaryDirectory(suffix=_STAGING_SUFFIX, dir=staging_path.parent) as directory:
        before_path, after_path = Path(directory, "before.db"), Path(directory, "after.db")
        shutil.copy(staging_path, after_path)
        shutil.copy(get_journal_path(staging_path), get_journal_path(after_path))

        async def migrate_and_replay() -> None:
            async with open_database(after_path) as db:
                backup_files.copy_database(after_path, before_path)
                async with replay_journal(db):
                    pass

        with ThreadPoolExecutor(1) as executor:  # The calling thread may have an event loop.
            executor.submit(asyncio.run, migrate_and_replay()).result()
        apply_changes_to_older_schema(staging_path, before_path=before_path, after_path=after_path)


def archive_database(database_path: Path) -> Path | None:
    """Move the database to the backups, and return its new path, or None if it is missing.

    It is moved rather than copied, since it may be corrupt. Its write-ahead log (WAL) is moved too,
    even if the database is missing, because it would corrupt the restored file. The WAL is copied
    first and deleted last, so that a crash cannot separate it from the database.
    """
    archived_path = backup_files.create_backup_path(database_path, _REPLACED_REASON)
    wal_destinations = {
        Path(f"{database_path}{suffix}"): f"{archived_path}{suffix}" for suffix in ("-wal", "-shm")
    }
    for wal_path in filter(Path.exists, wal_destinations):
        shutil.copy(wal_path, wal_destinations[wal_path])
    if database_path.exists():
        shutil.move(database_path, archived_path)
    for wal_path in wal_destinations:
        wal_path.unlink(missing_ok=True)
    if not archived_path.exists():
        return None
    # A database with a WAL file has been run, and so has applied every withdrawal.
    return (
        archived_path
        if Path(f"{archived_path}-wal").exists()
        else backup_files.adjust_backup_timestamp(database_path, archived_path)
    )
