"""Left alone, every method converges to the right answer, or says that it has not."""

import json
import warnings

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear
from scipy.sparse.linalg import LinearOperator

import proxkit as pk
from benchmarks.workloads.breadth_methods import drawn
from benchmarks.workloads.textbook import minimiser
from methods.cases import COMPOSITE, SLOW, SMOOTH, PlainL1, Smooth, iterates, regression
from truth import Y0, H, conic_minimum

X, Y = regression()
DETERMINISTIC = [*SMOOTH, *COMPOSITE[:5]]
RULES = ["constant", "backtracking", "growing_backtracking", "barzilai_borwein", "polyak"]


def quietly(problem, method, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pk.ConvergenceWarning)
        return pk.solve(problem, method, **options)


def lasso_minimum(X, y, lam):
    w = cp.Variable(X.shape[1])
    return conic_minimum(cp.sum_squares(X @ w - y) / (2 * len(y)) + lam * cp.norm1(w))


@settings(max_examples=8)
@given(rows=st.integers(5, 25), columns=st.integers(3, 25), seed=st.integers(0, 99))
def test_small_lassos(rows, columns, seed):
    X, y = regression(rows, columns, seed)
    lam = 0.1 * np.abs(X.T @ y).max() / rows
    problem, best = pk.problem("lasso", X, y, lam), lasso_minimum(X, y, lam)
    for method in COMPOSITE:
        result = pk.solve(problem, method)
        assert result.converged
        assert result.value == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("method", SLOW)
def test_the_slow_methods_come_close(method):
    result = quietly(pk.problem("lasso", X, Y, 0.1), method, max_iter=1000)
    assert result.value == pytest.approx(lasso_minimum(X, Y, 0.1), rel=1e-4)


@pytest.mark.parametrize("method", ["ista", "fista", "panoc"])
@pytest.mark.parametrize("rule", [*RULES, "diminishing"])
def test_every_step_rule(method, rule):
    result = pk.solve(pk.problem("lasso", X, Y, 0.1), method, step=rule, tol=1e-6)
    assert result.value == pytest.approx(lasso_minimum(X, Y, 0.1), rel=1e-5)


@pytest.mark.parametrize("method", COMPOSITE)
def test_published_solutions(method, shared_data):
    published = json.loads((shared_data / "expected" / "small_problems.json").read_text())
    A, b = np.array(published["A"]), np.array(published["b"])
    squares = pk.objective("least_squares", A, b, reduction="sum")
    losses = pk.objective("logistic", np.ones((2, 1)), [0, 1]).inner
    softplus = pk.compose(type(losses)(np.ones(4), 1.0, classes=losses.classes), A, -b)
    terms = [[squares], [squares, pk.prox("squared_l2", 1.0)], [softplus]]
    for smooth, case in zip(terms, published["cases"], strict=True):
        result = pk.solve(pk.Problem(*smooth, pk.prox("l1", case["lam"])), method, tol=1e-13)
        assert_allclose(result.x, case["x"], atol=1e-5)


@pytest.mark.parametrize("method", [*SMOOTH, *COMPOSITE])
def test_ridge_logistic_regression(method):
    w, signs = cp.Variable(X.shape[1]), np.sign(Y)
    best = conic_minimum(cp.mean(cp.logistic(-cp.multiply(signs, X @ w))) + cp.sum_squares(w) / 40)
    problem = pk.Problem(pk.objective("logistic", X, signs), pk.prox("squared_l2", 0.05))
    assert pk.solve(problem, method).value == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize("method", ["lbfgs", "panoc", "fista"])
def test_rosenbrock(method):
    from scipy.optimize import rosen, rosen_der

    valley = Smooth(rosen, rosen_der)
    valley.convex = False
    result = pk.solve(pk.Problem(valley), method, x0=[-1.2, 1.0], tol=1e-10)
    assert_allclose(result.x, [1, 1], atol=1e-6)
    assert not result.certificate.proves_optimality


@pytest.mark.parametrize("method", [*SMOOTH, *COMPOSITE, *SLOW])
@pytest.mark.parametrize(("data", "target"), [(2.0**-30, 1.0), (2.0**20, 2.0**-10), (1.0, 2.0**30)])
def test_rescaling_the_data_only_rescales_the_iterates(method, data, target):
    def run(a, b):
        penalties = [] if method in SMOOTH else [pk.prox("l1", 0.1 * a * b)]
        problem = pk.Problem(pk.objective("least_squares", a * X, b * Y), *penalties)
        return iterates(problem, method, 8) * a / b

    assert_allclose(run(data, target), run(1.0, 1.0), atol=1e-5)


