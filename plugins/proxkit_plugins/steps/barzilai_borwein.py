"""The spectral step, kept safe by a search that lets the value rise for a while."""

import collections
import math
from typing import Any

import attrs

from proxkit.arrays import dot
from proxkit.terms.evaluation import Evaluation
from proxkit.validate import as_count, as_positive, checked
from proxkit_plugins.steps.backtracking import curvature_between, model_holds, shrinking
from proxkit_plugins.steps.base import Move, Search, total_value

_SUFFICIENT_DECREASE = 1e-4


@attrs.frozen
class BarzilaiBorwein:
    """t = ⟨s, s⟩ / ⟨s, y⟩, for the last change s of x and y of the gradient.

    It is halved until the value falls below the highest of the last `memory` values. The first
    trial is `step`, or else measured at the start.
    """

    step: float | None = checked(as_positive, None)
    memory: int = checked(as_count, 20)

    overshoots = True

    def start(self, first: Evaluation, penalty: Any = None) -> Search:
        previous, last_step = first, self.step or first.trial_step()
        values = collections.deque([total_value(first, penalty)], maxlen=self.memory)

        def search(here: Evaluation, move: Move) -> tuple[float, Evaluation]:
            nonlocal previous, last_step
            proposal, previous = _spectral_step(previous, here) or last_step, here
            for step in shrinking(proposal):
                trial = move(step)
                value, change = total_value(trial, penalty), trial.x - here.x
                margin = _SUFFICIENT_DECREASE * float(dot(change, change)) / step
                # The model still tells a descent once the values are lost in round-off.
                if value < max(values) - margin or model_holds(
                    here, trial, step, curvature_between(here, trial)
                ):
                    values.append(value)
                    last_step = step
                    return step, trial
            return proposal, here

        return search


def _spectral_step(previous: Evaluation, here: Evaluation) -> float | None:
    change = here.x - previous.x
    bend = float(dot(change, here.gradient - previous.gradient))
    step = float(dot(change, change)) / bend if bend > 0 else 0.0
    return step if 0 < step < math.inf else None
