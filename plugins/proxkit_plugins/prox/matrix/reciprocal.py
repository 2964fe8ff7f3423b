"""The sum of reciprocals, which on eigenvalues is the trace of the inverse."""

import math

import attrs

from proxkit.arrays import Array, Scalar, namespace
from proxkit.validate import as_positive, checked

# The start is within a factor of 1.5 of the root, from where this many steps reach round-off.
_NEWTON_STEPS = 7


@attrs.frozen
class Reciprocal:
    """lam · Σ 1/xᵢ, over x > 0."""

    lam: float = checked(as_positive, 1.0)

    separable = True

    def value(self, x: Array) -> Scalar:
        xp = namespace(x)
        return math.inf if xp.any(x <= 0) else self.lam * xp.sum(1 / x)

    def gradient(self, x: Array) -> Array:
        xp = namespace(x)
        return -self.lam / xp.where(x > 0, x, xp.full_like(x, math.nan)) ** 2

    def prox(self, v: Array, step: float) -> Array:
        """In units of ∛(step·lam) it is the root of z − v − 1/z², which is concave and rising."""
        xp, unit = namespace(v), math.cbrt(step) * math.cbrt(self.lam)
        v = v / unit
        z = xp.maximum(v, 1 / xp.sqrt(1 + xp.clip(-v, min=0.0)))
        for _ in range(_NEWTON_STEPS):
            pull = 1 / z / z
            z = z - z * ((z - v - pull) / (z + 2 * pull))
        return unit * z

    def conjugate(self, u: Array) -> Scalar:
        xp = namespace(u)
        return math.inf if xp.any(u > 0) else -2 * xp.sum(xp.sqrt(-self.lam * u))
