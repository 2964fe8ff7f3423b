import itertools

import numpy as np
import pytest

import proxkit as pk
from truth import Y0, H

RNG = np.random.default_rng(0)
X, Y = RNG.standard_normal((30, 50)), RNG.standard_normal(30)
LASSO = pk.problem("lasso", X, Y, 0.02)


class Function:
    def __init__(self, value, gradient):
        self.value, self.gradient = value, gradient


def test_the_summary_says_what_ran_why_and_on_what_evidence():
    text = repr(pk.solve(LASSO))
    assert "converged (optimal)" in text
    assert "working_set: a loss on a matrix and a separable penalty" in text
    assert "duality gap" in text


def test_without_a_gap_only_stationarity_is_claimed():
    problem = pk.Problem(
        Function(lambda x: np.cosh(x - 1).sum(), lambda x: np.sinh(x - 1)), shape=3
    )
    result = pk.solve(problem, "fista")
    assert "converged (stationary)" in repr(result)
    assert result.x == pytest.approx(np.ones(3), abs=1e-7)


def test_tol_zero_runs_exactly_max_iter_and_returns_the_last_iterate():
    result = pk.solve(LASSO, "fista", step=0.1, tol=0, max_iter=37)
    last = list(itertools.islice(pk.iterate(LASSO, "fista", step=0.1), 37))[-1]
    assert result.iterations == last.iteration == 37
    assert np.array_equal(result.x, last.x)
    assert not result.converged
    assert pk.solve(LASSO, tol=0, max_iter=25).iterations == 25


@pytest.mark.parametrize(
    ("limits", "status"), [({"max_iter": 5}, "iteration limit"), ({"max_time": 0}, "time limit")]
)
def test_a_limit_warns_with_advice_and_keeps_the_best_point(limits, status):
    with pytest.warns(pk.ConvergenceWarning, match=f"{status}.*Raise max_"):
        result = pk.solve(LASSO, "ista", **limits)
    assert result.status == status
    assert result.value == min(record.value for record in result.history)
    assert result.value == pytest.approx(LASSO.value(result.x))


def test_a_callback_sees_every_state_and_can_stop_the_run():
    seen = []

    def watch(state):
        seen.append(state.iteration)
        return state.iteration == 7

    with pytest.warns(pk.ConvergenceWarning, match="interrupted"):
        result = pk.solve(LASSO, "ista", callback=watch)
    assert seen == list(range(1, 8))
    assert result.iterations == 7


def test_ctrl_c_raises_and_carries_the_best_result():
    def interrupt(state):
        if state.iteration == 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        pk.solve(LASSO, "ista", callback=interrupt)
    result = caught.value.result
    assert result.status == "interrupted"
    assert result.value == pytest.approx(LASSO.value(result.x))
    assert result.value < LASSO.value(np.zeros(50))


@pytest.mark.parametrize("tol", [1e-8, 0])
def test_a_long_step_diverges_with_a_finite_iterate(tol):
    with pytest.warns(pk.ConvergenceWarning, match="diverged.*shorter step"):
        result = pk.solve(LASSO, "ista", step=10.0, tol=tol, max_iter=2000)
    assert np.isfinite(result.x).all()
    assert np.isfinite(result.value)


@pytest.mark.parametrize("step", [0.1, "backtracking", "growing_backtracking"])
@pytest.mark.parametrize("algorithm", ["ista", "fista"])
def test_a_function_that_turns_nan_never_converges(algorithm, step):
    term = Function(lambda w: np.nan if w[0] > 1 else ((w - 3) ** 2).sum(), lambda w: 2 * (w - 3))
    with pytest.warns(pk.ConvergenceWarning):
        result = pk.solve(pk.Problem(term, shape=2), algorithm, step=step, max_iter=500)
    assert 0 < result.x[0] <= 1
    assert result.value == term.value(result.x)


@pytest.mark.parametrize("algorithm", ["ista", "ista_backtracking", "fista"])
def test_a_huge_constant_does_not_hide_the_minimiser(algorithm):
    term = Function(lambda x: 1e12 + ((x - 1) ** 2).sum() / 2, lambda x: x - 1)
    assert pk.solve(pk.Problem(term), algorithm, x0=[1.001]).x == pytest.approx([1], abs=1e-8)


def test_a_tiny_step_is_not_a_certificate():
    term = Function(lambda x: ((x - 3) ** 2).sum(), lambda x: 2 * (x - 3))
    with pytest.warns(pk.ConvergenceWarning, match="stalled"):
        pk.solve(pk.Problem(term), "ista", x0=[1.0], step=1e-30)


