"""Date polls: members select the times that they can attend, and the best time is chosen."""

from dataclasses import replace

from core.errors import ErrorCode, MatineeError
from core.models.date_polls import DatePoll
from core.models.jobs import PostKind, StepKind
from core.models.nights import Night, NightState, ParsedTime
from core.models.requester import Requester
from core.services import scheduling
from core.services.clubs.night_options import apply_start_time
from core.services.clubs.settings import can_manage
from core.services.nights.permissions import get_own_draft, require_plannable
from core.services.service import Service
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import jobs
from core.storage.queries.clubs import club_settings, people
from core.storage.queries.nights import date_polls, nights

_CLOSED_MESSAGE = "That date poll has closed. See /night list."


class DatePollService(Service):
    async def preview_date_poll(self, requester: Requester, night_id: int) -> DatePoll | None:
        """Return the date poll as if it were posted now, or None if the draft has only one time."""
        await get_own_draft(self._db, requester, night_id)
        poll = await date_polls.find_date_poll(self._db, night_id)
        return poll and replace(
            poll, closes_at=await _compute_close_time(self._db, poll, self._clock())
        )

    async def open_date_poll(self, requester: Requester, night_id: int) -> Night:
        """Post the draft's date poll, with its creator initially available at every time."""
        async with self._db.begin_transaction() as tx:
            night, now = await get_own_draft(tx, requester, night_id), self._clock()
            poll = await date_polls.find_date_poll(tx, night_id)
            if not poll or poll.closes_at:
                raise MatineeError("That date poll is already posted.", ErrorCode.ALREADY_DONE)
            await require_plannable(tx, requester, night, now)
            closes_at = await _compute_close_time(tx, poll, now)
            await date_polls.set_date_poll_close_time(tx, night_id, closes_at)
            await date_polls.insert_date_votes(
                tx, night_id, requester.person_id, (time.start for time in poll.availability)
            )
            await jobs.delete_subject_jobs(tx, night_id, StepKind.DISCARD_NIGHT)
            await jobs.schedule_job(tx, PostKind.DATE_CARD, night, now, notifies=True)
            await jobs.schedule_job(tx, StepKind.SETTLE_DATE, night, closes_at)
        return night

    async def find_poll_or_night(self, club_id: int, night_id: int) -> DatePoll | Night | None:
        """Return the open date poll or the night that it produced, or None if there is neither."""
        if poll := await date_polls.find_date_poll(self._db, night_id):
            return poll if poll.night.club_id == club_id and poll.closes_at else None
        night = await nights.find_night(self._db, night_id)
        is_planned = night and night.club_id == club_id and night.state is not NightState.DRAFT
        return night if is_planned else None

    async def list_open_date_polls(self, club_id: int) -> list[DatePoll]:
        return await date_polls.list_open_date_polls(self._db, club_id)

    async def set_availability(
        self, requester: Requester, night_id: int, start: int, *, is_available: bool
    ) -> DatePoll:
        async def save_answer(tx: Transaction) -> DatePoll:
            poll = await _get_open_poll(tx, requester, night_id)
            if (poll.closes_at or 0) <= self._clock():
                raise MatineeError(_CLOSED_MESSAGE, ErrorCode.POLL_CLOSED)
            if is_available:
                await people.ensure_person(tx, requester.person_id)
                start_times = [time.start for time in poll.availability if time.start == start]
                await date_polls.insert_date_votes(tx, night_id, requester.person_id, start_times)
            else:
                await date_polls.delete_date_vote(tx, night_id, requester.person_id, start)
            return await _get_open_poll(tx, requester, night_id)

        return await self._db.write(save_answer)

    async def authorize_management(self, requester: Requester, night_id: int) -> DatePoll:
        return await _authorize_management(self._db, requester, night_id)

    async def choose_date(self, requester: Requester, night_id: int, start: int) -> Night:
        """Confirm the night at `start`, whether or not that time has the most votes."""
        async with self._db.begin_transaction() as tx:
            poll, now = await _authorize_management(tx, requester, night_id), self._clock()
            matching_times = [time for time in poll.availability if time.start == start > now]
            if not matching_times:
                raise MatineeError(
                    "That time has passed by now. Choose another.", ErrorCode.TIME_IN_PAST
                )
            return await _confirm_night_at(tx, poll, matching_times[0], now)

    async def close_if_due(self, club_id: int, night_id: int) -> None:
        async with self._db.begin_transaction() as tx:
            poll, now = await date_polls.find_date_poll(tx, night_id), self._clock()
            if not poll or not poll.closes_at or poll.closes_at > now:
                return
            if best_time := poll.find_best_time(now):
                await _confirm_night_at(tx, poll, best_time, now)
            else:
                await nights.delete_draft_night(tx, club_id, night_id)

    async def cancel_date_poll(self, requester: Requester, night_id: int) -> None:
        async with self._db.begin_transaction() as tx:
            await _authorize_management(tx, requester, night_id)
            await jobs.delete_subject_jobs(tx, night_id, StepKind.SETTLE_DATE)
            await nights.delete_draft_night(tx, requester.club_id, night_id)


async def _compute_close_time(db: Reader, poll: DatePoll, now: int) -> int:
    """Return the closing time, after the club's default poll duration.

    The duration is capped at half the time until the night, to leave time for choosing the film.
    """
    default_duration = (await club_settings.get_club_settings(db, poll.night.club_id)).poll_length
    return now + min(default_duration, (poll.night.starts_at - now) // 2)


async def _get_open_poll(db: Reader, requester: Requester, night_id: int) -> DatePoll:
    poll = await date_polls.find_date_poll(db, night_id)
    if not poll or not poll.closes_at or poll.night.club_id != requester.club_id:
        raise MatineeError(_CLOSED_MESSAGE, ErrorCode.POLL_CLOSED)
    return poll


async def _authorize_management(db: Reader, requester: Requester, night_id: int) -> DatePoll:
    poll = await _get_open_poll(db, requester, night_id)
    if not await can_manage(db, requester, poll.night.organiser_id):
        raise MatineeError(
            "Only the night's planner, an organiser or a manager can do that.",
            ErrorCode.PERMISSION_DENIED,
        )
    return poll


async def _confirm_night_at(tx: Transaction, poll: DatePoll, time: ParsedTime, now: int) -> Night:
    plan, slot, start, end = apply_start_time(poll.night.plan, time)
    await date_polls.delete_date_poll(tx, poll.night.id)
    draft = replace(poll.night, plan=plan, slot=slot, starts_at=start, ends_at=end)
    return await scheduling.confirm_night(tx, draft, poll.availability[time], now)