HARD = {
    "tiny": ({"X": 1e-6 * H, "y": 1e-6 * Y0, "lam": 0.5e-12}, [2.5, -0.5]),
    "one free": ({"weights": [0, 1]}, [3, -0.5]),
    "all free": ({"weights": [0, 0]}, [3, -1]),
    "no penalty": ({"lam": 0}, [3, -1]),
    "forbidden": ({"weights": [np.inf, 1]}, [0, -0.5]),
    "positive": ({"positive": True}, [2.5, 0]),
    "constant": ({"y": np.full(4, 7.0), "intercept": True}, [0, 0, 7]),
    "dead columns": (
        {"X": np.c_[H, np.zeros(4), np.ones(4)], "intercept": True},
        [2.5, -0.5, 0, 0, 0],
    ),
    "bytes": ({"X": np.array([[200], [100]], np.uint8), "y": [2, 1], "lam": 50}, [0.008]),
    "column": ({"y": Y0[:, None]}, [2.5, -0.5]),
    "weighted": ({"sample_weight": [50, 1, 1, 1]}, [167 / 106, 0]),
    "zero weight": (
        {"X": np.r_[H, [[9, 9]]], "y": [*Y0, 9], "sample_weight": [1, 1, 1, 1, 0]},
        [2.5, -0.5],
    ),
    "sparse": ({"X": scipy.sparse.coo_matrix(H), "intercept": True}, [2.5, -0.5, 0]),
    "one row": ({"X": [[2.0]], "y": [3.0], "lam": 2}, [1.0]),
}


@pytest.mark.parametrize("method", COMPOSITE)
@pytest.mark.parametrize("case", HARD)
def test_hard_inputs(method, case):
    changes, solution = HARD[case]
    problem = pk.problem("lasso", **({"X": H, "y": Y0, "lam": 0.5} | changes))
    assert_allclose(pk.solve(problem, method, tol=1e-12).x, solution, atol=2e-5)


@pytest.mark.parametrize("method", [*COMPOSITE, *SLOW])
def test_uneven_columns_are_solved_or_admitted(method):
    problem = pk.problem("lasso", H * [1e4, 1e-2], Y0, 1e-3)
    result = quietly(problem, method, max_iter=500)
    assert not result.converged or np.allclose(result.x, [3e-4, -90], rtol=1e-3, atol=0)


def test_lbfgs_is_blind_to_the_scales_of_columns():
    scales = np.geomspace(1e-5, 1e5, X.shape[1])
    result = pk.solve(pk.Problem(pk.objective("least_squares", X * scales, Y)), "lbfgs")
    assert result.iterations < 50
    assert_allclose(result.x * scales, np.linalg.lstsq(X, Y)[0], atol=1e-3)


@pytest.mark.parametrize("method", [*COMPOSITE, *SLOW])
@pytest.mark.parametrize("layout", [np.array, scipy.sparse.csr_array])
def test_float32_read_only_data_stay_as_they_are(method, layout):
    data, y = layout(X.astype(np.float32)), Y.astype(np.float32)
    (data if layout is np.array else data.data).flags.writeable = y.flags.writeable = False
    result = quietly(pk.problem("lasso", data, y, 0.1), method, max_iter=500)
    assert result.x.dtype == np.float32
    assert result.converged or method in SLOW
    assert result.value == pytest.approx(lasso_minimum(X, Y, 0.1), rel=1e-3)


@pytest.mark.parametrize("method", [*COMPOSITE, *SLOW])
def test_a_prox_that_returns_its_argument(method):
    nothing = PlainL1(0.0)
    nothing.prox = lambda v, step: v
    result = pk.solve(pk.Problem(pk.objective("least_squares", H, Y0), nothing), method)
    assert_allclose(result.x, [3, -1], atol=1e-6)


@pytest.mark.parametrize(
    "method", ["gradient_descent", "ista", "fista", "lbfgs", "saga", "svrg", *SLOW]
)
@pytest.mark.parametrize("step", [3.0, 1e200])
def test_a_long_step_diverges(method, step):
    penalties = [] if method in SMOOTH else [pk.prox("l1", 0.1)]
    problem = pk.Problem(pk.objective("least_squares", X, Y), *penalties)
    with pytest.warns(pk.ConvergenceWarning, match="shorter step"):
        result = pk.solve(problem, method, step=step)
    assert result.status == "diverged"
    assert np.isfinite(result.x).all() and np.isfinite(result.value)


