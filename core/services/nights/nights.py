"""Members' actions on a night: plan, RSVP, pick the film, edit, reschedule, skip and cancel."""

from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from core.durations import DAY
from core.errors import ErrorCode, MatineeError
from core.models.jobs import StepKind
from core.models.nights import (
    UPCOMING_STATES,
    MonthlyRecurrence,
    Night,
    NightPlan,
    NightState,
    NightTransition,
    Rsvp,
)
from core.models.polls import Poll, PollTransition
from core.models.requester import Requester
from core.services import scheduling
from core.services.clubs.night_options import (
    apply_plan_options,
    apply_start_time,
    get_duration,
    get_lead_time,
)
from core.services.clubs.settings import require_organiser
from core.services.nights.permissions import (
    authorize_transition,
    get_own_draft,
    get_published_night,
    require_confirmation,
    require_plannable,
)
from core.services.polls.backlog import store_film_for_club
from core.services.service import Service
from core.storage.queries import jobs
from core.storage.queries.clubs import club_settings, people
from core.storage.queries.nights import attendance, date_polls, nights
from core.storage.queries.polls import nominations, polls, votes
from core.time_parser.alternatives import parse_alternatives
from core.time_parser.parser import parse_time, to_local_datetime
from core.time_parser.recurrence import align_recurrence

UNDATED_NIGHT_MESSAGE = (
    "A night whose date is being voted on is settled or cancelled under Manage, on its card."
)


@dataclass(frozen=True, slots=True)
class NightDetails:
    """The publicly visible details of a night."""

    night: Night
    rsvps: dict[Rsvp, list[int]]
    poll: Poll | None
    opens_at: int
    closes_at: int


@dataclass(frozen=True, slots=True)
class RescheduleProposal:
    """A parsed new start time for a night, pending confirmation."""

    night: Night
    start: int
    series_plan: NightPlan
    """The plan of the later nights if the whole series moves, in the parsed time zone."""
    preceding_starts: list[int]
    """The start times of the series' later nights that are at or before `start`."""

    @property
    def overlaps(self) -> bool:
        """True if the night would start during one of the nights in `preceding_starts`."""
        return any(
            self.start < other_start + get_duration(self.night.plan)
            for other_start in self.preceding_starts
        )


