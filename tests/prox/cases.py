"""Every vector prox, built with typical and with edge parameters, beside its conic statement."""

from collections.abc import Callable

import attrs
import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse

import proxkit as pk

N = 8
_rng = np.random.default_rng(0)
WEIGHTS = np.array([1.0, 0.0, 2.0, 0.5, 1.5, 3.0, 0.1, 1.0])
FALLING = np.array([2.0, 1.5, 1.5, 1.0, 0.7, 0.3, 0.0, 0.0])
SIGNS = np.array([1.0, -1.0, -1.0, 1.0, 1.0, -1.0, 1.0, 1.0])
LOWER = np.array([-1.0, 0.0, 0.3, -np.inf, -np.inf, 0.1, -2.0, -0.7])
UPPER = np.array([1.0, np.inf, 0.3, np.inf, -0.2, 0.4, 5.0, 0.0])
GROUPS = [[0, 5], [6, 1, 2], [4]]
NORMAL = _rng.standard_normal(N)
A = _rng.standard_normal((3, N))
A = np.vstack([A, A[0] - 2 * A[2], np.zeros(N)])
B = A @ _rng.standard_normal(N)


@attrs.frozen
class Case:
    """`conic` maps a cvxpy variable to an expression, or for a set to a list of constraints."""

    name: str
    options: dict
    conic: Callable | None = None
    shape: tuple = (N,)

    def build(self):
        return pk.prox(self.name, **self.options)

    def statement(self, x):
        """The objective and the constraints."""
        stated = self.conic(x)
        return (cp.Constant(0), stated) if isinstance(stated, list) else (stated, [])

    def draw(self, seed, scale=1.0):
        return scale * np.random.default_rng(seed).standard_normal(self.shape)


def weighted(weights, entries):
    return cp.sum(cp.multiply(weights, entries))


def group_sum(x, weights=(1, 1, 1), p=2):
    return sum(
        w * cp.norm(cp.vec(x[g], order="C"), p) for w, g in zip(weights, GROUPS, strict=True)
    )


def sorted_l1(x):
    drops = FALLING - np.append(FALLING[1:], 0)
    return sum(d * cp.sum_largest(cp.abs(x), k) for k, d in enumerate(drops, 1) if d)


def within(x):
    low, high = np.isfinite(LOWER), np.isfinite(UPPER)
    return [x[low] >= LOWER[low], x[high] <= UPPER[high]]


