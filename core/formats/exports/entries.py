"""The format-independent records that every export parser returns."""

import math
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Self

from core.recommend.arrays import MAX_STARS, MIN_STARS

_NO_NAME = "(no name)"
_EVERY_ROW = "(every row is mine)"


class EntryKind(StrEnum):
    """The type of an entry: a rating, or one of the marks."""

    RATING = "rating"
    WATCHED = "watched"
    WATCHLIST = "watchlist"
    NOT_INTERESTED = "not interested"
    NOT_SEEN = "not seen"


@dataclass(frozen=True, slots=True)
class Entry:
    """One parsed row of a file, before its film is matched and its score converted to stars."""

    place: str
    """The row's location, such as `ratings.csv row 3`. Pending imports store these field names."""
    kind: EntryKind
    title: str = ""
    year: int | None = None
    other_titles: tuple[str, ...] = ()
    genres: int = 0
    movielens_id: int | None = None
    imdb_id: str | None = None
    tmdb_id: int | None = None
    page: str = ""
    """The film's URL at a site that exports no ids. It distinguishes films with the same title."""
    score: float | None = None
    out_of: int | None = None
    """The maximum of the score's scale, if the source, the column or the cell determines it."""
    when: datetime | None = None
    """The entry's date in UTC. The time is noon if the file gives only the day."""
    note: str = ""
    problem: str = ""
    """The reason to skip the row, or an empty string if it is valid."""
    person: str = ""
    """The name of the person whom the row belongs to, if the file gives one."""
    viewings: tuple[datetime, ...] = ()
    """The dates on which the film was watched, if the export includes a diary."""


@dataclass(frozen=True, slots=True)
class Export:
    source: str
    """The display name of the format, such as `Letterboxd`."""
    entries: list[Entry]
    """The entries in file order."""
    remarks: list[str] = field(default_factory=list)
    """Notices for the user about the file as a whole."""
    zero_is_a_score: bool = False
    """Whether 0 is a valid score. Otherwise it means "not rated"."""
    titles_are_exact: bool = False
    """Whether matching requires the exact title and year, and rejects similar ones."""
    yearless_is_unreleased: bool = False
    """Whether the source gives the year of every released film."""
    members: list[str] = field(default_factory=list)
    """All the people whom a club's sheet names, including those without ratings."""
    people_are_guessed: bool = False
    """Whether the names were inferred from a column that may hold other text, such as cinemas."""

    @property
    def people(self) -> list[str]:
        """The names to choose from, in alphabetical order. It is empty for one person's file."""
        spellings = dict.fromkeys([*self.members, *(entry.person for entry in self.entries)])
        names = {name.casefold(): name or _NO_NAME for name in reversed(spellings)}
        if len(names.keys() - {""}) < 2:
            return []
        people = sorted(names.values(), key=str.casefold)
        return [_EVERY_ROW, *people] if self.people_are_guessed else people

    def filter_by_person(self, name: str | None) -> Self:
        """Return a copy with only the entries of `name`, one of `people`. None selects none."""
        if name == _EVERY_ROW:
            return self
        folded_name = name and name.casefold()
        person_entries = [
            entry for entry in self.entries if (entry.person or _NO_NAME).casefold() == folded_name
        ]
        return replace(self, entries=person_entries)

    @property
    def unscaled_scores(self) -> list[float]:
        """The scores without a known scale, which the user must be asked for."""
        return [
            entry.score
            for entry in self.entries
            if entry.score is not None and entry.out_of is None and not entry.problem
        ]


def to_stars(score: float, out_of: int) -> float:
    """Convert `score` to the nearest half star, rounding ties up, and at least `MIN_STARS`."""
    half_star_count = math.floor(score * 2 * MAX_STARS / out_of + 0.5)
    return max(half_star_count / 2, MIN_STARS)
