"""Breadth: fits with a nonsmooth loss or penalty, and the splitting methods asked for by name."""

import dataclasses
import functools

import numpy as np

from benchmarks.breadth import at_sizes, design
from benchmarks.workload import Solver, iterations, ours, tolerances
from benchmarks.workloads.splitting import (
    Case,
    clarabel,
    proxkit,
    pyproximal_primal_dual,
    variation,
)

FITS = functools.partial(at_sizes, group="Nonsmooth fits", patience=1.0)
METHODS = functools.partial(at_sizes, group="Splitting methods by name", patience=0.5)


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


def by_name(algorithm, terms):
    """Ours with this algorithm at its defaults, on the sum of `terms(proxkit, data)`."""

    def run(d, tol):
        import proxkit as pk

        return pk.solve(pk.Problem(*terms(pk, d)), algorithm, tol=tol).x

    return ours(run, tolerances(2))


def with_steps(counts, steps):
    """For a peer that cannot choose its step: it gets the one that needs fewest iterations."""
    return [(count, step) for count in counts for step in steps]


def lasso_case(rng, shape):
    X = design(rng, *shape)
    y = X @ (rng.standard_normal(shape[1]) * (rng.random(shape[1]) < 0.1))
    y += rng.standard_normal(len(y))
    return Case(X=X, y=y, lam=rng.uniform(0.01, 0.05) * np.abs(X.T @ y).max() / len(y))


def lasso_objective(d, w):
    return squares(d, w, False) + d.lam * np.abs(w).sum()


def lasso_terms(pk, d):
    return pk.objective("least_squares", d.X, d.y), pk.prox("l1", d.lam)


def pyproximal_lasso(method, d, setting):
    import pylops
    import pyproximal
    from pyproximal.optimization import primal

    (count, step), start = setting, np.zeros(d.X.shape[1])
    fit = pyproximal.L2(pylops.MatrixMult(d.X), d.y, sigma=1 / len(d.y), densesolver="factorize")
    if method == "admm":
        return primal.ADMM(fit, pyproximal.L1(d.lam), start, step, count)[1]
    return primal.DouglasRachfordSplitting(fit, pyproximal.L1(d.lam), start, step, 1.7, count)[0]


def lasso_by(algorithm, title):
    ladder = with_steps(iterations(8, 2000, 1.3), (0.5, 1.5, 5))
    return METHODS(
        algorithm,
        f"{title}, Lasso, 500 × 200",
        lasso_case,
        [(50, 20), (500, 200), (1600, 630)],
        solvers=[
            by_name(algorithm, lasso_terms),
            Solver("pyproximal", functools.partial(pyproximal_lasso, algorithm), ladder),
        ],
        objective=lasso_objective,
        start=at_zero(lasso_objective),
        reference=("pyproximal", (1000, 1.5)),
    )


def boxed_objective(d, w):
    w = w.clip(-1, 1)
    return squares(d, w, False) + d.lam * np.abs(np.diff(w)).sum()


def boxed_terms(pk, d):
    return pk.objective("least_squares", d.X, d.y), pk.prox("tv1d", d.lam), pk.prox("box", -1, 1)


def copt_boxed(d, count):
    import copt.tv_prox

    def fuse(v, step):
        return copt.tv_prox.prox_tv1d(v, step * d.lam)

    fit, start = functools.partial(squares, d), np.zeros(d.X.shape[1])
    options = {"tol": 0, "max_iter": count, "h_Lipschitz": 2 * d.lam * len(start) ** 0.5}
    return copt.minimize_three_split(fit, start, lambda v, _: v.clip(-1, 1), fuse, **options).x


def picture(rng, side):
    """Overlapping discs on a slope, with values between 0 and 1."""
    down, across = np.mgrid[:side, :side] / side
    image = 0.3 * across
    for top, left, radius, level in rng.random((12, 4)):
        image = np.where(np.hypot(down - top, across - left) < 0.05 + radius / 4, level, image)
    return image


def speckled_case(rng, side):
    image = picture(rng, side)
    Y = np.where(rng.random(image.shape) < 0.2, rng.random(image.shape), image)
    return Case(Y=Y, lam=rng.uniform(0.5, 0.9))


def speckled_objective(d, X):
    X = X.reshape(d.Y.shape)
    return np.abs(X - d.Y).sum() + d.lam * variation(X)


def speckled_terms(pk, d):
    lengths = pk.compose(pk.prox("group_l2", d.lam), pk.operator("grid_gradient", d.Y.shape))
    return pk.compose(pk.prox("l1", 1.0), None, -d.Y), lengths


def pyproximal_speckled(d, setting):
    import pyproximal

    return pyproximal_primal_dual(d, setting[0], pyproximal.L1(g=d.Y.ravel()), setting[1])


def speckled_by(algorithm, title):
    ladder = with_steps(iterations(100, 5000, 1.3), (0.01, 0.03))
    return METHODS(
        f"{algorithm}_speckles",
        f"{title}, total variation with an ℓ1 fit, 48 × 48 (to 1e-4)",
        speckled_case,
        [16, 48, 152],
        solvers=[
            by_name(algorithm, speckled_terms),
            Solver("pyproximal primal-dual", pyproximal_speckled, ladder),
        ],
        objective=speckled_objective,
        start=lambda d: speckled_objective(d, d.Y),
        reference=("pyproximal primal-dual", (3000, 0.005)),
        accuracy=1e-4,
    )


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
    *lasso_by("admm", "`admm`"),
    *lasso_by("douglas_rachford", "`douglas_rachford`"),
    *METHODS(
        "three_operator",
        "`three_operator`, fused lasso in a box, 500 × 200",
        fused_case,
        DENSE,
        solvers=[
            by_name("three_operator", boxed_terms),
            Solver("copt", copt_boxed, iterations(10, 20000, 1.25)),
        ],
        objective=boxed_objective,
        start=at_zero(boxed_objective),
        reference=("copt", 2500),
    ),
    *speckled_by("primal_dual", "`primal_dual`"),
    *speckled_by("auto", "`auto`"),
]
