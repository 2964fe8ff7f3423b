"""A block's quadratic model, in the forms that different solvers take."""

from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Shape
from proxkit.linear.solve import pseudo_inverse
from proxkit.terms.compose import Composed, is_sharded
from proxkit.terms.fit import FitEvaluation
from proxkit_plugins.algorithms.sparse.block import Block


class Elimination:
    """Solves for unpenalised entries in closed form: an intercept then slows no iteration."""

    def __init__(self, gram: Array, gradient: Array, free: Array) -> None:
        self._gram, self._gradient, self._free = gram, gradient, free
        self._inverse = pseudo_inverse(gram[np.ix_(free, free)]) if len(free) else None

    def reduced(self) -> tuple[Array, Array]:
        """The model in the other entries. The free ones keep their places, with nothing to do."""
        gram, gradient, free = self._gram, self._gradient, self._free
        if self._inverse is None:
            return gram, gradient.copy()
        response = gram[:, free] @ self._inverse
        gram, gradient = gram - response @ gram[free], gradient - response @ gradient[free]
        gram[free] = gram[:, free] = gradient[free] = 0
        spanned = gram.diagonal() <= 1e-14 * self._gram.diagonal()
        gram[spanned] = gram[:, spanned] = gradient[spanned] = 0
        return gram, gradient

    def completed(self, x: Array, y: Array) -> Array:
        if self._inverse is not None:
            free = self._free
            y[free] -= self._inverse @ (self._gradient[free] + self._gram[free] @ (y - x))
        return y


@attrs.frozen
class GramModel:
    """The model as an objective, through its Gram matrix."""

    gram: Array
    centre: Array
    slope: Array

    def value(self, x: Array) -> float:
        return float((x - self.centre) @ (self.slope + self.gradient(x))) / 2

    def gradient(self, x: Array) -> Array:
        return self.slope + self.gram @ (x - self.centre)


def product_model(block: Block, at: FitEvaluation) -> Any:
    """The model as an objective of the block's values, through products with its columns."""
    if is_sharded(block.fit):
        return GramModel(_Hessian(block, at), block.values(at.x), block.values(at.gradient))
    columns = _BlockColumns(block, at.x.shape)
    return Composed(_Expansion(at), columns, -columns.apply(block.values(at.x)))


@attrs.frozen
class _Hessian:
    block: Block
    at: FitEvaluation

    def __matmul__(self, values: Array) -> Array:
        return self.block.values(self.at.hessian_times(self.block.spread(values, self.at.x.shape)))


@attrs.frozen
class _BlockColumns:
    block: Block
    shape: Shape

    def apply(self, values: Array) -> Array:
        return self.block.fit.operator.apply(self.block.spread(values, self.shape))

    def adjoint(self, u: Array) -> Array:
        return self.block.values(self.block.fit.operator.adjoint(u))


@attrs.frozen
class _Expansion:
    """The loss to second order, as a function of the change in the predictions."""

    at: FitEvaluation

    @property
    def quadratic(self) -> bool:
        return self.at.coupling is None

    def value(self, shift: Array) -> float:
        return float(np.vdot(shift, self.at.slopes + self.gradient(shift))) / 2

    def gradient(self, shift: Array) -> Array:
        return self.at.slopes + self.at.weighted(shift)

    def curvature(self, shift: Array) -> Array:
        return self.at.curvature
