"""In-memory cache invalidation for changes that this process makes to `people` and `clubs`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal
from weakref import WeakValueDictionary

from core.storage.engine.connections import Row, Transaction

type VersionedTable = Literal["people", "clubs"]

_EVENTS = {"INSERT": "new", "UPDATE": "new", "DELETE": "old"}

INSTALL_SCRIPT = """
    CREATE TEMP TABLE changed_versions (table_name, id, PRIMARY KEY (table_name, id)) WITHOUT ROWID;
""" + "".join(
    f"""
    CREATE TEMP TRIGGER "watch {event} {table}" AFTER {event} ON main.{table} BEGIN
        INSERT INTO changed_versions VALUES ('{table}', {row}.id) ON CONFLICT DO NOTHING;
    END;
    """
    for table in ("people", "clubs")
    for event, row in _EVENTS.items()
)
"""The temporary table and triggers, to be executed once on the writer's connection."""


@dataclass(slots=True, weakref_slot=True)
class VersionWatch:
    is_current: bool = True
    """Set to False when a transaction changes the row, before that transaction's caller resumes."""


class VersionWatches:
    def __init__(self) -> None:
        self._watches = WeakValueDictionary[Row, VersionWatch]()

    def get_watch(self, table: VersionedTable, row_id: int) -> VersionWatch:
        """Return the row's watch. Call it before reading the cache version, to miss no commit."""
        return self._watches.setdefault((table, row_id), VersionWatch())

    def invalidate_watches(self, keys: Iterable[Row]) -> None:
        for key in keys:
            if watch := self._watches.pop(key, None):
                watch.is_current = False


async def pop_changed_keys(tx: Transaction) -> list[Row]:
    """Return the table and id of each person and club that `tx` has changed."""
    return await tx.fetch_all("DELETE FROM changed_versions RETURNING table_name, id")
