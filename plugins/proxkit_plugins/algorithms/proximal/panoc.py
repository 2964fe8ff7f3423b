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


@attrs.frozen
class _Envelope:
    """The forward–backward envelope at a point, with the proximal gradient step that defines it."""

    here: Evaluation
    after: Evaluation
    step: float
    residual: Array
    value: float
    noise: float

    @classmethod
    def at(cls, here: Evaluation, penalty: Any, step: float) -> "_Envelope":
        after = prox_gradient_move(here, penalty)(step)
        residual = here.x - after.x
        smooth, rough = float(here.value), float(penalty.value(after.x))
        model = float(dot(residual, residual / (2 * step) - here.gradient))
        noise = 10 * epsilon(residual) * (abs(smooth) + abs(rough))
        return cls(here, after, step, residual, smooth + model + rough, noise)

    def is_trusted(self) -> bool:
        """Whether the step is short enough for the envelope to bound the value after it."""
        curvature = curvature_between(self.here, self.after)
        return model_holds(self.here, self.after, self.step / _SAFETY, curvature)

    def target(self) -> float:
        """The value that the next point's envelope must reach."""
        spare = (1 - _SAFETY) / (2 * self.step) * float(dot(self.residual, self.residual))
        return self.value - _DEMAND * spare + self.noise


@attrs.frozen
class Panoc:
    """x ← (1 − τ)·T(x) + τ·(x − H·(x − T(x))), where T(x) = prox(x − t·∇f(x), t).

    H is an L-BFGS estimate from `memory` steps, and τ is halved until the forward–backward envelope
    falls. It yields T(x). A numeric `step` should be at most 0.95/L. A rule gives the first step,
    which is halved whenever the envelope needs it.
    """

    step: StepRule = checked(as_step_rule, Backtracking())
    memory: int = checked(as_count, 10)

    def suitability(self, problem: Problem) -> Suitability:
        return suits_composite(problem, 40, "a smooth term and one prox, with learnt curvature")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        penalty = composite_of(problem).penalty
        inverse = InverseHessian(self.memory, start.x)
        first = start.evaluation
        step, _ = self.step.start(first, penalty)(first, prox_gradient_move(first, penalty))
        point = self._plain(first, penalty, step if is_fixed(self.step) else _SAFETY * step)
        while point is not None:
            yield State(point.after.x, point.after, point.step)
            last = point
            point = self._blended(last, penalty, inverse) if inverse.pairs else None
            point = point or self._plain(last.after, penalty, last.step)
            if point is not None and point.step == last.step:
                inverse.learn(point.here.x - last.here.x, point.residual - last.residual)
            else:
                inverse.forget()

    def _trusts(self, point: _Envelope) -> bool:
        return is_fixed(self.step) or point.is_trusted()

    def _plain(self, here: Evaluation, penalty: Any, step: float) -> _Envelope | None:
        """The envelope here, at the longest step that can be trusted."""
        points = (_Envelope.at(here, penalty, trial) for trial in shrinking(step))
        return next((point for point in points if self._trusts(point)), None)

    def _blended(self, last: _Envelope, penalty: Any, inverse: InverseHessian) -> _Envelope | None:
        """The first blend of the two steps that lowers the envelope enough, if any does."""
        far, target = last.here.at(last.here.x - inverse.times(last.residual)), last.target()
        for blend in _BLENDS:
            here = far if blend == 1 else far.extrapolated(last.after, blend - 1)
            if not math.isfinite(here.value):
                continue
            point = _Envelope.at(here, penalty, last.step)
            if point.value > target or math.isnan(point.value):
                continue
            if not self._trusts(point):
                shorter = _Envelope.at(here, penalty, last.step / 2)
                if not (shorter.value <= target and shorter.is_trusted()):
                    continue
                return shorter
            return point
        return None
