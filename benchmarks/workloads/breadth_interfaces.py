"""The estimators, with their default intercept, against the matching ones of other libraries."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from benchmarks.breadth import at_sizes, design
from benchmarks.datasets import by_columns, by_rows
from benchmarks.workload import Solver, ours, tolerances

FOLDS = 5
TASKS = 4  # and as many classes

LOSSES = {
    "least_squares": lambda z, y: ((z - y) ** 2).sum() / 2,
    "huber": lambda z, y: np.where(abs(z - y) < 1, (z - y) ** 2 / 2, abs(z - y) - 0.5).sum(),
    "poisson": lambda z, y: (np.exp(z) - y * z).sum(),
    "pinball": lambda z, y: abs(z - y).sum() / 2,
    "logistic": lambda z, y: np.logaddexp(0, -y * z).sum(),
    "hinge": lambda z, y: np.maximum(1 - y * z, 0).sum(),
    "multinomial": lambda z, y: (logsumexp(z, axis=1) - z[np.arange(len(y)), y]).sum(),
}
PENALTIES = {
    "l1": lambda w: abs(w).sum(),
    "squared_l2": lambda w: (w**2).sum() / 2,
    "elastic_net": lambda w: abs(w).sum() / 2 + (w**2).sum() / 4,
    "group_l2": lambda w: np.linalg.norm(w, axis=1).sum(),
}


class Study(NamedTuple):
    X: Any
    y: Any
    lam: Any  # one number, or a grid to choose from
    loss: str
    penalty: str

    @property
    def C(self):
        return 1 / (len(self.y) * self.lam)


def study(loss, penalty, sparse, grid, rng, shape):
    X = design(rng, *shape, sparse)
    outputs = (TASKS,) if loss == "multinomial" or penalty == "group_l2" else ()
    w = rng.standard_normal((shape[1], *outputs))
    w[rng.permutation(shape[1])[max(4, round(rng.uniform(0.05, 0.15) * shape[1])) :]] = 0
    z = X @ w
    z = (z - z.mean(axis=0)) / z.std()
    noisy = z + rng.uniform(0.4, 0.7) * rng.standard_normal(z.shape)
    if loss == "multinomial":
        y = noisy.argmax(axis=1)
    elif loss in ("logistic", "hinge"):
        y = np.where(noisy > 0.3, 1, -1)
    else:
        y = rng.poisson(np.exp(1 + z.clip(-4, 4) / 2)) * 1.0 if loss == "poisson" else 2 * noisy + 3
    targets = {"multinomial": lambda: np.eye(TASKS)[y], "logistic": lambda: y / 2}
    targets["pinball"] = lambda: np.sign(y - np.median(y)) / 2
    slopes = targets.get(loss, lambda: y)()
    top = abs(X.T @ (slopes - slopes.mean(axis=0))).max() / len(y)
    if penalty == "squared_l2":
        top = (300 if grid else 100) / len(y)
    lam = np.geomspace(top, top / 100, grid) if grid else top * rng.uniform(0.02, 0.08)
    return Study(X, y, lam, loss, penalty)


def value(data, lam, w, intercept):
    w = w.T if w.ndim == 2 and len(w) > 1 else w.ravel()
    loss = LOSSES[data.loss](data.X @ w + intercept, data.y) / len(data.y)
    return loss + lam * PENALTIES[data.penalty](w)


def objective(data, answer):
    """F at the final fit. Then lam and −lam, so that any other choice of lam is inaccurate."""
    lam = float(f"{answer[0]:.10g}")
    return [value(data, lam, *answer[1:]), lam, -lam]


def at_intercept(data):
    """F at the best constant, or at zero for the hinge."""
    y = data.y
    level = {
        "poisson": lambda: np.log(y.mean()),
        "logistic": lambda: np.log((y > 0).sum() / (y < 0).sum()),
        "multinomial": lambda: np.log(np.bincount(y)),
        "hinge": lambda: 0.0,
    }.get(data.loss, lambda: y.mean(axis=0))()
    w = np.zeros((*np.shape(level), data.X.shape[1]))
    return [value(data, 0.0, w, level), -np.inf, -np.inf]


def proxkit(data, tol):
    from proxkit import estimators

    kind = "Classifier" if data.loss in ("logistic", "hinge", "multinomial") else "Regressor"
    estimator = getattr(estimators, kind + "CV" * np.ndim(data.lam))
    model = estimator(data.loss, data.penalty, data.lam, tol=tol).fit(data.X, data.y)
    return getattr(model, "lam_", data.lam), model.coef_, model.intercept_


def peer(name, build, layout=by_rows, settings=tolerances(2, 10)):  # noqa: B008
    """`build(data, tol)` is an estimator, or the lam that was chosen and an estimator."""

    def run(data, tol):
        built = build(data, tol)
        lam, model = built if isinstance(built, tuple) else (data.lam, built)
        model.fit(data.X, data.y)
        w = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
        return getattr(model, "alpha_", lam), w, model.intercept_

    return Solver(name, run, settings, layouts=(layout,))


def linear_model(name, **options):
    from sklearn import linear_model

    return getattr(linear_model, name)(**options)


def descent(name, data, tol):
    """scikit-learn's coordinate descent, at one lam or cross-validated."""
    strength = {"alphas": data.lam, "cv": FOLDS} if np.ndim(data.lam) else {"alpha": data.lam}
    if not np.ndim(data.lam) and name != "MultiTaskLasso":
        strength["precompute"] = isinstance(data.X, np.ndarray) and data.X.shape[1] < 50
    return linear_model(name + "CV" * np.ndim(data.lam), tol=tol, max_iter=100_000, **strength)


