"""Proximal Newton on the few entries that want to move."""

import functools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.model import Problem
from proxkit.protocols import HasScalarProx, is_convex, supports
from proxkit.state import Start, State, Suitability, unsuited
from proxkit.terms.fit import FitEvaluation
from proxkit.terms.kinks import Kinks
from proxkit.terms.separable import (
    Restrictor,
    group_labels,
    is_entrywise,
    separates,
    unpenalised_entries,
)
from proxkit_plugins.algorithms.forward_backward import composite_of
from proxkit_plugins.algorithms.sparse.block import Block, suits_stored_fit
from proxkit_plugins.algorithms.sparse.model import LARGEST_GRAM, ModelSolver
from proxkit_plugins.algorithms.sparse.newton import NewtonSteps

if TYPE_CHECKING:
    from proxkit.certificates.survey import Survey


@attrs.frozen
class WorkingSet:
    """Rank entries by |x − prox(x − t·∇f(x))|, and take a proximal Newton step on the top ones."""

    max_iter = 1000
    host_only = True

    def suitability(self, problem: Problem) -> Suitability:
        verdict = suits_stored_fit(problem, 90, "a loss on a matrix and a separable penalty")
        if verdict.score and not separates(composite_of(problem).penalty):
            return unsuited("it needs a penalty that separates by entries, rows or groups")
        if verdict.score and _is_large_and_dense(problem):
            return attrs.evolve(verdict, score=55)
        return verdict

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        here, whole = start.evaluation, composite_of(problem).penalty
        assert isinstance(here, FitEvaluation)
        ranking = _Ranking(whole, here, start.workspace)
        restrict = Restrictor(whole, here.x - ranking.step * here.gradient, ranking.step)
        newton, solver = NewtonSteps(is_convex(whole)), ModelSolver(whole)
        while True:
            entries, reduction = ranking.choose(here, start.tol)
            block = _block_for(here, entries, start.workspace)
            penalty = restrict(block.entries, here.x)
            solve = functools.partial(solver.minimiser, block, penalty=penalty, reduction=reduction)
            inside = block.enter(here)
            for _ in range(_steps_per_pass(block, ranking.is_settled)):
                inside = newton.step(block, inside, penalty, solve, fresh=not ranking.is_racing)
            here = block.leave(inside, here.x)
            del block, solve, inside  # so that the next block can take this one's memory
            step = min(ranking.step, solver.step or math.inf)
            yield State(here.x, here, step, checkpoint=ranking.is_close(here, start.tol))

    def iterate_grid(self, problem: Problem, lams: Array, start: Start) -> Iterator["Survey"]:
        from proxkit_plugins.algorithms.sparse.grid import solve_grid

        return solve_grid(self, problem, lams, start)


def _block_for(here: FitEvaluation, entries: Array, workspace: dict[Any, Any]) -> Block:
    """The last block if it will do, with its Gram matrix, and otherwise a new one."""
    if Block not in workspace or not workspace[Block].serves(here.term, entries):
        workspace.pop(Block, None)
        workspace[Block] = Block(here.term, here.x, entries)
    block: Block = workspace[Block]
    return block


def _steps_per_pass(block: Block, settled: bool) -> int:
    """A second Newton step is worth it where it costs less than choosing a set again."""
    if block.fit.quadratic or block.fit is block.whole:
        return 1
    stored = block.fit.operator.stored
    return 2 if stored < 100_000 or (settled and 2 * stored < block.whole.operator.stored) else 1


def _is_large_and_dense(problem: Problem) -> bool:
    """Whether no entry will stay at zero, and there are too many for a Hessian to pay."""
    fit = composite_of(problem).smooth
    entries = math.prod(problem.shape or fit.default_shape)
    affordable = min(fit.operator.output_shape[0], LARGEST_GRAM) if fit.quadratic else 0
    return not problem.nonsmooth_terms and entries > max(500, affordable)


