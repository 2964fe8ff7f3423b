"""Safe screening: proofs, before a problem is solved, that some entries of its solution are zero.

If the loss's slopes are Lᵢ-Lipschitz, then Σ (slopeᵢ(x) − slopeᵢ(x*))² / Lᵢ ≤ 2·(F(x) − F*). So a
gap bounds how far each entry of the gradient can still move, and an entry that cannot reach the
penalty's slope is zero in every solution.
"""

import math
from typing import Any

import numpy as np

from proxkit.arrays import Array, dot, epsilon, to_numpy
from proxkit.certificates.gap import DualityGap, has_gap
from proxkit.certificates.reference import Reference
from proxkit.errors import InputError
from proxkit.linear import HasColumns
from proxkit.model import Problem
from proxkit.protocols import HasLipschitz, supports
from proxkit.starting import make_start, prepared
from proxkit.terms.compose import Composed
from proxkit.terms.fit import FitEvaluation
from proxkit.terms.kinks import Kinks


def safe(problem: Problem) -> Array:
    """A NumPy mask of the entries that the basic SAFE rule proves to be zero at the optimum.

    For ½‖y − Xw‖² + λ‖w‖₁ they are those with |Xₖᵀy| + ‖Xₖ‖‖y‖(1 − λ/λmax) < λ.
    """
    return _screened(problem, None, use_dual=False)


def gap_safe(problem: Problem, x: Any = None) -> Array:
    """A NumPy mask of the entries that the duality gap at x proves to be zero at the optimum.

    `x` is an array or a result, by default the null model. The nearer it is to a solution, such as
    that for a neighbouring `lam`, the more is discarded.
    """
    return _screened(problem, getattr(x, "x", x), use_dual=True)


def gradient_reach(fit: Composed) -> Array:
    """√(2·Σᵢ Lᵢ·Xᵢₖ²) for each column k: how far its gradient can move, per root of the gap."""
    loss = fit.inner
    bounds = loss.row_lipschitz() if hasattr(loss, "row_lipschitz") else float(loss.lipschitz())
    return np.sqrt(2 * to_numpy(fit.operator.squared_column_norms(bounds)))


def provably_zero(
    at: FitEvaluation,
    kinks: Kinks,
    gap: float,
    *,
    reach: Array | None = None,
    gradient: Array | None = None,
) -> Array:
    """A NumPy mask of the entries that are zero in every solution, given that F(x) − F* ≤ gap.

    `reach` is `gradient_reach(at.term)`, if that is at hand. `gradient` may be Xᵀu in place of
    the true one, if u is the dual point that gave the gap.
    """
    shape = tuple(at.x.shape)
    below, above, _ = (parameter.reshape(shape) for parameter in kinks.flat(shape))
    sizes = at.value, kinks.value(at.x), dot(abs(at.slopes), abs(at.predictions))
    round_off = 64 * epsilon(at.x) * sum(abs(float(size)) for size in sizes)
    if not gap + round_off < math.inf:
        return np.zeros(shape, dtype=bool)
    reach = gradient_reach(at.term) if reach is None else reach
    radius = math.sqrt(gap + round_off) * reach.reshape((-1,) + (1,) * (len(shape) - 1))
    pull = -to_numpy(at.gradient if gradient is None else gradient)
    return (pull + radius < above) & (pull - radius > -below)


def _screened(problem: Problem, x: Any, use_dual: bool) -> Array:
    with prepared(problem) as live, np.errstate(all="ignore"):
        fit, kinks = _screenable(live)
        start = make_start(live, x, 0.0)
        reference = Reference.shared(live, start)
        at = reference.null if x is None else start.evaluation
        assert isinstance(at, FitEvaluation)
        gap, dual = DualityGap(kinks, reference)(at, float(kinks.value(at.x)), math.inf)
        reach = gradient_reach(fit)
        zero = provably_zero(at, kinks, gap, reach=reach)
        if use_dual and dual is not None:
            zero |= provably_zero(at, kinks, gap, reach=reach, gradient=fit.operator.adjoint(dual))
        return zero


def _screenable(problem: Problem) -> tuple[Composed, Kinks]:
    composite = problem.composite
    if composite is None or not isinstance(composite.penalty, Kinks):
        raise InputError(
            "Screening needs a penalty on single entries: l1, elastic_net or the like."
        )
    fit = composite.smooth
    if not (isinstance(fit, Composed) and supports(fit.operator, HasColumns)):
        raise InputError("Screening needs one data-fit term, on a dense or sparse matrix.")
    if not (supports(fit.inner, HasLipschitz) and has_gap(composite)):
        raise InputError("Screening needs a convex loss with a conjugate and a Lipschitz gradient.")
    return fit, composite.penalty
