"""The four methods and their step rules."""

import functools
import itertools
import pickle
import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import proxkit as pk
from benchmarks.netlib import violation
from benchmarks.workloads.polytopes import black_box, clarabel
from proxkit.registry import registry
from truth import conic_minimum

METHODS = ["frank_wolfe", "away_frank_wolfe", "pairwise_frank_wolfe", "blended_frank_wolfe"]
each_method = pytest.mark.parametrize("method", METHODS)


def polytope(seed, n=8):
    rng = np.random.default_rng(seed)
    A, E = rng.standard_normal((6, n)), rng.standard_normal((2, n))
    inside = rng.uniform(-0.5, 0.5, n)
    sides = {"b": A @ inside + 0.5, "d": E @ inside, "lb": -np.ones(n), "ub": np.ones(n)}
    return {"A": A, "b": sides["b"], "E": E} | sides


def constraints(region, x):
    A, b, E, d, lb, ub = region.values()
    return [A @ x <= b, E @ x == d, x >= lb, x <= ub]


@functools.cache
def fit(kind, seed=0):
    """An objective and its minimum over `polytope(seed)`."""
    rng, x = np.random.default_rng(seed + 1), cp.Variable(8)
    X, y = rng.standard_normal((30, 8)), 4 * rng.standard_normal(30)
    if kind == "quadratic":
        term, conic = pk.objective("least_squares", X, y), cp.sum_squares(X @ x - y) / 60
    elif kind == "logistic":
        term = pk.objective("logistic", X, np.sign(y))
        conic = cp.sum(cp.logistic(-cp.multiply(np.sign(y), X @ x))) / 30
    else:
        term = pk.objective(
            "function",
            lambda w: np.hypot(1, X @ w - y).sum(),
            lambda w: (X @ w - y) / np.hypot(1, X @ w - y) @ X,
        )
        conic = cp.sum(cp.norm(cp.vstack([np.ones(30), X @ x - y]), axis=0))
    return term, conic_minimum(conic, constraints(polytope(seed), x))


class Counted:
    """A user's set with nothing but an oracle: the unit simplex."""

    def __init__(self):
        self.calls = 0

    def lmo(self, direction):
        self.calls += 1
        return np.eye(len(direction))[np.argmin(direction)]


@each_method
@pytest.mark.parametrize("kind", ["quadratic", "logistic", "black box"])
@pytest.mark.parametrize("solver", ["gurobi", "highs"])
def test_agrees_with_a_conic_solver_stays_feasible_and_repeats(method, kind, solver):
    (term, best), region = fit(kind), polytope(0)
    problem, seen = pk.Problem(term, pk.lmo(solver, **region)), []
    tol = 1e-2 if method == "frank_wolfe" else 1e-8  # it alone zigzags towards a face
    result = pk.solve(problem, method, tol=tol, callback=seen.append)
    assert result.converged and result.certificate.proves_optimality
    assert -1e-9 <= result.value - best <= tol * (result.history[0].value - best) + 1e-9
    for state in seen:
        assert violation(region, state.x) < 1e-12 and state.weights.min() > 0
        assert state.weights.sum() == pytest.approx(1, abs=1e-12)
        np.testing.assert_allclose(state.weights @ state.vertices, state.x, atol=1e-12)
    again = pk.solve(problem, method, tol=tol)
    np.testing.assert_array_equal(again.x, result.x)
    assert (again.iterations, again.oracle_calls) == (result.iterations, result.oracle_calls)


@settings(max_examples=10)
@given(st.integers(1, 10**6), st.sampled_from(["quadratic", "logistic", "black box"]))
def test_the_default_solves_random_polytopes(seed, kind):
    term, best = fit(kind, seed)
    result = pk.solve(pk.Problem(term, pk.lmo("highs", **polytope(seed))))
    assert result.algorithm == "blended_frank_wolfe" and result.converged
    assert result.value == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize("name", ["kb2", "share1b", "boeing2"])
@pytest.mark.parametrize("solver", ["gurobi", "highs"])
def test_a_netlib_polytope_takes_tens_of_oracle_calls(shared_data, name, solver):
    data = black_box(name)
    term = pk.objective("function", data.value, data.gradient)
    result = pk.solve(pk.Problem(term, pk.lmo(solver, **data.region)), x0=data.x0)
    assert result.converged and result.oracle_calls < 100
    assert result.value == pytest.approx(data.value(clarabel(data, 1e-8)), rel=1e-6)
    assert violation(data.region, result.x) < 1e-9 * data.spread


