"""Export of a person's data, and of a club's ratings for its managers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.errors import ErrorCode, MatineeError
from core.formats.exports import writer
from core.formats.exports.entries import EntryKind
from core.formats.exports.writer import ExportFile, HistoryRecord
from core.models.requester import Requester
from core.runtime.worker_jobs import JobContext
from core.services.imports.changes import MARK_BY_KIND
from core.services.service import Service
from core.storage.queries import films
from core.storage.queries.clubs import participation, people, personal_data
from core.storage.queries.clubs.personal_data import PersonalDataRow
from core.storage.queries.ratings import histories
from core.storage.queries.ratings.ratings import get_visible_rating_arrays

_KIND_BY_MARK = {mark: kind for kind, mark in MARK_BY_KIND.items()}


@dataclass(frozen=True, slots=True)
class PersonalExport:
    counts: Counter[EntryKind]
    note_count: int
    history_file: ExportFile
    letterboxd_file: ExportFile
    other_files: list[ExportFile]


@dataclass(frozen=True, slots=True)
class ClubExport:
    member_count: int
    rating_count: int
    table: ExportFile


class ExportService(Service):
    async def export_personal_data(self, requester: Requester) -> PersonalExport:
        return await self._resources.worker.run(_build_personal_export, requester.person_id)

    async def export_club_ratings(self, requester: Requester) -> ClubExport:
        """Export only the ratings that are visible to the requester's club."""
        return await self._resources.worker.run(_build_club_export, requester.club_id)


async def _build_personal_export(job_context: JobContext, person_id: int) -> PersonalExport:
    db = job_context.db
    ratings = await histories.list_rating_rows(db, person_id)
    marks = await histories.list_mark_rows(db, person_id)
    rows_by_file: dict[str, Sequence[PersonalDataRow]] = {
        "polls-and-nights.csv": await participation.list_participation_records(db, person_id),
        "other-data.csv": await personal_data.list_personal_data(db, person_id),
    }
    if not (ratings or marks or any(rows_by_file.values())):
        raise MatineeError(
            "You have no ratings or lists yet, so there is nothing to export.",
            ErrorCode.NOTHING_TO_EXPORT,
        )
    stored_films = await films.list_films_by_ids(
        db, [row.film_id for row in ratings] + [row.film_id for row in marks]
    )
    films_by_id = {film.id: film for film in stored_films}
    records = [
        HistoryRecord(EntryKind.RATING, films_by_id[film_id], timestamp, stars, note)
        for film_id, stars, timestamp, note in ratings
    ]
    records += [
        HistoryRecord(_KIND_BY_MARK[kind], films_by_id[film_id], timestamp)
        for film_id, kind, timestamp in marks
    ]
    return PersonalExport(
        Counter(record.kind for record in records),
        sum(bool(record.note) for record in records),
        writer.write_history(records),
        writer.write_letterboxd_csv(records),
        [writer.write_personal_data(name, rows) for name, rows in rows_by_file.items() if rows],
    )


async def _build_club_export(job_context: JobContext, club_id: int) -> ClubExport:
    names = {
        person_id: name for person_id, name, _ in await people.list_members(job_context.db, club_id)
    }
    visible_ratings = await get_visible_rating_arrays(job_context.db, club_id, [*names])
    if not visible_ratings:
        raise MatineeError(
            "This club can see no ratings yet, so there is nothing to export.",
            ErrorCode.NOTHING_TO_EXPORT,
        )
    raters = {person_id: names[person_id] for person_id in sorted(visible_ratings)}
    film_ids = np.concatenate([ids for ids, _ in visible_ratings.values()])
    rated_films = await films.list_films_by_ids(job_context.db, np.unique(film_ids).tolist())
    # Generate rows one member at a time: a large club's full list would double the memory use.
    rows = (
        (person_id, film_id, stars)
        for person_id in raters
        for film_id, stars in sorted(
            zip(*(column.tolist() for column in visible_ratings[person_id]), strict=True)
        )
    )
    return ClubExport(
        len(raters), len(film_ids), writer.write_club_table(raters, rated_films, rows)
    )
