"""Any sum of terms solves, and no method claims a wrong answer."""

import warnings

import array_api_strict
import attrs
import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.linalg import aslinearoperator

import proxkit as pk
from claims import assert_no_wrong_claim, assert_optimal
from random_sums import random_sum
from truth import Y0, H, conic_minimum

METHODS = ["admm", "douglas_rachford", "three_operator", "primal_dual"]
RNG = np.random.default_rng(0)
X, Y = RNG.standard_normal((30, 8)), 2 * RNG.standard_normal(30)
D = np.diff(np.eye(8), axis=0)


@pytest.mark.parametrize("seed", range(60))
def test_random_sums_agree_with_the_conic_solver(seed):
    problem, minimum, _ = random_sum(seed)
    assert_optimal(pk.solve(problem), minimum)
    if seed % 3 == 0:
        assert_no_wrong_claim(problem, minimum)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_solves_a_lasso_by_default(method):
    result = pk.solve(pk.problem("lasso", H, Y0, 0.5), method)
    np.testing.assert_allclose(result.x, [2.5, -0.5], atol=1e-4)
    wide = pk.problem("lasso", X.T, Y[:8], 0.1)
    result, reference = pk.solve(wide, method), pk.solve(wide, "fista", tol=1e-12)
    assert_optimal(result, reference.value)
    np.testing.assert_array_equal(result.x == 0, reference.x == 0)


@pytest.mark.parametrize("method", METHODS)
def test_tiny_data_and_uneven_columns_do_not_converge_falsely(method):
    result = pk.solve(pk.problem("lasso", 1e-6 * H, 1e-6 * Y0, 0.5e-12), method)
    np.testing.assert_allclose(result.x, [2.5, -0.5], atol=1e-4)
    uneven = pk.problem("lasso", H * [1e4, 1e-2], Y0, 1e-3)
    for problem in (uneven, pk.Problem(*uneven.terms, pk.prox("box", -1e3, 1e3))):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pk.ConvergenceWarning)
            result = pk.solve(problem, method if len(problem.terms) == 2 else "auto", max_iter=500)
        assert not result.converged or np.allclose(result.x, [3e-4, -90], rtol=1e-3)
    assert result.converged


def three_terms(convert=np.asarray, data=X, differences=D):
    fit = pk.objective("least_squares", convert(data), convert(Y))
    return pk.Problem(fit, pk.compose(pk.prox("l1", 0.1), convert(differences)), pk.prox("l2", 0.1))


@pytest.fixture(scope="module")
def minimum():
    w = cp.Variable(8)
    return conic_minimum(cp.sum_squares(X @ w - Y) / 60 + 0.1 * (cp.norm1(D @ w) + cp.norm2(w)))


@pytest.mark.parametrize("method", ["admm", "primal_dual"])
@pytest.mark.parametrize(
    "kind", [scipy.sparse.csr_array, scipy.sparse.coo_matrix, aslinearoperator]
)
def test_sparse_and_matrix_free_maps(method, kind, minimum):
    assert_optimal(pk.solve(three_terms(lambda a: a, kind(X), kind(D)), method), minimum)


@pytest.mark.parametrize("method", ["admm", "primal_dual"])
def test_other_dtypes_and_libraries(method, minimum):
    single = pk.solve(three_terms(np.float32), method)
    assert single.x.dtype == np.float32
    assert single.value == pytest.approx(minimum, rel=1e-4)
    strict = pk.solve(three_terms(array_api_strict.asarray), method)
    assert strict.x.__array_namespace__() is array_api_strict
    assert_optimal(strict, minimum)


def test_solving_twice_gives_the_same_answer():
    problem = three_terms()
    np.testing.assert_array_equal(pk.solve(problem).x, pk.solve(problem).x)


@attrs.frozen
class OwnL1:
    lam: float

    def value(self, x):
        return self.lam * np.abs(x).sum()

    def prox(self, v, step):
        return np.sign(v) * np.maximum(np.abs(v) - step * self.lam, 0)


@pytest.mark.parametrize("method", ["admm", "primal_dual"])
def test_terms_with_no_capabilities(method):
    fit = pk.objective(
        "function", lambda w: np.sum((X @ w - Y) ** 2) / 60, lambda w: X.T @ (X @ w - Y) / 30
    )
    result = pk.solve(pk.Problem(fit, OwnL1(0.1), pk.compose(OwnL1(0.2), D)), method)
    w = cp.Variable(8)
    objective = cp.sum_squares(X @ w - Y) / 60 + 0.1 * cp.norm1(w) + 0.2 * cp.norm1(D @ w)
    assert_optimal(result, conic_minimum(objective))
    assert result.certificate.kind == "primal-dual residual"
    assert not result.certificate.proves_optimality


def test_a_linear_programme():
    cost, w = X.T @ RNG.random(30), cp.Variable(8)
    rows = pk.compose(pk.prox("nonnegative"), X, np.abs(Y))
    result = pk.solve(pk.Problem(pk.prox("linear", cost), rows))
    assert_optimal(result, conic_minimum(cost @ w, [X @ w + np.abs(Y) >= 0]))


def test_a_long_signal_under_a_sparse_map():
    signal = np.repeat(RNG.standard_normal(10), 300) + RNG.standard_normal(3000)
    differences = scipy.sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(2999, 3000))
    fit = pk.objective("squared_distance", signal)
    result = pk.solve(pk.Problem(fit, pk.compose(pk.prox("l1", 10.0), differences)))
    np.testing.assert_allclose(result.x, pk.prox("tv1d", 10.0).prox(signal, 1.0), atol=1e-4)


