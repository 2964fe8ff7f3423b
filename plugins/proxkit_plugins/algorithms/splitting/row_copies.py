"""ADMM's copy of the differences under a sum of row lengths, updated in one compiled pass."""

import math

import numpy as np

from proxkit.arrays import Array
from proxkit.compiled import compiled_as, kernel
from proxkit.protocols import ScalesRows, supports
from proxkit.terms.blocks import Block
from proxkit_plugins.prox.rows import shrinkage

# The rows of one pass over the columns, which stay in the cache for the second pass.
_BAND = 512


class RowCopies:
    """z = A x and its dual, with each row's ρ in proportion to its slope.

    `point` is z + u with the rows as columns, times the roots of those proportions. So it is in
    the units of `weighted`, the operator of the step in x.
    """

    def __init__(self, block: Block, x: Array) -> None:
        image = block.operator.apply(x)
        self._shape, slopes = image.shape, np.broadcast_to(block.term.row_slopes, len(image))
        top = np.max(slopes, where=slopes < math.inf, initial=0.0)
        self.weighted, self._roots = block.operator, np.ones(len(image), x.dtype)
        if 0 < top != slopes.min() and supports(block.operator, ScalesRows):
            self._roots = np.sqrt(np.clip(slopes / top, 1e-12, 1.0)).astype(x.dtype)
            self.weighted = block.operator.scaled_rows(self._roots)
        self._slopes, self._kept = slopes / self._roots, np.ones(len(image), x.dtype)
        self.point = _planes(image) * self._roots
        self._pull = np.empty_like(self.point)

    def first_rho(self) -> float:
        """A ρ at which the prox shortens a typical row by about half."""
        length = float(np.linalg.norm(self.point))
        slope = float(np.linalg.norm(self._slopes[self._slopes < math.inf]))
        return 2 * slope / length if slope > 0 and length > 0 else 1.0

    def restart(self, split: Array, dual: Array, rho: float) -> None:
        """Take a split and a dual in the units of `point`."""
        self.point, self._rho, self._reach = split + dual / rho, rho, self._slopes / rho

    def pull(self, x: Array, alpha: float) -> Array:
        """Move `point` by α(A x − z), and return Aᵀ(z − u − A x) for the new z and u."""
        point, image = self.point, _planes(self.weighted.apply(x))
        _advance_rows(
            point, self._kept, image, alpha, self._reach, self._pull, steps=2 * point.size
        )
        return self.weighted.adjoint(self._pull.T.reshape(self._shape))

    def pair(self) -> tuple[Array, Array]:
        """The split and the dual, in the units of `point`."""
        return self.point * self._kept, self.point * ((1 - self._kept) * self._rho)

    def unscaled(self, split: Array, dual: Array) -> tuple[Array, Array]:
        """Such a pair as the term sees it."""
        roots, shape = self._roots, self._shape
        return (split / roots).T.reshape(shape), (dual * roots).T.reshape(shape)

    def scaled_dual(self, dual: Array) -> Array:
        return _planes(dual) / self._roots


def _planes(rows: Array) -> Array:
    return np.ascontiguousarray(rows.reshape(len(rows), -1).T)


def _advance_in_bands(
    v: Array, kept: Array, image: Array, alpha: float, reach: Array, pull: Array
) -> None:
    width, rows = v.shape
    work = np.empty(_BAND)
    for first in range(0, rows, _BAND):
        band = slice(first, min(first + _BAND, rows))
        share, limit = kept[band], reach[band]
        count = len(share)
        work[:] = 0.0
        for k in range(width):
            own, y = v[k, band], image[k, band]
            for i in range(count):
                own[i] += alpha * (y[i] - share[i] * own[i])
                work[i] += np.float64(own[i]) ** 2
        for i in range(count):
            length = math.sqrt(work[i])
            share[i] = max(length - limit[i], 0.0) / (length + 1e-300)
        for k in range(width):
            own, y, out = v[k, band], image[k, band], pull[k, band]
            for i in range(count):
                out[i] = (2 * share[i] - 1) * own[i] - y[i]


@compiled_as(_advance_in_bands)
def _advance(v: Array, kept: Array, image: Array, alpha: float, reach: Array, pull: Array) -> None:
    """v ← v + α(A x − z), then z ← prox(v) as `kept`, and `pull` ← z − u − A x."""
    v += alpha * (image - kept * v)
    kept[:] = shrinkage(np.sqrt(np.einsum("ki,ki->i", v, v, dtype=np.float64)), reach)
    np.subtract((2 * kept - 1) * v, image, out=pull)


@kernel
def _advance_rows(
    v: Array, kept: Array, image: Array, alpha: float, reach: Array, pull: Array
) -> None:
    _advance(v, kept, image, alpha, reach, pull)
