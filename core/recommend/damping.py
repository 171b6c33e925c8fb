"""Damped means (Bayesian averages), which keep items with few ratings from extreme ranks."""

from core.recommend.arrays import Floats, Ints

DAMPING = 3


def compute_damped_means(
    totals: Floats, counts: Floats | Ints, prior_mean: float | None = None
) -> Floats:
    """Return `(totals + DAMPING * prior_mean) / (counts + DAMPING)`.

    Args:
        totals: The sum of each item's values, shape (n_items,).
        counts: The number of each item's values, shape (n_items,).
        prior_mean: The value to shrink towards. None uses the mean of all values.
    """
    if prior_mean is None:
        prior_mean = float(totals.sum() / counts.sum().clip(1))
    means: Floats = (totals + DAMPING * prior_mean) / (counts + DAMPING)
    return means
