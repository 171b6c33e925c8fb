"""Worker-process jobs that parse a club's sheet and build its import preview."""

import zlib
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from pydantic import ValidationError

from core.catalogue.title_matching import is_known_title
from core.errors import ErrorCode, MatineeError
from core.formats.club_sheets.night_dates import infer_night_dates, is_date_order_ambiguous
from core.formats.club_sheets.reader import exclude_names, read_club_sheet
from core.formats.club_sheets.records import ClubSheet, Tab
from core.formats.club_sheets.workbook_ratings import describe_ignored_parts
from core.formats.exports.writer import ExportFile
from core.formats.surveys.ratings_table import normalize_label
from core.formats.tabular.cells import MAX_SCALE
from core.formats.tabular.hints import ParseHints
from core.models.sheets import ColumnReply, Sheet, SheetAnswers, SheetColumn
from core.runtime.worker_jobs import JobContext
from core.services.sheets.omissions import Omission, list_omissions, make_name_key
from core.services.sheets.plan import (
    ClubHistory,
    PlannedNight,
    RowOutcome,
    list_low_scale_tabs,
    plan_nights,
)
from core.services.sheets.report import describe_average_mismatch, describe_ratings, write_report
from core.services.sheets.titles import match_titles
from core.storage.engine import documents
from core.storage.engine.database import Reader
from core.storage.queries import films
from core.storage.queries.clubs import club_settings
from core.storage.queries.imports import sheet_columns, sheets

NOT_PENDING_MESSAGE = (
    "That sheet is no longer waiting: it was imported, cancelled or replaced, or it expired."
)


@dataclass(frozen=True, slots=True)
class SheetPreview:
    sheet: Sheet
    answers: SheetAnswers
    tabs: list[Tab]
    remarks: list[str]
    columns: list[SheetColumn]
    nights: list[PlannedNight]
    has_ambiguous_scale: bool
    low_scale_tabs: list[Tab]
    omissions: dict[str, Omission]
    has_ambiguous_date_order: bool
    """True if the sheet's dates could be either day-first or month-first."""
    report: ExportFile
    average_mismatch: str | None
    ambiguous_names: list[str]
    """The names of the columns that count as people only after the manager confirms them."""
    excluded_names: dict[int, str]
    """The names of the excluded columns, by position."""
    needs_people: bool

    @property
    def outcomes(self) -> Counter[RowOutcome]:
        return Counter(night.outcome for night in self.nights)

    @property
    def new_rating_count(self) -> int:
        return sum(len(night.new_ratings) for night in self.nights)

    @property
    def ambiguous_nights(self) -> list[PlannedNight]:
        """The rows with an ambiguous or unknown title, including those already resolved."""
        ambiguous_outcomes = (RowOutcome.NEW, RowOutcome.AMBIGUOUS, RowOutcome.OMITTED)
        return [
            night
            for night in self.nights
            if night.outcome in ambiguous_outcomes
            and (not night.title.film or night.title.is_unknown)
        ]

    @property
    def needs_scale(self) -> bool:
        is_low_scale_missing = bool(self.low_scale_tabs) and self.answers.low_scale is None
        return self.has_ambiguous_scale and (self.answers.scale is None or is_low_scale_missing)

    @property
    def needs_order(self) -> bool:
        return self.has_ambiguous_date_order and self.answers.day_first is None

    @property
    def is_ready(self) -> bool:
        return not (self.needs_scale or self.needs_order or self.needs_people)

    @property
    def has_changes(self) -> bool:
        return any(
            night.outcome is RowOutcome.NEW or night.new_ratings or night.updates_verdict
            for night in self.nights
        )


async def parse_sheet_file(
    job_context: JobContext, file_name: str, data: bytes
) -> tuple[list[str], bytes]:
    """Return the people's names in the sheet, and the `ClubSheet` as zlib-compressed JSON."""
    hints = ParseHints(MAX_SCALE, is_title=partial(is_known_title, job_context.catalogue))
    sheet = read_club_sheet(data, file_name, hints)
    return sheet.names, zlib.compress(documents.serialize_document(sheet).encode(), level=1)


async def get_pending_sheet(db: Reader, club_id: int, sheet_id: int) -> Sheet:
    sheet = await sheets.find_sheet(db, club_id, sheet_id)
    if sheet is None or sheet.imported_at is not None:
        raise MatineeError(NOT_PENDING_MESSAGE, ErrorCode.DRAFT_EXPIRED)
    return sheet


class SheetSelection(NamedTuple):
    """A pending sheet with the manager's omissions, or else the default omissions, applied."""

    parsed_sheet: ClubSheet
    answers: SheetAnswers
    omissions: dict[str, Omission]
    columns: list[SheetColumn]
    """The columns of people, including people who only picked films."""
    excluded_names: dict[int, str]
    ambiguous_names: list[str]
    needs_people: bool


