"""The films and facts in a MovieLens-format directory or zip, and their merge into a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from core.catalogue.catalogue import Catalogue
from core.catalogue.fact_rows import build_fact_table
from core.catalogue.facts import FactTable, PackedStrings
from core.catalogue.film import Film
from core.datasets.metadata_join import join_facts
from core.datasets.store import Dataset
from core.recommend.arrays import Ints
from core.recommend.fact_columns import FactColumns
from core.sources.movielens.reader import MovieLensSource
lazy from core.datasets.fitting import FittedRatings, assemble_dataset  # SciPy


class MoviesCsvRow(NamedTuple):
    """A row of the input's `movies.csv`."""

    film: Film
    other_titles: Sequence[str]


@dataclass(frozen=True, slots=True)
class LocalCatalogue:
    """The input's films and facts, by `movies.csv` id. Facts about other films are dropped."""

    films: dict[int, MoviesCsvRow]
    fact_rows: pd.DataFrame
    """One row per film that has any facts."""

    @classmethod
    def read(cls, source: Path) -> Self:
        movielens = MovieLensSource(source)
        local_films, other_titles = movielens.read_films()
        joined_metadata = join_facts(local_films, other_titles, movielens.read_facts())
        ids = {film.id for film in local_films}
        films = {
            film.id: MoviesCsvRow(film, joined_metadata.other_titles[film.id])
            for film in joined_metadata.films
            if film.id in ids
        }
        return cls(films, joined_metadata.facts.loc[list(films)].dropna(how="all"))

    def build_fact_table(self, ids: list[int]) -> FactTable:
        """Return a table with one row for each of `ids`. An id without facts gets an empty row."""
        empty_summary = pd.DataFrame(np.nan, range(len(ids)), ["count", "avg_rating"])
        return build_fact_table(self.fact_rows.reindex(ids), empty_summary)


def extend_dataset(
    dataset: Dataset,
    films: Sequence[Film],
    local_ids: dict[int, int],
    local_catalogue: LocalCatalogue,
) -> Dataset:
    """Return a copy of `dataset` with `films` added and the facts of `local_catalogue` merged in.

    `local_ids` maps the model's film ids to the ids in `local_catalogue`.
    """
    base_catalogue = dataset.catalogue
    catalogue = Catalogue.from_films(
        [*map(base_catalogue.get_film_at, range(len(base_catalogue))), *films]
    )
    ids = catalogue.columns.ids
    local_facts = local_catalogue.build_fact_table(
        [local_ids.get(film_id, -1) for film_id in ids.tolist()]
    )
    catalogue = replace(
        catalogue,
        facts=_merge_fact_tables(local_facts, base_catalogue.facts, base_catalogue.find_rows(ids)),
    )
    catalogue, community = assemble_dataset(
        catalogue, FittedRatings(dataset.community, base_catalogue.means)
    )
    return replace(dataset, catalogue=catalogue, community=community)


def _merge_fact_tables(primary: FactTable, fallback: FactTable, rows: Ints) -> FactTable:
    """Return `primary` with its missing values taken from `fallback`, and the labels of both.

    `rows` has the row in `fallback` of each row of `primary`, or -1 if there is none.
    """
    primary_columns, fallback_columns = primary.columns, fallback.columns.take(rows)
    label_indices: dict[tuple[int, str], int] = {}
    pairs = []
    for columns, names in (
        (primary_columns, primary.label_names),
        (fallback_columns, fallback.label_names),
    ):
        keys = ((kind, names[label]) for label, kind in enumerate(columns.label_kinds.tolist()))
        merged_indices = np.array(
            [label_indices.setdefault(key, len(label_indices)) for key in keys], np.int32
        )
        pairs.append(
            pd.DataFrame({"row": columns.label_rows, "label": merged_indices[columns.labels]})
        )
    merged_pairs = pd.concat(pairs).drop_duplicates().sort_values("row", kind="stable")
    columns = FactColumns(
        np.where(primary_columns.minutes > 0, primary_columns.minutes, fallback_columns.minutes),
        np.where(
            np.isnan(primary_columns.critics), fallback_columns.critics, primary_columns.critics
        ),
        np.where(
            primary_columns.sitelinks > 0, primary_columns.sitelinks, fallback_columns.sitelinks
        ),
        fallback_columns.summary_counts,
        fallback_columns.summary_means,
        merged_pairs["row"].to_numpy(np.int32),
        merged_pairs["label"].to_numpy(np.int32),
        np.array([kind for kind, _ in label_indices], np.uint8),
        fallback_columns.grades,
    )
    positions = np.pad(fallback.series_positions, (0, 1))[rows]
    return replace(
        primary,
        columns=columns,
        label_names=PackedStrings.from_strings(name for _, name in label_indices),
        released=np.where(
            np.isnat(primary.released) & (rows >= 0), fallback.released[rows], primary.released
        ),
        series_positions=np.where(
            primary.series_positions > 0, primary.series_positions, positions
        ),
    )
