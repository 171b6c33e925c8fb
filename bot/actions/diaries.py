"""Payloads of the components on the cards of `bot.views.diaries`."""

from bot.actions.base import Action


class AskUsername(Action, tag="diary.name?"):
    pass


class SubmitUsername(Action, tag="diary.name!"):
    pass


class FollowDiary(Action, tag="diary.follow"):
    username: str


class RejectAccount(Action, tag="diary.no"):
    pass


class ShowDiary(Action, tag="diary"):
    pass


class SetPosting(Action, tag="diary.post"):
    allowed: bool


class AskFilm(Action, tag="diary.ask"):
    pass


class PickFilm(Action, tag="diary.pick"):
    number: int


class AnswerFilm(Action, tag="diary.answer"):
    number: int
    film_id: int | None


class OfferImport(Action, tag="diary.import"):
    pass


class UndoDiary(Action, tag="diary.undo"):
    account_id: int
    confirmed: bool = False
