"""A quadratic over a Euclidean ball, solved globally with the proof that it is."""

import math
from collections.abc import Iterator
from typing import Any, Protocol

import attrs
import numpy as np

from proxkit.arrays import Array, densified, norm, to_numpy
from proxkit.model import Problem
from proxkit.protocols import supports
from proxkit.state import Start

# The largest matrix that is diagonalised: that takes minutes, and some gigabytes.
LARGEST_ORDER = 10_000
# A Krylov space is tried up to this share of the dimensions, which costs a fraction of that.
_KRYLOV_SHARE = 1 / 6
# It is examined each time that it has grown by this many vectors, or by a third.
_KRYLOV_STRIDE = 12


class HasQuadraticForm(Protocol):
    def quadratic_form(self) -> tuple[Any, Array]:
        """The symmetric A, dense or sparse, and the b of ½ xᵀA x + bᵀx."""


class IsEuclideanBall(Protocol):
    @property
    def euclidean_radius(self) -> float:
        """The radius, for a ball centred at zero."""


def is_ball_quadratic(problem: Problem) -> bool:
    """Whether the problem is one quadratic of a vector over one Euclidean ball."""
    smooth, rough = problem.smooth_terms, problem.nonsmooth_terms
    return (
        len(smooth) == len(rough) == len(problem.shape or ()) == 1
        and supports(smooth[0], HasQuadraticForm)
        and supports(rough[0], IsEuclideanBall)
    )


@attrs.frozen(eq=False)
class BallQuadratic:
    """The `minimiser` of xᵀA x + 2bᵀx over ‖x‖ ≤ radius, with its multiplier λ.

    A + λI = basis·diag(curvatures)·basisᵀ with curvatures ≥ 0; basis·(curvatures·solution) = −b.
    """

    minimiser: Array
    basis: Array
    curvatures: Array
    solution: Array
    multiplier: float
    radius: float

    @classmethod
    def shared(cls, problem: Problem, start: Start) -> "BallQuadratic":
        """The one that a run's algorithm and certificate have in common."""
        (quadratic,), (ball,) = problem.smooth_terms, problem.nonsmooth_terms
        key = (cls, id(quadratic), ball.euclidean_radius)
        if key not in start.workspace:
            A, b = quadratic.quadratic_form()
            A = to_numpy(densified(A))
            A, b = (np.asarray(part, dtype=np.float64) / 2 for part in (A, to_numpy(b)))
            radius = ball.euclidean_radius
            start.workspace[key] = cls.projected(A, b, radius) or cls.diagonalised(A, b, radius)
        found: BallQuadratic = start.workspace[key]
        return found

    @classmethod
    def projected(cls, A: Array, b: Array, radius: float) -> "BallQuadratic | None":
        """From a small Krylov space, if a Cholesky factor proves that its answer is the whole's."""
        for vectors, tridiagonal, coupling in _lanczos(A, b, int(_KRYLOV_SHARE * len(b))):
            small = cls.diagonalised(tridiagonal, vectors @ b, radius)
            if not coupling * abs(small.minimiser[-1]) <= 1e-15 * _length(b):
                continue
            from scipy.linalg.lapack import dpotrf, dtrtrs

            shifted = A.copy()
            shifted.flat[:: len(b) + 1] += small.multiplier
            factor, failed = dpotrf(shifted.T, lower=True, overwrite_a=True)
            if failed:  # the hard case: b has no part along the lowest directions
                return None
            x, solution = small.minimiser @ vectors, dtrtrs(factor, -b, lower=True)[0]
            found = cls(x, factor, np.ones(len(b)), solution, small.multiplier, radius)
            return found if found.gap(x) <= 1e-14 * found.gain else None
        return None

    @classmethod
    def diagonalised(cls, A: Array, b: Array, radius: float) -> "BallQuadratic":
        values, basis = np.linalg.eigh(A)
        pulls = b @ basis
        # Round-off alone must not send a singular convex problem to the boundary.
        noise = 2 * math.sqrt(len(b)) * np.finfo(float).eps
        flat = (values <= 0) & (values > -noise * np.abs(values).max())
        idle = np.abs(values) <= noise * np.abs(values).max()
        values[flat], pulls[idle & (np.abs(pulls) <= noise * _length(pulls))] = 0, 0
        # In terms of the least curvature, a nearly hard case loses no digits.
        gaps = values - values[0]
        least = _least_curvature(gaps, pulls / radius, max(values[0], 0.0)) if radius else 1.0
        solution = -_quotients(pulls, gaps + least) if radius else 0 * pulls
        if least == 0 and values[0] < 0:  # the hard case: fill the ball along the lowest direction
            solution[0] = radius * math.sqrt(max(1 - _length(solution / radius) ** 2, 0.0))
        return cls(
            basis @ solution, basis, gaps + least, solution, float(least - values[0]), radius
        )

    @property
    def gain(self) -> float:
        """Minus the dual value at the multiplier: no feasible point gains more from the origin."""
        return float(self.curvatures @ self.solution**2 + self.multiplier * self.radius**2)

    def gap(self, x: Array) -> float:
        """The value at x less that dual value, as two parts that cannot be negative."""
        errors = x @ self.basis - self.solution
        slack = max(self.radius**2 - float(x @ x), 0.0)
        return float(self.curvatures @ errors**2 + self.multiplier * slack)


def _lanczos(A: Array, b: Array, most: int) -> Iterator[tuple[Array, Array, float]]:
    """Growing orthonormal rows V that begin with b, V A Vᵀ, and the size of what A leads out."""
    if most < 2 * _KRYLOV_STRIDE or not b.any():
        return
    vectors, tridiagonal, due = np.empty((most, len(b))), np.zeros((most + 1,) * 2), _KRYLOV_STRIDE
    image, coupling = b, _length(b)
    for k in range(most):
        vectors[k] = image / coupling
        image, held = A @ vectors[k], vectors[: k + 1]
        tridiagonal[k, k], size = vectors[k] @ image, norm(image)
        for _ in range(2):  # once leaves round-off in proportion to what it removed
            image = image - (held @ image) @ held
        tridiagonal[k + 1, k] = coupling = norm(image)
        closed = not coupling > 1e-14 * size
        if closed or k + 1 in (due, most):
            yield held, tridiagonal[: k + 1, : k + 1], 0.0 if closed else coupling
            due += max(_KRYLOV_STRIDE, due // 3)
        if closed:
            return


def _least_curvature(gaps: Array, pulls: Array, floor: float) -> float:
    """The least s ≥ floor with ‖pulls / (gaps + s)‖ ≤ 1.

    The reciprocal of that norm is concave in s, so Newton's steps rise to the root from below.
    """
    least = max(floor, float(np.max(np.abs(pulls) - gaps)))
    for _ in range(200):
        z = _quotients(pulls, gaps + least)
        length = _length(z)
        if length <= 1:
            break
        step = (length - 1) * length**2 / float(z @ _quotients(z, gaps + least))
        if least + step == least:
            break
        least += step
    return least


def _quotients(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros_like(top), where=top != 0)


def _length(vector: Array) -> float:
    return float(np.hypot.reduce(vector, initial=0.0))
