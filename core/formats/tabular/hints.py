"""Parser options that supply what a table of ratings does not state itself."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum


class FilmAxis(StrEnum):
    """The orientation of a survey: whether each film has a row or a column."""

    ROWS = "rows"
    COLUMNS = "columns"


@dataclass(frozen=True, slots=True)
class ParseHints:
    scale: int = 5
    """The maximum of the scale, for cells that do not state their own."""
    film_axis: FilmAxis | None = None
    is_title: Callable[[str], bool] = lambda _: False
    """Tests whether a label is a catalogue title. It is called only if headings are ambiguous."""
    people: tuple[str, ...] = ()
    """The names of a survey's people. If it is empty, they are detected from the data."""


NO_HINTS = ParseHints()
