"""Proximal Newton on the few entries that want to move."""

import functools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import attrs

from proxkit.arrays import Array
from proxkit.model import Problem
from proxkit.protocols import is_convex
from proxkit.state import Start, State, Suitability, unsuited
from proxkit.terms.compose import is_sharded
from proxkit.terms.fit import FitEvaluation
from proxkit.terms.separable import (
    Restrictor,
    separates,
)
from proxkit_plugins.algorithms.forward_backward import composite_of
from proxkit_plugins.algorithms.sparse.block import Block, suits_stored_fit
from proxkit_plugins.algorithms.sparse.costs import STEP_OVERHEAD, Costs
from proxkit_plugins.algorithms.sparse.model_solver import ModelSolver
from proxkit_plugins.algorithms.sparse.newton import NewtonSteps
from proxkit_plugins.algorithms.sparse.ranking import Ranking

if TYPE_CHECKING:
    from proxkit.certificates.survey import Survey


@attrs.frozen
class WorkingSet:
    """Rank entries by |x − prox(x − t·∇f(x))|, and take a proximal Newton step on the top ones."""

    max_iter = 1000
    host_only = True
    top_score = 90

    def suitability(self, problem: Problem) -> Suitability:
        verdict = suits_stored_fit(problem, 90, "a loss on a matrix and a separable penalty")
        if verdict.score and not separates(composite_of(problem).penalty):
            return unsuited("it needs a penalty that separates by entries, rows or groups")
        return verdict

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        here, whole = start.evaluation, composite_of(problem).penalty
        assert isinstance(here, FitEvaluation)
        ranking = Ranking(whole, here, start.workspace)
        restrict = Restrictor(whole, here.x - ranking.step * here.gradient, ranking.step)
        solver = ModelSolver(whole, start)
        newton = NewtonSteps(is_convex(whole), solver.forget_hessian)
        while True:
            block = _block_for(here, ranking.choose(here), start.workspace)
            reduction = _reduction(block, ranking, start.tol)
            penalty = restrict(block.entries, here.x)
            solve = functools.partial(solver.minimiser, block, penalty=penalty, reduction=reduction)
            inside = block.enter(here)
            for _ in range(_steps_per_pass(block, ranking)):
                if is_sharded(block.fit) and not (block.fit.quadratic or ranking.is_racing):
                    solver.forget_hessian()  # its rows' curvatures are not here to be compared
                inside = newton.step(block, inside, penalty, solve)
            here = block.leave(inside, here.x)
            del block, solve, inside  # so that the next block can take this one's memory
            step = min(ranking.step, solver.step or math.inf)
            yield State(here.x, here, step, checkpoint=ranking.is_close(here, start.tol))

    def iterate_grid(self, problem: Problem, lams: Array, start: Start) -> Iterator["Survey"]:
        from proxkit_plugins.algorithms.sparse.grid import solve_grid

        return solve_grid(problem, lams, start)


def _block_for(here: FitEvaluation, entries: Array, workspace: dict[Any, Any]) -> Block:
    """The last block if it will do, and otherwise a new one."""
    if Block not in workspace or not workspace[Block].serves(here.term, entries):
        workspace.pop(Block, None)
        workspace[Block] = Block(here.term, here.x, entries)
    block: Block = workspace[Block]
    return block


def _steps_per_pass(block: Block, ranking: Ranking) -> int:
    """A second Newton step is worth it where it costs less than choosing a set again."""
    if block.fit.quadratic or block.fit is block.whole:
        return 1
    stored, whole = block.fit.operator.stored, block.whole.operator.stored
    is_cheap = stored < 100_000 or 2 * stored < whole
    return 2 if is_cheap and (ranking.is_settled or ranking.took_all) else 1


def _reduction(block: Block, ranking: Ranking, tol: float) -> float:
    """The factor by which to shrink a model's error.

    It is loose while the loss is far from its model, and while the set still changes unless
    more sweeps cost less than choosing a set again.
    """
    if not block.fit.quadratic:
        return min(0.1, max(ranking.progress, 1e-4))
    final = min(max(0.03 * tol / (ranking.progress or 1.0), 1e-7), 0.1)
    if ranking.is_settled:
        return final
    spare_sweeps = STEP_OVERHEAD / Costs.of(block).sweep if ranking.took_all else 0
    return float(max(final, 0.1 * 0.5**spare_sweeps))
