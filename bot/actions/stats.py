"""Payloads of the components on the cards of `bot.views.stats`."""

from typing import Self

from bot.actions.base import Action
from core.recommend.ranking.filters import NO_FILTERS, Filters


class ListTopFilms(Action, tag="top"):
    genre: int
    page: int = 0
    other_filters: Filters = NO_FILTERS
    together: bool = False

    @classmethod
    def from_filters(cls, filters: Filters, *, together: bool) -> Self:
        return cls(filters.genre, 0, filters._replace(genre=0), together)

    @property
    def filters(self) -> Filters:
        return self.other_filters._replace(genre=self.genre)


class ShowYear(Action, tag="year"):
    year: int = 0
    """The year, or 0 for the default: the current year, or the previous one in January."""
    person_id: int | None = None
    shared: bool = False
    confirmed: bool = False
    """Whether the member agreed to share a review that omits ratings hidden from the club."""
