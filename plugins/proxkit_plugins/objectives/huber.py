"""The Huber loss."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, clip, namespace
from proxkit.terms.loss import DataFit, RowLoss, as_targets, data_fit
from proxkit.validate import as_positive, checked
from proxkit_plugins.objectives.entropy import edge_slack, infinite_unless


@attrs.frozen(eq=False)
class Huber(RowLoss):
    """r²/2 for |r| ≤ delta, else delta·(|r| − delta/2), for each residual r = z − y."""

    delta: float = checked(as_positive)

    max_curvature = 1.0

    def _clipped(self, residual: Array) -> Array:
        return clip(residual, -self.delta, self.delta)

    def _in_domain(self, s: Array) -> Array:
        return abs(s) <= self.delta + edge_slack(self, self.delta)

    def losses(self, z: Array) -> Array:
        residual = z - self.y
        slope = self._clipped(residual)
        return slope * (residual - slope / 2)

    def slopes(self, z: Array) -> Array:
        return self._clipped(z - self.y)

    def curvatures(self, z: Array) -> Array:
        return namespace(z).astype(abs(z - self.y) <= self.delta, z.dtype)

    def conjugates(self, s: Array) -> Array:
        return infinite_unless(self._in_domain(s), s * (s / 2 + self.y))

    def fenchel_gap(self, z: Array, u: Array) -> Scalar:
        residual, raw = z - self.y, u / self.weights
        slope, s = self._clipped(residual), self._clipped(raw)
        gaps = (slope - s) * (residual - (slope + s) / 2)
        return self.total(infinite_unless(self._in_domain(raw), gaps))

    def constant_fit(self) -> Array:
        return np.median(self.y, axis=0)

    def scalar_slope(self) -> tuple[Callable[[float, float, float], float], float]:
        return _slope, self.delta


def _slope(z: float, y: float, delta: float) -> float:
    return min(max(z - y, -delta), delta)


def huber(
    X: Any, y: Any, delta: float = 1.0, *, reduction: str = "mean", sample_weight: Any = None
) -> DataFit:
    """The mean of r²/2 for |r| ≤ delta, else delta·(|r| − delta/2), with r = X w − y."""
    return data_fit(Huber, X, as_targets(y), reduction, sample_weight, delta=delta)
