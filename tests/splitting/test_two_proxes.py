"""A smooth term and two proxes: gradient steps while they gain, and ADMM after that."""

import cvxpy as cp
import numpy as np
import pytest

import proxkit as pk
from claims import assert_optimal
from truth import conic_minimum


def fused_in_a_box(loss, seed, decades=0):
    """A problem, and a function from lam to its minimum."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((60, 12)) * np.logspace(0, decades, 12)
    X = X @ np.linalg.qr(rng.standard_normal((12, 12)))[0]
    y, w = np.sign(X[:, 0] / X[:, 0].std() + rng.standard_normal(60)), cp.Variable(12)
    if loss == "logistic":
        fit = cp.sum(cp.logistic(-cp.multiply(y, X @ w))) / 60
    else:
        fit = cp.sum_squares(X @ w - y) / 120
    terms = pk.objective(loss, X, y), pk.prox("box", -0.2, 0.3), pk.prox("tv1d", 0.01)
    return pk.Problem(*terms), lambda lam: conic_minimum(
        fit + lam * cp.norm1(cp.diff(w)), [w >= -0.2, w <= 0.3]
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("loss", ["logistic", "least_squares"])
@pytest.mark.parametrize("decades", [0, 3])
def test_auto_reaches_the_minimum_however_the_data_is_conditioned(loss, seed, decades):
    problem, minimum = fused_in_a_box(loss, seed, decades)
    result = pk.solve(problem, max_iter=1500)
    assert result.algorithm == "three_operator"
    assert_optimal(result, minimum(0.01))
    assert ("rho" in result.details) == (decades > 0)


def test_the_handover_can_be_refused():
    problem, _ = fused_in_a_box("least_squares", 0, 3)
    assert "w" in pk.solve(problem, "three_operator", handover=False, tol=0, max_iter=300).details


@pytest.mark.parametrize("decades", [0, 3])
def test_every_point_of_a_path_is_optimal(decades):
    problem, minimum = fused_in_a_box("least_squares", 0, decades)
    lams = [0.1, 0.03, 0.01, 0.003]
    for lam, result in zip(lams, pk.path(problem, lams).results, strict=True):
        assert_optimal(result, minimum(lam))
