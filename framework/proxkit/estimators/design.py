"""A loss in the variables that solve fastest, and the way back to coefficients."""

from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Shape
from proxkit.estimators.losses import Loss, Rows
from proxkit.linear.dense import DenseMatrix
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
    start: Array | float = 0.0  # of the free intercept

    def problem(self, penalty: Any) -> Problem:
        start = None
        if np.any(self.start):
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


def design_of(loss: Loss, rows: Rows, intercept: bool) -> Design:
    """Dense columns are centred, which no loss notices but every solver does.

    A sum of squares has its targets centred too, and with dense columns then needs no intercept.
    """
    term, columns = loss.term(rows, False), rows.X.shape[1]
    is_centred = intercept and isinstance(rows.X, np.ndarray)
    means = _column_means(rows) if is_centred else np.zeros(columns, rows.X.dtype)
    if not intercept:
        return Design(term, _shape(term, columns), means)

    def centred() -> Rows:
        return rows._replace(X=rows.X - means) if is_centred else rows

    if squares_factor(term, rows):
        level, free = rows.shares @ rows.y, not is_centred
        term = loss.term(centred()._replace(y=rows.y - level), free)
        return Design(term, _shape(term, columns + free), means, level, free)
    is_on_x = isinstance(term, Composed) and getattr(term.operator, "matrix", None) is rows.X
    if is_centred and is_on_x:
        term = Composed(term.inner, DenseMatrix(_centred_with_ones(rows.X, means)), term.offset)
    else:
        term = loss.term(centred(), True)
    return Design(term, _shape(term, columns + 1), means, free=True, start=loss.level(rows, term))


def _centred_with_ones(X: Array, means: Array) -> Array:
    """The copy that centring makes may as well hold the intercept's column."""
    stored = np.empty_like(X, shape=(len(X), len(means) + 1))
    np.subtract(X, means, out=stored[:, :-1])
    stored[:, -1] = 1
    return stored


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
