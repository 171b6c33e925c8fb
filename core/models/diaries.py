"""Records of a followed Letterboxd diary, and of its posts in a club's channel."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from core.catalogue.film import Film


class FeedErrorKind(StrEnum):
    """The reason that a feed could not be fetched or parsed."""

    MISSING = "missing"
    REFUSED = "refused"
    UNREACHABLE = "unreachable"
    UNREADABLE = "unreadable"


class CacheValidators(NamedTuple):
    """The HTTP cache validators and the content digest that show whether a feed has changed."""

    etag: str | None = None
    last_modified: str | None = None
    digest: str | None = None


@dataclass(frozen=True, slots=True)
class Diary:
    """A followed diary and the polling state of its feed. Times are in Unix seconds."""

    person_id: int
    username: str
    post_after: int
    """When the newest entry of the first fetch was logged. Only later entries are posted."""
    active_at: int
    """When the feed last had a new or edited entry."""
    fetched_at: int
    due_at: int
    cache_validators: CacheValidators
    failure_count: int = 0
    error_kind: FeedErrorKind | None = None
    gap_at: int | None = None
    """When a full feed had no entry in common with earlier fetches, so entries may be missing."""
    account_id: int = 0
    """Distinguishes this Letterboxd account from others that the person has followed."""


class RatingCounts(NamedTuple):
    """The numbers of current ratings that were imported from one Letterboxd account."""

    added_count: int
    replaced_count: int
    """Counts only the ratings whose stars differ from those of the rating they replaced."""


class PostedEntry(NamedTuple):
    number: int
    film: Film
    stars: float | None
    predicted: float | None
    is_rewatch: bool
    review: str
    has_spoilers: bool
    path: str


class PostContent(NamedTuple):
    member_name: str
    username: str
    entries: list[PostedEntry]
    """The entries, latest first. It is empty if all entries of a sent post have been withdrawn."""


class DiaryPost(NamedTuple):
    id: int
    club_id: int
    channel_id: int
