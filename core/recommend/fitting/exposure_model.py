"""Fit the exposure model from implicit feedback: which films each rater rated, ignoring stars.

With X the damped (raters, films) interaction matrix, the co-occurrence matrix XᵀX is approximated
by its leading eigenpairs plus each film's largest residuals (its neighbours).
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from core.recommend.arrays import Floats, Ints
from core.recommend.exposure import ExposureModel
from core.recommend.fitting.blocks import Matrix, RatingBlocks, replace_values

MAX_POOL_SIZE = 15_000
"""The maximum number of films in general rankings. Others need a filter or a club rating."""

_NEIGHBOUR_COUNT = 20
_MIN_RATINGS_FOR_NEIGHBOURS = 5
_FILM_BATCH_SIZE = 512
_POWER_ITERATIONS = 4

_NEIGHBOUR_SAMPLE_SIZE = 4_000_000
"""Ratings sampled for the neighbour search, whose cost is quadratic in each history's length."""

_MAX_DENSE_CELLS = 4_000_000
"""Up to this size the co-occurrence product is about four times as fast with a dense operand."""


def compute_film_scales(counts: Floats) -> Floats:
    """Return the column scales `(counts + 5) ** -0.3`, which stop popular films from dominating."""
    scales: Floats = (counts + 5) ** -0.3
    return scales


def fit_exposure_model(ratings: RatingBlocks) -> tuple[ExposureModel, Floats]:
    """Fit the exposure model of the `MAX_POOL_SIZE` most rated films.

    Returns:
        The model, and exposure features for all rated films, including those outside the pool.
        The features have shape (n_films, rank), in order of decreasing eigenvalue.
    """
    counts, scales = ratings.film_counts, compute_film_scales(ratings.film_counts)
    rank = int(np.clip(np.sqrt(ratings.rating_count) / 5, 64, 128))
    eigenvalues, embeddings = _compute_top_eigenpairs(ratings, rank)
    pool_rows = np.argsort(-counts, kind="stable")[:MAX_POOL_SIZE]
    neighbour_rows = pool_rows[counts[pool_rows] >= _MIN_RATINGS_FOR_NEIGHBOURS]
    sample = [
        interactions[:, neighbour_rows]
        for _, interactions in _iter_damped_blocks(ratings, _NEIGHBOUR_SAMPLE_SIZE)
    ]
    sample_fraction = sum(interactions.shape[0] for interactions in sample) / len(
        ratings.rater_counts
    )
    neighbours, neighbour_weights = _find_neighbours(
        Matrix(sparse.vstack(sample)) * sample_fraction**-0.5,
        embeddings[neighbour_rows] * np.sqrt(eigenvalues),
    )
    mean_eigenvalue, padding = (
        eigenvalues[:64].mean(),
        ((0, len(pool_rows) - len(neighbour_rows)), (0, 0)),
    )
    exposure_model = ExposureModel(
        pool_rows=pool_rows.astype(np.int32),
        exposure_rates=counts[pool_rows] / len(ratings.rater_counts),
        scales=scales[pool_rows],
        embeddings=embeddings[pool_rows],
        eigenvalues=eigenvalues / mean_eigenvalue,
        neighbours=np.pad(neighbours, padding),
        neighbour_weights=np.pad(neighbour_weights / mean_eigenvalue, padding),
    )
    return exposure_model, embeddings * eigenvalues / (scales * np.sqrt(counts + 20))[:, None]


def _iter_damped_blocks(
    ratings: RatingBlocks, rating_count: int
) -> Iterator[tuple[slice, Matrix[np.float32]]]:
    """Yield (raters, block of X), in which active raters and popular films are scaled down."""
    scales = compute_film_scales(ratings.film_counts)
    for raters, stars in ratings.iter_first_blocks(rating_count):
        rater_scales = np.repeat(
            (ratings.rater_counts[raters] + 20) ** -0.45, np.diff(stars.indptr)
        )
        yield raters, replace_values(stars, rater_scales * scales[stars.indices])


def _compute_top_eigenpairs(ratings: RatingBlocks, rank: int) -> tuple[Floats, Floats]:
    """Return up to `rank` eigenvalues and eigenvectors (films, rank) of XᵀX by randomized SVD."""

    def project_onto_films(rater_vectors: Floats) -> Floats:
        total = np.zeros((len(ratings.film_counts), rater_vectors.shape[1]), np.float32)
        for raters, interactions in _iter_damped_blocks(ratings, ratings.rating_count):
            total += interactions.T @ rater_vectors[raters]
        return total

    basis: Floats = np.random.default_rng(0).standard_normal(
        (len(ratings.rater_counts), rank + 16), np.float32
    )
    for _ in range(_POWER_ITERATIONS):
        film_vectors = project_onto_films(basis)
        for raters, interactions in _iter_damped_blocks(ratings, ratings.rating_count):
            basis[raters] = interactions @ film_vectors
        basis = _compute_principal_components(basis)[1]
    eigenvalues, vectors = _compute_principal_components(project_onto_films(basis))
    return eigenvalues[:rank], vectors[:, :rank]


def _compute_principal_components(columns: Floats) -> tuple[Floats, Floats]:
    """Return the squared singular values and left singular vectors of the tall matrix `columns`.

    They are in decreasing order. Those below 1e-10 times the largest squared value are dropped.
    """
    blocks = (
        columns[start : start + 8192].astype(np.float64) for start in range(0, len(columns), 8192)
    )
    eigenvalues, eigenvectors = np.linalg.eigh(sum(block.T @ block for block in blocks))
    retained_indices = np.flatnonzero(eigenvalues > eigenvalues[-1] * 1e-10)[::-1]
    rotation = eigenvectors[:, retained_indices] / np.sqrt(eigenvalues[retained_indices])
    return eigenvalues[retained_indices].astype(np.float32), columns @ rotation.astype(np.float32)


def _find_neighbours(interactions: Matrix[np.float32], embeddings: Floats) -> tuple[Ints, Floats]:
    """Find for each film the largest off-diagonal entries of `XᵀX - embeddings @ embeddings.T`.

    Args:
        interactions: X, shape (n_raters, n_films).
        embeddings: Eigenvectors scaled by the roots of their eigenvalues, shape (n_films, rank).

    Returns:
        The neighbours' indices and residuals clipped at 0, each of shape (n_films, n_neighbours).
    """
    by_film, film_count = Matrix(interactions.T), len(embeddings)
    neighbour_count = min(_NEIGHBOUR_COUNT, film_count)
    neighbours, neighbour_weights = (
        np.empty((film_count, neighbour_count), np.int16),
        np.empty((film_count, neighbour_count), np.float32),
    )
    by_rater = (
        interactions.toarray()
        if interactions.shape[0] * film_count <= _MAX_DENSE_CELLS
        else interactions
    )
    for start in range(0, film_count, _FILM_BATCH_SIZE):
        rows = slice(start, start + _FILM_BATCH_SIZE)
        residual_cooccurrence = by_film[rows] @ by_rater - embeddings[rows] @ embeddings.T
        np.fill_diagonal(residual_cooccurrence[:, start:], 0)
        neighbours[rows] = np.argpartition(residual_cooccurrence, -neighbour_count, axis=1)[
            :, -neighbour_count:
        ]
        neighbour_weights[rows] = np.take_along_axis(
            residual_cooccurrence, neighbours[rows], axis=1
        ).clip(0)
    return neighbours, neighbour_weights
