"""Convex losses summed over entries, to penalise a variable or to compose with a data matrix."""

import math

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, Shape, largest, like, namespace, to_numpy
from proxkit.terms.kinks import Kinks, times
from proxkit.validate import as_nonnegative, as_positive, as_weights, checked
from proxkit_plugins.prox.arithmetic import (
    clip,
    copysign,
    kept,
    larger,
    positive_part,
    smaller,
)
from proxkit_plugins.prox.bases import Entrywise, Parameters, Penalty
from proxkit_plugins.prox.parameters import as_signs
from proxkit_plugins.prox.vectors import floats, round_off


class Ramps(Entrywise):
    """Zero on an interval and linear outside: `kinks` of how far each entry lies beyond it."""

    lam: float
    weights: Array | None

    @property
    def slope(self) -> Array | float:
        return self.lam if self.weights is None else times(self.lam, self.weights)

    def sides(self) -> Kinks:
        raise NotImplementedError

    def beyond(self, x: Array) -> Array:
        raise NotImplementedError

    def support(self, u: Array) -> Array:
        """The support function of each entry's interval, within the dual domain."""
        raise NotImplementedError

    def value(self, x: Array) -> Scalar:
        return self.sides().value(self.beyond(floats(x)))

    def subgradient(self, x: Array) -> Array:
        return self.sides().subgradient(self.beyond(x))

    def dual_norm(self, u: Array) -> Scalar:
        return self.sides().dual_norm(u)

    def conjugate(self, u: Array) -> Scalar:
        if not self.dual_norm(u) <= 1 + round_off(u):
            return math.inf
        return namespace(u).sum(kept(self.support(u), like(self.slope, u) > 0))

    def unpenalised(self, shape: Shape) -> Array:
        return np.broadcast_to(to_numpy(self.slope) == 0, shape)


def _hinge(v: Array, step: float, slope: Array, y: Array, _: float) -> Array:
    margin = y * v
    return y * larger(smaller(margin + step * slope, 1.0), margin)


@attrs.frozen(eq=False, slots=False)
class Hinge(Ramps):
    """lam · Σ wᵢ · max(0, 1 − yᵢxᵢ), for labels y of −1 and 1, by default all 1."""

    lam: float = checked(as_nonnegative, 1.0)
    y: Array | None = checked(as_signs, None)
    weights: Array | None = checked(as_weights, None)

    rule = _hinge

    def parameters(self) -> Parameters:
        return self.slope, 1.0 if self.y is None else self.y, 0.0

    def sides(self) -> Kinks:
        slope, y, _ = self._parameters
        return Kinks(slope * (1 + y) / 2, slope * (1 - y) / 2)

    def corners(self) -> tuple[Kinks, Array | float]:
        return self.sides(), self._parameters[1]

    def beyond(self, x: Array) -> Array:
        return x - self.beside(x)[1]

    def support(self, u: Array) -> Array:
        return self.beside(u)[1] * u


def _tube(v: Array, step: float, slope: Array, epsilon: float, _: float) -> Array:
    reach = step * slope
    return clip(clip(v, -epsilon, epsilon), v - reach, v + reach)


@attrs.frozen(eq=False, slots=False)
class EpsilonInsensitive(Ramps):
    """lam · Σ wᵢ · max(0, |xᵢ| − epsilon)."""

    lam: float = checked(as_nonnegative, 1.0)
    epsilon: float = checked(as_nonnegative, 0.1)
    weights: Array | None = checked(as_weights, None)

    rule = _tube

    def parameters(self) -> Parameters:
        return self.slope, self.epsilon, 0.0

    def sides(self) -> Kinks:
        slope = self._parameters[0]
        return Kinks(slope, slope)

    def beyond(self, x: Array) -> Array:
        return x - clip(x, -self.epsilon, self.epsilon)

    def support(self, u: Array) -> Array:
        return self.epsilon * abs(u)


def _huber(v: Array, step: float, lam: float, delta: float, _: float) -> Array:
    reach = step * lam * delta
    return clip(v * (1 / (1 + step * lam)), v - reach, v + reach)


@attrs.frozen(slots=False)
class Huber(Entrywise, Penalty):
    """lam · Σ h(xᵢ), where h(r) = r²/2 for |r| ≤ delta, else delta · (|r| − delta/2)."""

    lam: float = checked(as_nonnegative, 1.0)
    delta: float = checked(as_positive, 1.0)

    rule = _huber

    def parameters(self) -> Parameters:
        return self.lam, self.delta, 0.0

    def value(self, x: Array) -> Scalar:
        x = floats(x)
        inner = clip(x, -self.delta, self.delta)
        return self.lam * namespace(x).sum(inner * (x - inner / 2))

    def gradient(self, x: Array) -> Array:
        return self.lam * clip(x, -self.delta, self.delta)

    subgradient = gradient

    def lipschitz(self) -> float:
        return self.lam

    def curvature(self, x: Array) -> Array:
        return kept(namespace(x).full_like(x, self.lam), abs(x) <= self.delta)

    def dual_norm(self, u: Array) -> Scalar:
        return largest(u) / (self.lam * self.delta) if self.lam else 0.0

    def conjugate(self, u: Array) -> Scalar:
        if not self.dual_norm(u) <= 1 + round_off(u):
            return math.inf
        return namespace(u).sum(u * u) / (2 * self.lam) if self.lam else 0.0


def _berhu(v: Array, step: float, lam: float, delta: float, _: float) -> Array:
    size = abs(v)
    return copysign(smaller(positive_part(size - step * lam), size / (1 + step * lam / delta)), v)


@attrs.frozen(slots=False)
class Berhu(Entrywise, Penalty):
    """lam · Σ b(xᵢ), where b(r) = |r| for |r| ≤ delta, else (r² + delta²) / (2 · delta)."""

    lam: float = checked(as_nonnegative, 1.0)
    delta: float = checked(as_positive, 1.0)

    rule = _berhu

    def parameters(self) -> Parameters:
        return self.lam, self.delta, 0.0

    def value(self, x: Array) -> Scalar:
        size = abs(floats(x))
        excess = positive_part(size - self.delta)
        return self.lam * namespace(size).sum(size + excess * (excess / (2 * self.delta)))

    def subgradient(self, x: Array) -> Array:
        return self.lam * namespace(x).sign(x) * larger(abs(x) / self.delta, 1.0)

    def conjugate(self, u: Array) -> Scalar:
        if self.lam == 0:
            return 0.0
        excess = positive_part(abs(u) - self.lam)
        return self.delta * namespace(u).sum(excess * (1 + excess / (2 * self.lam)))
