"""Worker-process jobs for the slow steps of an import. Their results are kept small."""

import zlib
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pydantic import ValidationError

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.catalogue.title_matching import is_known_title
from core.errors import ErrorCode, MatineeError
from core.formats.export_reader import read_export
from core.formats.exports.entries import EntryKind, Export
from core.formats.exports.limits import MAX_ROWS
from core.formats.exports.writer import ExportFile, write_csv
from core.models.people import NO_CLUB
from core.runtime.worker_jobs import JobContext
from core.services.imports.changes import (
    ImportChanges,
    ImportWrites,
    LineChange,
    compute_import_changes,
)
from core.services.imports.corrections import find_earlier_matches
from core.services.imports.plan import (
    REPORT_COLUMNS,
    ImportChoices,
    ImportLine,
    MatchStatus,
    count_statuses,
    plan_import,
)
from core.storage.engine import documents
from core.storage.queries import films
from core.storage.queries.clubs import people
from core.storage.queries.imports import imports
from core.storage.queries.ratings import histories

NOT_PENDING_MESSAGE = (
    "That import is no longer waiting: it was done, cancelled or replaced, or it expired."
)


@dataclass(frozen=True, slots=True)
class ImportSummary:
    """The planned or applied effect of an import."""

    import_id: int
    file_name: str
    source: str
    person_names: list[str]
    """The people's names, if the file contains the ratings of several people."""
    person_index: int | None
    """The importer's index in `person_names`, or None if it is not chosen."""
    scale: int | None
    unscaled_scores: list[float]
    """The scores whose scale the file does not state, in ascending order."""
    remarks: list[str]
    statuses: Counter[MatchStatus]
    skip_reasons: Counter[str]
    has_ambiguous_entries: bool
    unresolved_positions: list[int]
    """The positions of the ambiguous entries for which no film is chosen."""
    changes: Counter[tuple[EntryKind, LineChange]]
    report: ExportFile
    sharing_club_ids: list[int]
    """The clubs with which the importer shares their whole history."""

    @property
    def needs_person(self) -> bool:
        return self.person_index is None and bool(self.person_names)

    @property
    def needs_scale(self) -> bool:
        return self.scale is None and bool(self.unscaled_scores)


@dataclass(frozen=True, slots=True)
class AmbiguousEntry:
    """An entry that could mean several films."""

    import_id: int
    position: int
    line: ImportLine
    rater_counts: list[int]
    """The number of community ratings of each candidate."""
    number: int
    """The entry's 1-based index among the ambiguous entries."""
    total: int
    previous_position: int | None
    """The position of the previous ambiguous entry, or None for the first."""


class _ImportPlan(NamedTuple):
    pending: imports.PendingImport
    person_names: list[str]
    export: Export
    lines: list[ImportLine]
    catalogue: Catalogue
    own_films: list[Film]


_plan_cache: dict[int, _ImportPlan] = {}
"""A one-entry cache of the latest plan, by import id. The next request usually needs it again."""


async def parse_import_file(job_context: JobContext, file_name: str, data: bytes) -> bytes:
    """Parse an uploaded file, and return its `Export` as zlib-compressed JSON for storage."""
    _plan_cache.clear()
    export = read_export(data, file_name, partial(is_known_title, job_context.catalogue))
    return zlib.compress(documents.serialize_document(export).encode(), level=1)


async def build_import_preview(
    job_context: JobContext, person_id: int, import_id: int, now: int
) -> ImportSummary:
    summary, _ = await _compute_summary_and_changes(
        job_context, person_id, import_id, now, overwrite=False
    )
    return summary


async def find_ambiguous_entry(
    job_context: JobContext, person_id: int, import_id: int, start_position: int
) -> AmbiguousEntry | None:
    lines = (await _get_plan(job_context, person_id, import_id)).lines
    ambiguous_positions = [position for position, line in enumerate(lines) if line.candidates]
    earlier_positions = [position for position in ambiguous_positions if position < start_position]
    if len(earlier_positions) == len(ambiguous_positions):
        return None
    position = ambiguous_positions[len(earlier_positions)]
    rater_counts = [
        job_context.catalogue.get_rating_summary(film.id)[0] for film in lines[position].candidates
    ]
    previous_position = earlier_positions[-1] if earlier_positions else None
    return AmbiguousEntry(
        import_id,
        position,
        lines[position],
        rater_counts,
        len(earlier_positions) + 1,
        len(ambiguous_positions),
        previous_position,
    )


