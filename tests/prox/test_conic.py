"""Each convex prox, with its conjugate and oracle, against a conic solver."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from prox.cases import CONVEX, each
from truth import conic_minimum

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


@each(CONVEX)
@pytest.mark.parametrize("step", [0.05, 1.0, 20.0])
def test_prox_and_value_agree_with_the_solver(case, step):
    term, x = case.build(), cp.Variable(case.shape)
    objective, constraints = case.statement(x)
    for v in (case.draw(int(step), 2.0), np.round(case.draw(3))):  # the second has ties and zeros
        least = conic_minimum(step * objective + cp.sum_squares(x - v) / 2, constraints)
        z = term.prox(v, step)
        assert_allclose(z, x.value, atol=5e-5)
        assert step * term.value(z) + np.sum((z - v) ** 2) / 2 == pytest.approx(least, abs=1e-7)


@each(CONVEX, having="lmo")
def test_oracle_and_conjugate_agree_with_the_solver(case):
    term, x = case.build(), cp.Variable(case.shape)
    for direction in (case.draw(0), np.round(case.draw(1)), np.zeros(case.shape)):
        least = conic_minimum(cp.sum(cp.multiply(direction, x)), case.conic(x))
        vertex = term.lmo(direction)
        assert term.contains(vertex, 1e-14)
        assert np.vdot(direction, vertex) == pytest.approx(least, abs=1e-8)
        assert term.conjugate(-direction) == pytest.approx(-least, abs=1e-8)


@each(CONVEX)
def test_conjugate_agrees_with_the_solver_at_any_point(case):
    term, x = case.build(), cp.Variable(case.shape)
    objective, constraints = case.statement(x)
    for u in (case.draw(0, 0.05), case.draw(1, 3.0)):
        if hasattr(term, "unpenalised"):
            u[np.reshape(term.unpenalised(case.shape), case.shape)] = 0
        # Solvers are unreliable at detecting an infinite supremum, so widen a box to see it grow.
        loss = objective - cp.sum(cp.multiply(u, x))
        near, far = (-conic_minimum(loss, [*constraints, cp.abs(x) <= r]) for r in (1e3, 1e4))
        expected = np.inf if far > near + 1e-2 else near
        assert term.conjugate(u) == pytest.approx(expected, rel=1e-5, abs=1e-6)
