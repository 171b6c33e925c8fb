"""A person's sharing level in a club, and counts of their stored data."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

NO_CLUB = 0
"""The scope id of data that was entered in a DM or imported."""


class SharingLevel(StrEnum):
    """Which of a member's ratings a club may use: all, or only those given in that club.

    `UNASKED` shares the same as `HERE`, and means that the member has not chosen yet.
    """

    UNASKED = "unasked"
    HERE = "here"
    ALL = "all"


@dataclass(frozen=True, slots=True)
class StoredCounts:
    """The numbers of records that are stored about one person."""

    rating_count: int
    note_count: int
    mark_count: int
    added_film_count: int
    club_count: int


class ParticipationCounts(NamedTuple):
    """The numbers of one person's contributions to a club's pending decisions."""

    nomination_count: int
    voted_poll_count: int
    rsvp_count: int
    sheet_rating_count: int
    """The ratings in sheet columns that are matched to the person and not yet accepted."""
