"""A sum of squares on tall data, reduced to its second moments.

One pass over the data gives the moments of every held-out block. A fold's training rows have the
total less its block, and a triangular factor of that is the same problem with p rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np
from scipy.linalg.lapack import dpstrf

from proxkit.arrays import Array
from proxkit.estimators.design import Design, squares_factor
from proxkit.estimators.losses import Rows
from proxkit.linear.dense import DenseMatrix
from proxkit.linear.threads import serial_scipy
from proxkit.registry import registry

_MOST_COLUMNS = 1500
_MOST_KEPT_ENTRIES = 1 << 25
# A fold that keeps less than this share of a column's squares has lost them to cancellation.
_LEAST_SHARE = 1e-6


class Fold(NamedTuple):
    train: Array
    test: Array


@attrs.define(eq=False)
class Moments:
    """Weighted sums of products of the columns [X y 1], for the data as `whole` has centred it."""

    whole: Design
    intercept: bool
    _targets: Array
    _shares: Array
    _factor: float
    _total: Array = None
    _blocks: dict[int, Array] = attrs.Factory(dict)

    @classmethod
    def of(
        cls, whole: Design, rows: Rows, intercept: bool, folds: Sequence[Fold]
    ) -> "Moments | None":
        """None unless the loss is a sum of squares on tall, dense data."""
        X = getattr(getattr(whole.term, "operator", None), "matrix", None)
        if not isinstance(X, np.ndarray) or not X.shape[1] <= min(len(X) / 4, _MOST_COLUMNS):
            return None
        rows = rows._replace(y=rows.y - whole.level)
        if X.shape != rows.X.shape or not (factor := squares_factor(whole.term, rows)):
            return None
        targets, shares = rows.y.reshape(len(X), -1), rows.shares.astype(np.float64)
        moments = cls(whole, intercept, targets, shares, factor)
        tests = [fold.test for fold in folds]
        if len(folds) * X.shape[1] ** 2 <= _MOST_KEPT_ENTRIES and moments._is_partition(tests):
            moments._blocks = {k: moments._over(test) for k, test in enumerate(tests)}
        moments._total = sum(moments._blocks.values() or [moments._over(np.arange(len(X)))])
        return moments

    def all_rows(self) -> Design:
        return self._design(*self._centred(self._total))

    def fold(self, number: int, fold: Fold) -> tuple[Design, Array] | None:
        """The training rows' design and the held-out rows' moments, unless round-off forbids."""
        held = self._blocks[number] if self._blocks else self._over(fold.test)
        kept = self._total - held if self._is_partition(fold) else self._over(fold.train)
        products, means = self._centred(kept)
        if np.any(np.diag(products) < _LEAST_SHARE * np.diag(self._total)[:-1]):
            return None
        return self._design(products, means), held

    def mean_losses(self, held: Array, models: Array) -> Array:
        """The mean loss of each model on the rows that have these moments."""
        models = models.reshape(*models.shape[:2], -1).transpose(0, 2, 1).astype(np.float64)
        count, outputs, _ = models.shape
        w = models[..., :-1]
        intercepts = models[..., -1] + w @ self.whole.means - self.whole.level
        targets = np.broadcast_to(-np.eye(outputs), (count, outputs, outputs))
        mixes = np.concatenate([w, targets, intercepts[..., None]], axis=2).reshape(-1, len(held))
        squares = np.vecdot(mixes @ held, mixes).reshape(count, outputs).sum(axis=1)
        return self._factor / 2 * np.maximum(squares, 0) / held[-1, -1]

    def _is_partition(self, parts: Sequence[Array]) -> bool:
        return bool(np.all(np.bincount(np.concatenate(parts), minlength=len(self._shares)) == 1))

    def _over(self, index: Array) -> Array:
        rows = slice(index[0], index[-1] + 1) if np.all(np.diff(index) == 1) else index
        X = self.whole.term.operator.matrix[rows].astype(np.float64, copy=False)
        shares, others = self._shares[rows], np.column_stack([self._targets[rows], np.ones(len(X))])
        gram = DenseMatrix(X).gram(float(shares[0]) if np.ptp(shares) == 0 else shares)
        weighted = others.T * shares
        border = weighted @ X
        return np.block([[gram, border.T], [border, weighted @ others]])

    def _centred(self, sums: Array) -> tuple[Array, Array]:
        """The mean products of [X y] about their means, which are zero without an intercept."""
        sums = sums / sums[-1, -1]
        means = sums[-1, :-1] * self.intercept
        return sums[:-1, :-1] - np.outer(means, means), means

    def _design(self, products: Array, means: Array) -> Design:
        whole, columns = self.whole, len(self.whole.means)
        root = _square_root(self._factor * products)
        targets = root[:, columns:].reshape(len(root), *whole.shape[1:])
        term = registry.build(
            "objective", "least_squares", root[:, :columns], targets, reduction="sum"
        )
        level = whole.level + means[columns:].reshape(whole.shape[1:])
        return Design(term, whole.shape, whole.means + means[:columns], level)


def _square_root(products: Array) -> Array:
    """R with RᵀR = products, for a matrix of any rank whose columns have any scales."""
    lengths = np.sqrt(np.maximum(np.diag(products), 0))
    scales = np.where(lengths > 0, lengths, 1)
    with serial_scipy(len(products)):
        factor, pivots, rank, _ = dpstrf(products / scales / scales[:, None])
    root = np.zeros((max(rank, 1), len(products)), order="F")
    root[:rank, pivots - 1] = np.triu(factor[:rank])
    return root * lengths
