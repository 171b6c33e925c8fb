"""Data withdrawals for a whole person or membership, and journal replay after a restore.

Withdrawals of single rows are recorded by `core.storage.engine.change_capture`.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from enum import StrEnum

from core.durations import DAY
from core.errors import StorageError
from core.models.people import SharingLevel
from core.services.service import Service
from core.storage.engine.change_capture import suspend_capture
from core.storage.engine.database import Database, Transaction
from core.storage.engine.journal import LAST_APPLIED_KEY, Journal, compute_fingerprint
from core.storage.engine.journal_policy import hash_owner
from core.storage.queries import films, state
from core.storage.queries.clubs import participation, people
from core.storage.queries.imports import diaries, diary_posts
from core.storage.queries.nights import nights
from core.storage.restore import recovery
from core.storage.restore.journal_replay import replay_row_changes

MAX_INLINE_REBUILD_BYTES = 8 * 2**20
"""The largest database that is rebuilt (vacuumed) synchronously, during a member's request."""

ORPHANED_SEAL_SECONDS = 7 * DAY
"""How long after its start a seal lasts if a restore has lost the night that would reveal it."""

_REBUILT_KEY = "rebuilt_since_erasure"
_UNFINISHED_REPLAY_KEY = "unfinished_replay_after"


class Withdrawal(StrEnum):
    """A kind of withdrawal. The values are persisted, as input to the journal's fingerprints."""

    ERASE = "erase"
    LEAVE = "leave"
    UNSHARE = "unshare"
    UNFOLLOW = "unfollow"
    UNPOST = "unpost"


class WithdrawalService(Service):
    async def apply_withdrawal(self, kind: Withdrawal, *ids: int) -> bool:
        """Apply a withdrawal and record it in the journal. Return False if nothing changed.

        `ids` is (club id, person id) if `kind` concerns a club, and otherwise the person id alone.
        """
        number = None
        try:
            async with self._db.begin_transaction() as tx:
                has_changed = await _HANDLERS[kind](tx, *ids)
                # Write the journal before the commit, so that startup can finish after a crash.
                last_applied = int(await state.get_state_value(tx, LAST_APPLIED_KEY) or 0)
                number = await Journal(self._db.path).add_withdrawal(
                    compute_fingerprint(kind, *ids), after_number=last_applied
                )
                await state.set_state_value(tx, LAST_APPLIED_KEY, number)
        except StorageError:
            if number:  # Remove the journal entry, as the member is told that nothing was saved.
                await Journal(self._db.path).delete_withdrawal(number)
            raise
        if kind is Withdrawal.ERASE:  # Erasure supersedes the person's journalled row changes.
            await Journal(self._db.path).delete_row_changes(hash_owner(*ids))
        return has_changed

    async def delete_orphaned_seals(self) -> None:
        """Delete the seals of nights lost in a restore, if they have expired or not yet begun."""
        async with self._db.begin_transaction() as tx:
            now = self._clock()
            await nights.delete_orphaned_seals(tx, now - ORPHANED_SEAL_SECONDS, now)

    async def purge_deleted_data(self, *, skip_large_rebuild: bool = False) -> None:
        """Vacuum the database if data was erased since the last rebuild, and truncate the WAL.

        This is needed because SQLite pages retain stale copies of rows that were moved. With
        `skip_large_rebuild`, a database above `MAX_INLINE_REBUILD_BYTES` is not vacuumed.
        """
        if not await state.get_state_value(self._db, _REBUILT_KEY) and not (
            skip_large_rebuild and await self._db.get_size_bytes() > MAX_INLINE_REBUILD_BYTES
        ):
            await self._db.rebuild_file(
                after_vacuum=lambda tx: state.set_state_value(tx, _REBUILT_KEY, 1)
            )
        await self._db.truncate_wal()


