"""Build a catalogue and fit its community model from a source in MovieLens's layout.

This module imports SciPy, which is slow to load, so import it lazily.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.catalogue.catalogue import Catalogue
from core.catalogue.fact_rows import build_fact_table
from core.datasets.film_table import add_table_columns, join_film_table, read_film_table
from core.datasets.metadata_join import join_facts
from core.datasets.themes import extract_themes, merge_themes
from core.errors import ErrorCode, MatineeError
from core.recommend.arrays import Floats, Ints, RatingColumns
from core.recommend.community import CommunityModel
from core.recommend.fitting.blocks import RatingBlocks
from core.recommend.fitting.cold_start import add_unrated_films, find_new_films
from core.recommend.fitting.variational_bayes import fit_rated_films
from core.sources.movielens.reader import MovieLensSource

ProgressCallback = Callable[[str, float], None]
"""Receives a step's name and its completed fraction, which is 0 while progress is unknown."""


class FittedRatings(NamedTuple):
    """The results of a fit that are retained after the ratings are discarded."""

    community: CommunityModel
    """The model of the rated films only."""
    means: Floats
    """The mean rating of each film of `community`, in stars."""


def fit_source(
    source: Path,
    report_progress: ProgressCallback = lambda *_: None,
    *,
    with_film_table: bool = False,
) -> tuple[Catalogue, CommunityModel]:
    """Read and fit `source`, a directory or zip file. Raise `MatineeError` if it is invalid.

    If `with_film_table` is true, the starter's film table is joined to the source's films.
    """
    report_progress("Reading", 0)
    movielens = MovieLensSource(source)
    catalogue = read_catalogue(movielens, [], with_film_table=with_film_table)
    return assemble_dataset(catalogue, fit_ratings(movielens, catalogue, report_progress))


def read_catalogue(
    movielens: MovieLensSource,
    extra_facts: Sequence[pd.DataFrame],
    *,
    with_film_table: bool = False,
) -> Catalogue:
    """Build the catalogue of `movielens`, without rating counts.

    In decreasing precedence, facts come from `extra_facts`, from the source's facts.csv and, if
    `with_film_table` is true, from the starter's film table.
    """
    rows = pd.concat([movielens.read_facts(), *extra_facts])
    joined_metadata = join_facts(*movielens.read_films(), rows)
    if with_film_table:
        joined_metadata = join_film_table(joined_metadata, read_film_table())
    films, other_titles, facts = joined_metadata
    facts["themes"] = merge_themes(facts["themes"], extract_themes(movielens.iter_tag_chunks()))
    summary = movielens.read_rating_summary().reindex(facts.index)
    table = build_fact_table(facts, summary)
    if with_film_table:
        table = add_table_columns(table, facts)
    return Catalogue.from_films(films, other_titles, table)


def fit_ratings(
    movielens: MovieLensSource, catalogue: Catalogue, report_progress: ProgressCallback
) -> FittedRatings:
    films = catalogue.columns
    ratings = RatingBlocks(_iter_rating_chunks(movielens, films.ids), len(films))
    report_progress("Reading", 1)
    report_progress("Fitting", 0)
    community = fit_rated_films(
        films, ratings, catalogue.facts.columns, partial(report_progress, "Fitting")
    )
    return FittedRatings(community, ratings.film_means)


def assemble_dataset(
    catalogue: Catalogue, fitted_ratings: FittedRatings
) -> tuple[Catalogue, CommunityModel]:
    """Return `catalogue` with popularity figures, and the model extended to its unrated films.

    `catalogue` may contain films and facts that were added after the ratings were fitted.
    """
    facts = catalogue.facts.columns
    community = add_unrated_films(fitted_ratings.community, catalogue.columns, facts)
    means = np.zeros(len(catalogue))
    means[catalogue.find_rows(fitted_ratings.community.films.ids)] = fitted_ratings.means
    # Prefer the published summary where it is based on more ratings than the source contains.
    uses_summary = facts.summary_counts > community.rating_counts
    counts = np.where(uses_summary, facts.summary_counts, community.rating_counts)
    is_rated = community.rating_counts > 0
    scale = counts[is_rated].sum() / community.rating_counts.sum()
    is_new = find_new_films(catalogue.columns, facts, community.latest_year)
    # A summary's count is final only for a film that had a year to be rated in.
    is_new &= catalogue.columns.years >= catalogue.columns.years[counts > 0].max()
    expected_counts = np.where(is_new, scale * community.expected_counts, 0)
    means = np.where(uses_summary, facts.summary_means, means)
    return catalogue.replace_popularity(counts, means, expected_counts), community


def _iter_rating_chunks(movielens: MovieLensSource, film_ids: Ints) -> Iterator[RatingColumns]:
    """Yield the ratings in chunks, with raters numbered in order of first appearance."""
    rater_indexes: dict[object, int] = {}
    for table in movielens.iter_rating_chunks():
        film_rows = movielens.find_film_rows(film_ids, table)
        codes, names = pd.factorize(table["userId"])
        indexes = [rater_indexes.setdefault(name, len(rater_indexes)) for name in names.tolist()]
        raters = np.array(indexes, np.int32)[codes]
        yield RatingColumns(raters, film_rows, table["rating"].to_numpy())
    if not rater_indexes:
        raise MatineeError("ratings.csv has no ratings.", ErrorCode.FILE_EMPTY)
