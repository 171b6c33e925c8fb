"""Members' columns in an imported sheet. A column becomes ratings only if its member accepts it."""

from dataclasses import dataclass
from datetime import UTC, datetime

from core.catalogue.film import Film
from core.durations import DAY
from core.errors import ErrorCode, MatineeError
from core.formats.exports.entries import Entry, EntryKind
from core.models.paging import Page, locate_page
from core.models.requester import Requester
from core.models.sheets import ColumnReply, Sheet, SheetColumn
from core.services.imports import writing
from core.services.imports.changes import ImportWrites, compute_import_changes
from core.services.imports.plan import ImportLine
from core.services.service import Service
from core.services.sheets.sheets import ACCEPT_DAYS
from core.storage.engine.database import Reader
from core.storage.queries.clubs import people
from core.storage.queries.imports import imports, sheet_columns, sheets
from core.storage.queries.imports.sheet_columns import PendingSheetRating
from core.storage.queries.ratings import histories

PAGE_SIZE = 15


@dataclass(frozen=True, slots=True)
class SheetInvitation:
    """The publicly visible summary of an imported sheet."""

    sheet_id: int
    night_count: int
    closes_at: int
    pending_columns: list[SheetColumn]


@dataclass(frozen=True, slots=True)
class MemberColumn:
    sheet_id: int
    names: list[str]
    page: Page[tuple[Film, float]]
    retained_count: int
    """The number of the column's films for which the member's existing rating is kept."""


class SheetColumnService(Service):
    async def find_invitation(self, club_id: int, sheet_id: int) -> SheetInvitation | None:
        """Return the sheet's invitation, or None if the sheet is not imported or was undone."""
        sheet = await sheets.find_sheet(self._db, club_id, sheet_id)
        if sheet is None or sheet.imported_at is None:
            return None
        return SheetInvitation(
            sheet_id,
            await sheets.count_sheet_nights(self._db, sheet_id),
            sheet.imported_at + ACCEPT_DAYS * DAY,
            [
                column
                for column in await sheet_columns.list_sheet_columns(self._db, sheet_id)
                if column.pending_count
            ],
        )

    async def get_member_column(
        self, requester: Requester, sheet_id: int, page: int
    ) -> MemberColumn:
        _, pending_ratings = await self._get_pending_ratings(self._db, requester, sheet_id)
        _, retained_count = await _compute_writes(
            self._db, requester.person_id, pending_ratings, self._clock()
        )
        columns = await sheet_columns.list_sheet_columns(self._db, sheet_id)
        names = [item.name for item in columns if item.person_id == requester.person_id]
        page_position = locate_page(page, len(pending_ratings), PAGE_SIZE)
        page_items = [
            (item.film, item.stars) for item in pending_ratings[page_position.offset :][:PAGE_SIZE]
        ]
        return MemberColumn(sheet_id, names, Page(page_items, page_position), retained_count)

    async def accept_column(self, requester: Requester, sheet_id: int) -> tuple[int, int]:
        """Import the requester's column as an undoable import.

        Return the number of ratings written and the number of existing ratings kept.
        """
        person_id = requester.person_id
        async with self._db.begin_transaction() as tx:
            (sheet, pending_ratings), now = (
                await self._get_pending_ratings(tx, requester, sheet_id),
                self._clock(),
            )
            await people.enrol_person(tx, person_id, sheet.club_id, requester.name, now)
            import_id = await imports.insert_import(tx, person_id, sheet.file_name, b"", now)
            await imports.mark_import_applied(tx, import_id, now)
            writes, retained_count = await _compute_writes(tx, person_id, pending_ratings, now)
            await writing.write_import(tx, import_id, person_id, writes)
            await sheet_columns.add_accepted_ratings_to_club(
                tx, import_id, sheet_id, person_id, pending_ratings
            )
            await sheet_columns.record_column_reply(tx, sheet_id, person_id, ColumnReply.ACCEPTED)
        return len(writes.ratings), retained_count

    async def decline_column(self, requester: Requester, sheet_id: int) -> None:
        async with self._db.begin_transaction() as tx:
            await self._get_pending_ratings(tx, requester, sheet_id)
            await sheet_columns.record_column_reply(
                tx, sheet_id, requester.person_id, ColumnReply.DECLINED
            )

    async def unlink_column(self, requester: Requester, sheet_id: int) -> None:
        """Unassign the requester's columns, so that a manager can assign them to someone else."""
        async with self._db.begin_transaction() as tx:
            await self._get_pending_ratings(tx, requester, sheet_id)
            for column in await sheet_columns.list_sheet_columns(tx, sheet_id):
                if column.person_id == requester.person_id:
                    await sheet_columns.set_column_person(tx, sheet_id, column.position, None)
            await sheet_columns.assign_pickers(tx, sheet_id)

    async def _get_pending_ratings(
        self, db: Reader, requester: Requester, sheet_id: int
    ) -> tuple[Sheet, list[PendingSheetRating]]:
        sheet = await sheets.find_sheet(db, requester.club_id, sheet_id)
        if sheet is None or not (
            pending_ratings := await sheet_columns.list_pending_ratings(
                db, sheet_id, requester.person_id
            )
        ):
            raise MatineeError(
                "No ratings in that sheet are waiting for you. "
                "If a column is yours, ask a manager to match it to you.",
                ErrorCode.SHEET_COLUMN_NOT_FOUND,
            )
        return sheet, pending_ratings


async def _compute_writes(
    db: Reader, person_id: int, pending_ratings: list[PendingSheetRating], now: int
) -> tuple[ImportWrites, int]:
    """Return the writes for `pending_ratings`, and the number of existing ratings that are kept.

    An existing rating is replaced only if it was not given in the club and the sheet's rating is
    known to be later.
    """
    ratings = await histories.list_rating_rows(db, person_id)
    stored_ratings = {rating.film_id: rating for rating in ratings}
    latest_by_film = {pending_rating.film.id: pending_rating for pending_rating in pending_ratings}
    lines = [
        ImportLine(
            Entry("", EntryKind.RATING, when=_get_rating_time(pending_rating)),
            pending_rating.stars,
            pending_rating.film,
        )
        for film_id, pending_rating in latest_by_film.items()
        if film_id not in stored_ratings
        or (pending_rating.is_dated and not pending_rating.is_rated_in_club)
    ]
    writes = compute_import_changes(
        lines, ratings, await histories.list_mark_rows(db, person_id), now
    ).writes
    return writes, len(latest_by_film) - len(writes.ratings)


def _get_rating_time(pending_rating: PendingSheetRating) -> datetime | None:
    return (
        datetime.fromtimestamp(pending_rating.starts_at, UTC) if pending_rating.is_dated else None
    )
