"""Shrinking singular values through the Gram matrix, at a fraction of the cost of an SVD.

Squaring loses the small singular values. So only those within a fixed ratio of the largest are
trusted, and the others, unless they vanish anyway, are found again from their own columns.
"""

import math
from collections.abc import Callable

import numpy as np

from proxkit.arrays import Array
from proxkit.calculus.eigensystem import Vectors, eigensystem, leading_zeros

# The result's relative error is at most about epsilon over this ratio.
_TRUSTED = 5e-3
# Singular values this far below the largest are round-off by any method.
_NEGLIGIBLE = 1e-17
# From this many columns on, a look ahead or a second pass costs little beside an SVD.
_LARGE = 48
# Below this many, even one more call of the function is a large share of the time.
_SMALL = 16

Function = Callable[[Array], Array]


def shrunk(matrix: Array, function: Function) -> Array | None:
    """The NumPy matrix with this function of its singular values.

    None where an SVD is the better way: the squares are out of range, most values would have to
    be found again, or the function favours the small ones, whose errors would then stand out.
    """
    wide = matrix.shape[0] < matrix.shape[1]
    tall = (matrix.T if wide else matrix).astype(np.float64, copy=False)
    rows, columns = tall.shape
    entries = tall.ravel("K")
    energy = float(np.vdot(entries, entries))
    if not 1e-200 < energy < 1e200:
        return None
    if columns >= _SMALL and rows < 2 * columns and _is_steep(tall, energy, function):
        return None
    values, vectors_of, doubtful = _decomposed(tall, function, 0.0)
    images, top, vectors = function(values), values.item(-1), None
    while doubtful and images[:doubtful].any():
        if columns < _LARGE:
            return None
        vectors = vectors_of(0, columns) if vectors is None else vectors
        span = vectors[:, :doubtful]
        values[:doubtful], rotation, doubtful = _decomposed(tall @ span, abs, _NEGLIGIBLE * top)
        span[:] = span @ rotation(0, span.shape[1])
        images = function(values)
    gains = images / values
    if not gains.item(gains.argmax()) * top <= 4 * images.item(-1):
        return None
    first = leading_zeros(gains) if columns >= _LARGE else 0
    kept = vectors_of(first, columns) if vectors is None else vectors[:, first:]
    result = _rebuilt(tall, kept, gains[first:])
    return (result.T if wide else result).astype(matrix.dtype, copy=False)


def _rebuilt(tall: Array, vectors: Array, gains: Array) -> Array:
    """tall · V diag(gains) Vᵀ, in the order that costs least."""
    columns, kept = vectors.shape
    if columns < _LARGE or 3 * kept < 2 * columns:
        return tall.dot(vectors * gains).dot(vectors.T)
    roots = vectors * np.sqrt(gains)
    return tall.dot(roots.dot(roots.T))


def _decomposed(tall: Array, function: Function, negligible: float) -> tuple[Array, Vectors, int]:
    """Rising singular values, right vectors, and how many of the first are only upper bounds."""
    squares, vectors_of = eigensystem(tall.T.dot(tall), lambda s: function(np.sqrt(abs(s))))
    floor = max(_TRUSTED**2 * squares.item(-1), negligible**2)
    if squares.item(0) >= floor:
        return np.sqrt(squares), vectors_of, 0
    doubtful = int(squares.searchsorted(floor)) if floor > negligible**2 else 0
    return np.sqrt(np.maximum(squares, floor)), vectors_of, doubtful


def _is_steep(tall: Array, energy: float, function: Function) -> bool:
    """A guess that a few values dwarf the rest and the rest still count.

    A small matrix is taken to have such values, since looking costs too much beside its SVD.
    """
    columns = tall.shape[1]
    share = _leading_share(tall, energy) if columns >= _LARGE else 0.25
    if columns >= _LARGE and share * columns < 16:
        return False
    top = math.sqrt(share * energy)
    guess = np.full(columns, _TRUSTED * top)
    guess[-1] = top
    return bool(function(guess)[0])


def _leading_share(tall: Array, energy: float) -> float:
    """About the largest squared singular value over their sum, by power iteration."""
    vector = np.cos(np.arange(tall.shape[1]) ** 2.0)
    for _ in range(3):
        vector = tall.dot(vector / math.sqrt(vector.dot(vector) or 1.0)).dot(tall) / energy
    return math.sqrt(vector.dot(vector))
