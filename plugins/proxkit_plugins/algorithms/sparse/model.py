"""Minimising a block's quadratic model plus its penalty, by whichever solver its terms allow."""

import itertools
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, epsilon
from proxkit.model import Problem
from proxkit.protocols import HasScalarProx, is_convex, supports
from proxkit.state import Start
from proxkit.terms.compose import is_sharded
from proxkit.terms.evaluation import evaluate
from proxkit.terms.fit import FitEvaluation
from proxkit.terms.kinks import Kinks
from proxkit.terms.separable import is_entrywise
from proxkit_plugins.algorithms.proximal.fista import Fista
from proxkit_plugins.algorithms.sparse.active_set import solve_exactly
from proxkit_plugins.algorithms.sparse.block import Block
from proxkit_plugins.algorithms.sparse.column_sweeps import ColumnSweeper
from proxkit_plugins.algorithms.sparse.douglas_rachford import ModelSplitter
from proxkit_plugins.algorithms.sparse.forms import Elimination, GramModel, product_model
from proxkit_plugins.algorithms.sparse.gram_sweeps import sweep_gram

# The most entries for which a Gram matrix is formed.
LARGEST_GRAM = 3000
# Up to this many entries, the exact solve is quicker than trying coordinate descent first.
# It is a third of that for a Newton model, which need only be solved loosely.
_EXACT_AT_ONCE = 150


@attrs.define
class ModelSolver:
    """Solves the models of one run, and remembers what worked on the last."""

    whole_penalty: Any
    # The shortest step that the last solve handed to the prox. It matters if that is nonconvex.
    step: float | None = None
    _rho_share: float = 0.2
    # Cheap iterations get a budget that matches the next solver's set-up. One failure ends them.
    _columns_suffice: bool = True
    _sweeps_suffice: bool = True

    def minimiser(self, block: Block, at: FitEvaluation, penalty: Any, reduction: float) -> Array:
        """The block's values at which the model's error has shrunk by about `reduction`."""
        if is_sharded(block.fit) and len(block.entries) <= LARGEST_GRAM:
            return self._by_gram(block, at, penalty, reduction)
        compiled = not is_sharded(block.fit) and supports(penalty, HasScalarProx) and at.x.ndim == 1
        budget = 2000 if len(block.entries) > LARGEST_GRAM else 0
        if not budget and self._columns_suffice and at.coupling is None:
            budget = _passes_before_gram(block, compiled)
        if budget:
            by_columns = self._by_sweeps if compiled else self._by_products
            x, self._columns_suffice = by_columns(block, at, penalty, reduction, budget)
            if self._columns_suffice or len(block.entries) > LARGEST_GRAM:
                return x
        return self._by_gram(block, at, penalty, reduction)

    def _by_gram(self, block: Block, at: FitEvaluation, penalty: Any, reduction: float) -> Array:
        gram, x, gradient = (
            block.gram(at, rough=True),
            block.values(at.x),
            block.values(at.gradient),
        )
        self.step = 1 / (float(gram.diagonal().max()) or 1.0)
        size = len(x)
        steps = block.whole.operator.stored + 20 * size**2
        if isinstance(penalty, Kinks):
            if size > _EXACT_AT_ONCE / (1 if block.fit.quadratic else 3) and self._sweeps_suffice:
                self._sweeps_suffice = sweep_gram(
                    gram, x, gradient, penalty, size // 3, reduction, steps
                )
                if self._sweeps_suffice:
                    return x
            eps = epsilon(at.x)
            solve_exactly(gram, penalty, np.ones(1), x[None], gradient[None], eps=eps, steps=steps)
            return x
        free = Elimination(gram, gradient, block.free(self.whole_penalty))
        gram, gradient = free.reduced()
        convex, compiled = is_convex(self.whole_penalty), supports(penalty, HasScalarProx)
        y = x.copy()
        if compiled and (
            sweep_gram(gram, y, gradient.copy(), penalty, 2000, reduction, steps) or not convex
        ):
            return free.completed(x, y)
        if convex:
            splitter = ModelSplitter(gram, x, gradient, penalty, is_entrywise(self.whole_penalty))
            y, self._rho_share = splitter.solve(reduction, self._rho_share)
        else:
            y, _ = self._accelerated(GramModel(gram, x, gradient), x, penalty, reduction, 2000)
        return free.completed(x, y)

    def _by_sweeps(
        self, block: Block, at: FitEvaluation, penalty: Any, reduction: float, budget: int
    ) -> tuple[Array, bool]:
        sweeper = ColumnSweeper(block, at, penalty)
        outcome = sweeper.solve(block.values(at.x), at.slopes.astype(np.float64), reduction, budget)
        self.step = sweeper.shortest_step
        return outcome

    def _by_products(
        self, block: Block, at: FitEvaluation, penalty: Any, reduction: float, budget: int
    ) -> tuple[Array, bool]:
        return self._accelerated(
            product_model(block, at), block.values(at.x), penalty, reduction, budget
        )

    def _accelerated(
        self, model: Any, x: Array, penalty: Any, reduction: float, budget: int
    ) -> tuple[Array, bool]:
        states = Fista().iterate(Problem(model, penalty), Start(x, evaluate(model, x), 0.0, {}))
        target = None
        for state in itertools.islice(states, budget):
            assert state.step is not None
            speed, x, self.step = np.abs(state.x - x).max() / state.step, state.x, state.step
            target = reduction * speed if target is None else target
            if speed <= target:
                return x, True
        return x, False


def _passes_before_gram(block: Block, compiled: bool) -> int:
    """How many passes through the columns to try first; none where the Gram matrix is cheap."""
    operator, size = block.fit.operator, len(block.entries)
    rows = operator.output_shape[0]
    if block.fit is block.whole and size <= rows:
        return 0
    if operator.stored >= rows * operator.input_shape[0]:
        return size // (6 if compiled else 3) if size > max(250, rows / 8) else 0
    cost = operator.stored**2 / rows + 7 * size**2 * (1 if compiled else size / 100)
    passes = round(cost / max(operator.stored, 1))
    return min(2 * passes, 200) if passes > 60 and size > 250 else 0
