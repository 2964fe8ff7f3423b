"""Minimisation over the hull of the vertices in hand."""

import numpy as np

from proxkit.arrays import Array
from proxkit.terms.evaluation import Evaluation
from proxkit_plugins.algorithms.projection_free.active_set import ActiveSet, Move
from proxkit_plugins.algorithms.projection_free.classic import worst_in_use
from proxkit_plugins.algorithms.projection_free.weight_model import WeightModel
from proxkit_plugins.steps.base import StepRule
from proxkit_plugins.steps.segment.line_search import LineSearch, lowest_point

# The vertices in hand are spent once their own gap has fallen to this share, or after these steps.
SPENT = 0.2
_STEPS = 30
# The model is measured afresh after this many steps that have not got there.
_REMEASURE = 10
# This many vertices without weight are kept, since they often come back into use.
_SPARE = 12
# With more vertices than this, a Newton step costs more than it saves.
_NEWTON_VERTICES = 1000


class Corrector:
    """Newton steps on the weights, and pairwise steps where those fail."""

    def __init__(self, active: ActiveSet, rule: StepRule | None) -> None:
        self._active, self._model = active, WeightModel(active)
        self._toward = None if rule is None else rule.start(active.here)
        self._pairwise = LineSearch().start(active.here)
        self._scores = np.zeros(0)

    def __call__(self, vertex: Array, spent: float = SPENT) -> float:
        """Take in a vertex, and return the weight that it ends up with."""
        active, model = self._active, self._model
        index = active.include(vertex)
        newton = len(active.weights) <= _NEWTON_VERTICES
        if newton:
            model.follow()
        self._scores = active.scores()
        enough = spent * self._gap()
        if self._toward is not None:
            move = active.toward(index, vertex)
            self._advance(move, *self._toward(active.here, move.segment))
        for steps in range(1, _STEPS):
            if newton and steps % _REMEASURE == 0:
                model.measure()
            moved = (newton and self._newton_step()) or self._pairwise_step()
            if not (moved and self._gap() > enough):
                break
        weight = float(active.weights[index])
        idle = (active.weights == 0).nonzero()[0]
        if len(idle) > _SPARE:
            kept = active.weights > 0
            kept[idle[np.argsort(self._scores[idle], kind="stable")[: _SPARE // 2]]] = True
            active.keep(kept)
        return weight

    def _gap(self) -> float:
        return float(self._active.weights @ self._scores - self._scores.min())

    def _newton_step(self) -> bool:
        change = self._model.minimise(self._scores)
        if change is None and self._model.age:
            self._model.measure()
            change = self._model.minimise(self._scores)
        if change is None:
            return False
        move = self._active.reweigh(change)
        return self._advance(move, *lowest_point(move.segment, 1.0, 0.5))

    def _pairwise_step(self) -> bool:
        active = self._active
        move = active.transfer(worst_in_use(active, self._scores), int(self._scores.argmin()))
        return self._advance(move, *self._pairwise(active.here, move.segment))

    def _advance(self, move: Move, step: float, there: Evaluation) -> bool:
        active, weights, scores = self._active, self._active.weights, self._scores
        if step == 0:
            return False
        active.advance(move, step, there)
        self._scores = active.scores()
        self._model.learn(active.weights - weights, self._scores - scores)
        return True
