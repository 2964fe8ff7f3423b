"""A smooth term at one point, which computes each quantity once and only if asked."""

import functools
import math
from typing import Any

from proxkit.arrays import Array, Scalar, dot, epsilon, noise_like, norm


class Evaluation:
    """The value and gradient of `term` at `x`."""

    def __init__(self, term: Any, x: Array) -> None:
        self.term = term
        self.x = x

    @functools.cached_property
    def value(self) -> Scalar:
        return self.term.value(self.x)

    @functools.cached_property
    def gradient(self) -> Array:
        return self.term.gradient(self.x)

    def at(self, x: Array) -> "Evaluation":
        """The same term at another point."""
        return type(self)(self.term, x)

    def extrapolated(self, previous: "Evaluation", weight: float) -> "Evaluation":
        """The term at x + weight · (x − previous.x)."""
        return self.at(self.x + weight * (self.x - previous.x))

    def excess(self, trial: "Evaluation", move: Array) -> float:
        """How far the term lies above this point's tangent at trial.x = x + move.

        It is NaN or infinite if the trial is outside the domain.
        """
        here, there = float(self.value), float(trial.value)
        excess = there - here - float(dot(self.gradient, move))
        if abs(excess) < 1e3 * epsilon(move) * (abs(here) + abs(there)):
            # Values no longer resolve it, but gradients do, exactly so for a quadratic.
            return float(dot(trial.gradient - self.gradient, move)) / 2
        return excess

    def trial_step(self) -> float:
        """The reciprocal of the curvature along the gradient: a first step in the right units."""
        direction = self.gradient if norm(self.gradient) else noise_like(self.x.shape, self.x)
        slope, size = norm(self.gradient), norm(self.x) or 1.0
        precision = math.sqrt(epsilon(self.x))
        length = math.sqrt(precision) * size
        for _ in range(8):
            probe = self.at(self.x - length / norm(direction) * direction)
            change = norm(probe.gradient - self.gradient)
            if not math.isfinite(change):
                length *= precision
            elif change <= precision * slope:  # lost in round-off
                length /= math.sqrt(precision)
            else:
                return length / change
        return size / slope if 0 < slope < math.inf else 1.0


def evaluate(term: Any, x: Array) -> Evaluation:
    """`term` at `x`. A term that can share work between its quantities offers `evaluate`."""
    evaluation: Evaluation = term.evaluate(x) if hasattr(term, "evaluate") else Evaluation(term, x)
    return evaluation


def reuse(known: Evaluation | None, term: Any, x: Array) -> Evaluation:
    """`known` if it is an evaluation of this very term at this very point, else a new one."""
    if known is not None and known.term is term and known.x is x:
        return known
    return evaluate(term, x)
