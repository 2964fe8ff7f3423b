"""Checks of what a result claims, against a known minimum."""

import warnings

import pytest

import proxkit as pk
from proxkit.selection import survey


def assert_optimal(result, minimum, accuracy=2e-7):
    assert result.converged, result
    assert result.value == pytest.approx(minimum, rel=accuracy, abs=accuracy), result
    assert result.infeasibility <= accuracy, result


def assert_no_wrong_claim(problem, minimum):
    """Every method that accepts the problem is right, or says that it did not converge."""
    for name, verdict in survey(problem).items():
        if verdict.score > 0:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pk.ConvergenceWarning)
                result = pk.solve(problem, name, max_iter=300)
            if result.converged:
                assert_optimal(result, minimum, 1e-6)
