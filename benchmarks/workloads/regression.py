"""Other losses and penalties on a data matrix."""

import numpy as np
import scipy.special

from benchmarks import datasets
from benchmarks.datasets import LAYOUTS, Regression, largest_lam
from benchmarks.workload import Solver, Workload, iterations, ours, tolerances

L1_RATIO, GAMMA, DELTA, GROUP = 0.5, 3.0, 1.0, 10
COLUMNS, ROWS = LAYOUTS[:1], LAYOUTS[1:]


def named(problem, **parameters):
    def run(data, tol):
        import proxkit as pk

        return pk.solve(pk.problem(problem, data.X, data.y, lam=data.lam, **parameters), tol=tol).x

    return run


def workload(name, description, target, load, objective, run, peers, reference, shape=()):
    def at_zero(data):
        return objective(data, np.zeros((data.X.shape[1], *shape)))

    solvers = [ours(run, tolerances(), layouts=LAYOUTS), *peers]
    return Workload(
        name, description, target, load, solvers, objective, at_zero, reference, patience=12
    )


def logistic_objective(data, w):
    return np.logaddexp(0, -data.y * (data.X @ w)).mean() + data.lam * np.abs(w).sum()


def sklearn_logistic(solver):
    def run(data, tol):
        from sklearn.linear_model import LogisticRegression

        options = {"fit_intercept": False, "max_iter": 300, "random_state": 0}
        strength = 1 / (data.lam * len(data.y))
        model = LogisticRegression(C=strength, l1_ratio=1, solver=solver, tol=tol, **options)
        return model.fit(data.X, data.y).coef_.T.squeeze()

    return run


def skglm_logistic(data, tol):
    from skglm import SparseLogisticRegression

    model = SparseLogisticRegression(data.lam, tol=tol, fit_intercept=False, max_iter=100)
    return model.fit(data.X, data.y).coef_.ravel()


def logistic(name, description, target, file, share):
    def load():
        X, y = datasets.libsvm(file)
        return Regression(X, y, share * largest_lam(X, y) / 2)

    peers = [
        Solver("liblinear", sklearn_logistic("liblinear"), tolerances(2, 9), layouts=ROWS),
        Solver("skglm", skglm_logistic, tolerances(), layouts=COLUMNS),
    ]
    run = named("sparse_logistic")
    return workload(
        name, description, target, load, logistic_objective, run, peers, ("skglm", 1e-11)
    )


def fourier_features():
    images, labels = datasets.mnist("train")
    rng = np.random.default_rng(0)
    angles = 0.15 * images[:1000] @ rng.standard_normal((784, 2000))
    return Regression(np.cos(angles + rng.uniform(0, 2 * np.pi, 2000)), labels[:1000], 0.001)


def multinomial_loss(data, B):
    """The mean loss, and its gradient with respect to the predictions."""
    logs = scipy.special.log_softmax(data.X @ B, axis=1)
    truth = np.arange(len(logs)), data.y
    slopes = np.exp(logs)
    slopes[truth] -= 1
    return -logs[truth].mean(), slopes / len(logs)


def multinomial_objective(data, B):
    return multinomial_loss(data, B)[0] + data.lam * np.abs(B).sum()


def copt_multinomial(data, setting):
    import copt
    import copt.penalty

    (accelerated, count), classes = setting, int(data.y.max()) + 1

    def value_and_gradient(b):
        value, slopes = multinomial_loss(data, b.reshape(-1, classes))
        return value, (slopes.T @ data.X).T.ravel()

    start, prox = np.zeros(classes * data.X.shape[1]), copt.penalty.L1Norm(data.lam).prox
    options = {"jac": True, "tol": 0, "max_iter": count, "accelerated": accelerated}
    return copt.minimize_proximal_gradient(value_and_gradient, start, prox, **options).x.reshape(
        -1, classes
    )


def squared_loss(data, w):
    return ((data.X @ w - data.y) ** 2).mean() / 2


def elastic_net_objective(data, w):
    return squared_loss(data, w) + data.lam * (
        L1_RATIO * np.abs(w).sum() + (1 - L1_RATIO) / 2 * w @ w
    )


def group_objective(data, w):
    return squared_loss(data, w) + data.lam * np.linalg.norm(w.reshape(-1, GROUP), axis=1).sum()


def mcp_objective(data, w):
    size = np.minimum(np.abs(w), GAMMA * data.lam)
    return squared_loss(data, w) + (data.lam * size - size**2 / (2 * GAMMA)).sum()


def huber_objective(data, w):
    return scipy.special.huber(DELTA, data.X @ w - data.y).mean() + data.lam * np.abs(w).sum()


def proxkit_group(data, tol):
    groups = np.arange(data.X.shape[1]).reshape(-1, GROUP)
    return named("group_lasso", groups=groups)(data, tol)


def proxkit_mcp(data, tol):
    import proxkit as pk

    terms = pk.objective("least_squares", data.X, data.y), pk.prox("mcp", data.lam, GAMMA)
    return pk.solve(pk.Problem(*terms), tol=tol).x


def skglm_estimator(name, **parameters):
    def run(data, tol):
        import skglm

        options = {"alpha": data.lam, "tol": tol, "fit_intercept": False, "max_iter": 200}
        return getattr(skglm, name)(**options, **parameters).fit(data.X, data.y).coef_

    return run


def skglm_huber(data, tol):
    from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers

    solver = solvers.AndersonCD(tol=tol, fit_intercept=False, max_iter=200)
    model = GeneralizedLinearEstimator(datafits.Huber(DELTA), penalties.L1(data.lam), solver)
    return model.fit(data.X, data.y).coef_


def against_skglm(name, title, share, objective, run, peer):
    def load():
        X, y = datasets.correlated(1000, 5000, 50)
        return Regression(X, y / y.std() * 3, share * largest_lam(X, y / y.std() * 3))

    peers = [Solver("skglm", peer, tolerances(), layouts=COLUMNS)]
    description = f"{title}, correlated 1000 × 5000"
    return workload(name, description, 2, load, objective, run, peers, ("skglm", 1e-12))


WORKLOADS = [
    logistic("text", "ℓ1 logistic regression, sparse text", 2, "reuters_small.train", 0.01),
    logistic("a9a", "ℓ1 logistic regression, a9a", 3, "a9a", 0.001),
    workload(
        "multinomial",
        "ℓ1 multinomial regression, 1000 × 2000, ten classes",
        30,
        fourier_features,
        multinomial_objective,
        named("sparse_multinomial"),
        [
            Solver(
                "copt", copt_multinomial, [(False, count) for count in iterations(400, 8000, 1.3)]
            )
        ],
        ("copt", (False, 4000)),
        shape=(10,),
    ),
    against_skglm(
        "elastic_net",
        "Elastic net",
        0.05,
        elastic_net_objective,
        named("elastic_net", l1_ratio=L1_RATIO),
        skglm_estimator("ElasticNet", l1_ratio=L1_RATIO),
    ),
    against_skglm(
        "group_lasso",
        "Group lasso",
        0.15,
        group_objective,
        proxkit_group,
        skglm_estimator("GroupLasso", groups=GROUP),
    ),
    against_skglm(
        "mcp",
        "MCP regression",
        0.1,
        mcp_objective,
        proxkit_mcp,
        skglm_estimator("MCPRegression", gamma=GAMMA),
    ),
    against_skglm(
        "huber",
        "ℓ1 Huber regression",
        0.03,
        huber_objective,
        named("huber_regression", delta=DELTA),
        skglm_huber,
    ),
]
