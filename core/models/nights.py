"""Movie nights: their plans, recurrence rules and state machine."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from core.catalogue.film import Film
from core.durations import HOUR
from core.errors import ErrorCode, MatineeError
from core.models.themes import Theme
from core.models.transitions import Transition
from core.voting.tally import VotingMethod

SAME_NIGHT_TOLERANCE_SECONDS = 36 * HOUR
"""Two records of one film count as the same night if their starts differ by at most this."""


class NightState(StrEnum):
    DRAFT = "draft"
    PLANNED = "planned"
    OPEN = "open"
    """The poll or the turn has begun."""
    SHOWING = "showing"
    RATING = "rating"
    OVER = "over"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"


UPCOMING_STATES = (NightState.PLANNED, NightState.OPEN)
IN_PROGRESS_STATES = (NightState.SHOWING, NightState.RATING)
"""The states in which the ratings of the night's film are sealed."""
BEFORE_FILM_END_STATES = (*UPCOMING_STATES, NightState.SHOWING)
"""The states in which the film has not yet ended."""
UNFINISHED_STATES = (*UPCOMING_STATES, *IN_PROGRESS_STATES)
ABORTED_STATES = (NightState.SKIPPED, NightState.CANCELLED)
OPENED_STATES = (NightState.OPEN, *IN_PROGRESS_STATES, NightState.OVER)
"""The states of a night whose poll or turn has begun, and that was not skipped or cancelled."""


class NightTransition(Enum):
    CONFIRM = auto()
    OPEN = auto()
    START = auto()
    END_FILM = auto()
    END_WITHOUT_FILM = auto()
    REVEAL = auto()
    SKIP = auto()
    CANCEL = auto()
    UNDO_START = auto()
    UNDO_OPEN = auto()
    EDIT = auto()
    REMIND = auto()
    RSVP = auto()
    RESCHEDULE = auto()
    FETCH_RUNTIME = auto()
    END_TURN = auto()
    PICK = auto()


NIGHT_TRANSITIONS: dict[NightTransition, Transition[NightState]] = {
    NightTransition.CONFIRM: Transition((NightState.DRAFT,), NightState.PLANNED),
    NightTransition.OPEN: Transition((NightState.PLANNED,), NightState.OPEN),
    NightTransition.START: Transition(UPCOMING_STATES, NightState.SHOWING),
    NightTransition.END_FILM: Transition((NightState.SHOWING,), NightState.RATING),
    NightTransition.END_WITHOUT_FILM: Transition((NightState.SHOWING,), NightState.OVER),
    NightTransition.REVEAL: Transition(IN_PROGRESS_STATES, NightState.OVER),
    NightTransition.SKIP: Transition(UNFINISHED_STATES, NightState.SKIPPED),
    NightTransition.CANCEL: Transition(UNFINISHED_STATES, NightState.CANCELLED),
    # Rescheduling reverts a night that had started, or whose poll chose no film.
    NightTransition.UNDO_START: Transition((NightState.SHOWING,), NightState.OPEN),
    NightTransition.UNDO_OPEN: Transition((NightState.OPEN,), NightState.PLANNED),
    NightTransition.EDIT: Transition(UPCOMING_STATES),
    NightTransition.REMIND: Transition(UPCOMING_STATES),
    NightTransition.RSVP: Transition(BEFORE_FILM_END_STATES),
    NightTransition.RESCHEDULE: Transition(BEFORE_FILM_END_STATES),
    NightTransition.FETCH_RUNTIME: Transition(BEFORE_FILM_END_STATES),
    NightTransition.END_TURN: Transition((NightState.OPEN, NightState.SHOWING)),
    NightTransition.PICK: Transition(UNFINISHED_STATES),
}
"""The night's state machine. Services, buttons and scheduled steps all check this table."""

_INVALID_STATE_MESSAGES = {
    NightState.SHOWING: "That night has started.",
    NightState.RATING: "That night's film is over.",
    NightState.OVER: "That night is over.",
    NightState.SKIPPED: "That night was skipped.",
    NightState.CANCELLED: "That night was cancelled.",
}

LAST_OCCURRENCE = -1
"""The value of `MonthlyRecurrence.nth` for the last such weekday or day of a month."""