def ridge(data, tol):
    if not np.ndim(data.lam):
        return linear_model("Ridge", alpha=1 / data.C, tol=tol)
    from sklearn.model_selection import KFold

    # With a target to each alpha, one fit gives a fold's whole path. `RidgeCV(cv=5)` is far slower.
    errors = 0
    for train, test in KFold(FOLDS).split(data.X):
        solver = "svd" if isinstance(data.X, np.ndarray) else "auto"
        model = linear_model("Ridge", alpha=len(train) * data.lam, tol=30 * tol, solver=solver)
        model.fit(data.X[train], np.tile(data.y[train, None], len(data.lam)))
        errors += ((model.predict(data.X[test]) - data.y[test, None]) ** 2).sum(axis=0)
    lam = data.lam[np.argmin(errors)]
    return lam, ridge(data._replace(lam=lam), tol)


def logistic(solver, data, tol):
    ratio, options = float(data.penalty == "l1"), {"solver": solver, "max_iter": 10_000}
    if not np.ndim(data.lam):
        return linear_model("LogisticRegression", C=data.C, l1_ratio=ratio, tol=tol, **options)
    # Its own refit keeps C and so changes lam. The folds need less accuracy than the last fit.
    options |= {"cv": FOLDS, "scoring": "neg_log_loss", "refit": False, "tol": 30 * tol}
    options |= {"Cs": data.C * FOLDS / (FOLDS - 1), "use_legacy_attributes": False}
    search = linear_model("LogisticRegressionCV", l1_ratios=(ratio,), **options)
    lam = data.lam[search.fit(data.X, data.y).scores_.mean(axis=0).argmax()]
    return lam, logistic(solver, data._replace(lam=lam), tol)


def poisson(solver, data, tol):
    return linear_model("PoissonRegressor", alpha=data.lam, solver=solver, tol=tol, max_iter=10_000)


def quantile(data, solver):
    return linear_model("QuantileRegressor", alpha=data.lam, solver=solver)


def libsvm(data, tol):
    from sklearn.svm import SVC

    return SVC(kernel="linear", C=data.C, tol=tol)


def celer(data, tol):
    import celer

    return celer.Lasso(data.lam, tol=tol)


def skglm_logistic(data, tol):
    from skglm import SparseLogisticRegression
    from sklearn.model_selection import StratifiedKFold

    if not np.ndim(data.lam):
        return SparseLogisticRegression(data.lam, tol=tol, max_iter=100)
    losses = np.zeros(len(data.lam))
    for train, test in StratifiedKFold(FOLDS).split(data.X, data.y):
        model = SparseLogisticRegression(tol=30 * tol, max_iter=100, warm_start=True)
        kept, held = (data._replace(X=data.X[k], y=data.y[k]) for k in (train, test))
        kept = by_columns(kept)
        for place, model.alpha in enumerate(data.lam):
            model.fit(kept.X, kept.y)
            losses[place] += value(held, 0.0, model.coef_, model.intercept_)
    lam = data.lam[losses.argmin()]
    return lam, skglm_logistic(data._replace(lam=lam), tol)


def skglm_huber(data, tol):
    from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers

    solver = solvers.AndersonCD(tol=tol, max_iter=100)
    return GeneralizedLinearEstimator(datafits.Huber(1.0), penalties.L1(data.lam), solver)


def coordinates(name):
    return [peer("scikit-learn", functools.partial(descent, name), by_columns)]


def quasi_newton(build, *others):
    return [peer(f"scikit-learn {s}", functools.partial(build, s)) for s in ("lbfgs", *others)]


