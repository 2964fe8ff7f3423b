"""Stochastic proximal steps on a linear model, for all three estimators.

`lines` holds each row's target, weight, offset and remembered slope, and `total` the gradient that
those slopes add up to. With both at zero the steps are plain; `learns` renews them as SAGA does.
`table` has the prox's three parameters for each entry: with `kinked`, those of `Kinks`.

A step is taken in two parts: the batch's own share, which is as sparse as its rows, and then a
proximal step along `total`, which is the same for many steps on end.
"""

import math
from typing import Any

import numpy as np

from proxkit.arrays import Array
from proxkit.compiled import kernel, subroutine
from proxkit.terms.kinks import shrink

# Shuffled rows are read early, this many at a time, so that their delays in memory overlap. Each
# loop returns a sum of what it read, only to stop the compiler from dropping those reads.
_DENSE_AHEAD, _SPARSE_AHEAD = 4, 32
# Stands in for an infinite slope, so that zero steps along it come to zero.
_HUGE = 1e290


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
) -> float:
    width, kept, fetched = len(x), 1.0 if learns else 0.0, 0.0
    surprises = np.zeros(batch)
    a, b, c = table[0], table[1], table[2]
    has_ridge = c.any()
    for first in range(0, len(order), batch):
        size = min(batch, len(order) - first)
        for member in range(size):
            i = order[first + member]
            if (first + member) % _DENSE_AHEAD == 0:
                for place in range(first + member, min(first + member + _DENSE_AHEAD, len(order))):
                    fetched += lines[order[place], 0]
                    for j in range(0, width, 8):
                        fetched += matrix[order[place], j]
            # Four sums keep the processor busy, in an order that never varies.
            z0 = z1 = z2 = z3 = 0.0
            for quarter in range(width // 4):
                z0 += matrix[i, 4 * quarter] * x[4 * quarter]
                z1 += matrix[i, 4 * quarter + 1] * x[4 * quarter + 1]
                z2 += matrix[i, 4 * quarter + 2] * x[4 * quarter + 2]
                z3 += matrix[i, 4 * quarter + 3] * x[4 * quarter + 3]
            for j in range(width - width % 4, width):
                z0 += matrix[i, j] * x[j]
            z = (z0 + z1) + (z2 + z3) + lines[i, 2]
            surprises[member] = lines[i, 1] * slope(z, lines[i, 0], parameter) - lines[i, 3]
        for member in range(size):
            i, learnt = order[first + member], kept * surprises[member]
            push = step * (len(lines) / size - kept) * surprises[member]
            lines[i, 3] += learnt
            for j in range(width):
                x[j] -= push * matrix[i, j]
                total[j] += learnt * matrix[i, j]
        if not kinked:
            for j in range(width):
                x[j] = prox(x[j] - step * total[j], step, a[j], b[j], c[j])
        elif has_ridge:  # a direct call can be vectorised
            for j in range(width):
                x[j] = shrink(x[j] - step * total[j], step, a[j], b[j], c[j])
        else:  # and this one needs no division
            for j in range(width):
                x[j] = shrink(x[j] - step * total[j], step, a[j], b[j], 0.0)
    return fetched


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
) -> float:
    """An entry's proximal steps wait until a row needs it."""
    starts, columns, values = matrix
    kept, fetched, ridge = 1.0 if learns else 0.0, 0.0, table[2].max() if kinked else 0.0
    surprises, taken = np.zeros(batch), np.zeros(len(x), np.int64)
    spans = np.zeros(len(order) // batch + 2)  # k steps shrink as one step this many times as long
    a, b, c = table[0], table[1], table[2]
    now = 0
    for first in range(0, len(order), batch):
        size = min(batch, len(order) - first)
        if now % _SPARSE_AHEAD == 0:
            for place in range(first, min(first + _SPARSE_AHEAD, len(order))):
                i = order[place]
                fetched += lines[i, 0]
                for k in range(starts[i], starts[i + 1], 8):
                    fetched += values[k] + columns[k]
        for member in range(size):
            i = order[first + member]
            z = lines[i, 2]
            for k in range(starts[i], starts[i + 1]):
                j = columns[k]
                owed, taken[j] = now - taken[j], now
                entry, span = x[j], spans[owed]
                low = max(step * (total[j] - a[j]), -_HUGE)
                high = min(step * (total[j] + b[j]), _HUGE)
                left = entry - span * step * ridge * entry
                # Unless it passes through zero and goes on, one long step does, with no branch.
                turns = (low > 0) & (entry > low) & (left < span * high)
                turns |= (high < 0) & (entry < high) & (left > span * low)
                if turns | (c[j] != ridge) | (not kinked):
                    entry = _caught_up(entry, total[j], owed, step, prox, kinked, a[j], b[j], c[j])
                else:
                    entry = left - min(max(left, span * low), span * high)
                x[j] = entry
                z += values[k] * entry
            surprises[member] = lines[i, 1] * slope(z, lines[i, 0], parameter) - lines[i, 3]
        for member in range(size):
            i, learnt = order[first + member], kept * surprises[member]
            push = step * (len(lines) / size - kept) * surprises[member]
            lines[i, 3] += learnt
            for k in range(starts[i], starts[i + 1]):
                j, value = columns[k], values[k]
                x[j] -= push * value
                total[j] += learnt * value
        now += 1
        spans[now] = (spans[now - 1] + 1) / (1 + step * ridge)
    for e in range(len(x)):
        x[e] = _caught_up(x[e], total[e], now - taken[e], step, prox, kinked, a[e], b[e], c[e])
    return fetched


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
