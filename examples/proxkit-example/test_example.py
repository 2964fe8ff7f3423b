"""The package's own tests. They find it through the registry, so it must be installed."""

import numpy as np

import proxkit as pk


def test_the_terms_conform():
    assert pk.check(pk.prox("dead_zone", lam=0.5))
    assert pk.check(pk.objective("log_cosh"))


def test_the_problem_has_its_known_solution():
    result = pk.solve(pk.problem("tolerant_regression", np.eye(3), [2.0, 0.05, -0.2], lam=0.1))
    assert result.converged
    np.testing.assert_allclose(result.x, [2 - np.arctanh(0.3), 0.05, -0.1], atol=1e-6)
