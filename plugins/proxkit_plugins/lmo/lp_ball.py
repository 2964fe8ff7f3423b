"""The ball of an ℓp norm."""

import math
from typing import Any

import attrs

from proxkit.arrays import Array, largest, like, namespace
from proxkit.errors import InputError
from proxkit.validate import as_floats, as_nonnegative, as_number, checked
from proxkit_plugins.lmo.k_sparse import KSparse
from proxkit_plugins.prox.vectors import as_direction


def _as_exponent(name: str, value: Any) -> float:
    p = value if isinstance(value, float) and value == math.inf else as_number(name, value)
    if p < 1:
        raise InputError(f"{name} must be at least 1 for the ball to be convex, but it is {value}.")
    return p


@attrs.frozen
class LpBall:
    """{x : ‖x‖ₚ ≤ radius}, over all entries, for 1 ≤ p ≤ ∞."""

    p: float = checked(_as_exponent)
    radius: float = checked(as_nonnegative, 1.0)

    def lmo(self, direction: Array) -> Array:
        if self.p == 1:
            return KSparse(1, self.radius).lmo(direction)
        direction = as_direction(direction)
        xp, size = namespace(direction), largest(direction)
        if size == 0:
            return xp.zeros_like(direction)
        # Equality in Hölder's inequality. Dividing first keeps the power from overflowing.
        shares = (xp.abs(direction) / size) ** (1 / (self.p - 1))
        return like(-self.radius / self._norm(shares) * xp.sign(direction) * shares, direction)

    def _norm(self, x: Array) -> float:
        xp, size = namespace(x), largest(x)
        if not 0 < size < math.inf or self.p == math.inf:
            return size
        return float(size * float(xp.sum((xp.abs(x) / size) ** self.p)) ** (1 / self.p))

    def contains(self, x: Array, tol: float = 1e-8) -> bool:
        return self._norm(as_floats("x", x)) <= self.radius * (1 + tol)
