"""Proximal gradient steps, sped up by quasi-Newton directions (Stella and others, 2017)."""

import math
from collections.abc import Iterator
from typing import Any

import attrs

from proxkit.arrays import Array, dot, epsilon
from proxkit.model import Problem
from proxkit.state import Start, State, Suitability
from proxkit.terms.evaluation import Evaluation
from proxkit.validate import as_count, checked
from proxkit_plugins.algorithms.forward_backward import (
    composite_of,
    prox_gradient_move,
    suits_composite,
)
from proxkit_plugins.algorithms.proximal.inverse_hessian import InverseHessian
from proxkit_plugins.steps.backtracking import (
    Backtracking,
    curvature_between,
    model_holds,
    shrinking,
)
from proxkit_plugins.steps.base import StepRule, as_step_rule, is_fixed

# The step is at most this share of 1/L, which leaves a plain step some decrease to spare.
_SAFETY = 0.95
# The share of that decrease which a quasi-Newton step must keep.
_DEMAND = 0.5
_BLENDS = tuple(0.5**k for k in range(10))


@attrs.define
class Envelope:
    """The forward–backward envelope at a point, with the proximal gradient step that defines it."""

    here: Evaluation
    after: Evaluation
    step: float
    residual: Array
    value: float
    target: float  # what the next point's envelope must reach

    @classmethod
    def at(cls, here: Evaluation, penalty: Any, step: float) -> "Envelope":
        after = prox_gradient_move(here, penalty)(step)
        residual = here.x - after.x
        smooth, rough = float(here.value), float(penalty.value(after.x))
        bowl = float(dot(residual, residual)) / (2 * step)
        value = smooth + bowl - float(dot(residual, here.gradient)) + rough
        noise = 10 * epsilon(residual) * (abs(smooth) + abs(rough))
        return cls(
            here, after, step, residual, value, value - _DEMAND * (1 - _SAFETY) * bowl + noise
        )

    def is_trusted(self) -> bool:
        """Whether the step is short enough for the envelope to bound the value after it."""
        curvature = curvature_between(self.here, self.after)
        return model_holds(self.here, self.after, self.step / _SAFETY, curvature)


@attrs.frozen
class Panoc:
    """x ← (1 − τ)·T(x) + τ·(x − H·(x − T(x))), where T(x) = prox(x − t·∇f(x), t).

    H is an L-BFGS estimate from `memory` steps, and τ is halved until the forward–backward envelope
    falls. It yields T(x). A numeric `step` should be at most 0.95/L. A rule gives the first step,
    which is halved whenever the envelope needs it.
    """

    step: StepRule = checked(as_step_rule, Backtracking())
    memory: int | None = checked(as_count, None)

    top_score = 40

    def suitability(self, problem: Problem) -> Suitability:
        return suits_composite(problem, 40, "a smooth term and one prox, with learnt curvature")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        first, penalty = start.evaluation, composite_of(problem).penalty
        step, _ = self.step.start(first, penalty)(first, prox_gradient_move(first, penalty))
        fixed = is_fixed(self.step)
        descent = EnvelopeDescent(penalty, InverseHessian(self.memory, start.x), fixed)
        for point in descent.points(first, step if fixed else _SAFETY * step):
            yield State(point.after.x, point.after, point.step)


@attrs.frozen
class EnvelopeDescent:
    """The steps of `Panoc`, which add to `inverse`. A `fixed` step is never tested or shortened."""

    penalty: Any
    inverse: InverseHessian
    fixed: bool = False

    def points(self, first: Evaluation, step: float) -> Iterator[Envelope]:
        point = self._plain(first, step)
        while point is not None:
            yield point
            last = point
            point = self._blended(last) if self.inverse.pairs else None
            point = point or self._plain(last.after, last.step)
            if point is not None and point.step == last.step:
                self.inverse.learn(point.here.x - last.here.x, point.residual - last.residual)
            else:
                self.inverse.forget()

    def _plain(self, here: Evaluation, step: float) -> Envelope | None:
        """The envelope here, at the longest step that can be trusted."""
        points = (Envelope.at(here, self.penalty, trial) for trial in shrinking(step))
        return next((point for point in points if self.fixed or point.is_trusted()), None)

    def _blended(self, last: Envelope) -> Envelope | None:
        """The first blend of the two steps that lowers the envelope enough, if any does."""
        far = last.here.at(last.here.x - self.inverse.times(last.residual))
        for blend in _BLENDS:
            here = far if blend == 1 else far.extrapolated(last.after, blend - 1)
            if not math.isfinite(here.value):
                continue
            point = Envelope.at(here, self.penalty, last.step)
            if not point.value <= last.target:
                continue
            if self.fixed or point.is_trusted():
                return point
            shorter = Envelope.at(here, self.penalty, last.step / 2)
            if shorter.value <= last.target and shorter.is_trusted():
                return shorter
        return None
