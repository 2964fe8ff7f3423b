"""A set during one run, shared by the algorithm and the certificate."""

import math
from typing import Any

import numpy as np

from proxkit.arrays import Array, copy, epsilon, largest, like, namespace, to_numpy
from proxkit.certificates.hull import Nearest, nearest_point
from proxkit.errors import PluginError
from proxkit.lazy import cached
from proxkit.model import Problem
from proxkit.protocols import HasLipschitz, HasMembership, Prox, describe, supports
from proxkit.starting import cold_start
from proxkit.state import Start

# The oracle calls spent on deciding whether x0 is in a set that has no membership test.
_MEMBERSHIP_CALLS = 200


def membership_tol(x: Array) -> float:
    """How far outside a set, relative to its size, a point still counts as inside."""
    return max(1e-8, 100 * epsilon(x))


class Oracle:
    """Counts the calls to a set's `lmo`, checks each answer, and remembers the last."""

    def __init__(self, problem: Problem, start: Start) -> None:
        (self.region,) = problem.nonsmooth_terms
        self._problem, self._start = problem, start
        self._supplies_start = problem.start is None and not supports(self.region, Prox)
        self._last: tuple[Array, Array] | None = None
        self.calls = int(start.cold and self._supplies_start)

    @staticmethod
    def shared(problem: Problem, start: Start) -> "Oracle":
        """The one of the run that begins at `start`."""
        oracle: Oracle | None = start.workspace.get(Oracle)
        if oracle is None or oracle._start is not start:
            oracle = start.workspace[Oracle] = Oracle(problem, start)
        return oracle

    def __call__(self, direction: Array) -> Array:
        """The set's best point. Asking again with the very same array costs nothing."""
        if self._last is None or self._last[0] is not direction:
            self.calls += 1
            # An oracle may scribble on its argument, or reuse the memory of its answer.
            self._last = direction, copy(self._checked(self.region.lmo(copy(direction))))
        return self._last[1]

    def roughly(self, direction: Array) -> Array | None:
        """A good point that costs far less than a call, if the set has a `rough_lmo` with one."""
        rough = getattr(self.region, "rough_lmo", None)
        answer = rough and rough(copy(direction))
        return None if answer is None else copy(self._checked(answer))

    def _checked(self, answer: Any) -> Array:
        name, x = f"{describe(self.region)}.lmo", self._start.x
        if answer is None:
            raise PluginError(f"{name} must return an array, but returned None.")
        vertex = like(answer, x)
        if vertex.shape != x.shape:
            shapes = f"{tuple(vertex.shape)} for a direction of shape {tuple(x.shape)}"
            raise PluginError(f"{name} returned shape {shapes}.")
        if not math.isfinite(largest(vertex)):
            raise PluginError(f"{name} returned NaN or infinity. Is the set bounded?")
        return vertex

    @cached
    def cold_point(self) -> Array:
        """Where a run without `x0` starts."""
        if self._start.cold:
            return self._start.x
        self.calls += self._supplies_start
        return cold_start(self._problem, namespace(self._start.x).zeros_like(self._start.x))

    def contains(self, x: Array) -> bool | None:
        """Whether x is in the set, or None if the set has no test of its own."""
        if supports(self.region, HasMembership):
            return bool(self.region.contains(x, membership_tol(x)))
        if hasattr(self.region, "value"):
            return math.isfinite(self.region.value(x))
        return None

    @cached
    def entry(self) -> Nearest:
        """Whether the run starts inside the set, and a point of the set if that is undecided."""
        x = self._start.x
        inside = self.contains(x)
        if inside is None and self._start.cold and self._supplies_start:
            # The start is the oracle's own, unless a barrier has moved it into its domain.
            terms = self._problem.smooth_terms
            if all(supports(term, HasLipschitz) or not supports(term, Prox) for term in terms):
                inside = True
        if inside is not None:
            return Nearest(x, reached=inside, separated=not inside)

        def flat_lmo(direction: Array) -> Array:
            return to_numpy(self(like(direction.reshape(x.shape), x))).reshape(-1)

        target = to_numpy(x).reshape(-1).astype(np.float64)
        calls = min(_MEMBERSHIP_CALLS, max(2**22 // len(target), 10))
        found = nearest_point(flat_lmo, target, membership_tol(x), calls)
        point = x if found.reached else like(found.point.reshape(x.shape), x)
        return Nearest(point, found.reached, found.separated)
