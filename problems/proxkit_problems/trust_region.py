"""The trust-region subproblem, whose duality gap is zero even where it is not convex."""

import math
from typing import Any

import numpy as np

import proxkit as pk
from proxkit.arrays import dot, norm, to_numpy
from proxkit.certificates.base import Assessment, Certifier, relative
from proxkit.certificates.composite import gap_certificate
from proxkit.linear import HasColumns, as_operator
from proxkit.protocols import supports
from proxkit.validate import as_array, as_positive
from proxkit_plugins.algorithms.special.ball_quadratic import LARGEST_ORDER, BallQuadratic


def trust_region(A: Any, b: Any, radius: float = 1.0) -> pk.Problem:
    """xᵀA x + 2bᵀx over ‖x‖₂ ≤ radius, globally. The result has the constraint's `multiplier`."""
    matrix = as_operator("A", A)
    rows = matrix.output_shape[0]
    if not supports(matrix, HasColumns):
        raise pk.InputError("A must be a dense or sparse matrix, since it is diagonalised.")
    if rows > LARGEST_ORDER:
        limit = f"at most {LARGEST_ORDER} are diagonalised"
        advice = "For a stationary point, solve `quadratic` + `l2_ball` instead."
        raise pk.InputError(f"A has {rows} rows, but {limit}. {advice}")
    quadratic = pk.objective("quadratic", 2 * matrix.array(), 2 * as_array("b", b, ndim=(1,)))
    ball = pk.prox("l2_ball", as_positive("radius", radius))
    return pk.Problem(quadratic, ball, certifier=_global_gap, details=_multiplier)


def _global_gap(problem: pk.Problem, start: pk.Start) -> Certifier:
    """The gap to the Lagrangian dual, which a merely local minimiser cannot close."""
    exact = BallQuadratic.shared(problem, start)
    # Where the origin is optimal there is nothing to gain, and the range of values is the scale.
    scale = exact.gain or float(exact.curvatures[-1]) * exact.radius**2

    def assess(state: pk.State) -> Assessment:
        value = float(problem.value(state.x))
        if not math.isfinite(value):
            return Assessment(value, gap_certificate(1.0), max(norm(state.x) - exact.radius, 0.0))
        gap = exact.gap(np.asarray(to_numpy(state.x), dtype=np.float64))
        return Assessment(value, gap_certificate(relative(gap, scale)), dual=exact.multiplier)

    return assess


def _multiplier(problem: pk.Problem, state: pk.State) -> dict[str, float]:
    """The λ that best fits (A + λI)x = −b, unless the algorithm gave its own."""
    if "multiplier" in state.details:
        return {}
    slope = float(dot(problem.smooth.gradient(state.x), state.x))
    return {"multiplier": max(-slope / 2, 0.0) / problem.nonsmooth_terms[0].euclidean_radius ** 2}
