"""Unbiased estimates of a gradient from a batch of rows, for any loss."""

from typing import Any

import numpy as np

from proxkit.arrays import Array, like, to_numpy
from proxkit.terms.evaluation import Evaluation, evaluate
from proxkit.terms.fit import FitEvaluation


class PlainEstimator:
    """(n/|B|)·∇f_B(x)."""

    # Whether it subtracts earlier gradients of the batch, and whether it renews them as it goes.
    remembers = False
    learns = False

    def __init__(self, term: Any) -> None:
        self._term = term

    def anchor(self, at: Evaluation) -> None:
        """Remember every row's gradient at this point."""

    def __call__(self, x: Array, rows: Array) -> Array:
        return self._term.rows / len(rows) * self._term.take_rows(rows).gradient(x)


class SnapshotEstimator(PlainEstimator):
    """(n/|B|)·(∇f_B(x) − ∇f_B(z)) + ∇f(z), for the snapshot z."""

    remembers = True

    def anchor(self, at: Evaluation) -> None:
        self._snapshot = at

    def __call__(self, x: Array, rows: Array) -> Array:
        part, snapshot = self._term.take_rows(rows), self._snapshot
        change = part.gradient(x) - part.gradient(snapshot.x)
        return self._term.rows / len(rows) * change + snapshot.gradient


class TableEstimator(PlainEstimator):
    """(n/|B|)·Σ_B (∇fᵢ(x) − gᵢ) + Σ gᵢ, where gᵢ is the last gradient seen for row i.

    A row's gradient is its data times a slope, so the table holds slopes alone.
    """

    remembers = learns = True

    def anchor(self, at: Evaluation) -> None:
        assert isinstance(at, FitEvaluation)
        self._slopes, self._total = np.array(to_numpy(at.slopes)), at.gradient

    def __call__(self, x: Array, rows: Array) -> Array:
        part = evaluate(self._term.take_rows(rows), x)
        assert isinstance(part, FitEvaluation)
        change = part.term.operator.adjoint(part.slopes - like(self._slopes[rows], x))
        estimate = self._term.rows / len(rows) * change + self._total
        self._slopes[rows], self._total = to_numpy(part.slopes), self._total + change
        return estimate
