"""A night's sealed ratings: requesting them, revealing them, and listing past verdicts."""

from dataclasses import dataclass, replace
from statistics import fmean

from core.errors import ErrorCode, MatineeError
from core.models.jobs import PostKind, StepKind
from core.models.nights import Night, NightState, NightTransition, RevealedRating, SheetVerdict
from core.models.paging import Page, locate_page
from core.models.requester import Requester
from core.runtime.contexts import PredictionContext
from core.services.diaries.checks import DiaryPollingService
from core.services.diaries.writing import add_diary_ratings_to_night
from core.services.nights.permissions import (
    authorize_transition,
    get_published_night,
    require_confirmation,
)
from core.services.predictions.groups import GroupService
from core.services.scheduling import NIGHT_STEPS, reset_end_time
from core.services.service import Service
from core.storage.engine.database import Transaction
from core.storage.queries import films, jobs
from core.storage.queries.imports import sheets
from core.storage.queries.nights import attendance, nights

PAGE_SIZE = 8


@dataclass(frozen=True, slots=True)
class RatingProgress:
    """The progress of a night's rating phase. It contains no star values."""

    night: Night
    rater_count: int
    pending_person_ids: list[int]


@dataclass(frozen=True, slots=True)
class Verdict:
    night: Night
    ratings: list[RevealedRating]
    sheet: SheetVerdict | None
    """The verdict from an imported sheet. It applies however many columns were accepted."""

    @property
    def average(self) -> float | None:
        if self.sheet and self.sheet.average:
            return self.sheet.average
        return fmean(rating.stars for rating in self.ratings) if self.ratings else None

    @property
    def rating_count(self) -> int:
        return self.sheet.rating_count if self.sheet and self.sheet.average else len(self.ratings)

    @property
    def is_dated(self) -> bool:
        return not self.sheet or self.sheet.is_dated

    @property
    def predicted_average(self) -> float | None:
        predictions = [rating.predicted for rating in self.ratings if rating.predicted is not None]
        return fmean(predictions) if predictions else None


