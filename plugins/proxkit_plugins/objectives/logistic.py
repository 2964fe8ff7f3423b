"""The logistic loss."""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, clip, epsilon, namespace, positive_part
from proxkit.terms.loss import DataFit, data_fit
from proxkit_plugins.objectives.entropy import edge_slack, infinite_unless, x_log_x
from proxkit_plugins.objectives.labels import LabelLoss, as_signs


@attrs.frozen(eq=False)
class Logistic(LabelLoss):
    """log(1 + exp(−y·z)) for each row, with y = ±1."""

    max_curvature = 0.25

    def losses(self, z: Array) -> Array:
        xp = namespace(z)
        return xp.log1p(xp.exp(-abs(z))) + positive_part(-self.y * z)

    def slopes(self, z: Array) -> Array:
        with np.errstate(over="ignore"):  # an infinite exponential gives the right slope, zero
            return self.y / (-1 - namespace(z).exp(self.y * z))

    def curvatures(self, z: Array) -> Array:
        odds = namespace(z).exp(-abs(z))
        return odds / (1 + odds) ** 2

    def conjugates(self, s: Array) -> Array:
        xp = namespace(s)
        raw = -self.y * s
        wrong = clip(raw, 0.0, 1.0)  # the probability of the other label
        right_part = (1 - wrong) * xp.log1p(-clip(raw, 0.0, 1 - epsilon(s)))
        return infinite_unless(abs(raw - wrong) <= edge_slack(self, 1), x_log_x(wrong) + right_part)

    def constant_fit(self) -> Array:
        return np.log(self.mean(self.y > 0)) - np.log(self.mean(self.y < 0))

    def scalar_slope(self) -> tuple[Callable[[float, float, float], float], float]:
        return _slope, 0.0


def _slope(z: float, y: float, unused: float) -> float:
    return -y / (1 + math.exp(min(y * z, 700.0)))


def logistic(X: Any, y: Any, *, reduction: str = "mean", sample_weight: Any = None) -> DataFit:
    """The mean of log(1 + exp(−yᵢ·xᵢw)). `y` holds any two labels, the larger being +1."""
    signs, classes = as_signs(y)
    return data_fit(Logistic, X, signs, reduction, sample_weight, classes=classes)
