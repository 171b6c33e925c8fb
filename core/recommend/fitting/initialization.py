"""Initial film embeddings. This initialization halves the epochs needed to converge."""

import numpy as np

from core.recommend.arrays import Floats
from core.recommend.fitting.blocks import RatingBlocks, replace_values

_INITIAL_FACTOR_SCALE = 0.3


def compute_damped_biases(ratings: RatingBlocks) -> Floats:
    """Return `(film mean - global mean) * count / (count + 10)` for each rated film."""
    biases = (ratings.film_means - ratings.mean) * ratings.film_counts / (ratings.film_counts + 10)
    return biases.astype(np.float32)


def initialize_film_embeddings(
    ratings: RatingBlocks, centred_features: Floats, embedding_size: int
) -> Floats:
    """Return initial (bias, factors) for each rated film, shape (n_films, embedding_size).

    The bias is the damped bias. The factors are the principal components of the members' residuals
    projected onto the whitened features: the feature combinations on which members differ most.

    Args:
        ratings: The community's ratings.
        centred_features: Film features minus their rating-weighted mean, shape (n_films, features).
        embedding_size: The number of factors plus 1.
    """
    counts, biases = ratings.film_counts, compute_damped_biases(ratings)
    variances, eigenvectors = np.linalg.eigh((centred_features.T * counts) @ centred_features)
    whitened_features = centred_features @ (eigenvectors / np.sqrt(np.abs(variances) + 1000))
    scatter = np.zeros((len(eigenvectors), len(eigenvectors)))
    for _, stars in ratings:
        rater_counts = np.diff(stars.indptr)
        residuals = replace_values(stars, stars.data - biases[stars.indices])
        residuals.data -= np.repeat(residuals.sum(axis=1) / (rater_counts + 10), rater_counts)
        member_projections = (
            residuals @ whitened_features / np.sqrt(rater_counts + 20, dtype=np.float32)[:, None]
        )
        scatter += member_projections.T @ member_projections
    factors = whitened_features @ np.linalg.eigh(scatter)[1][:, ::-1][:, : embedding_size - 2]
    factors *= _INITIAL_FACTOR_SCALE / np.sqrt(
        np.average(factors**2, axis=0, weights=counts) + 1e-6
    )
    # The first factor starts equal to the bias, as members differ in their sensitivity to it.
    return np.column_stack([biases, biases, factors])
