"""The proximal point method."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, dot, epsilon, norm
from proxkit.model import Problem
from proxkit.protocols import Prox, supports
from proxkit.state import Start, State, Suitability
from proxkit.terms.evaluation import Evaluation
from proxkit.validate import checked
from proxkit_plugins.algorithms.forward_backward import composite_of, suits_composite, whole_smooth
from proxkit_plugins.algorithms.proximal.inverse_hessian import InverseHessian
from proxkit_plugins.algorithms.proximal.panoc import EnvelopeDescent
from proxkit_plugins.steps.base import Schedule, as_schedule, is_fixed
from proxkit_plugins.steps.constant import natural_step

_GROWTH = 4.0
# The most iterations spent on one subproblem: for an exact step, and for an inexact one.
_EXACT_EFFORT, _INEXACT_EFFORT = 2000, 500
# An inexact step's error, as a share of its length.
_INEXACTNESS = 0.9


@attrs.frozen(eq=False)
class _Tethered:
    """x → inner(x) + ‖x − centre‖² / (2·reach)."""

    inner: Any
    centre: Array
    reach: float

    def value(self, x: Array) -> Scalar:
        offset = x - self.centre
        return self.inner.value(x) + dot(offset, offset) / (2 * self.reach)

    def prox(self, v: Array, step: float) -> Array:
        pull = step / (step + self.reach)
        return self.inner.prox(v + pull * (self.centre - v), pull * self.reach)


@attrs.frozen
class ProximalPoint:
    """x ← argmin F(z) + ‖z − x‖² / (2t), for the whole sum F. By default t grows geometrically.

    A lone term with a prox gives that point itself. For smooth + prox, `panoc` finds it.
    """

    step: Schedule | None = checked(as_schedule, None)

    max_iter = 2000
    top_score = 10

    def suitability(self, problem: Problem) -> Suitability:
        if _has_prox(problem):
            return Suitability(10, "one term, with a prox")
        return suits_composite(problem, 10, "a smooth term and one prox, solved again at each step")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        here, whole = start.evaluation, whole_smooth(problem, start)
        if self.step is not None:
            steps = self.step.steps(lambda: natural_step(whole) / 2)
        elif not problem.convex:  # below 1/L even a nonconvex subproblem has one solution
            steps = itertools.repeat(natural_step(whole) / 2)
        else:
            steps = None
        first = step = whole.trial_step() if steps is None else next(steps)
        solve = None if _has_prox(problem) else _Subproblems(problem, here, is_fixed(self.step))
        while True:
            last = here
            here = solve(here, step) if solve else here.at(problem.terms[0].prox(here.x, step))
            yield State(here.x, here, step, checkpoint=True)
            step = _grown(step, first, here.x, last.x) if steps is None else next(steps)


def _grown(step: float, first: float, x: Array, before: Array) -> float:
    """A longer step, unless the round-off that it magnifies along flat directions would show."""
    magnified = epsilon(x) * step / first
    hidden = magnified < math.sqrt(epsilon(x)) or 1e3 * magnified * norm(x) < norm(x - before)
    return step * _GROWTH if hidden else step


class _Subproblems:
    """Solves each in turn, from the step and the curvature that the one before has left."""

    def __init__(self, problem: Problem, first: Evaluation, exact: bool) -> None:
        self._penalty = composite_of(problem).penalty
        self._step, self._inverse = first.trial_step() / 2, InverseHessian(None, first.x)
        self._share = 0.0 if exact else _INEXACTNESS
        self._effort = _EXACT_EFFORT if exact else _INEXACT_EFFORT

    def __call__(self, here: Evaluation, reach: float) -> Evaluation:
        """The solution: to round-off if exact, and otherwise to a share of the move."""
        centre = here.x
        descent = EnvelopeDescent(_Tethered(self._penalty, centre, reach), self._inverse)
        for point in itertools.islice(descent.points(here, self._step), self._effort):
            here, self._step = point.after, point.step
            allowed = self._share * norm(here.x - centre) * min(point.step / reach, 1)
            if not norm(point.residual) > allowed + 2 * epsilon(centre) * norm(here.x):
                break
        return here


def _has_prox(problem: Problem) -> bool:
    return len(problem.terms) == 1 and supports(problem.terms[0], Prox)
