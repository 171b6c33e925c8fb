"""Snapshots of one person's rows for one film, used to undo a command on the wrong film."""

import json
from typing import NamedTuple

from core.catalogue.film import Film
from core.models.drafts import FilmChange, FilmSnapshot
from core.models.polls import PollTransition
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import films
from core.storage.queries.catalogue import merge_log
from core.storage.queries.polls import polls


class _SnapshotTable(NamedTuple):
    parent: str | None = None
    """The table whose deletions cascade to this one."""
    restore_condition: str = "true"
    """An SQL condition that is false for a row whose membership or import no longer exists."""
    row_condition: str = "person_id = ?1 AND film_id = ?2"


_IMPORT_EXISTS = "import_id IN (SELECT id FROM imports)"

# Parents come first.
_TABLES = {
    "ratings": _SnapshotTable(),
    "marks": _SnapshotTable(),
    "added_films": _SnapshotTable(),
    "nominations": _SnapshotTable(),
    "notes": _SnapshotTable("ratings"),
    "confined_ratings": _SnapshotTable("ratings"),
    "club_ratings": _SnapshotTable(
        "ratings", "(club_id, person_id) IN (SELECT club_id, person_id FROM memberships)"
    ),
    "imported_ratings": _SnapshotTable("ratings", _IMPORT_EXISTS),
    "diary_ratings": _SnapshotTable("ratings"),
    "viewings": _SnapshotTable("ratings", f"(import_id IS NULL OR {_IMPORT_EXISTS})"),
    "imported_marks": _SnapshotTable("marks", _IMPORT_EXISTS),
    "ballot_entries": _SnapshotTable(
        row_condition="film_id = ?2 AND poll_id IN (SELECT id FROM polls WHERE creator_id = ?1 "
        f"AND {polls.build_transition_condition(PollTransition.EDIT)})"
    ),
}

_USER_EDITED_TABLES = ("ratings", "notes", "marks", "nominations", "ballot_entries")
"""The tables that users edit. The others also change when a member leaves or an import expires."""

_IGNORED_COLUMNS = ("place", "checked_at")
"""Leaving a club changes `place`, and the daily membership check changes `checked_at`."""


async def read_film_snapshot(db: Reader, person_id: int, film_id: int) -> FilmSnapshot:
    """Return the rows by table. It takes only two queries, as each typed title needs two calls."""
    columns = await db.fetch_all(
        """
        SELECT requested.value, columns.name, columns.type
        FROM json_each(?) AS requested, pragma_table_info(requested.value) AS columns
        """,
        json.dumps([*_TABLES]),
    )
    json_pairs: dict[str, list[str]] = {name: [] for name in _TABLES}
    for name, column, column_type in columns:
        # `json_object` would round a REAL to 15 significant digits.
        value = f"json(lower(quote({column})))" if column_type == "REAL" else column
        json_pairs[name].append(f"'{column}', {value}")
    sql = " UNION ALL ".join(
        f"SELECT '{name}', json_object({', '.join(json_pairs[name])}) "
        f"FROM {name} WHERE {table.row_condition}"
        for name, table in _TABLES.items()
    )
    snapshot: FilmSnapshot = {}
    for name, row in await db.fetch_all(sql, person_id, film_id):
        snapshot.setdefault(name, []).append(json.loads(row))
    return snapshot


def are_snapshots_equivalent(first: FilmSnapshot, second: FilmSnapshot) -> bool:
    """Return True if the snapshots are equal in all the data that the person edits."""
    return _extract_user_edits(first) == _extract_user_edits(second)


def _extract_user_edits(snapshot: FilmSnapshot) -> FilmSnapshot:
    ignored_values = dict.fromkeys(_IGNORED_COLUMNS)
    return {
        table: [row | ignored_values for row in snapshot.get(table, [])]
        for table in _USER_EDITED_TABLES
    }


async def revert_film_change(tx: Transaction, person_id: int, change: FilmChange) -> None:
    """Restore the person's rows for `change.film` to the snapshot `change.before`."""
    film, before = change.film, change.before
    nomination_club_ids = await _list_nomination_club_ids(tx, person_id, film)
    await films.insert_missing_films(tx, [film])
    changed_tables = {name for name in _TABLES if before.get(name) != change.after.get(name)}
    async with merge_log.preserve_log(tx, person_id, [film.id]):
        for name, table in _TABLES.items():
            if name in changed_tables or table.parent in changed_tables:
                await tx.execute(
                    f"DELETE FROM {name} WHERE {table.row_condition}", person_id, film.id
                )
                for row in before.get(name, []):
                    values = ", ".join(f"? AS {column}" for column in row)
                    await tx.execute(
                        f"INSERT INTO {name} ({', '.join(row)}) "
                        f"SELECT * FROM (SELECT {values}) WHERE {table.restore_condition}",
                        *row.values(),
                    )
    for club_id in nomination_club_ids - await _list_nomination_club_ids(tx, person_id, film):
        await polls.withdraw_ballot_entries(tx, club_id, [film.id])
    await films.delete_unreferenced_films(tx, [film.id])


async def _list_nomination_club_ids(db: Reader, person_id: int, film: Film) -> set[int]:
    sql = "SELECT club_id FROM backlog WHERE person_id = ? AND film_id = ?"
    return {club_id for (club_id,) in await db.fetch_all(sql, person_id, film.id)}
