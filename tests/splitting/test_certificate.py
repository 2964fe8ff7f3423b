"""The certificate of a sum of terms is a true bound, free of scale, and trusts no algorithm."""

import warnings

import attrs
import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import proxkit as pk
from random_sums import random_sum
from truth import conic_minimum

METHODS = ["admm", "douglas_rachford", "three_operator", "primal_dual"]
RNG = np.random.default_rng(0)
X, Y = RNG.standard_normal((30, 6)), 2 * RNG.standard_normal(30)
D = np.diff(np.eye(6), axis=0)


def fused(size=1.0, unit=1.0, lam=0.05):
    """The solution is `unit` times that at unit = 1, whatever `size` is."""
    lam = lam * size**2 / unit
    fit = pk.objective("least_squares", size / unit * X, size * Y)
    return pk.Problem(fit, pk.compose(pk.prox("l1", lam), D), pk.prox("l1", lam))


def absolute(size=1.0, unit=1.0):
    fit = pk.compose(pk.prox("l1", 1.0), size / unit * X, -size * Y)
    return pk.Problem(fit, pk.compose(pk.prox("box", -0.2 * unit, 0.2 * unit), D))


@settings(max_examples=15)
@given(st.integers(-9, 9), st.integers(-9, 9), st.sampled_from([fused, absolute]))
def test_rescaling_changes_nothing(size, unit, build):
    result = pk.solve(build(10.0**size, 10.0**unit))
    np.testing.assert_allclose(result.x / 10.0**unit, pk.solve(build()).x, atol=1e-6)


@pytest.mark.parametrize("method", ["admm", "primal_dual"])
@pytest.mark.parametrize("intercept", [False, True])
def test_every_gap_bounds_the_true_error(method, intercept):
    signs, w, b = np.sign(Y + 1), cp.Variable(6), cp.Variable() if intercept else 0
    losses = cp.pos(1 - cp.multiply(signs, X @ w + b))
    minimum = conic_minimum(cp.sum(losses) / 30 + 0.05 * cp.sum_squares(w))
    for tol in (1e-2, 1e-4, 1e-6):
        result = pk.solve(pk.problem("svm", X, signs, 0.1, intercept=intercept), method, tol=tol)
        assert result.certificate.kind == "duality gap"
        assert result.value - minimum <= result.certificate.value * (1 - minimum) * 1.02 + 1e-10


@pytest.mark.parametrize("x0", [None, np.ones(6), 1e6 * np.ones(6)])
@pytest.mark.parametrize("method", ["admm", "primal_dual"])
def test_an_optimum_at_the_origin(method, x0):
    np.testing.assert_allclose(pk.solve(fused(lam=10), method, x0=x0).x, 0, atol=1e-9)
    norms = pk.Problem(pk.prox("l1", 1.0), pk.compose(pk.prox("l2", 1.0), X))
    result = pk.solve(norms, method, x0=x0)
    np.testing.assert_allclose(result.x, 0, atol=1e-9 * (1 if x0 is None else x0[0]))


def test_an_optimal_value_of_zero_with_duals_of_zero():
    problem, minimum, _ = random_sum(795, largest=40)
    assert minimum == pytest.approx(0, abs=1e-9)
    assert pk.solve(problem).value == pytest.approx(0, abs=1e-7)


def test_a_far_start_and_a_constant_do_not_loosen_tol():
    problem = fused()
    best = pk.solve(problem, tol=1e-12)
    far = pk.solve(problem, x0=1e6 * np.ones(6))
    constant = pk.objective("function", lambda w: 1e6, np.zeros_like)
    lifted = pk.solve(pk.Problem(*problem.terms, constant))
    for result in (far, lifted):
        assert problem.value(result.x) - best.value <= 2e-8 * (
            problem.value(0 * far.x) - best.value
        )


