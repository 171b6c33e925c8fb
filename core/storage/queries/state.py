"""The `state` table, a key-value store for the application's internal state."""

from core.storage.engine.database import Reader, Transaction


async def get_state_value(db: Reader, key: str) -> str | int | None:
    rows = await db.fetch_all("SELECT value FROM state WHERE key = ?", key)
    return rows[0][0] if rows else None


async def set_state_value(tx: Transaction, key: str, value: str | int) -> None:
    await tx.execute("INSERT OR REPLACE INTO state (key, value) VALUES (?, ?)", key, value)


async def delete_state_value(tx: Transaction, key: str) -> None:
    await tx.execute("DELETE FROM state WHERE key = ?", key)
