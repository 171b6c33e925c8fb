"""Reverting a command whose title was resolved to the wrong film."""

from core.errors import ErrorCode, MatineeError
from core.models.drafts import Draft, FilmSnapshot
from core.services.service import Service
from core.storage.queries import drafts
from core.storage.queries.catalogue import film_snapshots


class CorrectionService(Service):
    async def read_film_snapshot(self, person_id: int, film_id: int) -> FilmSnapshot:
        return await film_snapshots.read_film_snapshot(self._db, person_id, film_id)

    async def revert_command(self, person_id: int, draft_id: int) -> Draft:
        """Restore the rows that the command of `draft_id` changed, and return its draft.

        Raise `MatineeError` if the draft has expired, belongs to someone else, or its rows were
        modified by a later command.
        """
        async with self._db.begin_transaction() as tx:
            if (draft := await drafts.find_draft(tx, draft_id, person_id)) is None:
                raise MatineeError(
                    "Only whoever gave that command can correct it, within a week.",
                    ErrorCode.PERMISSION_DENIED,
                )
            if change := draft.change:
                current_snapshot = await film_snapshots.read_film_snapshot(
                    tx, person_id, change.film.id
                )
                if film_snapshots.are_snapshots_equivalent(current_snapshot, change.after):
                    await film_snapshots.revert_film_change(tx, person_id, change)
                elif not film_snapshots.are_snapshots_equivalent(current_snapshot, change.before):
                    raise MatineeError(
                        f"More has happened to {change.film.label} since, so I left it as it is. "
                        "/unrate, /watchlist and /backlog can take things back.",
                        ErrorCode.UNDO_UNAVAILABLE,
                    )
        return draft
