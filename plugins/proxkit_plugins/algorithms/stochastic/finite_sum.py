"""A problem as a sum over rows of data, plus whatever else it has."""

import math
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, is_sparse, to_numpy
from proxkit.lazy import cached
from proxkit.linear import HasColumns
from proxkit.model import Composite
from proxkit.protocols import HasLipschitz, HasRows, supports
from proxkit.terms.compose import Composed
from proxkit.terms.evaluation import Evaluation, evaluate, reuse
from proxkit.terms.fit import FitEvaluation
from proxkit.terms.total import SmoothSum, smooth_sum
from proxkit_plugins.steps.constant import natural_step

# The rows whose curvature is measured, where it cannot be read from the data.
_SAMPLED_ROWS = 32


@attrs.frozen(eq=False, slots=False)
class FiniteSum:
    """`sampled` is seen a batch at a time. `rest` is smooth too, but cheap; it may be None."""

    sampled: Any
    rest: Any
    penalty: Any

    @classmethod
    def of(cls, composite: Composite) -> "FiniteSum | None":
        """The view that samples the term with the most rows, if any term has rows."""
        smooth = composite.smooth
        terms = smooth.terms if isinstance(smooth, SmoothSum) else (smooth,)
        divisible = [i for i, term in enumerate(terms) if supports(term, HasRows)]
        if not divisible:
            return None
        chosen = max(divisible, key=lambda i: terms[i].rows)
        others = terms[:chosen] + terms[chosen + 1 :]
        return cls(terms[chosen], smooth_sum(others) if others else None, composite.penalty)

    @property
    def rows(self) -> int:
        return int(self.sampled.rows)

    @property
    def is_stored(self) -> bool:
        return isinstance(self.sampled, Composed) and supports(self.sampled.operator, HasColumns)

    @cached
    def matrix(self) -> Array:
        """The stored data on the host, with each row in one piece."""
        entries = self.sampled.operator.array(by_rows=True)
        return entries if is_sparse(entries) else np.ascontiguousarray(to_numpy(entries))

    def sampled_at(self, here: Evaluation) -> Evaluation:
        """The sampled term, at the point of an evaluation of the whole smooth part."""
        return reuse(here, self.sampled, here.x)

    def balanced_batch(self, size: int) -> int:
        """A batch whose gradient costs about as much as a step on a variable of this size."""
        per_row = self.sampled.operator.stored / self.rows if self.is_stored else size
        return max(math.isqrt(self.rows), math.ceil(size / max(per_row, 1)))

    def batch_step(self, first: Evaluation, batch: int) -> float:
        """1/L for a typical batch, between the steepest row's L and that of the whole."""
        rows = self.rows
        noisy = (rows - batch) / (batch * (rows - 1)) if batch < rows else 0.0
        curvature = noisy * rows * self._steepest_row(self.sampled_at(first)) if noisy else 0.0
        if batch > 1 or self.rest is not None or not 0 < curvature < math.inf:
            curvature += 1 / natural_step(first)
        return 1 / curvature

    def _steepest_row(self, at: Evaluation) -> float:
        if self.is_stored and isinstance(at, FitEvaluation):
            loss = self.sampled.inner
            if hasattr(loss, "row_lipschitz"):
                return float(np.max(to_numpy(loss.row_lipschitz()) * self._squared_row_norms()))
            if supports(loss, HasLipschitz):
                return float(loss.lipschitz() * self._squared_row_norms().max())
            if hasattr(loss, "curvature"):
                bends = to_numpy(at.curvature).reshape(self.rows, -1).max(axis=1)
                return float(np.max(bends * self._squared_row_norms()))
        spread = np.unique(np.linspace(0, self.rows - 1, _SAMPLED_ROWS).astype(int))
        parts = (evaluate(self.sampled.take_rows(row), at.x) for row in spread[:, None])
        return max((1 / part.trial_step() for part in parts if _has_slope(part)), default=0.0)

    def _squared_row_norms(self) -> Array:
        matrix = self.matrix
        if is_sparse(matrix):
            squares = type(matrix)((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
            return squares @ np.ones(matrix.shape[1], matrix.dtype)
        return np.einsum("ij,ij->i", matrix, matrix)


def _has_slope(at: Evaluation) -> bool:
    return bool(to_numpy(at.gradient).any())