async def load_selection(job_context: JobContext, club_id: int, sheet_id: int) -> SheetSelection:
    db, _ = job_context
    await get_pending_sheet(db, club_id, sheet_id)
    answers = await sheets.get_sheet_answers(db, sheet_id)
    columns = await sheet_columns.list_sheet_columns(db, sheet_id)
    try:
        sheet_json = zlib.decompress(await sheets.get_parsed_sheet_data(db, sheet_id))
        parsed_sheet = documents.deserialize_document(ClubSheet, sheet_json.decode())
    except ValidationError:
        raise MatineeError(
            "Matinee was updated in between. Send the file again.", ErrorCode.DRAFT_EXPIRED
        ) from None
    matched_positions = {column.position for column in columns if column.person_id}
    omissions, omitted_keys = list_omissions(parsed_sheet, matched_positions), answers.left_out
    if omitted_keys is None:
        omitted_keys = [key for key, omission in omissions.items() if omission.is_default]
    excluded_names = {
        i: name for i, name in enumerate(parsed_sheet.names) if make_name_key(i) in omitted_keys
    }
    ambiguous_positions = {
        i for i, assessment in parsed_sheet.assessments.items() if assessment.kind.is_unclear
    } - matched_positions
    # A column that the manager excluded explicitly, not by default, needs no confirmation.
    unconfirmed_positions = (
        ambiguous_positions
        if answers.left_out is None
        else ambiguous_positions - excluded_names.keys()
    )
    non_person_positions = excluded_names.keys() - {row.picker for row in parsed_sheet.rows}
    return SheetSelection(
        exclude_names(parsed_sheet, excluded_names),
        replace(answers, left_out=omitted_keys),
        omissions,
        [column for column in columns if column.position not in non_person_positions],
        excluded_names,
        [
            parsed_sheet.names[index]
            for index in sorted(ambiguous_positions - excluded_names.keys())
        ],
        needs_people=bool(unconfirmed_positions) and not answers.are_people_confirmed,
    )


async def build_sheet_preview(
    job_context: JobContext, club_id: int, sheet_id: int, now: int
) -> SheetPreview:
    db, catalogue = job_context
    sheet = await get_pending_sheet(db, club_id, sheet_id)
    selection = await load_selection(job_context, club_id, sheet_id)
    parsed_sheet, answers, columns = selection.parsed_sheet, selection.answers, selection.columns
    rows = parsed_sheet.rows
    days = infer_night_dates(parsed_sheet, day_first=answers.day_first)
    years = [
        day.day.year if day.day and day.is_explicit else row.year
        for row, day in zip(rows, days, strict=True)
    ]
    club_films = await films.list_club_added_films(db, club_id)
    titles = match_titles([row.film for row in rows], years, catalogue, club_films)
    nights = plan_nights(
        parsed_sheet, days, titles, answers, await _load_club_history(db, club_id, columns, now)
    )
    scores = (
        score for row in rows for score in (row.scores.values() or filter(None, [row.average]))
    )
    has_ambiguous_date_order = is_date_order_ambiguous(rows)
    remarks = [*describe_ignored_parts(parsed_sheet), *parsed_sheet.remarks]
    unparsed_dates = [
        night.row.date for night in nights if night.row.date and not night.day.is_explicit
    ]
    if unparsed_dates and not (has_ambiguous_date_order and answers.day_first is None):
        remarks.append(
            f"Dates such as “{unparsed_dates[0]}” cannot be read ({len(unparsed_dates):,} in all). "
            "Write them as 2024-12-31."
        )
    result = SheetPreview(
        sheet,
        answers,
        parsed_sheet.tabs,
        remarks,
        columns,
        nights,
        has_ambiguous_scale=any(score.out_of is None for score in scores),
        low_scale_tabs=[
            parsed_sheet.tabs[tab_index] for tab_index in list_low_scale_tabs(parsed_sheet)
        ],
        omissions=selection.omissions,
        has_ambiguous_date_order=has_ambiguous_date_order,
        report=write_report(parsed_sheet, nights),
        average_mismatch=describe_average_mismatch(parsed_sheet, nights, answers),
        ambiguous_names=selection.ambiguous_names,
        excluded_names=selection.excluded_names,
        needs_people=selection.needs_people,
    )
    if result.needs_scale:
        return result
    return replace(result, remarks=[*remarks, *describe_ratings(nights)])


async def _load_club_history(
    db: Reader, club_id: int, columns: list[SheetColumn], now: int
) -> ClubHistory:
    name_keys = {column.position: normalize_label(column.name) for column in columns}
    person_ids = {column.position: column.person_id for column in columns}
    pending_ratings = {
        (normalize_label(name), night)
        for name, night in await sheet_columns.list_club_pending_ratings(db, club_id)
    }
    night_raters = set(await sheet_columns.list_night_raters(db, club_id))
    previous_matches = await sheet_columns.list_previous_matches(db, club_id)
    declined_ids = {
        person_id for _, person_id, reply in previous_matches if reply == ColumnReply.DECLINED
    }

    def was_offered(position: int, night_id: int) -> bool:
        person_id = person_ids.get(position)
        is_pending = (name_keys.get(position), night_id) in pending_ratings
        return is_pending or person_id in declined_ids or (person_id, night_id) in night_raters

    time_zone = (await club_settings.get_club_settings(db, club_id)).time_zone
    return ClubHistory(now, time_zone, await sheets.list_existing_nights(db, club_id), was_offered)
