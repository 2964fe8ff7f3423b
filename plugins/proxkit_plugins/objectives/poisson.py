"""The Poisson loss, with a logarithmic link."""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, namespace, positive_part
from proxkit.terms.loss import DataFit, RowLoss, as_targets, data_fit
from proxkit_plugins.objectives.entropy import edge_slack, infinite_unless, x_log_x


@attrs.frozen(eq=False)
class Poisson(RowLoss):
    """exp(z) − y·z for each row. Its gradient has no Lipschitz constant."""

    @staticmethod
    def inverse_link(z: Array) -> Array:
        """The mean of y that z predicts."""
        return namespace(z).exp(z)

    def losses(self, z: Array) -> Array:
        return self.curvatures(z) - self.y * z

    def slopes(self, z: Array) -> Array:
        return self.curvatures(z) - self.y

    def curvatures(self, z: Array) -> Array:
        with np.errstate(over="ignore"):  # a trial step may overshoot; infinity rejects it
            return namespace(z).exp(z)

    def conjugates(self, s: Array) -> Array:
        raw = s + self.y
        rate = positive_part(raw)
        return infinite_unless(raw >= -edge_slack(self, self.y), x_log_x(rate) - rate)

    def constant_fit(self) -> Array:
        rate = self.mean(self.y)
        return np.log(np.where(rate > 0, rate, 1.0))

    def scalar_slope(self) -> tuple[Callable[[float, float, float], float], float]:
        return _slope, 0.0


def _slope(z: float, y: float, unused: float) -> float:
    return math.exp(min(z, 700.0)) - y


def poisson(X: Any, y: Any, *, reduction: str = "mean", sample_weight: Any = None) -> DataFit:
    """The mean of exp(zᵢ) − yᵢ·zᵢ, with z = X w and y ≥ 0."""
    counts = as_targets(y, nonnegative=True)
    return data_fit(Poisson, X, counts, reduction, sample_weight)
