"""The lifecycle of a file import: upload, preview, apply and undo.

Until the owner confirms an import, only the parsed file and their choices are stored.
"""

from core.durations import DAY, HOUR
from core.errors import ErrorCode, MatineeError
from core.models.imports import AppliedImport
from core.models.people import NO_CLUB
from core.models.requester import Requester
from core.services.imports import jobs, writing
from core.services.imports.jobs import NOT_PENDING_MESSAGE, AmbiguousEntry, ImportSummary
from core.services.service import Service
from core.storage.queries.clubs import people
from core.storage.queries.imports import imports

PENDING_HOURS = 24
UNDO_DAYS = 7


class ImportService(Service):
    async def begin_import(self, requester: Requester, file_name: str, data: bytes) -> int:
        """Parse and store a file, replacing the person's pending imports. Return the import id."""
        parsed_data = await self._resources.worker.run(jobs.parse_import_file, file_name, data)
        async with self._db.begin_transaction() as tx:
            await people.ensure_person(tx, requester.person_id)
            await imports.delete_pending_imports(tx, requester.person_id)
            return await imports.insert_import(
                tx, requester.person_id, file_name, parsed_data, self._clock()
            )

    async def preview_import(self, requester: Requester, import_id: int) -> ImportSummary:
        now = self._clock()
        return await self._resources.worker.run(
            jobs.build_import_preview, requester.person_id, import_id, now
        )

    async def set_scale(self, requester: Requester, import_id: int, scale: int) -> None:
        async with self._db.begin_transaction() as tx:
            await imports.set_import_scale(tx, import_id, requester.person_id, scale)

    async def set_person(self, requester: Requester, import_id: int, person_index: int) -> None:
        """Record that the requester is `ImportSummary.person_names[person_index]`."""
        async with self._db.begin_transaction() as tx:
            await imports.set_import_person(tx, import_id, requester.person_id, person_index)

    async def find_ambiguous_entry(
        self, requester: Requester, import_id: int, start_position: int
    ) -> AmbiguousEntry | None:
        """Return the first ambiguous entry from `start_position` on, resolved or not, or None."""
        return await self._resources.worker.run(
            jobs.find_ambiguous_entry, requester.person_id, import_id, start_position
        )

    async def choose_film(
        self, requester: Requester, import_id: int, position: int, film_id: int | None
    ) -> None:
        """Record the film chosen for the entry at `position`.

        `film_id` is a candidate's id, `UNSTORED_FILM_ID` for none of the candidates, or None to
        skip the entry.
        """
        async with self._db.begin_transaction() as tx:
            await imports.set_film_choice(tx, import_id, requester.person_id, position, film_id)

    async def cancel_import(self, requester: Requester, import_id: int) -> None:
        async with self._db.begin_transaction() as tx:
            await imports.delete_pending_imports(tx, requester.person_id, import_id)
            if await imports.is_import_applied(tx, import_id, requester.person_id):
                raise MatineeError(
                    "That file is imported already. /import can undo it.", ErrorCode.ALREADY_DONE
                )

    async def apply_import(
        self, requester: Requester, import_id: int, *, overwrite: bool = False
    ) -> ImportSummary:
        """Write a pending import. With `overwrite`, also replace conflicting stored ratings."""
        person_id, now = requester.person_id, self._clock()
        while True:
            catalogue = self._resources.worker.catalogue
            summary, writes, prepared_version = await self._resources.worker.run(
                jobs.prepare_import, person_id, import_id, now, overwrite
            )
            async with self._db.begin_transaction() as tx:
                _, cache_version = await people.get_cache_versions(tx, NO_CLUB, person_id)
                # Optimistic concurrency: retry if the person's history or the catalogue changed.
                if (
                    cache_version == prepared_version
                    and catalogue is self._resources.worker.catalogue
                ):
                    if not await imports.mark_import_applied(tx, import_id, now):
                        raise MatineeError(NOT_PENDING_MESSAGE, ErrorCode.DRAFT_EXPIRED)
                    await writing.write_import(tx, import_id, person_id, writes)
                    return summary

    async def list_undoable_imports(self, requester: Requester) -> list[AppliedImport]:
        return await imports.list_applied_imports(self._db, requester.person_id)

    async def undo_import(self, requester: Requester, import_id: int) -> writing.UndoSummary:
        async with self._db.begin_transaction() as tx:
            if not await imports.is_import_applied(tx, import_id, requester.person_id):
                raise MatineeError(
                    f"That import is undone already, or over {UNDO_DAYS} days old.",
                    ErrorCode.UNDO_UNAVAILABLE,
                )
            return await writing.revert_import(tx, import_id, requester.person_id, self._clock())

    async def delete_expired_imports(self) -> None:
        now = self._clock()
        async with self._db.begin_transaction() as tx:
            await imports.delete_expired_imports(
                tx,
                pending_before=now - PENDING_HOURS * HOUR,
                applied_before=now - UNDO_DAYS * DAY,
            )
