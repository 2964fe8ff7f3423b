"""A data fit at many points at once. Every array has a row to each point."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from proxkit.arrays import Array, Shape, densified
from proxkit.linear.dense import DenseMatrix
from proxkit.protocols import HasCoupling, supports
from proxkit.terms.compose import Composed
from proxkit.terms.forwarding import forwarded, if_inner_has

# A fit with several outputs is written out as one dense matrix of at most this many entries.
_MOST_FLATTENED_ENTRIES = 1 << 18


def predictions_of(fit: Composed, x: Array) -> Array:
    """The predictions at each row of x."""
    predictions = np.ascontiguousarray(fit.operator.apply(x.T).T)
    if fit.offset is not None:
        predictions += fit.offset
    return predictions


class Curvatures(NamedTuple):
    """The loss's Hessians: a diagonal, less a coupling between the outputs of each data row."""

    diagonal: Array
    coupling: Array | None

    @classmethod
    def of(cls, loss: Any, z: Array) -> "Curvatures":
        return cls(loss.curvature(z), loss.coupling(z) if supports(loss, HasCoupling) else None)

    def take(self, points: Any) -> "Curvatures":
        coupling = None if self.coupling is None else self.coupling[points]
        return Curvatures(self.diagonal[points], coupling)

    def times(self, shifts: Array) -> Array:
        """Each Hessian times its change of the predictions, or times one change for all."""
        products = self.diagonal * shifts
        if self.coupling is not None:
            products -= (self.coupling * self.overlaps(shifts)[..., None]).reshape(products.shape)
        return products

    def overlaps(self, shifts: Array) -> Array:
        """The product of the coupling with a change, within each data row."""
        assert self.coupling is not None
        by_row = shifts.reshape(*shifts.shape[:-1], *self.coupling.shape[-2:])
        return np.einsum("...k,...k->...", self.coupling, by_row)


def on_vectors(fit: Composed, shape: Shape) -> Composed | None:
    """The fit on the flattened variable, or None if that has several outputs and is not small."""
    if len(shape) == 1:
        return fit
    outputs = math.prod(shape[1:])
    if len(shape) > 2 or math.prod(fit.operator.shape) * outputs**2 > _MOST_FLATTENED_ENTRIES:
        return None
    matrix, rows = densified(fit.operator.array()), fit.operator.shape[0]
    offset = None if fit.offset is None else np.broadcast_to(fit.offset, (rows, outputs)).ravel()
    repeated = DenseMatrix(np.kron(matrix, np.eye(outputs, dtype=matrix.dtype)))
    return Composed(_Flattened(fit.inner, (rows, outputs)), repeated, offset)


@attrs.frozen(eq=False)
class _Flattened:
    """A loss on matrices of `_shape`, as one on vectors. Only its coupling stays a matrix."""

    inner: Any
    _shape: Shape

    quadratic = forwarded("quadratic")
    lipschitz = forwarded("lipschitz")

    def _folded(self, z: Array) -> Array:
        return z.reshape(*z.shape[:-1], *self._shape)

    def value(self, z: Array) -> Array:
        return self.inner.value(self._folded(z))

    def gradient(self, z: Array) -> Array:
        return self.inner.gradient(self._folded(z)).reshape(z.shape)

    def curvature(self, z: Array) -> Array:
        return self.inner.curvature(self._folded(z)).reshape(z.shape)

    def conjugate(self, u: Array) -> Array:
        return self.inner.conjugate(self._folded(u))

    @if_inner_has("coupling")
    def coupling(self, z: Array) -> Array:
        return self.inner.coupling(self._folded(z))

    @if_inner_has("fenchel_gap")
    def fenchel_gap(self, z: Array, u: Array) -> Array:
        return self.inner.fenchel_gap(self._folded(z), self._folded(u))
