"""Inputs on which solvers are known to go wrong, for every algorithm that takes a Lasso."""

import pickle
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import aslinearoperator

import proxkit as pk
from proxkit.regression import regression
from proxkit.selection import survey
from truth import Y0, H

SLOW = {"subgradient", "stochastic_prox"}
ACCEPTING = [n for n, fit in survey(pk.problem("lasso", H, Y0, 0.5)).items() if fit.score > 0]
ALGORITHMS = ["auto", *sorted(set(ACCEPTING) - SLOW)]
every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)


def solved(algorithm, X=H, y=Y0, lam=0.5, **options):
    result = pk.solve(pk.problem("lasso", X, y, lam, **options), algorithm)
    assert result.converged
    assert np.isfinite(result.value)
    assert 0 <= result.certificate.value <= result.tol
    return result


@every_algorithm
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_rescaled_data_gives_the_same_solution(algorithm, scale):
    result = solved(algorithm, scale * H, scale * Y0, 0.5 * scale**2)
    assert result.x == pytest.approx([2.5, -0.5], abs=1e-3)


@pytest.mark.parametrize("algorithm", ["auto", *ACCEPTING])
def test_badly_scaled_columns_are_right_or_unconverged(algorithm):
    problem = pk.problem("lasso", H * [1e4, 1e-2], Y0, 1e-3)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pk.ConvergenceWarning)
        result = pk.solve(problem, algorithm, max_iter=300)
    assert result.converged or algorithm != "auto"
    assert not result.converged or result.x == pytest.approx([3e-4, -90], rel=1e-3)


@every_algorithm
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"weights": [0, 1]}, [3, -0.5]),
        ({"weights": [0, 0]}, [3, -1]),
        ({"lam": 0}, [3, -1]),
        ({"weights": [np.inf, 1]}, [0, -0.5]),
        ({"weights": [np.inf, 1], "lam": 0}, [0, -1]),
        ({"positive": True}, [2.5, 0]),
        ({"positive": True, "lam": 0}, [3, 0]),
        ({"lam": 1e-13}, [3, -1]),
        ({"lam": 3}, [0, 0]),
        ({"sample_weight": [50, 1, 1, 1]}, [167 / 106, 0]),
        ({"sample_weight": [1, 1, 0, 0]}, [2.5, -0.5]),
        ({"y": np.full(4, 7.0), "intercept": True}, [0, 0, 7]),
        ({"y": np.zeros(4)}, [0, 0]),
    ],
)
def test_edge_penalties(algorithm, options, expected):
    assert solved(algorithm, **options).x == pytest.approx(expected, abs=1e-3)


def test_a_constant_response_is_fitted_at_once():
    problem = pk.problem("lasso", H, np.full(4, 7.0), 0.5, intercept=True)
    assert pk.solve(problem).iterations == 1
    path = pk.path(problem)
    assert path.converged
    assert np.all(path.lams == 0)
    assert path.x == pytest.approx(np.tile([0, 0, 7], (100, 1)))


def test_a_path_with_an_intercept_starts_at_exact_zeros():
    path = pk.path(pk.problem("lasso", H + 5, Y0 + 10, 0.5, intercept=True))
    assert path.lams[0] == pytest.approx(3)
    assert list(path.x[0, :2]) == [0, 0]
    assert path.x[0, 2] == pytest.approx(10)
    assert path.x[1, 0] > 0


@pytest.mark.parametrize("offset", [1e3, 1e6, 1e9])
def test_an_offset_in_y_does_not_loosen_the_tolerance(offset):
    result = solved("auto", y=Y0 + offset, intercept=True)
    assert result.x - [0, 0, offset] == pytest.approx([2.5, -0.5, 0], abs=1e-5)


def test_columns_far_from_zero_with_an_intercept():
    result = solved("auto", H + 1e6, intercept=True)
    assert result.x[:2] == pytest.approx([2.5, -0.5], abs=1e-4)


@every_algorithm
def test_zero_and_constant_columns_get_no_weight(algorithm):
    X = np.column_stack([H, np.zeros(4), np.full(4, 2.0)])
    result = solved(algorithm, X, Y0 + 1, intercept=True)
    assert result.x == pytest.approx([2.5, -0.5, 0, 0, 1], abs=1e-3)


@every_algorithm
def test_a_repeated_column(algorithm):
    assert solved(algorithm, H[:, [0, 0, 1]]).value == pytest.approx(1.75)


@pytest.mark.parametrize("kind", [np.uint8, list, pd.DataFrame])
def test_other_types_are_read_as_floats(kind):
    X = np.array([[200], [100]], np.uint8)
    X = {np.uint8: X, list: X.tolist(), pd.DataFrame: pd.DataFrame(X)}[kind]
    assert solved("auto", X, pd.Series([2, 1]), 50).x == pytest.approx([0.008])


