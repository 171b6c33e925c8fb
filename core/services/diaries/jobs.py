"""Worker-process jobs that parse a diary feed and match its entries to films."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from core.errors import MatineeError
from core.formats.exports.entries import Export
from core.formats.exports.feed import SOURCE, DiaryEntry, read_diary
from core.runtime.worker_jobs import JobContext
from core.services.imports.plan import ImportChoices, ImportLine, plan_import
from core.storage.queries import films
from core.storage.queries.imports import diaries


class MatchedDiaryEntry(NamedTuple):
    source: DiaryEntry
    line: ImportLine


async def parse_feed(_: JobContext, data: bytes) -> list[DiaryEntry] | None:
    """Return the entries of the feed in `data`, or None if it cannot be parsed."""
    try:
        return read_diary(data, "The feed")
    except MatineeError:
        return None


async def match_diary_entries(
    job_context: JobContext,
    person_id: int,
    entries: Sequence[DiaryEntry],
    choices: Mapping[int, int],
) -> list[MatchedDiaryEntry]:
    """Match `entries` to films by the rules of a file import.

    `choices` maps an index in `entries` to the chosen film id. An edited entry keeps the film to
    which it was matched before.
    """
    db, catalogue = job_context
    uncatalogued_ids = [
        used_id
        for used_id in await films.list_referenced_film_ids(db, person_id)
        if not catalogue.get(used_id)
    ]
    export = Export(
        SOURCE, [diary_entry.entry for diary_entry in entries], yearless_is_unreleased=True
    )
    lines = plan_import(
        export,
        catalogue,
        ImportChoices(films=choices),
        await films.list_films_by_ids(db, uncatalogued_ids),
    )
    stored_entries, matched_entries = await diaries.list_stored_entries(db, person_id), []
    for diary_entry, line in zip(entries, lines, strict=True):
        film_id = (
            stored_entries[diary_entry.number].film_id
            if diary_entry.number in stored_entries
            else None
        )
        if film_id and (line.film or line.candidates):
            line = replace(line, film=(await films.list_films_by_ids(db, [film_id]))[0])
        matched_entries.append(MatchedDiaryEntry(diary_entry, line))
    return matched_entries
