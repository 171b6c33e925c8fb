"""Cold start: predict the parameters and exposure of unrated films from their facts.

This step needs the fitted model but not the ratings, so it can be repeated when facts arrive.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from core.recommend.arrays import Bools, FilmColumns, Floats, Ints, find_sorted_indices
from core.recommend.community import CommunityModel, FilmParameters
from core.recommend.exposure import ExposureModel
from core.recommend.fact_columns import FactColumns, LabelKind
from core.recommend.features import build_content_features
from core.recommend.fitting.community_builder import (
    SAMPLE_WEIGHT_EXPONENT,
    estimate_residual_variances,
)
from core.recommend.fitting.exposure_model import MAX_POOL_SIZE, compute_film_scales
from core.recommend.fitting.fact_features import (
    LABEL_TRANSFER_WEIGHTS,
    MIN_SUMMARY_RATING_COUNT,
    FeatureGroup,
    LabelTargetEncoder,
    build_feature_groups,
    compute_relative_log_popularity,
    compute_sample_weights,
    compute_year_top_means,
)
from core.recommend.fitting.priors import fit_ridge

_RIDGE_PENALTY = 10
_MIN_TRAINING_FILM_COUNT = 100
"""A feature group is used only if at least this many training films have it."""

_COLUMN_BATCH_SIZE = 32
_REFERENCE_WINDOW_YEARS = 10

_LOG_POPULARITY_PER_STAR = 2
"""The increase of an unrated film's log rating count per star of predicted bias."""

_YEARLY_DECAY_RATE = 0.1
"""The decrease of a new film's log rating count per year of release after `latest_year`."""

_MISSING_FACTS_PENALTY = 3
"""The decrease of the log rating count of a film that has no facts."""

_UNKNOWN_PEOPLE_PENALTY = 1.5
"""The decrease of the log rating count if none of a film's people is in a rated film."""


def add_unrated_films(
    rated_model: CommunityModel, films: FilmColumns, facts: FactColumns
) -> CommunityModel:
    """Return `rated_model` extended to all `films`.

    Args:
        rated_model: The result of `fit_rated_films`.
        films: A superset of `rated_model.films`, with ascending `ids`.
        facts: The facts in the order of `films`.
    """
    with threadpool_limits(1):
        return _add_unrated_films(rated_model, films, facts)


def find_new_films(films: FilmColumns, facts: FactColumns, latest_year: int) -> Bools:
    """Return a mask of the films that were released too late for the community to rate them.

    The ratings end during `latest_year`. A graded film is well known, so if one of that year has
    no rating, it came out after they ended.
    """
    return (films.years > latest_year) | ((films.years == latest_year) & (facts.grades > 0))


def _add_unrated_films(
    rated_model: CommunityModel, films: FilmColumns, facts: FactColumns
) -> CommunityModel:
    rows = find_sorted_indices(rated_model.films.ids, films.ids)
    table = np.zeros((len(films), rated_model.film_table.shape[1]), np.float32)
    counts = np.zeros(len(films), np.float32)
    table[rows], counts[rows] = rated_model.film_table, rated_model.rating_counts
    exposure_model, unrated_rows = rated_model.exposure_model, np.flatnonzero(counts == 0)
    exposure_model = replace(
        exposure_model, pool_rows=rows[exposure_model.pool_rows].astype(np.int32)
    )
    expected_counts = counts.copy()
    if len(unrated_rows):
        film_parameters = FilmParameters.from_table(table, len(rated_model.loading_covariance))
        model = _FactsModel(
            films, facts, counts, film_parameters.bias.copy(), rated_model.latest_year
        )
        model.predict_film_parameters(table, rated_model)
        expected_counts[unrated_rows] = _estimate_rating_counts(
            model, films, facts, counts, film_parameters.bias, rated_model.latest_year
        )
        # An older film that nobody rated is obscure whatever its facts predict, so is not listed.
        is_listed = (counts > 0) | (facts.summary_counts > 0)
        is_listed |= find_new_films(films, facts, rated_model.latest_year)
        exposure_model = _extend_exposure_model(
            exposure_model,
            model,
            expected_counts,
            is_listed,
            counts,
            rated_model.expected_counts[rated_model.exposure_model.pool_rows],
        )
    return replace(
        rated_model,
        films=films,
        film_table=table,
        rating_counts=counts,
        expected_counts=expected_counts,
        exposure_model=exposure_model,
    )


