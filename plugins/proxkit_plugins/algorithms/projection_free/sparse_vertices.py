"""Taking in sparse vertices several at a time, where each costs far less than a step does.

Beside a large data fit, the steps between gradients also touch only the columns in use.
"""

import math
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, dot, is_host
from proxkit.certificates.oracle import Oracle
from proxkit.linear import HasColumns
from proxkit.protocols import is_convex, supports
from proxkit.terms.compose import Composed
from proxkit.terms.evaluation import Evaluation
from proxkit_plugins.algorithms.projection_free.active_set import ActiveSet
from proxkit_plugins.algorithms.projection_free.corrector import Corrector

# With fewer stored entries than this, a whole gradient costs no more than a step does.
_LARGE = 100_000
# Up to this many vertices, a Newton step for each new one costs little.
_MANY = 100
# The steps are cheap beside the next gradient, so they close all but this share of their gap.
_SPENT = 0.03


def suits_batches(active: ActiveSet, vertex: Array) -> bool:
    """Whether the vertex is sparse, and a gradient or a Newton step is dear."""
    dear = len(active.weights) > _MANY or _is_large_fit(active.here.term)
    return dear and is_host(vertex) and bool(100 * np.count_nonzero(vertex) <= vertex.size)


def _is_large_fit(term: object) -> bool:
    operator = term.operator if isinstance(term, Composed) else None
    return supports(operator, HasColumns) and operator.stored >= _LARGE


def take_batch(active: ActiveSet, oracle: Oracle, correct: Corrector, calls: int) -> float:
    """Take in the oracle's vertex and its runners-up. Returns the weight of the first."""
    whole = active.here
    first = vertex = oracle(whole.gradient)
    direction, level = whole.gradient, float(dot(whole.gradient, whole.x))
    gap = lead = level - float(dot(direction, first))
    active.include(first)
    for _ in range(calls):
        if not (lead > 0 and vertex.any()):
            break
        # Tilted so that the last answer is no better than x, the direction picks the next best.
        direction = direction + lead / float(dot(vertex, vertex)) * vertex
        vertex = oracle(direction)
        lead = level - float(dot(direction, vertex))
        if not lead > 0.1 * gap:
            break
        active.include(vertex)
    entries = active.vertices.support() if _is_large_fit(whole.term) else None
    if entries is None or 2 * len(entries) > first.size:
        return correct(first, _SPENT)
    columns = np.unique(entries // math.prod(first.shape[1:]))
    active.here = Evaluation(_OnColumns(whole.term.take_columns(columns), columns), whole.x)
    weight = correct(first, _SPENT)
    active.here = whole.at(active.here.x)
    return weight


@attrs.frozen(eq=False)
class _OnColumns:
    """A fit where x is zero outside some columns, with its gradient left at zero there too."""

    part: Any
    columns: Array

    @property
    def convex(self) -> bool:
        return is_convex(self.part)

    def value(self, x: Array) -> Scalar:
        return self.part.value(x[self.columns])

    def gradient(self, x: Array) -> Array:
        gradient = np.zeros(x.shape, x.dtype)
        gradient[self.columns] = self.part.gradient(x[self.columns])
        return gradient
