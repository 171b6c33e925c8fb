"""Ratings, and the marks (watchlist, seen, dismissed, unseen) that people put on films."""

from dataclasses import dataclass
from enum import StrEnum

from core.catalogue.film import Film

MAX_VIEWINGS_PER_DAY = 5
"""More ratings than this on one date are taken as bulk entry, as by an import or /quickrate."""


class RatingSort(StrEnum):
    NEWEST = "newest"
    HIGHEST = "highest"
    LOWEST = "lowest"
    TITLE = "title"
    YEAR = "year"


@dataclass(frozen=True, slots=True)
class Rating:
    film: Film
    stars: float
    rated_at: int | None
    note: str | None


@dataclass(frozen=True, slots=True)
class ClubRating:
    person_id: int
    name: str
    stars: float
    note: str | None


class Mark(StrEnum):
    WATCHLIST = "watchlist"
    SEEN = "seen"
    DISMISSED = "dismissed"
    UNSEEN = "unseen"
