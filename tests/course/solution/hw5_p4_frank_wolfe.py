"""Written from the handout alone."""

import gurobipy as gp
import numpy as np
from gurobipy import GRB


def solve_lmo_gurobi(grad, A, b, E, d, lb, ub):
    model = gp.Model()
    model.Params.OutputFlag = 0
    lower = -GRB.INFINITY if lb is None else lb
    s = model.addMVar(len(grad), lb=lower, ub=GRB.INFINITY if ub is None else ub)
    for rows, sense, sides in ((A, GRB.LESS_EQUAL, b), (E, GRB.EQUAL, d)):
        for i in range(0 if rows is None else len(rows)):
            model.addLConstr(gp.LinExpr(rows[i], s.tolist()), sense, sides[i])
    model.setObjective(gp.LinExpr(grad, s.tolist()), GRB.MINIMIZE)
    model.optimize()
    return s.X


def frank_wolfe(f, grad_f, A, b, E, d, lb, ub, x0, num_iters=100):
    x = x0.copy()
    values = [f(x)]
    for t in range(num_iters):
        s = solve_lmo_gurobi(grad_f(x), A, b, E, d, lb, ub)
        x += 2 / (t + 2) * (s - x)
        values.append(f(x))
    return {"x": x, "f": values}


def check_feasible(x, A, b, E, d, lb, ub, tol=1e-8):
    if A is not None and np.any(A @ x > b + tol):
        return False
    if E is not None and np.any(np.abs(E @ x - d) > tol):
        return False
    if lb is not None and np.any(x < lb - tol):
        return False
    return ub is None or np.all(x <= ub + tol)
