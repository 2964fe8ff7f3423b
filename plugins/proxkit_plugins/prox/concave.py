"""Nonconvex penalties that grow ever more slowly with |xᵢ|.

Each prox is the global minimiser at every step. Where two minimisers tie, it is the smaller.
"""

import math

import attrs

from proxkit.arrays import Array, Scalar, namespace
from proxkit.errors import InputError
from proxkit.validate import as_nonnegative, as_number, as_positive, checked
from proxkit_plugins.prox.arithmetic import (
    anywhere,
    clip,
    copysign,
    kept,
    larger,
    log1p,
    positive_part,
    smaller,
    sqrt,
)
from proxkit_plugins.prox.bases import Entrywise, Parameters, Penalty
from proxkit_plugins.prox.parameters import as_fraction
from proxkit_plugins.prox.vectors import floats


class Concave(Entrywise, Penalty):
    convex = False

    def value(self, x: Array) -> Scalar:
        size = abs(floats(x))
        return namespace(size).sum(self.values(size))

    def values(self, size: Array) -> Array:
        """The penalty of entries with these absolute values."""
        raise NotImplementedError


def _l0(v: Array, step: float, lam: float, _: float, __: float) -> Array:
    return kept(v, abs(v) > math.sqrt(2 * step * lam))


@attrs.frozen(slots=False)
class L0(Concave):
    """lam · the number of nonzero entries."""

    lam: float = checked(as_nonnegative)

    rule = _l0

    def parameters(self) -> Parameters:
        return self.lam, 0.0, 0.0

    def values(self, size: Array) -> Array:
        return self.lam * namespace(size).sign(size)


def _mcp(v: Array, step: float, lam: float, gamma: float, _: float) -> Array:
    size = abs(v)
    if step >= gamma:  # the subproblem is concave up to the plateau
        return kept(v, size > lam * math.sqrt(step * gamma))
    return copysign(clip((size - step * lam) * (gamma / (gamma - step)), 0.0, size), v)


@attrs.frozen(slots=False)
class MCP(Concave):
    """Σ lam·rᵢ − rᵢ² / (2 · gamma), where rᵢ = min(|xᵢ|, gamma · lam).

    The minimax concave penalty.
    """

    lam: float = checked(as_nonnegative)
    gamma: float = checked(as_positive, 3.0)

    rule = _mcp

    def parameters(self) -> Parameters:
        return self.lam, self.gamma, 0.0

    def values(self, size: Array) -> Array:
        size = smaller(size, self.gamma * self.lam)
        return size * (self.lam - size / (2 * self.gamma))


def _scad(v: Array, step: float, lam: float, gamma: float, _: float) -> Array:
    size = abs(v)
    soft = positive_part(size - step * lam)
    if step < gamma - 1:
        steep = (size - step * gamma * lam / (gamma - 1)) * ((gamma - 1) / (gamma - 1 - step))
        return copysign(clip(steep, soft, size), v)
    # The subproblem is concave on the middle piece, so the prox jumps over it.
    jump = (gamma + 1 + step) / 2 if step < gamma + 1 else math.sqrt(step * (gamma + 1))
    return copysign(larger(soft, kept(size, size > lam * jump)), v)


@attrs.frozen(slots=False)
class SCAD(Concave):
    """Σ lam·rᵢ − max(rᵢ − lam, 0)² / (2(gamma − 1)), where rᵢ = min(|xᵢ|, gamma · lam).

    The smoothly clipped absolute deviation, for gamma > 2.
    """

    lam: float = checked(as_nonnegative)
    gamma: float = checked(as_number, 3.7)

    rule = _scad

    def __attrs_post_init__(self) -> None:
        if self.gamma <= 2:
            raise InputError(f"gamma must be above 2, but it is {self.gamma}.")

    def parameters(self) -> Parameters:
        return self.lam, self.gamma, 0.0

    def values(self, size: Array) -> Array:
        size = smaller(size, self.gamma * self.lam)
        return self.lam * size - positive_part(size - self.lam) ** 2 / (2 * (self.gamma - 1))


def _log_sum(v: Array, step: float, lam: float, epsilon: float, _: float) -> Array:
    size, root = abs(v), math.sqrt(step * lam)
    # The larger stationary point. Where there is none, a point that loses to zero.
    span = larger(size + epsilon, 2 * root)
    ratio = 2 * root / span
    best = positive_part(size - root * ratio / (1 + sqrt(1 - ratio * ratio)))
    if root > epsilon:  # zero may then be a second local minimum
        gain = best / span * (size - best / 2)
        best = kept(best, gain > root / 2 * ratio * log1p(best / epsilon))
    return copysign(best, v)


@attrs.frozen(slots=False)
class LogSum(Concave):
    """lam · Σ log(1 + |xᵢ| / epsilon)."""

    lam: float = checked(as_nonnegative, 1.0)
    epsilon: float = checked(as_positive, 1.0)

    rule = _log_sum
    transcendental = True

    def parameters(self) -> Parameters:
        return self.lam, self.epsilon, 0.0

    def values(self, size: Array) -> Array:
        return self.lam * log1p(size / self.epsilon)


def _lq(v: Array, step: float, lam: float, q: float, _: float) -> Array:
    if step * lam == 0:
        return 1.0 * v
    # The prox jumps from zero to `least` as |v| passes `jump`.
    least = (2 * step * lam * (1 - q)) ** (1 / (2 - q))
    jump = least * (2 - q) / (2 * (1 - q))
    size = abs(v)
    survives = size > jump
    if not anywhere(survives):
        return 0.0 * v
    # The share of v that is kept solves share + c · share^(q − 1) = 1. That is convex in the
    # share, so Newton's method falls to the larger root from above.
    c = kept((least / larger(size, jump)) ** (2 - q) * (q / (2 * (1 - q))), survives)
    share = 1 - c
    for _round in range(12):
        pull = c * share ** (q - 1)
        change = (share + pull - 1) / (share - (1 - q) * pull)
        share = share * (1 - change)
        if not anywhere(change > 1e-8):
            break
    return kept(v * share, survives)


@attrs.frozen(slots=False)
class Lq(Concave):
    """lam · Σ |xᵢ|^q, for 0 < q < 1."""

    lam: float = checked(as_nonnegative)
    q: float = checked(as_fraction, 0.5, strict=True)

    rule = _lq
    transcendental = True

    def parameters(self) -> Parameters:
        return self.lam, self.q, 0.0

    def values(self, size: Array) -> Array:
        return self.lam * size**self.q
