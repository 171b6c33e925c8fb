"""Queries on imports that await confirmation, and on applied imports that can be undone."""

import json
from dataclasses import dataclass

from core.models.imports import AppliedImport
from core.storage.engine.database import Reader, Transaction

_IS_PENDING = "id IN (SELECT import_id FROM import_readings)"


@dataclass(frozen=True, slots=True)
class PendingImport:
    file_name: str
    parsed_data: bytes
    scale: int | None
    choices: dict[int, int]
    person_index: int | None


async def insert_import(
    tx: Transaction, person_id: int, file_name: str, parsed_data: bytes, now: int
) -> int:
    [(import_id,)] = await tx.fetch_all(
        "INSERT INTO imports (person_id, file_name, changed_at) VALUES (?, ?, ?) RETURNING id",
        person_id,
        file_name,
        now,
    )
    sql = "INSERT INTO import_readings (import_id, reading) VALUES (?, ?)"
    await tx.execute(sql, import_id, parsed_data)
    return int(import_id)


async def find_pending_import(db: Reader, import_id: int, person_id: int) -> PendingImport | None:
    rows = await db.fetch_all(
        """
        SELECT file_name, reading, scale, choices, chosen_name FROM imports
        JOIN import_readings ON import_id = id WHERE id = ? AND person_id = ?
        """,
        import_id,
        person_id,
    )
    if not rows:
        return None
    [(file_name, parsed_data, scale, choices, person_index)] = rows
    film_ids_by_position = {
        int(position): film_id for position, film_id in json.loads(choices).items()
    }
    return PendingImport(file_name, parsed_data, scale, film_ids_by_position, person_index)


async def set_import_scale(tx: Transaction, import_id: int, person_id: int, scale: int) -> None:
    sql = "UPDATE imports SET scale = ? WHERE id = ? AND person_id = ?"
    await tx.execute(sql, scale, import_id, person_id)


async def set_import_person(
    tx: Transaction, import_id: int, person_id: int, person_index: int
) -> None:
    """Select whose rows of the file to import, and clear the film choices made for other rows."""
    sql = "UPDATE imports SET chosen_name = ?, choices = '{}' WHERE id = ? AND person_id = ?"
    await tx.execute(sql, person_index, import_id, person_id)


async def set_film_choice(
    tx: Transaction, import_id: int, person_id: int, position: int, film_id: int | None
) -> None:
    """Set the film chosen for the entry at `position`, or clear the choice if `film_id` is None."""
    await tx.execute(
        "UPDATE imports SET choices = json_patch(choices, ?) WHERE id = ? AND person_id = ?",
        json.dumps({position: film_id}),
        import_id,
        person_id,
    )


async def mark_import_applied(tx: Transaction, import_id: int, now: int) -> bool:
    """Mark the import as applied. Return False if it was not pending, as after a double click."""
    sql = "UPDATE imports SET changed_at = ?, choices = '{}' WHERE id = ?"
    await tx.execute(sql, now, import_id)
    sql = "DELETE FROM import_readings WHERE import_id = ? RETURNING 1"
    return bool(await tx.fetch_all(sql, import_id))


async def list_applied_imports(db: Reader, person_id: int) -> list[AppliedImport]:
    """Return the person's applied imports, latest first."""
    rows = await db.fetch_all(
        f"""
        SELECT id, file_name, changed_at FROM imports
        WHERE person_id = ? AND NOT {_IS_PENDING} ORDER BY id DESC
        """,
        person_id,
    )
    return [AppliedImport(*row) for row in rows]


async def is_import_applied(db: Reader, import_id: int, person_id: int) -> bool:
    sql = f"SELECT 1 FROM imports WHERE id = ? AND person_id = ? AND NOT {_IS_PENDING}"
    return bool(await db.fetch_all(sql, import_id, person_id))


async def delete_pending_imports(
    tx: Transaction, person_id: int, import_id: int | None = None
) -> None:
    """Delete pending import `import_id`, or all the person's pending imports if it is None."""
    await tx.execute(
        f"DELETE FROM imports WHERE person_id = ? AND coalesce(id = ?, true) AND {_IS_PENDING}",
        person_id,
        import_id,
    )


async def delete_expired_imports(
    tx: Transaction, *, pending_before: int, applied_before: int
) -> None:
    await tx.execute(
        f"DELETE FROM imports WHERE changed_at < iif({_IS_PENDING}, ?, ?)",
        pending_before,
        applied_before,
    )
