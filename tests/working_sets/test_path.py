import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import lars_path

import proxkit as pk
from proxkit.regression import regression

RNG = np.random.default_rng(0)
X = RNG.standard_normal((40, 900)) + RNG.standard_normal((40, 1))
Y = X[:, :4] @ [3, -2, 1, 2] + 0.5 * RNG.standard_normal(40) + 2
LASSO = pk.problem("lasso", X, Y, 1.0)


def test_the_default_grid_runs_from_zero_down_to_a_hundredth():
    path = pk.path(LASSO)
    assert path.lams == pytest.approx(np.abs(X.T @ Y).max() / 40 * np.geomspace(1, 0.01, 100))
    assert path.x.shape == (100, 900)
    assert not path.x[0].any()
    assert path.x[1].any()
    assert "100 converged" in repr(path)


def test_the_path_passes_through_the_knots_of_lars():
    knots, _, coefficients = lars_path(X, Y, method="lasso", alpha_min=0.01)
    assert pk.path(LASSO, knots).x == pytest.approx(coefficients.T, abs=1e-8)


def test_points_come_back_in_the_order_given():
    lams = [0.1, 2.0, 0.0, 0.1, 100.0, 0.5]
    path = pk.path(pk.problem("lasso", X[:, :20], Y, 1.0), lams)
    assert list(path.lams) == lams
    for lam, x, result in zip(lams, path.x, path.results, strict=True):
        assert x == pytest.approx(pk.solve(pk.problem("lasso", X[:, :20], Y, lam)).x, abs=1e-7)
        assert np.array_equal(result.x, x)


WEIGHTS = RNG.choice([0, 1, 2, np.inf], 900, p=[0.003, 0.5, 0.397, 0.1])
CASES = {
    "intercept": lambda X: pk.problem("lasso", X, Y, 1, intercept=True),
    "weights": lambda X: pk.problem("lasso", X, Y, 1, WEIGHTS, sample_weight=np.arange(40)),
    "positive": lambda X: pk.problem("lasso", X, Y, 1, positive=True),
    "elastic net": lambda X: pk.problem("elastic_net", X, Y, 1, 0.8, intercept=True),
    "groups": lambda X: pk.problem("group_lasso", X, Y, 1, np.arange(900).reshape(-1, 3)),
    "logistic": lambda X: pk.problem("sparse_logistic", X, Y > 2, 1, intercept=True),
    "multinomial": lambda X: pk.problem("sparse_multinomial", X, np.digitize(Y, [0, 4]), 1),
    "huber": lambda X: pk.problem("huber_regression", X, Y, 1.0, intercept=True),
    "ridge": lambda X: pk.problem("ridge", X[:, :30], Y, 1, intercept=True),
    "scaled": lambda X: pk.Problem(
        pk.objective("least_squares", X, Y), pk.scale(pk.prox("l1", 1), 3)
    ),
}


def assert_matches_single_solves(problem, path):
    assert path.converged
    for i in range(0, len(path), 33):
        alone = problem.with_lam(path.lams[i])
        assert path.results[i].value == pytest.approx(alone.value(path.x[i]), rel=1e-10)
        assert path.results[i].value == pytest.approx(pk.solve(alone).value, rel=1e-6)


@pytest.mark.parametrize("layout", [np.array, sp.csr_array])
@pytest.mark.parametrize("case", CASES)
def test_each_point_matches_a_solve_of_its_own(case, layout):
    problem = CASES[case](layout(X))
    assert_matches_single_solves(problem, pk.path(problem))


def test_a_wide_logistic_path_is_certified_a_grid_at_a_time():
    wide = np.random.default_rng(1).standard_normal((40, 30_000))
    problem = pk.problem("sparse_logistic", wide, wide[:, 0] > 0.3, 1.0, intercept=True)
    path = pk.path(problem)
    assert_matches_single_solves(problem, path)
    assert sum(len(result.history) == 1 for result in path.results) > 90


