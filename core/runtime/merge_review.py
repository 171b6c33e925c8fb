"""Reversing the film merges that the installed catalogue no longer supports."""

from collections.abc import Callable, Sequence

from core.catalogue.film import Film
from core.catalogue.identity import (
    MAX_RELEASE_DELAY,
    IdentityResult,
    are_different,
    are_years_compatible,
    compare_films,
    has_common_external_id,
)
from core.storage.engine.database import Transaction
from core.storage.queries import films
from core.storage.queries.catalogue import merge_log, merging
from core.storage.queries.catalogue.merge_log import Merge
from core.titles.variants import are_title_variants

type EntryFinder = Callable[[Film], Film | None]
"""Returns the catalogue entry that matches a stored film, or None."""


def find_refuted_merges(merges: Sequence[Merge], find_entry: EntryFinder) -> list[Merge]:
    """Return each refuted merge together with the other merges into its target, in order.

    The log of each merge depends on the earlier ones. Reconciliation redoes the valid merges.
    """
    target_ids = {merge.target.id for merge in merges if _is_refuted(merge, find_entry)}
    return [merge for merge in merges if merge.target.id in target_ids]


def _is_refuted(merge: Merge, find_entry: EntryFinder) -> bool:
    source, entry = merge.source, find_entry(merge.target)
    if entry and source.id < 0 and _is_confirmed(source, entry):
        return False
    if source_entry := find_entry(source):
        return source_entry != entry
    if entry is None:
        return False
    if are_different(source, entry):
        return True
    # A catalogue without ids, a longer title or a postponed release does not refute a merge.
    lacks_ids = not (entry.wikidata_id or entry.imdb_id or entry.tmdb_id)
    if has_common_external_id(source, merge.target if lacks_ids else entry):
        return False
    return not (
        are_title_variants(source.title, entry.title)
        and are_years_compatible(source, entry, MAX_RELEASE_DELAY)
    )


def _is_confirmed(source: Film, entry: Film) -> bool:
    """Return True if `entry` matches `source` and its external ids, so no search is needed."""
    has_external_id = source.imdb_id or source.tmdb_id
    return compare_films(source, entry) is IdentityResult.SAME and (
        not has_external_id or has_common_external_id(source, entry)
    )


async def revert_merges(tx: Transaction, merges: Sequence[Merge]) -> list[int]:
    """Reverse `merges`, ordered latest first, and return the ids of the restored films."""
    if not merges:
        return []
    tables = await merge_log.list_film_tables(tx)
    restored_ids, duplicates = [], {}
    for merge in merges:
        source = merge.source
        await merging.delete_redirects(tx, [source.id])
        if stored_films := await films.list_films_by_ids(tx, [source.id]):
            source = await films.insert_film_with_new_id(tx, source)
            if (
                stored_films[0] == merge.source
                or compare_films(merge.source, stored_films[0]) is IdentityResult.SAME
            ):
                duplicates[source.id] = merge.source.id
        else:
            await films.insert_missing_films(tx, [source])
        await merge_log.revert_merge(tx, tables, merge.id, source.id)
        restored_ids.append(source.id)
    await merging.merge_films(tx, duplicates)
    await films.delete_unreferenced_films(
        tx, [*restored_ids, *(merge.target.id for merge in merges)]
    )
    return restored_ids
