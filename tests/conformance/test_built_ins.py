"""Every registered term, operator and algorithm passes `check`."""

import numpy as np
import pytest
import scipy.sparse

import proxkit as pk
from proxkit.registry import registry

RNG = np.random.default_rng(0)
X = RNG.standard_normal((9, 3))
Y = RNG.standard_normal(9)
LABELS = np.arange(9) % 3
VECTOR = np.array([0.5, -1.0, 2.0, 0.3, 1.5])
WEIGHTS = np.array([1.0, 0.0, 2.5, 0.3, 1.0])
GROUPS = [[0, 3], [1], [2, 4]]
POLYTOPE = {"A": abs(X[:3]), "b": [1.0, 2.0, 1.5], "E": [[1, -1, 0]], "d": [0.1], "lb": -1, "ub": 2}


def sample(*args, on=None, **options):
    """The arguments of one instance, and the shape to check it on."""
    return args, options, on


SETS = {
    "box": [sample(-0.5, 2.0), sample(-abs(VECTOR), WEIGHTS)],
    "capped_simplex": [sample(2.0, 0.7)],
    "fantope": [sample(2)],
    "l1_ball": [sample(1.5)],
    "l2_ball": [sample(1.5)],
    "linf_ball": [sample(1.5)],
    "nuclear_ball": [sample(1.5, on=(4, 3))],
    "simplex": [sample(1.5)],
    "spectraplex": [sample(1.5)],
}
SAMPLES = {
    "objective": {
        "function": [sample(lambda x: np.sum(np.hypot(1, x)), lambda x: x / np.hypot(1, x))],
        "grid_smoothness": [sample(0.7, on=(3, 4)), sample(0.7, on=(2, 3, 2))],
        "huber": [sample(X, Y, 0.7, sample_weight=LABELS)],
        "least_squares": [sample(scipy.sparse.csr_array(X), X[::-1, :2], reduction="sum")],
        "logistic": [sample(X, Y > 0, sample_weight=LABELS)],
        "logsumexp": [sample()],
        "multinomial": [sample(X, LABELS, sample_weight=abs(Y))],
        "poisson": [sample(X, LABELS)],
        "quadratic": [
            sample(X.T @ X, Y[:3]),
            sample(X[:3], Y[:3]),
            sample(scipy.sparse.csr_array(X[:2].T @ X[:2])),
        ],
        "squared_distance": [sample(VECTOR)],
        "squared_hinge": [sample(X.astype(np.float32), Y > 0)],
        "torch": [sample(lambda x: (1 + x**2).sqrt().sum())],
    },
    "prox": SETS
    | {
        "affine": [sample(X[:2], Y[:2])],
        "berhu": [sample(0.7, 1.3)],
        "box": [*SETS["box"], sample(upper=1.0)],
        "elastic_net": [sample(0.7, 0.4)],
        "epsilon_insensitive": [sample(0.7, 0.3, WEIGHTS)],
        "group_l2": [sample(0.7, GROUPS, [1.0, 0.0, 2.0]), sample(0.7, on=(3, 2))],
        "halfspace": [sample(VECTOR, 0.3)],
        "hinge": [sample(0.7, np.sign(VECTOR), WEIGHTS)],
        "huber": [sample(0.7, 1.3)],
        "hyperplane": [sample(VECTOR, 0.3)],
        "l0": [sample(0.7)],
        "l0_ball": [sample(2)],
        "l1": [sample(0.7), sample(0.7, [1, 0, np.inf, 2, 0.5], True)],
        "l2": [sample(0.7)],
        "linear": [sample(VECTOR)],
        "linf": [sample(0.7)],
        "log_barrier": [sample(0.7)],
        "log_sum": [sample(0.7, 0.2)],
        "lq": [sample(0.7, 0.5), sample(0.7, 0.3)],
        "max_eigenvalue": [sample(0.7)],
        "maximum": [sample(0.7)],
        "mcp": [sample(0.7, 2.5)],
        "monotone": [sample()],
        "neg_log_det": [sample(0.7)],
        "negative_entropy": [sample(0.7)],
        "nonnegative": [sample()],
        "nuclear": [sample(0.7, on=(3, 4))],
        "pinball": [sample(0.7, 0.2, WEIGHTS)],
        "psd": [sample()],
        "rank_ball": [sample(2, on=(4, 3))],
        "scad": [sample(0.7, 3.7)],
        "second_order_cone": [sample()],
        "slope": [sample([2.0, 1.5, 1.5, 0.4, 0.0])],
        "sparse_group": [sample(0.7, 0.4, GROUPS)],
        "spectral": [sample(0.7, on=(4, 3))],
        "sphere": [sample(1.5)],
        "squared_l2": [sample(0.7)],
        "stiefel": [sample(on=(4, 2))],
        "sum_largest": [sample(0.7, 2)],
        "trace_inverse": [sample(0.7)],
        "tv1d": [sample(0.7)],
        "zero": [sample()],
    },
    "lmo": SETS
    | {
        "birkhoff": [sample(4)],
        "convex_hull": [sample(X)],
        "gurobi": [sample(**POLYTOPE)],
        "highs": [sample(**POLYTOPE)],
        "k_sparse": [sample(2, 1.5)],
        "lp_ball": [sample(3.0, 1.5)],
        "product": [sample([pk.lmo("simplex"), pk.lmo("l2_ball")], [3, 2])],
    },
    "operator": {
        "block": [sample((2, 3), 1)],
        "convolution": [sample(X[:2], (4, 5))],
        "difference": [sample(6), sample((3, 6), order=2)],
        "graph_difference": [sample([[0, 1], [1, 2], [0, 3]], weights=[1.0, 0.5, 2.0])],
        "grid_gradient": [sample((3, 4))],
        "mask": [sample(X > 0)],
    },
}
TERMS = [(kind, name) for kind in SAMPLES for name in pk.names(kind)]


@pytest.mark.parametrize(("kind", "name"), TERMS)
def test_a_built_in_passes(kind, name):
    assert name in SAMPLES[kind], f"give the {kind} {name!r} a sample"
    if name in ("gurobi", "torch"):
        pytest.importorskip({"gurobi": "gurobipy"}.get(name, name))
    for args, options, shape in SAMPLES[kind][name]:
        if kind == "lmo" and registry.load(kind, name) is _same_name_prox(name):
            return  # one class serves both kinds, and is checked as a prox
        report = pk.check(registry.build(kind, name, *args, **options), shape)
        assert report.ok
        assert not report.notes


def _same_name_prox(name):
    return registry.load("prox", name) if name in pk.names("prox") else None


@pytest.mark.parametrize("name", pk.names("algorithm"))
def test_a_built_in_algorithm_passes(name):
    assert pk.check(name)
