"""The top eigenvector of a symmetric matrix, to round-off even when its neighbours crowd it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from proxkit.arrays import Array, to_numpy
from proxkit.linear.threads import serial_scipy
from proxkit.validate import as_array

# Up to these sizes, a full decomposition and then a direct method for one pair are the quickest.
_FULL, _DIRECT = 16, 150
_RESIDUAL = 1e-13


def normalised(direction: Any) -> tuple[Array, Array]:
    """An oracle's validated argument, and a float64 NumPy multiple that is safe to square."""
    direction = as_array("direction", direction)
    matrix = to_numpy(direction).astype(np.float64, copy=False)
    if not 1e-100 < np.vdot(matrix, matrix) < 1e100:
        matrix = matrix / (np.abs(matrix).max() or 1.0)
    return direction, matrix


def top_eigenvector(matrix: Array) -> Array:
    """A unit eigenvector for the largest eigenvalue of a symmetric float64 matrix."""
    vector = _lanczos(matrix.dot, len(matrix), len(matrix) // 4)
    return _directly(matrix) if vector is None else vector


def top_singular_pair(matrix: Array) -> tuple[Array, Array]:
    """Unit vectors u and v that maximise uᵀ M v, for a nonzero M that is `normalised`."""
    rows, columns = matrix.shape
    if rows < columns:
        return top_singular_pair(matrix.T)[::-1]
    right = _lanczos(lambda v: matrix.dot(v).dot(matrix), columns, columns // 4)
    right = _directly(matrix.T @ matrix) if right is None else right
    left = matrix @ right
    return left / math.sqrt(left @ left), right


def _directly(matrix: Array) -> Array:
    """The vector by LAPACK, which reads the lower triangle only."""
    size = len(matrix)
    if size > _FULL:
        from scipy.linalg.lapack import dsyevr

        with serial_scipy(size):
            _, vectors, found, _, failed = dsyevr(
                matrix.T, range="I", il=size, iu=size, lwork=64 * size
            )
        if found == 1 and not failed:  # bisection can miss among exact ties
            return vectors[:, 0]
    return np.linalg.eigh(matrix)[1][:, -1]


def _lanczos(multiply: Callable[[Array], Array], size: int, affordable: int) -> Array | None:
    """The vector by iteration, or None as soon as that promises to exceed the affordable steps."""
    if size <= _DIRECT:
        return None
    basis, tridiagonal = np.empty((affordable + 1, size)), np.zeros((affordable + 1,) * 2)
    start = np.random.default_rng(0).standard_normal(size)
    basis[0], scale = start / math.sqrt(start @ start), 0.0
    for k in range(affordable):
        known, image = basis[: k + 1], multiply(basis[k])
        scale = max(scale, math.sqrt(image @ image))
        overlaps = known @ image
        image -= overlaps @ known
        image -= (known @ image) @ known  # once is not enough when little is left
        coupling = math.sqrt(image @ image)
        tridiagonal[k : k + 2, k] = overlaps[k], coupling
        if k % (5 if k < 30 else 10) == 4 or coupling <= _RESIDUAL * scale:
            weights = _directly(tridiagonal[: k + 1, : k + 1])
            residual = coupling * abs(weights[-1])
            if residual <= _RESIDUAL * scale:
                return weights @ known
            if k > 10 and residual > scale * _RESIDUAL ** ((k / affordable) ** 1.5):
                break
        basis[k + 1] = image / coupling
    return None