def test_deblurring_takes_two_quick_solves():
    blur = pk.operator("convolution", np.ones((3, 3)) / 9, (24, 24))
    seen = blur.apply(np.kron(np.eye(2), np.ones((12, 12)))) + 0.05 * RNG.standard_normal((24, 24))
    variation = pk.compose(pk.prox("l1", 0.02), pk.operator("grid_gradient", (24, 24)))
    problem = pk.Problem(pk.compose(pk.objective("squared_distance", seen), blur), variation)
    assert_optimal(pk.solve(problem), pk.solve(problem, "primal_dual").value)


def test_columns_of_very_uneven_lengths():
    lengths, v = np.geomspace(1e-2, 1e2, 8), cp.Variable(8)
    fit = pk.compose(pk.prox("l1", 1 / 30), X * lengths, -Y)
    result = pk.solve(pk.Problem(fit, pk.prox("linf", 0.01), pk.compose(pk.prox("l1", 0.01), D)))
    penalties = cp.norm_inf(v / lengths) + cp.norm1(D @ (v / lengths))
    assert_optimal(result, conic_minimum(cp.norm1(X @ v - Y) / 30 + 0.01 * penalties))


def test_a_nonconvex_penalty_behind_a_map():
    steps = np.repeat([0.0, 5.0, 1.0], 10)
    jumps = pk.compose(pk.prox("mcp", 0.5, 3.0), pk.operator("difference", (30,)))
    noisy = steps + 0.1 * np.sin(np.arange(30))
    result = pk.solve(pk.Problem(pk.objective("squared_distance", noisy), jumps))
    means = np.repeat(noisy.reshape(3, 10).mean(axis=1), 10)  # large jumps are not shrunk
    np.testing.assert_allclose(result.x, means, atol=1e-6)


def test_a_barrier_under_constraints():
    A, w = X[:3], cp.Variable(8)
    terms = pk.prox("log_barrier"), pk.prox("affine", A, A.sum(axis=1)), pk.prox("l1_ball", 12.0)
    constraints = [A @ w == A.sum(axis=1), cp.norm1(w) <= 12]
    assert_optimal(pk.solve(pk.Problem(*terms)), conic_minimum(-cp.sum(cp.log(w)), constraints))


def test_a_semidefinite_programme():
    C, W = X[:5, :5] + X[:5, :5].T, cp.Variable((5, 5), PSD=True)
    unit_diagonal = pk.prox("box", np.where(np.eye(5), 1, -np.inf), np.where(np.eye(5), 1, np.inf))
    result = pk.solve(pk.Problem(pk.prox("linear", C), pk.prox("psd"), unit_diagonal))
    assert_optimal(result, conic_minimum(cp.trace(C @ W), [cp.diag(W) == 1]))


def test_a_matrix_variable_under_several_maps():
    targets, W = RNG.standard_normal((30, 3)), cp.Variable((8, 3))
    fit = pk.objective("least_squares", X, targets)
    problem = pk.Problem(fit, pk.compose(pk.prox("group_l2", 0.05), D), pk.prox("nuclear", 0.05))
    penalties = cp.sum(cp.norm(D @ W, axis=1)) + cp.normNuc(W)
    minimum = conic_minimum(cp.sum_squares(X @ W - targets) / 60 + 0.05 * penalties)
    assert_optimal(pk.solve(problem), minimum)


def test_a_nonconvex_sum_claims_stationarity_only():
    fit = pk.objective("least_squares", X, Y)
    result = pk.solve(pk.Problem(fit, pk.prox("mcp", 0.1, 3.0), pk.prox("box", -0.3, 0.3)))
    assert not result.certificate.proves_optimality
    w, slopes = result.x, fit.gradient(result.x)
    inside = (np.abs(w) > 1e-6) & (np.abs(w) < 0.3 - 1e-6)
    np.testing.assert_allclose((slopes + 0.1 * np.sign(w) - w / 3)[inside], 0, atol=1e-6)
    assert inside.any()


def test_the_result_says_which_splitting():
    result = pk.solve(three_terms())
    assert result.algorithm == "admm"
    assert "L1(Ax) and L2" in result.reason
    assert "linear solve" in result.reason


@pytest.mark.parametrize("method", ["douglas_rachford", "three_operator", "fista"])
def test_a_method_that_does_not_fit_names_those_that_do(method):
    with pytest.raises(pk.InputError, match=r"These can: admm, primal_dual"):
        pk.solve(three_terms(), method)


@pytest.mark.parametrize("options", [{"rho": 0}, {"relaxation": 2}, {"anderson": "yes"}])
def test_bad_options_are_named(options):
    with pytest.raises(pk.InputError, match=next(iter(options))):
        pk.solve(three_terms(), "admm", **options)


@pytest.mark.parametrize("method", ["three_operator", "primal_dual"])
def test_a_step_that_is_too_long_diverges(method):
    problem = pk.Problem(pk.objective("least_squares", X, Y), OwnL1(0.1), pk.prox("l2", 0.1))
    with pytest.warns(pk.ConvergenceWarning, match="shorter step"):
        result = pk.solve(problem, method, step=50.0)
    assert result.status == "diverged"
    assert np.isfinite(result.x).all()
