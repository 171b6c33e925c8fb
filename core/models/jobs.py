"""Scheduled jobs: the timed steps of polls and nights, and Discord messages and events."""

from enum import StrEnum
from typing import NamedTuple


class StepKind(StrEnum):
    """The kind of a job that changes stored state at a set time."""

    DISCARD_POLL = "discard_poll"
    CLOSE_POLL = "close_poll"
    DISCARD_NIGHT = "discard_night"
    OPEN_NIGHT = "open_night"
    REFILL_BALLOT = "refill_ballot"
    END_TURN = "end_turn"
    FETCH_RUNTIME = "time_film"
    REMIND = "remind"
    START_NIGHT = "start_night"
    END_NIGHT = "end_night"
    REVEAL = "reveal"
    SETTLE_DATE = "settle_date"
    EXPIRE_SHEET = "expire_sheet"


class PostKind(StrEnum):
    """The kind of a job that posts or edits a Discord message."""

    POLL_CARD = "poll_card"
    POLL_RESULT = "poll_result"
    NIGHT_CARD = "night_card"
    NIGHT_NEWS = "night_news"
    FILM_NEWS = "film_news"
    TURN = "turn"
    REMINDER = "reminder"
    RATING_CARD = "rating_card"
    VERDICT = "verdict"
    DIARY = "diary"
    SHEET_CARD = "sheet_card"
    DATE_CARD = "date_card"
    WELCOME = "welcome"
    YEAR_OFFER = "year_offer"


class EventKind(StrEnum):
    """The kind of a job that maintains a Discord scheduled event."""

    NIGHT = "night_event"


JobKind = StepKind | PostKind | EventKind

_SUBJECT_TABLES: dict[JobKind, str] = {
    StepKind.DISCARD_POLL: "polls",
    StepKind.CLOSE_POLL: "polls",
    PostKind.POLL_CARD: "polls",
    PostKind.POLL_RESULT: "polls",
    PostKind.DIARY: "diary_posts",
    StepKind.EXPIRE_SHEET: "sheets",
    PostKind.SHEET_CARD: "sheets",
    PostKind.WELCOME: "announcements",
    PostKind.YEAR_OFFER: "announcements",
}


def get_subject_table(kind: JobKind) -> str:
    """Return the name of the table that `Job.subject_id` refers to for a job of `kind`."""
    return _SUBJECT_TABLES.get(kind, "nights")


class Job(NamedTuple):
    """A row of the job queue. Times are in Unix seconds."""

    kind: JobKind
    id: int
    subject_id: int
    club_id: int
    queue_key: int
    """Jobs with one key run in order, independently of other keys. A post's key is its channel."""
    due_at: int
    change_count: int
    """Incremented when the subject changes, so that a change during a run is not lost."""
    failure_count: int
    attempted_at: int | None
    """Set before the first request to Discord, so that a retry can avoid creating a duplicate."""
    discord_object_id: int | None
    """The id of the message or event, once it has been created."""
    should_notify: bool
    """Whether the post mentions the club's role."""