class _FactsModel:
    """Ridge regressions from facts to per-film values, one for each pattern of missing facts.

    Missing facts are left out of a film's regression and not imputed, so they do not bias it.
    """

    def __init__(
        self,
        films: FilmColumns,
        facts: FactColumns,
        counts: Floats,
        biases: Floats,
        latest_year: int,
    ) -> None:
        self.unrated_rows = np.flatnonzero(counts == 0)
        self._counts = counts
        self._content_features = build_content_features(films, latest_year)
        self._feature_groups = build_feature_groups(films, facts, counts, biases)
        self.has_facts: Bools = np.any([group.is_known for group in self._feature_groups], axis=0)
        # The rating count is a feature of an unrated film only if it is old and has no facts.
        is_old_without_facts = ~self.has_facts & (films.years > 0) & (films.years <= latest_year)
        self._feature_groups.append(
            FeatureGroup((counts > 0) | is_old_without_facts, np.log1p(counts)[:, None])
        )
        self._target_encoder = LabelTargetEncoder(facts, compute_sample_weights(counts, 0.25))

    def predict_film_parameters(self, table: Floats, rated_model: CommunityModel) -> None:
        """Write the unrated films' rows of `table`, a `FilmParameters` table of all films."""
        embedding_size, is_rated = len(rated_model.loading_covariance), self._counts > 0
        film_parameters, transferred_residuals = (
            FilmParameters.from_table(table, embedding_size),
            self._compute_transferred_residuals(table, is_rated),
        )
        # Only the vectors are transferred: the bias has target encodings among its features.
        transferred_residuals[:, :5] = 0
        for features, training_rows, target_rows in self._iter_missingness_patterns(is_rated):
            weights = compute_sample_weights(self._counts[training_rows], SAMPLE_WEIGHT_EXPONENT)
            training_features = features[training_rows]
            coefficients = fit_ridge(
                training_features,
                table[training_rows] - transferred_residuals[training_rows],
                weights,
                _RIDGE_PENALTY,
            )
            coefficients = coefficients.astype(np.float32)
            table[target_rows] = (
                features[target_rows] @ coefficients + transferred_residuals[target_rows]
            )
            predicted = FilmParameters.from_table(
                training_features @ coefficients + transferred_residuals[training_rows],
                embedding_size,
            )
            actual = FilmParameters.from_table(table[training_rows], embedding_size)
            (
                film_parameters.bias_variance[target_rows],
                film_parameters.taste_variance[target_rows],
                film_parameters.noise_scale[target_rows],
            ) = estimate_residual_variances(
                actual, predicted, rated_model.member_factor_moments, weights
            )
            film_parameters.loadings[target_rows, 0] = 1

    def predict(self, values: Floats, is_known: Bools, *, transfer_residuals: bool) -> Floats:
        """Predict `values` for the unrated films.

        Args:
            values: The regression targets, shape (n_films, targets).
            is_known: The mask of the rows of `values` to train on, shape (n_films,).
            transfer_residuals: Whether to add the residuals of films that share a label.

        Returns:
            The predictions in the order of `unrated_rows`, shape (n_unrated_films, targets).
        """
        transferred_residuals = (
            self._compute_transferred_residuals(values, is_known)
            if transfer_residuals
            else np.zeros_like(values)
        )
        for features, training_rows, target_rows in self._iter_missingness_patterns(is_known):
            weights = compute_sample_weights(self._counts[training_rows], SAMPLE_WEIGHT_EXPONENT)
            coefficients = fit_ridge(
                features[training_rows],
                values[training_rows] - transferred_residuals[training_rows],
                weights,
                _RIDGE_PENALTY,
            )
            transferred_residuals[target_rows] += features[target_rows] @ coefficients.astype(
                np.float32
            )
        return transferred_residuals[self.unrated_rows]

    def _compute_transferred_residuals(self, values: Floats, is_known: Bools) -> Floats:
        """Return for each film a damped mean residual of the other films that share its labels.

        The residuals are those of a regression of `values` on genres and period. The result has
        the shape of `values`.
        """
        transferred_residuals, target_encoder = np.zeros_like(values), self._target_encoder
        if not target_encoder.averaging_matrices:
            return transferred_residuals
        first_matrix, *other_matrices = (
            LABEL_TRANSFER_WEIGHTS[kind] * averaging_matrix
            for kind, averaging_matrix in target_encoder.averaging_matrices.items()
        )
        averaging_matrix, content_features = (
            sum(other_matrices, first_matrix),
            self._content_features,
        )
        weights = compute_sample_weights(self._counts * is_known, 0.5)
        coefficients = fit_ridge(content_features, values, weights, _RIDGE_PENALTY).astype(
            np.float32
        )
        for first_column in range(0, values.shape[1], _COLUMN_BATCH_SIZE):
            columns = slice(first_column, first_column + _COLUMN_BATCH_SIZE)
            residuals = (
                values[:, columns] - content_features @ coefficients[:, columns]
            ) * is_known[:, None]
            transferred_residuals[:, columns] = target_encoder.encode_values(
                residuals, averaging_matrix
            )
        return transferred_residuals

    def _iter_missingness_patterns(self, is_known: Bools) -> Iterator[tuple[Floats, Ints, Ints]]:
        """Yield (features of all films, training rows, target rows) for each pattern."""
        pattern_codes = sum(
            group.is_known[self.unrated_rows] << bit
            for bit, group in enumerate(self._feature_groups)
        )
        for pattern_code in np.unique(pattern_codes):
            training_mask, used_groups = is_known, list[FeatureGroup]()
            for bit, group in enumerate(self._feature_groups):
                if (
                    pattern_code >> bit & 1
                    and np.count_nonzero(training_mask & group.is_known) >= _MIN_TRAINING_FILM_COUNT
                ):
                    training_mask = training_mask & group.is_known
                    used_groups.append(group)
            features = np.hstack(
                [self._content_features, *(group.features for group in used_groups)]
            )
            yield (
                features,
                np.flatnonzero(training_mask),
                self.unrated_rows[pattern_codes == pattern_code],
            )


