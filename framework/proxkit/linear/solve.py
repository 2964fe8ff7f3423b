"""Linear systems in an operator's normal equations."""

from collections.abc import Callable
from typing import Any

import numpy as np

from proxkit.arrays import Array, dot, epsilon, is_sparse, like, namespace, to_numpy
from proxkit.linear.base import HasColumns, SolvesNormal
from proxkit.linear.threads import serial_scipy
from proxkit.protocols import supports

# The largest Gram matrix that is factored. Beyond it, systems are solved by iteration.
LARGEST_FACTOR = 5000

Solver = Callable[[Array], Array]


def prox_of_quadratic(operator: Any, curvature: Array, gradient: Array, step: float) -> Solver:
    """The prox of ½ Σ curvature·(A x)² + ⟨gradient, x⟩, factored once."""
    solve = normal_solver(operator, 1.0, step * curvature)
    shift = step * gradient
    return lambda v: solve(v - shift)


def normal_solver(operator: Any, shift: float, weights: Array) -> Solver:
    """A function that solves (shift·I + Aᵀ diag(weights) A) x = b; weights are shaped like A x."""
    on_host = to_numpy(weights)
    if supports(operator, SolvesNormal) and np.all(on_host == on_host.flat[0]):
        return operator.normal_solver(shift, float(on_host.flat[0]))
    by_row = on_host.reshape(len(on_host), -1)
    if supports(operator, HasColumns) and np.all(by_row == by_row[:, :1]):
        direct = _direct_solver(operator, shift, like(by_row[:, 0], weights))
        if direct is not None:
            return direct

    def multiply(x: Array) -> Array:
        return shift * x + operator.adjoint(weights * operator.apply(x))

    return lambda b: conjugate_gradients(multiply, b)


def _direct_solver(operator: Any, shift: float, weights: Array) -> Solver | None:
    """Factor the smaller of the two Gram matrices, if one is small enough."""
    rows, columns = operator.shape
    if min(rows, columns) > LARGEST_FACTOR:
        return None
    if columns <= rows:
        return cholesky_solver(to_numpy(operator.gram(weights)) + shift * np.eye(columns))
    entries, roots = operator.array(), np.sqrt(to_numpy(weights))
    outer = entries @ entries.T
    outer = outer.toarray() if is_sparse(outer) else to_numpy(outer)
    solve_small = cholesky_solver(roots[:, None] * outer * roots + shift * np.eye(rows))

    def solve(b: Array) -> Array:  # by the Woodbury identity
        scale = namespace(b).reshape(like(roots, b), (-1,) + (1,) * (b.ndim - 1))
        return (b - operator.adjoint(scale * solve_small(scale * operator.apply(b)))) / shift

    return solve


def cholesky_solver(matrix: Array) -> Solver:
    """A function that solves with a positive definite NumPy matrix, on the first axis."""
    from scipy.linalg import cho_factor, cho_solve

    with serial_scipy(len(matrix)):
        factor = cho_factor(matrix, check_finite=False)

    def solve(b: Array) -> Array:
        columns = to_numpy(b).reshape(len(matrix), -1)
        return like(cho_solve(factor, columns, check_finite=False).reshape(b.shape), b)

    return solve


def pseudo_inverse(matrix: Array) -> Array:
    """A generalised inverse of a semidefinite NumPy matrix that is blind to its rows' scales."""
    diagonal = np.diagonal(matrix)
    scales = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    values, vectors = np.linalg.eigh(scales[:, None] * matrix * scales)
    kept = values > 4 * epsilon(matrix) * np.sqrt(len(values)) * max(values[-1], 0)
    basis = scales[:, None] * vectors[:, kept] / np.sqrt(values[kept])
    return basis @ basis.T


def conjugate_gradients(
    multiply: Solver, b: Array, tol: float | None = None, max_steps: int = 10_000
) -> Array:
    """Solve a positive definite system to a relative residual, by default near round-off."""
    x, residual, direction = 0 * b, b, b
    size = float(dot(b, b))
    target = size * (10 * epsilon(b) if tol is None else tol) ** 2
    for _ in range(max_steps):
        if not size > target:
            break
        image = multiply(direction)
        bend = float(dot(direction, image))
        if not bend > 0:
            break
        x = x + size / bend * direction
        residual = residual - size / bend * image
        size, last = float(dot(residual, residual)), size
        direction = residual + size / last * direction
    return x
