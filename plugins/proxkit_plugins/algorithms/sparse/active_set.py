"""The exact minimiser of a quadratic plus kinks, by an active-set method."""

import math

import numpy as np

from proxkit.arrays import Array
from proxkit.compiled import add_multiple, add_rows, in_place_kernel, subroutine
from proxkit.terms.kinks import Kinks
from proxkit_plugins.algorithms.sparse.cholesky import (
    append_column,
    delete_column,
    solve_lower,
    solve_upper,
)

_LAPACK_FROM = 40


def solve_exactly(
    gram: Array,
    kinks: Kinks,
    lams: Array,
    points: Array,
    gradients: Array,
    *,
    chained: bool = True,
    eps: float,
    steps: float,
) -> None:
    """Move each row of `points` to the minimiser of a quadratic + lam · kinks, for its own lam.

    The quadratic has Hessian `gram`, and the rows of `gradients` are its gradients at the points.
    If `chained`, each point starts from the solution before it, and only one gradient is needed.
    """
    width = points.shape[1]
    table = np.empty((4, width))
    table[0], table[1], table[2] = kinks.below, kinks.above, kinks.ridge
    diagonal = gram.diagonal() + lams[-1] * table[2]
    table[3] = np.where(diagonal > 0, diagonal, np.inf) ** -0.5  # puts violations on one scale
    space = np.empty((width, width)), np.empty((10, width)), np.empty((2, width), np.int64)
    ready = _factor_support(gram, lams[0] * table[:3], points[0], eps, space[0], space[2][0])
    _solve_each(gram, table, lams, points, gradients, chained, eps, ready, *space, steps=steps)


def _factor_support(
    gram: Array, bounds: Array, x: Array, eps: float, factor: Array, active: Array
) -> int:
    """Factor a large first support by LAPACK, and return its size; zero leaves it to the kernel."""
    if len(x) < _LAPACK_FROM:
        return 0
    support = np.flatnonzero((x != 0) | (bounds[0] + bounds[1] == 0))
    size, slopes = len(support), np.where(x > 0, bounds[1], bounds[0])[support]
    if size < _LAPACK_FROM or not np.isfinite(slopes).all():
        return 0
    part = gram.copy() if size == len(x) else gram.take(support, axis=0).take(support, axis=1)
    part.flat[:: size + 1] += bounds[2, support]
    try:
        upper = np.linalg.cholesky(part.T, upper=True)
    except np.linalg.LinAlgError:
        return 0
    if not np.all(upper.diagonal() ** 2 > (64 + 8 * size) * eps * part.diagonal()):
        return 0
    factor[:size, :size], active[:size] = upper, support
    return size


@in_place_kernel
def _solve_each(
    gram: Array,
    table: Array,
    lams: Array,
    points: Array,
    gradients: Array,
    chained: bool,
    eps: float,
    ready: int,
    factor: Array,
    scratch: Array,
    indices: Array,
) -> None:
    width = points.shape[1]
    bounds, x, gradient, column = scratch[:3], scratch[3], scratch[4], scratch[5]
    active, weights = indices[0], table[3]
    has_ridge = False
    for j in range(width):
        has_ridge = has_ridge or table[2, j] > 0
    size = ready
    for point in range(len(lams)):
        restart = point == 0 or not chained
        if restart:
            for j in range(width):
                x[j], gradient[j] = points[point, j], gradients[point, j]
        for side in range(3):
            for j in range(width):
                bounds[side, j] = lams[point] * table[side, j]
        if (restart or has_ridge) and not (point == 0 and ready):
            size = 0
            for j in range(width):
                if x[j] == 0:
                    continue
                if weights[j] > 0 and bounds[int(x[j] > 0), j] < math.inf:
                    _admit(gram, bounds[2, j], factor, active, size, j, column, eps)
                    # Several dependent columns would amplify round-off without bound.
                    if factor[size, size] ** 2 > (64 + 8 * size) * eps * (
                        gram[j, j] + bounds[2, j]
                    ):
                        size += 1
                        continue
                add_multiple(gradient, -x[j], gram[j], width)
                x[j] = 0.0
        size = _minimise(gram, weights, factor, scratch, indices, size, eps)
        for j in range(width):
            points[point, j] = x[j]


@subroutine
def _admit(
    gram: Array,
    ridge: float,
    factor: Array,
    active: Array,
    size: int,
    entry: int,
    column: Array,
    eps: float,
) -> None:
    for i in range(size):
        column[i] = gram[entry, active[i]]
    append_column(factor, size, column, gram[entry, entry] + ridge, eps)
    active[size] = entry


@subroutine
def _minimise(
    gram: Array,
    weights: Array,
    factor: Array,
    scratch: Array,
    indices: Array,
    size: int,
    eps: float,
) -> int:
    """Solve on the active entries and admit the worst violator, until there is none."""
    bounds, x, gradient, step = scratch[:3], scratch[3], scratch[4], scratch[5]
    signs, residual, before, noise = scratch[6], scratch[7], scratch[8], scratch[9]
    below, above, ridge = bounds[0], bounds[1], bounds[2]
    active, moved = indices[0], indices[1]
    for j in range(len(x)):
        signs[j], noise[j] = 0.0, 64 * eps * abs(gradient[j])
    for i in range(size):
        j = active[i]
        signs[j] = 1.0 if x[j] > 0 else -1.0
        residual[i] = gradient[j] + ridge[j] * x[j] + (above[j] if x[j] > 0 else -below[j])
    entering = -1
    for _ in range(100 + 20 * len(x)):
        count = size
        for i in range(count):
            moved[i], before[i] = active[i], x[active[i]]
        size = _solve_on_support(bounds, x, signs, residual, step, factor, active, size)
        for i in range(count):
            step[i] = x[moved[i]] - before[i]
        add_rows(gradient, gram, moved, step, count)
        if entering >= 0 and x[entering] == 0:
            noise[entering] = math.inf  # it cannot move, so its violation was round-off
        for j in range(len(x)):
            step[j] = (max(gradient[j] - below[j], -gradient[j] - above[j]) - noise[j]) * weights[j]
        entering, worst = -1, 0.0
        for j in range(len(x)):
            if step[j] > worst and signs[j] == 0:
                entering, worst = j, step[j]
        if entering < 0:
            break
        falls = gradient[entering] > 0
        signs[entering] = -1.0 if falls else 1.0
        residual[size] = gradient[entering] + (-below[entering] if falls else above[entering])
        _admit(gram, ridge[entering], factor, active, size, entering, step, eps)
        size += 1
    return size


@subroutine
def _solve_on_support(
    bounds: Array,
    x: Array,
    signs: Array,
    residual: Array,
    step: Array,
    factor: Array,
    active: Array,
    size: int,
) -> int:
    """Take the Newton step, dropping each entry that reaches its kink on the way."""
    while size > 0:
        for i in range(size):
            step[i] = -residual[i]
        solve_lower(factor, size, step)
        solve_upper(factor, size, step)
        length, leaving = 1.0, -1
        for i in range(size):
            j = active[i]
            has_kink = bounds[0, j] + bounds[1, j] > 0
            if has_kink and signs[j] * (x[j] + length * step[i]) <= 0 and step[i] != 0:
                length, leaving = max(-x[j] / step[i], 0.0), i
        for i in range(size):
            x[active[i]] += length * step[i]
            residual[i] *= 1 - length
        if leaving < 0:
            break
        x[active[leaving]] = signs[active[leaving]] = 0.0
        delete_column(factor, size, leaving)
        size -= 1
        for i in range(leaving, size):
            active[i], residual[i] = active[i + 1], residual[i + 1]
    return size
