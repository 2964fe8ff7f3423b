"""Several smooth terms as one."""

from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, namespace
from proxkit.lazy import cached
from proxkit.protocols import HasLipschitz, is_convex, supports
from proxkit.terms.evaluation import Evaluation, evaluate
from proxkit.terms.forwarding import only_if


class SumEvaluation(Evaluation):
    """Each term keeps an evaluation of its own, and so shares what work it can."""

    @cached
    def parts(self) -> list[Evaluation]:
        return [evaluate(term, self.x) for term in self.term.terms]

    @cached
    def value(self) -> Scalar:
        return sum([part.value for part in self.parts], 0.0)

    @cached
    def gradient(self) -> Array:
        if not self.parts:
            return namespace(self.x).zeros_like(self.x)
        first, *others = self.parts
        return sum([part.gradient for part in others], first.gradient)

    def at(self, x: Array) -> Evaluation:
        there = SumEvaluation(self.term, x)
        there.parts = [part.at(x) for part in self.parts]
        return there

    def extrapolated(self, previous: Evaluation, weight: float) -> Evaluation:
        assert isinstance(previous, SumEvaluation)
        ahead = SumEvaluation(self.term, self.x + weight * (self.x - previous.x))
        pairs = zip(self.parts, previous.parts, strict=True)
        ahead.parts = [part.extrapolated(before, weight) for part, before in pairs]
        return ahead

    def of_term(self, term: Any) -> Evaluation | None:
        if term is self.term:
            return self
        return next((part for part in self.parts if part.term is term and part.x is self.x), None)


@attrs.frozen(eq=False)
class SmoothSum:
    """The sum of any number of objectives, which is zero for none."""

    terms: tuple[Any, ...]

    @property
    def convex(self) -> bool:
        return all(map(is_convex, self.terms))

    def evaluate(self, x: Array) -> Evaluation:
        return SumEvaluation(self, x)

    def value(self, x: Array) -> Scalar:
        return self.evaluate(x).value

    def gradient(self, x: Array) -> Array:
        return self.evaluate(x).gradient

    @only_if(lambda self: all(supports(term, HasLipschitz) for term in self.terms))
    def lipschitz(self) -> float:
        return float(sum(term.lipschitz() for term in self.terms))


def smooth_sum(terms: tuple[Any, ...]) -> Any:
    """The terms as one objective. A single term stays itself, with its capabilities."""
    return terms[0] if len(terms) == 1 else SmoothSum(terms)
