"""What the Frank–Wolfe gap certifies, and what it must not."""

import numpy as np
import pytest
from scipy.optimize import nnls

import proxkit as pk
from truth import Y0, H

RNG = np.random.default_rng(0)
X, Y = RNG.standard_normal((20, 6)), RNG.standard_normal(20)
each_kind = pytest.mark.parametrize("method", ["fista", "away_frank_wolfe", "blended_frank_wolfe"])


def fit(factor=1.0, constant=0.0, unit=1.0):
    def value(w):
        return constant + factor * ((X @ w / unit - Y) ** 2).sum() / 2

    return pk.objective("function", value, lambda w: factor / unit * (X @ w / unit - Y) @ X)


def test_the_value_is_the_gap_over_what_there_was_to_gain():
    term, x = fit(), np.array([0.1, 0, 0, 0, 0, 0])
    x *= -np.sign(term.gradient(0 * x))
    gradient = term.gradient(x)
    gap = gradient @ x + 0.5 * np.abs(gradient).max()
    gained = term.value(0 * x) - term.value(x)
    with pytest.warns(pk.ConvergenceWarning):
        result = pk.solve(pk.Problem(term, pk.lmo("l1_ball", 0.5)), x0=x, max_iter=0)
    assert gained > 0 and result.certificate.value == pytest.approx(gap / (gained + gap))


@each_kind
@pytest.mark.parametrize(
    "change",
    [{"factor": 1e-20}, {"factor": 1e20}, {"constant": 1e15}, {"unit": 1e-9}, {"unit": 1e9}],
)
def test_scale_and_constants_do_not_change_what_tol_means(method, change):
    unit = change.get("unit", 1.0)
    plain = pk.solve(pk.Problem(fit(), pk.lmo("l1_ball", 0.5), shape=6), tol=1e-13)
    result = pk.solve(pk.Problem(fit(**change), pk.lmo("l1_ball", 0.5 * unit), shape=6), method)
    assert result.converged
    np.testing.assert_allclose(result.x / unit, plain.x, atol=1e-7)


@pytest.mark.parametrize("solver", ["gurobi", "highs"])
def test_a_warm_start_at_a_solution_is_certified_at_once(solver):
    problem = pk.Problem(fit(), pk.lmo(solver, E=np.ones((1, 6)), d=[1], lb=0))
    cold = pk.solve(problem, "pairwise_frank_wolfe", tol=1e-5)
    warm = pk.solve(problem, x0=cold.x, tol=1e-5)
    assert warm.converged and warm.iterations == 0 and warm.oracle_calls == 2
    assert warm.certificate.value == pytest.approx(cold.certificate.value)
    np.testing.assert_array_equal(warm.weights @ warm.vertices, cold.x)


@each_kind
@pytest.mark.parametrize("x0", [None, [0, 0, 1, 0, 0, 0]])
@pytest.mark.parametrize("case", ["origin", "origin by round-off", "near it", "centre", "vertex"])
def test_an_optimum_at_the_cold_start(method, x0, case):
    unexplained = Y - X @ np.linalg.lstsq(X, Y)[0]
    best, noise, region = {
        "origin": (np.zeros(6), 0, pk.lmo("l1_ball")),
        "origin by round-off": (np.zeros(6), unexplained, pk.lmo("l1_ball")),
        "near it": (np.full(6, 1e-7), unexplained, pk.lmo("l1_ball")),
        "centre": (np.full(6, 1 / 6), unexplained, pk.lmo("simplex")),
        "vertex": (
            np.zeros(6),
            unexplained - X @ np.linalg.solve(X.T @ X, np.ones(6)),
            pk.lmo("box", 0, 1),
        ),
    }[case]
    problem = pk.Problem(pk.objective("least_squares", X, X @ best + noise), region)
    result = pk.solve(problem, method, x0=x0)
    assert result.converged
    np.testing.assert_allclose(result.x, best, atol=1e-7)


@pytest.mark.parametrize("method", ["fista", "blended_frank_wolfe"])
@pytest.mark.parametrize("radius", [10, 1e5])
def test_an_optimum_in_the_interior(method, radius):
    result = pk.solve(pk.Problem(fit(), pk.lmo("l1_ball", radius), shape=6), method)
    assert result.converged
    np.testing.assert_allclose(result.x, np.linalg.lstsq(X, Y)[0], atol=1e-8)


