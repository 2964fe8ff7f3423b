"""Breadth: the splitting methods, asked for by name."""

import functools

import numpy as np

from benchmarks.breadth import at_sizes, design
from benchmarks.workload import Solver, iterations, ours, tolerances
from benchmarks.workloads.breadth_nonsmooth import DENSE, at_zero, fused_case, squares
from benchmarks.workloads.splitting import (
    Case,
    pyproximal_primal_dual,
    variation,
)
from benchmarks.workloads.textbook import Fit

METHODS = functools.partial(at_sizes, group="Splitting methods by name", patience=0.5)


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


def boxed_case(rng, shape, loss):
    d = fused_case(rng, shape)
    if loss == "logistic":
        return Case(X=d.X, y=np.sign(d.y), lam=d.lam / d.y.std(), loss=loss)
    return Case(X=d.X, y=d.y, lam=d.lam, loss=loss)


def boxed_fit(d):
    return Fit(d.X, d.y, d.loss, "", 0.0)


def boxed_objective(d, w):
    w = w.clip(-1, 1)
    return boxed_fit(d).value(w) + d.lam * np.abs(np.diff(w)).sum()


def boxed_terms(pk, d):
    return pk.objective(d.loss, d.X, d.y), pk.prox("tv1d", d.lam), pk.prox("box", -1, 1)


def copt_boxed(d, count):
    import copt.tv_prox

    def fuse(v, step):
        return copt.tv_prox.prox_tv1d(v, step * d.lam)

    def fit(w, return_gradient=True):
        return smooth.smooth(w) if return_gradient else smooth.value(w)

    smooth, start = boxed_fit(d), np.zeros(d.X.shape[1])
    options = {"tol": 0, "max_iter": count, "h_Lipschitz": 2 * d.lam * len(start) ** 0.5}
    return copt.minimize_three_split(fit, start, lambda v, _: v.clip(-1, 1), fuse, **options).x


def boxed_by(algorithm, title, loss):
    return METHODS(
        f"{algorithm}_boxed",
        f"`{algorithm}`, {title} in a box, 500 × 200",
        functools.partial(boxed_case, loss=loss),
        DENSE,
        solvers=[
            by_name(algorithm, boxed_terms),
            Solver("copt", copt_boxed, iterations(10, 20000, 1.25)),
        ],
        objective=boxed_objective,
        start=at_zero(boxed_objective),
        reference=("copt", 2500),
    )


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


WORKLOADS = [
    *lasso_by("admm", "`admm`"),
    *lasso_by("douglas_rachford", "`douglas_rachford`"),
    *boxed_by("three_operator", "fused lasso", "least_squares"),
    *boxed_by("auto", "fused logistic regression", "logistic"),
    *speckled_by("primal_dual", "`primal_dual`"),
    *speckled_by("auto", "`auto`"),
]
