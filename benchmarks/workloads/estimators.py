"""The Lasso with an intercept, cross-validated on five folds and 100 values of lam."""

import contextlib
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.workload import Solver, Workload, ours, tolerances


class Study(NamedTuple):
    X: Any
    y: Any
    ratio: float  # of the smallest lam to the largest
    jobs: int | None = None


def in_parallel(data):
    return datasets.by_columns(data)._replace(jobs=-1)


# Everyone may run the folds in turn or side by side.
LAYOUTS = (datasets.by_columns, datasets.by_rows, in_parallel)


def objective(data, answer):
    """F at the final fit. Then lam and −lam, so that any other choice of lam is inaccurate."""
    lam, w, intercept = answer
    value = np.mean((data.X @ w + intercept - data.y) ** 2) / 2 + lam * np.abs(w).sum()
    return [value, lam, -lam]


def at_zero(data):
    return [data.y.var() / 2, -np.inf, -np.inf]


def proxkit(data, tol):
    from proxkit.estimators import RegressorCV

    model = RegressorCV(lam_ratio=data.ratio, tol=tol, n_jobs=data.jobs).fit(data.X, data.y)
    return model.lam_, model.coef_, model.intercept_


def fitted(model, data):
    # Folds side by side are quickest with one BLAS thread each, and may stall with more.
    with threadpool_limits(1) if data.jobs else contextlib.nullcontext():
        model.fit(data.X, data.y)
    return model.alpha_, model.coef_, model.intercept_


def scikit_learn(data, tol):
    from sklearn.linear_model import LassoCV

    model = LassoCV(eps=data.ratio, tol=tol, max_iter=100_000, n_jobs=data.jobs)
    return fitted(model, data)


def celer(data, tol):
    import celer
    from sklearn.linear_model._coordinate_descent import LinearModelCV

    class LassoCV(celer.LassoCV):
        """celer 0.7.4's constructor passes on `n_alphas`, which scikit-learn 1.9 has dropped."""

        def __init__(self, eps, tol, n_jobs, max_iter=200, alphas=100, precompute=False):
            LinearModelCV.__init__(
                self, eps=eps, alphas=alphas, tol=tol, max_iter=max_iter, n_jobs=n_jobs
            )
            self.max_epochs, self.p0, self.prune = 50_000, 10, True
            self.precompute = precompute

    model = LassoCV(data.ratio, tol, data.jobs)
    return fitted(model, data)


PEERS = {"scikit-learn": scikit_learn, "celer": celer}


def study(name, description, make, ratio, favourite):
    """The `favourite` goes first. The other peer takes seconds, and so needs no warm-up."""
    peers = [
        Solver(peer, PEERS[peer], tolerances(4), layouts=LAYOUTS, warm_up=peer == favourite)
        for peer in sorted(PEERS, key=lambda peer: peer != favourite)
    ]
    solvers = [ours(proxkit, tolerances(4), layouts=LAYOUTS), *peers]
    return Workload(
        name,
        f"Cross-validated Lasso, {description}",
        2,
        lambda: Study(*make(), ratio),
        solvers,
        objective,
        at_zero,
        (favourite, 1e-10),
        patience=4,
    )


WORKLOADS = [
    study("wide", "riboflavin, 71 × 4088", lambda: datasets.genes("riboflavin"), 1e-2, "celer"),
    study(
        "tall", "20000 × 300", lambda: datasets.correlated(20_000, 300, 60), 1e-3, "scikit-learn"
    ),
]
