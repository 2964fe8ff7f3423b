"""The graphical lasso, convex clustering and total-variation denoising."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.workload import DATA, Solver, Workload, iterations, ours, tolerances

GLASSO_LAM = 0.1
GAMMA, CLUSTER_LAM = 1.5, 20 / 300
TV_LAM = 0.1

# R times its own call, after one small call as a warm-up.
GLASSO_SCRIPT = """
library(glasso)
arguments <- commandArgs(trailingOnly = TRUE)
p <- as.integer(arguments[2])
S <- matrix(readBin(arguments[1], "double", p * p), p)
fit <- function(S) glasso(S, as.numeric(arguments[3]), thr = as.numeric(arguments[4]),
                          penalize.diagonal = FALSE)
invisible(fit(S[1:5, 1:5]))
seconds <- system.time(answer <- fit(S))[["elapsed"]]
writeBin(c(seconds, as.vector(answer$wi)), arguments[1])
"""


def stock_correlations():
    with np.load(DATA / "covariance" / "sp500.npz") as file:
        returns = np.diff(np.log(file["prices"].astype(float)), axis=0)
    return np.corrcoef(returns.clip(-0.1, 0.1).T)


def glasso_objective(S, precision):
    precision = (precision + precision.T) / 2
    eigenvalues = np.linalg.eigvalsh(precision)
    if eigenvalues[0] <= 0:
        return np.inf
    off_diagonal = np.abs(precision).sum() - np.trace(precision)
    return np.vdot(S, precision) - np.log(eigenvalues).sum() + GLASSO_LAM * off_diagonal


def r_glasso(S, threshold):
    with tempfile.TemporaryDirectory() as folder:
        script, matrix = Path(folder, "fit.R"), Path(folder, "matrix")
        script.write_text(GLASSO_SCRIPT)
        S.tofile(matrix)
        arguments = [script, matrix, len(S), GLASSO_LAM, threshold]
        subprocess.run(["Rscript", *map(str, arguments)], check=True, capture_output=True)
        answer = np.fromfile(matrix)
    return answer[1:].reshape(S.shape), answer[0]


def corners():
    rng = np.random.default_rng(0)
    centres = np.repeat([[1, 1], [1, -1], [-1, 1], [-1, -1]], 75, axis=0)
    return centres + 0.4 * rng.standard_normal(centres.shape)


def weighted_pairs(Y):
    first, second = np.triu_indices(len(Y), 1)
    return first, second, np.exp(-GAMMA * ((Y[first] - Y[second]) ** 2).sum(axis=1))


def clustering_objective(Y, X):
    first, second, weights = weighted_pairs(Y)
    fusion = weights @ np.linalg.norm(X[first] - X[second], axis=1)
    return ((X - Y) ** 2).sum() / 2 + CLUSTER_LAM * fusion


def clarabel(Y, tol):
    import cvxpy as cp
    import scipy.sparse

    first, second, weights = weighted_pairs(Y)
    nodes = scipy.sparse.eye_array(len(Y), format="csr")
    X = cp.Variable(Y.shape)
    fusion = weights @ cp.norm((nodes[first] - nodes[second]) @ X, axis=1)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(X - Y) / 2 + CLUSTER_LAM * fusion))
    problem.solve(solver=cp.CLARABEL, tol_gap_abs=tol, tol_gap_rel=tol, tol_feas=tol)
    return X.value


def noisy_digits():
    """A mosaic of 64 handwritten digits, enlarged to 512 × 512, with noise of deviation 0.1."""
    from scipy.ndimage import zoom

    tiles = datasets.mnist("test")[0][:64].reshape(8, 8, 28, 28)
    image = zoom(tiles.transpose(0, 2, 1, 3).reshape(224, 224), 512 / 224, order=1)
    return image + 0.1 * np.random.default_rng(0).standard_normal(image.shape)


def tv_objective(Y, X):
    X = X.reshape(Y.shape)
    down, across = np.diff(X, axis=0, append=X[-1:]), np.diff(X, axis=1, append=X[:, -1:])
    return ((X - Y) ** 2).sum() / 2 + TV_LAM * np.hypot(down, across).sum()


def scikit_image(Y, count):
    from skimage.restoration import denoise_tv_chambolle

    return denoise_tv_chambolle(Y, weight=TV_LAM, eps=0, max_num_iter=count)


def pyproximal_tv(Y, count):
    import pyproximal

    return pyproximal.TV(Y.shape, sigma=TV_LAM, niter=count, rtol=0).prox(Y.ravel(), 1.0)


def pyproximal_primal_dual(Y, count):
    import pylops
    import pyproximal

    gradient = pylops.Gradient(Y.shape, kind="forward")
    fit, variation = pyproximal.L2(b=Y.ravel()), pyproximal.L21(ndim=2, sigma=TV_LAM)
    step = 7.5 / count  # tuned on this image: a longer run does best with a shorter step
    solve = pyproximal.optimization.primaldual.PrimalDual
    return solve(fit, variation, gradient, Y.ravel(), step, 1 / (8 * step), niter=count)


def proxkit(name, *parameters):
    def run(data, tol):
        import proxkit as pk

        return pk.solve(pk.problem(name, data, *parameters), tol=tol).x

    return run


WORKLOADS = [
    Workload(
        "graphical_lasso",
        "Graphical lasso, 452 stocks",
        3,
        stock_correlations,
        [
            ours(proxkit("graphical_lasso", GLASSO_LAM), tolerances(4)),
            Solver("R glasso", r_glasso, tolerances(3, 8), times_itself=True, warm_up=False),
        ],
        glasso_objective,
        lambda S: glasso_objective(S, np.diag(1 / np.diagonal(S))),
        ("R glasso", 1e-6),
    ),
    Workload(
        "clustering",
        "Convex clustering, 300 points, all pairs (to 1e-6)",
        20,
        corners,
        [
            ours(proxkit("convex_clustering", GAMMA, CLUSTER_LAM), tolerances(4)),
            Solver("Clarabel", clarabel, tolerances(4, 9)),
        ],
        clustering_objective,
        lambda Y: clustering_objective(Y, Y),
        ("Clarabel", 1e-10),
        accuracy=1e-6,
    ),
    Workload(
        "total_variation",
        "Total-variation denoising, 512 × 512 (to 1e-5)",
        2,
        noisy_digits,
        [
            ours(proxkit("tv_denoise", TV_LAM), tolerances(4)),
            Solver("pyproximal primal-dual", pyproximal_primal_dual, iterations(250, 2000, 1.15)),
            Solver("pyproximal TV", pyproximal_tv, iterations(440, 2000, 1.25), warm_up=False),
            Solver("scikit-image", scikit_image, iterations(2000, 20000, 1.5), warm_up=False),
        ],
        tv_objective,
        lambda Y: tv_objective(Y, Y),
        ("pyproximal primal-dual", 1200),
        accuracy=1e-5,  # the peers already need seconds for this
        patience=6,
    ),
]
