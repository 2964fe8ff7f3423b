"""The graphical lasso, convex clustering and total-variation denoising."""

import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks import datasets
from benchmarks.workload import DATA, Solver, Workload, iterations, ours, tolerances

# R times its own call, after one small call as a warm-up. Its clock counts milliseconds.
GLASSO_SCRIPT = """
library(glasso)
arguments <- commandArgs(trailingOnly = TRUE)
p <- as.integer(arguments[2])
S <- matrix(readBin(arguments[1], "double", p * p), p)
fit <- function(S) glasso(S, as.numeric(arguments[3]), thr = as.numeric(arguments[4]),
                          penalize.diagonal = FALSE)
invisible(fit(S[1:5, 1:5]))
calls <- 0
began <- proc.time()[["elapsed"]]
repeat {
  answer <- fit(S)
  calls <- calls + 1
  seconds <- proc.time()[["elapsed"]] - began
  if (seconds >= 0.04) break
}
writeBin(c(seconds / calls, as.vector(answer$wi)), arguments[1])
"""


class Case(SimpleNamespace):
    """A named problem's arguments, as attributes."""


def stock_correlations():
    with np.load(DATA / "covariance" / "sp500.npz") as file:
        returns = np.diff(np.log(file["prices"].astype(float)), axis=0)
    return Case(S=np.corrcoef(returns.clip(-0.1, 0.1).T), lam=0.1)


def glasso_objective(d, precision):
    precision = (precision + precision.T) / 2
    eigenvalues = np.linalg.eigvalsh(precision)
    if eigenvalues[0] <= 0:
        return np.inf
    off_diagonal = np.abs(precision).sum() - np.trace(precision)
    return np.vdot(d.S, precision) - np.log(eigenvalues).sum() + d.lam * off_diagonal


def glasso_start(d):
    return glasso_objective(d, np.diag(1 / np.diagonal(d.S)))


def r_glasso(d, threshold):
    with tempfile.TemporaryDirectory() as folder:
        script, matrix = Path(folder, "fit.R"), Path(folder, "matrix")
        script.write_text(GLASSO_SCRIPT)
        d.S.tofile(matrix)
        arguments = [script, matrix, len(d.S), d.lam, threshold]
        subprocess.run(["Rscript", *map(str, arguments)], check=True, capture_output=True)
        answer = np.fromfile(matrix)
    return answer[1:].reshape(d.S.shape), answer[0]


def corners():
    rng = np.random.default_rng(0)
    centres = np.repeat([[1, 1], [1, -1], [-1, 1], [-1, -1]], 75, axis=0)
    Y = centres + 0.4 * rng.standard_normal(centres.shape)
    return Case(Y=Y, gamma=1.5, lam=20 / 300, neighbors=None)


def weighted_pairs(d):
    if d.neighbors is None:
        first, second = np.triu_indices(len(d.Y), 1)
    else:
        from scipy.spatial import KDTree

        nearest = KDTree(d.Y).query(d.Y, d.neighbors + 1)[1]
        pairs = np.stack([nearest[:, 0].repeat(d.neighbors), nearest[:, 1:].ravel()])
        first, second = np.unique(np.sort(pairs, axis=0), axis=1)
    return first, second, np.exp(-d.gamma * ((d.Y[first] - d.Y[second]) ** 2).sum(axis=1))


def clustering_objective(d, X):
    first, second, weights = weighted_pairs(d)
    fusion = weights @ np.linalg.norm(X[first] - X[second], axis=1)
    return ((X - d.Y) ** 2).sum() / 2 + d.lam * fusion


def clarabel(model):
    """The peer that solves `model(cvxpy, data)`: a variable, an objective and any constraints."""

    def run(data, tol):
        import cvxpy as cp

        x, objective, *constraints = model(cp, data)
        problem = cp.Problem(cp.Minimize(objective), constraints)
        problem.solve(solver=cp.CLARABEL, tol_gap_abs=tol, tol_gap_rel=tol, tol_feas=tol)
        return x.value

    return Solver("Clarabel", run, tolerances(4, 10))