def _estimate_rating_counts(
    model: _FactsModel,
    films: FilmColumns,
    facts: FactColumns,
    counts: Floats,
    biases: Floats,
    latest_year: int,
) -> Floats:
    """Estimate the rating count that each unrated film would have if it had been released in time.

    The estimate for a film that is not new is mapped below 1 by `count / (1 + count)`.

    Returns:
        The counts in the order of `model.unrated_rows`, shape (n_unrated_films,).
    """
    is_rated, years = counts > 0, films.years[model.unrated_rows]
    [log_popularity] = model.predict(
        compute_relative_log_popularity(films.years, counts)[:, None],
        is_rated,
        transfer_residuals=False,
    ).T
    log_popularity += _LOG_POPULARITY_PER_STAR * biases[model.unrated_rows]
    # Missing facts do not imply a low bias, but they do imply low popularity.
    log_popularity -= _MISSING_FACTS_PENALTY * ~model.has_facts[model.unrated_rows]
    log_popularity -= (
        _UNKNOWN_PEOPLE_PENALTY
        * _compute_unknown_people_fractions(facts, is_rated)[model.unrated_rows]
    )
    has_summary = facts.summary_counts[model.unrated_rows] >= MIN_SUMMARY_RATING_COUNT
    # A summary count, even a low or missing one, is final for a film released a year earlier.
    last_summary_year = films.years[facts.summary_counts >= MIN_SUMMARY_RATING_COUNT].max(initial=0)
    has_summary |= (years > latest_year) & (years < last_summary_year)
    log_popularity = np.where(
        has_summary,
        compute_relative_log_popularity(films.years, facts.summary_counts)[model.unrated_rows],
        log_popularity,
    )
    reference_mask = is_rated & (films.years > latest_year - _REFERENCE_WINDOW_YEARS)
    reference_log_count = np.median(
        compute_year_top_means(films.years, np.log1p(counts))[reference_mask]
    )
    expected_counts = np.exp(np.minimum(log_popularity, 2) + reference_log_count)
    # The regression is weighted towards popular films and overestimates the others, so each
    # year's total is capped at the mean total of the reference years.
    mean_yearly_total = counts[reference_mask].sum() / len(np.unique(films.years[reference_mask]))
    expected_counts *= np.minimum(mean_yearly_total / np.bincount(years, expected_counts)[years], 1)
    decayed_counts = expected_counts * np.exp(
        -_YEARLY_DECAY_RATE * (years - latest_year).clip(0, _REFERENCE_WINDOW_YEARS)
    )
    is_new = find_new_films(films, facts, latest_year)[model.unrated_rows]
    result: Floats = np.where(is_new, decayed_counts, expected_counts / (1 + expected_counts))
    return result


