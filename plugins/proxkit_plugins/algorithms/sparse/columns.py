"""A dense or sparse matrix as a kernel sees it, one column at a time."""

from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, is_sparse
from proxkit.compiled import compiled_as, inner_product, lanes_product, subroutine


@attrs.frozen
class Columns:
    """A matrix, column after column, in the one form that the compiled sweep takes."""

    starts: Array
    rows: Array
    values: Array

    @classmethod
    def of(cls, operator: Any) -> "Columns":
        matrix = operator.array()
        if is_sparse(matrix):
            rows = np.require(matrix.indices, np.int32, ("C", "W"))
            return cls(
                matrix.indptr.astype(np.int64), rows, np.require(matrix.data, float, ("C", "W"))
            )
        starts = np.arange(matrix.shape[1] + 1) * matrix.shape[0]
        return cls(
            starts, np.zeros(0, np.int32), np.require(matrix.T, float, ("C", "W")).reshape(-1)
        )


@subroutine
def _dense_dot(values: Array, vector: Array) -> float:
    return np.dot(values, vector) if len(values) > 200 else lanes_product(values, vector)


def _column_dot_loop(rows: Array, values: Array, vector: Array) -> float:
    if len(rows) == 0:
        return _dense_dot(values, vector)
    p = q = r = s = rest = 0.0  # as in `lanes_product`
    whole = len(rows) - len(rows) % 4
    for k in range(whole // 4):
        p += values[4 * k] * vector[np.uint64(rows[4 * k])]
        q += values[4 * k + 1] * vector[np.uint64(rows[4 * k + 1])]
        r += values[4 * k + 2] * vector[np.uint64(rows[4 * k + 2])]
        s += values[4 * k + 3] * vector[np.uint64(rows[4 * k + 3])]
    for i in range(whole, len(rows)):
        rest += values[i] * vector[np.uint64(rows[i])]
    return p + q + r + s + rest


@compiled_as(_column_dot_loop)
def column_dot(rows: Array, values: Array, vector: Array) -> float:
    """A column's product with a vector. A dense column lists no rows."""
    return lanes_product(values, vector[rows]) if len(rows) else _dense_dot(values, vector)


def _column_add_loop(rows: Array, values: Array, factor: float, weights: Array, to: Array) -> None:
    if len(rows) == 0:
        for i in range(len(values)):
            to[i] += factor * values[i] * weights[i]
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        to[row] += factor * values[i] * weights[row]


@compiled_as(_column_add_loop)
def column_add(rows: Array, values: Array, factor: float, weights: Array, to: Array) -> None:
    """Add a weighted multiple of a column to a vector."""
    where = rows if len(rows) else slice(len(values))
    to[where] += factor * values * weights[where]


def _column_square_loop(rows: Array, values: Array, weights: Array) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i] * values[i] * weights[np.uint64(rows[i] if len(rows) else i)]
    return total


@compiled_as(_column_square_loop)
def column_square(rows: Array, values: Array, weights: Array) -> float:
    """A column's weighted squared length."""
    return inner_product(values * values, weights[rows] if len(rows) else weights[: len(values)])
