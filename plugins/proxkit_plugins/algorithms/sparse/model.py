"""Minimising a block's quadratic model plus its penalty, by whichever solver should be quickest.

Passes through the columns are rented, and a Gram matrix is bought: passes go on for as long as
all that they have cost stays under its price.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, epsilon
from proxkit.linear.solve import LARGEST_FACTOR
from proxkit.model import Problem
from proxkit.protocols import HasGroupSlopes, HasScalarProx, is_convex, supports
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
from proxkit_plugins.algorithms.sparse.costs import ITERATION_OVERHEAD, Costs, Pace
from proxkit_plugins.algorithms.sparse.douglas_rachford import ModelSplitter
from proxkit_plugins.algorithms.sparse.forms import Elimination, GramModel, product_model
from proxkit_plugins.algorithms.sparse.gram_sweeps import sweep_gram
from proxkit_plugins.algorithms.sparse.group_sweeps import GroupSweeper, by_output
from proxkit_plugins.algorithms.sparse.hessian import KeptHessian
from proxkit_plugins.algorithms.sparse.linear_model import LinearModel, is_square

# The most entries for which a Gram matrix is formed.
LARGEST_GRAM = 3000
_MOST_PASSES = 2000
# Up to this many entries, the exact solve is quicker than trying coordinate descent first.
# It is a third of that for a Newton model, which need only be solved loosely.
_EXACT_AT_ONCE = 150

# The block's values, the passes that they took, and whether those were enough.
Outcome = tuple[Array, int, bool]


@attrs.frozen
class Model:
    """The loss to second order at a point of a block, plus the block's part of the penalty."""

    block: Block
    at: FitEvaluation
    penalty: Any
    whole_penalty: Any
    reduction: float  # the factor by which a solve must shrink the error
    costs: Costs

    @property
    def has_groups(self) -> bool:
        """Whether the penalty is a sum of Euclidean norms, which has compiled sweeps."""
        return supports(self.whole_penalty, HasGroupSlopes)


