"""The methods for a piecewise linear loss on a matrix, against the conic solver."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse

import proxkit as pk
from claims import assert_optimal
from truth import conic_minimum


def sample(rows, columns, density=1.0):
    rng = np.random.default_rng(rows)
    X = rng.standard_normal((rows, columns)) * (rng.random((rows, columns)) < density)
    return X, X[:, :3].sum(axis=1) + 2 + rng.standard_t(3, rows), rng.integers(3, size=rows)


def pinball_minimum(X, y, lam, weights):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    r = y - X @ w - b
    losses = cp.maximum(0.3 * r, -0.7 * r)
    return conic_minimum(weights / weights.sum() @ losses + lam * cp.norm1(w)), w.value


@pytest.mark.parametrize(
    ("shape", "lam", "layout"),
    [
        ((80, 6), 0.0, np.asarray),
        ((80, 25), 0.05, np.asarray),
        ((80, 25, 0.2), 0.01, scipy.sparse.csc_array),
        ((20, 150), 0.1, np.asarray),
        ((20, 150, 0.3), 0.05, scipy.sparse.csr_array),
    ],
)
def test_quantile_regression_takes_few_steps_and_has_exact_zeros(shape, lam, layout):
    X, y, weights = sample(*shape)
    minimum, w = pinball_minimum(X, y, lam, weights)
    fitted = {"sample_weight": weights, "intercept": True}
    result = pk.solve(pk.problem("quantile_regression", layout(X), y, lam, 0.3, **fitted))
    assert_optimal(result, minimum)
    assert result.algorithm == "interior_point"
    assert result.iterations < 25
    np.testing.assert_array_equal(result.x[:-1] != 0, abs(w) > 1e-7)


@pytest.mark.parametrize("lam", [0.04, 0.15, 5.0])
def test_a_few_of_many_columns_are_enough(lam):
    X, y, _ = sample(30, 600)
    minimum, _ = pinball_minimum(X, y, lam, np.ones(30))
    result = pk.solve(pk.problem("quantile_regression", X, y, lam, 0.3, intercept=True))
    assert_optimal(result, minimum)
    assert "rho" not in result.details  # ADMM was not needed


def test_uneven_and_repeated_columns_leave_the_minimum_as_it_is():
    X, y, _ = sample(80, 6)
    minimum, _ = pinball_minimum(X, y, 0.0, np.ones(80))
    X = np.c_[X, X[:, :2], 0 * y] * np.logspace(-4, 4, 9)
    result = pk.solve(pk.problem("quantile_regression", X, y, 0.0, 0.3, intercept=True))
    assert_optimal(result, minimum)


@pytest.mark.parametrize("algorithm", ["interior_point", "dual_coordinate"])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("shape", [(60, 10, 0.3), (12, 100)])
def test_support_vector_machines_along_a_path(algorithm, intercept, shape):
    X, y, weights = sample(*shape)
    signs, lams = np.sign(y - 2), [0.5, 0.1]
    fitted = {"sample_weight": weights, "intercept": intercept}
    path = pk.path(pk.problem("svm", X, signs, 1.0, **fitted), lams, algorithm)
    for lam, result in zip(lams, path.results, strict=True):
        w, b = cp.Variable(X.shape[1]), cp.Variable() if intercept else 0
        losses = weights / weights.sum() @ cp.pos(1 - cp.multiply(signs, X @ w + b))
        assert_optimal(result, conic_minimum(losses + lam / 2 * cp.sum_squares(w)))
        assert "rho" not in result.details  # ADMM was not needed


def test_an_elastic_net_before_the_loss():
    X, y, _ = sample(40, 8)
    terms = pk.prox("elastic_net", 6.0, 0.7), pk.compose(pk.prox("l1", 1.0), X, -y)
    w, result = cp.Variable(8), pk.solve(pk.Problem(*terms), "interior_point")
    penalty = 6 * (0.7 * cp.norm1(w) + 0.15 * cp.sum_squares(w))
    assert_optimal(result, conic_minimum(cp.norm1(X @ w - y) + penalty))
    assert result.iterations < 25


def test_admm_takes_over_when_round_off_ends_the_steps():
    X, y, _ = sample(40, 4)
    minimum, _ = pinball_minimum(X, y, 0.05, np.ones(40))
    problem = pk.problem("quantile_regression", X, y, 0.05, 0.3, intercept=True)
    result = pk.solve(problem, "interior_point", tol=0, max_iter=60)
    assert result.iterations == 60
    assert result.value == pytest.approx(minimum, rel=1e-9)
