"""What the exponential losses share, and the edges of their conjugates' domains."""

import math

from proxkit.arrays import Array, clip, epsilon, like, namespace
from proxkit.terms.loss import RowLoss

# A dual point may lie this many round-offs outside a conjugate's domain and count as inside.
EDGE_ROUND_OFFS = 16


def x_log_x(x: Array) -> Array:
    """x·log x for x ≥ 0, which is zero at zero."""
    xp = namespace(x)
    return x * xp.log(clip(x, float(xp.finfo(x.dtype).smallest_normal), math.inf))


def edge_slack(loss: RowLoss, size: Array | float) -> Array | float:
    """The round-off in a slope of this size that was multiplied and divided by its row's weight."""
    smallest = float(namespace(loss.y).finfo(loss.y.dtype).smallest_normal)
    return EDGE_ROUND_OFFS * epsilon(loss.y) * (size + smallest / loss.weights)


def infinite_unless(inside: Array, values: Array) -> Array:
    """`values` where `inside` holds, and infinity elsewhere."""
    return namespace(values).where(inside, values, like(math.inf, values))