@attrs.define
class ModelSolver:
    """Solves the models of one run or path, and remembers what the last ones cost."""

    hessian: KeptHessian = attrs.Factory(KeptHessian)
    # The shortest step that the last solve handed to the prox. It matters if that is nonconvex.
    step: float | None = None
    _rho_share: float = 0.2
    _rent: float = 0.0
    _sweeps: Pace = attrs.Factory(lambda: Pace(0.45))
    _gram_sweeps: Pace = attrs.Factory(lambda: Pace(0.45))
    _conjugate: Pace = attrs.Factory(lambda: Pace(0.6))
    _accelerated: Pace = attrs.Factory(lambda: Pace(0.85))

    def minimiser(
        self, block: Block, at: FitEvaluation, penalty: Any, whole_penalty: Any, reduction: float
    ) -> Array:
        """The block's values at which the model's error has shrunk by about `reduction`."""
        model = Model(block, at, penalty, whole_penalty, reduction, Costs.of(block))
        by_columns, pace, each = self._through_columns(model)
        buy, price = self._through_gram(model)
        if buy is None:
            return by_columns(model, _MOST_PASSES)[0]
        can_rent = not is_sharded(block.fit) and (at.coupling is None or pace is self._conjugate)
        if can_rent and self._rent + each * pace.passes(reduction) < price:
            x, passes, done = by_columns(model, math.ceil(1.5 * price / each))
            pace.record(reduction, passes, done)
            # Rent argues for buying only while what is bought would stay of use.
            self._rent = (self._rent + each * passes) * (1 if block.fit.quadratic else 0.5)
            if done:
                return x
        self._rent = 0.0
        return buy(model)

    def _through_columns(self, model: Model) -> tuple[Callable[[Model, int], Outcome], Pace, float]:
        """The solver that needs no Gram matrix, its pace, and the cost of each pass."""
        costs, is_local = model.costs, not is_sharded(model.block.fit)
        if is_local and is_square(model.penalty):
            return self._by_conjugates, self._conjugate, costs.products
        if is_local and supports(model.penalty, HasScalarProx) and model.at.x.ndim == 1:
            return self._by_sweeps, self._sweeps, costs.sweep
        if is_local and model.has_groups and model.at.coupling is None:
            return self._by_group_sweeps, self._sweeps, costs.sweep * costs.outputs
        return self._by_products, self._accelerated, costs.products + 2 * ITERATION_OVERHEAD

    def _through_gram(self, model: Model) -> tuple[Callable[[Model], Array] | None, float]:
        """The solver that forms a Gram matrix, if one is small enough, and its cost."""
        costs, penalty = model.costs, model.penalty
        if _has_smaller_system(model):
            long, short = max(costs.rows, costs.columns), min(costs.rows, costs.columns)
            small = Costs(long, short, costs.stored, 1, short)
            return self._by_factor, small.gram() + small.factorisation + 3 * costs.products
        if costs.size > LARGEST_GRAM:
            return None, math.inf
        forming = self.hessian.cost(model.block, model.at, costs)
        if is_square(penalty):
            return self._by_gram, forming + costs.factorisation
        if supports(penalty, HasScalarProx) or model.has_groups:
            sweeps = self._gram_sweeps.passes(model.reduction) * costs.gram_sweep
            return self._by_gram, forming + min(sweeps, _exact_cost(model))
        return self._by_gram, forming + _splitting_cost(costs)

    def _by_gram(self, model: Model) -> Array:
        block, at, penalty = model.block, model.at, model.penalty
        gram = self.hessian.matrix(block, at, model.costs)
        x, gradient = block.values(at.x), block.values(at.gradient)
        self.step = 1 / (float(gram.diagonal().max()) or 1.0)
        steps = 20 * len(x) ** 2
        if isinstance(penalty, Kinks):
            if not self._swept(model, gram, x, gradient, steps):
                points, eps = (x[None], gradient[None]), epsilon(at.x)
                solve_exactly(gram, penalty, np.ones(1), *points, eps=eps, steps=steps)
            return x
        whole, reduction = model.whole_penalty, model.reduction
        free = Elimination(gram, gradient, block.free(whole))
        gram, gradient = free.reduced()
        y = x.copy()
        if supports(penalty, HasScalarProx):
            passes = sweep_gram(gram, y, gradient.copy(), penalty, _MOST_PASSES, reduction, steps)
            self._gram_sweeps.record(reduction, passes, True)
            if passes <= _MOST_PASSES or not is_convex(whole):
                return free.completed(x, y)
        if model.has_groups:
            sweeper, costs = GroupSweeper(block, at, penalty, whole, gram), model.costs
            budget = math.ceil(_splitting_cost(costs) / (costs.gram_sweep + ITERATION_OVERHEAD / 2))
            if self._gram_sweeps.passes(reduction) <= budget:
                y, passes, done = sweeper.solve(y, gradient.copy(), reduction, budget)
                self._gram_sweeps.record(reduction, passes, done)
                if done:
                    return free.completed(x, y)
        if is_convex(whole):
            splitter = ModelSplitter(gram, x, gradient, penalty, is_entrywise(whole))
            y, self._rho_share = splitter.solve(reduction, self._rho_share)
        else:
            y = self._by_fista(GramModel(gram, x, gradient), x, model, _MOST_PASSES)[0]
        return free.completed(x, y)

    def _swept(self, model: Model, gram: Array, x: Array, gradient: Array, steps: float) -> bool:
        """Try coordinate descent in place, if it should beat the exact solve; say if it did."""
        is_small = len(x) <= _EXACT_AT_ONCE / (1 if model.block.fit.quadratic else 3)
        budget = math.ceil(_exact_cost(model) / model.costs.gram_sweep)
        if (
            is_small
            or is_square(model.penalty)
            or self._gram_sweeps.passes(model.reduction) > budget
        ):
            return False
        passes = sweep_gram(gram, x, gradient, model.penalty, budget, model.reduction, steps)
        self._gram_sweeps.record(model.reduction, passes, passes <= budget)
        return passes <= budget

    def _by_sweeps(self, model: Model, budget: int) -> Outcome:
        block, at = model.block, model.at
        sweeper = ColumnSweeper(block, at, model.penalty)
        slopes = at.slopes.astype(np.float64)
        outcome = sweeper.solve(block.values(at.x), slopes, model.reduction, budget)
        self.step = sweeper.shortest_step
        return outcome

    def _by_group_sweeps(self, model: Model, budget: int) -> Outcome:
        sweeper = GroupSweeper(model.block, model.at, model.penalty, model.whole_penalty)
        slopes = by_output(model.at.slopes)
        return sweeper.solve(model.block.values(model.at.x), slopes, model.reduction, budget)

    def _by_conjugates(self, model: Model, budget: int) -> Outcome:
        system = LinearModel(model.block, model.at, model.penalty)
        return system.solve(system.by_diagonal(), model.reduction, budget)

    def _by_factor(self, model: Model) -> Array:
        system = LinearModel(model.block, model.at, model.penalty)
        return system.solve(system.by_factor(), model.reduction, _MOST_PASSES)[0]

    def _by_products(self, model: Model, budget: int) -> Outcome:
        block, at = model.block, model.at
        return self._by_fista(product_model(block, at), block.values(at.x), model, budget)

    def _by_fista(self, smooth: Any, x: Array, model: Model, budget: int) -> Outcome:
        start = Start(x, evaluate(smooth, x), 0.0, {})
        states, target = Fista().iterate(Problem(smooth, model.penalty), start), None
        for count, state in enumerate(itertools.islice(states, budget), 1):
            assert state.step is not None
            speed, x, self.step = np.abs(state.x - x).max() / state.step, state.x, state.step
            target = model.reduction * speed if target is None else target
            if speed <= target:
                return x, count, True
        return x, budget, False


def _splitting_cost(costs: Costs) -> float:
    return 6 * costs.factorisation + 25 * (costs.gram_sweep + ITERATION_OVERHEAD)


def _exact_cost(model: Model) -> float:
    """A factorisation, and an update of it for every other entry that is now at zero."""
    size = model.costs.size
    changes = 10 + (size - np.count_nonzero(model.block.values(model.at.x))) / 2
    return float(model.costs.factorisation + 0.5 * size**2 * changes)


def _has_smaller_system(model: Model) -> bool:
    """Whether a ridge lets a system over the rows, or over one output, stand in for the whole."""
    costs, fit = model.costs, model.block.fit
    if costs.size <= _EXACT_AT_ONCE or min(costs.rows, costs.columns) > LARGEST_FACTOR:
        return False
    if not is_square(model.penalty) or is_sharded(fit) or costs.size < model.at.x.size:
        return False
    if not (costs.rows < 0.8 * costs.size if costs.outputs == 1 else fit.quadratic):
        return False
    ridge = model.penalty.flat(model.block.entries.shape)[2]
    floor = 1e6 * epsilon(model.at.x) * model.at.mean_curvature * model.block.squared_lengths.sum()
    return bool(ridge.max() > floor and np.count_nonzero(ridge < ridge.max()) <= 20)
