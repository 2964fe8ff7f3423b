"""Rows on a local Dask cluster of two single-threaded worker processes."""

import functools

import numpy as np

from benchmarks import datasets
from benchmarks.datasets import Regression, largest_lam
from benchmarks.workload import Solver, Workload, ours, tolerances
from benchmarks.workloads.regression import logistic_objective, named

ROWS, COLUMNS, CHUNK = 2_000_000, 100, 250_000


def load():
    X, signal = datasets.correlated(ROWS, COLUMNS, 20)
    y = np.sign(signal)
    return Regression(X, y, 0.01 * largest_lam(X, y) / 2)


@functools.cache
def client():
    from distributed import Client

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return Client(n_workers=2, threads_per_worker=1, **loopback)


def on_cluster(data):
    import dask.array as da
    from dask import delayed

    def spread(array):
        parts = [array[top : top + CHUNK] for top in range(0, ROWS, CHUNK)]
        futures = client().scatter(parts, hash=False)
        chunks = [da.from_delayed(delayed(f), parts[0].shape, float) for f in futures]
        return da.concatenate(chunks).persist()

    return data._replace(X=spread(data.X), y=spread(data.y))


def dask_glm(method, settings):
    def run(data, setting):
        from dask_glm import algorithms

        options = {"regularizer": "l1", "lamduh": data.lam * ROWS, "normalize": False}
        return getattr(algorithms, method)(data.X, (data.y + 1) / 2, **options, **setting)

    return Solver(
        f"dask-glm {method}", run, settings, layouts=[on_cluster], warm_up=False, once=True
    )


# Of dask-glm's other solvers, `lbfgs` refuses an ℓ1 term and the rest take no penalty.
PEERS = [
    # The best of a search over rho from 300 to 15000 and over_relax from 1 to 1.95.
    dask_glm(
        "admm",
        [
            {"rho": 9e3, "over_relax": 1.95, "abstol": 0, "reltol": 0, "max_iter": count}
            for count in (14, 16)  # 13 are too few
        ],
    ),
    # Its line search ignores the penalty, so it stalls here whatever the tolerance, 5e-6 short.
    dask_glm("proximal_grad", [{"tol": 1e-8, "max_iter": 500}]),
]
WORKLOADS = [
    Workload(
        "logistic",
        "ℓ1 logistic regression on Dask, 2000000 × 100 (also to be within 2× of in memory)",
        3,
        load,
        [
            ours(named("sparse_logistic"), tolerances(3), layouts=[on_cluster]),
            ours(named("sparse_logistic"), tolerances(3), name="in memory"),
            *PEERS,
        ],
        logistic_objective,
        lambda data: np.log(2),
        # A tight run of dask-glm would take minutes. The duality gap proves this F* instead.
        ("in memory", 1e-10),
        patience=120,
    )
]