def clustering_model(cp, d):
    import scipy.sparse

    first, second, weights = weighted_pairs(d)
    nodes, X = scipy.sparse.eye_array(len(d.Y), format="csr"), cp.Variable(d.Y.shape)
    fusion = weights @ cp.norm((nodes[first] - nodes[second]) @ X, axis=1)
    return X, cp.sum_squares(X - d.Y) / 2 + d.lam * fusion


def noisy_digits():
    """A mosaic of 64 handwritten digits, enlarged to 512 × 512, with noise of deviation 0.1."""
    from scipy.ndimage import zoom

    tiles = datasets.mnist("test")[0][:64].reshape(8, 8, 28, 28)
    image = zoom(tiles.transpose(0, 2, 1, 3).reshape(224, 224), 512 / 224, order=1)
    return Case(Y=image + 0.1 * np.random.default_rng(0).standard_normal(image.shape), lam=0.1)


def variation(X):
    down, across = np.diff(X, axis=0, append=X[-1:]), np.diff(X, axis=1, append=X[:, -1:])
    return np.hypot(down, across).sum()


def tv_objective(d, X):
    X = X.reshape(d.Y.shape)
    return ((X - d.Y) ** 2).sum() / 2 + d.lam * variation(X)


def scikit_image(d, count):
    from skimage.restoration import denoise_tv_chambolle

    return denoise_tv_chambolle(d.Y, weight=d.lam, eps=0, max_num_iter=count)


def pyproximal_tv(d, count):
    import pyproximal

    return pyproximal.TV(d.Y.shape, sigma=d.lam, niter=count, rtol=0).prox(d.Y.ravel(), 1.0)


def pyproximal_primal_dual(d, count, fit=None, step=None):
    import pylops
    import pyproximal

    gradient = pylops.Gradient(d.Y.shape, kind="forward")
    fit, lengths = fit or pyproximal.L2(b=d.Y.ravel()), pyproximal.L21(ndim=2, sigma=d.lam)
    step = step or 7.5 / count  # tuned on these images: a longer run does best with a shorter step
    solve = pyproximal.optimization.primaldual.PrimalDual
    return solve(fit, lengths, gradient, d.Y.ravel(), step, 1 / (8 * step), niter=count)


def proxkit(name, loosest=4):
    """Ours on the named problem, as `auto` solves it."""

    def run(data, tol):
        import proxkit as pk

        return pk.solve(pk.problem(name, **vars(data)), tol=tol).x

    return ours(run, tolerances(loosest))


WORKLOADS = [
    Workload(
        "graphical_lasso",
        "Graphical lasso, 452 stocks",
        3,
        stock_correlations,
        [
            proxkit("graphical_lasso"),
            Solver("R glasso", r_glasso, tolerances(3, 8), times_itself=True, warm_up=False),
        ],
        glasso_objective,
        glasso_start,
        ("R glasso", 1e-6),
    ),
    Workload(
        "clustering",
        "Convex clustering, 300 points, all pairs (to 1e-6)",
        20,
        corners,
        [proxkit("convex_clustering"), clarabel(clustering_model)],
        clustering_objective,
        lambda d: clustering_objective(d, d.Y),
        ("Clarabel", 1e-10),
        accuracy=1e-6,
    ),
    Workload(
        "total_variation",
        "Total-variation denoising, 512 × 512 (to 1e-5)",
        2,
        noisy_digits,
        [
            proxkit("tv_denoise"),
            Solver("pyproximal primal-dual", pyproximal_primal_dual, iterations(250, 2000, 1.15)),
            Solver("pyproximal TV", pyproximal_tv, iterations(440, 2000, 1.25), warm_up=False),
            Solver("scikit-image", scikit_image, iterations(2000, 20000, 1.5), warm_up=False),
        ],
        tv_objective,
        lambda d: tv_objective(d, d.Y),
        ("pyproximal primal-dual", 1200),
        accuracy=1e-5,  # the peers already need seconds for this
        patience=6,
    ),
]