@dataclass(frozen=True, slots=True)
class MonthlyRecurrence:
    """A recurrence on the `nth` `weekday` of a month or, if that is None, on its `nth` day."""

    nth: int
    """The weekday's ordinal or the day of the month; 0 until the first night's date sets it."""
    weekday: int | None = None
    """Monday is 0."""
    months: int = 1


Recurrence = int | MonthlyRecurrence
"""An integer is the interval between nights in weeks, where 0 means no recurrence."""


@dataclass(frozen=True, slots=True)
class NightPlan:
    """The organiser's options for a night. Durations are in seconds."""

    time_zone: str = "UTC"
    name: str | None = None
    venue_id: int | None = None
    """The id of the channel to watch in. None means the channel where the night is posted."""
    repeat_weeks: int = 0
    take_turns: bool = False
    voting: VotingMethod | None = None
    """The poll's voting method, or None for the club's default."""
    only_coming: bool = False
    opens_before: int | None = None
    """The time from the opening of the poll or turn to the night's start.

    None opens it immediately, or three days before the start of a recurring night.
    """
    closes_before: int = 2 * HOUR
    remind_before: int | None = HOUR
    length: int | None = None
    """The night's duration. None means the film's runtime."""
    reveal_after: int = 24 * HOUR
    early_reveal: bool = True
    repeat_monthly: MonthlyRecurrence | None = None
    theme: Theme | None = None
    from_watchlists: bool = False

    @property
    def recurrence(self) -> Recurrence:
        return self.repeat_monthly or self.repeat_weeks

    def replace_recurrence(self, recurrence: Recurrence) -> NightPlan:
        if isinstance(recurrence, MonthlyRecurrence):
            return replace(self, repeat_weeks=0, repeat_monthly=recurrence)
        return replace(self, repeat_weeks=recurrence, repeat_monthly=None)


class ParsedTime(NamedTuple):
    """The result of parsing a time phrase. `start` is in Unix seconds."""

    start: int
    time_zone: str
    """The time zone that the phrase names, or else the club's."""
    repeat: Recurrence


@dataclass(frozen=True, slots=True)
class Night:
    id: int
    club_id: int
    channel_id: int
    organiser_id: int | None
    plan: NightPlan
    slot: datetime
    """The local time from which the series' next night is computed. Rescheduling keeps it."""
    starts_at: int
    ends_at: int
    state: NightState
    picker_id: int | None = None
    reveal_at: int | None = None
    film: Film | None = None
    previous_starts_at: int | None = None
    """The value of `starts_at` before the night was last rescheduled."""

    def can_transition(self, transition: NightTransition) -> bool:
        return self.state in NIGHT_TRANSITIONS[transition].source_states

    def apply_transition(self, transition: NightTransition) -> Night:
        """Return the night after `transition`. Raise `MatineeError` if its state forbids that."""
        if not self.can_transition(transition):
            raise MatineeError(
                _INVALID_STATE_MESSAGES.get(self.state, "That night has not started."),
                ErrorCode.INVALID_NIGHT_STATE,
            )
        return replace(self, state=NIGHT_TRANSITIONS[transition].target_state or self.state)

    @property
    def is_series_head(self) -> bool:
        """Whether the series continues from this night, which holds only until it starts."""
        return bool(self.plan.recurrence) and self.state in UPCOMING_STATES


class Rsvp(StrEnum):
    YES = "yes"
    MAYBE = "maybe"
    NO = "no"


@dataclass(frozen=True, slots=True)
class RevealedRating:
    name: str
    stars: float
    predicted: float | None
    """The predicted stars, or None if the film had too little data for a prediction."""
    note: str | None
    was_rated_before: bool
    """Whether the club could see this member's rating of the film before the night."""

    @property
    def prediction_error(self) -> float | None:
        """`stars - predicted`, or None if there is no prediction or the rating was known before."""
        return (
            None if self.was_rated_before or self.predicted is None else self.stars - self.predicted
        )


class SheetVerdict(NamedTuple):
    """A night's result in a club's sheet. It names nobody, so it is kept when columns expire."""

    average: float | None
    rating_count: int
    """The number of ratings in `average`, or 0 if the sheet gave only the average."""
    is_dated: bool
    """If False, the night's start is approximate or, if it is in 1970, only a sort key."""
