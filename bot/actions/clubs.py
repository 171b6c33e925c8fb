"""Payloads of the components on the cards of `bot.views.clubs`."""

from typing import Literal

from bot.actions.base import Action, FilmAction


class MovePostsHere(Action, tag="rechannel"):
    lost_channel_id: int


class RemoveMember(Action, tag="unmember"):
    person_id: int
    confirmed: bool = False


class RemoveFilm(FilmAction, tag="unfilm"):
    confirmed: bool = False


class RenameFilm(FilmAction, tag="rename"):
    title: str = ""
    year: int | None = None


class RestoreFilm(FilmAction, tag="refilm"):
    pass


class ListRemovedFilms(Action, tag="removed"):
    page: int = 0


class ChooseRemovedFilm(Action, tag="removed!"):
    pass


class ShowPrivacy(Action, tag="privacy"):
    pass


class SetSharing(Action, tag="sharing"):
    everything: bool


class LeaveClub(Action, tag="leave"):
    confirmed: bool = False


class EraseData(Action, tag="erase"):
    confirmed: bool = False


class ClearSetting(Action, tag="unset"):
    name: Literal["channel_id", "organiser_role_id", "night", "diary_channel_id", "notify_role_id"]


class ChooseZone(Action, tag="zone"):
    pass


class ShowSetup(Action, tag="setup"):
    pass


class AskZone(Action, tag="setup.zone?"):
    pass


class SubmitZone(Action, tag="setup.zone!"):
    pass


class PickZone(Action, tag="setup.zone"):
    pass


class PickChannel(Action, tag="setup.channel"):
    pass
