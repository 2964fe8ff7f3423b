"""The trust region is solved globally, and nothing less is certified."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import proxkit as pk


def assert_global(A, b, radius, result):
    """The conditions that are necessary and sufficient."""
    x, lam = result.x, result.multiplier
    size = np.linalg.norm(A, 2) + np.linalg.norm(b) / radius
    shifted = A + lam * np.eye(len(b))
    assert result.converged and result.certificate.proves_optimality
    assert lam >= 0 and np.linalg.norm(x) <= radius * (1 + 1e-12)
    assert np.linalg.eigvalsh(shifted)[0] >= -1e-12 * size
    assert np.linalg.norm(shifted @ x + b) <= 1e-11 * size * radius
    assert lam * (radius**2 - x @ x) <= 1e-11 * size * radius**2
    assert result.value == pytest.approx(x @ A @ x + 2 * b @ x, abs=1e-12 * size * radius**2)


@given(
    values=st.lists(st.sampled_from([-3.0, -1.0, 0.0, 0.5, 2.0]), min_size=1, max_size=7),
    lowest_pull=st.sampled_from([1.0, 1e-7, 1e-14, 0.0]),
    pull=st.sampled_from([0.0, 0.1, 10.0]),
    radius=st.sampled_from([1e-3, 1.0, 50.0]),
    units=st.sampled_from([1e-30, 1.0, 1e30]),
    seed=st.integers(0, 9),
)
def test_easy_hard_and_nearly_hard_cases(values, lowest_pull, pull, radius, units, seed):
    rng, values = np.random.default_rng(seed), np.array(values)
    Q = np.linalg.qr(rng.standard_normal((len(values),) * 2))[0]
    c = pull * rng.standard_normal(len(values)) * np.where(values == values.min(), lowest_pull, 1)
    A, b = units * (Q * values) @ Q.T, units * Q @ c
    assert_global(A, b, radius, pk.solve(pk.problem("trust_region", A, b, radius)))


@pytest.mark.parametrize("lowest", [-2.0, 0.0, 0.5])
@pytest.mark.parametrize("lowest_pull", [1.0, 1e-9, 0.0])
@pytest.mark.parametrize("radius", [1.0, 100.0])
@pytest.mark.parametrize("distinct", [3, 160])
def test_large_cases_whether_or_not_a_krylov_space_holds_the_answer(
    lowest, lowest_pull, radius, distinct
):
    rng, values = np.random.default_rng(0), np.resize(np.linspace(lowest, 2, distinct), 160)
    Q = np.linalg.qr(rng.standard_normal((160, 160)))[0]
    c = rng.standard_normal(160) * np.where(values == lowest, lowest_pull, 1)
    A, b = (Q * values) @ Q.T, Q @ c
    assert_global(A, b, radius, pk.solve(pk.problem("trust_region", A, b, radius)))


@pytest.mark.parametrize("layout", [np.array, scipy.sparse.csr_array])
def test_the_hard_case_by_hand(layout):
    problem = pk.problem("trust_region", layout(np.diag([-2.0, 1.0])), [0, 1.5])
    result = pk.solve(pickle.loads(pickle.dumps(problem)))
    assert result.algorithm == "eigen_trust_region"
    assert_allclose([abs(result.x[0]), result.x[1]], [0.75**0.5, -0.5])
    assert_allclose([result.multiplier, result.dual, result.value], [2, 2, -2.75])


@pytest.mark.parametrize("method", ["projected_gradient", "fista", "panoc"])
def test_a_local_minimiser_is_not_certified(method):
    problem = pk.problem("trust_region", np.diag([-2.0, 1.0]), [0.5, 0])
    with pytest.warns(pk.ConvergenceWarning):
        local = pk.solve(problem, method, x0=[0.9, 0])
    assert_allclose(local.x, [1, 0])
    found = pk.solve(problem, method, x0=[-0.5, 0.1])
    assert_allclose([found.value, found.multiplier], [-3, 2.5], rtol=1e-6)


def test_a_wide_ball_does_not_loosen_the_certificate():
    result = pk.solve(pk.problem("trust_region", np.diag([1.0, 0.0]), [-1, 0], 1e9))
    assert_allclose([*result.x, result.multiplier], [1, 0, 0])


def test_float32():
    result = pk.solve(pk.problem("trust_region", np.diag(np.float32([-2, 1])), [0.3, 1.5]))
    assert result.converged and result.x.dtype == np.float32


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones((2, 3)), [1, 1]), "square"),
        ((np.eye(2), [1, 1, 1]), "b has shape"),
        ((np.eye(2), [1, np.nan]), r"b\[1\]"),
        ((np.eye(2), [1, 1], 0), "radius"),
        ((scipy.sparse.eye_array(20_000), np.ones(20_000)), "at most 10000"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(pk.InputError, match=cause):
        pk.problem("trust_region", *arguments)
