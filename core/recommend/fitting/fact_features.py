"""Regression features built from film facts, including target encodings of labels."""

from typing import NamedTuple

import numpy as np

from core.recommend.arrays import Bools, FilmColumns, Floats, Ints
from core.recommend.fact_columns import FactColumns, LabelKind
from core.recommend.fitting.blocks import Matrix

# Themes are excluded: most come from raters' tags, so having one leaks that a film was rated.
LABEL_TRANSFER_WEIGHTS = {
    LabelKind.DIRECTOR: 0.5,
    LabelKind.CAST: 0.5,
    LabelKind.SERIES: 0.5,
    LabelKind.COMPANY: 0.3,
    LabelKind.COUNTRY: 0.2,
    LabelKind.LANGUAGE: 0.1,
}
"""The fraction of a film's residual that transfers to other films with the same label."""

_TARGET_ENCODING_DAMPING = 0.7
_LABEL_COUNT_EXPONENT = 0.75
"""A sum over a film's n labels of one kind is divided by n to this power."""

_YEAR_TOP_COUNT = 10
MIN_SUMMARY_RATING_COUNT = 20


class FeatureGroup(NamedTuple):
    """Features that are either all known or all missing for a film."""

    is_known: Bools
    features: Floats
    """Shape (n_films, features). Centred, of roughly unit scale, and 0 where not `is_known`."""


class LabelTargetEncoder:
    """Leave-one-out target encoding of labels such as directors and cast.

    A film's encoding is a damped mean over the other rated films that share its labels. Excluding
    the film itself prevents target leakage, so rated and unrated films are encoded alike.
    """

    def __init__(self, facts: FactColumns, weights: Floats) -> None:
        """Index the labels of `facts`. `weights` has shape (n_films,), and 0 for unrated films."""
        shape = len(weights), len(facts.label_kinds)
        rows, labels = facts.label_rows, facts.labels
        self._by_label = Matrix((weights[rows], (labels, rows)), shape[::-1])
        self._weights = weights
        other_weights = self._by_label.sum(axis=1)[labels] - weights[rows]
        kinds = facts.label_kinds[labels]
        self.averaging_matrices: dict[LabelKind, Matrix[np.float32]] = {}
        """For each kind, a (films, labels) matrix that maps per-label sums to damped means."""
        for kind in LABEL_TRANSFER_WEIGHTS:
            if (kind_mask := kinds == kind).any():
                label_counts = (
                    np.bincount(rows[kind_mask])[rows[kind_mask]] ** _LABEL_COUNT_EXPONENT
                )
                coefficients = (
                    1 / (label_counts * (other_weights[kind_mask] + _TARGET_ENCODING_DAMPING))
                ).astype(np.float32)
                self.averaging_matrices[kind] = Matrix(
                    (coefficients, (rows[kind_mask], labels[kind_mask])), shape
                )

    def encode_values(self, values: Floats, averaging_matrix: Matrix[np.float32]) -> Floats:
        """Return the encodings of `values`; both have shape (n_films, targets).

        `averaging_matrix` is one of `averaging_matrices`, or a linear combination of them.
        """
        self_contributions = (averaging_matrix.sum(axis=1) * self._weights)[:, None] * values
        encodings: Floats = averaging_matrix @ (self._by_label @ values) - self_contributions
        return encodings


def _compute_past_target_encodings(
    years: Ints, facts: FactColumns, weights: Floats, values: Floats
) -> list[Floats]:
    """Encode each film by the damped mean of `values` over earlier years' films with its labels.

    Later films are excluded because an unrated new film has none. Including them would leak the
    target: the people of a successful film go on to make more successful films.

    Args:
        years: Release years, shape (n_films,).
        facts: The films' labels.
        weights: Sample weights, shape (n_films,); 0 for unrated films.
        values: The target, shape (n_films,).

    Returns:
        One array of shape (n_films,) for each kind of label that occurs.
    """
    rows, starts = facts.label_rows, facts.labels.astype(np.int64) << 16
    keys = starts + years[rows]
    order = keys.argsort()
    first, last = keys[order].searchsorted(np.stack([starts, keys]))
    sums = np.pad(np.stack([weights * values, weights])[:, rows[order]], ((0, 0), (1, 0)))
    sums = sums.cumsum(axis=1, dtype=np.float64)
    totals, weight_sums = sums[:, last] - sums[:, first]
    means, kinds = (
        totals / (weight_sums + _TARGET_ENCODING_DAMPING),
        facts.label_kinds[facts.labels],
    )
    return [
        np.bincount(rows[kind_mask], means[kind_mask], len(years))
        / np.bincount(rows[kind_mask], None, len(years)).clip(1) ** _LABEL_COUNT_EXPONENT
        for kind_mask in (kinds == kind for kind in LABEL_TRANSFER_WEIGHTS)
        if kind_mask.any()
    ]


