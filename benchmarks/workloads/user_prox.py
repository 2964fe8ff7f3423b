"""A prox that a user wrote in plain NumPy, handed to each library."""

import numpy as np

from benchmarks.datasets import LAYOUTS
from benchmarks.workload import Solver, Workload, iterations, ours, tolerances
from benchmarks.workloads import lasso


class UsersL1:
    separable = True

    def __init__(self, lam):
        self.lam = lam

    def value(self, x):
        return self.lam * np.abs(x).sum()

    def prox(self, v, step):
        return np.sign(v) * np.maximum(np.abs(v) - step * self.lam, 0)


def proxkit(data, tol):
    import proxkit as pk

    problem = pk.Problem(pk.objective("least_squares", data.X, data.y), UsersL1(data.lam))
    return pk.solve(problem, tol=tol).x


def copt(data, count):
    import copt

    def value_and_gradient(w):
        residual = data.X @ w - data.y
        return residual @ residual / (2 * len(residual)), residual @ data.X / len(residual)

    start, options = np.zeros(data.X.shape[1]), {"jac": True, "tol": 0, "max_iter": count}
    prox = UsersL1(data.lam).prox
    return copt.minimize_proximal_gradient(value_and_gradient, start, prox, **options).x


def pyproximal(data, count):
    import pylops
    import pyproximal
    from scipy.sparse.linalg import svds

    class Penalty(pyproximal.ProxOperator):
        __call__, prox = UsersL1(data.lam).value, UsersL1(data.lam).prox

    rows, columns = data.X.shape
    fit = pyproximal.L2(pylops.MatrixMult(data.X), data.y, sigma=1 / rows)
    step = rows / svds(data.X, 1, return_singular_vectors=False)[0] ** 2
    return pyproximal.optimization.primal.ProximalGradient(
        fit, Penalty(), np.zeros(columns), tau=step, niter=count, acceleration="fista"
    )


WORKLOADS = [
    Workload(
        "dictionary",
        "A user's NumPy ℓ1 prox, MNIST dictionary, 784 × 10000",
        200,
        lambda: lasso.dictionary(0, 0.005, columns=10_000),
        [
            ours(proxkit, tolerances(), layouts=LAYOUTS),
            ours(lasso.proxkit, tolerances(), layouts=LAYOUTS, name="built-in `l1`"),
            Solver("copt", copt, iterations(500, 20_000, 1.3), layouts=LAYOUTS),
            Solver("pyproximal", pyproximal, (100, 8000)),
        ],
        lasso.objective,
        lasso.at_zero,
        ("copt", 6000),
        patience=12,
    )
]