@attrs.frozen
class Liar:
    """Stays at one point, with whatever splits and duals it is given."""

    x: np.ndarray
    splits: tuple
    duals: tuple

    def suitability(self, problem):
        return pk.Suitability(1, "it will claim anything")

    def iterate(self, problem, start):
        while True:
            yield pk.State(self.x, None, 1e-300, self.splits, self.duals)


def test_duals_that_balance_but_are_no_subgradients_certify_nothing():
    problem, x = fused(), np.ones(6)
    balanced = (np.zeros(5), -problem.terms[0].gradient(x))
    for duals in (balanced, (np.full(5, np.nan),) * 2, (np.zeros(5), np.zeros(6)), ()):
        with pytest.warns(pk.ConvergenceWarning):
            result = pk.solve(problem, Liar(x, (D @ x, x), duals), max_iter=5)
        assert result.certificate.value > 1e-3


DISJOINT = {
    "boxes": (pk.prox("box", 0, 1), pk.prox("box", 2, 3)),
    "nearly touching": (pk.prox("simplex"), pk.prox("box", 1 / 3 + 1e-4, 1)),
    "parallel": (pk.prox("hyperplane", [1, 1, 0], 1), pk.prox("hyperplane", [1, 1, 0], 2)),
}
OBJECTIVES = {
    "none": (),
    "far target": (pk.objective("squared_distance", np.array([1e6, -1e6, 3.0])),),
    "unbounded": (pk.prox("linear", np.array([1.0, -1.0, 1.0])),),
}


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("sets", DISJOINT)
@pytest.mark.parametrize("method", ["admm", "three_operator", "primal_dual"])
def test_disjoint_constraints_never_converge(method, sets, objective):
    problem = pk.Problem(*OBJECTIVES[objective], *DISJOINT[sets], shape=3)
    with pytest.warns(pk.ConvergenceWarning):
        result = pk.solve(problem, method, max_iter=300)
    assert result.infeasibility > 1e-5
    assert np.isfinite(result.x).all()


@pytest.mark.parametrize("method", ["admm", "three_operator", "primal_dual"])
@pytest.mark.parametrize("slope", [3.0, 1.001])
def test_an_unbounded_problem_never_converges(method, slope):
    terms = pk.prox("linear", np.array([-slope, 0.0])), pk.prox("l2", 1.0), pk.prox("nonnegative")
    with pytest.warns(pk.ConvergenceWarning):
        pk.solve(pk.Problem(*terms), method, max_iter=400)


@pytest.mark.parametrize("method", METHODS)
def test_a_point_in_two_sets(method):
    result = pk.solve(pk.Problem(pk.prox("l2_ball"), pk.prox("hyperplane", [1, 2], 2.2)), method)
    assert result.value == 0
    assert result.x @ [1, 2] == pytest.approx(2.2, abs=1e-7)
    assert np.linalg.norm(result.x) <= 1 + 1e-7


def test_value_leaves_out_the_constraints_and_infeasibility_has_them():
    problem = pk.Problem(pk.prox("l1", 1.0), pk.compose(pk.prox("box", 0, 1), np.eye(3, 2)))
    with pytest.warns(pk.ConvergenceWarning):
        result = pk.solve(problem, x0=[4.0, 5.0], max_iter=0)
    assert (result.value, result.infeasibility) == (9, 5)


@pytest.mark.parametrize("seed", range(3))
def test_an_entry_in_small_units_does_not_hide_behind_a_black_box(seed):
    rng = np.random.default_rng(seed)
    Z = rng.standard_normal((9, 3))
    A, y = Z * [1e-4, 1, 1e5], Z @ rng.standard_normal(3)
    fit = pk.objective(
        "function", lambda x: ((A @ x - y) ** 2).sum() / 2, lambda x: (A @ x - y) @ A
    )
    loose = pk.compose(pk.prox("box", upper=1e7), np.ones((1, 3)))
    with warnings.catch_warnings(action="ignore", category=pk.ConvergenceWarning):
        result = pk.solve(pk.Problem(fit, loose), max_iter=60)
    assert not result.converged or result.value <= 1e-6 * (y @ y)
