"""The reference solutions, each composed from the framework."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import attrs
import numpy as np

import proxkit as pk
from proxkit.arrays import Array

Record = dict[str, Any]


def gradient_quadratic(A: Array, b: Array, x: Array) -> Array:
    return pk.objective("quadratic", A, b).gradient(x)


def gradient_least_squares(X: Array, y: Array, w: Array) -> Array:
    return pk.objective("least_squares", X, y).gradient(w)


def gradient_ridge(X: Array, y: Array, w: Array, lam: float) -> Array:
    return pk.problem("ridge", X, y, lam).smooth.gradient(w)


def gradient_smooth_2d(x: Array, y: Array, lam: float) -> Array:
    return pk.problem("smooth_denoise", y, lam).smooth.gradient(x)


def check_convexity_quadratic(A: Array) -> tuple[bool, float]:
    return pk.objective("quadratic", A).convex, -pk.prox("max_eigenvalue").value(-A)


def lipschitz_constant_least_squares(X: Array) -> float:
    # The exact norm: a term's own `lipschitz` may be only a bound.
    return float(pk.prox("spectral", 1.0).value(X) ** 2 / len(X))


def gradient_descent_quadratic(A: Array, b: Array, x0: Array, lr: float, num_iters: int) -> Record:
    f = pk.objective("quadratic", A, b)
    states = pk.iterate(pk.Problem(f), "gradient_descent", x0=x0, step=lr)
    points = [x0, *(state.x for state in islice(states, num_iters))]
    values = [f.value(x) for x in points]
    return {
        "x_final": points[-1],
        "f_final": values[-1],
        "trajectory": points,
        "objectives": values,
    }


def solve_ridge_closed_form(X: Array, y: Array, lam: float) -> Array:
    fit = pk.objective("least_squares", X, y)
    if lam > 0:
        return fit.prox(np.zeros(X.shape[1]), 1 / lam)
    return pk.solve(pk.Problem(fit), "prox_newton", tol=1e-13).x


def solve_ridge_gd(
    X: Array,
    y: Array,
    lam: float,
    lr: float | None = None,
    num_iters: int = 1000,
    tol: float = 1e-8,
) -> Record:
    problem, w = pk.problem("ridge", X, y, lam), np.zeros(X.shape[1])
    step = lr or 1 / (lipschitz_constant_least_squares(X) + lam)
    states, f = pk.iterate(problem, "gradient_descent", x0=w, step=step), problem.smooth
    values: list[float] = []
    while not (converged := np.linalg.norm(f.gradient(w)) < tol) and len(values) < num_iters:
        w = next(states).x
        values.append(f.value(w))
    return {"w": w, "num_iters": len(values), "converged": converged, "objectives": values}


def compose_and_gradient(
    A: Array, x: Array, b: Array, delta: float, lam: float, H: int, W: int
) -> tuple[Array, float]:
    import torch

    from proxkit.torch import HuberLoss, LogSumExp, SmoothPenalty2D

    u = torch.tensor(x, requires_grad=True)
    parts: list[tuple[Any, ...]] = [
        (HuberLoss, torch.tensor(A) @ u + torch.tensor(b), delta),
        (LogSumExp, u),
        (SmoothPenalty2D, u[: H * W].reshape(H, W), lam),
    ]
    total = torch.stack([function.apply(*arguments) for function, *arguments in parts]).sum()
    return torch.autograd.grad(total, u)[0].numpy(), total.item()


def soft_threshold(v: Array, threshold: float) -> Array:
    return pk.prox("l1", threshold).prox(v, 1.0)


def lasso_proximal_gd(
    X: Array,
    y: Array,
    lam: float,
    lr: float | None = None,
    num_iters: int = 1000,
    tol: float = 1e-6,
    w_init: Array | None = None,
) -> Record:
    problem = pk.problem("lasso", X, y, lam)
    w = np.zeros(X.shape[1]) if w_init is None else w_init
    states = pk.iterate(problem, "ista", x0=w, step=lr or 1 / lipschitz_constant_least_squares(X))
    values: list[float] = []
    converged = False
    while not converged and len(values) < num_iters:
        values.append(problem.value(w))
        previous, w = w, next(states).x
        converged = np.abs(w - previous).max() < tol
    return {"w": w, "objective": values, "num_iters": len(values), "converged": converged}


def solve_lmo_gurobi(grad: Array, A: Any, b: Any, E: Any, d: Any, lb: Any, ub: Any) -> Array:
    region = pk.lmo("gurobi", A, b, E, d, lb, ub)
    try:
        return region.lmo(grad)
    finally:
        region.close()


@attrs.frozen
class _Oracle:
    """A set that is searched through the homework's own oracle."""

    constraints: tuple[Array | None, ...]

    def lmo(self, direction: Array) -> Array:
        return solve_lmo_gurobi(direction, *self.constraints)

    def contains(self, x: Array, tol: float) -> bool:
        return bool(pk.lmo("highs", *self.constraints).contains(x, tol))


def frank_wolfe(
    f: Callable[[Array], float],
    grad_f: Callable[[Array], Array],
    A: Any,
    b: Any,
    E: Any,
    d: Any,
    lb: Any,
    ub: Any,
    x0: Array,
    num_iters: int = 100,
) -> Record:
    problem = pk.Problem(pk.objective("function", f, grad_f), _Oracle((A, b, E, d, lb, ub)))
    points = textbook_frank_wolfe(problem, x0, num_iters)
    return {"x": points[-1], "f": [f(x) for x in points]}


def textbook_frank_wolfe(problem: pk.Problem, x0: Array, num_iters: int) -> list[Array]:
    states = pk.iterate(problem, "frank_wolfe", x0=x0, step="open_loop")
    return [x0, *(state.x for state in islice(states, num_iters))]


def check_feasible(
    x: Array, A: Any, b: Any, E: Any, d: Any, lb: Any, ub: Any, tol: float = 1e-8
) -> bool:
    # The framework's own test is relative to the data's scale, and this one is absolute.
    return bool(violation(x, A, b, E, d, lb, ub) <= tol)


def violation(x: Any, A: Any, b: Any, E: Any, d: Any, lb: Any, ub: Any) -> float:
    """The most by which `x` misses a constraint."""
    misses = [
        0 if A is None else A @ x - b,
        0 if E is None else abs(E @ x - d),
        0 if lb is None else lb - x,
        0 if ub is None else x - ub,
    ]
    return float(max(np.max(miss, initial=0) for miss in misses))
