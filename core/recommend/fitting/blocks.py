"""Sparse rating storage in blocks of raters, which bounds the working memory of the fit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from core.errors import ErrorCode, MatineeError
from core.recommend.arrays import Floats, Ints, RatingColumns

Matrix = sparse.csr_array

RATERS_PER_BLOCK = 4096


class RatingBlock(NamedTuple):
    """The ratings of a contiguous range of raters."""

    raters: slice
    stars: Matrix[np.float32]
    """Ratings minus the global mean, shape (n_raters, n_rated_films)."""

    @property
    def interactions(self) -> Matrix[np.float32]:
        """A matrix with 1 for each rating, including those whose centred value is 0."""
        return replace_values(self.stars, np.ones_like(self.stars.data))


class RatingBlocks:
    """All ratings as CSR blocks of up to `RATERS_PER_BLOCK` raters, at six bytes per rating.

    Raters and films without ratings are dropped, and the others are renumbered consecutively.
    """

    def __init__(self, chunks: Iterable[RatingColumns], film_count: int) -> None:
        """Pack `chunks`, whose film indices are below `film_count`.

        If a rater rated a film twice, the later rating is kept. Raise `MatineeError` if there are
        no ratings.
        """
        self._packed_blocks = [
            _pack_csr_arrays(block_chunks, film_count)
            for block_chunks in _partition_by_block(chunks)
        ]
        if not self._packed_blocks:
            raise MatineeError(
                "The taste method needs at least one rating to learn from.",
                ErrorCode.INSUFFICIENT_DATA,
            )
        counts = sum(
            np.bincount(columns, minlength=film_count) for _, columns, _ in self._packed_blocks
        )
        sums = sum(
            np.bincount(columns, stars, film_count) for _, columns, stars in self._packed_blocks
        )
        self.rows: Ints = np.flatnonzero(counts)
        """For each rated film, its row index among all `film_count` films."""
        self.film_counts: Floats = np.asarray(counts, np.float32)[self.rows]
        self.film_means: Floats = np.asarray(sums)[self.rows] / self.film_counts
        self.rating_count = int(np.sum(counts))
        self.mean = float(np.sum(sums) / self.rating_count)
        self.rater_counts: Floats = np.concatenate(
            [np.diff(row_offsets) for row_offsets, _, _ in self._packed_blocks], dtype=np.float32
        )
        """The number of ratings of each rater."""
        column_indices = np.cumsum(np.asarray(counts) > 0, dtype=np.int32) - 1
        for _, columns, _ in self._packed_blocks:
            columns[:] = column_indices[columns]

    def __iter__(self) -> Iterator[RatingBlock]:
        return self.iter_first_blocks(self.rating_count)

    def iter_first_blocks(self, rating_count: int) -> Iterator[RatingBlock]:
        """Yield blocks from the first until at least `rating_count` ratings have been yielded."""
        first_rater = 0
        for row_offsets, columns, stars in self._packed_blocks:
            if rating_count <= 0:
                return
            centred_stars = stars.astype(np.float32) - np.float32(self.mean)
            matrix: Matrix[np.float32] = Matrix(
                (centred_stars, columns, row_offsets), (len(row_offsets) - 1, len(self.rows))
            )
            yield RatingBlock(slice(first_rater, first_rater + matrix.shape[0]), matrix)
            first_rater, rating_count = first_rater + matrix.shape[0], rating_count - len(stars)


def replace_values(matrix: Matrix[np.float32], values: Floats) -> Matrix[np.float32]:
    """Return a matrix that shares the sparsity structure of `matrix` and has `values` as data."""
    return Matrix(
        (values.astype(np.float32, copy=False), matrix.indices, matrix.indptr), matrix.shape
    )


def _partition_by_block(chunks: Iterable[RatingColumns]) -> Iterator[list[RatingColumns]]:
    """Yield the chunks of each non-empty block, with rater indices relative to the block."""
    block_chunks = defaultdict(list)
    for chunk in chunks:
        blocks, raters = np.divmod(chunk.raters, RATERS_PER_BLOCK)
        for block in np.flatnonzero(np.bincount(blocks)).tolist():
            block_mask = blocks == block
            block_chunks[block].append(
                RatingColumns(
                    raters[block_mask].astype(np.int16),
                    chunk.films[block_mask].astype(np.int32),
                    chunk.stars[block_mask].astype(np.float16),
                )
            )
    for block in sorted(block_chunks):
        yield block_chunks.pop(block)


def _pack_csr_arrays(
    block_chunks: list[RatingColumns], film_count: int
) -> tuple[Ints, Ints, Floats]:
    """Return the CSR arrays (indptr, indices, data), keeping the last of duplicate ratings."""
    pair_keys = np.concatenate(
        [chunk.raters.astype(np.int64) * film_count + chunk.films for chunk in block_chunks]
    )
    stars = np.concatenate([chunk.stars for chunk in block_chunks])
    pair_keys, last_indices = np.unique(pair_keys[::-1], return_index=True)
    raters, columns = np.divmod(pair_keys, film_count)
    row_offsets = np.append(0, np.cumsum(np.unique(raters, return_counts=True)[1]))
    return row_offsets.astype(np.int32), columns.astype(np.int32), stars[::-1][last_indices]
