"""The log of the rows that each film merge moved, overwrote or deleted, and its reversal.

Tables are found by their foreign keys, so a new table needs no code here. Triggers delete the
logged copy of a rating, note or mark when its author withdraws it.
"""

import json
import sqlite3
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

from core.catalogue.film import Film
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import films

DEDUPLICATED_TABLES = ("ratings", "marks", "added_films", "seals", "nominations")
"""A merge deletes the rows of these tables that collide with a row of the target film."""

_PARENT_TABLES = ("ratings", "marks")
_COPIED_TABLES = (*DEDUPLICATED_TABLES, "hidden_films", "viewings")
_IGNORED_COLUMNS = ("place", "import_id")
"""Leaving a club and the expiry of an import change these without any edit by the author."""

_Row = dict[str, Any]


class FilmTable(NamedTuple):
    name: str
    film_column: str
    key_columns: list[str]
    """The primary key without `film_column`."""
    is_keyed_by_film: bool
    columns: list[str]
    """All columns except `film_column`."""
    parent: str | None
    """The table of `_PARENT_TABLES` whose deletions cascade to this one."""

    @property
    def is_copied(self) -> bool:
        """True if whole rows are logged, as a merge can overwrite them. Otherwise only keys are."""
        return self.name in _COPIED_TABLES or self.parent is not None


class Merge(NamedTuple):
    id: int
    source: Film
    """The source film as it was stored before the merge."""
    target: Film
    """The target film as it is stored now."""


async def list_film_tables(db: Reader) -> list[FilmTable]:
    """Return the tables that refer to films, directly or through a parent, parents first."""
    children = await db.fetch_all(
        """
        SELECT tables.name, keys."from", keys."table"
        FROM sqlite_schema AS tables, pragma_foreign_key_list(tables.name) AS keys
        WHERE tables.type = 'table' AND keys."from" = 'film_id'
            AND keys."table" IN (SELECT value FROM json_each(?))
        """,
        json.dumps(_PARENT_TABLES),
    )
    parents = {(name, column): None for name, column, _ in await films.list_film_references(db)}
    tables = []
    for (name, film_column), parent in (
        parents
        | {
            (child_name, child_column): parent_name
            for child_name, child_column, parent_name in children
        }
    ).items():
        is_key = dict[str, int](
            await db.fetch_all("SELECT name, pk FROM pragma_table_info(?)", name)
        )
        is_keyed_by_film = bool(is_key.pop(film_column))
        key_columns = [column for column in is_key if is_key[column]]
        tables.append(
            FilmTable(name, film_column, key_columns, is_keyed_by_film, [*is_key], parent)
        )
    return sorted(tables, key=lambda table: table.parent is not None)


async def record_rows_before(
    tx: Transaction, tables: Sequence[FilmTable], targets: Mapping[int, int]
) -> list[int]:
    """Log the rows of each source film of `targets`, and return the ids of the new merges."""
    merges = await tx.fetch_all(
        f"""
        INSERT INTO film_merges (film_id, source_id, title, year, genres, imdb_id, tmdb_id)
        SELECT value, {films.COLUMNS} FROM json_each(?) CROSS JOIN films ON films.id = key + 0
        RETURNING id
        """,
        json.dumps(targets),
    )
    merge_ids = [merge_id for (merge_id,) in merges]
    for table in tables:
        person_id, club_id = (
            f"s.{column}" if column in table.columns else "NULL"
            for column in ("person_id", "club_id")
        )
        await tx.execute(
            f"""
            INSERT INTO merged_rows (
                merge_id, table_name, film_column, parent_table, person_id, club_id,
                source_row, target_row
            )
            SELECT m.id, ?2, ?3, ?4, {person_id}, {club_id}, {_format_row(table, "s")},
                ({_build_target_row_query(table, "s.{}")})
            FROM json_each(?1) AS ids CROSS JOIN film_merges AS m ON m.id = ids.value
            CROSS JOIN {_format_source(table)}
            """,
            *(json.dumps(merge_ids), table.name, table.film_column, table.parent),
        )
    return merge_ids


