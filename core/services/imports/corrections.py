"""Detection of rows that an earlier import matched to the wrong film.

If a film was missing from an earlier catalogue, its row may have matched a film with a similar
title. Importing that row again must not create a duplicate.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.catalogue.title_matching import match_title
from core.formats.exports.entries import Entry
from core.services.imports.changes import MARK_BY_KIND, get_line_timestamp
from core.services.imports.plan import ImportLine
from core.storage.queries.ratings.histories import MarkRow, RatingRow


def find_earlier_matches(
    lines: Sequence[ImportLine],
    ratings: Iterable[RatingRow],
    marks: Iterable[MarkRow],
    catalogue: Catalogue,
    own_films: Iterable[Film],
) -> dict[int, int]:
    """Return, by line position, the id of a different film under which the line is already stored.

    Such a film meets three conditions: the line would match it if the line's own film were absent,
    no line matches it now, and its stored rating or mark equals the line's, including the date.
    """
    rating_keys = [(row.film_id, (row.stars, row.rated_at)) for row in ratings]
    mark_keys = [(row.film_id, (row.kind, row.marked_at)) for row in marks]
    matched_ids = {line.film.id for line in lines if line.film}
    stored_ids, unmatched_ids_by_value = set(), defaultdict[object, set[int]](set)
    for film_id, value in (*rating_keys, *mark_keys):
        stored_ids.add(film_id)
        if film_id > 0 and film_id not in matched_ids:
            unmatched_ids_by_value[value].add(film_id)
    if not unmatched_ids_by_value:
        return {}
    catalogues = _build_restricted_catalogues(
        set[int]().union(*unmatched_ids_by_value.values()), catalogue, own_films
    )
    film_ids_by_position: dict[int, int] = {}
    for position, line in enumerate(lines):
        if line.film and not line.skip_reason and line.film.id not in stored_ids:
            same_value_ids = unmatched_ids_by_value.get(
                (line.stars or MARK_BY_KIND.get(line.entry.kind), get_line_timestamp(line))
            )
            if same_value_ids and (
                common_ids := same_value_ids.intersection(
                    _iter_candidate_ids(line.entry, catalogues)
                )
            ):
                film_ids_by_position[position] = min(common_ids)
                same_value_ids.remove(film_ids_by_position[position])
    return film_ids_by_position


def _build_restricted_catalogues(
    film_ids: set[int], catalogue: Catalogue, own_films: Iterable[Film]
) -> list[Catalogue]:
    """Return catalogues that match only `film_ids`, including any that `catalogue` dropped."""
    index = catalogue.index.select_rows(catalogue.find_rows(np.array([*film_ids])))
    return [
        replace(catalogue, index=index),
        Catalogue.from_films(film for film in own_films if film.id in film_ids),
    ]


def _iter_candidate_ids(entry: Entry, catalogues: Iterable[Catalogue]) -> Iterator[int]:
    if entry.movielens_id:
        yield entry.movielens_id
    for catalogue in catalogues:
        film, candidates = match_title(catalogue, entry.title, entry.year, entry.other_titles)
        yield from (candidate.id for candidate in ([film] if film else candidates))
