"""Terms that are linear on each side of zero plus a square. Any sum of them is one penalty."""

import math

import attrs

from proxkit.arrays import Array, Shape, namespace
from proxkit.terms.kinks import Kinked, Kinks, times
from proxkit.validate import as_nonnegative, as_weights, checked
from proxkit_plugins.prox.arithmetic import positive_part
from proxkit_plugins.prox.parameters import as_fraction
from proxkit_plugins.prox.vectors import copy, floats


@attrs.frozen(slots=False)
class Zero(Kinked):
    """0 everywhere."""

    def kinks(self) -> Kinks:
        return Kinks(0.0, 0.0)

    def prox(self, v: Array, step: float) -> Array:
        return copy(floats(v))


@attrs.frozen(slots=False)
class Nonnegative(Kinked):
    """The indicator of x ≥ 0."""

    indicator = True

    def kinks(self) -> Kinks:
        return Kinks(math.inf, 0.0)

    def prox(self, v: Array, step: float) -> Array:
        return positive_part(floats(v))


@attrs.frozen(slots=False)
class SquaredL2(Kinked):
    """(lam/2) · ‖x‖₂²."""

    lam: float = checked(as_nonnegative)

    quadratic = True

    def kinks(self) -> Kinks:
        return Kinks(0.0, 0.0, self.lam)

    def prox(self, v: Array, step: float) -> Array:
        return floats(v) * (1 / (1 + float(step) * self.lam))

    def gradient(self, x: Array) -> Array:
        return self.lam * x

    def lipschitz(self) -> float:
        return self.lam

    def curvature(self, x: Array) -> Array:
        return namespace(x).full_like(x, self.lam)


@attrs.frozen(slots=False)
class ElasticNet(Kinked):
    """lam · (r‖x‖₁ + (1 − r)/2 · ‖x‖₂²), where r is `l1_ratio`."""

    lam: float = checked(as_nonnegative)
    l1_ratio: float = checked(as_fraction, 0.5)

    def kinks(self) -> Kinks:
        slope = self.lam * self.l1_ratio
        return Kinks(slope, slope, self.lam * (1 - self.l1_ratio))


@attrs.frozen(eq=False, slots=False)
class Pinball(Kinked):
    """lam · Σ wᵢ · max(q·xᵢ, (q − 1)·xᵢ), where q is `quantile`.

    On the residual y − Xw it fits the q-th quantile, and on Xw − y the (1 − q)-th.
    """

    lam: float = checked(as_nonnegative, 1.0)
    quantile: float = checked(as_fraction, 0.5)
    weights: Array | None = checked(as_weights, None)

    @property
    def default_shape(self) -> Shape | None:
        return None if self.weights is None else tuple(self.weights.shape)

    def kinks(self) -> Kinks:
        slope = self.lam if self.weights is None else times(self.lam, self.weights)
        return Kinks((1 - self.quantile) * slope, self.quantile * slope)
