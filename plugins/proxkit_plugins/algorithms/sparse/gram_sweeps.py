"""Cyclic coordinate descent on a quadratic model, through its Gram matrix."""

import math
from typing import Any

import numpy as np

from proxkit.arrays import Array
from proxkit.compiled import ScalarRule, add_multiple, in_place_kernel
from proxkit_plugins.algorithms.sparse.sweeps import ENDLESS_STEP, AcceleratedSweeps, Rule, record

# With fewer entries, mixing the iterates takes longer than the sweeps that it saves.
_MIXED_FROM = 400


class GramSweeper(AcceleratedSweeps):
    """The vector that follows x is the model's gradient."""

    def __init__(self, gram: Array, penalty: Any) -> None:
        scalar = penalty.scalar_prox()
        self._gram, self._penalty = gram, penalty
        self._prox = ScalarRule(scalar.function), scalar.table((len(gram),))

    def solve(
        self, x: Array, slopes: Array, reduction: float, budget: int
    ) -> tuple[Array, int, bool]:
        if len(x) >= _MIXED_FROM:
            return super().solve(x, slopes, reduction, budget)
        last, _ = self._run(x, slopes, np.empty((budget, 0)), reduction, -1.0)
        return x, last or budget, last > 0

    def _run(self, *arguments: Any) -> tuple[int, float]:
        last, target = _cycle(*self._prox, self._gram, *arguments, steps=20 * self._gram.size)
        return last, target


@in_place_kernel
def _cycle(
    prox: Rule,
    table: Array,
    gram: Array,
    x: Array,
    gradient: Array,
    visited: Array,
    reduction: float,
    target: float,
) -> tuple[int, float]:
    """If `visited` has no columns, its rows only count the sweeps."""
    for count in range(len(visited)):
        largest = 0.0
        for j in range(len(x)):
            step = 1 / gram[j, j] if gram[j, j] > 0 else ENDLESS_STEP
            new = prox(x[j] - step * gradient[j], step, table[j, 0], table[j, 1], table[j, 2])
            if new != x[j]:
                add_multiple(gradient, new - x[j], gram[j], len(x))
                largest = max(largest, abs(new - x[j]) * math.sqrt(gram[j, j]))
                x[j] = new
        target = reduction * largest if target < 0 else target
        if largest <= target:
            return count + 1, target
        if visited.shape[1]:
            record(visited[count], x, gradient)
    return 0, target
