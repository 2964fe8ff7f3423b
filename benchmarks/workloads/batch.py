"""A hundred runs of backtracking ISTA from zero, as the sparse-digits homework makes them."""

import time

import numpy as np

from benchmarks.workload import Solver, Workload, ours
from benchmarks.workloads.lasso import dictionary

LAMS, ITERATIONS, FIRST_L, ETA = np.linspace(0.002, 0.2, 100), 2000, 1.0, 2.0
# The plain loop runs these values only. Its cost does not depend on lam, so its time is scaled up.
SAMPLE = [0, 50]


def proxkit(data, _):
    import proxkit as pk

    fit = pk.scale(pk.objective("least_squares", data.X, data.y), 2)
    options = {"tol": 0, "max_iter": ITERATIONS, "step": 1 / FIRST_L, "eta": ETA}
    problem = pk.Problem(fit, pk.prox("l1", 1.0))
    return pk.path(problem, LAMS, "ista_backtracking", warm_start=False, **options).x[SAMPLE]


def one_run(Z, h, lam):
    u, residual, L = np.zeros(Z.shape[1]), -h, FIRST_L
    for _ in range(ITERATIONS):
        gradient = 2 * (residual @ Z) / len(h)
        while True:
            v = u - gradient / L
            new = v - np.clip(v, -lam / L, lam / L)
            new_residual, move = Z @ new - h, new - u
            if np.mean((new_residual - residual) ** 2) <= L / 2 * move @ move:
                break
            L *= ETA
        u, residual = new, new_residual
    return u


PLAIN = {}


def plain_loop(data, _):
    if not PLAIN:  # the reference run is also the timed one: it takes over a minute
        began = time.perf_counter()
        answer = np.array([one_run(data.X, data.y, LAMS[i]) for i in SAMPLE])
        PLAIN["run"] = answer, (time.perf_counter() - began) * len(LAMS) / len(SAMPLE)
    return PLAIN["run"]


def fingerprint(data, u):
    """Random projections of the iterates with both signs, so that "no larger" means "equal"."""
    projections = (u @ np.random.default_rng(0).standard_normal((u.shape[1], 8))).ravel()
    return np.concatenate([projections, -projections])


WORKLOADS = [
    Workload(
        "sparse_digits",
        "100 values of `lam` × 2000 backtracking iterations, 784 × 60000, to the same iterates "
        "(the plain loop is timed on 2 values and scaled to 100)",
        10,
        lambda: dictionary(0, LAMS),
        [
            ours(proxkit, (None,), warm_up=False, once=True),
            Solver("plain loop", plain_loop, times_itself=True, warm_up=False, once=True),
        ],
        fingerprint,
        lambda data: 0.0,
        ("plain loop", None),
        accuracy=1e-10,
    )
]
