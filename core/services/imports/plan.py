"""The import plan: the film, stars and status of each row of a file. It uses no database."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.catalogue.title_matching import Match
from core.formats.exports.entries import Entry, EntryKind, Export, to_stars
from core.formats.tabular.cells import MAX_SCALE
from core.services.imports.matching import UNSTORED_FILM_ID, match_entries

REPORT_COLUMNS = ("title", "year", "stars", "status", "movielens_id", "imdb_id", "reason")


class MatchStatus(StrEnum):
    MATCHED = "matched"
    NEW = "new"
    AMBIGUOUS = "ambiguous"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class ImportChoices:
    """The importer's choices for what the file leaves ambiguous."""

    scale: int | None = None
    """The maximum score of the file's rating scale."""
    films: Mapping[int, int] = field(default_factory=dict)
    """The chosen film id by entry position. `UNSTORED_FILM_ID` rejects all candidates."""


@dataclass(frozen=True, slots=True)
class ImportLine:
    entry: Entry
    stars: float | None = None
    """The entry's rating in stars; None if it has no valid rating or its scale is unknown."""
    film: Film | None = None
    candidates: Sequence[Film] = ()
    """The possible films. They are retained after a choice, so that it can be changed."""
    skip_reason: str = ""

    @property
    def status(self) -> MatchStatus:
        if self.skip_reason:
            return MatchStatus.SKIPPED
        if self.film is None:
            return MatchStatus.AMBIGUOUS
        return MatchStatus.MATCHED if self.film.id > 0 else MatchStatus.NEW

    @property
    def reason(self) -> str:
        if self.skip_reason:
            return f"{self.skip_reason} ({self.entry.place})"
        return "; ".join(filter(None, (self._describe_film(), self._describe_score())))

    def to_report_row(self) -> tuple[object, ...]:
        """Return the cells for `REPORT_COLUMNS`, with the title and year as given in the file."""
        film = None if self.skip_reason else self.film
        return (
            self.entry.title,
            self.entry.year,
            None if self.stars is None else f"{self.stars:.1f}",
            self.status,
            film and film.movielens_id,
            (film and film.imdb_id) or self.entry.imdb_id,
            self.reason,
        )

    def _describe_film(self) -> str:
        if self.film is None:
            suffix = f" or {len(self.candidates) - 3} more" if len(self.candidates) > 3 else ""
            return f"could be {' or '.join(film.label for film in self.candidates[:3])}{suffix}"
        if self.film.id <= 0:
            return "not in the catalogue"
        if (self.film.title, self.film.year) != (self.entry.title, self.entry.year):
            return f"as {self.film.label}"
        return ""

    def _describe_score(self) -> str:
        if self.entry.kind is not EntryKind.RATING:
            return self.entry.kind
        return "the scale is needed" if self.stars is None else ""


def plan_import(
    export: Export, catalogue: Catalogue, choices: ImportChoices, own_films: Collection[Film] = ()
) -> list[ImportLine]:
    """Return one line for each entry of `export`, in order.

    `own_films` are the person's stored films that are not in `catalogue`.
    """
    lines = [_validate_entry(entry, export, choices.scale) for entry in export.entries]
    usable_positions = [position for position, line in enumerate(lines) if not line.skip_reason]
    matches = match_entries(
        [export.entries[position] for position in usable_positions],
        catalogue,
        own_films,
        {
            index
            for index, position in enumerate(usable_positions)
            if choices.films.get(position) == UNSTORED_FILM_ID
        },
        exact=export.titles_are_exact,
        yearless_is_unreleased=export.yearless_is_unreleased,
    )
    for position, match in zip(usable_positions, matches, strict=True):
        lines[position] = _apply_match(lines[position], match, choices.films.get(position))
        if (
            (film := lines[position].film)
            and film.id == UNSTORED_FILM_ID
            and catalogue.is_tv_series(film)
        ):
            lines[position] = replace(lines[position], film=None, skip_reason="a TV series")
    return _mark_duplicates(lines)


def count_statuses(lines: Iterable[ImportLine]) -> Counter[MatchStatus]:
    return Counter(line.status for line in lines)


def _validate_entry(entry: Entry, export: Export, scale: int | None) -> ImportLine:
    if entry.problem:
        return ImportLine(entry, skip_reason=entry.problem)
    if entry.kind is not EntryKind.RATING:
        return ImportLine(entry)
    if entry.score is None:
        return ImportLine(entry, skip_reason="no rating")
    if entry.score == 0 and not export.zero_is_a_score:
        return ImportLine(entry, skip_reason="a rating of 0, which means not rated")
    max_score = entry.out_of or scale
    if not 0 <= entry.score <= (max_score or MAX_SCALE):
        scale_suffix = f" of {max_score}" if max_score else ""
        return ImportLine(entry, skip_reason=f"{entry.score:g} is off the scale{scale_suffix}")
    return ImportLine(entry, to_stars(entry.score, max_score) if max_score else None)


def _apply_match(line: ImportLine, match: Match, choice: int | None) -> ImportLine:
    film = match.film or next((film for film in match.candidates if film.id == choice), None)
    if film and not film.title:
        return ImportLine(
            line.entry,
            line.stars,
            skip_reason="a garbled title" if line.entry.title else "no title",
        )
    return ImportLine(line.entry, line.stars, film, match.candidates)


def _mark_duplicates(lines: list[ImportLine]) -> list[ImportLine]:
    """Skip all but the latest line per film and entry kind. Of equal dates, keep the last line."""
    latest_lines: dict[tuple[Film, EntryKind], ImportLine] = {}
    for line in sorted(
        lines, key=lambda line: line.entry.when.timestamp() if line.entry.when else 0
    ):
        if line.film:
            latest_lines[line.film, line.entry.kind] = line
    return [
        line
        if line.film is None or latest_lines[line.film, line.entry.kind] is line
        else replace(line, skip_reason="repeated by a later entry")
        for line in lines
    ]
