"""The walk that stands in for an LP solver between its calls."""

import numpy as np
import pytest
from scipy.optimize import linprog

import proxkit as pk
from benchmarks.netlib import read_lp, violation


def degenerate(seed):
    """Small integers, so that many constraints meet at a vertex; some variables are free."""
    rng = np.random.default_rng(seed)
    A, E = rng.integers(-2, 3, (12, 8)), rng.integers(-1, 2, (seed % 4, 8))
    A, b = np.r_[A, np.eye(8), -np.eye(8)], np.r_[rng.integers(0, 3, 12), np.full(16, 4)]
    lb, ub = rng.choice([-np.inf, -1.0, 0.0], 8), rng.choice([np.inf, 0.0, 2.0], 8)
    return {"A": A, "b": b, "E": E, "d": np.zeros(len(E)), "lb": lb, "ub": ub}


def assert_walks_to_optima(region, count):
    A, b, E, d, lb, ub = region.values()
    with pk.lmo("highs", **region).prepare() as live:
        live.lmo(np.zeros(len(lb)))
        for cost in np.random.default_rng(0).standard_normal((count, len(lb))):
            vertex, best = live.rough_lmo(cost), linprog(cost, A, b, E, d, np.c_[lb, ub]).fun
            assert cost @ vertex == pytest.approx(best, rel=1e-8, abs=1e-9)
            assert violation(region, vertex) <= 1e-9 * max(np.abs(vertex).max(), 1)


@pytest.mark.parametrize("seed", range(12))
def test_degenerate_polytopes(seed):
    assert_walks_to_optima(degenerate(seed), 5)


@pytest.mark.parametrize("name", ["afiro", "kb2", "share1b"])
def test_netlib_polytopes(shared_data, name):
    assert_walks_to_optima(read_lp(shared_data / "netlib" / f"{name}.mps")[1], 2)


def test_an_endless_edge_gives_no_answer_and_spoils_no_later_one():
    with pk.lmo("highs", A=[[1, -1]], b=[2], lb=0).prepare() as live:
        live.lmo(np.ones(2))
        assert live.rough_lmo(np.array([-1.0, 0.0])) is None
        np.testing.assert_allclose(live.rough_lmo(np.array([-1.0, 2.0])), [2, 0])


def test_the_solver_is_asked_only_to_certify(shared_data):
    polytope = pk.lmo("highs", **read_lp(shared_data / "netlib" / "afiro.mps")[1])
    vertices = [polytope.lmo(cost) for cost in np.random.default_rng(0).standard_normal((9, 32))]
    inside = np.mean(vertices, axis=0)
    result = pk.solve(pk.Problem(pk.objective("squared_distance", inside), polytope))
    assert result.converged and result.oracle_calls <= 6 < len(result.weights)
    np.testing.assert_allclose(result.x, inside, atol=1e-3 * np.abs(inside).max())