class NightService(Service):
    async def create_drafts(
        self, requester: Requester, channel_id: int, time_text: str, plan: NightPlan, film_id: int
    ) -> list[Night]:
        """Create a draft per interpretation of `time_text`. Nothing is posted until confirmation.

        If `time_text` lists alternative times, create one draft with a date poll. `film_id` is 0 if
        the film is not chosen yet.
        """
        settings, now = (
            await club_settings.get_club_settings(self._db, requester.club_id),
            self._clock(),
        )
        require_organiser(requester, settings)
        film = (await self._contexts.get_context(requester)).get_film(film_id) if film_id else None
        alternative_times = await parse_alternatives(
            time_text, now, settings.time_zone, plan.recurrence
        )
        parsed_times = alternative_times[:1] or await parse_time(
            time_text, now, settings.time_zone, plan.recurrence
        )
        owner_ids, drafts = (requester.club_id, channel_id, requester.person_id), []
        async with self._db.begin_transaction() as tx:
            await people.ensure_person(tx, requester.person_id)
            await people.ensure_club(tx, requester.club_id)
            if film:
                await store_film_for_club(tx, requester, film)
            for parsed_time in parsed_times:
                timed_plan, slot, start, end = apply_start_time(plan, parsed_time)
                night = Night(
                    0, *owner_ids, timed_plan, slot, start, end, NightState.DRAFT, film=film
                )
                drafts.append(await nights.insert_night(tx, night))
                await jobs.schedule_job(tx, StepKind.DISCARD_NIGHT, drafts[-1], now + DAY)
            if alternative_times:
                await date_polls.insert_date_poll(tx, drafts[0].id, alternative_times)
        return drafts

    async def preview_draft(self, requester: Requester, night_id: int) -> NightDetails:
        return await self._load_details(await get_own_draft(self._db, requester, night_id))

    async def confirm_draft(self, requester: Requester, night_id: int) -> Night:
        async with self._db.begin_transaction() as tx:
            night, now = await get_own_draft(tx, requester, night_id), self._clock()
            await require_plannable(tx, requester, night, now)
            return await scheduling.confirm_night(tx, night, [requester.person_id], now)

    async def discard_draft(self, club_id: int, night_id: int) -> None:
        async with self._db.begin_transaction() as tx:
            await nights.delete_draft_night(tx, club_id, night_id)

    async def get_details(self, club_id: int, night_id: int) -> NightDetails:
        return await self._load_details(await get_published_night(self._db, club_id, night_id))

    async def list_unfinished_nights(self, club_id: int) -> list[Night]:
        return await nights.list_unfinished_nights(self._db, club_id)

    async def authorize_transition(
        self, requester: Requester, night_id: int, transition: NightTransition
    ) -> Night:
        return await authorize_transition(self._db, requester, night_id, transition)

    async def list_eligible_nights(
        self, requester: Requester, transition: NightTransition, night_id: int | None
    ) -> list[Night]:
        """Return the nights to which the requester may apply `transition`.

        If `night_id` is given, consider only that night. Raise `MatineeError` if none is eligible.
        """
        if night_id:
            return [await self.authorize_transition(requester, night_id, transition)]
        eligible_nights, last_error = (
            [],
            MatineeError(
                "There is no night for that just now. See /night list.", ErrorCode.NIGHT_NOT_FOUND
            ),
        )
        if await date_polls.list_open_date_polls(self._db, requester.club_id):
            last_error = MatineeError(UNDATED_NIGHT_MESSAGE, ErrorCode.INVALID_NIGHT_STATE)
        for night in await self.list_unfinished_nights(requester.club_id):
            try:
                if night.can_transition(transition):
                    eligible_nights.append(
                        await self.authorize_transition(requester, night.id, transition)
                    )
            except MatineeError as error:
                last_error = error
        if not eligible_nights:
            raise last_error
        if transition is NightTransition.PICK and all(
            night.state in UPCOMING_STATES for night in eligible_nights
        ):
            return [
                candidate
                for candidate in eligible_nights
                if candidate.picker_id == requester.person_id and not candidate.film
            ] or eligible_nights
        return eligible_nights

    async def submit_rsvp(self, requester: Requester, night_id: int, rsvp: Rsvp) -> NightDetails:
        async with self._db.begin_transaction() as tx:
            night = (await get_published_night(tx, requester.club_id, night_id)).apply_transition(
                NightTransition.RSVP
            )
            now = self._clock()
            await people.ensure_person(tx, requester.person_id)
            await attendance.upsert_rsvp(tx, night_id, requester.person_id, rsvp, now)
            if night.state is NightState.OPEN and not night.film:
                if await polls.find_night_poll(tx, night_id):
                    await jobs.schedule_job(tx, StepKind.REFILL_BALLOT, night, now)
                elif night.picker_id == (requester.person_id if rsvp is Rsvp.NO else None):
                    night = await scheduling.advance_turn(tx, night, now)
        return await self._load_details(night)

    async def pick_film(
        self,
        requester: Requester,
        night_id: int,
        film_id: int,
        *,
        checksum: int | None,
        mistaken_film_id: int = 0,
    ) -> Night:
        """Set the night's film to `film_id`.

        Raise `UnconfirmedError` if that unseals ratings or discards votes and `checksum` does not
        match. If the replaced film is `mistaken_film_id`, it returns to the backlog only if a
        member had nominated it.
        """
        film = (await self._contexts.get_context(requester)).get_film(film_id)
        async with self._db.begin_transaction() as tx:
            night, now = (
                await authorize_transition(tx, requester, night_id, NightTransition.PICK),
                self._clock(),
            )
            poll = await polls.find_night_poll(tx, night_id)
            if night.film and night.film.id != film.id and night.starts_at <= now:
                # Only someone who could cancel the night may lift its seal.
                await authorize_transition(tx, requester, night_id, NightTransition.CANCEL)
                require_confirmation(night, now, checksum)
            elif poll and poll.is_open and await votes.has_votes(tx, poll.id):
                require_confirmation(night, now, checksum)
            await store_film_for_club(tx, requester, film)
            updated_night = await scheduling.set_film(tx, night, film, now)
            if night.film and night.film.id == mistaken_film_id:
                await nominations.delete_unowned_nomination(tx, night.club_id, mistaken_film_id)
        return updated_night

    async def skip_turn(self, requester: Requester, night_id: int, picker_id: int) -> None:
        async with self._db.begin_transaction() as tx:
            night = await authorize_transition(tx, requester, night_id, NightTransition.PICK)
            if night.film or night.picker_id != picker_id:
                raise MatineeError("That turn is over.", ErrorCode.INVALID_NIGHT_STATE)
            await attendance.record_turn_pass(tx, night_id, picker_id)
            await scheduling.advance_turn(tx, night, self._clock())

    async def edit_night(self, requester: Requester, night_id: int, **options: Any) -> NightDetails:
        """Apply `options` to this night and the later nights of its series.

        A poll that has opened is not converted to a turn, nor a turn to a poll.
        """
        async with self._db.begin_transaction() as tx:
            night, now = (
                await authorize_transition(tx, requester, night_id, NightTransition.EDIT),
                self._clock(),
            )
            old_plan, plan = night.plan, apply_plan_options(night.plan, **options)
            if plan.theme != old_plan.theme:  # Erasure must be able to find the theme's author.
                await people.ensure_person(tx, requester.person_id)
            if isinstance(old_plan.recurrence, MonthlyRecurrence) and isinstance(
                plan.recurrence, MonthlyRecurrence
            ):
                plan = plan.replace_recurrence(
                    replace(old_plan.recurrence, months=plan.recurrence.months)
                )
            if plan.recurrence and plan.recurrence != old_plan.recurrence:
                require_organiser(
                    requester, await club_settings.get_club_settings(tx, night.club_id)
                )
            if not old_plan.recurrence:  # A new series is anchored at the night's current start.
                night = replace(night, slot=to_local_datetime(night.starts_at, plan.time_zone))
            plan = plan.replace_recurrence(align_recurrence(plan.recurrence, night.slot))
            night = scheduling.reset_end_time(replace(night, plan=plan))
            await nights.update_night(tx, night)
            await jobs.schedule_job(tx, StepKind.FETCH_RUNTIME, night, now)
            if (poll := await polls.find_night_poll(tx, night_id)) and poll.is_open:
                rules = replace(poll.rules, only_coming=plan.only_coming)
                if not await votes.has_votes(tx, poll.id):
                    rules = replace(
                        rules,
                        voting=plan.voting or rules.voting,
                        theme=plan.theme,
                        from_watchlists=plan.from_watchlists,
                    )
                    await jobs.schedule_job(tx, StepKind.REFILL_BALLOT, night, now)
                await polls.apply_poll_transition(tx, poll, PollTransition.AMEND, rules=rules)
            if night.state is NightState.PLANNED or plan.closes_before != old_plan.closes_before:
                await scheduling.set_deadlines(tx, night, now)
            elif plan.remind_before != old_plan.remind_before:
                await scheduling.set_reminder(tx, night, now)
        return await self._load_details(night)

    async def parse_new_time(
        self, requester: Requester, night_id: int, time_text: str
    ) -> RescheduleProposal:
        night = await self.authorize_transition(requester, night_id, NightTransition.RESCHEDULE)
        zone = (await club_settings.get_club_settings(self._db, requester.club_id)).time_zone
        for start, parsed_zone, repeat in await parse_time(time_text, self._clock(), zone):
            series_plan = _align_series_to_start(night, start, parsed_zone).plan
            if not repeat or repeat == series_plan.recurrence:
                return RescheduleProposal(
                    night, start, series_plan, _list_preceding_starts(night, start)
                )
        raise MatineeError(
            f"“{time_text}” repeats. Give one date to move it to. "
            "/night edit changes how it repeats.",
            ErrorCode.INVALID_RECURRENCE,
        )

    async def reschedule_night(
        self,
        requester: Requester,
        night_id: int,
        start: int,
        *,
        move_series: bool,
        replace_preceding: bool = False,
        time_zone: str = "",
    ) -> None:
        """Move the night to `start`, with its later nights if `move_series` is True.

        Otherwise, the series' nights that would now precede this one still take place, unless
        `replace_preceding` is True. An empty `time_zone` means the club's.
        """
        async with self._db.begin_transaction() as tx:
            old_night, now = (
                await authorize_transition(tx, requester, night_id, NightTransition.RESCHEDULE),
                self._clock(),
            )
            if start <= now:
                raise MatineeError(
                    "That time has passed by now. Give another.", ErrorCode.TIME_IN_PAST
                )
            night = replace(
                old_night, starts_at=start, ends_at=old_night.ends_at + start - old_night.starts_at
            )
            zone = (
                time_zone
                or (await club_settings.get_club_settings(tx, requester.club_id)).time_zone
            )
            preceding_starts = [] if move_series else _list_preceding_starts(old_night, start)
            if old_night.can_transition(NightTransition.UNDO_START):
                night = _detach_from_series(night).apply_transition(NightTransition.UNDO_START)
            elif preceding_starts and replace_preceding:
                night = replace(
                    night, slot=to_local_datetime(preceding_starts[-1], old_night.plan.time_zone)
                )
            elif RescheduleProposal(old_night, start, old_night.plan, preceding_starts).overlaps:
                raise MatineeError(
                    "Its series has a night at that time. Give /night move again.",
                    ErrorCode.TIME_CONFLICT,
                )
            elif preceding_starts:
                await scheduling.plan_next_night(tx, old_night, now)
                night = _detach_from_series(night)
            if move_series or not night.plan.recurrence:
                night = _align_series_to_start(night, start, zone)
            if night != old_night:
                await scheduling.reschedule_night(tx, old_night, night, now)

    async def skip_night(
        self, requester: Requester, night_id: int, checksum: int | None
    ) -> tuple[Night, Night | None]:
        """Skip one night of a series. Return it, and the next night if this call created it."""
        async with self._db.begin_transaction() as tx:
            night, now = (
                await authorize_transition(tx, requester, night_id, NightTransition.SKIP),
                self._clock(),
            )
            require_confirmation(night, now, checksum)
            await scheduling.cancel_night(tx, night, NightTransition.SKIP, now)
            return night, await scheduling.plan_next_night(
                tx, night, now
            ) if night.is_series_head else None

    async def list_nights_moved_after(self, night: Night) -> list[Night]:
        return await nights.list_nights_moved_after(self._db, night)

    async def cancel_night(
        self, requester: Requester, night_id: int, checksum: int | None
    ) -> Night:
        """Cancel the night. Raise `UnconfirmedError` if `checksum` does not match.

        Cancelling before the start also ends the night's series, and cancels the nights of that
        series that were rescheduled to after it.
        """
        async with self._db.begin_transaction() as tx:
            night, now = (
                await authorize_transition(tx, requester, night_id, NightTransition.CANCEL),
                self._clock(),
            )
            require_confirmation(night, now, checksum)
            night = night if night.is_series_head else _detach_from_series(night)
            for affected_night in (night, *await nights.list_nights_moved_after(tx, night)):
                await scheduling.cancel_night(tx, affected_night, NightTransition.CANCEL, now)
        return night

    async def _load_details(self, night: Night) -> NightDetails:
        now, poll = self._clock(), await polls.find_night_poll(self._db, night.id)
        turn_ends_at = await jobs.find_due_time(self._db, StepKind.END_TURN, night.id)
        closes_at = poll.closes_at if poll and poll.is_open else turn_ends_at
        return NightDetails(
            night,
            await attendance.list_rsvps(self._db, night.id),
            poll,
            scheduling.compute_open_time(night, now),
            closes_at or scheduling.compute_close_time(night, now),
        )


def _list_preceding_starts(night: Night, start: int) -> list[int]:
    if not night.is_series_head:
        return []
    return [
        *takewhile(
            lambda other_start: other_start <= start,
            scheduling.iter_later_starts(night, night.starts_at),
        )
    ]


def _align_series_to_start(night: Night, start: int, time_zone: str) -> Night:
    slot = to_local_datetime(start, time_zone)
    plan = night.plan.replace_recurrence(align_recurrence(night.plan.recurrence, slot))
    return replace(night, plan=replace(plan, time_zone=time_zone), slot=slot)


def _detach_from_series(night: Night) -> Night:
    """Return `night` without recurrence, keeping the lead time at which its poll opens."""
    plan = replace(night.plan, opens_before=get_lead_time(night.plan))
    return replace(night, plan=plan.replace_recurrence(0))
