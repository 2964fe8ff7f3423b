"""The public data and the generated problems that several workloads share."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from benchmarks.workload import DATA


class Regression(NamedTuple):
    X: Any
    y: Any
    lam: Any  # one value, or a decreasing grid


def by_columns(data: Regression) -> Regression:
    sparse = scipy.sparse.issparse(data.X)
    return data._replace(X=data.X.tocsc() if sparse else np.asfortranarray(data.X))


def by_rows(data: Regression) -> Regression:
    sparse = scipy.sparse.issparse(data.X)
    return data._replace(X=data.X.tocsr() if sparse else np.ascontiguousarray(data.X))


LAYOUTS = (by_columns, by_rows)


def mnist(part: str):
    """Flattened images scaled to [0, 1], and their labels."""
    with np.load(DATA / "mnist.npz") as file:
        return file[f"x_{part}"].reshape(-1, 784) / 255, file[f"y_{part}"]


def genes(name: str):
    """Standardised expression levels and a centred response."""
    with np.load(DATA / "regression" / f"{name}.npz") as file:
        X, y = file["X"].astype(float), file["y"].astype(float)
    return (X - X.mean(axis=0)) / X.std(axis=0), y - y.mean()


def libsvm(name: str):
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(str(DATA / "libsvm" / name))
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, y


def correlated(rows: int, columns: int, nonzeros: int, seed: int = 0):
    """Gaussian columns with correlation 0.6^|i − j|, and a response at signal-to-noise 3."""
    from scipy.signal import lfilter

    rng = np.random.default_rng(seed)
    X = lfilter([0.8], [1, -0.6], rng.standard_normal((rows, columns)))
    return X, _response(X, nonzeros, rng)


def scattered(rows: int, columns: int, density: float, nonzeros: int, seed: int = 0):
    """A sparse Gaussian matrix, and a response at signal-to-noise 3."""
    rng = np.random.default_rng(seed)
    count = int(rows * columns * density)
    where = rng.integers(rows, size=count), rng.integers(columns, size=count)
    X = scipy.sparse.csc_matrix((rng.standard_normal(count), where), shape=(rows, columns))
    return X, _response(X, nonzeros, rng)


def _response(X, nonzeros: int, rng):
    w = np.zeros(X.shape[1])
    w[rng.choice(len(w), nonzeros, replace=False)] = rng.standard_normal(nonzeros)
    signal = X @ w
    return signal + signal.std() / 3 * rng.standard_normal(len(signal))


def largest_lam(X, y) -> float:
    """Where the Lasso's solution becomes zero."""
    return float(np.abs(X.T @ y).max() / len(y))
