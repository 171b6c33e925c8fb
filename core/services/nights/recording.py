"""Recording a past night that was held without the bot. It starts in the `RATING` state."""

import asyncio
from dataclasses import replace

from core.catalogue.film import Film
from core.errors import ErrorCode, MatineeError
from core.models.jobs import PostKind, StepKind
from core.models.nights import SAME_NIGHT_TOLERANCE_SECONDS, Night, NightPlan, NightState
from core.models.requester import Requester
from core.services.clubs.settings import require_organiser
from core.services.diaries.writing import add_diary_ratings_to_night
from core.services.nights.permissions import MAX_NIGHTS
from core.services.polls.backlog import store_film_for_club
from core.services.service import Service
from core.storage.engine.database import Reader
from core.storage.queries import jobs
from core.storage.queries.clubs import club_settings, people
from core.storage.queries.imports import sheets
from core.storage.queries.nights import nights
from core.storage.queries.polls import nominations
from core.time_parser.parser import to_local_datetime
from core.time_parser.past_days import parse_past_date


class NightRecordingService(Service):
    async def parse_day(self, requester: Requester, day_text: str) -> int:
        settings = await club_settings.get_club_settings(self._db, requester.club_id)
        require_organiser(requester, settings)
        return await asyncio.to_thread(parse_past_date, day_text, self._clock(), settings.time_zone)

    async def validate_past_night(self, requester: Requester, film_id: int, start: int) -> Film:
        film = (await self._contexts.get_context(requester)).get_film(film_id)
        await _require_recordable(self._db, requester.club_id, film, start)
        return film

    async def record_past_night(
        self, requester: Requester, channel_id: int, film_id: int, start: int, picker_id: int | None
    ) -> Night:
        club_id, film = (
            requester.club_id,
            (await self._contexts.get_context(requester)).get_film(film_id),
        )
        async with self._db.begin_transaction() as tx:
            settings, now = await club_settings.get_club_settings(tx, club_id), self._clock()
            require_organiser(requester, settings)
            await _require_recordable(tx, club_id, film, start)
            if len(await nights.list_unfinished_nights(tx, club_id)) >= MAX_NIGHTS:
                raise MatineeError(
                    f"{MAX_NIGHTS} nights are open here. Reveal or cancel one first.",
                    ErrorCode.LIMIT_EXCEEDED,
                )
            await store_film_for_club(tx, requester, film)
            if picker_id:
                await people.ensure_person(tx, picker_id)
            plan = NightPlan(settings.time_zone, reveal_after=settings.night.reveal_after)
            owner_ids = (club_id, channel_id, requester.person_id)
            times = (to_local_datetime(start, plan.time_zone), start, start)
            night = Night(0, *owner_ids, plan, *times, NightState.RATING, picker_id, film=film)
            night = await nights.insert_night(tx, replace(night, reveal_at=now + plan.reveal_after))
            await nominations.record_win(tx, club_id, film.id, now)
            await add_diary_ratings_to_night(tx, night)
            await nights.refresh_seal(tx, club_id, film.id)
            await jobs.schedule_job(tx, PostKind.RATING_CARD, night, now)
            await jobs.schedule_job(tx, StepKind.REVEAL, night, now + plan.reveal_after)
        return night


async def _require_recordable(db: Reader, club_id: int, film: Film, start: int) -> None:
    if (film.year or 0) > to_local_datetime(start, "UTC").year + 1:
        raise MatineeError(
            f"{film.label} was not out by then. Check the film and the day.",
            ErrorCode.TIME_OUT_OF_RANGE,
        )
    for existing_night in await sheets.list_existing_nights(db, club_id):
        if (
            existing_night.film_id == film.id
            and abs(existing_night.starts_at - start) <= SAME_NIGHT_TOLERANCE_SECONDS
        ):
            raise MatineeError(
                f"The club already has that night with {film.label}.", ErrorCode.DUPLICATE_FILM
            )
