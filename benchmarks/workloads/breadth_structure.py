"""Breadth: the named problems on matrices, images and sets."""

import functools

import numpy as np

from benchmarks.breadth import at_sizes, design
from benchmarks.workload import Solver, iterations, tolerances
from benchmarks.workloads import splitting
from benchmarks.workloads.breadth_nonsmooth import steps_in
from benchmarks.workloads.breadth_splitting import picture, with_steps
from benchmarks.workloads.splitting import Case, clarabel, proxkit


def covariance_case(rng, size):
    S = np.corrcoef(design(rng, 2 * size, size).T)
    return Case(S=S, lam=rng.uniform(0.08, 0.2))


def sklearn_glasso(d, count):
    from sklearn.covariance import graphical_lasso

    return graphical_lasso(d.S, d.lam, tol=0, enet_tol=1e-7, max_iter=count)[1]


def clusters_case(rng, count):
    Y = 2 * rng.standard_normal((6, 3))[rng.integers(6, size=count)]
    Y += 0.5 * rng.standard_normal(Y.shape)
    return Case(Y=Y, gamma=0.5, lam=rng.uniform(0.2, 0.6), neighbors=6)


def simplex_case(rng, size):
    a, b = 3 * rng.standard_normal(size) / size, rng.dirichlet(np.ones(size))
    return Case(a=a, b=b, lam=rng.uniform(0.1, 0.5) * np.abs(a - b).sum())


def onto_simplex(v, total=1.0):
    falling = np.sort(v)[::-1]
    return np.maximum(v - np.max((falling.cumsum() - total) / np.arange(1, len(v) + 1)), 0)


def simplex_objective(d, x):
    x = onto_simplex(x)
    return ((x - d.a) ** 2).sum() + d.lam * np.abs(x - d.b).max()


def simplex_model(cp, d):
    x, n = cp.Variable(len(d.a)), len(d.a)  # in units of 1/n, which Clarabel's tolerances need
    objective = cp.sum_squares(x - n * d.a) + n * d.lam * cp.norm_inf(x - n * d.b)
    return x / n, objective, x >= 0, cp.sum(x) == n


def copt_simplex(d, setting):
    import copt.constraint

    def fit(x):
        return ((x - d.a) ** 2).sum(), 2 * (x - d.a)

    def linf(v, step):
        return v - copt.constraint.euclidean_proj_l1ball(v - d.b, step * d.lam)

    options = {"tol": 0, "max_iter": setting[0], "step_size": setting[1], "line_search": False}
    simplex = copt.constraint.SimplexConstraint().prox
    return copt.minimize_three_split(fit, d.b, simplex, linf, **options).x


def projection_case(rng, size):
    X = np.stack([steps_in(rng, size, 4) for _ in range(2 * size)], axis=1)
    X += 0.3 * rng.standard_normal(X.shape)
    return Case(X=X, k=3.0, lam=rng.uniform(0.01, 0.05) * np.vdot(X, X) / size)


def onto_spectraplex(P, k):
    values, vectors = np.linalg.eigh((P + P.T) / 2)
    return (vectors * onto_simplex(values, k)) @ vectors.T


def projection_objective(d, P):
    P = onto_spectraplex(P.reshape(len(d.X), -1), d.k)
    return ((d.X - P @ d.X) ** 2).sum() + d.lam * np.abs(np.diff(P)).sum()


def copt_projection(d, count):
    import copt.tv_prox

    size, gram = len(d.X), d.X @ d.X.T

    def fit(P):
        error = P.reshape(size, size) - np.eye(size)
        slope = error @ gram
        return np.vdot(error, slope), 2 * slope.ravel()

    def project(P, _):
        return onto_spectraplex(P.reshape(size, size), d.k).ravel()

    def fuse(P, step):
        return copt.tv_prox.prox_tv1d_rows(step * d.lam, P, size, size)

    step = 0.95 / np.linalg.eigvalsh(gram)[-1]
    options = {"tol": 0, "max_iter": count, "step_size": step, "line_search": False}
    return copt.minimize_three_split(fit, np.zeros(size**2), project, fuse, **options).x


def noisy_case(rng, side, lams):
    Y = picture(rng, side) + 0.1 * rng.standard_normal((side, side))
    return Case(Y=Y, lam=rng.uniform(*lams))


def smooth_objective(d, X):
    X = X.reshape(d.Y.shape)
    roughness = sum((np.diff(X, axis=axis) ** 2).sum() for axis in (0, 1))
    return ((X - d.Y) ** 2).sum() / 2 + d.lam * roughness


def smoothing_matrix(d):
    import scipy.sparse as sp

    side = len(d.Y)
    difference = sp.eye_array(side - 1, side, k=1) - sp.eye_array(side - 1, side)
    path = difference.T @ difference
    return (sp.eye_array(side**2) + 2 * d.lam * sp.kronsum(path, path)).tocsc()


def scipy_direct(d, _):
    from scipy.sparse.linalg import spsolve

    return spsolve(smoothing_matrix(d), d.Y.ravel(), "MMD_AT_PLUS_A")


def scipy_cg(d, tol):
    from scipy.sparse.linalg import cg

    return cg(smoothing_matrix(d), d.Y.ravel(), rtol=tol)[0]


def low_rank(rng, shape):
    rank = 2 + min(shape) // 25
    return rng.standard_normal((shape[0], rank)) @ rng.standard_normal((rank, shape[1]))


