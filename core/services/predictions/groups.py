"""Group recommendations, computed only from data that is visible to the club."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from core.catalogue.facts import Facts
from core.catalogue.film import Film, build_film_columns
from core.models.nights import UNFINISHED_STATES, NightState
from core.models.ratings import Mark
from core.models.requester import Requester
from core.recommend.arrays import Floats, Ints
from core.recommend.member import MemberModel
from core.recommend.ranking.filters import Filters
from core.recommend.ranking.group_ranking import GroupObjective, rank_for_group, score_for_group
from core.runtime.contexts import PredictionContext
from core.selection.diversity import ViewingRecord
from core.selection.film_filter import FilmFilter
from core.selection.list_candidates import count_candidates
from core.services.predictions.evidence import find_unverified_ids
from core.services.predictions.pages import build_diverse_pages
from core.services.predictions.possibly_seen import find_possibly_seen_ids
from core.services.service import Service
from core.storage.engine.database import Reader
from core.storage.queries.nights import attendance, nights
from core.storage.queries.ratings import marks
from core.storage.queries.ratings.marks import FilmIdsByMark

MAX_GROUP_SIZE = 25
"""A larger group is represented by this many members: those with the most ratings."""

ANONYMOUS_PERSON_ID = 0

_MAX_WATCHLIST_CANDIDATES = 1000


class GroupQuery(NamedTuple):
    objective: GroupObjective = GroupObjective.FAIR
    filters: Filters = Filters()
    include_rewatches: bool = False
    only_new: bool = False
    from_watchlists: bool = False


@dataclass(frozen=True, slots=True)
class GroupRecommendation:
    film: Film
    average: float
    minimum: float
    seen_count: int
    watchlist_count: int
    lacks_evidence: bool
    facts: Facts

    @property
    def display_average(self) -> float | None:
        return None if self.lacks_evidence else self.average


@dataclass(frozen=True, slots=True)
class GroupRecommender:
    """A snapshot of a group's ratings and marks, with methods that rank films for the group."""

    context: PredictionContext
    rater_ids: list[int]
    """The ids of the people whose ratings are used, at most `MAX_GROUP_SIZE`."""
    non_rater_ids: list[int]
    """The ids of the people who have no rating that is visible to the club."""
    omitted_count: int
    """The number of raters left out because of `MAX_GROUP_SIZE`."""
    members: list[MemberModel]
    marked_ids: FilmIdsByMark
    seen_film_ids: Ints
    """Each film's id, repeated once per person who has seen it."""
    possibly_seen: Ints
    """Each film's id, once per person who has seen an unmatched title that may be that film."""
    night_film_ids: list[int]
    """The films of the club's unfinished and completed nights."""
    now: int
    person_ids: list[int]
    """The ids of the people whose watchlists are used."""
    weights: Floats | None = None
    """The fairness weight of each of `members`, or None for equal weights."""

    def build_film_filter(self, group_query: GroupQuery) -> FilmFilter:
        return FilmFilter(
            self.context.dataset.catalogue, self.now, group_query.filters, group_query.only_new
        )

    def recommend_films(
        self, group_query: GroupQuery, limit: int, excluded_ids: Collection[int] = ()
    ) -> list[Film]:
        """Return up to `limit` films for the group, ranked and diversified as one page."""
        film_filter = self.build_film_filter(group_query)
        ranked_films = rank_for_group(
            self.members,
            self.context.club,
            limit=count_candidates(limit),
            objective=group_query.objective,
            filters=group_query.filters,
            exclude=self._collect_excluded_ids(group_query, excluded_ids),
            predicate=film_filter.compute_mask,
            weights=self.weights,
        )
        group_size = len(self.rater_ids) + len(self.non_rater_ids[:MAX_GROUP_SIZE])
        viewing_record = ViewingRecord.from_group(
            [member.history for member in self.members], self.seen_film_ids, group_size
        )
        viewing_record.seen_ids.update(self.night_film_ids)
        pages = build_diverse_pages(self.context, film_filter, ranked_films, viewing_record)
        return [*map(self.context.get_film, pages.fill_page([], limit))]

    def rank_watchlist_films(
        self, group_query: GroupQuery, limit: int, excluded_ids: Collection[int] = ()
    ) -> list[Film]:
        """Return up to `limit` watchlist films, by watchlist count and then by group score."""
        ids, counts = np.unique(self.marked_ids[Mark.WATCHLIST], return_counts=True)
        films = self.context.get_film_columns(
            np.setdiff1d(ids, self._collect_excluded_ids(group_query, excluded_ids))
        )
        films = films.take(self.build_film_filter(group_query).compute_mask(films))
        watchlist_counts = counts[ids.searchsorted(films.ids)]
        top_indices = np.argsort(-watchlist_counts, kind="stable")[:_MAX_WATCHLIST_CANDIDATES]
        films, watchlist_counts = films.take(top_indices), watchlist_counts[top_indices]
        scores = score_for_group(
            self.members, self.context.club, films, group_query.objective, self.weights
        )
        order = np.lexsort((-scores.score, -watchlist_counts))
        order = order[scores.average[order] >= group_query.filters.min_stars]
        return [*map(self.context.get_film, films.ids[order[:limit]].tolist())]

    def filter_films(self, films: list[Film], filters: Filters) -> list[Film]:
        """Return the member-chosen `films` that match `filters`, or all if no filter is set."""
        if films and filters.has_film_criteria:
            films = self.build_film_filter(GroupQuery(filters=filters)).filter_films(films)
        if filters.min_stars:
            return [
                recommendation.film
                for recommendation in self.score_films(films)
                if recommendation.average >= filters.min_stars
            ]
        return films

    def _collect_excluded_ids(self, group_query: GroupQuery, excluded_ids: Collection[int]) -> Ints:
        ids: list[Ints] = [np.array([*excluded_ids], np.int64), find_unverified_ids(self.context)]
        if not group_query.include_rewatches:
            seen_film_ids, viewer_counts = np.unique(
                np.append(self.seen_film_ids, self.possibly_seen), return_counts=True
            )
            ids += [
                seen_film_ids[2 * viewer_counts >= len(self.members)],
                np.array(self.night_film_ids, np.int64),
            ]
        if group_query.objective is GroupObjective.FAIR:
            ids.append(self.marked_ids[Mark.DISMISSED])
        return np.concatenate(ids)

    def score_films(self, films: list[Film]) -> list[GroupRecommendation]:
        if not films:
            return []
        scores = score_for_group(self.members, self.context.club, build_film_columns(films))
        return [
            GroupRecommendation(
                film,
                float(average),
                float(minimum),
                int(np.count_nonzero(self.seen_film_ids == film.id)),
                int(np.count_nonzero(self.marked_ids[Mark.WATCHLIST] == film.id)),
                evidence.is_insufficient,
                evidence.facts,
            )
            for film, evidence, average, minimum in zip(
                films,
                map(self.context.get_evidence, films),
                scores.average,
                scores.minimum,
                strict=True,
            )
        ]


