"""Bounds on each entry."""

import math

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, Shape, detached, largest, like, namespace, to_numpy
from proxkit.lazy import cached
from proxkit.terms.forwarding import only_if
from proxkit.terms.kinks import Kinks
from proxkit.validate import as_nonnegative, checked, refuse_entries
from proxkit_plugins.prox.arithmetic import clip
from proxkit_plugins.prox.bases import ConvexSet, Entrywise, Parameters, barred_unless
from proxkit_plugins.prox.parameters import as_entries
from proxkit_plugins.prox.vectors import as_direction, floats, round_off


def _clamp(v: Array, step: float, lower: Array, upper: Array, _: float) -> Array:
    return clip(v, lower, upper)


class Bounds(Entrywise, ConvexSet):
    """A box whose first two `parameters` are its lower and upper bounds."""

    rule = _clamp

    @cached
    def _corners(self) -> Array:
        """The lower and the upper bounds, stacked on the host."""
        return np.stack(np.broadcast_arrays(*(to_numpy(detached(p)) for p in self._parameters[:2])))

    @cached
    def _is_bounded(self) -> bool:
        return bool(np.isfinite(self._corners).all())

    @cached
    def _is_cone(self) -> bool:
        return bool(np.all(np.isinf(self._corners) | (self._corners == 0)))

    @cached
    def _extent(self) -> float:
        return float(np.abs(self._corners[np.isfinite(self._corners)]).max(initial=0))

    def prox(self, v: Array, step: float) -> Array:
        if type(v) is np.ndarray and not self._arrays:
            return v.clip(self._parameters[0], self._parameters[1])
        v = floats(v)
        lower, upper, _ = self.beside(v)
        return clip(v, lower, upper)

    def value(self, x: Array) -> Scalar:
        # Each entry is judged at its own scale, so that the term separates.
        x = floats(x)
        return barred_unless(namespace(x).all(abs(x - self.prox(x, 1)) <= round_off(x) * abs(x)))

    def contains(self, x: Array, tol: float = 1e-9) -> bool:
        x = floats(x)
        nearest = self.prox(x, 1.0)
        return largest(x - nearest) <= tol * max(self._extent, largest(nearest))

    def _corner(self, u: Array) -> Array:
        """The bounds that maximise ⟨u, x⟩."""
        lower, upper, _ = self._parameters
        return namespace(u).where(u > 0, like(upper, u), like(lower, u))

    @only_if(lambda self: self._is_bounded)
    def lmo(self, direction: Array) -> Array:
        return self._corner(-as_direction(direction))

    def conjugate(self, u: Array) -> Scalar:
        xp, corner = namespace(u), self._corner(u)
        if not self._is_bounded:
            lower, upper, _ = self._parameters
            free = xp.isinf(like(lower, u)) & xp.isinf(like(upper, u))
            corner = xp.where(free | (u == 0), xp.zeros_like(u), corner)
        return xp.sum(corner * u)

    def unpenalised(self, shape: Shape) -> Array:
        return np.broadcast_to(np.isinf(self._corners).all(axis=0), shape)

    @only_if(lambda self: self._is_cone)
    def kinks(self) -> Kinks:
        below, above = np.where(self._corners == 0, math.inf, 0.0)
        return Kinks(below, above) if below.ndim else Kinks(float(below), float(above))


@attrs.frozen(eq=False, slots=False)
class Box(Bounds):
    """The indicator of lower ≤ x ≤ upper. Bounds are numbers or arrays, and may be infinite."""

    lower: Array | float = checked(as_entries, -math.inf, infinite=True)
    upper: Array | float = checked(as_entries, math.inf, infinite=True)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        lower, upper = self._corners
        refuse_entries("lower", lower, lower > upper, "at most upper, or the box is empty")
        refuse_entries("lower", lower, lower == math.inf, "below infinity")
        refuse_entries("upper", upper, upper == -math.inf, "above minus infinity")

    def parameters(self) -> Parameters:
        return self.lower, self.upper, 0.0


@attrs.frozen(slots=False)
class LinfBall(Bounds):
    """The indicator of ‖x‖∞ ≤ radius."""

    radius: float = checked(as_nonnegative, 1.0)

    def parameters(self) -> Parameters:
        return -self.radius, self.radius, 0.0
