"""The lifecycle of a club's sheet import: upload, preview, apply, undo and expiry."""

from collections import Counter
from dataclasses import replace
from typing import Any

from core.durations import DAY
from core.errors import ErrorCode, MatineeError
from core.formats.surveys.ratings_table import normalize_label
from core.models.jobs import PostKind, StepKind
from core.models.nights import Night, NightPlan, NightState
from core.models.requester import Requester
from core.models.sheets import Sheet, SheetColumn
from core.services.clubs.withdrawals import mark_purge_needed
from core.services.imports import writing
from core.services.imports.imports import UNDO_DAYS
from core.services.imports.matching import UNSTORED_FILM_ID
from core.services.service import Service
from core.services.sheets.jobs import (
    SheetPreview,
    build_sheet_preview,
    get_pending_sheet,
    load_selection,
    parse_sheet_file,
)
from core.services.sheets.omissions import OMISSIONS_PER_MENU
from core.services.sheets.plan import RowOutcome
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import films, jobs
from core.storage.queries.clubs import club_settings, people
from core.storage.queries.imports import sheet_columns, sheets
from core.storage.queries.nights import nights
from core.time_parser.parser import to_local_datetime

ACCEPT_DAYS = 30


class SheetService(Service):
    async def begin_import(
        self, requester: Requester, channel_id: int, file_name: str, data: bytes
    ) -> int:
        """Parse and store a file, replacing the club's pending sheet. Return the sheet id."""
        club_id = _get_managed_club_id(requester)
        names, parsed_data = await self._resources.worker.run(parse_sheet_file, file_name, data)
        async with self._db.begin_transaction() as tx:
            await people.ensure_club(tx, club_id)
            sheet = await sheets.insert_sheet(tx, club_id, channel_id, file_name, parsed_data)
            person_ids_by_name = await _map_names_to_people(tx, club_id)
            await sheet_columns.insert_sheet_columns(
                tx,
                sheet.id,
                [(name, person_ids_by_name.get(normalize_label(name))) for name in names],
            )
            await jobs.schedule_job(tx, StepKind.EXPIRE_SHEET, sheet, self._clock() + DAY)
        return sheet.id

    async def preview_sheet(self, requester: Requester, sheet_id: int) -> SheetPreview:
        club_id = _get_managed_club_id(requester)
        return await self._resources.worker.run(
            build_sheet_preview, club_id, sheet_id, self._clock()
        )

    async def update_answers(self, requester: Requester, sheet_id: int, **changes: Any) -> None:
        """Update the `SheetAnswers` fields in `changes`. `films` is merged with earlier choices."""
        async with self._db.begin_transaction() as tx:
            await get_pending_sheet(tx, _get_managed_club_id(requester), sheet_id)
            old_answers = await sheets.get_sheet_answers(tx, sheet_id)
            changes["films"] = old_answers.films | changes.get("films", {})
            await sheets.set_sheet_answers(tx, sheet_id, replace(old_answers, **changes))

    async def set_omissions(
        self, requester: Requester, sheet_id: int, menu_index: int, keys: list[str]
    ) -> None:
        """Set the omissions of the menu at `menu_index` to `keys`, keeping those of other menus."""
        selection = await self._resources.worker.run(
            load_selection, _get_managed_club_id(requester), sheet_id
        )
        menu_keys = [*selection.omissions][menu_index * OMISSIONS_PER_MENU :][:OMISSIONS_PER_MENU]
        other_keys = [key for key in selection.answers.left_out or [] if key not in menu_keys]
        await self.update_answers(requester, sheet_id, left_out=[*other_keys, *keys])

    async def resolve_all_titles(
        self, requester: Requester, sheet_id: int, *, use_source_titles: bool
    ) -> None:
        """Resolve each remaining ambiguous title to its first candidate.

        With `use_source_titles`, add each as a new film with the sheet's title instead.
        """
        choices = {
            night.position: UNSTORED_FILM_ID
            if use_source_titles
            else next((film.id for film in night.title.candidates), None)
            for night in (await self.preview_sheet(requester, sheet_id)).ambiguous_nights
            if night.outcome is RowOutcome.AMBIGUOUS
        }
        await self.update_answers(requester, sheet_id, films=choices)

    async def list_columns(
        self, requester: Requester, sheet_id: int
    ) -> tuple[Sheet, list[SheetColumn]]:
        sheet = await _get_club_sheet(self._db, requester, sheet_id)
        if sheet.imported_at is None:
            selection = await self._resources.worker.run(load_selection, sheet.club_id, sheet_id)
            return sheet, selection.columns
        return sheet, await sheet_columns.list_sheet_columns(self._db, sheet_id)

    async def assign_column(
        self, requester: Requester, sheet_id: int, position: int, person_id: int | None
    ) -> None:
        """Assign the column at `position` to `person_id`, or unassign it if that is None.

        This is allowed before the import, and after it until the member accepts or declines.
        """
        async with self._db.begin_transaction() as tx:
            await _get_club_sheet(tx, requester, sheet_id)
            if person_id:
                await people.ensure_person(tx, person_id)
            if not await sheet_columns.set_column_person(tx, sheet_id, position, person_id):
                raise MatineeError(
                    "That column has been accepted, declined or dropped.", ErrorCode.ALREADY_DONE
                )
            await sheet_columns.assign_pickers(tx, sheet_id)

    async def cancel_import(self, requester: Requester, sheet_id: int) -> None:
        async with self._db.begin_transaction() as tx:
            await get_pending_sheet(tx, _get_managed_club_id(requester), sheet_id)
            await sheets.delete_sheet(tx, sheet_id)

    async def apply_import(
        self, requester: Requester, sheet_id: int, channel_id: int
    ) -> SheetPreview:
        while True:
            catalogue = self._resources.worker.catalogue
            existing_nights = await sheets.list_existing_nights(self._db, requester.club_id)
            plan = await self.preview_sheet(requester, sheet_id)
            if not plan.is_ready:
                raise MatineeError(
                    "Answer the preview's questions first.", ErrorCode.ANSWER_REQUIRED
                )
            if not plan.has_changes:
                raise MatineeError("That sheet has nothing new.", ErrorCode.ALREADY_DONE)
            async with self._db.begin_transaction() as tx:
                sheet, now = await get_pending_sheet(tx, requester.club_id, sheet_id), self._clock()
                # Optimistic concurrency: retry if the club's nights or the catalogue changed.
                is_current = existing_nights == await sheets.list_existing_nights(
                    tx, requester.club_id
                )
                if is_current and catalogue is self._resources.worker.catalogue:
                    sheet = sheet._replace(channel_id=channel_id, imported_at=now)
                    await sheets.mark_sheet_imported(tx, sheet)
                    await _write_sheet_import(tx, requester, sheet, plan)
                    await jobs.schedule_job(tx, PostKind.SHEET_CARD, sheet, now)
                    await jobs.schedule_job(
                        tx, StepKind.EXPIRE_SHEET, sheet, now + ACCEPT_DAYS * DAY
                    )
                    return plan

    async def list_recent_sheets(self, requester: Requester) -> list[Sheet]:
        """Return the sheets whose columns can still be accepted, newest first."""
        since = self._clock() - ACCEPT_DAYS * DAY
        return await sheets.list_imported_sheets(self._db, _get_managed_club_id(requester), since)

    async def repost_invitation(self, requester: Requester, sheet_id: int, channel_id: int) -> None:
        async with self._db.begin_transaction() as tx:
            sheet = (await _get_club_sheet(tx, requester, sheet_id))._replace(channel_id=channel_id)
            await jobs.schedule_new_post(tx, PostKind.SHEET_CARD, sheet, self._clock())

    async def get_undoable_sheet(self, requester: Requester, sheet_id: int) -> Sheet:
        return await _get_undoable_sheet(self._db, requester, sheet_id, self._clock())

    async def undo_import(self, requester: Requester, sheet_id: int) -> int:
        """Revert the sheet and its accepted columns, and return the number of nights removed."""
        async with self._db.begin_transaction() as tx:
            await _get_undoable_sheet(tx, requester, sheet_id, self._clock())
            for import_id, person_id in await sheet_columns.list_acceptances(tx, sheet_id):
                await writing.revert_import(tx, import_id, person_id, self._clock(), by_owner=False)
            await jobs.delete_subject_jobs(tx, sheet_id, StepKind.EXPIRE_SHEET)
            await jobs.request_redraw(tx, PostKind.SHEET_CARD, sheet_id)
            return await sheets.delete_sheet(tx, sheet_id)

    async def expire_sheet(self, club_id: int, sheet_id: int) -> None:
        """Delete a sheet that was never imported, or else its unanswered columns once expired."""
        async with self._db.begin_transaction() as tx:
            if not (sheet := await sheets.find_sheet(tx, club_id, sheet_id)):
                return
            if sheet.imported_at is None:
                await sheets.delete_sheet(tx, sheet_id)
            elif self._clock() >= sheet.imported_at + ACCEPT_DAYS * DAY:
                await sheet_columns.delete_unanswered_columns(tx, sheet_id)
                await mark_purge_needed(tx)


