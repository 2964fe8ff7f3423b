"""A dense matrix of any array library."""

import math
import threading
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, namespace, zeros
from proxkit.linear.base import FirstAxis

# Weighted copies are made this many entries at a time, which stays in the cache.
_BLOCK_ENTRIES = 1 << 20
# A product skips the zeros of its argument when at most this share is nonzero.
_SPARSE_SHARE = 0.02
_THREAD = threading.local()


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
            if x.ndim == 2 and x.shape[1] <= 32 and self.matrix.size > 500_000:
                return np.ascontiguousarray((x.T @ self.matrix.T).T)  # short by long, as below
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
        return _banded_gram(self.matrix, namespace(weights).sqrt(weights), self.matrix.dtype)

    def rough_gram(self, weights: Array | float = 1.0) -> Array:
        """`gram`, in single precision where that is quicker and still makes a good Newton step."""
        matrix, (rows, columns) = self.matrix, self.shape
        large = rows >= 8 * columns and rows * columns**2 >= 3e7
        if not (large and isinstance(matrix, np.ndarray) and matrix.dtype == np.float64):
            return self.gram(weights)
        heaviest = float(np.max(weights)) or 1.0
        roots = None if isinstance(weights, float) else np.sqrt(weights / heaviest, dtype="f4")
        gram = np.zeros((columns, columns))
        # The first rows are a trial, which wastes little where the answer is no.
        for part in (slice(4 * columns), slice(4 * columns, rows)):
            with np.errstate(over="ignore", invalid="ignore"):
                gram += _banded_gram(matrix[part], roots if roots is None else roots[part], "f4")
            if not _suits_single_precision(gram):
                return self.gram(weights)
        gram *= heaviest
        return gram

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


def _banded_gram(matrix: Array, roots: Array, dtype: Any) -> Array:
    """Mᵀ diag(roots²) M, from products in `dtype`. For NumPy, None stands for roots of 1."""
    rows, columns = matrix.shape
    height = min(max(_BLOCK_ENTRIES // columns, 2 * columns), rows)
    gram, buffer = zeros((columns, columns), matrix), None
    if isinstance(matrix, np.ndarray):
        buffer = _scratch_like(matrix[:height], np.dtype(dtype))
    for top in range(0, rows, height or 1):
        band = slice(top, min(top + height, rows))
        if buffer is None:
            block = matrix[band, :] * roots[band, None]
        else:
            block = buffer[: rows - top]
            block[...] = matrix[band]
            if roots is not None:
                block *= roots[band, None]
        gram += block.T @ block  # NumPy sees the symmetry and does half the work
    return gram


def _scratch_like(band: Array, dtype: Any) -> Array:
    """Memory that this thread uses again: fresh pages can cost more than the product."""
    if band.size > _BLOCK_ENTRIES:
        return np.empty_like(band, dtype)
    if not hasattr(_THREAD, "scratch"):
        _THREAD.scratch = np.empty(_BLOCK_ENTRIES)
    by_columns = abs(band.strides[0]) < abs(band.strides[1])
    return np.ndarray(band.shape, dtype, _THREAD.scratch, order="F" if by_columns else "C")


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
