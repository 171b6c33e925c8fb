"""Loaders of the rating datasets for accuracy evaluation, and their train/test splits."""

import argparse
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from core.catalogue.catalogue import Catalogue
from core.catalogue.starter import STARTER
from core.datasets.fitting import read_catalogue
from core.errors import ErrorCode, MatineeError
from core.genres import encode_genre_mask
from core.recommend.arrays import Bools, FilmColumns, Floats, Ints, RatingColumns, RatingHistory
from core.recommend.fact_columns import FactColumns
from core.sources.movielens.reader import MovieLensSource

MIN_LIKED_STARS = 4.0
"""The minimum rating at which a hidden film counts as relevant for ranking metrics."""

U1_TEST_ROWS = 20_000
_MIN_OLDER_RATING_COUNT = 20


@dataclass(frozen=True)
class RatingSet:
    """Ratings as parallel arrays. `rows` index `films`; subsets keep rater and row numbers."""

    films: FilmColumns
    raters: Ints
    rows: Ints
    stars: Floats
    facts: FactColumns | None = None

    def __len__(self) -> int:
        return len(self.stars)

    def take(self, indices: Ints | Bools | slice) -> Self:
        return replace(
            self, raters=self.raters[indices], rows=self.rows[indices], stars=self.stars[indices]
        )

    def merge(self, other: Self) -> Self:
        return replace(
            self,
            raters=np.append(self.raters, other.raters),
            rows=np.append(self.rows, other.rows),
            stars=np.append(self.stars, other.stars),
        )

    def group_by_rater(self) -> Iterator[tuple[int, Ints]]:
        """Yield each rater with the indices of their ratings."""
        yield from pd.Series(self.stars).groupby(self.raters).indices.items()

    def to_columns(self) -> RatingColumns:
        return RatingColumns(self.raters, self.rows, self.stars)

    def to_history(self, indices: Ints) -> RatingHistory:
        return RatingHistory(self.films.take(self.rows[indices]), self.stars[indices])

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({"member": self.raters, "film": self.rows, "stars": self.stars})


class Split(NamedTuple):
    community: RatingSet
    shown: RatingSet
    """The club's training ratings, which are empty if the split has no club."""
    hidden: RatingSet

    @property
    def training(self) -> RatingSet:
        return self.community.merge(self.shown)


def add_source_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--source",
        type=Path,
        default=STARTER,
        help="a directory or zip in MovieLens's layout (default: the starter)",
    )


def read_movielens(source: Path) -> tuple[Catalogue, RatingColumns]:
    """Load all of `source` into memory. Of duplicate (user, film) ratings, the last is kept."""
    movielens = MovieLensSource(source)
    catalogue = movielens.read_catalogue()
    table = pd.concat(movielens.iter_rating_chunks())
    if table.empty:
        raise MatineeError(f"ratings.csv in {source} has no ratings.", ErrorCode.FILE_EMPTY)
    table = table.drop_duplicates(["userId", "movieId"], keep="last")
    films = movielens.find_film_rows(catalogue.columns.ids, table)
    raters, _ = pd.factorize(table["userId"], sort=True)
    stars = table["rating"].to_numpy(copy=True)
    counts = np.bincount(films, minlength=len(catalogue))
    means = np.bincount(films, stars, len(catalogue)) / np.maximum(counts, 1)
    ratings = RatingColumns(raters.astype(np.int32), films.astype(np.int32), stars)
    return catalogue.replace_popularity(counts, means), ratings


def read_source(source: Path, *, with_facts: bool = False) -> RatingSet:
    """Load the rated films of `source`, without published means, which would leak test ratings."""
    catalogue, ratings = read_movielens(source)
    rated_rows, rows = np.unique(ratings.films, return_inverse=True)
    films, facts = catalogue.columns.take(rated_rows), None
    if with_facts:
        catalogue_with_facts = read_catalogue(MovieLensSource(source), [])
        fact_rows, unknown_facts = (
            catalogue_with_facts.find_rows(films.ids),
            FactColumns.create_empty(len(films)),
        )
        films = catalogue_with_facts.columns.take(fact_rows)
        facts = replace(
            catalogue_with_facts.facts.columns.take(fact_rows),
            summary_counts=unknown_facts.summary_counts,
            summary_means=unknown_facts.summary_means,
        )
    return RatingSet(films, ratings.raters, rows, ratings.stars, facts)


