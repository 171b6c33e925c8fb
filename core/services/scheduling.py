"""State transitions and job deadlines that affect both a night and its poll.

All writes use the caller's transaction. Times are Unix timestamps in seconds.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from core.catalogue.film import Film
from core.durations import MINUTE
from core.models.jobs import EventKind, PostKind, StepKind, get_subject_table
from core.models.nights import (
    BEFORE_FILM_END_STATES,
    UNFINISHED_STATES,
    Night,
    NightState,
    NightTransition,
    Rsvp,
)
from core.models.polls import Poll, PollState, PollTransition
from core.services.clubs.night_options import get_duration, get_lead_time
from core.storage.engine.database import Transaction
from core.storage.queries import jobs
from core.storage.queries.nights import attendance, nights
from core.storage.queries.polls import nominations, polls
from core.time_parser.parser import iter_future_slots, to_timestamp

DUE_IMMEDIATELY = 0
"""A due time that is always in the past."""
MIN_VOTING_SECONDS = 15 * MINUTE
NIGHT_STEPS = [step for step in StepKind if get_subject_table(step) == "nights"]


def compute_open_time(night: Night, now: int) -> int:
    """Return the time at which the night's poll or turn opens, which is never before `now`."""
    return max(night.starts_at - get_lead_time(night.plan), now)


def compute_close_time(night: Night, now: int) -> int:
    """Return the time at which the night's poll or turn closes.

    This is `plan.closes_before` seconds before the start. If that leaves less than
    `MIN_VOTING_SECONDS`, voting gets three quarters of the time between opening and the start.
    """
    open_time, default_close_time = (
        compute_open_time(night, now),
        night.starts_at - night.plan.closes_before,
    )
    fallback_close_time = night.starts_at - max(night.starts_at - open_time, 0) // 4
    return (
        default_close_time
        if default_close_time >= open_time + MIN_VOTING_SECONDS
        else fallback_close_time
    )


def reset_end_time(night: Night) -> Night:
    """Return `night` with `ends_at` computed from the plan's duration.

    This discards a runtime from TMDB, which is stored only while it is needed.
    """
    return replace(night, ends_at=night.starts_at + get_duration(night.plan))


def iter_later_starts(night: Night, after: int) -> Iterator[int]:
    """Yield the start times of the series' later nights after the time `after`, indefinitely."""
    zone = night.plan.time_zone
    slots = iter_future_slots(night.slot, night.plan.recurrence, zone, after)
    return (to_timestamp(slot, zone) for slot in slots)


async def set_deadlines(tx: Transaction, night: Night, now: int) -> None:
    """Schedule or reschedule every deadline job of a night that has not started."""
    if night.state is NightState.PLANNED:
        await jobs.schedule_job(tx, StepKind.OPEN_NIGHT, night, compute_open_time(night, now))
    elif (poll := await polls.find_night_poll(tx, night.id)) and poll.is_open:
        await reschedule_poll_close(tx, poll, compute_close_time(night, now))
    elif not night.film and (not poll or poll.state is PollState.CANCELLED):
        await jobs.schedule_job(tx, StepKind.END_TURN, night, compute_close_time(night, now))
        await jobs.request_redraw(tx, PostKind.TURN, night.id)
    await set_reminder(tx, night, now)
    await jobs.schedule_job(tx, StepKind.START_NIGHT, night, night.starts_at)
    if night.film:
        await nights.refresh_seal(tx, night.club_id, night.film.id)


async def reschedule_night(tx: Transaction, old_night: Night, night: Night, now: int) -> None:
    """Save `night` with its new start time, move its deadlines and announce the change.

    If the night is postponed and its poll ended without a film, it gets a new poll.
    """
    poll = await polls.find_night_poll(tx, night.id)
    is_poll_open = poll and poll.is_open
    if night.starts_at != old_night.starts_at:
        night = replace(night, previous_starts_at=old_night.starts_at)
    if poll and not is_poll_open and not night.film and night.starts_at > old_night.starts_at:
        await nights.detach_poll(tx, night.id)
        await jobs.delete_subject_jobs(tx, night.id, StepKind.END_TURN)
        await jobs.request_redraw(tx, PostKind.TURN, night.id)
        night = night.apply_transition(NightTransition.UNDO_OPEN)
    await set_deadlines(tx, await nights.update_night(tx, night), now)
    if (
        poll
        and is_poll_open
        and poll.closes_at > old_night.starts_at - old_night.plan.closes_before
    ):
        # The poll was extended, so keep the extension, but not beyond the night's new start.
        extended_close_time = min(poll.closes_at, night.starts_at)
        await reschedule_poll_close(
            tx, poll, max(extended_close_time, compute_close_time(night, now))
        )
    await jobs.schedule_new_post(tx, PostKind.NIGHT_NEWS, night, now)


async def set_reminder(tx: Transaction, night: Night, now: int) -> None:
    """Replace the night's reminder job. Schedule none if it is disabled or its time has passed."""
    await jobs.delete_subject_jobs(tx, night.id, StepKind.REMIND, PostKind.REMINDER)
    if (lead_seconds := night.plan.remind_before) and night.starts_at - lead_seconds > now:
        await jobs.schedule_job(tx, StepKind.REMIND, night, night.starts_at - lead_seconds)


