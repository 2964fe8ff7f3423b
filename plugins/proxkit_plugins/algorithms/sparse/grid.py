"""A whole grid of `lam` at once.

A pass over the data is bound by memory, so many residuals cost little more than one. A few
scouts find the working set, the whole grid is solved inside it and surveyed in one product, and
the few points that fail are repaired. A ridge has no working set, and a small problem needs none.
"""

import math
from collections.abc import Iterator

import numpy as np

from proxkit.arrays import Array, epsilon
from proxkit.certificates.survey import Survey, Surveyor
from proxkit.model import Problem
from proxkit.state import Start
from proxkit.terms.compose import Composed
from proxkit_plugins.algorithms.sparse.active_set import solve_exactly
from proxkit_plugins.algorithms.sparse.block import Block
from proxkit_plugins.algorithms.sparse.grid_models import (
    MOST_DENSE_ENTRIES,
    KinkedModels,
    RidgeModels,
)
from proxkit_plugins.algorithms.sparse.grid_newton import GridNewton

_SCOUTS = 8
_FIRST_SET = 250
# An entry nearly moves when its gradient is this share of the slope that holds it.
_NEARLY = 0.85
# Beyond this many entries, a working set for each lam is cheaper than one for all.
_LARGEST_SET = 1500
# The same where factoring is dear: a ridge changes it at every lam, and sparse sweeps are cheap.
_LARGEST_DEAR_SET = 500
# Up to this many columns, all of them are the working set.
_FEW_COLUMNS = 300
# The points that advance together have at most this many predictions and entries in all.
_MOST_BATCH_ENTRIES = 1 << 21
_SMALLEST_BATCH = 8


def solve_grid(problem: Problem, lams: Array, start: Start) -> Iterator[Survey]:
    """Surveys of the grid, until every point is either solved or beyond this method."""
    surveyor = Surveyor.of(problem, lams, start)
    if surveyor is None:
        return
    first = surveyor.first
    rows, columns = first.term.operator.shape
    by_newton = not first.term.quadratic and first.term.operator.stored < 1e6 + 2000 * rows
    if (
        surveyor.is_smooth
        or start.x.ndim > 1
        or (by_newton and rows * columns <= MOST_DENSE_ENTRIES)
    ):
        yield from _on_all_columns(surveyor, start.tol)
    elif not by_newton:
        yield from _in_one_set(surveyor, start.tol)


