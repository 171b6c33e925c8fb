"""A permutation test for the directors and actors whose films a member rates unusually highly."""

import numpy as np

from core.recommend.arrays import Floats, Ints

_MIN_FILM_COUNT = 3
_PERMUTATION_COUNT = 400
_FALSE_POSITIVE_RATE = 0.025
"""The family-wise error rate: the probability of reporting a favourite where there is none."""


def find_significant_labels(
    residuals: Floats, rating_indices: Ints, labels: Ints, limit: int
) -> list[int]:
    """Return the labels whose films have significantly high residuals, most significant first.

    A label on k of n ratings scores `sum(centred residuals) / sqrt(k * (1 - k / n))`. To correct
    for testing hundreds of labels, the threshold is a quantile of the maximum score over shuffled
    residuals (the max-T permutation test of Westfall and Young).

    Args:
        residuals: One residual per rating, shape (n_ratings,).
        rating_indices: The rating index of each (rating, label) pair, shape (n_pairs,).
        labels: The label of each pair, shape (n_pairs,). A tie goes to the earlier label.
        limit: The maximum number of labels to return.
    """
    _, inverse, counts = np.unique(labels, return_inverse=True, return_counts=True)
    is_testable = (counts[inverse] >= _MIN_FILM_COUNT) & (counts[inverse] < len(residuals))
    if not is_testable.any():
        return []
    rating_indices, labels = rating_indices[is_testable], labels[is_testable]
    _, groups, counts = np.unique(labels, return_inverse=True, return_counts=True)
    standard_deviations = np.sqrt(counts * (1 - counts / len(residuals)))

    def compute_z_scores(values: Floats) -> Floats:
        z_scores: Floats = np.bincount(groups, values[rating_indices]) / standard_deviations
        return z_scores

    residuals, rng = residuals - residuals.mean(), np.random.default_rng(0)
    null_maxima = [
        compute_z_scores(rng.permutation(residuals)).max() for _ in range(_PERMUTATION_COUNT)
    ]
    threshold = np.quantile(null_maxima, 1 - _FALSE_POSITIVE_RATE, method="higher") + 1e-6
    significant_labels: list[int] = []
    while (
        len(significant_labels) < limit
        and (pair_scores := compute_z_scores(residuals)[groups]).max() > threshold
    ):
        significant_labels.append(labels.item(pair_scores.argmax()))
        # Zero these films' residuals, or the whole cast of one liked series would be reported.
        residuals[rating_indices[labels == significant_labels[-1]]] = 0
    return significant_labels
