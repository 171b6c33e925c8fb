"""Matrix factorization of the community's ratings by variational Bayes.

The model is `stars = mean + member bias + film bias + member factors · film factors + noise`.
docs/developers/predictions.md derives the updates.
"""

from collections.abc import Callable
from itertools import accumulate

import numpy as np
from threadpoolctl import threadpool_limits

from core.recommend.arrays import FilmColumns, Floats, RatingColumns
from core.recommend.community import CommunityModel, FilmParameters
from core.recommend.fact_columns import FactColumns
from core.recommend.features import build_content_features, encode_genres, normalize_rows
from core.recommend.fitting.blocks import RatingBlocks
from core.recommend.fitting.cold_start import add_unrated_films
from core.recommend.fitting.community_builder import (
    estimate_interval_multiplier,
    fit_cold_start_coefficients,
    summarize_film_covariances,
)
from core.recommend.fitting.exposure_model import fit_exposure_model
from core.recommend.fitting.fact_features import build_feature_groups
from core.recommend.fitting.initialization import compute_damped_biases, initialize_film_embeddings
from core.recommend.fitting.posterior_update import VariationalPosterior, run_epoch
from core.recommend.fitting.priors import Hyperprior, Prior, fit_ridge
from core.recommend.member import IMPLICIT_FACTOR_DAMPING

_FULL_EPOCH_COUNT = 5
_WARMUP_RATING_COUNT = 3_000_000
"""The number of ratings that a warm-up epoch reads. It is enough to orient the factors."""

_LATEST_YEAR_QUANTILE = 0.999
"""The rating-weighted quantile of release years used as `latest_year`, to ignore outliers."""

_MEMBER_HYPERPRIOR = Hyperprior(
    penalty=0.5, bias_variance=0.2, taste_variance=0.2, variance_weight=100,
    noise_variance=0.7, noise_weight=40,
)  # fmt: skip
_FILM_HYPERPRIOR = Hyperprior(
    penalty=5, bias_variance=0.1, taste_variance=0.03, variance_weight=30,
    noise_variance=1, noise_weight=100,
)  # fmt: skip

_EXPOSURE_FEATURE_COUNT = 64
"""The number of leading exposure components that are features of the film prior."""

_EXPOSURE_FEATURE_SCALE = 0.13
"""The RMS of a typical leading exposure feature. Smaller features are regularized more."""

_GENRE_EMBEDDING_NORM = 0.5
"""The norm of the genre part of `similarity_embedding`; the exposure part has norm 1."""

_FACT_FEATURE_SCALE = 0.5
"""The multiplier of fact features. It is below 1 because they overlap the exposure features."""


def fit_community(
    films: FilmColumns, ratings: RatingColumns, facts: FactColumns | None = None
) -> CommunityModel:
    """Fit the rated films, then predict the parameters of the unrated ones.

    Args:
        films: All films, with ascending `ids`.
        ratings: All ratings; `ratings.films` holds row indices into `films`.
        facts: The facts in the order of `films`, or None if there are none.

    Raises:
        MatineeError: If `ratings` is empty.
    """
    facts = facts or FactColumns.create_empty(len(films))
    rated_model = fit_rated_films(films, RatingBlocks([ratings], len(films)), facts)
    return add_unrated_films(rated_model, films, facts)


def fit_rated_films(
    films: FilmColumns,
    ratings: RatingBlocks,
    facts: FactColumns,
    on_progress: Callable[[float], None] = lambda _: None,
) -> CommunityModel:
    """Fit a model that contains only the films with at least one rating.

    Args:
        films: All films, with ascending `ids`.
        ratings: The ratings of `films`.
        facts: The facts in the order of `films`.
        on_progress: Called after each epoch with the completed fraction, from 0 to 1.
    """
    with threadpool_limits(1):  # On matrices this small, a second thread doubles the time.
        return _fit_model(films.take(ratings.rows), ratings, facts.take(ratings.rows), on_progress)