@asynccontextmanager
async def replay_journal(db: Database) -> AsyncIterator[bool]:
    """Apply the withdrawals made since `db` was backed up, and yield whether there are any.

    They are applied before the block and again after it: the block repeats the film merges that
    the backup lacks, and a withdrawal can refer to the film id that a merge gave to a row.
    """
    unfinished_replay = await state.get_state_value(db, _UNFINISHED_REPLAY_KEY)
    after_number = (
        int(await state.get_state_value(db, LAST_APPLIED_KEY) or 0)
        if unfinished_replay is None
        else int(unfinished_replay)
    )
    if not (missed_withdrawals := await Journal(db.path).list_withdrawals(after_number)):
        yield False
        return
    async with db.begin_transaction() as tx:
        await _apply_withdrawals(tx, Journal(db.path), after_number)
        await state.set_state_value(tx, LAST_APPLIED_KEY, max(missed_withdrawals.values()))
        await state.set_state_value(tx, _UNFINISHED_REPLAY_KEY, after_number)
    yield True
    async with db.begin_transaction() as tx:
        await _apply_withdrawals(tx, Journal(db.path), after_number)
        await state.delete_state_value(tx, _UNFINISHED_REPLAY_KEY)


async def _apply_withdrawals(tx: Transaction, journal: Journal, after_number: int) -> None:
    missed_withdrawals = await journal.list_withdrawals(after_number)
    participants = await recovery.list_participants(tx)
    person_keys = [(person_id,) for person_id in await recovery.list_person_ids(tx)]
    candidates_by_kind: dict[Withdrawal, list[tuple[int, ...]]] = {
        Withdrawal.UNSHARE: [*participants],
        Withdrawal.LEAVE: [*participants],
        Withdrawal.UNPOST: [*participants],
        Withdrawal.UNFOLLOW: [*person_keys],
        Withdrawal.ERASE: [*person_keys],
    }
    async with suspend_capture(tx):
        await replay_row_changes(tx, await journal.read_row_changes(after_number))
        for kind, candidates in candidates_by_kind.items():
            for ids in candidates:
                if compute_fingerprint(kind, *ids) in missed_withdrawals:
                    await _HANDLERS[kind](tx, *ids)
                    if kind is Withdrawal.ERASE:  # The backup's outbox may have re-added changes.
                        await journal.delete_row_changes(hash_owner(*ids))
    await recovery.clear_outbox(tx)


async def mark_purge_needed(tx: Transaction) -> None:
    """Record in `tx`, which erases data, that a vacuum is needed. The flag survives a restart."""
    await state.set_state_value(tx, _REBUILT_KEY, 0)


async def _erase_person(tx: Transaction, person_id: int) -> bool:
    film_ids = await films.list_referenced_film_ids(tx, person_id)
    film_ids += filter(
        None,
        (entry.film_id for entry in (await diaries.list_stored_entries(tx, person_id)).values()),
    )
    for club_id in await participation.list_nomination_club_ids(tx, person_id):
        await participation.withdraw_participation(tx, club_id, person_id)
    await people.delete_person(tx, person_id)
    await films.delete_unreferenced_films(tx, film_ids)
    await mark_purge_needed(tx)
    return True


async def _leave_club(tx: Transaction, club_id: int, person_id: int) -> bool:
    has_participated = await participation.withdraw_participation(tx, club_id, person_id)
    return await people.delete_membership(tx, club_id, person_id) or has_participated


async def _unshare_history(tx: Transaction, club_id: int, person_id: int) -> bool:
    await people.set_sharing(tx, club_id, person_id, SharingLevel.HERE)
    return True


_HANDLERS: dict[Withdrawal, Callable[..., Awaitable[bool]]] = {
    Withdrawal.ERASE: _erase_person,
    Withdrawal.LEAVE: _leave_club,
    Withdrawal.UNSHARE: _unshare_history,
    Withdrawal.UNFOLLOW: diaries.delete_diary,
    Withdrawal.UNPOST: diary_posts.delete_audience,
}