def test_an_algorithm_cannot_talk_its_way_to_converged():
    class Idle:
        def suitability(self, problem):
            return pk.Suitability(1, "it claims to")

        def iterate(self, problem, start):
            yield pk.State(start.x + 1, step=1.0, checkpoint=True)

    with pytest.warns(pk.ConvergenceWarning, match="stalled"):
        assert pk.solve(LASSO, Idle()).algorithm == "Idle"


@pytest.mark.parametrize("x0", [None, np.full(50, 1e4)])
@pytest.mark.parametrize("tol", [1e-2, 1e-5])
def test_the_gap_bounds_the_error_whatever_the_start(tol, x0):
    best = pk.solve(LASSO, tol=1e-13).value
    result = pk.solve(LASSO, "fista", tol=tol, x0=x0)
    assert result.value - best <= 1.02 * result.certificate.value * (Y @ Y / 60 - best)


def test_a_warm_start_at_the_solution_converges_without_iterating():
    assert pk.solve(LASSO, "ista", x0=pk.solve(LASSO).x).iterations == 0


def test_the_dual_point_is_feasible_and_closes_the_gap():
    result = pk.solve(LASSO)
    assert np.abs(X.T @ result.dual).max() <= 0.02 * (1 + 1e-12)
    assert -15 * result.dual @ result.dual - result.dual @ Y == pytest.approx(result.value)


@pytest.mark.parametrize("algorithm", ["auto", "fista", "coordinate_descent"])
def test_float32_stays_float32_at_a_tolerance_it_can_certify(algorithm):
    result = pk.solve(pk.problem("lasso", X.astype(np.float32), Y, 0.1), algorithm)
    assert result.x.dtype == np.float32
    assert 1e-6 < result.tol < 1e-4
    assert result.value == pytest.approx(pk.solve(pk.problem("lasso", X, Y, 0.1)).value, rel=1e-4)


def test_the_progress_bar_goes_to_standard_error(capsys):
    pk.solve(LASSO, "fista", progress=True)
    printed = capsys.readouterr()
    assert "100%" in printed.err
    assert printed.out == ""


def test_auto_picks_an_algorithm_that_takes_the_options():
    assert pk.solve(pk.problem("lasso", H, Y0, 0.5), momentum="simple").algorithm == "fista"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "fsta"}, "Did you mean 'fista'"),
        ({"algorithm": "fista", "restrat": True}, "Did you mean 'restart'"),
        ({"algorithm": "fista", "step": "backtraking"}, "Did you mean 'backtracking'"),
        ({"algorithm": "fista", "step": -1}, "step must be positive"),
        ({"algorithm": "fista", "max_iters": 5}, "Did you mean 'max_iter'"),
        ({"max_iters": 5}, "Did you mean 'max_iter'"),
        ({"algorithm": "gradient_descent"}, "cannot solve this problem.*These can: working_set"),
        ({"tol": -1}, "tol must be nonnegative"),
        ({"max_iter": 2.5}, "max_iter must be a whole number"),
        ({"x0": np.ones(3)}, "x0 has shape"),
        ({"x0": np.full(50, np.nan)}, r"x0\[0\] is nan"),
        ({"callback": 3}, "callback must be a function"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(pk.ProxkitError, match=message):
        pk.solve(LASSO, **options)


def test_a_nan_gradient_at_the_start_is_a_named_failure():
    term = Function(np.linalg.norm, lambda x: x / np.linalg.norm(x))
    with pytest.raises(pk.ProxkitError, match=r"Function\.gradient has NaN"):
        pk.solve(pk.Problem(term, shape=2))


def test_a_variable_without_a_shape_is_refused():
    with pytest.raises(pk.ProxkitError, match="Pass `x0`, or `shape=`"):
        pk.solve(pk.Problem(pk.prox("l1", 1.0)))


@pytest.mark.parametrize("algorithm", ["fista", "lbfgs"])
def test_a_fading_gradient_on_an_unbounded_problem_is_not_convergence(algorithm):
    term = Function(lambda x: -np.sqrt(1 + x[0]), lambda x: -0.5 / np.sqrt(1 + x))
    with pytest.warns(pk.ConvergenceWarning):
        pk.solve(pk.Problem(term, shape=1), algorithm, max_iter=1000)


def test_a_barrier_beside_another_smooth_term_is_used_through_its_prox():
    Y = np.array([[1.0, 2.0], [0.0, 3.0]])
    barrier = pk.prox("neg_log_det")
    result = pk.solve(pk.Problem(pk.objective("squared_distance", Y), barrier))
    assert result.x == pytest.approx(barrier.prox((Y + Y.T) / 2, 1.0), abs=1e-4)
