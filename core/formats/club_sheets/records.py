"""The records of a parsed club spreadsheet. Pending imports store them as JSON."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from core.formats.exports.entries import Entry
from core.formats.tabular.cells import Score
from core.formats.tabular.hints import FilmAxis


class ColumnKind(StrEnum):
    """The classification of a column, ordered from most to least likely to be a person's."""

    PERSON = "person"
    LIKELY_PERSON = "likely person"
    UNLIKELY_PERSON = "unlikely person"
    NOT_PERSON = "not a person"
    NOT_RATINGS = "not ratings"
    """The values cannot be ratings, so a manager cannot select the column either."""

    @property
    def is_unclear(self) -> bool:
        return self in (ColumnKind.LIKELY_PERSON, ColumnKind.UNLIKELY_PERSON)

    @property
    def is_included_by_default(self) -> bool:
        return self in (ColumnKind.PERSON, ColumnKind.LIKELY_PERSON)


class Assessment(NamedTuple):
    name: str
    kind: ColumnKind
    reason: str = ""
    """The evidence that the column is not a person's, as text for the user."""
    statistic: str = ""
    """The statistic of other columns that this column reproduces, such as `mean`, or empty."""


class IgnoredPart(NamedTuple):
    """A tab, row or cell that was not imported, with the reason."""

    location: str
    text: str
    reason: str


@dataclass(frozen=True, slots=True)
class SheetRow:
    """One night's row. `picker` and the keys of `scores` are indexes into `ClubSheet.names`."""

    film: Entry
    tab: int
    """An index into `ClubSheet.tabs`."""
    date: str
    year: int | None
    """The viewing year, from the tab's title or from a column of viewing years."""
    picker: int | None
    scores: dict[int, Score]
    average: Score | None
    has_opinions: bool
    """Whether the row has any rating, average or comment, which shows that the film was watched."""


@dataclass(frozen=True, slots=True)
class Tab:
    """The detected layout of one tab."""

    name: str
    films_in: FilmAxis
    rows: int
    highest: float | None
    """The maximum of the scores that do not state their scale, or None if there are none."""
    date_heading: str
    picker_heading: str
    unused_headings: list[str]
    is_season: bool
    """Whether the title is a season such as 2022-23, whose dates continue into the next year."""
    is_member_tab: bool = False
    """Whether it holds the ratings of the one person whom its title names."""


@dataclass(frozen=True, slots=True)
class ClubSheet:
    names: list[str]
    rows: list[SheetRow]
    tabs: list[Tab]
    remarks: list[str] = field(default_factory=list)
    assessments: dict[int, Assessment] = field(default_factory=dict)
    """The assessments by name index, only for the columns whose kind is not `PERSON`."""
    ignored_tabs: list[IgnoredPart] = field(default_factory=list)
    ignored_rows: list[IgnoredPart] = field(default_factory=list)
    ignored_cells: list[IgnoredPart] = field(default_factory=list)
