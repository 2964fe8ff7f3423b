"""Penalties that are linear on each side of zero, plus a square: ℓ1, sign constraints, ridge."""

import functools
import math
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import (
    Array,
    Scalar,
    Shape,
    clip,
    detached,
    dot,
    epsilon,
    is_foreign,
    is_tracked,
    largest,
    like,
    namespace,
    summed,
    to_numpy,
)
from proxkit.compiled import subroutine
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.terms.separable import ScalarProx
from proxkit.validate import as_floats


@attrs.frozen(eq=False, slots=False)
class Kinks:
    """Σ below·max(−xᵢ, 0) + above·max(xᵢ, 0) + ridge/2 · xᵢ².

    Each parameter is a nonnegative float or an array that broadcasts against x. An infinite slope
    forbids that sign.
    """

    below: Array | float
    above: Array | float
    ridge: Array | float = 0.0

    separable = True

    def kinks(self) -> "Kinks":
        return self

    def __add__(self, other: "Kinks") -> "Kinks":
        below, above = _plus(self.below, other.below), _plus(self.above, other.above)
        return Kinks(below, above, _plus(self.ridge, other.ridge))

    def scaled(self, factor: float) -> "Kinks":
        """factor · this, where a forbidden sign stays forbidden even if the factor is zero."""
        below = times(factor, self.below)
        above = below if self.above is self.below else times(factor, self.above)
        return Kinks(below, above, factor * self.ridge)

    def flat(self, shape: Shape) -> tuple[Array, Array, Array]:
        """The three parameters as NumPy vectors, one value to each entry. Do not write to them."""
        below, above, ridge = (_spread(p, shape) for p in (self.below, self.above, self.ridge))
        return below, above, ridge

    def restrict(self, entries: Array, shape: Shape) -> "Kinks":
        parameters = self.below, self.above, self.ridge
        return Kinks(
            *(p if isinstance(p, float) else _spread(p, shape)[entries] for p in parameters)
        )

    def unpenalised(self, shape: Shape) -> Array:
        return _spread(self.below + self.above + self.ridge == 0, shape)

    @cached
    def _is_plain(self) -> bool:
        """Whether this is a positive, finite multiple of the ℓ1 norm."""
        numbers = all(isinstance(p, float) for p in (self.below, self.above, self.ridge))
        return numbers and 0 < self.below == self.above < math.inf and self.ridge == 0

    @cached
    def _is_even(self) -> bool:
        """Whether both sides have the same finite slopes, in NumPy: a weighted ℓ1 and a ridge."""
        if not all(isinstance(p, float | np.ndarray) for p in (self.below, self.above, self.ridge)):
            return False
        return bool(np.all((self.below == self.above) & (self.above < math.inf)))

    @cached
    def _has_ridge(self) -> bool:
        return is_foreign(self.ridge) or bool(np.count_nonzero(self.ridge))

    @cached
    def _dual_bounds(self) -> Array:
        """For even kinks, the most that each entry's dual may be."""
        return np.where((self.ridge > 0) | (self.above == 0), np.inf, self.above)

    @cached
    def _is_square(self) -> bool:
        """Whether there are no kinks at all: a ridge, or nothing."""
        slopes = self.below, self.above
        if is_foreign(self.ridge) or not all(isinstance(s, float | np.ndarray) for s in slopes):
            return False
        return not any(map(np.count_nonzero, slopes))

    def _ridge_for(self, x: Array) -> Array | float:
        return self.ridge if type(self.ridge) is float else self._beside(x)[3]

    @cached
    def has_free_side(self) -> bool:
        """Whether some entry costs nothing on one side of zero only."""
        return bool(to_numpy((self.below == 0) != (self.above == 0)).any())

    def _beside(self, x: Array) -> tuple[Any, Array, Array, Array]:
        key = type(x), x.dtype, x.device
        placed = self._placed.get(key)  # a copy to a device at each call would stall it
        if placed is None:
            placed = like(self.below, x), like(self.above, x), like(self.ridge, x)
            if not self.is_tracked:
                self._placed[key] = placed
        return namespace(x), *placed

    @cached
    def _placed(self) -> dict[Any, Any]:
        return {}

    @property
    def is_tracked(self) -> bool:
        """Whether a parameter is a tensor that requires gradients."""
        return is_tracked(self.below) or is_tracked(self.above) or is_tracked(self.ridge)

    def value(self, x: Array) -> Scalar:
        if self._is_plain:
            return self.above * summed(abs(x))
        if self._is_square:
            return dot(self._ridge_for(x) * x, x) / 2
        return summed(self.values(x))

    def values(self, x: Array) -> Array:
        """Each entry's share of the value."""
        if self._is_plain:
            return self.above * abs(x)
        if self._is_even:
            (_, _, slope, ridge), size = self._beside(x), abs(x)
            return (slope + ridge / 2 * size if self._has_ridge else slope) * size
        return (self.subgradient(x) - like(self.ridge, x) / 2 * x) * x

    def subgradient(self, x: Array) -> Array:
        if self._is_plain:
            return self.above * namespace(x).sign(x)
        if self._is_square:
            return self._ridge_for(x) * x
        xp, below, above, ridge = self._beside(x)
        return xp.where(x > 0, above, xp.where(x < 0, -below, xp.zeros_like(x))) + ridge * x

    def nearest_subgradient(self, x: Array, u: Array) -> Array:
        """The subgradient at x that is closest to u."""
        xp, below, above, _ = self._beside(x)
        return xp.where(x == 0, clip(u, -below, above), self.subgradient(x))

    def prox(self, v: Array, step: float) -> Array:
        if self._is_plain and isinstance(v, np.ndarray) and v.ndim:
            threshold = float(step * self.above)
            kept = v.clip(-threshold, threshold)
            return np.subtract(v, kept, out=kept)
        if self._is_square:
            return v / (1 + float(step) * self._ridge_for(v))
        _, below, above, ridge = self._beside(v)
        step = float(step)
        if self._is_plain:
            return v - clip(v, -step * self.above, step * self.above)
        shrunk = v - clip(v, -step * below, step * above)
        return shrunk / (1 + step * ridge) if self._has_ridge else shrunk

    def dual_norms(self, u: Array) -> Array:
        """Each entry's own dual norm; zero where it is free or its ridge admits any dual."""
        if self._is_plain:
            return abs(u) / self.above
        if self._is_even and type(u) is np.ndarray:
            return abs(u) / like(self._dual_bounds, u)
        xp, below, above, ridge = self._beside(u)
        slope, size = xp.where(u > 0, above, below), abs(u)
        ignored = (ridge > 0) | (below + above == 0) | (size == 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            return xp.where(ignored, xp.zeros_like(u), size / slope)

    def dual_norm(self, u: Array) -> Scalar:
        if self._is_plain:
            return (largest(u) if type(u) is np.ndarray else namespace(u).max(abs(u))) / self.above
        if self._is_square:
            return 0.0
        norms = self.dual_norms(u)
        return np.maximum.reduce(norms, None) if type(u) is np.ndarray else namespace(u).max(norms)

    def conjugates(self, u: Array) -> Array:
        """Each entry's share of the conjugate, for a u whose dual norm is at most one."""
        if self._is_plain:
            return namespace(u).zeros_like(u)
        xp, below, above, ridge = self._beside(u)
        excess = u - clip(u, -below, above)
        return excess**2 / xp.where(ridge > 0, 2 * ridge, like(math.inf, u))

    def conjugate(self, u: Array) -> Scalar:
        if not self.dual_norm(u) <= 1 + 16 * epsilon(u):
            return math.inf
        return summed(self.conjugates(u)) if self._has_ridge else 0.0

    def scalar_prox(self) -> ScalarProx:
        return ScalarProx(shrink, (self.below, self.above, self.ridge))


@subroutine
def shrink(v: float, step: float, below: float, above: float, ridge: float) -> float:
    """The prox of one entry."""
    return (v - min(max(v, -step * below), step * above)) / (1 + step * ridge)


def times(factor: Array | float, slopes: Array | float) -> Array | float:
    """factor · slopes, where zero times infinity is infinity."""
    if isinstance(slopes, float) and isinstance(factor, float):
        return slopes if slopes == math.inf else factor * slopes
    if is_foreign(factor) and not is_foreign(slopes):
        slopes = like(slopes, namespace(factor).astype(factor, namespace(factor).float64))
    xp, barred = namespace(slopes), slopes == math.inf
    if is_tracked(factor):  # or an infinite slope would make its gradient NaN
        return xp.where(barred, slopes, factor * xp.where(barred, 0.0, slopes))
    with np.errstate(invalid="ignore"):
        return xp.where(barred, slopes, factor * slopes)


def _plus(a: Array | float, b: Array | float) -> Array | float:
    """a + b, where one may be NumPy's and the other on a device."""
    if isinstance(a, np.ndarray) and is_foreign(b):
        return like(a, b) + b
    return a + (like(b, a) if isinstance(b, np.ndarray) and is_foreign(a) else b)


def _spread(parameter: Array | float, shape: Shape) -> Array:
    values = to_numpy(parameter if type(parameter) is float else detached(parameter))
    if values.ndim == 0:  # as `broadcast_to` does, in a fifth of the time
        return np.ndarray(math.prod(shape), values.dtype, values, strides=(0,))
    try:
        return np.broadcast_to(values, shape).reshape(-1)
    except ValueError:
        message = f"weights has shape {values.shape}, but the variable has shape {shape}."
        raise InputError(message) from None


class _UnlessTracked(functools.cached_property[Kinks]):
    """Kinks are kept, unless they have a graph: its tensors change as they are trained."""

    def __get__(self, instance: Any, owner: Any = None) -> Kinks:  # type: ignore[override]
        if instance is None:
            return self  # type: ignore[return-value]
        kinks: Kinks = self.func(instance)
        if not any(map(is_tracked, vars(instance).values())):
            vars(instance)[self.attrname] = kinks
        return kinks


class Kinked:
    """A base that derives every method and capability of a penalty from its `kinks()`."""

    separable = True

    def kinks(self) -> Kinks:
        raise NotImplementedError

    @_UnlessTracked
    def _kinks(self) -> Kinks:
        return self.kinks()

    def value(self, x: Array) -> Scalar:
        return self._kinks.value(as_floats("x", x))

    def prox(self, v: Array, step: float) -> Array:
        return self._kinks.prox(as_floats("v", v), step)

    def subgradient(self, x: Array) -> Array:
        return self._kinks.subgradient(as_floats("x", x))

    def conjugate(self, u: Array) -> Scalar:
        return self._kinks.conjugate(as_floats("u", u))

    def dual_norm(self, u: Array) -> Scalar:
        return self._kinks.dual_norm(as_floats("u", u))

    def unpenalised(self, shape: Shape) -> Array:
        return self._kinks.unpenalised(shape)

    def restrict(self, entries: Array, shape: Shape) -> Kinks:
        return self._kinks.restrict(entries, shape)

    def scalar_prox(self) -> ScalarProx:
        return self._kinks.scalar_prox()
