"""Block coordinate descent on the dual of the graphical lasso."""

from collections.abc import Iterator
from typing import Protocol

import attrs
import numpy as np

from proxkit.arrays import Array, like, to_numpy
from proxkit.compiled import add_multiple, kernel
from proxkit.errors import InputError
from proxkit.model import Problem
from proxkit.protocols import supports
from proxkit.state import Start, State, Suitability, unsuited
from proxkit.terms.kinks import Kinks


class HasSampleCovariance(Protocol):
    """The term Θ → tr(SΘ) − log det Θ."""

    @property
    def sample_covariance(self) -> Array: ...


@attrs.frozen
class CovarianceDescent:
    """Friedman, Hastie and Tibshirani's method for tr(SΘ) − log det Θ + Σ λᵢⱼ|Θᵢⱼ|.

    It maximises log det W over |W − S| ≤ λ one column at a time, each by a small Lasso. An
    iteration is a sweep over the columns, and needs no factorisation.
    """

    top_score = 90
    max_iter = 5000
    host_only = True

    def suitability(self, problem: Problem) -> Suitability:
        composite = problem.composite
        if composite is None or not supports(composite.smooth, HasSampleCovariance):
            return unsuited("it takes a Gaussian likelihood and an ℓ1 penalty")
        kinks = composite.penalty
        is_l1 = isinstance(kinks, Kinks) and kinks.below is kinks.above
        if not is_l1 or np.any(to_numpy(kinks.ridge)):
            return unsuited("its penalty must be a weighted ℓ1 norm")
        return Suitability(90, "a Gaussian likelihood with an ℓ1 penalty, solved by columns")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        assert problem.composite is not None
        S = to_numpy(problem.composite.smooth.sample_covariance).astype(np.float64)
        bounds = np.broadcast_to(to_numpy(problem.composite.penalty.above), S.shape)
        # On a unit diagonal, one tolerance suits every column.
        deviations = np.sqrt(np.diagonal(S))
        units = np.outer(deviations, deviations)
        S, bounds = S / units, _mirrored(bounds) / units
        precision = to_numpy(start.x) * units
        W = feasible_covariance(S, bounds, precision)
        if W is None:
            precision = np.eye(len(S))
            W = feasible_covariance(S, bounds)
        if W is None:
            raise InputError("No minimiser exists: S is singular or indefinite, and lam too small.")
        coefficients = -precision / np.diagonal(precision)[:, None]
        np.fill_diagonal(coefficients, 0)
        diagonal, change = np.diagonal(precision).copy(), 0.1
        while True:
            change = _sweep(S, bounds, W, coefficients, diagonal, change, steps=30 * S.size)
            precision = _mirrored(0.0 - coefficients * diagonal[:, None])
            np.fill_diagonal(precision, diagonal)
            if not _is_definite(precision):  # early on, the columns can disagree that much
                precision = _mirrored(np.linalg.inv(W))
            x, dual = like(precision / units, start.x), like((W - S) * units, start.x)
            yield State(x, splits=(x,), duals=(dual,))


def feasible_covariance(S: Array, bounds: Array, precision: Array | None = None) -> Array | None:
    """A definite W with |W − S| ≤ bounds, on the way from S to the inverse of `precision`.

    S has a unit diagonal, and `precision` is by default the identity. None if that finds none.
    """
    if precision is not None and not _is_definite(precision):
        return None
    identity = np.eye(len(S))
    change = -S if precision is None else _mirrored(np.linalg.inv(precision)) - S
    change = np.where(bounds > 0, change, 0) * (1 - identity)
    excess = np.max(np.abs(change) / np.where(bounds > 0, bounds, 1))
    W: Array = S + change / max(excess, 1) + np.diag(np.diagonal(bounds))
    return W if _is_definite(W - 16 * len(S) * np.finfo(S.dtype).eps * identity) else None


def _mirrored(matrix: Array) -> Array:
    return (matrix + matrix.T) / 2


def _is_definite(matrix: Array) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


@kernel
def _sweep(
    S: Array, bounds: Array, W: Array, coefficients: Array, diagonal: Array, last_change: float
) -> float:
    """Refit each column of W in place, and return the largest change of an entry."""
    size = len(S)
    active, fitted = np.empty(size, np.int64), np.empty(size)
    slopes, space = np.empty(size), np.empty(size * size)
    change = 0.0
    for j in range(size):
        beta, target, bound = coefficients[j], S[j], bounds[j]
        # The column's variance given the others must stay positive, whatever the inner error.
        variance = 1 / diagonal[j]
        tol = max(0.02 * min(last_change, variance), 1e-15)
        for attempt in range(100):
            fitted[:] = 0.0
            for k in range(size):
                if beta[k] != 0:
                    add_multiple(fitted, beta[k], W[k], size)
            count, worst, variance = 0, 0.0, W[j, j]
            for k in range(size):
                slope = fitted[k] - target[k]
                if k != j and (beta[k] != 0 or abs(slope) > bound[k]):
                    error = (
                        slope + np.sign(beta[k]) * bound[k] if beta[k] else abs(slope) - bound[k]
                    )
                    worst, variance = max(worst, abs(error)), variance - fitted[k] * beta[k]
                    active[count], slopes[count] = k, slope
                    count += 1
            tol = max(min(tol, 0.02 * variance) if variance > 0 else tol / 10, 1e-15)
            if count == 0 or (attempt > 0 and worst <= 2 * tol and variance > 0):
                break
            gram = space[: count * count].reshape(count, count)
            for a in range(count):
                row = W[active[a]]
                for b in range(count):
                    gram[a, b] = row[active[b]]
            for _ in range(1000):
                moved = 0.0
                for a in range(count):
                    k = active[a]
                    pull = gram[a, a] * beta[k] - slopes[a]
                    step = (pull - min(max(pull, -bound[k]), bound[k])) / gram[a, a] - beta[k]
                    if step != 0:
                        beta[k] += step
                        add_multiple(slopes, step, gram[a], count)
                        moved = max(moved, abs(step))
                if moved <= tol:
                    break
        if variance > 0:
            diagonal[j] = 1 / variance
            for k in range(size):
                if k != j:
                    change = max(change, abs(fitted[k] - W[j, k]))
                    W[j, k] = W[k, j] = fitted[k]
    return change
