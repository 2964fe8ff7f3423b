"""One pass over the rows: a call for each batch, or one compiled loop for them all."""

from typing import Any

import numpy as np

from proxkit.arrays import Array, is_sparse, like, to_numpy
from proxkit.compiled import ScalarRule
from proxkit.counting import count
from proxkit.protocols import HasKinks, HasScalarProx, HasScalarSlope, supports
from proxkit.terms.evaluation import Evaluation
from proxkit.terms.fit import FitEvaluation
from proxkit_plugins.algorithms.stochastic.estimators import PlainEstimator
from proxkit_plugins.algorithms.stochastic.finite_sum import FiniteSum
from proxkit_plugins.algorithms.stochastic.loops import dense_steps, sparse_steps


class BatchEpochs:
    """For any loss and any prox."""

    def __init__(self, data: FiniteSum, estimator: type[PlainEstimator]) -> None:
        self._data = data
        self._estimate = estimator(data.sampled)

    def anchor(self, at: Evaluation) -> None:
        self._estimate.anchor(at)

    def run(self, x: Array, order: Array, batch: int, step: float) -> Array:
        """x after a step on each batch of these rows."""
        rest, penalty = self._data.rest, self._data.penalty
        for first in range(0, len(order), batch):
            gradient = self._estimate(x, order[first : first + batch])
            if rest is not None:
                gradient = gradient + rest.gradient(x)
            x = penalty.prox(x - step * gradient, step)
        return x


def can_compile(data: FiniteSum, x: Array) -> bool:
    """Whether the loss and the prox both have scalar forms, over a stored matrix."""
    simple = data.is_stored and data.rest is None and x.ndim == 1
    return (
        simple
        and supports(data.sampled.inner, HasScalarSlope)
        and (supports(data.penalty, HasKinks) or supports(data.penalty, HasScalarProx))
    )


class CompiledEpochs:
    """The same steps as `BatchEpochs`, in float64 on the host."""

    def __init__(self, data: FiniteSum, estimator: type[PlainEstimator]) -> None:
        fit, matrix = data.sampled, data.matrix
        rows, columns = matrix.shape
        self._learns = estimator.learns
        self._stored = fit.operator.stored
        self._loop = sparse_steps if is_sparse(matrix) else dense_steps
        self._matrix = (
            (_unsigned(matrix.indptr), _unsigned(matrix.indices), matrix.data)
            if is_sparse(matrix)
            else matrix
        )
        slope, self._parameter = fit.inner.scalar_slope()
        self._slope = ScalarRule(slope)
        self._kinked = supports(data.penalty, HasKinks)
        scalar = (data.penalty.kinks() if self._kinked else data.penalty).scalar_prox()
        self._prox = ScalarRule(scalar.function)
        self._prox_table = np.ascontiguousarray(scalar.table((columns,)).T)
        # A line for each row, so that one read from memory brings all four of its numbers.
        self._lines = np.zeros((rows, 4))
        for place, values in enumerate((fit.inner.y, fit.inner.weights, fit.offset)):
            self._lines[:, place] = 0.0 if values is None else to_numpy(values)
        self._total = np.zeros(columns)

    def anchor(self, at: Evaluation) -> None:
        assert isinstance(at, FitEvaluation)
        self._lines[:, 3], self._total[:] = to_numpy(at.slopes), to_numpy(at.gradient)

    def run(self, x: Array, order: Array, batch: int, step: float) -> Array:
        """x after a step on each batch of these rows."""
        moved = np.array(to_numpy(x), dtype=np.float64)
        share = len(order) / len(self._lines)
        loss: tuple[Any, ...] = self._slope, float(self._parameter), self._lines
        penalty = self._prox, self._prox_table, self._kinked
        memory = self._total, self._learns
        work = 10 * self._stored * share
        self._loop(self._matrix, *loss, *penalty, *memory, moved, order, batch, step, steps=work)
        count("gradient", share)
        count("prox", -(-len(order) // batch))
        return like(moved, x)


def _unsigned(indices: Array) -> Array:
    """The same memory, typed so that compiled indexing need not test for negative values."""
    return indices.view(f"u{indices.itemsize}")
