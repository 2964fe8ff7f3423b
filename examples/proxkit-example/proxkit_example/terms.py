"""A prox, an objective and a problem in plain NumPy."""

import math

import attrs
import numpy as np

import proxkit as pk


@attrs.frozen
class DeadZone:
    """lam · Σ max(|xᵢ| − width, 0)."""

    lam: float
    width: float = 0.1

    separable = True

    def value(self, x):
        return self.lam * np.maximum(abs(x) - self.width, 0).sum()

    def prox(self, v, step):
        return v - np.sign(v) * np.clip(abs(v) - self.width, 0, step * self.lam)


@attrs.frozen
class LogCosh:
    """Σ log cosh(xᵢ)."""

    def value(self, x):
        return (np.logaddexp(x, -x) - math.log(2)).sum()

    def gradient(self, x):
        return np.tanh(x)

    def lipschitz(self):
        return 1.0

    def curvature(self, x):
        return 1 - np.tanh(x) ** 2


def tolerant_regression(X, y, lam, width=0.1):
    """The mean of log cosh(X w − y), plus `dead_zone` of w."""
    fit = pk.compose(LogCosh(), X, offset=-np.asarray(y, dtype=float))
    return pk.Problem(pk.scale(fit, 1 / len(y)), DeadZone(lam, width))
