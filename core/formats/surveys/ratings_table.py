"""The parsed ratings of several people, and the label handling that all layouts share."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field

from core.errors import ErrorCode, MatineeError
from core.formats.tabular.cells import unescape_formula
from core.formats.tabular.headers import get_heading_key
from core.formats.tabular.hints import FilmAxis
from core.formats.tabular.rows import format_cell_reference
from core.recommend.arrays import Ints, RatingColumns

_INTEGRAL_FLOAT = re.compile(r"(\d+)[.,]0+")


class LabelIndex:
    """Assigns indexes to member or film labels in order of appearance, by `normalize_label`."""

    def __init__(self) -> None:
        self.spellings: list[str] = []
        self.aliases: dict[str, str] = {}
        """Maps each other spelling of a label to its first spelling in `spellings`."""
        self._index_by_key: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.spellings)

    def find(self, label: str) -> int | None:
        return self._index_by_key.get(normalize_label(label))

    def add(self, label: str) -> int:
        """Return the index of `label`, adding it if it is new."""
        index = self._index_by_key.setdefault(normalize_label(label), len(self.spellings))
        if index == len(self.spellings):
            self.spellings.append(label)
        elif label != self.spellings[index]:
            self.aliases[label] = self.spellings[index]
        return index


@dataclass(frozen=True, slots=True)
class RatingsTable:
    members: LabelIndex
    films: LabelIndex
    ratings: RatingColumns
    """The ratings in stars, in row order for a long table and in member order for a survey."""
    films_are_ids: bool
    years: dict[int, int] = field(default_factory=dict)
    """The release years by film index, if the file has a year column."""
    film_axis: FilmAxis | None = None
    """The orientation of a survey, or None for a long table."""
    ignored_headings: list[str] = field(default_factory=list)
    """The headings of a survey's columns that hold no ratings."""
    assumptions: list[str] = field(default_factory=list)
    """Notices for the user about what was inferred from ambiguous headings."""


@dataclass(frozen=True, slots=True)
class MemberFilmPairs:
    members: LabelIndex
    films: LabelIndex
    member_indexes: Ints
    film_indexes: Ints


def normalize_label(label: str) -> str:
    """Return the comparison key of `label`, which ignores case, spacing and a trailing dot."""
    if label.isascii() and label.isdigit():
        return label
    key = " ".join(unicodedata.normalize("NFKC", unescape_formula(label)).casefold().split())
    key = key.removesuffix(".") or key
    # Ids that were converted to floating point end in `.0`.
    return integer_match[1] if (integer_match := _INTEGRAL_FLOAT.fullmatch(key)) else key


def are_ids(films: LabelIndex, heading: str) -> bool:
    """Return whether `films` are ids. `heading` is their column's heading, or empty if none."""
    key = get_heading_key(heading)
    if key.endswith("id"):
        return True
    return "title" not in key and all(normalize_label(film).isdecimal() for film in films.spellings)


def build_remake_labels(titles: list[str], years: list[str]) -> tuple[list[str], dict[str, int]]:
    """Return a label for each of `titles`, and the year of each label that has one.

    A title that occurs with several years gets its year appended, as in `Dune (1984)`.
    """
    years = [
        year if re.fullmatch(r"[12]\d{3}", year) else "" for year in map(normalize_label, years)
    ]
    years_by_title = defaultdict(set)
    for title, year in zip(titles, years, strict=True):
        if title and year:
            years_by_title[normalize_label(title)].add(year)
    labels = [
        f"{title} ({year})" if year and len(years_by_title[normalize_label(title)]) > 1 else title
        for title, year in zip(titles, years, strict=True)
    ]
    return labels, {label: int(year) for label, year in zip(labels, years, strict=True) if year}


def build_cell_error(
    name: str, row_number: int, column: int, text: str, problem: str
) -> MatineeError:
    truncated_text = text if len(text) <= 60 else f"{text[:60]}…"
    quoted_text = f"{truncated_text!r} " if text else ""
    return MatineeError(
        f"{name}, cell {format_cell_reference(row_number, column)}: {quoted_text}{problem}.",
        ErrorCode.INVALID_CELL,
    )
