"""One slice of the variable, or a sum of slices, for problems in several blocks."""

import functools
import math
import operator
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Shape, zeros
from proxkit.calculus.slices import as_index, coverage, indexed_shape
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.linear.solve import Solver
from proxkit.terms.forwarding import only_if
from proxkit.validate import as_shape, checked
from proxkit_plugins.operators.base import NamedOperator, as_coefficients


@attrs.frozen(eq=False)
class Block(NamedOperator):
    """x → x[index], or Σ x[i] over a list of indices. An index is made of integers and slices."""

    shape: Shape = checked(as_shape)
    index: Any = attrs.field(default=...)

    def __attrs_post_init__(self) -> None:
        shapes = {indexed_shape(self.shape, index) for index in self._indices}
        if len(shapes) != 1:
            raise InputError(f"index must give blocks of one shape, but gives {sorted(shapes)}.")

    @cached
    def _indices(self) -> list[Any]:
        listed = self.index if isinstance(self.index, list | range) else [self.index]
        return [as_index("index", index, self.shape) for index in listed]

    @property
    def input_shape(self) -> Shape:
        return self.shape

    @cached
    def output_shape(self) -> Shape:
        return indexed_shape(self.shape, self._indices[0])

    def _apply(self, x: Array) -> Array:
        return functools.reduce(operator.add, (x[index] for index in self._indices))

    def _adjoint(self, u: Array) -> Array:
        whole = zeros(self.shape, u)
        for index in self._indices:
            whole[index] += u
        return whole

    @cached
    def _overlap(self) -> int:
        """The most slices that share one entry."""
        return int(np.max(coverage(self.shape, self._indices)))

    @property
    def frame_bound(self) -> float | None:
        """The c of A Aᵀ = c·I, which holds when the slices are disjoint."""
        return float(len(self._indices)) if self._overlap == 1 else None

    def norm_bound(self) -> float:
        return math.sqrt(len(self._indices) * self._overlap)

    @only_if(lambda self: self.frame_bound is not None)
    def normal_solver(self, shift: float, weight: float) -> Solver:
        """In closed form: AᵀA is a multiple of the projection that averages the slices."""
        shift, weight = as_coefficients(shift, weight)
        count = len(self._indices)

        def solve(b: Array) -> Array:
            mean, x = self._apply(b) / count, b / shift
            shared = mean / (shift + weight * count)
            for index in self._indices:
                x[index] = (b[index] - mean) / shift + shared
            return x

        return solve
