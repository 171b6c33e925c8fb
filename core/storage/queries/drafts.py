"""Queries on command drafts: commands stored until their author chooses or corrects the film."""

from core.models.drafts import Draft, FilmChange
from core.storage.engine import documents
from core.storage.engine.database import Reader, Transaction


async def insert_draft(tx: Transaction, person_id: int, draft: Draft, now: int) -> int:
    [(draft_id,)] = await tx.fetch_all(
        "INSERT INTO drafts (person_id, action, typed, change, created_at) "
        "VALUES (?, ?, ?, ?, ?) RETURNING id",
        person_id,
        draft.action,
        draft.query_text,
        draft.change and documents.serialize_document(draft.change),
        now,
    )
    return int(draft_id)


async def find_draft(db: Reader, draft_id: int, person_id: int) -> Draft | None:
    sql = "SELECT action, typed, change FROM drafts WHERE id = ? AND person_id = ?"
    if not (rows := await db.fetch_all(sql, draft_id, person_id)):
        return None
    [(action, query_text, change)] = rows
    return Draft(action, query_text, change and documents.deserialize_document(FilmChange, change))


async def delete_drafts_containing_notes(
    tx: Transaction, person_id: int, film_id: int, scope_id: int | None
) -> None:
    """Delete the drafts that contain the person's note in `scope_id`, or in any scope if None."""
    await tx.execute(
        """
        DELETE FROM drafts WHERE person_id = ?1 AND EXISTS (
            SELECT 1 FROM notes
            WHERE notes.person_id = ?1 AND film_id = ?2 AND place = ifnull(?3, place)
                AND instr(action || ifnull(change, ''), json_quote(text))
        )
        """,
        person_id,
        film_id,
        scope_id,
    )


async def delete_expired_drafts(tx: Transaction, before: int) -> None:
    await tx.execute("DELETE FROM drafts WHERE created_at < ?", before)
