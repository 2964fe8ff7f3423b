"""The Gurobi and HiGHS oracles."""

import copy
import csv
import gc
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gurobipy
import numpy as np
import pytest
import scipy.sparse

import proxkit as pk
from benchmarks.netlib import read_lp, violation

SMALL = {"A": [[1, 2, 1], [2, 1, 3]], "b": [4, 6], "lb": 0, "ub": 3}
COST, BEST = np.array([-1.0, -3.0, -2.0]), [0, 1.2, 1.6]
NETLIB = (
    "adlittle afiro blend boeing2 czprob degen2 fit1d grow7 kb2 sc105 sc205 sc50a share1b share2b"
)


@pytest.fixture(params=["gurobi", "highs"])
def solver(request, monkeypatch):
    bundled = next(Path(gurobipy.__file__).parent.rglob("gurobi.lic"))
    monkeypatch.setenv("GRB_LICENSE_FILE", str(bundled))  # whatever other licence is installed
    return request.param


def in_new_process(script, stdin=b"", **environment):
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, input=stdin, capture_output=True, env=os.environ | environment)
    assert done.returncode == 0 and not done.stderr, done.stderr.decode()
    return done.stdout.decode()


@pytest.mark.parametrize("name", NETLIB.split())
def test_published_optima_at_any_scale_of_the_cost(shared_data, solver, name):
    with open(shared_data / "netlib" / "optima.csv") as file:
        published = next(row for row in csv.DictReader(file) if row["name"] == name)
    cost, region = read_lp(shared_data / "netlib" / f"{name}.mps")
    if solver == "gurobi" and len(cost) > 2000:
        with pytest.raises(pk.ProxkitError, match=r"^[^\n]*size-limited[^\n]*'highs'[^\n]*$"):
            pk.lmo(solver, **region).lmo(cost)
        return
    for factor in (1, 1e-15, 1e15):
        vertex = pk.lmo(solver, **region).lmo(factor * cost)
        assert cost @ vertex == pytest.approx(float(published["published_optimum"]), rel=1e-9)
        assert violation(region, vertex) <= 1e-11 * np.abs(vertex).max()


@pytest.mark.parametrize("factor", [1e-300, 1e-11, 1e-9, 1, 1e30, 1e300])
def test_the_cost_is_normalised(solver, factor):
    np.testing.assert_allclose(pk.lmo(solver, **SMALL).lmo(factor * COST), BEST, atol=1e-12)


@pytest.mark.parametrize("factor", [1e-14, 1e14])
def test_the_set_and_its_rows_may_have_any_scale(solver, factor):
    A, b = np.array(SMALL["A"]), np.array(SMALL["b"])
    rescaled = pk.lmo(solver, A, factor * b, lb=0, ub=3 * factor)
    np.testing.assert_allclose(rescaled.lmo(COST) / factor, BEST, atol=1e-12)
    assert rescaled.contains(factor * np.ones(3)) and not rescaled.contains(
        factor * np.full(3, 1.1)
    )
    reweighted = pk.lmo(solver, factor * A, factor * b, lb=0, ub=3)
    np.testing.assert_allclose(reweighted.lmo(COST), BEST, atol=1e-12)
    assert reweighted.contains(np.ones(3)) and not reweighted.contains(np.full(3, 1.1))


