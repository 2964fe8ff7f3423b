"""Nearest points in a set, under a penalty."""

from typing import Any

import proxkit as pk
from proxkit.arrays import detached, like, namespace, norm
from proxkit.errors import InputError
from proxkit.validate import as_array, as_positive
from proxkit_problems.grids import falling_from


def simplex_linf(a: Any, b: Any, lam: float) -> pk.Problem:
    """‖x − a‖₂² + lam‖x − b‖∞ over the unit simplex."""
    a, b = as_array("a", a, ndim=(1,)), as_array("b", b, ndim=(1,))
    if a.shape != b.shape:
        raise InputError(f"a has {a.shape[0]} entries, but b has {b.shape[0]}.")
    b = like(b, a)
    return pk.Problem(
        pk.scale(pk.objective("squared_distance", a), 2),
        pk.compose(pk.prox("linf", lam), None, -b),
        pk.prox("simplex"),
        grid=falling_from(2 * float(namespace(a).sum(abs(detached(a) - like(detached(b), a))))),
    )


def fused_projection(X: Any, k: float, lam: float) -> pk.Problem:
    """‖X − P X‖² + lam · Σ |P[i, j] − P[i, j + 1]| over P ⪰ 0 with trace k."""
    X = as_array("X", X, ndim=(2,))
    # P is symmetric, so this is ‖Xᵀ − Xᵀ P‖², a least-squares fit on the first axis.
    fit = pk.objective("least_squares", X.T, X.T, reduction="sum")
    if X.shape[0] == 1:
        raise InputError("X must have at least two rows, for P to have neighbouring columns.")
    return pk.Problem(
        pk.scale(fit, 2),
        pk.prox("tv1d", lam),
        pk.prox("spectraplex", as_positive("k", k)),
        grid=falling_from(norm(detached(X)) ** 2 / X.shape[0], 1000),
    )
