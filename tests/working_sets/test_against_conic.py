"""The sparse solvers against a conic solver."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import proxkit as pk
from truth import conic_minimum


def design(kind, seed=0):
    rng = np.random.default_rng(seed)
    rows, columns = {"wide": (25, 400), "tall": (300, 12)}.get(kind, (50, 70))
    X = rng.standard_normal((rows, columns))
    if kind == "sparse":
        X *= rng.random(X.shape) < 0.1
    if kind == "correlated":
        X = 0.05 * X + rng.standard_normal((rows, 1)) + 3
    y = X[:, :4] @ [2, -1, 1, 3] + 0.3 * rng.standard_normal(rows) + 1
    if kind == "badly scaled":
        X *= 10 ** rng.uniform(-3, 3, columns)
    return sp.csc_array(X) if kind == "sparse" else X, y


def variable(X, intercept, outputs=()):
    w = cp.Variable((X.shape[1], *outputs))
    offset = cp.Variable((1, *outputs)) if intercept else 0
    return w, X @ w + offset


def assert_optimal(result, objective, constraints=()):
    assert result.converged
    assert result.certificate.kind == "duality gap"
    assert result.value == pytest.approx(conic_minimum(objective, constraints), rel=2e-6, abs=1e-8)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("lam", [0.2, 0.002])
@pytest.mark.parametrize("kind", ["dense", "sparse", "wide", "tall", "badly scaled", "correlated"])
def test_lasso(kind, lam, intercept):
    X, y = design(kind)
    w, z = variable(X, intercept)
    objective = cp.sum_squares(z - y) / (2 * len(y)) + lam * cp.norm1(w)
    assert_optimal(pk.solve(pk.problem("lasso", X, y, lam, intercept=intercept)), objective)


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 45), st.booleans(), st.booleans())
def test_degenerate_weighted_lassos(seed, rows, columns, positive, intercept):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(-1, 2, (rows, columns)), rng.integers(-3, 4, rows)
    weights, counts = rng.choice([0, 1, 1, 1, 1, 2], columns), rng.integers(1, 4, rows)
    lam = rng.choice([0, 0.01, 0.25])
    problem = pk.problem(
        "lasso", X, y, lam, weights, positive, sample_weight=counts, intercept=intercept
    )
    w, z = variable(X, intercept)
    objective = counts @ cp.square(z - y) / (2 * counts.sum()) + lam * weights @ cp.abs(w)
    best = conic_minimum(objective, [w >= 0] * positive)
    assert pk.solve(problem).value == pytest.approx(best, abs=1e-6)


def regression_cases(X, y, intercept):
    n, labels = len(y), np.where(y > np.median(y), 1, -1)
    w, z = variable(X, intercept)
    squares, l1 = cp.sum_squares(z - y) / (2 * n), cp.norm1(w)
    groups = np.arange(X.shape[1]).reshape(-1, 2).tolist()
    classes = np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))
    B, Z = variable(X, intercept, (3,))
    nll = cp.sum(cp.log_sum_exp(Z, axis=1)) - cp.sum(cp.multiply(np.eye(3)[classes], Z))
    return {
        "ridge": ((y, 0.05), squares + 0.025 * cp.sum_squares(w)),
        "elastic_net": ((y, 0.1, 0.6), squares + 0.06 * l1 + 0.02 * cp.sum_squares(w)),
        "group_lasso": ((y, 0.1, groups), squares + 0.1 * sum(cp.norm2(w[g]) for g in groups)),
        "sparse_logistic": (
            (labels, 0.01),
            cp.mean(cp.logistic(-cp.multiply(labels, z))) + 0.01 * l1,
        ),
        "sparse_multinomial": ((classes, 0.01), nll / n + 0.01 * cp.sum(cp.abs(B))),
        "huber_regression": ((y, 0.2, 0.02), cp.mean(cp.huber(z - y, 0.2)) / 2 + 0.02 * l1),
    }


NAMES = list(regression_cases(*design("tall"), False))


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("kind", ["dense", "sparse", "wide", "correlated"])
@pytest.mark.parametrize("name", NAMES)
def test_regression_problems(name, kind, intercept):
    X, y = design(kind)
    arguments, objective = regression_cases(X, y, intercept)[name]
    assert_optimal(pk.solve(pk.problem(name, X, *arguments, intercept=intercept)), objective)


@pytest.mark.parametrize(
    ("name", "algorithm"),
    [(name, "prox_newton") for name in NAMES]
    + [(name, "coordinate_descent") for name in ("ridge", "sparse_logistic", "huber_regression")],
)
def test_the_other_sparse_methods(name, algorithm):
    X, y = design("tall")
    arguments, objective = regression_cases(X, y, True)[name]
    assert_optimal(pk.solve(pk.problem(name, X, *arguments, intercept=True), algorithm), objective)


def test_rows_of_a_matrix_variable_as_groups():
    X, y = design("wide")
    Y = np.column_stack([y, X[:, 1] - y, X[:, 2]])
    B, Z = variable(X, True, (3,))
    objective = cp.sum_squares(Z - Y) / 50 + 0.3 * cp.sum(cp.norm2(B, axis=1))
    assert_optimal(pk.solve(pk.problem("group_lasso", X, Y, 0.3, intercept=True)), objective)


def test_coordinate_descent_gives_the_textbook_sweeps():
    X, y = design("tall")
    w, states = np.zeros(12), pk.iterate(pk.problem("lasso", X, y, 0.1), "coordinate_descent")
    for _ in range(5):
        for j, column in enumerate(X.T):
            pull = column @ (y - X @ w + column * w[j]) / 300
            w[j] = np.sign(pull) * max(abs(pull) - 0.1, 0) / (column @ column / 300)
        assert next(states).x == pytest.approx(w, abs=1e-12)


@pytest.mark.parametrize("name", ["lasso", "ridge", "group_lasso", "sparse_logistic"])
@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_large_working_sets_agree_with_fista(kind, name):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 3200))
    if kind == "sparse":
        X = sp.csr_array(X * (rng.random(X.shape) < 0.02) * 7)
    y = X @ rng.standard_normal(3200) / 50
    options = {"groups": np.arange(3200).reshape(-1, 4)} if name == "group_lasso" else {}
    targets, lam = (y > 0, 0.01) if name == "sparse_logistic" else (y, 0.04)
    problem = pk.problem(name, X, targets, lam, intercept=True, **options)
    result = pk.solve(problem)
    assert np.count_nonzero(result.x) > 250
    assert result.value == pytest.approx(pk.solve(problem, "fista", tol=1e-9).value, rel=1e-5)


@pytest.mark.parametrize("spoil", ["not at all", "later rows", "tiny"])
def test_a_tall_problem_is_solved_to_double_precision(spoil):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((30_000, 60))
    if spoil == "later rows":
        X[1000:] += 1e4 * rng.standard_normal((29_000, 1))
    y = X @ rng.standard_normal(60) + rng.standard_normal(30_000)
    X *= 1e-25 if spoil == "tiny" else 1
    result = pk.solve(pk.problem("lasso", X, y, 0.0), tol=1e-13)
    exact = np.linalg.lstsq(X, y)[0]
    assert np.abs(result.x - exact).max() < 1e-5 * np.abs(exact).max()


@pytest.mark.parametrize("columns", [60, 140, 400])
@pytest.mark.parametrize("kind", ["wide", "correlated"])
def test_a_start_with_more_nonzeros_than_rows(kind, columns):
    X, y = design(kind)
    X, y = np.tile(X[:20], 6)[:, :columns], y[:20]
    problem = pk.problem("lasso", X, y, 0.01)
    result = pk.solve(problem, x0=np.random.default_rng(0).standard_normal(columns))
    w, z = variable(X, False)
    assert_optimal(result, cp.sum_squares(z - y) / 40 + 0.01 * cp.norm1(w))