async def record_rows_after(
    tx: Transaction, tables: Sequence[FilmTable], merge_ids: Sequence[int]
) -> None:
    """Log the result of each row of these merges, and delete the merges that moved nothing."""
    ids = json.dumps(merge_ids)
    for table in tables:
        target_row = _build_target_row_query(table, "json_extract(source_row, '$.{}')")
        await tx.execute(
            f"""
            UPDATE merged_rows SET merged_row = (
                SELECT ({target_row}) FROM film_merges AS m WHERE m.id = merge_id
            )
            WHERE merge_id IN (SELECT value FROM json_each(?))
                AND (table_name, film_column) = (?, ?)
            """,
            *(ids, table.name, table.film_column),
        )
    await tx.execute(
        """
        DELETE FROM film_merges WHERE id IN (SELECT value FROM json_each(?))
            AND NOT EXISTS (SELECT 1 FROM merged_rows WHERE merge_id = film_merges.id)
        """,
        ids,
    )


def _format_source(table: FilmTable) -> str:
    """Return the join of `table` as `s`. A child table is indexed only through its parent."""
    join = f"{table.name} AS s ON s.{table.film_column} = m.source_id"
    if table.parent is None:
        return join
    owners = f"SELECT person_id FROM {table.parent} WHERE film_id = m.source_id"
    return f"{join} AND s.person_id IN ({owners})"


def _format_row(table: FilmTable, alias: str) -> str:
    columns = table.columns if table.is_copied else table.key_columns
    pairs = [f"'{column}', {alias}.{column}" for column in columns]
    if table.name == "nights":
        pairs.append(f"'is_over', {alias}.state = 'over'")
    return f"json_object({', '.join(pairs)})"


def _build_target_row_query(table: FilmTable, key_template: str) -> str:
    """Return a query for the row of merge `m`'s target film whose key `key_template` gives."""
    key_conditions = (
        f" AND t.{column} = {key_template.format(column)}" for column in table.key_columns
    )
    return (
        f"SELECT {_format_row(table, 't')} FROM {table.name} AS t "
        f"WHERE t.{table.film_column} = m.film_id{''.join(key_conditions)}"
    )


@asynccontextmanager
async def preserve_log(
    tx: Transaction, person_id: int, film_ids: Sequence[int]
) -> AsyncIterator[None]:
    """Keep the log of `person_id` for `film_ids` during deletions that are not withdrawals."""
    condition, ids = "film_id IN (SELECT value FROM json_each(?))", json.dumps(film_ids)
    merges = await tx.fetch_all(f"SELECT * FROM film_merges WHERE {condition}", ids)
    rows = merges and await tx.fetch_all(
        "SELECT r.* FROM film_merges AS m CROSS JOIN merged_rows AS r ON merge_id = m.id "
        f"WHERE {condition} AND person_id = ?",
        ids,
        person_id,
    )
    yield
    for table, saved_rows in (("film_merges", merges), ("merged_rows", rows)):
        for row in saved_rows:
            await tx.execute(
                f"INSERT OR IGNORE INTO {table} VALUES (?{', ?' * (len(row) - 1)})", *row
            )


async def list_merges(db: Reader) -> list[Merge]:
    """Return the merges that can be reversed now, latest first.

    Merges into a sealed film are excluded, since moving its ratings would reveal them.
    """
    rows = await db.fetch_all(
        f"""
        SELECT m.id, source_id, m.title, m.year, m.genres, m.imdb_id, m.tmdb_id, {films.COLUMNS}
        FROM film_merges AS m JOIN films ON films.id = film_id
        WHERE film_id NOT IN (SELECT film_id FROM seals) ORDER BY m.id DESC
        """
    )
    return [Merge(row[0], Film(*row[1:7]), Film(*row[7:])) for row in rows]


