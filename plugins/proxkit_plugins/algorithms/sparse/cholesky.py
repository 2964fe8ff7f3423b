"""A Cholesky factor RᵀR that gains and loses one column at a time, for use inside kernels."""

import math

from proxkit.arrays import Array
from proxkit.compiled import add_multiple, inner_product, lanes_product, subroutine


@subroutine
def solve_lower(factor: Array, size: int, vector: Array) -> None:
    """vector ← R⁻ᵀ vector."""
    for i in range(size):
        if vector[i] != 0:
            vector[i] /= factor[i, i]
            add_multiple(vector[i + 1 :], -vector[i], factor[i, i + 1 :], size - i - 1)


@subroutine
def solve_upper(factor: Array, size: int, vector: Array) -> None:
    """vector ← R⁻¹ vector."""
    for i in range(size - 1, -1, -1):
        known = lanes_product(factor[i, i + 1 : size], vector[i + 1 : size])
        vector[i] = (vector[i] - known) / factor[i, i]


@subroutine
def append_column(factor: Array, size: int, column: Array, diagonal: float, eps: float) -> None:
    """Grow the matrix by `column` and `diagonal`, overwriting `column`.

    A dependent column gets a tiny pivot, which turns the next Newton step along the null space.
    """
    solve_lower(factor, size, column)
    for i in range(size):
        factor[i, size] = column[i]
    pivot = diagonal - inner_product(column[:size], column[:size])
    factor[size, size] = math.sqrt(max(pivot, 32 * eps * diagonal))


@subroutine
def delete_column(factor: Array, size: int, place: int) -> None:
    """Remove one row and column of the matrix, and restore the triangle by rotations."""
    for i in range(size):
        row = factor[i, max(place, i - 1) : size]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(place, size - 1):
        upper, lower = factor[i, i : size - 1], factor[i + 1, i : size - 1]
        length = math.sqrt(upper[0] * upper[0] + lower[0] * lower[0])
        cosine, sine = upper[0] / length, lower[0] / length
        for j in range(len(upper)):
            above, below = upper[j], lower[j]
            upper[j] = cosine * above + sine * below
            lower[j] = cosine * below - sine * above
