"""Cyclic coordinate descent on a quadratic model, through its Gram matrix."""

import math
from collections.abc import Callable
from typing import Any

from proxkit.arrays import Array
from proxkit.compiled import (
    ScalarRule,
    add_multiple,
    in_place_kernel,
)

Rule = Callable[[float, float, float, float, float], float]
# An entry that the loss does not depend on takes this step, straight to its penalty's minimiser.
ENDLESS_STEP = 1e100


@in_place_kernel
def _sweep(
    prox: Rule, table: Array, gram: Array, x: Array, gradient: Array, sweeps: int, reduction: float
) -> int:
    target = 0.0
    for sweep in range(sweeps):
        largest = 0.0
        for j in range(len(x)):
            step = 1 / gram[j, j] if gram[j, j] > 0 else ENDLESS_STEP
            new = prox(x[j] - step * gradient[j], step, table[j, 0], table[j, 1], table[j, 2])
            if new != x[j]:
                add_multiple(gradient, new - x[j], gram[j], len(x))
                largest = max(largest, abs(new - x[j]) * math.sqrt(gram[j, j]))
                x[j] = new
        if sweep == 0:
            target = reduction * largest
        if largest <= target:
            return sweep + 1
    return sweeps + 1


def sweep_gram(
    gram: Array, x: Array, gradient: Array, penalty: Any, sweeps: int, reduction: float
) -> int:
    """Sweep, keeping `gradient` current, until the moves shrink by `reduction`.

    Returns the sweeps taken, or one more than `sweeps` if those were not enough.
    """
    scalar = penalty.scalar_prox()
    rule, table = ScalarRule(scalar.function), scalar.table(x.shape)
    return int(_sweep(rule, table, gram, x, gradient, sweeps, reduction, steps=20 * gram.size))
