"""Polls: their state machine, rules, ballot entries and nominations."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from core.catalogue.film import Film
from core.errors import ErrorCode, MatineeError
from core.models.themes import Theme
from core.models.transitions import Transition
from core.voting.outcome import Outcome
from core.voting.tally import VotingMethod


class PollState(StrEnum):
    DRAFT = "draft"
    OPEN = "open"
    CLOSED = "closed"
    CANCELLED = "cancelled"


class PollTransition(Enum):
    EDIT = auto()
    """The creator adds, swaps or removes a film."""
    DISCARD = auto()
    OPEN = auto()
    VOTE = auto()
    AMEND = auto()
    """The deadline, the rules or the films suggested for a night's group change."""
    STRIKE = auto()
    """A film or a person is removed from the poll, or a film is restored."""
    CLOSE = auto()
    CANCEL = auto()


POLL_TRANSITIONS: dict[PollTransition, Transition[PollState]] = {
    PollTransition.EDIT: Transition((PollState.DRAFT,)),
    PollTransition.DISCARD: Transition((PollState.DRAFT,)),
    PollTransition.OPEN: Transition((PollState.DRAFT,), PollState.OPEN),
    PollTransition.VOTE: Transition((PollState.OPEN,)),
    PollTransition.AMEND: Transition((PollState.OPEN,)),
    PollTransition.STRIKE: Transition((PollState.DRAFT, PollState.OPEN)),
    PollTransition.CLOSE: Transition((PollState.OPEN,), PollState.CLOSED),
    PollTransition.CANCEL: Transition((PollState.OPEN,), PollState.CANCELLED),
}


class RemovalReason(StrEnum):
    """Why a film was removed from a ballot. Its votes are kept, and count again if restored."""

    WITHDRAWN = "withdrawn"
    CHOSEN = "chosen"
    """The film won another poll, or was picked for a night."""


@dataclass(frozen=True, slots=True)
class PollRules:
    voting: VotingMethod
    hidden_counts: bool
    length: int
    """The number of seconds for which the poll is open."""
    question: str | None = None
    only_coming: bool = False
    """Whether only members whose RSVP to the poll's night is yes may vote."""
    theme: Theme | None = None
    from_watchlists: bool = False


@dataclass(frozen=True, slots=True)
class BallotEntry:
    film: Film
    nominator_id: int | None = None
    suggested: bool = False
    """Whether the recommender chose the film for the group, and no member named it."""
    from_backlog: bool = False
    """Whether a nomination put the film on the ballot, so that withdrawing it removes the film."""
    struck: RemovalReason | None = None
    """Why the film was removed from the ballot, or None if it is active."""
    wanted: int = 0
    """The number of watchlists that had the film, if that put it on the ballot."""
    pitch: str | None = None
    """The pitch of the film's nomination. It is deleted with the nomination."""


@dataclass(frozen=True, slots=True)
class Poll:
    id: int
    club_id: int
    channel_id: int
    creator_id: int | None
    night_id: int | None
    rules: PollRules
    entries: dict[int, BallotEntry]
    """The entries by slot number, which identifies a film in votes and buttons."""
    state: PollState = PollState.DRAFT
    closes_at: int = 0
    outcome: Outcome | None = None
    swapped_out: list[int] = field(default_factory=list)
    """The ids of the films that were swapped out of the draft, and are not suggested again."""
    next_slot: int = 0
    """The first slot that has never held a film."""

    def can_transition(self, transition: PollTransition) -> bool:
        return self.state in POLL_TRANSITIONS[transition].source_states

    def require_transition(self, transition: PollTransition) -> None:
        """Raise `MatineeError` if the poll's state does not allow `transition`."""
        if not self.can_transition(transition):
            raise MatineeError(f"That poll is already {self.state}.", ErrorCode.POLL_CLOSED)

    @property
    def is_open(self) -> bool:
        return self.state is PollState.OPEN

    @property
    def active_entries(self) -> dict[int, BallotEntry]:
        """The entries that can be voted for, in slot order."""
        return {slot: entry for slot, entry in sorted(self.entries.items()) if not entry.struck}

    @property
    def removed_entries(self) -> dict[int, BallotEntry]:
        return {slot: entry for slot, entry in sorted(self.entries.items()) if entry.struck}

    @property
    def film_ids(self) -> list[int]:
        return [entry.film.id for entry in self.ballot.values()]

    @property
    def ballot(self) -> dict[int, BallotEntry]:
        """The active entries by slot, without duplicate films."""
        return {slot: self.entries[slot] for slot in self.canonical_slots.values()}

    @property
    def canonical_slots(self) -> dict[int, int]:
        """Each active slot's first slot with the same film. Merging films creates duplicates."""
        slot_by_film_id: dict[int, int] = {}
        return {
            slot: slot_by_film_id.setdefault(entry.film.id, slot)
            for slot, entry in self.active_entries.items()
        }

    @property
    def winner(self) -> BallotEntry | None:
        slot = self.outcome.winner if self.outcome else None
        return None if slot is None else self.entries[slot]


@dataclass(frozen=True, slots=True)
class Nomination:
    film: Film
    person_id: int | None
    """The nominator. None if a cancelled night added the film and nobody had nominated it."""
    loss_count: int
    pitch: str | None
