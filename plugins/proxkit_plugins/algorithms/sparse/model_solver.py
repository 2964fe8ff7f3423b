"""Which solver a model gets.

Passes through the columns are rented, and a Gram matrix is bought: passes go on for as long as
all that they have cost stays under its price.
"""

import math
from typing import Any

import attrs

from proxkit.arrays import Array
from proxkit.state import Start
from proxkit.terms.compose import is_sharded
from proxkit.terms.fit import FitEvaluation
from proxkit_plugins.algorithms.sparse.block import Block
from proxkit_plugins.algorithms.sparse.costs import Costs, Pace
from proxkit_plugins.algorithms.sparse.linear_model import is_square
from proxkit_plugins.algorithms.sparse.model import MOST_PASSES, Model, Outcome
from proxkit_plugins.algorithms.sparse.through_columns import through_columns
from proxkit_plugins.algorithms.sparse.through_gram import ThroughGram


@attrs.define
class _Experience:
    """What the earlier models of a run or a path have taught, and left behind."""

    gram: ThroughGram = attrs.Factory(ThroughGram)
    paces: dict[object, Pace] = attrs.Factory(dict)
    rent: float = 0.0


class ModelSolver:
    """Solves the models of one run."""

    def __init__(self, whole_penalty: Any, start: Start) -> None:
        self._whole_penalty = whole_penalty
        key = _Experience, start.evaluation.term
        self._past: _Experience = start.workspace.setdefault(key, _Experience())
        self.forget_hessian = self._past.gram.hessian.forget
        self.step: float | None = None  # that of the last outcome

    def minimiser(self, block: Block, at: FitEvaluation, penalty: Any, reduction: float) -> Array:
        """The block's values at which the model's error has shrunk by about `reduction`."""
        outcome = self._solve(
            Model(block, at, penalty, self._whole_penalty, reduction, Costs.of(block))
        )
        self.step = outcome.step
        return outcome.x

    def _solve(self, model: Model) -> Outcome:
        past, fit = self._past, model.block.fit
        passes, price = through_columns(model), past.gram.price(model)
        if price == math.inf:
            return passes.solve(model, MOST_PASSES)
        pace = past.paces.setdefault(passes.solve, Pace(passes.first_rate))
        expected = passes.set_up + passes.each * pace.passes(model.reduction)
        # A pass over shards is a round trip, and coupled outputs make first-order passes crawl.
        can_rent = not is_sharded(fit) and (model.at.coupling is None or is_square(model.penalty))
        if can_rent and past.rent + expected < price:
            outcome = passes.solve(model, math.ceil(1.5 * price / passes.each))
            pace.record(model.reduction, outcome.passes, outcome.done)
            # Rent argues for buying only while what is bought would stay of use.
            past.rent = (past.rent + passes.each * outcome.passes) * (1 if fit.quadratic else 0.5)
            if outcome.done:
                return outcome
        past.rent = 0.0
        return past.gram.solve(model)
