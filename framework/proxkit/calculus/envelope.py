"""The Moreau envelope, which smooths any convex term that has a prox."""

from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, Shape, dot
from proxkit.calculus.conjugation import conjugate_value, knows_conjugate
from proxkit.calculus.wrapper import Wrapper, with_methods
from proxkit.lazy import cached
from proxkit.protocols import is_convex, is_indicator
from proxkit.terms.evaluation import Evaluation
from proxkit.terms.forwarding import forwarded, if_inner_has, only_if
from proxkit.validate import as_positive


class EnvelopeEvaluation(Evaluation):
    """The value and the gradient share one prox."""

    @cached
    def nearest(self) -> Array:
        return self.term.inner.prox(self.x, self.term.mu)

    @cached
    def value(self) -> Scalar:
        inner, offset = self.term.inner, self.x - self.nearest
        there = 0.0 if is_indicator(inner) else inner.value(self.nearest)
        return there + dot(offset, offset) / (2 * self.term.mu)

    @cached
    def gradient(self) -> Array:
        return (self.x - self.nearest) / self.term.mu


@attrs.frozen(eq=False)
class MoreauEnvelope(Wrapper):
    """x → min inner(z) + ‖x − z‖² / (2 mu). It is smooth if `inner` is convex."""

    inner: Any
    mu: float

    separable = forwarded("separable")
    group_labels = forwarded("group_labels")
    unpenalised = forwarded("unpenalised")
    dual_norm = forwarded("dual_norm")

    def evaluate(self, x: Array) -> Evaluation:
        return EnvelopeEvaluation(self, x)

    def value(self, x: Array) -> Scalar:
        return self.evaluate(x).value

    def subgradient(self, x: Array) -> Array:
        return self.evaluate(x).gradient

    @only_if(is_convex)
    def gradient(self, x: Array) -> Array:
        return self.subgradient(x)

    @only_if(is_convex)
    def lipschitz(self) -> float:
        return 1 / self.mu

    def prox(self, v: Array, step: float) -> Array:
        total = self.mu + float(step)
        return v + float(step) / total * (self.inner.prox(v, total) - v)

    @only_if(lambda self: knows_conjugate(self.inner))
    def conjugate(self, u: Array) -> Scalar:
        return conjugate_value(self.inner, u) + self.mu / 2 * dot(u, u)

    @if_inner_has("restrict")
    def restrict(self, entries: Array, shape: Shape) -> "MoreauEnvelope":
        return MoreauEnvelope(self.inner.restrict(entries, shape), self.mu)


def moreau_envelope(term: Any, mu: float = 1.0) -> MoreauEnvelope:
    """x → min term(z) + ‖x − z‖² / (2 mu). Of a set, it is the squared distance over 2 mu."""
    return MoreauEnvelope(with_methods(term, "value", "prox"), as_positive("mu", mu))
