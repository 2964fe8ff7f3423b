"""Independent runs that advance together, so that their products with a matrix become one.

Each run is the ordinary driver and algorithm, so every algorithm is batched, with its own steps,
and none is written twice.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.driver import Limits, run
from proxkit.linear.dense import DenseMatrix
from proxkit.linear.intercept import WithOnes
from proxkit.model import Problem
from proxkit.paths.sequence import follow
from proxkit.rendezvous import ask, together
from proxkit.result import Result
from proxkit.selection import Choice
from proxkit.starting import make_start
from proxkit.state import Start
from proxkit.terms.compose import Composed

# A smaller matrix stays in the cache, where separate products cost no more.
_SMALLEST_SHARED = 1 << 19
# The iterates of one batch hold about this many entries at most.
_BATCH_ENTRIES = 1 << 23
# Reading a column from memory takes as long as multiplying it with this many vectors.
_PASS = 25
_WRAPPERS = ((Composed, "operator"), (WithOnes, "inner"))


def advance_together(
    problems: Sequence[Problem], choice: Choice, start: Start, limits: Limits
) -> Iterator[tuple[int, Result]]:
    """Each problem's position and result, from `start`, in the order that they finish."""

    def job(problem: Problem) -> Callable[[], Result]:
        own = problem.with_terms(*map(_shared, problem.terms))
        return lambda: run(own, choice, make_start(own, start.x, limits.tol), limits)[0]

    size = min(max(_BATCH_ENTRIES // math.prod(start.x.shape), 1), 256)
    for first in range(0, len(problems), size):
        for place, result in together([job(p) for p in problems[first : first + size]]):
            yield first + place, result


def follow_in_lanes(
    problems: Sequence[Problem], choice: Choice, start: Start, limits: Limits
) -> Iterator[tuple[int, Result]]:
    """As `follow`, in stretches of the path that advance together and so share round trips."""
    lanes = np.array_split(np.arange(len(problems)), math.isqrt(len(problems)) or 1)
    followed = [
        follow([problems[i] for i in lane], choice, attrs.evolve(start, workspace={}), limits)
        for lane in lanes
    ]
    for depth in range(len(lanes[0])):
        going = [i for i, lane in enumerate(lanes) if depth < len(lane)]
        for place, result in together([followed[i].__next__ for i in going]):
            yield int(lanes[going[place]][depth]), result


@attrs.frozen
class _Request:
    matrix: Array
    transposed: bool
    argument: Array

    @property
    def kind(self) -> tuple[int, ...]:
        # Runs that backtrack catch up before the rest take their next gradient.
        return self.transposed, id(self.matrix), self.argument.size

    @classmethod
    def serve(cls, requests: list[Self]) -> list[Array]:
        matrix, arguments = requests[0].matrix, [request.argument for request in requests]
        if len(requests) == 1:
            plain = DenseMatrix(matrix)
            return [(plain.adjoint if requests[0].transposed else plain.apply)(arguments[0])]
        return _stacked(arguments, matrix) if requests[0].transposed else _images(matrix, arguments)


@attrs.frozen(eq=False)
class _SharedMatrix(DenseMatrix):
    """A matrix that hands its products to the batch."""

    def _times(self, x: Array) -> Array:
        return ask(_Request(self.matrix, False, x))

    def _transpose_times(self, u: Array) -> Array:
        return ask(_Request(self.matrix, True, u))


def _shared(thing: Any) -> Any:
    """The term or operator with a large dense matrix in it shared; itself if it has none."""
    if isinstance(thing, DenseMatrix):
        large = isinstance(thing.matrix, np.ndarray) and thing.stored >= _SMALLEST_SHARED
        return _SharedMatrix(thing.matrix) if large else thing
    part = next((name for kind, name in _WRAPPERS if isinstance(thing, kind)), None)
    if part is None or (shared := _shared(getattr(thing, part))) is getattr(thing, part):
        return thing
    return attrs.evolve(thing, **{part: shared})


def _images(matrix: Array, points: list[Array]) -> list[Array]:
    """matrix @ each point. The sparser points share a product with only the columns they use."""
    masks = [
        (point != 0).reshape(len(point), -1).any(axis=1) if point.ndim > 1 else point != 0
        for point in points
    ]
    order = np.argsort([np.count_nonzero(mask) for mask in masks], kind="stable")
    width = matrix.shape[1]
    union, best = np.zeros(width, bool), (width * (_PASS + len(points)), 0, np.zeros(width, bool))
    for count, place in enumerate(order, 1):
        union |= masks[place]
        used, rest = np.count_nonzero(union), len(points) - count
        cost = used * (2 * _PASS + count) + width * (_PASS + rest) * (rest > 0)
        if cost < best[0] and 2 * used < width:
            best = cost, count, union.copy()
    sparse, dense, columns = order[: best[1]], order[best[1] :], np.flatnonzero(best[2])
    images = _stacked([points[place][columns] for place in sparse], matrix[:, columns].T)
    images += _stacked([points[place] for place in dense], matrix.T)
    return [images[rank] for rank in np.argsort(order)]


def _stacked(arguments: list[Array], matrix: Array) -> list[Array]:
    """matrixᵀ @ each argument, as one product."""
    if not arguments:
        return []
    parts = np.split(np.vstack([argument.T for argument in arguments]) @ matrix, len(arguments))
    return [part.T if a.ndim > 1 else part[0] for part, a in zip(parts, arguments, strict=True)]
