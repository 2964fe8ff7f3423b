"""The doubly stochastic matrices."""

import attrs
import numpy as np

from proxkit.arrays import Array, Shape, like, to_numpy
from proxkit.errors import InputError
from proxkit.validate import as_count, as_floats, checked
from proxkit_plugins.lmo.direction import checked_direction


@attrs.frozen
class Birkhoff:
    """{X ≥ 0 : every row and column sums to 1}, the hull of the n × n permutation matrices."""

    n: int | None = checked(as_count, None)

    @property
    def shape(self) -> Shape | None:
        return None if self.n is None else (self.n, self.n)

    def lmo(self, direction: Array) -> Array:
        from scipy.optimize import linear_sum_assignment

        direction = checked_direction(direction, self.shape)
        costs = _square("direction", direction)
        vertex = np.zeros_like(costs)
        vertex[linear_sum_assignment(costs)] = 1
        return like(vertex, direction)

    def contains(self, x: Array, tol: float = 1e-8) -> bool:
        matrix = _square("x", as_floats("x", x))
        sums = np.concatenate([matrix.sum(axis=0), matrix.sum(axis=1)])
        return bool(matrix.min() >= -tol and np.abs(sums - 1).max() <= tol)


def _square(name: str, array: Array) -> Array:
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        raise InputError(f"{name} must be a square matrix, but its shape is {tuple(array.shape)}.")
    return to_numpy(array)
