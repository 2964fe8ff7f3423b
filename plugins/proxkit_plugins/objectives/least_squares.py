"""The squared loss."""

from collections.abc import Callable
from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, dot, namespace
from proxkit.terms.loss import DataFit, RowLoss, as_targets, data_fit


def _slope(z: float, y: float, unused: float) -> float:
    return z - y


@attrs.frozen(eq=False)
class Squared(RowLoss):
    """(z − y)² / 2 for each row."""

    quadratic = True
    max_curvature = 1.0

    def losses(self, z: Array) -> Array:
        return (z - self.y) ** 2 / 2

    def value(self, z: Array) -> Scalar:
        if not (isinstance(self.weights, float) and z.ndim == self.y.ndim):
            return self.total(self.losses(z))
        residual = z - self.y
        return self.weights / 2 * dot(residual, residual)

    def slopes(self, z: Array) -> Array:
        return z - self.y

    def curvatures(self, z: Array) -> Array:
        return namespace(z).ones_like(z)

    def conjugates(self, s: Array) -> Array:
        return s * (s / 2 + self.y)

    def scalar_slope(self) -> tuple[Callable[[float, float, float], float], float]:
        return _slope, 0.0

    def fenchel_gap(self, z: Array, u: Array) -> Scalar:
        return self.value(z - u / self.weights)

    def prox(self, v: Array, step: float) -> Array:
        pull = step * self.weights
        return (v + pull * self.y) / (1 + pull)


def least_squares(X: Any, y: Any, *, reduction: str = "mean", sample_weight: Any = None) -> DataFit:
    """‖X w − y‖² / (2n). `y` may be a matrix, and a single column counts as a vector."""
    return data_fit(Squared, X, as_targets(y), reduction, sample_weight)