def test_a_survey_does_not_certify_points_that_miss_a_column():
    from proxkit.certificates.survey import Surveyor
    from proxkit.starting import make_start

    lams = np.array([0.5, 0.1])
    path, start = pk.path(LASSO, lams), make_start(LASSO, None, 1e-8)
    surveyor, entries = Surveyor.of(LASSO, lams, start), np.flatnonzero(path.x[0])
    part = LASSO.smooth.take_columns(entries)
    inside = pk.path(pk.Problem(part, pk.prox("l1", 1.0)), lams)
    survey = surveyor.survey(np.arange(2), entries, part, inside.x, 5)
    assert survey.certificates[0] < 1e-12
    error = (inside.values[1] - path.values[1]) / (Y @ Y / 80 - path.values[1])
    assert 1e-5 < error <= survey.certificates[1]


def test_a_float32_path():
    path = pk.path(pk.problem("lasso", X.astype(np.float32), Y, 1.0))
    assert path.x.dtype == np.float32
    assert path.values == pytest.approx(pk.path(LASSO, path.lams).values, rel=1e-3)


def test_without_warm_starts_each_point_is_a_run_from_x0():
    options = {"x0": np.full(900, 0.01), "tol": 0, "max_iter": 30}
    path = pk.path(LASSO, [0.1, 1.0], "ista_backtracking", warm_start=False, **options)
    for lam, x in zip(path.lams, path.x, strict=True):
        assert x == pytest.approx(pk.solve(LASSO.with_lam(lam), "ista_backtracking", **options).x)


def test_unconverged_points_give_one_warning():
    with pytest.warns(pk.ConvergenceWarning, match="2 of 3 points") as caught:
        path = pk.path(LASSO, [100, 0.1, 0.01], "ista", max_iter=3)
    assert len(caught) == 1
    assert not path.converged


def test_ctrl_c_carries_the_points_that_are_done():
    def interrupt(state):
        if np.count_nonzero(state.x) > 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        pk.path(LASSO, callback=interrupt)
    done = caught.value.result
    assert 0 < len(done) < 100
    assert done.x == pytest.approx(pk.path(LASSO).x[: len(done)], abs=1e-7)


def test_a_path_pickles():
    path = pk.path(LASSO)
    assert list(pickle.loads(pickle.dumps(path)).values) == list(path.values)


@pytest.mark.parametrize(
    ("problem", "lams", "message"),
    [
        (LASSO, [1, -1], r"lams\[1\] is -1"),
        (LASSO, [], "lams is empty"),
        (pk.Problem(LASSO.smooth), None, "No term of this problem has a `lam`"),
        (pk.Problem(LASSO.smooth, pk.prox("squared_l2", 1)), None, "pass a grid as `lams`"),
    ],
)
def test_bad_grids_are_named(problem, lams, message):
    with pytest.raises(pk.ProxkitError, match=message):
        pk.path(problem, lams)


def extra_memory(function):
    function()  # loads the compiler, which is no part of the job
    tracemalloc.start()
    try:
        assert function().converged
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("order", ["C", "F"])
def test_the_mnist_path_needs_under_half_the_datas_memory(shared_data, order):
    data = np.load(shared_data / "mnist.npz")
    images = np.asarray(data["x_train"].reshape(-1, 784).T, order=order) / 255
    digit, lams = data["x_test"][0].ravel() / 255, np.linspace(0.1, 0.001, 100)
    peak = extra_memory(lambda: pk.path(pk.problem("lasso", images, digit, 0.1), lams))
    assert peak < images.nbytes / 2


def test_sparse_data_is_never_made_dense():
    rng = np.random.default_rng(0)
    data = sp.random_array((20_000, 50_000), density=2e-4, format="csr", rng=rng)
    y = data[:, :30].sum(axis=1) + 1

    def solve():
        return pk.path(pk.problem("lasso", data, y, 1.0, intercept=True), [1e-4, 3e-5, 1e-5])

    assert extra_memory(solve) < 8 * 20_000 * 50_000 / 200


