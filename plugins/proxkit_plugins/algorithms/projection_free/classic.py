"""The Frank–Wolfe methods that take one step for each call to the oracle."""

from collections.abc import Iterator
from typing import ClassVar

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.model import Problem
from proxkit.state import Start, State, Suitability
from proxkit.validate import checked
from proxkit_plugins.algorithms.projection_free.active_set import ActiveSet, Move
from proxkit_plugins.algorithms.projection_free.run import first_active_set, states, suits_oracle
from proxkit_plugins.steps.base import StepRule
from proxkit_plugins.steps.segment.line_search import LineSearch
from proxkit_plugins.steps.segment.model_based import as_segment_rule


@attrs.frozen
class FrankWolfe:
    """x ← (1 − γ)·x + γ·s, where s is the oracle's vertex for ∇f(x).

    By default γ comes from a line search; `step="open_loop"` gives the textbook's 2/(t + 2).
    """

    step: StepRule = checked(as_segment_rule, LineSearch())

    top_score: ClassVar[float] = 20

    def suitability(self, problem: Problem) -> Suitability:
        return suits_oracle(problem, self.top_score, "a smooth term over a set with an oracle")

    def move(self, active: ActiveSet, index: int, vertex: Array) -> Move:
        return active.toward(index, vertex)

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        active = first_active_set(problem, start)
        search = self.step.start(active.here)

        def update(vertex: Array) -> float:
            move = self.move(active, active.include(vertex), vertex)
            step, there = search(active.here, move.segment)
            active.advance(move, step, there)
            active.keep(active.weights > 0)
            return step

        return states(problem, start, active, update)


@attrs.frozen
class AwayFrankWolfe(FrankWolfe):
    """x ← x + γ·(s − x) or x + γ·(x − a), whichever is steeper; a is the worst vertex in use."""

    top_score: ClassVar[float] = 30

    def move(self, active: ActiveSet, index: int, vertex: Array) -> Move:
        scores = active.scores()
        worst, mean = worst_in_use(active, scores), active.weights @ scores
        if scores[worst] - mean > mean - scores[index] and np.count_nonzero(active.weights) > 1:
            return active.away_from(worst)
        return active.toward(index, vertex)


@attrs.frozen
class PairwiseFrankWolfe(FrankWolfe):
    """x ← x + γ·(s − a): weight passes from the worst vertex in use, a, to the oracle's, s."""

    top_score: ClassVar[float] = 40

    def move(self, active: ActiveSet, index: int, vertex: Array) -> Move:
        return active.transfer(worst_in_use(active, active.scores()), index)


def worst_in_use(active: ActiveSet, scores: Array) -> int:
    """The position of the highest score among the vertices that have weight."""
    return int(np.argmax(np.where(active.weights > 0, scores, -np.inf)))
