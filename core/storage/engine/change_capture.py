"""Change data capture: records the withdrawals of every transaction in the journal.

Temporary triggers on the writer's connection save the previous version of each changed row. The net
changes are written to `journal_outbox` before the commit, and copied to `journal.db` after it, so a
crash can neither lose the entry of a committed change nor leave one for an uncommitted change.
"""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from core.errors import StorageError
from core.storage.engine.connections import Reader, Row, Transaction
from core.storage.engine.journal import LAST_APPLIED_KEY, Journal, Operation, RowChange
from core.storage.engine.journal_policy import (
    OWNER_COLUMN,
    JournaledTable,
    format_row_value,
    hash_owner,
)

log = logging.getLogger(__name__)

_IS_CAPTURING = "NOT EXISTS (SELECT 1 FROM capture_suspensions)"


@asynccontextmanager
async def suspend_capture(tx: Transaction) -> AsyncIterator[None]:
    """Disable capture in the block, for changes that are not withdrawals (merges, imports).

    Restoring a backup reverts such changes. After an exception the caller must roll `tx` back,
    which also ends the suspension.
    """
    [(rowid,)] = await tx.fetch_all("INSERT INTO capture_suspensions VALUES (1) RETURNING rowid")
    yield
    await tx.execute("DELETE FROM capture_suspensions WHERE rowid = ?", rowid)


class ChangeCapture:
    def __init__(self, journal: Journal, tables: Mapping[str, JournaledTable]) -> None:
        self._journal = journal
        self._tables = tables
        self._published_number = 0
        self._publish_lock = asyncio.Lock()

    def build_install_script(self) -> str:
        return "\n".join(
            [
                "CREATE TEMP TABLE capture_suspensions (value);",
                "CREATE TEMP TABLE captured_tables (name);",
                *(sql for table in self._tables.values() for sql in _build_triggers(table)),
            ]
        )

    async def stage_changes(self, tx: Transaction) -> int | None:
        """Write the net changes of `tx` to `journal_outbox`, and return their entry number.

        Return None if `tx` has made no withdrawal.
        """
        changes: list[RowChange] = []
        for (name,) in await tx.fetch_all("DELETE FROM captured_tables RETURNING name"):
            changes += await _collect_changes(tx, self._tables[name])
        if not changes:
            return None
        [(number,)] = await tx.fetch_all(
            "INSERT INTO state (key, value) VALUES (?, 1) "
            "ON CONFLICT DO UPDATE SET value = value + 1 RETURNING value",
            LAST_APPLIED_KEY,
        )
        await tx.execute("DELETE FROM journal_outbox WHERE number <= ?", self._published_number)
        await tx.execute_many(
            "INSERT INTO journal_outbox VALUES (?, ?, ?, ?, ?, ?, ?)",
            [(number, position, *change) for position, change in enumerate(changes)],
        )
        return int(number)

    async def publish_changes(self, db: Reader, entry_number: int | None = None) -> None:
        """Copy new outbox rows to the journal, unless `entry_number` has been copied already.

        A failure is logged, and the next call retries.
        """
        try:
            async with self._publish_lock:  # One journal write covers all the waiting commits.
                if entry_number is not None and entry_number <= self._published_number:
                    return
                sql = "SELECT * FROM journal_outbox WHERE number > ? ORDER BY number"
                if rows := await db.fetch_all(sql, self._published_number):
                    await self._journal.add_row_changes(rows)
                    self._published_number = rows[-1][0]
        except StorageError as error:  # The transaction is committed, so its caller must not fail.
            log.warning("%s", error)


