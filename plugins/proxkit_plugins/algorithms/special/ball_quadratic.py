"""A quadratic over a Euclidean ball, in the basis of its eigenvectors."""

import math
from typing import Any, Protocol

import attrs
import numpy as np

from proxkit.arrays import Array, is_sparse, to_numpy
from proxkit.model import Problem
from proxkit.protocols import supports
from proxkit.state import Start

# The largest matrix that is diagonalised: that takes minutes, and some gigabytes.
LARGEST_ORDER = 10_000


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
    """min Σ μᵢzᵢ² + 2cᵢzᵢ over ‖z‖ ≤ radius, where x = basis·z, with its multiplier λ.

    `curvatures` are μ + λ ≥ 0, and `solution` has curvatures·z = −c.
    """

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
            A = A.toarray() if is_sparse(A) else to_numpy(A)
            halves = (np.asarray(part, dtype=np.float64) / 2 for part in (A, to_numpy(b)))
            start.workspace[key] = cls.solved(*halves, radius=ball.euclidean_radius)
        found: BallQuadratic = start.workspace[key]
        return found

    @classmethod
    def solved(cls, A: Array, b: Array, *, radius: float) -> "BallQuadratic":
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
        return cls(basis, gaps + least, solution, float(least - values[0]), radius)

    @property
    def gain(self) -> float:
        """Minus the dual value at the multiplier: no feasible point gains more from the origin."""
        return float(self.curvatures @ self.solution**2 + self.multiplier * self.radius**2)

    def gap(self, x: Array) -> float:
        """The value at x less that dual value, as two parts that cannot be negative."""
        errors = x @ self.basis - self.solution
        slack = max(self.radius**2 - float(x @ x), 0.0)
        return float(self.curvatures @ errors**2 + self.multiplier * slack)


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
