"""The club's backlog: adding, listing, removing and pruning nominations."""

from collections.abc import Collection
from dataclasses import dataclass

from core.catalogue.film import Film
from core.errors import ErrorCode, MatineeError
from core.models.jobs import StepKind
from core.models.nights import NightState
from core.models.paging import Page, locate_page
from core.models.polls import Nomination, RemovalReason
from core.models.requester import Requester
from core.services.catalogue.films import register_added_film
from core.services.clubs.settings import can_manage
from core.services.service import Service
from core.storage.engine.database import Transaction
from core.storage.queries import films, jobs
from core.storage.queries.clubs import club_settings, people
from core.storage.queries.nights import nights
from core.storage.queries.polls import nominations, polls
from core.time_parser.parser import to_local_datetime

PAGE_SIZE = 10
MAX_PITCH_LENGTH = 200
STALE_LOSS_COUNT = 3
"""Pruning removes the films that have lost this many polls."""


@dataclass(frozen=True, slots=True)
class BacklogPage:
    page: Page[Nomination]
    removable_films: list[Film]
    is_organiser: bool
    prunable_count: int
    """The number of films that the requester may prune."""


class BacklogService(Service):
    async def nominate_film(
        self, requester: Requester, film_id: int, pitch: str | None = None
    ) -> Film:
        """Add `film_id` to the club's backlog.

        If the requester has already nominated it and gives a `pitch`, update only the pitch.
        """
        club_id, film = (
            requester.club_id,
            (await self._contexts.get_context(requester)).get_film(film_id),
        )
        async with self._db.begin_transaction() as tx:
            unfinished_nights = await nights.list_unfinished_nights(tx, club_id)
            for night in unfinished_nights:
                if night.film and night.film.id == film_id:
                    day = to_local_datetime(night.starts_at, night.plan.time_zone)
                    raise MatineeError(
                        f"Already chosen for {night.plan.name or 'the night'} on "
                        f"{day:%A} {day.day} {day:%B}: {film.label}.",
                        ErrorCode.DUPLICATE_FILM,
                    )
            for existing_nomination in await nominations.list_matching_nominations(
                tx, club_id, film_id=film_id
            ):
                if pitch and existing_nomination.person_id == requester.person_id:
                    await nominations.set_pitch(tx, club_id, film_id, pitch)
                    return film
                raise MatineeError(
                    f"{film.label} is already in the backlog.", ErrorCode.DUPLICATE_FILM
                )
            limit = (await club_settings.get_club_settings(tx, club_id)).nomination_limit
            if (
                len(
                    await nominations.list_matching_nominations(
                        tx, club_id, person_id=requester.person_id
                    )
                )
                >= limit
            ):
                raise MatineeError(
                    f"The limit here is {limit} nominated at a time. Withdraw one in /backlog.",
                    ErrorCode.LIMIT_EXCEEDED,
                )
            await store_film_for_club(tx, requester, film)
            await nominations.insert_nomination(
                tx, club_id, film_id, requester.person_id, self._clock(), pitch
            )
            await polls.restore_ballot_entries(
                tx, club_id, film_id, RemovalReason.WITHDRAWN, requester.person_id
            )
            for night in unfinished_nights:
                if night.state is NightState.OPEN:
                    await jobs.schedule_job(tx, StepKind.REFILL_BALLOT, night, self._clock())
        return film

    async def get_backlog_page(self, requester: Requester, page: int) -> BacklogPage:
        club_id = requester.club_id
        page_position = locate_page(
            page, await nominations.count_nominations(self._db, club_id), PAGE_SIZE
        )
        page_nominations = await nominations.list_backlog(
            self._db, club_id, page_position.offset, PAGE_SIZE
        )
        own_nominations = await nominations.list_matching_nominations(
            self._db, club_id, person_id=requester.person_id
        )
        is_organiser = await can_manage(self._db, requester, None)
        removable_films = dict.fromkeys(
            nomination.film
            for nomination in (
                page_nominations + own_nominations if is_organiser else own_nominations
            )
        )
        stale_film_ids = (
            await nominations.list_losing_film_ids(self._db, club_id, STALE_LOSS_COUNT)
            if is_organiser
            else []
        )
        return BacklogPage(
            Page(page_nominations, page_position),
            [*removable_films],
            is_organiser,
            len(stale_film_ids),
        )

    async def remove_nominations(self, requester: Requester, film_ids: Collection[int]) -> None:
        async with self._db.begin_transaction() as tx:
            for film_id in film_ids:
                for nomination in await nominations.list_matching_nominations(
                    tx, requester.club_id, film_id=film_id
                ):
                    if not await can_manage(tx, requester, nomination.person_id):
                        raise MatineeError(
                            "Only its nominator or an organiser can remove that.",
                            ErrorCode.PERMISSION_DENIED,
                        )
            await nominations.delete_nominations(tx, requester.club_id, film_ids)
            await films.delete_unreferenced_films(tx, [*film_ids])

    async def prune_backlog(self, requester: Requester) -> int:
        """Remove the films that have lost `STALE_LOSS_COUNT` polls, and return their number."""
        async with self._db.begin_transaction() as tx:
            if not await can_manage(tx, requester, None):
                raise MatineeError(
                    "Only an organiser or a manager can prune the backlog.",
                    ErrorCode.PERMISSION_DENIED,
                )
            stale_film_ids = await nominations.list_losing_film_ids(
                tx, requester.club_id, STALE_LOSS_COUNT
            )
            await nominations.delete_nominations(tx, requester.club_id, stale_film_ids)
            await films.delete_unreferenced_films(tx, stale_film_ids)
        return len(stale_film_ids)


async def store_film_for_club(tx: Transaction, requester: Requester, film: Film) -> None:
    """Store `film` and register it in the club, so that all members can find and rate it."""
    await people.ensure_person(tx, requester.person_id)
    await people.ensure_club(tx, requester.club_id)
    await films.insert_missing_films(tx, [film])
    if film.id < 0:
        await register_added_film(tx, requester, film)
