"""The community model: the parameters fitted to the public ratings, fixed at prediction time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from core.recommend.arrays import FilmColumns, Floats, Ints, find_sorted_indices
from core.recommend.exposure import ExposureModel, RatedPool
from core.recommend.features import build_content_features, compute_category_weights

FORMAT = 8
"""The version of the stored arrays. Increment it when they change, which forces a refit."""

_CATEGORY_LIFT_DAMPING = 5
"""The number of pseudo-ratings, with the average mix of categories, added to a member's lifts."""

_CATEGORY_LIFT_EXPONENT = 1 / 3
"""The lifts' exponent: below 1, as the exposure model captures a part of the same preference."""


class FilmParameters(NamedTuple):
    """The posterior parameters of some films. Arrays have shape (n_films,) unless stated."""

    bias: Floats
    bias_variance: Floats
    taste_variance: Floats
    """The variance that uncertainty in the film's factors q adds to a typical member's rating."""
    noise_scale: Floats
    """The multiplier of a member's noise variance. It is higher for a polarizing film."""
    loadings: Floats
    """z = (1, q), shape (n_films, d). `z @ member.embedding` is the member's bias plus p·q."""
    implicit_factors: Floats
    """Implicit feedback, shape (n_films, d): what rating the film adds to a member's prior mean."""
    similarity_embedding: Floats
    """One row per film. The dot product of two rows is their similarity in genres and exposure."""

    def to_table(self) -> Floats:
        """Concatenate the fields into a float32 matrix with one contiguous row per film."""
        return np.concatenate([part.reshape(len(part), -1) for part in self], 1, dtype=np.float32)

    @classmethod
    def from_table(cls, table: Floats, embedding_size: int) -> Self:
        """Split a matrix from `to_table` into views of its columns. `embedding_size` is d."""
        implicit_start, similarity_start = 4 + embedding_size, 4 + 2 * embedding_size
        bias, bias_variance, taste_variance, noise_scale = table[:, :4].T
        vectors = (
            table[:, 4:implicit_start],
            table[:, implicit_start:similarity_start],
            table[:, similarity_start:],
        )
        return cls(bias, bias_variance, taste_variance, noise_scale, *vectors)


