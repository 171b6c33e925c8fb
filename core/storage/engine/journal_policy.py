"""Which row changes count as withdrawals, and so are replayed on a restored backup.

Deleting a row of any table with a `person_id` column is a withdrawal by default, so a new feature
is covered automatically. `POLICIES` lists only the tables that differ from that default.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from core.storage.engine.connections import Reader
from core.storage.engine.journal import compute_fingerprint

OWNER_COLUMN = "person_id"


@dataclass(frozen=True, slots=True)
class Policy:
    """Which changes to a table are journaled, in addition to deletions."""

    copied_columns: tuple[str, ...] = ()
    """Columns whose new values are journaled and replayed. Never list a column of users' text."""
    copy_condition: str = "true"
    """An SQL condition on the changed row. If it is false, `copied_columns` are not journaled."""
    cleared_columns: Mapping[str, str | None] = field(default_factory=dict)
    """Columns mapped to the placeholder that a replay sets if they were overwritten."""
    identity_columns: tuple[str, ...] = ()
    """Columns whose overwriting is journaled as a deletion of the row."""
    records_inserts: bool = False
    """True if an inserted row is itself a withdrawal. All columns but the owner are journaled."""
    has_fixed_owner: bool = True
    """False if a backup can have another `person_id` in the same row."""


POLICIES = {
    # A replay narrows sharing but never widens it; see `journal_replay`.
    "memberships": Policy(copied_columns=("sharing",)),
    # A replayed rating must stay sealed even if the backup lacks its night.
    "seals": Policy(records_inserts=True),
    "ratings": Policy(copied_columns=("stars", "rated_at", "place")),
    "club_ratings": Policy(copied_columns=("stars", "rated_at")),
    "notes": Policy(identity_columns=("text",)),
    "marks": Policy(copied_columns=("place",)),
    "unratings": Policy(records_inserts=True),
    "nominations": Policy(cleared_columns={"pitch": None}),
    "rsvps": Policy(copied_columns=("answer",)),
    "diaries": Policy(identity_columns=("username",)),
    "posted_entries": Policy(
        copied_columns=("stars", "has_spoilers"), cleared_columns={"review": ""}
    ),
    "hidden_films": Policy(records_inserts=True),
    "sheets": Policy(),
    # A restore loses accepted ratings, so an acceptance is not replayed and can be given again.
    "sheet_columns": Policy(
        copied_columns=("reply",),
        copy_condition="reply = 'declined'",
        cleared_columns={OWNER_COLUMN: None},
        has_fixed_owner=False,
    ),
}

EXEMPT_TABLES = frozenset({"drafts", "imported_ratings", "imported_marks", "merged_rows"})
"""Private undo data, which is deleted with the rows that it describes."""


@dataclass(frozen=True, slots=True)
class ForeignKey:
    parent_table: str
    columns: tuple[str, ...]
    parent_columns: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class JournaledTable:
    name: str
    policy: Policy
    column_types: Mapping[str, str]
    key_columns: tuple[str, ...]
    cascading_keys: tuple[ForeignKey, ...]

    @property
    def has_owner(self) -> bool:
        return self.policy.has_fixed_owner and OWNER_COLUMN in self.column_types

    @property
    def watched_columns(self) -> tuple[str, ...]:
        policy = self.policy
        return (*policy.copied_columns, *policy.cleared_columns, *policy.identity_columns)

    def hash_key(self, row: Mapping[str, object]) -> bytes:
        return compute_fingerprint(self.name, *(row[column] for column in self.key_columns))

    def build_parent_condition(self, alias: str) -> str:
        """Return an SQL condition that is true if all cascading parents of row `alias` exist."""
        conditions = [
            f"""({alias}.{key.columns[0]} IS NULL OR EXISTS (
                SELECT 1 FROM {key.parent_table} AS parent
                WHERE {format_row_value("parent", key.parent_columns)}
                    = {format_row_value(alias, key.columns)}
            ))"""
            for key in self.cascading_keys
            if self.has_owner or key.columns != (OWNER_COLUMN,)
        ]
        return " AND ".join(conditions) or "true"


def format_row_value(alias: str, columns: tuple[str, ...]) -> str:
    """Return an SQL row value, such as `(old.person_id, old.film_id)`."""
    return f"({', '.join(f'{alias}.{column}' for column in columns)})"


def hash_owner(person_id: int) -> bytes:
    return compute_fingerprint("owner", person_id)


async def read_journaled_tables(db: Reader) -> dict[str, JournaledTable]:
    """Return the schema and policy of each journaled table, by name."""
    column_types = defaultdict[str, dict[str, str]](dict)
    key_columns = defaultdict[str, tuple[str, ...]](tuple)
    for table, column, column_type, key_index in await db.fetch_all(
        """
        SELECT t.name, c.name, c.type, c.pk FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
        WHERE t.type = 'table' ORDER BY c.pk
        """
    ):
        column_types[table][column] = column_type
        key_columns[table] += (column,) if key_index else ()
    cascading_keys = defaultdict[str, list[ForeignKey]](list)
    for table, parent, columns, parent_columns in await db.fetch_all(
        """
        SELECT t.name, k."table", group_concat(k."from"), group_concat(k."to")
        FROM sqlite_schema AS t, pragma_foreign_key_list(t.name) AS k
        WHERE t.type = 'table' AND k.on_delete = 'CASCADE' GROUP BY t.name, k.id
        """
    ):
        referenced_columns = (
            tuple(parent_columns.split(",")) if parent_columns else key_columns[parent]
        )
        cascading_keys[table].append(
            ForeignKey(parent, tuple(columns.split(",")), referenced_columns)
        )
    return {
        name: JournaledTable(
            name,
            POLICIES.get(name, Policy()),
            types,
            key_columns[name] or tuple(types),
            tuple(cascading_keys[name]),
        )
        for name, types in column_types.items()
        if name in POLICIES or (OWNER_COLUMN in types and name not in EXEMPT_TABLES)
    }
