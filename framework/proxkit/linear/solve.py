"""Linear systems in an operator's normal equations."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from proxkit.arrays import Array, densified, dot, epsilon, like, namespace, to_numpy
from proxkit.linear.base import HasColumns, SolvesNormal, uniform
from proxkit.linear.threads import serial_scipy
from proxkit.protocols import supports

# The largest Gram matrix that is factored. Beyond it, systems are solved by iteration.
LARGEST_FACTOR = 5000

Solver = Callable[[Array], Array]


def normal_solver(operator: Any, shift: float, weights: Array) -> Solver:
    """A function that solves (shift·I + Aᵀ diag(weights) A) x = b; weights are shaped like A x."""
    return normal_solvers(operator, weights)(shift)


def normal_solvers(operator: Any, weights: Array) -> Callable[[float], Solver]:
    """`normal_solver` as a function of the shift. A Gram matrix is formed once for all shifts."""
    on_host = to_numpy(weights)
    if supports(operator, SolvesNormal) and np.all(on_host == on_host.flat[0]):
        return lambda shift: operator.normal_solver(shift, float(on_host.flat[0]))
    by_row = on_host.reshape(len(on_host), -1)
    is_small = supports(operator, HasColumns) and min(operator.shape) <= LARGEST_FACTOR
    if is_small and np.all(by_row == by_row[:, :1]):
        return _direct_solvers(operator, like(by_row[:, 0], weights))

    def multiply(shift: float, x: Array) -> Array:
        return shift * x + operator.adjoint(weights * operator.apply(x))

    return lambda shift: functools.partial(conjugate_gradients, functools.partial(multiply, shift))


def _direct_solvers(operator: Any, weights: Array) -> Callable[[float], Solver]:
    """Solvers that factor the smaller of the two Gram matrices."""
    rows, columns = operator.shape
    if columns <= rows:
        gram = to_numpy(operator.gram(uniform(weights)))
        return lambda shift: cholesky_solver(_shifted(gram, shift))
    entries, roots = operator.array(), np.sqrt(to_numpy(weights))
    outer = entries @ entries.T
    outer = roots[:, None] * to_numpy(densified(outer)) * roots

    def by_woodbury(shift: float, solve_small: Solver, b: Array) -> Array:
        scale = namespace(b).reshape(like(roots, b), (-1,) + (1,) * (b.ndim - 1))
        return (b - operator.adjoint(scale * solve_small(scale * operator.apply(b)))) / shift

    return lambda shift: functools.partial(
        by_woodbury, shift, cholesky_solver(_shifted(outer, shift))
    )


def _shifted(matrix: Array, shift: float) -> Array:
    shifted = matrix.astype(np.float64)
    shifted.flat[:: len(matrix) + 1] += shift
    return shifted


def cholesky_solver(matrix: Array) -> Solver:
    """A function that solves with a positive definite NumPy matrix, on the first axis."""
    from scipy.linalg import cho_factor, get_blas_funcs, get_lapack_funcs

    with serial_scipy(len(matrix)):
        upper, _ = cho_factor(matrix.T, check_finite=False)
    # LAPACK's own solve is several times slower on a single vector.
    triangular, both = get_blas_funcs("trsv", (upper,)), get_lapack_funcs("potrs", (upper,))

    def solve(b: Array) -> Array:
        if b.ndim == 1:
            return like(triangular(upper, triangular(upper, to_numpy(b), trans=1)), b)
        return like(both(upper, to_numpy(b).reshape(len(matrix), -1))[0].reshape(b.shape), b)

    return solve


def pseudo_inverse(matrix: Array) -> Array:
    """A generalised inverse of a semidefinite NumPy matrix that is blind to its rows' scales."""
    diagonal = np.diagonal(matrix)
    if len(diagonal) == 1:  # an intercept
        return 1 / np.where(matrix > 0, matrix, np.inf)
    scales = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    values, vectors = np.linalg.eigh(scales[:, None] * matrix * scales)
    kept = values > 4 * epsilon(matrix) * np.sqrt(len(values)) * max(values[-1], 0)
    basis = scales[:, None] * vectors[:, kept] / np.sqrt(values[kept])
    return basis @ basis.T


def conjugate_gradients(
    multiply: Solver, b: Array, tol: float | None = None, max_steps: int = 10_000
) -> Array:
    """Solve a positive definite system to a relative residual, by default near round-off."""
    steps = conjugate_steps(multiply, b)
    x, size = next(steps)
    target = size * (10 * epsilon(b) if tol is None else tol) ** 2
    for _ in range(max_steps):
        if not size > target:
            break
        x, size = next(steps, (x, 0.0))
    return x


def conjugate_steps(
    multiply: Solver, b: Array, precondition: Solver = lambda residual: residual
) -> Iterator[tuple[Array, float]]:
    """Each iterate from zero on, with its squared residual as the preconditioner measures it."""
    x, residual, direction = 0 * b, b, precondition(b)
    size = float(dot(b, direction))
    while True:
        yield x, size
        image = multiply(direction)
        bend = float(dot(direction, image))
        if not (bend > 0 and size > 0):
            return
        x = x + size / bend * direction
        residual = residual - size / bend * image
        scaled = precondition(residual)
        size, last = float(dot(residual, scaled)), size
        direction = scaled + size / last * direction
