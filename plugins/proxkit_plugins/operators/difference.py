"""Finite differences along one axis."""

import math

import attrs
import numpy as np

from proxkit.arrays import Array, Shape, like, to_numpy, zeros
from proxkit.errors import InputError
from proxkit.linear.solve import Solver
from proxkit.validate import as_count, as_number, as_shape, checked
from proxkit_plugins.operators.base import NamedOperator, along, as_coefficients


@attrs.frozen
class Difference(NamedOperator):
    """x → x[i + 1] − x[i] along `axis`, taken `order` times, which shortens that axis."""

    shape: Shape = checked(as_shape)
    order: int = checked(as_count, 1)
    axis: int = attrs.field(default=-1)

    def __attrs_post_init__(self) -> None:
        rank = len(self.shape)
        if as_number("axis", self.axis) not in range(-rank, rank):
            raise InputError(f"axis is {self.axis}, but shape {self.shape} has no such axis.")
        object.__setattr__(self, "axis", int(self.axis) % rank)
        if self.order >= self._length:
            wanted = f"less than the axis's length, {self._length}"
            raise InputError(f"order must be {wanted}, but it is {self.order}.")

    @property
    def _length(self) -> int:
        return self.shape[self.axis]

    def _shortened(self, by: int) -> Shape:
        return (*self.shape[: self.axis], self._length - by, *self.shape[self.axis + 1 :])

    @property
    def input_shape(self) -> Shape:
        return self.shape

    @property
    def output_shape(self) -> Shape:
        return self._shortened(self.order)

    def _apply(self, x: Array) -> Array:
        ahead, behind = along(self.axis, 1, None), along(self.axis, None, -1)
        for _ in range(self.order):
            x = x[ahead] - x[behind]
        return x

    def _adjoint(self, u: Array) -> Array:
        for left in reversed(range(self.order)):
            longer = zeros(self._shortened(left), u)
            add_difference_adjoint(longer, u, self.axis)
            u = longer
        return u

    def norm_bound(self) -> float:
        """Exact for the first order. Each further difference acts on a shorter axis."""
        tops = (path_eigenvalue(n - 1, n) for n in range(self._length, 1, -1)[: self.order])
        return math.sqrt(math.prod(tops))

    def normal_solver(self, shift: float, weight: float) -> Solver:
        """By a banded Cholesky factor, in time linear in the length."""
        from scipy.linalg import lapack

        shift, weight = as_coefficients(shift, weight)
        bands = weight * self._gram_bands()
        bands[0] += shift
        tridiagonal = self.order == 1
        *factor, failed = (
            lapack.dpttrf(bands[0], bands[1, :-1]) if tridiagonal else lapack.dpbtrf(bands, lower=1)
        )
        if failed:
            raise InputError(f"shift = {shift} is lost in round-off beside weight = {weight}.")

        def solve(b: Array) -> Array:
            lines = np.moveaxis(to_numpy(b), self.axis, -1)
            columns = lines.reshape(-1, self._length).T
            if tridiagonal:
                solved, _ = lapack.dpttrs(*factor, columns)
            else:
                solved, _ = lapack.dpbtrs(*factor, columns, lower=1)
            return like(np.moveaxis(solved.T.reshape(lines.shape), -1, self.axis), b)

        return solve

    def _gram_bands(self) -> Array:
        """The diagonal of DᵀD and those below it, as LAPACK stores them."""
        order, rows = self.order, self._length - self.order
        stencil = [(-1.0) ** k * math.comb(order, k) for k in range(order + 1)]
        bands = np.zeros((order + 1, self._length))
        for first in range(order + 1):
            for second in range(first, order + 1):
                bands[second - first, first : first + rows] += stencil[first] * stencil[second]
        return bands


def add_difference_adjoint(target: Array, u: Array, axis: int) -> None:
    """Add to `target` the adjoint of one difference along `axis`, applied to `u`."""
    target[along(axis, 1, None)] += u
    target[along(axis, None, -1)] -= u


def path_eigenvalue(frequency: Array | int, length: int) -> Array:
    """The eigenvalue of DᵀD, for one difference D, at a frequency of the cosine transform."""
    return 4 * np.sin(np.pi / 2 * frequency / length) ** 2
