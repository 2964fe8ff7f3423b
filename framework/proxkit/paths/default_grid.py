"""The grid of `lam` for a caller who gives none."""

import math
from typing import Any

import numpy as np

from proxkit.arrays import Array, to_numpy
from proxkit.certificates.reference import Reference
from proxkit.errors import InputError
from proxkit.model import Problem
from proxkit.state import Start
from proxkit.terms.evaluation import Evaluation
from proxkit.terms.kinks import Kinks

_SHARES = np.geomspace(1, 0.01, 100)


def default_grid(problem: Problem, start: Start) -> Array:
    """The problem's own grid, or 100 values from the smallest `lam` that gives zero."""
    if problem.grid is not None:
        grid = problem.grid(problem) if callable(problem.grid) else problem.grid
        return np.array(grid, dtype=np.float64)
    largest = math.inf if problem.composite is None else _zeroing_lam(problem, start)
    if not math.isfinite(largest):
        raise InputError("No lam makes this problem's solution zero, so pass a grid as `lams`.")
    return largest * _SHARES


def _zeroing_lam(problem: Problem, start: Start) -> float:
    reference = Reference.shared(problem, start)
    null = reference.null
    step = null.trial_step() if not isinstance(_penalty(problem, 1.0), Kinks) else 1.0

    def is_zero(lam: float) -> bool:
        moved = to_numpy(_penalty(problem, lam).prox(null.x - step * null.gradient, step)).copy()
        moved.flat[reference.free] = 0
        return not moved.any()

    guess = _by_slopes(_penalty(problem, 1.0), null, reference.free)
    if guess == 0 or (
        guess < math.inf and is_zero(guess * (1 + 1e-6)) and not is_zero(guess * (1 - 1e-6))
    ):
        return guess
    # Any other penalty is asked through its prox, by bisection on the exponent.
    size = float(np.abs(to_numpy(null.gradient)).max()) or 1.0
    low, high = 1e-12 * size, 1e12 * size
    if not is_zero(high):
        return math.inf
    for _ in range(60):
        middle = math.sqrt(low) * math.sqrt(high)
        low, high = (low, middle) if is_zero(middle) else (middle, high)
    return high


def _penalty(problem: Problem, lam: float) -> Any:
    composite = problem.with_lam(lam).composite
    assert composite is not None
    return composite.penalty


def _by_slopes(penalty: object, null: Evaluation, free: Array) -> float:
    """The answer if the penalty is a norm or has kinks, and is proportional to lam."""
    if isinstance(penalty, Kinks):
        penalty = Kinks(penalty.below, penalty.above)
        if np.count_nonzero(penalty.unpenalised(tuple(null.x.shape))) > len(free):
            return math.inf
    return float(penalty.dual_norm(-null.gradient)) if hasattr(penalty, "dual_norm") else math.inf
