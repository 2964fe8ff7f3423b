"""Penalties that keep every entry positive."""

import math

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, like, namespace, to_numpy
from proxkit.validate import as_positive, checked
from proxkit_plugins.prox.arithmetic import larger, positive_part, sqrt
from proxkit_plugins.prox.bases import Entrywise, Parameters
from proxkit_plugins.prox.vectors import double, floats


def _repel(v: Array, step: float, lam: float, _: float, __: float) -> Array:
    if step * lam == 0:
        return positive_part(v)
    # The positive root of z² − vz − step·lam, in a form that does not cancel for negative v.
    root = math.sqrt(step * lam)
    size = abs(v)
    span = size + 2 * root
    near, far = 2 * root / span, size / span  # at most one, so their squares cannot overflow
    return positive_part(v) + root * near / (far + sqrt(near * near + far * far))


@attrs.frozen(slots=False)
class LogBarrier(Entrywise):
    """−lam · Σ log xᵢ, over x > 0."""

    lam: float = checked(as_positive, 1.0)

    rule = _repel

    def parameters(self) -> Parameters:
        return self.lam, 0.0, 0.0

    def value(self, x: Array) -> Scalar:
        x = floats(x)
        xp = namespace(x)
        return -self.lam * xp.sum(xp.log(x)) if xp.all(x > 0) else math.inf

    def gradient(self, x: Array) -> Array:
        with np.errstate(divide="ignore"):
            return -self.lam / x

    subgradient = gradient

    def curvature(self, x: Array) -> Array:
        return self.gradient(x) ** 2 / self.lam

    def conjugate(self, u: Array) -> Scalar:
        xp = namespace(u)
        return -self.lam * xp.sum(1 + xp.log(-u / self.lam)) if xp.all(u < 0) else math.inf


@attrs.frozen
class NegativeEntropy:
    """lam · Σ xᵢ log xᵢ, over x ≥ 0."""

    lam: float = checked(as_positive, 1.0)

    separable = True

    def value(self, x: Array) -> Scalar:
        x = floats(x)
        xp = namespace(x)
        return self.lam * xp.sum(x * _log(x)) if xp.all(x >= 0) else math.inf

    def prox(self, v: Array, step: float) -> Array:
        from scipy.special import wrightomega

        v, weight = floats(v), float(step) * self.lam
        if weight == 0:
            return positive_part(v)
        # z / weight solves ω + log ω = y, which needs no exponential that could overflow.
        y = to_numpy(double(v)) / weight - (1 + math.log(weight))
        return like(weight * wrightomega(y), v)

    def subgradient(self, x: Array) -> Array:
        return self.lam * (1 + _log(x))

    def conjugate(self, u: Array) -> Scalar:
        xp = namespace(u)
        with np.errstate(over="ignore"):
            return self.lam * xp.sum(xp.exp(u / self.lam - 1))


def _log(x: Array) -> Array:
    """The logarithm, with zero standing for the least positive number."""
    xp = namespace(x)
    return xp.log(larger(x, float(xp.finfo(x.dtype).smallest_normal)))
