"""A dense matrix of any array library."""

import math

import attrs
import numpy as np

from proxkit.arrays import Array, namespace, zeros
from proxkit.linear.base import FirstAxis

# Weighted copies are made this many entries at a time, which stays in the cache.
_BLOCK_ENTRIES = 1 << 20
# A product skips the zeros of its argument when at most this share is nonzero.
_SPARSE_SHARE = 0.02


@attrs.frozen(eq=False)
class DenseMatrix(FirstAxis):
    """x → M x. The array is the caller's: it is never copied whole or written to."""

    matrix: Array

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]

    @property
    def template(self) -> Array:
        return self.matrix

    @property
    def stored(self) -> int:
        return math.prod(self.matrix.shape)

    def _times(self, x: Array) -> Array:
        if isinstance(x, np.ndarray) and self.matrix.size > 100_000:
            used = np.flatnonzero(x != 0 if x.ndim == 1 else x.any(axis=1))
            if len(used) <= _SPARSE_SHARE * len(x):
                return self.matrix[:, used] @ x[used]
        return self.matrix @ x

    def _transpose_times(self, u: Array) -> Array:
        # Short by long is the quicker way round for BLAS.
        return u @ self.matrix if u.ndim == 1 else (u.T @ self.matrix).T

    def take_columns(self, columns: Array) -> "DenseMatrix":
        return DenseMatrix(self._take(columns, axis=1))

    def take_rows(self, rows: Array) -> "DenseMatrix":
        return DenseMatrix(self._take(rows, axis=0))

    def _take(self, index: Array, axis: int) -> Array:
        matrix = self.matrix
        if isinstance(matrix, np.ndarray) or isinstance(index, slice):
            return matrix[:, index] if axis else matrix[index, :]
        xp = namespace(matrix)
        return xp.take(matrix, xp.asarray(index, device=matrix.device), axis=axis)

    def multiplied(self, factors: Array) -> "DenseMatrix":
        return DenseMatrix(self.matrix * factors)

    def gram(self, weights: Array | float = 1.0) -> Array:
        if isinstance(weights, float):
            gram = self.matrix.T @ self.matrix
            gram *= weights
            return gram
        rows, columns = self.shape
        roots = namespace(weights).sqrt(weights)[:, None]
        gram = zeros((columns, columns), self.matrix)
        height = max(_BLOCK_ENTRIES // columns, 2 * columns)
        for top in range(0, rows, height):
            band = slice(top, min(top + height, rows))
            block = self.matrix[band, :] * roots[band, :]
            gram += block.T @ block  # NumPy sees the symmetry and does half the work
        return gram

    def rough_gram(self, weights: Array | float = 1.0) -> Array:
        """`gram`, in single precision where that is quicker and still makes a good Newton step."""
        matrix, (rows, columns) = self.matrix, self.shape
        large = rows >= 40 * columns and rows * columns**2 >= 1e8
        if not (large and isinstance(matrix, np.ndarray) and matrix.dtype == np.float64):
            return self.gram(weights)
        sample = matrix[: 4 * columns]
        if not _suits_single_precision(sample.T @ sample):
            return self.gram(weights)
        heaviest, height = (
            float(np.max(weights)) or 1.0,
            max(_BLOCK_ENTRIES // columns, 2 * columns),
        )
        gram = np.zeros((columns, columns))
        for top in range(0, rows, height):
            block = matrix[top : top + height].astype(np.float32)
            if not isinstance(weights, float):
                block *= np.sqrt(weights[top : top + height, None] / heaviest).astype(np.float32)
            gram += block.T @ block
        return heaviest * gram if _suits_single_precision(gram) else self.gram(weights)

    def squared_column_norms(self, weights: Array | float = 1.0) -> Array:
        matrix = self.matrix
        if isinstance(matrix, np.ndarray):  # einsum needs no squared copy
            if isinstance(weights, float):
                return weights * np.einsum("ij,ij->j", matrix, matrix)
            return np.einsum("ij,ij,i->j", matrix, matrix, weights)
        if isinstance(weights, float):
            return weights * namespace(matrix).linalg.vector_norm(matrix, axis=0) ** 2
        return weights @ (matrix * matrix)

    def array(self, by_rows: bool = False) -> Array:
        return self.matrix


def _suits_single_precision(gram: Array) -> bool:
    """Whether a Gram matrix is within float32's range, and conditioned far above its round-off."""
    diagonal = gram.diagonal()
    if not (np.all(diagonal > 1e-20) and np.all(diagonal < 1e20)):
        return False
    try:
        np.linalg.cholesky(gram - np.diag(1e-3 * diagonal))
    except np.linalg.LinAlgError:
        return False
    return True
