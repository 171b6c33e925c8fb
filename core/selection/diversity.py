"""Diversity re-ranking and pagination: one film per director or series, and sequels in order."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from core.catalogue.catalogue import Catalogue
from core.catalogue.memoization import cache_per_catalogue
from core.recommend.arrays import FilmColumns, Ints, RatingHistory
from core.recommend.fact_columns import LabelKind
from core.selection.film_filter import FilmFilter
from core.selection.series import find_earlier_parts, get_series_key

EXTRA_CANDIDATE_COUNT = 30
"""The number of candidates to rank beyond twice the list's length, since some are skipped."""

_UNIQUE_PER_PAGE_KINDS = (LabelKind.DIRECTOR, LabelKind.SERIES)


MAX_DISLIKED_STARS = 2.5


class ViewingRecord(NamedTuple):
    """The films that a member or group has seen or disliked, which determine eligible sequels."""

    seen_ids: set[int]
    disliked_ids: set[int]
    is_group: bool = False
    """A group picks one film of its list, so a listed part does not make its sequel eligible."""

    @classmethod
    def from_member(cls, history: RatingHistory, seen_ids: Ints, seed_film_id: int | None) -> Self:
        """Build one member's record. A rating of at most `MAX_DISLIKED_STARS` is a dislike.

        `seed_film_id` counts as seen and liked, because the member asked for similar films.
        """
        disliked_ids = history.films.ids[history.stars <= MAX_DISLIKED_STARS]
        liked_ids = set() if seed_film_id is None else {seed_film_id}
        return cls({*seen_ids.tolist()} | liked_ids, {*disliked_ids.tolist()} - liked_ids)

    @classmethod
    def from_group(
        cls, histories: Sequence[RatingHistory], seen_ids: Ints, member_count: int
    ) -> Self:
        """Build the record of a group of `member_count` people.

        `seen_ids` contains a film's id once per person who has seen it. A film counts as seen if
        more than half of the group has seen it, and as disliked if at least half of its ratings in
        `histories` are at most `MAX_DISLIKED_STARS`.
        """
        ids, viewer_counts = np.unique(seen_ids, return_counts=True)
        rated_ids, indices = np.unique(
            np.concatenate([history.films.ids for history in histories]), return_inverse=True
        )
        is_low = np.concatenate([history.stars for history in histories]) <= MAX_DISLIKED_STARS
        disliked_ids = rated_ids[2 * np.bincount(indices, is_low) >= np.bincount(indices)]
        return cls(
            {*ids[2 * viewer_counts > member_count].tolist()}, {*disliked_ids.tolist()}, True
        )

    def should_reject_sequel(self, catalogue: Catalogue, film_id: int) -> bool:
        """Return whether the film is unseen, and the latest watched part before it is disliked."""
        if not self.disliked_ids or film_id in self.seen_ids:
            return False
        row = catalogue.find_row(film_id)
        earlier_ids = [] if row is None else find_earlier_parts(catalogue, row).film_ids
        watched_ids = [
            part_id
            for part_id in earlier_ids
            if part_id in self.seen_ids or part_id in self.disliked_ids
        ]
        return not self.disliked_ids.isdisjoint(watched_ids[-1:])


class DiversePaginator:
    """Fills pages with films in ranking order. A skipped film remains pending for a later page.

    An unseen sequel is deferred until its required earlier parts are seen or listed, and is omitted
    after a disliked part. A page has at most one film per series or director, unless that label is
    the `about` filter's topic or no other film is eligible.
    """

    def __init__(
        self,
        film_filter: FilmFilter,
        ranked_films: FilmColumns,
        record: ViewingRecord,
        latest_year: int,
    ) -> None:
        """A skipped film after `latest_year` is replaced by one about as new, to keep the quota."""
        self._catalogue, self._topic_key = film_filter.catalogue, film_filter.filters.about
        years = ranked_films.years.tolist()
        self._pending_year_by_id: dict[int, int] = dict(
            zip(ranked_films.ids.tolist(), years, strict=True)
        )
        self._min_years = (
            max(year - 1, latest_year + 1) if year > latest_year else 0 for year in years
        )
        self._record, self._seen_or_listed_ids = record, set(record.seen_ids)

    def fill_page(self, page: list[int], page_size: int) -> list[int]:
        """Return a copy of the film ids in `page`, extended to at most `page_size` entries.

        The added films are consumed, so a later call does not return them again.
        """
        page, get_group_keys = list(page), cache(self._list_group_keys)
        self._record_listed(page)
        while len(page) < page_size:
            used_group_keys = set(chain(*map(get_group_keys, page)))
            min_year, pending_year_by_id = next(self._min_years, 0), self._pending_year_by_id
            recent_ids = (
                film_id for film_id, year in pending_year_by_id.items() if year >= min_year
            )
            diverse_ids = (
                candidate_id
                for candidate_id in chain(recent_ids, pending_year_by_id)
                if used_group_keys.isdisjoint(get_group_keys(candidate_id))
            )
            film_id = next(filter(self._is_eligible, chain(diverse_ids, pending_year_by_id)), None)
            if film_id is None:
                break
            page.append(film_id)
            self._record_listed([film_id])
            del pending_year_by_id[film_id]
        return page

    def _record_listed(self, film_ids: list[int]) -> None:
        if not self._record.is_group:
            self._seen_or_listed_ids.update(film_ids)

    def _is_eligible(self, film_id: int) -> bool:
        row = self._catalogue.find_row(film_id)
        if row is None or film_id in self._seen_or_listed_ids:
            return True
        film_ids, required_ids = find_earlier_parts(self._catalogue, row)
        if not film_ids:
            return True
        is_rejected = self._record.should_reject_sequel(self._catalogue, film_id)
        return required_ids <= self._seen_or_listed_ids and not is_rejected

    def _list_group_keys(self, film_id: int) -> list[int | bytes]:
        """Return the film's series and director keys, each of which may occur once per page."""
        catalogue = self._catalogue
        if (row := catalogue.find_row(film_id)) is None:
            return []
        series, labels = _find_series_and_labels(catalogue, row)
        if self._topic_key:
            labels = [
                label
                for label in labels
                if not catalogue.topics.is_label_in_topic(label, self._topic_key)
            ]
        return [series, *labels]


@cache_per_catalogue(max_size=2_000)
def _find_series_and_labels(catalogue: Catalogue, row: int) -> tuple[bytes, list[int]]:
    """Return the series key of the title at `row`, and its director and series labels."""
    labels, kinds = catalogue.facts.get_labels_at(row).tolist(), catalogue.facts.columns.label_kinds
    series = get_series_key(catalogue.get_film_at(row).title)
    return series, [label for label in labels if kinds.item(label) in _UNIQUE_PER_PAGE_KINDS]
