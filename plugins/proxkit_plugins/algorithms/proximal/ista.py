"""The proximal gradient method, and its special cases."""

from collections.abc import Iterator

import attrs

from proxkit.model import Problem
from proxkit.protocols import describe, is_indicator
from proxkit.state import Start, State, Suitability, unsuited
from proxkit.validate import as_positive, checked
from proxkit_plugins.algorithms.forward_backward import (
    composite_of,
    descend,
    suits_composite,
    suits_smooth,
    whole_smooth,
)
from proxkit_plugins.steps.backtracking import Backtracking, GrowingBacktracking
from proxkit_plugins.steps.base import StepRule, as_step_rule


@attrs.frozen
class Ista:
    """x ← prox(x − t·∇f(x), t). By default t comes from growing backtracking."""

    step: StepRule = checked(as_step_rule, GrowingBacktracking())

    top_score = 20

    def suitability(self, problem: Problem) -> Suitability:
        return suits_composite(problem, 20, "a smooth term and one prox")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        return descend(self.step, start.evaluation, composite_of(problem).penalty)


@attrs.frozen
class IstaBacktracking:
    """`ista` with Beck and Teboulle's backtracking: L starts at 1/`step` and grows by `eta`."""

    step: float | None = checked(as_positive, None)
    eta: float = checked(as_positive, 2.0)

    top_score = 10

    def suitability(self, problem: Problem) -> Suitability:
        return suits_composite(problem, 10, "a smooth term and one prox")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        return Ista(Backtracking(self.step, self.eta)).iterate(problem, start)


@attrs.frozen
class GradientDescent(Ista):
    """x ← x − t·∇f(x). By default t comes from growing backtracking."""

    top_score = 10

    def suitability(self, problem: Problem) -> Suitability:
        return suits_smooth(problem, 10, "every term has a gradient")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        return descend(self.step, whole_smooth(problem, start))


@attrs.frozen
class ProjectedGradient(Ista):
    """x ← P(x − t·∇f(x)), where P projects onto the set. By default t grows and backtracks."""

    top_score = 10

    def suitability(self, problem: Problem) -> Suitability:
        for term in problem.nonsmooth_terms:
            if not is_indicator(term):
                return unsuited(f"{describe(term)} has no gradient and is not a set")
        return suits_composite(problem, 10, "a smooth term over a set with a projection")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        if not problem.nonsmooth_terms:
            return descend(self.step, whole_smooth(problem, start))
        constraint = composite_of(Problem(*problem.nonsmooth_terms)).penalty
        return descend(self.step, whole_smooth(problem, start), constraint)