def _fit_model(
    films: FilmColumns,
    ratings: RatingBlocks,
    facts: FactColumns,
    on_progress: Callable[[float], None],
) -> CommunityModel:
    counts = ratings.film_counts
    latest_year = int(
        np.quantile(films.years, _LATEST_YEAR_QUANTILE, weights=counts, method="inverted_cdf")
    )
    content_features = build_content_features(films, latest_year)
    exposure_model, exposure_embeddings = fit_exposure_model(ratings)
    features, similarity_embedding = _build_film_features(
        films, content_features, counts, exposure_embeddings[:, :_EXPOSURE_FEATURE_COUNT]
    )
    del exposure_embeddings
    for is_known, values in build_feature_groups(
        films, facts, counts, compute_damped_biases(ratings)
    ):
        if is_known.any():
            group_features = _FACT_FEATURE_SCALE * np.column_stack([values, ~is_known])
            features = np.concatenate([features, group_features], axis=1, dtype=np.float32)

    centred_features = features - np.average(features, axis=0, weights=counts).astype(np.float32)
    member_posterior, film_posterior = _initialize_posteriors(ratings, features, centred_features)
    film_moments = film_posterior.compute_initial_moments()
    # More ratings give more factors, which converge more slowly.
    epoch_count = int(np.clip(np.sqrt(ratings.rating_count) / 30, 9, 18))
    warmup_sizes = [min(ratings.rating_count, _WARMUP_RATING_COUNT)] * (
        epoch_count - _FULL_EPOCH_COUNT
    )
    epoch_sizes = warmup_sizes + [ratings.rating_count] * _FULL_EPOCH_COUNT
    for epoch_size, processed_count in zip(epoch_sizes, accumulate(epoch_sizes), strict=True):
        run_epoch(
            member_posterior, film_posterior, film_moments, ratings.iter_first_blocks(epoch_size)
        )
        on_progress(processed_count / sum(epoch_sizes))

    member_prior = member_posterior.prior
    member_factor_moments = (
        member_prior.covariance
        + member_prior.means.T @ member_prior.means / len(member_prior.means)
    )[1:, 1:]
    bias_variance, taste_variance, loading_covariance = summarize_film_covariances(
        film_posterior, film_moments, member_factor_moments, counts
    )
    del film_moments  # Free the largest array of the fit.
    film_parameters = FilmParameters(
        bias=film_posterior.means[:, 0],
        bias_variance=bias_variance,
        taste_variance=taste_variance,
        noise_scale=1 / film_posterior.noise_precisions,
        loadings=np.column_stack([np.ones_like(counts), film_posterior.means[:, 1:]]),
        implicit_factors=centred_features @ member_prior.coefficients.astype(np.float32),
        similarity_embedding=similarity_embedding,
    )
    return CommunityModel(
        films=films,
        rating_counts=counts,
        expected_counts=counts,
        mean=ratings.mean,
        noise_variance=member_posterior.noise_variance,
        interval_multiplier=estimate_interval_multiplier(ratings, member_posterior, film_posterior),
        member_covariance=member_prior.covariance,
        member_factor_moments=member_factor_moments,
        loading_covariance=loading_covariance,
        film_table=film_parameters.to_table(),
        cold_start_coefficients=fit_cold_start_coefficients(
            content_features, film_parameters, member_factor_moments, counts
        ),
        latest_year=latest_year,
        exposure_model=exposure_model,
    )


def _build_film_features(
    films: FilmColumns, content_features: Floats, counts: Floats, exposure_embeddings: Floats
) -> tuple[Floats, Floats]:
    """Build the features of the film prior and `FilmParameters.similarity_embedding`.

    Args:
        films: The rated films.
        content_features: Constant, genre and period features, shape (n_films, content features).
        counts: Rating counts, shape (n_films,).
        exposure_embeddings: Leading exposure components, shape (n_films, components).

    Returns:
        The features and the similarity embedding, each with one row per film.
    """
    column_rms = np.sqrt(np.mean(exposure_embeddings**2, axis=0))
    exposure_features = _EXPOSURE_FEATURE_SCALE * exposure_embeddings / np.median(column_rms[:11])
    features = np.column_stack([content_features, np.log1p(counts) / 2, exposure_features])
    # Component 0 measures popularity, not similarity, so it is dropped.
    exposure_vectors = normalize_rows(exposure_embeddings[:, 1:] / column_rms[1:] ** 0.75)
    genre_vectors = _GENRE_EMBEDDING_NORM * normalize_rows(encode_genres(films.genres))
    return features, np.column_stack([genre_vectors, exposure_vectors])


def _initialize_posteriors(
    ratings: RatingBlocks, features: Floats, centred_features: Floats
) -> tuple[VariationalPosterior, VariationalPosterior]:
    """Choose the embedding size, and return the initial member and film posteriors."""
    rater_counts = ratings.rater_counts
    # The factor count is 18 for 100,000 ratings, and 24 from 170,000 on. It is also limited by
    # the history length: short histories cannot determine many factors, and each member's update
    # costs O(embedding_size³).
    typical_history_length = np.average(rater_counts, weights=rater_counts)
    embedding_size = 1 + int(
        np.clip(min(np.sqrt(ratings.rating_count) / 17, typical_history_length / 2), 4, 24)
    )
    member_features = np.empty((len(rater_counts), centred_features.shape[1]), np.float32)
    for block in ratings:
        member_features[block.raters] = (
            block.interactions
            @ centred_features
            / (rater_counts[block.raters, None] + IMPLICIT_FACTOR_DAMPING)
        )
    member_prior = Prior(
        member_features, np.zeros((member_features.shape[1], embedding_size)), _MEMBER_HYPERPRIOR
    )
    initial_embeddings = initialize_film_embeddings(ratings, centred_features, embedding_size)
    film_prior = Prior(
        features, fit_ridge(features, initial_embeddings, ratings.film_counts, 10), _FILM_HYPERPRIOR
    )
    return VariationalPosterior(member_prior, member_prior.means), VariationalPosterior(
        film_prior, initial_embeddings
    )
