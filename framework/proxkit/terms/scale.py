"""A positive multiple of a term."""

from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, Shape
from proxkit.errors import InputError
from proxkit.protocols import LMO, describe, supports
from proxkit.terms.compose import Composed
from proxkit.terms.forwarding import forwarded, if_inner_has
from proxkit.terms.kinks import Kinks
from proxkit.validate import as_positive


@attrs.frozen(eq=False)
class Scaled:
    """x → factor · inner(x), with each capability that `inner` has."""

    inner: Any
    factor: float

    convex = forwarded("convex")
    indicator = forwarded("indicator")
    separable = forwarded("separable")
    quadratic = forwarded("quadratic")
    shape = forwarded("shape")
    default_shape = forwarded("default_shape")
    template = forwarded("template")
    unpenalised = forwarded("unpenalised")
    contains = forwarded("contains")
    group_labels = forwarded("group_labels")

    def value(self, x: Array) -> Scalar:
        return self.factor * self.inner.value(x)

    @if_inner_has("gradient")
    def gradient(self, x: Array) -> Array:
        return self.factor * self.inner.gradient(x)

    @if_inner_has("subgradient")
    def subgradient(self, x: Array) -> Array:
        return self.factor * self.inner.subgradient(x)

    @if_inner_has("prox")
    def prox(self, v: Array, step: float) -> Array:
        return self.inner.prox(v, self.factor * step)

    @if_inner_has("lipschitz")
    def lipschitz(self) -> float:
        return self.factor * float(self.inner.lipschitz())

    @if_inner_has("curvature")
    def curvature(self, x: Array) -> Array:
        return self.factor * self.inner.curvature(x)

    @if_inner_has("coupling")
    def coupling(self, x: Array) -> Array:
        return self.factor**0.5 * self.inner.coupling(x)

    @if_inner_has("conjugate")
    def conjugate(self, u: Array) -> Scalar:
        return self.factor * self.inner.conjugate(u / self.factor)

    @if_inner_has("fenchel_gap")
    def fenchel_gap(self, x: Array, u: Array) -> Scalar:
        return self.factor * self.inner.fenchel_gap(x, u / self.factor)

    @if_inner_has("dual_norm")
    def dual_norm(self, u: Array) -> Scalar:
        return self.inner.dual_norm(u) / self.factor

    @if_inner_has("kinks")
    def kinks(self) -> Kinks:
        kinks: Kinks = self.inner.kinks()
        return kinks.scaled(self.factor)

    @if_inner_has("restrict")
    def restrict(self, entries: Array, shape: Shape) -> Any:
        return scale(self.inner.restrict(entries, shape), self.factor)


def scale(term: Any, c: float) -> Any:
    """x → c · term(x), for c > 0. A term that can absorb the factor offers `scaled`."""
    factor = as_positive("c", c)
    if supports(term, LMO):
        return term  # a set is its own multiple
    if not hasattr(term, "value"):
        raise InputError(f"term must have a `value` method, and {describe(term)} has none.")
    if isinstance(term, Composed):
        return Composed(scale(term.inner, factor), term.operator, term.offset)
    return term.scaled(factor) if hasattr(term, "scaled") else Scaled(term, factor)
