"""Every regression problem, dense and sparse, at three sizes."""

import numpy as np

from benchmarks.breadth import at_sizes, design
from benchmarks.datasets import LAYOUTS, Regression, largest_lam
from benchmarks.workload import Solver, iterations, ours, tolerances
from benchmarks.workloads import lasso
from benchmarks.workloads import regression as models
from benchmarks.workloads.regression import COLUMNS, DELTA, GROUP, L1_RATIO, ROWS

SHAPES = {
    "dense": [(100, 20), (1000, 500), (2500, 2000)],
    "sparse": [(200, 100), (3000, 3000), (30_000, 10_000)],
}
CLASSES = 4
SHARES = np.geomspace(1, 0.02, 30)


def signal(rng, shape, sparse, outputs=()):
    """A matrix, and noisy predictions of deviation 3 from a twentieth of its columns."""
    X = design(rng, *shape, sparse)
    used = rng.choice(shape[1], max(4, shape[1] // 20), replace=False)
    clean = X[:, used] @ rng.standard_normal((len(used), *outputs))
    clean = (clean - clean.mean(axis=0)) / clean.std()
    return X, 3 * (clean + rng.uniform(0.3, 0.7) * rng.standard_normal(clean.shape))


def share(rng):
    return np.exp(rng.uniform(np.log(0.02), np.log(0.1)))


def numbers(rng, shape, sparse):
    X, y = signal(rng, shape, sparse)
    return Regression(X, y, share(rng) * largest_lam(X, y))


def clipped(rng, shape, sparse):
    X, y = signal(rng, shape, sparse)
    return Regression(X, y, share(rng) * largest_lam(X, np.clip(y, -DELTA, DELTA)))


def signs(rng, shape, sparse):
    X, y = signal(rng, shape, sparse)
    return Regression(X, np.sign(y), share(rng) * largest_lam(X, np.sign(y)) / 2)


def labels(rng, shape, sparse):
    X, scores = signal(rng, shape, sparse, (CLASSES,))
    y = scores.argmax(axis=1)
    return Regression(X, y, 2 * share(rng) * largest_lam(X, np.eye(CLASSES)[y] - 1 / CLASSES))


def along_path(draw, slope):
    def load(rng, shape, sparse):
        data = draw(rng, shape, sparse)
        return data._replace(lam=SHARES * slope * largest_lam(data.X, data.y))

    return load


def ridge_objective(data, w):
    return models.squared_loss(data, w) + data.lam / 2 * w @ w


def logistic_path_objective(data, path):
    points = zip(data.lam, path, strict=True)
    return [models.logistic_objective(data._replace(lam=lam), w) for lam, w in points]


def sklearn_ridge(solver):
    def run(data, tol):
        from sklearn.linear_model import Ridge

        model = Ridge(data.lam * len(data.y), fit_intercept=False, solver=solver, tol=tol)
        return model.fit(data.X, data.y).coef_

    return run


def sklearn_elastic_net(data, tol):
    from sklearn.linear_model import enet_path

    options = {"l1_ratio": L1_RATIO, "alphas": [data.lam], "tol": tol, "max_iter": 100_000}
    return enet_path(data.X, data.y, **options)[1][:, 0]


def celer_group(data, tol):
    from celer import celer_path

    options = {"alphas": [data.lam], "groups": GROUP, "tol": tol, "max_iter": 200}
    return celer_path(data.X, data.y, "grouplasso", **options)[1][:, 0]


def celer_logistic(data, tol):
    from celer import celer_path

    alphas = np.atleast_1d(data.lam) * len(data.y)
    return celer_path(data.X, data.y, "logreg", alphas=alphas, tol=tol, max_iter=100)[1].T.squeeze()


def liblinear_path(data, tol):
    fit = models.sklearn_logistic("liblinear")
    return np.array([fit(data._replace(lam=lam), tol) for lam in data.lam])


def skglm_newton(data, tol):
    from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers

    solver = solvers.ProxNewton(p0=data.X.shape[1], tol=tol, fit_intercept=False, max_iter=100)
    model = GeneralizedLinearEstimator(datafits.Logistic(), penalties.L1(data.lam), solver)
    return model.fit(data.X, data.y).coef_.ravel()


def by_name(problem, algorithm):
    def run(data, tol):
        import proxkit as pk

        return pk.solve(pk.problem(problem, *data), algorithm, tol=tol).x

    return run


def logistic_path(data, tol):
    import proxkit as pk

    return pk.path(pk.problem("sparse_logistic", data.X, data.y, 1.0), data.lam, tol=tol).x


def peer(name, run, layouts=COLUMNS):
    return Solver(name, run, tolerances(), layouts=layouts)


def both(name, title, draw, objective, run, peers, outputs=(), tight=1e-13):
    """A problem's six workloads. The first of `peers` gives the reference."""

    def at_zero(data):
        return objective(data, np.zeros((*np.shape(data.lam), data.X.shape[1], *outputs)))

    workloads = []
    for kind, shapes in SHAPES.items():
        sparse = kind == "sparse"
        able = [solver for solver in peers if not (sparse and solver.name in DENSE_ONLY)]
        workloads += at_sizes(
            f"{name}_{kind}",
            f"{title}, {kind} {shapes[1][0]} × {shapes[1][1]}",
            lambda rng, shape, sparse=sparse: draw(rng, shape, sparse),
            shapes,
            solvers=[ours(run, layouts=LAYOUTS), *able],
            objective=objective,
            start=at_zero,
            reference=(able[0].name, tight),
            group="Regression problems",
        )
    return workloads


DENSE_ONLY = ("LARS", "Cholesky")
LIBLINEAR = peer("liblinear", models.sklearn_logistic("liblinear"), ROWS)
COPT = [(False, count) for count in iterations(10, 3000, 1.4)]
WORKLOADS = [
    *both(
        "lasso",
        "Lasso",
        numbers,
        lasso.objective,
        lasso.proxkit,
        [lasso.SKLEARN, lasso.CELER, lasso.SKGLM],
    ),
    *both(
        "lasso_path",
        "Lasso path of 30",
        along_path(numbers, 1),
        lasso.objective,
        lasso.proxkit,
        [lasso.SKLEARN, lasso.CELER, lasso.LARS],
    ),
    *both(
        "ridge",
        "Ridge",
        numbers,
        ridge_objective,
        models.named("ridge"),
        [
            peer("LSQR", sklearn_ridge("lsqr"), ROWS),
            Solver("Cholesky", sklearn_ridge("cholesky"), (0,), layouts=ROWS),
        ],
    ),
    *both(
        "elastic_net",
        "Elastic net",
        numbers,
        models.elastic_net_objective,
        models.named("elastic_net", l1_ratio=L1_RATIO),
        [
            peer("scikit-learn", sklearn_elastic_net),
            peer("skglm", models.skglm_estimator("ElasticNet", l1_ratio=L1_RATIO)),
        ],
    ),
    *both(
        "group_lasso",
        "Group lasso",
        numbers,
        models.group_objective,
        models.proxkit_group,
        [
            peer("celer", celer_group),
            peer("skglm", models.skglm_estimator("GroupLasso", groups=GROUP)),
        ],
    ),
    *both(
        "huber",
        "ℓ1 Huber regression",
        clipped,
        models.huber_objective,
        models.named("huber_regression", delta=DELTA),
        [peer("skglm", models.skglm_huber)],
    ),
    *both(
        "logistic",
        "ℓ1 logistic regression",
        signs,
        models.logistic_objective,
        models.named("sparse_logistic"),
        [peer("skglm", models.skglm_logistic), LIBLINEAR, peer("celer", celer_logistic)],
        tight=1e-10,
    ),
    *both(
        "logistic_path",
        "ℓ1 logistic path of 30",
        along_path(signs, 0.5),
        logistic_path_objective,
        logistic_path,
        [peer("celer", celer_logistic), peer("liblinear", liblinear_path, ROWS)],
        tight=1e-11,
    ),
    *both(
        "multinomial",
        f"ℓ1 multinomial regression, {CLASSES} classes",
        labels,
        models.multinomial_objective,
        models.named("sparse_multinomial"),
        [
            Solver("copt", models.copt_multinomial, COPT),
            peer("SAGA", models.sklearn_logistic("saga"), ROWS),
        ],
        outputs=(CLASSES,),
        tight=(False, 600),
    ),
    *both(
        "coordinate_descent",
        "`coordinate_descent` on a Lasso",
        numbers,
        lasso.objective,
        by_name("lasso", "coordinate_descent"),
        [lasso.SKLEARN],
    ),
    *both(
        "prox_newton",
        "`prox_newton` on ℓ1 logistic regression",
        signs,
        models.logistic_objective,
        by_name("sparse_logistic", "prox_newton"),
        [peer("skglm", skglm_newton)],
        tight=1e-10,
    ),
]
