"""The Hessian at a block's entries, kept from one step, set and `lam` to the next."""

import attrs
import numpy as np

from proxkit.arrays import Array, densified
from proxkit.terms.compose import is_sharded
from proxkit.terms.fit import FitEvaluation
from proxkit_plugins.algorithms.sparse.block import Block
from proxkit_plugins.algorithms.sparse.costs import Costs

# A Hessian is formed anew once the rows' curvatures have changed by this share.
_LARGEST_DRIFT = 0.25


@attrs.define
class KeptHessian:
    """Forms only the rows that are missing, unless the curvature has moved on.

    An old Hessian makes each Newton step gain less, so it is used for no more steps than a new
    one would cost.
    """

    _matrix: Array | None = None
    _entries: Array = attrs.Factory(lambda: np.zeros(0, int))
    _curvature: Array | None = None
    _uses: int = 0

    def forget(self) -> None:
        """Have the next Hessian formed anew."""
        self._matrix = None

    def cost(self, block: Block, at: FitEvaluation, costs: Costs) -> float:
        """What `matrix` would cost now."""
        new = self._missing(block, at, costs)
        return costs.gram() if new is None else costs.gram(len(new)) if len(new) else 0.0

    def matrix(self, block: Block, at: FitEvaluation, costs: Costs) -> Array:
        """The Hessian, as a float64 array that must not be written to."""
        new = self._missing(block, at, costs)
        if new is None:
            self.forget()  # so that the new matrix can take the old one's memory
            self._matrix = np.ascontiguousarray(at.hessian(block.local, rough=True), np.float64)
            self._curvature, self._uses = None if is_sharded(block.fit) else _diagonal(at), 0
        elif len(new) or len(block.entries) < len(self._entries):
            self._matrix = self._extended(block, new)
        self._entries, self._uses = block.entries, self._uses + 1
        return self._matrix

    def _missing(self, block: Block, at: FitEvaluation, costs: Costs) -> Array | None:
        """The places in the block that the kept matrix lacks, or None if it is of no use."""
        if self._matrix is None or not self._is_current(block, at, costs):
            return None
        if block.entries is self._entries:
            return np.zeros(0, int)
        new = np.flatnonzero(self._entries[self._places(block)] != block.entries)
        extends = costs.is_dense and at.x.ndim == 1 and not is_sharded(block.fit)
        pays = extends and costs.gram(len(new)) < 0.8 * costs.gram()
        return new if pays or len(new) == 0 else None

    def _is_current(self, block: Block, at: FitEvaluation, costs: Costs) -> bool:
        if block.fit.quadratic or self._curvature is None:
            return True
        if self._uses > costs.gram() / costs.newton_step:
            return False
        drift = np.abs(_diagonal(at) - self._curvature).sum()
        return bool(drift <= _LARGEST_DRIFT * self._curvature.sum())

    def _places(self, block: Block) -> Array:
        return np.searchsorted(self._entries[:-1], block.entries)

    def _extended(self, block: Block, new: Array) -> Array:
        assert self._matrix is not None
        places = self._places(block)
        matrix = self._matrix.take(places, axis=0).take(places, axis=1)
        if len(new):
            assert self._curvature is not None
            operator = block.fit.operator
            columns = densified(operator.take_columns(new).array())
            products = operator.adjoint(self._curvature[:, None] * columns)
            matrix[:, new], matrix[new] = products, products.T
        return matrix


def _diagonal(at: FitEvaluation) -> Array:
    """The diagonal of the loss's Hessian."""
    return at.curvature if at.coupling is None else at.curvature - at.coupling**2
