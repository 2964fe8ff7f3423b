"""The accelerated proximal gradient method."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import attrs

from proxkit.arrays import dot, is_foreign
from proxkit.errors import InputError
from proxkit.model import Problem
from proxkit.state import Start, State, Suitability
from proxkit.terms.evaluation import Evaluation
from proxkit.validate import as_choice, as_flag, checked
from proxkit_plugins.algorithms.forward_backward import (
    composite_of,
    prox_gradient_move,
    suits_composite,
)
from proxkit_plugins.algorithms.proximal.stretches import in_stretches
from proxkit_plugins.steps.backtracking import GrowingBacktracking, within_model
from proxkit_plugins.steps.base import StepRule, as_step_rule, is_fixed


def _beck_teboulle() -> Iterator[float]:
    a = 1.0
    while True:
        a, previous = (1 + math.sqrt(1 + 4 * a * a)) / 2, a
        yield (previous - 1) / a


def _simple() -> Iterator[float]:
    return ((k - 1) / (k + 2) for k in itertools.count(1))


MOMENTA: dict[str, Callable[[], Iterator[float]]] = {
    "beck_teboulle": _beck_teboulle,
    "simple": _simple,
}
_OWN_STEP = GrowingBacktracking()


@attrs.frozen
class Fista:
    """x ← prox(y − t·∇f(y), t), then y ← x + β·(x − previous x).

    β is (aₖ − 1)/aₖ₊₁ for `momentum="beck_teboulle"` and (k − 1)/(k + 2) for `"simple"`. With
    `restart`, which is on unless `step` is a number, β starts over when it points uphill.

    With `stretches`, the step and the restart are reviewed only when the driver checks. That is
    the default off the CPU, unless a step rule is given.
    """

    step: StepRule = checked(as_step_rule, _OWN_STEP)
    momentum: str = checked(as_choice, "beck_teboulle", choices=tuple(MOMENTA))
    restart: bool | None = checked(as_flag, None)
    stretches: bool | None = checked(as_flag, None)

    top_score = 70

    def __attrs_post_init__(self) -> None:
        if self.stretches and self.step != _OWN_STEP:
            raise InputError("With stretches=True the method chooses its steps. Leave step unset.")

    def suitability(self, problem: Problem) -> Suitability:
        if is_foreign(problem.template) and problem.certifier is None:
            return suits_composite(problem, 70, "a smooth term and one prox, kept on their device")
        return suits_composite(problem, 50, "a smooth term and one prox, with momentum")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        first, penalty = start.evaluation, composite_of(problem).penalty
        by_default = is_foreign(start.x) and self.step == _OWN_STEP
        if by_default if self.stretches is None else self.stretches:
            return in_stretches(first, penalty, MOMENTA[self.momentum], self.restart is not False)
        return self._accelerate(first, penalty)

    def _accelerate(self, first: Evaluation, penalty: Any) -> Iterator[State]:
        restart = not is_fixed(self.step) if self.restart is None else self.restart
        previous = ahead = first
        search = within_model(self.step, ahead, penalty)
        weights = MOMENTA[self.momentum]()
        while True:
            step, here = search(ahead, prox_gradient_move(ahead, penalty))
            if here is ahead and ahead is not previous:  # momentum left the domain
                here, weights = previous, MOMENTA[self.momentum]()
            elif restart and dot(ahead.x - here.x, here.x - previous.x) > 0:
                weights = MOMENTA[self.momentum]()
            yield State(here.x, here, step)
            weight = next(weights)
            ahead, previous = here.extrapolated(previous, weight) if weight else here, here
