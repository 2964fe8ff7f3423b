"""Shrinking singular values through the Gram matrix, at about half the cost of an SVD.

Squaring loses the small singular values. So only those within a fixed ratio of the largest are
trusted, and the others, unless they vanish anyway, are found again from their own columns.
"""

from collections.abc import Callable

import numpy as np

from proxkit.arrays import Array

# The result's relative error is at most about epsilon over this ratio.
_TRUSTED = 5e-3
# Singular values this far below the largest are round-off by any method.
_NEGLIGIBLE = 1e-17


def shrunk(matrix: Array, function: Callable[[Array], Array]) -> Array | None:
    """The NumPy matrix with this function of its singular values.

    None if their squares are out of range, or if the function favours the small ones, whose
    errors would then stand out in the result.
    """
    wide = matrix.shape[0] < matrix.shape[1]
    tall = (matrix.T if wide else matrix).astype(np.float64, copy=False)
    if not 1e-200 < np.vdot(tall, tall) < 1e200:
        return None
    values, vectors, doubtful = _decomposed(tall, 0.0)
    images, top = function(values), values.item(-1)
    while doubtful and images[:doubtful].any():
        span = vectors[:, :doubtful]
        values[:doubtful], rotation, doubtful = _decomposed(tall @ span, _NEGLIGIBLE * top)
        span[:] = span @ rotation
        images = function(values)
    gains = images / values
    if not gains.item(gains.argmax()) * top <= 4 * images.item(-1):
        return None
    dropped = len(values) - np.count_nonzero(gains)
    if dropped < 16 or gains[:dropped].any():
        roots = vectors * np.sqrt(gains)
    else:
        roots = vectors[:, dropped:] * np.sqrt(gains[dropped:])
    if 3 * roots.shape[1] < 2 * len(values):
        result = tall.dot(roots).dot(roots.T)
    else:
        result = tall.dot(roots.dot(roots.T))
    return (result.T if wide else result).astype(matrix.dtype, copy=False)


def _decomposed(tall: Array, negligible: float) -> tuple[Array, Array, int]:
    """Rising singular values, right vectors, and how many of the first are only upper bounds."""
    squares, vectors = np.linalg.eigh(tall.T.dot(tall))
    floor = max(_TRUSTED**2 * squares.item(-1), negligible**2)
    if squares.item(0) >= floor:
        return np.sqrt(squares), vectors, 0
    doubtful = int(squares.searchsorted(floor)) if floor > negligible**2 else 0
    return np.sqrt(np.maximum(squares, floor)), vectors, doubtful