class _Ranking:
    """Chooses working sets, in whole groups where the penalty has them."""

    def __init__(self, penalty: Any, first: FitEvaluation, workspace: dict[Any, Any]) -> None:
        self._penalty, shape = penalty, first.x.shape
        self._labels = None if is_entrywise(penalty) else group_labels(penalty, shape)
        self._free = unpenalised_entries(penalty, shape)
        if _Ranking not in workspace:
            steepest = np.argmax(np.abs(first.gradient)).reshape(1)
            workspace[_Ranking] = 1 / (float(first.hessian(steepest)[0, 0]) or 1.0)
        self.step: float = workspace[_Ranking]
        # Where the penalty alone would leave the entries. Those that have left are always kept.
        self._rest = 0.0 if isinstance(penalty, Kinks) else self._prox(np.zeros_like(first.x))
        self._scored: tuple[FitEvaluation, Array] | None = None
        self._first_error = self._error(first) or 1.0
        self._progress = 1.0
        # Whether the error is small and falling fast, so that the last Hessian will do again.
        self.is_racing = False
        self.is_settled = False  # whether the set has nearly stopped growing
        self._size = _first_size(first, supports(penalty, HasScalarProx))

    def _prox(self, v: Array) -> Array:
        return self._penalty.prox(v, self.step).reshape(-1)

    def _scores(self, here: FitEvaluation) -> Array:
        if self._scored is None or self._scored[0] is not here:
            moves = self._prox(here.x - self.step * here.gradient) - here.x.reshape(-1)
            self._scored = here, np.abs(moves, out=moves)
        return self._scored[1]

    def _error(self, here: FitEvaluation) -> float:
        return float(self._scores(here).max())

    def is_close(self, here: FitEvaluation, tol: float) -> bool:
        """Whether a certificate could hold here, and so is worth computing."""
        return self._error(here) <= max(30 * tol, 1e-6) * self._first_error

    def choose(self, here: FitEvaluation, tol: float) -> tuple[Array, float]:
        """The next working set, and the factor by which to shrink the error inside it."""
        scores, kept = self._scores(here), here.x.reshape(-1) != self._rest
        progress = self._error(here) / self._first_error
        self.is_racing, self._progress = progress < min(1e-3, self._progress / 7), progress
        if self._size >= len(scores):
            return np.arange(len(scores)), _reduction(here, progress, tol, settled=True)
        kept[self._free] = True
        # The set may double, but grows more warily where its Gram matrix is always formed anew.
        growth = 1 if here.coupling is None else 0.4
        labels, room = self._labels, max(self._size, round(growth * np.count_nonzero(kept)))
        if labels is not None:
            scores, kept = np.bincount(labels, scores**2), np.bincount(labels, kept) > 0
            room = max(1, room * len(scores) // len(labels))
        wanting = np.flatnonzero((scores > 0) & ~kept)
        if len(wanting) > room:
            wanting = wanting[np.argpartition(scores[wanting], -room)[-room:]]
        self.is_settled = settled = 20 * len(wanting) <= int(np.count_nonzero(kept))
        kept[wanting if kept.any() or len(wanting) else 0] = True
        entries = np.flatnonzero(kept if labels is None else kept[labels])
        return entries, _reduction(here, progress, tol, settled)


def _first_size(here: FitEvaluation, compiled: bool) -> int:
    """As many entries as can be solved for in about the time of a pass over the data."""
    operator, entries = here.term.operator, here.x.size
    rows, columns = operator.shape
    if entries <= 30 or (columns <= 500 and rows >= 2 * entries and entries <= 500):
        return int(entries)
    dense = math.sqrt(min(operator.stored / rows, columns) * (6 if compiled else 1))
    sparse = math.sqrt(operator.stored) / 3 if operator.stored < rows * columns / 10 else 0
    return max(30, round(min(max(dense, sparse), rows)))


def _reduction(here: FitEvaluation, progress: float, tol: float, settled: bool) -> float:
    """A model is solved loosely while the set still changes, or the loss is far from it."""
    if here.term.quadratic:
        return min(max(0.03 * tol / (progress or 1.0), 1e-7), 0.1) if settled else 0.1
    return min(0.1, max(progress, 1e-4))