def compute_sample_weights(counts: Floats, exponent: float) -> Floats:
    """Return `counts ** exponent`, scaled to a mean of 1 over rated films; 0 for unrated films."""
    weights = np.where(counts > 0, counts**exponent, 0).astype(np.float32)
    return weights * np.float32(np.count_nonzero(counts) / weights.sum())


def compute_year_top_means(years: Ints, values: Floats) -> Floats:
    """Return for each film the mean of the `_YEAR_TOP_COUNT` highest positive `values` of its year.

    It is the baseline for counts, which keep growing for years after a film's release.
    """
    order = np.lexsort((-values, years))
    rank = np.arange(len(order)) - years[order].searchsorted(years[order])
    top_indices = order[(rank < _YEAR_TOP_COUNT) & (values[order] > 0)]
    size = int(years.max()) + 1
    totals, counts = (
        np.bincount(years[top_indices], values[top_indices], size),
        np.bincount(years[top_indices], None, size),
    )
    top_means: Floats = (totals / np.maximum(counts, 1))[years].astype(np.float32)
    return top_means


def compute_relative_log_popularity(years: Ints, counts: Ints | Floats) -> Floats:
    """Return `log(1 + counts)` minus its mean over the top films of the same year."""
    log_counts = np.log1p(counts, dtype=np.float32)
    relative_log_counts: Floats = log_counts - compute_year_top_means(years, log_counts)
    return relative_log_counts


def build_feature_groups(
    films: FilmColumns, facts: FactColumns, counts: Floats, biases: Floats
) -> list[FeatureGroup]:
    """Return the feature groups for credits, critics, sitelinks, rating summary and grade.

    Args:
        films: The films.
        facts: The facts in the order of `films`.
        counts: The community's rating counts, shape (n_films,).
        biases: The community's film biases, shape (n_films,); 0 for unrated films.
    """
    critic_score = (facts.critics - 65) / 30
    summary_counts = facts.summary_counts
    summary_bias = (
        (facts.summary_means - 3.3) * summary_counts / (summary_counts + MIN_SUMMARY_RATING_COUNT)
    )
    return [
        _build_credit_features(films, facts, counts, biases),
        _build_feature_group(~np.isnan(critic_score), critic_score, critic_score**2),
        _build_feature_group(
            facts.sitelinks > 0, compute_relative_log_popularity(films.years, facts.sitelinks)
        ),
        _build_feature_group(
            summary_counts >= MIN_SUMMARY_RATING_COUNT,
            4 * summary_bias,
            compute_relative_log_popularity(films.years, summary_counts),
        ),
        _build_feature_group(facts.grades > 0, facts.grades.astype(np.float32)),
    ]


def _build_credit_features(
    films: FilmColumns, facts: FactColumns, counts: Floats, biases: Floats
) -> FeatureGroup:
    kinds, is_rated = facts.label_kinds[facts.labels], counts > 0
    director_counts, cast_counts, company_counts = (
        np.bincount(facts.label_rows[kinds == kind], minlength=len(films))
        for kind in (LabelKind.DIRECTOR, LabelKind.CAST, LabelKind.COMPANY)
    )
    weights, log_popularity = (
        compute_sample_weights(counts, 0.25),
        compute_relative_log_popularity(films.years, counts),
    )
    scaled_biases = 3 * (biases - np.average(biases, weights=weights))
    return _build_feature_group(
        director_counts + cast_counts > 0,
        # Popular films have more of their cast and companies recorded.
        np.log1p(cast_counts),
        np.log1p(company_counts),
        4 * np.log(np.where(facts.minutes > 0, facts.minutes.clip(60, 200), 105) / 105),
        *_compute_past_target_encodings(films.years, facts, weights, scaled_biases),
        *_compute_past_target_encodings(
            films.years,
            facts,
            is_rated.astype(np.float32),
            log_popularity - log_popularity[is_rated].mean(),
        ),
    )


def _build_feature_group(is_known: Bools, *columns: Floats | Bools) -> FeatureGroup:
    features = np.column_stack(columns).astype(np.float32)
    if is_known.any():
        features -= features[is_known].mean(axis=0)
    features[~is_known] = 0
    return FeatureGroup(is_known, features)
