"""Small problems of each kind, built around a known solution, for algorithms to solve."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.driver import solve
from proxkit.model import Problem
from proxkit.registry import objective, problem, prox
from proxkit.terms.compose import compose
from proxkit.terms.scale import scale

_ROWS, _COLUMNS = 12, 4


@attrs.frozen
class _Corners:
    """The unit simplex, known by its oracle alone."""

    def lmo(self, direction: Array) -> Array:
        return np.eye(len(direction))[np.argmin(direction)]


@attrs.frozen
class _Shrinkage:
    """The ℓ1 norm, with no capability but being separable."""

    lam: float
    separable = True

    def value(self, x: Array) -> float:
        return float(self.lam * abs(x).sum())

    def prox(self, v: Array, step: float) -> Array:
        return v - np.clip(v, -step * self.lam, step * self.lam)


def _design() -> Array:
    """The eigenvalues of XᵀX/n run from 0.3 to 1, so that any fixed step up to 1 is safe."""
    left, _, right = np.linalg.svd(
        np.random.default_rng(0).standard_normal((_ROWS, _COLUMNS)), full_matrices=False
    )
    return left * np.sqrt(_ROWS * np.linspace(1, 0.3, _COLUMNS)) @ right


def _fitted(solution: list[float], slope: list[float], *terms: Any) -> tuple[Problem, Array]:
    """Least squares whose gradient at `solution` cancels this subgradient of the terms."""
    X = _design()
    y = X @ (solution + _ROWS * np.linalg.solve(X.T @ X, slope))
    return Problem(objective("least_squares", X, y), *terms), np.array(solution)


def _logistic() -> tuple[Problem, Array]:
    fit = objective("logistic", _design(), np.arange(_ROWS) % 3 == 0)
    sparse = Problem(scale(fit, 4), prox("l1", 0.2))
    return sparse, solve(sparse, "fista", tol=1e-13).x  # certified, so whose it is does not matter


def _denoising() -> tuple[Problem, Array]:
    differences, solution = np.diff(np.eye(_COLUMNS), axis=0), np.array([1.0, 1.0, -1.0, -1.0])
    y = solution + differences.T @ [0.2, -0.5, -0.1]
    return Problem(
        objective("squared_distance", y), compose(prox("l1", 0.5), differences)
    ), solution


def _trust_region() -> tuple[Problem, Array]:
    X, solution = _design(), np.array([0.5, -0.5, 0.5, 0.5])
    A = X.T @ X / (2 * _ROWS)
    return problem("trust_region", A, -A @ solution - 0.3 * solution), solution


def _graphical_lasso() -> tuple[Problem, Array]:
    solution = np.array([[1.6, 0.4, 0.0], [0.4, 1.6, -0.3], [0.0, -0.3, 1.6]])
    slope = np.array([[0.0, 1.0, 0.5], [1.0, 0.0, -1.0], [0.5, -1.0, 0.0]])
    return problem("graphical_lasso", np.linalg.inv(solution) - 0.05 * slope, 0.05), solution


def _clustering() -> tuple[Problem, Array]:
    """Two points at a distance of five, each pulled a fifth of the way to the other."""
    ends = problem("convex_clustering", [[0.0, 1.0], [3.0, 5.0]], gamma=0.0)
    return ends, np.array([[0.6, 1.8], [2.4, 4.2]])


def _svm() -> tuple[Problem, Array]:
    """The first pair of points ends inside the margin, and the second on it."""
    X = [[1.0, 0.0], [-1.0, 0.0], [0.0, 2.0], [0.0, -2.0]]
    return problem("svm", X, [1, -1, 1, -1], lam=0.8), np.array([0.625, 0.5])


_SPARSE = [1.5, 0.0, -1.0, 0.0], [0.3, 0.1, -0.3, -0.2]
_ON_A_FACE = [0.2, 0.5, 0.0, 0.3], [0.2, 0.2, -0.1, 0.2]

EXERCISES: dict[str, Callable[[], tuple[Problem, Array]]] = {
    "least squares": lambda: _fitted([1.5, 0.5, -1.0, 2.0], [0.0] * _COLUMNS),
    "a Lasso": lambda: _fitted(*_SPARSE, prox("l1", 0.3)),
    "least squares with a plain separable prox": lambda: _fitted(*_SPARSE, _Shrinkage(0.3)),
    "sparse logistic regression": _logistic,
    "least squares on a simplex": lambda: _fitted(*_ON_A_FACE, prox("simplex")),
    "least squares over an oracle": lambda: _fitted(*_ON_A_FACE, _Corners()),
    "a Lasso in a box": lambda: _fitted(
        _SPARSE[0], [0.6, 0.1, -0.3, -0.2], prox("l1", 0.3), prox("box", -2.0, 1.5)
    ),
    "total variation denoising": _denoising,
    "a graphical lasso": _graphical_lasso,
    "convex clustering": _clustering,
    "a trust region": _trust_region,
    "a support vector machine": _svm,
}
