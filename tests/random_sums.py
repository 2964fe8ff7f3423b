"""Seeded sums of two to four terms, each written for proxkit and for cvxpy."""

import cvxpy as cp
import numpy as np

import proxkit as pk
from truth import conic_minimum


def _losses(rng, x, n):
    rows = int(rng.integers(n // 2, 4 * n))
    X = rng.standard_normal((rows, n))
    y = X @ rng.standard_normal(n) + rng.standard_normal(rows)
    signs, a = np.sign(y), 2 * rng.standard_normal(n)
    margins = cp.multiply(signs, X @ x)
    return {
        "least_squares": (
            pk.objective("least_squares", X, y),
            cp.sum_squares(X @ x - y) / 2 / rows,
        ),
        "logistic": (pk.objective("logistic", X, signs), cp.sum(cp.logistic(-margins)) / rows),
        "huber": (pk.objective("huber", X, y, 1.0), cp.sum(cp.huber(X @ x - y)) / 2 / rows),
        "distance": (pk.objective("squared_distance", a), cp.sum_squares(x - a) / 2),
        "quadratic": (
            pk.objective("quadratic", X.T @ X / rows + np.eye(n) / 10, a),
            cp.sum_squares(X @ x) / 2 / rows + cp.sum_squares(x) / 20 + a @ x,
        ),
        "absolute": (pk.compose(pk.prox("l1", 1 / rows), X, -y), cp.norm1(X @ x - y) / rows),
        "chebyshev": (pk.compose(pk.prox("linf", 1.0), X, -y), cp.norm_inf(X @ x - y)),
        "root": (pk.compose(pk.prox("l2", 0.3), X, -y), 0.3 * cp.norm2(X @ x - y)),
        "hinge": (pk.compose(pk.prox("hinge", 0.1, signs), X), 0.1 * cp.sum(cp.pos(1 - margins))),
    }


def _penalties(rng, x, n):
    lam = float(10 ** rng.uniform(-2, -0.3))
    B, c = rng.standard_normal((n // 2, n)), rng.standard_normal(n // 2)
    C = rng.standard_normal((3, n // 2))
    groups = [list(range(i, min(i + 3, n))) for i in range(0, n, 3)]
    nested = pk.compose(pk.scale(pk.compose(pk.prox("l1", lam), C, np.ones(3)), 2), B, c)
    bends = pk.compose(pk.prox("l1", lam), pk.operator("difference", (n,), order=2))
    return {
        "l1": (pk.prox("l1", lam), lam * cp.norm1(x)),
        "l2": (pk.prox("l2", lam), lam * cp.norm2(x)),
        "linf": (pk.prox("linf", lam), lam * cp.norm_inf(x)),
        "ridge": (pk.prox("squared_l2", lam), lam / 2 * cp.sum_squares(x)),
        "tv1d": (pk.prox("tv1d", lam), lam * cp.norm1(cp.diff(x))),
        "groups": (pk.prox("group_l2", lam, groups), lam * sum(cp.norm2(x[g]) for g in groups)),
        "bends": (bends, lam * cp.norm1(cp.diff(x, 2))),
        "mapped_l1": (pk.compose(pk.prox("l1", lam), B, c), lam * cp.norm1(B @ x + c)),
        "nested": (nested, 2 * lam * cp.norm1(C @ (B @ x + c) + 1)),
    }


def _sets(rng, x, n):
    inside = rng.dirichlet(np.ones(n))  # a point that all the sets share
    A, a = rng.standard_normal((n // 3, n)), rng.standard_normal(n)
    G = rng.standard_normal((n, n))
    h = G @ inside + rng.uniform(0.1, 1, n)
    return {
        "box": (pk.prox("box", -0.3, 1.0), [x >= -0.3, x <= 1]),
        "nonnegative": (pk.prox("nonnegative"), [x >= 0]),
        "simplex": (pk.prox("simplex"), [x >= 0, cp.sum(x) == 1]),
        "l2_ball": (pk.prox("l2_ball", 1.2), [cp.norm2(x) <= 1.2]),
        "l1_ball": (pk.prox("l1_ball", 2.0), [cp.norm1(x) <= 2]),
        "affine": (pk.prox("affine", A, A @ inside), [A @ x == A @ inside]),
        "halfspace": (pk.prox("halfspace", a, a @ inside + 0.1), [a @ x <= a @ inside + 0.1]),
        "polyhedron": (pk.compose(pk.prox("nonnegative"), -G, h), [G @ x <= h]),
    }


def random_sum(seed, largest=25):
    """A problem, its optimal value by the conic solver, and the names of its terms."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(6, largest))
    x = cp.Variable(n)
    losses, others = _losses(rng, x, n), _penalties(rng, x, n) | _sets(rng, x, n)
    names = [rng.choice(list(losses)), *rng.choice(list(others), rng.integers(1, 4), replace=False)]
    if names[0] == "logistic" and not {"l1", "l2", "ridge", "box", "simplex"} & set(names):
        names[1] = "ridge"  # or separable data would leave no minimiser
    terms, written = zip(*((losses | others)[name] for name in names), strict=True)
    constraints = [c for part in written if isinstance(part, list) for c in part]
    objective = sum(part for part in written if not isinstance(part, list))
    return pk.Problem(*terms, shape=n), conic_minimum(objective, constraints), "+".join(names)