def _compute_unknown_people_fractions(facts: FactColumns, is_rated: Bools) -> Floats:
    """Return `1 - known / (total + 1)` per film, where known people have a rated film."""
    is_person = np.isin(facts.label_kinds[facts.labels], [LabelKind.DIRECTOR, LabelKind.CAST])
    rows, people = facts.label_rows[is_person], facts.labels[is_person]
    is_known = np.bincount(people, is_rated[rows]) > 0
    known_counts = np.bincount(rows, is_known[people], len(is_rated))
    fractions: Floats = 1 - known_counts / (np.bincount(rows, minlength=len(is_rated)) + 1)
    return fractions


def _extend_exposure_model(
    exposure_model: ExposureModel,
    model: _FactsModel,
    expected_counts: Floats,
    is_listed: Bools,
    counts: Floats,
    old_pool_counts: Floats,
) -> ExposureModel:
    """Return `exposure_model` with a pool that also contains the listed unrated films.

    The pool keeps the `MAX_POOL_SIZE` films with the highest `expected_counts`. Unrated films get
    predicted embeddings and no neighbours.

    Args:
        exposure_model: The rated films' model, with `pool_rows` indexing all films.
        model: The regression that predicts the embeddings.
        expected_counts: Actual or estimated rating counts, shape (n_films,).
        is_listed: The mask of the films that may enter the pool, shape (n_films,).
        counts: Actual rating counts, shape (n_films,).
        old_pool_counts: Rating counts in the order of `exposure_model.pool_rows`.
    """
    old_pool_rows = exposure_model.pool_rows
    # A lift is an embedding divided by scale and count, so it is independent of popularity.
    lifts = np.zeros((len(expected_counts), len(exposure_model.eigenvalues)), np.float32)
    lifts[old_pool_rows] = (
        exposure_model.embeddings / (exposure_model.scales * old_pool_counts)[:, None]
    )
    in_old_pool = np.isin(np.arange(len(expected_counts)), old_pool_rows) & (counts > 0)
    lifts[model.unrated_rows] = model.predict(lifts, in_old_pool, transfer_residuals=True)

    eligible_rows = np.flatnonzero(is_listed & (in_old_pool | (counts == 0)))
    pool_rows = eligible_rows[
        np.argsort(-expected_counts[eligible_rows], kind="stable")[:MAX_POOL_SIZE]
    ]
    scales = compute_film_scales(expected_counts[pool_rows])
    pool_indices = np.full(len(expected_counts), -1)
    pool_indices[pool_rows] = np.arange(len(pool_rows))
    is_retained = pool_indices[old_pool_rows] >= 0
    neighbours = np.zeros((len(pool_rows), exposure_model.neighbours.shape[1]), np.int16)
    neighbour_weights, remapped_neighbours = (
        np.zeros(neighbours.shape, np.float32),
        pool_indices[old_pool_rows][exposure_model.neighbours[is_retained]],
    )
    neighbours[pool_indices[old_pool_rows[is_retained]]] = remapped_neighbours.clip(0)
    neighbour_weights[pool_indices[old_pool_rows[is_retained]]] = exposure_model.neighbour_weights[
        is_retained
    ] * (remapped_neighbours >= 0)
    return ExposureModel(
        pool_rows=pool_rows.astype(np.int32),
        exposure_rates=np.minimum(
            expected_counts[pool_rows] * (exposure_model.exposure_rates[0] / old_pool_counts[0]), 1
        ),
        scales=scales,
        embeddings=lifts[pool_rows] * (scales * expected_counts[pool_rows])[:, None],
        eigenvalues=exposure_model.eigenvalues,
        neighbours=neighbours,
        neighbour_weights=neighbour_weights,
    )