@pytest.mark.parametrize(
    ("parts", "best"),
    [
        ({"lb": [-1, -2], "ub": [3, 4]}, [-1, 4]),
        ({"lb": -1, "ub": 2}, [-1, 2]),
        ({"lb": [-1, None], "ub": [None, 2]}, [-1, 2]),
        ({"A": [[-1, 0], [0, 1]], "b": [5, -7]}, [-5, -7]),  # no lower bound means none
        ({"A": [[-1, 0], [0, 1], [1, 1]], "b": [5, 7, np.inf]}, [-5, 7]),
        ({"E": [[1, 1]], "d": 1, "lb": 0}, [0, 1]),
        ({"E": np.eye(2), "d": [-3, 4]}, [-3, 4]),
        ({"A": np.zeros((0, 2)), "b": [], "E": [], "d": [], "lb": 0, "ub": 1}, [0, 1]),
        ({"A": scipy.sparse.csr_array((0, 2)), "b": np.zeros(0), "lb": 0, "ub": 1}, [0, 1]),
        ({"A": np.zeros((1, 2)), "b": [0], "lb": 0, "ub": 1}, [0, 1]),
    ],
)
def test_any_part_may_be_absent(solver, parts, best):
    np.testing.assert_allclose(pk.lmo(solver, **parts).lmo([1, -1]), best, atol=1e-12)


@pytest.mark.parametrize("layout", ["csr_array", "csc_matrix", "coo_array", "lil_matrix"])
def test_sparse_rows(solver, layout):
    A = getattr(scipy.sparse, layout)(np.array(SMALL["A"]))
    np.testing.assert_allclose(pk.lmo(solver, **SMALL | {"A": A}).lmo(COST), BEST, atol=1e-12)
    np.testing.assert_array_equal(A.toarray(), SMALL["A"])


def test_the_set_keeps_its_own_copy_and_the_callers_dtype(solver):
    A, ub = scipy.sparse.csr_array(np.array(SMALL["A"], dtype=float)), np.full(3, 3.0)
    region = pk.lmo(solver, A, SMALL["b"], lb=0, ub=ub)
    A.data[:], ub[:] = 100, 0
    vertex = region.lmo(COST.astype(np.float32))
    assert vertex.dtype == np.float32
    np.testing.assert_allclose(vertex, BEST, atol=1e-6)


def test_a_zero_direction_gives_the_same_feasible_point_whatever_came_before(solver):
    region = pk.lmo(solver, **SMALL)
    first = region.lmo(np.zeros(3))
    region.lmo(COST)
    assert region.contains(first)
    np.testing.assert_array_equal(region.lmo(np.zeros(3)), first)


def test_an_unbounded_direction_is_named_and_leaves_the_oracle_usable(solver):
    region = pk.lmo(solver, A=[[1, -1]], b=[2], lb=0)
    with pytest.raises(pk.InputError, match="unbounded") as caught:
        region.lmo([-1, 0])
    assert "infeasible" not in str(caught.value)
    np.testing.assert_allclose(region.lmo([-1, 2]), [2, 0], atol=1e-12)
    with pytest.raises(pk.InputError, match="unbounded"):
        pk.lmo(solver).lmo([1.0, 0.0])


@pytest.mark.parametrize(
    "parts",
    [
        {"A": [[1, 1]], "b": [-2], "lb": 0},
        {"lb": [0, 2], "ub": [1, 1]},
        {"A": [[0, 0]], "b": [-1]},
        {"E": [[0, 1], [0, 1]], "d": [0, 1]},  # and the cost has no bound either
    ],
)
def test_an_infeasible_set_is_named(solver, parts):
    region = pk.lmo(solver, **parts)
    problem = pk.Problem(pk.objective("squared_distance", np.ones(2)), region)
    attempts = (lambda: region.lmo([-1, 0]), lambda: pk.solve(problem, x0=[1, 1]))
    for attempt in (*attempts, lambda: pk.solve(problem)):
        with pytest.raises(pk.InputError, match="set is infeasible") as caught:
            attempt()
        assert "unbounded" not in str(caught.value)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"A": [[1, 1]]}, "A is given without b"),
        ({"d": [1]}, "d is given without E"),
        ({"A": [[1, 1]], "b": [1, 2]}, r"A has 1 rows, but b has shape \(2,\)"),
        ({"A": [[1, 1]], "b": [1], "E": [[1]], "d": [1]}, "A has 2 columns, but E has 1"),
        ({"A": [[1, 1]], "b": [1], "ub": [1, 1, 1]}, "A has 2 columns, but ub has 3"),
        ({"A": [1, 1], "b": [1]}, "A must have 2 dimensions"),
        ({"A": [[1, np.nan]], "b": [1]}, r"A\[0, 1\] is nan"),
        ({"A": [[1, 1]], "b": [np.nan]}, r"b\[0\] is nan"),
        ({"A": [[1, 1]], "b": [-np.inf]}, r"b\[0\] is -inf"),
        ({"E": [[1, 1]], "d": [np.inf]}, r"d\[0\] is inf"),
        ({"lb": [0, np.nan]}, r"lb\[1\] is nan"),
        ({"lb": [np.inf, 0]}, r"lb\[0\] is inf"),
    ],
)
def test_bad_constraints_are_named(solver, parts, message):
    with pytest.raises(pk.InputError, match=message):
        pk.lmo(solver, **parts)


