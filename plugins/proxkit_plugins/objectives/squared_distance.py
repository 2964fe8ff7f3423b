"""Half the squared distance to a point."""

import attrs

from proxkit.arrays import Array, Scalar, Shape, dot, like, namespace, to_numpy
from proxkit.validate import as_array, checked


@attrs.frozen(eq=False)
class SquaredDistance:
    """½‖x − y‖², for `y` of any shape. A single number stands for every entry."""

    y: Array = checked(as_array)

    quadratic = True
    separable = True

    @property
    def shape(self) -> Shape | None:
        return tuple(self.y.shape) or None

    @property
    def template(self) -> Array | None:
        return self.y if self.y.ndim else None

    def value(self, x: Array) -> Scalar:
        residual = self.gradient(x)
        return dot(residual, residual) / 2

    def gradient(self, x: Array) -> Array:
        return x - like(self.y, x)

    def lipschitz(self) -> float:
        return 1.0

    def curvature(self, x: Array) -> Array:
        return namespace(x).ones_like(x)

    def conjugate(self, u: Array) -> Scalar:
        return dot(u, u / 2 + like(self.y, u))

    def fenchel_gap(self, x: Array, u: Array) -> Scalar:
        mismatch = self.gradient(x) - u
        return dot(mismatch, mismatch) / 2

    def prox(self, v: Array, step: float) -> Array:
        step = float(step)
        return (v + step * like(self.y, v)) / (1 + step)

    def restrict(self, entries: Array, shape: Shape) -> "SquaredDistance":
        return SquaredDistance(to_numpy(self.y).reshape(-1)[entries]) if self.y.ndim else self
