"""A model whose penalty is a square, which makes its minimiser the solution of a linear system."""

from collections.abc import Callable

import numpy as np

from proxkit.arrays import Array
from proxkit.linear.solve import conjugate_steps, normal_solver
from proxkit.terms.fit import FitEvaluation
from proxkit.terms.kinks import Kinks
from proxkit_plugins.algorithms.sparse.block import Block


def is_square(penalty: object) -> bool:
    """Whether the penalty is a weighted sum of squares, with no kink to hold an entry at zero."""
    if not isinstance(penalty, Kinks):
        return False
    slopes = penalty.below + penalty.above
    return slopes == 0 if isinstance(slopes, float) else not np.any(slopes)


class LinearModel:
    """(Hessian + ridge) · move = −gradient, solved by preconditioned conjugate gradients."""

    def __init__(self, block: Block, at: FitEvaluation, penalty: Kinks) -> None:
        self._block, self._at = block, at
        self._ridge = penalty.flat(block.entries.shape)[2]

    def by_diagonal(self) -> Callable[[Array], Array]:
        """A preconditioner that evens out the columns' scales.

        Moderate differences are only halved: evening them out fully would scatter the many
        eigenvalues that sit together at the ridge.
        """
        diagonal = self._at.mean_curvature * self._block.squared_lengths + self._ridge
        typical = float(np.sort(diagonal)[len(diagonal) // 2] or diagonal.max()) or 1.0
        kept = np.sqrt(np.clip(diagonal / typical, 1 / 30, 30))
        scales = kept / np.where(diagonal > 0, diagonal, np.inf)
        return lambda residual: scales * residual

    def by_factor(self) -> Callable[[Array], Array]:
        """One from a factored Gram matrix, which is exact but for the entries with less ridge."""
        at, ridge = self._at, float(self._ridge.max())
        solve = normal_solver(self._block.fit.operator, ridge, at.curvature)
        return lambda residual: solve(residual.reshape(at.x.shape)).reshape(-1)

    def solve(
        self, precondition: Callable[[Array], Array], reduction: float, budget: int
    ) -> tuple[Array, int, bool]:
        """The block's values, the iterations taken, and whether the error shrank by `reduction`."""
        x = self._block.values(self._at.x)
        pull = -(self._block.values(self._at.gradient) + self._ridge * x)
        steps, count = conjugate_steps(self._times, pull, precondition), 0
        move, first = next(steps)
        for count, (move, size) in enumerate(steps, 1):
            if size <= reduction**2 * first or count >= budget:
                return x + move, count, size <= reduction**2 * first
        return x + move, count, True

    def _times(self, values: Array) -> Array:
        block, at = self._block, self._at
        product = block.values(at.hessian_times(block.spread(values, at.x.shape)))
        return product + self._ridge * values
