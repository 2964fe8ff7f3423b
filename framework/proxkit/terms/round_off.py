"""A term's value at a point that round-off may have pushed out of its domain."""

import math
from typing import Any

import numpy as np

from proxkit.arrays import Array, Scalar, epsilon, namespace, norm
from proxkit.protocols import is_indicator


def allowance(x: Array) -> float:
    """How far a factorisation or an orthogonal map may move x, relative to its norm."""
    return max(8 * math.sqrt(max(x.shape, default=1)) * epsilon(x), 1e-12)


def value_near(term: Any, x: Array, size: float | None = None) -> Scalar:
    """term(x), or else its value at the edge of its domain if that is within round-off of x.

    `size` is the norm of what x was computed from, if that is more than its own.
    """
    value = term.value(x)
    if value != math.inf or not hasattr(term, "prox"):
        return value
    reach = allowance(x) * (norm(x) if size is None else size)
    if is_indicator(term):
        return 0.0 if norm(term.prox(x, 1.0) - x) <= reach else value
    # As the step vanishes the prox becomes a projection. A barrier's value then never settles.
    tiny = float(namespace(x).finfo(x.dtype).smallest_normal)
    with np.errstate(all="ignore"):
        near, nearer = term.prox(x, tiny**0.4), term.prox(x, tiny**0.6)
        if not norm(nearer - x) <= reach:
            return value
        first, second = float(term.value(near)), float(term.value(nearer))
    return second if math.isclose(first, second, rel_tol=1e-6, abs_tol=tiny**0.3) else value
