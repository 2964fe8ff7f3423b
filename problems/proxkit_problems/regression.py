"""A loss on X w plus a penalty on w."""

from typing import Any

import numpy as np

import proxkit as pk
from proxkit.regression import regression


def lasso(
    X: Any,
    y: Any,
    lam: float,
    weights: Any = None,
    positive: bool = False,
    *,
    sample_weight: Any = None,
    intercept: bool = False,
) -> pk.Problem:
    """‖X w − y‖² / (2n) + lam · Σ weightsᵢ |wᵢ|, over w ≥ 0 if `positive`."""
    penalty = pk.prox("l1", lam, weights, positive)
    fit = pk.objective("least_squares", X, y, sample_weight=sample_weight)
    return regression(fit, penalty, intercept=intercept)


def ridge(
    X: Any, y: Any, lam: float, *, sample_weight: Any = None, intercept: bool = False
) -> pk.Problem:
    """‖X w − y‖² / (2n) + (lam/2)‖w‖²."""
    fit = pk.objective("least_squares", X, y, sample_weight=sample_weight)
    problem = regression(fit, pk.prox("squared_l2", lam), intercept=intercept)
    return pk.Problem(*problem.terms, grid=_ridge_grid)


def _ridge_grid(problem: pk.Problem) -> Any:
    """Six decades, from a lam that shrinks even the strongest direction a hundredfold."""
    return (problem.terms[0].lipschitz() or 1.0) * np.geomspace(1e2, 1e-4, 100)


def elastic_net(
    X: Any,
    y: Any,
    lam: float,
    l1_ratio: float,
    *,
    sample_weight: Any = None,
    intercept: bool = False,
) -> pk.Problem:
    """‖X w − y‖² / (2n) + lam · (r‖w‖₁ + (1 − r)/2 · ‖w‖²), where r is `l1_ratio`."""
    fit = pk.objective("least_squares", X, y, sample_weight=sample_weight)
    return regression(fit, pk.prox("elastic_net", lam, l1_ratio), intercept=intercept)


def group_lasso(
    X: Any,
    y: Any,
    lam: float,
    groups: Any = None,
    weights: Any = None,
    *,
    sample_weight: Any = None,
    intercept: bool = False,
) -> pk.Problem:
    """‖X w − y‖² / (2n) + lam · Σ weights_g ‖w_g‖₂, over `groups` or else the rows of w."""
    fit = pk.objective("least_squares", X, y, sample_weight=sample_weight)
    return regression(fit, pk.prox("group_l2", lam, groups, weights), intercept=intercept)


def sparse_logistic(
    X: Any, y: Any, lam: float, *, sample_weight: Any = None, intercept: bool = False
) -> pk.Problem:
    """mean log(1 + exp(−y·X w)) + lam‖w‖₁, for any two labels."""
    fit = pk.objective("logistic", X, y, sample_weight=sample_weight)
    return regression(fit, pk.prox("l1", lam), intercept=intercept)


def sparse_multinomial(
    X: Any, y: Any, lam: float, *, sample_weight: Any = None, intercept: bool = False
) -> pk.Problem:
    """mean (logsumexp(xᵢB) − (xᵢB)[yᵢ]) + lam‖B‖₁, with a column of B to each sorted label."""
    fit = pk.objective("multinomial", X, y, sample_weight=sample_weight)
    return regression(fit, pk.prox("l1", lam), intercept=intercept)


def huber_regression(
    X: Any,
    y: Any,
    delta: float,
    lam: float = 0.0,
    *,
    sample_weight: Any = None,
    intercept: bool = False,
) -> pk.Problem:
    """mean huber(X w − y, delta) + lam‖w‖₁."""
    fit = pk.objective("huber", X, y, delta, sample_weight=sample_weight)
    return regression(fit, pk.prox("l1", lam), intercept=intercept)
