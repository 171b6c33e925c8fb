"""Detection of films that have too little evidence to be recommended."""

import numpy as np

from core.recommend.arrays import Bools, FilmColumns, Ints
from core.runtime.contexts import PredictionContext
from core.selection.film_filter import is_verified_film

_MIN_COMMUNITY_RATINGS = 10
_MIN_CLUB_RATINGS = 3
_MIN_SITELINKS = 15


def find_unverified_ids(context: PredictionContext) -> Ints:
    """Return the ids of the titles that club members added and that may not be films."""
    added_films = context.cached_club.added_films.films if context.cached_club else {}
    return np.array(
        [film.id for film in added_films.values() if not is_verified_film(film)], np.int64
    )


def has_evidence(context: PredictionContext, films: FilmColumns) -> Bools:
    """Return a mask of the films with ratings, a known reception or many Wikipedia articles.

    The exposure of any other film is only an estimate from its credits.
    """
    catalogue = context.dataset.catalogue
    facts = catalogue.facts.columns
    row_mask = catalogue.counts >= min(_MIN_COMMUNITY_RATINGS, int(catalogue.counts.max(initial=1)))
    row_mask |= ~np.isnan(facts.critics) | (facts.grades > 0) | (facts.sitelinks >= _MIN_SITELINKS)
    # The appended entry is for row -1, a film that the catalogue lacks.
    is_public = np.append(row_mask, False)[catalogue.find_rows(films.ids)]
    mask: Bools = is_public | (context.club.get_rating_sums(films.ids).counts >= _MIN_CLUB_RATINGS)
    return mask