@pytest.mark.parametrize("x0", [[1.0, 0, 0, 0], [0.1, 0.2, 0.3, 0.4]])
@pytest.mark.parametrize(
    ("step", "share"),
    [
        ("open_loop", lambda t, gap, chord: 2 / (t + 2)),
        (0.25, lambda t, gap, chord: 0.25),
        ("short_step", lambda t, gap, chord: min(gap / (chord @ chord), 1)),
        ("line_search", lambda t, gap, chord: min(gap / (chord @ chord), 1)),
    ],
)
def test_textbook_iterates(step, share, x0):
    target, x = np.array([0.61, 0.43, -0.2, 0.17]), np.array(x0)
    problem = pk.Problem(pk.objective("squared_distance", target), Counted())
    states = pk.iterate(problem, "frank_wolfe", x0=x0, step=step)
    for t, state in enumerate(itertools.islice(states, 12)):
        chord = np.eye(4)[np.argmin(x - target)] - x
        gamma = share(t, (target - x) @ chord, chord)
        x = x + gamma * chord
        np.testing.assert_allclose(state.x, x, atol=1e-12)
        assert state.step == pytest.approx(gamma)
    last = pk.solve(problem, "frank_wolfe", x0=x0, step=step, tol=0, max_iter=12)
    np.testing.assert_allclose(last.x, x, atol=1e-12)


@each_method
@pytest.mark.parametrize("step", ["open_loop", "short_step", "adaptive", "backtracking"])
def test_every_rule_serves_every_method(method, step):
    term, best = fit("logistic")
    problem = pk.Problem(term, pk.lmo("highs", **polytope(0)))
    tol = 1e-2 if method == "frank_wolfe" or step == "open_loop" else 1e-5
    result = pk.solve(problem, method, step=step, tol=tol)
    assert result.converged and result.value - best <= tol * (result.history[0].value - best)


@each_method
@pytest.mark.parametrize("step", ["line_search", "adaptive"])
def test_never_evaluated_outside_the_set(method, step):
    slopes = np.array([0.0, 0.3, 0.5, 5.0, 9.0])

    def inside(x):
        assert x.min() >= 0 and abs(x.sum() - 1) < 1e-12
        return x

    def value(x):
        return (inside(x) ** 1.5).sum() + slopes @ x

    term = pk.objective("function", value, lambda x: 1.5 * np.sqrt(inside(x)) + slopes)
    x = cp.Variable(5, nonneg=True)
    best = conic_minimum(cp.sum(x**1.5) + slopes @ x, [cp.sum(x) == 1])
    tol = 1e-2 if method == "frank_wolfe" else 1e-8
    problem = pk.Problem(term, pk.lmo("simplex"))
    result = pk.solve(problem, method, x0=np.eye(5)[4], step=step, tol=tol)
    assert result.converged and result.value == pytest.approx(best, abs=10 * tol)


@each_method
def test_an_objective_that_is_infinite_at_every_vertex(method):
    counts = np.array([1.0, 2.0, 5.0])
    term = pk.objective("function", lambda x: -counts @ np.log(x), lambda x: -counts / x)
    result = pk.solve(pk.Problem(term, Counted()), method, x0=np.full(3, 1 / 3))
    assert result.converged
    np.testing.assert_allclose(result.x, counts / 8, atol=1e-7)


@each_method
@pytest.mark.parametrize("x0", [None, [0.2, 0.2, 0.6]])
def test_a_bare_oracle_works_and_every_call_is_counted(method, x0):
    region, target = Counted(), np.array([0.5, 0.4, 0.4])
    result = pk.solve(pk.Problem(pk.objective("squared_distance", target), region), method, x0=x0)
    np.testing.assert_allclose(result.x, target - 0.1, atol=1e-7)
    assert result.oracle_calls == region.calls
    if x0 is None and method != "blended_frank_wolfe":  # the certificate adds none of its own
        assert region.calls == result.iterations + 2
    restored = pickle.loads(pickle.dumps(result))
    np.testing.assert_array_equal(restored.vertices, result.vertices)


