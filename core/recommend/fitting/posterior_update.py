"""The coordinate-ascent update of variational Bayes, which is the same for members and films.

Each row (a member or a film) has a Gaussian posterior over its embedding x = (bias, factors), of
length d = `embedding_size`. Its augmented embedding is a = (1, factors, bias), of length d + 1.
For a member and a film, with x taken from either one and a from the other:

    centred stars = x · a[:-1] + a[-1] + noise

A row's "weighted moments" are `noise_precision * E[a aᵀ]`, packed as the upper triangle of
p = (d + 1)(d + 2) / 2 entries. The first d + 1 entries are therefore `noise_precision * E[a]`.

Batches of small matrices have the batch on the last axis, which lets NumPy vectorize over it.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from core.recommend.arrays import Floats, Ints
from core.recommend.fitting.blocks import Matrix, RatingBlock, replace_values
from core.recommend.fitting.priors import Prior

_ROW_BATCH_SIZE = 2000
"""Not a power of two, whose strides would cause cache conflict misses in the transpositions."""

_MIN_NOISE_VARIANCE = 1 / 12
"""The variance of rounding to whole stars. A lower value would also be unstable in float32."""


class SufficientStatistics(NamedTuple):
    """Sums over each row's ratings, in which a is the other side's augmented embedding.

    Each term except those of `counts` is weighted by the other side's noise precision.
    """

    counts: Floats
    """The number of ratings, shape (n_rows,)."""
    moments: Floats
    """The sum of E[a aᵀ] as a packed upper triangle, shape (n_rows, p)."""
    cross_moments: Floats
    """The sum of stars * E[a], shape (n_rows, d + 1)."""
    squared_sums: Floats
    """The sum of stars², shape (n_rows,)."""

    @classmethod
    def from_ratings(
        cls, stars: Matrix[np.float32], weighted_moments: Floats, embedding_size: int
    ) -> SufficientStatistics:
        """Sum the other side's moments over the ratings of each row.

        Args:
            stars: Centred ratings, shape (n_rows, n_other_rows).
            weighted_moments: The other side's weighted moments, shape (n_other_rows, p).
            embedding_size: The embedding length d.
        """
        return cls(
            np.diff(stars.indptr).astype(np.float32),
            replace_values(stars, np.ones_like(stars.data)) @ weighted_moments,
            stars @ np.ascontiguousarray(weighted_moments[:, : embedding_size + 1]),
            replace_values(stars, stars.data**2) @ np.ascontiguousarray(weighted_moments[:, 0]),
        )


class VariationalPosterior:
    """The Gaussian posteriors and noise precisions of all members, or of all films.

    Attributes:
        prior: The prior, which `finish_epoch` re-estimates.
        means: Posterior means of (bias, factors), shape (n_rows, d).
        noise_variance: The variance towards which each row's noise is shrunk.
        noise_precisions: Shape (n_rows,). A rating's precision is its member's times its film's.
    """

    def __init__(self, prior: Prior, initial_means: Floats) -> None:
        self.prior = prior
        self.means = initial_means.astype(np.float32)
        self.noise_variance = prior.hyperprior.noise_variance
        self.noise_precisions: Floats = np.full(
            len(initial_means), 1 / self.noise_variance, np.float32
        )
        self.embedding_size = initial_means.shape[1]
        self._bias_variances = np.empty(len(initial_means), np.float32)
        self._covariance_sum = np.zeros((self.embedding_size, self.embedding_size))
        self._error_sum = self._rating_count = 0.0
        self._updated_row_count = 0
        self._packed_indices = _build_packed_indices(self.embedding_size + 1)
        self._order = np.roll(np.arange(self.embedding_size), -1)
        first, second = (self._order[index] for index in np.triu_indices(self.embedding_size))
        self._pair_indices = first * self.embedding_size + second

    def update_rows(
        self, first_row: int, statistics: SufficientStatistics, weighted_moments: Floats
    ) -> None:
        """Update the posteriors of `len(weighted_moments)` rows, starting at `first_row`.

        With w a row's noise precision, z = a[:-1], and sums taken from `statistics`:

            covariance = (prior_precision + w Σ E[z zᵀ])⁻¹
            mean = covariance (prior_precision prior_mean + w Σ E[z (stars - a[-1])])

        Args:
            first_row: The index of the first row to update.
            statistics: The sufficient statistics of those rows.
            weighted_moments: Receives their new weighted moments, shape (n_rows, p).
        """
        precision = np.linalg.inv(self.prior.covariance).astype(np.float32)
        for batch in _iter_batch_slices(len(weighted_moments)):
            rows = slice(first_row + batch.start, first_row + batch.stop)
            weighted_moments[batch] = self._update_batch(
                rows, SufficientStatistics(*(part[batch] for part in statistics)), precision
            )
        self._updated_row_count = first_row + len(weighted_moments)

    def _update_batch(
        self, rows: slice, statistics: SufficientStatistics, prior_precision: Floats
    ) -> Floats:
        """Update `rows` as `update_rows` describes, and return their weighted moments."""
        noise_precisions, prior_weight = (
            self.noise_precisions[rows],
            self.prior.hyperprior.noise_weight,
        )
        moments, cross_moments = (
            np.ascontiguousarray(statistics.moments.T),
            statistics.cross_moments.T,
        )
        normal_matrix = moments[self._packed_indices[:-1, :-1]]
        target = cross_moments[:-1] - moments[self._packed_indices[:-1, -1]]

        # This array holds the posterior precision, then the covariance, and finally E[x xᵀ].
        second_moments = normal_matrix * noise_precisions
        second_moments += prior_precision[:, :, None]
        _invert_matrices(second_moments)
        information_vector = prior_precision @ self.prior.means[rows].T + target * noise_precisions
        means = np.einsum("ijn,jn->in", second_moments, information_vector)
        self._bias_variances[rows] = second_moments[0, 0]
        self._covariance_sum += second_moments.sum(axis=2)
        second_moments += means[:, None] * means

        squared_errors = statistics.squared_sums - 2 * cross_moments[-1] + moments[-1]
        squared_errors += np.einsum("ijn,ijn->n", second_moments, normal_matrix) - 2 * (
            means * target
        ).sum(axis=0)
        squared_errors = np.maximum(squared_errors, _MIN_NOISE_VARIANCE * moments[0])
        self._error_sum += float(squared_errors.sum())
        self._rating_count += float(statistics.counts.sum())
        self.noise_precisions[rows] = (statistics.counts + prior_weight) / (
            squared_errors + prior_weight * self.noise_variance
        )
        self.means[rows] = means.T
        return self._pack_weighted_moments(rows, means, second_moments)

    def finish_epoch(self) -> None:
        """Re-estimate `noise_variance` and the prior from the rows updated in this epoch."""
        hyperprior, rows = self.prior.hyperprior, slice(self._updated_row_count)
        prior_weight = hyperprior.noise_weight
        self.noise_variance = (self._error_sum + prior_weight * hyperprior.noise_variance) / (
            self._rating_count + prior_weight
        )
        self.prior.update_from_posteriors(
            self.means[rows], self._bias_variances[rows], self._covariance_sum
        )
        self._covariance_sum[:] = self._error_sum = self._rating_count = 0

    def compute_initial_moments(self) -> Floats:
        """Return the weighted moments for zero posterior covariance, shape (n_rows, p)."""
        weighted_moments = np.empty((len(self.means), self._packed_indices.max() + 1), np.float32)
        for rows in _iter_batch_slices(len(weighted_moments)):
            means = self.means[rows].T
            weighted_moments[rows] = self._pack_weighted_moments(
                rows, means, means[:, None] * means
            )
        return weighted_moments

    def iter_covariances(self, weighted_moments: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield slices of rows with their covariances of (factors, bias), shape (d, d, batch)."""
        for rows in _iter_batch_slices(len(weighted_moments)):
            moments = weighted_moments[rows].T[self._packed_indices] / self.noise_precisions[rows]
            yield rows, moments[1:, 1:] - moments[0, 1:, None] * moments[0, 1:]

    def _pack_weighted_moments(self, rows: slice, means: Floats, second_moments: Floats) -> Floats:
        """Pack `means` (d, batch) and E[x xᵀ] (d, d, batch) into weighted moments (batch, p)."""
        pairs = second_moments.reshape(self.embedding_size**2, -1)[self._pair_indices]
        moments = np.concatenate([np.ones_like(means[:1]), means[self._order], pairs])
        moments *= self.noise_precisions[rows]
        return moments.T


