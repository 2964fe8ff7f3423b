"""The Euclidean distance to a set."""

import math
from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, epsilon, norm, untracked
from proxkit.calculus.conjugation import conjugate_value, knows_conjugate
from proxkit.calculus.wrapper import Wrapper, with_methods
from proxkit.errors import InputError
from proxkit.protocols import LMO, HasDualNorm, describe, is_indicator, supports
from proxkit.terms.forwarding import only_if
from proxkit.validate import as_nonnegative, checked


@attrs.frozen(eq=False)
class Distance(Wrapper):
    """x → lam · min ‖x − z‖ over the points z of the set `inner`."""

    inner: Any
    lam: float = checked(as_nonnegative, 1.0)

    def value(self, x: Array) -> Scalar:
        return self.lam * norm(x - self.inner.prox(x, 1.0))

    def prox(self, v: Array, step: float) -> Array:
        nearest = self.inner.prox(v, 1.0)
        length, reach = norm(untracked(nearest - v)), float(step) * self.lam
        return nearest if length <= reach else v + reach / length * (nearest - v)

    def subgradient(self, x: Array) -> Array:
        away = x - self.inner.prox(x, 1.0)
        length = norm(away)
        # Inside the set `away` is round-off, whose direction means nothing.
        return away * (self.lam / length if length > 32 * epsilon(x) * norm(x) else 0.0)

    @only_if(lambda self: knows_conjugate(self.inner))
    def conjugate(self, u: Array) -> Scalar:
        inside = norm(u) <= self.lam * (1 + 16 * epsilon(u))
        return conjugate_value(self.inner, u) if inside else math.inf

    @only_if(lambda self: supports(self.inner, LMO) or supports(self.inner, HasDualNorm))
    def dual_norm(self, u: Array) -> Scalar:
        length = norm(u)
        own = length / self.lam if self.lam else (math.inf if length else 0.0)
        return max(own, self.inner.dual_norm(u)) if supports(self.inner, HasDualNorm) else own


def distance(term: Any, lam: float = 1.0) -> Distance:
    """x → lam · the distance from x to the set that `term` projects onto."""
    if not is_indicator(with_methods(term, "prox")):
        raise InputError(f"term must be a set, and {describe(term)} has no `indicator = True`.")
    return Distance(term, lam)