@each_method
def test_an_oracle_may_reuse_its_answer_and_scribble_on_its_argument(method):
    class Thrifty:
        answer = np.zeros(3)

        def lmo(self, direction):
            self.answer[:] = np.eye(3)[np.argmin(direction)]
            direction[:] = 0
            return self.answer

    problem = pk.Problem(pk.objective("squared_distance", np.array([0.5, 0.4, 0.4])), Thrifty())
    np.testing.assert_allclose(pk.solve(problem, method).x, [0.4, 0.3, 0.3], atol=1e-7)


@pytest.mark.parametrize(
    ("answer", "message"), [(None, "None"), (np.ones(2), "shape"), (np.full(3, np.inf), "infinity")]
)
def test_a_faulty_oracle_is_named(answer, message):
    class Faulty:
        def lmo(self, direction):
            return answer

    problem = pk.Problem(pk.objective("squared_distance", np.ones(3)), Faulty())
    with pytest.raises(pk.PluginError, match=f"Faulty.lmo.*{message}"):
        pk.solve(problem, x0=np.ones(3))


@each_method
@pytest.mark.parametrize("name", ["gurobi", "highs", "simplex", "bare"])
def test_an_infeasible_start_is_refused_even_where_it_minimises_the_objective(method, name):
    parts = {"E": np.ones((1, 3)), "d": [1], "lb": 0} if name in ("gurobi", "highs") else {}
    region, x0 = Counted() if name == "bare" else pk.lmo(name, **parts), np.array([0.6, 0.5, -0.1])
    with pytest.raises(pk.InputError, match="x0 is infeasible"):
        pk.solve(pk.Problem(pk.objective("squared_distance", x0), region), method, x0=x0)


@each_method
def test_a_run_that_meets_an_unbounded_direction_says_so(method):
    problem = pk.Problem(pk.objective("squared_distance", np.ones(2)), pk.lmo("highs", lb=0))
    with pytest.raises(pk.InputError, match="unbounded"):
        pk.solve(problem, method)


@each_method
def test_float32_and_iterating_past_the_optimum(method):
    target = np.array([0.5, 0.4, 0.4], dtype=np.float32)
    region = pk.lmo("highs", E=np.ones((1, 3)), d=[1], lb=0)
    problem = pk.Problem(pk.objective("squared_distance", target), region)
    for result in (pk.solve(problem, method), pk.solve(problem, method, tol=0, max_iter=150)):
        assert result.x.dtype == np.float32
        np.testing.assert_allclose(result.x, target - 0.1, atol=1e-4)
    assert result.iterations == 150


def test_auto_projects_when_it_can():
    term = pk.objective("squared_distance", np.arange(3.0))
    assert "frank_wolfe" not in pk.solve(pk.Problem(term, pk.lmo("simplex"))).algorithm
    assert pk.solve(pk.Problem(term, pk.lmo("k_sparse", 2))).algorithm == "blended_frank_wolfe"


def test_what_does_not_fit_is_explained():
    term = pk.objective("function", lambda x: x @ x, lambda x: 2 * x)
    problem = pk.Problem(term, pk.lmo("simplex"), shape=3)
    with pytest.raises(pk.InputError, match="has no `lmo`"):
        pk.solve(pk.Problem(term, pk.prox("l1", 1), shape=3), "frank_wolfe")
    for algorithm, step, message in [
        ("frank_wolfe", "short_step", "no Lipschitz constant"),
        ("frank_wolfe", 1.5, "at most 1"),
        ("fista", "open_loop", "for Frank–Wolfe methods"),
    ]:
        with pytest.raises(pk.InputError, match=message):
            pk.solve(problem, algorithm, x0=[1, 0, 0], step=step)
    given_bound = registry.build("step", "short_step", lipschitz=2)
    assert pk.solve(problem, "away_frank_wolfe", x0=[1, 0, 0], step=given_bound).converged


