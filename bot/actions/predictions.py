"""Payloads of the components on the cards of `bot.views.predictions`."""

from bot.actions.base import Action, FilmAction
from core.models.ratings import Mark
from core.recommend.methods import Method
from core.services.predictions.groups import GroupQuery
from core.services.predictions.recommendations import PageFilmIds, RecommendationQuery


class Recommend(FilmAction, tag="rec"):
    """Show a page of recommendations, similar to the film `film_id` unless that is 0."""

    query: RecommendationQuery = RecommendationQuery()
    page: int = 0
    shared: bool = False
    pages_id: int = 0
    """The id of the draft that stores the `PageHistory`, or 0 until a list button is used."""


class ShowBias(Action, tag="bias"):
    person_id: int | None
    method: Method
    shared: bool = False


class ShowFilmBias(FilmAction, tag="filmbias"):
    method: Method = Method.TASTE
    shared: bool = False


class Predict(FilmAction, tag="predict"):
    person_id: int | None = None
    method: Method = Method.TASTE
    shared: bool = False


class Compare(Action, tag="compare"):
    person_id: int
    shared: bool = False


class ShowMoreRecommendations(Recommend, tag="more"):
    """Show the page after `page`."""

    def to_page_action(self, page: int) -> Recommend:
        return Recommend(self.film_id, self.query, page, pages_id=self.pages_id)


class RedrawRecommendations(Action, tag="redraw"):
    """Re-render the card's current page of recommendations.

    The query is read from the card's More button, because it is too long for a form's custom id.
    """

    status_text: str | None = None


class PageHistory(Action, tag="pages"):
    """The film ids of each page shown so far. It is stored in a draft and has no handler."""

    pages: PageFilmIds


class StartQuickRate(Action, tag="quick"):
    pass


class MarkPick(FilmAction, tag="mark"):
    mark: Mark = Mark.WATCHLIST
    is_marked: bool = True


class OpenRatePick(FilmAction, tag="pick?"):
    pass


class NominatePick(Action, tag="nominate!"):
    pass


class CreatePollFromPicks(Action, tag="poll+"):
    film_ids: tuple[int, ...]


class ChooseGroupMembers(Action, tag="with"):
    group_query: GroupQuery
