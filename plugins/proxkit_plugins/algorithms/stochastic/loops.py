"""Stochastic proximal steps on a linear model, for all three estimators.

`lines` holds each row's target, weight, offset and remembered slope, and `total` the gradient that
those slopes add up to. With both at zero the steps are plain; `learns` renews them as SAGA does.
`table` has a column of the prox's parameters for each entry: with `kinked`, those of `Kinks`.
"""

import math
from typing import Any

import numpy as np

from proxkit.arrays import Array
from proxkit.compiled import kernel, subroutine
from proxkit.terms.kinks import shrink


@kernel
def dense_steps(
    matrix: Array,
    slope: Any,
    parameter: float,
    lines: Array,
    prox: Any,
    table: Array,
    kinked: bool,
    total: Array,
    learns: bool,
    x: Array,
    order: Array,
    batch: int,
    step: float,
) -> None:
    width, kept = len(x), 1.0 if learns else 0.0
    change = np.zeros(width)
    a, b, c = table[0], table[1], table[2]
    for first in range(0, len(order), batch):
        last = min(first + batch, len(order))
        for place in range(first, last):
            i = order[place]
            row = matrix[i]
            # Four sums keep the processor busy, in an order that never varies.
            z0 = z1 = z2 = z3 = 0.0
            for quarter in range(width // 4):
                z0 += row[4 * quarter] * x[4 * quarter]
                z1 += row[4 * quarter + 1] * x[4 * quarter + 1]
                z2 += row[4 * quarter + 2] * x[4 * quarter + 2]
                z3 += row[4 * quarter + 3] * x[4 * quarter + 3]
            for j in range(width - width % 4, width):
                z0 += row[j] * x[j]
            z = (z0 + z1) + (z2 + z3) + lines[i, 2]
            surprise = lines[i, 1] * slope(z, lines[i, 0], parameter) - lines[i, 3]
            lines[i, 3] += kept * surprise
            for j in range(width):
                change[j] += surprise * row[j]
        scale = len(lines) / (last - first)
        for j in range(width):
            x[j] -= step * (scale * change[j] + total[j])
            total[j] += kept * change[j]
            change[j] = 0.0
        if kinked:  # a direct call, which can be vectorised
            for j in range(width):
                x[j] = shrink(x[j], step, a[j], b[j], c[j])
        else:
            for j in range(width):
                x[j] = prox(x[j], step, a[j], b[j], c[j])


@kernel
def sparse_steps(
    matrix: tuple[Array, Array, Array],
    slope: Any,
    parameter: float,
    lines: Array,
    prox: Any,
    table: Array,
    kinked: bool,
    total: Array,
    learns: bool,
    x: Array,
    order: Array,
    batch: int,
    step: float,
) -> None:
    """An entry that no row of a batch touches would take the same step each time, so it waits."""
    starts, columns, values = matrix
    kept = 1.0 if learns else 0.0
    change, taken = np.zeros(len(x)), np.zeros(len(x), np.int64)
    a, b, c = table[0], table[1], table[2]
    now = 0
    for first in range(0, len(order), batch):
        last = min(first + batch, len(order))
        for place in range(first, last):
            i = order[place]
            z = lines[i, 2]
            for k in range(starts[i], starts[i + 1]):
                j = columns[k]
                if taken[j] < now:
                    owed, taken[j] = now - taken[j], now
                    x[j] = _caught_up(x[j], total[j], owed, step, prox, kinked, a[j], b[j], c[j])
                z += values[k] * x[j]
            surprise = lines[i, 1] * slope(z, lines[i, 0], parameter) - lines[i, 3]
            lines[i, 3] += kept * surprise
            for k in range(starts[i], starts[i + 1]):
                change[columns[k]] += surprise * values[k]
        scale = len(lines) / (last - first)
        for place in range(first, last):
            i = order[place]
            for k in range(starts[i], starts[i + 1]):
                j = columns[k]
                if taken[j] == now:
                    v = x[j] - step * (scale * change[j] + total[j])
                    if kinked:
                        x[j] = shrink(v, step, a[j], b[j], c[j])
                    else:
                        x[j] = prox(v, step, a[j], b[j], c[j])
                    total[j] += kept * change[j]
                    change[j], taken[j] = 0.0, now + 1
        now += 1
    for e in range(len(x)):
        x[e] = _caught_up(x[e], total[e], now - taken[e], step, prox, kinked, a[e], b[e], c[e])


@subroutine
def _caught_up(
    x: float,
    gradient: float,
    owed: int,
    step: float,
    prox: Any,
    kinked: bool,
    a: float,
    b: float,
    c: float,
) -> float:
    """x after `owed` proximal steps along one gradient."""
    if kinked:
        return _shrunk(x, step * (gradient - a), step * (gradient + b), step * c, owed)
    for _ in range(owed):
        x, before = prox(x - step * gradient, step, a, b, c), x
        if x == before:
            break
    return x


@subroutine
def _shrunk(x: float, low: float, high: float, ridge: float, owed: int) -> float:
    """x ← (x − clip(x, low, high)) / (1 + ridge), `owed` times: at most three straight runs."""
    while owed > 0 and abs(x) < math.inf:
        if low <= x <= high:
            if low <= 0 <= high:
                return 0.0
            x, owed = 0.0, owed - 1
            continue
        sign, drift = (1.0, high) if x > high else (-1.0, -low)
        end = _drifted(sign * x, drift, ridge, owed)
        if not end <= 0:
            return sign * end
        run = sign * x / drift if drift > 0 else math.inf  # the steps until it would reach zero
        if ridge > 0:
            run = math.log1p(ridge * run) / math.log1p(ridge)
        steps = max(int(min(run, owed)), 1)
        x, owed = sign * max(_drifted(sign * x, drift, ridge, steps), 0.0), owed - steps
    return x


@subroutine
def _drifted(x: float, drift: float, ridge: float, steps: int) -> float:
    """x ← (x − drift) / (1 + ridge), `steps` times."""
    if ridge == 0:
        return x - steps * drift
    lost = -math.expm1(-steps * math.log1p(ridge))
    return x - lost * x - lost / ridge * drift
