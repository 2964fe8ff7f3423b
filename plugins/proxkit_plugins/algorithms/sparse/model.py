"""Minimising a block's quadratic model plus its penalty, by whichever solver its terms allow."""

import itertools
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, epsilon
from proxkit.compiled import ScalarRule
from proxkit.linear.solve import pseudo_inverse
from proxkit.model import Problem
from proxkit.protocols import HasScalarProx, is_convex, supports
from proxkit.state import Start
from proxkit.terms.evaluation import evaluate
from proxkit.terms.fit import FitEvaluation
from proxkit.terms.kinks import Kinks
from proxkit.terms.separable import is_entrywise
from proxkit_plugins.algorithms.proximal.fista import Fista
from proxkit_plugins.algorithms.sparse.active_set import solve_exactly
from proxkit_plugins.algorithms.sparse.block import Block
from proxkit_plugins.algorithms.sparse.douglas_rachford import ModelSplitter
from proxkit_plugins.algorithms.sparse.sweeps import ColumnSweeper, sweep_gram

# The most entries for which a Gram matrix is formed.
LARGEST_GRAM = 3000
# Up to this many entries, the exact solve is quicker than trying coordinate descent first.
_EXACT_AT_ONCE = 150
_ANDERSON_DEPTH = 6


@attrs.define
class ModelSolver:
    """Solves the models of one run, and remembers what worked on the last."""

    whole_penalty: Any
    # The shortest step that the last solve handed to the prox. It matters if that is nonconvex.
    step: float | None = None
    _rho: float | None = None
    _sweeps_suffice: bool = True

    def minimiser(self, block: Block, at: FitEvaluation, penalty: Any, reduction: float) -> Array:
        """The block's values at which the model's error has shrunk by about `reduction`."""
        size = len(block.entries)
        if supports(penalty, HasScalarProx) and at.x.ndim == 1:
            if size > LARGEST_GRAM or (self._sweeps_suffice and _columns_are_cheaper(block)):
                return self._by_columns(block, at, penalty, reduction)
        elif size > LARGEST_GRAM:
            return self._by_products(_ProductModel(block, at), block, at, penalty, reduction)
        gram, x, gradient = block.gram(at), block.values(at.x), block.values(at.gradient)
        self.step = 1 / (float(gram.diagonal().max()) or 1.0)
        steps = block.whole.operator.stored + 10 * size**2
        if isinstance(penalty, Kinks):
            if size > _EXACT_AT_ONCE and self._sweeps_suffice:
                self._sweeps_suffice = _sweep(
                    gram, x, gradient, penalty, size // 3, reduction, steps
                )
                if self._sweeps_suffice:
                    return x
            options = {"chained": True, "eps": epsilon(at.x), "steps": steps}
            solve_exactly(gram, penalty, np.ones(1), x[None], gradient[None], **options)
            return x
        free = _Elimination(gram, gradient, block.free(self.whole_penalty))
        gram, gradient = free.reduced()
        if supports(penalty, HasScalarProx):
            y = x.copy()
            _sweep(gram, y, gradient, penalty, 2000, reduction, 10 * steps)
        elif is_convex(self.whole_penalty):
            splitter = ModelSplitter(gram, x, gradient, penalty, is_entrywise(self.whole_penalty))
            y, self._rho = splitter.solve(reduction, self._rho)
        else:
            y = self._by_products(_GramModel(gram, x, gradient), block, at, penalty, reduction)
        return free.completed(x, y)

    def _by_columns(self, block: Block, at: FitEvaluation, penalty: Any, reduction: float) -> Array:
        sweeper = column_sweeper(block, at, penalty)
        self.step = 1 / (float(sweeper.diagonal.max()) or 1.0)
        x, slopes = block.values(at.x), at.slopes.astype(np.float64)
        everything = np.arange(len(x))
        target = reduction * sweeper.sweep(everything, x, slopes)
        for _ in range(15):
            # Most entries at zero stay there, so they are visited once in each cycle.
            support, visited = np.flatnonzero(x), [(x.copy(), slopes.copy())]
            for _ in range(_ANDERSON_DEPTH):
                if sweeper.sweep(support, x, slopes) <= target:
                    break
                visited.append((x.copy(), slopes.copy()))
            else:
                x, slopes = _extrapolated(visited, penalty, sweeper.weights)
            if sweeper.sweep(everything, x, slopes) <= target:
                return x
        self._sweeps_suffice = False
        return x

    def _by_products(
        self, model: Any, block: Block, at: FitEvaluation, penalty: Any, reduction: float
    ) -> Array:
        x = block.values(at.x)
        states = Fista().iterate(Problem(model, penalty), Start(x, evaluate(model, x), 0.0, {}))
        target = None
        for state in itertools.islice(states, 1000):
            move, x, self.step = np.abs(state.x - x).max(), state.x, state.step
            target = reduction * move if target is None else target
            if move <= target:
                break
        return x


