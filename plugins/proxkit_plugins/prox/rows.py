"""Sums over the rows of a matrix, and their shrinkage, fast even when the rows are very short."""

import math

import numpy as np

from proxkit.arrays import Array, like, namespace
from proxkit.compiled import compiled_as, reordering_kernel
from proxkit_plugins.prox.arithmetic import larger, sqrt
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
    return larger(lengths - thresholds, 0.0) / (lengths + _TINY)


def scale_rows(rows: Array, factors: Array) -> Array:
    factors = like(factors, rows)
    if not (isinstance(rows, np.ndarray) and rows.shape[1] <= _NARROW and len(rows) > 200):
        return rows * factors[:, None]
    scaled = np.empty_like(rows)
    for column in range(rows.shape[1]):
        np.multiply(rows[:, column], factors, out=scaled[:, column])
    return scaled


def _shrink_rows_loop(rows: Array, step: float, slopes: Array) -> Array:
    size, width = rows.shape
    result = np.empty_like(rows)
    own = min(len(slopes) - 1, 1)  # whether each row has a slope of its own
    if width == 2:  # a constant width lets the compiler vectorise across rows
        for i in range(size):
            a, b = np.float64(rows[i, 0]), np.float64(rows[i, 1])
            length = math.sqrt(a * a + b * b)
            factor = max(length - step * (slopes[i] if own else slopes[0]), 0.0) / (length + _TINY)
            result[i, 0], result[i, 1] = factor * a, factor * b
        return result
    for i in range(size):
        square = 0.0
        for j in range(width):
            square += np.float64(rows[i, j]) ** 2
        length = math.sqrt(square)
        factor = max(length - step * slopes[own * i], 0.0) / (length + _TINY)
        for j in range(width):
            result[i, j] = factor * rows[i, j]
    return result


@compiled_as(_shrink_rows_loop)
def _shrink_rows(rows: Array, step: float, slopes: Array) -> Array:
    lengths = sqrt(row_squares(rows))
    return scale_rows(rows, shrinkage(lengths, step * like(slopes, lengths)))


@reordering_kernel
def _shrink_rows_on_host(rows: Array, step: float, slopes: Array) -> Array:
    return _shrink_rows(rows, step, slopes)


def shrink_rows(rows: Array, step: float, slopes: Array) -> Array:
    """Each row shortened by step · slope, where `slopes` has one for each row or one for all."""
    if not isinstance(rows, np.ndarray):
        return _shrink_rows(rows, step, slopes)
    return _shrink_rows_on_host(rows, step, slopes, steps=4 * rows.size)