def test_bad_directions_are_named(solver):
    region = pk.lmo(solver, **SMALL)
    with pytest.raises(pk.InputError, match=r"direction\[1\] is nan"):
        region.lmo([0, np.nan, 0])
    with pytest.raises(pk.InputError, match=r"direction has shape \(2,\), but the set has \(3,\)"):
        region.lmo([1, 1])


def test_threads_may_share_an_oracle(solver):
    region, costs = pk.lmo(solver, **SMALL), np.random.default_rng(0).standard_normal((100, 3))
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(region.lmo, costs))
    np.testing.assert_allclose(together, [region.lmo(cost) for cost in costs], atol=1e-12)


def test_a_solved_problem_can_be_copied_and_solves_again_silently_elsewhere(solver):
    region = pk.lmo(solver, **SMALL)
    problem = pk.Problem(pk.objective("squared_distance", np.array([2.0, 1.0, 1.0])), region)
    x = pk.solve(problem).x
    region.lmo(COST)  # leaves a live model behind
    for twin in (problem, copy.deepcopy(problem), pickle.loads(pickle.dumps(problem))):
        np.testing.assert_array_equal(pk.solve(twin).x, x)
    solved = "proxkit.solve(pickle.load(sys.stdin.buffer))"
    script = f"import pickle, sys, proxkit; print({solved}.x.tolist())"
    assert in_new_process(script, pickle.dumps(problem)) == f"{x.tolist()}\n"


def resident_bytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's size from /proc")
def test_memory_is_flat_over_calls_and_over_models(solver):
    region, costs = pk.lmo(solver, **SMALL), np.random.default_rng(0).standard_normal((10_000, 3))

    def work(calls, models):
        for cost in costs[:calls]:
            region.lmo(cost)
        for cost in costs[:models]:
            pk.lmo(solver, lb=np.zeros(900), ub=1).lmo(np.tile(cost, 300))
        return resident_bytes()

    before = work(200, 10)
    assert work(10_000, 100) - before < 2_000_000


REFUSED = """
import proxkit as pk
try:
    pk.lmo("gurobi", lb=0, ub=1).lmo([1.0])
except pk.ProxkitError as error:
    print(error)
"""


def test_a_missing_gurobipy_gives_one_line_that_points_to_highs():
    printed = in_new_process("import sys; sys.modules['gurobipy'] = None" + REFUSED)
    assert printed.count("\n") == 1
    assert "gurobipy is not installed" in printed and "'highs'" in printed


@pytest.mark.parametrize("cause", ["Unable to open", "expired"])
def test_an_unusable_licence_gives_one_line_that_points_to_highs(tmp_path, cause):
    licence = tmp_path / "gurobi.lic"
    if cause == "expired":
        licence.write_text("TYPE=PIP\nVERSION=14\nEXPIRATION=2001-01-01\nKEY=00000000\n")
    printed = in_new_process(REFUSED, GRB_LICENSE_FILE=str(licence))
    assert printed.count("\n") == 1
    assert cause in printed and "'highs'" in printed
