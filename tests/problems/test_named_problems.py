"""Each named problem that needs a splitting, against its formula written in cvxpy."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse

import proxkit as pk
from claims import assert_no_wrong_claim, assert_optimal
from truth import conic_minimum

RNG = np.random.default_rng(0)
X = RNG.standard_normal((40, 6))
Y = X @ [1, 1, 0, 0, -2, -2] + 3 + RNG.standard_normal(40)
SIGNS, WEIGHTS = np.sign(Y - 2), RNG.integers(0, 4, 40)
SHARES = WEIGHTS / WEIGHTS.sum()
IMAGE = np.kron(RNG.random((2, 2)), np.ones((3, 4))) + 0.1 * RNG.standard_normal((6, 8))
POINTS = np.repeat([[0, 0], [3, 0], [0, 3]], 4, axis=0) + 0.3 * RNG.standard_normal((12, 2))
SEEN = RNG.random((6, 8)) < 0.7
FITTED = {"sample_weight": WEIGHTS, "intercept": True}


def fused_lasso(lam):
    w, b = cp.Variable(6), cp.Variable()
    fit = SHARES @ cp.square(X @ w + b - Y) / 2
    minimum = conic_minimum(fit + lam * cp.norm1(cp.diff(w)) + 0.05 * cp.norm1(w))
    return pk.problem("fused_lasso", X, Y, lam, 0.05, **FITTED), minimum


def quantile_regression(lam):
    w, b = cp.Variable(6), cp.Variable()
    r = Y - X @ w - b
    minimum = conic_minimum(SHARES @ cp.maximum(0.8 * r, -0.2 * r) + lam * cp.norm1(w))
    return pk.problem("quantile_regression", X, Y, lam, 0.8, **FITTED), minimum


def svm(lam):
    w, b = cp.Variable(6), cp.Variable()
    losses = cp.pos(1 - cp.multiply(SIGNS, X @ w + b))
    minimum = conic_minimum(SHARES @ losses + lam / 2 * cp.sum_squares(w))
    labels = np.where(SIGNS > 0, "yes", "no")
    return pk.problem("svm", scipy.sparse.csr_array(X), labels, lam, **FITTED), minimum


def graphical_lasso(lam):
    S, theta = np.cov(X[:10].T), cp.Variable((6, 6), symmetric=True)
    penalty = cp.sum(cp.abs(cp.multiply(1 - np.eye(6), theta)))
    minimum = conic_minimum(cp.trace(S @ theta) - cp.log_det(theta) + lam * penalty)
    return pk.problem("graphical_lasso", S, lam), minimum


def convex_clustering(lam):
    centres, (i, j) = cp.Variable((12, 2)), np.triu_indices(12, 1)
    weights = np.exp(-0.5 * ((POINTS[i] - POINTS[j]) ** 2).sum(axis=1))
    fusion = weights @ cp.norm(centres[i] - centres[j], axis=1)
    minimum = conic_minimum(cp.sum_squares(centres - POINTS) / 2 + lam * fusion)
    return pk.problem("convex_clustering", POINTS, 0.5, lam), minimum


def simplex_linf(lam):
    x, a, b = cp.Variable(6), X[0] / 3, X[1] / 3
    objective = cp.sum_squares(x - a) + lam * cp.norm_inf(x - b)
    return pk.problem("simplex_linf", a, b, lam), conic_minimum(objective, [x >= 0, sum(x) == 1])


def fused_projection(lam):
    P, data = cp.Variable((5, 5), PSD=True), X[:5, :3]
    objective = cp.sum_squares(data - P @ data) + lam * cp.sum(cp.abs(P[:, 1:] - P[:, :-1]))
    return pk.problem("fused_projection", data, 2, lam), conic_minimum(
        objective, [cp.trace(P) == 2]
    )


def smooth_denoise(lam):
    Z = cp.Variable((6, 8))
    roughness = cp.sum_squares(Z[1:] - Z[:-1]) + cp.sum_squares(Z[:, 1:] - Z[:, :-1])
    minimum = conic_minimum(cp.sum_squares(Z - IMAGE) / 2 + lam * roughness)
    return pk.problem("smooth_denoise", IMAGE, lam), minimum


def tv_denoise(lam):
    Z = cp.Variable((6, 8))
    down, across = Z[[1, 2, 3, 4, 5, 5]] - Z, Z[:, [1, 2, 3, 4, 5, 6, 7, 7]] - Z
    variation = cp.sum(cp.norm(cp.vstack([down.flatten("C"), across.flatten("C")]), axis=0))
    minimum = conic_minimum(cp.sum_squares(Z - IMAGE) / 2 + lam * variation)
    return pk.problem("tv_denoise", IMAGE, lam), minimum


def matrix_completion(lam):
    Z = cp.Variable((6, 8))
    minimum = conic_minimum(cp.sum_squares(cp.multiply(SEEN, Z - IMAGE)) / 2 + lam * cp.normNuc(Z))
    return pk.problem("matrix_completion", np.where(SEEN, IMAGE, np.nan), lam), minimum


def robust_pca(lam):
    L = cp.Variable((6, 8))
    minimum = conic_minimum(cp.normNuc(L) + lam * cp.sum(cp.abs(IMAGE - L)))
    return pk.problem("robust_pca", IMAGE, lam), minimum


BUILDERS = [
    *(fused_lasso, quantile_regression, svm, graphical_lasso, convex_clustering, simplex_linf),
    *(fused_projection, smooth_denoise, tv_denoise, matrix_completion, robust_pca),
]


@pytest.mark.parametrize("build", BUILDERS)
def test_auto_agrees_with_the_conic_solver_and_no_method_claims_otherwise(build):
    problem, minimum = build(0.3)
    assert_optimal(pk.solve(pickle.loads(pickle.dumps(problem))), minimum)
    assert_no_wrong_claim(problem, minimum)


@pytest.mark.parametrize("build", BUILDERS)
def test_a_path_varies_the_problem_s_own_lam(build):
    problem, minimum = build(0.03)
    path = pk.path(problem.with_lam(5.0), [0.3, 0.1, 0.03])
    assert_optimal(path.results[-1], minimum)


@pytest.mark.parametrize("build", BUILDERS)
def test_the_default_grid_converges_throughout(build):
    path = pk.path(build(0.3)[0])
    assert len(path.lams) == 100
    assert all(result.converged for result in path.results)
    assert not np.allclose(path.x[0], path.x[-1])


@pytest.mark.parametrize("build", BUILDERS)
def test_no_penalty(build):
    problem, minimum = build(0.0)
    assert_optimal(pk.solve(problem), minimum)


@pytest.mark.parametrize(
    "build", [svm, quantile_regression, graphical_lasso, convex_clustering, tv_denoise, robust_pca]
)
def test_the_certificate_is_a_duality_gap(build):
    assert pk.solve(build(0.1)[0]).certificate.kind == "duality gap"


def test_an_offset_in_the_data_only_moves_the_answer():
    plain, lifted = (pk.solve(pk.problem("tv_denoise", IMAGE + c, 0.1)).x for c in (0, 1e5))
    np.testing.assert_allclose(lifted - 1e5, plain, atol=1e-4)
    problems = (pk.problem("quantile_regression", X, Y + c, 0.01, intercept=True) for c in (0, 1e5))
    plain, lifted = (pk.solve(problem) for problem in problems)
    assert lifted.value == pytest.approx(plain.value, abs=1e-7)


@pytest.mark.parametrize("sparsity", [1e-3, 0.3, 50])
def test_the_fused_penalty_has_its_exact_dual_norm(sparsity):
    penalty, w = pk.problem("fused_lasso", np.eye(40), Y, 0.7, sparsity).terms[1], cp.Variable(40)
    ball = 0.7 * cp.norm1(cp.diff(w)) + sparsity * cp.norm1(w) <= 1
    assert penalty.dual_norm(Y - 3) == pytest.approx(-conic_minimum((3 - Y) @ w, [ball]), rel=1e-7)
    assert pk.check(penalty, shape=(9,)).ok


def test_the_fused_lasso_has_exact_zeros_and_exact_ties():
    w = pk.solve(pk.problem("fused_lasso", np.eye(40), Y - 3, 0.02, 0.02)).x
    exact = pk.prox("l1", 0.8).prox(pk.prox("tv1d", 0.8).prox(Y - 3, 1.0), 1.0)
    np.testing.assert_array_equal(w == 0, exact == 0)
    np.testing.assert_array_equal(np.diff(w) == 0, np.diff(exact) == 0)


def test_robust_pca_recovers_both_parts():
    rng = np.random.default_rng(1)
    low = rng.standard_normal((40, 2)) @ rng.standard_normal((2, 40))
    spikes = 10.0 * (rng.random((40, 40)) < 0.04)
    result = pk.solve(pk.problem("robust_pca", low + spikes))
    np.testing.assert_allclose([result.x, result.low_rank], [low, low], atol=1e-5)
    np.testing.assert_allclose(result.sparse, spikes, atol=1e-5)
    assert np.linalg.matrix_rank(result.low_rank, 1e-6) == 2


def test_the_three_ways_to_mark_seen_entries_agree():
    sparse = scipy.sparse.coo_array((IMAGE[SEEN], np.nonzero(SEEN)), shape=SEEN.shape)
    given = [(np.where(SEEN, IMAGE, np.nan), 0.1), (IMAGE, 0.1, SEEN), (sparse, 0.1)]
    first, *others = (pk.solve(pk.problem("matrix_completion", *args)).x for args in given)
    np.testing.assert_allclose(others, [first, first])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("svm", X, np.arange(40) % 3, 0.1), "two labels"),
        (("svm", X, SIGNS[:5], 0.1), "40 rows"),
        (("quantile_regression", X, Y, 0.1, 1.0), "quantile"),
        (("fused_lasso", X, Y, -1), "lam"),
        (("fused_lasso", X, Y, 1, -1), "sparsity"),
        (("fused_lasso", X, X, 1), "y must be a vector"),
        (("simplex_linf", X[0], Y, 1), "a has 6 entries, but b has 40"),
        (("fused_projection", X, 0, 1), "k must be positive"),
        (("tv_denoise", [[1, np.nan]], 1), r"Y\[0, 1\]"),
        (("matrix_completion", np.full((2, 2), np.nan), 1), "no seen entry"),
        (("matrix_completion", [[1, np.inf]], 1), r"Y\[0, 1\]"),
        (("matrix_completion", IMAGE, 1, SEEN.T), "mask has shape"),
        (("robust_pca", Y), "M must have 2 dimensions"),
        (("convex_clustering", POINTS, -1), "gamma"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(pk.InputError, match=cause):
        pk.problem(*arguments)