async def confirm_night(
    tx: Transaction, draft: Night, attendee_ids: Iterable[int], now: int
) -> Night:
    """Confirm and publish `draft`, with an RSVP of yes for each of `attendee_ids`."""
    night = await nights.apply_night_transition(tx, draft, NightTransition.CONFIRM)
    await jobs.delete_subject_jobs(tx, night.id, StepKind.DISCARD_NIGHT, StepKind.SETTLE_DATE)
    for person_id in attendee_ids:
        await attendance.upsert_rsvp(tx, night.id, person_id, Rsvp.YES, now)
    await publish_night(tx, night, now)
    await set_deadlines(tx, night, now)
    return await set_film(tx, night, night.film, now) if night.film else night


async def publish_night(tx: Transaction, night: Night, now: int) -> None:
    """Schedule the jobs that post the night's card and create its Discord event."""
    await jobs.schedule_job(tx, PostKind.NIGHT_CARD, night, now, notifies=True)
    await jobs.schedule_job(tx, EventKind.NIGHT, night, now)


async def plan_next_night(tx: Transaction, night: Night, now: int) -> Night:
    """Insert and return the next night of the series. Its card is posted when its poll opens."""
    plan = replace(night.plan, theme=night.plan.theme and night.plan.theme.for_next_night)
    slot = next(iter_future_slots(night.slot, plan.recurrence, plan.time_zone, now))
    start = to_timestamp(slot, plan.time_zone)
    owner_ids = (night.club_id, night.channel_id, night.organiser_id)
    next_night = Night(
        0, *owner_ids, plan, slot, start, start + get_duration(plan), NightState.PLANNED
    )
    next_night = await nights.insert_night(tx, next_night)
    await nights.set_series_head(tx, night, next_night.id)
    await set_deadlines(tx, next_night, now)
    return next_night


async def set_film(tx: Transaction, night: Night, film: Film, now: int) -> Night:
    """Set the night's film and end its poll or turn. A replaced film returns to the backlog."""
    replaced_film = night.film if night.film and night.film.id != film.id else None
    poll = await polls.find_night_poll(tx, night.id)
    night = await nights.apply_night_transition(
        tx, reset_end_time(replace(night, film=film)), NightTransition.PICK
    )
    if replaced_film:
        await _release_film(tx, night.club_id, replaced_film, now)
    if replaced_film or (poll and poll.is_open):
        await jobs.schedule_new_post(tx, PostKind.FILM_NEWS, night, now)
    await cancel_poll(tx, poll)
    await nominations.record_win(tx, night.club_id, film.id, now)
    await nights.refresh_seal(tx, night.club_id, film.id)
    await jobs.delete_subject_jobs(tx, night.id, StepKind.END_TURN)
    await jobs.request_redraw(tx, PostKind.TURN, night.id)
    await jobs.schedule_job(tx, StepKind.FETCH_RUNTIME, night, now)
    return night


async def cancel_night(
    tx: Transaction, night: Night, transition: NightTransition, now: int
) -> None:
    """Skip or cancel `night`: cancel its poll, release its film and delete its pending jobs."""
    await nights.apply_night_transition(tx, reset_end_time(night), transition)
    await cancel_poll(tx, await polls.find_night_poll(tx, night.id))
    if night.film:
        await _release_film(tx, night.club_id, night.film, now)
    await jobs.delete_subject_jobs(
        tx, night.id, *NIGHT_STEPS, PostKind.REMINDER, PostKind.FILM_NEWS
    )
    await jobs.request_redraw(tx, PostKind.TURN, night.id)
    await jobs.schedule_new_post(tx, PostKind.NIGHT_NEWS, night, now)


async def _release_film(tx: Transaction, club_id: int, film: Film, now: int) -> None:
    """Recompute the seal of a film that a night no longer shows, and restore its nomination.

    A film that another unfinished night has chosen stays out of the backlog.
    """
    await nights.refresh_seal(tx, club_id, film.id)
    if film.id not in await nights.list_night_film_ids(tx, club_id, UNFINISHED_STATES):
        await nominations.restore_nomination(tx, club_id, film.id, now)


async def advance_turn(tx: Transaction, night: Night, now: int) -> Night:
    """Give the turn to the next picker, announce it, and return the updated night."""
    night = await nights.update_night(
        tx, replace(night, picker_id=await attendance.find_next_picker_id(tx, night))
    )
    await jobs.schedule_new_post(tx, PostKind.TURN, night, now)
    return night


async def reschedule_poll_close(tx: Transaction, poll: Poll, close_time: int) -> Poll:
    await jobs.schedule_job(tx, StepKind.CLOSE_POLL, poll, close_time)
    return await polls.apply_poll_transition(tx, poll, PollTransition.AMEND, closes_at=close_time)


async def cancel_poll(tx: Transaction, poll: Poll | None) -> None:
    """Cancel `poll` if it is open. If its night still needs a film, ask the planner to pick one."""
    if not poll or not poll.can_transition(PollTransition.CANCEL):
        return
    await polls.apply_poll_transition(tx, poll, PollTransition.CANCEL)
    await jobs.delete_subject_jobs(tx, poll.id, StepKind.CLOSE_POLL)
    night = await nights.find_night(tx, poll.night_id) if poll.night_id else None
    if night and night.state in BEFORE_FILM_END_STATES and not night.film:
        await jobs.schedule_job(tx, StepKind.END_TURN, night, poll.closes_at)
        await jobs.schedule_new_post(tx, PostKind.TURN, night, DUE_IMMEDIATELY)
