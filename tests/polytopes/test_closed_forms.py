"""Each closed-form oracle against a conic solver."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import proxkit as pk
from truth import conic_minimum

POINTS = np.random.default_rng(1).standard_normal((9, 6))


def in_hull(x):
    weights = cp.Variable(len(POINTS), nonneg=True)
    return [x == weights @ POINTS, cp.sum(weights) == 1]


def semidefinite(x, trace):
    return [x == x.T, x >> 0, cp.trace(x) == trace]


def blocks():
    parts = [pk.lmo("simplex"), pk.lmo("highs", lb=[-1, -1], ub=2), pk.lmo("birkhoff", 2)]
    return parts, [3, None, None]


def in_blocks(x):
    swaps = [x[5:] >= 0, x[5] == x[8], x[6] == x[7], x[5] + x[6] == 1]
    return [x[:3] >= 0, cp.sum(x[:3]) == 1, x[3:5] >= -1, x[3:5] <= 2, *swaps]


# name, arguments, shape, constraints
SETS = [
    ("box", (-1, 2), (6,), lambda x: [x >= -1, x <= 2]),
    ("simplex", (2,), (6,), lambda x: [x >= 0, cp.sum(x) == 2]),
    ("capped_simplex", (2.5,), (6,), lambda x: [x >= 0, x <= 1, cp.sum(x) == 2.5]),
    ("l1_ball", (2,), (6,), lambda x: [cp.norm1(x) <= 2]),
    ("l2_ball", (2,), (6,), lambda x: [cp.norm2(x) <= 2]),
    ("linf_ball", (2,), (6,), lambda x: [cp.abs(x) <= 2]),
    ("lp_ball", (1, 2), (6,), lambda x: [cp.norm1(x) <= 2]),
    ("lp_ball", (1.5, 2), (6,), lambda x: [cp.pnorm(x, 1.5) <= 2]),
    ("lp_ball", (4, 2), (6,), lambda x: [cp.pnorm(x, 4) <= 2]),
    ("lp_ball", (np.inf, 2), (2, 3), lambda x: [cp.abs(x) <= 2]),
    ("k_sparse", (2, 1.5), (6,), lambda x: [cp.norm1(x) <= 3, cp.abs(x) <= 1.5]),
    ("k_sparse", (9,), (2, 3), lambda x: [cp.abs(x) <= 1]),
    ("nuclear_ball", (2,), (3, 4), lambda x: [cp.normNuc(x) <= 2]),
    ("spectraplex", (2,), (4, 4), lambda x: semidefinite(x, 2)),
    ("fantope", (2,), (4, 4), lambda x: [*semidefinite(x, 2), x << np.eye(4)]),
    ("birkhoff", (), (4, 4), lambda x: [x >= 0, cp.sum(x, axis=0) == 1, cp.sum(x, axis=1) == 1]),
    ("convex_hull", (POINTS,), (6,), in_hull),
    ("product", blocks(), (9,), in_blocks),
]
each_set = pytest.mark.parametrize(
    ("name", "arguments", "shape", "constraints"), SETS, ids=[entry[0] for entry in SETS]
)


def test_every_closed_form_of_the_catalogue_is_covered():
    assert {entry[0] for entry in SETS} | {"gurobi", "highs"} <= set(pk.names("lmo"))


@each_set
def test_the_vertex_is_the_conic_minimum(name, arguments, shape, constraints):
    region = pickle.loads(pickle.dumps(pk.lmo(name, *arguments)))
    direction, x = np.random.default_rng(0).standard_normal(shape), cp.Variable(shape)
    direction.flags.writeable = False
    conic_minimum(cp.sum(cp.multiply(direction, x)), constraints(x))
    for factor in (1, 1e-200, 1e200):
        np.testing.assert_allclose(region.lmo(factor * direction), x.value, atol=1e-4)
    vertex, opposite = region.lmo(direction), region.lmo(-direction)
    assert region.contains(vertex, 1e-9) and region.contains(0.3 * vertex + 0.7 * opposite, 1e-9)
    assert not region.contains(vertex - 1e-5 * direction, 1e-9)
    assert region.lmo(direction.astype(np.float32)).dtype == np.float32


@each_set
def test_zero_and_nan_directions(name, arguments, shape, constraints):
    region = pk.lmo(name, *arguments)
    assert region.contains(region.lmo(np.zeros(shape)), 1e-9)
    with pytest.raises(pk.InputError, match="direction"):
        region.lmo(np.full(shape, np.nan))


@each_set
def test_projection_by_the_oracle_is_the_conic_one(name, arguments, shape, constraints):
    target, x = 1.5 * np.random.default_rng(2).standard_normal(shape), cp.Variable(shape)
    best = conic_minimum(cp.sum_squares(x - target) / 2, constraints(x))
    problem = pk.Problem(pk.objective("squared_distance", target), pk.lmo(name, *arguments))
    for algorithm in ("auto", "blended_frank_wolfe"):
        result = pk.solve(problem, algorithm)
        assert result.converged and result.certificate.kind == "Frank–Wolfe gap"
        assert result.value == pytest.approx(best, rel=1e-7)


@given(st.integers(0, 10**6), st.floats(1.01, 50))
def test_the_lp_ball_attains_the_dual_norm(seed, p):
    direction = np.random.default_rng(seed).standard_normal(7)
    vertex = pk.lmo("lp_ball", p, 3).lmo(direction)
    assert np.linalg.norm(vertex, p) == pytest.approx(3)
    assert direction @ vertex == pytest.approx(-3 * np.linalg.norm(direction, p / (p - 1)))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: pk.lmo("box", 0, np.inf), "unbounded"),
        (lambda: pk.lmo("lp_ball", 0.5), "p must be at least 1"),
        (lambda: pk.lmo("lp_ball", 2, -1), "radius"),
        (lambda: pk.lmo("k_sparse", 1.5), "k must be a whole number"),
        (lambda: pk.lmo("birkhoff").lmo(np.ones((2, 3))), "square"),
        (lambda: pk.lmo("birkhoff", 3).lmo(np.ones((2, 2))), r"the set has \(3, 3\)"),
        (lambda: pk.lmo("convex_hull", [1, 2]), "a point in each row"),
        (lambda: pk.lmo("convex_hull", POINTS).lmo([1]), r"the set has \(6,\)"),
        (lambda: pk.lmo("product", []), "nonempty"),
        (lambda: pk.lmo("product", [pk.lmo("simplex")]), "no shape of its own"),
        (lambda: pk.lmo("product", [pk.lmo("simplex")], [2, 2]), "an entry for each"),
        (lambda: pk.lmo("product", [pk.prox("l1", 1)], [2]), "has no `lmo`"),
        (lambda: pk.lmo("product", [pk.lmo("birkhoff", 2)], [3]), r"shapes\[0\] is \(3,\)"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises(pk.InputError, match=message):
        build()
