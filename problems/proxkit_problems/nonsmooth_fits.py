"""Regression and classification with a nonsmooth loss, or with a penalty on differences."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

import proxkit as pk
from proxkit.arrays import Array, detached, is_tracked, largest, like, to_numpy, untracked, zeros
from proxkit.linear import as_operator
from proxkit.regression import regression
from proxkit.terms.compose import Composed
from proxkit.terms.loss import as_targets
from proxkit.validate import as_nonnegative
from proxkit_plugins.prox.losses import Hinge
from proxkit_plugins.prox.parameters import as_fraction
from proxkit_plugins.prox.tv1d import TV1D, SparseTV1D
from proxkit_problems.grids import falling_from


def fused_lasso(
    X: Any,
    y: Any,
    lam: float,
    sparsity: float = 0.0,
    *,
    sample_weight: Any = None,
    intercept: bool = False,
) -> pk.Problem:
    """‖X w − y‖² / (2n) + lam · Σ |wᵢ₊₁ − wᵢ| + sparsity · ‖w‖₁."""
    X = as_operator("X", X)
    fit = pk.objective("least_squares", X, as_targets(y, (1,)), sample_weight=sample_weight)
    shrunk = as_nonnegative("sparsity", sparsity) or is_tracked(sparsity)
    penalty = SparseTV1D(lam, sparsity) if shrunk else TV1D(lam)
    problem = regression(fit, penalty, intercept=intercept)
    shares, y = _shares(fit, detached), to_numpy(detached(fit.inner.y))
    level = float(shares @ y) if intercept else 0.0
    slopes = to_numpy(_pulled_back(fit, shares * (y - level)))
    return _declared(problem, level, falling_from(largest(np.cumsum(slopes)), 1000))


def quantile_regression(
    X: Any,
    y: Any,
    lam: float = 0.0,
    quantile: float = 0.5,
    *,
    sample_weight: Any = None,
    intercept: bool = False,
) -> pk.Problem:
    """mean max(q·r, (q − 1)·r) + lam‖w‖₁, where r = y − X w and q is `quantile`."""
    q = as_fraction("quantile", quantile, strict=True)
    X = as_operator("X", X)
    fit = pk.objective("least_squares", X, as_targets(y, (1,)), sample_weight=sample_weight)
    shares, y = _shares(fit), fit.inner.y
    loss = pk.prox("pinball", 1.0, 1 - q, like(shares, y))
    problem = _with_loss(regression(fit, pk.prox("l1", lam), intercept=intercept), loss, -y)
    level = 0.0
    if intercept:
        level = float(np.quantile(to_numpy(y), detached(q), weights=shares, method="inverted_cdf"))
    top = largest(_pulled_back(fit, loss.subgradient(level - y)))
    return _declared(problem, level, falling_from(top))


@attrs.frozen(eq=False, slots=False)
class LabelledHinge(Hinge):
    """The hinge loss, with the labels that its −1 and 1 stand for."""

    labels: tuple[Any, ...] = ()  # an array here would count as a parameter of each entry

    @property
    def classes(self) -> Array:
        return np.array(self.labels)


def svm(
    X: Any, y: Any, lam: float, *, sample_weight: Any = None, intercept: bool = False
) -> pk.Problem:
    """mean max(0, 1 − y·X w) + (lam/2)‖w‖², for any two labels."""
    X = as_operator("X", X)
    fit = pk.objective("squared_hinge", X, y, sample_weight=sample_weight)
    signs, shares = fit.inner.y, like(_shares(fit), fit.inner.y)
    loss = LabelledHinge(1.0, signs, shares, tuple(fit.inner.classes.tolist()))
    problem = _with_loss(regression(fit, pk.prox("squared_l2", lam), intercept=intercept), loss)
    # Above the largest margin of the mean signed row, lam only rescales the solution.
    margins = detached(fit.operator.apply(_pulled_back(fit, shares * signs)))
    return _declared(problem, 0.0, falling_from(largest(margins), 1e4))


def _with_loss(problem: pk.Problem, loss: Any, offset: Array | None = None) -> pk.Problem:
    """The problem with another loss on the same validated data."""
    fit, *penalties = problem.terms
    return pk.Problem(Composed(loss, fit.operator, offset), *penalties, shape=problem.shape)


def _pulled_back(fit: Composed, u: Array) -> Array:
    """Xᵀu, to size a grid by."""
    return detached(fit.operator.adjoint(like(detached(u), fit.template)))


def _shares(fit: Composed, plain: Callable[[Array], Array] = untracked) -> Array:
    """Each row's share of the mean, as a NumPy vector."""
    return np.broadcast_to(to_numpy(plain(fit.inner.weights)), fit.inner.shape).astype(np.float64)


def _declared(problem: pk.Problem, level: float, grid: Array) -> pk.Problem:
    """The problem with a grid, and a start whose intercept is `level`, so that it sets no scale."""
    assert problem.shape is not None
    start = zeros(problem.shape, problem.template)
    start[-1] = level
    return pk.Problem(*problem.terms, shape=problem.shape, start=start, grid=grid)
