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
from proxkit_plugins.algorithms.proximal.bounds import Bounds, has_only_bounds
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
    Under bounds, H acts on the entries that are not pressed against one, and each trial is clipped.
    """

    step: Schedule | None = checked(as_schedule, None)
    memory: int | None = checked(as_count, None)

    top_score = 60

    def suitability(self, problem: Problem) -> Suitability:
        if self.step is None and has_only_bounds(problem):
            return Suitability(60, "a smooth term within bounds, whose gradient teaches curvature")
        score = 45 if _has_better_prox(problem) else 60
        return suits_smooth(problem, score, "every term has a gradient, which teaches it curvature")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        here = whole_smooth(problem, start)
        bounds = Bounds.of(problem.nonsmooth_terms[0], here.x) if problem.nonsmooth_terms else None
        if bounds is not None and largest(bounds.clip(here.x) - here.x) > 0:
            here = here.at(bounds.clip(here.x))
        steps = None if self.step is None else self.step.steps(lambda: 1.0)
        metric = _column_metric(problem, start) if steps is None else None
        inverse = InverseHessian(self.memory, here.x, metric)
        while True:
            if steps is None and metric is None and not inverse.pairs:
                inverse.scale = here.trial_step(None if bounds is None else bounds.clip)
            if bounds is None:
                direction, free = -inverse.times(here.gradient), None
            else:
                direction, free = bounds.direction(here, inverse)
            if steps is None:
                step, there = _wolfe(here, direction, bounds)
            else:
                step = next(steps)
                there = here.at(here.x + step * direction)
            move, change = there.x - here.x, there.gradient - here.gradient
            if there is here:
                inverse.forget()
            else:
                inverse.learn(*((move, change) if free is None else (free * move, free * change)))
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


def _wolfe(here: Evaluation, direction: Array, bounds: Bounds | None) -> tuple[float, Evaluation]:
    """A step that lowers the value and flattens the slope, or else the longest that lowers."""
    step, short, long, found, steepest = 1.0, 0.0, math.inf, (1.0, here), 0.0
    for _ in range(_TRIALS):
        move = direction if step == 1 else step * direction
        trial = here.at(here.x + move if bounds is None else bounds.clip(here.x + move))
        move = move if bounds is None else trial.x - here.x
        slope = float(dot(here.gradient, move))
        if not slope < steepest and (bounds is None or short or slope == 0):
            break  # a clipped move may point uphill and need cutting, but this one leads nowhere
        # Unlike a difference of values, the excess outlasts round-off.
        excess = here.excess(trial, move) if slope < 0 else math.inf
        if not excess <= (_DECREASE - 1) * slope:
            long = step
            parabola = -slope / (2 * excess) if math.isfinite(excess) else 0.0
            step = (short + long) / 2 if short else step * max(parabola, 0.1)
            continue
        found, steepest = (step, trial), slope
        if not float(dot(trial.gradient, move)) < _FLATTENING * slope:
            break
        short, step = step, min(4 * step, (step + long) / 2)
    return found
