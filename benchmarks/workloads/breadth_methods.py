"""Each algorithm by name against the same kind of method elsewhere, and `auto` against SciPy."""

import contextlib
import functools
import io

import numpy as np
import scipy.sparse

from benchmarks.breadth import at_sizes, design
from benchmarks.workload import Solver, iterations, ours, tolerances
from benchmarks.workloads import textbook
from benchmarks.workloads.textbook import Fit

BY_NAME, BY_AUTO = "Algorithms by name", "Smooth and constrained problems, by `auto`"
DENSE = (60, 20), (500, 200), (1600, 625)
SPARSE = None, (1000, 400), (10_000, 4000)
COUNTS, EPOCHS = iterations(8, 20_000, 1.35), iterations(2, 1000, 1.3)
ROWS = (lambda data: data._replace(X=data.X.tocsr()) if scipy.sparse.issparse(data.X) else data,)


def drawn(loss, penalty, sparse):
    def load(rng, shape):
        X = design(rng, *shape, sparse)
        truth = rng.standard_normal(shape[1]) * (rng.random(shape[1]) < rng.uniform(0.1, 0.3))
        truth[0] = 1
        truth = np.abs(truth) / np.abs(truth).sum() if penalty == "simplex" else truth
        signal = X @ truth
        y = signal + rng.uniform(0.2, 0.5) * signal.std() * rng.standard_normal(shape[0])
        y = np.where(y > np.median(y), 1.0, -1.0) if loss == "logistic" else y
        steepest = np.abs(Fit(X, y, loss, penalty, 0.0).smooth(0 * truth)[1]).max()
        sizes = {"l1": 0.1 * steepest, "squared_l2": 0.1 * steepest, "box": 1.0}
        size = (sizes | {"l1_ball": 0.15 * np.abs(truth).sum()}).get(penalty, 0.0)
        return Fit(X, y, loss, penalty, size * rng.uniform(0.5, 1.5))

    return load


def proxkit_problem(data, black_box=False):
    import proxkit as pk

    bounds = {"box": (-data.size, data.size), "nonnegative": (), "simplex": ()}
    arguments = bounds.get(data.penalty, (data.size,))
    if not black_box:
        penalties = [pk.prox(data.penalty, *arguments)] if data.penalty else []
        return pk.Problem(pk.objective(data.loss, data.X, data.y), *penalties)
    penalties = [pk.prox("box", *arguments)] if data.penalty == "box" else []
    function = pk.objective("function", data.value, data.gradient)
    return pk.Problem(function, *penalties, shape=data.X.shape[1])


def named(algorithm, counts=COUNTS):
    def run(data, count):
        import proxkit as pk

        return pk.solve(proxkit_problem(data), algorithm, tol=0, max_iter=count).x

    return ours(run, counts, layouts=ROWS)


def auto(black_box=False):
    def run(data, tol):
        import proxkit as pk

        return pk.solve(proxkit_problem(data, black_box), tol=tol).x

    return ours(run, [share * tol for tol in tolerances(2, 10) for share in (1, 0.3)])


def copt_gradient(accelerated):
    def run(data, count):
        import copt

        options = {"jac": True, "tol": 0, "max_iter": count, "accelerated": accelerated}
        prox = None if data.penalty == "squared_l2" else data.prox
        return copt.minimize_proximal_gradient(data.smooth, data.origin(), prox, **options).x

    return run


def pyproximal_backtracking(data, count):
    import pylops
    import pyproximal

    rows = len(data.y)
    fit = pyproximal.L2(Op=pylops.MatrixMult(data.X), b=data.y, sigma=1 / rows, niter=1)
    solve = pyproximal.optimization.primal.ProximalGradient
    return solve(fit, pyproximal.L1(data.size), data.origin(), backtracking=True, niter=count)


def lbfgsb(black_box):
    def run(data, count):
        from scipy.optimize import Bounds, minimize

        limits = {"box": (-data.size, data.size), "nonnegative": (0, np.inf)}.get(data.penalty)
        function, gradient = (data.value, data.gradient) if black_box else (data.smooth, True)
        options = {"maxiter": count, "ftol": 0, "gtol": 0}
        given = {"jac": gradient, "bounds": limits and Bounds(*limits), "options": options}
        return minimize(function, data.origin(), method="L-BFGS-B", **given).x

    return Solver("L-BFGS-B", run, COUNTS)


