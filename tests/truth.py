"""Independent answers that the tests compare against."""

import cvxpy as cp
import numpy as np

# A Lasso with orthogonal columns: at lam = 0.5 its solution is [2.5, -0.5].
H = np.array([[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]])
Y0 = H @ [3.0, -1.0]


def conic_minimum(objective, constraints=()):
    """The optimal value by Clarabel, solved tightly. The variables then hold a minimiser."""
    problem = cp.Problem(cp.Minimize(objective), list(constraints))
    problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
    assert problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE), problem.status
    return problem.value
