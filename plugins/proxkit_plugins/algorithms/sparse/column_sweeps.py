"""Cyclic coordinate descent on a quadratic model, through the data's columns."""

import math
from typing import Any

import numpy as np

from proxkit.arrays import Array
from proxkit.compiled import ScalarRule, add_multiple, in_place_kernel, subroutine
from proxkit.linear.solve import pseudo_inverse
from proxkit.terms.fit import FitEvaluation
from proxkit_plugins.algorithms.sparse.block import Block
from proxkit_plugins.algorithms.sparse.columns import column_add, column_dot, column_square
from proxkit_plugins.algorithms.sparse.gram_sweeps import ENDLESS_STEP, Rule

_ANDERSON_DEPTH = 5


class ColumnSweeper:
    """Sweeps for the model of a block at one point, whose Hessian is Aᵀ diag(curvature) A."""

    def __init__(self, block: Block, at: FitEvaluation, penalty: Any) -> None:
        scalar, columns = penalty.scalar_prox(), block.columns
        self._penalty, self._weights = penalty, at.curvature.astype(np.float64)
        self._diagonal = np.full(len(at.x), -1.0)  # each is found on its entry's first visit
        self._rule, self._table = ScalarRule(scalar.function), scalar.table(at.x.shape)
        self._matrix = columns.starts, columns.rows, columns.values
        # Expect some dozens of sweeps, each of a few steps to a column.
        self._steps = 500 * len(at.x) + block.whole.operator.stored

    @property
    def shortest_step(self) -> float:
        return 1 / (float(self._diagonal.max()) or 1.0)

    def sweep(self, order: Array, x: Array, slopes: Array) -> None:
        """Update each of these entries once, with the model's slopes, in place."""
        self._run(order, x, slopes, np.empty((0, len(x) + len(slopes))), 0.0, -1.0)

    def solve(
        self, x: Array, slopes: Array, reduction: float, budget: int
    ) -> tuple[Array, int, bool]:
        """Sweep, with Anderson acceleration, until moves shrink by `reduction`.

        Returns x, the sweeps taken, and whether those were enough.
        """
        order, visited = np.arange(len(x)), np.empty((_ANDERSON_DEPTH + 1, len(x) + len(slopes)))
        target, sweeps = -1.0, 0
        while sweeps < budget:
            last, target = self._run(order, x, slopes, visited, reduction, target)
            if last:
                return x, sweeps + last, True
            sweeps += len(visited)
            self._extrapolate(visited, x, slopes)
        return x, sweeps, False

    def _run(self, *arguments: Any) -> tuple[int, float]:
        model = self._weights, self._diagonal
        last, target = _cycle(
            self._rule, self._table, *self._matrix, *model, *arguments, steps=self._steps
        )
        return last, target

    def _extrapolate(self, visited: Array, x: Array, slopes: Array) -> None:
        """Move to Anderson's mixture of the last iterates, if the model is lower there."""
        moves = np.diff(visited[:, : len(x)], axis=0)
        mixture = pseudo_inverse(moves @ moves.T).sum(axis=1)
        mixed = mixture / mixture.sum() @ visited[1:]
        new_x, new_slopes = mixed[: len(x)], mixed[len(x) :]
        shift = (new_slopes - slopes) / np.where(self._weights > 0, self._weights, 1)
        rise = shift @ (new_slopes + slopes) / 2
        if rise + self._penalty.value(new_x) < self._penalty.value(x):
            x[:], slopes[:] = new_x, new_slopes


@in_place_kernel
def _cycle(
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
    visited: Array,
    reduction: float,
    target: float,
) -> tuple[int, float]:
    """Sweep until `visited` is full of iterates, or a whole sweep moves by at most `target`.

    Returns the sweeps that it took to end, or zero, and the target, which is set from the first
    sweep if it is negative. Entries at zero are visited only at first and to confirm the end.
    """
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
            if diagonal[j] < 0:
                diagonal[j] = column_square(own_rows, own_values, weights)
            step = 1 / diagonal[j] if diagonal[j] > 0 else ENDLESS_STEP
            trial = x[j] - step * column_dot(own_rows, own_values, slopes)
            new = prox(trial, step, table[j, 0], table[j, 1], table[j, 2])
            if new != x[j]:
                column_add(own_rows, own_values, new - x[j], weights, slopes)
                largest = max(largest, abs(new - x[j]) * math.sqrt(diagonal[j]))
                x[j] = new
        target = reduction * largest if target < 0 else target
        if len(visited) == 0 or (whole and largest <= target):
            return count + 1, target
        whole = largest <= target
        _record(visited[count], x, slopes)
        count += 1
        if count == len(visited):
            return 0, target


@subroutine
def _record(row: Array, x: Array, slopes: Array) -> None:
    row.fill(0.0)
    add_multiple(row, 1.0, x, len(x))
    add_multiple(row[len(x) :], 1.0, slopes, len(slopes))
