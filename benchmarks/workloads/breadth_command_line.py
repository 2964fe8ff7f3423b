"""A command in a new process, against the script that its user would otherwise run."""

import json
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.breadth import at_sizes, design
from benchmarks.datasets import largest_lam
from benchmarks.workload import Solver, ours

PEER = "scikit-learn"
READERS = {
    "csv": """import pandas as pd
table = pd.read_csv("data.csv")
y, X = table.pop("y").to_numpy(), table.to_numpy()""",
    "npz": """import numpy as np
archive = np.load("data.npz")
X, y = archive["X"], archive["y"]""",
    "svm": """import numpy as np
from sklearn.datasets import load_svmlight_file
X, y = load_svmlight_file("data.svm", zero_based=False)
X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)""",
}
LASSO_PATH = """from sklearn.linear_model import lasso_path
x = lasso_path(X, y, alphas={lams}, tol={tol}, max_iter=10_000)[1].T"""
LOGISTIC = """from sklearn.linear_model import LogisticRegression
options = dict(l1_ratio=1, solver="liblinear", fit_intercept=False, random_state=0)
x = LogisticRegression(C=1 / ({lams}[0] * len(y)), tol={tol}, **options).fit(X, y).coef_"""
SAVE = """import json, pathlib
pathlib.Path("out.json").write_text(json.dumps(dict(x=x.tolist())))"""
PREDICT = """import pickle
scores = pickle.load(open("fit.pickle", "rb")).predict(X)
pd.DataFrame(dict(prediction=scores)).to_csv("out.csv", index=False)"""


def files(ending, count=1):
    """Loads a regression, or for LIBSVM a sparse classification, with `count` values of lam."""

    def load(rng, shape):
        X = design(rng, *shape, sparse=ending == "svm")
        X = X.tocsr() if ending == "svm" else X
        entries = X.data if ending == "svm" else X
        entries.round(4, out=entries)  # so that the file holds them exactly
        signal = X @ (rng.standard_normal(shape[1]) * (rng.random(shape[1]) < 0.3))
        y = (signal + (signal.std() / 2 + 0.1) * rng.standard_normal(shape[0])).round(4)
        kept = tempfile.TemporaryDirectory()
        file = f"{kept.name}/data.{ending}"
        if ending == "svm":
            from sklearn.datasets import dump_svmlight_file

            X, y = X[:, : X.indices.max() + 1], np.where(y > 0, 1.0, -1.0)
            dump_svmlight_file(X, y, file, zero_based=False)
        elif ending == "npz":
            np.savez(file, X=X, y=y)
        else:
            header = ",".join([*(f"c{j}" for j in range(shape[1])), "y"])
            np.savetxt(file, np.c_[X, y], "%.4f", ",", header=header, comments="")
        lams = largest_lam(X, y) * np.geomspace(rng.uniform(0.01, 0.03), 1, count)[::-1]
        return SimpleNamespace(
            X=X, y=y, lams=lams, ending=ending, folder=Path(kept.name), kept=kept
        )

    return load


def command(data, *words):
    proxkit = Path(sys.executable).with_name("proxkit")
    subprocess.run([proxkit, *words], cwd=data.folder, stdout=subprocess.DEVNULL, check=True)


def script(data, *parts):
    source = "\n".join([READERS[data.ending], *parts])
    subprocess.run([sys.executable, "-W", "ignore", "-c", source], cwd=data.folder, check=True)


def values(loss):
    """F at each point that the last run saved."""

    def objective(data, _):
        x = np.atleast_2d(json.loads((data.folder / "out.json").read_text())["x"])
        return loss(x @ data.X.T, data.y).mean(axis=1) + data.lams * np.abs(x).sum(axis=1)

    return {"objective": objective, "start": lambda data: loss(0, data.y).mean()}


def fits(name, description, load, shapes, problem, peer, loss):
    def with_proxkit(data, tol):
        lams = ",".join(map(repr, data.lams.tolist()))
        verb, *grid = ("path", "--lams", lams) if "," in lams else ("solve", "--set", f"lam={lams}")
        command(data, verb, problem, f"data.{data.ending}", *grid, f"--tol={tol}", "--out=out.json")

    def with_script(data, tol):
        script(data, peer.format(lams=data.lams.tolist(), tol=tol), SAVE)

    # Start-up and reading take most of the time, so a finer ladder would gain nobody anything.
    solvers = [
        ours(with_proxkit, (1e-6, 1e-9), warm_up=False),
        Solver(PEER, with_script, (1e-6, 1e-8), warm_up=False, once=True),
    ]
    fields = {"solvers": solvers, "reference": (PEER, 1e-9), **values(loss)}
    return at_sizes(name, description, load, shapes, **fields, **COMMON)


def squares(z, y):
    return (z - y) ** 2 / 2


def logistic(z, y):
    return np.logaddexp(0, -y * z)


def fitted(rng, shape):
    """A table, and one fit of it saved in each of the two forms."""
    from sklearn.linear_model import Lasso

    data = files("csv")(rng, shape)
    model = Lasso(data.lams[0], fit_intercept=False).fit(data.X, data.y)
    (data.folder / "fit.pickle").write_bytes(pickle.dumps(model))
    features = [f"c{j}" for j in range(shape[1])]
    record = {
        "format": "proxkit result",
        "format_version": 1,
        "status": "converged",
        "x": model.coef_.tolist(),
        "model": {"features": features, "target": ["y"], "intercept": False, "by_name": True},
    }
    (data.folder / "fit.json").write_text(json.dumps(record))
    data.scores = model.predict(data.X)
    return data


COMMON = {"group": "The command line, from file to file in a new process", "patience": 10}
TABLES = ((200, 20), (5000, 100), (50_000, 100))
WORKLOADS = [
    *fits(
        "csv",
        "`solve lasso`, CSV, 5000 × 100",
        files("csv"),
        TABLES,
        "lasso",
        LASSO_PATH,
        squares,
    ),
    *fits(
        "path",
        "`path lasso` of 50, `.npz`, 1000 × 300",
        files("npz", 50),
        ((100, 50), (1000, 300), (5000, 600)),
        "lasso",
        LASSO_PATH,
        squares,
    ),
    *fits(
        "libsvm",
        "`solve sparse_logistic`, LIBSVM, 3000 × 3000",
        files("svm"),
        ((200, 100), (3000, 3000), (30_000, 10_000)),
        "sparse_logistic",
        LOGISTIC,
        logistic,
    ),
    *at_sizes(
        "predict",
        "`predict`, CSV, 5000 × 100",
        fitted,
        TABLES,
        solvers=[
            ours(
                lambda data, _: command(data, "predict", "fit.json", "data.csv", "--out=out.csv"),
                (None,),
                warm_up=False,
            ),
            Solver(PEER, lambda data, _: script(data, PREDICT), warm_up=False, once=True),
        ],
        objective=lambda data, _: np.abs(
            np.loadtxt(data.folder / "out.csv", skiprows=1) - data.scores
        ).max(),
        start=lambda data: np.abs(data.scores).max(),
        reference=(PEER, None),
        **COMMON,
    ),
]