def _in_one_set(surveyor: Surveyor, tol: float) -> Iterator[Survey]:
    """Where passes over the data take the time."""
    rows, columns = surveyor.fit.operator.shape
    grid = _Grid(surveyor, tol)
    if columns <= _FEW_COLUMNS or (columns <= grid.largest and rows >= columns):
        grid.adopt(np.arange(columns))
    else:
        grid.adopt(grid.steepest(_FIRST_SET))
        if not grid.scout():
            return
    pending, fresh = np.arange(len(surveyor.lams)), True
    for _ in range(20):
        if len(pending) == 0 or len(grid.entries) > grid.largest:
            return
        # The set may double, or a support that the scouts fell short of would take many rounds.
        wanted = max(20, len(grid.entries) // (2 if fresh else 1))
        survey = surveyor.survey(
            pending, grid.entries, *grid.solve(pending, fresh), wanted, _NEARLY
        )
        yield survey
        # A point that fails with no violator has a numerical trouble, which is the driver's.
        pending = pending[(survey.certificates > tol) & (survey.scan.outside > 1)]
        if len(pending):
            grid.adopt(np.union1d(grid.in_use(pending), survey.scan.candidates))
        fresh = False


def _on_all_columns(surveyor: Surveyor, tol: float) -> Iterator[Survey]:
    """Where no entry stays at zero, or where Newton steps cost more than passes over the data."""
    first, kinks, lams = surveyor.first, surveyor.kinks, surveyor.lams
    together = _MOST_BATCH_ENTRIES // sum(first.term.operator.shape)
    if together < _SMALLEST_BATCH:
        return
    is_smooth, entries, origin = surveyor.is_smooth, np.arange(len(first.x)), first.x
    # With more entries than this in use, Newton steps are quicker at one lam after another.
    largest = round(np.clip(2000 / len(first.predictions) ** 0.5, 50, 150))
    models = RidgeModels(first, kinks) if is_smooth else KinkedModels(first, kinks, largest)
    newton, finer = (GridNewton(first, kinks, models, aim) for aim in (tol, tol / 100))
    for batch in np.array_split(np.arange(len(lams)), math.ceil(len(lams) / together)):
        x = newton.trace(lams[batch], origin)
        reached, origin = ~np.isnan(x[:, 0]), x[-1]
        if not reached.any():
            return
        yield (survey := surveyor.survey(batch[reached], entries, first.term, x[reached]))
        if (failed := survey.certificates > tol).any():
            points = survey.points[failed]
            x = finer.improve(lams[points], survey.x[failed])
            yield surveyor.survey(points, entries, first.term, x)


def _scouts(lams: Array) -> Array:
    """Indices spread evenly over log lam, ending at the smallest."""
    marks = np.linspace(np.log(lams[0]), np.log(lams[-1]), _SCOUTS + 1)[1:]
    return np.unique(np.abs(np.log(lams) - marks[:, None]).argmin(axis=1))


class _Grid:
    """The working set, and each point's values inside it."""

    def __init__(self, surveyor: Surveyor, tol: float) -> None:
        first = surveyor.first
        self._surveyor, self._first, self._tol = surveyor, first, tol
        self._always = np.union1d(np.flatnonzero(first.x), surveyor.free)
        self.entries = self._always
        is_sparse = 10 * first.term.operator.stored < math.prod(first.term.operator.shape)
        is_dear = is_sparse or np.any(surveyor.kinks.ridge)
        self.largest = _LARGEST_DEAR_SET if is_dear else _LARGEST_SET
        self._points = np.tile(first.x[self.entries].astype(np.float64), (len(surveyor.lams), 1))

    def steepest(self, count: int) -> Array:
        ratios = self._surveyor.ratios(self._first.gradient[None].copy(), slice(None))[0]
        return np.union1d(self._always, np.argpartition(ratios, -count)[-count:])

    def in_use(self, points: Array) -> Array:
        return np.union1d(self._always, self.entries[self._points[points].any(axis=0)])

    def adopt(self, entries: Array) -> None:
        """Change the working set, keeping the values of the entries that stay."""
        _, old, new = np.intersect1d(self.entries, entries, True, return_indices=True)
        points = np.zeros((len(self._points), len(entries)))
        points[:, new] = self._points[:, old]
        self.entries, self._points = entries, points

    def scout(self) -> bool:
        """Grow the set until it nearly holds the scouts' solutions; False if it gets too large."""
        scouts = _scouts(self._surveyor.lams)
        rows, columns = self._first.term.operator.shape
        wanted = round(min(rows / 2, columns**0.5 / 3)) + 5
        for attempt in range(20):
            solved = self.solve(scouts, fresh=attempt == 0)
            scan = self._surveyor.scan(scouts, self.entries, *solved, wanted, _NEARLY)
            support = self.in_use(scouts)
            if len(support) > self.largest / 2:
                return False
            # Entries that nearly move at a scout may move between two of them.
            shares = self._surveyor.ratios(scan.inside, self.entries).max(axis=0)
            nearest = np.argsort(-shares)[: 2 * len(support) + wanted]
            kept = self.entries[nearest[shares[nearest] > _NEARLY]]
            self.adopt(np.unique(np.concatenate([support, kept, scan.candidates])))
            if scan.violators <= len(support) / 3:
                break
            wanted = max(wanted, len(support) // _SCOUTS)
        return True

    def solve(self, points: Array, fresh: bool) -> tuple[Composed, Array]:
        """The fit on the set, and these points solved in it: from the start if `fresh`."""
        first, lams = self._first, self._surveyor.lams[points]
        block = Block(first.term, first.x, self.entries)
        inside = block.enter(first)
        kinks = self._surveyor.kinks.restrict(self.entries, first.x.shape)
        origin, values = block.values(inside.x), self._points[points]
        if fresh:
            values[0] = origin
        if block.fit.quadratic:
            # Neighbours share a factorisation, and distant points go on from their own values.
            chained = fresh or bool(points[-1] - points[0] < 2 * len(points))
            gram = inside.hessian(block.local).astype(np.float64, copy=False)
            gradients = (values[: 1 if chained else None] - origin) @ gram + inside.gradient
            steps = 30 * values.size + 10 * gram.size
            eps = epsilon(first.x)
            solve_exactly(
                gram, kinks, lams, values, gradients, chained=chained, eps=eps, steps=steps
            )
        else:
            newton = GridNewton(inside, kinks, KinkedModels(inside, kinks, len(origin)), self._tol)
            starts = values.astype(first.x.dtype)
            values = newton.trace(lams, inside.x) if fresh else newton.improve(lams, starts)
        self._points[points] = values
        return block.fit, values.astype(first.x.dtype, copy=False)