@dataclass(frozen=True, eq=False)
class CommunityModel:
    """The film parameters, member prior and exposure model fitted to the public ratings."""

    films: FilmColumns
    """Sorted by ascending id. A film's index here is called its row."""
    rating_counts: Floats
    """The number of community ratings of each film."""
    expected_counts: Floats
    """`rating_counts`, with an estimate from the film's facts for each unrated film."""
    mean: float
    noise_variance: float
    """The residual variance of a typical member's ratings, in stars²."""
    interval_multiplier: float
    """The half-width of the 80% prediction interval, in standard deviations."""
    member_covariance: Floats
    """The prior covariance of a member embedding around its implicit-feedback mean, (d, d)."""
    member_factor_moments: Floats
    """E[p pᵀ] over all members, (d - 1, d - 1). It converts factor covariance to stars²."""
    loading_covariance: Floats
    """The covariance of a typical film's loadings z per unit of `taste_variance`, (d, d)."""
    film_table: Floats
    """The `FilmParameters` of all rows, as packed by `FilmParameters.to_table`."""
    cold_start_coefficients: Floats
    """The linear map from `build_content_features` to a `film_table` row, for unknown films."""
    latest_year: int
    """The release year up to which the films account for 99.9% of the community's ratings."""
    exposure_model: ExposureModel

    def find_rows(self, film_ids: Ints) -> Ints:
        """Return the row of each of `film_ids`, or -1 for a film that the model lacks."""
        return find_sorted_indices(film_ids, self.films.ids)

    def get_film_parameters(self, films: FilmColumns, rows: Ints) -> FilmParameters:
        """Return the parameters of `films`, where `rows` is `find_rows(films.ids)`.

        A film with row -1 gets a cold-start estimate from its genres and year.
        """
        table, is_unknown = self.film_table.take(rows, axis=0), rows < 0
        if is_unknown.any():
            content_features = build_content_features(films.take(is_unknown), self.latest_year)
            table[is_unknown] = content_features @ self.cold_start_coefficients
        return FilmParameters.from_table(table, len(self.loading_covariance))

    def get_pool_indices(self, rows: Ints) -> Ints:
        """Return the pool indices of `rows`, omitting the rows that are not in the pool."""
        indices = self.pool_index_of_row[rows]
        return indices[indices >= 0]

    def predict_exposure(self, rated_pools: Sequence[RatedPool]) -> Floats:
        """Return `ExposureModel.predict_exposure`, scaled by each member's category lifts.

        A category is a genre or a period. For a member with n rated pool films:

            lift[c] = (member_weight_sum[c] / mean_weight[c] + damping) / (n + damping)
            multiplier[film] = Π_c lift[c] ** (exponent * weight[film, c])

        Args:
            rated_pools: The rated pool films of each member.

        Returns:
            The exposure scores, shape (n_members, n_pool).
        """
        film_categories, mean_categories = self.pool_category_weights
        member_categories = np.array(
            [film_categories.take(indices, axis=0).sum(axis=0) for indices, _ in rated_pools]
        )
        counts = np.array([[len(indices)] for indices, _ in rated_pools], np.float32)
        lifts = (member_categories / mean_categories + _CATEGORY_LIFT_DAMPING) / (
            counts + _CATEGORY_LIFT_DAMPING
        )
        category_lifts: Floats = np.exp(_CATEGORY_LIFT_EXPONENT * np.log(lifts) @ film_categories.T)
        return self.exposure_model.predict_exposure(rated_pools) * category_lifts

    @cached_property
    def pool_category_weights(self) -> tuple[Floats, Floats]:
        """The category weights, (n_pool, n_categories), and their mean over all ratings."""
        film_categories = compute_category_weights(self.pool_films, self.latest_year).astype(
            np.float32
        )
        return film_categories, np.average(
            film_categories, axis=0, weights=self.exposure_model.exposure_rates
        ) + 1e-6

    @cached_property
    def member_precision(self) -> Floats:
        return np.linalg.inv(self.member_covariance)

    @cached_property
    def pool_index_of_row(self) -> Ints:
        """The pool index of each row, or -1. An extra last entry maps row -1 to -1."""
        indices = np.full(len(self.films) + 1, -1, np.int32)
        indices[self.exposure_model.pool_rows] = np.arange(len(self.exposure_model.pool_rows))
        return indices

    @cached_property
    def pool_films(self) -> FilmColumns:
        return self.films.take(self.exposure_model.pool_rows)

    @cached_property
    def pool_parameters(self) -> FilmParameters:
        """The pool's parameters, copied to column-major arrays because each ranking scans them."""
        return FilmParameters(
            *map(
                np.asfortranarray,
                self.get_film_parameters(self.pool_films, self.exposure_model.pool_rows),
            )
        )

    @cached_property
    def pool_popularity_quantiles(self) -> Floats:
        """For each pool film, the fraction of ratings that go to films no more popular than it.

        The most-rated film has 1. The value is the maximum of the fraction among all films and
        among films of the same year, because a recent hit has had little time to gather ratings.
        """
        exposure_rates = self.exposure_model.exposure_rates.astype(np.float64)
        years = self.pool_films.years
        quantiles: Floats = np.cumsum(exposure_rates[::-1])[::-1] / exposure_rates.sum()
        for year in np.unique(years):
            year_indices = np.flatnonzero(years == year)[::-1]
            quantiles[year_indices] = np.maximum(
                quantiles[year_indices],
                np.cumsum(exposure_rates[year_indices]) / exposure_rates[year_indices].sum(),
            )
        return quantiles.astype(np.float32)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Flatten the model to arrays keyed by field name. `from_arrays` is the inverse."""
        return {
            field.name: np.asarray(getattr(part, field.name))
            for part in (self, self.films, self.exposure_model)
            for field in fields(part)
            if field.name not in ("films", "exposure_model")
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        values: dict[str, Any] = {
            name: array if array.ndim else array.item() for name, array in arrays.items()
        }
        for name, component_type in (("films", FilmColumns), ("exposure_model", ExposureModel)):
            values[name] = component_type(*(values[field.name] for field in fields(component_type)))
        return cls(*(values[field.name] for field in fields(cls)))
