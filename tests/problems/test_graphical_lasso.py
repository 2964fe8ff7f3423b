import json

import numpy as np
import pytest

import proxkit as pk

METHODS = ["auto", "admm"]


def sample_covariance(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return np.cov((rng.standard_normal((rows, columns)) + rng.standard_normal((rows, 1))).T)


@pytest.mark.parametrize("method", METHODS)
def test_published_results(method, shared_data):
    for case in json.loads((shared_data / "expected" / "glasso_iris.json").read_text()):
        result = pk.solve(pk.problem("graphical_lasso", case["S"], case["lam"]), method)
        np.testing.assert_allclose(result.x, case["precision"], rtol=1e-3, atol=1e-3)
        np.testing.assert_allclose(result.covariance, case["covariance"], atol=1e-3)
        np.testing.assert_array_equal(result.x == 0, np.equal(case["precision"], 0))


@pytest.mark.parametrize("method", METHODS)
def test_a_singular_covariance(method):
    result = pk.solve(pk.problem("graphical_lasso", np.ones((2, 2)), 0.01), method)
    np.testing.assert_allclose(result.x, [[50.2513, -49.7487], [-49.7487, 50.2513]], rtol=1e-4)


@pytest.mark.parametrize("method", [*METHODS, "fista"])
@pytest.mark.parametrize("S", [np.ones((2, 2)), sample_covariance(8, 30)])
def test_an_early_stop_is_symmetric_positive_definite(method, S):
    for count in (1, 2, 3, 5):
        x = pk.solve(pk.problem("graphical_lasso", S, 0.01), method, tol=0, max_iter=count).x
        np.testing.assert_array_equal(x, x.T)
        assert np.linalg.eigvalsh(x)[0] > 0


@pytest.mark.parametrize(("rows", "columns", "lam"), [(200, 130, 0.1), (10, 25, 0.005)])
def test_optimality_conditions(rows, columns, lam):
    S = sample_covariance(rows, columns)
    result = pk.solve(pk.problem("graphical_lasso", S, lam), tol=1e-12)
    slopes, signs = np.linalg.inv(result.x) - S, np.sign(result.x) - np.eye(columns)
    np.testing.assert_allclose(slopes[result.x != 0], lam * signs[result.x != 0], atol=1e-5)
    assert np.abs(slopes).max() <= lam + 1e-5


@pytest.mark.parametrize("size", [1e-12, 1e12])
def test_rescaling(size):
    S = sample_covariance(20, 8)
    plain, scaled = (pk.solve(pk.problem("graphical_lasso", c * S, c * 0.1)).x for c in (1, size))
    np.testing.assert_allclose(size * scaled, plain, atol=1e-4)


def test_a_method_without_duals_is_certified_too():
    problem = pk.problem("graphical_lasso", sample_covariance(20, 8), 0.1)
    result = pk.solve(problem, "fista")
    assert result.certificate.kind == "duality gap"
    assert result.value == pytest.approx(pk.solve(problem).value, abs=1e-7)


def test_single_precision_and_one_variable():
    S = sample_covariance(20, 8)
    single = pk.solve(pk.problem("graphical_lasso", np.float32(S), 0.1)).x
    assert single.dtype == np.float32
    np.testing.assert_allclose(single, pk.solve(pk.problem("graphical_lasso", S, 0.1)).x, atol=1e-2)
    np.testing.assert_allclose(pk.solve(pk.problem("graphical_lasso", [[4]], 0.1)).x, 0.25)


@pytest.mark.parametrize(
    ("S", "lam", "cause"),
    [
        (np.diag([1, -2]), 0.1, r"S\[1, 1\].*no minimiser"),
        (np.diag([1, 0]), 0.1, r"S\[1, 1\].*no minimiser"),
        (np.ones((2, 2)), 0, "singular.*no minimiser"),
        (sample_covariance(5, 8), 0, "singular.*no minimiser"),
        ([[1, 2], [2, 1]], 0.1, "semidefinite"),
        ([[1, 0.5], [0, 1]], 0.1, "symmetric"),
        (np.ones((2, 3)), 0.1, "square"),
    ],
)
def test_a_bad_covariance_is_refused(S, lam, cause):
    with pytest.raises(pk.InputError, match=cause):
        pk.problem("graphical_lasso", S, lam)
