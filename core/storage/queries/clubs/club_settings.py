"""Queries on club settings, which are stored as one JSON document per club."""

from core.models.settings import ClubSettings
from core.storage.engine import documents
from core.storage.engine.database import Reader, Transaction


async def get_club_settings(db: Reader, club_id: int) -> ClubSettings:
    rows = await db.fetch_all("SELECT settings FROM club_settings WHERE club_id = ?", club_id)
    return documents.deserialize_document(ClubSettings, rows[0][0]) if rows else ClubSettings()


async def upsert_club_settings(tx: Transaction, club_id: int, settings: ClubSettings) -> None:
    sql = "INSERT OR REPLACE INTO club_settings (club_id, settings) VALUES (?, ?)"
    await tx.execute(sql, club_id, documents.serialize_document(settings))
