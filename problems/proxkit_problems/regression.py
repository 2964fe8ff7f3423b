"""A loss on X w plus a penalty on w."""

from typing import Any

import proxkit as pk
from proxkit.linear.intercept import with_ones
from proxkit.terms.compose import Composed
from proxkit.terms.intercept import SparesLast
from proxkit.validate import as_flag


def regression(fit: Composed, *penalties: Any, intercept: bool) -> pk.Problem:
    """fit + penalties. With `intercept`, w gains a last entry or row that is not penalised."""
    problem = pk.Problem(fit, *penalties)
    if not as_flag("intercept", intercept):
        return problem
    fit = Composed(fit.inner, with_ones(fit.operator), fit.offset)
    assert fit.shape is not None
    return pk.Problem(fit, *(SparesLast(penalty, fit.shape) for penalty in penalties))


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
