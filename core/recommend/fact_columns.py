"""Film metadata (runtime, critics' score, credits) as column arrays for the model."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from core.recommend.arrays import Floats, Ints


class LabelKind(IntEnum):
    """The kind of a label, which is a name that films can share. The values are persisted."""

    DIRECTOR = 0
    CAST = 1
    COUNTRY = 2
    LANGUAGE = 3
    SERIES = 4
    COMPANY = 5
    THEME = 6


@dataclass(frozen=True, slots=True)
class FactColumns:
    """Film metadata. Per-film arrays are in the order of the accompanying `FilmColumns`."""

    minutes: Ints
    """The runtime, or 0 if it is unknown."""
    critics: Floats
    """The critics' score as a percentage, or NaN if it is unknown."""
    sitelinks: Ints
    """The number of Wikipedia editions with an article on the film, or 0 if it is unknown."""
    summary_counts: Ints
    summary_means: Floats
    """The published mean of ratings that are not available singly. Without one, the count is 0."""
    label_rows: Ints
    labels: Ints
    """With `label_rows`, the unique (film index, label index) pairs of a sparse matrix."""
    label_kinds: Ints
    """The `LabelKind` of each label, indexed by label index."""
    grades: Ints
    """Model-labelled reception, from 1 (poor) to 4 (acclaimed); 0 where unknown. Never shown."""

    @classmethod
    def create_empty(cls, film_count: int) -> Self:
        zeros, empty_array = np.zeros(film_count, np.int32), np.empty(0, np.int32)
        nan_array = np.full(film_count, np.nan, np.float32)
        return cls(
            zeros, nan_array, zeros, zeros, nan_array, empty_array, empty_array, empty_array, zeros
        )

    def take(self, rows: Ints) -> Self:
        """Return the facts at `rows`, which must be distinct. Row -1 selects empty facts."""
        positions = np.full(len(self.minutes) + 1, -1, np.int32)
        positions[rows] = np.arange(len(rows))
        pair_mask, empty_facts = positions[self.label_rows] >= 0, self.create_empty(1)
        return type(self)(
            np.concatenate([self.minutes, empty_facts.minutes])[rows],
            np.concatenate([self.critics, empty_facts.critics])[rows],
            np.concatenate([self.sitelinks, empty_facts.sitelinks])[rows],
            np.concatenate([self.summary_counts, empty_facts.summary_counts])[rows],
            np.concatenate([self.summary_means, empty_facts.summary_means])[rows],
            positions[self.label_rows[pair_mask]],
            self.labels[pair_mask],
            self.label_kinds,
            np.concatenate([self.grades, empty_facts.grades])[rows],
        )
