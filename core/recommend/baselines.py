"""The baseline predictors: predicted stars = global mean + member bias + film bias.

A bias is the mean of a member's or a film's ratings minus the global mean. If the global mean is
3.5, Ann's mean is 3.0 and Alien's is 4.2, her predicted rating of it is 3.5 - 0.5 + 0.7 = 3.7.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from core.errors import ErrorCode, MatineeError
from core.recommend.arrays import MAX_STARS, Floats, Ints
from core.recommend.methods import Method


def fit_baseline(method: Method, ratings: pd.DataFrame) -> BaselineModel:
    """Fit the global mean and the member and film biases, without damping.

    Args:
        method: `TEXTBOOK` subtracts the mean of all ratings from each member's and film's mean.
            `MEAN_OF_MEANS` subtracts the mean of the member means or of the film means, and
            rounds every mean to two decimals.
        ratings: One row per rating, with the columns `member`, `film` and `stars`.

    Raises:
        MatineeError: If `ratings` is empty.
        ValueError: If `method` is not a baseline.
    """
    if ratings.empty:
        raise MatineeError(
            f"The {method} method needs at least one rating.", ErrorCode.INSUFFICIENT_DATA
        )
    stars = ratings["stars"].astype(float)
    member_means = stars.groupby(ratings["member"], sort=False).mean()
    film_means = stars.groupby(ratings["film"], sort=False).mean()
    match method:
        case Method.TEXTBOOK:
            average = float(stars.mean())
            member_biases = member_means - average
            film_biases = film_means - average
        case Method.MEAN_OF_MEANS:
            # Each member and each film counts once, however many ratings it has.
            member_means, film_means = member_means.round(2), film_means.round(2)
            average = float(round(member_means.mean(), 2))
            member_biases = member_means - average
            film_biases = film_means - round(film_means.mean(), 2)
        case _:
            raise ValueError(f"{method} is not a baseline")
    return BaselineModel(method, average, member_biases, film_biases)


@dataclass(frozen=True)
class BaselineModel:
    """A fitted baseline. The biases are in stars, indexed by member and by film."""

    method: Method
    mean: float
    member_biases: pd.Series[float]
    film_biases: pd.Series[float]
    """Ordered by each film's first appearance in the ratings."""

    def compute_stars(self, member_bias: Floats | float, film_bias: Floats) -> Floats:
        """Return `mean + member_bias + film_bias`, rounded to two decimals.

        Only the textbook method clips the result, to the range from 0 to `MAX_STARS`.
        """
        predicted = self.mean + (member_bias + film_bias)
        if self.method is Method.TEXTBOOK:
            predicted = predicted.clip(0, MAX_STARS)
        return predicted.round(2)

    def predict(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """Predict a rating for each row of `pairs`, which has the columns `member` and `film`.

        Returns:
            The columns `mean`, `member_bias`, `film_bias` and `predicted`, with the index of
            `pairs`. A member or film without ratings has a bias of 0. Only `predicted` is rounded.
        """
        member_bias = self.member_biases.reindex(pairs["member"], fill_value=0.0).to_numpy()
        film_bias = self.film_biases.reindex(pairs["film"], fill_value=0.0).to_numpy()
        return pd.DataFrame(
            {
                "mean": self.mean,
                "member_bias": member_bias,
                "film_bias": film_bias,
                "predicted": self.compute_stars(member_bias, film_bias),
            },
            index=pairs.index,
        )

    def rank_films(self, member: Hashable, limit: int | None = None) -> list[Any]:
        """Return up to `limit` rated films, by descending prediction for `member`.

        Ties keep the order of `film_biases`.
        """
        member_bias = self.member_biases.get(member, 0.0)
        indices, biases = self._films_by_bias
        if limit is not None and limit < len(indices):
            # The prediction is monotonic in the film bias, so sort only the top films and ties.
            cutoff_stars = self.compute_stars(member_bias, biases[-limit])
            if cutoff_stars > 0:
                start = biases.searchsorted(cutoff_stars - 0.01 - self.mean - member_bias)
                indices, biases = indices[start:], biases[start:]
        order = np.lexsort((indices, -self.compute_stars(member_bias, biases)))
        return self.film_biases.index[indices[order[:limit]]].tolist()

    @cached_property
    def _films_by_bias(self) -> tuple[Ints, Floats]:
        biases = self.film_biases.to_numpy()
        positions = biases.argsort()
        return positions, biases[positions]
