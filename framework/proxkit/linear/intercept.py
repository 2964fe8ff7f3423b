"""A matrix with a last column of ones that is never stored."""

from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, is_sparse, namespace, zeros
from proxkit.linear.base import FirstAxis, HasColumns
from proxkit.linear.convert import as_operator
from proxkit.linear.dense import DenseMatrix
from proxkit.protocols import supports


def with_ones(inner: Any) -> "WithOnes":
    """[A 1], which has columns to take if A has."""
    return StoredWithOnes(inner) if supports(inner, HasColumns) else WithOnes(inner)


@attrs.frozen(eq=False)
class WithOnes(FirstAxis):
    """x → A x[:-1] + x[-1]."""

    inner: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.inner.output_shape[0], self.inner.input_shape[0] + 1

    @property
    def template(self) -> Array:
        return getattr(self.inner, "template", None)

    def _times(self, x: Array) -> Array:
        return self.inner.apply(x[:-1, ...]) + x[-1, ...]

    def _transpose_times(self, u: Array) -> Array:
        xp = namespace(u)
        return xp.concat([self.inner.adjoint(u), xp.sum(u, axis=0, keepdims=True)])


@attrs.frozen(eq=False)
class StoredWithOnes(WithOnes):
    """The same over a stored matrix."""

    @property
    def stored(self) -> int:
        return int(self.inner.stored) + self.shape[0]

    def take_columns(self, columns: Array) -> Any:
        """The column of ones, if it is asked for, comes last, as it does in sorted indices."""
        ones = self.shape[1] - 1
        if isinstance(columns, slice):
            start, stop, _ = columns.indices(ones + 1)
            taken = self.inner.take_columns(slice(start, min(stop, ones)))
            return StoredWithOnes(taken) if stop > ones else taken
        own = columns[columns != ones]
        if len(own) == 0 and len(columns):
            return DenseMatrix(zeros((self.shape[0], len(columns)), self.template) + 1)
        taken = self.inner.take_columns(own)
        for _ in range(len(columns) - len(own)):
            taken = StoredWithOnes(taken)
        return taken

    def take_rows(self, rows: Array) -> "StoredWithOnes":
        return StoredWithOnes(self.inner.take_rows(rows))

    def multiplied(self, factors: Array) -> Any:
        return as_operator("X", self.array()).multiplied(factors)

    def gram(self, weights: Array | float = 1.0) -> Array:
        border = self.adjoint(self._per_row(weights))
        gram = zeros((self.shape[1],) * 2, border)
        if self.shape[1] > 1:
            gram[:-1, :-1] = self.inner.gram(weights)
        gram[-1, :] = gram[:, -1] = border
        return gram

    def squared_column_norms(self, weights: Array | float = 1.0) -> Array:
        norms = self.inner.squared_column_norms(weights)
        xp = namespace(norms)
        return xp.concat([norms, xp.sum(self._per_row(weights), keepdims=True)])

    def _per_row(self, weights: Array | float) -> Array:
        return zeros(self.output_shape, self.template) + weights

    def array(self, by_rows: bool = False) -> Array:
        entries, ones = self.inner.array(by_rows), self._per_row(1.0)
        if not is_sparse(entries):
            return namespace(entries).concat([entries, ones[:, None]], axis=1)
        # `hstack` takes several times as long.
        starts, places, (rows, columns) = entries.indptr, entries.indices, entries.shape
        kind = np.int64 if entries.nnz + rows >= 2**31 else places.dtype
        if entries.format == "csc":
            values = np.concatenate([entries.data, ones])
            places = np.concatenate([places, np.arange(rows)], dtype=kind)
            starts = np.concatenate([starts, [len(values)]], dtype=kind)
        else:
            values = np.insert(entries.data, starts[1:], ones)
            places = np.insert(places, starts[1:], columns)
            starts = starts + np.arange(rows + 1, dtype=kind)
        return type(entries)((values, places, starts), self.shape)
