"""Payloads of the components on the cards of `bot.views.imports`."""

from bot.actions.base import Action


class ShowImport(Action, tag="import"):
    import_id: int
    page: int = 0
    """The page of the name menu, for a file that contains several people's ratings."""


class SetPerson(Action, tag="import.person"):
    import_id: int


class SetScale(Action, tag="import.scale"):
    import_id: int


class AskTitle(Action, tag="import.ask"):
    import_id: int
    position: int
    page: int = 0


class ApplyImport(Action, tag="import.apply"):
    import_id: int
    overwrite: bool = False


class CancelImport(Action, tag="import.cancel"):
    import_id: int


class UndoImport(Action, tag="import.undo"):
    import_id: int


class PickTitle(Action, tag="import.pick"):
    import_id: int
    position: int


class AnswerTitle(Action, tag="import.answer"):
    import_id: int
    position: int
    film_id: int | None
