"""Cross-validation of each method's prediction error on held-out ratings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.batch.matched_table import BatchInputs, MatchedTable
from core.errors import ErrorCode, MatineeError
from core.recommend.arrays import Ints, RatingColumns
from core.recommend.methods import Method

FOLD_COUNT = 5
TARGET_HELD_OUT_COUNT = 10_000
"""Stop adding folds at this many held-out ratings, which give the error to about 0.01 stars."""

_SEED = 0
_MIN_RELIABLE_RATING_COUNT = 200


class ErrorMetrics(NamedTuple):
    method: Method
    rmse: float
    mae: float
    interval_coverage: float | None
    """The fraction of ratings within the prediction interval, or None for a method without one."""
    held_out_count: int


def evaluate_table(inputs: BatchInputs, methods: Sequence[Method]) -> list[ErrorMetrics]:
    """Cross-validate each of `methods` on the same seeded folds.

    Raise `MatineeError` if the table has fewer than two ratings.
    """
    table = inputs.read_table()
    ratings = table.ratings
    if len(ratings) < 2:
        raise MatineeError(
            f"{inputs.ratings_path} has one rating, and a test needs at least two.",
            ErrorCode.INSUFFICIENT_DATA,
        )
    matched_table = MatchedTable.from_table(table, inputs, methods)
    matched_table.report_diagnostics(inputs)
    if len(ratings) < _MIN_RELIABLE_RATING_COUNT:
        inputs.notify(f"With {len(ratings)} ratings, the methods' order is largely chance.")
    folds = _split_folds(len(ratings))
    actual = ratings.stars[np.concatenate(folds)]
    results = []
    for method in methods:
        predictions = pd.concat(
            _predict_held_out(matched_table, method, test_indices) for test_indices in folds
        )
        errors = predictions["predicted"].to_numpy() - actual
        interval_coverage = None
        if "low" in predictions:
            interval_coverage = float(
                ((predictions["low"] <= actual) & (actual <= predictions["high"])).mean()
            )
        rmse, mae = float(np.sqrt(np.mean(errors**2))), float(np.abs(errors).mean())
        results.append(ErrorMetrics(method, rmse, mae, interval_coverage, len(actual)))
    return results


def _split_folds(rating_count: int) -> list[Ints]:
    """Return the test indices of as many folds as are needed for `TARGET_HELD_OUT_COUNT`."""
    folds = np.array_split(
        np.random.default_rng(_SEED).permutation(rating_count), min(FOLD_COUNT, rating_count)
    )
    return list(folds[: -(-TARGET_HELD_OUT_COUNT // len(folds[0]))])


def _predict_held_out(
    matched_table: MatchedTable, method: Method, test_indices: Ints
) -> pd.DataFrame:
    ratings = matched_table.table.ratings
    train_indices = np.delete(np.arange(len(ratings)), test_indices)
    train_ratings = RatingColumns(
        ratings.raters[train_indices], ratings.films[train_indices], ratings.stars[train_indices]
    )
    return matched_table.build_predictor(method, train_ratings).predict(
        ratings.raters[test_indices], ratings.films[test_indices]
    )
