"""Records of an uploaded club spreadsheet and of its people's columns."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class SheetAnswers:
    """The manager's answers to the questions that an ambiguous sheet raises."""

    scale: int | None = None
    low_scale: int | None = None
    """The scale of the tabs whose ratings are at most 5, when other tabs have higher ratings."""
    day_first: bool | None = None
    left_out: list[str] | None = None
    """The keys of the omissions that the manager selected, or None until they have chosen."""
    films: dict[int, int | None] = field(default_factory=dict)
    """By row index: a candidate film's id, 0 to keep the title as written, or None to skip it."""
    are_people_confirmed: bool = False
    """Whether the manager has confirmed that the columns not in `left_out` are people."""


class Sheet(NamedTuple):
    id: int
    club_id: int
    channel_id: int
    file_name: str
    imported_at: int | None
    """The time of the import in Unix seconds, or None until the manager confirms it."""


class ColumnReply(StrEnum):
    ACCEPTED = "accepted"
    DECLINED = "declined"


class SheetColumn(NamedTuple):
    """A person named in a sheet. Someone who only picked films also has a record."""

    position: int
    name: str
    person_id: int | None
    reply: str | None
    pending_count: int
    """The number of the column's ratings that have not been accepted yet."""
