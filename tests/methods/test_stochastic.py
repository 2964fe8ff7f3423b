"""The stochastic methods: their loops, and the agreement of every way that they run."""

import attrs
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import proxkit as pk
from methods.cases import PlainL1, Smooth, iterates, regression, soft, states
from proxkit import compiled
from proxkit_plugins.algorithms.stochastic import loops

METHODS = ["stochastic_prox", "saga", "svrg"]
X, Y = regression(rows=23, columns=9)
X = X * (np.random.default_rng(1).random(X.shape) < 0.3)
WEIGHTS = np.random.default_rng(2).uniform(0.5, 3, len(Y))


def written_out(method, prox, step, batch, seed, epochs):
    """Weighted least squares, with a whole gradient kept for each row."""
    n, share = len(Y), WEIGHTS / WEIGHTS.sum()

    def gradients(x):
        return (share * (X @ x - Y))[:, None] * X

    rng, x, path = np.random.default_rng(seed), np.zeros(X.shape[1]), []
    memory = gradients(x) * (method == "saga")
    for _ in range(epochs):
        order = rng.permutation(n)
        if method == "svrg":
            memory = gradients(x)
        for rows in np.split(order, range(batch, n, batch)):
            fresh = gradients(x)[rows]
            estimate = n / len(rows) * (fresh - memory[rows]).sum(axis=0) + memory.sum(axis=0)
            if method == "saga":
                memory[rows] = fresh
            x = prox(x - step * estimate, step)
        path.append(x)
    return np.array(path)


MCP = pk.prox("mcp", 0.05, 3.0)
PENALTIES = {
    "l1": (pk.prox("l1", 0.05), lambda v, t: soft(v, 0.05 * t)),
    "user": (PlainL1(0.05), lambda v, t: soft(v, 0.05 * t)),
    "net": (pk.prox("elastic_net", 0.2, 0.25), lambda v, t: soft(v, 0.05 * t) / (1 + 0.15 * t)),
    "mixed": (
        pk.Kinks(np.r_[np.inf, np.full(8, 0.02)], 0.02, np.r_[np.ones(5), np.zeros(4)]),
        lambda v, t: (soft(v, 0.02 * t) / (1 + t * (np.arange(9) < 5))).clip([0] + 8 * [-np.inf]),
    ),
    "sign": (pk.prox("nonnegative"), lambda v, t: np.maximum(v, 0)),
    "scalar": (MCP, MCP.prox),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("layout", [np.asfortranarray, scipy.sparse.csc_array])
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("batch", [1, 5, 100])
def test_matches_the_loop_written_out(method, layout, penalty, batch):
    term, prox = PENALTIES[penalty]
    problem = pk.Problem(pk.objective("least_squares", layout(X), Y, sample_weight=WEIGHTS), term)
    found = iterates(problem, method, 3, step=0.08, batch_size=batch, seed=7)
    assert_allclose(found, written_out(method, prox, 0.08, batch, 7, 3), atol=1e-12)


@given(seed=st.integers(0, 999), ridge=st.sampled_from([0.0, 0.05]), batch=st.integers(1, 3))
def test_sparse_and_dense_steps_agree(seed, ridge, batch):
    rng = np.random.default_rng(seed)
    data = rng.standard_normal((40, 12)) * (rng.random((40, 12)) < 0.1)
    y, x0 = 3 * rng.standard_normal(40), 0.2 * rng.standard_normal(12)
    dense, sparse = (
        pk.Problem(pk.objective("least_squares", layout(data), y), pk.Kinks(0.01, 0.03, ridge))
        for layout in (np.array, scipy.sparse.csr_array)
    )
    options = {"step": 0.1, "batch_size": batch, "x0": x0}
    expected = iterates(dense, "saga", 2, **options)
    assert_allclose(iterates(sparse, "saga", 2, **options), expected, atol=1e-12)


@given(
    x=st.floats(-5, 5),
    gradient=st.floats(-1, 1),
    below=st.sampled_from([0.0, 0.1, 2.0, np.inf]),
    above=st.sampled_from([0.0, 0.1, 2.0, np.inf]),
    ridge=st.sampled_from([0.0, 1e-12, 0.01, 5.0]),
    owed=st.integers(0, 300),
)
def test_postponed_steps_add_up(x, gradient, below, above, ridge, owed):
    expected, kinks = np.array([x]), pk.Kinks(below, above, ridge)
    for _ in range(owed):
        expected = kinks.prox(expected - 0.3 * gradient, 0.3)
    found = loops._caught_up(x, gradient, owed, 0.3, None, True, below, above, ridge)
    assert found == pytest.approx(expected[0], abs=1e-10)


@pytest.mark.parametrize("layout", [np.array, scipy.sparse.csr_array])
def test_compiled_and_interpreted_runs_agree_to_the_bit(layout, monkeypatch):
    from proxkit_plugins.algorithms.stochastic import epochs

    problem = pk.Problem(pk.objective("logistic", layout(X), Y > 0), PENALTIES["net"][0])
    runs = []
    for limit in (np.inf, 0):
        monkeypatch.setattr(compiled, "INTERPRETED_STEPS", limit)
        for name in ("dense_steps", "sparse_steps"):
            monkeypatch.setattr(epochs, name, compiled.kernel(getattr(loops, name).function))
        runs.append(iterates(problem, "saga", 4, batch_size=2))
    assert epochs.dense_steps._compiled or epochs.sparse_steps._compiled
    assert_array_equal(*runs)


@pytest.mark.parametrize("method", METHODS)
def test_the_seed_decides_the_run(method):
    problem = pk.problem("lasso", X, Y, 0.05)
    first, again, other = (iterates(problem, method, 2, seed=seed) for seed in (3, 3, 4))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def fits():
    labels, counts = np.digitize(Y, [-1, 1]), np.round(np.exp(Y.clip(max=3)))
    shift = pk.objective("least_squares", np.eye(len(Y)), Y).inner
    return {
        "logistic": [pk.objective("logistic", X, Y > 0, sample_weight=WEIGHTS)],
        "huber": [pk.objective("huber", X, Y, 0.5, reduction="sum")],
        "poisson": [pk.objective("poisson", X, counts)],
        "squared_hinge": [pk.objective("squared_hinge", X, Y > 0)],
        "multinomial": [pk.objective("multinomial", X, labels)],
        "two_outputs": [pk.objective("least_squares", X, np.c_[Y, -2 * Y[::-1]])],
        "offset": [pk.compose(shift, X, WEIGHTS)],
        "two_terms": [
            pk.objective("squared_distance", np.ones(9)),
            pk.objective("least_squares", X, Y),
        ],
    }


@pytest.mark.parametrize("method", ["saga", "svrg"])
@pytest.mark.parametrize("fit", fits())
def test_every_loss_converges(method, fit):
    problem = pk.Problem(*fits()[fit], pk.prox("l1", 0.03))
    result = pk.solve(problem, method)
    assert result.converged
    assert result.value == pytest.approx(pk.solve(problem, "fista").value, rel=1e-7)


@attrs.frozen
class Distances:
    """A user's sum over rows that is no loss on a matrix: Σ √(1 + ‖x − pointᵢ‖²)."""

    points: np.ndarray

    @property
    def rows(self):
        return len(self.points)

    def take_rows(self, rows):
        return Distances(self.points[rows])

    def _lengths(self, x):
        return np.sqrt(1 + ((x - self.points) ** 2).sum(axis=1))

    def value(self, x):
        return self._lengths(x).sum()

    def gradient(self, x):
        return (1 / self._lengths(x)) @ (x - self.points)


def test_a_users_sum_over_rows():
    problem = pk.Problem(Distances(X + 1), PlainL1(0.5), shape=9)
    assert_allclose(pk.solve(problem, "svrg").x, pk.solve(problem, "fista").x, atol=1e-6)
    with pytest.raises(pk.InputError, match=r"not a loss on a matrix.*svrg"):
        pk.solve(problem, "saga")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(4))
