"""Applying deletions and updates to a database of an older format, without migrating it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from core.storage.engine.connections import translate_sqlite_errors


def apply_changes_to_older_schema(
    target_path: Path, *, before_path: Path, after_path: Path
) -> None:
    """Apply the difference from `before_path` to `after_path` to `target_path`. This blocks.

    The first two are migrated copies of the target, and only the target's tables and columns are
    compared. New rows are copied only in `state`, since the older release may not support them.
    """
    with (
        translate_sqlite_errors(f"The withdrawals cannot be applied to {target_path}"),
        closing(sqlite3.connect(target_path, isolation_level=None)) as connection,
    ):
        connection.execute("ATTACH ? AS before_replay", [str(before_path)])
        connection.execute("ATTACH ? AS after_replay", [str(after_path)])
        connection.execute("BEGIN")
        for (table,) in connection.execute(
            """
            SELECT name FROM main.sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%'
            INTERSECT SELECT name FROM after_replay.sqlite_schema
            """
        ).fetchall():
            _apply_table_changes(connection, table)
        connection.execute("INSERT OR IGNORE INTO main.state SELECT * FROM after_replay.state")
        connection.execute("COMMIT")
        connection.execute("VACUUM main")  # Free pages still hold the deleted rows.


def _apply_table_changes(connection: sqlite3.Connection, table: str) -> None:
    sql = "SELECT name, pk FROM pragma_table_info(?, 'main')"
    columns = connection.execute(sql, [table]).fetchall()
    column_names = ", ".join(name for name, _ in columns)
    key_columns = ", ".join(name for name, key_index in columns if key_index)
    connection.execute(
        f"""
        DELETE FROM main.{table} WHERE ({key_columns}) IN (
            SELECT {key_columns} FROM before_replay.{table}
            EXCEPT SELECT {key_columns} FROM after_replay.{table}
        )
        """
    )
    connection.execute(
        f"""
        REPLACE INTO main.{table} ({column_names}) SELECT * FROM (
            SELECT {column_names} FROM after_replay.{table}
            EXCEPT SELECT {column_names} FROM before_replay.{table}
        ) WHERE ({key_columns}) IN (SELECT {key_columns} FROM main.{table})
        """
    )
