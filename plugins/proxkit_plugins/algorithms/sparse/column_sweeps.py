"""Cyclic coordinate descent on a quadratic model, through the data's columns."""

import math
from typing import Any

import numpy as np

from proxkit.arrays import Array
from proxkit.compiled import ScalarRule, add_multiple, in_place_kernel, subroutine
from proxkit.protocols import is_convex
from proxkit.terms.fit import FitEvaluation
from proxkit_plugins.algorithms.sparse.block import Block
from proxkit_plugins.algorithms.sparse.columns import column_add, column_dot, column_square
from proxkit_plugins.algorithms.sparse.gram_sweeps import ENDLESS_STEP, Rule

_ANDERSON_DEPTH = 5


class AcceleratedSweeps:
    """A subclass's `_run` sweeps as `_cycle` does."""

    _penalty: Any
    _weights: Array

    def solve(
        self, x: Array, slopes: Array, reduction: float, budget: int
    ) -> tuple[Array, int, bool]:
        """Sweep, with Anderson acceleration, until moves shrink by `reduction`.

        Returns x, the sweeps taken, and whether those were enough.
        """
        visited = np.empty((_ANDERSON_DEPTH + 1, len(x) + len(slopes)))
        target, sweeps = -1.0, 0
        while sweeps < budget:
            last, target = self._run(x, slopes, visited, reduction, target)
            if last:
                return x, sweeps + last, True
            sweeps += len(visited)
            self._extrapolate(visited, x, slopes)
        return x, sweeps, False

    def _run(self, *arguments: Any) -> tuple[int, float]:
        raise NotImplementedError

    def _extrapolate(self, visited: Array, x: Array, slopes: Array) -> None:
        """Move to Anderson's mixture of the last iterates, if the model is lower there."""
        moves = visited[1:, : len(x)] - visited[:-1, : len(x)]
        overlaps = moves @ moves.T
        if not 0 < overlaps[-1, -1] <= overlaps.trace() < math.inf:
            return
        overlaps.flat[:: len(moves) + 1] += 1e-12 * overlaps.trace()
        mixture = np.linalg.solve(overlaps, np.ones(len(moves)))
        mixed = mixture / mixture.sum() @ visited[1:]
        new_x, new_slopes = mixed[: len(x)], mixed[len(x) :]
        rise = self._rise(new_x - x, slopes, new_slopes)
        if rise + self._penalty.value(new_x) < self._penalty.value(x):
            x[:], slopes[:] = new_x, new_slopes

    def _rise(self, move: Array, old: Array, new: Array) -> float:
        """How much the quadratic rises with a move that changes its slopes so."""
        return float((new - old) / np.where(self._weights > 0, self._weights, 1) @ (new + old)) / 2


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


@subroutine
def record(row: Array, x: Array, slopes: Array) -> None:
    """Keep an iterate for the acceleration."""
    row.fill(0.0)
    add_multiple(row, 1.0, x, len(x))
    add_multiple(row[len(x) :], 1.0, slopes, len(slopes))