def test_panoc_diverges_on_a_step_it_cannot_mend():
    result = quietly(pk.problem("lasso", X, Y, 0.1), "panoc", step=1e3)
    assert result.status == "diverged"
    assert np.isfinite(result.x).all()


@pytest.mark.parametrize("method", [*DETERMINISTIC, "subgradient"])
def test_an_unbounded_problem_is_never_converged(method):
    slope = Smooth(lambda x: x[0] ** 2 - x[1], lambda x: np.array([2 * x[0], -1.0]))
    ramp = Smooth(np.sum, np.ones_like)
    fading = Smooth(lambda x: -np.log1p(x).sum(), lambda x: -1 / (1 + x))
    for term in (slope, ramp, fading):
        limit = 20 if method == "proximal_point" else 400
        result = quietly(pk.Problem(term), method, x0=[1.0, 0.0], max_iter=limit)
        assert not result.converged
        assert np.isfinite(result.x).all()


@pytest.mark.parametrize("method", [*DETERMINISTIC, "subgradient"])
def test_nan_beyond_a_wall(method):
    walled = Smooth(lambda w: np.nan if w[0] > 1 else np.sum((w - 3) ** 2), lambda w: 2 * (w - 3))
    result = quietly(pk.Problem(walled, shape=2), method, max_iter=30)
    assert not result.converged
    assert result.x[0] <= 1 and result.value < 18


@pytest.mark.parametrize("method", DETERMINISTIC)
def test_a_huge_constant_hides_no_progress(method):
    lifted = Smooth(lambda x: 1e12 + np.sum((x - 1) ** 2) / 2, lambda x: x - 1)
    assert_allclose(pk.solve(pk.Problem(lifted), method, x0=[1.001]).x, [1], atol=1e-7)


def test_the_constant_step_finds_l_despite_a_null_space():
    problem = pk.problem("lasso", [[1, -1], [2, -2]], [1, 2], 0.1)
    assert next(pk.iterate(problem, "ista", step="constant")).step == pytest.approx(1 / 5)


def test_subgradient_nears_a_nonsmooth_optimum_and_bounds_its_error():
    w = cp.Variable(X.shape[1])
    best = conic_minimum(cp.norm1(X @ w - Y) + cp.sum_squares(w), [cp.norm(w) <= 1])
    terms = pk.compose(pk.prox("l1", 1.0), X, -Y), pk.prox("squared_l2", 2.0), pk.prox("l2_ball")
    result = pk.solve(pk.Problem(*terms), "subgradient", tol=1e-2)
    assert 0 <= result.value - best <= 1e-2 * (np.abs(Y).sum() - best)


def test_auto_follows_subgradients_when_nothing_else_is_offered():
    class Worst:
        def value(self, x):
            return np.abs(X @ x - Y).max()

        def subgradient(self, x):
            i = np.argmax(np.abs(X @ x - Y))
            return np.sign(X[i] @ x - Y[i]) * X[i]

    w = cp.Variable(X.shape[1])
    best = conic_minimum(cp.norm_inf(X @ w - Y), [w >= 0])
    result = quietly(pk.Problem(Worst(), pk.prox("nonnegative"), shape=8), "auto", max_iter=3000)
    assert (result.algorithm, result.converged) == ("subgradient", False)
    assert result.value == pytest.approx(best, rel=1e-2)


@pytest.mark.parametrize(
    ("method", "penalties", "cause"),
    [
        ("gradient_descent", [("l1", 1.0)], "L1 has no gradient"),
        ("lbfgs", [("l1", 1.0)], "L1 has no gradient"),
        ("projected_gradient", [("l1", 1.0)], "not a set"),
        ("panoc", [("l1", 1.0), ("l2_ball",)], "one nonsmooth term"),
        ("subgradient", [("simplex",), ("l2_ball",)], "one set"),
        ("eigen_trust_region", [("l1", 1.0)], "Euclidean ball"),
    ],
)
def test_a_method_that_does_not_fit_says_why(method, penalties, cause):
    terms = (pk.prox(*penalty) for penalty in penalties)
    with pytest.raises(pk.InputError, match=cause):
        pk.solve(pk.Problem(pk.objective("least_squares", X, Y), *terms), method)


