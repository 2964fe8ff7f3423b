"""The limited-memory quasi-Newton method."""

import math
from collections.abc import Iterator

import attrs

from proxkit.arrays import Array, dot, largest, like, namespace
from proxkit.model import Problem
from proxkit.protocols import HasKinks, supports
from proxkit.state import Start, State, Suitability
from proxkit.terms.compose import is_stored_fit
from proxkit.terms.evaluation import Evaluation
from proxkit.terms.fit import FitEvaluation
from proxkit.validate import as_count, checked
from proxkit_plugins.algorithms.forward_backward import composite_of, suits_smooth, whole_smooth
from proxkit_plugins.algorithms.proximal.inverse_hessian import InverseHessian
from proxkit_plugins.steps.base import Schedule, as_schedule

_DECREASE, _FLATTENING = 1e-4, 0.9  # Wolfe's two constants
_TRIALS = 60
# Columns whose curvatures differ by less than this factor are better left as they are.
_UNEVEN = 1e3


@attrs.frozen
class Lbfgs:
    """x ← x − t·H·∇f(x), where H estimates the inverse Hessian from the last `memory` steps.

    By default t meets Wolfe's conditions, and H starts from the scales of the data's columns.
    """

    step: Schedule | None = checked(as_schedule, None)
    memory: int = checked(as_count, 10)

    def suitability(self, problem: Problem) -> Suitability:
        score = 45 if _has_better_prox(problem) else 60
        return suits_smooth(problem, score, "every term has a gradient, which teaches it curvature")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        here = whole_smooth(problem, start)
        steps = None if self.step is None else self.step.steps(lambda: 1.0)
        metric = _column_metric(problem, start) if steps is None else None
        inverse = InverseHessian(self.memory, here.x, metric)
        while True:
            direction = -inverse.times(here.gradient)
            if steps is not None:
                step = next(steps)
                there = here.at(here.x + step * direction)
            else:
                has_units = inverse.pairs or metric is not None
                step, there = _wolfe(here, direction, 1.0 if has_units else here.trial_step())
            if there is here:
                inverse.forget()
            else:
                inverse.learn(there.x - here.x, there.gradient - here.gradient)
            here = there
            yield State(here.x, here, step)


def _has_better_prox(problem: Problem) -> bool:
    """Whether one proximal step solves it, or a prox is needed to stay in a barrier's domain."""
    composite = problem.composite
    if composite is None or supports(composite.penalty, HasKinks):
        return False
    if not hasattr(composite.penalty, "lipschitz"):
        return True
    return bool(getattr(getattr(composite.smooth, "operator", None), "orthogonal", False))


def _column_metric(problem: Problem, start: Start) -> Array | None:
    """The reciprocal of the Hessian's diagonal, for a data fit whose columns differ in scale."""
    at, penalty = start.evaluation, composite_of(problem).penalty
    if not (is_stored_fit(at.term) and isinstance(at, FitEvaluation)):
        return None
    xp = namespace(at.x)
    by_row = xp.mean(xp.reshape(at.curvature, (at.curvature.shape[0], -1)), axis=1)
    columns = at.term.operator.squared_column_norms(by_row)
    diagonal = xp.reshape(columns, (-1,) + (1,) * (at.x.ndim - 1)) + xp.zeros_like(at.x)
    if supports(penalty, HasKinks):
        diagonal = diagonal + like(penalty.kinks().ridge, at.x)
    top = largest(diagonal)
    diagonal = xp.where(diagonal > 0, diagonal, like(top, at.x))
    return 1 / diagonal if _UNEVEN * float(xp.min(diagonal)) < top < math.inf else None


def _wolfe(here: Evaluation, direction: Array, step: float) -> tuple[float, Evaluation]:
    """A step that lowers the value and flattens the slope, or else the longest that lowers."""
    slope = float(dot(here.gradient, direction))
    short, long, found = 0.0, math.inf, (step, here)
    for _ in range(_TRIALS if slope < 0 else 0):
        move = step * direction
        trial = here.at(here.x + move)
        excess = here.excess(trial, move)  # unlike a difference of values, it outlasts round-off
        if not excess <= (_DECREASE - 1) * step * slope:
            long = step
            parabola = -slope * step / (2 * excess) if math.isfinite(excess) else 0.0
            step = (short + long) / 2 if short else step * max(parabola, 0.1)
            continue
        found = step, trial
        if not float(dot(trial.gradient, direction)) < _FLATTENING * slope:
            break
        short, step = step, min(4 * step, (step + long) / 2)
    return found