def test_one_informative_row(method, seed):
    lone = np.eye(10, 1)
    result = pk.solve(pk.problem("lasso", lone, 5 * lone[:, 0], 0.1), method, seed=seed)
    assert result.converged
    assert_allclose(result.x, [4], atol=1e-3)


def test_plain_steps_at_a_given_batch_size_cool_down():
    problem = pk.problem("lasso", X, Y, 0.05)
    run = states(problem, "stochastic_prox", 300, batch_size=4)
    assert {state.batch_size for state in run} == {4}
    assert run[-1].step < run[0].step / 8
    assert problem.value(run[-1].x) == pytest.approx(pk.solve(problem).value, rel=1e-3)


def test_a_huge_sparse_problem_costs_only_its_nonzeros():
    n = 100_000  # a dense step for each row would be ten billion operations an epoch
    problem = pk.problem("lasso", scipy.sparse.eye_array(n, format="csr"), np.full(n, 3.0), 1 / n)
    assert_allclose(pk.solve(problem, "saga").x, 2, atol=1e-2)


def test_bad_options_are_named():
    problem = pk.problem("lasso", X, Y, 0.05)
    for option, value in [("batch_size", 0), ("seed", -1), ("seed", 0.5), ("step", "polyak")]:
        with pytest.raises(pk.InputError, match=option):
            pk.solve(problem, "saga", **{option: value})
    with pytest.raises(pk.InputError, match="sum over rows"):
        pk.solve(pk.Problem(Smooth(np.sum, np.ones_like), shape=2), "svrg")
