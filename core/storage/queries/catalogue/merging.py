"""Merging films: moving all rows that refer to one film id to another, and redirecting ids."""

from collections import defaultdict
from collections.abc import Mapping

from core.storage.engine.change_capture import suspend_capture
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import films
from core.storage.queries.catalogue import merge_log

# In each statement ?1 is the source film and ?2 the target.
_MOVE = "UPDATE OR IGNORE {table} SET {column} = ?2 WHERE {column} = ?1"

# Rows that still have the source id after the move belong to people who rated both films. If both
# films have a row with the same key, the later is kept; a row that only one film has is also kept.
_IS_SOURCE_LATER = """(
    SELECT (ifnull(old.rated_at, 0), old.ordinal) > (ifnull(new.rated_at, 0), new.ordinal)
    FROM ratings AS old JOIN ratings AS new USING (person_id)
    WHERE person_id = excluded.person_id AND old.film_id = ?1 AND new.film_id = ?2
)"""
_MERGE_RATINGS = (
    f"""
    INSERT INTO notes (person_id, film_id, place, text)
    SELECT person_id, ?2, notes.place, text
    FROM ratings CROSS JOIN notes USING (person_id, film_id) WHERE film_id = ?1
    ON CONFLICT DO UPDATE SET text = excluded.text WHERE {_IS_SOURCE_LATER}
    """,
    f"""
    INSERT INTO club_ratings (person_id, film_id, club_id, stars, rated_at, first_rated_at)
    SELECT person_id, ?2, club_id, c.stars, c.rated_at, first_rated_at
    FROM ratings CROSS JOIN club_ratings AS c USING (person_id, film_id) WHERE film_id = ?1
    ON CONFLICT DO UPDATE SET stars = excluded.stars, rated_at = excluded.rated_at
    WHERE excluded.rated_at > rated_at OR (excluded.rated_at = rated_at AND {_IS_SOURCE_LATER})
    """,
    f"""
    INSERT INTO ratings (person_id, film_id, stars, rated_at, place, predicted, ordinal)
    SELECT person_id, ?2, stars, rated_at, place, predicted, ordinal
    FROM ratings WHERE film_id = ?1
    ON CONFLICT DO UPDATE SET stars = excluded.stars, rated_at = excluded.rated_at,
        place = excluded.place, ordinal = excluded.ordinal
    WHERE {_IS_SOURCE_LATER}
    """,
    # Undo data would otherwise be deleted with the source's rating.
    *(
        _MOVE.format(table=table, column="film_id")
        + " AND person_id IN (SELECT person_id FROM ratings WHERE film_id = ?1)"
        for table in ("imported_ratings", "diary_ratings")
    ),
)


async def merge_films(tx: Transaction, targets: Mapping[int, int]) -> None:
    """Merge each source id of `targets` into its target id, and log how to reverse that.

    The targets must be stored, and none of them may be a source.
    """
    if not targets:
        return
    tables = await merge_log.list_film_tables(tx)
    for batch in _split_by_target(targets):
        merges = await merge_log.record_rows_before(tx, tables, batch)
        await move_films(tx, batch)
        await merge_log.record_rows_after(tx, tables, merges)


def _split_by_target(targets: Mapping[int, int]) -> list[dict[int, int]]:
    """Split `targets` into batches that have each target once, so that its log is sequential."""
    batches = defaultdict[int, dict[int, int]](dict)
    source_counts = defaultdict[int, int](int)
    for source_id, target_id in targets.items():
        batches[source_counts[target_id]][source_id] = target_id
        source_counts[target_id] += 1
    return [*batches.values()]


async def move_films(tx: Transaction, targets: Mapping[int, int]) -> None:
    """Move rows from each source id of `targets` to its target id, without logging the merge.

    Use `merge_films` if a target may already have rows. A colliding row outside
    `merge_log.DEDUPLICATED_TABLES` is not moved, and prevents the deletion of its film.
    """
    if not targets:
        return
    pairs = list(targets.items())
    # `added_films` and `hidden_films` apply only to films that the catalogue lacks.
    catalogued_source_ids = [(source_id,) for source_id, target_id in pairs if target_id > 0]
    await tx.execute_many("DELETE FROM added_films WHERE film_id = ?", catalogued_source_ids)
    await tx.execute_many("DELETE FROM hidden_films WHERE film_id = ?", catalogued_source_ids)
    for table, column, _ in await films.list_film_references(tx):
        await tx.execute_many(_MOVE.format(table=table, column=column), pairs)
    for statement in _MERGE_RATINGS:
        await tx.execute_many(statement, pairs)
    for table in merge_log.DEDUPLICATED_TABLES:
        await tx.execute_many(
            f"DELETE FROM {table} WHERE film_id = ?", [(source_id,) for source_id in targets]
        )
    await films.delete_unreferenced_films(tx, list(targets))
    await tx.execute_many(
        "INSERT OR REPLACE INTO merged_films (old_id, film_id) VALUES (?, ?)", pairs
    )


async def merge_stale_films(tx: Transaction) -> None:
    """Redo the merge of each film that `tx` reinserted for a command that started before it."""
    if await tx.fetch_all("SELECT 1 FROM stale_films LIMIT 1"):
        sql = "SELECT old_id, film_id FROM stale_films CROSS JOIN merged_films ON old_id = id"
        async with suspend_capture(tx):
            await merge_films(tx, dict(await tx.fetch_all(sql)))
        await tx.execute("DELETE FROM stale_films")


async def replace_unreferenced_film(tx: Transaction, old_id: int, new_id: int) -> None:
    """Delete added film `old_id` if it is unreferenced, and redirect its buttons to `new_id`."""
    redirect_rows = await tx.fetch_all("SELECT old_id FROM merged_films WHERE film_id = ?", old_id)
    await films.delete_unreferenced_films(tx, [old_id])
    if not await films.list_films_by_ids(tx, [old_id]):
        await tx.execute_many(
            "INSERT INTO merged_films (old_id, film_id) VALUES (?, ?)",
            [(redirected_id, new_id) for (redirected_id,) in [*redirect_rows, (old_id,)]],
        )


async def resolve_film_id(db: Reader, film_id: int) -> int:
    """Return the id that `film_id` was merged into, or `film_id` itself."""
    rows = await db.fetch_all("SELECT film_id FROM merged_films WHERE old_id = ?", film_id)
    return int(rows[0][0]) if rows else film_id


async def list_redirected_catalogue_ids(db: Reader) -> list[int]:
    return [
        old_id
        for (old_id,) in await db.fetch_all("SELECT old_id FROM merged_films WHERE old_id > 0")
    ]


async def delete_redirects(tx: Transaction, old_ids: list[int]) -> None:
    await tx.execute_many(
        "DELETE FROM merged_films WHERE old_id = ?", [(old_id,) for old_id in old_ids]
    )