def _get_managed_club_id(requester: Requester) -> int:
    if not requester.is_manager:
        raise MatineeError("That needs the Manage Server permission.", ErrorCode.PERMISSION_DENIED)
    return requester.club_id


async def _get_club_sheet(db: Reader, requester: Requester, sheet_id: int) -> Sheet:
    if sheet := await sheets.find_sheet(db, _get_managed_club_id(requester), sheet_id):
        return sheet
    raise MatineeError("That sheet was undone, cancelled or replaced.", ErrorCode.UNDO_UNAVAILABLE)


async def _get_undoable_sheet(db: Reader, requester: Requester, sheet_id: int, now: int) -> Sheet:
    """Return the sheet, or raise `MatineeError` unless it was imported within `UNDO_DAYS`.

    The period equals that of personal imports, because each accepted column is such an import.
    """
    sheet = await _get_club_sheet(db, requester, sheet_id)
    if sheet.imported_at is None or now >= sheet.imported_at + UNDO_DAYS * DAY:
        raise MatineeError(
            f"A sheet can be undone only in the {UNDO_DAYS} days after its import.",
            ErrorCode.UNDO_UNAVAILABLE,
        )
    return sheet


async def _map_names_to_people(db: Reader, club_id: int) -> dict[str, int]:
    """Map normalized names to person ids, by earlier sheets or else by unique member name."""
    members = [
        (normalize_label(name), person_id)
        for person_id, name, _ in await people.list_members(db, club_id)
    ]
    name_counts = Counter(name for name, _ in members)
    previous_matches = await sheet_columns.list_previous_matches(db, club_id)
    unique_names = {name: person_id for name, person_id in members if name_counts[name] == 1}
    return unique_names | {
        normalize_label(name): person_id for name, person_id, _ in previous_matches
    }


