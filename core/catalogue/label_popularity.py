"""The popularity of labels such as actors, which replaces the billing order that sources lack."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from core.recommend.arrays import Bools, Floats, Ints
from core.recommend.fact_columns import FactColumns, LabelKind

_POPULAR_ACTOR_COUNT = 800
_MIN_CAST_SIZE = 8
"""A shorter cast list is assumed to be incomplete, and is weighted as if it had this size."""

_MAX_COUNTRY_SHARE = 0.08
"""A country with more than this share of all country credits is too common to be notable."""


@dataclass(frozen=True, slots=True)
class LabelPopularity:
    """Popularity statistics for a catalogue's labels. Each array has shape (labels,)."""

    film_counts: Ints
    weighted_popularity: Floats
    """The sum over a label's films of `(1 + count) ** 0.25 / max(n, _MIN_CAST_SIZE) ** 2`.

    `count` is the film's effective rating count and `n` its number of labels of the same kind, so
    a popular film adds more, and a film with a large cast adds much less.
    """
    is_notable: Bools
    """False for very common countries, and for all but the `_POPULAR_ACTOR_COUNT` top actors."""

    @classmethod
    def from_facts(cls, facts: FactColumns, effective_counts: Floats) -> Self:
        kinds, labels, rows = facts.label_kinds, facts.labels, facts.label_rows
        groups = rows.astype(np.int64) * len(LabelKind) + kinds[labels]
        shares = (1 + effective_counts[rows]) ** 0.25 / np.bincount(groups)[groups].clip(
            _MIN_CAST_SIZE
        ) ** 2
        weighted_popularity = np.bincount(labels, shares, len(kinds)).astype(np.float32)
        counts = np.bincount(labels, minlength=len(kinds))
        is_country, actors = kinds == LabelKind.COUNTRY, np.flatnonzero(kinds == LabelKind.CAST)
        is_notable = ~is_country | (counts <= _MAX_COUNTRY_SHARE * counts[is_country].sum())
        is_notable[
            actors[np.argsort(-weighted_popularity[actors], kind="stable")[_POPULAR_ACTOR_COUNT:]]
        ] = False
        return cls(counts, weighted_popularity, is_notable)
