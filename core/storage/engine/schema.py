"""Schema migrations. The database's `user_version` is the number of the last one applied."""

import asyncio
from importlib.resources import files
from pathlib import Path

import aiosqlite

from core.errors import ErrorCode, MatineeError
from core.storage.engine import backup_files


def load_migrations() -> dict[int, str]:
    """Return the scripts in `migrations/` by number. Their names must count up from `001_`."""
    directory = files("core.storage") / "migrations"
    names = sorted(script.name for script in directory.iterdir() if script.name.endswith(".sql"))
    names_by_number = dict(enumerate(names, start=1))
    if any(not name.startswith(f"{number:03}_") for number, name in names_by_number.items()):
        raise ValueError(f"a migration's number is missing or repeated: {names}")
    return {
        number: (directory / name).read_text("utf-8") for number, name in names_by_number.items()
    }


async def read_supported_version(connection: aiosqlite.Connection, path: Path) -> int:
    [(version,)] = await connection.execute_fetchall("PRAGMA user_version")
    require_supported_version(version, path)
    return int(version)


def require_supported_version(version: int, path: Path) -> None:
    if version > (latest_version := max(load_migrations())):
        raise MatineeError(
            f"{path} is from a newer Matinee (format {version}; this one reads up to "
            f"{latest_version}). Upgrade Matinee. The file was not changed.",
            ErrorCode.INCOMPATIBLE_VERSION,
        )


async def migrate_database(connection: aiosqlite.Connection, path: Path, version: int) -> None:
    """Back up the database, then apply the migrations after `version` in one transaction.

    After a failure the schema is unchanged, so the previous release can still open the database.
    """
    pending_scripts = {
        number: script for number, script in load_migrations().items() if number > version
    }
    if not pending_scripts:
        return
    if version:
        await asyncio.to_thread(_back_up_before_migration, path, version)
    scripts = "\n".join(pending_scripts.values())
    # `executescript` commits any open transaction, so BEGIN and COMMIT are part of the script.
    await connection.executescript(
        f"BEGIN IMMEDIATE;\n{scripts}\nPRAGMA user_version = {max(pending_scripts)};\nCOMMIT;"
    )


def _back_up_before_migration(path: Path, version: int) -> None:
    """Replace the backup of format `version`, so that a restart loop cannot fill the disk."""
    reason = f"format-{version}"
    previous_backups = backup_files.list_backup_ages(path, f"*-{reason}.db*")
    backup_files.adjust_backup_timestamp(path, backup_files.create_backup(path, reason))
    for file in previous_backups:
        file.unlink()
