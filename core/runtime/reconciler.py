"""Reconciliation of stored films with the installed catalogue, without loss of users' data."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from core.catalogue.catalogue import Catalogue
from core.catalogue.entry_lookup import find_catalogue_entry
from core.catalogue.film import Film
from core.catalogue.identity import are_different, has_common_external_id
from core.catalogue.title_overrides import RetitledCatalogue
from core.recommend.arrays import Ints
from core.runtime.active_dataset import ActiveDataset
from core.runtime.merge_review import EntryFinder, find_refuted_merges, revert_merges
from core.storage.engine.change_capture import suspend_capture
from core.storage.engine.database import Database, Reader, Transaction
from core.storage.queries import films
from core.storage.queries.catalogue import lookup_history, merge_log, merging

log = logging.getLogger(__name__)

_KEY_DTYPE = "<i8"
_BATCH_SIZE = 500


@dataclass
class _ReconciliationPlan:
    displaced: list[Film] = field(default_factory=list)
    """Stored films whose ids the catalogue assigns to different films."""
    dropped: list[Film] = field(default_factory=list)
    """Stored films of an earlier catalogue that this one lacks."""
    entries: list[Film] = field(default_factory=list)
    """Catalogue entries to insert or update."""
    moves: dict[int, int] = field(default_factory=dict)


"""The catalogue id into which each stored film is merged, by stored id."""


class Reconciler:
    def __init__(self, db: Database, active_dataset: ActiveDataset) -> None:
        self._db = db
        self._active_dataset = active_dataset
        self._lock = asyncio.Lock()
        db.before_commit = merging.merge_stale_films

    async def reconcile_films(self) -> None:
        """Update the stored films to match the installed dataset, and make that dataset current.

        The update is one transaction, so it can be retried after a failure or a crash.
        """
        async with self._lock:
            active_dataset = source = self._active_dataset
            if active_dataset.is_outdated:
                source = await ActiveDataset.open(active_dataset.catalogue_dir)
            titles = await lookup_history.list_release_titles(self._db)
            catalogue = await asyncio.to_thread(
                RetitledCatalogue.from_catalogue, source.current.catalogue, titles
            )
            await asyncio.to_thread(source.preload_caches, catalogue)
            known_keys = await lookup_history.get_known_film_keys(self._db)
            find_entry = _build_entry_finder(catalogue, known_keys)
            find_any_entry = cache(partial(find_catalogue_entry, catalogue))
            # Warm the finders' caches before the transaction, to hold the write lock briefly.
            merges = await merge_log.list_merges(self._db)
            await asyncio.to_thread(find_refuted_merges, merges, find_any_entry)
            await asyncio.to_thread(
                list, map(find_entry, await _list_mismatched_films(self._db, catalogue))
            )
            updated_keys = await asyncio.to_thread(_merge_catalogue_keys, catalogue, known_keys)
            async with self._db.begin_transaction() as tx, suspend_capture(tx):
                await _apply_reconciliation(tx, catalogue, find_entry, find_any_entry)
                if updated_keys != known_keys:
                    await lookup_history.set_known_film_keys(tx, updated_keys)
            active_dataset.switch_dataset(source, catalogue)
            log.info("The catalogue is %s: %d films.", active_dataset.current.name, len(catalogue))


async def _apply_reconciliation(
    tx: Transaction, catalogue: Catalogue, find_entry: EntryFinder, find_any_entry: EntryFinder
) -> None:
    """Revert refuted merges, then merge each stored film into its entry in `catalogue`.

    Unlike `find_entry`, `find_any_entry` treats every entry of `catalogue` as new.
    """
    merges = await merge_log.list_merges(tx)
    refuted_merges = await asyncio.to_thread(find_refuted_merges, merges, find_any_entry)
    restored_ids = set(await revert_merges(tx, refuted_merges))
    stored_films = await _list_mismatched_films(tx, catalogue)
    entries = await asyncio.to_thread(
        lambda: {
            film: (find_any_entry if film.id in restored_ids else find_entry)(film)
            for film in stored_films
        }
    )
    entries |= dict.fromkeys(_find_conflicting_matches(entries))
    entries |= dict.fromkeys(await _find_distinct_films(tx, entries))
    plan = await asyncio.to_thread(_build_plan, entries, catalogue)
    # Move displaced films to temporary ids first, because two films may have swapped ids.
    temporary_ids = {
        film.id: (await films.insert_film_with_new_id(tx, film)).id for film in plan.displaced
    }
    await merging.move_films(tx, temporary_ids)
    redirected_ids = await merging.list_redirected_catalogue_ids(tx)
    await merging.delete_redirects(tx, [*filter(catalogue.get, redirected_ids)])
    await films.upsert_catalogue_entries(tx, plan.entries)
    await merging.merge_films(
        tx, {temporary_ids.get(old_id, old_id): new_id for old_id, new_id in plan.moves.items()}
    )
    await films.mark_dropped_films(tx, plan.dropped)
    if refuted_merges:
        log.info("%d film merges were reversed.", len(refuted_merges))
    if plan.moves:
        log.info("%d stored films were merged into their catalogue entries.", len(plan.moves))


def _find_conflicting_matches(entries: Mapping[Film, Film | None]) -> list[Film]:
    """Return the films that match an entry by title alone, and differ from another match of it."""
    films_by_entry = defaultdict(list)
    for film, entry in entries.items():
        if entry:
            films_by_entry[entry].append(film)
    return [
        film
        for entry, matching_films in films_by_entry.items()
        for film in matching_films
        if film.id != entry.id
        and any(are_different(film, other) for other in matching_films if other != film)
        and not has_common_external_id(film, entry)
    ]


async def _list_mismatched_films(db: Reader, catalogue: Catalogue) -> list[Film]:
    """Return the stored films whose id is missing from `catalogue` or has a different entry."""
    mismatched_films = []
    # One query would allocate 70 MB on a large install, which Python does not return to the OS.
    async for batch in films.iter_film_batches(db, _BATCH_SIZE):
        mismatched_films += [film for film in batch if catalogue.get(film.id) != film]
        await asyncio.sleep(0)
    return mismatched_films


async def _find_distinct_films(db: Reader, entries: Mapping[Film, Film | None]) -> list[Film]:
    """Return the added films that must not be merged into their entries.

    A film whose match is uncertain (another year and no IMDb id) is distinct if someone rated both
    it and another match of the same entry, such as Alone (2019) and Alone (2020).
    """
    films_by_entry = defaultdict(list)
    for film, entry in entries.items():
        if entry and film.id < 0:
            films_by_entry[entry.id, film.year == entry.year or bool(film.imdb_id)].append(film)
    distinct_films = []
    for (entry_id, is_certain), matching_films in films_by_entry.items():
        if not is_certain:
            competing_films = [*matching_films, *films_by_entry.get((entry_id, True), ())]
            distinct_films += [
                film
                for film in matching_films
                if await _has_common_rater(db, film, competing_films)
            ]
    return distinct_films


async def _has_common_rater(db: Reader, film: Film, other_films: list[Film]) -> bool:
    ids = [other.id for other in other_films if other != film]
    return bool(ids) and await lookup_history.has_common_rater(db, film.id, ids)


def _build_plan(entries: Mapping[Film, Film | None], catalogue: Catalogue) -> _ReconciliationPlan:
    plan = _ReconciliationPlan()
    for film, entry in entries.items():
        if entry and entry != film:
            plan.entries.append(entry)
        if entry and entry.id == film.id:
            continue
        if catalogue.get(film.id):
            plan.displaced.append(film)
        elif film.id > 0 and not entry:
            plan.dropped.append(film)
        if entry:
            plan.moves[film.id] = entry.id
    return plan


def _build_entry_finder(catalogue: Catalogue, known_keys: bytes) -> EntryFinder:
    """Return a memoized finder that treats the entries absent from `known_keys` as new."""
    keys = np.frombuffer(known_keys, _KEY_DTYPE)

    def is_new(entry: Film) -> bool:
        key = _compute_film_keys(np.array([entry.id]), np.array([entry.year or 0]))
        return bool(keys.searchsorted(key) == keys.searchsorted(key, "right"))

    return cache(partial(find_catalogue_entry, catalogue, is_new=is_new))


def _merge_catalogue_keys(catalogue: Catalogue, known_keys: bytes) -> bytes:
    keys = _compute_film_keys(catalogue.columns.ids, catalogue.columns.years)
    return np.union1d(np.frombuffer(known_keys, _KEY_DTYPE), keys).astype(_KEY_DTYPE).tobytes()


def _compute_film_keys(ids: Ints, years: Ints) -> Ints:
    """Combine ids and years into keys, since two catalogues can use one id for different films."""
    keys: Ints = ids.astype(np.int64) * 10_000 + years
    return keys
