"""Each convex prox beside a data-fit term, solved to a certificate and compared with cvxpy."""

import cvxpy as cp
import numpy as np
import pytest

import proxkit as pk
from prox.cases import CONVEX, NONCONVEX, each
from truth import conic_minimum


def regression(case):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((30, case.shape[0]))
    return X, X @ case.draw(7, 2.0) + rng.standard_normal((30, *case.shape[1:]))


@each(CONVEX)
@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
def test_a_certified_solution_is_optimal(case):
    (X, y), x = regression(case), cp.Variable(case.shape)
    objective, constraints = case.statement(x)
    least = conic_minimum(cp.sum_squares(X @ x - y) / 60 + objective, constraints)
    result = pk.solve(pk.Problem(pk.objective("least_squares", X, y), case.build()))
    assert result.converged
    assert result.value == pytest.approx(least, abs=1e-6)


@each(NONCONVEX)
def test_a_nonconvex_solution_claims_only_stationarity(case):
    X, y = regression(case)
    result = pk.solve(pk.Problem(pk.objective("least_squares", X, y), case.build()))
    assert result.converged and not result.certificate.proves_optimality
