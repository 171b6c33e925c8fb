"""Fairness weights, which favour the members who rated a season's films lowest."""

import numpy as np

from core.recommend.arrays import Floats
from core.recommend.damping import compute_damped_means

SEASON_NIGHT_COUNT = 20
"""The number of most recent nights that the weights are computed from."""

_DEFICIT_WEIGHT_RATE = 5
_MAX_DEFICIT_STARS = 0.3
"""The cap on a member's deviation, which keeps one member from dominating the ranking."""


def compute_fairness_weights(stars: Floats) -> Floats:
    """Return each member's weight in the group's next ranking.

        weight = exp(-_DEFICIT_WEIGHT_RATE * clip(deviation, ±_MAX_DEFICIT_STARS))

    `deviation` is the damped mean of the member's rating minus the mean rating of that night.

    Args:
        stars: The ratings, shape (n_members, n_nights), with NaN for a missed night.

    Returns:
        Positive, unnormalized weights, shape (n_members,).
    """
    has_rating, filled_stars = ~np.isnan(stars), np.nan_to_num(stars)
    deviations = has_rating * (
        filled_stars - filled_stars.sum(axis=0) / has_rating.sum(axis=0).clip(1)
    )
    mean_deviations = compute_damped_means(deviations.sum(axis=1), has_rating.sum(axis=1), 0)
    weights: Floats = np.exp(
        -_DEFICIT_WEIGHT_RATE * mean_deviations.clip(-_MAX_DEFICIT_STARS, _MAX_DEFICIT_STARS)
    )
    return weights
