"""Sums over the rows of a matrix, and their shrinkage, fast even when the rows are very short."""

import math

import numpy as np

from proxkit.arrays import Array, like, namespace
from proxkit.compiled import compiled_as, reordering_kernel, subroutine
from proxkit_plugins.prox.arithmetic import positive_part, soft, sqrt
from proxkit_plugins.prox.vectors import double

# NumPy pays for each row that it reduces or broadcasts over; up to this width, go by columns.
_NARROW = 4
_TINY = 1e-300


def as_rows(x: Array) -> Array:
    """`x` as a matrix with a row for each index of its first axis."""
    return x if x.ndim == 2 else namespace(x).reshape(x, (x.shape[0], -1))


def row_sums(rows: Array) -> Array:
    if rows.shape[1] > _NARROW:
        return namespace(rows).sum(rows, axis=1)
    sums = rows[:, 0]
    for column in range(1, rows.shape[1]):
        sums = sums + rows[:, column]
    return sums


def row_squares(rows: Array) -> Array:
    """The squared length of each row, in double precision."""
    rows = double(rows)
    if rows.shape[1] > _NARROW and isinstance(rows, np.ndarray):
        return np.einsum("ij,ij->i", rows, rows)
    return row_sums(rows * rows)


def shrinkage(lengths: Array, thresholds: Array | float) -> Array:
    """The factors that shorten vectors by their thresholds, or to zero."""
    return positive_part(lengths - thresholds) / (lengths + _TINY)


def scale_rows(rows: Array, factors: Array) -> Array:
    factors = like(factors, rows)
    if not (isinstance(rows, np.ndarray) and rows.shape[1] <= _NARROW and len(rows) > 200):
        return rows * factors[:, None]
    scaled = np.empty_like(rows)
    for column in range(rows.shape[1]):
        np.multiply(rows[:, column], factors, out=scaled[:, column])
    return scaled


@subroutine
def _softened(entry: float, reach: float) -> float:
    value = float(np.float64(entry))
    return value - min(max(value, -reach), reach)


@subroutine
def _factor(square: float, threshold: float) -> float:
    length = math.sqrt(square)
    return max(length - threshold, 0.0) / (length + _TINY)


def _shrink_rows_loop(rows: Array, step: float, slopes: Array, reach: float) -> Array:
    size, width = rows.shape
    result = np.empty_like(rows)
    shared = len(slopes) == 1
    if width == 2 and reach == 0:  # a constant width lets the compiler vectorise across rows
        for i in range(size):
            a, b = np.float64(rows[i, 0]), np.float64(rows[i, 1])
            factor = _factor(a * a + b * b, step * (slopes[0] if shared else slopes[i]))
            result[i, 0], result[i, 1] = factor * a, factor * b
        return result
    for i in range(size):
        square = 0.0
        for j in range(width):
            square += _softened(rows[i, j], reach) ** 2
        factor = _factor(square, step * (slopes[0] if shared else slopes[i]))
        for j in range(width):
            result[i, j] = factor * _softened(rows[i, j], reach)
    return result


@compiled_as(_shrink_rows_loop)
def _shrink_rows(rows: Array, step: float, slopes: Array, reach: float) -> Array:
    rows = soft(rows, reach) if reach else rows
    lengths = sqrt(row_squares(rows))
    return scale_rows(rows, shrinkage(lengths, step * like(slopes, lengths)))


@reordering_kernel
def _shrink_rows_on_host(rows: Array, step: float, slopes: Array, reach: float) -> Array:
    return _shrink_rows(rows, step, slopes, reach)


def shrink_rows(rows: Array, step: float, slopes: Array, reach: float) -> Array:
    """Each entry moved towards zero by `reach`, and then each row shortened by step · slope.

    `slopes` is a NumPy vector, with one for each row or one for all.
    """
    if not isinstance(rows, np.ndarray):
        return _shrink_rows(rows, step, slopes, reach)
    return _shrink_rows_on_host(rows, step, slopes, reach, steps=4 * rows.size)
