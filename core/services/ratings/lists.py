"""A person's marks: the watchlist, and films marked as seen, unseen or dismissed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.catalogue.facts import Facts
from core.catalogue.film import Film
from core.errors import ErrorCode, MatineeError
from core.models.jobs import StepKind
from core.models.nights import NightState
from core.models.paging import Page, locate_page
from core.models.ratings import Mark
from core.models.requester import Requester
from core.recommend.arrays import find_sorted_indices
from core.recommend.prediction import predict_ratings
from core.recommend.ranking.filters import Filters
from core.selection.film_filter import FilmFilter
from core.services.service import Service
from core.storage.engine.database import Transaction
from core.storage.queries import films, jobs
from core.storage.queries.clubs import people
from core.storage.queries.nights import nights
from core.storage.queries.ratings import marks

PAGE_SIZE = 10

_CONFLICTING_MARKS = {
    Mark.WATCHLIST: (Mark.DISMISSED,),
    Mark.SEEN: (Mark.WATCHLIST, Mark.UNSEEN),
    Mark.DISMISSED: (Mark.WATCHLIST,),
    Mark.UNSEEN: (Mark.SEEN,),
}


@dataclass(frozen=True, slots=True)
class MarkedFilm:
    film: Film
    predicted_stars: float | None
    facts: Facts
    own_stars: float | None


class MarkedFilms(NamedTuple):
    page: Page[MarkedFilm]
    topic_name: str | None


class MarkService(Service):
    async def add_mark(self, requester: Requester, film_id: int, mark: Mark) -> Film:
        context = await self._contexts.get_context(requester)
        film = context.get_film(film_id)
        if mark is Mark.SEEN and context.requester_profile.find_stars(film_id):
            raise MatineeError(
                f"You have rated {film.label}, so it counts as seen already.",
                ErrorCode.ALREADY_RATED,
            )

        async def save_mark(tx: Transaction) -> None:
            await people.ensure_person(tx, requester.person_id)
            await films.insert_missing_films(tx, [film])
            await marks.delete_superseded_marks(
                tx, requester.person_id, film_id, *_CONFLICTING_MARKS[mark]
            )
            await marks.upsert_mark(
                tx,
                requester.person_id,
                film_id,
                mark,
                scope_id=requester.scope_id,
                now=self._clock(),
            )
            await self._refill_ballots(tx, requester)

        await self._db.write(save_mark)
        return film

    async def remove_mark(self, requester: Requester, film_id: int, mark: Mark) -> None:
        async with self._db.begin_transaction() as tx:
            await marks.delete_marks(tx, requester.person_id, film_id, mark)
            await films.delete_unreferenced_films(tx, [film_id])
            await self._refill_ballots(tx, requester)

    async def _refill_ballots(self, tx: Transaction, requester: Requester) -> None:
        for night in await nights.list_unfinished_nights(tx, requester.scope_id):
            if night.state is NightState.OPEN and night.plan.from_watchlists:
                await jobs.schedule_job(tx, StepKind.REFILL_BALLOT, night, self._clock())

    async def list_marked_films(
        self, requester: Requester, mark: Mark, page: int, filters: Filters, *, best_first: bool
    ) -> MarkedFilms:
        """Return a page of the films with `mark`, newest first or, with `best_first`, by stars."""
        context = await self._contexts.get_context(requester)
        film_filter = FilmFilter(context.dataset.catalogue, self._clock(), filters)
        marked_films = context.get_film_columns(
            await marks.list_marked_film_ids(self._db, requester.person_id, mark)
        )
        marked_films = marked_films.take(film_filter.compute_user_filter_mask(marked_films))
        stars = predict_ratings(context.requester_profile.member, context.club, marked_films).stars
        history = context.requester_profile.member.history
        rows = find_sorted_indices(marked_films.ids, history.films.ids)
        stars[rows >= 0] = history.stars[rows[rows >= 0]]
        order = np.argsort(-stars, kind="stable") if best_first else np.arange(len(marked_films))
        film_ids = marked_films.ids[order[stars[order] >= filters.min_stars]]
        page_position = locate_page(page, len(film_ids), PAGE_SIZE)
        page_films = [*map(context.get_film, film_ids[page_position.offset :][:PAGE_SIZE].tolist())]
        predicted_stars = context.predict_stars_for_films(
            context.requester_profile.member, page_films
        )
        facts = (context.dataset.catalogue.get_facts(film.id) for film in page_films)
        own_stars = (context.requester_profile.find_stars(film.id) for film in page_films)
        items = [*map(MarkedFilm, page_films, predicted_stars, facts, own_stars, strict=True)]
        return MarkedFilms(Page(items, page_position), film_filter.topic_name)
