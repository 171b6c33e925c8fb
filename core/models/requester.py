"""The context of a request: its user, its scope and the visibility of its response."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from core.errors import ErrorCode, MatineeError
from core.models.people import NO_CLUB

Clock = Callable[[], int]
"""A function that returns the current time in Unix seconds."""


@dataclass(frozen=True, slots=True)
class Requester:
    person_id: int
    name: str
    scope_id: int = NO_CLUB
    """The club's id, or `NO_CLUB` in a DM."""
    is_public: bool = False
    """Whether others will see the response, which may then use only data shared with the club."""
    is_manager: bool = False
    role_ids: frozenset[int] = frozenset()

    @property
    def is_in_club(self) -> bool:
        return self.scope_id != NO_CLUB

    @property
    def club_id(self) -> int:
        """`scope_id`, for operations that need a club. It raises `MatineeError` in a DM."""
        if not self.is_in_club:
            raise MatineeError(
                "That is about a club, so use it in a server.", ErrorCode.SERVER_ONLY
            )
        return self.scope_id

    def as_public(self, is_public: bool = True) -> Self:
        """Return a copy with `is_public` set. In a DM it stays False, as nobody else can read."""
        return replace(self, is_public=is_public and self.is_in_club)
