"""A term plus a multiple of the squared distance from a point."""

from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, Shape, dot, like, namespace
from proxkit.calculus.wrapper import Wrapper, entries_of, shape_with, template_with, with_methods
from proxkit.protocols import HasKinks, is_convex, supports
from proxkit.terms.forwarding import forwarded, if_inner_has, only_if
from proxkit.terms.kinks import Kinks
from proxkit.validate import as_array, as_nonnegative


def _is_centred(term: "PlusQuadratic") -> bool:
    return not namespace(term.center).any(term.center != 0)


@attrs.frozen(eq=False)
class PlusQuadratic(Wrapper):
    """x → inner(x) + (weight / 2) · ‖x − center‖²."""

    inner: Any
    weight: float
    center: Array

    separable = forwarded("separable")
    group_labels = forwarded("group_labels")
    quadratic = forwarded("quadratic")
    coupling = forwarded("coupling")

    @property
    def shape(self) -> Shape | None:
        return shape_with(self.inner, "center", self.center)

    @property
    def template(self) -> Array | None:
        return template_with(self.inner, self.center)

    def _offset(self, x: Array) -> Array:
        return x - like(self.center, x)

    def value(self, x: Array) -> Scalar:
        offset = self._offset(x)
        return self.inner.value(x) + self.weight / 2 * dot(offset, offset)

    @if_inner_has("gradient")
    def gradient(self, x: Array) -> Array:
        return self.inner.gradient(x) + self.weight * self._offset(x)

    @if_inner_has("subgradient")
    def subgradient(self, x: Array) -> Array:
        return self.inner.subgradient(x) + self.weight * self._offset(x)

    @if_inner_has("prox")
    def prox(self, v: Array, step: float) -> Array:
        pull = float(step) * self.weight
        return self.inner.prox((v + pull * like(self.center, v)) / (1 + pull), step / (1 + pull))

    @if_inner_has("lipschitz")
    def lipschitz(self) -> float:
        return float(self.inner.lipschitz()) + self.weight

    @if_inner_has("curvature")
    def curvature(self, x: Array) -> Array:
        return self.inner.curvature(x) + self.weight

    @only_if(lambda self: hasattr(self.inner, "prox") and is_convex(self.inner))
    def conjugate(self, u: Array) -> Scalar:
        """Finite everywhere, and attained at a prox: any convex plugin gains a duality gap."""
        x = self.inner.prox(like(self.center, u) + u / self.weight, 1 / self.weight)
        return dot(u, x) - self.value(x)

    @only_if(lambda self: supports(self.inner, HasKinks) and _is_centred(self))
    def kinks(self) -> Kinks:
        kinks: Kinks = self.inner.kinks()
        return kinks + Kinks(0.0, 0.0, self.weight)

    @if_inner_has("restrict")
    def restrict(self, entries: Array, shape: Shape) -> "PlusQuadratic":
        center = entries_of(self.center, entries, shape)
        return PlusQuadratic(self.inner.restrict(entries, shape), self.weight, center)


def add_quadratic(term: Any, weight: float, center: Any = 0.0) -> Any:
    """x → term(x) + (weight / 2) · ‖x − center‖², for a center that is a number or a point."""
    weight, center = as_nonnegative("weight", weight), as_array("center", center)
    shape_with(with_methods(term, "value"), "center", center)
    return PlusQuadratic(term, weight, center) if weight else term
