"""Derivatives by differences, which accuse a claimed one only when they agree with each other."""

import math
from collections.abc import Callable

import numpy as np

from proxkit.arrays import Array
from proxkit.conformance.subject import Subject


def contradicting_slope(
    subject: Subject,
    function: Callable[[Array], float],
    x: Array,
    direction: Array,
    claimed: float,
    *,
    slope_size: float,
    value_size: float,
) -> float | None:
    """The slope along `direction` if it is surely not the claimed one, and otherwise None.

    Errors are relative to `slope_size`, and values are rounded as if they were `value_size`.
    """
    allowed = 10 * subject.accuracy * slope_size
    unit = (float(abs(x).max()) or 1.0) / float(abs(direction).max())

    def estimate(length: float) -> tuple[float, float]:
        ahead, behind = function(x + length * direction), function(x - length * direction)
        rounding = 4 * subject.eps * (abs(ahead) + abs(behind) + value_size + slope_size * unit)
        return (ahead - behind) / (2 * length), rounding / length

    if abs(estimate(subject.eps ** (1 / 3) * unit)[0] - claimed) <= allowed:
        return None
    ladder = [estimate(length * unit) for length in np.geomspace(0.1, subject.eps**0.7, 12)]
    finite = np.array([pair for pair in ladder if math.isfinite(pair[0])]).reshape(-1, 2)
    if len(finite) < 3:
        return None  # the edge of the domain
    slopes, roundings = finite.T
    errors = abs(np.diff(slopes)) + roundings[1:]
    best = int(np.argmin(errors)) + 1
    mismatch = abs(slopes[best] - claimed)
    if not mismatch > 10 * errors[best - 1] + allowed:
        return None
    # Long differences can agree with each other and still step over a feature.
    confirmed = np.all(abs(slopes[best:] - slopes[best]) <= mismatch / 4 + 10 * roundings[best:])
    return float(slopes[best]) if confirmed else None
