"""The objectives that are not sums over rows of data."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.linalg import aslinearoperator

import proxkit as pk
from truth import conic_minimum

RNG = np.random.default_rng(0)
M = RNG.standard_normal((6, 6))
b, v = RNG.standard_normal((2, 6))
each_storage = pytest.mark.parametrize(
    "stored", [np.asarray, scipy.sparse.csr_array, scipy.sparse.coo_matrix, aslinearoperator]
)


def with_eigenvalues(*values):
    basis = np.linalg.qr(M)[0]
    return basis * values @ basis.T


@each_storage
def test_quadratic_has_its_closed_forms(stored):
    A = with_eigenvalues(-5, 0, 1, 2, 3, 4)
    term = pk.objective("quadratic", stored(A), b)
    assert term.value(v) == pytest.approx(v @ A @ v / 2 + b @ v)
    np.testing.assert_allclose(term.gradient(v), A @ v + b)
    assert term.lipschitz() == pytest.approx(5)
    for step in (0.1, 0.19, 0.1):
        wanted = np.linalg.solve(np.eye(6) + step * A, v - step * b)
        np.testing.assert_allclose(term.prox(v, step), wanted)
    with pytest.raises(pk.InputError, match=r"no prox at step 0\.21"):
        term.prox(v, 0.21)


@each_storage
@pytest.mark.parametrize("scale", [1e-100, 1.0, 1e100])
@pytest.mark.parametrize(("least", "convex"), [(1, True), (0, True), (-1e-9, False), (-9, False)])
def test_quadratic_reports_convexity_at_any_scale(stored, scale, least, convex):
    A = scale * with_eigenvalues(least, 0, 1, 2, 3, 4)
    assert pk.objective("quadratic", stored(A)).convex is convex


def test_a_zero_quadratic_is_convex_and_one_with_a_zero_diagonal_is_not():
    assert pk.objective("quadratic", np.zeros((2, 2))).convex
    assert not pk.objective("quadratic", scipy.sparse.csr_array([[0, 1], [1, 0]])).convex


@pytest.mark.parametrize(("shift", "convex"), [(0.0, True), (-0.01, False)])
def test_a_large_sparse_quadratic_is_never_made_dense(shift, convex):
    size = 20_000
    A = scipy.sparse.diags_array([-1, 2 + shift, -1], offsets=[-1, 0, 1], shape=(size, size))
    term, x = pk.objective("quadratic", A), np.cos(np.arange(size))
    assert term.convex is convex
    np.testing.assert_allclose(term.prox(x + 2 * (A @ x), 2.0), x, atol=1e-12)


@pytest.mark.parametrize("stored", [np.asarray, scipy.sparse.csr_array])
def test_only_the_symmetric_part_matters(stored):
    term = pk.objective("quadratic", stored(M), b)
    np.testing.assert_allclose(term.gradient(v), (M + M.T) @ v / 2 + b)


@pytest.mark.parametrize(("least", "kind"), [(1, "duality gap"), (0, "fixed-point residual")])
def test_a_quadratic_with_l1_reaches_the_conic_optimum(least, kind):
    A, x = with_eigenvalues(least, 1, 1, 2, 3, 4), cp.Variable(6)
    best = conic_minimum(cp.quad_form(x, cp.psd_wrap(A)) / 2 + A @ b @ x + 0.3 * cp.norm1(x))
    result = pk.solve(pk.Problem(pk.objective("quadratic", A, A @ b), pk.prox("l1", 0.3)), "fista")
    assert (result.value, result.certificate.kind) == (pytest.approx(best, abs=1e-7), kind)


@pytest.mark.parametrize(
    "term",
    [
        pk.objective("quadratic", scipy.sparse.csr_array(M @ M.T)),
        pk.objective("grid_smoothness", 1),
    ],
)
def test_a_factorisation_is_kept_between_calls_and_left_out_of_pickles(term):
    before = pickle.dumps(term)
    first, kept = term.prox(v, 0.5), term._workspace["prox"]
    term.prox(b, 0.5)
    assert term._workspace["prox"] is kept
    copy = pickle.loads(pickle.dumps(term))
    assert not copy._workspace
    assert len(pickle.dumps(term)) < 2 * len(before)
    np.testing.assert_array_equal(copy.prox(v, 0.5), first)


@pytest.mark.parametrize("shape", [(4, 5), (1, 3), (1, 1)])
def test_grid_smoothness_and_its_prox_match_the_definition(shape):
    Y, x = RNG.standard_normal(shape), cp.Variable(shape)
    across = [x[:, 1:] - x[:, :-1]] if shape[1] > 1 else []
    down = [x[1:] - x[:-1]] if shape[0] > 1 else []
    penalty = 0.7 * sum(map(cp.sum_squares, across + down), cp.Constant(0))
    conic_minimum(2 * penalty + cp.sum_squares(x - Y) / 2)
    term = pk.objective("grid_smoothness", 0.7)
    np.testing.assert_allclose(term.prox(Y, 2.0), x.value, atol=1e-7)
    assert term.value(x.value) == pytest.approx(penalty.value)


def test_grid_smoothness_takes_a_vector_and_keeps_channels_apart():
    term, image = pk.objective("grid_smoothness", 2.0), RNG.standard_normal((3, 4, 2))
    assert term.value(np.array([0.0, 1.0, 3.0])) == 10
    assert term.value(image) == pytest.approx(term.value(image[..., 0]) + term.value(image[..., 1]))


def test_squared_distance_with_l1_is_soft_thresholding_with_a_gap():
    problem = pk.Problem(pk.objective("squared_distance", [[3, -0.2], [-2, 1]]), pk.prox("l1", 1))
    result = pk.solve(problem, "fista", tol=1e-12)
    np.testing.assert_allclose(result.x, [[2, 0], [-1, 0]], atol=1e-5)
    assert (result.value, result.certificate.kind) == (pytest.approx(4.52), "duality gap")


def test_logsumexp_does_not_overflow():
    term, x = pk.objective("logsumexp"), np.array([1000.0, 1001.0, 1002.0])
    assert term.value(x) == pytest.approx(1002.4076, abs=1e-4)
    np.testing.assert_allclose(term.gradient(x), np.exp([0, 1, 2]) / np.exp([0, 1, 2]).sum())


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("logsumexp", ()),
        ("grid_smoothness", (0.5,)),
        ("squared_distance", (2.0,)),
        ("quadratic", ((M @ M.T).astype(np.float32), b)),
        ("quadratic", (scipy.sparse.csr_array(M @ M.T, dtype=np.float32), b)),
        ("function", (np.sum, lambda x: np.ones(6))),
    ],
)
def test_float32_is_kept(name, arguments):
    term, x = pk.objective(name, *arguments), v.astype(np.float32)
    assert term.value(x).dtype == term.gradient(x).dtype == np.float32
    assert not hasattr(term, "prox") or term.prox(x, np.float64(0.5)).dtype == np.float32


def test_a_function_may_return_lists_or_reuse_its_buffer():
    buffer = np.empty(6)
    for gradient in (lambda x: list(x - b), lambda x: np.subtract(x, b, out=buffer)):
        term = pk.objective("function", lambda x: (x - b) @ (x - b) / 2, gradient)
        np.testing.assert_allclose(pk.solve(pk.Problem(term, shape=6)).x, b, atol=1e-7)


def test_a_function_has_only_what_it_is_given():
    plain = pk.objective("function", np.sum, np.ones_like)
    told = pk.objective("function", np.sum, np.ones_like, lipschitz=2, convex=False)
    assert (hasattr(plain, "lipschitz"), plain.convex) == (False, True)
    assert (pickle.loads(pickle.dumps(told)).lipschitz(), told.convex) == (2, False)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("quadratic", (M[:2],), "A must be square"),
        ("quadratic", (M, b[:2]), r"A has 6 rows, but b has shape \(2,\)"),
        ("quadratic", ([[1, np.nan], [0, 1]],), r"A\[0, 1\] is nan"),
        ("quadratic", (aslinearoperator(M),), "symmetric"),
        ("squared_distance", ([1, np.inf],), r"y\[1\] is inf"),
        ("grid_smoothness", (-1,), "lam must be nonnegative"),
        ("function", (np.sum, None), "gradient must be a function"),
    ],
)
def test_bad_arguments_are_refused(name, arguments, message):
    with pytest.raises(pk.InputError, match=message):
        pk.objective(name, *arguments)
