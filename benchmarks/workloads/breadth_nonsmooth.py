"""Breadth: fits with a nonsmooth loss or penalty."""

import dataclasses
import functools

import numpy as np

from benchmarks.breadth import at_sizes, design
from benchmarks.workload import Solver, iterations, tolerances
from benchmarks.workloads.splitting import (
    Case,
    clarabel,
    proxkit,
)

FITS = functools.partial(at_sizes, group="Nonsmooth fits", patience=1.0)


def steps_in(rng, length, count):
    """A signal that is constant between `count` jumps."""
    return rng.standard_normal(count + 1)[np.sort(rng.integers(count + 1, size=length))]


def fused_case(rng, shape, sparse=False, sparsity=0.0):
    X = design(rng, *shape, sparse)
    y = X @ steps_in(rng, shape[1], 8) + rng.standard_normal(shape[0])
    lam = rng.uniform(1e-3, 5e-3) * np.abs(np.cumsum(X.T @ y)).max() / len(y)
    return Case(X=X, y=y, lam=lam, sparsity=sparsity * lam)


def squares(d, w, return_gradient=True):
    residual = d.X @ w - d.y
    value = residual @ residual / (2 * len(d.y))
    return (value, d.X.T @ residual / len(d.y)) if return_gradient else value


def fused_objective(d, w):
    return squares(d, w, False) + d.lam * np.abs(np.diff(w)).sum() + d.sparsity * np.abs(w).sum()


def soft(v, threshold):
    return v - v.clip(-threshold, threshold)


def copt_fused(d, count, accelerated=False):
    import copt.tv_prox

    def prox(v, step):  # the prox of the sum is one after the other
        v = copt.tv_prox.prox_tv1d(v, step * d.lam)
        return soft(v, step * d.sparsity) if d.sparsity else v

    fit, start = functools.partial(squares, d), np.zeros(d.X.shape[1])
    options = {"jac": True, "tol": 0, "max_iter": count, "accelerated": accelerated}
    return copt.minimize_proximal_gradient(fit, start, prox, **options).x


def quantile_case(rng, shape, sparse=False):
    X, quantile = design(rng, *shape, sparse), rng.uniform(0.2, 0.8)
    w = rng.standard_normal(shape[1]) * (rng.random(shape[1]) < 0.3)
    y = X @ w + rng.standard_t(3, shape[0])
    top = np.abs(X.T @ (quantile - (y < 0))).max() / len(y)
    return Case(X=X, y=y, lam=rng.uniform(0.02, 0.1) * top, quantile=quantile)


def quantile_objective(d, w):
    r = d.y - d.X @ w
    return np.mean(r * (d.quantile - (r < 0))) + d.lam * np.abs(w).sum()


def quantile_regressor(d, solver):
    from sklearn.linear_model import QuantileRegressor

    model = QuantileRegressor(quantile=d.quantile, alpha=d.lam, fit_intercept=False, solver=solver)
    return model.fit(d.X, d.y).coef_


def svm_case(rng, shape, sparse=False):
    X = design(rng, *shape, sparse)
    scores = X @ rng.standard_normal(shape[1])
    y = np.where(scores + 0.3 * scores.std() * rng.standard_normal(shape[0]) > 0, 1.0, -1.0)
    C = 10 ** rng.uniform(-1.5, -0.5) if sparse else 10 ** rng.uniform(-2, -1)
    return Case(X=X.tocsr() if sparse else X, y=y, lam=1 / (C * len(y)))


def svm_objective(d, w):
    return np.mean(np.maximum(1 - d.y * (d.X @ w), 0)) + d.lam / 2 * w @ w


def liblinear(d, tol):
    from sklearn.svm import LinearSVC

    options = {"fit_intercept": False, "max_iter": 10**5, "random_state": 0}
    model = LinearSVC(loss="hinge", C=1 / (d.lam * len(d.y)), tol=tol, **options)
    return model.fit(d.X, d.y).coef_[0]


def svm_model(cp, d):
    w = cp.Variable(d.X.shape[1])
    losses = cp.pos(1 - cp.multiply(d.y, d.X @ w))
    return w, cp.sum(losses) + len(d.y) * d.lam / 2 * cp.sum_squares(w)


def at_zero(objective):
    return lambda d: objective(d, np.zeros(d.X.shape[1]))


def fits(name, title, case, shapes, objective, peers, reference, problem=None):
    return FITS(
        name,
        f"{title}, {shapes[1][0]} × {shapes[1][1]}",
        case,
        shapes,
        solvers=[proxkit(problem or name, 3), *peers],
        objective=objective,
        start=at_zero(objective),
        reference=reference,
    )


FUSED = (
    fused_objective,
    [
        Solver("copt", copt_fused, iterations(10, 20000, 1.25)),
        Solver("copt FISTA", functools.partial(copt_fused, accelerated=True), iterations(10, 500)),
    ],
    ("copt", 2500),
    "fused_lasso",
)
QUANTILE = (
    quantile_objective,
    [
        Solver("HiGHS interior point", quantile_regressor, ["highs-ipm"]),
        Solver("HiGHS simplex", quantile_regressor, ["highs-ds"]),
    ],
    ("HiGHS interior point", "highs-ipm"),
    "quantile_regression",
)
LIBLINEAR = Solver("liblinear", liblinear, tolerances(3, 9))
# On dense data liblinear can use up its iterations, and so cannot be the reference.
CONIC = dataclasses.replace(clarabel(svm_model), settings=[1e-9], warm_up=False, once=True)
SVM = svm_objective, [LIBLINEAR, CONIC], ("Clarabel", 1e-11), "svm"
SPARSE_SVM = svm_objective, [LIBLINEAR], ("liblinear", 1e-10), "svm"


def sparse(case):
    return functools.partial(case, sparse=True)


DENSE, SPARSE = [(50, 20), (500, 200), (1600, 630)], [(100, 50), (2000, 1000), (20000, 10000)]
SHRUNK = functools.partial(fused_case, sparsity=0.05)
WORKLOADS = [
    *fits("fused", "Fused lasso", fused_case, DENSE, *FUSED),
    *fits("fused_wide", "Fused lasso with ℓ1", SHRUNK, [(20, 50), (200, 500), (630, 1600)], *FUSED),
    *fits("fused_sparse", "Fused lasso, sparse", sparse(fused_case), SPARSE, *FUSED),
    *fits(
        "quantile",
        "Quantile regression",
        quantile_case,
        [(60, 5), (600, 20), (3000, 40)],
        *QUANTILE,
    ),
    *fits(
        "quantile_sparse",
        "Quantile regression, sparse",
        sparse(quantile_case),
        [(60, 20), (300, 100), (1000, 300)],
        *QUANTILE,
    ),
    *fits("svm", "Support vector machine", svm_case, [(100, 10), (1000, 40), (5000, 80)], *SVM),
    *fits("svm_sparse", "Support vector machine, sparse", sparse(svm_case), SPARSE, *SPARSE_SVM),
]
