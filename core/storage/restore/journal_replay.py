"""Applies the journal's row changes to a restored database."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from core.models.people import SharingLevel
from core.storage.engine.database import Transaction
from core.storage.engine.journal import Operation, RowChange
from core.storage.engine.journal_policy import (
    OWNER_COLUMN,
    JournaledTable,
    format_row_value,
    hash_owner,
    read_journaled_tables,
)
from core.storage.queries import drafts, films
from core.storage.queries.imports import sheet_columns, sheets
from core.storage.queries.nights import nights
from core.storage.queries.polls import nominations

_Key = dict[str, Any]


async def replay_row_changes(tx: Transaction, changes: Sequence[RowChange]) -> None:
    """Apply `changes`, given in journal order, skipping those whose row is not in the database."""
    tables = await read_journaled_tables(tx)
    owner_ids = {
        hash_owner(person_id): person_id
        for (person_id,) in await tx.fetch_all("SELECT id FROM people")
    }
    indexes = {
        name: await _index_keys(tx, tables[name], owner_ids, changes)
        for name in {change.table_name for change in changes} & tables.keys()
    }
    film_ids, sharing_keys = set(), dict[bytes, list[_Key]]()
    for table_name, row_hash, owner_hash, operation, payload in changes:
        if table_name not in indexes:
            continue
        table, index = tables[table_name], indexes[table_name]
        match operation:
            case Operation.MOVE:
                index[bytes.fromhex(payload)] += index.pop(row_hash, [])
            case Operation.INSERT:
                owner_id = owner_ids.get(owner_hash or b"")
                index[row_hash] += await _insert_row(tx, table, owner_id, json.loads(payload))
            case Operation.UPDATE if json.loads(payload) == {"sharing": SharingLevel.ALL}:
                # Not applied: the backup can have private rows that an import overwrote before it.
                sharing_keys[row_hash] = index[row_hash]
            case Operation.UPDATE:
                sharing_keys.pop(row_hash, None)
                for key in index[row_hash]:
                    await _update_row(tx, table, key, json.loads(payload))
            case Operation.DELETE:
                for key in index.pop(row_hash, []):
                    await _delete_row(tx, table, key)
                    film_ids.add(key.get("film_id"))
    await nights.restore_seals(tx)
    await _delete_superseded_club_ratings(tx, chain(*sharing_keys.values()))
    await films.delete_unreferenced_films(tx, [*filter(None, film_ids)])


async def _delete_superseded_club_ratings(tx: Transaction, memberships: Iterable[_Key]) -> None:
    """Delete the `club_ratings` rows that a later rating hid while the member shared everything.

    `memberships` holds `(club_id, person_id)` keys. Those that still share everything are skipped.
    """
    await tx.execute_many(
        """
        DELETE FROM club_ratings AS c WHERE club_id = ?1 AND person_id = ?2 AND EXISTS (
            SELECT 1 FROM ratings AS r JOIN memberships AS m USING (person_id)
            WHERE (m.club_id, r.person_id, r.film_id) = (?1, ?2, c.film_id) AND m.sharing != 'all'
                AND (r.stars != c.stars OR EXISTS (
                    SELECT 1 FROM seals AS s
                    WHERE s.film_id = r.film_id AND s.club_id IN (?1, r.place)
                        AND r.rated_at >= s.since AND (s.club_id != ?1 OR c.rated_at < s.since)
                ))
        )
        """,
        [(key["club_id"], key["person_id"]) for key in memberships],
    )


async def _index_keys(
    tx: Transaction,
    table: JournaledTable,
    owner_ids: Mapping[bytes, int],
    changes: Sequence[RowChange],
) -> defaultdict[bytes, list[_Key]]:
    """Return the primary keys of the rows that `changes` can refer to, by row hash."""
    sql = f"SELECT {', '.join(table.key_columns)} FROM {table.name}"
    if table.has_owner:
        hashes = {change.owner_hash for change in changes if change.table_name == table.name}
        rows = await tx.fetch_all(
            f"{sql} WHERE person_id IS NULL OR person_id IN (SELECT value FROM json_each(?))",
            json.dumps(
                [person_id for owner_hash, person_id in owner_ids.items() if owner_hash in hashes]
            ),
        )
    else:
        rows = await tx.fetch_all(sql)
    keys = (dict(zip(table.key_columns, row, strict=True)) for row in rows)
    return defaultdict(list, {table.hash_key(key): [key] for key in keys})


async def _insert_row(
    tx: Transaction, table: JournaledTable, owner_id: int | None, values: Mapping[str, Any]
) -> list[_Key]:
    """Insert the row and return `[key]`, or `[]` if its owner or a parent row is missing."""
    row: dict[str, Any] = {
        column: bytes.fromhex(value) if table.column_types[column] == "BLOB" else value
        for column, value in values.items()
    }
    if table.has_owner:
        if owner_id is None:
            return []
        row[OWNER_COLUMN] = owner_id
    inserted_rows = await tx.fetch_all(
        f"""
        REPLACE INTO {table.name} ({", ".join(row)})
        SELECT * FROM (SELECT {", ".join(f"? AS {column}" for column in row)}) AS candidate
        WHERE {table.build_parent_condition("candidate")} RETURNING 1
        """,
        *row.values(),
    )
    return [{column: row[column] for column in table.key_columns}] if inserted_rows else []


async def _update_row(
    tx: Transaction, table: JournaledTable, key: _Key, values: Mapping[str, Any]
) -> None:
    assignments = ", ".join(f"{column} = ?" for column in values)
    sql = f"UPDATE {table.name} SET {assignments} WHERE {_build_key_condition(table)}"
    await tx.execute(sql, *values.values(), *key.values())
    if table.name == "sheet_columns":
        if values.get("reply"):
            sql = "DELETE FROM sheet_ratings WHERE (sheet_id, position) = (?, ?)"
            await tx.execute(sql, key["sheet_id"], key["position"])
        await sheet_columns.assign_pickers(tx, key["sheet_id"])


async def _delete_row(tx: Transaction, table: JournaledTable, key: _Key) -> None:
    """Delete the row, with the side effects that the schema's cascades and triggers lack."""
    match table.name:
        case "ratings" | "notes":
            await drafts.delete_drafts_containing_notes(
                tx, key["person_id"], key["film_id"], key.get("place")
            )
        case "nominations":
            sql = "SELECT club_id, film_id FROM nominations WHERE id = ? AND won_at IS NULL"
            for club_id, film_id in await tx.fetch_all(sql, key["id"]):
                await nominations.delete_nominations(tx, club_id, [film_id])
        case "sheets":
            await sheets.delete_sheet(tx, key["id"])
    await tx.execute(f"DELETE FROM {table.name} WHERE {_build_key_condition(table)}", *key.values())


def _build_key_condition(table: JournaledTable) -> str:
    placeholders = ", ".join("?" * len(table.key_columns))
    return f"{format_row_value(table.name, table.key_columns)} = ({placeholders})"
