"""The Lasso: paths, single values of lam, and a new process."""

import os
import subprocess
import sys
import tempfile

import numpy as np

from benchmarks import datasets
from benchmarks.datasets import LAYOUTS, Regression, largest_lam
from benchmarks.workload import Solver, Workload, ours, tolerances


def objective(data, w):
    w = np.atleast_2d(w)
    residuals = data.X @ w.T - data.y[:, None]
    return (residuals**2).mean(axis=0) / 2 + data.lam * np.abs(w).sum(axis=1)


def at_zero(data):
    return (data.y**2).mean() / 2


def proxkit(data, tol):
    import proxkit as pk

    if np.ndim(data.lam):
        return pk.path(pk.problem("lasso", data.X, data.y, data.lam[0]), data.lam, tol=tol).x
    return pk.solve(pk.problem("lasso", *data), tol=tol).x


def lars(data, _):
    from sklearn.linear_model import lars_path

    lams = np.atleast_1d(data.lam)
    options = {"method": "lasso", "alpha_min": lams[-1], "max_iter": 600}
    tall = data.X.shape[0] > data.X.shape[1]
    knots, _, coefficients = lars_path(data.X, data.y, Gram="auto" if tall else None, **options)
    w = np.zeros((len(lams), data.X.shape[1]))
    for j in np.flatnonzero(coefficients.any(axis=1)):  # the path is linear between its knots
        w[:, j] = np.interp(-lams, -knots, coefficients[j])
    return w


def coordinate_descent(data, tol):
    from sklearn.linear_model import lasso_path

    alphas = np.atleast_1d(data.lam)
    return lasso_path(data.X, data.y, alphas=alphas, tol=tol, max_iter=100_000)[1].T


def celer(data, tol):
    from celer import celer_path

    alphas = np.atleast_1d(data.lam)
    return celer_path(data.X, data.y, "lasso", alphas=alphas, tol=tol, max_iter=200, prune=1)[1].T


def skglm(data, tol):
    from skglm import Lasso

    return Lasso(data.lam, tol=tol, fit_intercept=False, max_iter=200).fit(data.X, data.y).coef_


def adelie(data, tol):
    import adelie as ad
    import scipy.sparse
    from threadpoolctl import threadpool_info

    threads = max(pool["num_threads"] for pool in threadpool_info())
    wrap = ad.matrix.sparse if scipy.sparse.issparse(data.X) else ad.matrix.dense
    state = ad.grpnet(
        wrap(data.X, n_threads=threads),
        ad.glm.gaussian(data.y),
        lmda_path=np.atleast_1d(data.lam),
        intercept=False,
        early_exit=False,
        progress_bar=False,
        tol=tol,
        max_iters=10**7,
        n_threads=threads,
    )
    return state.betas.toarray()


LARS = Solver("LARS", lars, layouts=LAYOUTS)
SKLEARN = Solver("scikit-learn", coordinate_descent, tolerances(), layouts=LAYOUTS[:1])
CELER = Solver("celer", celer, tolerances(4), layouts=LAYOUTS[:1])
SKGLM = Solver("skglm", skglm, tolerances(), layouts=LAYOUTS[:1])
ADELIE = Solver("adelie", adelie, tolerances(8, 16), "adelie", LAYOUTS[:1])


def lasso(name, description, target, load, peers):
    solvers = [ours(proxkit, tolerances(4), layouts=LAYOUTS), *peers]
    reference = ("LARS", None) if LARS in peers else ("celer", 1e-13)
    return Workload(name, description, target, load, solvers, objective, at_zero, reference)


def dictionary(image, lam, columns=60_000):
    images, _ = datasets.mnist("train")
    return Regression(images[:columns].T, datasets.mnist("test")[0][image], lam)


def shares(make, *arguments, of_largest):
    def load():
        X, y = make(*arguments)
        return Regression(X, y, of_largest * largest_lam(X, y))

    return load


EVEN, GEOMETRIC = np.linspace(0.1, 0.001, 100), np.geomspace(1, 0.01, 100)
PATH_PEERS, DENSE_PEERS = [ADELIE, LARS, CELER], [ADELIE, SKLEARN, CELER, SKGLM, LARS]

SMALL = """
import numpy as np
rng = np.random.default_rng(0)
X = rng.standard_normal((100, 20))
y = X[:, :3].sum(axis=1) + rng.standard_normal(100)
"""


def small():
    variables = {}
    exec(SMALL, variables)
    return Regression(variables["X"], variables["y"], 0.1)


def in_new_process(imports, solution):
    def run(data, tol):
        script = f"{imports}\n{SMALL}\nprint(*{solution.format(tol=tol)})"
        with tempfile.TemporaryDirectory() as empty:
            environment = os.environ | {"NUMBA_CACHE_DIR": empty}
            printed = subprocess.check_output([sys.executable, "-c", script], env=environment)
        return np.array(printed.split(), dtype=float)

    return run


WORKLOADS = [
    lasso(
        "dictionary_path",
        "Lasso path, MNIST dictionary, 784 × 60000",
        4,
        lambda: dictionary(0, EVEN),
        PATH_PEERS,
    ),
    lasso(
        "other_image_path",
        "The same for another test image",
        4,
        lambda: dictionary(1234, EVEN),
        PATH_PEERS,
    ),
    lasso(
        "gene_path",
        "Lasso path, leukemia, 72 × 7129",
        2,
        shares(datasets.genes, "leukemia", of_largest=GEOMETRIC),
        PATH_PEERS,
    ),
    lasso(
        "other_gene_path",
        "Lasso path, riboflavin, 71 × 4088",
        2,
        shares(datasets.genes, "riboflavin", of_largest=GEOMETRIC),
        PATH_PEERS,
    ),
    lasso(
        "single",
        "Lasso at one `lam`, MNIST dictionary",
        1,
        lambda: dictionary(0, 0.005),
        [ADELIE, CELER, SKGLM, LARS],
    ),
    lasso(
        "single_gene",
        "Lasso at one `lam`, leukemia",
        1,
        shares(datasets.genes, "leukemia", of_largest=0.05),
        DENSE_PEERS,
    ),
    lasso(
        "tall",
        "Lasso, tall, 50000 × 300",
        1,
        shares(datasets.correlated, 50_000, 300, 60, of_largest=0.01),
        DENSE_PEERS,
    ),
    lasso(
        "text",
        "Lasso, sparse text, 2000 × 9947",
        1,
        shares(datasets.libsvm, "reuters_small.train", of_largest=0.01),
        [ADELIE, SKLEARN, CELER, SKGLM],
    ),
    lasso(
        "sparse",
        "Lasso, sparse, 20000 × 100000 with 2 million entries",
        1,
        shares(datasets.scattered, 20_000, 100_000, 1e-3, 500, of_largest=0.05),
        [ADELIE, SKLEARN, CELER, SKGLM],
    ),
    Workload(
        "new_process",
        "A new process imports and solves a 100 × 20 Lasso, with an empty compiler cache",
        2,
        small,
        [
            ours(
                in_new_process(
                    "import proxkit as pk", "pk.solve(pk.problem('lasso', X, y, 0.1), tol={tol}).x"
                ),
                tolerances(4),
            ),
            Solver(
                "scikit-learn",
                in_new_process(
                    "from sklearn.linear_model import Lasso",
                    "Lasso(0.1, fit_intercept=False, tol={tol}).fit(X, y).coef_",
                ),
                tolerances(4),
            ),
        ],
        objective,
        at_zero,
        ("scikit-learn", 1e-14),
    ),
]