def run_epoch(
    member_posterior: VariationalPosterior,
    film_posterior: VariationalPosterior,
    film_moments: Floats,
    blocks: Iterable[RatingBlock],
) -> None:
    """Update the members block by block, then the films.

    Each block's moments are added to the films' statistics and discarded, so the memory for moments
    does not grow with the number of raters.

    Args:
        member_posterior: Updated in place.
        film_posterior: Updated in place.
        film_moments: The films' weighted moments, shape (n_films, p). Updated in place.
        blocks: Consecutive rating blocks, starting with the first.
    """
    embedding_size, (film_count, packed_size) = film_posterior.embedding_size, film_moments.shape
    shapes = film_count, (film_count, packed_size), (film_count, embedding_size + 1), film_count
    totals = SufficientStatistics(*(np.zeros(shape, np.float32) for shape in shapes))
    for raters, stars in blocks:
        member_moments = np.empty((stars.shape[0], packed_size), np.float32)
        member_posterior.update_rows(
            raters.start,
            SufficientStatistics.from_ratings(stars, film_moments, embedding_size),
            member_moments,
        )
        by_film = Matrix(stars.T)
        for rows in _iter_batch_slices(film_count):
            for total, part in zip(
                totals,
                SufficientStatistics.from_ratings(by_film[rows], member_moments, embedding_size),
                strict=True,
            ):
                total[rows] += part
    member_posterior.finish_epoch()
    film_posterior.update_rows(0, totals, film_moments)
    film_posterior.finish_epoch()


