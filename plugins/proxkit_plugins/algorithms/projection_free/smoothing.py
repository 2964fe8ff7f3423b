"""Oracle calls about a mean of gradients, as in stabilised column generation.

Their answers swing less than those for the gradient itself, so fewer are needed, and an LP solver
finds each in fewer pivots.
"""

import math

import attrs

from proxkit.arrays import Array, dot
from proxkit.certificates.oracle import Oracle
from proxkit.terms.evaluation import Evaluation
from proxkit_plugins.algorithms.projection_free.active_set import ActiveSet
from proxkit_plugins.algorithms.projection_free.corrector import SPENT, Corrector

# The share of the best plane so far in a smoothed direction.
_MEMORY = 0.65
# The share of a call that a rough answer counts as.
_ROUGH_COST = 1 / 8
# Where vertices are cheap, those in hand are left with this share of their gap.
_ROUGH_SPENT = 0.5


@attrs.frozen
class _Plane:
    """x → offset + ⟨slope, x⟩: a mean of tangents, and so below a convex objective."""

    slope: Array
    offset: float

    @staticmethod
    def tangent(at: Evaluation) -> "_Plane":
        return _Plane(at.gradient, float(at.value - dot(at.gradient, at.x)))

    def mean_with(self, new: "_Plane") -> "_Plane":
        slope = _MEMORY * self.slope + (1 - _MEMORY) * new.slope
        return _Plane(slope, _MEMORY * self.offset + (1 - _MEMORY) * new.offset)


class SmoothedCalls:
    """Smooths towards the plane that has given the highest lower bound on the objective."""

    def __init__(
        self, active: ActiveSet, oracle: Oracle, correct: Corrector, tol: float, calls: int
    ) -> None:
        self._active, self._oracle, self._correct = active, oracle, correct
        self._tol, self._calls, self._first = tol, calls, float(active.here.value)
        self._best, self._bound = _Plane.tangent(active.here), -math.inf

    def _consider(self, plane: _Plane, vertex: Array) -> None:
        bound = plane.offset + float(dot(plane.slope, vertex))
        # A bound above the value, from round-off or nonconvexity, must not hold the place for ever.
        if bound > self._bound or not self._bound < self._active.here.value:
            self._best, self._bound = plane, bound

    def __call__(self, vertex: Array) -> float:
        """Take in the gradient's own vertex and then smoothed ones. Returns the first's weight."""
        self._consider(_Plane.tangent(self._active.here), vertex)
        weight = self._correct(vertex)
        budget, smooths = float(self._calls), True
        while budget > 0:
            here = self._active.here
            plane = _Plane.tangent(here)
            plane = self._best.mean_with(plane) if smooths else plane
            if not math.isfinite(plane.offset):
                break
            rough = self._oracle.roughly(plane.slope)
            if rough is None and not smooths:
                break
            vertex = self._oracle(plane.slope) if rough is None else rough
            budget -= 1 if rough is None else _ROUGH_COST
            self._consider(plane, vertex)
            # The true gap is at least this, so only once it is small can x be certified.
            gap = float(dot(here.gradient, here.x - vertex))
            if gap > max(self._tol * (self._first - float(here.value)), 0):
                self._correct(vertex, SPENT if rough is None else _ROUGH_SPENT)
            if self._active.here is here and not smooths:
                break
            smooths = self._active.here is not here  # or else the gradient itself has a say
        return weight
