"""Payloads of the components on the cards of `bot.views.nights`."""

from dataclasses import field

from bot.actions.base import Action, FilmAction
from core.models.nights import NightPlan, Recurrence, Rsvp
from core.models.themes import Theme
from core.voting.tally import VotingMethod


class NightAction(Action):
    night_id: int


class PlanNight(FilmAction, tag="plan"):
    """Plan a night. It is too long for a custom id, so a film prompt stores it in a draft."""

    time_text: str = ""
    plan: NightPlan = field(default_factory=NightPlan)


class SubmitPlanForm(FilmAction, tag="plan!"):
    pass


class PreviewNight(NightAction, tag="draft night"):
    pass


class ConfirmNight(NightAction, tag="night!"):
    pass


class ShowNight(Action, tag="night"):
    pass


class OpenMoveForm(NightAction, tag="move?"):
    pass


class SubmitMoveForm(NightAction, tag="move!"):
    pass


class PreviewMove(NightAction, tag="move to"):
    time_text: str


class EditNight(NightAction, tag="edit night"):
    repeat: Recurrence | None = None
    voting: VotingMethod | None = None
    other_changes: dict[str, bool | int | str] = field(default_factory=dict)
    theme: Theme | None = None


class ChooseNight(NightAction, tag="this night"):
    draft_id: int
    """The draft that stores the pending action, which can be too long for a custom id."""


class MoveNight(NightAction, tag="move"):
    start: int
    series: bool = False
    replacing: bool = False
    time_zone: str = ""


class SkipNight(NightAction, tag="skip"):
    confirmed: bool = False
    checksum: int = 0
    """The night's checksum at the time of the prompt. Only a confirm button sets it."""


class CancelNight(NightAction, tag="unnight"):
    confirmed: bool = False
    checksum: int = 0


class PickNightFilm(FilmAction, tag="turn"):
    night_id: int = 0
    """The night's id, or 0 if the night is not resolved yet."""
    confirmed: bool = False
    mistaken_id: int = 0
    """The id of the film for which "Wrong film?" was pressed, or 0."""
    checksum: int = 0


class ChooseOfferedFilm(NightAction, tag="turn!"):
    pass


class OpenDatePoll(NightAction, tag="dates!"):
    pass


class SetAvailability(NightAction, tag="dates.tick"):
    """Set availability to `is_available`. It does not toggle, so a double click is idempotent."""

    start: int
    is_available: bool = True


class ManageDatePoll(NightAction, tag="dates?"):
    pass


class ChooseDate(NightAction, tag="dates.settle"):
    start: int


class CancelDatePoll(NightAction, tag="dates.cancel"):
    confirmed: bool = False


class SetRsvp(NightAction, tag="rsvp"):
    answer: Rsvp


class ManageNight(NightAction, tag="night?"):
    pass


class OfferFilms(NightAction, tag="turn?"):
    pass


class PassTurn(NightAction, tag="pass"):
    picker_id: int
    """The member whose turn to end, so that a second click cannot end the next turn."""


class RecordNight(FilmAction, tag="record"):
    start: int = 0
    picker_id: int | None = None
    confirmed: bool = False


class Reveal(NightAction, tag="reveal"):
    confirmed: bool = False
    checksum: int = 0


class ShowHistory(Action, tag="nights"):
    page: int = 0


class ShowVerdict(Action, tag="verdict"):
    pass
