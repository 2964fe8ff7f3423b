"""A SciPy sparse matrix."""

import math
from typing import Any

import attrs
import numpy as np
import scipy.sparse

from proxkit.arrays import Array
from proxkit.compiled import INTERPRETED_STEPS
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.linear.base import FirstAxis
from proxkit.linear.dense import DenseMatrix
from proxkit.linear.sparse_loops import add_row_products
from proxkit.validate import as_floats

# Below this much arithmetic, a dense product of a few columns ends before a sparse one is set up.
_QUICKER_DENSE = 6e6
# From this many entries on, a product skips the zeros of its argument if most entries face one.
_WORTH_SLICING = 200_000
_PRODUCTS_PER_COPY = 12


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

    @cached
    def _by_columns(self) -> Any:
        return self.matrix.tocsc()

    @cached
    def _by_rows(self) -> Any:
        return self.matrix.tocsr()

    @cached
    def _transposed(self) -> Any:
        return self.matrix.T

    def _times(self, x: Array) -> Array:
        if not x.any():  # a cold start
            return np.zeros((self.shape[0], *x.shape[1:]), np.result_type(x, self.matrix.dtype))
        if self.stored > _WORTH_SLICING and x.ndim == 1:
            used = np.flatnonzero(x != 0)
            if self._pays_to_slice(used):
                return self._by_columns[:, used] @ x[used]
        return self.matrix @ x

    def _pays_to_slice(self, used: Array) -> bool:
        """A CSR matrix is copied by columns once it has missed about as much as that costs."""
        if self.matrix.format == "csr" and "_by_columns" not in vars(self):
            vars(self)["_missed"] = missed = self._missed + (8 * len(used) < self.shape[1])
            if missed <= _PRODUCTS_PER_COPY:
                return False
        starts = self._by_columns.indptr
        return bool(4 * (starts[used + 1] - starts[used]).sum() < self.stored)

    @cached
    def _missed(self) -> int:
        return 0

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
        if width == 1:
            return self.squared_column_norms(weights)[None]
        if height * width * (width + 60) <= _QUICKER_DENSE:
            return DenseMatrix(self.matrix.toarray()).gram(weights)
        if self.stored**2 / height + 10 * width**2 <= INTERPRETED_STEPS / 2:
            # SciPy's product is slower, but needs no compiler.
            stored = self._by_columns
            values = stored.data * _at_rows(weights, stored.indices)
            weighted = scipy.sparse.csr_array(
                (values, stored.indices, stored.indptr), (width, height)
            )
            gram = (weighted @ self._by_rows).toarray()
        else:
            rows, gram = self._by_rows, np.zeros((width, width))
            row_weights = np.full(height, weights, dtype=np.float64)
            add_row_products(
                rows.indptr, rows.indices, rows.data, row_weights, gram, steps=math.inf
            )
        return gram.astype(self.matrix.dtype, copy=False)

    def squared_column_norms(self, weights: Array | float = 1.0) -> Array:
        stored, squares = self.matrix, np.square(self.matrix.data)
        lengths = stored.indptr[1:] - stored.indptr[:-1]
        if stored.format == "csr":
            squares *= weights if isinstance(weights, float) else np.repeat(weights, lengths)
            return np.bincount(stored.indices, squares, self.shape[1]).astype(stored.dtype)
        squares *= _at_rows(weights, stored.indices)
        norms, filled = np.zeros(self.shape[1], stored.dtype), lengths > 0
        norms[filled] = np.add.reduceat(squares, stored.indptr[:-1][filled])
        return norms

    def array(self, by_rows: bool = False) -> Any:
        return self._by_rows if by_rows else self._by_columns


def _at_rows(weights: Array | float, rows: Array) -> Array | float:
    return weights if isinstance(weights, float) else weights[rows]
