"""Systems in Aᵀ diag(weights) A + diag(shifts), where both span many orders of magnitude."""

from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, densified
from proxkit.lazy import cached
from proxkit.linear import as_operator
from proxkit.linear.solve import Solver
from proxkit_plugins.algorithms.splitting.systems import factored

# Up to this many multiplications, a dense Gram matrix costs less than a sparse one's overhead.
_DENSE_WORK = 1e7


@attrs.frozen(eq=False, slots=False)
class WeightedSystems:
    """The systems of one stored matrix, each factored on its shorter side."""

    operator: Any

    @classmethod
    def of(cls, operator: Any) -> "WeightedSystems":
        rows, columns = operator.shape
        small = rows * columns * min(rows, columns) <= _DENSE_WORK
        return cls(as_operator("A", densified(operator.array())) if small else operator)

    def solver(self, weights: Array, shifts: Array) -> Solver:
        rows, columns = self.operator.shape
        if columns > 2.5 * rows + 50 and np.count_nonzero(shifts) >= columns - rows:
            return self._by_rows(np.sqrt(weights), shifts)
        return factored(self.operator.gram(weights) + np.diag(shifts), shifts)

    @cached
    def _transposed(self) -> Any:
        return as_operator("A", self.operator.array().T)

    @cached
    def _squared_lengths(self) -> Array:
        return self.operator.squared_column_norms() + 1e-300

    def _by_rows(self, roots: Array, shifts: Array) -> Solver:
        """By the Woodbury identity, but for the columns whose shifts are too small to divide by."""
        A, rows = self.operator, len(roots)
        kept = np.sort(np.argpartition(shifts / self._squared_lengths, rows)[:rows])
        inverse = np.divide(1, shifts, where=shifts > 0, out=np.zeros_like(shifts))
        inverse[kept] = 0
        outer = roots[:, None] * self._transposed.gram(inverse) * roots
        on_rows = factored(outer + np.eye(rows), roots)
        basis = roots[:, None] * densified(A.take_columns(kept).array())
        through = on_rows(basis)
        on_kept = factored(basis.T @ through + np.diag(shifts[kept]), roots)

        def solve(b: Array) -> Array:
            pull = on_rows(roots * A.apply(inverse * b))
            part = on_kept(b[kept] - pull @ basis)
            x = inverse * (b - A.adjoint(roots * (pull + through @ part)))
            x[kept] = part
            return x

        def refined(b: Array) -> Array:  # the identity cancels digits that large weights need
            x = solve(b)
            return x + solve(b - shifts * x - A.adjoint(roots**2 * A.apply(x)))

        return refined
