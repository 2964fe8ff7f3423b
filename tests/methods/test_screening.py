"""Screening discards much, and never an entry that a solution uses."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import proxkit as pk
from methods.cases import PlainL1, regression

X, Y = regression(rows=25, columns=60)
LARGEST = np.abs(X.T @ Y).max()


@pytest.mark.parametrize("share", [0.3, 0.7, 0.8, 0.95])
def test_safe_is_the_published_rule(share):
    lam = share * LARGEST
    expected = np.abs(X.T @ Y) + np.linalg.norm(X, axis=0) * np.linalg.norm(Y) * (1 - share) < lam
    summed = pk.Problem(pk.objective("least_squares", X, Y, reduction="sum"), pk.prox("l1", lam))
    assert_array_equal(pk.screening.safe(summed), expected)
    assert_array_equal(pk.screening.safe(pk.problem("lasso", X, Y, lam / 25)), expected)
    assert np.all(pk.screening.gap_safe(summed) >= expected)


def test_everything_goes_above_the_largest_lam():
    assert pk.screening.safe(pk.problem("lasso", X, Y, 1.001 * LARGEST / 25)).all()


def problems(lam):
    weights = np.r_[0, np.inf, np.linspace(0.5, 2, 58)]
    return [
        pk.problem("lasso", X, Y, lam),
        pk.problem("lasso", np.c_[X, X[:, 0]], 1e6 + Y, lam, intercept=True),
        pk.problem("lasso", scipy.sparse.csr_array(X), Y, lam, weights, positive=True),
        pk.problem("lasso", X, np.c_[Y, Y[::-1]], lam, sample_weight=np.arange(25)),
        pk.problem("elastic_net", X, Y, lam, 0.7),
        pk.problem("huber_regression", X, Y, 1.0, lam / 3),
        pk.problem("sparse_logistic", X, Y > 0, lam / 5, intercept=True),
        pk.problem("sparse_multinomial", X, np.digitize(Y, [-1, 1]), lam / 6),
    ]


@given(kind=st.integers(0, 7), lam=st.floats(0.2, 2), sweeps=st.integers(0, 60))
def test_no_active_entry_is_dropped(kind, lam, sweeps):
    problem = problems(lam)[kind]
    solution = pk.solve(problem, "panoc", tol=1e-9)
    rough = pk.solve(problem, "fista", tol=0, max_iter=sweeps)
    masks = [
        pk.screening.safe(problem),
        *(pk.screening.gap_safe(problem, x) for x in (rough, solution.x)),
    ]
    for mask in masks:
        assert mask.shape == solution.x.shape
        assert not solution.x[mask].any()
    assert masks[-1].sum() >= 0.7 * np.sum(solution.x == 0)


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ((pk.objective("least_squares", X, Y), PlainL1(1.0)), "penalty on single entries"),
        ((pk.objective("squared_distance", Y), pk.prox("l1", 1.0)), "data-fit"),
        ((pk.objective("poisson", X, Y**2), pk.prox("l1", 1.0)), "Lipschitz"),
    ],
)
def test_other_problems_are_refused(terms, cause):
    with pytest.raises(pk.InputError, match=cause):
        pk.screening.safe(pk.Problem(*terms))
