"""A proximal Newton step on a block: minimise the model, then search along the way there."""

import math
from collections.abc import Callable
from typing import Any

import attrs

from proxkit.arrays import Array, epsilon
from proxkit.terms.fit import FitEvaluation
from proxkit_plugins.algorithms.sparse.block import Block

# A step that promises more than this share of the last one's gain calls for a new Hessian.
_SLOW_GAIN = 0.04


@attrs.define
class NewtonSteps:
    """The steps of one run. A loss with flat stretches gets extra curvature until steps succeed."""

    convex: bool
    forget_hessian: Callable[[], None] = lambda: None  # called when a model has proved poor
    _damping: float | None = None
    _promised: float = -math.inf

    def step(
        self,
        block: Block,
        here: FitEvaluation,
        penalty: Any,
        minimiser: Callable[[FitEvaluation], Array],
    ) -> FitEvaluation:
        """The next point, given a function from a point to its model's minimiser."""
        if block.fit.quadratic:
            return block.moved(here, minimiser(here))
        if self._damping is None:
            self._damping = here.flat_share / 2
        x, gradient = block.values(here.x), block.values(here.gradient)
        penalised = float(penalty.value(x))
        before = float(here.value) + penalised
        noise = 8 * epsilon(here.x) * (abs(float(here.value)) + abs(penalised))
        for _ in range(30):
            goal = minimiser(here.damped(max(self._damping, 1e-12)) if self._damping else here)
            trial = full = block.moved(here, goal)
            promised = min(float(gradient @ (goal - x) + penalty.value(goal)) - penalised, 0.0)
            if promised < _SLOW_GAIN * self._promised:
                self.forget_hessian()
            self._promised = promised
            # Between two points, a nonconvex penalty may be higher than at either.
            for halvings in range(12 if self.convex and math.isfinite(before) else 1):
                if halvings:
                    trial = _between(here, full, 0.5**halvings)
                after = float(trial.value + penalty.value(block.values(trial.x)))
                bound = before + 1e-4 * 0.5**halvings * promised + noise
                if math.isfinite(after) and (after <= bound or before == math.inf):
                    self._damping *= 2.0**halvings if halvings else 0.1
                    return trial
                self.forget_hessian()
            self._damping = max(10 * self._damping, 1e-3)
        self._damping = None  # no amount of it helped, so the next step starts afresh
        return here


def _between(start: FitEvaluation, end: FitEvaluation, share: float) -> FitEvaluation:
    point = end.extrapolated(start, share - 1)
    assert isinstance(point, FitEvaluation)
    return point