@pytest.mark.parametrize(
    ("name", "algorithm"),
    [("lasso", "ista_backtracking"), ("lasso", "admm"), ("sparse_multinomial", "fista")],
)
def test_batched_runs_give_the_iterates_of_separate_ones(name, algorithm):
    rng = np.random.default_rng(0)
    wide, labels = rng.standard_normal((60, 9000)), rng.integers(3, size=60)
    problem, options = (
        pk.problem(name, wide, labels, 1.0, intercept=True),
        {"tol": 0, "max_iter": 15},
    )
    path = pk.path(problem, [0.01, 0.2, 0.05, 9.0], algorithm, warm_start=False, **options)
    for lam, result in zip(path.lams, path.results, strict=True):
        alone = pk.solve(problem.with_lam(lam), algorithm, **options)
        assert result.iterations == 15
        assert np.abs(result.x - alone.x).max() < 1e-9


def test_batched_runs_end_when_each_is_certified():
    wide = np.random.default_rng(0).standard_normal((60, 9000))
    problem = pk.problem("lasso", wide, wide[:, 0], 1.0)
    path = pk.path(problem, [0.5, 0.2, 9.0], "fista", warm_start=False)
    assert path.values == pytest.approx(pk.path(problem, path.lams).values)
    assert len({result.iterations for result in path.results}) == 3


@pytest.mark.parametrize("penalty", ["l1", "elastic_net", "squared_l2"])
@pytest.mark.parametrize("loss", ["least_squares", "logistic", "huber", "poisson", "squared_hinge"])
@pytest.mark.parametrize(("shape", "form"), [((60, 12), np.asarray), ((25, 40), sp.csr_array)])
def test_points_solved_side_by_side_match_single_solves(shape, form, loss, penalty):
    rng = np.random.default_rng(3)
    X = (
        rng.standard_normal(shape) * np.geomspace(0.3, 3, shape[1]) * (rng.random(shape) < 0.7)
        + 0.2
    )
    z = X[:, -3:] @ [0.4, -0.3, 0.2] + 0.3 * rng.standard_normal(len(X))
    y = {"logistic": z > 0, "squared_hinge": z > 0, "poisson": rng.poisson(np.exp(z))}.get(loss, z)
    fit = pk.objective(loss, form(X), y, sample_weight=rng.uniform(0.5, 2, len(X)))
    problem = regression(fit, pk.prox(penalty, 1.0), intercept=True)
    path = pk.path(problem, np.geomspace(1, 0.003, 19), "working_set")
    assert all(result.converged and len(result.history) == 1 for result in path.results)
    for place in (0, 7, 18):
        single = problem.with_lam(path.lams[place])
        expected = pk.solve(single, "fista", tol=1e-9).value
        assert single.value(path.x[place]) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("penalty", ["l1", "squared_l2"])
@pytest.mark.parametrize("loss", ["multinomial", "least_squares"])
def test_a_small_matrix_variable_is_solved_side_by_side(loss, penalty):
    scores = X[:, :3] + X[:, 8:11]
    y = scores.argmax(axis=1) if loss == "multinomial" else scores
    problem = regression(pk.objective(loss, X[:, :8], y), pk.prox(penalty, 1.0), intercept=True)
    path = pk.path(problem, np.geomspace(1, 0.01, 9))
    assert all(result.converged and len(result.history) == 1 for result in path.results)
    single = pk.solve(problem.with_lam(0.01), "fista", tol=1e-10)
    assert path.results[-1].value == pytest.approx(single.value, rel=1e-7)
    assert np.allclose(path.results[-1].dual, single.dual, atol=1e-4)
    assert np.abs(path.x).max() < 100  # the intercepts' common shift has not drifted


def test_a_long_grid_goes_in_batches(monkeypatch):
    monkeypatch.setattr("proxkit_plugins.algorithms.sparse.grid._MOST_BATCH_ENTRIES", 8 * 940)
    lams = np.geomspace(100, 0.01, 20)
    exact = [X.T @ np.linalg.solve(X @ X.T + 40 * lam * np.eye(40), Y) for lam in lams]
    path = pk.path(pk.problem("ridge", X, Y, 1.0), lams, tol=1e-13)
    assert path.converged and np.allclose(path.x, exact, atol=1e-7)