@each_method
@pytest.mark.parametrize(
    ("name", "radius", "shape"),
    [
        ("nuclear_ball", 900, (150, 120)),
        ("spectraplex", 900, (130, 130)),
        ("l1_ball", 900, (18_000,)),
    ],
)
def test_large_vertices_are_stored_compactly(method, name, radius, shape):
    target = np.random.default_rng(0).standard_normal(shape)
    problem = pk.Problem(pk.objective("squared_distance", target), pk.lmo(name, radius))
    options = {"extra_calls": 0} if method == "blended_frank_wolfe" else {}
    pk.solve(problem, method, tol=0, max_iter=2)  # imports are not the run's memory
    tracemalloc.start()
    result = pk.solve(problem, method, tol=0, max_iter=60, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(result.vertices) > 40 and peak < 35 * target.nbytes
    np.testing.assert_allclose(
        np.tensordot(result.weights, result.vertices, 1), result.x, atol=1e-10
    )


def test_a_curved_set_does_not_fill_the_active_set():
    problem = pk.Problem(
        pk.objective("squared_distance", np.full(3, 0.1) * [1, 2, 3]), pk.lmo("lp_ball", 3)
    )
    result = pk.solve(problem, "frank_wolfe", x0=[1, 0, 0], step="open_loop", tol=0, max_iter=1000)
    assert len(result.vertices) <= 112
    np.testing.assert_allclose(result.weights @ result.vertices, result.x, atol=1e-12)


@each_method
def test_no_step_raises_the_value_of_a_lopsided_valley(method):
    def value(x):
        return np.logaddexp(-100 * x, x).sum()

    def gradient(x):
        return 101 * expit(101 * x) - 100

    problem, seen = pk.Problem(pk.objective("function", value, gradient), pk.lmo("box", -1, 50)), []
    result = pk.solve(problem, method, x0=[-0.01, -0.02], callback=seen.append)
    values = [value(np.array([-0.01, -0.02])), *(value(state.x) for state in seen)]
    assert np.diff(values).max() < 1e-13
    np.testing.assert_allclose(result.x, np.log(100) / 101, atol=1e-7)


@pytest.mark.parametrize(
    ("loss", "name", "layout"),
    [
        ("least_squares", "l1_ball", np.asarray),
        ("least_squares", "simplex", np.asarray),
        ("logistic", "l1_ball", scipy.sparse.csr_array),
        ("multinomial", "l1_ball", np.asarray),
    ],
)
def test_a_wide_fit_takes_many_vertices_from_each_gradient(loss, name, layout):
    rng = np.random.default_rng(0)
    X, y = (
        layout(rng.standard_normal((100, 1200))),
        rng.integers(2 + (loss != "logistic"), size=100),
    )
    problem = pk.Problem(pk.objective(loss, X, y), pk.lmo(name, 2))
    x0 = problem.terms[1].lmo(np.ones(problem.shape))
    result, projected = pk.solve(problem, "blended_frank_wolfe", x0=x0), pk.solve(problem, "fista")
    assert result.converged and result.iterations < len(result.vertices) / 2
    assert result.value == pytest.approx(projected.value, rel=1e-7)


def test_more_vertices_than_newton_steps_can_afford():
    target = np.random.default_rng(0).random(1100) / 1100
    problem = pk.Problem(pk.objective("squared_distance", target), pk.lmo("simplex"))
    result = pk.solve(problem, "blended_frank_wolfe", x0=np.eye(1, 1100)[0], tol=1e-4)
    assert result.converged and len(result.vertices) == 1100
    np.testing.assert_allclose(result.x, target + (1 - target.sum()) / 1100, atol=1e-6)


def test_a_barrier_that_moves_the_start_out_of_the_set_asks_for_x0():
    class Barrier:
        prox = pk.prox("log_barrier").prox

        def value(self, x):
            return -np.log(x).sum()

        def gradient(self, x):
            return -1 / x

    with pytest.raises(pk.InputError, match="Pass an x0"):
        pk.solve(pk.Problem(Barrier(), Counted(), shape=3))


@pytest.mark.parametrize("method", METHODS[1:3])
def test_sparse_vertices_stay_in_step_with_their_weights_as_they_come_and_go(method):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((12, 600)) + 2 * rng.standard_normal((12, 1))
    fit, held = pk.objective("least_squares", X, 3 * rng.standard_normal(12)), []
    for state in itertools.islice(pk.iterate(pk.Problem(fit, pk.lmo("k_sparse", 2)), method), 150):
        vertices = np.asarray(state.vertices)
        np.testing.assert_allclose(state.weights @ vertices, state.x, atol=1e-12)
        held.append({vertex.tobytes() for vertex in vertices})
    assert sum(bool(old - new) for old, new in itertools.pairwise(held)) > 1
