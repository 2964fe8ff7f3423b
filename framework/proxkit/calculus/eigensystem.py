"""All the eigenvalues of a symmetric matrix, and only those eigenvectors that are asked for."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from proxkit.arrays import Array
from proxkit.linear.threads import serial_scipy

# Up to this size a third of NumPy's time is overhead, so LAPACK is called directly.
_TINY = 20
# Below this size the vectors cost too little to be worth sparing.
_STAGED = 128

Vectors = Callable[[int, int], Array]


def eigensystem(matrix: Array, function: Callable[[Array], Array]) -> tuple[Array, Vectors]:
    """The rising eigenvalues of a float64 matrix, and a map from (start, stop) to their vectors.

    It is quickest at giving the vectors of the values that `function` does not send to zero.
    """
    size = len(matrix)
    if size < _STAGED:
        values, vectors = _whole(matrix)
        return values, lambda start, stop: vectors[:, start:stop]
    with serial_scipy(size):
        values, vectors_of = _staged(matrix, function)

    def serial_vectors_of(start: int, stop: int) -> Array:
        with serial_scipy(size):
            return vectors_of(start, stop)

    return values, serial_vectors_of


def _whole(matrix: Array) -> tuple[Array, Array]:
    if len(matrix) <= _TINY:
        values, vectors, failed = _dsyev()(matrix)
        if not failed:
            return values, vectors
    return np.linalg.eigh(matrix)


@functools.cache
def _dsyev() -> Any:
    from scipy.linalg.lapack import dsyev

    return dsyev


def _staged(matrix: Array, function: Callable[[Array], Array]) -> tuple[Array, Vectors]:
    """By reduction to a tridiagonal matrix, whose vectors are carried back only on demand."""
    from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal, lapack

    size = len(matrix)
    reflectors, diagonal, beside, scales, _ = lapack.dsytrd(matrix.T, lower=1, lwork=32 * size)
    # A leading block's eigenvalues are those that Lanczos finds: a cheap sketch of the spectrum.
    few = size // 8
    sketch = eigvalsh_tridiagonal(diagonal[:few], beside[: few - 1], lapack_driver="sterf")
    if 3 * np.count_nonzero(function(np.pad(sketch, (size - few, 0), "edge"))) <= few:
        values, every = eigvalsh_tridiagonal(diagonal, beside, lapack_driver="sterf"), None
    else:
        values, every = eigh_tridiagonal(diagonal, beside)

    def vectors_of(start: int, stop: int) -> Array:
        if start == stop:
            return np.zeros((size, 0))
        if every is not None:
            own = every[:, start:stop]
        elif (
            stop - start > few
            or (own := _some_vectors(diagonal, beside, values, start, stop)) is None
        ):
            own = eigh_tridiagonal(diagonal, beside)[1][:, start:stop]
        rest = lapack.dormqr("L", "N", reflectors[1:, :-1], scales, own[1:], 64 * size + 4160)[0]
        return np.concatenate([own[:1], rest])

    return values.copy(), vectors_of


def _some_vectors(diagonal: Array, beside: Array, values: Array, start: int, stop: int) -> Array:
    """Eigenvectors of a tridiagonal matrix by inverse iteration, or None if that fails."""
    from scipy.linalg import lapack

    size, scale = len(values), np.abs(values).max()
    if not scale:
        return None
    one_block = np.ones(size, np.int32), np.full(size, size, np.int32)
    shifts = values[start:stop] / scale
    vectors, failed = lapack.dstein(diagonal / scale, beside / scale, shifts, *one_block)
    residual = (diagonal[:, None] / scale - shifts) * vectors
    residual[1:] += beside[:, None] / scale * vectors[:-1]
    residual[:-1] += beside[:, None] / scale * vectors[1:]
    return vectors if not failed and np.abs(residual).max() <= 1e-14 else None


def leading_zeros(values: Array) -> int:
    """The number of zeros before the first entry that is not."""
    (used,) = values.nonzero()
    return int(used[0]) if len(used) else len(values)
