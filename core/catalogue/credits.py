"""Looking up the labels of films (people, countries, themes and so on) by label index."""

import numpy as np

from core.catalogue.catalogue import Catalogue
from core.recommend.arrays import Ints
from core.recommend.fact_columns import LabelKind


def get_film_labels(catalogue: Catalogue, film_ids: Ints) -> tuple[Ints, Ints]:
    """Return two arrays with one item per (film, label) pair: index into `film_ids`, and label."""
    columns = catalogue.facts.columns
    rows = catalogue.find_rows(film_ids).astype(columns.label_rows.dtype)
    starts = columns.label_rows.searchsorted(rows)
    lengths = columns.label_rows.searchsorted(rows, side="right") - starts
    positions = np.repeat(np.arange(len(rows)), lengths)
    offsets = np.arange(len(positions)) - (lengths.cumsum() - lengths)[positions]
    return positions, columns.labels[starts[positions] + offsets]


def list_popular_cast(catalogue: Catalogue, film_id: int, limit: int) -> list[str]:
    """Return the names of the film's `limit` most popular actors, in the source's order."""
    _, labels = get_film_labels(catalogue, np.array([film_id]))
    cast = labels[catalogue.facts.columns.label_kinds[labels] == LabelKind.CAST]
    top_indexes = np.argsort(-catalogue.label_popularity.weighted_popularity[cast], kind="stable")[
        :limit
    ]
    return [catalogue.facts.label_names[label] for label in cast[np.sort(top_indexes)].tolist()]