def _iter_batch_slices(length: int) -> Iterator[slice]:
    for start in range(0, length, _ROW_BATCH_SIZE):
        yield slice(start, min(start + _ROW_BATCH_SIZE, length))


def _build_packed_indices(size: int) -> Ints:
    """Return a (size, size) array of each symmetric entry's index in the packed upper triangle."""
    indices = np.zeros((size, size), np.intp)
    indices[np.triu_indices(size)] = np.arange(size * (size + 1) // 2)
    return np.maximum(indices, indices.T)


def _invert_matrices(matrices: Floats) -> None:
    """Invert positive definite `matrices`, shape (d, d, batch), in place.

    Each matrix is factored as Uᵀ D U, with U unit upper triangular and D diagonal. Its inverse Z
    then follows by back substitution from `U Z = D⁻¹ U⁻ᵀ` (the Takahashi equations). For thousands
    of small matrices this is several times as fast as `np.linalg.inv`.
    """
    factors = np.empty_like(matrices)
    for row in range(len(matrices)):  # The upper triangle of `matrices` becomes D U.
        matrices[row, row:] -= np.einsum("in,ijn->jn", factors[:row, row], matrices[:row, row:])
        factors[row, row + 1 :] = matrices[row, row + 1 :] / matrices[row, row]
    for row in reversed(range(len(matrices))):
        trailing = slice(row + 1, None)
        border = -np.einsum("ijn,jn->in", matrices[trailing, trailing], factors[row, trailing])
        correction = np.einsum("in,in->n", border, factors[row, trailing])
        matrices[row, row] = 1 / matrices[row, row] - correction
        matrices[row, trailing] = matrices[trailing, row] = border