def _build_triggers(table: JournaledTable) -> Iterator[str]:
    name, key_columns, watched_columns = table.name, table.key_columns, table.watched_columns
    columns = ", ".join(table.column_types)
    yield f"""
        CREATE TEMP TABLE captured_{name} (operation, new_film_id, {columns});
        CREATE TEMP TRIGGER register_{name} AFTER INSERT ON captured_{name} BEGIN
            INSERT INTO captured_tables SELECT '{name}' EXCEPT SELECT name FROM captured_tables;
        END;
    """

    def build_trigger(
        event: str, condition: str, operation: Operation, alias: str, source: str = ""
    ) -> str:
        values = ", ".join(f"{alias}.{column}" for column in table.column_types)
        new_film_id = "new.film_id" if operation is Operation.MOVE else "NULL"
        return f"""
            CREATE TEMP TRIGGER "capture {event} {name}" {event} ON main.{name} WHEN {condition}
            BEGIN
                INSERT INTO captured_{name} SELECT '{operation}', {new_film_id}, {values} {source};
            END;
        """

    yield build_trigger("AFTER DELETE", _IS_CAPTURING, Operation.DELETE, "old")
    if watched_columns:
        event = f"AFTER UPDATE OF {', '.join(watched_columns)}"
        yield build_trigger(event, _IS_CAPTURING, Operation.UPDATE, "old")
        # REPLACE fires no delete trigger.
        stored_key, new_key = (format_row_value(alias, key_columns) for alias in ("t", "new"))
        replaced_row_source = f"FROM {name} AS t WHERE {stored_key} = {new_key}"
        yield build_trigger(
            "BEFORE INSERT", _IS_CAPTURING, Operation.UPDATE, "t", replaced_row_source
        )
    if table.policy.records_inserts:
        yield build_trigger("AFTER INSERT", _IS_CAPTURING, Operation.INSERT, "new")
    if "film_id" in key_columns:
        # Moves are captured even while suspended, so that a replay can track a row's changing key.
        is_moved = "old.film_id != new.film_id"
        yield build_trigger("AFTER UPDATE OF film_id", is_moved, Operation.MOVE, "old")


async def _collect_changes(tx: Transaction, table: JournaledTable) -> list[RowChange]:
    name, key_columns = table.name, table.key_columns
    is_current_row = f"{format_row_value('t', key_columns)} = {format_row_value('c', key_columns)}"
    watched_json_pairs = ", ".join(f"'{column}', t.{column}" for column in table.watched_columns)
    rows = await tx.fetch_all(
        f"""
        SELECT {table.build_parent_condition("c")},
            (SELECT json_object({watched_json_pairs}) FROM {name} AS t WHERE {is_current_row}),
            EXISTS (
                SELECT 1 FROM {name} AS t WHERE {is_current_row} AND {table.policy.copy_condition}
            ),
            c.*
        FROM captured_{name} AS c ORDER BY c.rowid
        """
    )
    await tx.execute(f"DELETE FROM captured_{name}")
    return [*_compute_net_changes(table, rows)]


def _compute_net_changes(table: JournaledTable, rows: Sequence[Row]) -> Iterator[RowChange]:
    captured_rows = [(row[:5], dict(zip(table.column_types, row[5:], strict=True))) for row in rows]
    # A moved row is absent from its former key, but was not deleted.
    handled_hashes = {
        table.hash_key(old_row) for header, old_row in captured_rows if header[3] == Operation.MOVE
    }
    for (has_parents, current_json, is_copied, operation, new_film_id), old_row in captured_rows:
        # Skip a cascaded deletion: replaying the parent's deletion repeats the cascade.
        if not has_parents and operation != Operation.MOVE:
            continue
        row_hash = table.hash_key(old_row)
        owner_id = old_row[OWNER_COLUMN] if table.has_owner else None
        identity = (table.name, row_hash, None if owner_id is None else hash_owner(owner_id))
        if operation == Operation.MOVE:
            new_hash = table.hash_key(old_row | {"film_id": new_film_id})
            yield RowChange(*identity, Operation.MOVE, new_hash.hex())
        elif operation == Operation.INSERT:
            values = {column: value for column, value in old_row.items() if column != OWNER_COLUMN}
            yield RowChange(*identity, Operation.INSERT, json.dumps(values, default=bytes.hex))
        elif row_hash not in handled_hashes:
            handled_hashes.add(row_hash)
            new_row = None if current_json is None else json.loads(current_json)
            if new_row is None or any(
                old_row[c] != new_row[c] for c in table.policy.identity_columns
            ):
                yield RowChange(*identity, Operation.DELETE, "")
            elif values := _compute_update(table, old_row, new_row, is_copied=is_copied):
                yield RowChange(*identity, Operation.UPDATE, json.dumps(values))


def _compute_update(
    table: JournaledTable,
    old_row: Mapping[str, Any],
    new_row: Mapping[str, Any],
    *,
    is_copied: bool,
) -> dict[str, Any]:
    values: dict[str, Any] = {
        column: placeholder
        for column, placeholder in table.policy.cleared_columns.items()
        if old_row[column] not in (placeholder, new_row[column])
    }
    if is_copied and any(
        old_row[column] != new_row[column] for column in table.policy.copied_columns
    ):
        values |= {column: new_row[column] for column in table.policy.copied_columns}
    return values
