"""Authorization and confirmation checks for a night's state transitions."""

from dataclasses import dataclass
from zlib import crc32

from core.errors import ErrorCode, MatineeError
from core.models.nights import IN_PROGRESS_STATES, Night, NightState, NightTransition
from core.models.requester import Requester
from core.services.catalogue.films import require_not_hidden
from core.services.clubs.settings import can_manage, require_organiser
from core.storage.engine.database import Reader
from core.storage.queries.clubs import club_settings
from core.storage.queries.nights import attendance, date_polls, nights

MAX_NIGHTS = 25


@dataclass
class UnconfirmedError(Exception):
    """Raised when an irreversible transition needs confirmation.

    Ask the requester, then retry with this error's `checksum`.
    """

    night: Night
    now: int

    @property
    def has_started(self) -> bool:
        """True from the start time on, when the seal applies, even if the start job is late."""
        return self.night.state in IN_PROGRESS_STATES or self.night.starts_at <= self.now

    @property
    def checksum(self) -> int:
        """A CRC-32 of the state being confirmed, so that a change invalidates the confirmation."""
        night = self.night
        fields = (
            night.film and night.film.id,
            night.starts_at,
            night.is_series_head,
            self.has_started,
        )
        return crc32(repr(fields).encode())


def require_confirmation(night: Night, now: int, checksum: int | None) -> None:
    """Raise `UnconfirmedError` unless `checksum` matches the current state of `night`."""
    error = UnconfirmedError(night, now)
    if checksum != error.checksum:
        raise error


async def get_published_night(db: Reader, club_id: int, night_id: int) -> Night:
    night = await nights.find_night(db, night_id)
    if night is None or night.club_id != club_id or night.state is NightState.DRAFT:
        raise MatineeError(
            "This club has no such night. See /night list.", ErrorCode.NIGHT_NOT_FOUND
        )
    return night


async def get_own_draft(db: Reader, requester: Requester, night_id: int) -> Night:
    night = await nights.find_night(db, night_id)
    if not night or (night.club_id, night.organiser_id) != (requester.club_id, requester.person_id):
        raise MatineeError(
            "That draft has expired. Start again with /night plan.", ErrorCode.DRAFT_EXPIRED
        )
    if not night.can_transition(NightTransition.CONFIRM):
        raise MatineeError("That night is already planned.", ErrorCode.ALREADY_DONE)
    return night


async def require_plannable(db: Reader, requester: Requester, draft: Night, now: int) -> None:
    require_organiser(requester, await club_settings.get_club_settings(db, draft.club_id))
    if draft.starts_at <= now:
        raise MatineeError(
            "That time has passed by now. Start again with /night plan.", ErrorCode.TIME_IN_PAST
        )
    if draft.film:
        await require_not_hidden(db, requester, draft.film)
    open_date_polls = await date_polls.list_open_date_polls(db, draft.club_id)
    if (
        len(await nights.list_unfinished_nights(db, draft.club_id)) + len(open_date_polls)
        >= MAX_NIGHTS
    ):
        raise MatineeError(
            f"{MAX_NIGHTS} nights are planned here. Cancel one first.", ErrorCode.LIMIT_EXCEEDED
        )


async def authorize_transition(
    db: Reader, requester: Requester, night_id: int, transition: NightTransition
) -> Night:
    """Return the night, unmodified, if the requester may apply `transition` to it now.

    Otherwise, raise `MatineeError` with the reason.
    """
    night = await get_published_night(db, requester.club_id, night_id)
    night.apply_transition(transition)
    is_organiser = await can_manage(db, requester, night.organiser_id)
    if transition is NightTransition.PICK:
        if not is_organiser and requester.person_id != night.picker_id:
            raise MatineeError(
                "It is not your turn to pick. You can suggest a film with /nominate.",
                ErrorCode.PERMISSION_DENIED,
            )
    elif not is_organiser:
        raise MatineeError(
            "Only the night's planner, an organiser or a manager can do that.",
            ErrorCode.PERMISSION_DENIED,
        )
    if transition is NightTransition.SKIP and not night.plan.recurrence:
        raise MatineeError(
            "That night does not repeat. Move it or cancel it instead.",
            ErrorCode.INVALID_NIGHT_STATE,
        )
    if transition is NightTransition.REVEAL and not night.film:
        raise MatineeError(
            "That night has no film yet. Name it with /night pick.", ErrorCode.INVALID_NIGHT_STATE
        )
    # Postponing the night would unseal the ratings that were already given.
    if transition is NightTransition.RESCHEDULE and await attendance.list_night_rater_ids(
        db, night
    ):
        raise MatineeError(
            "That night's film has been rated, so it cannot be moved any more.",
            ErrorCode.ALREADY_RATED,
        )
    return night