def test_booleans_and_a_column_of_targets():
    expected = solved("auto", (H > 0).astype(float)).x
    result = solved("auto", H > 0, Y0[:, None])
    assert result.x.shape == (2,)
    assert list(result.x) == list(expected)


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("family", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil"])
def test_sparse_formats(layout, family, index):
    X = getattr(sp, f"{layout}_{family}")(H.astype(int))
    if layout in ("csr", "csc"):
        X.indices, X.indptr = X.indices.astype(index), X.indptr.astype(index)
    assert solved("auto", X, Y0 + 2, intercept=True).x == pytest.approx([2.5, -0.5, 2])


def test_a_matrix_free_operator_with_an_intercept():
    result = solved("auto", aslinearoperator(H + 1), Y0, intercept=True)
    assert result.certificate.kind == "duality gap"
    assert result.x == pytest.approx([2.5, -0.5, -2], abs=1e-3)


@every_algorithm
def test_inputs_are_never_changed(algorithm, tmp_path):
    np.save(tmp_path / "X.npy", H)
    y, x0 = Y0.copy(), np.ones(2)
    y.flags.writeable = x0.flags.writeable = False
    unsorted = sp.csr_array((H[:, ::-1].ravel(), [1, 0] * 4, np.arange(5) * 2), shape=(4, 2))
    buffers = unsorted.data.copy(), unsorted.indices.copy()
    for X in (np.load(tmp_path / "X.npy", mmap_mode="r"), unsorted):
        result = pk.solve(pk.problem("lasso", X, y, 0.5), algorithm, x0=x0)
        assert result.x == pytest.approx([2.5, -0.5], abs=1e-3)
    assert np.array_equal(unsorted.data, buffers[0])
    assert np.array_equal(unsorted.indices, buffers[1])


def test_a_plugin_that_returns_its_argument_does_not_alias_x0():
    class Nothing:
        def value(self, x):
            return 0.0

        def prox(self, v, step):
            return v

    x0 = np.array([3.0, -1.0])
    result = pk.solve(pk.Problem(pk.objective("least_squares", H, Y0), Nothing()), x0=x0)
    result.x[:] = 0
    assert list(x0) == [3, -1]


def with_entry(array, index, value):
    changed = array.copy()
    changed[index] = value
    return changed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": with_entry(H, (2, 1), np.nan)}, r"X\[2, 1\] is nan"),
        ({"X": with_entry(np.ones((4, 20_000)), (3, 777), -np.inf)}, r"X\[3, 777\] is -inf"),
        ({"X": sp.csr_array(with_entry(H, (1, 0), np.inf))}, r"X\[1, 0\] is inf"),
        ({"y": with_entry(Y0, 3, np.inf)}, r"y\[3\] is inf"),
        ({"X": H[:0], "y": Y0[:0]}, "is empty"),
        ({"y": Y0[:3]}, "X has 4 rows, but y has 3"),
        ({"X": H[:, 0]}, "X must have 2 dimensions"),
        ({"X": H * 1j}, "X is complex"),
        ({"X": [["a", "b"]] * 4}, "X must be an array of numbers"),
        ({"lam": -1}, "lam must be nonnegative"),
        ({"lam": np.nan}, "lam must be a finite number"),
        ({"weights": [1, -1]}, r"weights\[1\] is -1"),
        ({"weights": [1, 1, 1]}, "weights has shape"),
        ({"weights": [1, 1, 1], "intercept": True}, "weights has shape"),
        ({"sample_weight": [1, 1]}, "sample_weight has shape"),
        ({"sample_weight": [0, 0, 0, 0]}, "sample_weight is zero"),
        ({"intercept": "False"}, "intercept must be True or False"),
        ({"intercep": True}, "Did you mean 'intercept'"),
    ],
)
def test_bad_data_is_named(arguments, message):
    with pytest.raises(pk.ProxkitError, match=message):
        pk.problem("lasso", **({"X": H, "y": Y0, "lam": 0.5} | arguments))


def test_the_lipschitz_constant_when_ones_are_in_the_null_space():
    X = np.array([[1.0, -1.0], [2.0, -2.0]])
    assert pk.objective("least_squares", X, [0, 0]).lipschitz() == pytest.approx(5, rel=1e-12)


@every_algorithm
def test_a_solved_problem_pickles_and_solves_alike(algorithm):
    problem = pk.problem("lasso", H + 1, Y0, 0.5, weights=[1, 2], intercept=True)
    first = pk.solve(problem, algorithm)
    again = pk.solve(pickle.loads(pickle.dumps(problem)), algorithm)
    assert np.array_equal(first.x, again.x)
    assert pickle.loads(pickle.dumps(first)).value == first.value


LOPSIDED, FAR = H * [1e-3, 1e6], np.array([3e3, -1e-6])


class Squares:
    """A loss that gives neither its curvature nor its conjugate."""

    def value(self, z):
        return z @ z / 8

    def gradient(self, z):
        return z / 4