def rows(name, title, loss, penalty, peers, shapes, grid=0, tight=1e-10, **fields):
    """A workload for each size. The first peer gives the reference."""
    sparse = shapes[1][0] < shapes[1][1]
    kind, size = "sparse" if sparse else "dense", "{} × {}".format(*shapes[1])
    details = f", {grid} values of lam" if grid else ", to 1e-5" if "accuracy" in fields else ""
    return at_sizes(
        f"{name}{'_cv' * bool(grid)}_{kind}",
        f"{title}, {kind} {size}{details}",
        functools.partial(study, loss, penalty, sparse, grid),
        shapes,
        solvers=[ours(proxkit, tolerances(2, 12)), *peers],
        objective=objective,
        start=at_intercept,
        reference=(peers[0].name, tight),
        group="Cross-validated estimators" if grid else "Estimators",
        **fields,
    )


DENSE = (100, 20), (1000, 200), (4000, 500)
SPARSE = (100, 150), (1000, 1500), (10_000, 15_000)
FEW_DENSE = (60, 8), (300, 40), (1200, 100)
FEW_SPARSE = (60, 90), (200, 300), (2000, 3000)

LASSO = [*coordinates("Lasso"), peer("celer", celer, by_columns)]
RIDGE = [peer("scikit-learn", ridge)]
L1_LOGISTIC = [peer("skglm", skglm_logistic, by_columns)]
HUBER = [peer("skglm", skglm_huber, by_columns)]
QUANTILE = [peer("scikit-learn", quantile, by_columns, ("highs",))]
SVM = [peer("scikit-learn", libsvm, settings=tolerances(2, 6))]
L2_LOGISTIC = quasi_newton(logistic, "newton-cg")[::-1]
WITH_HESSIAN = [*L2_LOGISTIC, *quasi_newton(logistic, "newton-cholesky")[1:]]


def workloads(shapes, few):
    """Every estimator on one kind of data. The costlier jobs get the `few` rows and columns."""
    l2_logistic = WITH_HESSIAN if shapes is DENSE else L2_LOGISTIC
    net, tasks = coordinates("ElasticNet"), coordinates("MultiTaskLasso")
    return [
        *rows("lasso", "Lasso", "least_squares", "l1", LASSO, shapes),
        *rows("net", "Elastic net", "least_squares", "elastic_net", net, shapes),
        *rows("ridge", "Ridge", "least_squares", "squared_l2", RIDGE, shapes),
        *rows("tasks", "Multi-task Lasso", "least_squares", "group_l2", tasks, shapes),
        *rows("huber", "ℓ1 Huber", "huber", "l1", HUBER, shapes),
        *rows("poisson", "ℓ2 Poisson", "poisson", "squared_l2", quasi_newton(poisson), shapes),
        *rows("l1", "ℓ1 logistic", "logistic", "l1", L1_LOGISTIC, shapes),
        *rows("l2", "ℓ2 logistic", "logistic", "squared_l2", l2_logistic, shapes),
        *rows("classes", "ℓ2 multinomial", "multinomial", "squared_l2", L2_LOGISTIC, shapes),
        *rows("quantile", "ℓ1 median regression", "pinball", "l1", QUANTILE, few, tight="highs"),
        *rows("svm", "SVM", "hinge", "squared_l2", SVM, few, tight=1e-8, accuracy=1e-5),
        *rows("lasso", "Lasso", "least_squares", "l1", LASSO[:1], few, 30, tight=1e-8),
        *rows("ridge", "Ridge", "least_squares", "squared_l2", RIDGE, few, 20),
        *rows("l1", "ℓ1 logistic", "logistic", "l1", L1_LOGISTIC, few, 10),
        *rows("l2", "ℓ2 logistic", "logistic", "squared_l2", l2_logistic[-1:], few, 10),
        *rows("classes", "ℓ2 multinomial", "multinomial", "squared_l2", L2_LOGISTIC[:1], few, 10),
    ]


def sparing_time(workload):
    """On the largest sparse data these peers take seconds, and so are timed once."""
    slow = "sparse_ten" in workload.name and any(n in workload.name for n in ("cv", "svm", "quant"))
    own, *peers = workload.solvers
    peers = [
        dataclasses.replace(p, once=slow, warm_up=not slow or p.name == "skglm") for p in peers
    ]
    return dataclasses.replace(workload, solvers=[own, *peers])


WORKLOADS = [sparing_time(w) for w in workloads(DENSE, FEW_DENSE) + workloads(SPARSE, FEW_SPARSE)]
