"""Reduce the fitted posteriors to the summary statistics that a `CommunityModel` stores."""

import numpy as np

from core.recommend.arrays import Floats
from core.recommend.community import FilmParameters
from core.recommend.features import GENRE_COLUMNS
from core.recommend.fitting.blocks import RatingBlocks
from core.recommend.fitting.fact_features import compute_sample_weights
from core.recommend.fitting.posterior_update import VariationalPosterior
from core.recommend.fitting.priors import fit_ridge

SAMPLE_WEIGHT_EXPONENT = 0.8
"""In cold-start regressions a film's sample weight is its rating count to this power, because the
films that members ask about resemble popular films more than the average catalogue entry."""

_TASTE_VARIANCE_SCALE = 0.5
"""Shrinks cold-start taste variances; at 1, the 80% intervals of unrated films are too wide."""

_GAUSSIAN_INTERVAL_MULTIPLIER = 1.2816
_CALIBRATION_SAMPLE_SIZE = 50_000

_OUT_OF_SAMPLE_INFLATION = 1.03
"""Corrects for in-sample residuals being too small. See docs/benchmarks/accuracy.md."""


def summarize_film_covariances(
    film_posterior: VariationalPosterior,
    film_moments: Floats,
    member_factor_moments: Floats,
    counts: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Approximate each film's posterior covariance by two scalars and one shared matrix.

    Args:
        film_posterior: The fitted film posterior, with embedding size d.
        film_moments: Its weighted moments, one row per film.
        member_factor_moments: E[p pᵀ] of the member factors p, shape (d - 1, d - 1).
        counts: Rating counts, which weight the shared matrix, shape (n_films,).

    Returns:
        `bias_variance` and `taste_variance = trace(E[p pᵀ] Cov(film factors))`, each of shape
        (films,), and `loading_covariance` per unit of `taste_variance`, shape (d, d).
    """
    bias_variance, taste_variance = np.empty((2, len(counts)), np.float32)
    shared_covariance = np.zeros_like(member_factor_moments)
    for rows, covariances in film_posterior.iter_covariances(film_moments):
        bias_variance[rows] = covariances[-1, -1]
        taste_variance[rows] = np.tensordot(member_factor_moments, covariances[:-1, :-1])
        shared_covariance += covariances[:-1, :-1] @ counts[rows]
    return (
        bias_variance,
        taste_variance,
        np.pad(shared_covariance / (counts @ taste_variance), (1, 0)),
    )


def fit_cold_start_coefficients(
    content_features: Floats,
    film_parameters: FilmParameters,
    member_factor_moments: Floats,
    counts: Floats,
) -> Floats:
    """Regress the film parameters on genres and period, for films that are not in the catalogue.

    Args:
        content_features: Shape (n_films, features); column 0 is constant.
        film_parameters: The rated films' parameters.
        member_factor_moments: E[p pᵀ] of the member factors p.
        counts: Rating counts, shape (n_films,).

    Returns:
        Coefficients such that `content_features @ coefficients` is a `FilmParameters` table.
    """
    weights = compute_sample_weights(counts, SAMPLE_WEIGHT_EXPONENT)
    table = fit_ridge(content_features, film_parameters.to_table(), weights, penalty=10).astype(
        np.float32
    )
    coefficients = FilmParameters.from_table(table, film_parameters.loadings.shape[1])
    # The bias depends on genres only, so a recent year or missing genres do not lower it.
    mean_bias = np.average(film_parameters.bias, weights=weights)
    coefficients.bias[:] = 0
    coefficients.bias[0] = mean_bias / content_features[0, 0]
    genres = content_features[:, GENRE_COLUMNS]
    coefficients.bias[GENRE_COLUMNS] = fit_ridge(
        genres, film_parameters.bias - mean_bias, weights, penalty=10
    )
    variances = estimate_residual_variances(
        film_parameters,
        FilmParameters.from_table(content_features @ table, coefficients.loadings.shape[1]),
        member_factor_moments,
        weights,
    )
    columns = (
        coefficients.bias_variance,
        coefficients.taste_variance,
        coefficients.noise_scale,
        coefficients.loadings[:, 0],
    )
    # These values are equal for all such films, so only the constant feature has a coefficient.
    for column, value in zip(columns, (*variances, 1), strict=True):
        column[:] = 0
        column[0] = value / content_features[0, 0]
    return table


def estimate_residual_variances(
    actual: FilmParameters,
    predicted: FilmParameters,
    member_factor_moments: Floats,
    weights: Floats,
) -> Floats:
    """Return (`bias_variance`, `taste_variance`, `noise_scale`) for cold-start films.

    Each variance is a weighted mean of the posterior variance plus the squared prediction error.

    Args:
        actual: The fitted parameters of the training films.
        predicted: The regression's predictions for the same films.
        member_factor_moments: E[p pᵀ] of the member factors p.
        weights: Sample weights, shape (n_training_films,).
    """
    factor_residuals = (actual.loadings - predicted.loadings)[:, 1:]
    variances = (
        actual.bias_variance + (actual.bias - predicted.bias) ** 2,
        _TASTE_VARIANCE_SCALE
        * (
            actual.taste_variance
            + np.einsum("ij,ij->i", factor_residuals @ member_factor_moments, factor_residuals)
        ),
        actual.noise_scale,
    )
    means: Floats = np.average(variances, axis=1, weights=weights)
    return means


def estimate_interval_multiplier(
    ratings: RatingBlocks,
    member_posterior: VariationalPosterior,
    film_posterior: VariationalPosterior,
) -> float:
    """Return k such that `prediction ± k * standard deviation` is an 80% interval.

    Real errors have heavier tails than a Gaussian, by an amount that depends on the source. So k is
    the 0.8 quantile of the absolute standardized residuals over their RMS, on a sample of the first
    block. It is clipped to between 1 and the Gaussian value, then inflated for unseen ratings.
    """
    _, stars = next(iter(ratings))
    sample = np.arange(0, stars.nnz, 1 + stars.nnz // _CALIBRATION_SAMPLE_SIZE)
    raters, rows = stars.indptr.searchsorted(sample, side="right") - 1, stars.indices[sample]
    member_embeddings, film_embeddings = member_posterior.means[raters], film_posterior.means[rows]
    fitted_values = (
        member_embeddings[:, 0]
        + film_embeddings[:, 0]
        + np.einsum("ij,ij->i", member_embeddings[:, 1:], film_embeddings[:, 1:])
    )
    weights = member_posterior.noise_precisions[raters] * film_posterior.noise_precisions[rows]
    errors = np.abs(stars.data[sample] - fitted_values) * np.sqrt(weights)
    multiplier = np.quantile(errors, 0.8) / (np.sqrt(np.mean(errors**2)) + 1e-9)
    return _OUT_OF_SAMPLE_INFLATION * float(np.clip(multiplier, 1.0, _GAUSSIAN_INTERVAL_MULTIPLIER))
