"""The proximal gradient method."""

from collections.abc import Iterator

import attrs

from proxkit.model import Problem
from proxkit.state import Start, State, Suitability
from proxkit.validate import as_positive, checked
from proxkit_plugins.algorithms.forward_backward import (
    composite_of,
    prox_gradient_move,
    suits_composite,
)
from proxkit_plugins.steps.backtracking import Backtracking, GrowingBacktracking
from proxkit_plugins.steps.base import StepRule, as_step_rule


@attrs.frozen
class Ista:
    """x ← prox(x − t·∇f(x), t). By default t comes from growing backtracking."""

    step: StepRule = checked(as_step_rule, GrowingBacktracking())

    def suitability(self, problem: Problem) -> Suitability:
        return suits_composite(problem, 20, "a smooth term and one prox")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        penalty = composite_of(problem).penalty
        here = start.evaluation
        search = self.step.start(here)
        while True:
            step, here = search(here, prox_gradient_move(here, penalty))
            yield State(here.x, here, step)


@attrs.frozen
class IstaBacktracking:
    """`ista` with Beck and Teboulle's backtracking: L starts at 1/`step` and grows by `eta`."""

    step: float | None = checked(as_positive, None)
    eta: float = checked(as_positive, 2.0)

    def suitability(self, problem: Problem) -> Suitability:
        return suits_composite(problem, 10, "a smooth term and one prox")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        return Ista(Backtracking(self.step, self.eta)).iterate(problem, start)
