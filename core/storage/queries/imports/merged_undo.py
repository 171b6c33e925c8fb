"""Undoing an import or a diary whose rating collided with another one in a film merge.

The undo data was written before the merge, so it does not account for the other rating.
"""

import json
from typing import Any, NamedTuple

from core.models.people import NO_CLUB
from core.storage.engine.database import Transaction

_Row = dict[str, Any]


class UndoScope(NamedTuple):
    """The rows of `table` that belong to `person_id` and have the column values in `key`."""

    table: str
    person_id: int
    key: dict[str, int]

    @property
    def condition(self) -> str:
        values = {"person_id": self.person_id, **self.key}
        return " AND ".join(f"{column} = {value:d}" for column, value in values.items())


class _Collision(NamedTuple):
    log_id: int
    merge_id: int
    film_id: int
    source: _Row
    target: _Row
    merged: _Row


async def prepare_undo(tx: Transaction, scope: UndoScope) -> None:
    """Update the undo data so that undoing `scope` restores each rating that it collided with.

    The ratings of `scope` are also removed from the merge log.
    """
    rows = await tx.fetch_all(
        """
        SELECT r.id, merge_id, film_id, source_row, target_row, merged_row
        FROM merged_rows AS r JOIN film_merges ON film_merges.id = merge_id
        WHERE person_id = ? AND table_name = 'ratings' AND target_row NOT NULL ORDER BY r.id DESC
        """,
        scope.person_id,
    )
    for log_id, merge_id, film_id, *versions in rows:
        collision = _Collision(log_id, merge_id, film_id, *map(json.loads, versions))
        is_source_undone, is_target_undone = await _find_undone_sides(tx, scope, collision)
        if is_source_undone and is_target_undone:
            await _update_undo_row(tx, scope, collision, {})
        elif is_source_undone or is_target_undone:
            await _preserve_other_rating(tx, scope, collision, is_source_undone=is_source_undone)


async def _find_undone_sides(
    tx: Transaction, scope: UndoScope, collision: _Collision
) -> tuple[bool, bool]:
    """Return whether `scope` created the source's rating, and whether it created the target's."""
    sql = f"SELECT stars, rated_at FROM {scope.table} WHERE {scope.condition} AND film_id = ?"
    if not (current_rows := await tx.fetch_all(f"{sql} AND old_stars IS NULL", collision.film_id)):
        return False, False
    is_current_target = current_rows[0] == _get_stars_and_time(collision.target)
    for source, target in await _read_log(tx, scope, collision, scope.table):
        if scope.key.items() <= source.items():
            is_source_undone = _get_stars_and_time(source) == _get_stars_and_time(collision.source)
            return is_source_undone and source["old_stars"] is None, bool(
                target and is_current_target
            )
    return False, is_current_target


async def _preserve_other_rating(
    tx: Transaction, scope: UndoScope, collision: _Collision, *, is_source_undone: bool
) -> None:
    kept_row = collision.target if is_source_undone else collision.source
    is_member = await tx.fetch_all(
        "SELECT 1 FROM memberships WHERE club_id = ? AND person_id = ?",
        kept_row["place"],
        scope.person_id,
    )
    old_values = {
        "old_stars": kept_row["stars"],
        "old_rated_at": kept_row["rated_at"],
        "old_place": kept_row["place"] if is_member else NO_CLUB,
    }
    if scope.table == "imported_ratings":
        old_values["old_note"] = await _find_kept_note(tx, scope, collision, is_source_undone)
    await _update_undo_row(tx, scope, collision, old_values)
    if is_source_undone:
        await tx.execute(
            "DELETE FROM merged_rows WHERE merge_id = ? AND person_id = ? "
            "AND 'ratings' IN (table_name, parent_table)",
            collision.merge_id,
            scope.person_id,
        )
    else:
        sql = "UPDATE merged_rows SET target_row = NULL, merged_row = ? WHERE id = ?"
        remaining_row = collision.merged | {
            "stars": kept_row["stars"],
            "rated_at": kept_row["rated_at"],
        }
        await tx.execute(sql, json.dumps(remaining_row), collision.log_id)


async def _find_kept_note(
    tx: Transaction, scope: UndoScope, collision: _Collision, is_source_undone: bool
) -> str | None:
    """Return the private note of the rating that remains after the undo, if it has one."""
    for source, target in await _read_log(tx, scope, collision, "notes"):
        if source["place"] == NO_CLUB:
            kept_row = target if is_source_undone else source
            return kept_row["text"] if kept_row else None
    rows = await tx.fetch_all(
        f"SELECT text FROM notes WHERE person_id = ? AND film_id = ? AND place = {NO_CLUB}",
        scope.person_id,
        collision.film_id,
    )
    return rows[0][0] if rows and is_source_undone else None


async def _update_undo_row(
    tx: Transaction, scope: UndoScope, collision: _Collision, old_values: _Row
) -> None:
    """Record the result of the merge as what `scope` wrote, and `old_values` as replaced."""
    values = {column: collision.merged[column] for column in ("stars", "rated_at")} | old_values
    assignments = ", ".join(f"{column} = ?" for column in values)
    sql = f"UPDATE {scope.table} SET {assignments} WHERE {scope.condition} AND film_id = ?"
    await tx.execute(sql, *values.values(), collision.film_id)


async def _read_log(
    tx: Transaction, scope: UndoScope, collision: _Collision, table: str
) -> list[tuple[_Row, _Row | None]]:
    rows = await tx.fetch_all(
        "SELECT source_row, target_row FROM merged_rows "
        "WHERE merge_id = ? AND person_id = ? AND table_name = ?",
        *(collision.merge_id, scope.person_id, table),
    )
    return [(json.loads(source), target and json.loads(target)) for source, target in rows]


def _get_stars_and_time(rating: _Row) -> tuple[float, int | None]:
    return rating["stars"], rating["rated_at"]