async def revert_merge(
    tx: Transaction, tables: Sequence[FilmTable], merge_id: int, source_id: int
) -> None:
    """Move the logged rows back to `source_id`, a stored film without rows, and delete the merge.

    Later merges into the same target must be reversed first.
    """
    rows = await tx.fetch_all(
        """
        SELECT film_id, table_name, film_column, source_row, target_row, merged_row
        FROM merged_rows JOIN film_merges ON film_merges.id = merge_id
        WHERE merge_id = ? ORDER BY merged_rows.id
        """,
        merge_id,
    )
    await tx.execute("DELETE FROM film_merges WHERE id = ?", merge_id)
    by_name = {(table.name, table.film_column): table for table in tables}
    for target_id, name, film_column, *versions in rows:
        source, target, merged = (version and json.loads(version) for version in versions)
        row = _LoggedRow(by_name[name, film_column], source, target, merged)
        await _restore_row(tx, row, source_id, target_id)


class _LoggedRow(NamedTuple):
    table: FilmTable
    source: _Row
    target: _Row | None
    """The target film's row with the same key before the merge."""
    merged: _Row | None
    """The target film's row after the merge; None if the merge discarded `source`."""


async def _restore_row(tx: Transaction, row: _LoggedRow, source_id: int, target_id: int) -> None:
    table = row.table
    if row.merged is None:
        await _insert_row(tx, table, row.source, source_id)
        return
    key_condition = " AND ".join(
        f"{column} = ?" for column in (table.film_column, *table.key_columns)
    )
    key = (target_id, *(row.source[column] for column in table.key_columns))
    rows = await tx.fetch_all(
        f"SELECT {_format_row(table, 't')} FROM {table.name} AS t WHERE {key_condition}", *key
    )
    if not rows:
        # A missing mark that is still logged was superseded, as by a rating of the target film.
        if "marks" in (table.name, table.parent):
            await _insert_row(tx, table, row.source, source_id)
        return  # Any other row was withdrawn, or was already moved back with its parent.
    current_row = json.loads(rows[0][0])
    is_rewritten = _is_rewritten(row.merged, current_row)
    if row.target is None and not (is_rewritten and _should_stay_with_target(table)):
        sql = f"UPDATE OR IGNORE {table.name} SET {table.film_column} = ? WHERE {key_condition}"
        await tx.execute(sql, source_id, *key)
        return
    await _insert_row(tx, table, row.source, source_id)
    if row.target and row.target != current_row and not is_rewritten:
        assignments = ", ".join(f"{column} = ?" for column in row.target)
        sql = f"UPDATE {table.name} SET {assignments} WHERE {key_condition}"
        with suppress(sqlite3.IntegrityError):
            await tx.execute(sql, *row.target.values(), *key)


def _should_stay_with_target(table: FilmTable) -> bool:
    """Return True if a row of `table` that was rewritten after the merge belongs to the target.

    This applies to a rating given or a night held since, because the user chose the target film.
    """
    return table.is_keyed_by_film or table.name == "nights"


def _is_rewritten(merged_row: _Row, current_row: _Row) -> bool:
    """Return True if `current_row` was written after the merge.

    A row with an earlier `rated_at` than `merged_row` was restored by an undo, not rewritten.
    """
    ignored_values = dict.fromkeys(_IGNORED_COLUMNS)
    is_older = (current_row.get("rated_at") or 0) < (merged_row.get("rated_at") or 0)
    return not is_older and current_row | ignored_values != merged_row | ignored_values


async def _insert_row(tx: Transaction, table: FilmTable, row: _Row, film_id: int) -> None:
    if not table.is_copied:
        return
    columns = ", ".join((table.film_column, *row))
    sql = f"INSERT INTO {table.name} ({columns}) VALUES (?{', ?' * len(row)})"
    # A foreign key fails if the row's membership, import or rating was deleted after the merge.
    with suppress(sqlite3.IntegrityError):
        await tx.execute(sql, film_id, *row.values())
