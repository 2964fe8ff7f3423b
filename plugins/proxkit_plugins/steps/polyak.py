"""The step that would reach the optimal value if the function were linear."""

import math
from typing import Any

import attrs

from proxkit.arrays import dot
from proxkit.terms.evaluation import Evaluation
from proxkit.validate import as_number, checked
from proxkit_plugins.steps.backtracking import shrinking
from proxkit_plugins.steps.base import Move, Search, total_value


@attrs.frozen
class Polyak:
    """t = (F(x) − optimum) / ‖g‖². Without `optimum`, it aims a little below the best value yet.

    Beside a prox, g is the change of x for each unit of step.
    """

    optimum: float | None = checked(as_number, None)

    overshoots = True

    def start(self, first: Evaluation, penalty: Any = None) -> Search:
        last_step = first.trial_step()
        level = _Level()

        def search(here: Evaluation, move: Move) -> tuple[float, Evaluation]:
            nonlocal last_step
            slope = here.gradient if penalty is None else (here.x - move(last_step).x) / last_step
            steepness, value = float(dot(slope, slope)), total_value(here, penalty)
            if not math.isfinite(value):  # outside the penalty's domain, which any step enters
                return last_step, move(last_step)
            if self.optimum is None:
                excess = level.excess(value, last_step * steepness)
            else:
                excess = value - self.optimum
            for step in shrinking(excess / steepness if steepness else 0.0):
                trial = move(step)
                if math.isfinite(trial.value):
                    last_step = step
                    return step, trial
            return last_step, here

        return search


@attrs.define
class _Level:
    """A target `drop` below the record. Quick success doubles the drop.

    A spell of failure cuts it, unless the values are still falling on average: steps that shrink
    while there is a slope to follow have a finite sum, and stop short.
    """

    drop: float = 0.0
    record: float = math.inf
    best: float = math.inf
    patience: float = 6.0
    spell: list[float] = attrs.Factory(list)  # the values since the target was set
    last_mean: float = math.inf

    def excess(self, value: float, first_drop: float) -> float:
        """How far this value is above the target."""
        self.best = min(self.best, value)
        self.spell.append(value)
        if not self.drop:
            self.drop, self.record = first_drop, value
        elif value <= self.record - self.drop / 2:
            self.drop *= 2 if len(self.spell) <= self.patience / 4 else 1
            self.record, self.spell = value, []
        elif len(self.spell) > self.patience:
            mean = sum(self.spell) / len(self.spell)
            if mean >= self.last_mean - self.drop / 100:
                self.drop, self.patience = self.drop / 3, self.patience * 1.2
            self.record, self.spell, self.last_mean = self.best, [], mean
        return value - self.record + self.drop
