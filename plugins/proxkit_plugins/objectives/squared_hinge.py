"""The squared hinge loss."""

from collections.abc import Callable
from typing import Any

import attrs

from proxkit.arrays import Array, namespace, positive_part
from proxkit.terms.loss import DataFit, data_fit
from proxkit_plugins.objectives.entropy import edge_slack, infinite_unless
from proxkit_plugins.objectives.labels import LabelLoss, as_signs


@attrs.frozen(eq=False)
class SquaredHinge(LabelLoss):
    """max(0, 1 − y·z)² for each row, with y = ±1."""

    max_curvature = 2.0

    def _shortfall(self, z: Array) -> Array:
        return positive_part(1 - self.y * z)

    def losses(self, z: Array) -> Array:
        return self._shortfall(z) ** 2

    def slopes(self, z: Array) -> Array:
        return -2 * self.y * self._shortfall(z)

    def curvatures(self, z: Array) -> Array:
        return 2 * namespace(z).astype(self.y * z < 1, z.dtype)

    def conjugates(self, s: Array) -> Array:
        signed = self.y * s
        return infinite_unless(signed <= edge_slack(self, 1), signed * (1 + signed / 4))

    def scalar_slope(self) -> tuple[Callable[[float, float, float], float], float]:
        return _slope, 0.0


def _slope(z: float, y: float, unused: float) -> float:
    return -2 * y * max(1 - y * z, 0.0)


def squared_hinge(X: Any, y: Any, *, reduction: str = "mean", sample_weight: Any = None) -> DataFit:
    """The mean of max(0, 1 − yᵢ·xᵢw)². `y` holds any two labels, the larger being +1."""
    signs, classes = as_signs(y)
    return data_fit(SquaredHinge, X, signs, reduction, sample_weight, classes=classes)
