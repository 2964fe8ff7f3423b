"""Cyclic coordinate descent on a quadratic model, held as a Gram matrix or as columns."""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, is_sparse
from proxkit.compiled import (
    ScalarRule,
    add_multiple,
    compiled_as,
    in_place_kernel,
    inner_product,
    lanes_product,
    subroutine,
)
from proxkit.linear.solve import pseudo_inverse

Rule = Callable[[float, float, float, float, float], float]
# An entry that the loss does not depend on takes this step, straight to its penalty's minimiser.
_ENDLESS_STEP = 1e100
_ANDERSON_DEPTH = 5


@in_place_kernel
def sweep_gram(
    prox: Rule, table: Array, gram: Array, x: Array, gradient: Array, sweeps: int, reduction: float
) -> bool:
    """Sweep, keeping `gradient` current, until the moves shrink by `reduction`; say if they did."""
    target = 0.0
    for sweep in range(sweeps):
        largest = 0.0
        for j in range(len(x)):
            step = 1 / gram[j, j] if gram[j, j] > 0 else _ENDLESS_STEP
            new = prox(x[j] - step * gradient[j], step, table[j, 0], table[j, 1], table[j, 2])
            if new != x[j]:
                add_multiple(gradient, new - x[j], gram[j], len(x))
                largest = max(largest, abs(new - x[j]) * math.sqrt(gram[j, j]))
                x[j] = new
        if sweep == 0:
            target = reduction * largest
        if largest <= target:
            return True
    return False


@subroutine
def _dense_dot(values: Array, vector: Array) -> float:
    return np.dot(values, vector) if len(values) > 200 else lanes_product(values, vector)


def _column_dot_loop(rows: Array, values: Array, vector: Array) -> float:
    if len(rows) == 0:
        return _dense_dot(values, vector)
    total = 0.0
    for i in range(len(rows)):
        total += values[i] * vector[np.uint64(rows[i])]
    return total


@compiled_as(_column_dot_loop)
def _column_dot(rows: Array, values: Array, vector: Array) -> float:
    """A column's product with a vector. A dense column lists no rows."""
    return inner_product(values, vector[rows]) if len(rows) else _dense_dot(values, vector)


def _column_add_loop(rows: Array, values: Array, factor: float, weights: Array, to: Array) -> None:
    if len(rows) == 0:
        for i in range(len(values)):
            to[i] += factor * values[i] * weights[i]
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        to[row] += factor * values[i] * weights[row]


@compiled_as(_column_add_loop)
def _column_add(rows: Array, values: Array, factor: float, weights: Array, to: Array) -> None:
    """Add a weighted multiple of a column to a vector."""
    where = rows if len(rows) else slice(len(values))
    to[where] += factor * values * weights[where]


@in_place_kernel
def _sweep_columns(
    prox: Rule,
    table: Array,
    starts: Array,
    rows: Array,
    values: Array,
    weights: Array,
    diagonal: Array,
    order: Array,
    x: Array,
    slopes: Array,
) -> float:
    largest = 0.0
    for j in order:
        own_rows, own_values = rows[starts[j] : starts[j + 1]], values[starts[j] : starts[j + 1]]
        step = 1 / diagonal[j] if diagonal[j] > 0 else _ENDLESS_STEP
        trial = x[j] - step * _column_dot(own_rows, own_values, slopes)
        new = prox(trial, step, table[j, 0], table[j, 1], table[j, 2])
        if new != x[j]:
            _column_add(own_rows, own_values, new - x[j], weights, slopes)
            largest = max(largest, abs(new - x[j]) * math.sqrt(diagonal[j]))
            x[j] = new
    return largest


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
            rows = np.require(matrix.indices, np.int32, "CW")
            return cls(matrix.indptr.astype(np.int64), rows, np.require(matrix.data, float, "CW"))
        starts = np.arange(matrix.shape[1] + 1) * matrix.shape[0]
        return cls(starts, np.zeros(0, np.int32), np.require(matrix.T, float, "CW").reshape(-1))


@attrs.frozen
class ColumnSweeper:
    """Sweeps for the model whose Hessian is Aᵀ diag(weights) A."""

    columns: Columns
    weights: Array
    diagonal: Array
    rule: ScalarRule
    table: Array
    problem_size: int

    def sweep(self, order: Array, x: Array, slopes: Array) -> float:
        """Update these entries and the model's slopes in place; return the largest move."""
        matrix = self.columns.starts, self.columns.rows, self.columns.values
        model = self.weights, self.diagonal, order, x, slopes
        # Expect some dozens of sweeps, each of a few steps to a column.
        steps = 500 * len(order) + self.problem_size
        return float(_sweep_columns(self.rule, self.table, *matrix, *model, steps=steps))

    def solve(
        self, x: Array, slopes: Array, penalty: Any, reduction: float, budget: int
    ) -> tuple[Array, bool]:
        """Sweep, with Anderson acceleration, until moves shrink by `reduction`; say if they did."""
        everything = np.arange(len(x))
        target = reduction * self.sweep(everything, x, slopes)
        for _ in range(budget // (_ANDERSON_DEPTH + 1) + 1):
            # Most entries at zero stay there, so they are visited once in each cycle.
            support, visited = np.flatnonzero(x), [(x.copy(), slopes.copy())]
            for _ in range(_ANDERSON_DEPTH):
                if self.sweep(support, x, slopes) <= target:
                    break
                visited.append((x.copy(), slopes.copy()))
            else:
                x, slopes = _extrapolated(visited, penalty, self.weights)
            if self.sweep(everything, x, slopes) <= target:
                return x, True
        return x, False


def _extrapolated(
    visited: list[tuple[Array, Array]], penalty: Any, weights: Array
) -> tuple[Array, Array]:
    """Anderson's mixture of the last iterates, if the model is lower there, or else the last."""
    points, slopes = (np.array(arrays) for arrays in zip(*visited, strict=True))
    moves = np.diff(points, axis=0)
    mixture = pseudo_inverse(moves @ moves.T).sum(axis=1)
    mixture /= mixture.sum()
    mixed = mixture @ points[1:], mixture @ slopes[1:]
    shift = (mixed[1] - slopes[-1]) / np.where(weights > 0, weights, 1)
    rise = shift @ (mixed[1] + slopes[-1]) / 2
    lower = rise + penalty.value(mixed[0]) < penalty.value(points[-1])
    return mixed if lower else visited[-1]
