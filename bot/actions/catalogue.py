"""Payloads of the components on the cards of `bot.views.catalogue`."""

from bot.actions.base import Action, FilmAction


class ShowFilm(FilmAction, tag="film"):
    shared: bool = False


class PickFilm(Action, tag="pick"):
    draft_id: int
    film_id: int


class PickLookupResult(Action, tag="found"):
    draft_id: int
    position: int


class OpenAddFilm(Action, tag="add?"):
    draft_id: int


class AddFilm(Action, tag="add"):
    draft_id: int


class ForceAddFilm(Action, tag="add!"):
    draft_id: int


class SplitNames(Action, tag="split"):
    draft_id: int


class CorrectFilm(Action, tag="wrong"):
    """The payload of the "Wrong film?" button.

    The encoded action that was run is in `command`, or in the draft `draft_id` if that is not 0.
    """

    may_add: bool
    rated_only: bool
    command: str
    draft_id: int = 0
