"""Gaussian priors of member and film embeddings, learned by empirical Bayes; ridge regression."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.recommend.arrays import Floats

_MOMENTUM = 0.5
_MIN_RELIABILITY = 0.05
_ROW_BATCH_SIZE = 8192


class Hyperprior(NamedTuple):
    """The fixed hyperparameters of a prior. Their influence decreases as the data grows."""

    penalty: float
    """The L2 penalty on the regression coefficients."""
    bias_variance: float
    """The initial prior variance of the bias."""
    taste_variance: float
    """The initial prior variance of each factor."""
    variance_weight: float
    """The pseudo-count of the two initial variances, in members or films."""
    noise_variance: float
    """The initial noise variance."""
    noise_weight: float
    """The pseudo-count, in ratings, with which a row's noise is shrunk to the shared variance."""


@dataclass(eq=False)
class Prior:
    """The prior `embedding[i] ~ N(features[i] @ coefficients, covariance)`.

    Attributes:
        features: Shape (n_rows, features).
        coefficients: Shape (features, embedding_size).
        covariance: Shape (embedding_size, embedding_size).
        means: `features @ coefficients`, shape (n_rows, embedding_size).
    """

    features: Floats
    coefficients: Floats
    hyperprior: Hyperprior

    def __post_init__(self) -> None:
        factor_variances = [self.hyperprior.taste_variance] * (self.coefficients.shape[1] - 1)
        self._initial_covariance = np.diag([self.hyperprior.bias_variance, *factor_variances])
        self._step: Floats = np.zeros_like(self.coefficients)
        self.covariance: Floats = self._initial_covariance
        self.means: Floats = self.features @ self.coefficients.astype(np.float32)

    def update_from_posteriors(
        self, means: Floats, bias_variances: Floats, covariance_sum: Floats
    ) -> None:
        """Take one empirical Bayes step, using the posteriors of the first n rows.

        Args:
            means: Posterior means, shape (n, embedding_size).
            bias_variances: Posterior variances of the bias, shape (n,).
            covariance_sum: The sum of the n posterior covariance matrices.
        """
        deviations = means - self.means[: len(means)]
        self._update_coefficients(deviations, bias_variances)
        weight = self.hyperprior.variance_weight
        scatter = deviations.T @ deviations + covariance_sum
        self.covariance = (scatter + weight * self._initial_covariance) / (len(deviations) + weight)

    def _update_coefficients(self, deviations: Floats, bias_variances: Floats) -> None:
        # The posterior mean of a row with few ratings is close to its prior mean, so plain EM
        # converges slowly. A Newton step that weights each row by its relative reduction in
        # variance reaches the same fixed point in fewer epochs.
        reliabilities = 1 - bias_variances / self.covariance[0, 0]
        weights = np.maximum(reliabilities, _MIN_RELIABILITY)
        penalty = self.hyperprior.penalty
        features = self.features[: len(deviations)]
        gradient = features.T @ deviations - penalty * self.coefficients
        newton_step = np.linalg.solve(_compute_gram_matrix(features, weights, penalty), gradient)
        self._step = newton_step + _MOMENTUM * self._step
        self.coefficients = self.coefficients + self._step
        self.means = self.features @ self.coefficients.astype(np.float32)


def fit_ridge(features: Floats, targets: Floats, weights: Floats, penalty: float) -> Floats:
    """Solve the weighted ridge regression `(Xᵀ W X + penalty I) coefficients = Xᵀ W Y`.

    Args:
        features: X, shape (n_rows, features).
        targets: Y, shape (n_rows,) or (rows, targets).
        weights: The diagonal of W, shape (n_rows,).
        penalty: The L2 penalty.

    Returns:
        The coefficients, shape (features,) or (features, targets).
    """
    return np.linalg.solve(
        _compute_gram_matrix(features, weights, penalty), (features.T * weights) @ targets
    )


def _compute_gram_matrix(features: Floats, weights: Floats, penalty: float) -> Floats:
    # Accumulate in float64: in float32 the rounding error of a large sum would exceed `penalty`.
    gram = penalty * np.eye(features.shape[1])
    for start in range(0, len(features), _ROW_BATCH_SIZE):
        rows = slice(start, start + _ROW_BATCH_SIZE)
        weighted_features = features[rows] * np.sqrt(weights[rows], dtype=np.float64)[:, None]
        gram += weighted_features.T @ weighted_features
    return gram
