"""The solvers of a model that work from a Gram matrix."""

import math

import attrs
import numpy as np

from proxkit.arrays import Array, epsilon
from proxkit.linear.solve import LARGEST_FACTOR
from proxkit.protocols import is_convex
from proxkit.terms.compose import is_sharded
from proxkit.terms.kinks import Kinks
from proxkit.terms.separable import is_entrywise
from proxkit_plugins.algorithms.sparse.active_set import solve_exactly
from proxkit_plugins.algorithms.sparse.costs import ITERATION_OVERHEAD, Costs, Pace
from proxkit_plugins.algorithms.sparse.douglas_rachford import ModelSplitter
from proxkit_plugins.algorithms.sparse.forms import Elimination, GramModel
from proxkit_plugins.algorithms.sparse.gram_sweeps import GramSweeper
from proxkit_plugins.algorithms.sparse.group_sweeps import GroupSweeper
from proxkit_plugins.algorithms.sparse.hessian import KeptHessian
from proxkit_plugins.algorithms.sparse.linear_model import LinearModel, is_square
from proxkit_plugins.algorithms.sparse.model import MOST_PASSES, Model, Outcome, by_fista

# The most entries for which a Gram matrix is formed.
_LARGEST_GRAM = 3000
# Up to this many entries, the exact solve is quicker than trying coordinate descent first.
# It is a third of that for a Newton model, which need only be solved loosely.
_EXACT_AT_ONCE = 150


@attrs.define
class ThroughGram:
    """Tries compiled sweeps where they should be quick, and then a method that cannot crawl."""

    hessian: KeptHessian = attrs.Factory(KeptHessian)
    _sweeps: Pace = attrs.Factory(lambda: Pace(0.45))
    _rho_share: float = 0.2

    def price(self, model: Model) -> float:
        """What `solve` should cost; infinity if the matrix would be too large."""
        costs = model.costs
        if _has_smaller_system(model):
            long, short = max(costs.rows, costs.columns), min(costs.rows, costs.columns)
            small = Costs(long, short, costs.stored, 1, short)
            return small.gram() + small.factorisation + 3 * costs.products
        if costs.size > _LARGEST_GRAM:
            return math.inf
        forming = self.hessian.cost(model.block, model.at, costs)
        if is_square(model.penalty):
            return forming + costs.factorisation
        if model.has_rule or model.has_groups:
            sweeps = self._sweeps.passes(model.reduction) * costs.gram_sweep
            return forming + min(sweeps, _exact_cost(model))
        return forming + costs.splitting

    def solve(self, model: Model) -> Outcome:
        block, at = model.block, model.at
        if _has_smaller_system(model):
            system = LinearModel(block, at, model.penalty)
            return Outcome(*system.solve(system.by_factor(), model.reduction, MOST_PASSES))
        gram, gradient = self.hessian.matrix(block, at, model.costs), block.values(at.gradient)
        step = 1 / (float(gram.diagonal().max()) or 1.0)
        if isinstance(model.penalty, Kinks):
            return Outcome(self._with_kinks(model, gram, gradient), step=step)
        free = Elimination(gram, gradient, block.free(model.whole_penalty))
        outcome = self._with_any_prox(model, *free.reduced())
        return Outcome(free.completed(model.centre(), outcome.x), step=outcome.step or step)

    def _with_kinks(self, model: Model, gram: Array, gradient: Array) -> Array:
        x, kinks = model.centre(), model.penalty
        if len(x) > _EXACT_AT_ONCE / (1 if model.block.fit.quadratic else 3) and not is_square(
            kinks
        ):
            budget = math.ceil(_exact_cost(model) / model.costs.gram_sweep)
            pays = self._sweeps.passes(model.reduction) <= budget
            if pays and self._swept(model, gram, x, gradient, budget):
                return x
        points, eps = (x[None], gradient[None]), epsilon(model.at.x)
        solve_exactly(gram, kinks, np.ones(1), *points, eps=eps, steps=20 * gram.size)
        return x

    def _with_any_prox(self, model: Model, gram: Array, gradient: Array) -> Outcome:
        x, costs, whole = model.centre(), model.costs, model.whole_penalty
        if model.has_rule:
            if self._swept(model, gram, x, gradient.copy(), MOST_PASSES) or not is_convex(whole):
                return Outcome(x)
        elif model.has_groups:
            budget = math.ceil(costs.splitting / (costs.gram_sweep + ITERATION_OVERHEAD / 2))
            if self._sweeps.passes(model.reduction) <= budget:
                sweeper = GroupSweeper(model.block, model.at, model.penalty, whole, gram)
                x, passes, done = sweeper.solve(x, gradient.copy(), model.reduction, budget)
                self._sweeps.record(model.reduction, passes, done)
                if done:
                    return Outcome(x)
        if not is_convex(whole):
            return by_fista(GramModel(gram, x, gradient), model, MOST_PASSES)
        splitter = ModelSplitter(gram, model.centre(), gradient, model.penalty, is_entrywise(whole))
        x, self._rho_share = splitter.solve(model.reduction, self._rho_share)
        return Outcome(x)

    def _swept(self, model: Model, gram: Array, x: Array, gradient: Array, budget: int) -> bool:
        """Coordinate descent in place; whether the budget was enough."""
        sweeper = GramSweeper(gram, model.penalty)
        _, passes, done = sweeper.solve(x, gradient, model.reduction, budget)
        self._sweeps.record(model.reduction, passes, done)
        return done


def _exact_cost(model: Model) -> float:
    """A factorisation, and an update of it for every other entry that is now at zero."""
    size = model.costs.size
    changes = 10 + (size - np.count_nonzero(model.centre())) / 2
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
