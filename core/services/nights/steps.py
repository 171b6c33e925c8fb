"""The scheduled jobs of a night. Each step is idempotent and is safe to run late."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from core.catalogue.film import Film
from core.durations import MINUTE
from core.models.jobs import PostKind, StepKind
from core.models.nights import Night, NightState, NightTransition
from core.models.polls import Poll, PollRules
from core.services import scheduling
from core.services.clubs.settings import ClubSettingsService
from core.services.polls.ballots import open_poll, refill_ballot
from core.services.polls.candidates import select_candidate_entries
from core.services.predictions.groups import GroupRecommender, GroupService
from core.services.service import Service
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import jobs
from core.storage.queries.clubs import club_settings
from core.storage.queries.nights import nights
from core.storage.queries.polls import polls

SHORTLIST_SIZE = 10
_NOTIFICATION_WINDOW_SECONDS = 5 * MINUTE


class NightStepService(Service):
    async def open_night(self, club_id: int, night_id: int) -> None:
        """Open the poll or the turn, unless the night has a film or started during downtime."""
        group = await GroupService(self._resources).load_attendee_group(club_id, night_id)
        async with self._begin_step(night_id, NightTransition.OPEN) as (tx, night, now):
            if not night or scheduling.compute_open_time(night, now) > now:
                return
            night = await nights.apply_night_transition(tx, night, NightTransition.OPEN)
            if now < night.ends_at:
                await scheduling.publish_night(tx, night, now)
            if night.film or now >= night.starts_at:
                return
            if night.plan.take_turns:
                await scheduling.advance_turn(tx, night, now)
                await jobs.schedule_job(
                    tx, StepKind.END_TURN, night, scheduling.compute_close_time(night, now)
                )
            else:
                await _open_poll(tx, night, group, now)

    async def refill_ballot(self, club_id: int, night_id: int) -> None:
        """Update the ballot's suggestions for the current attendees and nominations.

        The ballot does not change after the first vote.
        """
        group = await GroupService(self._resources).load_attendee_group(club_id, night_id)
        async with self._db.begin_transaction() as tx:
            if poll := await polls.find_night_poll(tx, night_id):
                await refill_ballot(tx, poll, group)

    async def build_shortlist(self, night: Night) -> list[Film]:
        """Return the films to suggest to the night's picker."""
        group = await GroupService(self._resources).load_attendee_group(night.club_id, night.id)
        return await _build_shortlist(self._db, night, group)

    async def has_too_few_films(self, night: Night) -> bool:
        """Return True if the night needs a film and its theme leaves fewer than two candidates."""
        return (
            bool(night.plan.theme) and not night.film and len(await self.build_shortlist(night)) < 2
        )

    async def end_turn(self, club_id: int, night_id: int) -> None:
        """Pick the first film of the shortlist if the picker has not picked by the deadline."""
        group = await GroupService(self._resources).load_attendee_group(club_id, night_id)
        async with self._begin_step(night_id, NightTransition.END_TURN) as (tx, night, now):
            if not night or night.film or await _is_postponed(tx, StepKind.END_TURN, night, now):
                return
            if now < night.ends_at and (films := await _build_shortlist(tx, night, group)):
                await scheduling.set_film(tx, night, films[0], now)

    async def apply_film_runtime(self, club_id: int, night_id: int) -> None:
        """Set the night's end time from its film's runtime, unless the plan has a fixed length."""
        initial_night = await nights.find_night(self._db, night_id)
        if not initial_night or not initial_night.film or initial_night.plan.length:
            return
        minutes = self._resources.active_dataset.current.catalogue.get_facts(
            initial_night.film.id
        ).minutes
        if not minutes:
            region = await ClubSettingsService(self._resources).get_region(club_id)
            details = await self._resources.lookups.fetch_details(initial_night.film, region)
            minutes = details.runtime if details else None
        async with self._begin_step(night_id, NightTransition.FETCH_RUNTIME) as (tx, night, _):
            if not night:
                return
            if minutes and night.film == initial_night.film and not night.plan.length:
                night = replace(night, ends_at=night.starts_at + minutes * MINUTE)
                await nights.update_night(tx, night)
            if night.state is NightState.SHOWING:
                await jobs.schedule_job(tx, StepKind.END_NIGHT, night, night.ends_at)

    async def send_reminder(self, club_id: int, night_id: int) -> None:
        async with self._begin_step(night_id, NightTransition.REMIND) as (tx, night, now):
            if night and not await _is_postponed(tx, StepKind.REMIND, night, now):
                await jobs.schedule_job(tx, PostKind.REMINDER, night, now)

    async def start_night(self, club_id: int, night_id: int) -> None:
        async with self._begin_step(night_id, NightTransition.START) as (tx, night, now):
            if night and night.starts_at <= now:
                night = await nights.apply_night_transition(tx, night, NightTransition.START)
                await jobs.schedule_job(tx, StepKind.END_NIGHT, night, night.ends_at)
                # Fetch the runtime again, in case TMDB was unavailable earlier.
                await jobs.schedule_job(tx, StepKind.FETCH_RUNTIME, night, now)
                if night.plan.recurrence:
                    await scheduling.plan_next_night(tx, night, now)

    @asynccontextmanager
    async def _begin_step(
        self, night_id: int, transition: NightTransition
    ) -> AsyncIterator[tuple[Transaction, Night | None, int]]:
        """Yield a transaction, the night (None unless it allows `transition`) and the time."""
        async with self._db.begin_transaction() as tx:
            night = await nights.find_night(tx, night_id)
            yield tx, night if night and night.can_transition(transition) else None, self._clock()


async def _is_postponed(db: Reader, step: StepKind, night: Night, now: int) -> bool:
    """Return True if `step` was postponed or deleted after the scheduler had dequeued it."""
    due_at = await jobs.find_due_time(db, step, night.id)
    return due_at is None or due_at > now


async def _open_poll(tx: Transaction, night: Night, group: GroupRecommender, now: int) -> None:
    settings, plan = await club_settings.get_club_settings(tx, night.club_id), night.plan
    rules = PollRules(
        plan.voting or settings.voting,
        settings.hidden_counts,
        scheduling.compute_close_time(night, now) - now,
        only_coming=plan.only_coming,
        theme=plan.theme,
        from_watchlists=plan.from_watchlists,
    )
    entries = dict(
        enumerate(await select_candidate_entries(tx, group, rules, settings.ballot_size))
    )
    poll = Poll(0, night.club_id, night.channel_id, night.organiser_id, night.id, rules, entries)
    # A poll that is posted together with the night's card needs no separate notification.
    should_notify = await jobs.was_sent_before(
        tx, PostKind.NIGHT_CARD, night.id, now - _NOTIFICATION_WINDOW_SECONDS
    )
    await open_poll(tx, await polls.insert_poll(tx, poll), now, notifies=should_notify)


async def _build_shortlist(db: Reader, night: Night, group: GroupRecommender) -> list[Film]:
    """Return the picker's nominations (the club's if there is no picker), then recommendations."""
    entries = await select_candidate_entries(
        db, group, night.plan, SHORTLIST_SIZE, nominator_id=night.picker_id
    )
    return [entry.film for entry in entries]
