"""Matrices with orthonormal columns."""

import math

import attrs

from proxkit.arrays import Array, Scalar, namespace
from proxkit.calculus.singular_values import SingularValueFunction


@attrs.frozen
class Signs:
    """The indicator of |xᵢ| = 1 for every i."""

    convex = False
    indicator = True

    def value(self, x: Array) -> Scalar:
        return 0.0 if namespace(x).all(abs(x) == 1) else math.inf

    def prox(self, v: Array, step: float) -> Array:
        xp = namespace(v)
        return xp.copysign(xp.ones_like(v), v)


@attrs.frozen(eq=False)
class Stiefel(SingularValueFunction):
    """The indicator of XᵀX = I, or of XXᵀ = I for a wide X. It is not convex."""

    inner: Signs = attrs.field(default=Signs(), init=False, repr=False)

    def prox(self, v: Array, step: float) -> Array:
        """The polar factor, which weighs every singular vector alike and so needs a full SVD."""
        return self.mapped(v, lambda values: self.inner.prox(values, step))
