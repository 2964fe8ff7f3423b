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


@pytest.mark.parametrize("method", ["three_operator", "primal_dual"])
@pytest.mark.parametrize("handover", [False, True])
def test_the_handover_is_an_option(method, handover):
    problem, _ = fused_in_a_box("least_squares", 0, 3)
    result = pk.solve(problem, method, handover=handover, tol=0, max_iter=200)
    assert ("rho" in result.details) == handover


@pytest.mark.parametrize("decades", [0, 3])
def test_every_point_of_a_path_is_optimal(decades):
    problem, minimum = fused_in_a_box("least_squares", 0, decades)
    lams = [0.1, 0.03, 0.01, 0.003]
    for lam, result in zip(lams, pk.path(problem, lams).results, strict=True):
        assert_optimal(result, minimum(lam))


@pytest.mark.parametrize("method", ["auto", "admm"])
@pytest.mark.parametrize("unit", [1e4, 1e6, 1e7])
def test_an_exponential_loss_on_large_columns_leaves_its_start(method, unit):
    rng, w = np.random.default_rng(0), cp.Variable(4)
    X = rng.standard_normal((40, 4))
    y = rng.poisson(np.exp(X[:, 0]))
    fit = cp.sum(cp.exp(X @ w) - cp.multiply(y, X @ w)) / 40
    minimum = conic_minimum(fit + 0.05 * (cp.norm(w) + cp.norm1(w)))
    penalties = pk.prox("l2", 0.05 * unit), pk.prox("l1", 0.05 * unit)
    problem = pk.Problem(pk.objective("poisson", unit * X, y), *penalties)
    assert_optimal(pk.solve(problem, method), minimum)


@pytest.mark.parametrize("decades", [0, 3])
def test_a_black_box_starts_with_primal_dual_steps(decades):
    problem, minimum = fused_in_a_box("logistic", 0, decades)
    fit, *others = problem.terms
    box = pk.objective("function", fit.value, fit.gradient)
    result = pk.solve(pk.Problem(box, *others, shape=12), max_iter=1500)
    assert result.algorithm == "primal_dual"
    assert_optimal(result, minimum(0.01))


@pytest.mark.parametrize("method", ["three_operator", "primal_dual"])
def test_a_fixed_count_of_iterations_is_all_by_the_named_method(method):
    problem, _ = fused_in_a_box("logistic", 0, 3)
    assert "rho" not in pk.solve(problem, method, tol=0, max_iter=600).details
