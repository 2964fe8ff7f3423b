"""The convex conjugate of a term."""

import math
from types import SimpleNamespace
from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, Shape, dot, epsilon, namespace, norm, to_numpy
from proxkit.calculus.wrapper import Wrapper, convex_only, with_methods
from proxkit.protocols import LMO, HasConjugate, HasDualNorm, is_convex, supports
from proxkit.terms.forwarding import forwarded, if_inner_has
from proxkit.terms.round_off import allowance, value_near
from proxkit.terms.separable import unpenalised_entries


def knows_conjugate(term: object) -> bool:
    """Whether `conjugate_value` has a formula for the term."""
    return is_convex(term) and any(supports(term, c) for c in (HasConjugate, HasDualNorm, LMO))


def conjugate_value(term: Any, u: Array) -> Scalar:
    """sup ⟨u, x⟩ − term(x) over every entry, also those that the term's own formula ignores."""
    free = unpenalised_entries(term, tuple(u.shape))
    if len(free) and to_numpy(u).reshape(-1)[free].any():
        return math.inf
    if supports(term, HasConjugate):
        return term.conjugate(u)
    if supports(term, LMO):
        return dot(u, term.lmo(-u))
    if supports(term, HasDualNorm):
        return 0.0 if term.dual_norm(u) <= 1 + 16 * epsilon(u) else math.inf
    return _by_proximal_points(term, u)


def _by_proximal_points(term: Any, u: Array) -> Scalar:
    """The supremum from the prox alone, by the proximal point method with growing steps.

    Each iterate is the exact maximiser for u less a residual, which vanishes if the sup is finite.
    """
    xp, eps, step = namespace(u), epsilon(u), 1e-8
    x, size = term.prox(xp.zeros_like(u), step), norm(u)
    while step * max(size, 1.0) < float(xp.finfo(u.dtype).max) ** 0.4:
        x, last = term.prox(x + step * u, step), x
        residual = (norm(x - last) + eps * norm(x)) / step
        if residual <= allowance(u) * size:
            return dot(u, x) - term.value(x)
        step *= 8
    return -term.value(x) if size == 0 else math.inf


@attrs.frozen(eq=False)
class Conjugate(Wrapper):
    """u → sup ⟨u, x⟩ − inner(x), whose prox follows from Moreau's identity."""

    inner: Any

    separable = forwarded("separable")
    group_labels = forwarded("group_labels")

    def value(self, u: Array) -> Scalar:
        exact = SimpleNamespace(value=lambda z: conjugate_value(self.inner, z), prox=self._moreau)
        return value_near(exact, u)

    def prox(self, v: Array, step: float) -> Array:
        u = self._moreau(v, step)
        if 0 < 8 * norm(u) < norm(v):
            # u carries the round-off of v, which may put it well outside the domain.
            u = self._moreau(u, step * epsilon(u))
        return u

    def _moreau(self, v: Array, step: float) -> Array:
        scaled = v / step
        return step * (scaled - self.inner.prox(scaled, 1 / step))

    @if_inner_has("lmo")
    def subgradient(self, u: Array) -> Array:
        return self.inner.lmo(-u)

    def conjugate(self, x: Array) -> Scalar:
        return self.inner.value(x)

    @if_inner_has("restrict")
    def restrict(self, entries: Array, shape: Shape) -> "Conjugate":
        return Conjugate(self.inner.restrict(entries, shape))


def conjugate(term: Any) -> Any:
    """u → sup ⟨u, x⟩ − term(x), for a convex term with a prox."""
    if isinstance(term, Conjugate):
        return term.inner
    return Conjugate(convex_only(with_methods(term, "value", "prox"), "conjugate"))
