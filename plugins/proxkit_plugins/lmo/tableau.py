"""A walk along a small polyhedron's edges, by primal simplex pivots on a dense tableau.

It proves nothing. It finds good vertices between the calls to an LP solver, whose fixed cost is
that of many such pivots.
"""

import math

import numpy as np

from proxkit.arrays import Array
from proxkit.compiled import compiled_as, kernel
from proxkit_plugins.lmo.polyhedron import Polyhedron

# With more entries than this, a pivot on the dense tableau is no quicker than a solver's.
LARGEST_TABLEAU = 200_000
# Smaller rates and reduced costs count as zero, and a bound may be passed by the slack.
_ZERO, _SLACK = 1e-9, 1e-11


class Tableau:
    """basic = rates · nonbasic, where the variables are the entries of x and then of rows · x.

    Each side has a line for the variables' numbers, their values, and their two bounds.
    """

    def __init__(self, region: Polyhedron, x: Array) -> None:
        """Any point of the set will do, since a nonbasic variable need not be at a bound."""
        self._region, self._rates = region, region.rows.toarray()
        self._values = np.concatenate([x, self._rates @ x])
        lower = np.concatenate([region.lower, region.row_lower])
        upper = np.concatenate([region.upper, region.row_upper])
        lines = np.array([np.arange(len(lower)), self._values, lower, upper])
        self._nonbasic, self._basic = lines[:, : len(x)].copy(), lines[:, len(x) :].copy()

    def walk(self, cost: Array) -> Array | None:
        """Where the edges that lower this cost lead, unless to infinity or out of the set."""
        movable = self._nonbasic[2] < self._nonbasic[3]
        if not movable.all():  # an equation's variable never returns to the basis
            self._rates = self._rates.compress(movable, axis=1)
            self._nonbasic = self._nonbasic.compress(movable, axis=1)
        rates, nonbasic, basic = self._rates, self._nonbasic, self._basic
        costs = np.zeros(len(self._values))
        costs[: len(cost)] = cost
        reduced = costs[nonbasic[0].astype(int)] + costs[basic[0].astype(int)] @ rates
        if not (rates.size and _pivots(rates, reduced, nonbasic, basic, steps=rates.size)):
            return None
        for side in (nonbasic, basic):
            self._values[side[0].astype(int)] = side[1]
        x = self._values[: len(cost)].clip(self._region.lower, self._region.upper)
        return x if self._region.contains(x, _ZERO) else None


@kernel
def _pivots(rates: Array, reduced: Array, nonbasic: Array, basic: Array) -> bool:
    """Steepest-edge steps with Harris's ratio test. Returns whether they came to an end."""
    lengths = np.empty(len(reduced))
    _add_outer(rates, np.zeros(len(rates)), np.zeros(len(reduced)), lengths)
    values, lower, upper, held = nonbasic[1], nonbasic[2], nonbasic[3], basic[1]
    for _ in range(4 * (len(rates) + len(reduced))):
        downhill = ((reduced < -_ZERO) & (values < upper)) | ((reduced > _ZERO) & (values > lower))
        j = (downhill * reduced * reduced / (1 + lengths)).argmax()
        if not downhill[j]:
            return True
        sign, end = (1.0, upper[j]) if reduced[j] < 0 else (-1.0, lower[j])
        column = rates[:, j].copy()
        speeds, stops = np.abs(column), np.where(sign * column > 0, basic[3], basic[2])
        rooms = np.maximum(sign * np.copysign(1.0, column) * (stops - held), 0.0)
        times = (rooms + _SLACK) / np.maximum(speeds * (speeds > _ZERO), 1e-200)
        # Of the bounds that are met at nearly the same time, the fastest makes the safest pivot.
        i = (speeds * (rooms <= times.min() * speeds)).argmax()
        own, blocked = abs(end - values[j]), rooms[i] / speeds[i] if speeds[i] > _ZERO else math.inf
        step = sign * min(own, blocked)
        if not abs(step) < math.inf:
            return False
        held += step * column
        if own <= blocked:
            values[j] = end
            continue
        values[j], held[i] = values[j] + step, stops[i]
        for line in range(4):
            nonbasic[line, j], basic[line, i] = basic[line, i], nonbasic[line, j]
        row, gain = rates[i] / -column[i], reduced[j]
        row[j], column[i] = 1 / column[i], 1.0
        rates[:, j], rates[i], reduced[j] = 0.0, 0.0, 0.0
        _add_outer(rates, column, row, lengths)
        reduced += gain * row
    return False


def _add_outer_loop(matrix: Array, column: Array, row: Array, lengths: Array) -> None:
    lengths[:] = 0.0
    for i in range(len(column)):
        line, factor = matrix[i], column[i]
        for j in range(len(row)):
            entry = line[j] + factor * row[j]
            line[j] = entry
            lengths[j] += entry * entry


@compiled_as(_add_outer_loop)
def _add_outer(matrix: Array, column: Array, row: Array, lengths: Array) -> None:
    """matrix += column · rowᵀ, and then the squared lengths of its columns."""
    matrix += column[:, None] * row
    np.add.reduce(matrix * matrix, axis=0, out=lengths)
