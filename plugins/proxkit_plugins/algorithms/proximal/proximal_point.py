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
from proxkit_plugins.algorithms.proximal.fista import Fista
from proxkit_plugins.steps.base import Schedule, as_schedule, is_fixed
from proxkit_plugins.steps.constant import natural_step

_GROWTH = 4.0
# The most iterations spent on one subproblem: for an exact step, and for an inexact one.
_EXACT_EFFORT, _INEXACT_EFFORT = 2000, 500
# An inexact step's error, as a share of its length.
_INEXACTNESS = 0.1


@attrs.frozen(eq=False)
class _Tethered:
    """x → inner(x) + ‖x − centre‖² / (2·reach)."""

    inner: Any
    centre: Array
    reach: float

    def value(self, x: Array) -> Scalar:
        return self.inner.value(x) + dot(x - self.centre, x - self.centre) / (2 * self.reach)

    def prox(self, v: Array, step: float) -> Array:
        pull = step / (step + self.reach)
        return self.inner.prox(v + pull * (self.centre - v), pull * self.reach)


@attrs.frozen
class ProximalPoint:
    """x ← argmin F(z) + ‖z − x‖² / (2t), for the whole sum F. By default t grows geometrically.

    A lone term with a prox gives that point itself. For smooth + prox, `fista` finds it.
    """

    step: Schedule | None = checked(as_schedule, None)

    max_iter = 2000

    def suitability(self, problem: Problem) -> Suitability:
        if _has_prox(problem):
            return Suitability(10, "one term, with a prox")
        return suits_composite(problem, 10, "a smooth term and one prox, solved again at each step")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        here = start.evaluation
        for step in self._steps(problem, start):
            if _has_prox(problem):
                here = here.at(problem.terms[0].prox(here.x, step))
            else:
                here = self._solved(_Tethered(composite_of(problem).penalty, here.x, step), here)
            yield State(here.x, here, step, checkpoint=True)

    def _steps(self, problem: Problem, start: Start) -> Iterator[float]:
        def natural() -> float:  # below 1/L even a nonconvex subproblem has one solution
            return natural_step(whole_smooth(problem, start)) / 2

        if self.step is not None:
            return self.step.steps(natural)
        first = natural()
        # Longer steps than this would magnify round-off along flat directions.
        longest = first / math.sqrt(epsilon(start.x)) if problem.convex else first
        return itertools.accumulate(
            itertools.repeat(_GROWTH), lambda step, by: min(step * by, longest), initial=first
        )

    def _solved(self, tethered: _Tethered, here: Evaluation) -> Evaluation:
        """The subproblem's solution: to round-off for a numeric step, else as Rockafellar asks."""
        share, effort = (
            (0, _EXACT_EFFORT) if is_fixed(self.step) else (_INEXACTNESS, _INEXACT_EFFORT)
        )
        for state in itertools.islice(Fista().accelerate(here, tethered), effort):
            assert state.evaluation is not None and state.step is not None
            change, here = norm(state.x - here.x), state.evaluation
            allowed = share * norm(here.x - tethered.centre) * min(state.step / tethered.reach, 1)
            if not change > allowed + 2 * epsilon(here.x) * norm(here.x):
                break
        return here


def _has_prox(problem: Problem) -> bool:
    return len(problem.terms) == 1 and supports(problem.terms[0], Prox)