class GroupService(Service):
    async def load_group(
        self, club_id: int, person_ids: Collection[int] | None
    ) -> GroupRecommender:
        """Load the group of `person_ids`, or of the whole club if it is None."""
        context = await self.get_club_context(club_id)
        raters = context.club.members
        unique_ids = [*dict.fromkeys(context.names if person_ids is None else person_ids)]
        rater_ids = [person_id for person_id in unique_ids if person_id in raters]
        non_rater_ids = [person_id for person_id in unique_ids if person_id not in raters]
        included_ids = nlargest(
            MAX_GROUP_SIZE, rater_ids, key=lambda person_id: len(raters[person_id].history)
        )
        # A group without raters gets the recommendations of one member without ratings.
        members = [*map(context.get_club_visible_member, included_ids or [ANONYMOUS_PERSON_ID])]
        sampled_ids = [*included_ids, *non_rater_ids[:MAX_GROUP_SIZE]]
        marked_ids = await marks.list_group_marks(self._db, club_id, sampled_ids)
        possibly_seen = await find_possibly_seen_ids(self._db, context, sampled_ids)
        seen_film_ids = np.concatenate(
            [marked_ids[Mark.SEEN], *(member.history.films.ids for member in members)]
        )
        night_film_ids = await nights.list_night_film_ids(
            self._db, club_id, [*UNFINISHED_STATES, NightState.OVER]
        )
        omitted_count = len(rater_ids) - len(included_ids)
        now = self._clock()
        return GroupRecommender(
            context,
            included_ids,
            non_rater_ids,
            omitted_count,
            members,
            marked_ids,
            seen_film_ids,
            possibly_seen,
            night_film_ids,
            now,
            unique_ids,
        )

    async def load_attendee_group(self, club_id: int, night_id: int | None) -> GroupRecommender:
        """Load the group of the night's attendees, or of the club if under two have ratings.

        With two or more attendees, only their watchlists are used in either case.
        """
        attendee_ids = await attendance.list_attendee_ids(self._db, night_id) if night_id else []
        if len(attendee_ids) < 2:
            return await self.load_group(club_id, None)
        group = await self.load_group(club_id, attendee_ids)
        return (
            group
            if len(group.rater_ids) > 1
            else replace(await self.load_group(club_id, None), person_ids=attendee_ids)
        )

    async def recommend_films(
        self, group: GroupRecommender, group_query: GroupQuery, limit: int
    ) -> list[GroupRecommendation]:
        if not group_query.from_watchlists:
            return group.score_films(group.recommend_films(group_query, limit))
        group = await load_all_watchlists(self._db, group)
        return group.score_films(group.rank_watchlist_films(group_query, limit))

    async def get_club_context(self, club_id: int) -> PredictionContext:
        """Return the club's public context, which contains no private ratings or films."""
        return await self._contexts.get_context(
            Requester(ANONYMOUS_PERSON_ID, "", club_id, is_public=True)
        )


async def load_all_watchlists(db: Reader, group: GroupRecommender) -> GroupRecommender:
    """Return `group` with the watchlists of all of its `person_ids`.

    For a large group, `load_group` loads only the marks of the people who represent it.
    """
    watchlist_film_ids = await marks.list_watchlist_film_ids(
        db, group.context.requester.club_id, group.person_ids
    )
    return replace(group, marked_ids=group.marked_ids | {Mark.WATCHLIST: watchlist_film_ids})