def completion_case(rng, shape):
    seen = rng.random(shape) < rng.uniform(0.25, 0.5)
    Y = seen * (low_rank(rng, shape) + 0.3 * rng.standard_normal(shape))
    return Case(Y=Y, lam=rng.uniform(0.05, 0.15) * np.linalg.norm(Y, 2), mask=seen)


def completion_objective(d, X):
    X = X.reshape(d.Y.shape)
    return ((X - d.Y)[d.mask] ** 2).sum() / 2 + d.lam * np.linalg.norm(X, "nuc")


def copt_completion(d, count):
    import copt.penalty

    def fit(x):
        residual = d.mask.ravel() * (x - d.Y.ravel())
        return residual @ residual / 2, residual

    prox, options = copt.penalty.TraceNorm(d.lam, d.Y.shape).prox, {"tol": 0, "max_iter": count}
    return copt.minimize_proximal_gradient(fit, 0 * d.Y.ravel(), prox, jac=True, **options).x


def corrupted_case(rng, shape):
    outliers = 10 * rng.standard_normal(shape) * (rng.random(shape) < rng.uniform(0.03, 0.1))
    M = low_rank(rng, shape) + outliers + 0.01 * rng.standard_normal(shape)
    return Case(M=M, lam=max(shape) ** -0.5)


def corrupted_objective(d, L):
    L = L.reshape(d.M.shape)
    return np.linalg.norm(L, "nuc") + d.lam * np.abs(d.M - L).sum()


def pyproximal_robust_pca(d, setting):
    import pyproximal

    terms = pyproximal.L1(d.lam, g=d.M.ravel()), pyproximal.Nuclear(d.M.shape)
    return pyproximal.optimization.primal.ADMM(*terms, 0 * d.M.ravel(), setting[1], setting[0])[1]


def race(name, description, case, shapes, objective, start, peers, reference, **fields):
    return at_sizes(
        name,
        description,
        case,
        shapes,
        solvers=[proxkit(name, 3), *peers],
        objective=objective,
        start=lambda d: objective(d, start(d)),
        reference=reference,
        group="Matrices, images and sets",
        patience=0.7,
        **fields,
    )


WORKLOADS = [
    *race(
        "graphical_lasso",
        "Graphical lasso, 100 × 100",
        covariance_case,
        [20, 100, 316],
        splitting.glasso_objective,
        lambda d: np.eye(len(d.S)),
        [
            Solver(
                "R glasso", splitting.r_glasso, tolerances(3, 8), times_itself=True, warm_up=False
            )
        ],
        ("R glasso", 1e-8),
    ),
    *race(
        "convex_clustering",
        "Convex clustering, 200 points, 6 neighbours (to 1e-6)",
        clusters_case,
        [30, 200, 2000],
        splitting.clustering_objective,
        lambda d: d.Y,
        [clarabel(splitting.clustering_model)],
        ("Clarabel", 1e-10),
        accuracy=1e-6,
    ),
    *race(
        "simplex_linf",
        "`simplex_linf`, 1000 entries",
        simplex_case,
        [20, 1000, 10000],
        simplex_objective,
        lambda d: 0 * d.a,
        [
            Solver("copt", copt_simplex, with_steps(iterations(10, 1000, 1.3), (0.5, 0.15))),
            clarabel(simplex_model),
        ],
        ("Clarabel", 1e-12),
    ),
    *race(
        "fused_projection",
        "`fused_projection`, 16 × 32 (to 1e-6)",
        projection_case,
        [6, 16, 50],
        projection_objective,
        lambda d: np.eye(len(d.X)),
        [
            Solver("copt", copt_projection, iterations(20, 20000, 1.3)),
        ],
        ("copt", 4000),
        accuracy=1e-6,
    ),
    *race(
        "smooth_denoise",
        "Smooth denoising, 100 × 100",
        functools.partial(noisy_case, lams=(1, 5)),
        [16, 100, 316],
        smooth_objective,
        lambda d: d.Y,
        [Solver("SciPy CG", scipy_cg, tolerances(3)), Solver("SciPy direct", scipy_direct)],
        ("SciPy CG", 1e-12),
    ),
    *race(
        "tv_denoise",
        "Total-variation denoising, 48 × 48 (to 1e-5)",
        functools.partial(noisy_case, lams=(0.05, 0.15)),
        [16, 48, 152],
        splitting.tv_objective,
        lambda d: d.Y,
        [
            Solver("pyproximal", splitting.pyproximal_primal_dual, iterations(40, 3000, 1.25)),
            Solver("scikit-image", splitting.scikit_image, iterations(200, 5000)),
        ],
        ("pyproximal", 4000),
        accuracy=1e-5,
    ),
    *race(
        "matrix_completion",
        "Matrix completion, 60 × 80",
        completion_case,
        [(15, 20), (60, 80), (190, 250)],
        completion_objective,
        lambda d: 0 * d.Y,
        [Solver("copt", copt_completion, iterations(8, 5000, 1.2))],
        ("copt", 200),
    ),
    *race(
        "robust_pca",
        "Robust PCA, 40 × 60 (to 1e-6)",
        corrupted_case,
        [(15, 20), (40, 60), (125, 190)],
        corrupted_objective,
        lambda d: 0 * d.M,
        [
            Solver(
                "pyproximal",
                pyproximal_robust_pca,
                with_steps(iterations(20, 2000, 1.3), (0.1, 0.3)),
            )
        ],
        ("pyproximal", (1000, 0.1)),
        accuracy=1e-6,
    ),
]
