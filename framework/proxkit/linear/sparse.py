"""A SciPy sparse matrix, which is never made dense."""

import functools
import math
from typing import Any

import attrs
import numpy as np
import scipy.sparse

from proxkit.arrays import Array
from proxkit.compiled import INTERPRETED_STEPS
from proxkit.errors import InputError
from proxkit.linear.base import FirstAxis
from proxkit.linear.sparse_loops import add_row_products
from proxkit.validate import as_floats


@attrs.frozen(eq=False, slots=False)
class SparseMatrix(FirstAxis):
    """x → M x, for a CSR or CSC array with sorted indices and no duplicates."""

    matrix: Any

    @classmethod
    def checked(cls, name: str, value: Any) -> "SparseMatrix":
        """Validate a caller's sparse matrix, sharing its buffers where they can be used as is."""
        if value.ndim != 2 or 0 in value.shape:
            raise InputError(f"{name} must be a nonempty matrix, but its shape is {value.shape}.")
        layout = scipy.sparse.csr_array if value.format == "csr" else scipy.sparse.csc_array
        matrix = layout(value)
        matrix.data = as_floats(name, matrix.data)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()  # sorting happens in place, and must not reach the caller's
            matrix.sum_duplicates()
        if not np.isfinite(matrix.data).all():
            entries = matrix.tocoo()
            first = np.argmin(np.isfinite(entries.data))
            where = f"{name}[{entries.row[first]}, {entries.col[first]}]"
            raise InputError(f"{where} is {entries.data[first]}, but must be finite.")
        return cls(matrix)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]

    @property
    def template(self) -> Array:
        return self.matrix.data

    @property
    def stored(self) -> int:
        return int(self.matrix.nnz)

    @functools.cached_property
    def _by_columns(self) -> Any:
        return self.matrix.tocsc()

    @functools.cached_property
    def _by_rows(self) -> Any:
        return self.matrix.tocsr()

    @functools.cached_property
    def _transposed(self) -> Any:
        return self.matrix.T

    def _times(self, x: Array) -> Array:
        return self.matrix @ x

    def _transpose_times(self, u: Array) -> Array:
        return self._transposed @ u

    def take_columns(self, columns: Array) -> "SparseMatrix":
        return SparseMatrix(self._by_columns[:, columns])

    def take_rows(self, rows: Array) -> "SparseMatrix":
        return SparseMatrix(self._by_rows[rows])

    def multiplied(self, factors: Array) -> "SparseMatrix":
        return SparseMatrix(self.matrix.multiply(factors).tocsr())

    def gram(self, weights: Array | float = 1.0) -> Array:
        height, width = self.shape
        row_weights = np.full(height, weights, dtype=np.float64)
        steps = self.stored**2 / height + 10 * width**2
        if width == 1:
            return self.squared_column_norms(weights)[None]
        if steps <= INTERPRETED_STEPS / 2:  # SciPy's product is slower, but needs no compiler
            gram = (self._transposed.multiply(row_weights) @ self.matrix).toarray()
        else:
            rows, gram = self._by_rows, np.zeros((width, width))
            add_row_products(
                rows.indptr, rows.indices, rows.data, row_weights, gram, steps=math.inf
            )
        return gram.astype(self.matrix.dtype, copy=False)

    def squared_column_norms(self, weights: Array | float = 1.0) -> Array:
        stored = self.matrix
        squares = type(stored)((stored.data**2, stored.indices, stored.indptr), shape=stored.shape)
        return squares.T @ np.full(self.shape[0], weights, dtype=stored.dtype)

    def array(self, by_rows: bool = False) -> Any:
        return self._by_rows if by_rows else self._by_columns
