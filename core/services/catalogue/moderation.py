"""Moderation of manually added films: managers can remove, restore and rename them."""

from dataclasses import replace

from core.catalogue.film import Film
from core.errors import ErrorCode, MatineeError
from core.models.jobs import StepKind
from core.models.nights import UPCOMING_STATES, Night, NightState
from core.models.paging import Page, locate_page
from core.models.requester import Requester
from core.runtime.added_films import AddedFilms
from core.runtime.contexts import PredictionContext
from core.search.film_search import search_films
from core.services import scheduling
from core.services.catalogue.films import find_exact_catalogue_entry, parse_manual_film
from core.services.service import Service
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import films, jobs
from core.storage.queries.catalogue import merging, renaming
from core.storage.queries.clubs import people
from core.storage.queries.nights import date_polls, nights

PAGE_SIZE = 25


class ModerationService(Service):
    """Moderates films in the manager's club only, as other clubs may have added the same film."""

    async def suggest_added_films(self, manager: Requester, text: str, limit: int) -> list[Film]:
        added_films = _get_club_added_films(await self._contexts.get_search_context(manager))
        return (
            search_films([await added_films.get_catalogue()], text, limit)
            if added_films.films
            else []
        )

    async def preview_removal(self, manager: Requester, film_id: int) -> tuple[Film, list[Night]]:
        """Return the film and the nights from which its removal would clear it."""
        film = _get_club_added_film(await self._contexts.get_context(manager), film_id)
        return film, await _list_affected_nights(self._db, manager.club_id, film)

    async def remove_film(self, manager: Requester, film_id: int) -> Film:
        film = _get_club_added_film(await self._contexts.get_context(manager), film_id)
        async with self._db.begin_transaction() as tx:
            await people.ensure_club(tx, manager.club_id)
            await films.hide_film(tx, manager.club_id, film_id)
            for night in await _list_affected_nights(tx, manager.club_id, film):
                await _clear_night_film(tx, night, film, self._clock())
        return film

    async def list_removed_films(self, manager: Requester, page: int) -> Page[Film]:
        hidden_films = await films.list_hidden_films(self._db, manager.club_id)
        page_position = locate_page(page, len(hidden_films), PAGE_SIZE)
        return Page(
            hidden_films[page_position.offset : page_position.offset + PAGE_SIZE], page_position
        )

    async def restore_film(self, manager: Requester, film_id: int) -> Film:
        async with self._db.begin_transaction() as tx:
            if not await films.is_film_hidden(tx, manager.club_id, film_id):
                raise MatineeError(
                    "That film is not among those removed from this club.", ErrorCode.FILM_NOT_FOUND
                )
            await films.unhide_film(tx, manager.club_id, film_id)
            [film] = await films.list_films_by_ids(tx, [film_id])
        return film

    async def rename_film(
        self, manager: Requester, film_id: int, title: str, year: int | None
    ) -> Film:
        context = await self._contexts.get_context(manager)
        old_film = _get_club_added_film(context, film_id)
        parsed_film = parse_manual_film(title, year or old_film.year or 0, self._clock())
        renamed_film = replace(old_film, title=parsed_film.title, year=parsed_film.year)
        if renamed_film == old_film:
            raise MatineeError(f"It is called {old_film.label} already.", ErrorCode.ALREADY_DONE)
        if entry := find_exact_catalogue_entry(context, renamed_film):
            raise MatineeError(
                f"{entry.label} is in the catalogue, and members' ratings cannot be moved to it "
                "for them. Remove the hand-typed film instead.",
                ErrorCode.FILM_NOT_EDITABLE,
            )
        async with self._db.begin_transaction() as tx:
            await people.ensure_club(tx, manager.club_id)
            new_film = await films.get_or_create_film(
                tx, renamed_film, manager.person_id, manager.club_id
            )
            # Reuse a film with a different spelling only to merge two films of this club.
            is_merge = (
                new_film.id != old_film.id and new_film.id in _get_club_added_films(context).films
            )
            if new_film.title != renamed_film.title and not is_merge:
                new_film = await films.insert_film_with_new_id(tx, renamed_film)
            await renaming.move_film_within_club(tx, manager.club_id, old_film.id, new_film.id)
            await films.unhide_film(tx, manager.club_id, new_film.id)
            await films.hide_film(tx, manager.club_id, old_film.id)
            await merging.replace_unreferenced_film(tx, old_film.id, new_film.id)
        return new_film


async def _list_affected_nights(db: Reader, club_id: int, film: Film) -> list[Night]:
    """Return the club's upcoming and undated nights whose film is `film`.

    Raise `MatineeError` if such a night has started, because its sealed ratings need the film.
    """
    unfinished_nights = await nights.list_unfinished_nights(db, club_id)
    undated_nights = [poll.night for poll in await date_polls.list_open_date_polls(db, club_id)]
    affected_nights = [
        candidate
        for candidate in unfinished_nights + undated_nights
        if candidate.film and candidate.film.id == film.id
    ]
    if any(night.state not in {*UPCOMING_STATES, NightState.DRAFT} for night in affected_nights):
        raise MatineeError(
            f"{film.label} is the film of a night that has started. Remove it after the reveal, "
            "or cancel the night first.",
            ErrorCode.FILM_NOT_EDITABLE,
        )
    return affected_nights


async def _clear_night_film(tx: Transaction, night: Night, removed_film: Film, now: int) -> None:
    """Clear the night's film. If it is open, schedule an automatic pick at its usual deadline."""
    night = await nights.update_night(tx, scheduling.reset_end_time(replace(night, film=None)))
    await nights.refresh_seal(tx, night.club_id, removed_film.id)
    if night.state is NightState.OPEN:
        await jobs.schedule_job(
            tx, StepKind.END_TURN, night, scheduling.compute_close_time(night, now)
        )


def _get_club_added_film(context: PredictionContext, film_id: int) -> Film:
    film = context.get_film(film_id)
    if film.id > 0:
        raise MatineeError(
            f"{film.label} is from the catalogue. Only added films can be changed.",
            ErrorCode.FILM_NOT_EDITABLE,
        )
    if film.id not in _get_club_added_films(context).films:
        raise MatineeError(
            f"{film.label} is not one of this club's films.", ErrorCode.FILM_NOT_FOUND
        )
    return film


def _get_club_added_films(context: PredictionContext) -> AddedFilms:
    """Return the club's added films, excluding those that are private to the manager."""
    return context.cached_club.added_films if context.cached_club else AddedFilms()