CONVEX = [
    Case("zero", {}, lambda x: 0 * cp.sum(x)),
    Case("linear", {"c": NORMAL}, lambda x: NORMAL @ x),
    Case("linear", {"c": -0.5}, lambda x: -0.5 * cp.sum(x), (2, 4)),
    Case("squared_l2", {"lam": 0.7}, lambda x: 0.35 * cp.sum_squares(x)),
    Case(
        "elastic_net",
        {"lam": 2, "l1_ratio": 0.3},
        lambda x: 0.6 * cp.norm1(x) + 0.7 * cp.sum_squares(x),
    ),
    Case("l2", {"lam": 0.7}, lambda x: 0.7 * cp.norm(x, "fro"), (2, 4)),
    Case("linf", {"lam": 0.7}, lambda x: 0.7 * cp.max(cp.abs(x)), (2, 4)),
    Case("maximum", {"lam": 0.7}, lambda x: 0.7 * cp.max(x)),
    Case("sum_largest", {"lam": 0.7, "k": 3}, lambda x: 0.7 * cp.sum_largest(x, 3)),
    Case("sum_largest", {"lam": 0.7, "k": N}, lambda x: 0.7 * cp.sum(x), (2, 4)),
    Case("slope", {"weights": FALLING}, sorted_l1),
    Case("tv1d", {"lam": 0.7}, lambda x: 0.7 * cp.norm1(cp.diff(x))),
    Case("tv1d", {"lam": 0.4}, lambda x: 0.4 * cp.sum(cp.abs(cp.diff(x, axis=1))), (3, 4)),
    Case("group_l2", {"lam": 0.7}, lambda x: 0.7 * cp.sum(cp.norm(x, axis=1)), (3, 6)),
    Case(
        "group_l2",
        {"lam": 0.7, "weights": WEIGHTS},
        lambda x: 0.7 * WEIGHTS @ cp.norm(x, axis=1),
        (N, 2),
    ),
    Case("group_l2", {"lam": 0.7, "groups": GROUPS}, lambda x: 0.7 * group_sum(x), (N, 2)),
    Case(
        "group_l2",
        {"lam": 0.7, "groups": GROUPS, "weights": [2, 0.5, 0]},
        lambda x: 0.7 * group_sum(x, [2, 0.5, 0]),
    ),
    Case(
        "sparse_group",
        {"lam": 2, "l1_ratio": 0.3},
        lambda x: 0.6 * cp.sum(cp.abs(x)) + 1.4 * cp.sum(cp.norm(x, axis=1)),
        (4, 3),
    ),
    Case(
        "sparse_group",
        {"lam": 1, "l1_ratio": 0.3, "groups": GROUPS, "weights": [2, 0, 1]},
        lambda x: 0.3 * group_sum(x, p=1) + 0.7 * group_sum(x, [2, 0, 1]),
    ),
    Case("hinge", {"lam": 0.7}, lambda x: 0.7 * cp.sum(cp.pos(1 - x))),
    Case(
        "hinge",
        {"y": SIGNS, "weights": WEIGHTS},
        lambda x: weighted(WEIGHTS, cp.pos(1 - cp.multiply(SIGNS, x))),
    ),
    Case(
        "pinball",
        {"lam": 2, "quantile": 0.8, "weights": WEIGHTS},
        lambda x: 2 * weighted(WEIGHTS, cp.maximum(0.8 * x, -0.2 * x)),
    ),
    Case(
        "epsilon_insensitive",
        {"lam": 0.7, "epsilon": 0.4, "weights": WEIGHTS},
        lambda x: 0.7 * weighted(WEIGHTS, cp.pos(cp.abs(x) - 0.4)),
    ),
    Case("huber", {"lam": 0.7, "delta": 0.6}, lambda x: 0.35 * cp.sum(cp.huber(x, 0.6))),
    Case(
        "berhu",
        {"lam": 0.7, "delta": 0.6},
        lambda x: 0.7 * (cp.norm1(x) + cp.sum(cp.square(cp.pos(cp.abs(x) - 0.6))) / 1.2),
    ),
    Case("negative_entropy", {"lam": 0.7}, lambda x: -0.7 * cp.sum(cp.entr(x))),
    Case("log_barrier", {"lam": 0.7}, lambda x: -0.7 * cp.sum(cp.log(x))),
    Case("nonnegative", {}, lambda x: [x >= 0]),
    Case("box", {"lower": -0.3, "upper": 0.7}, lambda x: [x >= -0.3, x <= 0.7]),
    Case("box", {"lower": LOWER, "upper": UPPER}, within),
    Case("box", {"upper": 0}, lambda x: [x <= 0]),
    Case("linf_ball", {"radius": 0.7}, lambda x: [cp.abs(x) <= 0.7]),
    Case("l1_ball", {"radius": 2.3}, lambda x: [cp.sum(cp.abs(x)) <= 2.3], (2, 4)),
    Case("l2_ball", {"radius": 1.3}, lambda x: [cp.norm(x) <= 1.3]),
    Case("simplex", {"radius": 1.3}, lambda x: [x >= 0, cp.sum(x) == 1.3], (2, 4)),
    Case("capped_simplex", {"radius": 3}, lambda x: [x >= 0, x <= 1, cp.sum(x) == 3]),
    Case(
        "capped_simplex",
        {"radius": 1, "cap": 0.3},
        lambda x: [x >= 0, x <= 0.3, cp.sum(x) == 1],
        (2, 4),
    ),
    Case("hyperplane", {"a": NORMAL, "b": 0.7}, lambda x: [NORMAL @ x == 0.7]),
    Case("hyperplane", {"a": np.ones(N), "b": 0}, lambda x: [cp.sum(x) == 0]),
    Case("halfspace", {"a": NORMAL, "b": -0.7}, lambda x: [NORMAL @ x <= -0.7]),
    Case("affine", {"A": A, "b": B}, lambda x: [A[:3] @ x == B[:3]]),
    Case("affine", {"A": scipy.sparse.csc_array(A), "b": B}, lambda x: [A[:3] @ x == B[:3]]),
    Case("affine", {"A": A[:2], "b": np.eye(2)}, lambda x: [A[:2] @ x == np.eye(2)], (N, 2)),
    Case("monotone", {}, lambda x: [cp.diff(x) >= 0]),
    Case("monotone", {"increasing": False}, lambda x: [cp.diff(x, axis=1) <= 0], (2, 4)),
    Case("second_order_cone", {}, lambda x: [cp.norm(x[1:]) <= x[0]], (3,)),
]

NONCONVEX = [
    Case("l0", {"lam": 0.7}),
    Case("lq", {"lam": 0.7, "q": 0.3}),
    Case("mcp", {"lam": 0.7, "gamma": 3}),
    Case("scad", {"lam": 0.7, "gamma": 3.7}),
    Case("log_sum", {"lam": 0.7, "epsilon": 0.5}),
    Case("l0_ball", {"k": 3}, shape=(2, 4)),
    Case("sphere", {"radius": 1.3}),
]

ALL = CONVEX + NONCONVEX


def each(cases, having=None):
    """Run a test on every case, or on those whose term has a member."""
    chosen = [case for case in cases if having is None or getattr(case.build(), having, False)]
    return pytest.mark.parametrize("case", chosen, ids=[case.name for case in chosen])
