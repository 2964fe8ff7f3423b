"""A composite problem on some of its entries, with the others held where they are."""

import math
from typing import Any

import numpy as np

from proxkit.arrays import Array, Shape
from proxkit.lazy import cached
from proxkit.model import Problem
from proxkit.protocols import HasUnpenalised, supports
from proxkit.state import Suitability, unsuited
from proxkit.terms.compose import Composed, is_sharded, is_stored_fit
from proxkit.terms.fit import FitEvaluation
from proxkit_plugins.algorithms.forward_backward import suits_composite
from proxkit_plugins.algorithms.sparse.columns import Columns


def suits_stored_fit(problem: Problem, score: float, reason: str) -> Suitability:
    """This score and reason for one data-fit term on a stored matrix, plus one prox."""
    if problem.composite is None:
        return suits_composite(problem, score, reason)
    if not is_stored_fit(problem.composite.smooth):
        return unsuited("it needs a single loss, of known curvature, on a dense or sparse matrix")
    if not isinstance(problem.template, np.ndarray):
        return unsuited("it works on NumPy and SciPy data")
    return Suitability(score, reason)


class Block:
    """The data-fit term on the columns that `entries` use. It does not depend on the penalty."""

    def __init__(self, fit: Composed, x: Array, entries: Array) -> None:
        self.whole, self.entries, self.shape = fit, entries, x.shape
        self._dtype = x.dtype
        outputs = math.prod(x.shape[1:])
        self._columns, self.local = entries, np.arange(len(entries))
        if is_sharded(fit):  # a pass reads whole rows anyway, and so gives the whole gradient
            self._columns, self.local = np.arange(len(x)), entries
        elif outputs > 1:
            self._columns, places = np.unique(entries // outputs, return_inverse=True)
            self.local = places * outputs + entries % outputs
        self.fit = fit
        self.holds_others = False
        if len(self._columns) < len(x):
            self.fit = fit.take_columns(self._columns)
            self.holds_others = bool(np.count_nonzero(x) > np.count_nonzero(x[self._columns]))
        if self.holds_others:
            others = x.copy()
            others[self._columns] = 0
            self.fit = Composed(fit.inner, self.fit.operator, fit.forward(others))

    def serves(self, fit: Composed, entries: Array) -> bool:
        """Whether this block has all these entries, and not many more."""
        own = self.entries
        if fit is not self.whole or self.holds_others or len(own) > 2 * len(entries) + 30:
            return False
        return bool(np.all(own[np.searchsorted(own[:-1], entries)] == entries))

    def enter(self, here: FitEvaluation) -> FitEvaluation:
        """A point of the whole term as one of this block's."""
        if self.fit is self.whole:
            return here
        inside = here.handed_to(self.fit, here.x[self._columns])
        inside.gradient = here.gradient[self._columns]
        return inside

    def leave(self, inside: FitEvaluation, x: Array) -> FitEvaluation:
        """A point of this block as one of the whole term, with the other entries from `x`."""
        if self.fit is self.whole:
            return inside
        x = x.copy()
        x[self._columns] = inside.x
        outside = inside.handed_to(self.whole, x)
        outside.predictions = inside.predictions  # from these columns, and not from them all
        return outside

    def values(self, array: Array) -> Array:
        """The block's entries of an array shaped like its variable, as a new float64 vector."""
        return array.reshape(-1)[self.local].astype(np.float64, copy=False)

    def spread(self, values: Array, shape: Shape) -> Array:
        """An array of the block's variable's shape, zero but for these values at its entries."""
        x = np.zeros(shape, self._dtype)
        x.reshape(-1)[self.local] = values
        return x

    def moved(self, inside: FitEvaluation, values: Array) -> FitEvaluation:
        """The point that has these values at the block's entries."""
        x = inside.x.copy()
        x.reshape(-1)[self.local] = values
        moved = inside.at(x)
        assert isinstance(moved, FitEvaluation)
        return moved

    @cached
    def squared_lengths(self) -> Array:
        """The squared length of each entry's column."""
        squares = self.fit.operator.squared_column_norms()
        return squares[self.local // math.prod(self.shape[1:])].astype(np.float64, copy=False)

    @cached
    def columns(self) -> Columns:
        return Columns.of(self.fit.operator)

    @property
    def lacks_columns(self) -> bool:
        """Whether `columns` would have to rearrange or convert dense data."""
        data = self.fit.operator.template
        is_ready = data.dtype == np.float64 and data.flags.f_contiguous
        return not is_ready and "columns" not in vars(self)

    def free(self, penalty: Any) -> Array:
        """Which of the block's entries the whole penalty ignores."""
        if not supports(penalty, HasUnpenalised):
            return np.zeros(0, int)
        return np.flatnonzero(penalty.unpenalised(self.shape).reshape(-1)[self.entries])