@pytest.mark.parametrize("radius", [1e12, 1e30, np.inf])
def test_a_vast_or_unbounded_box_neither_certifies_early_nor_blocks_projection(radius):
    result = pk.solve(pk.Problem(fit(), pk.prox("box", -radius, radius), shape=6), "fista")
    assert result.converged
    np.testing.assert_allclose(result.x, np.linalg.lstsq(X, Y)[0], atol=1e-4)


@each_kind
@pytest.mark.filterwarnings("ignore::proxkit.ConvergenceWarning")
def test_badly_scaled_columns_are_solved_or_not_certified(method):
    term = pk.objective("least_squares", H * [1e4, 1e-2], Y0)
    result = pk.solve(pk.Problem(term, pk.lmo("linf_ball", 1e3)), method, max_iter=300)
    assert not result.converged or np.allclose(result.x, [3e-4, -100], rtol=1e-3, atol=0)


def test_one_far_vertex_of_an_exponential_sets_no_scale():
    rates = np.array([2.0, 3.0, 0.5])
    term = pk.objective(
        "function", lambda x: 2 * np.cosh(x).sum() - rates @ x, lambda x: 2 * np.sinh(x) - rates
    )
    result = pk.solve(pk.Problem(term, pk.lmo("highs", lb=np.full(3, -50), ub=50)))
    assert result.converged
    np.testing.assert_allclose(result.x, np.arcsinh(rates / 2), atol=1e-4)


@each_kind
def test_a_nonconvex_objective_is_only_stationary(method):
    A, b = np.diag([-1.0, 2.0, 3.0]), np.array([0.1, -1.0, 1.0])
    result = pk.solve(pk.Problem(pk.objective("quadratic", A, b), pk.lmo("linf_ball")), method)
    assert result.converged and not result.certificate.proves_optimality
    assert "stationary" in repr(result)
    np.testing.assert_allclose([abs(result.x[0]), *result.x[1:]], [1, 0.5, -1 / 3], atol=1e-6)


@pytest.mark.parametrize("tol", [1e-8, 0.5])
def test_a_point_outside_the_set_is_never_certified(tol):
    target = np.array([0.7, 0.301])

    class IgnoresTheSet:
        def suitability(self, problem):
            return pk.Suitability(1, "it claims to")

        def iterate(self, problem, start):
            yield pk.State(target)

    problem = pk.Problem(pk.objective("squared_distance", target), pk.lmo("simplex"))
    with pytest.warns(pk.ConvergenceWarning):
        assert not pk.solve(problem, IgnoresTheSet(), x0=target, tol=tol).converged
    projected = pk.solve(problem, "fista", x0=target, tol=tol)
    assert projected.converged and projected.x.sum() == pytest.approx(1, abs=1e-12)


def test_an_oracle_that_maximises_certifies_nothing():
    class Backwards:
        def lmo(self, direction):
            return np.sign(direction)

    with pytest.warns(pk.ConvergenceWarning):
        assert not pk.solve(pk.Problem(fit(), Backwards(), shape=6), max_iter=50).converged


@pytest.mark.parametrize("method", ["frank_wolfe", "pairwise_frank_wolfe", "blended_frank_wolfe"])
def test_a_minimum_behind_nan_is_never_certified(method):
    def value(w):
        return np.nan if w[0] > 1 else ((w - 3) ** 2).sum()

    problem = pk.Problem(
        pk.objective("function", value, lambda w: 2 * (w - 3)), pk.lmo("linf_ball", 5)
    )
    with pytest.warns(pk.ConvergenceWarning):
        result = pk.solve(problem, method, x0=np.zeros(2), max_iter=30)
    assert np.isfinite(result.value) and result.x[0] <= 1


def test_a_set_that_projects_is_certified_even_where_its_oracle_has_no_answer():
    class Orthant:
        value, prox = pk.prox("nonnegative").value, pk.prox("nonnegative").prox
        lmo = pk.lmo("highs", lb=0).lmo

    result = pk.solve(pk.Problem(fit(), Orthant(), shape=6), "fista")
    assert result.converged
    np.testing.assert_allclose(result.x, nnls(X, Y)[0], atol=1e-7)
