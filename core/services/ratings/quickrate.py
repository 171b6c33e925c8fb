"""Quick rating (preference elicitation): learning a member's taste from few questions."""

from dataclasses import dataclass

import numpy as np

from core.catalogue.film import Film
from core.models.ratings import Mark
from core.models.requester import Requester
from core.recommend.ranking.elicitation import select_elicitation_films
from core.selection.film_filter import FilmFilter
from core.services.predictions.evidence import has_evidence
from core.services.ratings.lists import MarkService
from core.services.ratings.ratings import RatingService
from core.services.service import Service

UNSEEN_ANSWER = 0.0
"""The `stars` value that represents the answer "haven't seen"."""


@dataclass(frozen=True, slots=True)
class QuickRateQuestion:
    film: Film | None
    """The film to rate, or None if no candidates remain."""
    rating_count: int


class QuickRateService(Service):
    async def get_question(
        self, requester: Requester, film_id: int | None = None
    ) -> QuickRateQuestion:
        """Return a question about `film_id` or, if it is None, about the most informative film."""
        context = await self._contexts.get_context(requester)
        member = context.requester_profile.member
        if film_id is None:
            marks, community = context.person.marks, context.dataset.community
            # "Haven't seen" also hints that similar films are unseen; other marks only skip one.
            pool = community.pool_films
            is_released = FilmFilter(context.dataset.catalogue, self._clock()).compute_mask(pool)
            ineligible_ids = pool.ids[~(is_released & has_evidence(context, pool))]
            marked_ids = [ids for mark, ids in marks.items() if mark != Mark.UNSEEN]
            excluded_ids = np.concatenate([ineligible_ids, *marked_ids])
            next_ids = select_elicitation_films(
                member, community, marks[Mark.UNSEEN], limit=1, skip=excluded_ids
            )
            film_id = next(iter(next_ids.tolist()), None)
        return QuickRateQuestion(
            context.get_film(film_id) if film_id else None, len(member.history)
        )

    async def submit_answer(self, requester: Requester, film_id: int, stars: float) -> Film | None:
        """Save the answer and return the film.

        If the film was rated after the card was shown, keep that rating and return None.
        """
        if await self._find_stars(requester, film_id) is not None:
            return None
        if stars == UNSEEN_ANSWER:
            return await MarkService(self._resources).add_mark(requester, film_id, Mark.UNSEEN)
        return (
            await RatingService(self._resources).rate_film(requester, film_id, stars, None)
        ).film

    async def undo_answer(self, requester: Requester, film_id: int, stars: float) -> None:
        """Undo the answer `stars`, unless the film has since been given a different rating."""
        if stars == UNSEEN_ANSWER:
            await MarkService(self._resources).remove_mark(requester, film_id, Mark.UNSEEN)
        elif await self._find_stars(requester, film_id) == stars:
            await RatingService(self._resources).unrate_film(requester, film_id)

    async def _find_stars(self, requester: Requester, film_id: int) -> float | None:
        return (await self._contexts.get_context(requester)).requester_profile.find_stars(film_id)
