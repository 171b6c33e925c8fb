"""The member model: one member's bias and latent factors, fitted against the community model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.recommend.arrays import Floats, Ints, RatingHistory
from core.recommend.community import CommunityModel, FilmParameters
from core.recommend.exposure import RatedPool

IMPLICIT_FACTOR_DAMPING = 5
"""The number of zero vectors added when averaging the rated films' `implicit_factors`."""

_NOISE_PRIOR_WEIGHT = 12
"""The weight, in ratings, of the community's noise variance in the estimate of a member's."""


@dataclass(frozen=True, slots=True, eq=False)
class MemberModel:
    """One member's Gaussian posterior, as returned by `fit_member`."""

    history: RatingHistory
    """Sorted by ascending film id. The other per-rating arrays have the same order."""
    rows: Ints
    """The community row of each rated film, or -1 if the community model lacks it."""
    embedding: Floats
    """The posterior mean of (bias, factors), shape (d,)."""
    covariance: Floats
    """The posterior covariance of `embedding`, shape (d, d)."""
    residual_weights: Floats
    """The weights for the part of the member's taste that the latent factors do not explain.

    For a film, that part is their dot product with its `similarity_embedding`.
    """
    noise_variance: float
    """The residual variance of the member's ratings, in stars²."""
    leave_one_out_residuals: Floats
    """Each rating minus its prediction from the member's other ratings, shape (n_ratings,)."""
    residual_precisions: Floats
    """The precision of each leave-one-out residual as an observation of the film's bias."""
    rated_pool: RatedPool

    @property
    def bias(self) -> float:
        return float(self.embedding[0])

    @property
    def bias_sd(self) -> float:
        return float(np.sqrt(self.covariance[0, 0]))

    def compute_posterior_variance(self, film_parameters: FilmParameters) -> Floats:
        """Return `zᵀ covariance z` for each film's loadings z, with shape (n_films,).

        This is the part of a prediction's variance due to uncertainty in the member's embedding.
        """
        posterior_variance: Floats = np.einsum(
            "ij,ij->i", film_parameters.loadings @ self.covariance, film_parameters.loadings
        )
        return posterior_variance


def compute_taste_terms(members: Sequence[MemberModel], film_parameters: FilmParameters) -> Floats:
    """Compute the taste term `p·q + residual_weights·similarity_embedding`.

    p is a member's latent factors and q is a film's.

    Returns:
        The taste terms in stars, shape (n_members, n_films).
    """
    factors = np.array([member.embedding[1:] for member in members])
    residual_weights = np.array([member.residual_weights for member in members])
    taste_terms: Floats = (
        factors @ film_parameters.loadings[:, 1:].T
        + residual_weights @ film_parameters.similarity_embedding.T
    )
    return taste_terms


def compute_rating_precisions(community: CommunityModel, film_parameters: FilmParameters) -> Floats:
    """Return the precision (inverse variance) of a rating of each film, with shape (n_films,).

        precision = 1 / (noise_variance * noise_scale + bias_variance + taste_variance)

    A rating of a polarizing or rarely rated film therefore has less weight.
    """
    return 1 / (
        community.noise_variance * film_parameters.noise_scale
        + film_parameters.bias_variance
        + film_parameters.taste_variance
    )


def compute_residual_transfer_rate(rating_count: int) -> float:
    """Return the fraction of a weighted residual that transfers to a film with similarity 1."""
    return 1 / (16 + rating_count / 8)


def fit_member(
    community: CommunityModel, history: RatingHistory, *, is_in_sample: bool = False
) -> MemberModel:
    """Fit a member's embedding by Bayesian linear regression on the rated films' loadings.

    With loadings z, rating precisions w, targets y = stars - mean - film bias, the prior
    covariance S, and D = `community.loading_covariance`:

        prior_mean = Σ implicit_factors / (n_ratings + IMPLICIT_FACTOR_DAMPING)
        covariance = (S⁻¹ + Σ w (z zᵀ + taste_variance D))⁻¹
        embedding = covariance (S⁻¹ prior_mean + Σ w z y)

    Args:
        community: The source of the prior and the film parameters. It is not modified.
        history: The member's ratings, in any order. An empty history gives the prior.
        is_in_sample: Whether `community` was fitted on these ratings. If so, the noise variance,
            which would be underestimated, is corrected. This changes the prediction intervals
            but not the predicted stars.
    """
    order = history.films.ids.argsort()
    history = RatingHistory(history.films.take(order), history.stars[order])
    rows = community.find_rows(history.films.ids)
    film_parameters = community.get_film_parameters(history.films, rows)
    loadings = film_parameters.loadings.astype(np.float64)
    weights = compute_rating_precisions(community, film_parameters)
    targets = history.stars - community.mean - film_parameters.bias

    weighted_loadings = loadings.T * weights
    precision = (
        weighted_loadings @ loadings
        + (weights @ film_parameters.taste_variance) * community.loading_covariance
    )
    covariance = np.linalg.inv(community.member_precision + precision)
    prior_mean = film_parameters.implicit_factors.sum(axis=0) / (
        len(history) + IMPLICIT_FACTOR_DAMPING
    )
    embedding = covariance @ (community.member_precision @ prior_mean + weighted_loadings @ targets)

    residuals = targets - loadings @ embedding
    weighted_residuals = weights * residuals
    # A residual divided by (1 - leverage) is the rating's leave-one-out residual.
    one_minus_leverage = 1 - np.einsum("ij,ji->i", loadings @ covariance, weighted_loadings)
    # In sample, the film's parameters have also absorbed a part of the rating's residual.
    expected_squared_residuals = (
        one_minus_leverage * (weights * community.noise_variance * film_parameters.noise_scale) ** 2
        if is_in_sample
        else one_minus_leverage
    )
    noise_ratio = (weighted_residuals @ residuals + _NOISE_PRIOR_WEIGHT) / (
        expected_squared_residuals.sum() + _NOISE_PRIOR_WEIGHT
    )
    return MemberModel(
        history=history,
        rows=rows.astype(np.int32),
        embedding=embedding.astype(np.float32),
        covariance=covariance.astype(np.float32),
        residual_weights=compute_residual_transfer_rate(len(history))
        * (weighted_residuals.astype(np.float32) @ film_parameters.similarity_embedding),
        noise_variance=float(community.noise_variance * noise_ratio),
        leave_one_out_residuals=(residuals / one_minus_leverage).astype(np.float32),
        # The floor of 1 gives a low-noise member no more weight than a typical member.
        residual_precisions=(weights * one_minus_leverage / max(noise_ratio, 1)).astype(np.float32),
        rated_pool=community.exposure_model.project_history(community.get_pool_indices(rows)),
    )