def test_a_vanishing_subgradient_is_certified():
    class Outside:
        """How far x lies outside the cube [2, 3]ⁿ."""

        def value(self, x):
            return max(np.abs(x - 2.5).max() - 0.5, 0.0)

        def subgradient(self, x):
            worst = np.arange(len(x)) == np.argmax(np.abs(x - 2.5))
            return np.sign(x - 2.5) * worst * (self.value(x) > 0)

    result = pk.solve(pk.Problem(Outside(), shape=3))
    assert (result.converged, result.value) == (True, 0)
    fenced = quietly(pk.Problem(Outside(), pk.prox("box", 0, 1), shape=3), "auto", max_iter=200)
    assert fenced.value == pytest.approx(1)


def test_growing_steps_cross_a_stretch_without_curvature():
    assert pk.solve(pk.Problem(pk.prox("l1", 1.0)), "ista", x0=[1e9, -3], max_iter=200).value == 0


def test_auto_leaves_lbfgs_for_a_prox_that_solves_the_problem():
    assert pk.solve(pk.problem("smooth_denoise", X, 100.0)).iterations <= 3
    assert pk.solve(pk.Problem(pk.objective("quadratic", X.T @ X, X[0]))).algorithm == "lbfgs"


BOXES = [(-0.5, 0.7), (0.0, np.inf), (-np.inf, np.linspace(-1, 1, 8)), (0.3, 0.3)]


@pytest.mark.parametrize("bounds", BOXES)
@pytest.mark.parametrize("x0", [None, np.full(8, 5.0)])
def test_lbfgs_keeps_a_black_box_within_bounds(bounds, x0):
    data, (lower, upper) = X * np.geomspace(0.1, 30, 8), np.broadcast_arrays(*bounds, X[0])[:2]
    seen = []

    def gradient(x):
        seen.append(x)
        return (data @ x - Y) @ data

    box = Smooth(lambda x: np.sum((data @ x - Y) ** 2) / 2, gradient)
    problem = pk.Problem(box, pk.prox("box", *bounds), shape=8)
    result = pk.solve(problem, x0=x0)
    best = lsq_linear(data, Y, (lower, np.nextafter(upper, np.inf)), "bvls")
    assert (result.algorithm, result.converged) == ("lbfgs", True) and len(seen) < 200
    assert result.value == pytest.approx(best.cost, rel=1e-7)
    assert np.all((lower <= result.x) & (result.x <= upper))


def test_lbfgs_stays_within_bounds_where_the_function_ends():
    def value(x):
        assert x.min() >= 0
        return np.sum(x**1.5 - x * [3, -1, 1.5])

    def gradient(x):
        assert x.min() >= 0
        return 1.5 * x**0.5 - [3, -1, 1.5]

    result = pk.solve(pk.Problem(Smooth(value, gradient), pk.prox("box", 0, 9), shape=3), "lbfgs")
    assert_allclose(result.x, [4, 0, 1], atol=1e-5)


def test_proximal_point_copes_with_uneven_columns():
    data = X * np.geomspace(0.01, 100, 8)
    result = pk.solve(pk.problem("lasso", data, Y, 1e-3), "proximal_point", tol=1e-7, max_iter=40)
    assert result.value == pytest.approx(lasso_minimum(data, Y, 1e-3), rel=1e-7)


def test_a_sum_of_smooth_terms_makes_two_products_for_each_point():
    products = []
    counting = LinearOperator(
        X.shape,
        lambda w: products.append(0) or X @ w,
        lambda u: products.append(1) or u @ X,
        dtype=float,
    )
    fit = pk.objective("logistic", counting, np.sign(Y))
    run = pk.iterate(pk.Problem(fit, pk.prox("squared_l2", 1.0)), "gradient_descent")
    next(run)
    products.clear()
    for _ in range(5):
        next(run)
    assert products.count(0) <= 6 and products.count(1) == 5


def test_subgradient_steps_do_not_die_out_among_many_kinks():
    data = drawn("least_squares", "l1", sparse=True)(np.random.default_rng(2), (10_000, 4000))
    best, first = data.total(minimiser(data)), data.total(data.origin())
    problem = pk.problem("lasso", data.X, data.y, data.size)
    result = pk.solve(problem, "subgradient", tol=0, max_iter=600)
    assert result.value - best <= 1e-2 * (first - best)