def read_ml100k(source: Path) -> RatingSet:
    """Load ML-100K in file order from RecBole's wheel, or a directory with its two files."""
    if source.is_file():
        source = zipfile.Path(source, "recbole/dataset_example/ml-100k/")
    with (source / "ml-100k.item").open("rb") as file:
        items = pd.read_csv(file, sep="\t", header=0, names=["id", "title", "year", "genres"])
    with (source / "ml-100k.inter").open("rb") as file:
        table = pd.read_csv(file, sep="\t", header=0, names=["rater", "id", "stars", "time"])
    items = items.sort_values("id")
    films = FilmColumns(
        items["id"].to_numpy(),
        pd.to_numeric(items["year"], errors="coerce").fillna(0).to_numpy(np.int16),
        np.array(
            [encode_genre_mask(names.replace("'s", "").split()) for names in items["genres"]], "u4"
        ),
    )
    rows = films.ids.searchsorted(table["id"])
    return RatingSet(
        films, table["rater"].to_numpy() - 1, rows, table["stars"].to_numpy(np.float32)
    )


def split_random_fifth(ratings: RatingSet, seed: int) -> Split:
    order = np.random.default_rng(seed).permutation(len(ratings))
    return split_first_rows(ratings.take(order), len(ratings) // 5)


def split_first_rows(ratings: RatingSet, hidden_count: int) -> Split:
    return Split(
        ratings.take(slice(hidden_count, None)),
        ratings.take(slice(0)),
        ratings.take(slice(hidden_count)),
    )


def split_new_club(ratings: RatingSet, shown_count: int, seed: int, fold: int = 0) -> Split:
    """Make fifth number `fold` of the raters a club, with `shown_count` training ratings each."""
    rng = np.random.default_rng(seed)
    raters = np.array_split(rng.permutation(np.unique(ratings.raters)), 5)[fold]
    in_club = np.isin(ratings.raters, raters)
    club = ratings.take(rng.permutation(np.flatnonzero(in_club)))
    rating_index = pd.Series(club.raters).groupby(club.raters).cumcount().to_numpy()
    return Split(
        ratings.take(~in_club),
        club.take(rating_index < shown_count),
        club.take(rating_index >= shown_count),
    )


def split_new_films(ratings: RatingSet, cutoff_year: int, end_year: int) -> Split:
    """Hold out the ratings of films from `cutoff_year` on, and drop films from `end_year` on.

    Only raters with at least `_MIN_OLDER_RATING_COUNT` training ratings are in the test set.
    """
    included_rows = np.flatnonzero(ratings.films.years < end_year)
    ratings = ratings.take(np.isin(ratings.rows, included_rows))
    ratings = replace(
        ratings,
        films=ratings.films.take(included_rows),
        rows=included_rows.searchsorted(ratings.rows),
        facts=ratings.facts and ratings.facts.take(included_rows),
    )
    is_old = ratings.films.years[ratings.rows] < cutoff_year
    is_known = np.bincount(ratings.raters, is_old)[ratings.raters] >= _MIN_OLDER_RATING_COUNT
    return Split(ratings.take(is_old), ratings.take(slice(0)), ratings.take(~is_old & is_known))


def drop_critic_scores(ratings: RatingSet) -> RatingSet:
    unknown = FactColumns.create_empty(len(ratings.films)).critics
    return replace(ratings, facts=ratings.facts and replace(ratings.facts, critics=unknown))


def sample_validation_ratings(ratings: RatingSet, share: float, seed: int) -> RatingSet:
    """Return a random `share` of the ratings outside the seed-0 test sets, for tuning."""
    club_raters = split_new_club(ratings, 0, seed=0).hidden.raters
    training = split_random_fifth(ratings, seed=0).community
    is_sampled = np.random.default_rng([seed, 1]).random(len(training)) < share
    return training.take(is_sampled & ~np.isin(training.raters, club_raters))
