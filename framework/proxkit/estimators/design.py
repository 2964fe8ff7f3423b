"""A loss in the variables that solve fastest, and the way back to coefficients."""

from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Shape
from proxkit.estimators.losses import Loss, Rows
from proxkit.model import Problem
from proxkit.regression import sparing_last
from proxkit.terms.compose import Composed


@attrs.frozen(eq=False)
class Design:
    """A term on (X − means) w + level, plus the variable's last row if the intercept is `free`.

    A model is an array with a row for each column of X and a last one for the intercept.
    """

    term: Any
    shape: Shape
    means: Array
    level: Array | float = 0.0
    free: bool = False
    start: float = 0.0  # of the free intercept

    def problem(self, penalty: Any) -> Problem:
        start = None
        if self.start:
            start = np.zeros(self.shape, self.means.dtype)
            start[-1] = self.start
        penalty = sparing_last(penalty, self.shape) if self.free else penalty
        return Problem(self.term, penalty, shape=self.shape, start=start)

    def models(self, solutions: Array) -> Array:
        """The model of each solution along the first axis."""
        w = solutions[:, : len(self.means)]
        intercepts = self.level - np.moveaxis(w, 1, -1) @ self.means
        intercepts = intercepts + (solutions[:, -1] if self.free else 0)
        return np.concatenate([w, intercepts[:, None]], axis=1, dtype=solutions.dtype)

    def variable(self, model: Array) -> Array:
        """The point that stands for a model."""
        w = model[:-1]
        return np.concatenate([w, [model[-1] + self.means @ w - self.level]]) if self.free else w


def design_of(loss: Loss, rows: Rows, intercept: bool, *, overwrite: bool = False) -> Design:
    """Dense columns are centred, which no loss notices but every solver does.

    A sum of squares has its targets centred too, and with dense columns then needs no intercept.
    """
    means, dense = np.zeros(rows.X.shape[1], rows.X.dtype), isinstance(rows.X, np.ndarray)
    if intercept and dense:
        means = _column_means(rows)
        rows = rows._replace(X=np.subtract(rows.X, means, out=rows.X if overwrite else None))
    level, free = 0.0, intercept
    if intercept and squares_factor(loss.term(rows, False), rows):
        level, free = rows.shares @ rows.y, not dense
        rows = rows._replace(y=rows.y - level)
    term = loss.term(rows, free)
    return Design(
        term, _shape(term, len(means) + free), means, level, free, loss.level(rows) * free
    )


def squares_factor(term: Any, rows: Rows) -> float | None:
    """The c for which the term is a constant plus (c/2) Σ shareᵢ‖xᵢw − yᵢ‖², if there is one."""
    if not (isinstance(term, Composed) and term.quadratic and term.offset is None):
        return None
    if getattr(term.inner, "shape", None) != rows.y.shape:
        return None
    y = rows.y.astype(rows.X.dtype, copy=False)
    factors = term.inner.curvature(y).T / rows.shares
    is_even = factors.min() > factors.max() * (1 - 1e-5)
    return float(factors.max()) if is_even and not term.inner.gradient(y).any() else None


def _column_means(rows: Rows) -> Array:
    """A constant column's mean is exact, or a fit without a penalty would explain its round-off."""
    means, first = rows.shares @ rows.X, rows.X[0]
    slack = len(rows.y) ** 0.5 * 8 * np.finfo(means.dtype).eps
    suspects = np.flatnonzero((means != first) & (np.abs(means - first) <= slack * np.abs(first)))
    constant = suspects[(rows.X[:, suspects] == first[suspects]).all(axis=0)]
    means[constant] = first[constant]
    return means


def _shape(term: Any, columns: int) -> Shape:
    return tuple(getattr(term, "shape", None) or getattr(term, "default_shape", (columns,)))
