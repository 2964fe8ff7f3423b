"""Penalties that couple entries, on repeated columns whose lengths span five decades."""

import cvxpy as cp
import numpy as np
import pytest

import proxkit as pk

PENALTIES = {
    "fused_lasso": ({}, lambda w: cp.norm1(cp.diff(w))),
    "group_lasso": ({"groups": [[0, 1], [2]]}, lambda w: cp.norm(w[:2]) + cp.abs(w[2])),
}


@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.parametrize("seed", range(6))
def test_a_few_newton_steps_reach_the_optimum(name, seed):
    rng, (options, penalty) = np.random.default_rng(seed), PENALTIES[name]
    X = rng.standard_normal((8, 20)) * 10 ** rng.uniform(-2, 3, 20)
    X[:, 1], y = X[:, 0], 10 * rng.standard_normal(8)
    result = pk.solve(pk.problem(name, X, y, lam=0.05, intercept=True, **options), max_iter=15)
    w = cp.Variable(21)
    loss = cp.sum_squares(X @ w[:-1] + w[-1] - y) / 16
    best = cp.Problem(cp.Minimize(loss + 0.05 * penalty(w[:-1]))).solve(cp.CLARABEL)
    assert result.converged and result.value == pytest.approx(best, abs=1e-5)
