"""The per-club settings that managers can change."""

from dataclasses import dataclass, field

from core.durations import DAY
from core.models.nights import NightPlan
from core.voting.tally import VotingMethod


@dataclass(frozen=True, slots=True)
class ClubSettings:
    time_zone: str = "UTC"
    region: str | None = None
    """A two-letter country code. None means the installation's `MATINEE_REGION`."""
    channel_id: int | None = None
    organiser_role_id: int | None = None
    voting: VotingMethod = VotingMethod.APPROVAL
    poll_length: int = DAY
    ballot_size: int = 5
    hidden_counts: bool = False
    nomination_limit: int = 3
    night: NightPlan = field(default_factory=NightPlan)
    """The default plan of a new night."""
    diary_channel_id: int | None = None
    notify_role_id: int | None = None