async def prepare_import(
    job_context: JobContext, person_id: int, import_id: int, now: int, overwrite: bool
) -> tuple[ImportSummary, ImportWrites, int | None]:
    """Return the summary, the rows to write, and the person's current cache version.

    Raise `MatineeError` if a required choice is missing or the history would exceed `MAX_ROWS`.
    """
    summary, changes = await _compute_summary_and_changes(
        job_context, person_id, import_id, now, overwrite=overwrite
    )
    if summary.needs_person:
        raise MatineeError("Choose your name first.", ErrorCode.ANSWER_REQUIRED)
    if summary.needs_scale:
        raise MatineeError("Choose the scale of the ratings first.", ErrorCode.ANSWER_REQUIRED)
    # The limit ensures that a person's own export can always be imported again.
    added_count = changes.by_line.count(LineChange.ADD) - len(changes.writes.displaced_marks)
    if added_count > 0 and changes.stored_row_count + added_count > MAX_ROWS:
        raise MatineeError(
            f"With this you would pass the limit of {MAX_ROWS:,} ratings and marks.",
            ErrorCode.LIMIT_EXCEEDED,
        )
    _plan_cache.clear()
    _, cache_version = await people.get_cache_versions(job_context.db, NO_CLUB, person_id)
    return summary, changes.writes, cache_version


async def _get_plan(job_context: JobContext, person_id: int, import_id: int) -> _ImportPlan:
    """Return the cached plan, or rebuild it if the choices, catalogue or added films changed."""
    db, catalogue = job_context
    pending = await imports.find_pending_import(db, import_id, person_id)
    if pending is None:
        raise MatineeError(NOT_PENDING_MESSAGE, ErrorCode.DRAFT_EXPIRED)
    uncatalogued_ids = [
        film_id
        for film_id in await films.list_referenced_film_ids(db, person_id)
        if not catalogue.get(film_id)
    ]
    own_films = await films.list_films_by_ids(db, uncatalogued_ids)
    plan = _plan_cache.get(import_id)
    if plan and (plan.pending, plan.catalogue, plan.own_films) == (pending, catalogue, own_films):
        return plan
    del plan
    _plan_cache.clear()
    try:
        export = documents.deserialize_document(
            Export, zlib.decompress(pending.parsed_data).decode()
        )
    except ValidationError:
        raise MatineeError(
            "Matinee was updated in between. Send the file again.", ErrorCode.DRAFT_EXPIRED
        ) from None
    if names := export.people:
        export = export.filter_by_person(
            None if pending.person_index is None else names[pending.person_index]
        )
    answers = ImportChoices(pending.scale, pending.choices)
    lines = plan_import(export, catalogue, answers, own_films)
    _plan_cache[import_id] = _ImportPlan(pending, names, export, lines, catalogue, own_films)
    return _plan_cache[import_id]


async def _compute_summary_and_changes(
    job_context: JobContext, person_id: int, import_id: int, now: int, *, overwrite: bool
) -> tuple[ImportSummary, ImportChanges]:
    db, catalogue = job_context
    plan = await _get_plan(job_context, person_id, import_id)
    lines = plan.lines
    ratings = await histories.list_rating_rows(db, person_id)
    marks = await histories.list_mark_rows(db, person_id)
    previous_matches = find_earlier_matches(lines, ratings, marks, catalogue, plan.own_films)
    changes = compute_import_changes(
        lines, ratings, marks, now, earlier_matches=previous_matches, overwrite=overwrite
    )
    pairs = list(zip(lines, changes.by_line, strict=True))
    rows = ((line.entry.kind, *line.to_report_row(), change) for line, change in pairs)
    summary = ImportSummary(
        import_id=import_id,
        file_name=plan.pending.file_name,
        source=plan.export.source,
        person_names=plan.person_names,
        person_index=plan.pending.person_index,
        scale=plan.pending.scale,
        unscaled_scores=sorted(plan.export.unscaled_scores),
        remarks=plan.export.remarks,
        statuses=count_statuses(lines),
        skip_reasons=Counter(line.skip_reason for line in lines if line.skip_reason),
        has_ambiguous_entries=any(line.candidates for line in lines),
        unresolved_positions=[
            position for position, line in enumerate(lines) if line.candidates and line.film is None
        ],
        changes=Counter((line.entry.kind, change) for line, change in pairs if change),
        report=write_csv("import-report.csv", ("kind", *REPORT_COLUMNS, "change"), rows),
        sharing_club_ids=await histories.list_sharing_club_ids(db, person_id),
    )
    return summary, changes
