"""A term plus a linear function."""

from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, Shape, like, namespace
from proxkit.calculus.conjugation import conjugate_value, knows_conjugate
from proxkit.calculus.wrapper import Wrapper, entries_of, shape_with, template_with, with_methods
from proxkit.terms.forwarding import forwarded, if_inner_has, only_if
from proxkit.validate import as_array


@attrs.frozen(eq=False)
class PlusLinear(Wrapper):
    """x → inner(x) + ⟨c, x⟩."""

    inner: Any
    c: Array

    separable = forwarded("separable")
    group_labels = forwarded("group_labels")
    quadratic = forwarded("quadratic")
    lipschitz = forwarded("lipschitz")
    curvature = forwarded("curvature")
    coupling = forwarded("coupling")

    @property
    def shape(self) -> Shape | None:
        return shape_with(self.inner, "c", self.c)

    @property
    def template(self) -> Array | None:
        return template_with(self.inner, self.c)

    def value(self, x: Array) -> Scalar:
        return self.inner.value(x) + namespace(x).sum(like(self.c, x) * x)

    @if_inner_has("gradient")
    def gradient(self, x: Array) -> Array:
        return self.inner.gradient(x) + like(self.c, x)

    @if_inner_has("subgradient")
    def subgradient(self, x: Array) -> Array:
        return self.inner.subgradient(x) + like(self.c, x)

    @if_inner_has("prox")
    def prox(self, v: Array, step: float) -> Array:
        return self.inner.prox(v - float(step) * like(self.c, v), step)

    @only_if(lambda self: knows_conjugate(self.inner))
    def conjugate(self, u: Array) -> Scalar:
        return conjugate_value(self.inner, u - like(self.c, u))

    @if_inner_has("fenchel_gap")
    def fenchel_gap(self, x: Array, u: Array) -> Scalar:
        return self.inner.fenchel_gap(x, u - like(self.c, u))

    @if_inner_has("restrict")
    def restrict(self, entries: Array, shape: Shape) -> "PlusLinear":
        return PlusLinear(self.inner.restrict(entries, shape), entries_of(self.c, entries, shape))


def add_linear(term: Any, c: Any) -> PlusLinear:
    """x → term(x) + ⟨c, x⟩, where c is a number or has the variable's shape."""
    c = as_array("c", c)
    shape_with(with_methods(term, "value"), "c", c)
    return PlusLinear(term, c)