def column_sweeper(block: Block, at: FitEvaluation, penalty: HasScalarProx) -> ColumnSweeper:
    """Coordinate descent on the model at this point, through the block's columns."""
    scalar, weights = penalty.scalar_prox(), at.curvature.astype(np.float64)
    diagonal = block.fit.operator.squared_column_norms(at.curvature).astype(np.float64)
    table = scalar.table(at.x.shape)
    rule, size = ScalarRule(scalar.function), block.whole.operator.stored
    return ColumnSweeper(block.columns, weights, diagonal, rule, table, size)


def _columns_are_cheaper(block: Block) -> bool:
    """Whether some thirty sweeps cost less through the columns than through their Gram matrix."""
    operator, size = block.fit.operator, len(block.entries)
    rows = operator.output_shape[0]
    if operator.stored == rows * size:
        return size > max(1000, 4 * rows)
    return 60 * operator.stored < operator.stored**2 / rows + 7 * size**2


def _sweep(
    gram: Array,
    x: Array,
    gradient: Array,
    penalty: Any,
    sweeps: int,
    reduction: float,
    steps: float,
) -> bool:
    scalar = penalty.scalar_prox()
    rule, table = ScalarRule(scalar.function), scalar.table(x.shape)
    return bool(sweep_gram(rule, table, gram, x, gradient, sweeps, reduction, steps=steps))


def _extrapolated(
    visited: list[tuple[Array, Array]], penalty: Any, weights: Array
) -> tuple[Array, Array]:
    """Anderson's mixture of the last iterates, if the model is lower there, or else the last."""
    points, slopes = (np.array(arrays) for arrays in zip(*visited, strict=True))
    moves = np.diff(points, axis=0)
    mixture = pseudo_inverse(moves @ moves.T).sum(axis=1)
    mixture /= mixture.sum()
    mixed = mixture @ points[1:], mixture @ slopes[1:]
    shift = (mixed[1] - slopes[-1]) / np.where(weights > 0, weights, 1)
    rise = shift @ (mixed[1] + slopes[-1]) / 2
    lower = rise + penalty.value(mixed[0]) < penalty.value(points[-1])
    return mixed if lower else visited[-1]


class _Elimination:
    """Solves for unpenalised entries in closed form: an intercept then slows no iteration."""

    def __init__(self, gram: Array, gradient: Array, free: Array) -> None:
        self._gram, self._gradient, self._free = gram, gradient, free
        self._inverse = pseudo_inverse(gram[np.ix_(free, free)]) if len(free) else None

    def reduced(self) -> tuple[Array, Array]:
        """The model in the other entries. The free ones keep their places, with nothing to do."""
        gram, gradient, free = self._gram, self._gradient, self._free
        if self._inverse is None:
            return gram, gradient.copy()
        response = gram[:, free] @ self._inverse
        gram, gradient = gram - response @ gram[free], gradient - response @ gradient[free]
        gram[free] = gram[:, free] = gradient[free] = 0
        spanned = gram.diagonal() <= 1e-14 * self._gram.diagonal()
        gram[spanned] = gram[:, spanned] = gradient[spanned] = 0
        return gram, gradient

    def completed(self, x: Array, y: Array) -> Array:
        if self._inverse is not None:
            free = self._free
            y[free] -= self._inverse @ (self._gradient[free] + self._gram[free] @ (y - x))
        return y


@attrs.frozen
class _GramModel:
    gram: Array
    centre: Array
    slope: Array

    def value(self, x: Array) -> float:
        return float((x - self.centre) @ (self.slope + self.gradient(x))) / 2

    def gradient(self, x: Array) -> Array:
        return self.slope + self.gram @ (x - self.centre)


@attrs.frozen
class _ProductModel:
    block: Block
    at: FitEvaluation

    def value(self, x: Array) -> float:
        slope = self.block.values(self.at.gradient)
        return float((x - self.block.values(self.at.x)) @ (slope + self.gradient(x))) / 2

    def gradient(self, x: Array) -> Array:
        move = self.block.moved(self.at, x).x - self.at.x
        return self.block.values(self.at.gradient + self.at.hessian_times(move))
