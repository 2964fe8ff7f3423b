"""Sets that fix or bound a sum: the simplex, with and without a cap, and the ℓ1 ball."""

import math

import attrs

from proxkit.arrays import Array, Scalar, dot, flatten, largest, namespace
from proxkit.validate import as_nonnegative, as_positive, checked
from proxkit_plugins.prox.arithmetic import clip, copysign, positive_part, soft
from proxkit_plugins.prox.bases import ConvexSet
from proxkit_plugins.prox.levels import capped_level, level
from proxkit_plugins.prox.sweeps import blockwise
from proxkit_plugins.prox.vectors import (
    as_direction,
    copy,
    flat_doubles,
    floats,
    indicated,
    require_entries,
    shaped_like,
    signed_spike,
    spike,
    top_mask,
    total,
)


def _above(x: Array, entry: float, offset: float) -> Array:
    return positive_part(x - entry - offset)


def _signed_above(x: Array, entry: float, offset: float) -> Array:
    return copysign(_above(abs(x), entry, offset), x)


def _capped_above(x: Array, entry: float, offset: float, cap: float) -> Array:
    return clip(x - entry - offset, 0.0, cap)


def _is_distribution(x: Array, mass: float, tol: float) -> bool:
    return abs(total(x) - mass) <= tol * mass and float(namespace(x).min(x)) >= -tol * mass


@attrs.frozen
class Simplex(ConvexSet):
    """The indicator of x ≥ 0 with Σ xᵢ = radius."""

    radius: float = checked(as_nonnegative, 1.0)

    def prox(self, v: Array, step: float) -> Array:
        v = floats(v)
        x = flat_doubles(v)
        return shaped_like(blockwise(_above, x, *level(x, self.radius)), v)

    def contains(self, x: Array, tol: float = 1e-9) -> bool:
        return _is_distribution(floats(x), self.radius, tol)

    def lmo(self, direction: Array) -> Array:
        direction = as_direction(direction)
        return spike(int(namespace(direction).argmin(direction)), self.radius, direction)

    def conjugate(self, u: Array) -> Scalar:
        return self.radius * namespace(u).max(u)


@attrs.frozen
class CappedSimplex(ConvexSet):
    """The indicator of 0 ≤ x ≤ cap with Σ xᵢ = radius."""

    radius: float = checked(as_nonnegative, 1.0)
    cap: float = checked(as_positive, 1.0)

    def prox(self, v: Array, step: float) -> Array:
        v = floats(v)
        require_entries("radius / cap", self.radius / self.cap, v)
        x = flat_doubles(v)
        cut = capped_level(x, self.radius, self.cap)
        return shaped_like(blockwise(_capped_above, x, *cut, self.cap), v)

    def contains(self, x: Array, tol: float = 1e-9) -> bool:
        x = floats(x)
        return _is_distribution(x, self.radius, tol) and largest(x) <= self.cap * (1 + tol)

    def lmo(self, direction: Array) -> Array:
        return self._vertex(-as_direction(direction))

    def conjugate(self, u: Array) -> Scalar:
        return dot(u, self._vertex(u))

    def _vertex(self, u: Array) -> Array:
        """Fills the entries to the cap, from the largest u down, until the radius is spent."""
        require_entries("radius / cap", self.radius / self.cap, u)
        entries = flatten(u)
        used = min(max(math.ceil(self.radius / self.cap), 1), entries.shape[0])
        chosen, xp = top_mask(entries, used), namespace(u)
        vertex = self.cap * indicated(chosen, entries)
        last = int(xp.argmin(xp.where(chosen, entries, xp.full_like(entries, math.inf))))
        vertex[last] = clip(self.radius - (used - 1) * self.cap, 0.0, self.cap)
        return shaped_like(vertex, u)


@attrs.frozen
class L1Ball(ConvexSet):
    """The indicator of ‖x‖₁ ≤ radius."""

    radius: float = checked(as_nonnegative, 1.0)

    def prox(self, v: Array, step: float) -> Array:
        v = floats(v)
        x = flat_doubles(v)
        entry, offset = level(abs(x), self.radius)
        if entry + offset <= 0:
            return copy(v)
        if entry <= 8 * self.radius:  # rounding the level then costs the sum no precision
            return shaped_like(soft(x, entry + offset), v)
        return shaped_like(blockwise(_signed_above, x, entry, offset), v)

    def contains(self, x: Array, tol: float = 1e-9) -> bool:
        return total(abs(floats(x))) <= self.radius * (1 + tol)

    def lmo(self, direction: Array) -> Array:
        return signed_spike(-self.radius, as_direction(direction))

    def conjugate(self, u: Array) -> Scalar:
        return self.radius * largest(u)
