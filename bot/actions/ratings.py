"""Payloads of the components on the cards of `bot.views.ratings`."""

from bot.actions.base import Action, FilmAction
from core.models.ratings import Mark, RatingSort
from core.recommend.ranking.filters import NO_FILTERS, Filters
from core.services.ratings.quickrate import UNSEEN_ANSWER


class ShowList(Action, tag="list"):
    mark: Mark
    page: int = 0
    filters: Filters = NO_FILTERS
    best_first: bool = False


class AddToWatchlist(FilmAction, tag="watch"):
    pass


class RemoveFromList(ShowList, tag="unlist"):
    pass


class AnswerQuickRate(FilmAction, tag="quick!"):
    stars: float = UNSEEN_ANSWER


class UndoQuickRate(FilmAction, tag="quick-"):
    stars: float = UNSEEN_ANSWER


class Rate(FilmAction, tag="rate"):
    stars: float = 0
    note: str | None = None
    redraw: str = ""
    """See `OpenRateForm.redraw`."""


class OpenRateForm(FilmAction, tag="rate?"):
    redraw: str = ""
    """The encoded action that re-renders the source card, if it shows the requester's rating."""


class SubmitRateForm(FilmAction, tag="rate!"):
    redraw: str = ""


class DropNote(FilmAction, tag="unnote"):
    person_id: int = 0
    checksum: int = 0
    stars: float = 0
    """The rating displayed on the card, used to re-render it without the note."""


class Unrate(FilmAction, tag="unrate"):
    pass


class ListRatings(Action, tag="ratings"):
    person_id: int | None
    order: RatingSort
    page: int = 0
    shared: bool = False


class SortRatings(Action, tag="sort"):
    person_id: int | None
