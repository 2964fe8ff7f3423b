"""Smooth objectives over sets with an oracle: Netlib polytopes, the ℓ1 ball, the nuclear ball."""

import contextlib
import io
from typing import Any, NamedTuple

import numpy as np

from benchmarks import datasets
from benchmarks.workload import DATA, Solver, Workload, iterations, ours, tolerances

ACCURACY = 1e-6
# The gap overstates the error, so loose tolerances are often accurate already.
GAPS = tuple(share * tol for tol in tolerances(1, 8) for share in (1, 0.3))


class BlackBox(NamedTuple):
    """Σ √(1 + (M x − c)²) over a polytope, from its vertex x0. `spread` is the set's scale."""

    region: dict[str, Any]
    M: Any
    c: Any
    x0: Any
    spread: float

    def value(self, x):
        return np.sqrt(1 + (self.M @ x - self.c) ** 2).sum()

    def gradient(self, x):
        residual = self.M @ x - self.c
        return (residual / np.sqrt(1 + residual**2)) @ self.M


def black_box(name, seed=0):
    from scipy.optimize import linprog

    from benchmarks.netlib import read_lp

    region = read_lp(DATA / "netlib" / f"{name}.mps")[1]
    A, b, E, d, lb, ub = region.values()
    rng, n = np.random.default_rng(seed), len(lb)
    costs = rng.standard_normal((20, n))
    vertices = np.array([linprog(cost, A, b, E, d, np.c_[lb, ub]).x for cost in costs])
    spread = vertices.std(axis=0).mean()
    M = rng.standard_normal((n // 4, n)) / (spread * np.sqrt(n))
    c = M @ vertices.mean(axis=0) + 3 * rng.standard_normal(n // 4)
    return BlackBox(region, M, c, vertices[0], spread)


def feasible_value(data, x):
    from benchmarks.netlib import violation

    return data.value(x) if violation(data.region, x) <= 1e-6 * data.spread else np.inf


def with_oracle(oracle):
    def run(data, tol):
        import proxkit as pk

        objective = pk.objective("function", data.value, data.gradient)
        return pk.solve(pk.Problem(objective, pk.lmo(oracle, **data.region)), x0=data.x0, tol=tol).x

    return run


def slsqp(data, tol):
    from scipy.optimize import Bounds, LinearConstraint, minimize

    A, b, E, d, lb, ub = data.region.values()
    s = data.spread
    blocks = [(A, -np.inf, b / s), (E, d / s, d / s)]
    found = minimize(
        lambda z: data.value(s * z),
        data.x0 / s,
        jac=lambda z: s * data.gradient(s * z),
        method="SLSQP",
        bounds=Bounds(lb / s, ub / s),
        constraints=[LinearConstraint(M.toarray(), *sides) for M, *sides in blocks if M.shape[0]],
        options={"ftol": tol, "maxiter": 5000},
    )
    return s * found.x


def clarabel(data, tol):
    import cvxpy as cp

    A, b, E, d, lb, ub = data.region.values()
    s, z = data.spread, cp.Variable(len(lb))
    lower, upper = np.isfinite(lb), np.isfinite(ub)
    constraints = [A @ z <= b / s] * bool(len(b)) + [E @ z == d / s] * bool(len(d))
    constraints += [z[lower] >= lb[lower] / s] + [z[upper] <= ub[upper] / s] * bool(upper.any())
    lengths = cp.norm(cp.vstack([np.ones(len(data.c)), s * data.M @ z - data.c]), axis=0)
    problem = cp.Problem(cp.Minimize(cp.sum(lengths)), constraints)
    problem.solve(solver=cp.CLARABEL, tol_gap_abs=tol, tol_gap_rel=tol, tol_feas=tol)
    return s * z.value


def copt_frank_wolfe(value_and_gradient, x0, lmo, count, **options):
    import copt

    with contextlib.redirect_stdout(io.StringIO()):  # it prints its first estimate of L
        found = copt.minimize_frank_wolfe(
            value_and_gradient, x0, lmo, jac=True, max_iter=count, tol=0, **options
        )
    return found.x


def copt_on_gurobi(step):
    def run(data, count):
        import gurobipy as gp

        A, b, E, d, lb, ub = data.region.values()
        quiet_and_warm = {"OutputFlag": 0, "Method": 0, "Threads": 1}
        with gp.Env(params=quiet_and_warm) as env, gp.Model(env=env) as model:
            s = model.addMVar(len(lb), lb=lb, ub=ub)
            model.addMConstr(A, s, "<", b)
            model.addMConstr(E, s, "=", d)
            variables = s.tolist()

            def lmo(descent, x, _):
                model.setAttr("Obj", variables, (-descent / np.abs(descent).max()).tolist())
                model.optimize()
                return np.array(model.getAttr("X", variables)) - x, None, None, 1.0

            def both(x):
                return data.value(x), data.gradient(x)

            return copt_frank_wolfe(both, data.x0, lmo, count, step=step)

    return run


def polytope(name):
    return Workload(
        name,
        f"Black-box fit over the Netlib polytope `{name}`",
        10,
        lambda: black_box(name),
        [
            ours(with_oracle("gurobi"), GAPS, name="proxkit, Gurobi"),
            ours(with_oracle("highs"), GAPS, name="proxkit, HiGHS"),
            Solver("SLSQP", slsqp, tolerances(2, 10)),
            Solver("copt, 2/(t + 2)", copt_on_gurobi("sublinear"), iterations(1000, 64_000, 2)),
            Solver(
                "copt, backtracking", copt_on_gurobi("backtracking"), iterations(1000, 64_000, 4)
            ),
        ],
        feasible_value,
        lambda data: data.value(data.x0),
        ("SLSQP", 1e-11),
        ACCURACY,
        patience=2,
    )


class Constrained(NamedTuple):
    """½‖X w − y‖² / n over a ball. For a matrix w, X picks the entries that were seen."""

    X: Any
    y: Any
    radius: float
    shape: tuple[int, ...]

    def value_and_gradient(self, w):
        residual = self.X @ w - self.y
        return residual @ residual / (2 * len(self.y)), residual @ self.X / len(self.y)


def regression(make, *arguments, radius):
    X, y = make(*arguments)
    return Constrained(X, y, radius, X.shape[1:])


def completion(rows, columns, rank, seen, seed=0):
    import scipy.sparse

    rng = np.random.default_rng(seed)
    truth = rng.standard_normal((rows, rank)) @ rng.standard_normal((rank, columns))
    entries = np.flatnonzero(rng.random(truth.size) < seen)
    y = truth.flat[entries] + 0.5 * rng.standard_normal(len(entries))
    ones = np.ones(len(entries)), (np.arange(len(entries)), entries)
    picks = scipy.sparse.csr_array(ones, shape=(len(entries), truth.size))
    return Constrained(picks, y, 0.8 * np.linalg.norm(truth, "nuc"), truth.shape)


def value_in_ball(data, w):
    size = np.linalg.norm(w.reshape(data.shape), 1 if len(data.shape) == 1 else "nuc")
    return data.value_and_gradient(w.ravel())[0] if size <= data.radius * (1 + 1e-9) else np.inf


def in_ball(algorithm):
    def run(data, tol):
        import proxkit as pk

        if len(data.shape) == 1:
            fit, ball = pk.objective("least_squares", data.X, data.y), "l1_ball"
        else:
            seen = np.zeros(data.shape, dtype=bool)
            seen.flat[data.X.indices] = True
            fit = pk.compose(pk.objective("squared_distance", data.y), pk.operator("mask", seen))
            ball = "nuclear_ball"
        return pk.solve(pk.Problem(fit, pk.lmo(ball, data.radius)), algorithm, tol=tol).x

    return run


def copt_ball(data):
    from copt.constraint import L1Ball, TraceBall

    return L1Ball(data.radius) if len(data.shape) == 1 else TraceBall(data.radius, data.shape)


def copt_vanilla(data, count):
    origin = np.zeros(data.X.shape[1])
    return copt_frank_wolfe(data.value_and_gradient, origin, copt_ball(data).lmo, count)


def copt_pairwise(data, count):
    vertex = np.zeros(data.shape)
    vertex[0] = data.radius
    lmo, options = copt_ball(data).lmo_pairwise, {"variant": "pairwise", "x0_rep": (1.0, 0)}
    return copt_frank_wolfe(data.value_and_gradient, vertex, lmo, count, **options)


def copt_projecting(accelerated):
    def run(data, count):
        import copt

        origin, prox = np.zeros(data.X.shape[1]), copt_ball(data).prox
        options = {"jac": True, "tol": 0, "max_iter": count, "accelerated": accelerated}
        return copt.minimize_proximal_gradient(data.value_and_gradient, origin, prox, **options).x

    return run


PROJECTING = [
    Solver("copt, projected gradient", copt_projecting(False), iterations(5, 5000, 1.3)),
    Solver("copt, accelerated", copt_projecting(True), iterations(5, 5000, 1.3)),
]
VANILLA = Solver("copt, Frank–Wolfe", copt_vanilla, iterations(20, 100_000, 2))
PAIRWISE = Solver("copt, pairwise", copt_pairwise, iterations(20, 100_000, 2))


AUTO = ours(in_ball("auto"), GAPS, name="proxkit, auto")
BLENDED = ours(in_ball("blended_frank_wolfe"), GAPS, name="proxkit, blended")


def ball(name, description, load, solvers, reference, patience=1):
    def at_origin(data):
        return (data.y**2).mean() / 2

    reference = ("copt, projected gradient", reference)
    return Workload(
        name, description, 2, load, solvers, value_in_ball, at_origin, reference, ACCURACY, patience
    )


WORKLOADS = [
    polytope("share1b"),
    polytope("grow7"),
    polytope("boeing2"),
    ball(
        "l1_ball",
        "Least squares in an ℓ1 ball, 500 × 5000",
        lambda: regression(datasets.correlated, 500, 5000, 30, radius=15.0),
        [BLENDED, AUTO, *PROJECTING, PAIRWISE, VANILLA],
        1000,
    ),
    ball(
        "l1_ball_genes",
        "Least squares in an ℓ1 ball, leukemia, 72 × 7129",
        lambda: regression(datasets.genes, "leukemia", radius=1.2),
        [BLENDED, AUTO, *PROJECTING, PAIRWISE, VANILLA],
        10_000,
    ),
    ball(
        "nuclear_ball",
        "Completion in a nuclear ball, 300 × 400 of rank 5, a fifth seen",
        lambda: completion(300, 400, 5, 0.2),
        [AUTO, BLENDED, PROJECTING[0], VANILLA],  # acceleration only slows copt here
        100,
        patience=3,
    ),
]
