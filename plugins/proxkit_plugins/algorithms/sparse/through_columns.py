"""The solvers of a model that pass over the block's columns, and form no Gram matrix."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from proxkit.terms.compose import is_sharded
from proxkit_plugins.algorithms.sparse.column_sweeps import ColumnSweeper
from proxkit_plugins.algorithms.sparse.costs import ITERATION_OVERHEAD
from proxkit_plugins.algorithms.sparse.forms import product_model
from proxkit_plugins.algorithms.sparse.group_sweeps import GroupSweeper, by_output
from proxkit_plugins.algorithms.sparse.linear_model import LinearModel, is_square
from proxkit_plugins.algorithms.sparse.model import Model, Outcome, by_fista


class Passes(NamedTuple):
    """A solver that takes a budget of passes."""

    solve: Callable[[Model, int], Outcome]
    first_rate: float  # a guess at the factor by which a pass shrinks the error
    each: float  # the cost of a pass
    set_up: float = 0.0


def through_columns(model: Model) -> Passes:
    """The best of them that the model's terms allow."""
    costs, at = model.costs, model.at
    if not is_sharded(model.block.fit):
        if is_square(model.penalty):
            return Passes(_by_conjugates, 0.6, costs.products)
        set_up = costs.layout if model.block.lacks_columns else 0.0
        if model.has_rule and at.x.ndim == 1:
            return Passes(_by_sweeps, 0.45, costs.sweep, set_up)
        if model.has_groups and at.coupling is None:
            return Passes(_by_group_sweeps, 0.45, costs.sweep * costs.outputs, set_up)
    return Passes(_by_products, 0.85, costs.products + 2 * ITERATION_OVERHEAD)


def _by_conjugates(model: Model, budget: int) -> Outcome:
    system = LinearModel(model.block, model.at, model.penalty)
    return Outcome(*system.solve(system.by_diagonal(), model.reduction, budget))


def _by_sweeps(model: Model, budget: int) -> Outcome:
    sweeper = ColumnSweeper(model.block, model.at, model.penalty)
    slopes = model.at.slopes.astype(np.float64)
    x, passes, done = sweeper.solve(model.centre(), slopes, model.reduction, budget)
    return Outcome(x, passes, done, sweeper.shortest_step)


def _by_group_sweeps(model: Model, budget: int) -> Outcome:
    sweeper = GroupSweeper(model.block, model.at, model.penalty, model.whole_penalty)
    slopes = by_output(model.at.slopes)
    return Outcome(*sweeper.solve(model.centre(), slopes, model.reduction, budget))


def _by_products(model: Model, budget: int) -> Outcome:
    return by_fista(product_model(model.block, model.at), model, budget)
