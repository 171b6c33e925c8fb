"""A record of requested and acknowledged writes, which is verified against the bot's database."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from tests.support.loopback.exchange import Exchange
from tests.support.loopback.process import BotProcess

Key = tuple[object, ...]


class _WriteKind(NamedTuple):
    """The storage of one kind of write. `key`, `value` and `where` are SQL on the row `new`."""

    table: str
    key: str
    value: str
    where: str = "true"


_KINDS = {
    "rating": _WriteKind("ratings", "new.person_id, new.film_id", "new.stars", "new.place != 0"),
    "vote": _WriteKind("votes", "new.person_id, new.poll_id", "new.slot"),
    "poll": _WriteKind("polls", "new.club_id, new.rules ->> 'question'", "new.state"),
    "night": _WriteKind("nights", "new.club_id, new.plan ->> 'name'", "new.state != 'draft'"),
    "reveal": _WriteKind("nights", "new.club_id, new.id", "new.state = 'over'"),
    "answer": _WriteKind("rsvps", "new.person_id, new.night_id", "new.answer"),
    "diary": _WriteKind("diaries", "new.person_id, new.username", "true"),
}
_TOTALS_SQL = """
    SELECT 'total', id, (SELECT count(*) FROM ratings WHERE person_id = people.id) FROM people
    UNION ALL SELECT 'total', file_name, (
        SELECT count(*) FROM sheet_nights WHERE sheet_id = sheets.id
    ) FROM sheets WHERE imported_at NOT NULL
"""
"""Counts each person's ratings and each sheet's nights. An erased person has no row."""
_DATE_TICKS_SQL = "SELECT 'answer', person_id, night_id, 'yes' FROM date_ticks"
"""Read before `rsvps`, because these rows can become RSVPs while verification is running."""


def add_journal(database: Path) -> None:
    """Add triggers that append each write to a `journal` table within the same transaction."""
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("CREATE TABLE journal (kind, owner, item, value)")
        for name, kind in _KINDS.items():
            for event in ("INSERT", "UPDATE"):
                connection.execute(
                    f"""
                    CREATE TRIGGER journal_{name}_{event} AFTER {event} ON {kind.table}
                    WHEN {kind.where} BEGIN
                        INSERT INTO journal (kind, owner, item, value)
                        VALUES ('{name}', {kind.key}, {kind.value});
                    END
                    """
                )


@dataclass
class _Write:
    value: object
    acknowledged: bool = False
    superseded: bool = False
    """True if the key's next write was sent before this one's reply, so may validly replace it."""


class Ledger:
    """The writes sent for each key. A key is a kind followed by that kind's `key` columns."""

    def __init__(self) -> None:
        self.acknowledged_count = 0
        self.lost: set[tuple[Key, int]] = set()
        """The key of each lost write, and its index among that key's writes."""
        self.half_applied: set[Key] = set()
        self._writes = defaultdict[Key, list[_Write]](list)

    async def track_write(self, exchange: Exchange, key: Key, value: object) -> Exchange:
        """Record a write of `value` to `key`, await its reply, and return `exchange`."""
        write = _Write(value)
        self._writes[key].append(write)
        await exchange
        write.acknowledged = exchange.succeeded
        write.superseded = self._writes[key][-1] is not write
        self.acknowledged_count += write.acknowledged
        return exchange

    def set_initial_value(self, key: Key, value: object) -> None:
        """Record that `key` holds `value` before its first write."""
        self._writes[key].append(_Write(value, acknowledged=True))

    def verify_database(self, bot: BotProcess) -> None:
        """Check that each key holds its last acknowledged value or a later, unacknowledged one.

        Violations are added to `lost`, and totals that match no write to `half_applied`.
        """
        queries = [
            f"SELECT '{name}', {kind.key}, {kind.value} FROM {kind.table} new WHERE {kind.where}"
            for name, kind in _KINDS.items()
        ]
        stored_values = {
            row[:-1]: row[-1]
            for sql in (_DATE_TICKS_SQL, *queries, _TOTALS_SQL)
            for row in bot.query_database(sql)
        }
        for key, writes in self._writes.items():
            values, value = [write.value for write in writes], stored_values.get(key)
            last_acknowledged_index = max(
                (n for n, write in enumerate(writes) if write.acknowledged), default=None
            )
            if (
                last_acknowledged_index is not None
                and value not in values[last_acknowledged_index:]
            ):
                if (key, last_acknowledged_index) not in self.lost:
                    print(
                        f"Lost: {key} holds {value} after {writes[last_acknowledged_index:]}",
                        flush=True,
                    )
                self.lost.add((key, last_acknowledged_index))
            if key[0] == "total" and value not in (None, *values):
                self.half_applied.add(key)

    def verify_journal(self, bot: BotProcess) -> None:
        """Add to `lost` each acknowledged write that the journal lacks or has out of order."""
        journal = defaultdict[Key, list[object]](list)
        for row in bot.query_database(
            "SELECT kind, owner, item, value FROM journal ORDER BY rowid"
        ):
            journal[row[:-1]].append(row[-1])
        for key, writes in self._writes.items():
            if key[0] not in _KINDS:
                continue
            expected_writes = [
                (n, w.value) for n, w in enumerate(writes) if w.acknowledged and not w.superseded
            ]
            committed = journal[key]
            # Repeated writes of the same value may produce a single journal row.
            for value, repeats in groupby(expected_writes, key=lambda write: write[1]):
                if value in committed:
                    committed = committed[committed.index(value) + 1 :]
                else:
                    self.lost |= {(key, position) for position, _ in repeats}
