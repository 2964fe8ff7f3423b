"""The smooth maximum."""

import math

import attrs

from proxkit.arrays import Array, Scalar, epsilon, namespace
from proxkit_plugins.objectives.entropy import EDGE_ROUND_OFFS, x_log_x


@attrs.frozen
class LogSumExp:
    """log Σ exp(xᵢ), over all entries."""

    def value(self, x: Array) -> Scalar:
        xp = namespace(x)
        top = xp.max(x)
        return top + xp.log(xp.sum(xp.exp(x - top)))

    def gradient(self, x: Array) -> Array:
        xp = namespace(x)
        masses = xp.exp(x - xp.max(x))
        return masses / xp.sum(masses)

    def lipschitz(self) -> float:
        return 0.5

    def conjugate(self, u: Array) -> Scalar:
        xp, slack = namespace(u), EDGE_ROUND_OFFS * epsilon(u)
        if not (xp.min(u) >= -slack and abs(xp.sum(u) - 1) <= slack):
            return math.inf
        return xp.sum(x_log_x(xp.clip(u, min=0.0)))
