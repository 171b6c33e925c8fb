"""Creating, deleting and listing ratings and their notes."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np

from core.catalogue.film import Film
from core.errors import ErrorCode, MatineeError
from core.models.paging import Page, locate_page
from core.models.ratings import Mark, Rating, RatingSort
from core.models.requester import Requester
from core.recommend.arrays import MAX_STARS, MIN_STARS
from core.runtime.contexts import PredictionContext, Profile
from core.services.catalogue.films import require_not_hidden
from core.services.service import Service
from core.storage.engine.database import Transaction
from core.storage.queries import films
from core.storage.queries.clubs import people
from core.storage.queries.imports import diaries
from core.storage.queries.ratings import marks, ratings

MAX_NOTE_LENGTH = 500
PAGE_SIZE = 10


@dataclass(frozen=True, slots=True)
class SavedRating:
    """A saved rating. Unless `is_sealed` is True, every field may be shown to the club."""

    person_id: int
    name: str
    film: Film
    stars: float
    note: str | None
    is_note_retained: bool
    """True if no note was given, so that `note` is that of an earlier rating."""
    previous_stars: float | None
    predicted_stars: float | None
    club_count: int
    club_average: float | None
    is_sealed: bool


@dataclass(frozen=True, slots=True)
class RatingsPage:
    profile: Profile
    page: Page[Rating]


class RatingService(Service):
    async def rate_film(
        self, requester: Requester, film_id: int, stars: float, note: str | None
    ) -> SavedRating:
        """Save the requester's rating of `film_id`, and delete their marks on it.

        If `note` is None, the existing note in this scope is kept. An empty `note` deletes it.
        """
        _validate_rating(stars, note)
        context = await self._contexts.get_context(requester.as_public())
        film = context.get_film(film_id)
        await require_not_hidden(self._db, requester, film)
        public_profile, private_member = context.requester_profile, context.person.member
        predicted_stars = context.predict_stars(public_profile.member, film)
        # The two models differ only if the person has ratings that are hidden from the club.
        private_prediction = (
            predicted_stars
            if private_member is public_profile.member
            else context.predict_stars(private_member, film)
        )
        previous_stars = public_profile.find_stars(film_id)
        club_count, club_average = _compute_club_average(context, film, stars, previous_stars)
        person_id, scope_id, now = requester.person_id, requester.scope_id, self._clock()

        async def save_rating(tx: Transaction) -> tuple[str | None, bool]:
            await people.enrol_person(tx, person_id, scope_id, requester.name, now)
            await films.insert_missing_films(tx, [film])
            await ratings.upsert_rating(
                tx,
                person_id,
                film_id,
                stars,
                scope_id=scope_id,
                now=now,
                predicted_stars=private_prediction,
            )
            await marks.delete_superseded_marks(tx, person_id, film_id, *Mark)
            if note is None:
                saved_note = await ratings.find_note(tx, person_id, film_id, scope_id)
            else:
                saved_note = note.strip()
                await ratings.set_note(tx, person_id, film_id, scope_id, saved_note)
            # Read before the commit: a later failure would report a saved rating as unsaved.
            return saved_note, await ratings.is_film_sealed(tx, scope_id, film_id, now)

        saved_note, is_sealed = await self._db.write(save_rating)
        return SavedRating(
            person_id,
            requester.name,
            film,
            stars,
            saved_note,
            note is None,
            previous_stars,
            predicted_stars,
            club_count,
            club_average,
            is_sealed,
        )

    async def delete_note(self, requester: Requester, film_id: int, checksum: int) -> Film:
        """Delete the note in this scope. Raise `MatineeError` if it does not match `checksum`."""
        film = (await self._contexts.get_context(requester)).get_film(film_id)
        async with self._db.begin_transaction() as tx:
            note = await ratings.find_note(tx, requester.person_id, film_id, requester.scope_id)
            if note and compute_note_checksum(note) != checksum:
                raise MatineeError(
                    "You have written another note since, and it stays.", ErrorCode.UNDO_UNAVAILABLE
                )
            await ratings.set_note(tx, requester.person_id, film_id, requester.scope_id, "")
        return film

    async def unrate_film(self, requester: Requester, film_id: int) -> Rating:
        film = (await self._contexts.get_context(requester)).get_film(film_id)
        async with self._db.begin_transaction() as tx:
            stars = await ratings.delete_rating(tx, requester.person_id, film_id)
            if stars is None:
                raise MatineeError(f"You have not rated {film.label}.", ErrorCode.NOT_RATED)
            await diaries.record_unratings(tx, requester.person_id, [film], self._clock())
            await films.delete_unreferenced_films(tx, [film_id])
        return Rating(film, stars, None, None)

    async def get_current_rating(
        self, requester: Requester, film_id: int
    ) -> tuple[Film, float | None, str | None]:
        """Return the film, the requester's stars and their note in this scope."""
        context = await self._contexts.get_context(requester)
        note = await ratings.find_note(self._db, requester.person_id, film_id, requester.scope_id)
        return context.get_film(film_id), context.requester_profile.find_stars(film_id), note

    async def list_ratings(
        self, requester: Requester, person_id: int | None, order: RatingSort, page: int
    ) -> RatingsPage:
        profile = (await self._contexts.get_context(requester)).get_profile(person_id)
        page_position = locate_page(page, len(profile.member.history), PAGE_SIZE)
        page_ratings = await ratings.list_ratings_page(
            self._db,
            profile.person_id,
            requester.scope_id,
            order,
            page_position.offset,
            PAGE_SIZE,
            is_own_list=profile.is_reader,
        )
        return RatingsPage(profile, Page(page_ratings, page_position))


def compute_note_checksum(note: str) -> int:
    return crc32(note.encode())


def _validate_rating(stars: float, note: str | None) -> None:
    if not (MIN_STARS <= stars <= MAX_STARS and (stars * 2) % 1 == 0):
        raise MatineeError(
            f"Give 0.5 to 5 stars, in halves, not {stars}.", ErrorCode.INVALID_RATING
        )
    if note and len(note) > MAX_NOTE_LENGTH:
        raise MatineeError(
            f"A note can have at most {MAX_NOTE_LENGTH} characters, and yours has {len(note)}.",
            ErrorCode.INVALID_TEXT,
        )


def _compute_club_average(
    context: PredictionContext, film: Film, stars: float, previous_stars: float | None
) -> tuple[int, float | None]:
    """Return the count and mean of the club's ratings of `film`, including the new `stars`."""
    if not context.requester.is_in_club:
        return 0, None
    club_evidence = context.club.get_rating_sums(np.array([film.id]))
    rating_count = int(club_evidence.counts[0]) + (previous_stars is None)
    return rating_count, (
        float(club_evidence.star_sums[0]) + stars - (previous_stars or 0)
    ) / rating_count