class RevealService(Service):
    async def get_rating_progress(self, club_id: int, night_id: int) -> RatingProgress:
        night = await get_published_night(self._db, club_id, night_id)
        rater_ids = set(await attendance.list_night_rater_ids(self._db, night))
        attendee_ids = await attendance.list_attendee_ids(self._db, night_id)
        return RatingProgress(
            night,
            len(rater_ids),
            [person_id for person_id in attendee_ids if person_id not in rater_ids],
        )

    async def reveal_ratings(
        self, requester: Requester, night_id: int, checksum: int | None
    ) -> None:
        night = await authorize_transition(self._db, requester, night_id, NightTransition.REVEAL)
        require_confirmation(night, self._clock(), checksum)
        await DiaryPollingService(self._resources).poll_attendee_diaries(
            requester.club_id, night_id
        )
        context = await GroupService(self._resources).get_club_context(requester.club_id)
        async with self._db.begin_transaction() as tx:
            # Polling the diaries may have added the last rating and triggered the reveal.
            if (
                await get_published_night(tx, requester.club_id, night_id)
            ).state is NightState.OVER:
                return
            night, now = (
                await authorize_transition(tx, requester, night_id, NightTransition.REVEAL),
                self._clock(),
            )
            require_confirmation(night, now, checksum)
            await _reveal_ratings(tx, night, context, now)

    async def request_ratings(self, club_id: int, night_id: int) -> None:
        """Start the rating phase when the film ends, or reveal if every attendee has rated."""
        context = await GroupService(self._resources).get_club_context(club_id)
        async with self._db.begin_transaction() as tx:
            night, now = await nights.find_night(tx, night_id), self._clock()
            if (
                not night
                or not night.can_transition(NightTransition.END_FILM)
                or now < night.ends_at
            ):
                return
            if not night.film:
                await nights.apply_night_transition(tx, night, NightTransition.END_WITHOUT_FILM)
            elif await _has_every_attendee_rated(tx, night):
                await _reveal_ratings(tx, night, context, now)
            else:
                reveal_at = now + night.plan.reveal_after
                await nights.apply_night_transition(
                    tx, replace(night, reveal_at=reveal_at), NightTransition.END_FILM
                )
                await jobs.schedule_job(tx, PostKind.RATING_CARD, night, now)
                await jobs.schedule_job(tx, StepKind.REVEAL, night, reveal_at)

    async def reveal_if_ready(self, club_id: int, night_id: int) -> None:
        """Reveal the ratings if `reveal_at` has passed or every attendee has rated.

        This job runs after each rating of the film, and at `reveal_at`.
        """
        night = await nights.find_night(self._db, night_id)
        if night and night.reveal_at and night.reveal_at <= self._clock():
            await DiaryPollingService(self._resources).poll_attendee_diaries(club_id, night_id)
        context = await GroupService(self._resources).get_club_context(club_id)
        async with self._db.begin_transaction() as tx:
            night, now = await nights.find_night(tx, night_id), self._clock()
            if not night or night.state is not NightState.RATING or not night.reveal_at:
                return
            if now >= night.reveal_at or await _has_every_attendee_rated(tx, night):
                await _reveal_ratings(tx, night, context, now)
            else:
                await jobs.schedule_job(tx, StepKind.REVEAL, night, night.reveal_at)
                await jobs.request_redraw(tx, PostKind.RATING_CARD, night_id)

    async def get_verdict(self, club_id: int, night_id: int) -> Verdict:
        night = await get_published_night(self._db, club_id, night_id)
        if night.state is not NightState.OVER:
            raise MatineeError("That night has no verdict.", ErrorCode.INVALID_NIGHT_STATE)
        return await self._load_verdict(night)

    async def get_past_verdict(self, club_id: int, night_id: int) -> Verdict:
        """Return a verdict selected on a history card.

        Raise `MatineeError` if its film was removed from the club after the card was posted.
        """
        verdict = await self.get_verdict(club_id, night_id)
        if (film := verdict.night.film) and await films.is_film_hidden(self._db, club_id, film.id):
            raise MatineeError(
                "That night's film was removed from this club.", ErrorCode.FILM_REMOVED
            )
        return verdict

    async def list_past_verdicts(self, club_id: int, page: int) -> Page[Verdict]:
        page_position = locate_page(
            page, await nights.count_past_nights(self._db, club_id), PAGE_SIZE
        )
        past_nights = await nights.list_past_nights(
            self._db, club_id, page_position.offset, PAGE_SIZE
        )
        return Page([await self._load_verdict(night) for night in past_nights], page_position)

    async def _load_verdict(self, night: Night) -> Verdict:
        ratings = await attendance.list_revealed_ratings(self._db, night)
        return Verdict(night, ratings, await sheets.find_sheet_verdict(self._db, night.id))


async def _has_every_attendee_rated(tx: Transaction, night: Night) -> bool:
    """Return True if all attendees have rated, unless there are none or `early_reveal` is off."""
    attendee_ids = (
        set(await attendance.list_attendee_ids(tx, night.id)) if night.plan.early_reveal else set()
    )
    return bool(attendee_ids) and attendee_ids <= set(
        await attendance.list_night_rater_ids(tx, night)
    )


async def _reveal_ratings(
    tx: Transaction, night: Night, context: PredictionContext, now: int
) -> None:
    """Store each rater's prediction, unseal the ratings and schedule the verdict post.

    `context` must be loaded while the ratings are sealed, so that the predictions do not use them.
    """
    assert night.film
    await add_diary_ratings_to_night(tx, night)
    predictions = {
        person_id: context.predict_stars(context.get_club_visible_member(person_id), night.film)
        for person_id in await attendance.list_night_rater_ids(tx, night)
    }
    await attendance.insert_reveal_predictions(tx, night.id, predictions)
    await nights.apply_night_transition(
        tx, replace(reset_end_time(night), reveal_at=now), NightTransition.REVEAL
    )
    await nights.refresh_seal(tx, night.club_id, night.film.id)
    await jobs.delete_subject_jobs(tx, night.id, *NIGHT_STEPS)
    await jobs.schedule_job(tx, PostKind.VERDICT, night, now)