async def _write_sheet_import(
    tx: Transaction, requester: Requester, sheet: Sheet, plan: SheetPreview
) -> None:
    zone = (await club_settings.get_club_settings(tx, sheet.club_id)).time_zone
    new_nights = [
        (planned_night, planned_night.film)
        for planned_night in plan.nights
        if planned_night.outcome is RowOutcome.NEW and planned_night.film
    ]
    unstored_films = [*dict.fromkeys(film for _, film in new_nights if film.id == UNSTORED_FILM_ID)]
    film_ids = await films.get_or_create_films(
        tx, unstored_films, requester.person_id, sheet.club_id
    )
    night_ids = {
        night.position: night.existing_night.id for night in plan.nights if night.existing_night
    }
    for planned_night, film in new_nights:
        start, stored_film = planned_night.starts_at, replace(film, id=film.id or film_ids[film])
        owner_ids, times = (
            (sheet.club_id, sheet.channel_id, None),
            (to_local_datetime(start, zone), start, start),
        )
        night = Night(0, *owner_ids, NightPlan(zone), *times, NightState.OVER, film=stored_film)
        night_ids[planned_night.position] = (await nights.insert_night(tx, night)).id
    await sheets.insert_sheet_nights(
        tx,
        sheet.id,
        (
            (night_ids[night.position], night.source_title, night.row.picker, night.verdict)
            for night in plan.nights
            if night.outcome is RowOutcome.NEW
        ),
    )
    await sheets.insert_sheet_nights(
        tx,
        sheet.id,
        (
            (
                existing_night.id,
                night.source_title,
                None,
                night.verdict._replace(is_dated=existing_night.is_dated),
            )
            for night in plan.nights
            if (existing_night := night.existing_night) and night.updates_verdict
        ),
    )
    non_person_positions = plan.excluded_names.keys() - {column.position for column in plan.columns}
    await sheets.delete_sheet_columns(tx, sheet.id, non_person_positions)
    await sheet_columns.assign_pickers(tx, sheet.id)
    ratings = [
        (position, night_ids[night.position], stars)
        for night in plan.nights
        for position, stars in night.new_ratings.items()
    ]
    await sheet_columns.insert_sheet_ratings(tx, sheet.id, ratings)
