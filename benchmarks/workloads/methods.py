"""Single methods against the same method elsewhere: SAGA, and the cost of a FISTA iteration."""

import numpy as np

from benchmarks import datasets
from benchmarks.datasets import Regression, by_rows, largest_lam
from benchmarks.workload import Solver, Workload, iterations, ours
from benchmarks.workloads import lasso

EPOCHS = iterations(8, 2000, 1.1)
FISTA_ITERATIONS = 2000


def logistic_objective(data, w):
    return np.logaddexp(0, -data.y * (data.X @ w)).mean() + data.lam * np.abs(w).sum()


def proxkit_saga(data, epochs):
    import proxkit as pk

    return pk.solve(pk.problem("sparse_logistic", *data), "saga", tol=0, max_iter=epochs).x


def sklearn_logistic(data, **options):
    from sklearn.linear_model import LogisticRegression

    strength = 1 / (data.lam * len(data.y))
    model = LogisticRegression(C=strength, l1_ratio=1, fit_intercept=False, random_state=0)
    return model.set_params(**options).fit(data.X, data.y).coef_[0]


def sklearn_saga(data, epochs):
    return sklearn_logistic(data, solver="saga", tol=0, max_iter=epochs)


def saga_or_reference(data, epochs):
    """F* comes from liblinear, since SAGA itself takes minutes to reach it."""
    if epochs is None:
        return sklearn_logistic(data, solver="liblinear", tol=1e-8, max_iter=100)
    return sklearn_saga(data, epochs)


def saga(name, description, make, of_largest):
    def load():
        X, y = make()
        signs = np.where(y > np.median(np.unique(y)), 1.0, -1.0)
        return Regression(X, signs, of_largest * largest_lam(X, signs) / 2)

    solvers = [
        ours(proxkit_saga, EPOCHS, layouts=[by_rows]),
        Solver("scikit-learn SAGA", saga_or_reference, EPOCHS, layouts=[by_rows]),
    ]
    reference = ("scikit-learn SAGA", None)
    return Workload(
        name,
        description,
        2,
        load,
        solvers,
        logistic_objective,
        lambda _: np.log(2),
        reference,
        patience=5,
    )


def hundred_variables():
    X, y = datasets.correlated(100, 100, 20)
    return Regression(X, y, 0.02 * largest_lam(X, y))


def safe_step(data):
    return len(data.y) / np.sum(data.X**2) * 10  # below 1/L here, without a decomposition


def proxkit_fista(fixed):
    def run(data, count):
        import proxkit as pk

        options = {"step": safe_step(data)} if fixed else {}
        return pk.solve(pk.problem("lasso", *data), "fista", tol=0, max_iter=count, **options).x

    return run


def copt_fista(fixed):
    def run(data, count):
        import copt
        import copt.penalty

        X, y, lam = data
        step = safe_step(data)

        def value_and_gradient(w):  # quicker than copt's own SquareLoss
            residual = X @ w - y
            return residual @ residual / (2 * len(y)), residual @ X / len(y)

        return copt.minimize_proximal_gradient(
            value_and_gradient,
            np.zeros(X.shape[1]),
            copt.penalty.L1Norm(lam).prox,
            jac=True,
            step=(lambda _: step) if fixed else "backtracking",
            accelerated=True,
            tol=0,
            max_iter=count - 1,
        ).x

    return run


def fista(name, steps, fixed):
    counts = (FISTA_ITERATIONS,)
    return Workload(
        name,
        f"{FISTA_ITERATIONS} iterations of FISTA on a 100 × 100 Lasso, {steps}",
        1,
        hundred_variables,
        [ours(proxkit_fista(fixed), counts), Solver("copt", copt_fista(fixed), counts)],
        lasso.objective,
        lasso.at_zero,
        ("copt", 10 * FISTA_ITERATIONS),
    )


WORKLOADS = [
    saga(
        "saga_dense",
        "SAGA, ℓ1 logistic regression, dense, 20000 × 200",
        lambda: datasets.correlated(20_000, 200, 40),
        0.01,
    ),
    saga(
        "saga_a9a",
        "SAGA, ℓ1 logistic regression, a9a",
        lambda: datasets.libsvm("a9a"),
        0.01,
    ),
    saga(
        "saga_text",
        "SAGA, ℓ1 logistic regression, sparse text, 2000 × 9947",
        lambda: datasets.libsvm("reuters_small.train"),
        0.1,
    ),
    fista("fista_iteration", "with a fixed step", fixed=True),
    fista("fista_search_iteration", "with backtracking", fixed=False),
]