def in_other_units(size):
    """Σ (unitᵢ·xᵢ − 1)² / 2, with one unit far below the rest."""
    units = np.r_[np.geomspace(1e5, 1e6, size - 1), 1e-4]
    value, gradient = lambda x: np.sum((units * x - 1) ** 2) / 2, lambda x: units * (units * x - 1)
    return pk.Problem(pk.objective("function", value, gradient), shape=size), 1 / units


FIT = pk.objective("least_squares", LOPSIDED, Y0)
BADLY_SCALED = {
    "two fits": (pk.Problem(FIT, pk.objective("huber", LOPSIDED, Y0, 9.0)), FAR),
    "two fits and l1": (pk.Problem(FIT, FIT, pk.prox("l1", 2e-4)), [2900, -1e-6]),
    "two fits and mcp": (pk.Problem(FIT, FIT, pk.prox("mcp", 1e-9)), FAR),
    "a quadratic": (
        pk.Problem(pk.objective("quadratic", np.diag([1e-6, 1e12]), [-3e-3, 1e6])),
        FAR,
    ),
    "a plain loss": (pk.Problem(pk.compose(Squares(), LOPSIDED, -Y0)), FAR),
    "matrix-free": (pk.Problem(pk.compose(Squares(), aslinearoperator(LOPSIDED), -Y0)), FAR),
    "a black box": in_other_units(200),
}


@pytest.mark.filterwarnings("ignore::proxkit.ConvergenceWarning")
@pytest.mark.parametrize("algorithm", ["auto", "fista", "admm"])
@pytest.mark.parametrize("name", BADLY_SCALED)
def test_an_entry_in_small_units_is_right_or_unconverged(name, algorithm):
    problem, solution = BADLY_SCALED[name]
    result = pk.solve(problem, algorithm, max_iter=10 if algorithm == "admm" else 300)
    assert not result.converged or result.x == pytest.approx(solution, rel=1e-3)


@pytest.mark.parametrize("name", BADLY_SCALED)
def test_a_badly_scaled_solution_is_certified(name):
    problem, solution = BADLY_SCALED[name]
    assert pk.solve(problem, "fista", x0=solution, max_iter=0).converged


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        (lambda: pk.solve(FIT), r"pk\.Problem\(loss"),
        (lambda: pk.Problem([FIT, FIT]), r"Problem\(\*terms"),
        (lambda: pk.Problem(pk.Problem(FIT), FIT), r"\*problem\.terms"),
        (lambda: pk.Problem(FIT).value(np.ones(3)), r"x has shape \(3,\)"),
        (lambda: pk.objective("l1", 0.1), "of the kind prox"),
        (lambda: pk.solve(pk.Problem(FIT, SimpleNamespace(value=sum, prox=abs))), "pk.check"),
        (lambda: pk.compare(pk.Problem(FIT), ["fista", "admm"], step=0.1), "For admm"),
    ],
)
def test_a_common_slip_gets_advice(slip, advice):
    with pytest.raises(pk.ProxkitError, match=advice):
        slip()


def test_a_problem_is_valued_at_a_list():
    assert pk.problem("lasso", H, Y0, 0.5).value([2.5, -0.5]) == 1.75


@pytest.mark.parametrize("seed", range(12))
def test_single_precision_meets_its_own_tolerance_on_a_residual(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((40, 7)) * 10 ** rng.uniform(-1, 1, 7), rng.standard_normal(40)

    def solution(X):
        fits = pk.objective("huber", X, y, 0.3), pk.objective("least_squares", X[:9], y[:9])
        return pk.solve(pk.Problem(*fits, pk.prox("berhu", 0.1)))

    single = solution(X.astype(np.float32))
    assert single.converged and single.x == pytest.approx(solution(X).x, abs=2e-3)


def with_plain_l1(loss, X, y, lam):
    l1 = pk.prox("l1", lam)
    plain = SimpleNamespace(value=l1.value, prox=l1.prox, separable=True)
    return regression(pk.objective(loss, X, y), plain, intercept=True)


@pytest.mark.parametrize(
    ("loss", "X", "y", "intercept"),
    [
        ("least_squares", H + 0.3, np.full(4, 0.7), 0.7),
        ("poisson", np.zeros((7, 2)), np.arange(7), np.log(3)),
        ("huber", np.zeros((3, 2)), [0.1, 0.3, 0.7], 1.1 / 3),
    ],
)
def test_an_intercept_that_explains_everything_is_certified(loss, X, y, intercept):
    result = pk.solve(with_plain_l1(loss, X, y, 0.1))
    assert result.converged and result.x == pytest.approx([0, 0, intercept])


def test_short_columns_beside_a_large_intercept_are_not_round_off():
    result = pk.solve(with_plain_l1("least_squares", 1e-12 * H, Y0 + 1e3, 0.5e-12))
    assert result.x[:2] == pytest.approx([2.5e12, -0.5e12], rel=1e-6)
