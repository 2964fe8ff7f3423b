"""A smooth term at one point, which computes each quantity once and only if asked."""

import math
from collections.abc import Callable
from typing import Any

from proxkit.arrays import Array, Scalar, dot, epsilon, noise_like, norm
from proxkit.lazy import cached


class Evaluation:
    """The value and gradient of `term` at `x`."""

    def __init__(self, term: Any, x: Array) -> None:
        self.term = term
        self.x = x

    @cached
    def value(self) -> Scalar:
        return self.term.value(self.x)

    @cached
    def gradient(self) -> Array:
        return self.term.gradient(self.x)

    def at(self, x: Array) -> "Evaluation":
        """The same term at another point."""
        return type(self)(self.term, x)

    def of_term(self, term: Any) -> "Evaluation | None":
        """The evaluation of that term here, if this is it or holds it."""
        return self if term is self.term else None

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

    def trial_step(self, project: Callable[[Array], Array] | None = None) -> float:
        """The reciprocal of the curvature along the gradient: a first step in the right units.

        `project` keeps the points that it tries inside a set.
        """
        slope, size = norm(self.gradient), norm(self.x) or 1.0
        direction = self.gradient if slope else noise_like(self.x.shape, self.x)
        precision = math.sqrt(epsilon(self.x))
        length = math.sqrt(precision) * size
        for attempt in range(8):
            near = self.x - length / norm(direction) * direction
            near = near if project is None else project(near)
            change = norm(self.at(near).gradient - self.gradient)
            if not math.isfinite(change):
                length *= precision
            elif change <= precision * slope:  # lost in round-off
                length /= math.sqrt(precision)
            elif change > 1e3 * slope > 0 and attempt < 3 and not norm(self.x):
                # Zero suggests no length, and this one may reach far up an exponential.
                length *= max(30 * slope / change, 1e-3)
            else:
                return (length if project is None else norm(near - self.x)) / change
        return size / slope if 0 < slope < math.inf else 1.0


def evaluate(term: Any, x: Array) -> Evaluation:
    """`term` at `x`. A term that can share work between its quantities offers `evaluate`."""
    evaluation: Evaluation = term.evaluate(x) if hasattr(term, "evaluate") else Evaluation(term, x)
    return evaluation


def reuse(known: Evaluation | None, term: Any, x: Array) -> Evaluation:
    """What `known` holds of this very term at this very point, or else a new evaluation."""
    held = known.of_term(term) if known is not None and known.x is x else None
    return held or evaluate(term, x)
