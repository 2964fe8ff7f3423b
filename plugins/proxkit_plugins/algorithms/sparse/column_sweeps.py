"""Cyclic coordinate descent on a quadratic model, through the data's columns."""

import math
from typing import Any

import numpy as np

from proxkit.arrays import Array
from proxkit.compiled import ScalarRule, in_place_kernel
from proxkit.protocols import is_convex
from proxkit.terms.fit import FitEvaluation
from proxkit_plugins.algorithms.sparse.block import Block
from proxkit_plugins.algorithms.sparse.columns import column_add, column_dot, column_square
from proxkit_plugins.algorithms.sparse.sweeps import ENDLESS_STEP, AcceleratedSweeps, Rule, record


class ColumnSweeper(AcceleratedSweeps):
    """Sweeps for the model of a block at one point, whose Hessian is Aᵀ diag(curvature) A."""

    def __init__(self, block: Block, at: FitEvaluation, penalty: Any) -> None:
        scalar, columns = penalty.scalar_prox(), block.columns
        self._penalty, self._weights = penalty, np.require(at.curvature, float, ("C", "W"))
        self._diagonal = np.full(len(at.x), -1.0)  # each is found on its entry's first visit
        self._rule, self._table = ScalarRule(scalar.function), scalar.table(at.x.shape)
        self._matrix = columns.starts, columns.rows, columns.values
        # Expect some dozens of sweeps, each of a few steps to a column.
        self._steps = 500 * len(at.x)

    @property
    def shortest_step(self) -> float:
        return 1 / (max(float(self._diagonal.max()), 0.0) or 1.0)

    def sweep(self, order: Array, x: Array, slopes: Array) -> None:
        """Update each of these entries once, with the model's slopes, in place."""
        self._in_order(order, x, slopes, np.empty((0, len(x) + len(slopes))), 0.0, -1.0)

    def _run(self, *arguments: Any) -> tuple[int, float]:
        return self._in_order(np.arange(len(self._diagonal)), *arguments)

    def _in_order(self, *arguments: Any) -> tuple[int, float]:
        model = self._weights, self._diagonal, is_convex(self._penalty)
        last, target = _cycle(
            self._rule, self._table, *self._matrix, *model, *arguments, steps=self._steps
        )
        return last, target


@in_place_kernel
def _cycle(
    prox: Rule,
    table: Array,
    starts: Array,
    rows: Array,
    values: Array,
    weights: Array,
    diagonal: Array,
    convex: bool,
    order: Array,
    x: Array,
    slopes: Array,
    visited: Array,
    reduction: float,
    target: float,
) -> tuple[int, float]:
    """Entries at zero are visited only at first and to confirm the end."""
    whole, count = True, 0
    while True:
        largest = 0.0
        for j in order:
            if x[j] == 0 and not whole:
                continue
            own_rows, own_values = (
                rows[starts[j] : starts[j + 1]],
                values[starts[j] : starts[j + 1]],
            )
            slope = column_dot(own_rows, own_values, slopes)
            a, b, c = table[j, 0], table[j, 1], table[j, 2]
            if diagonal[j] < 0:
                if convex and x[j] == 0 and prox(-slope, 1.0, a, b, c) == 0:
                    continue  # it stays at zero whatever the step
                diagonal[j] = column_square(own_rows, own_values, weights)
            step = 1 / diagonal[j] if diagonal[j] > 0 else ENDLESS_STEP
            new = prox(x[j] - step * slope, step, a, b, c)
            if new != x[j]:
                column_add(own_rows, own_values, new - x[j], weights, slopes)
                largest = max(largest, abs(new - x[j]) * math.sqrt(diagonal[j]))
                x[j] = new
        target = reduction * largest if target < 0 else target
        if len(visited) == 0 or (whole and largest <= target):
            return count + 1, target
        whole = largest <= target
        record(visited[count], x, slopes)
        count += 1
        if count == len(visited):
            return 0, target
