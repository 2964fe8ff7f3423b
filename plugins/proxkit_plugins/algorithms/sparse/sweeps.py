"""What all coordinate sweeps share: Anderson's acceleration, and the form of a compiled prox."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from proxkit.arrays import Array
from proxkit.compiled import add_multiple, subroutine

Rule = Callable[[float, float, float, float, float], float]
# An entry that the loss does not depend on takes this step, straight to its penalty's minimiser.
ENDLESS_STEP = 1e100
_ANDERSON_DEPTH = 5


class AcceleratedSweeps:
    """A subclass's `_run(x, slopes, visited, reduction, target)` sweeps in place.

    It does so until `visited` is full of iterates, or a whole sweep moves by at most `target`. It
    returns the sweeps that it took to end, or zero, and the target, which it sets from its first
    sweep if that is negative.
    """

    _penalty: Any
    _weights: Array | None = None  # the rows' curvatures, unless the slopes are a gradient

    def solve(
        self, x: Array, slopes: Array, reduction: float, budget: int
    ) -> tuple[Array, int, bool]:
        """Sweep, with Anderson acceleration, until moves shrink by `reduction`.

        Returns x, the sweeps taken, and whether those were enough.
        """
        visited = np.empty((_ANDERSON_DEPTH + 1, len(x) + len(slopes)))
        target, sweeps = -1.0, 0
        while sweeps < budget:
            last, target = self._run(x, slopes, visited, reduction, target)
            if last:
                return x, sweeps + last, True
            sweeps += len(visited)
            self._extrapolate(visited, x, slopes)
        return x, sweeps, False

    def _run(self, *arguments: Any) -> tuple[int, float]:
        raise NotImplementedError

    def _extrapolate(self, visited: Array, x: Array, slopes: Array) -> None:
        """Move to Anderson's mixture of the last iterates, if the model is lower there."""
        moves = visited[1:, : len(x)] - visited[:-1, : len(x)]
        overlaps = moves @ moves.T
        if not 0 < overlaps[-1, -1] <= overlaps.trace() < math.inf:
            return
        overlaps.flat[:: len(moves) + 1] += 1e-12 * overlaps.trace()
        mixture = np.linalg.solve(overlaps, np.ones(len(moves)))
        mixed = mixture / mixture.sum() @ visited[1:]
        new_x, new_slopes = mixed[: len(x)], mixed[len(x) :]
        rise = self._rise(new_x - x, slopes, new_slopes)
        if rise + self._penalty.value(new_x) < self._penalty.value(x):
            x[:], slopes[:] = new_x, new_slopes

    def _rise(self, move: Array, old: Array, new: Array) -> float:
        """How much the quadratic rises with a move that changes its slopes so."""
        if self._weights is None:
            return float(move @ (new + old)) / 2
        return float((new - old) / np.where(self._weights > 0, self._weights, 1) @ (new + old)) / 2


@subroutine
def record(row: Array, x: Array, slopes: Array) -> None:
    """Keep an iterate for the acceleration."""
    row.fill(0.0)
    add_multiple(row, 1.0, x, len(x))
    add_multiple(row[len(x) :], 1.0, slopes, len(slopes))