def sklearn_saga(data, epochs):
    from sklearn.linear_model import LogisticRegression

    options = {"solver": "saga", "l1_ratio": 1, "fit_intercept": False, "random_state": 0}
    model = LogisticRegression(C=1 / (data.size * len(data.y)), tol=0, max_iter=epochs, **options)
    return model.fit(data.X, data.y).coef_[0]


def sklearn_sgd(data, epochs):
    from sklearn.linear_model import SGDClassifier

    options = {"alpha": data.size, "fit_intercept": False, "random_state": 0, "tol": None}
    return SGDClassifier("log_loss", max_iter=epochs, **options).fit(data.X, data.y).coef_[0]


def copt_frank_wolfe(data, count):
    import copt
    from copt.constraint import L1Ball

    options = {"jac": True, "tol": 0, "max_iter": count}
    with contextlib.redirect_stdout(io.StringIO()):  # it prints its first estimate of L
        return copt.minimize_frank_wolfe(
            data.smooth, data.origin(), L1Ball(data.size).lmo, **options
        ).x


def nnls(data, _):
    from scipy.optimize import nnls

    return nnls(data.X, data.y)[0]


def bvls(data, tol):
    from scipy.optimize import lsq_linear

    return lsq_linear(data.X, data.y, (-data.size, data.size), "bvls", tol).x


def slsqp(data, tol):
    from scipy.optimize import Bounds, LinearConstraint, minimize

    x = data.origin()
    total = LinearConstraint(np.ones((1, len(x))), 1, 1)
    given = {"bounds": Bounds(0, np.inf), "constraints": total, "options": {"ftol": tol}}
    return minimize(data.smooth, x, jac=True, method="SLSQP", **given).x


def race(name, title, loss, penalty, solvers, group=BY_NAME, dense_only=(), **fields):
    """Dense and sparse rows. `dense_only` pairs a further peer with the sizes that it runs at."""
    mine, peer, *others = solvers

    def or_exact(data, setting):
        return textbook.minimiser(data) if setting == "exact" else peer.run(data, setting)

    first = Solver(peer.name, or_exact, peer.settings, layouts=peer.layouts)
    fields |= {"objective": Fit.total, "start": lambda data: data.total(data.origin())}
    fields |= {"reference": (peer.name, "exact"), "group": group, "patience": 1.0}
    workloads = []
    for kind, shapes in (("dense", DENSE), ("sparse", SPARSE)):
        description = f"{title}, {kind}, {shapes[1][0]} × {shapes[1][1]}"
        load = drawn(loss, penalty, kind == "sparse")
        for size, shape in enumerate(shapes):
            more = [solver for solver, sizes in dense_only if kind == "dense" and size < sizes]
            alone = [shape if other == size else None for other in range(3)]
            racing = [mine, first, *others, *more]
            workloads += at_sizes(
                f"{name}_{kind}", description, load, alone, solvers=racing, **fields
            )
    return workloads


def by_name(algorithm, problem, peer, counts=COUNTS, accuracy=1e-8):
    title, loss, penalty = problem
    rough = "" if accuracy == 1e-8 else f" to 1e{np.log10(accuracy):.0f}"
    solvers = [named(algorithm, counts), peer]
    return race(
        algorithm, f"`{algorithm}`, {title}{rough}", loss, penalty, solvers, accuracy=accuracy
    )


def loop(run, counts=COUNTS):
    return Solver("NumPy loop", run, counts, layouts=ROWS)


def indefinite(rng, order):
    factor = design(rng, order, order)
    A = (factor + factor.T) / np.sqrt(order)
    return A, rng.standard_normal(order), rng.uniform(0.5, 3)


def proxkit_trust_region(data, tol):
    import proxkit as pk

    return pk.solve(pk.problem("trust_region", *data), tol=tol).x


def scipy_trust_region(data, tol):
    from scipy.optimize._trustregion_exact import IterativeSubproblem

    A, b, radius = data
    model = lambda _: 0.0, lambda _: b, lambda _: A
    x = IterativeSubproblem(0 * b, *model, k_easy=tol, k_hard=tol, maxiter=200).solve(radius)[0]
    return x * min(1, radius / np.linalg.norm(x))


