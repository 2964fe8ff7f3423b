"""Terms that depend on the Euclidean norm: the norm, its ball, its sphere and its cone."""

import attrs

from proxkit.arrays import Array, Scalar, flatten, namespace
from proxkit.validate import as_nonnegative, checked
from proxkit_plugins.prox.bases import ConvexSet, Norm, Set
from proxkit_plugins.prox.vectors import (
    as_direction,
    copy,
    floats,
    length,
    resized,
    shaped_like,
    spike,
)


def _along(v: Array, new_length: float) -> Array:
    """The multiple of v with this length, or zero if v is."""
    size = length(v)
    return resized(v, size, new_length) if size else namespace(v).zeros_like(v)


@attrs.frozen
class L2(Norm):
    """lam · ‖x‖₂."""

    lam: float = checked(as_nonnegative)

    def value(self, x: Array) -> Scalar:
        return self.lam * length(floats(x))

    def prox(self, v: Array, step: float) -> Array:
        v = floats(v)
        size, threshold = length(v), float(step) * self.lam
        return namespace(v).zeros_like(v) if size <= threshold else v * (1 - threshold / size)

    def subgradient(self, x: Array) -> Array:
        return _along(x, self.lam)

    def unit_dual_norm(self, u: Array) -> float:
        return length(u)


@attrs.frozen
class L2Ball(ConvexSet):
    """The indicator of ‖x‖₂ ≤ radius."""

    radius: float = checked(as_nonnegative, 1.0)

    @property
    def euclidean_radius(self) -> float:
        """Marks a Euclidean ball about the origin, over which quadratics have exact methods."""
        return self.radius

    def prox(self, v: Array, step: float) -> Array:
        v = floats(v)
        size = length(v)
        return resized(v, size, self.radius) if size > self.radius else copy(v)

    def contains(self, x: Array, tol: float = 1e-9) -> bool:
        return length(floats(x)) <= self.radius * (1 + tol)

    def lmo(self, direction: Array) -> Array:
        return _along(-as_direction(direction), self.radius)

    def conjugate(self, u: Array) -> Scalar:
        return self.radius * length(u)


@attrs.frozen
class Sphere(Set):
    """The indicator of ‖x‖₂ = radius. Zero projects onto the first axis."""

    radius: float = checked(as_nonnegative, 1.0)

    convex = False

    def prox(self, v: Array, step: float) -> Array:
        v = floats(v)
        size = length(v)
        return resized(v, size, self.radius) if size else spike(0, self.radius, v)

    def contains(self, x: Array, tol: float = 1e-9) -> bool:
        return abs(length(floats(x)) - self.radius) <= tol * self.radius


@attrs.frozen
class SecondOrderCone(ConvexSet):
    """The indicator of ‖(x₁, x₂, …)‖₂ ≤ x₀."""

    def prox(self, v: Array, step: float) -> Array:
        v = floats(v)
        height, width = _height_and_width(v)
        if width <= height:
            return copy(v)
        if width <= -height:
            return namespace(v).zeros_like(v)
        edge = height / 2 + width / 2
        nearest = flatten(v) * (edge / width)
        nearest[0] = edge
        return shaped_like(nearest, v)

    def contains(self, x: Array, tol: float = 1e-9) -> bool:
        height, width = _height_and_width(floats(x))
        return width <= height * (1 + tol)

    def conjugate(self, u: Array) -> Scalar:
        return self.value(-u)  # the cone is its own dual


def _height_and_width(x: Array) -> tuple[float, float]:
    entries = flatten(x)
    return float(entries[0]), length(entries[1:])
