"""The terms and problems that this homework's exercises and experiments share."""

from typing import Any

import proxkit as pk
from proxkit.arrays import Array


def elastic(alpha: float) -> Any:
    """α‖z‖₁ + (1 − α)‖z‖₂², where the catalogue's elastic net halves the square."""
    lam = alpha + 2 * (1 - alpha)
    return pk.prox("elastic_net", lam, alpha / lam)


def absolute_residuals(A: Array, b: Array) -> pk.Problem:
    """‖Ax − b‖₁."""
    return pk.Problem(pk.compose(pk.prox("l1", 1.0), A, -b))


def linear_system(A: Array, b: Array) -> pk.Problem:
    """½xᵀAx − bᵀx."""
    return pk.Problem(pk.objective("quadratic", A, -b))


def softmax_regression(X: Array, labels: Array, lam: float) -> pk.Problem:
    """The sum of the rows' negative log-likelihoods + lam‖B‖₁."""
    return pk.Problem(pk.objective("multinomial", X, labels, reduction="sum"), pk.prox("l1", lam))