def value_in_ball(data, x):
    A, b, radius = data
    return x @ A @ x + 2 * b @ x if np.linalg.norm(x) <= radius * (1 + 1e-12) else np.inf


LASSO, BOX = ("Lasso", "least_squares", "l1"), ("box least squares", "least_squares", "box")
RIDGE, LOGISTIC = ("ridge logistic", "logistic", "squared_l2"), ("ℓ1 logistic", "logistic", "l1")
BALL = "ℓ1 ball", "least_squares", "l1_ball"
STEPS = iterations(4, 50_000, 1.5)
COPT = Solver("copt", copt_gradient(False), COUNTS, layouts=ROWS)
ACCELERATED = Solver("copt", copt_gradient(True), COUNTS, layouts=ROWS)
SAGA = Solver("scikit-learn SAGA", sklearn_saga, EPOCHS, layouts=ROWS)
SGD = Solver("scikit-learn SGD", sklearn_sgd, EPOCHS, layouts=ROWS)
PYPROXIMAL = Solver("pyproximal", pyproximal_backtracking, COUNTS, layouts=ROWS)
VANILLA = Solver("copt", copt_frank_wolfe, STEPS, layouts=ROWS)
# copt's pairwise method stalls on a vertex without weight, and it has no away steps.
AWAY = loop(functools.partial(textbook.frank_wolfe, pairwise=False), STEPS)
PAIRWISE = loop(functools.partial(textbook.frank_wolfe, pairwise=True), STEPS)

WORKLOADS = [
    *by_name("gradient_descent", RIDGE, COPT, accuracy=1e-3),
    *by_name("projected_gradient", BOX, COPT, accuracy=1e-3),
    *by_name("ista", LASSO, COPT),
    *by_name("ista_backtracking", LASSO, PYPROXIMAL, accuracy=1e-3),
    *by_name("fista", LOGISTIC, ACCELERATED, accuracy=1e-4),
    *by_name("lbfgs", RIDGE, lbfgsb(black_box=False)),
    *by_name("panoc", LASSO, loop(textbook.panoc)),
    *by_name("proximal_point", LASSO, loop(textbook.proximal_point, EPOCHS), EPOCHS),
    *by_name("subgradient", LASSO, loop(textbook.subgradient), accuracy=1e-1),
    *by_name("saga", LOGISTIC, SAGA, EPOCHS),
    *by_name("svrg", LOGISTIC, SAGA, EPOCHS),
    *by_name("stochastic_prox", RIDGE, SGD, EPOCHS, 1e-2),
    *by_name("frank_wolfe", BALL, VANILLA, STEPS, 1e-1),
    *by_name("away_frank_wolfe", BALL, AWAY, STEPS, 1e-3),
    *by_name("pairwise_frank_wolfe", BALL, PAIRWISE, STEPS, 1e-3),
    *by_name("blended_frank_wolfe", BALL, PAIRWISE, EPOCHS, 1e-3),
    *at_sizes(
        "trust_region",
        "`trust_region`, indefinite, 300 × 300",
        indefinite,
        (20, 300, 950),
        solvers=[
            ours(proxkit_trust_region, (1e-8,)),
            Solver("SciPy", scipy_trust_region, tolerances(1, 10)),
        ],
        objective=value_in_ball,
        start=lambda _: 0.0,
        reference=("SciPy", 1e-12),
        group=BY_NAME,
    ),
    *race(
        "black_box", "A black box", "logistic", "squared_l2", [auto(True), lbfgsb(True)], BY_AUTO
    ),
    *race(
        "bounded", "A black box in a box", "logistic", "box", [auto(True), lbfgsb(True)], BY_AUTO
    ),
    *race(
        "nonnegative",
        "Nonnegative least squares",
        "least_squares",
        "nonnegative",
        [auto(), lbfgsb(False)],
        BY_AUTO,
        [(Solver("nnls", nnls), 3)],
    ),
    *race(
        "box",
        "Least squares in a box",
        "least_squares",
        "box",
        [auto(), lbfgsb(False)],
        BY_AUTO,
        [(Solver("lsq_linear", bvls, tolerances(2, 12)[::2]), 1)],
    ),
    *race(
        "simplex",
        "Least squares on the simplex",
        "least_squares",
        "simplex",
        [auto(), COPT],
        BY_AUTO,
        [(Solver("SLSQP", slsqp, tolerances(4, 16)), 1)],
    ),
]
