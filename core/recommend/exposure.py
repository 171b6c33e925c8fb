"""The exposure model: how likely a member is to watch a film, whether or not they like it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.recommend.arrays import Floats, Ints

_RIDGE_PENALTY = 0.6
"""In units of the mean leading eigenvalue, so that the penalty scales with the dataset."""

_SHORT_HISTORY_LENGTH = 60
_MIN_POPULARITY_WEIGHT = 0.01
_MAX_RESPONSE_SAMPLE_SIZE = 2_000


class RatedPool(NamedTuple):
    """The pool films that one member has rated."""

    pool_indices: Ints
    projection: Floats
    """The sum of those films' scaled embeddings, shape (rank,)."""


@dataclass(frozen=True, eq=False)
class ExposureModel:
    """A low-rank plus sparse approximation of the film co-occurrence matrix XᵀX.

    X is the damped binary matrix of raters by films. The model covers only the pool: the first
    axis of each array except `eigenvalues` is the pool index.
    """

    pool_rows: Ints
    """The community rows of the pool films, by descending rating count, shape (n_pool,)."""
    exposure_rates: Floats
    """The fraction of raters who rated each film, shape (n_pool,)."""
    scales: Floats
    """The damping factor of each film's column of X, shape (n_pool,)."""
    embeddings: Floats
    """The leading eigenvectors of XᵀX, shape (n_pool, rank)."""
    eigenvalues: Floats
    """Descending, and normalized so that the first 64 have a mean of 1, shape (rank,)."""
    neighbours: Ints
    """The pool indices of each film's nearest neighbours, shape (n_pool, n_neighbours)."""
    neighbour_weights: Floats
    """The co-occurrence with each neighbour that the low-rank part does not explain."""

    def project_history(self, indices: Ints) -> RatedPool:
        """Project the rated films at the pool indices `indices` onto the eigenvectors."""
        return RatedPool(indices, self.scales[indices] @ self.embeddings.take(indices, axis=0))

    def predict_exposure(self, rated_pools: Sequence[RatedPool]) -> Floats:
        """Estimate the probability that each member would watch each pool film.

        This is an item-item ridge regression. With m the member's scaled indicator vector of n
        rated films, V `embeddings`, e `eigenvalues` and T the sparse `neighbour_weights`:

            score = m V diag(e / (e + λ)) Vᵀ + m T / (e[-1] + λ),    λ = 0.6 (1 + 60 / n)

        Scores are clipped at 0, normalized, and mixed with `exposure_rates`, whose weight is
        1 / (n + 1). A short history therefore gives a ranking close to popularity.

        Args:
            rated_pools: The result of `project_history` for each member.

        Returns:
            Non-negative scores, shape (n_members, n_pool). They are not capped at 1.
        """
        counts = np.array(
            [[len(rated_pool.pool_indices)] for rated_pool in rated_pools], np.float32
        )
        penalties = _RIDGE_PENALTY * (1 + _SHORT_HISTORY_LENGTH / np.maximum(counts, 1))
        projections = np.array([rated_pool.projection for rated_pool in rated_pools])
        personalized_scores = (
            projections * self.eigenvalues / (self.eigenvalues + penalties)
        ) @ self.embeddings.T
        for row, (indices, _), penalty in zip(
            personalized_scores, rated_pools, penalties, strict=True
        ):
            neighbour_weights = (
                self.neighbour_weights.take(indices, axis=0) * self.scales[indices, None]
            )
            neighbour_scores = np.bincount(
                self.neighbours.take(indices, axis=0).ravel(), neighbour_weights.ravel(), len(row)
            )
            row += neighbour_scores / (self.eigenvalues[-1] + penalty)
        personalized_scores = np.maximum(personalized_scores, 0) / self.scales
        popularity_weights = np.maximum(1 / (counts + 1), _MIN_POPULARITY_WEIGHT)
        personalized_scores *= (
            (1 - popularity_weights)
            * self.exposure_rates.sum()
            / (personalized_scores.sum(axis=1, keepdims=True) + 1e-9)
        )
        exposure: Floats = personalized_scores + popularity_weights * self.exposure_rates
        return exposure

    def estimate_seen_probabilities(self, seen_indices: Ints, unseen_indices: Ints) -> Floats:
        """Estimate the probability that a member has seen each pool film, given their answers.

        `predict_exposure` assumes that the member chose the films. Here the member was asked about
        them, so the regression target is `seen - exposure_rate`: "seen" is weak evidence for a
        popular film, and "not seen" is strong evidence.

        Args:
            seen_indices: The pool indices of the films that the member has seen.
            unseen_indices: The pool indices of the films that the member has not seen.

        Returns:
            Probabilities in (0, 1], shape (n_pool,).
        """
        response_indices = np.concatenate([seen_indices, unseen_indices])
        residuals = (np.arange(len(response_indices)) < len(seen_indices)) - self.exposure_rates[
            response_indices
        ]
        sample = slice(None, None, 1 + len(response_indices) // _MAX_RESPONSE_SAMPLE_SIZE)
        response_indices, residuals = response_indices[sample], residuals[sample]
        features = (
            self.embeddings.take(response_indices, axis=0) / self.scales[response_indices, None]
        )
        # The embeddings explain about half of the variance, so set the noise equal to the signal.
        weighted_features = features.T / (features**2 @ self.eigenvalues + 1e-9)
        coefficients = np.linalg.solve(
            weighted_features @ features + np.diag(1 / self.eigenvalues),
            weighted_features @ residuals,
        )
        probabilities = (
            self.exposure_rates + self.embeddings @ coefficients.astype(np.float32) / self.scales
        )
        clipped_probabilities: Floats = np.clip(
            probabilities, _MIN_POPULARITY_WEIGHT * self.exposure_rates, 1
        )
        return clipped_probabilities
